"""Images that are frames of video files."""

import os
from collections.abc import Sequence

import numpy as np

from ..codecs.video import VideoFrame
from ..io.folders import stem_of
from .columns import Texts
from .stores import Records


class Frames(Records):
    """`places` has a row an image: which of the videos, and which frame of it, from 0."""

    def __init__(self, videos: Sequence[str], places: np.ndarray, upright: bool) -> None:
        stems = [stem_of(os.path.basename(video)) for video in videos]
        names = Texts.pack(f"{stems[video]}_{frame:06}.png" for video, frame in places.tolist())
        super().__init__(VideoFrame, list(videos), places, names, upright, deep=False)
