"""The dataset blocks of a Paddle config, on top of onewarp's readers."""

import dataclasses
import math
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...codecs.opening import read_size
from ...datasets import Dataset, read_dataset
from ...datasets.formats import voc
from ...datasets.formats.coco_schema import Annotation, File
from ...datasets.layout import Layout, Part
from ...datasets.opening import announced, in_classes
from ...datasets.request import Request
from ...datasets.sizes import measure_all
from ...datasets.stores import Files, Store
from ...datasets.text import MAX_LIST_BYTES, read_lines
from ...errors import DataError, DataWarning, nearest
from ...io.places import folder_at
from ..common.tables import typed
from . import tracking
from .documents import Tagged
from .records import FIELDS

POSITIONAL = ("dataset_dir", "image_dir", "anno_path", "data_fields", "sample_num")
COMMON_KEYS = (*POSITIONAL, "name", "allow_empty", "empty_ratio", "repeat")
OWN_KEYS = {
    "COCODataSet": ("load_crowd",),
    "SemiCOCODataSet": ("load_crowd", "supervised"),
    "VOCDataSet": ("label_list",),
    "WIDERFaceDataSet": ("with_lmk",),
    "WIDERFaceValDataset": ("with_lmk",),
    "MOTDataSet": ("image_lists",),
    "MCMOTDataSet": ("image_lists", "label_list"),
    "MOTImageFolder": ("video_file", "data_root", "keep_ori_im"),
}
MAX_REPEATS = 10_000
VOC_CLASSES = (
    "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train",
    "tvmonitor",
)  # fmt: skip
# The columns that stay only if data_fields asks for them.
ON_REQUEST = {"keypoints": "gt_keypoint", "densepose": None}


@dataclasses.dataclass(frozen=True)
class Source:
    """One dataset block. Nothing is opened until `open`."""

    key: str  # such as "TrainDataset"
    kind: str
    block: Mapping[str, Any]
    root: Path

    @classmethod
    def of(cls, block: Any, key: str, root: Path) -> "Source | None":
        if block is None:
            return None
        kind, values = block if isinstance(block, Tagged) else (None, block)
        if kind and not isinstance(values, dict):
            values = values if isinstance(values, list) else []
            if len(values) > len(POSITIONAL):
                raise ValueError(f"{key} has {len(values)} values in a row; give them their names")
            values = dict(zip(POSITIONAL, values, strict=False))
        if not isinstance(values, dict) or not (kind := kind or values.get("name")):
            raise ValueError(f"{key} needs a class, as `name: COCODataSet` or `!COCODataSet`")
        if not isinstance(values.get("data_fields") or [], list):
            raise ValueError(f"{key}.data_fields must be a list, such as [image, gt_bbox]")
        return cls(key, str(kind), {k: v for k, v in values.items() if v is not None}, root)

    @property
    def fields(self) -> Sequence[str]:
        return [str(name) for name in self.block.get("data_fields", ["image"])]

    def path(self, key: str) -> Path:
        """A file or folder that the block names, and that must exist."""
        folder, name = (
            os.path.expanduser(str(self.block.get(each, ""))).replace("\\", "/")
            for each in ("dataset_dir", key)
        )
        path = self.root / folder / name
        if key == "anno_path" and not name:
            raise ValueError("it has no anno_path")
        if not path.exists():
            raise ValueError(
                f"its {key or 'dataset_dir'} is {path}, which is not there; pass the folder that "
                "dataset_dir starts from, as root="
            )
        return path

    def number(self, key: str, default: float) -> Any:
        value = typed(self.block.get(key, default))
        if not isinstance(value, int | type(default)):
            raise ValueError(f"{key} must be like {default}; got {value!r}")
        return value

    def open(self, config: Path) -> Dataset:
        try:
            if self.kind not in READERS:
                raise ValueError(
                    f"onewarp has no {self.kind} ({nearest(self.kind, READERS)}). Read the data "
                    "yourself, and pass it as .loader(data)"
                )
            data = self.chosen(self.without_unwanted(READERS[self.kind](self)))
        except DataError:
            raise
        except ValueError as error:
            raise DataError(f"{config}: {self.key}: {error}") from None
        for cause in self.without_effect(data):
            warnings.warn(f"{config}: {self.key}: {cause}", DataWarning, stacklevel=3)
        return data

    def without_effect(self, data: Dataset) -> Iterator[str]:
        known = *COMMON_KEYS, *OWN_KEYS.get(self.kind, ())
        for key in self.block:
            if key not in known:
                yield f"{key!r} has no effect on a {self.kind} here; {nearest(key, known)}"
        columns = {name for table in data.tables for name in table.columns}
        for name in self.fields:
            if name not in FIELDS and name not in columns:
                yield f"the data has no {name!r} for data_fields; {nearest(name, sorted(FIELDS))}"
        if self.number("with_lmk", False) and "keypoints" not in columns:
            yield "with_lmk finds no landmarks, or data_fields lacks gt_keypoint"

    def without_unwanted(self, data: Dataset) -> Dataset:
        unwanted = {name for name, field in ON_REQUEST.items() if field not in self.fields}
        tables = []
        for table in data.tables:
            if "ignore" in table.columns:
                table = table.keeping(~table.array("ignore"))
            names = table.columns.keys() - unwanted - {"ignore"}
            columns = {name: column for name, column in table.columns.items() if name in names}
            tables.append(dataclasses.replace(table, columns=columns))
        return data.changed(tables=tables)

    def chosen(self, data: Dataset) -> Dataset:
        """Without missing files; then the rules on empty images, `sample_num` and `repeat`."""
        rows, counts = np.arange(len(data)), data.counts
        found = np.array(
            [os.path.exists(data.path_of(row) or "") for row in range(len(data))], np.bool_
        )
        if not found.any():
            raise ValueError("none of its images is there; check image_dir")
        if not found.all():
            example = data.path_of(int(found.argmin()))
            message = f"left out {np.sum(~found):,} images whose files are missing, as {example}"
            warnings.warn(message, DataWarning, stacklevel=5)
        # Labels that list no object at all are a test set's.
        unlabeled = not counts.any() or not self.number("supervised", True)
        keeps_empty = self.number("allow_empty", "MOT" in self.kind) or unlabeled
        rows = rows[found & ((counts > 0) | bool(keeps_empty))]
        if (most := self.number("sample_num", -1)) > 0:
            rows = rows[:most]
        full, empty = rows[counts[rows] > 0], rows[counts[rows] == 0]
        if 0 <= (ratio := self.number("empty_ratio", 1.0)) < 1 and len(full):
            # The same choice on every rank, and in every run.
            empty = np.random.RandomState(0).permutation(empty)[
                : int(len(full) * ratio / (1 - ratio))
            ]
        if not 1 <= (repeat := self.number("repeat", 1)) <= MAX_REPEATS:
            raise ValueError(f"repeat is from 1 to the limit of {MAX_REPEATS:,}; got {repeat}")
        return data[np.tile(np.concatenate([full, empty]), repeat)]


