"""YOLO and Darknet: a text file an image, with boxes, polygons, keypoints or rotated boxes."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...geometry.boxes import from_format
from ...geometry.outlines import offsets
from ..columns import Texts, spans
from ..dataset import Dataset
from ..draft import Draft
from ..numbering import in_shared_classes, numbered
from ..registry import Format
from ..request import Names, Request
from ..shapes import Drawn, Polygons
from ..stores import Files
from ..text import numbers, read_lines
from . import yolo_pose
from .yolo_layout import Description, Place, describe, pairs_at
from .yolo_rows import Rows, read_rows
from .yolo_tasks import Task, check_task


class Layout(NamedTuple):
    described: Description
    places: list[Place]

    def __str__(self) -> str:
        return f"images in {', '.join(map(str, self.places))}; settings in {self.described.file}"

    def pairs(self, request: Request) -> Iterator[tuple[str, str]]:
        """Each image, and its label file or ""."""
        return pairs_at(self.places, self.described, request)


def locate(request: Request) -> dict[str, Layout | None]:
    if not (described := describe(request)):
        return {}
    if not any(described.places.values()):
        raise DataError(f"{described.file} names no folder or list of images that exists")
    layouts = {
        name: Layout(described, places) if places else None
        for name, places in described.places.items()
    }
    return layouts | ({"all": _everything(described)} if len(layouts) > 1 else {})


def read(
    layout: Layout,
    request: Request,
    task: Task | None = None,
    kpt_shape: Sequence[int] | None = None,
    unique: bool = False,
) -> Dataset:
    """`task` and `kpt_shape` mean what they do to Ultralytics, and are for where the files do not
    say: rows of four points are read both as polygons and as rotated boxes unless told which.
    `unique` leaves out a row that repeats another of its file, as Ultralytics does."""
    check_task(task)
    described = layout.described
    pairs, rows = read_rows(list(dict(layout.pairs(request)).items()), request)
    images, files = [image for image, _ in pairs], [file or image for image, file in pairs]
    if images and images == files:
        cause = f"no label file was found for any of {len(images):,} images, such as {images[0]}"
        request.report("stray", described.file, None, cause)
    draft = Draft(
        images=Files(images, request.exif is not False),
        sizes=np.zeros((len(files), 2), np.int64),
        owners=rows.owners.copy(),
        boxes=np.full((len(rows.owners), 4), np.nan),
        columns={"labels": rows.labels},
        files=Texts.pack(files),
        ids=rows.lines,
        unit="line",
        fractions=True,
    )
    if unique:
        draft.owners[rows.repeats()] = -1
    with np.errstate(all="ignore"):
        _add_objects(
            draft, rows, task or described.settings.get("task"), kpt_shape, layout, request
        )
    return draft.finish(request, _classes(draft, files, described, request))


def names(layout: Layout, request: Request) -> Names:
    lists = layout.described.class_lists([])
    return Names(_united(lists) or layout.described.classes())


def _everything(described: Description) -> Layout:
    return Layout(described, list(itertools.chain(*described.places.values())))


def _united(lists: dict[str, list[str]]) -> list[str]:
    distinct = list(dict.fromkeys(map(tuple, lists.values())))
    return list(distinct[0] if len(distinct) == 1 else dict.fromkeys(itertools.chain(*distinct)))


def _classes(
    draft: Draft, files: list[str], described: Description, request: Request
) -> Sequence[str]:
    """Folders that were labeled apart each count by their own list, and are renumbered to one."""
    lists = described.class_lists(files)
    if not (classes := _united(lists)):
        return numbered(draft, request, described.classes())
    if any(own != classes for own in lists.values()):
        labels = np.asarray(draft.columns["labels"])
        homes = np.array([*map(os.path.dirname, files)])
        for home, own in lists.items():
            places = {float(n): classes.index(name) for n, name in enumerate(own)}
            mine = (homes == home)[draft.owners]
            labels[mine] = [places.get(label, -1) for label in labels[mine].tolist()]
    return in_shared_classes(draft, request, numbered(draft, request, classes))


def _add_objects(
    draft: Draft,
    rows: Rows,
    task: str | None,
    shape: Sequence[int] | None,
    layout: Layout,
    request: Request,
) -> None:
    described = layout.described
    if task in (None, "pose"):
        shape = shape or described.settings.get("kpt_shape")
        shape = shape or yolo_pose.implied_shape(rows, described.file, task == "pose")
    if not shape:
        rows = _without_scores(draft, rows, _shape_lengths(rows))
        both = task is None and (rows.lengths == 8).all() and _only_quadrilaterals(layout, request)
        return _add_shapes(draft, rows, task, bool(both), request)
    slots, width = yolo_pose.checked_shape(shape, described.file)
    full = 4 + slots * width
    rows = _without_scores(draft, rows, np.where(rows.lengths >= full, full, 4))
    _refuse(draft, (rows.lengths != full) & (rows.lengths != 4), rows, str(full), request)
    _add_boxes(draft, rows, draft.owners >= 0)
    yolo_pose.add_keypoints(draft, rows, (slots, width), described, request)


def _shape_lengths(rows: Rows) -> np.ndarray:
    """How many values of each row are its box or polygon."""
    lengths = rows.lengths
    # No fraction is a whole number above 1, so that is a track, after a score or not.
    tracked = (lengths > 4) & (rows.last() > 1) & (rows.last() % 1 == 0)
    if tracked.any() and (rows.last()[lengths > 4] % 1 == 0).all():
        return np.where(lengths > 4, (lengths - 1) // 2 * 2, lengths)
    odd = lengths[lengths > 5] % 2 == 1
    # A few odd polygons among even ones have lost a number, and have not gained a score.
    scored = (lengths == 5) | ((lengths > 5) & (2 * odd.sum() > len(odd)))
    return np.where(scored, lengths // 2 * 2, lengths)


def _without_scores(draft: Draft, rows: Rows, own: np.ndarray) -> Rows:
    """After its `own` values a prediction has a score, a track's number, or both."""
    extra, last = rows.lengths - own, rows.last()
    if not (extra > 0).any():
        return rows
    whole = (last % 1 == 0) & (last >= 0) & (last < 2**53)
    tracks = (extra == 2).any() or (last[extra == 1] > 1).any()
    tracked = (extra > 0) & bool(tracks and whole[extra > 0].all())
    score = np.where(tracked, rows.last(2), last)
    scored = (extra == 1 + tracked) & (score >= 0) & (score <= 1)
    tracked &= scored | (extra == 1)
    if scored.any():
        draft.columns["scores"] = np.where(scored, score, 1)
    if tracked.any():
        draft.columns["track_ids"] = np.where(tracked, last, -1).astype(np.int64)
    return rows._replace(lengths=np.where(scored | tracked, own, rows.lengths))


