"""Matching images with the text files that have their names, as in YOLO and DOTA."""

import collections
import os
from collections.abc import Iterator, Sequence

from ..errors import DataError
from ..io.folders import IMAGE_SUFFIXES, Folder
from .layout import Part
from .request import Request
from .splits import split_below
from .text import CLASS_LISTS

_NOTES = {"train.txt", "val.txt", "valid.txt", "test.txt", *CLASS_LISTS}
_UNREADABLE = (".heic", ".heif", ".dng", ".cr2", ".nef", ".arw", ".jxl", ".dcm", ".exr", ".npy")


def label_files(folder: Folder) -> dict[str, str]:
    """The text files of a folder by their stems, as they are and in lower case."""
    files = {name[:-4]: folder.prefix + name for name in folder.files(".txt")}
    return {stem.lower(): path for stem, path in files.items()} | files


def paired(
    images: Folder, labels: Folder | None, request: Request, names: Sequence[str] | None = None
) -> Iterator[tuple[str, str]]:
    """Each image's path and its label file's, or "" if it has none. `names` picks some images."""
    files, whole = label_files(labels) if labels else {}, names is None
    names = images.files(*IMAGE_SUFFIXES) if names is None else names
    stems = (name[: name.rfind(".")] for name in names)
    # `a.jpg.txt` is for `a.jpg`, unless there is an `a.jpg.png`.
    found = [
        (name in files and name.lower() not in images.stems and files[name])
        or files.get(stem)
        or files.get(stem.lower(), "")
        for name, stem in zip(names, stems, strict=True)
    ]
    users = collections.Counter(dict(zip(names, found, strict=True)).values())
    for name, file in zip(names, found, strict=True):
        if file and users[file] > 1:
            cause = f"it fits {name!r} and another image of that name; rename or remove one"
            request.report("file", file, None, cause, images.prefix + name)
        else:
            yield images.prefix + name, file
    if labels and whole:
        _report_strays(images, labels, users, request)


def paired_folder(part: Part, request: Request) -> Iterator[tuple[str, str]]:
    """As `paired`, for the likeliest folder that has images of these label files."""
    stems = [os.path.basename(file)[:-4].lower() for file in part.files[:32]]
    folders = part.image_folders
    if top := part.images:  # another split may have the same names
        folders = sorted(top.walk(3), key=lambda folder: split_below(top, folder) != part.split)
    for images in folders:
        if images.stems.keys() & stems:
            return paired(images, part.folder, request)
    raise DataError(f"the images for {part.folder.path} are not near it; pass images=")


def is_note(name: str) -> bool:
    """Whether a text file among labels is something else."""
    return name.lower() in _NOTES or name.lower().startswith(("readme", "license"))


def _report_strays(
    images: Folder, labels: Folder, used: collections.Counter[str], request: Request
) -> None:
    others = {os.path.splitext(name)[0].lower(): name for name in images.files(*_UNREADABLE)}
    for name in labels.files(".txt"):
        if labels.prefix + name not in used and not is_note(name):
            cause = "no image has its name"
            if other := others.get(name[:-4].lower()):
                cause = (
                    f"its image {other} is of a type that cannot be read; save it as JPEG or PNG"
                )
            request.report("stray", labels.prefix + name, None, cause)
