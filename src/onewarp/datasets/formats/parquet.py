"""Parquet files as Hugging Face writes them: a row an image, with its bytes and its objects."""

import contextlib
import dataclasses
import functools
import json
import os
from collections.abc import Iterator, Mapping
from types import SimpleNamespace
from typing import Any

import numpy as np

from ...codecs.opening import ALWAYS_RGB
from ...errors import DataError
from ...geometry.boxes import BoxFormat
from ...io.parquet import Cell, read_columns
from ...io.places import source_at
from ..columns import Texts
from ..dataset import Dataset
from ..huggingface import field_names, hub_rows
from ..numbering import shared_names
from ..registry import Format
from ..request import Names, Request
from ..rows import drafted, finished
from ..stores import Records
from .shards import Shards, find_shards, unknown_box_format


def locate(request: Request) -> dict[str, Shards]:
    found = find_shards(request, ".parquet")
    first = next((shards.paths[0] for shards in found.values()), None)
    if first is None or request.named or not request.is_folder:
        return found
    with contextlib.suppress(DataError):  # beside images, it may be any table
        schema = read_columns(source_at(first), None).schema
        if any(column.path.endswith(".bytes") for column in schema):
            return found
    return {}


def read(
    shards: Shards,
    request: Request,
    box_format: BoxFormat | None = None,
    normalized: bool = False,
    image: str = "image",
    objects: str = "objects",
    fields: Mapping[str, str | None] | None = None,
) -> Dataset:
    """The options are those of `from_huggingface`."""
    if box_format is None:
        raise unknown_box_format(shards)
    request.options = {"image": image, "objects": objects, "fields": fields or {}}
    rows, places, titles, listed = [], [], list[str](), None
    for number, path in enumerate(shards.paths):
        own, listed, metadata = _rows(path, **request.options)
        for group in range(metadata.num_row_groups):
            places += [(number, group, row) for row in range(metadata.row_group(group).num_rows)]
        for row, title in own:
            rows.append(row)
            titles.append(title or str(len(titles)))
    nested = any(column.path == f"{image}.bytes" for column in metadata.schema)
    store = Records(
        functools.partial(_cell, f"{image}.bytes" if nested else image),
        shards.paths,
        np.array(places, np.int64).reshape(-1, 3),
        Texts.pack(map(os.path.basename, titles)),
        request.exif is not False,
        deep=not all(title.lower().endswith(ALWAYS_RGB) for title in titles),
    )
    draft = drafted(rows, store, request, box_format, normalized)
    names = shared_names(Names(listed or (), _met(rows)), request)
    return finished({"": (draft, dataclasses.replace(request, classes=names.listed or None))})[""]


def names(shards: Shards, request: Request) -> Names:
    listed, met = None, set[str]()
    for path in shards.paths:
        rows, listed, _ = _rows(path, **request.options)
        if listed:
            break
        met |= _met([row for row, _ in rows])
    return Names(listed or (), met)


def _cell(column: str, path: str, group: int, row: int) -> Cell:
    return Cell(source_at(path), column, group, row)


def _met(rows: list[dict[str, Any]]) -> set[str]:
    return {label for row in rows for label in row.get("labels") or () if isinstance(label, str)}


def _rows(
    path: str, image: str, objects: str, fields: Mapping[str, str | None]
) -> tuple[Iterator[tuple[dict[str, Any], str]], list[str] | None, Any]:
    """Each row with its image's name, the declared classes, and the file's metadata."""
    metadata = read_columns(file := source_at(path), None)
    schema = metadata.schema.to_arrow_schema()
    described = {}
    with contextlib.suppress(LookupError, TypeError, ValueError):
        described = json.loads(schema.metadata[b"huggingface"])["info"]["features"]
    features = {field.name: _feature(field.type, described.get(field.name)) for field in schema}
    ours, listed = field_names(features, image, objects, fields)
    wanted = [objects] if objects in features else list(ours.values())
    wanted += [name for name in ("height", "width", "image_id") if name in features]
    named = isinstance(features[image], dict) and "path" in features[image]

    def each() -> Iterator[tuple[dict[str, Any], str]]:
        entries = read_columns(file, [*wanted, f"{image}.path"] if named else wanted).to_pylist()
        for entry, row in zip(entries, hub_rows(entries, objects, ours), strict=True):
            yield row, (entry.get(image) or {}).get("path") or ""

    return each(), listed, metadata


def _feature(kind: Any, described: Any) -> Any:
    """An Arrow type in the shape of `datasets`' features, with the names that those give it."""
    while isinstance(described, list) or "feature" in (described or ()):
        described = described[0] if isinstance(described, list) else described["feature"]
    described = described or {}
    if hasattr(kind, "value_type"):
        return [_feature(kind.value_type, described)]
    if kind.num_fields:
        return {field.name: _feature(field.type, described.get(field.name)) for field in kind}
    return SimpleNamespace(dtype=str(kind), names=described.get("names"))


FORMAT = Format(locate, read, names)
