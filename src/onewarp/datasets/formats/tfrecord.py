"""TFRecord files of TensorFlow's Object Detection API. They are indexed, not loaded."""

import functools
import itertools
import os
import re
import warnings
from typing import Any, NamedTuple

import numpy as np

from ...codecs import Header, peek
from ...errors import DataError, DataWarning
from ...io.places import folder_at, is_file, matching, source_at
from ...io.sources import Memory, open_stream
from ...picture import Encoded
from ...picture.sources import RGB
from ..attributes import incidental
from ..columns import Column, Ragged, Texts, identifiers
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout
from ..locating import by_split
from ..numbering import shared_names
from ..problems import shown
from ..registry import Format
from ..request import Names, Request
from ..stores import Records, record_name
from ..text import MAX_CLASSES
from .label_map import LabelMap, read_label_map
from .tfrecord_fields import PLAIN, Later, check_masks, numbers, object_columns, texts
from .tfrecord_files import (
    checksum,
    example_class,
    is_tfrecord,
    parse_example,
    payload_span,
    plain_copy,
    records,
)

NAME = re.compile(r"(\.(tf)?records?|\.tfrec|-\d+-of-\d+)(-\d+-of-\d+)?(\.gz|\.zlib|\.zz)?$", re.I)
TEXTS = {"filename": "filename", "key/sha256": "sha256", "source_id": "source_id"}
LISTS = ("neg_category_ids", "not_exhaustive_category_ids")


class Record(NamedTuple):
    place: tuple[int, int, int, int]  # the file, the record's offset, its image's start and length
    length: int
    header: Header
    columns: dict[str, Any]
    classes: list[Any]  # for each object, (text, id), either of them None
    image_classes: list[Any]
    rest: dict[str, Any]


def locate(request: Request) -> dict[str, Layout]:
    if request.is_folder:
        folders = request.walk(1)
        return by_split(request, [(f, list(filter(NAME.search, f.paths()))) for f in folders])
    paths = [request.path] if is_file(request.path) else matching(request.path)
    if not (request.named or NAME.search(paths[0]) or is_tfrecord(paths[0])):
        return {}
    homes = itertools.groupby(paths, os.path.dirname)
    return by_split(request, [(folder_at(home), list(some)) for home, some in homes])


def read(
    layout: Layout, request: Request, label_map: str | os.PathLike[str] | None = None
) -> Dataset:
    """`label_map` is a .pbtxt file; by default, the only one beside the records."""
    paths = layout.files
    _check_shards(paths, request)
    names = _label_map(layout) if label_map is None else read_label_map(os.fspath(label_map))
    found, copies = _scan_all(paths, request)
    if not names:
        names = _implied(found, request)
        unnumbered = any(id is None for record in found for _, id in record.classes)
        if unnumbered and request.classes is None and not layout.parts[0].split:
            warnings.warn(
                f"{paths[0]} names its classes but does not number them, nor say which split it "
                "is, so they are in alphabetical order; pass label_map= or classes=",
                DataWarning,
                stacklevel=4,
            )
    if label_map is None and request.classes is None:
        names = _shared(names, request)
    places = np.array([record.place for record in found], np.int64).reshape(-1, 4)
    deep = any(record.header.bands != RGB for record in found)
    titles = Texts.pack(record.rest["filename"] or f"{n}" for n, record in enumerate(found))
    store = Records(
        functools.partial(payload_span, copies), paths, places, titles, bool(request.exif), deep
    )
    counts = [len(record.classes) for record in found]
    owners = np.repeat(np.arange(len(found)), counts)
    ranks = np.arange(len(owners)) - np.repeat(np.cumsum([0, *counts])[:-1], counts)
    files = Texts.pack(store.encoded(row, (0, 0)).name for row in range(len(found)))
    by_id = {id: label for label, id in enumerate(names.ids)}

    def labels(row: int, pairs: list[Any], unit: str) -> list[int]:
        """The text wins over the number."""
        result = [by_id.get(names.by_text.get(text, -1) if text else id, -1) for text, id in pairs]
        for n in (n for n, label in enumerate(result) if label < 0):
            cause = f"its class {shown(pairs[n][0] or pairs[n][1])} is not in the label map"
            request.report("class", files[row], f"{unit} {n + 1}", cause)
        return result

    columns = _gathered(found, counts, paths[0])
    boxes: Any = columns.pop("boxes", np.zeros((0, 4)))
    each = [
        label for n, record in enumerate(found) for label in labels(n, record.classes, "object")
    ]
    columns["labels"] = np.array(each, np.int64)
    draft = Draft(
        images=store,
        sizes=np.array([record.header.upright_size for record in found], np.int64).reshape(-1, 2),
        owners=np.where(np.array(each) < 0, -1, owners),
        boxes=boxes,
        columns=columns,
        kinds=incidental(columns),
        files=files,
        ids=ranks + 1,
        unit="object",
        fractions=True,
        measured=True,
        keys=np.where(np.repeat([record.rest["masks"] for record in found], counts), ranks, -1),
        keypoint_names=names.keypoint_names,
    )
    if any(record.image_classes for record in found):
        tags = [np.array(labels(n, r.image_classes, "image class")) for n, r in enumerate(found)]
        draft.whole["image_labels"] = Ragged.of([tag[tag >= 0] for tag in tags], np.int64)
        scores = [r.rest["scores"][tag >= 0] for r, tag in zip(found, tags, strict=True)]
        draft.whole["image_scores"] = Ragged.of(scores, np.float32)
    _add_rest(draft, store, found)
    return draft.finish(request, names.classes, names.ids)


