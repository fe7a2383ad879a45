"""Where lidar points come from: arrays, and files of bare float32 rows."""

import os
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError
from ..io.places import as_source
from ..io.sources import ByteSource, fetch, length_of

MAX_POINTS = 2**26  # in one scene: two hundred times ten sweeps of nuScenes


class PointFile(NamedTuple):
    file: ByteSource
    width: int  # values a point
    assumed: bool = False  # whether its dataset leaves the width unsaid

    @property
    def name(self) -> str:
        return self.file.name

    def rows(self) -> int:
        length = length_of(self.file)
        if not length or length % (4 * self.width):
            raise DataError(
                f"{self.name} has {length:,} bytes, which is no whole number of points of "
                f"{self.width} float32 values. It is cut off, or has another number of columns"
            )
        return length // (4 * self.width)

    def read(self, rows: int) -> np.ndarray:
        content = fetch(self.file)
        if len(content) != 4 * self.width * rows:
            raise DataError(f"{self.name} is cut off; restore it")
        values = np.frombuffer(content, np.float32).reshape(rows, self.width)
        if (row := _first_unsound(values)) is not None:
            raise DataError(
                f"{self.name} has NaN or infinity in point {row}: {values[row].tolist()}. "
                "Restore the file, or remove those points from it"
            )
        return values


Scan = PointFile | np.ndarray


class Sweep(NamedTuple):
    """An earlier scan: its points, the 4 x 4 pose that takes them into the frame of the scene's
    own points, and how many seconds older it is."""

    points: Any
    pose: Any
    lag: float


def make_scan(points: Any, width: int | None, what: str) -> Scan:
    if isinstance(points, str | os.PathLike | ByteSource):
        if not isinstance(width, int) or width < 3:
            raise ValueError(
                f"a file of points does not say how many values each has; for {what}, pass "
                "point_columns= (5 for nuScenes, 4 for KITTI)"
            )
        return PointFile(as_source(points), width)
    array = np.array(points, np.float32, order="C")
    array = array.reshape(0, width or 3) if array.shape == (0,) else array
    if array.ndim != 2 or array.shape[1] < 3 or (len(array) < 8 and array.shape[1] > 64):
        raise ValueError(f"{what} must be P x D, with x, y, z first; got shape {array.shape}")
    if (row := _first_unsound(array)) is not None:
        raise ValueError(f"{what} has NaN or infinity in point {row}; remove such points")
    return array


def width_of(scan: Scan) -> int:
    return scan.width if isinstance(scan, PointFile) else scan.shape[1]


def _first_unsound(values: np.ndarray) -> int | None:
    finite = np.isfinite(values)
    return None if finite.all() else int(finite.all(1).argmin())
