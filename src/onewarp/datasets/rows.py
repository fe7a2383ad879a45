"""A dataset from a user's own rows, checked and packed as a file's would be."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from ..errors import TargetError
from ..geometry.boxes import BoxFormat, from_format
from ..geometry.outlines import Outlines
from ..geometry.size import Size, as_size
from ..io.places import Places, absolute, as_source
from ..io.sources import ByteSource
from ..picture import Encoded, Picture
from ..sample.fields import FARTHEST, check_name, make_objects, make_outlines
from ..sample.images import make_picture
from ..sample.kinds import KINDS, PLAIN, Kind
from ..sample.maps import MAPS, MapPicture, is_map, make_map
from ..sample.symmetry import Symmetry
from .columns import Column, Ragged, Texts, identifiers
from .dataset import Dataset
from .draft import Draft
from .numbering import merged, numbered, renumber
from .opening import announced, in_classes
from .request import Names, Request
from .shapes import Drawn, MapFiles
from .splits import training_first
from .stores import Files, Sources, Store, measured

WHOLE = {"image_labels": np.int64, "image_scores": np.float32}
OTHERS = ("image", "size", "boxes", "labels", "polygons", "masks")
Rows = Iterable[Mapping[str, Any]]


@overload
def from_rows(
    rows: Mapping[str, Rows],
    *,
    classes: Sequence[str] | None = None,
    box_format: BoxFormat = "xyxy",
    normalized: bool = False,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    strict: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> dict[str, Dataset]: ...
@overload
def from_rows(
    rows: Rows,
    *,
    classes: Sequence[str] | None = None,
    box_format: BoxFormat = "xyxy",
    normalized: bool = False,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    strict: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Dataset: ...
def from_rows(
    rows: Rows | Mapping[str, Rows],
    *,
    classes: Sequence[str] | None = None,
    box_format: BoxFormat = "xyxy",
    normalized: bool = False,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    strict: bool = False,
    storage_options: Mapping[str, Any] | None = None,
) -> Dataset | dict[str, Dataset]:
    """A dataset from mappings with the keywords of `Sample`, one an image.

    `labels` may be names. Given `{"train": rows, "val": rows}`, it gives a dataset for each, with
    one numbering of classes. A `size` of (height, width) saves reading the image's header.
    Bad labels are left out and reported, as `read_dataset` does, which also says what
    paths and `storage_options` may be.
    """
    if isinstance(rows, Mapping) and "image" in rows:
        raise TypeError(
            "from_rows takes a list of rows, or such a list for each split; got one row"
        )
    with Places(storage_options):
        drafts = {}
        for split, own in (rows if isinstance(rows, Mapping) else {"": rows}).items():
            own = list(own)
            request = Request(
                "the rows", classes=classes, strict=strict, keypoint_pairs=keypoint_pairs
            )
            drafts[split] = drafted(own, _store(own), request, box_format, normalized), request
        found = finished(drafts)
    for split, data in found.items():
        found[split] = announced(data, drafts[split][1].problems)
    return found if isinstance(rows, Mapping) else found[""]


def _store(rows: Sequence[Mapping[str, Any]]) -> Store:
    for place, row in enumerate(rows):
        if not isinstance(row, Mapping) or "image" not in row:
            raise TypeError(f"each row is a mapping with an `image`; row {place} is {row!r:.80}")
    images = [row["image"] for row in rows]
    if all(isinstance(image, str | os.PathLike) for image in images):
        return Files([absolute(image) for image in images])
    if all(isinstance(image, str | os.PathLike | ByteSource) for image in images):
        return Sources([as_source(image) for image in images])
    return Held([make_picture(image, None)[0] for image in images])


def finished(drafts: Mapping[str, tuple[Draft, Request]]) -> dict[str, Dataset]:
    """Each split's dataset. Names are numbered as they sort, those of the training split first."""
    seen = {}
    for split in sorted(drafts, key=training_first):
        columns = drafts[split][0].columns
        if (labels := np.asarray(columns["labels"])).dtype.kind not in "iuf":
            names, columns["labels"] = np.unique(labels.astype(str), return_inverse=True)
            seen[split] = Names(names.tolist())
    found = {}
    for split, (draft, request) in drafts.items():
        if split not in seen and (len(draft.owners) or not seen):
            found[split] = draft.finish(request, numbered(draft, request, ()))
            continue
        classes = merged([Names(request.classes or ()), *seen.values()]).listed
        renumber(draft, seen.get(split, Names()).listed, classes)
        found[split] = in_classes(draft.finish(request, classes), request)
    if not seen:  # numbers, of which one split may lack the last
        longest = max((data.classes for data in found.values()), key=len, default=[])
        found = {split: data.remap(longest) for split, data in found.items()}
    return found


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

    def __call__(self, row: int, size: Size) -> MapPicture:
        if (value := self.values[row]) is None:
            return MapFiles(self.map_name, Texts.pack([""]), False)(0, size)
        return make_map(self.map_name, value, size)


