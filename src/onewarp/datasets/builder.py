"""What a parser tells of its files, row by row: an image, and then its objects."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import TracebackType
from typing import Any, Literal, NamedTuple, Self, get_args

import numpy as np
from numpy.typing import ArrayLike

from ..errors import DataError, nearest
from ..geometry import boxes as upright
from ..geometry import rotated
from ..geometry.size import Size
from ..io.folders import parts_of, stem_of
from . import figures
from .attributes import MAX_ATTRIBUTES, Attributes, column_name, incidental, scores_of, track_ids_of
from .columns import Column, Growing, Texts, column_of, meta_of
from .draft import Draft
from .layout import Part
from .problems import Kind, Problem, shown
from .request import Names
from .shapes import Drawn, Polygons, Runs
from .stores import Store
from .table import Skeleton
from .text import MAX_KEYPOINTS, typed

Points = Iterable[Any]  # (x, y) pairs, or x, y, x, y, ...
# "voc" is corners that count pixels from 1, with both ends included.
BOX_FORMATS = {"xyxy": 0, "xywh": 1, "cxcywh": 2, "yxyx": 3, "voc": 4}
NO_BOX = (math.nan,) * 4  # of an object whose corners will give it
CHUNK = 1024
# An object's row: its image, its number in the file, its label, the key of its outline, its crowd
# flag and the code of its box format; then its box as it was written.
BOX_START, ROW_LENGTH = 6, 10
# What a parser raises when a file does not hold what it should.
FAULTS = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)


def cause_of(error: BaseException) -> str:
    if isinstance(error, KeyError):
        return f"it has no {shown(error.args[0])}"
    if isinstance(error, ValueError):
        return str(error)[:300]
    return f"it cannot be understood ({str(error)[:200]})"


class _Shapes(NamedTuple):
    """What an object has besides its box, and the box around that."""

    rings: list[list[float]]
    runs: tuple[np.ndarray, int] | None
    marks: list[tuple[float, ...]]
    box: figures.Box | None


class Builder:
    """Collects images and objects. Checking, clipping and finding the images come afterwards.

    Numbers may be given as text. Positions are in pixels, unless `fractions` is set.
    """

    part: Part  # where the file lies, for a format that has further files beside it

    def __init__(self, unit: str = "object") -> None:
        self.unit = unit  # what `at` counts
        self.fractions = False
        self.first_frame: int | None = None  # meta["frame"] of a video file's first, if known
        self.usual_size: Size | None = None  # for an image that is absent and has no size
        self.usual_classes: Sequence[str] = ()  # the classes, unless the files name any other
        self.file = ""
        self.problems: list[tuple[Problem, int]] = []  # each with its image's row, or -1
        self.left_out: list[int] = []
        # By image.
        self.names: list[str] = []
        self.others: list[str] = []
        self.files: list[str] = []
        self.contents: dict[int, Callable[[], bytes]] = {}
        self.frames: dict[int, tuple[str, int]] = {}  # a video's name, and a frame of its file
        self._sizes, self._meta = Growing(np.float64, 2), Attributes()
        # By object.
        self._objects, self._count = Growing(np.float64, ROW_LENGTH), 0
        self._attributes, self._scores, self._tracks = Attributes(), list[Any](), list[Any]()
        # The same of the last objects, which are packed many at a time.
        self._new_values, self._new_attributes = list[float](), list[dict[str, Any]]()
        self._polygons, self._runs = Polygons(), Runs()
        self._corners, self._angles = Growing(np.float64, 9), Growing(np.float64, 2)
        self._points = Growing(np.float64, 5)  # the object, the slot, x, y and v
        self._labels: dict[str, int] = {}
        self._listed: dict[str, int | None] = {}  # with their ids
        self._named = False  # whether any label is other than a number
        self._slots: dict[str, int] = {}
        self._skeletons: dict[str, Skeleton] = {}
        self._sided = False  # whether any keypoint may have a twin
        self._rows: dict[str, int] = {}
        self._row, self._number, self._stem = -1, 0, ""
        self._at: int | None = None

    def classes(self, names: Iterable[Any], ids: Iterable[int] = ()) -> None:
        """The classes that the file declares, in order. Any others follow them, sorted."""
        for name, id in itertools.zip_longest(names, ids):
            self._listed[str(name).strip()] = id

    def skeleton(
        self, label: str, names: Sequence[str], edges: Iterable[tuple[int, int]] = ()
    ) -> None:
        """The keypoints of a class, and the pairs of them that are joined, counted from 0."""
        self._skeletons[label] = Skeleton(tuple(names), tuple(edges))
        self.classes([label])
        for name in names:
            self._slot(name)

    def image(
        self,
        name: str = "",
        size: Sequence[Any] | None = None,
        meta: Mapping[str, Any] | None = None,
        also: str = "",
        content: Callable[[], bytes] | None = None,
    ) -> None:
        """Begin an image, or go back to one. `size` is its height and width, if the file says.

        `also` is a second name to try. Where each image has a file of its own, that file's name
        is tried first, and this call may be left out. `content` reads an image that the label
        file holds itself; it is pickled, and used if the image is not found.
        """
        key = self._stem or name
        if not isinstance(key, str) or not key.strip():
            raise ValueError(f"its image's name is {shown(key)}")
        row = self._rows.get(key)
        if row is None:
            height, width = (0, 0) if size is None else map(_side, size)
            if self._stem:  # a renamed pair still has the old name inside
                also = also or (name and (parts_of(name) or [""])[-1]) or key
                name = name if name and stem_of(also).lower() == key.lower() else key
            row = self._rows[key] = len(self.names)
            self.names.append(name)
            self.others.append(also or name)
            self.files.append(self.file)
            self._sizes.extend((height, width))
        elif self.files[row] != self.file:
            raise DataError(
                f"both {self.files[row]} and {self.file} label {shown(name)}; pass one of them"
            )
        if row != self._row:
            self._row, self._number = row, 0
        if meta:
            self._meta.add(row, meta)
            if self.first_frame is not None and "frame" in meta:
                self.frames[row] = str(meta["video"]), int(meta["frame"]) - self.first_frame
        if content:
            self.contents[row] = content

    def object(
        self,
        label: str | float | None,
        box: Iterable[Any] | None = None,
        box_format: upright.BoxFormat | Literal["voc"] = "xyxy",
        *,
        angle: float | None = None,
        corners: Points | None = None,
        polygons: Iterable[Points] | None = None,
        ellipse: Iterable[Any] | None = None,
        line: Points | None = None,
        mask: np.ndarray | Mapping[str, Any] | None = None,
        origin: tuple[int, int] = (0, 0),
        points: Points | None = None,
        keypoints: Mapping[str, Sequence[Any]] | Sequence[Sequence[Any]] | None = None,
        crowd: bool | int | str | None = False,
        score: float | None = None,
        track: int | str | None = None,
        attributes: dict[str, Any] | None = None,
    ) -> None:
        """Add an object to the image. Without a `box`, it has the one around its shapes.

        `label` is the name of its class, or for a file without names its number.

        `angle` turns the box, or else the `ellipse` (cx, cy, rx, ry), clockwise about its centre,
        in radians. `corners` are the four of a rotated box. `polygons`, `ellipse` and `line` unite
        into an outline. `mask` is COCO's run lengths, or an array whose corner is at `origin`.
        `keypoints` are (x, y) or (x, y, v), by name or in the order of the class's `skeleton`;
        `points` have no names. `crowd` marks a region to ignore. `attributes` become columns.
        """
        if self._row < 0:
            self._begin_own_image()
        self._number += 1
        if type(label) is float and label.is_integer():
            label = int(label)
        if not (name := "" if label is None else str(label).strip()):
            return self.problem("it has no name", "class")
        shapes = None
        if not (polygons is ellipse is line is mask is points is keypoints is None):
            turn = float(angle or 0) if box is None else 0
            shapes = self._shapes(
                name, polygons, ellipse, line, turn, mask, origin, points, keypoints
            )
        if corners is not None and len(corners := figures.flat(corners, 4)) > 8:
            raise ValueError("a rotated box has four corners")
        if box is None:
            box, box_format, angle = (shapes and shapes.box) or (corners and NO_BOX), "xyxy", None
            if not box:
                raise ValueError("it has no box, nor a shape to take one from")
        if len(sides := [*map(float, box)]) != 4:
            raise ValueError(f"its box {shown(sides)} is not four numbers")
        if (code := BOX_FORMATS.get(box_format)) is None:
            raise _no_format(box_format)
        if crowd:
            crowd = bool(typed(crowd)) if isinstance(crowd, str) else True
        if score is not None:
            score = float(score)
        if angle is not None:
            angle = float(angle)
        if attributes and not isinstance(attributes, dict):
            raise ValueError(f"its attributes {shown(attributes)} are not names with values")
        # Nothing fails below, so an object is kept whole or not at all.
        key = self._keep(shapes) if shapes else -1
        if corners is not None:
            self._corners.values.fromlist([self._count, *corners])
        elif angle is not None:
            self._angles.extend((self._count, angle))
        if (own := self._labels.get(name)) is None:
            own = self._labels[name] = len(self._labels)
        if type(label) is not int:
            self._named = True
        self._new_values += self._row, self._at or self._number, own, key, crowd is True, code
        self._new_values += sides
        self._new_attributes.append(attributes or {})
        self._scores.append(score)
        self._tracks.append(track)
        self._count += 1
        if not self._count % CHUNK:
            self._pack()

    def at(self, number: int) -> Self:
        """`with out.at(line):` numbers what is added inside, and lists its fault as a problem."""
        self._at = number
        return self

    def problem(self, cause: str, kind: Kind = "row") -> None:
        """Say what is left out, and why."""
        number = self._number if self._at is None else self._at
        where = f"{self.unit} {number}" if number else None
        self.problems.append((Problem(self.file, where, cause, kind), self._row))

    def within_one(self) -> bool:
        """Whether there are boxes, and their values all look like fractions of the image."""
        self._pack()
        values = self._objects.done()[:, BOX_START:]
        return bool(self._count and not (values > 1.5).any() and (values % 1 > 0).any())

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: Any, error: BaseException | None, trace: TracebackType | None) -> bool:
        caught = False
        if error is not None and isinstance(error, FAULTS) and not isinstance(error, DataError):
            self.problem(cause_of(error))
            caught = True
        self._at = None
        return caught

    # What follows is for tables, whose many rows are quicker to take by the column.

    @property
    def row(self) -> int:
        """The place of the image in hand."""
        return self._row

    def boxes(
        self,
        rows: ArrayLike,
        numbers: ArrayLike,
        labels: Sequence[str | int],
        boxes: np.ndarray,
        box_format: upright.BoxFormat,
        *,
        crowd: ArrayLike = False,
        scores: Sequence[float | None] | None = None,
        tracks: Sequence[Any] | None = None,
        attributes: Mapping[str, list[Any]] | None = None,
    ) -> None:
        """As `object` for many plain boxes, each with its image's `row` and its number for `at`."""
        if (code := BOX_FORMATS.get(box_format)) is None:
            raise _no_format(box_format)
        self._pack()
        own = {
            label: self._labels.setdefault(str(label), len(self._labels))
            for label in dict.fromkeys(labels)
        }
        self._named |= any(type(label) is not int for label in own)
        head = np.broadcast_arrays(rows, numbers, [own[each] for each in labels], -1, crowd, code)
        self._objects.add(np.column_stack([*head, boxes]))
        for name, values in (attributes or {}).items():
            self._attributes.extend(name, self._count, values)
        self._scores += scores or [None] * len(labels)
        self._tracks += tracks or [None] * len(labels)
        self._count += len(labels)

    # What follows is for parsing.py.

    def begin_file(self, file: str, stem: str = "", fresh: bool = True) -> None:
        """`stem` is the name of its image, if it has only one. `fresh` forgets earlier names."""
        self.file, self._stem, self._row, self._number, self._at = file, stem, -1, 0, None
        if fresh:
            self._rows = {}

    def end_file(self, error: Exception | None = None) -> None:
        """An image whose file cannot be read to its end is left out."""
        if error is None:
            if self._stem and self._row < 0:
                self.image()
            return
        cause = cause_of(error).removeprefix(f"{self.file} ")
        self.problems.append((Problem(self.file, None, cause, "file"), self._row))
        if self._row >= 0:
            self.left_out.append(self._row)

    def has_numbers(self, wanted: Sequence[str] | None) -> bool:
        """Whether its labels are numbers, and not names that look like them."""
        return not self._named and not self._labels.keys() <= {*self._listed, *(wanted or ())}

    def own_names(self) -> Names:
        met = [] if self.has_numbers(None) else list(self._labels)
        return Names(list(self._listed), met, list(self._slots))

    def category_ids(self, classes: Sequence[str]) -> list[int] | None:
        ids = [id for name in classes if (id := self._listed.get(name)) is not None]
        return ids if len(set(ids)) == len(classes) else None

    def draft(
        self, images: Store, classes: Sequence[str] | None, keypoints: Sequence[str]
    ) -> Draft:
        """All that was collected. Labels are places in `classes`, or else the files' numbers."""
        self._pack()
        table = self._objects.done()
        owners, numbers, labels, keys, crowd, codes = table[:, :BOX_START].T.astype(np.int64)
        written = table[:, BOX_START:]
        places = {name: label for label, name in enumerate(classes or ())}
        if classes is None:
            places = {name: max(-1, min(int(name), 2**62)) for name in self._labels}
        columns: dict[str, Column] = {
            "labels": np.array([*map(places.get, self._labels)], np.int64)[labels],
            "crowd": crowd > 0,
        }
        draft = Draft(
            images=images,
            sizes=self._sizes.done(),
            owners=owners,
            boxes=_corners_of(written, codes),
            columns=columns | (further := self._columns()),
            kinds=incidental(further),
            files=Texts.pack(self.files),
            ids=numbers,
            unit=self.unit,
            written=written,
            fractions=self.fractions,
            meta=self._meta.columns(len(self.names), meta_of),
            keys=keys,
            left_out=self.left_out,
            usual_size=self.usual_size,
        )
        if (keys != -1).any():
            draft.shapes = Drawn(self._polygons.done(), self._runs.done())
        if len(self._corners.values) or len(self._angles.values):
            draft.corners = self._turned(draft.boxes, written)
        if keypoints and (len(self._points.values) or not self._count):
            self._add_keypoints(draft, keypoints, places)
        return draft

    @property
    def _pixel(self) -> float:
        return 1e-3 if self.fractions else 1

    def _begin_own_image(self) -> None:
        if not self._stem:
            raise ValueError("no image is named before it")
        self.image()

    def _pack(self) -> None:
        self._objects.values.fromlist(self._new_values)
        self._attributes.add_rows(self._count - len(self._new_attributes), self._new_attributes)
        self._new_values, self._new_attributes = [], []

    def _shapes(
        self,
        label: str,
        polygons: Any,
        ellipse: Any,
        line: Any,
        angle: float,
        mask: Any,
        origin: tuple[int, int],
        points: Any,
        keypoints: Any,
    ) -> _Shapes:
        rings, box = figures.outline(polygons, ellipse, angle, line, self._pixel)
        runs, marks = None, []
        if mask is not None:
            runs = figures.runs_of(mask, origin)
            box = figures.runs_box(*runs)
        if points is not None or keypoints is not None:
            marks = self._marks(label, points, keypoints)
            if not box and (seen := [value for _, x, y, v in marks if v for value in (x, y)]):
                box = figures.around(seen, self._pixel)
        return _Shapes(rings, runs, marks, box)

    def _keep(self, shapes: _Shapes) -> int:
        """Returns the key of its outline."""
        for mark in shapes.marks:
            self._points.extend((self._count, *mark))
        if shapes.runs:
            return self._runs.add(*shapes.runs)
        return self._polygons.add_rings(shapes.rings) if shapes.rings else -1

    def _marks(self, label: str, points: Any, keypoints: Any) -> list[tuple[float, ...]]:
        """Each point's slot, x, y and visibility."""
        given = {}
        if points is not None:
            values = figures.flat(points, 1)
            given = {f"point_{n // 2}": values[n : n + 2] for n in range(0, len(values), 2)}
        if isinstance(keypoints, Mapping):
            given |= keypoints
        elif keypoints is not None and label in self._skeletons:
            given |= zip(self._skeletons[label].names, keypoints, strict=True)
        elif keypoints is not None:
            given |= {f"point_{n}": point for n, point in enumerate(keypoints)}
        self._sided |= keypoints is not None
        return [
            (self._slot(str(name)), float(x), float(y), float(v[0]) if v else 2)
            for name, (x, y, *v) in given.items()
        ]

    def _slot(self, name: str) -> int:
        if name not in self._slots and len(self._slots) == MAX_KEYPOINTS:
            raise DataError(f"{self.file} is past the limit of {MAX_KEYPOINTS:,} keypoints")
        return self._slots.setdefault(name, len(self._slots))

    def _columns(self) -> dict[str, Column]:
        for name in [*self._attributes.refused, *self._meta.refused][:10]:
            cause = f"its attribute {shown(name)} is past the limit of {MAX_ATTRIBUTES} names"
            self.problems.append((Problem(self.file, None, cause, "attribute"), -1))
        given = self._attributes.columns(self._count, column_of)
        columns = {column_name(name): column for name, column in given.items()}
        if self._scores.count(None) < self._count:
            columns["scores"] = scores_of(self._scores)
        if self._tracks.count(None) < self._count:
            columns["track_ids"] = track_ids_of(self._tracks)
        return columns

    def _turned(self, boxes: np.ndarray, written: np.ndarray) -> np.ndarray:
        """Every object's corners. Those that came with their own get their box here."""
        angles = np.zeros(len(boxes))
        given = self._angles.done()
        angles[given[:, 0].astype(np.int64)] = given[:, 1]
        corners, given = turned_corners(boxes, angles), self._corners.done()
        places = given[:, 0].astype(np.int64)
        corners[places] = given[:, 1:].reshape(-1, 4, 2)
        boxes[places] = written[places] = upright.enclosing(corners[places])
        return corners

    def _add_keypoints(self, draft: Draft, names: Sequence[str], labels: Mapping[str, int]) -> None:
        places = {name: slot for slot, name in enumerate(names)}
        slots, given = np.array([*map(places.get, self._slots)], np.int64), self._points.done()
        objects, own = given[:, :2].T.astype(np.int64)
        draft.columns["keypoints"] = points = np.zeros((self._count, len(names), 3), np.float32)
        with np.errstate(over="ignore"):
            points[objects, slots[own]] = given[:, 2:]
        draft.keypoint_names = names
        if not self._sided:
            draft.keypoint_pairs = []
        for label, (own_names, edges) in self._skeletons.items():
            moved = [places[name] for name in own_names]
            joined = tuple((moved[a], moved[b]) for a, b in edges if max(a, b) < len(moved))
            draft.skeletons[labels.get(label, len(labels))] = Skeleton(tuple(names), joined)


def turned_corners(boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """The corners of upright boxes, each turned about its centre."""
    with np.errstate(all="ignore"):
        centered = upright.to_format(boxes, "cxcywh").clip([-np.inf, -np.inf, 0, 0])
        return rotated.corners(np.column_stack([centered, angles]))


def _no_format(name: str) -> DataError:
    return DataError(f"there is no box_format {name!r}; {nearest(name, BOX_FORMATS)}")


def _side(value: Any) -> int:
    try:
        return max(0, min(round(float(value)), 2**31))
    except FAULTS:
        return 0


def _corners_of(written: np.ndarray, codes: np.ndarray) -> np.ndarray:
    boxes = written.copy()
    with np.errstate(all="ignore"):
        for name in get_args(upright.BoxFormat):
            chosen = codes == BOX_FORMATS[name]
            boxes[chosen] = upright.from_format(written[chosen], name)
    boxes[codes == BOX_FORMATS["voc"], :2] -= 1
    return boxes
