"""How a sample's fields are read. It changes nothing that an operator sees."""

import copy
from typing import NamedTuple, TypedDict

import numpy as np

from ..geometry.boxes import BoxFormat, to_format
from ..geometry.raster import rasterize
from ..geometry.size import Size
from ..render import Layout
from .objects import Objects


class OutputSettings(TypedDict, total=False):
    """The fields of `OutputFormat`, as keywords."""

    layout: Layout
    flat: bool
    box_format: BoxFormat
    normalized: bool
    rows: int | None
    mask_stride: int
    mask_ids: bool


class OutputFormat(NamedTuple):
    layout: Layout = "HWC"
    flat: bool = False  # a one-channel image is read as H x W
    box_format: BoxFormat = "xyxy"
    normalized: bool = False  # boxes and points as fractions of the image
    rows: int | None = None  # cut or zero-pad every per-object field to this many rows
    mask_stride: int = 1
    mask_ids: bool = False  # one map in which object n is n + 1, not a stack

    def column(self, objects: Objects, name: str, size: Size) -> np.ndarray:
        column = objects.columns[name]
        if name == "boxes":
            column = to_format(column, self.box_format, size if self.normalized else None)
        elif self.normalized and (units := objects.kind(name).units(column, size)) is not None:
            column = column / units
        return column if self.rows is None else self.padded(column)

    def read(self, objects: Objects, name: str, size: Size) -> np.ndarray:
        """A copy of the column, with the rows of a ragged one."""
        column = self.column(objects, name, size)
        return copy.deepcopy(column) if column.dtype.hasobject else column.copy()

    def masks(self, objects: Objects, size: Size) -> np.ndarray:
        shapes, count = objects.shapes(), len(objects.boxes)
        if self.rows is not None:
            shapes = shapes.take(np.where(np.arange(self.rows) < count, np.arange(self.rows), -1))
        return rasterize(shapes, size, self.mask_stride, self.mask_ids)

    def padded(self, column: np.ndarray) -> np.ndarray:
        if self.rows is None:
            return column
        padded = np.zeros((self.rows, *column.shape[1:]), column.dtype)
        padded[: len(column)] = column[: self.rows]
        return padded
