"""COCO: instances, keypoints, DensePose, panoptic and LVIS, as any tool exports them."""

import collections
import dataclasses
import difflib
import itertools
import os
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np

from ...errors import DataError
from ...geometry import boxes as upright
from ...io.folders import Folder
from ..attributes import Attributes, incidental
from ..builder import turned_corners
from ..columns import Ragged, Texts, identifiers
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout, Part
from ..locating import whole_files
from ..numbering import renumber, shared_names
from ..problems import Kind, shown
from ..registry import Format
from ..request import Names, Request
from ..shapes import MapFiles, Painted
from ..splits import split_at, split_of
from ..stores import Files
from ..table import Skeleton
from ..text import MAX_KEYPOINTS
from .coco_keys import image_meta, object_columns
from .coco_objects import Collector
from .coco_schema import Annotation, Category, File, Image, ends_of, lists_images, read_categories

# Which of a split's files is read when its folder is given.
PREFERRED = ("instances", "_annotations", "lvis", "panoptic", "person_keypoints")


def locate(request: Request) -> dict[str, Layout]:
    found = whole_files(request, (".json",), _is_coco, depth=2)
    # A file of no known split counts if it is named like them: CVAT's `instances_default.json`.
    others = found.pop("", Layout([])) if len(found) > 1 else Layout([])
    starts = {path.rpartition("_")[0] for layout in found.values() for path in layout.files}
    for part in others.parts:
        for path in part.files:
            start, _, end = path.rpartition("_")
            if start in starts and os.sep not in end and os.path.basename(start):
                found[os.path.splitext(end)[0]] = Layout([dataclasses.replace(part, files=[path])])
    return {split: _preferred(layout) for split, layout in found.items()}


def read(
    layout: Layout,
    request: Request,
    keys: Collection[str] | None = None,
    amend: Callable[[Annotation], None] | None = None,
    amend_sizes: Callable[[Files, np.ndarray], np.ndarray] | None = None,
) -> Dataset:
    """`keys` are the further keys of images and annotations to read; by default, all but positions.

    `amend` may rewrite each annotation first, and `amend_sizes` the images' declared sizes, for a
    framework that reads them its own way.
    """
    part, path = layout.only_file("COCO files")
    file = File(path, keys)
    images, categories = file.images(), _categories(file.document.categories or [], path)
    names = [
        image.file_name or "/".join((image.coco_url or "").split("/")[-2:]) for image in images
    ]
    rows, left_out = _image_rows(images, names, request, path)
    store = Files(part.find(names, request), request.exif is not False)
    sizes = np.array([(_side(image.height), _side(image.width)) for image in images], np.int64)
    if amend_sizes:
        sizes = amend_sizes(store, sizes.reshape(-1, 2))
    file.image_keys.collect(images, 0, further := Attributes())
    meta = {"image_id": identifiers([_whole(image.id) for image in images])}
    meta |= image_meta(further, len(images), file.document.videos)
    for key in ("neg_category_ids", "not_exhaustive_category_ids"):
        if any(getattr(image, key) is not None for image in images):
            meta[key] = Ragged.of([getattr(image, key) or () for image in images], np.int64)

    def report(kind: Kind, id: Any, cause: str, row: int) -> None:
        request.report(kind, path, f"annotation {id}", cause, store.path(row) if row >= 0 else None)

    known = _lookup([category.id for category in categories])
    labels = collections.defaultdict(lambda: -1, known) if categories else _Numbering()
    objects = Collector(
        rows, labels, sizes.reshape(-1, 2), request.masks, file.annotation_keys, report
    )
    for chunk in file.chunks():
        objects.add(chunk, amend)
    written = objects.boxes.done()
    with np.errstate(all="ignore"):
        boxes = upright.from_format(written, "xywh").astype(np.float32)
    draft = Draft(
        images=store,
        sizes=objects.sizes,
        owners=objects.owners.done(),
        boxes=boxes,
        columns={"labels": objects.labels.done(), "crowd": objects.crowd.done()},
        files=path,
        ids=identifiers(objects.ids),
        unit="annotation",
        written=written,
        areas=objects.areas.done(),
        meta=meta,
        shapes=objects.drawn(),
        keys=objects.keys.done(),
        left_out=left_out,
    )
    for place in objects.bare:
        if draft.shapes and (row := draft.owners[place]) >= 0:
            report("outline", objects.ids[place], "it has no outline, while others have", row)
    for key in sorted(file.image_keys.unread | file.annotation_keys.unread):
        cause = (
            f"{shown(key)} is not read, since its positions would not follow the picture; "
            "keys=[...] names the further keys to read"
        )
        request.report("attribute", path, None, cause)
    columns = object_columns(objects.further, len(written), path, keys is not None)
    draft.columns, draft.kinds = draft.columns | columns, incidental(columns)
    _add_points(draft, objects, categories)
    if objects.maps:
        _add_panoptic(draft, objects, request, part.folder, _stem(path))
    objects.ids.clear()
    if isinstance(labels, _Numbering):
        ids = sorted(labels, key=_order)
        places = np.argsort([labels[id] for id in ids] or [0])
        draft.columns["labels"] = places[objects.labels.done()]
        return _finish(draft, request, [str(id) for id in ids], ids)
    return _finish(draft, request, _names(categories), [_whole(each.id) for each in categories])


