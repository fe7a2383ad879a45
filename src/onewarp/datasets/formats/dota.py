"""DOTA: a text file an image, whose rows are four corners, a class and a difficulty."""

import contextlib
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...geometry.boxes import enclosing
from ..columns import Growing, Texts
from ..dataset import Dataset
from ..draft import Draft
from ..finding import likely_folders
from ..folders import Folder
from ..numbering import named
from ..pairing import is_note, paired
from ..problems import shown
from ..request import Request, other_splits, split_below
from ..stores import Files
from ..text import fields, first_lines, listed_classes, read_lines

HEADERS = ("imagesource", "gsd", "acquisition", "#")
ROW = re.compile(r"(-?[\d.]++[\s,;]++){8}[^\W\d]")


class Source(NamedTuple):
    folders: list[Folder]  # of label files
    everything: list[Folder]


def splits(request: Request) -> dict[str, Source]:
    everything = list(filter(holds_dota, request.folder.walk(3))) if request.is_folder else []
    found: dict[str, list[Folder]] = {}
    for folder in everything:
        found.setdefault(split_below(request.folder, folder), []).append(folder)
    return {name: Source(folders, everything) for name, folders in found.items()}


def read(source: Source, request: Request) -> Dataset:
    labels, *others = source.folders
    if others:
        paths = ", ".join(folder.path for folder in source.folders)
        raise DataError(f"there are several folders of DOTA labels; pass one of them: {paths}")
    stems = [name[:-4] for name in labels.files(".txt")[:32]]
    split = split_below(request.folder, labels)
    near = [labels, *likely_folders(labels.parent, split, labels.name)]
    if request.images:  # another split may have the same names
        top = Folder(request.images)
        near = sorted(top.walk(3), key=lambda folder: split_below(top, folder) != split)
    images = next((folder for folder in near if folder.stems.keys() & map(str.lower, stems)), None)
    if images is None:
        raise DataError(f"the images for {labels.path} are not near it; pass images=")
    paths_of, files = [], list[str]()
    rows, seen = Growing(np.float64, 12), dict[str, int]()
    for image, file in paired(images, labels, request):
        try:
            found = list(_rows(file)) if file else []
        except DataError as error:
            request.report("file", file, None, str(error).removeprefix(f"{file} "), image)
            continue
        for number, line, name, values in found:
            if name:
                rows.extend([len(files), number, seen.setdefault(name, len(seen)), *values])
            else:
                cause = f"{shown(line)} is not eight numbers, a class and a difficulty"
                request.report("row", file, f"line {number}", cause, image)
        paths_of.append(image)
        files.append(file or image)
    table = rows.done()
    corners = table[:, 3:11].reshape(-1, 4, 2)
    draft = Draft(
        Files(paths_of, request.exif is not False),
        np.zeros((len(files), 2), np.int64),
        table[:, 0].astype(np.int64),
        enclosing(corners),
        {"labels": table[:, 2], "difficult": table[:, 11] > 0},
        Texts.pack(files),
        table[:, 1].astype(np.int64),
        "line",
        written=corners,
        corners=corners,
    )
    everything = [*source.everything, *filter(holds_dota, other_splits(request.folder))]
    rest = _names([folder for folder in everything if folder is not labels])
    listed = listed_classes(labels.parent, request.folder)
    return draft.finish(request, named(draft, list(seen), listed, () if request.classes else rest))


def holds_dota(folder: Folder) -> bool:
    names = [name for name in folder.files(".txt")[:32] if not is_note(name)]
    lines = (line for name in names for line in first_lines(folder.prefix + name, 3))
    return any(line.lower().startswith(HEADERS[:2]) or ROW.match(line) for line in lines)


def _rows(path: str) -> Iterator[tuple[int, str, str, list[float]]]:
    """Each row's number, text, class and values. A row that is damaged has no class."""
    for number, line in read_lines(path):
        if line.lower().startswith(HEADERS):
            continue
        words = fields(line)
        difficulty = words.pop() if len(words) > 9 and re.fullmatch(r"\d(\.0*)?", words[-1]) else 0
        try:
            values = [*map(float, words[:8]), float(difficulty)]
        except ValueError:
            words, values = [], []
        yield number, line, " ".join(words[8:]), values


def _names(folders: list[Folder]) -> Iterator[str]:
    for file in (folder.prefix + name for folder in folders for name in folder.files(".txt")):
        with contextlib.suppress(DataError):
            yield from (name for _, _, name, _ in _rows(file) if name)
