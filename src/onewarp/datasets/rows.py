"""A dataset from a user's own rows, checked and packed as a file's would be."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..geometry.boxes import BoxFormat, from_format
from ..geometry.outlines import Outlines
from ..geometry.size import Size, as_size
from ..io.sources import ByteSource, absolute, as_source
from ..picture import Encoded, Picture
from ..sample.fields import FARTHEST, check_name, make_objects, make_outlines
from ..sample.images import MAPS, Map, make_map, make_picture
from ..sample.symmetry import Symmetry
from .columns import Column, Ragged, Texts, identifiers
from .dataset import Dataset
from .draft import Draft
from .numbering import numbered, renumber, shared_names
from .opening import announced, in_classes
from .request import Names, Request
from .shapes import Drawn, MapFiles
from .stores import Files, Sources, Store, measured

WHOLE = {"image_labels": np.int64, "image_scores": np.float32}
OTHERS = ("image", "size", "meta", "boxes", "labels", "polygons", "masks", *WHOLE, *MAPS)


def from_rows(
    rows: Iterable[Mapping[str, Any]],
    *,
    classes: Sequence[str] | None = None,
    box_format: BoxFormat = "xyxy",
    normalized: bool = False,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    strict: bool = False,
) -> Dataset:
    """A dataset from mappings with the keywords of `Sample`, one an image.

    `labels` may be names. A `size` of (height, width) saves reading the image's header.
    Bad labels are left out and reported, as `read_dataset` does.
    """
    rows = list(rows)
    for place, row in enumerate(rows):
        if not isinstance(row, Mapping) or "image" not in row:
            raise TypeError(f"each row is a mapping with an `image`; row {place} is {row!r:.80}")
    images = [row["image"] for row in rows]
    store: Store
    if all(isinstance(image, str | os.PathLike) for image in images):
        store = Files([absolute(image) for image in images])
    elif all(isinstance(image, str | os.PathLike | ByteSource) for image in images):
        store = Sources([as_source(image) for image in images])
    else:
        store = Held([make_picture(image, None)[0] for image in images])
    request = Request("the rows", classes=classes, strict=strict, keypoint_pairs=keypoint_pairs)
    data = packed(rows, store, request, box_format, normalized)
    return announced(data, request.problems)


@dataclasses.dataclass(frozen=True, eq=False)
class Held:
    """Images or maps that exist only in memory."""

    values: list[Any]
    map_name: str = ""

    def name(self, row: int) -> str:
        return os.path.basename(self.path(row) or str(row))

    def path(self, row: int) -> str | None:
        source = self.values[row].layers[0].source
        return source.path if isinstance(source, Encoded) else None

    def picture(self, row: int, size: Size) -> Picture:
        return self.values[row]

    def measure(self, row: int) -> Size:
        return self.values[row].size

    def __call__(self, row: int, size: Size) -> Map:
        if (value := self.values[row]) is None:
            return MapFiles(self.map_name, Texts.pack([""]), False)(0, size)
        return make_map(self.map_name, value, size)


def packed(
    rows: Iterable[Mapping[str, Any]],
    store: Store,
    request: Request,
    box_format: BoxFormat,
    normalized: bool,
) -> Dataset:
    from_format(np.zeros((0, 4)), box_format)  # a wrong name is the caller's, not a row's
    parts: list[dict[str, Any]] = []
    shapes, sizes, rests, left_out = [], [], [], []
    for place, row in enumerate(rows):
        row = {key: value for key, value in row.items() if value is not None}
        for name in row.keys() - OTHERS:
            check_name(name)
        size: Size = 0, 0
        try:
            if "size" in row and not isinstance(store, Held):
                size = as_size(row["size"])
            elif isinstance(found := measured(store, place), tuple):
                size = found
            columns, outlines = _objects(row, size, box_format, normalized)
        except (ValueError, TypeError) as error:
            request.report("file", f"row {place}", None, str(error), store.path(place))
            columns, outlines = _objects({}, size, box_format, normalized)
            left_out.append(place)
        parts.append(columns)
        shapes.append(outlines)
        sizes.append(size)
        rests.append({key: row[key] for key in ("meta", *WHOLE, *MAPS) if key in row})
    counts = [len(part["boxes"]) for part in parts]
    columns = _stacked(
        [part for part in parts if len(part["boxes"])] or [_objects({}, (0, 0), "xyxy", False)[0]]
    )
    owners = np.repeat(np.arange(len(parts)), counts)
    draft = Draft(
        images=store,
        sizes=np.array(sizes, np.int64).reshape(-1, 2),
        owners=owners,
        boxes=columns.pop("boxes"),
        columns=columns,
        files=Texts.pack(f"row {place}" for place in range(len(parts))),
        ids=np.arange(len(owners)) - np.cumsum([0, *counts])[owners],
        unit="object",
        written=columns.pop("as written"),
        keys=np.arange(len(owners)),
        left_out=left_out,
    )
    if any(shapes):
        each = [shape or Outlines.empty(n) for shape, n in zip(shapes, counts, strict=True)]
        draft.shapes = Drawn(Outlines.join(each))
    _add_whole(draft, rests)
    if columns["labels"].dtype.kind in "iuf":
        return draft.finish(request, numbered(draft, request, ()))
    seen, draft.columns["labels"] = np.unique(columns["labels"].astype(str), return_inverse=True)
    classes = shared_names(Names(request.classes or (), seen.tolist()), request).listed
    renumber(draft, seen.tolist(), classes)
    return in_classes(draft.finish(request, classes), request)


def _objects(
    row: Mapping[str, Any], size: Size, box_format: BoxFormat, normalized: bool
) -> tuple[dict[str, Any], Outlines | None]:
    """The engine checks all but the boxes and the labels, whose faults cost only their object."""
    given = {name: value for name, value in row.items() if name not in OTHERS}
    raw = {}
    if "boxes" in row:
        written = np.array(row["boxes"], np.float64)
        if written.size and written.shape[1:] != (4,):
            raise ValueError(f"`boxes` must be N x 4; got shape {written.shape}")
        written = written.reshape(-1, 4)
        with np.errstate(all="ignore"):
            frame = (max(size[0], 1), max(size[1], 1)) if normalized else None
            boxes = from_format(written, box_format, frame).clip(-FARTHEST, FARTHEST)
        raw, given["boxes"] = {"boxes": boxes, "as written": written}, np.zeros_like(boxes)
    if "labels" in row:
        raw["labels"] = np.asarray(row["labels"])
        given["labels"] = np.zeros(raw["labels"].shape, np.int64)
    outlines = make_outlines(row.get("polygons"), row.get("masks"), size)
    columns = dict(make_objects(given, outlines, Symmetry()).columns)
    for derived in ("visible", "outlined"):
        columns.pop(derived, None)
    return columns | {"as written": columns["boxes"]} | raw, outlines


def _stacked(parts: list[dict[str, Any]]) -> dict[str, Any]:
    columns: dict[str, Column] = {}
    for name in dict.fromkeys(name for part in parts for name in part):
        shapes = {part[name].shape[1:] if name in part else None for part in parts}
        if name == "densepose":
            rows = [row for p in parts for row in p.get(name, [()] * len(p["boxes"]))]
            columns[name] = Ragged.of(rows, np.float32, (5,))
        elif len(shapes) > 1:
            raise ValueError(f"every row with objects needs `{name}`, in one shape; got {shapes}")
        else:
            columns[name] = np.concatenate([part[name] for part in parts])
    return columns


def _add_whole(draft: Draft, rests: list[dict[str, Any]]) -> None:
    """The fields that belong to whole images."""
    for name in dict.fromkeys(name for rest in rests for name in rest):
        values = [rest.get(name) for rest in rests]
        if name in WHOLE:
            draft.whole[name] = Ragged.of([() if v is None else v for v in values], WHOLE[name])
        elif name in MAPS and all(isinstance(v, str | os.PathLike | None) for v in values):
            paths = Texts.pack(absolute(value) if value else "" for value in values)
            draft.maps[name] = MapFiles(name, paths, False)
        elif name in MAPS:
            draft.maps[name] = Held(values, name)
    for key in dict.fromkeys(key for rest in rests for key in rest.get("meta", ())):
        values = [rest.get("meta", {}).get(key) for rest in rests]
        plain = set(map(type, values)) in ({int}, {str})
        draft.meta[key] = identifiers(values) if plain else np.fromiter(values, object, len(values))