def class_names(layout: Layout, request: Request) -> Names:
    """Of several files for one split, those of the one that is named most like the caller's."""
    path = difflib.get_close_matches(request.path, layout.files, 1, 0)[0]
    if categories := read_categories(path):
        return Names(_names(_categories(categories, path)))
    given = {getattr(a, "category_id", None) for chunk in File(path).chunks() for a in chunk}
    ids = {_order(id)[1] for id in given - {None}}
    return Names([str(id) for id in sorted(ids, key=_order)])


def _finish(draft: Draft, request: Request, own: list[str], own_ids: list[Any]) -> Dataset:
    """Converters often number each split's classes as they meet them."""
    classes = shared_names(Names(own), request).listed
    ids = dict(zip(renumber(draft, own, classes), own_ids, strict=True))
    unused = itertools.count(1 + max((id for id in own_ids if type(id) is int), default=0))
    return draft.finish(
        request, classes, [ids[n] if n in ids else next(unused) for n in range(len(classes))]
    )


def _names(categories: list[Category]) -> list[str]:
    return [str(each.id if each.name is None else each.name).strip() for each in categories]


def _is_coco(path: str) -> bool:
    text = ends_of(path)
    keys = set(re.findall(r'"(images|annotations|categories|image_id|file_name)"\s*:', text))
    if not text.lstrip("\ufeff\ufffd \t\r\n").startswith("{"):
        return False
    if re.search(r'"(file_names|segmentations|bboxes)"\s*:', text) and "images" not in keys:
        return False  # YouTube-VIS
    captions = '"caption"' in text and not re.search('"(categories|category_id|bbox)"', text)
    if len(keys) > 1 and keys & {"images", "annotations"}:
        return not captions
    return lists_images(path)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _preferred(layout: Layout) -> Layout:
    """Each file as a part of its own, and of them the usual one if there is one."""
    parts = [_part_for(part, path) for part in layout.parts for path in part.files]
    for start in PREFERRED:
        if fitting := [part for part in parts if _stem(part.files[0]).lower().startswith(start)]:
            return Layout(fitting)
    return Layout(parts)


def _part_for(part: Part, path: str) -> Part:
    own = _stem(path).rpartition("_")[2]  # val2017, or CVAT's `default`
    return dataclasses.replace(part, files=[path], hints=[] if "panoptic" in own.lower() else [own])


class _Numbering(dict[Any, int]):
    """For a file without categories, whose ids are numbered as they come."""

    def __missing__(self, id: Any) -> int:
        return -1 if id is None else self.setdefault(_order(id)[1], len(self))


def _whole(id: Any) -> Any:
    return int(id) if isinstance(id, float) and id.is_integer() else id


