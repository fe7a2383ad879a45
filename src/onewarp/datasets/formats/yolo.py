"""YOLO and Darknet: a text file an image, with boxes, polygons, keypoints or rotated boxes."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ...errors import DataError
from ...geometry.boxes import from_format
from ...geometry.outlines import offsets
from ..columns import Growing, Texts, spans
from ..dataset import Dataset
from ..draft import Draft
from ..finding import find_images
from ..folders import IMAGE_SUFFIXES, Folder
from ..numbering import numbered
from ..pairing import label_files, paired
from ..problems import shown
from ..request import Request
from ..shapes import Drawn, Polygons
from ..stores import Files
from ..text import MAX_LIST_BYTES, numbers, read_lines
from .coco import MAX_KEYPOINTS
from .yolo_layout import Layout, Picked, Place, find_layout, labels_for

Task = Literal["detect", "segment", "pose", "obb"]


class Source(NamedTuple):
    layout: Layout
    places: list[Place]


class Rows(NamedTuple):
    values: np.ndarray  # of all rows, without their classes
    starts: np.ndarray
    lengths: np.ndarray

    def block(self, chosen: np.ndarray, length: int) -> np.ndarray:
        """The first values of the chosen rows."""
        return self.values[self.starts[chosen, None] + np.arange(length)]


def splits(request: Request) -> dict[str, Source | None]:
    if not (layout := find_layout(request)):
        return {}
    if not any(layout.places.values()):
        raise DataError(f"{layout.file} names no folder or list of images that exists")
    sources = {
        name: Source(layout, places) if places else None for name, places in layout.places.items()
    }
    everything = Source(layout, list(itertools.chain(*layout.places.values())))
    return sources | ({"all": everything} if len(sources) > 1 else {})


def read(
    source: Source,
    request: Request,
    task: Task | None = None,
    kpt_shape: Sequence[int] | None = None,
) -> Dataset:
    """`task` and `kpt_shape` mean what they do to Ultralytics, and are for where the files do not
    say: rows of four points are read both as polygons and as rotated boxes unless told which."""
    layout = source.layout
    if task not in (None, *get_args(Task)):
        raise ValueError(f"task is one of {get_args(Task)}; got {task!r}")
    images, files = [], list[str]()
    heads, values = Growing(np.float64, 4), Growing(np.float64)
    for image, file in dict(_pairs(source.places, layout, request)).items():
        try:
            lines = list(read_lines(file)) if file else []
        except DataError as error:
            request.report("file", file, None, str(error).removeprefix(f"{file} "), image)
            continue
        for number, line in lines:
            try:
                row = numbers(line)
            except ValueError as error:
                request.report("row", file, f"line {number}", str(error), image)
                continue
            if row:
                heads.extend((len(files), number, row[0], len(row) - 1))
                values.extend(row[1:])
        images.append(image)
        files.append(file or image)
    if images and images == files:
        cause = f"no label file was found for any of {len(images):,} images, such as {images[0]}"
        request.report("stray", layout.file, None, cause)
    table = heads.done()
    owners, ids, lengths = table[:, [0, 1, 3]].T.astype(np.int64)
    rows = Rows(values.done(), offsets(lengths)[:-1], lengths)
    draft = Draft(
        Files(images, request.exif is not False),
        np.zeros((len(files), 2), np.int64),
        owners,
        np.full((len(owners), 4), np.nan),
        {"labels": table[:, 2]},
        Texts.pack(files),
        ids,
        "line",
        fractions=True,
    )
    told: Any = task or layout.settings.get("task")
    shape = kpt_shape or (layout.settings.get("kpt_shape") if told in (None, "pose") else None)
    if told == "pose" or (told is None and not shape):
        shape = shape or _implied_shape(rows, layout.file, told == "pose")
    with np.errstate(all="ignore"):
        if shape:
            _read_keypoints(draft, rows, shape, layout, request)
        else:
            both = told is None and (lengths == 8).all() and _only_quadrilaterals(source, request)
            _read_shapes(draft, rows, told, both, request)
    return draft.finish(request, numbered(draft, request, _classes(draft, files, layout)))


def _classes(draft: Draft, files: list[str], layout: Layout) -> list[str]:
    """Folders that were labeled apart each count by their own list, and are renumbered to one."""
    lists = layout.class_lists(files)
    if len({*map(tuple, lists.values())}) < 2:
        return next(iter(lists.values()), None) or layout.classes()
    classes = list(dict.fromkeys(itertools.chain(*lists.values())))
    labels, homes = np.asarray(draft.columns["labels"]), np.array([*map(os.path.dirname, files)])
    for home, names in lists.items():
        numbers = {float(n): classes.index(name) for n, name in enumerate(names)}
        mine = (homes == home)[draft.owners]
        labels[mine] = [numbers.get(label, -1) for label in labels[mine].tolist()]
    return classes


def _pairs(places: list[Place], layout: Layout, request: Request) -> Iterator[tuple[str, str]]:
    for place in places:
        if isinstance(place, Picked):
            files = label_files(place.labels)
            names = [
                n for stem, alike in place.images.stems.items() if stem in files for n in alike
            ]
            yield from paired(place.images, place.labels, request, names)
            continue
        if isinstance(place, Folder):
            for folder in place.walk() if layout.deep else [place]:
                if folder.has(*IMAGE_SUFFIXES):
                    yield from paired(folder, labels_for(folder, request), request)
            continue
        names = [line.strip('"') for _, line in read_lines(place, MAX_LIST_BYTES) if line[0] != "#"]
        home = Folder(os.path.dirname(place))
        paths = find_images(names, request, place, [home, layout.root], layout.root)
        groups: dict[str, list[str]] = {}
        for head, name in map(os.path.split, paths):
            groups.setdefault(head, []).append(name)
        found: dict[str, str] = {}
        for head, group in groups.items():
            inside = layout.root.child(*os.path.relpath(head, layout.root.path).split(os.sep))
            folder = inside if inside and inside.path == head else Folder(head)
            found.update(paired(folder, labels_for(folder, request), request, group))
        yield from ((path, found[path]) for path in paths if path in found)


def _only_quadrilaterals(source: Source, request: Request) -> bool:
    """Whether the dataset has rows, in any split, and each is four points."""
    places = list(itertools.chain(*source.layout.places.values()))
    seen = False
    for _, file in _pairs(places, source.layout, Request(request.path, request.images)):
        with contextlib.suppress(ValueError):
            for _, line in read_lines(file) if file else ():
                if (count := len(numbers(line))) and count != 9:
                    return False
                seen = True
    return seen


def _implied_shape(rows: Rows, file: str, wanted: bool) -> tuple[int, int] | None:
    """Keypoints that nothing declares show as rows of one length whose points lie in their box."""
    length = int(np.median(rows.lengths)) if len(rows.lengths) else 0
    chosen = rows.lengths == length
    if length > 5 and chosen.mean() > 0.9:
        boxes, points = np.split(rows.block(chosen, length), [4], 1)
        flags = points[:, 2::3]
        if (
            points.shape[1] % 3 == 0
            and np.isin(flags, (0, 1, 2)).all()
            and (wanted or length % 2 or flags.max() == 2)
        ):
            return points.shape[1] // 3, 3
        if length % 2 == 0:
            points = points.reshape(len(boxes), -1, 2)
            inside = (np.abs(points - boxes[:, None, :2]) <= boxes[:, None, 2:] * 0.55).all(2)
            framed = (np.abs(boxes[:, :2] - 0.5) + boxes[:, 2:] / 2 <= 0.51).all(1)
            fitting = (inside | ~points.any(2)).all(1) & framed
            if wanted:
                return points.shape[1], 2
            if length > 8 and len(boxes) >= 8 and fitting.mean() > 0.9:
                raise DataError(
                    f"the rows of {file} could be polygons, or boxes with {points.shape[1]} "
                    "keypoints; pass task='segment' or task='pose'"
                )
    if wanted:
        raise DataError(f"{file} does not say how many keypoints a row has; pass kpt_shape=(K, 3)")
    return None


def _refuse(draft: Draft, wrong: np.ndarray, rows: Rows, wanted: str, request: Request) -> None:
    for place in np.flatnonzero(wrong).tolist():
        cause = f"it has {rows.lengths[place]} numbers after its class, not {wanted}"
        draft.report(request, "row", place, cause)
    draft.owners = np.where(wrong, -1, draft.owners)


def _read_boxes(draft: Draft, rows: Rows, chosen: np.ndarray) -> None:
    draft.written = written = draft.boxes.copy()
    written[chosen] = rows.block(chosen, 4)
    draft.boxes[chosen] = from_format(written[chosen], "cxcywh")


def _read_keypoints(draft: Draft, rows: Rows, shape: Any, layout: Layout, request: Request) -> None:
    settings = layout.settings
    try:
        slots, width = map(int, shape)
        if not 0 < slots <= MAX_KEYPOINTS or width not in (2, 3):
            raise ValueError
    except (TypeError, ValueError):
        cause = f"kpt_shape is [K, 2] or [K, 3], with K up to {MAX_KEYPOINTS:,}"
        raise DataError(f"{layout.file}: {cause}; got {shown(shape)}") from None
    full = rows.lengths == 4 + slots * width
    _refuse(draft, ~full & (rows.lengths != 4), rows, f"{4 + slots * width}", request)
    _read_boxes(draft, rows, draft.owners >= 0)
    given = rows.block(full, 4 + slots * width)[:, 4:].reshape(-1, slots, width)
    if width == 2:
        given = np.dstack([given, 2 * (given.any(2) & (given >= 0).all(2))])
    draft.columns["keypoints"] = points = np.zeros((len(full), slots, 3), np.float32)
    points[full] = given
    names = settings.get("kpt_names")
    names = next(iter(names.values())) if isinstance(names, dict) and len(names) == 1 else names
    if isinstance(names, list) and len(names) == slots:
        draft.keypoint_names = [str(name) for name in names]
    if (flips := settings.get("flip_idx")) and request.keypoint_pairs is None:
        order = [int(n) for n in flips if str(n).isdecimal()] if isinstance(flips, list) else []
        if sorted(order) != list(range(slots)) or any(order[b] != a for a, b in enumerate(order)):
            raise DataError(
                f"{layout.file}: flip_idx must swap pairs among the {slots} keypoints; got "
                f"{shown(flips)}. Correct it, or pass keypoint_pairs="
            )
        draft.keypoint_pairs = [(a, b) for a, b in enumerate(order) if a < b]


def _read_shapes(draft: Draft, rows: Rows, task: str | None, both: bool, request: Request) -> None:
    lengths = rows.lengths
    drawn = lengths == 8 if task == "obb" else (lengths >= 6) & (lengths % 2 == 0)
    plain = (lengths == 4) & (task != "obb")
    wanted = "8 for four corners" if task == "obb" else "4 for a box or 6, 8, ... for a polygon"
    _refuse(draft, ~drawn & ~plain, rows, wanted, request)
    points = rows.values[spans(rows.starts[drawn], lengths[drawn])].reshape(-1, 2)
    if drawn.any():
        firsts = offsets(lengths[drawn] // 2)[:-1]
        draft.boxes[drawn, :2] = np.minimum.reduceat(points, firsts)
        draft.boxes[drawn, 2:] = np.maximum.reduceat(points, firsts)
    _read_boxes(draft, rows, plain)
    if both or task == "obb":
        draft.corners = np.zeros((len(lengths), 4, 2))
        draft.corners[drawn] = points.reshape(-1, 4, 2)
    if request.masks and task not in ("obb", "detect") and (drawn.any() or both or task):
        polygons = Polygons()
        polygons.add(points, lengths[drawn] // 2, drawn)
        draft.shapes, draft.keys = Drawn(polygons.done()), np.arange(len(lengths))
