"""Lists of images, such as VOC's `ImageSets`: finding them, and matching their lines to files."""

import os
import re
from collections.abc import Iterator, Mapping

from ..io.folders import Folder, parts_of, stem_of
from .layout import Part
from .request import Request
from .splits import split_folder
from .text import CLASS_LISTS, MAX_LIST_BYTES, first_lines, read_lines


def read_list(path: str) -> Iterator[tuple[int, str]]:
    """Each entry and its line's number, without quotes and comments."""
    for number, line in read_lines(path, MAX_LIST_BYTES):
        if not line.startswith("#"):
            yield number, line.strip('"')


def image_sets(root: Folder) -> Folder | None:
    """KITTI keeps them one level higher, beside `training`."""
    if not root.child("ImageSets") and root.name.lower() == "training":
        root = root.parent
    return root.child("ImageSets")


def split_lists(root: Folder) -> dict[str, str]:
    """The list of each split: in `ImageSets`, or else beside the folder of labels."""
    if not (sets := image_sets(root)):
        return _lists(root, named=True)
    main, masked = _lists(sets.child("Main") or sets), _lists(sets.child("Segmentation"))
    if not main or (len(main) == 1 and main.keys() == masked.keys()):  # CVAT repeats its one list
        return main or masked
    return main | {f"segmentation/{name}": path for name, path in masked.items()}


def lists_pairs(path: str, suffix: str) -> bool:
    """Whether its lines are an image and its label file."""
    return "".join(first_lines(path, 1)).lower().endswith(suffix)


def lists_paths(path: str) -> bool:
    return any(len(parts_of(line)) > 1 for line in first_lines(path, 64))


def is_nested(part: Part) -> bool:
    """Whether it is one of the folders in `Annotations`, as for the frames of one video."""
    return part.folder.parent.parent is part.root


def entries(part: Part, suffix: str, request: Request) -> Iterator[tuple[str, str]]:
    """Each label file, or "" for an image without one, and what its image is called."""
    files = {file[file.rfind(os.sep) + 1 : file.rfind(".")]: file for file in part.files}
    if part.listing is None:
        yield from ((file, stem) for stem, file in files.items())
        return
    files = {stem.lower(): file for stem, file in files.items()} | files
    pair = re.compile(rf"(.+?\.\w{{3,4}})\s+(.+{re.escape(suffix)})", re.IGNORECASE)
    for number, line in read_list(part.listing):
        if both := pair.fullmatch(line[:8192]):
            yield os.path.join(part.folder.path, *both[2].replace("\\", "/").split("/")), both[1]
        elif _is_own(line, part):
            stem = _stem_listed(line, files)
            if not (file := files.get(stem) or files.get(stem.lower(), "")):
                cause = f"{stem[:200]!r} has no {suffix} file, so its image has no objects"
                request.report("stray", part.listing, f"line {number}", cause)
            yield file, stem


def _lists(folder: Folder | None, named: bool = False) -> dict[str, str]:
    """Without the lists of classes, and those that mark one class's images with 1 and -1.

    With `named`, only those that are called as a split is.
    """
    if folder is None:
        return {}
    lists = {}
    for name in folder.files(".txt"):
        if named and not split_folder(name[:-4]):
            continue
        head = name.lower() not in CLASS_LISTS and first_lines(folder.prefix + name, 1)
        if head and not ("_" in name and re.search(r"\s(-?1|0)$", head[0])):
            lists[name[:-4]] = folder.prefix + name
    return lists


def _is_own(line: str, part: Part) -> bool:
    """Whether a line is about this folder of labels, where a list serves several."""
    inner = parts_of(line)[-2:-1]
    if is_nested(part):
        return inner == [part.folder.name]
    return not (inner and part.folder.child(*inner))


def _stem_listed(line: str, files: Mapping[str, str]) -> str:
    """A line is a name with or without its extension, and may have a number after it."""
    whole, first = ((parts_of(text) or [""])[-1] for text in (line, (line.split() or [""])[0]))
    stems = whole, stem_of(whole), first, stem_of(first)
    return next((stem for stem in stems if stem.lower() in files), stems[1])
