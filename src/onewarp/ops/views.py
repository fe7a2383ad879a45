"""Many views of one image, for test-time augmentation and tiling, and merging their predictions."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, Literal, overload

import numpy as np

from ..geometry import boxes as upright
from ..geometry.outlines import Outlines, offsets
from ..geometry.size import as_size, scaled
from ..picture import Encoded
from ..sample import Objects, Sample
from .geometry import HorizontalFlip


def views(sample: Sample, scales: Sequence[float] = (1.0,), flip: bool = True) -> list[Sample]:
    """The sample at each scale, each followed by its mirror image if `flip`."""
    resized = [sample.resize(scaled(sample.size, scale)) for scale in scales]
    return [
        view
        for plain in resized
        for view in ([plain, HorizontalFlip(p=1)(plain)] if flip else [plain])
    ]


class Tiles(Sequence[Sample]):
    """Every image of a dataset, or one sample, cut into tiles of `size` that share at least a
    fraction `overlap`. The last tile of a row ends at the image's edge; none is padded.

    `to_source` on a tile, also after a pipeline, goes back to the whole image.
    """

    def __init__(self, data: Sample | Sequence[Sample], size: Any, overlap: float = 0.2) -> None:
        if not 0 <= overlap < 1:
            raise ValueError(f"overlap is a fraction of a tile, from 0 to under 1; got {overlap!r}")
        self.data = [data] if isinstance(data, Sample) else data
        self.size, self.overlap = as_size(size), overlap
        self.classes = getattr(data, "classes", None)
        self._starts = offsets([math.prod(map(len, self._corners(sample))) for sample in self.data])

    def __len__(self) -> int:
        return int(self._starts[-1])

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        owner = self.source_index(index)
        sample = self.data[owner]
        tops, lefts = self._corners(sample)
        row, column = divmod(range(len(self))[index] - int(self._starts[owner]), len(lefts))
        height, width = map(min, self.size, sample.size)
        layers = tuple(
            layer._replace(source=layer.source._replace(tiled=True))
            if isinstance(layer.source, Encoded)
            else layer
            for layer in sample.picture.layers
        )
        if len(tops) * len(lefts) > 1:
            sample = sample.with_parts(picture=sample.picture._replace(layers=layers))
        return sample.crop((lefts[column], tops[row], lefts[column] + width, tops[row] + height))

    def source_index(self, index: int) -> int:
        """The place in the dataset of the image that a tile was cut from."""
        return int(np.searchsorted(self._starts, range(len(self))[index], "right")) - 1

    def _corners(self, sample: Sample) -> list[list[int]]:
        return [
            [*range(0, side - tile, max(int(tile * (1 - self.overlap)), 1)), max(side - tile, 0)]
            for side, tile in zip(sample.size, self.size, strict=True)
        ]


def merge(
    predictions: Sequence[Sample],
    threshold: float = 0.5,
    how: Literal["suppress", "join"] = "suppress",
) -> Sample:
    """One sample from what `to_source` gave for several views of an image, best score first.

    Among objects of one label, "suppress" drops those whose IoU with a better one is over
    `threshold`. "join" is for tiles, which see objects in pieces: it measures overlap against the
    smaller box, and the best object takes in the boxes and masks of the others.
    """
    if how not in ("suppress", "join") or len({sample.size for sample in predictions}) != 1:
        raise ValueError(
            'merge takes the results of to_source for one image, and how="suppress" or "join"'
        )
    objects = Objects.join([sample.objects for sample in predictions])
    scores = objects.columns.get("scores", upright.area(objects.boxes))
    objects = objects.take(np.argsort(-scores, kind="stable"))
    boxes, labels, areas = (
        objects.boxes.copy(),
        objects.columns["labels"],
        upright.area(objects.boxes),
    )
    free, groups = np.ones(len(boxes), bool), []
    for best in range(len(boxes)):
        if not free[best]:
            continue
        free[best], group, grew = False, np.array([best]), True
        while grew:
            rivals = np.flatnonzero(free & (labels == labels[best]))
            shared, own = (
                upright.overlap(boxes[best, None], boxes[rivals])[0],
                upright.area(boxes[best]),
            )
            whole = (
                np.minimum(own, areas[rivals]) if how == "join" else own + areas[rivals] - shared
            )
            same = rivals[shared > threshold * whole]
            free[same], group, grew = False, np.append(group, same), how == "join" and len(same) > 0
            if grew:
                boxes[best] = [*boxes[group, :2].min(0), *boxes[group, 2:].max(0)]
        groups.append(group)
    leaders = np.array([group[0] for group in groups], np.int64)
    merged = objects.with_columns(boxes=boxes).take(leaders)
    if how == "join":
        rings = objects.outlines.to_rings()
        united = [
            list(itertools.chain.from_iterable(rings[row] for row in group)) for group in groups
        ]
        merged = merged._replace(outlines=Outlines.from_rings(united, holes=None))
        merged = merged.refit(np.array([len(group) > 1 for group in groups], bool))
    return predictions[0].with_parts(objects=merged, maps={})