def _order(id: Any) -> tuple[bool, Any]:
    """Numbers, also those written as text, and then other text."""
    if isinstance(id, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", id):
        id = int(id)
    return isinstance(id, str), _whole(id)


def _lookup(ids: Sequence[Any]) -> dict[Any, int]:
    """From each id to its place; 7 and "7" are one id unless both are there."""
    spelled = {
        _order(id)[1] if isinstance(id, str) else str(_whole(id)): n for n, id in enumerate(ids)
    }
    return spelled | {id: n for n, id in enumerate(ids) if id is not None}


def _side(value: float | str | None) -> int:
    try:
        return max(0, min(round(float(value or 0)), 2**31))
    except (ValueError, OverflowError):
        return 0


def _categories(categories: list[Category], path: str) -> list[Category]:
    """In the order of their ids, so that every file of a dataset numbers them alike."""
    unique: dict[Any, Category] = {}
    for category in categories:
        if (other := unique.setdefault(category.id, category)).name != category.name:
            raise DataError(
                f"{path} gives the category id {shown(category.id)} to both {shown(other.name)} "
                f"and {shown(category.name)}; give each its own"
            )
    return sorted(unique.values(), key=lambda category: _order(category.id))


def _image_rows(
    images: list[Image], names: list[str], request: Request, path: str
) -> tuple[dict[Any, int], list[int]]:
    """From ids to rows, with -1 for the images that are left out; and the rows of those."""
    ids = [image.id for image in images]
    rows, left_out = _lookup(ids), set()
    for row, id in enumerate(ids):
        if id is None or not names[row]:
            request.report("file", path, f"image number {row + 1}", "it lacks an id or a file_name")
            left_out.add(row)
        elif (last := rows[id]) != row:
            left_out.add(row)
            if names[last] != names[row]:
                cause = f"both {shown(names[row])} and {shown(names[last])} have this id"
                request.report("file", path, f"image {id}", cause)
                left_out.add(last)
    if left_out:
        rows = {id: -1 if row in left_out else row for id, row in rows.items()}
    return rows, sorted(left_out)


def _add_points(draft: Draft, objects: Collector, categories: list[Category]) -> None:
    """Keypoints, DensePose points, CVAT's turned boxes and the `ignore` flag."""
    count, counts = len(draft.owners), objects.point_counts.done()
    named = {tuple(map(str, category.keypoints)) for category in categories if category.keypoints}
    if len(counts) or (named and not count):
        names = next(iter(named)) if len(named) == 1 else ()
        slots = len(names) or max(int(counts.max(initial=0)), *map(len, named), 0)
        if slots > MAX_KEYPOINTS:
            raise DataError(f"{draft.files} is past the limit of {MAX_KEYPOINTS:,} keypoints")
        wrong = (counts != slots) & (counts > 0) & bool(names)
        for place in np.flatnonzero(wrong).tolist():
            cause = f"it has {counts[place]} keypoints, and its category names {slots}"
            objects.report("keypoints", objects.ids[place], cause, draft.owners[place])
        points = np.zeros((count, slots, 3), np.float32)
        filled = np.arange(slots) < np.where(wrong, 0, counts)[:, None]
        points[: len(counts)][filled] = objects.points.done()[np.repeat(~wrong, counts)]
        draft.columns["keypoints"], draft.keypoint_names = points, names
        draft.skeletons = {
            n: Skeleton.of(each.keypoints, each.skeleton)
            for n, each in enumerate(categories)
            if each.keypoints
        }
    if objects.surfaces:
        surfaces = [objects.surfaces.get(place, ()) for place in range(count)]
        draft.columns["densepose"] = Ragged.of(surfaces, np.float32, (5,))
    if objects.ignored:
        draft.columns["ignore"] = np.isin(np.arange(count), objects.ignored)
    if objects.turns:
        turns = np.zeros(count)
        turns[list(objects.turns)] = list(objects.turns.values())
        draft.corners = turned_corners(draft.boxes, turns)


def _add_panoptic(
    draft: Draft, objects: Collector, request: Request, home: Folder, stem: str
) -> None:
    ids = [_order(id)[1] for id in objects.ids]
    if not all(type(id) is int and 0 <= id < 2**24 for id in ids):
        raise DataError(f"{draft.files} has a segment whose id is not the number of a color")
    draft.columns["segment_ids"] = draft.keys = np.array(ids, np.int64)
    if not request.masks:
        return
    # Only folders named for it are tried, since the photographs have the same names.
    split = split_at(str(draft.files))
    near = [f for top in (home, home.parent) for f in top.folders if "panoptic" in f.name.lower()]
    folders = [home.child(stem), home.parent.child(stem)]
    folders += [f for f in near if split_of(f.name) in (split, "") and f.has(".png")]
    if not (folder := next(filter(None, folders), None)):
        cause = f"its maps are not in {home.prefix}{stem}, so only its boxes are read"
        return request.report("outline", str(draft.files), None, cause)
    names = [objects.maps.get(row, "") for row in range(len(draft.sizes))]
    paths = [
        name and (folder.image(os.path.basename(name)) or folder.prefix + name) for name in names
    ]
    draft.maps["panoptic"] = files = MapFiles("panoptic", Texts.pack(paths), request.rescale)
    draft.shapes = Painted(files)


FORMAT = Format(locate, read, class_names)