def _only_quadrilaterals(layout: Layout, request: Request) -> bool:
    """Whether the dataset has rows, in any split, and each is four points, with a score or not."""
    counts = set[int]()
    for _, file in _everything(layout.described).pairs(Request(request.path, request.images)):
        with contextlib.suppress(ValueError):
            if file:
                counts.update(len(numbers(line)) for _, line in read_lines(file))
        if counts - {0, 9, 10}:
            return False
    return bool(counts - {0})


def _refuse(draft: Draft, wrong: np.ndarray, rows: Rows, wanted: str, request: Request) -> None:
    for place in np.flatnonzero(wrong & (draft.owners >= 0)).tolist():
        cause = f"it has {rows.lengths[place]} numbers after its class, not {wanted}"
        draft.report(request, "row", place, cause)
    draft.owners = np.where(wrong, -1, draft.owners)


def _add_boxes(draft: Draft, rows: Rows, chosen: np.ndarray) -> None:
    draft.written = written = draft.boxes.copy()
    written[chosen] = rows.block(chosen, 4)
    draft.boxes[chosen] = from_format(written[chosen], "cxcywh")


def _add_shapes(draft: Draft, rows: Rows, task: str | None, both: bool, request: Request) -> None:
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
    _add_boxes(draft, rows, plain)
    if both or task == "obb":
        draft.corners = np.zeros((len(lengths), 4, 2))
        draft.corners[drawn] = points.reshape(-1, 4, 2)
    if request.masks and task not in ("obb", "detect") and (drawn.any() or both or task):
        polygons = Polygons()
        polygons.add(points, lengths[drawn] // 2, drawn)
        draft.shapes, draft.keys = Drawn(polygons.done()), np.arange(len(lengths))


FORMAT = Format(locate, read, names)
