"""A point cloud as a plan. Like a picture, it is read and written once, when it is rendered."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import DataError, TargetError
from ..render.buffers import Recycler
from .kernels import ANGLE, CUT_ROW, gather, mark_near
from .scans import MAX_POINTS, PointFile, Scan, Sweep, width_of
from .space import IDENTITY

# Columns that no scan holds: the part's lag, and z above the scan's floor.
LAG, HEIGHT = -1, -2
FLOOR_PERCENTILE = 0.99

NO_HOLES = np.zeros((0, 4, 4))
_CLOUDS = Recycler()


class Cut(NamedTuple):
    """Points stay only within `bounds`, in a `frame`."""

    kind: int  # RANGE, ANGLE or VIEW, of the kernels
    frame: np.ndarray
    bounds: Sequence[float]


class Part(NamedTuple):
    """One scan. Poses, cuts and holes all start from the frame that the scene was read in."""

    scan: Scan
    columns: tuple[int, ...]  # the scan's column for each of ours; 0 to 2 are moved
    pose: np.ndarray = IDENTITY
    lag: float = 0.0
    close: float = 0.0  # drop the points with |x| and |y| under this, in the scan's own frame
    cuts: tuple[Cut, ...] = ()
    holes: np.ndarray = NO_HOLES  # emptied boxes, as `boxes3d.frames`
    pasted: bool = False


class Cloud(NamedTuple):
    parts: tuple[Part, ...]
    seed: int = -1  # of the shuffle, if there is one

    @staticmethod
    def of(scan: Scan) -> "Cloud":
        return Cloud((Part(scan, tuple(range(width_of(scan)))),))

    @property
    def width(self) -> int:
        return len(self.parts[0].columns)

    def with_columns(self, columns: Sequence[int]) -> "Cloud":
        """These of the present columns, or `LAG` or `HEIGHT`."""
        if max(columns) >= self.width:
            raise TargetError(f"it needs column {max(columns)}, and the points have {self.width}")
        return self._replace(
            parts=tuple(
                part._replace(columns=tuple(c if c < 0 else part.columns[c] for c in columns))
                for part in self.parts
            )
        )

    def with_sweeps(self, sweeps: Sequence[Sweep], columns: Sequence[int], close: float) -> "Cloud":
        added = [Part(scan, tuple(columns), pose, lag, close) for scan, pose, lag in sweeps]
        if any(width_of(part.scan) <= max(columns) for part in added):
            raise TargetError(f"it needs column {max(columns)}, which a sweep does not have")
        return self._replace(parts=(*self.parts, *added))

    def thinned(self, close: float) -> "Cloud":
        """Without the returns from the vehicle itself."""
        parts = (p if p.pasted else p._replace(close=max(close, p.close)) for p in self.parts)
        return self._replace(parts=tuple(parts))

    def cut(self, kind: int, frame: np.ndarray, bounds: Sequence[float]) -> "Cloud":
        cut = Cut(kind, frame, bounds)
        return self._replace(parts=tuple(p._replace(cuts=(*p.cuts, cut)) for p in self.parts))

    def within_angles(self, frame: np.ndarray, degrees: Sequence[float]) -> "Cloud":
        """Between two bearings, clockwise from +y."""
        return self.cut(ANGLE, frame, degrees)

    def emptied(self, holes: np.ndarray) -> "Cloud":
        parts = (part._replace(holes=np.concatenate([part.holes, holes])) for part in self.parts)
        return self._replace(parts=tuple(parts))

    def measured(self, sweeps: bool) -> "Cloud":
        """The x, y, z of what the lidar really saw, which is what the cameras show too."""
        parts = [part for part in self.parts if not part.pasted and (sweeps or not part.lag)]
        return Cloud(tuple(part._replace(columns=(0, 1, 2), holes=NO_HOLES) for part in parts))

    def render(self, matrix: np.ndarray = IDENTITY) -> np.ndarray:
        """P x D float32, moved by `matrix`."""
        scans = [part.scan for part in self.parts]
        rows = [scan.rows() if isinstance(scan, PointFile) else len(scan) for scan in scans]
        if sum(rows) > MAX_POINTS:
            name = getattr(scans[rows.index(max(rows))], "name", "the cloud")
            raise DataError(f"{name} takes the scene past the limit of {MAX_POINTS:,} points")
        out, count = _CLOUDS.take((max(sum(rows), 1), self.width), np.float32), 0
        for part, length in zip(self.parts, rows, strict=True):
            if isinstance(part.scan, PointFile):
                raw = part.scan.read(length)
            else:
                raw = part.scan.view()
                raw.flags.writeable = False  # like a file's, so that one kernel serves both
            if length:
                count = gather(*_arguments(part, raw, matrix), out, count, self.seed)
        return out[:count]


def _arguments(part: Part, raw: np.ndarray, matrix: np.ndarray) -> tuple[object, ...]:
    cuts = np.zeros((len(part.cuts), CUT_ROW))
    for row, (kind, frame, bounds) in zip(cuts, part.cuts, strict=True):
        row[0], row[1:13] = kind, (frame @ part.pose)[:3].ravel()
        row[13 : 13 + len(bounds)] = np.array(bounds, np.float32)
    holes, near = NO_HOLES, np.zeros((1, 1), bool)
    if len(part.holes):
        holes, near = np.linalg.inv(matrix @ part.holes), mark_near(matrix @ part.holes)
    terms = np.array([(0.0, part.lag) if c == LAG else (1.0, 0.0) for c in part.columns]).T.copy()
    if HEIGHT in part.columns:
        floor = np.percentile(raw[:, 2], FLOOR_PERCENTILE)
        terms[:, np.equal(part.columns, HEIGHT)] = [[matrix[2, 2]], [-matrix[2, 2] * floor]]
    moved = matrix @ part.pose
    return raw, moved, float(part.close), cuts, holes, near, np.array(part.columns), terms
