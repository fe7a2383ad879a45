"""MOTChallenge, and VisDrone's videos: a text file a video, with a row an object and frame."""

import configparser
import dataclasses
import os
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES, Folder, stem_of
from ...io.text import read_text
from ..builder import Builder
from ..columns import Growing
from ..layout import Layout, Part
from ..lines import has_rows
from ..parsing import parsed_by
from ..request import Request
from ..text import MAX_LIST_BYTES, listed_classes, numbers, read_lines
from ..videos import find_frames
from . import visdrone

CLASSES = (
    "pedestrian", "person on vehicle", "car", "bicycle", "motorbike", "non motorized vehicle",
    "static person", "distractor", "occluder", "occluder on the ground", "occluder full",
    "reflection", "crowd",
)  # fmt: skip
MAX_FRAMES = 10**6
# The columns of a file's table: a row's line, how many values it has, and then those.
LINE, LENGTH, FRAME, TRACK, BOX, FLAG, CLASS, VISIBILITY = 0, 1, 2, 3, slice(4, 8), 8, 9, 10
MOST_VALUES = 11  # one more than any of these formats has
ABSENT = [-1.0] * MOST_VALUES


def parse(path: str, out: Builder) -> None:
    home = out.part.folder
    in_sequence = home.name.lower() in ("gt", "det")
    video = home.parent.name if in_sequence else os.path.splitext(os.path.basename(path))[0]
    info = _sequence_info(home.parent) if in_sequence else {}
    frames = _frames(out.part, video, info.get("imdir", "img1"))
    table = _table(path, out)
    numbered = table[:, FRAME].astype(np.int64).tolist()
    used = set(numbered)
    out.first_frame = 0 if 0 in used else 1
    if 0 in frames and 0 not in used:  # its files count from 0, and its rows from 1
        frames = {frame + 1: path for frame, path in frames.items()}
    if not frames:
        length = info.get("seqlength", "")
        last = max([*used, min(int(length), MAX_FRAMES) if length.isdecimal() else 0])
        used.update(range(1, last + 1))
    size = info.get("imheight"), info.get("imwidth")
    places = {}
    for frame in sorted(used | frames.keys()):
        name = frames.get(frame) or f"{video}/img1/{frame:06}{info.get('imext', '.jpg')}"
        out.image(name, size, {"video": video, "frame": frame})
        frames[frame], places[frame] = name, out.row
    if in_sequence or not len(table) or not visdrone.is_row(_after_track(table[0])):
        classes = listed_classes(home) or CLASSES
        out.classes(classes, ids=range(1, len(classes) + 1))
        _add_objects(table, np.array([*map(places.get, numbered)]), classes, out)
        return
    out.classes(visdrone.CLASSES.values(), ids=visdrone.CLASSES)
    for frame, row in zip(numbered, table, strict=True):
        with out.at(int(row[LINE])):
            out.image(frames[frame])
            visdrone.add_object(_after_track(row), out, int(row[TRACK]))


def _table(path: str, out: Builder) -> np.ndarray:
    """The rows that start with a frame, a track and a box, each filled up with -1."""
    rows = Growing(np.float64, FRAME + MOST_VALUES)
    for number, line in read_lines(path, MAX_LIST_BYTES):
        try:
            if values := numbers(line):
                rows.values.fromlist([number, len(values), *(values + ABSENT)[:MOST_VALUES]])
        except ValueError as error:
            with out.at(number):
                out.problem(str(error))
    table = rows.done()
    frames, tracks = table[:, FRAME], table[:, TRACK]
    sound = (table[:, LENGTH] >= 6) & (frames >= 0) & (frames <= MAX_FRAMES) & (abs(tracks) < 2**53)
    sound &= (frames == frames.round()) & (tracks == tracks.round())
    for number in table[~sound, LINE].tolist():
        with out.at(int(number)):
            out.problem("it does not start with a frame, a track and a box")
    return table[sound]


def _after_track(row: np.ndarray) -> list[float]:
    return row[BOX.start : FRAME + int(row[LENGTH])].tolist()


