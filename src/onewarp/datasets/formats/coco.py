"""COCO: instances, keypoints, DensePose, panoptic and LVIS, as any tool exports them."""

import collections
import contextlib
import json
import os
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
import numpy as np

from ...errors import DataError
from ...geometry import boxes as upright
from ...geometry import rotated
from ..columns import Ragged, Texts, identifiers
from ..dataset import Dataset
from ..draft import Draft
from ..finding import find_images, likely_folders
from ..folders import Folder
from ..problems import Kind, shown
from ..request import Request, split_at, split_of
from ..shapes import MapFiles, Painted
from ..stores import Files
from .coco_objects import Collector
from .coco_schema import Annotation, Category, File, Image

MAX_KEYPOINTS = 1024
MOST_FILES = 64  # a folder with more JSON files than this has one an image, which is not COCO
# Which of a split's files is read when its folder is given.
PREFERRED = ("instances", "_annotations", "lvis", "panoptic", "person_keypoints")


def splits(request: Request) -> dict[str, list[str]]:
    if not request.is_folder:
        mine = request.named or (request.suffix == ".json" and not is_points(request.path))
        return {split_at(request.path): [request.path]} if mine else {}
    found: dict[str, list[str]] = {}
    for folder in request.folder.walk(2):
        names = folder.files(".json")
        for path in (folder.prefix + name for name in names if len(names) <= MOST_FILES):
            if _is_coco(path):
                found.setdefault(split_at(path), []).append(path)
    # A file of no known split counts if it is named like them: CVAT's `instances_default.json`.
    others = found.pop("", []) if len(found) > 1 else []
    starts = {path.rpartition("_")[0] for paths in found.values() for path in paths}
    for path in others:
        start, _, end = path.rpartition("_")
        if start in starts and os.sep not in end and os.path.basename(start):
            found.setdefault(os.path.splitext(end)[0], []).append(path)
    return found


def read(
    paths: list[str], request: Request, amend: Callable[[Annotation], None] | None = None
) -> Dataset:
    """`amend` may rewrite each annotation first, for a framework that reads them its own way."""
    path = _preferred(paths)
    file = File(path)
    images, categories = file.document.images, _categories(file.document.categories or [], path)
    names = [
        image.file_name or "/".join((image.coco_url or "").split("/")[-2:]) for image in images
    ]
    rows, left_out = _image_rows(images, names, request, path)
    home = request.folder.child(*os.path.relpath(path, request.folder.path).split(os.sep)[:-1])
    assert home
    stem = os.path.splitext(os.path.basename(path))[0]
    own = stem.rpartition("_")[2]  # val2017, or CVAT's `default`
    folders = likely_folders(home, split_at(path), "" if "panoptic" in own.lower() else own)
    top = home.parent if "annotation" in home.name.lower() else home
    store = Files(find_images(names, request, path, folders, top), request.exif is not False)
    sizes = np.array([(_side(image.height), _side(image.width)) for image in images], np.int64)
    meta = {"image_id": identifiers([_whole(image.id) for image in images])}
    for key in ("neg_category_ids", "not_exhaustive_category_ids"):
        if any(getattr(image, key) is not None for image in images):
            meta[key] = Ragged.of([getattr(image, key) or () for image in images], np.int64)

    def report(kind: Kind, id: Any, cause: str, row: int) -> None:
        request.report(kind, path, f"annotation {id}", cause, store.path(row) if row >= 0 else None)

    known = _lookup([category.id for category in categories])
    labels = collections.defaultdict(lambda: -1, known) if categories else _Numbering()
    objects = Collector(rows, labels, sizes.reshape(-1, 2), request.masks, report)
    for chunk in file.chunks():
        objects.add(chunk, amend)
    written = objects.boxes.done()
    with np.errstate(all="ignore"):
        boxes = upright.from_format(written, "xywh").astype(np.float32)
    draft = Draft(
        store,
        objects.sizes,
        objects.owners.done(),
        boxes,
        {"labels": objects.labels.done(), "crowd": objects.crowd.done()},
        path,
        identifiers(objects.ids),
        "annotation",
        written=written,
        meta=meta,
        shapes=objects.drawn(),
        keys=objects.keys.done(),
        left_out=left_out,
    )
    for place in objects.bare if draft.shapes else ():
        if (row := draft.owners[place]) >= 0:
            report("outline", objects.ids[place], "it has no outline, while others have", row)
    _add_points(draft, objects, categories)
    if objects.maps:
        _add_panoptic(draft, objects, request, home, stem)
    objects.ids.clear()
    if isinstance(labels, _Numbering):
        ids = sorted(labels, key=_order)
        draft.columns["labels"] = np.argsort([labels[id] for id in ids] or [0])[
            objects.labels.done()
        ]
        return draft.finish(request, [str(id) for id in ids], ids)
    classes = _names(categories)
    data = draft.finish(request, classes, [_whole(category.id) for category in categories])
    # Converters often number each split's classes as they meet them; a label must mean one class.
    usual = _training_classes(request) if request.is_folder else []
    distinct = len(set(usual)) == len(usual) and len(set(classes)) == len(classes)
    return data.remap(usual) if distinct and set(classes) <= set(usual) else data


def _training_classes(request: Request) -> list[str]:
    """Those of the training split, if its file has them near its start or its end."""
    with contextlib.suppress(ValueError, DataError, RecursionError, msgspec.ValidationError):
        path = _preferred(splits(request).get("train") or [""])
        text = _ends(path).decode(errors="replace")
        if key := re.search(r'"categories"\s*:\s*', text):
            listed = msgspec.convert(
                json.JSONDecoder().raw_decode(text, key.end())[0], list[Category]
            )
            return _names(_categories(listed, path))
    return []


def _names(categories: list[Category]) -> list[str]:
    return [str(each.id if each.name is None else each.name).strip() for each in categories]


def is_points(path: str) -> bool:
    """Whether a JSON file starts as a set of DensePose points does."""
    return bool(re.match(rb'[^{]{0,8}\{\s*"[IUVxy]"\s*:', _ends(path)))


def _is_coco(path: str) -> bool:
    keys = set(
        re.findall(rb'"(images|annotations|categories|image_id|file_name)"\s*:', _ends(path))
    )
    return len(keys) > 1 and not os.path.basename(path).lower().startswith("captions")


def _ends(path: str, length: int = 2**16) -> bytes:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        head = file.read(length)
        file.seek(max(length, os.path.getsize(path) - length))
        return (head + file.read(length)).replace(b"\0", b"")
    return b""


def _preferred(paths: list[str]) -> str:
    for start in PREFERRED:
        if fitting := [path for path in paths if os.path.basename(path).lower().startswith(start)]:
            paths = fitting
            break
    if len(paths) > 1:
        raise DataError(f"there are several COCO files; pass one of them: {', '.join(paths)}")
    return paths[0]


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
    if objects.surfaces:
        surfaces = [objects.surfaces.get(place, ()) for place in range(count)]
        draft.columns["densepose"] = Ragged.of(surfaces, np.float32, (5,))
    if objects.ignored:
        draft.columns["ignore"] = np.isin(np.arange(count), objects.ignored)
    if objects.turns:
        turns = np.zeros(count)
        turns[list(objects.turns)] = list(objects.turns.values())
        with np.errstate(all="ignore"):
            centered = upright.to_format(draft.boxes, "cxcywh").clip([-np.inf, -np.inf, 0, 0])
            draft.corners = rotated.corners(np.column_stack([centered, turns]))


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
