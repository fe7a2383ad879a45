"""Kinds of label: what the picture's fate means for a column of the object table."""

import copy
from collections.abc import Callable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from ..errors import TargetError
from ..geometry import boxes as upright
from ..geometry import rotated
from ..geometry.moving import move_points
from ..geometry.outlines import Outlines
from ..geometry.size import Size
from .arrays import Values, as_array
from .motion import Motion

if TYPE_CHECKING:
    from .objects import Objects

FARTHEST = 1e8  # pixels


class Kind:
    """A kind of label with one row an object. Subclass it and write `move`; an instance marks a
    column of your own: `Sample(image, boxes=..., ball=Circles(values))`.

    Every method gets the column as `values`, and must not write to it. As it is, this class is
    a column that nothing moves: numbers, text, or rows of any length.
    """

    fitted: ClassVar[bool] = False  # whether it is fitted again when its object's outline changes

    def __init__(self, values: Values = ()) -> None:
        self.values = values

    def check(self, name: str, values: Values) -> np.ndarray:
        """A private array of what the user gave, or a ValueError."""
        try:
            array = as_array(values)
        except ValueError:  # its rows differ in length
            return ragged(values)
        if array.ndim == 0:
            raise ValueError(f"`{name}` needs one value an object; put others in meta={{...}}")
        return array.copy()

    def move(self, values: np.ndarray, motion: Motion) -> np.ndarray:
        """After a warp or a distortion, or on the way back to the source."""
        return values

    def cover(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """After the pixels of an H x W mask were covered."""
        return values

    def join(self, name: str, parts: Sequence[np.ndarray]) -> np.ndarray:
        """The rows of several samples as one column."""
        try:
            return np.concatenate(parts)
        except ValueError:
            return ragged([row for part in parts for row in part])

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        """The rows of a sample that lacks the column, and is mixed with one that has it."""
        if len(boxes):
            raise TargetError(f"it cannot mix a sample that has `{name}` with one that does not")
        return example[:0]

    def renumber(self, values: np.ndarray, sources: range) -> np.ndarray:
        """Before mixing, in which the sample's source images get these numbers."""
        return values

    def units(self, values: np.ndarray, size: Size) -> np.ndarray | None:
        """What to divide the column by for `normalized=True`; None leaves it as it is."""
        return None

    def boxes(self, values: np.ndarray) -> np.ndarray | None:
        """A box for each row, for objects that came without boxes."""
        return None

    def fit(self, values: np.ndarray, outlines: Outlines) -> np.ndarray:
        """For a `fitted` kind: these rows, around what is now their objects' outlines."""
        return values

    def patch(self, values: np.ndarray, patch: "Patch") -> np.ndarray:
        """After a window of the picture moved by itself. Objects wholly inside it follow."""
        values = values.copy()
        values[patch.rows[patch.whole]] = patch.values[patch.whole]
        return values

    def moved_columns(self, name: str, objects: "Objects", motion: Motion) -> dict[str, np.ndarray]:
        """`move`, for a kind that reads or changes more of the table than its own column."""
        return {name: self.move(objects.columns[name], motion)}

    def without_values(self) -> Self:
        """What a table keeps of the mark."""
        kind = copy.copy(self)
        kind.values = ()
        return kind


class Incidental(Kind):
    """Marks a column that a file happened to hold. A mix with a sample that lacks it leaves it
    out, where a column that the user gave would stop the mix."""


class Patch(NamedTuple):
    """What became of one column inside a window that moved by itself."""

    window: np.ndarray  # H x W booleans
    rows: np.ndarray  # the objects that still show in it
    values: np.ndarray  # their rows there
    whole: np.ndarray  # which of them lay wholly inside it


class Map(NamedTuple):
    """Marks a field of your own as one value a pixel: H x W or H x W x C, or a file or a function
    that is left alone until the map is read. It follows the picture as `semantic` does.

    `fill` is its value where no image shows. Only a `smooth` map is interpolated and blended.
    """

    array: Values | PathLike[str] | Callable[[], np.ndarray]
    fill: float = 0
    smooth: bool = False


class Numbers(Kind):
    """A built-in column, of one type and shape. None in `shape` is any length."""

    def __init__(self, dtype: type, *shape: int | None) -> None:
        self.dtype, self.shape = dtype, shape

    def check(self, name: str, values: Values) -> np.ndarray:
        array, dtype, shape = as_array(values), self.dtype, self.shape
        if array.shape[1:] != shape or not array.ndim:
            array = _shaped(name, array, shape)
        if array.dtype.kind not in "biu":
            whole = dtype is np.int64
            if array.dtype.kind != "f" or (whole and (array % 1 != 0).any()):
                wanted = "whole numbers" if whole else "numbers"
                raise ValueError(f"`{name}` must hold {wanted}; got {array.ravel()[:3]}")
        column: np.ndarray = np.array(array, dtype, order="C")
        if dtype is np.float32:
            require(name, column, np.abs(column) < FARTHEST, "is not finite, or is huge")
        return column

    def join(self, name: str, parts: Sequence[np.ndarray]) -> np.ndarray:
        try:
            return np.concatenate(parts)
        except ValueError:
            shapes = [part.shape for part in parts]
            raise TargetError(
                f"it cannot mix samples whose `{name}` have shapes {shapes}"
            ) from None


class Implied(Numbers):
    """One number an object, which is `usual` in a sample that does not say."""

    def __init__(self, dtype: type, usual: float) -> None:
        self.dtype, self.shape, self.usual = dtype, (), usual

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        return np.full(len(boxes), self.usual, self.dtype)


class Points(Kind):
    """Marks a column of your own, N x P x 2, as points that move as keypoints do, with no pairs.

    A point that is not labeled, or that left the frame, is NaN, and so is the end of a short row.
    N x P x 3 is (x, y, v), with the rules of `keypoints`.
    """

    def __init__(self, xy: Values = ()) -> None:
        self.values = xy

    def check(self, name: str, values: Values) -> np.ndarray:
        array = super().check(name, values)
        if array.dtype == object:
            rows = [np.asarray(row, np.float32)[None] for row in array]
            rows = [row if row.size else np.zeros((1, 0, 2), np.float32) for row in rows]
            array = self.join(name, rows) if all(row.ndim == 3 for row in rows) else array
        elif not array.size and array.ndim < 3:
            array = np.zeros((len(array), 0, 2))
        if array.ndim != 3 or array.shape[2] not in (2, 3) or array.dtype.kind not in "iuf":
            raise ValueError(f"`{name}` must be N x P x 2 numbers; got shape {array.shape}")
        points = array.astype(np.float32, order="C")
        require(name, points, ~(np.abs(points) >= FARTHEST), "is infinite or huge")
        points[np.isnan(points).any(2)] = _nothing(points)
        return points

    def move(self, values: np.ndarray, motion: Motion) -> np.ndarray:
        if values.shape[2] > 2 and motion.grid is None and not motion.back:
            return move_points(values, motion.packed())
        moved = values.copy()
        moved[..., :2] = motion.points(values[..., :2])
        moved[~(_labeled(values) & motion.keeps(moved[..., :2]))] = _nothing(values)
        return moved

    def cover(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """A covered point is still labeled, as hidden."""
        values = values.copy()
        values[..., 2:][_under(mask, values)] = 1
        return values

    def join(self, name: str, parts: Sequence[np.ndarray]) -> np.ndarray:
        if len({part.shape[2] for part in parts}) > 1:
            raise TargetError(f"it cannot mix `{name}` of (x, y) with `{name}` of (x, y, v)")
        slots = max(part.shape[1] for part in parts)
        shape = sum(map(len, parts)), slots, parts[0].shape[2]
        joined, start = np.full(shape, _nothing(parts[0]), np.float32), 0
        for part in parts:
            joined[start : start + len(part), : part.shape[1]] = part
            start += len(part)
        return joined

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        return np.full((len(boxes), *example.shape[1:]), _nothing(example), np.float32)

    def units(self, values: np.ndarray, size: Size) -> np.ndarray | None:
        return np.array([size[1], size[0], 1][: values.shape[2]], np.float32)

    def boxes(self, values: np.ndarray) -> np.ndarray | None:
        given = _labeled(values)[..., None]
        low = values[..., :2].min(1, where=given, initial=np.inf) - 0.5
        high = values[..., :2].max(1, where=given, initial=-np.inf) + 0.5
        return np.where(given.any(1), np.concatenate([low, high], 1), np.float32(0))

    def patch(self, values: np.ndarray, patch: Patch) -> np.ndarray:
        values = values.copy()
        values[_under(patch.window, values)] = _nothing(values)
        shown = _labeled(patch.values)[..., None]
        values[patch.rows] = np.where(shown, patch.values, values[patch.rows])
        return values


class Keypoints(Numbers, Points):
    """Slots with a meaning, so that left and right change places in a mirror."""

    def check(self, name: str, values: Values) -> np.ndarray:
        """(x, y) alone is visible, and a NaN is not labeled."""
        points = as_array(values)
        if points.ndim == 3:
            points = points.astype(np.float32)
            if points.shape[2] == 2:
                points = np.concatenate([points, np.full_like(points[..., :1], 2)], 2)
            points[np.isnan(points).any(2)] = 0
        return super().check(name, points)

    def moved_columns(self, name: str, objects: "Objects", motion: Motion) -> dict[str, np.ndarray]:
        """Plain columns named `keypoint_...` follow the slots."""
        points, order = self.move(objects.columns[name], motion), motion.keypoint_order
        slots = points.shape[1]
        if order is None:
            if not motion.mirrors:
                return {name: points}
            order = objects.symmetry.order(slots)
        elif sorted(order) != list(range(slots)):
            raise TargetError(f"{list(order)} is not an order of the {slots} keypoints")
        return {
            other: column.take(order, 1)
            for other, column in (objects.columns | {name: points}).items()
            if other.startswith("keypoint")
            and column.shape[1:2] == (slots,)
            and other not in objects.own
        }


class DensePose(Numbers, Points):
    """Points of a body's surface: (x, y, part, u, v)."""

    join = Points.join

    def check(self, name: str, values: Values) -> np.ndarray:
        points = super().check(name, values)
        require(name, points, np.isin(points[..., 2], range(25)), "has a part outside 0 to 24")
        return points

    def moved_columns(self, name: str, objects: "Objects", motion: Motion) -> dict[str, np.ndarray]:
        points = self.move(objects.columns[name], motion)
        return {name: objects.symmetry.mirror_surface(points) if motion.mirrors else points}

    def cover(self, values: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """A covered point is gone."""
        return np.where(_under(mask, values)[..., None], np.float32(0), values)

    def units(self, values: np.ndarray, size: Size) -> None:
        return None


class RotatedBoxes(Numbers):
    fitted = True

    def check(self, name: str, values: Values) -> np.ndarray:
        boxes = super().check(name, values)
        require(name, boxes, boxes[:, 2:4] >= 0, "has a negative side")
        return boxes

    def move(self, values: np.ndarray, motion: Motion) -> np.ndarray:
        if motion.grid is None:
            return rotated.move(values, motion.matrix)
        return rotated.from_corners(motion.points(rotated.corners(values)))

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        return rotated.from_corners(upright.corners(boxes)) if len(boxes) else example[:0]

    def boxes(self, values: np.ndarray) -> np.ndarray:
        return upright.enclosing(rotated.corners(values)).astype(np.float32)

    def fit(self, values: np.ndarray, outlines: Outlines) -> np.ndarray:
        return rotated.refit(values, outlines)

    def patch(self, values: np.ndarray, patch: Patch) -> np.ndarray:
        return values  # fitted to its outline, which follows


class Identities(Numbers):
    """Whole numbers or names that tell objects apart across frames. Below 0 is no identity."""

    STRIDE = 2**32  # between the numbers of one source image and those of the next

    def check(self, name: str, values: Values) -> np.ndarray:
        array = as_array(values)
        if array.dtype.kind in "OU" and array.ndim == 1:
            return array.astype(str)
        return super().check(name, array)

    def absent(self, name: str, boxes: np.ndarray, example: np.ndarray) -> np.ndarray:
        return np.full(len(boxes), "" if example.dtype.kind == "U" else -1)

    def renumber(self, values: np.ndarray, sources: range) -> np.ndarray:
        if values.dtype.kind == "U":
            suffix = f"#{sources.start}" if sources.start else ""
            return np.where(values == "", values, np.char.add(values, suffix))
        if values.max(initial=0) >= self.STRIDE * len(sources):
            raise TargetError(f"it can keep track ids apart only below {self.STRIDE:,}")
        return np.where(values < 0, values, values + self.STRIDE * sources.start)


PLAIN = Kind()
# The built-in columns that follow the picture. Boxes and outlines have a kernel of their own.
MOVING: dict[str, Numbers] = {
    "rotated_boxes": RotatedBoxes(np.float32, 5),
    "keypoints": Keypoints(np.float32, None, 3),
    "densepose": DensePose(np.float32, None, 5),
}
KINDS: dict[str, Numbers] = {
    "boxes": Numbers(np.float32, 4),
    "labels": Numbers(np.int64),
    "weights": Numbers(np.float32),
    "crowd": Numbers(np.bool_),
    "visible": Numbers(np.float32),
    "scores": Implied(np.float32, 1),
    "class_scores": Numbers(np.float32, None),
    "segment_ids": Numbers(np.int64),
    "track_ids": Identities(np.int64),
    **MOVING,
    "outlined": Implied(np.bool_, False),
}


def ragged(rows: Any) -> np.ndarray:
    """One array of objects, in which a row that is a list or a tensor is an array of its own."""
    listed = [
        PLAIN.check("a row", row) if isinstance(row, list | tuple) or np.ndim(row) else row
        for row in rows
    ]
    return np.fromiter(listed, object, len(listed))


def require(name: str, column: np.ndarray, sound: np.ndarray, cause: str) -> None:
    if np.count_nonzero(sound) < sound.size:
        row = np.argwhere(~sound)[0, 0]
        raise ValueError(f"`{name}[{row}]` {cause}: {column[row].ravel()[:8].tolist()}")


def _shaped(name: str, array: np.ndarray, shape: tuple[int | None, ...]) -> np.ndarray:
    if array.shape == (0,):
        return array.reshape(0, *(length or 0 for length in shape))
    if array.ndim != 1 + len(shape) or any(
        wanted not in (None, length) for wanted, length in zip(shape, array.shape[1:], strict=True)
    ):
        wanted = " x ".join(["N", *(str(length or "K") for length in shape)])
        raise ValueError(f"`{name}` must be {wanted}; got shape {array.shape}")
    return array


def _nothing(points: np.ndarray) -> float:
    """What stands in each place of a point that is not labeled."""
    return np.nan if points.shape[2] == 2 else 0


def _labeled(points: np.ndarray) -> np.ndarray:
    return ~np.isnan(points[..., 0]) if points.shape[2] == 2 else points[..., 2] != 0


def _under(mask: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Which labeled points lie on a pixel of the mask."""
    last = np.subtract(mask.shape[::-1], 1)
    pixels = np.nan_to_num(points[..., :2]).clip(0, last).astype(np.intp)
    return mask[pixels[..., 1], pixels[..., 0]] & _labeled(points)
