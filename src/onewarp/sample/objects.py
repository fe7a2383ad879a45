"""The objects of one picture: a table of aligned columns, so that one index filters them all."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import TargetError
from ..geometry import boxes as upright
from ..geometry import field, rotated
from ..geometry.matrix import IDENTITY
from ..geometry.moving import ENDLESS, NO_KEYS, move_objects, pack_span
from ..geometry.outlines import Outlines
from ..geometry.records import record
from .kinds import KINDS, MOVING, PLAIN, Incidental, Kind
from .motion import BoxRule, Motion
from .symmetry import Symmetry

__all__ = ["BoxRule", "Objects"]

NO_SYMMETRY = Symmetry()
NO_KINDS: Mapping[str, Kind] = {}
MOVING_NAMES = frozenset(MOVING)
# The kinds that mixing renumbers.
RENUMBERED = frozenset(name for name in KINDS if type(KINDS[name]).renumber is not Kind.renumber)
UNBOUNDED = ENDLESS, ENDLESS


class Objects(NamedTuple):
    """Always `boxes`, `labels`, `weights`, `crowd` and `visible`; nobody writes to the arrays.

    With masks or polygons there is also `outlined`, false for an object that came without any.
    Such an object's rings, if it has some, only stand for its turned box.
    """

    columns: dict[str, np.ndarray]
    outlines: Outlines
    symmetry: Symmetry = NO_SYMMETRY
    own: Mapping[str, Kind] = NO_KINDS  # the kinds that a user marked columns with
    source_index: np.ndarray | None = None  # after mixing: which image each object came from

    @staticmethod
    def of(
        columns: dict[str, np.ndarray],
        outlines: Outlines | None = None,
        symmetry: Symmetry = NO_SYMMETRY,
        own: Mapping[str, Kind] = NO_KINDS,
    ) -> "Objects":
        """From arrays that are already sound: contiguous, of the right types, with `boxes`."""
        columns = with_usual(columns)
        if outlines is None:
            outlines = Outlines.empty(len(columns["boxes"]))
        else:
            columns["outlined"] = outlines.objects[1:] > outlines.objects[:-1]
        objects = record(Objects, (columns, outlines, symmetry, own, None))
        return objects.with_rings() if "rotated_boxes" in columns else objects

    @staticmethod
    def join(parts: Sequence["Objects"], sources: Sequence[range] | None = None) -> "Objects":
        """One table. In mixing, `sources` has the numbers that each part's source images get."""
        examples: dict[str, np.ndarray] = {}
        own: dict[str, Kind] = {}
        symmetry = NO_SYMMETRY
        for part in parts:
            examples |= part.columns
            own |= part.own
            symmetry = part.symmetry if symmetry == NO_SYMMETRY else symmetry
        if own:
            for name in _left_out(parts, own):
                del examples[name], own[name]
        source_index = None if sources is None else _source_index(parts, sources)
        if sources is not None and (
            (own and _any_marked(own)) or not RENUMBERED.isdisjoint(examples)
        ):
            parts = [
                part._renumbered(numbers) for part, numbers in zip(parts, sources, strict=True)
            ]
        filled = [part for part in parts if len(part.columns["boxes"])] or parts[:1]
        columns, tables = {}, [part.columns for part in filled]
        for name, example in examples.items():
            kind = own.get(name) or KINDS.get(name, PLAIN)
            given = [
                table[name] if name in table else kind.absent(name, table["boxes"], example)
                for table in tables
            ]
            columns[name] = kind.join(name, given)
        outlines = Outlines.join([part.outlines for part in filled])
        joined = Objects(columns, outlines, symmetry, own, source_index)
        if "rotated_boxes" in columns and any("rotated_boxes" not in p.columns for p in filled):
            return joined.with_rings()
        return joined

    @property
    def boxes(self) -> np.ndarray:
        """Pixel x1, y1, x2, y2, whatever format the sample is read in."""
        return self.columns["boxes"]

    def kind(self, name: str) -> Kind:
        return self.own.get(name) or KINDS.get(name, PLAIN)

    def moving(self) -> dict[str, Kind]:
        """The columns that follow the picture, besides the boxes."""
        return {name: kind for name, kind in {**MOVING, **self.own}.items() if name in self.columns}

    def has_moving(self) -> bool:
        """Whether any may follow it."""
        return not MOVING_NAMES.isdisjoint(self.columns) or bool(self.own and _any_marked(self.own))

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
        old, outlines, symmetry, own, source_index = self
        return Objects(old | columns, outlines, symmetry, own, source_index)

    def take(self, rows: np.ndarray) -> "Objects":
        """The objects at these int64 places, none of them negative."""
        columns, outlines, symmetry, own, source_index = self
        columns = {name: column.take(rows, 0) for name, column in columns.items()}
        source_index = None if source_index is None else source_index.take(rows)
        return record(Objects, (columns, outlines.take(rows), symmetry, own, source_index))

    def warp(self, motion: Motion) -> "Objects":
        """Move by a matrix, and cut with the new frame."""
        if not (count := len(self.columns["boxes"])):
            return self
        packed = motion.packed()
        moved, rows = self.rows_moved(pack_span(0, count, 0, len(packed)) + packed, NO_KEYS, False)
        if len(rows) and moved._follow(motion):
            stale = moved.columns["visible"] < self.columns["visible"].take(rows)
            if "outlined" in self.columns and not rotated.keeps_right_angles(motion.matrix):
                stale = stale | moved.columns["outlined"]
            return moved.refit(stale)
        return moved

    def rows_moved(
        self, program: bytes, keys: np.ndarray, mixed: bool
    ) -> tuple["Objects", np.ndarray]:
        """With the boxes and the outlines as `move_objects` leaves them, and their old rows."""
        columns, outlines, symmetry, own, source_index = self
        rows, sources, boxes, visible, points, rings, owners = move_objects(
            columns["boxes"], columns["visible"], *outlines, keys, program
        )
        changed = columns | {"boxes": boxes, "visible": visible}
        if mixed or len(rows) < len(columns["boxes"]):
            for name, column in columns.items():
                if name != "boxes" and name != "visible":
                    changed[name] = column.take(rows, 0)
            if source_index is not None:
                source_index = source_index.take(rows) + sources
            elif mixed:
                source_index = sources
        outlines = record(Outlines, (points, rings, owners))
        return record(Objects, (changed, outlines, symmetry, own, source_index)), rows

    def bend(self, motion: Motion) -> "Objects":
        """Move by a distortion, with nothing cut or dropped."""
        if not len(self.boxes):
            return self
        fine = field.subdivided(self.with_rings().outlines)
        outlines = fine._replace(points=motion.points(fine.points))
        moved = self._replace(outlines=outlines).with_columns(boxes=outlines.boxes())
        moved._follow(motion._replace(rule="free"))
        return moved.refit(np.ones(len(self.boxes), bool))

    def distort(self, motion: Motion) -> "Objects":
        """Move by a distortion, and cut with the frame before and after."""
        inside = self.warp(Motion(IDENTITY, motion.size, motion.size))
        return inside.bend(motion).warp(Motion(IDENTITY, UNBOUNDED, motion.size))

    def refit(self, stale: np.ndarray) -> "Objects":
        """Fit the rotated boxes of these objects, and their like, to their outlines."""
        fitted = {name: kind for name, kind in self.moving().items() if kind.fitted}
        if not fitted or not stale.any():
            return self
        rows = np.flatnonzero(stale & (np.diff(self.outlines.objects) > 0))
        columns = {name: self.columns[name].copy() for name in fitted}
        for name, kind in fitted.items():
            columns[name][rows] = kind.fit(columns[name][rows], self.outlines.take(rows))
        return self.with_columns(**columns)

    def _follow(self, motion: Motion) -> bool:
        """Move the other columns of a table that is still being made. Whether any is `fitted`."""
        fitted = False
        for name, kind in (self.moving() if self.own else MOVING).items():
            if name in self.columns:
                self.columns.update(kind.moved_columns(name, self, motion))
                fitted |= kind.fitted
        return fitted

    def _renumbered(self, sources: range) -> "Objects":
        columns = self.columns.items()
        return self.with_columns(**{n: self.kind(n).renumber(c, sources) for n, c in columns})


