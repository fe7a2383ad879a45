"""Large images as a dataset of tiles."""

import math
from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ..geometry.outlines import offsets
from ..geometry.size import Size, as_size
from ..picture import Encoded
from ..sample import Sample


class Tiles(Sequence[Sample]):
    """Every image of a dataset, or one sample, cut into tiles of `size` that share at least a
    fraction `overlap`. The last tile of a row ends at the image's edge; none is padded.

    Of the tiles that no box reaches into, a share `keep_empty` is kept, chosen by `seed`.
    `to_source` on a tile, also after a pipeline, goes back to the whole image.
    """

    def __init__(
        self,
        data: Sample | Sequence[Sample],
        size: int | Size,
        overlap: float = 0.2,
        *,
        keep_empty: float = 1.0,
        seed: int = 0,
    ) -> None:
        if not 0 <= overlap < 1:
            raise ValueError(f"overlap is a fraction of a tile, from 0 to under 1; got {overlap!r}")
        if not 0 <= keep_empty <= 1:
            raise ValueError(f"keep_empty is a share of the tiles, 0 to 1; got {keep_empty!r}")
        self.data = [data] if isinstance(data, Sample) else data
        self.size, self.overlap = as_size(size), overlap
        self.classes: Any = getattr(data, "classes", None)
        # A dataset knows its sizes without a look at any file.
        sizes = np.asarray(getattr(data, "sizes", [])).tolist() or [s.size for s in self.data]
        self._starts = offsets([math.prod(map(len, self._corners(each))) for each in sizes])
        self._numbers: Sequence[int] | np.ndarray = range(self._starts[-1])
        if keep_empty < 1 and sizes:
            kept = np.concatenate([self._with_objects(sample) for sample in self.data])
            empty = np.random.default_rng(seed).permutation(np.flatnonzero(~kept))
            kept[empty[: round(keep_empty * len(empty))]] = True
            self._numbers = np.flatnonzero(kept)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice) -> list[Sample]: ...
    def __getitem__(self, index: int | slice) -> Sample | list[Sample]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        owner = self.source_index(index)
        sample = self.data[owner]
        tops, lefts = self._corners(sample.size)
        row, column = divmod(int(self._numbers[index] - self._starts[owner]), len(lefts))
        height, width = map(min, self.size, sample.size)
        if len(tops) * len(lefts) > 1:
            sample = _marked_as_tiled(sample)
        return sample.crop((lefts[column], tops[row], lefts[column] + width, tops[row] + height))

    def source_index(self, index: int) -> int:
        """The place in the dataset of the image that a tile was cut from."""
        return int(np.searchsorted(self._starts, self._numbers[index], "right")) - 1

    def _corners(self, size: Sequence[int]) -> list[list[int]]:
        return [
            [*range(0, side - tile, max(int(tile * (1 - self.overlap)), 1)), max(side - tile, 0)]
            for side, tile in zip(size, self.size, strict=True)
        ]

    def _with_objects(self, sample: Sample) -> np.ndarray:
        """For each of its tiles, whether a box reaches into it."""
        tops, lefts = map(np.array, self._corners(sample.size))
        left, top, right, bottom = sample.objects.boxes.T[..., None]
        rows = (top < tops + self.size[0]) & (bottom > tops)
        columns = (left < lefts + self.size[1]) & (right > lefts)
        return (rows.T.astype(np.float32) @ columns.astype(np.float32)).ravel() > 0


def _marked_as_tiled(sample: Sample) -> Sample:
    layers = tuple(
        layer._replace(source=layer.source._replace(tiled=True))
        if isinstance(layer.source, Encoded)
        else layer
        for layer in sample.picture.layers
    )
    return sample.with_parts(picture=sample.picture._replace(layers=layers))
