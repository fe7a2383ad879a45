"""A dataset over one of Hugging Face's `datasets`, whose images stay where they are."""

import dataclasses
import functools
import os
import posixpath
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, overload

import numpy as np

from ..codecs import picture_of
from ..codecs.opening import ALWAYS_RGB
from ..errors import DataError
from ..geometry.boxes import BoxFormat
from ..geometry.size import Size
from ..io.places import Places
from ..io.sources import ByteSource, Memory, fetch, fingerprint
from ..picture import Encoded, Picture
from .dataset import Dataset
from .hub import NO_CLASS, rings_of, triples_of, unknown_classes, usual_fields
from .numbering import merged
from .opening import announced
from .request import Names, Request
from .rows import drafted, finished
from .splits import training_first
from .stores import EncodedStore


@overload
def from_huggingface(  # type: ignore[overload-overlap]
    dataset: Mapping[str, Any],
    *,
    box_format: BoxFormat,
    normalized: bool = False,
    image: str = "image",
    objects: str = "objects",
    fields: Mapping[str, str | None] | None = None,
    classes: Sequence[str] | None = None,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    rescale: bool = False,
    strict: bool = False,
) -> dict[str, Dataset]: ...
@overload
def from_huggingface(
    dataset: Sized,
    *,
    box_format: BoxFormat,
    normalized: bool = False,
    image: str = "image",
    objects: str = "objects",
    fields: Mapping[str, str | None] | None = None,
    classes: Sequence[str] | None = None,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    rescale: bool = False,
    strict: bool = False,
) -> Dataset: ...
def from_huggingface(
    dataset: Any,
    *,
    box_format: BoxFormat,
    normalized: bool = False,
    image: str = "image",
    objects: str = "objects",
    fields: Mapping[str, str | None] | None = None,
    classes: Sequence[str] | None = None,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    rescale: bool = False,
    strict: bool = False,
) -> Dataset | dict[str, Dataset]:
    """One split of a `datasets` dataset, or each of a `DatasetDict` with one numbering of classes.

    Its `box_format` is needed, since the Hub has several. The labels are in the column `objects`,
    or else columns of their own. `fields` maps the keywords of `Sample` to their names, where they
    are not the usual `bbox` and `category`, or to None for a field to leave out.
    """
    import datasets

    drafts = {}
    for split, own in (dataset if isinstance(dataset, Mapping) else {"": dataset}).items():
        if not isinstance(own, datasets.Dataset):
            raise TypeError(
                "from_huggingface takes a dataset that is not streamed, such as "
                f"load_dataset(name, split='train'); got a {type(own).__name__}"
            )
        own = own.with_format(None)
        names, declared = field_names(own.features, image, objects, fields or {})
        request = Request(
            "the dataset",
            classes=declared or classes,
            rescale=rescale,
            strict=strict,
            keypoint_pairs=keypoint_pairs,
        )
        images = own.select_columns(image).cast_column(image, datasets.Image(decode=False))
        store = _Images(images, _plain_rows(images))
        rows = hub_rows(own.remove_columns(image), objects, names)
        drafts[split] = drafted(rows, store, request, box_format, normalized), request
    found = finished(drafts)
    lists = [Names(found[split].classes) for split in sorted(found, key=training_first)]
    for split, data in found.items():
        data = announced(data, drafts[split][1].problems)
        found[split] = data.remap(merged(lists).listed if classes is None else classes)
    return found if isinstance(dataset, Mapping) else found[""]


def field_names(
    columns: Any, image: str, objects: str, given: Mapping[str, str | None]
) -> tuple[dict[str, str], list[str] | None]:
    """What the dataset calls each of our fields, and the classes that it declares."""
    features = _inner(columns.get(objects, columns))
    names = usual_fields(features, given)
    if image not in columns or "boxes" not in names or set(names.values()) - set(features):
        raise DataError(
            f"the dataset has the columns {list(columns)}, and labels {list(features)}; "
            "name yours with image=, objects= and fields={'boxes': ..., 'labels': ...}"
        )
    if "labels" not in names and "labels" not in given:
        nested = objects in columns
        others = [
            name
            for name, feature in features.items()
            if name not in (*names.values(), *NO_CLASS)
            and (nested or _inner(feature) is not feature)
            and str(getattr(_inner(feature), "dtype", "")).startswith(
                ("int", "uint", "str", "large_")
            )
        ]
        if others:
            raise unknown_classes("the dataset", others)
    return names, getattr(_inner(features.get(names.get("labels"))), "names", None)


def _inner(feature: Any) -> Any:
    """What a list of features is a list of."""
    return feature[0] if isinstance(feature, list) else getattr(feature, "feature", feature)


def hub_rows(dataset: Any, objects: str, names: Mapping[str, str]) -> Iterator[dict[str, Any]]:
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
            row["polygons"] = [rings_of(shape) for shape in shapes]
        if points := row.pop("keypoints", None):
            row["keypoints"] = [triples_of(each) for each in points]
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


def _named(path: str, name: str) -> ByteSource:
    """A file, or a member of an archive as in `zip://a.jpg::/cache/images.zip`."""
    inner, _, outer = path.rpartition("::")
    if "://" in outer:
        raise DataError(f"{name} is on a host that you did not name; download the dataset whole")
    places, outer = Places(), os.path.abspath(outer)
    if not inner:
        return places.source(outer)
    member = inner.partition("://")[2]
    return places.archive(outer).member(posixpath.normpath(member), f"{outer}/{member}")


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
        return Memory(stored["bytes"]) if stored["bytes"] else _named(stored["path"], self.name)

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return fetch(self._stored, start, stop)

    def version(self) -> object:
        return fingerprint(self._stored)
