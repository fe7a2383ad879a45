"""YouTube-VIS and OVIS: JSON with videos, and for each track a box and a mask a frame."""

import itertools
import posixpath
import re
from typing import Any

import msgspec

from ..builder import Builder
from ..documents import decode_json, read_json
from ..parsing import parsed_by
from ..problems import shown


class Video(msgspec.Struct):
    id: int | str
    file_names: list[str]
    height: float | None = None
    width: float | None = None


class Category(msgspec.Struct):
    id: int
    name: str


class Document(msgspec.Struct):
    videos: list[Video]
    annotations: list[msgspec.Raw] | None = None
    categories: list[Category] | None = None


def parse(path: str, out: Builder) -> None:
    document: Document = read_json(path, Document)
    names = dict(sorted((each.id, each.name) for each in document.categories or ()))
    out.classes(names.values(), ids=names)
    for video in document.videos:
        for frame, name in enumerate(video.file_names):
            title = posixpath.dirname(name) or str(video.id)
            out.image(name, (video.height, video.width), {"video": title, "frame": frame})
    videos = {str(video.id): video for video in document.videos}
    for number, raw in enumerate(document.annotations or (), 1):
        with out.at(number):
            track = decode_json(raw, path)
            video_id, label = str(track["video_id"]), int(track["category_id"])
            if video_id not in videos:
                raise ValueError(f"no video has its video_id {shown(video_id)}")
            if names and label not in names:
                raise ValueError(f"no category has its category_id {label}")
            _add_track(track, names.get(label, label), videos[video_id], number, out)


def _add_track(track: dict[str, Any], label: Any, video: Video, number: int, out: Builder) -> None:
    boxes, shapes = track.get("bboxes") or (), track.get("segmentations") or ()
    if (length := max(len(boxes), len(shapes))) != len(video.file_names):
        raise ValueError(f"it has {length} frames, and its video {len(video.file_names)}")
    occlusions = itertools.chain(track.get("occlusion") or (), itertools.repeat(None))
    frames = itertools.zip_longest(video.file_names, boxes, shapes)
    for (name, box, shape), occlusion in zip(frames, occlusions, strict=False):
        if box or shape:
            with out.at(number):
                out.image(name)
                out.object(
                    label,
                    box or None,
                    "xywh",
                    mask=shape if isinstance(shape, dict) else None,
                    polygons=shape if isinstance(shape, list) else None,
                    crowd=track.get("iscrowd"),
                    score=track.get("score"),
                    track=track.get("id", number),
                    attributes={"occlusion": occlusion},
                )


def recognize(head: str) -> bool:
    keys = set(re.findall(r'"(videos|file_names|segmentations|bboxes|video_id)"\s*:', head))
    return head.lstrip().startswith("{") and (
        {"videos", "file_names"} <= keys
        or bool(keys & {"segmentations", "bboxes"} and "video_id" in keys)
    )


FORMAT = parsed_by(parse, suffix=".json", recognize=recognize, unit="track")
