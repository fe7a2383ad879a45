"""What a reader is asked for, and where it reports what it finds."""

import dataclasses
import functools
import os
import re
from collections.abc import Sequence

from ..errors import DataError
from .folders import Folder
from .problems import Kind, Problem

_WORD = r"(?:(trainval|train|val|test)(?:ing|id|idation)?|eval(?:uation)?)(?:set)?"
_CONTENTS = r"(?:images?|imgs?|labels?|labeltxt|annotations?|annots?|xmls?|data|set|split)"
_SPLIT = re.compile(rf"(?<![a-z]){_WORD}(?![a-z])")
_FOLDER = re.compile(rf"(?:{_CONTENTS}[ _-]?)?{_WORD}\d*(?:[ _-]?{_CONTENTS})?[\d_-]*")


@dataclasses.dataclass
class Request:
    """The arguments of `read_dataset` that every format shares."""

    path: str  # absolute: a file, a folder or a pattern
    images: str | None = None
    classes: Sequence[str] | None = None
    masks: bool = True
    crowd: bool = True
    rescale: bool = False
    exif: bool | None = None
    strict: bool = False
    keypoint_pairs: Sequence[Sequence[int]] | None = None
    densepose_tables: str | None = None
    named: bool = False  # whether the caller named the format, so that a reader need not be sure
    problems: list[Problem] = dataclasses.field(default_factory=list)

    @functools.cached_property
    def is_folder(self) -> bool:
        return os.path.isdir(self.path)

    @functools.cached_property
    def folder(self) -> Folder:
        """The path itself, or the folder that it lies in. Its listings are made once."""
        return Folder(self.path if self.is_folder else os.path.dirname(self.path))

    @property
    def suffix(self) -> str:
        """The extension in lower case, or nothing for a folder."""
        return "" if self.is_folder else os.path.splitext(self.path)[1].lower()

    def report(
        self, kind: Kind, file: str, annotation: str | None, cause: str, image: str | None = None
    ) -> None:
        problem = Problem(file, annotation, cause, kind, image)
        if self.strict:
            raise DataError(f"{problem}. Correct it, or read without strict=True to go on")
        self.problems.append(problem)


def split_of(*names: str) -> str:
    """The split that the first telling name stands for: "val" for `instances_valid2017.json`."""
    for name in names:
        if found := _SPLIT.search(name.lower()):
            return found[1] or "val"
    return ""


def split_at(path: str) -> str:
    """The split of a file, from its own name or its folder's."""
    folder, name = os.path.split(path)
    if _is_contents(os.path.basename(folder)):
        folder = os.path.dirname(folder)
    return split_of(name) or split_folder(os.path.basename(folder))


def split_folder(name: str) -> str:
    """The split that a folder is named for, as `val` and `val_images` are, unlike `crash_test`."""
    return (found[1] or "val") if (found := _FOLDER.fullmatch(name.lower())) else ""


def other_splits(folder: Folder) -> list[Folder]:
    """For the folder of one split, or of its labels, the folders in the splits beside it."""
    own = folder.parent if _is_contents(folder.name) else folder
    beside = own.parent.folders if split_folder(own.name) else []
    return [
        f for top in beside if split_folder(top.name) and top.path != own.path for f in top.walk(2)
    ]


def _is_contents(name: str) -> bool:
    return bool(re.fullmatch(_CONTENTS, name.lower()))


def split_below(top: Folder, folder: Folder) -> str:
    """The split that the folders from `top` down to `folder` name, the deepest first."""
    top = top.parent if _is_contents(top.name) else top
    names = os.path.relpath(folder.path, top.parent.path).split(os.sep)
    names = [re.sub(r"^obj_(.*)_data$", r"\1", name) for name in names]  # CVAT's Darknet export
    return next(filter(None, map(split_folder, reversed(names))), "")
