"""Outlines and maps, kept as the files store them until a sample is asked for."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..codecs import read_size
from ..errors import DataError
from ..geometry.matrix import scaling
from ..geometry.outlines import Outlines, offsets, orient, without_lines
from ..geometry.rle import trace_runs
from ..geometry.size import Size
from ..io.places import source_at
from ..picture import Encoded
from ..render import render
from ..sample.maps import MAPS, MapPicture, make_map
from .columns import Growing, Ragged, Texts
from .legends import Legend
from .patches import outlines_of_values

# From an image's row, its objects' keys and its size, to their outlines.
Shapes = Callable[[int, np.ndarray, Size], Outlines]
# From an image's row and its size, to one of its maps.
Maps = Callable[[int, Size], MapPicture]


@dataclass(frozen=True, eq=False)
class Drawn:
    """Polygons, at keys from 0; run lengths, at keys from -2 down; and -1 for neither."""

    polygons: Outlines
    runs: Ragged | None = None  # each row is the mask's height, then its runs

    def __call__(self, row: int, keys: np.ndarray, size: Size) -> Outlines:
        if self.runs is None or not len(keys) or min(keys.tolist()) >= -1:
            return self.polygons.take(keys)
        coded = np.flatnonzero(keys < -1)
        masks = [self.runs[-2 - key] for key in keys[coded].tolist()]
        traced = Outlines.join([trace_runs(mask[1:], int(mask[0])) for mask in masks])
        return self.polygons.take(np.maximum(keys, -1)).substitute(coded, traced)


class Polygons:
    """Collects the polygons of a dataset, whose rings unite."""

    def __init__(self) -> None:
        self.points = Growing(np.float32, 2)
        self.lengths, self.counts = Growing(np.int64), Growing(np.int64)

    def __len__(self) -> int:
        return len(self.counts.values)

    def add(self, points: np.ndarray, lengths: ArrayLike, counts: ArrayLike) -> None:
        """More points, how many of them each ring has, and how many rings each object has."""
        self.points.add(points)
        self.lengths.add(np.asarray(lengths))
        self.counts.add(np.asarray(counts))

    def add_rings(self, rings: Sequence[list[float]]) -> int:
        """One object, from the x, y, x, y, ... of each ring. Returns its key."""
        for ring in rings:
            self.points.values.fromlist(ring)
            self.lengths.append(len(ring) // 2)
        self.counts.append(len(rings))
        return len(self) - 1

    def done(self) -> Outlines:
        rings, objects = offsets(self.lengths.done()), offsets(self.counts.done())
        outlines = without_lines(Outlines(self.points.done(), rings, objects))
        if len(outlines.points):
            orient(*outlines, False)
        return outlines


class Runs:
    """Collects run-length masks, for `Drawn`."""

    def __init__(self) -> None:
        self.values, self.counts = Growing(np.int32), Growing(np.int64)

    def add(self, runs: np.ndarray, height: int) -> int:
        """Returns the mask's key."""
        self.values.append(height)
        self.values.add(runs)
        self.counts.append(1 + len(runs))
        return -1 - len(self.counts.values)

    def done(self) -> Ragged | None:
        counts = self.counts.done()
        return Ragged(self.values.done(), offsets(counts)) if len(counts) else None


@dataclass(frozen=True, eq=False)
class MapFiles:
    """One PNG an image. An image without one, whose path is empty, has only the fill."""

    name: str
    paths: Texts
    rescale: bool
    legend: Legend | None = None  # without one, the values are as stored

    def __call__(self, row: int, size: Size) -> MapPicture:
        path = self.paths[row]
        if not path:
            dtype, fill, _ = MAPS[self.name]
            fill = self.legend.fill if self.legend else fill
            return make_map(self.name, functools.partial(np.full, size, fill, dtype), size, fill)
        stored = read_size(Encoded(source_at(path))) if self.rescale else size
        if self.legend:
            load = functools.partial(_by_legend, self.legend, Encoded(source_at(path)), stored)
            map = make_map(self.name, load, stored, self.legend.fill)
        else:
            map = make_map(self.name, source_at(path), stored)
        if stored == size:
            return map
        matrix = scaling(size[1] / stored[1], size[0] / stored[0])
        return map._replace(picture=map.picture.warp(matrix, size, map.fill, "nearest"))


def _by_legend(legend: Legend, source: Encoded, size: Size) -> np.ndarray:
    if (labels := legend(source.file)).shape != size:
        raise DataError(
            f"{source.name} is {labels.shape[1]} x {labels.shape[0]}, its image {size[1]} x "
            f"{size[0]}; if one was only resized, pass rescale=True"
        )
    return labels


@dataclass(frozen=True, eq=False)
class Painted:
    """Objects that are each the pixels of a map that hold their key."""

    files: MapFiles

    def __call__(self, row: int, keys: np.ndarray, size: Size) -> Outlines:
        if not len(keys) or not self.files.paths[row]:
            return Outlines.empty(len(keys))
        return outlines_of_values(render(self.files(row, size).picture)[..., 0], keys)