def drafted(
    rows: Iterable[Mapping[str, Any]],
    store: Store,
    request: Request,
    box_format: BoxFormat,
    normalized: bool,
) -> Draft:
    from_format(np.zeros((0, 4)), box_format)  # a wrong name is the caller's, not a row's
    parts: list[dict[str, Any]] = []
    shapes, sizes, rests, left_out = [], [], [], []
    kinds: dict[str, Kind] = {}
    for place, row in enumerate(rows):
        row = {key: value for key, value in row.items() if value is not None}
        rest = {k: v for k, v in row.items() if k in ("meta", *WHOLE) or is_map(k, v)}
        row = {key: value for key, value in row.items() if key not in rest}
        for name in row.keys() - OTHERS:
            check_name(name)
        size: Size = 0, 0
        try:
            if "size" in row and not isinstance(store, Held):
                size = as_size(row["size"])
            elif isinstance(found := measured(store, place), tuple):
                size = found
            columns, outlines = _objects(row, size, box_format, normalized, kinds)
        except (ValueError, TypeError) as error:
            request.report("file", f"row {place}", None, str(error), store.path(place))
            columns, outlines = _objects({}, size, box_format, normalized, kinds)
            left_out.append(place)
        parts.append(columns)
        shapes.append(outlines)
        sizes.append(size)
        rests.append(rest)
    counts = [len(part["boxes"]) for part in parts]
    filled = [part for part in parts if len(part["boxes"])]
    columns = _stacked(filled or [_objects({}, (0, 0), "xyxy", False, kinds)[0]], kinds)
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
        kinds={name: kind for name, kind in kinds.items() if name in columns},
    )
    if any(shapes):
        each = [shape or Outlines.empty(n) for shape, n in zip(shapes, counts, strict=True)]
        draft.shapes = Drawn(Outlines.join(each))
    _add_whole(draft, rests)
    return draft


def _objects(
    row: Mapping[str, Any],
    size: Size,
    box_format: BoxFormat,
    normalized: bool,
    kinds: dict[str, Kind],
) -> tuple[dict[str, Any], Outlines | None]:
    """The engine checks all but the boxes and the labels, whose faults cost only their object.

    The kinds that columns are marked with are added to `kinds`.
    """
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
    objects = make_objects(given, outlines, Symmetry())
    columns = dict(objects.columns)
    kinds |= objects.own
    for derived in ("visible", "outlined"):
        columns.pop(derived, None)
    return columns | {"as written": columns["boxes"]} | raw, outlines


def _stacked(parts: list[dict[str, Any]], kinds: Mapping[str, Kind]) -> dict[str, Any]:
    columns: dict[str, Column] = {}
    for name, example in {name: it for part in parts for name, it in part.items()}.items():
        if name == "densepose":
            rows = [row for p in parts for row in p.get(name, [()] * len(p["boxes"]))]
            columns[name] = Ragged.of(rows, np.float32, (5,))
            continue
        kind = kinds.get(name) or KINDS.get(name, PLAIN)
        try:
            each = [p[name] if name in p else kind.absent(name, p["boxes"], example) for p in parts]
            columns[name] = kind.join(name, each)
        except TargetError:
            shapes = {part[name].shape[1:] if name in part else None for part in parts}
            cause = f"every row with objects needs `{name}`, in one shape; got {shapes}"
            raise ValueError(cause) from None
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
        elif name != "meta":
            if name not in MAPS and any(value is None for value in values):
                raise ValueError(f"every row needs the map `{name}`, as one has it")
            draft.maps[name] = Held(values, name)
    for key in dict.fromkeys(key for rest in rests for key in rest.get("meta", ())):
        values = [rest.get("meta", {}).get(key) for rest in rests]
        plain = set(map(type, values)) in ({int}, {str})
        draft.meta[key] = identifiers(values) if plain else np.fromiter(values, object, len(values))
