"""CVAT's own XML, for images and for video, from a job, a task or a project."""

import collections
import copy
import dataclasses
import math
import os
import re
from typing import NamedTuple

from ...errors import DataError
from ..builder import Builder
from ..dataset import Dataset
from ..documents import stream_xml
from ..layout import Layout
from ..parsing import parsed_by
from ..regions import Region, add_regions
from ..registry import Format
from ..request import Request
from ..splits import split_folder
from .cvat_shapes import Element, between, read_labels, region_of

MAX_FRAMES = 2_000_000  # 18 hours of video; a few bytes declare them, and each takes memory


class Track(NamedTuple):
    subset: str
    shapes: list[tuple[int, Region | None]]  # by frame; None where it is outside


def parse(path: str, out: Builder, subset: str | None = None) -> None:
    """`subset` is one of a project's."""
    out.first_frame = 0
    meta, texts, listed = None, set[str](), False
    tracks = []
    for element in stream_xml(path, ("meta", "image", "track")):
        if element.tag == "meta":
            meta, texts = copy.copy(element), read_labels(element, out)
        elif subset is not None and element.get("subset") != subset:
            continue
        elif element.tag == "image":
            listed = True
            _add_image(element, texts, out)
        else:
            tracks.append(_track(element, texts, out))
    if not listed:
        _add_frames(meta, tracks, subset, out)
    elif tracks:
        out.problem("it has tracks beside its images, and they are not read", "file")


def _add_image(image: Element, texts: set[str], out: Builder) -> None:
    name = f"{image.get('subset', '')}/{image.attrib['name']}".removeprefix("/")
    regions, tags = [], []
    out.image(name, (image.get("height"), image.get("width")))
    for element in image:
        with out.at(element.sourceline):
            if element.tag == "tag":
                tags.append(element.attrib["label"])
            elif region := region_of(element, element, texts, out):
                regions.append(region)
    if tags:
        out.image(name, meta={"tags": tags})
    add_regions(out, regions)


def _track(track: Element, texts: set[str], out: Builder) -> Track:
    shapes = []
    for element in track:
        with out.at(element.sourceline):
            if element.tag != "attribute":
                frame, region = int(element.attrib["frame"]), region_of(element, track, texts, out)
                if region:
                    region.shape["track"] = track.get("id")
                shapes.append((frame, region))
    return Track(track.get("subset", ""), sorted(shapes, key=lambda shape: shape[0]))


def _by_frame(tracks: list[Track], step: int, path: str) -> dict[tuple[str, int], list[Region]]:
    """An export has a track in every frame; a file that was made for import has only some."""
    frames, filled = collections.defaultdict(list), 0
    for subset, shapes in tracks:
        for (frame, region), (end, following) in zip(shapes, shapes[1:] + shapes[-1:], strict=True):
            if region is None:
                continue
            frames[subset, frame].append(region)
            gap = range(frame + step, end, step)
            if (filled := filled + len(gap)) > MAX_FRAMES:
                raise DataError(f"{path} is past the limit of {MAX_FRAMES:,} shapes to interpolate")
            for at in gap:
                share = (at - frame) / (end - frame)
                frames[subset, at].append(between(region, following or region, share))
    return frames


def _step(task: Element) -> int:
    return int(re.sub(r"\D", "", task.findtext("frame_filter") or "") or 1) or 1


def _add_frames(
    meta: Element | None, tracks: list[Track], subset: str | None, out: Builder
) -> None:
    """A project numbers the frames of each subset on from one task to the next."""
    tasks = [] if meta is None else list(meta.iter("task", "job"))
    frames = _by_frame(tracks, math.gcd(*map(_step, tasks)) or 1, out.file)
    ends, folder = collections.Counter[str](), os.path.basename(os.path.dirname(out.file))
    in_project = meta is not None and meta.find("project") is not None
    for task in tasks:
        own = (task.findtext("subset") or "default") if in_project else ""
        start, count = (int(task.findtext(key) or 0) for key in ("start_frame", "size"))
        if count > MAX_FRAMES:
            raise DataError(f"{out.file} is past the limit of {MAX_FRAMES:,} frames a video")
        first, ends[own] = ends[own], ends[own] + start + _step(task) * count
        size = [_nearest(task, f"original_size/{side}") for side in ("height", "width")]
        video = _nearest(task, "source") or task.findtext("name") or folder
        if subset not in (None, own):
            continue
        for frame in range(first + start, ends[own], _step(task)):
            out.image(_frame_name(own, frame), size, {"video": video, "frame": frame - first})
            add_regions(out, frames.pop((own, frame), []))
    if not ends.total():  # no frames are declared
        for (own, frame), regions in sorted(frames.items()):
            out.image(_frame_name(own, frame), meta={"video": folder, "frame": frame})
            add_regions(out, regions)
    elif stray := [frame for (_, frame), regions in frames.items() if regions[0].number]:
        out.problem(f"it has shapes in frame {stray[0]}, which it does not declare", "stray")


def _nearest(task: Element, path: str) -> str | None:
    return task.findtext(path) or task.getparent().findtext(path)


def _frame_name(subset: str, frame: int) -> str:
    return f"{subset}/frame_{frame:06}.png".removeprefix("/")


def _recognize(head: str) -> bool:
    return bool(re.search(r"<annotations\s*>\s*<(version|meta|image|track)\b", head))


PARSED = parsed_by(parse, suffix=".xml", recognize=_recognize, unit="line")


def locate(request: Request) -> dict[str, Layout]:
    """The subsets of a project are its splits, although they share one file."""
    layouts = dict(PARSED.locate(request))
    files = [file for layout in layouts.values() for file in layout.files]
    if len(files) != 1 or "<project>" not in request.head(files[0]):
        return layouts
    meta = next(stream_xml(files[0], ("meta",)))
    subsets = dict.fromkeys(task.findtext("subset") or "default" for task in meta.iter("task"))
    if len(subsets) < 2:
        return layouts
    ((part,),) = (layout.parts for layout in layouts.values())
    names = [split_folder(subset) or subset.lower() for subset in subsets]
    return {
        name if names.count(name) == 1 else subset: Layout(
            [dataclasses.replace(part, split=name, hints=[subset])]
        )
        for name, subset in zip(names, subsets, strict=True)
    }


def read(layout: Layout, request: Request) -> Dataset:
    return PARSED.read(layout, request, subset=next(iter(layout.parts[0].hints), None))


FORMAT = Format(locate, read, PARSED.names)
