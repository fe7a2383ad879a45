"""What a reader is asked for, and where it reports what it finds."""

import dataclasses
import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import DataError
from ..io.folders import MAX_DEPTH, Folder
from ..io.places import folder_at, is_folder
from .problems import Kind, Problem
from .text import read_head

MOST_HEADS = 1024


class Names(NamedTuple):
    """What the files of one split call things."""

    listed: Sequence[str] = ()  # the classes that they declare, in order
    met: Collection[str] = ()  # classes that only their objects name
    keypoints: Sequence[str] = ()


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
    depth: int = MAX_DEPTH  # how far below its folder labels may be looked for
    problems: list[Problem] = dataclasses.field(default_factory=list)
    # From the names of the split being read to those of its dataset; see numbering.py.
    share: Callable[[Names], Names] | None = None
    options: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # the format's own
    parsed: set[str] = dataclasses.field(default_factory=set)  # files whose classes are known
    _heads: dict[str, str] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def is_folder(self) -> bool:
        return is_folder(self.path)

    @functools.cached_property
    def folder(self) -> Folder:
        """The path itself, or the folder that it lies in. Its listings are made once."""
        return folder_at(self.path if self.is_folder else os.path.dirname(self.path))

    @functools.cached_property
    def image_folder(self) -> Folder | None:
        return folder_at(self.images) if self.images else None

    @property
    def suffix(self) -> str:
        """The extension in lower case, or nothing for a folder."""
        return "" if self.is_folder else os.path.splitext(self.path)[1].lower()

    def walk(self, depth: int) -> list[Folder]:
        """The folders in which to look for labels: none if the path is a file."""
        return list(self.folder.walk(min(depth, self.depth))) if self.is_folder else []

    def head(self, path: str) -> str:
        """The start of a file, read once however many formats ask."""
        if path not in self._heads:
            if len(self._heads) == MOST_HEADS:
                self._heads.clear()
            self._heads[path] = read_head(path)
        return self._heads[path]

    def report(
        self, kind: Kind, file: str, annotation: str | None, cause: str, image: str | None = None
    ) -> None:
        problem = Problem(file, annotation, cause, kind, image)
        if self.strict:
            raise DataError(f"{problem}. Correct it, or read without strict=True to go on")
        self.problems.append(problem)
