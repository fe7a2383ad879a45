"""Following a YOLO dataset's paths: from an entry to its folder, and from images to labels."""

import os
import re
from itertools import chain

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES, Folder, parts_of, stem_of
from ...io.places import folder_at, is_file, is_folder
from ..pairing import is_note
from ..request import Request
from ..splits import split_below, split_folder, split_of
from ..text import fields, first_lines

_IMAGES = re.compile(r"(?<![a-z])(jpegimages|images?|imgs?)(?![a-z])", re.IGNORECASE)


def find_base(entry: str, home: Folder) -> Folder | str | None:
    """Ultralytics counts `path` from its own folder of datasets, which may be near the file."""
    found, name = find_entry(entry, [home], exact=True), parts_of(entry)[-1:]
    if found or name == [home.name] or home.child("labels") or home.child("train"):
        return found
    near = (
        top.child(*between, *name) for top in (home, home.parent) for between in ([], ["datasets"])
    )
    return next(filter(None, near), None)


def find_entry(entry: str, bases: list[Folder], exact: bool = False) -> Folder | str | None:
    """A folder or file by a path that may start on another machine, or with a needless `..`."""
    entry = os.path.expanduser(entry.strip())
    if os.path.isabs(entry) and is_folder(entry):
        return folder_at(os.path.normpath(entry))
    if os.path.isabs(entry) and is_file(entry):
        return entry
    parts = parts_of(entry)[-64:]
    inner = [part for part in parts if part != ".."]
    # A shortened path must still say which split it is.
    telling = [n for n, part in enumerate(inner) if split_of(part)]
    tails = [inner[start:] for start in range(1, telling[-1] + 1 if telling else len(inner))]
    for tail in [parts] if exact else [inner, parts, *tails]:
        for base in bases:
            if found := _follow(base, tail):
                return found
    return None


def _follow(folder: Folder, parts: list[str]) -> Folder | str | None:
    for depth, part in enumerate(parts, 1):
        split = split_folder(part) if part.isalpha() else ""
        alike = (f for f in folder.folders if f.name.isalpha() and split_folder(f.name) == split)
        if not (below := folder.child(part) or (next(alike, None) if split else None)):
            return folder.file(part) if depth == len(parts) else None
        folder = below
    return folder


def labels_of(images: Folder) -> Folder | None:
    """The same path with `labels` for `images`; else `labels` nearby; else the folder itself."""
    folder, tail = images, list[str]()
    for _ in range(6):
        if _IMAGES.search(folder.name):
            for word in ("labels", "label", "annotations"):
                found = _follow(folder.parent, [_IMAGES.sub(word, folder.name), *tail])
                if isinstance(found, Folder) and found.has(".txt"):
                    return found
            flat = folder.parent.child("labels")  # one folder of labels for all splits
            if flat and not flat.folders and has_labels(flat, images):
                return flat
        folder, tail = folder.parent, [folder.name, *tail]
    return next((f for f in (images.child("labels"), images) if f and has_labels(f, images)), None)


def labels_for(images: Folder, request: Request) -> Folder | None:
    """Images that the caller keeps elsewhere have their labels somewhere in the dataset."""
    if not request.images:
        return labels_of(images)
    found = [folder for folder in request.folder.walk(3) if has_labels(folder, images)]
    split = split_below(folder_at(request.images), images)
    found = [f for f in found if not split or split_below(request.folder, f) in (split, "")]
    if (usual := labels_of(images)) and usual.path in (folder.path for folder in found):
        return usual
    found = [folder for folder in found if folder.name == images.name] or found
    if len(found) > 1:
        raise DataError(
            f"both {found[0].path} and {found[1].path} have labels for the images in "
            f"{images.path}; pass the right one as the dataset"
        )
    return found[0] if found else labels_of(images)


def has_labels(folder: Folder, images: Folder) -> bool:
    stems = (name[:-4].lower() for name in folder.files(".txt"))
    return any(stem in images.stems or stem_of(stem) in images.stems for stem in stems)


def is_yolo(labels: Folder) -> bool:
    names = [name for name in labels.files(".txt")[:32] if not is_note(name)]
    heads = [first_lines(labels.prefix + name, 2) for name in names]
    heads = [head for head in heads if not "".join(head[:1]).lower().endswith(IMAGE_SUFFIXES)]
    lines = list(chain(*heads))
    return bool(heads) and (not lines or any(map(_is_row, lines)))


def _is_row(line: str) -> bool:
    """A class and fractions; or a class and a box, which is then reported if it is in pixels."""
    if not re.match(r"\d++(\.0*+)?[\s,;]++-?[\d.]", line):
        return False
    try:
        values = fields(line.partition("#")[0])
    except ValueError:  # a doubtful number, which no fraction is
        return False
    if len(values) <= 5:
        return '"' not in line  # as ICDAR's text is
    return all(re.match(r"-?([01]?\.|[01]$|.*e-)", v) for v in values[1:5])
