"""Matching images with the text files that have their names, as in YOLO and DOTA."""

import collections
from collections.abc import Iterator, Sequence

from .folders import IMAGE_SUFFIXES, Folder
from .request import Request
from .text import CLASS_LISTS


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
    found = [
        files.get(name) or files.get(stem) or files.get(stem.lower(), "")
        for name, stem in zip(names, stems, strict=True)
    ]
    users = collections.Counter(file for file, _ in set(zip(found, names, strict=True)))
    for name, file in zip(names, found, strict=True):
        if file and users[file] > 1:
            cause = f"it fits {name!r} and another image of that name; rename or remove one"
            request.report("file", file, None, cause, images.prefix + name)
        else:
            yield images.prefix + name, file
    if labels and whole:
        for name in labels.files(".txt"):
            if labels.prefix + name not in users and not is_note(name):
                request.report("stray", labels.prefix + name, None, "no image has its name")


def is_note(name: str) -> bool:
    """Whether a text file among labels is something else."""
    lists = ("train.txt", "val.txt", "valid.txt", "test.txt", *CLASS_LISTS)
    return name.lower() in lists or name.lower().startswith(("readme", "license"))
