"""A video file, or a folder of them, without labels. Each frame is an image."""

import dataclasses
import os

import numpy as np

from ...codecs.video import SUFFIXES, index_of
from ...errors import DataError
from ...io.places import is_file, source_at
from ..columns import Texts
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout, Part
from ..registry import Format
from ..request import Request
from ..splits import split_below
from ..unknown import refuse_labels
from ..videos import Frames


def locate(request: Request) -> dict[str, Layout]:
    if not request.is_folder:
        mine = (request.named or request.suffix in SUFFIXES) and is_file(request.path)
        return {"": Layout([Part(request.folder, [request.path])])} if mine else {}
    folders, found = list(request.folder.walk()), dict[str, list[Part]]()
    if not request.named and any(folder.stems for folder in folders):  # it has still images
        return {}
    for folder in folders:
        if paths := folder.paths(*SUFFIXES):
            found.setdefault(split_below(request.folder, folder), []).append(Part(folder, paths))
    if found and not request.named:
        files = [file for parts in found.values() for part in parts for file in part.files]
        refuse_labels(request, {os.path.splitext(os.path.basename(file))[0] for file in files})
    return {split: Layout(parts) for split, parts in found.items()}


def read(layout: Layout, request: Request) -> Dataset:
    upright, videos, counts, sizes = request.exif is not False, [], [], []
    for path in layout.files:
        try:
            index = index_of(source_at(path))
        except DataError as error:
            request.report("image", path, None, str(error).removeprefix(f"{path} "), path)
            continue
        videos.append(path)
        counts.append(index.count)
        sizes.append(index.size[::-1] if upright and index.orientation > 4 else index.size)
    owners = np.repeat(np.arange(len(videos)), counts)
    frames = np.concatenate([np.arange(count) for count in (0, *counts)])
    names = Texts.pack(video.removeprefix(request.folder.prefix) for video in videos)
    draft = dataclasses.replace(
        Draft.unlabeled([], request),
        images=Frames(videos, np.column_stack([owners, frames]), upright),
        sizes=np.array(sizes, np.int64).reshape(-1, 2)[owners],
        meta={"video": names.take(owners), "frame": frames},
        measured=True,
    )
    return draft.finish(request, request.classes or [])


FORMAT = Format(locate, read)