def _coco(source: Source) -> Dataset:
    labels, flat = source.path("anno_path"), list[Any]()
    data = read_dataset(
        labels,
        images=source.path("image_dir"),
        format="coco",
        masks=not {"gt_poly", "gt_segm", "semantic"}.isdisjoint(source.fields),
        crowd=bool(source.number("load_crowd", False)),
        keys=("track_id",) if "gt_track_id" in source.fields else (),
        amend=partial(_as_paddle_reads, flat),
        amend_sizes=_real_sizes,
    )
    if flat:
        cause = f"an `area` of 0 or less, which Paddle leaves out, as annotation {flat[0]}"
        if all(table.array("ignore").all() for table in data.tables):
            raise ValueError(f"no object is left, as they have {cause}; correct it in {labels}")
        warnings.warn(f"{labels}: {len(flat):,} objects have {cause}", DataWarning, stacklevel=5)
    # Paddle numbers the classes in the file's order, and onewarp in that of their ids.
    listed = [
        str(each.id).removesuffix(".0") for each in File(str(labels)).document.categories or ()
    ]
    places = {id: place for place, id in enumerate(dict.fromkeys(listed))}
    order = np.argsort([places.get(str(id), 0) for id in data.category_ids], kind="stable")
    data = data.changed(
        tables=[table.relabeled(np.argsort(order)) for table in data.tables],
        classes=[data.classes[label] for label in order],
        category_ids=[data.category_ids[label] for label in order],
    )
    return data[np.argsort([data.id_of(row) for row in range(len(data))], kind="stable")]


def _as_paddle_reads(flat: list[Any], annotation: Annotation) -> None:
    """Ignore it if it has no `area`, noting its id in `flat`; five numbers are a rotated box."""
    if isinstance(annotation.attributes, dict):  # they would become columns
        annotation.attributes = {"rotation": annotation.attributes.get("rotation")}
    if isinstance(area := typed(annotation.area), int | float) and area <= 0:
        annotation.ignore = True
        flat.append(annotation.id)
    if annotation.bbox and len(annotation.bbox) == 5:
        x, y, width, height, angle = annotation.bbox
        annotation.bbox = [x - width / 2, y - height / 2, width, height]
        annotation.attributes = {"rotation": math.degrees(angle) or 360}  # 0 would mean upright


