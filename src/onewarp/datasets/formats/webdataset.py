"""WebDataset's shards, read in place: tar files in which `key.json` labels the image `key.jpg`."""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeGuard

from ...errors import DataError
from ...geometry.boxes import BoxFormat
from ...io.folders import IMAGE_SUFFIXES
from ...io.places import current, folder_at, source_at
from ...sample import fields
from ...sample.maps import MAPS
from ..columns import Texts
from ..dataset import Dataset
from ..documents import read_json
from ..hub import usual_fields
from ..huggingface import hub_rows
from ..numbering import shared_names
from ..registry import Format
from ..request import Names, Request
from ..rows import WHOLE, drafted, finished
from ..stores import Files
from ..text import MAX_CLASSES, listed_classes
from .shards import Shards, find_shards, unknown_box_format

COLUMNS = tuple(name for name in fields.COLUMNS if name != "visible")
KEYS = (*COLUMNS, *WHOLE, "size", "polygons", "masks", "meta")  # never a path, which could be a URL
LISTERS = 16  # remote shards that are listed at once


class Record(NamedTuple):
    key: str
    image: str
    labels: str | None
    maps: dict[str, str]


class _Members(Files):
    """They go by the names that they had before they were packed."""

    titles: Texts

    def name(self, row: int) -> str:
        return self.titles[row]


def locate(request: Request) -> dict[str, Shards]:
    found = find_shards(request, ".tar")
    first = next((shards.paths[0] for shards in found.values()), None)
    if first is None or request.named:
        return found
    with contextlib.suppress(DataError):
        record = next(_records(first), None)
        if record and record.labels and _is_labels(read_json(record.labels)):
            return found
    return {}


def read(
    shards: Shards, request: Request, box_format: BoxFormat | None = None, normalized: bool = False
) -> Dataset:
    """`box_format` and `normalized` are for shards that another tool wrote."""
    records, entries = _entries(shards, request)
    formats: set[Any] = {_box_format(entry) or box_format for entry in entries if entry} or {"xyxy"}
    if None in formats or len(formats) > 1:
        raise unknown_box_format(shards)
    rows: list[dict[str, Any]] = [
        _row(entry) | record.maps for record, entry in zip(records, entries, strict=True)
    ]
    store = _Members([record.image for record in records], request.exif is not False)
    store.titles = Texts.pack(
        os.path.basename(str(row.get("meta", {}).get("filename") or record.image))
        for record, row in zip(records, rows, strict=True)
    )
    draft = drafted(rows, store, request, formats.pop(), normalized)
    skeleton = next((entry for entry in entries if "keypoint_names" in entry), {})
    draft.keypoint_names = skeleton.get("keypoint_names")
    draft.keypoint_pairs = skeleton.get("keypoint_pairs")
    classes = shared_names(_names(shards, entries), request).listed
    return finished({"": (draft, dataclasses.replace(request, classes=classes or None))})[""]


def names(shards: Shards, request: Request) -> Names:
    return _names(shards, [] if _listed(shards) else _entries(shards, request)[1])


def _box_format(entry: dict[str, Any]) -> str:
    return str(entry.get("box_format") or "").strip().lower()


def _listed(shards: Shards) -> list[str]:
    return listed_classes(folder_at(os.path.dirname(shards.paths[0])))


def _names(shards: Shards, entries: list[dict[str, Any]]) -> Names:
    """From the list beside the shards, or else from what their rows call each number."""
    if listed := _listed(shards):
        return Names(listed)
    known = {
        int(label): str(name)
        for entry in entries
        for label, name in zip(entry.get("labels") or (), entry.get("names") or (), strict=False)
        if isinstance(label, int | float) and 0 <= label < MAX_CLASSES
    }
    met = {
        label
        for entry in entries
        for label in _row(entry).get("labels") or ()
        if type(label) is str
    }
    return Names([known.get(n, str(n)) for n in range(max(known, default=-1) + 1)], met)


def _entries(shards: Shards, request: Request) -> tuple[list[Record], list[dict[str, Any]]]:
    if source_at(shards.paths[0]).remote:
        with ThreadPoolExecutor(LISTERS) as threads:
            list(threads.map(current().archive, shards.paths))
    records = [record for path in shards.paths for record in _records(path)]
    keys = [record.key for record in records]
    if all(key.isdecimal() for key in keys) and len(set(keys)) == len(keys):
        records.sort(key=lambda record: (len(record.key), record.key))  # as they were written
    kept, entries = [], []
    for record in records:
        try:
            entry = read_json(record.labels) if record.labels else None
            if not _is_labels(entry):
                raise DataError(f"it has no {record.key}.json with `boxes` or `objects`")
            _row(entry)
        except (DataError, LookupError, TypeError) as error:
            request.report("file", record.labels or record.image, None, str(error), record.image)
        else:
            kept.append(record)
            entries.append(entry)
    return kept, entries


def _records(path: str) -> Iterator[Record]:
    """A key is a member's path up to the first dot in its name."""
    members: dict[str, dict[str, str]] = {}
    for inner in current().archive(path).rows:
        folder, slash, name = inner.rpartition("/")
        stem, dot, ending = name.partition(".")
        if stem:
            members.setdefault(folder + slash + stem, {})[dot + ending.lower()] = f"{path}/{inner}"
    for key, own in members.items():
        images = {
            end.rpartition(".")[0][1:]: file
            for end, file in own.items()
            if end.endswith(IMAGE_SUFFIXES)
        }
        maps = {name: images.pop(name) for name in MAPS if name in images}
        if images:
            yield Record(key, images[min(images)], own.get(".json"), maps)


def _is_labels(entry: Any) -> TypeGuard[dict[str, Any]]:
    """A COCO file has `images` too, and labels more than the image beside it."""
    return isinstance(entry, dict) and "images" not in entry and "boxes" in _objects_of(entry)[1]


def _objects_of(entry: dict[str, Any]) -> tuple[str, dict[str, str]]:
    """Where a row has its objects, and what it calls our fields there."""
    place = next((name for name in ("objects", "annotations") if name in entry), "objects")
    objects = entry.get(place, entry)
    if isinstance(objects, list):
        objects = objects[0] if objects else {"boxes": [], "labels": []}
    keys = objects if isinstance(objects, dict) else {}
    return place, usual_fields(keys)


def _row(entry: dict[str, Any]) -> dict[str, Any]:
    """With the keywords of `Sample`. Other tools' rows are taken as Hugging Face's are."""
    if "box_format" not in entry:
        return next(hub_rows([entry], *_objects_of(entry)))
    row = {key: entry[key] for key in KEYS if key in entry}
    if not row.get("boxes"):  # an empty list has no shape
        return {key: row[key] for key in ("size", "meta", *WHOLE) if key in row}
    if "masks" in row:
        height, width = row["size"]
        empty = {"size": [height, width], "counts": [height * width]}
        row["masks"] = [mask or empty for mask in row["masks"]]
    return row


FORMAT = Format(locate, read, names)
