"""Many views of one image, for test-time augmentation and tiling."""

import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ..geometry.outlines import offsets
from ..geometry.size import as_size, scaled
from ..picture import Encoded
from ..sample import Sample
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
