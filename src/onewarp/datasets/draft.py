"""From what a reader collected to a dataset: measuring, scaling, checking and clipping."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import DataError
from ..geometry import boxes as upright
from ..geometry import rotated
from ..geometry.outlines import offsets
from ..geometry.size import MAX_SIDE, Size, check_pixels
from ..io.sources import TIFF_SUFFIXES
from ..sample import Kind as LabelKind
from ..sample.fields import COLUMNS, FARTHEST
from ..sample.symmetry import Symmetry, as_pairs, pairs_from_names
from .columns import Column, Ragged, Texts
from .dataset import CategoryId, Dataset
from .problems import Kind
from .request import Request
from .shapes import Drawn, Maps, Shapes
from .sizes import measure_all
from .stores import Files, Store
from .table import Skeleton, Table


@dataclasses.dataclass(kw_only=True)
class Draft:
    """Unchecked labels, in any order. The fields that `Table` has too mean the same."""

    images: Store
    sizes: np.ndarray  # as the labels declare them; zeros where they do not
    owners: np.ndarray  # each object's image; -1 for one that was reported and is left out
    boxes: np.ndarray  # x1, y1, x2, y2
    columns: dict[str, Column]
    files: str | Texts
    ids: Column
    unit: str
    written: Column | None = None  # each box as its file has it, for messages
    fractions: bool = False  # whether positions are fractions of the image's size
    corners: np.ndarray | None = None  # N x 4 x 2, of rotated boxes
    meta: dict[str, Column] = dataclasses.field(default_factory=dict)
    whole: dict[str, Ragged] = dataclasses.field(default_factory=dict)
    shapes: Shapes | None = None
    keys: np.ndarray | None = None
    maps: dict[str, Maps] = dataclasses.field(default_factory=dict)
    keypoint_names: Sequence[str] | None = None
    keypoint_pairs: Sequence[Sequence[int]] | None = None
    left_out: Sequence[int] = ()  # images whose labels cannot be trusted
    measured: bool = False  # whether `sizes` come from the images themselves
    usual_size: Size | None = None  # of an image that is absent, if its labels give none
    areas: np.ndarray | None = None
    kinds: dict[str, LabelKind] = dataclasses.field(default_factory=dict)
    skeletons: dict[int, Skeleton] = dataclasses.field(default_factory=dict)

    @classmethod
    def unlabeled(cls, paths: list[str], request: Request) -> "Draft":
        none = np.zeros(0, np.int64)
        return cls(
            images=Files(paths, request.exif is not False),
            sizes=np.zeros((len(paths), 2), np.int64),
            owners=none,
            boxes=np.zeros((0, 4)),
            columns={"labels": none},
            files=request.path,
            ids=none,
            unit="",
        )

    def finish(
        self, request: Request, classes: Sequence[str], ids: Sequence[CategoryId] | None = None
    ) -> Dataset:
        sizes, scales = self._measure(request)
        order = np.argsort(self.owners, kind="stable")[np.count_nonzero(self.owners < 0) :]
        owners = self.owners[order]
        columns = {
            name: _typed(name, column.take(order, 0)) for name, column in self.columns.items()
        }
        columns.setdefault("crowd", np.zeros(len(order), bool))
        with np.errstate(all="ignore"):
            boxes = self._place(columns, order, None if scales is None else scales[owners])
            frames = np.where(sizes, sizes, FARTHEST).astype(np.float32)[:, [1, 0, 1, 0]]
            columns["boxes"] = clipped = boxes.clip(0, frames[owners])
        areas = None if self.areas is None else self.areas[order]
        if areas is not None and scales is not None:
            areas = areas * scales[owners].prod(1)
        table = Table(
            images=self.images,
            sizes=sizes,
            starts=offsets(np.bincount(owners, minlength=len(sizes))),
            columns=columns,
            files=self.files,
            ids=self.ids.take(order, 0),
            unit=self.unit,
            meta=self.meta,
            whole=self.whole,
            shapes=self.shapes if request.masks else None,
            keys=np.full(len(order), -1) if self.keys is None else self.keys[order],
            scales=scales if isinstance(self.shapes, Drawn) else None,
            maps=self.maps if request.masks else {},
            symmetry=self._symmetry(request, columns),
            areas=areas,
            kinds=self.kinds,
            skeletons={n: each for n, each in self.skeletons.items() if n < len(classes)},
        )
        sound = (clipped[:, 2:] > clipped[:, :2]).all(1) & (np.abs(boxes) < FARTHEST).all(1)
        if self.fractions:
            sound &= (np.abs(self.boxes[order] - 0.5) <= 1.5).all(1)
        for place in order[~sound].tolist():
            self.report(request, "box", place, self._cause(place, sizes[self.owners[place]]))
        table = table.keeping(sound if request.crowd else sound & ~table.array("crowd"))
        rows = np.delete(np.arange(len(sizes)), np.array(self.left_out, np.int64))
        names = self.keypoint_names if "keypoints" in columns else None
        return Dataset([table], classes, ids, names, rows=rows)

    def report(self, request: Request, kind: Kind, place: int, cause: str) -> None:
        """A problem with one object."""
        row, annotation = int(self.owners[place]), f"{self.unit} {self.ids.item(place)}"
        request.report(kind, self._file(row), annotation, cause, self.images.path(row))

    def _measure(self, request: Request) -> tuple[np.ndarray, np.ndarray | None]:
        """The images' sizes, and the (x, y) factors that take the labels to their pixels."""
        sizes, declared = self.sizes.astype(np.int64), np.asarray((self.sizes > 0).all(1))
        sizes[~declared] = 0
        told = {problem.image for problem in request.problems if problem.kind == "image"}
        doubted = np.ones_like(declared) if request.rescale and not self.measured else ~declared
        rows = np.flatnonzero(doubted).tolist()
        found, measures = list[int](), list[Size]()
        for row, size in zip(rows, measure_all(self.images, rows), strict=True):
            if isinstance(size, DataError):
                if self.usual_size and not declared[row]:
                    sizes[row] = self.usual_size
                if (path := self.images.path(row)) not in told and None not in told:
                    cause = str(size).removeprefix(f"{path} ")
                    request.report("image", path or self._file(row), None, cause, path)
            elif request.rescale and not self.fractions and size != size[::-1] == tuple(sizes[row]):
                cause = (
                    f"it is {size[1]} x {size[0]} and its labels are for {size[0]} x {size[1]}, "
                    "a turn that scaling cannot mend; if they ignore EXIF, pass exif=False"
                )
                request.report("image", path := str(self.images.path(row)), None, cause, path)
            else:
                found.append(row)
                measures.append(size)
        sizes[found] = np.reshape(measures, (-1, 2))
        for row in np.flatnonzero(sizes.max(1, initial=0) > 2**14).tolist():
            try:
                size, name = tuple(sizes[row].tolist()), self.images.name(row)
                # A TIFF is read in windows, and the limit holds for those.
                if max(size) > MAX_SIDE or not self._is_tiff(row):
                    check_pixels(size, repr(name), DataError)
            except DataError as error:
                request.report("image", self._file(row), None, str(error), self.images.path(row))
                sizes[row] = 0
        if self.fractions:
            return sizes, np.maximum(sizes[:, ::-1], 1).astype(np.float32, order="C")
        if not request.rescale:
            return sizes, None
        known = (self.sizes.min(1, keepdims=True) > 0) & (sizes > 0)
        scales = np.where(known, sizes / np.maximum(self.sizes, 1), 1)
        return sizes, scales[:, ::-1].astype(np.float32, order="C")

    def _is_tiff(self, row: int) -> bool:
        return self.images.name(row).lower().endswith(TIFF_SUFFIXES)

    def _place(
        self, columns: dict[str, Any], order: np.ndarray, scales: np.ndarray | None
    ) -> np.ndarray:
        """Takes the columns of points to pixels, and returns the boxes there."""
        boxes, factors = self.boxes[order], np.float32(1) if scales is None else scales[:, None]
        if scales is not None:
            boxes = boxes * np.tile(scales, 2)
            if surface := columns.get("densepose"):
                surface.values[:, :2] *= scales.repeat(np.diff(surface.starts), 0)
        if (points := columns.get("keypoints")) is not None:
            points[..., :2] *= factors
            flags = points[..., 2]
            predicted = ((flags > 0) & (flags < 1)).any(1)  # then they are confidences
            flags[predicted] = 2 * (flags[predicted] >= 0.5)
            points[~((points[..., 2] > 0) & (np.abs(points) < FARTHEST).all(2))] = 0
            points[..., 2][(points[..., 2] != 0) & (points[..., 2] != 1)] = 2
        if self.corners is not None:
            corners = self.corners[order] * factors
            turned = rotated.from_corners(corners) if len(order) else np.zeros((0, 5), np.float32)
            columns["rotated_boxes"] = turned
            boxes = np.where(
                turned[:, 2:4].min(1, keepdims=True) > 1e-3, upright.enclosing(corners), 0
            )
        return boxes.astype(np.float32, copy=False)

    def _cause(self, place: int, size: np.ndarray) -> str:
        written = (self.boxes if self.written is None else self.written)[place]
        box, values = self.boxes[place], ", ".join(f"{value:g}" for value in written.ravel()[:8])
        if not (np.abs(box) < FARTHEST).all():
            cause = "has a value that is missing, not a number or huge"
        elif (box[2:] < box[:2]).any():
            cause = "has a negative width or height"
        elif self.fractions and (np.abs(box - 0.5) > 1.5).any():
            cause = "is not in fractions of the image, from 0 to 1"
        elif (box[2:] <= 0).any() or (box[:2] >= (1 if self.fractions else size[::-1])).any():
            cause = f"lies outside the image of {size[1]} x {size[0]}"
        else:
            cause = "has no area"
        return f"the box [{values}] {cause}"

    def _symmetry(self, request: Request, columns: dict[str, Any]) -> Symmetry:
        pairs = self.keypoint_pairs if request.keypoint_pairs is None else request.keypoint_pairs
        slots = columns["keypoints"].shape[1] if "keypoints" in columns else 0
        if pairs is None and self.keypoint_names and len(self.keypoint_names) == slots:
            pairs = pairs_from_names(self.keypoint_names)
        checked = as_pairs(pairs, slots) if pairs is not None and slots else None
        return Symmetry(checked, request.densepose_tables)

    def _file(self, row: int) -> str:
        return self.files if isinstance(self.files, str) else self.files[row]


def _typed(name: str, column: Column) -> Column:
    if name in COLUMNS and isinstance(column, np.ndarray) and column.dtype.kind != "U":
        with np.errstate(over="ignore"):
            return column.astype(COLUMNS[name][0], copy=False)
    return column