def with_usual(columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """With the columns that every table has, besides `boxes`."""
    count = len(columns["boxes"])
    ones = np.empty(count, np.float32)
    ones.fill(1)
    labels = columns["labels"] if "labels" in columns else np.zeros(count, np.int64)
    crowd = columns["crowd"] if "crowd" in columns else np.zeros(count, bool)
    return {"weights": ones, "visible": ones, "labels": labels, "crowd": crowd, **columns}


def _any_marked(own: Mapping[str, Kind]) -> bool:
    """Whether some column is more than incidental."""
    return set(map(type, own.values())) != {Incidental}


def _source_index(parts: Sequence[Objects], sources: Sequence[range]) -> np.ndarray:
    index: list[int] = []
    for part, numbers in zip(parts, sources, strict=True):
        if part.source_index is None:
            index += [numbers.start] * len(part.columns["boxes"])
        else:
            index += (part.source_index + numbers.start).tolist()
    return np.array(index, np.int64)


def _left_out(parts: Sequence[Objects], own: Mapping[str, Kind]) -> list[str]:
    """The incidental columns that some part lacks. Any other must be of one kind in all."""
    names, filled = [], [part for part in parts if len(part.boxes)]
    for name, kind in own.items():
        kinds = {type(part.kind(name)) for part in filled if name in part.columns} | {type(kind)}
        if len(kinds) > 1 and kinds != {Kind, Incidental}:
            raise TargetError(
                f"it cannot mix a sample whose `{name}` is marked as {type(kind).__name__} "
                "with one whose is not"
            )
        if type(kind) is Incidental and any(name not in part.columns for part in filled):
            names.append(name)
    return names
