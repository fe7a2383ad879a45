"""A dataset over one of Hugging Face's `datasets`, whose images stay where they are."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..codecs import picture_of
from ..codecs.opening import ALWAYS_RGB
from ..errors import DataError
from ..geometry.boxes import BoxFormat
from ..geometry.size import Size
from ..io.sources import ByteSource, Memory, as_source, fetch, fingerprint
from ..picture import Encoded, Picture
from .dataset import Dataset
from .opening import announced
from .request import Request
from .rows import packed
from .stores import EncodedStore

# Our fields, and what datasets on the Hub call them.
NAMES = {
    "boxes": ("bbox", "bboxes", "boxes"),
    "labels": ("category", "categories", "category_id", "label", "labels", "class_id", "classes"),
    "crowd": ("iscrowd", "is_crowd"),
    "polygons": ("segmentation", "polygons"),
}


def from_huggingface(
    dataset: Any,
    *,
    box_format: BoxFormat,
    normalized: bool = False,
    image: str = "image",
    objects: str = "objects",
    fields: Mapping[str, str] | None = None,
    classes: Sequence[str] | None = None,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    strict: bool = False,
) -> Dataset:
    """One split of a `datasets` dataset. Its `box_format` is needed, since the Hub has several.

    The labels are in the column `objects`, or else columns of their own. `fields` maps the
    keywords of `Sample` to their names, where they are not the usual `bbox` and `category`.
    """
    import datasets

    if not isinstance(dataset, datasets.Dataset):
        raise TypeError(
            "from_huggingface takes one split that is not streamed, such as "
            f"load_dataset(name, split='train'); got a {type(dataset).__name__}"
        )
    dataset = dataset.with_format(None)
    features = _inner(dataset.features.get(objects, dataset.features))
    usual = {
        ours: name for ours, names in NAMES.items() for name in names[::-1] if name in features
    }
    names = usual | dict(fields or {})
    if image not in dataset.features or "boxes" not in names or set(names.values()) - set(features):
        raise DataError(
            f"the dataset has the columns {list(dataset.features)}, and labels {list(features)}; "
            "name yours with image=, objects= and fields={'boxes': ..., 'labels': ...}"
        )
    declared = getattr(_inner(features.get(names.get("labels"))), "names", None)
    request = Request("the dataset", classes=declared or classes, strict=strict)
    request.keypoint_pairs = keypoint_pairs
    images = dataset.select_columns(image).cast_column(image, datasets.Image(decode=False))
    store = _Images(images, _plain_rows(images))
    rows = _rows(dataset.remove_columns(image), objects, names)
    data = announced(packed(rows, store, request, box_format, normalized), request.problems)
    return data if classes is None else data.remap(classes)


def _inner(feature: Any) -> Any:
    """What a list of features is a list of."""
    return feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)


def _rows(dataset: Any, objects: str, names: Mapping[str, str]) -> Iterator[dict[str, Any]]:
    for entry in dataset:
        found = entry.get(objects, entry) or []
        row = {
            ours: [each[name] for each in found] if isinstance(found, list) else found[name]
            for ours, name in names.items()
        }
        shapes = row.pop("polygons", None) or []
        if any(isinstance(shape, dict) for shape in shapes):
            row["masks"] = shapes
        elif any(shapes):
            row["polygons"] = [[ring for ring in rings or () if len(ring) > 2] for rings in shapes]
        if entry.get("height") and entry.get("width"):
            row["size"] = entry["height"], entry["width"]
        yield row | ({"meta": {"image_id": entry["image_id"]}} if "image_id" in entry else {})


def _plain_rows(images: Any) -> np.ndarray:
    """Which are 8-bit RGB by their names, or JPEG by their first bytes."""
    plain = []
    for table in images.with_format("arrow").iter(1024):
        for chunk in table.column(0).chunks:
            for path, content in zip(
                chunk.field("path").to_pylist(), chunk.field("bytes"), strict=True
            ):
                named = (path or "").lower().endswith(ALWAYS_RGB)
                plain.append(named or (content.is_valid and content.as_buffer()[:2] == b"\xff\xd8"))
    return np.array(plain, bool)


@dataclasses.dataclass(frozen=True, eq=False)
class _Images(EncodedStore):
    dataset: Any  # of one column; it pickles as the paths of its Arrow files
    plain: np.ndarray  # the rows that are planned without a look

    def name(self, row: int) -> str:
        return str(row)

    def encoded(self, row: int, size: Size) -> Encoded:
        return Encoded(_Cell(self.dataset, row), size)

    def picture(self, row: int, size: Size) -> Picture:
        if self.plain[row]:
            return picture_of(self.encoded(row, size))
        return super().picture(row, size)


class _Cell(ByteSource):
    """The image of one row: its bytes, or the file that it names."""

    def __init__(self, dataset: Any, row: int) -> None:
        self.dataset, self.row = dataset, row
        self.name = f"the image of row {row}"
        self.key = f"huggingface:{dataset._fingerprint}:{row}"

    @functools.cached_property
    def _stored(self) -> ByteSource:
        (stored,) = self.dataset[self.row].values()
        if not stored or not (stored["bytes"] or stored["path"]):
            raise DataError(f"row {self.row} of the dataset has no image; filter it out")
        return Memory(stored["bytes"]) if stored["bytes"] else as_source(stored["path"])

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return fetch(self._stored, start, stop)

    def version(self) -> object:
        return fingerprint(self._stored)
