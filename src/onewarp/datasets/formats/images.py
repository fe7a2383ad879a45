"""A folder of images without labels."""

from ...io.folders import IMAGE_SUFFIXES
from ...io.places import is_file
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout, Part
from ..registry import Format
from ..request import Request
from ..splits import split_below
from ..unknown import refuse_labels


def locate(request: Request) -> dict[str, Layout]:
    """Here the files of a part are the images themselves."""
    if not request.is_folder:
        mine = request.suffix in IMAGE_SUFFIXES and is_file(request.path)
        return {"": Layout([Part(request.folder, [request.path])])} if mine else {}
    found: dict[str, list[Part]] = {}
    for folder in request.folder.walk():
        if paths := folder.paths(*IMAGE_SUFFIXES):
            found.setdefault(split_below(request.folder, folder), []).append(Part(folder, paths))
    if found and not request.named:
        refuse_labels(request, {stem for folder in request.folder.walk() for stem in folder.stems})
    return {split: Layout(parts) for split, parts in found.items()}


def read(layout: Layout, request: Request) -> Dataset:
    return Draft.unlabeled(layout.files, request).finish(request, request.classes or [])


FORMAT = Format(locate, read)
