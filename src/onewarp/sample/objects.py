"""The objects of one picture: a table of aligned columns, so that one index filters them all."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..errors import TargetError
from ..geometry import boxes as upright
from ..geometry import field, rotated
from ..geometry.matrix import IDENTITY, Matrix, determinant
from ..geometry.moving import ENCLOSE, ENDLESS, FIT, FREE, move_objects, move_points
from ..geometry.outlines import Outlines
from ..geometry.size import Size
from .symmetry import Symmetry

# "fit": a box that is turned or cut is fitted to what is left of its outline.
# "enclose": it is the box around its moved corners, clipped. "free": the same, never clipped.
BoxRule = Literal["fit", "enclose", "free"]
RULES = {"fit": FIT, "enclose": ENCLOSE, "free": FREE}

POINTS = ("keypoints", "densepose")
NO_SYMMETRY = Symmetry()


class Objects(NamedTuple):
    """Always `boxes`, `labels`, `weights`, `crowd` and `visible`; nobody writes to the arrays.

    With masks or polygons there is also `outlined`, false for an object that came without any.
    Such an object's rings, if it has some, only stand for its turned box.
    """

    columns: dict[str, np.ndarray]
    outlines: Outlines
    symmetry: Symmetry = NO_SYMMETRY

    @staticmethod
    def of(
        columns: dict[str, np.ndarray],
        outlines: Outlines | None = None,
        symmetry: Symmetry = NO_SYMMETRY,
    ) -> "Objects":
        """From arrays that are already sound: contiguous, of the right types, with `boxes`."""
        count = len(columns["boxes"])
        ones = np.ones(count, np.float32)
        labels, crowd = np.zeros(count, np.int64), np.zeros(count, bool)
        columns = {"weights": ones, "visible": ones, "labels": labels, "crowd": crowd, **columns}
        if outlines is None:
            outlines = Outlines.empty(count)
        else:
            columns["outlined"] = outlines.objects[1:] > outlines.objects[:-1]
        objects = Objects(columns, outlines, symmetry)
        return objects.with_rings() if "rotated_boxes" in columns else objects

    @staticmethod
    def join(parts: Sequence["Objects"]) -> "Objects":
        filled = [part for part in parts if len(part.columns["boxes"])] or parts[:1]
        examples: dict[str, np.ndarray] = {}
        for part in parts:
            examples |= part.columns
        columns = {name: _join_column(name, filled, example) for name, example in examples.items()}
        outlines = Outlines.join([part.outlines for part in filled])
        symmetry = next((p.symmetry for p in parts if p.symmetry != NO_SYMMETRY), NO_SYMMETRY)
        joined = Objects(columns, outlines, symmetry)
        if "rotated_boxes" in columns and any("rotated_boxes" not in p.columns for p in filled):
            return joined.with_rings()
        return joined

    @property
    def boxes(self) -> np.ndarray:
        """Pixel x1, y1, x2, y2, whatever format the sample is read in."""
        return self.columns["boxes"]

    def shapes(self) -> Outlines:
        """The outlines that came as masks or polygons."""
        outlined = self.columns.get("outlined")
        if outlined is None:
            return Outlines.empty(len(self.boxes))
        if outlined.all():
            return self.outlines
        return self.outlines.take(np.where(outlined, np.arange(len(outlined)), -1))

    def with_rings(self) -> "Objects":
        """Give each object that has no rings the corners of its rotated or upright box."""
        bare = np.flatnonzero(np.diff(self.outlines.objects) == 0)
        if not len(bare):
            return self
        turned = self.columns.get("rotated_boxes")
        corners = (
            upright.corners(self.boxes[bare]) if turned is None else rotated.corners(turned[bare])
        )
        steps = np.arange(len(bare) + 1)
        rings = Outlines(corners.reshape(-1, 2).astype(np.float32), 4 * steps, steps)
        return self._replace(outlines=self.outlines.substitute(bare, rings))

    def with_columns(self, **columns: np.ndarray) -> "Objects":
        return Objects({**self.columns, **columns}, self.outlines, self.symmetry)

    def take(self, rows: np.ndarray) -> "Objects":
        """The objects at these int64 places, none of them negative."""
        columns = {name: column.take(rows, 0) for name, column in self.columns.items()}
        return Objects(columns, self.outlines.take(rows), self.symmetry)

    def warp(
        self,
        matrix: Matrix,
        old: Size,
        new: Size,
        rule: BoxRule,
        order: Sequence[int] | None = None,
    ) -> "Objects":
        if rule not in RULES:
            raise ValueError(f"the box rule is one of {tuple(RULES)}; got {rule!r}")
        columns, outlines, symmetry = self
        if not (count := len(columns["boxes"])):
            return self
        step = np.array(matrix + old + new, np.float64)
        rows, boxes, visible, points, rings, owners = move_objects(
            columns["boxes"], columns["visible"], *outlines, step, RULES[rule]
        )
        if len(rows) < count:
            columns = {name: column.take(rows, 0) for name, column in columns.items()}
        changed = columns | {"boxes": boxes, "visible": visible}
        moved = Objects(changed, Outlines(points, rings, owners), symmetry)
        if "keypoints" in columns or "densepose" in columns:
            for name in POINTS:
                if name in columns:
                    moved.columns[name] = move_points(columns[name], step, RULES[rule])
            moved.columns.update(self.symmetry.apply(moved.columns, determinant(matrix) < 0, order))
        if "rotated_boxes" in columns and len(rows):
            moved.columns["rotated_boxes"] = rotated.move(columns["rotated_boxes"], matrix)
            stale = visible < columns["visible"]
            if "outlined" in columns and not rotated.keeps_right_angles(matrix):
                stale = stale | columns["outlined"]
            moved = moved.refit_rotated(stale)
        return moved

    def distort(self, grid: np.ndarray, size: Size, back: bool = False) -> "Objects":
        """Bend everything, with nothing cut or dropped yet."""
        fine = field.subdivided(self.with_rings().outlines)
        outlines = fine._replace(points=field.displace(grid, size, fine.points, back))
        moved = self._replace(outlines=outlines).with_columns(boxes=outlines.boxes())
        for name in POINTS:
            if name in self.columns:
                points = moved.columns[name] = self.columns[name].copy()
                points[..., :2] = field.displace(grid, size, points[..., :2], back)
        if "rotated_boxes" in self.columns:
            corners = field.displace(
                grid, size, rotated.corners(self.columns["rotated_boxes"]), back
            )
            moved.columns["rotated_boxes"] = rotated.from_corners(corners)
        return moved.refit_rotated(np.ones(len(self.boxes), bool))

    def cut(self, size: Size) -> "Objects":
        """Cut with the frame what `distort` moved past it."""
        return self.warp(IDENTITY, (ENDLESS, ENDLESS), size, "fit")

    def refit_rotated(self, stale: np.ndarray) -> "Objects":
        """Fit the rotated boxes of these objects to their outlines."""
        if "rotated_boxes" not in self.columns or not stale.any():
            return self
        rows = np.flatnonzero(stale & (np.diff(self.outlines.objects) > 0))
        turned = self.columns["rotated_boxes"].copy()
        turned[rows] = rotated.refit(turned[rows], self.outlines.take(rows))
        return self.with_columns(rotated_boxes=turned)


def _join_column(name: str, parts: Sequence[Objects], example: np.ndarray) -> np.ndarray:
    given = [
        part.columns[name] if name in part.columns else _absent(name, part, example)
        for part in parts
    ]
    if name == "densepose":
        slots = max(array.shape[1] for array in given)
        given = [np.pad(array, ((0, 0), (0, slots - array.shape[1]), (0, 0))) for array in given]
    try:
        return np.concatenate(given)
    except ValueError:
        shapes = [array.shape for array in given]
        raise TargetError(f"it cannot mix samples whose `{name}` have shapes {shapes}") from None


def _absent(name: str, part: Objects, example: np.ndarray) -> np.ndarray:
    """What a sample that lacks a column has in it, where that has one right answer."""
    count = len(part.boxes)
    if name == "rotated_boxes":
        return rotated.from_corners(upright.corners(part.boxes))
    if count and name not in ("outlined", *POINTS):
        raise TargetError(f"it cannot mix a sample that has `{name}` with one that does not")
    return np.zeros((count, *example.shape[1:]), example.dtype)