def class_names(layout: Layout, request: Request) -> Names:
    """Without a label map that takes a pass over the records."""
    if names := _label_map(layout):
        return Names(names.classes)
    return Names(_implied(_scan_all(layout.files, request)[0], request).classes)


def _label_map(layout: Layout) -> LabelMap | None:
    near = layout.parts[0].folder.paths(".pbtxt")
    return read_label_map(near[0]) if len(near) == 1 else None


def _shared(own: LabelMap, request: Request) -> LabelMap:
    """As the training split numbers them, which may have other classes or another label map."""
    nameless = {id: name for name, id in zip(own.classes, own.ids, strict=True) if name == str(id)}
    named = [name for name in own.classes if name not in nameless.values()]
    if not named or len(set(named)) < len(named):
        return own
    # A number that this split has no name for is no class of its own, unless nothing came before.
    earlier = list(shared_names(Names(), request).listed)
    if not earlier or earlier == own.classes:
        return own
    classes = list(dict.fromkeys([*earlier, *named]))
    known = dict(zip(own.classes, own.ids, strict=True))
    unused = iter(sorted(set(range(1, len(classes) + 1)) - {known[name] for name in named}))
    ids = [known[name] if name in named else next(unused) for name in classes]
    return own._replace(classes=classes, ids=ids)


def _scan_all(paths: list[str], request: Request) -> tuple[list[Record], dict[str, str]]:
    example_class()  # says what to install, if protobuf is missing
    copies = {path: copy for path in paths if (copy := plain_copy(path)) != path}
    return [each for n in range(len(paths)) for each in _scan(paths, n, copies, request)], copies


def _check_shards(paths: list[str], request: Request) -> None:
    groups = {re.sub(r"\d+", "", os.path.basename(path)): path for path in paths}
    if request.is_folder and len(groups) > 1:
        raise DataError(
            f"{request.path} holds several sets of records; pass one file, or a pattern such as "
            f"name-*. They include {', '.join(groups.values())}"
        )
    whole = request.is_folder or re.search(r"-(\?+|\*)-of-|\*$", request.path)
    total = re.search(r"-of-(\d+)", os.path.basename(paths[0]))
    if whole and total and len(paths) < int(total[1]):
        cause = f"only {len(paths)} of its {int(total[1])} shards are there"
        request.report("file", request.path, None, cause)


def _scan(paths: list[str], number: int, copies: dict[str, str], request: Request) -> list[Record]:
    path, found = paths[number], []
    with open_stream(source_at(copies.get(path, path)), 2**20) as file:
        for offset, _, payload, stored in records(file, path):
            try:
                if checksum(payload) != stored:
                    raise ValueError("its contents fail their checksum")
                found.append(_record(payload, path, number, offset, request))
            except ValueError as error:
                request.report("file", path, f"the record at byte {offset}", str(error))
    return found