def _add_objects(
    table: np.ndarray, places: np.ndarray, classes: Sequence[str], out: Builder
) -> None:
    """After the box: a flag, a class and a visibility; or a score and a place in the world."""
    classed = np.isin(table[:, LENGTH], (8, 9)) & (table[:, CLASS] != -1)
    categories = np.where(classed, table[:, CLASS], 1)
    known = np.isin(categories, np.arange(1, len(classes) + 1))
    for place in np.flatnonzero(~known):
        out.image(out.names[places[place]])
        with out.at(int(table[place, LINE])):
            out.problem(
                f"its class {categories[place]:g} is not one of 1 to {len(classes)}", "class"
            )
    table = table[known]
    flags = np.where(table[:, LENGTH] > 6, table[:, FLAG], 1)
    detected = (table[:, TRACK] < 0) | ~np.isin(flags, (0, 1, -1))
    seen = (table[:, LENGTH] == 9) & (table[:, VISIBILITY] != -1)
    out.boxes(
        places[known],
        table[:, LINE],
        [classes[label] for label in (categories[known] - 1).astype(np.int64).tolist()],
        table[:, BOX],
        "xywh",
        crowd=(flags == 0) & ~detected,
        scores=np.where(detected, flags.astype(object), np.array(None)).tolist(),
        tracks=table[:, TRACK].astype(np.int64).tolist(),
        attributes={"visibility": np.where(seen, table[:, VISIBILITY], np.array(None)).tolist()},
    )


def _sequence_info(folder: Folder) -> dict[str, str]:
    if not (path := folder.file("seqinfo.ini")):
        return {}
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(path))
    except configparser.Error as error:
        raise DataError(f"{path} cannot be read: {error.message[:200]}") from None
    return {key: value for name in parser for key, value in parser[name].items()}


def _frames(part: Part, video: str, inner: str) -> dict[int, str]:
    """The path of each frame, by the number that is its name or else by its place from 1."""
    top = part.images or part.folder.parent
    places: list[Any] = [(video, inner), (video,), ("sequences", video), (inner,)]
    folders = (top.child(*place) for place in ([*places, ()] if part.images else places))
    folder = next((folder for folder in folders if folder and folder.stems), None)
    if folder is None:
        return {}
    names = folder.files(*IMAGE_SUFFIXES)
    if all(stem_of(name).isdecimal() and len(name) < 20 for name in names):
        return {int(stem_of(name)): folder.prefix + name for name in names}
    names.sort(key=lambda name: [*map(int, re.findall(r"[0-9]{1,18}", name))])
    return {place: folder.prefix + name for place, name in enumerate(names, 1)}


def recognize(head: str) -> bool:
    def is_row(values: list[float]) -> bool:
        return (
            6 <= len(values) <= 10
            and not visdrone.is_row(values)
            and not (values[0] % 1 or values[1] % 1)
            and min(values[0], values[4], values[5]) >= 0
            and (len(values) == 6 or -1 <= values[6] <= 1 or values[1] == -1)
        )

    return has_rows(head, is_row)


def locate(request: Request) -> dict[str, Layout]:
    """In a folder only the ground truth counts, and not the detections or excerpts beside it."""
    layouts = _PARSED.locate(request)
    if not request.is_folder:
        return dict(layouts)
    found = {}
    for split, layout in layouts.items():
        parts = []
        for part in layout.parts:
            truth = part.folder.file("gt.txt")
            if truth in part.files:
                parts.append(dataclasses.replace(part, files=[truth]))
            elif not truth and part.folder.name.lower() != "det" and _has_frames(part, request):
                parts.append(part)
        if parts:
            found[split] = Layout(parts)
    return found


def _has_frames(part: Part, request: Request) -> bool:
    """Other rows of numbers look like these, so a file of another name needs its frames."""
    video = os.path.splitext(os.path.basename(part.files[0]))[0]
    filmed = find_frames({0: (video, 0)}, part, request)
    return request.named or bool(filmed or _frames(part, video, "img1"))


_PARSED = parsed_by(parse, suffix=".txt", recognize=recognize, unit="line")
FORMAT = _PARSED._replace(locate=locate)
