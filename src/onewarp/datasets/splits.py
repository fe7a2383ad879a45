"""Which split a name stands for."""

import os
import re

from ..io.folders import Folder

_WORD = r"(?:(trainval|train|val|test)(?:ing|id|idation)?|eval(?:uation)?)(?:set)?"
_CONTENTS = r"(?:images?|imgs?|labels?|label_2|labeltxt|annotations?|annots?|xmls?|data|set|split)"
_SPLIT = re.compile(rf"(?<![a-z]){_WORD}(?![a-z])")
_FOLDER = re.compile(rf"(?:{_CONTENTS}[ _-]?)?{_WORD}\d*(?:[ _-]?{_CONTENTS})?[\d_-]*")
_ORDER = ("train", "trainval", "val", "test", "")


def split_of(*names: str) -> str:
    """The split that the first telling name stands for: "val" for `instances_valid2017.json`."""
    for name in names:
        if found := _SPLIT.search(name.lower()):
            return found[1] or "val"
    return ""


def split_folder(name: str) -> str:
    """The split that a folder is named for, as `val` and `val_images` are, unlike `crash_test`."""
    return (found[1] or "val") if (found := _FOLDER.fullmatch(name.lower())) else ""


def split_at(path: str) -> str:
    """The split of a file, from its own name or its folder's."""
    folder, name = os.path.split(path)
    if _is_contents(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    return split_of(name) or split_folder(os.path.basename(folder))


def split_below(top: Folder, folder: Folder) -> str:
    """The split that the folders from `top` down to `folder` name, the deepest first."""
    top = top.parent if _is_contents(top.name) else top
    names = os.path.relpath(folder.path, top.parent.path).split(os.sep)
    names = [re.sub(r"^obj_(.*)_data$", r"\1", name) for name in names]  # CVAT's Darknet export
    return next(filter(None, map(split_folder, reversed(names))), "")


def other_splits(folder: Folder) -> list[Folder]:
    """For the folder of one split, or of its labels, the folders of the splits beside it."""
    own = folder.parent if _is_contents(folder.name) else folder
    if not split_folder(own.name):
        return []
    return [f for f in own.parent.folders if split_folder(f.name) and f.path != own.path]


def training_first(split: str) -> tuple[int, str]:
    """A key that sorts splits."""
    return _ORDER.index(split_folder(split.rpartition("/")[2])), split


def _is_contents(name: str) -> bool:
    return bool(re.fullmatch(_CONTENTS, name.lower()))
