"""The way between a result and its source image, in both directions."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..geometry import window as windows
from ..geometry.boxes import from_format
from ..geometry.matrix import IDENTITY, Matrix, inverse, multiply, product, scaling, transform
from ..geometry.size import Size
from ..geometry.tracing import trace
from ..geometry.window import Bounds
from .arrays import as_array
from .fields import as_columns, derived_boxes, make_outlines, objects_of
from .maps import MapPicture, make_map
from .motion import Motion
from .objects import UNBOUNDED, Objects
from .output import OutputFormat


class Trail(NamedTuple):
    source_size: Size
    motions: tuple[Motion, ...] = ()  # from the source on

    @property
    def distorts(self) -> bool:
        return any(motion.grid is not None for motion in self.motions)

    @property
    def matrix(self) -> Matrix:
        """All its warps as one, which is the whole way unless it `distorts`."""
        return product(*(motion.matrix for motion in reversed(self.motions)))

    def shown(self) -> Bounds:
        """The box around the part of the source that every frame on the way kept."""
        window = windows.frame(self.source_size)
        for motion in self.motions:
            window = window and windows.move_into(window, motion.matrix, motion.size)
        return windows.bounds_before(window, self.matrix) if window else (0, 0, 0, 0)

    def ways_back(self) -> list[Motion]:
        """From the result to the source, with each run of warps as one."""
        ways: list[Motion] = []
        matrix = IDENTITY
        for motion in reversed(self.motions):
            if motion.grid is None:
                matrix = multiply(matrix, motion.matrix)
            else:
                ways += _undoing(matrix, motion.size), motion._replace(back=True)
                matrix = IDENTITY
        return [*ways, _undoing(matrix, self.source_size)]

    def objects_back(self, objects: Objects, boxed: bool) -> Objects:
        """No row is dropped and no point hidden; boxes end inside the source, and
        the right way out.

        Unless the objects came `boxed`, their boxes are made there, so that no turn loosens them.
        """
        for way in self.ways_back():
            objects = objects.warp(way) if way.grid is None else objects.bend(way)
        boxes = objects.boxes
        if not boxed:
            outlines = objects.outlines if "outlined" in objects.columns else None
            boxes = derived_boxes(objects.columns, objects.own, outlines, len(boxes))
        corner = np.array(self.source_size[::-1] * 2, np.float32)
        return objects.with_columns(boxes=np.minimum(np.maximum(boxes, 0), corner))

    def map_back(self, name: str, values: Any, size: Size, like: MapPicture | None) -> MapPicture:
        if self.distorts:
            raise ValueError(
                f"to_source cannot take `{name}` back through a distortion; pass masks"
            )
        map = make_map(name, values, None, like=like)
        back = multiply(inverse(self.matrix), _to_full_size(map.picture.size, size))
        return map.warp(back, self.source_size, map.fill)


def _undoing(matrix: Matrix, size: Size) -> Motion:
    return Motion(inverse(matrix), UNBOUNDED, size, "free", back=True)


def predictions(
    given: Mapping[str, Any], size: Size, format: OutputFormat, like: Objects
) -> Objects:
    """Objects from a model's output: masks may be soft or at a stride.
    A column has the kind that it has in `like`."""
    given = dict(given)
    masks, polygons = given.pop("masks", None), given.pop("polygons", None)
    columns, own = as_columns(given, like.own)
    if "boxes" in columns:
        frame = size if format.normalized else None
        boxes = from_format(columns["boxes"], format.box_format, frame)
        columns["boxes"] = np.ascontiguousarray(boxes)
    if format.normalized:
        for name, column in columns.items():
            if (units := like._replace(own=own).kind(name).units(column, size)) is not None:
                columns[name] = column * units
    outlines = make_outlines(polygons, None, size)
    if masks is not None:
        masks = as_array(masks) if len(masks) else np.zeros((0, *size))
        if masks.ndim == 2 and masks.dtype.kind in "iu":
            count = max((len(column) for column in columns.values()), default=masks.max())
            masks = masks == np.arange(1, count + 1)[:, None, None]
        masks = masks[:, 0] if masks.ndim == 4 and masks.shape[1] == 1 else masks
        if masks.ndim != 3:
            raise ValueError(
                f"`masks` must be N x H x W, or one map of ids; got shape {masks.shape}"
            )
        outlines = trace(masks if masks.dtype == bool else masks > 0.5)
        full = transform(_to_full_size(masks.shape[1:], size), outlines.points)
        outlines = outlines._replace(points=full.astype(np.float32))
    return objects_of(columns, own, outlines, like.symmetry)


def _to_full_size(shape: tuple[int, ...], size: Size) -> Matrix:
    """A whole stride if that explains the shape, else a stretch."""
    stride = max(round(size[1] / shape[1]), 1)
    if (-(-size[0] // stride), -(-size[1] // stride)) == shape:
        return scaling(stride, stride)
    return scaling(size[1] / shape[1], size[0] / shape[0])
