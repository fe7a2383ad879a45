"""MOTChallenge, and VisDrone's videos: a text file a video, with a row an object and frame."""

import configparser
import dataclasses
import os
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES, Folder, stem_of
from ...io.text import read_text
from ..builder import Builder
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


def parse(path: str, out: Builder) -> None:
    home = out.part.folder
    in_sequence = home.name.lower() in ("gt", "det")
    video = home.parent.name if in_sequence else os.path.splitext(os.path.basename(path))[0]
    info = _sequence_info(home.parent) if in_sequence else {}
    frames = _frames(out.part, video, info.get("imdir", "img1"))
    rows = list(_rows(path, out))
    used = {int(values[0]) for _, values in rows}
    out.first_frame = 0 if 0 in used else 1
    if 0 in frames and 0 not in used:  # its files count from 0, and its rows from 1
        frames = {frame + 1: path for frame, path in frames.items()}
    if not frames:
        length = info.get("seqlength", "")
        last = max([*used, min(int(length), MAX_FRAMES) if length.isdecimal() else 0])
        used.update(range(1, last + 1))
    size = info.get("imheight"), info.get("imwidth")
    for frame in sorted(used | frames.keys()):
        name = frames.setdefault(frame, f"{video}/img1/{frame:06}{info.get('imext', '.jpg')}")
        out.image(name, size, {"video": video, "frame": frame})
    drone = not in_sequence and bool(rows) and visdrone.is_row(rows[0][1][2:])
    classes = listed_classes(home) or CLASSES
    if drone:
        out.classes(visdrone.CLASSES.values(), ids=visdrone.CLASSES)
    else:
        out.classes(classes, ids=range(1, len(classes) + 1))
    for number, values in rows:
        with out.at(number):
            out.image(frames[int(values[0])])
            if drone:
                visdrone.add_object(values[2:], out, int(values[1]))
            else:
                _add_object(values, classes, out)


def _rows(path: str, out: Builder) -> Iterator[tuple[int, tuple[float, ...]]]:
    for number, line in read_lines(path, MAX_LIST_BYTES):
        with out.at(number):
            values = tuple(numbers(line))
            if (
                len(values) >= 6
                and 0 <= values[0] <= MAX_FRAMES
                and not values[0] % 1 + values[1] % 1
            ):
                yield number, values
            elif values:
                raise ValueError("it does not start with a frame, a track and a box")


def _add_object(values: Sequence[float], classes: Sequence[str], out: Builder) -> None:
    """After the box: a flag, a class and a visibility; or a score and a place in the world."""
    track, box = values[1], values[2:6]
    flag, attributes, category = values[6] if len(values) > 6 else 1, None, 1.0
    if len(values) in (8, 9) and values[7] != -1:
        category = values[7]
    if len(values) == 9 and values[8] != -1:
        attributes = {"visibility": values[8]}
    if category % 1 or not 1 <= category <= len(classes):
        return out.problem(f"its class {category:g} is not one of 1 to {len(classes)}", "class")
    detected = track < 0 or flag not in (0, 1, -1)
    out.object(
        classes[int(category) - 1],
        box,
        "xywh",
        crowd=flag == 0 and not detected,
        score=flag if detected else None,
        track=int(track),
        attributes=attributes,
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