def _real_sizes(images: Store, declared: np.ndarray) -> np.ndarray:
    """Paddle takes each image as it is, and leaves its labels where they are."""
    sizes, rows = declared.copy(), np.flatnonzero(declared.all(1)).tolist()
    for row, size in zip(rows, measure_all(images, rows), strict=True):
        if isinstance(size, DataError) or size == (said := tuple(declared[row].tolist())):
            continue
        # Labels for an image that EXIF has yet to turn would be wrong, and stay an error.
        if not isinstance(images, Files) or said != read_size(
            images.encoded(row, size)._replace(exif=False)
        ):
            sizes[row] = size
    if len(off := np.flatnonzero((sizes != declared).any(1))):
        (height, width), (said_height, said_width) = sizes[off[0]], declared[off[0]]
        warnings.warn(
            f"{len(off):,} images are not of their declared size: {images.path(int(off[0]))} is "
            f"{width} x {height}, not {said_width} x {said_height}. As in Paddle, their labels are "
            "taken as written. If the images were resized, pass read_dataset(..., rescale=True) "
            "to .loader",
            DataWarning,
            stacklevel=2,
        )
    return sizes


def _voc(source: Source) -> Dataset:
    listed = _names(source.path("label_list")) if "label_list" in source.block else VOC_CLASSES
    # The list's lines start from image_dir, wherever the list itself lies.
    request = Request(str(source.path("anno_path")), classes=listed, masks=False)
    folder = folder_at(os.path.abspath(source.path("image_dir")))
    part = Part(folder, folder.paths(".xml"), listing=request.path, beside=True)
    data = in_classes(voc.FORMAT.read(Layout([part]), request, one_based=False), request)
    data = announced(data, request.problems)
    tables = []
    for table in data.tables:
        table = dataclasses.replace(table, sizes=_real_sizes(table.images, table.sizes))
        last = np.repeat(table.sizes[:, [1, 0, 1, 0]] - 1, np.diff(table.starts), 0)
        boxes = np.minimum(table.array("boxes"), last, dtype=np.float32)
        table = dataclasses.replace(table, columns={**table.columns, "boxes": boxes})
        tables.append(table.keeping(np.all(boxes[:, 2:] > boxes[:, :2], 1)))
    return data.changed(tables=tables)


def _wider(source: Source) -> Dataset:
    return read_dataset(source.path("anno_path"), images=source.path("image_dir"), format="wider")


def _folder(source: Source) -> Dataset:
    if "image_dir" not in source.block:
        raise ValueError("it has no image_dir; pass the images, as .loader(read_dataset(folder))")
    classes: Sequence[str] = ()
    if "anno_path" in source.block and (file := source.path("anno_path")).suffix.lower() == ".json":
        classes = [str(each.name) for each in File(str(file)).document.categories or ()]
    elif "anno_path" in source.block:
        classes = _names(file)
    return read_dataset(source.path("image_dir"), format="images", split="all", classes=classes)


def _mot(source: Source) -> Dataset:
    names, root = source.block.get("image_lists") or [], source.path("")
    names = [names] if isinstance(names, str) else list(map(str, names))
    if not names:
        raise ValueError("it has no image_lists")
    classes: Sequence[str] | None = None
    if source.kind == "MCMOTDataSet":
        listed = root / names[0].partition(".")[0] / str(source.block.get("label_list", ""))
        classes = _names(listed) if listed.is_file() else tracking.VISDRONE
    return tracking.read_lists(root, [root / "image_lists" / name for name in names], classes)


def _mot_folder(source: Source) -> Dataset:
    if "video_file" in source.block:
        return read_dataset(source.root / str(source.block["video_file"]), format="video")
    if not (key := next((key for key in ("image_dir", "data_root") if key in source.block), None)):
        raise ValueError("it names no images; pass them, as .loader(read_dataset(video_or_folder))")
    images = read_dataset(source.path(key), format="images", split="all")
    return tracking.read_frames(images, source.path(key), bool(source.number("keep_ori_im", False)))


def _names(path: Path) -> list[str]:
    return [line for _, line in read_lines(str(path), MAX_LIST_BYTES)]


READERS: dict[str, Callable[[Source], Dataset]] = {
    "COCODataSet": _coco,
    "SemiCOCODataSet": _coco,
    "VOCDataSet": _voc,
    "WIDERFaceDataSet": _wider,
    "WIDERFaceValDataset": _wider,
    "ImageFolder": _folder,
    "MOTDataSet": _mot,
    "MCMOTDataSet": _mot,
    "MOTImageFolder": _mot_folder,
}
