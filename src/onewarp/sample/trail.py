"""The way back from a result to its source image."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..geometry.boxes import from_format
from ..geometry.matrix import Matrix, determinant, inverse, multiply, product, scaling, transform
from ..geometry.moving import ENDLESS
from ..geometry.raster import trace
from ..geometry.size import Size
from .fields import as_column, derived_boxes, make_objects, make_outlines
from .images import Map, make_map
from .objects import Objects
from .output import OutputFormat
from .symmetry import Symmetry


class Trail(NamedTuple):
    size: Size  # of the source
    # From the source, or from the last distortion, to the result. Few are ever multiplied.
    matrices: tuple[Matrix, ...] = ()
    before: "tuple[Trail, np.ndarray, Size] | None" = None  # up to a distortion; its grid and frame

    def then(self, matrix: Matrix) -> "Trail":
        size, matrices, before = self
        return Trail(size, (matrix, *matrices), before)

    def then_distort(self, grid: np.ndarray, size: Size) -> "Trail":
        return Trail(size, (), (self, grid, size))

    @property
    def matrix(self) -> Matrix:
        return product(*self.matrices)

    @property
    def source_size(self) -> Size:
        return self.before[0].source_size if self.before else self.size

    def objects_back(self, objects: Objects, boxed: bool) -> Objects:
        """No row is dropped and no point hidden; boxes and outlines end inside the source.

        Unless the objects came `boxed`, their boxes are made there, so that no turn loosens them.
        """
        back, columns = inverse(self.matrix), dict(objects.columns)
        points = {name: columns.pop(name) for name in ("keypoints", "densepose") if name in columns}
        turned = objects._replace(columns=columns).warp(back, (ENDLESS, ENDLESS), self.size, "free")
        for name, column in points.items():
            turned.columns[name] = np.concatenate(
                [transform(back, column[..., :2]), column[..., 2:]], 2, dtype=np.float32
            )
            turned.columns[name][column[..., 2] == 0] = 0
        turned.columns.update(objects.symmetry.apply(turned.columns, determinant(back) < 0))
        if self.before:
            trail, grid, size = self.before
            return trail.objects_back(turned.distort(grid, size, back=True), boxed)
        outlines = turned.outlines if "outlined" in columns else None
        boxes = (
            turned.boxes if boxed else derived_boxes(turned.columns, outlines, len(turned.boxes))
        )
        return turned.with_columns(boxes=boxes.clip(0, np.array(self.size[::-1] * 2, np.float32)))

    def map_back(self, name: str, values: Any, size: Size, like: Map | None) -> Map:
        if self.before:
            raise ValueError(
                f"to_source cannot take `{name}` back through a distortion; pass masks"
            )
        map = make_map(name, values, np.shape(values)[:2], like.fill if like else None)
        back = multiply(inverse(self.matrix), _to_full_size(map.picture.size, size))
        return map.warp(back, self.size, map.fill)


def predictions(
    given: Mapping[str, Any], size: Size, view: OutputFormat, symmetry: Symmetry
) -> Objects:
    """Objects from a model's output: masks may be soft or at a stride, and boxes inside out."""
    columns = {name: value for name, value in given.items() if value is not None}
    masks, polygons = columns.pop("masks", None), columns.pop("polygons", None)
    scale = size[::-1] if view.normalized else 1
    if "boxes" in columns:
        boxes = from_format(
            as_column("boxes", columns["boxes"]), view.box_format, size if view.normalized else None
        )
        columns["boxes"] = np.sort(boxes.reshape(-1, 2, 2), 1).reshape(-1, 4)
    if "keypoints" in columns:
        columns["keypoints"] = as_column("keypoints", columns["keypoints"])
        columns["keypoints"][..., :2] *= scale
    outlines = make_outlines(polygons, None, size)
    if masks is not None:
        masks = np.asarray(masks) if len(masks) else np.zeros((0, *size))
        if masks.ndim == 2 and masks.dtype.kind in "iu":
            count = max((len(column) for column in columns.values()), default=masks.max())
            masks = masks == np.arange(1, count + 1)[:, None, None]
        masks = masks[:, 0] if masks.ndim == 4 and masks.shape[1] == 1 else masks
        if masks.ndim != 3:
            raise ValueError(
                f"`masks` must be N x H x W, or one map of ids; got shape {masks.shape}"
            )
        outlines = trace(masks > 0.5)
        full = transform(_to_full_size(masks.shape[1:], size), outlines.points)
        outlines = outlines._replace(points=full.astype(np.float32))
    return make_objects(columns, outlines, symmetry)


def _to_full_size(shape: tuple[int, ...], size: Size) -> Matrix:
    """A whole stride if that explains the shape, else a stretch."""
    stride = max(round(size[1] / shape[1]), 1)
    if (-(-size[0] // stride), -(-size[1] // stride)) == shape:
        return scaling(stride, stride)
    return scaling(size[1] / shape[1], size[0] / shape[0])
