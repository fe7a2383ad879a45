"""Images that are frames of video files."""

import os
from collections.abc import Mapping, Sequence

import numpy as np

from ..codecs.video import SUFFIXES, VideoFrame, is_video
from ..errors import DataError
from ..io.folders import parts_of
from ..io.places import source_at
from .columns import Texts
from .layout import Part
from .request import Request
from .stores import Records


class Frames(Records):
    """`places` has a row an image: which of the videos, and which frame of it, from 0."""

    def __init__(self, videos: Sequence[str], places: np.ndarray, upright: bool) -> None:
        stems = [os.path.splitext(os.path.basename(video))[0] for video in videos]
        names = Texts.pack(f"{stems[video]}_{frame:06}.png" for video, frame in places.tolist())
        super().__init__(_frame, list(videos), places, names, upright, deep=False)


def find_frames(
    frames: Mapping[int, tuple[str, int]], part: Part, request: Request
) -> dict[int, VideoFrame]:
    """Of some images, each a video's name and a frame of it, those whose video file is there: as
    `images=`, or under that name in the folder of images or beside the labels."""
    names = list(dict.fromkeys(name for name, _ in frames.values()))
    if request.images and is_video(request.images) and names:
        if len(names) > 1:
            raise DataError(
                f"images= is one video, and the labels are for {names[0]!r} and {names[1]!r}; "
                "pass the folder that holds them"
            )
        paths = {names[0]: request.images}
    else:
        paths = {name: path for name in names if (path := _video_named(name, part))}
    sources = {name: source_at(path) for name, path in paths.items()}
    return {
        row: VideoFrame(sources[name], number)
        for row, (name, number) in frames.items()
        if name in sources
    }


def _video_named(name: str, part: Part) -> str | None:
    name = (parts_of(name) or [""])[-1]
    stem = os.path.splitext(name)[0] if is_video(name) else name
    homes = [part.images] if part.images else [part.folder, part.folder.parent]
    folders = [below for home in homes for below in (home, home.child("videos")) if below]
    names = [name] if is_video(name) else []
    names += [stem + suffix for suffix in SUFFIXES]
    return next(filter(None, (folder.file(*names) for folder in folders)), None)


def _frame(video: str, number: int) -> VideoFrame:
    return VideoFrame(source_at(video), number)