def _record(payload: bytes, path: str, number: int, offset: int, request: Request) -> Record:
    example = parse_example(payload)
    if not isinstance(example.get("encoded"), list):
        raise ValueError("it has no image/encoded")
    image = example["encoded"][0]
    header = peek(Encoded(Memory(image, record_name(path, offset)), exif=bool(request.exif)))
    columns = object_columns(example)
    count, tags = len(columns["boxes"]), _classes(example, "class")
    if len(classes := _classes(example, "object/class")) != count:
        raise ValueError(f"it has {count} boxes and {len(classes)} classes")
    rest: dict[str, Any] = {key: "".join(texts(example, key)[:1]) for key in TEXTS}
    rest |= {key: numbers(example, key) for key in LISTS if key in example}
    rest["scores"] = np.ones(len(tags))
    if "class/confidence" in example:
        rest["scores"] = numbers(example, "class/confidence", len(tags))
    rest["channels"] = len(example.get("additional_channels/encoded", ()))
    rest["context"] = bool(len(numbers(example, "context_features")))
    rest["masks"] = request.masks and "object/mask" in example
    try:
        if rest["masks"]:
            check_masks(example, count)
    except ValueError as error:
        rest["masks"] = False
        request.report("outline", path, f"the record at byte {offset}", str(error))
    place = number, offset, payload.find(image), len(image)
    return Record(place, len(payload), header, columns, classes, tags, rest)


def _classes(example: dict[str, Any], prefix: str) -> list[Any]:
    names, ids = texts(example, f"{prefix}/text"), numbers(example, f"{prefix}/label").tolist()
    if not any(names):
        return [(None, id) for id in ids]
    return list(zip(names, ids if len(ids) == len(names) else [None] * len(names), strict=True))


def _implied(found: list[Record], request: Request) -> LabelMap:
    """The classes of records that come without a label map."""
    pairs = {pair for record in found for pair in (*record.classes, *record.image_classes)}
    named = sorted({text for text, _ in pairs if text})
    if request.classes is not None:
        classes = list(request.classes)
    elif all(id is not None and 0 <= id <= MAX_CLASSES for _, id in pairs):
        texts = {int(id): text for text, id in sorted(pairs, key=str) if text}
        seen = [int(id) for _, id in pairs]
        ids = list(range(min(1, *seen, 1), max(seen, default=0) + 1))
        by_text = {text: int(id) for text, id in sorted(pairs, key=str) if text}
        return LabelMap([texts.get(id, str(id)) for id in ids], ids, by_text)
    else:
        classes = named
    ids = list(range(1, len(classes) + 1))
    return LabelMap(classes, ids, dict(zip(classes, ids, strict=True)))


def _gathered(found: list[Record], counts: list[int], path: str) -> dict[str, Column]:
    """Each column that any record has, over all records."""
    examples = {name: values for record in found for name, values in record.columns.items()}
    defaults, columns = dict(PLAIN.values()), {}
    for name, example in sorted(examples.items()):
        given = [(r.columns.get(name), count) for r, count in zip(found, counts, strict=True)]
        if name == "densepose":
            rows = [row for rows, count in given for row in rows or [()] * count]
            columns[name] = Ragged.of(rows, np.float32, (5,))
            continue
        tail, default = example.shape[1:], defaults.get(name, 0)
        parts = [np.full((n, *tail), default, example.dtype) if v is None else v for v, n in given]
        if len(shapes := {part.shape[1:] for part in parts}) > 1:
            raise DataError(f"the records of {path} differ in their {name}: {sorted(shapes)} each")
        columns[name] = np.concatenate(parts)  # type: ignore[assignment]
    return columns  # type: ignore[return-value]


def _add_rest(draft: Draft, store: Records, found: list[Record]) -> None:
    rests = [record.rest for record in found]
    channels = max((rest["channels"] for rest in rests), default=0)
    later = Later(store, np.array([record.length for record in found], np.int64), channels)
    if any(rest["masks"] for rest in rests):
        draft.shapes = later.masks
    if channels:
        draft.maps["extra_channels"] = later.extra_channels
    if any(rest["context"] for rest in rests):
        draft.meta["context_features"] = later  # type: ignore[assignment]
    for key, name in TEXTS.items():
        if any(rest[key] for rest in rests):
            draft.meta[name] = Texts.pack(rest[key] for rest in rests)
    for key in LISTS:
        if any(key in rest for rest in rests):
            draft.meta[key] = Ragged.of([rest.get(key, ()) for rest in rests], np.int64)
    if rests and all(re.fullmatch(r"[0-9]{1,18}", rest["source_id"]) for rest in rests):
        draft.meta["image_id"] = identifiers([int(rest["source_id"]) for rest in rests])


FORMAT = Format(locate, read, class_names)
