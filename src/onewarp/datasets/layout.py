"""Where the files of one split lie: what locating finds, and all that reading may use."""

import dataclasses
import functools
import os
import re
from collections.abc import Container, Sequence
from typing import NamedTuple

from ..errors import DataError
from ..io.folders import Folder
from .finding import find_images, likely_folders
from .request import Request
from .text import listed_classes

_LABELS = re.compile(r"annot|xml|labels?(_\d+|txt.*)?$")


@dataclasses.dataclass(frozen=True, eq=False)
class Part:
    """The label files of one folder."""

    folder: Folder
    files: Sequence[str]
    split: str = ""
    listing: str | None = None  # a text file that picks some of them
    images: Folder | None = None  # the caller's `images=`
    top: Folder | None = None  # images may lie anywhere below it, if not below `root`
    hints: Sequence[str] = ()  # what the folder of images may be called
    beside: bool = False  # whether images among the label files come first

    @functools.cached_property
    def root(self) -> Folder:
        """The folder that holds `Annotations` and its siblings."""
        for folder in (self.folder, self.folder.parent):
            if _LABELS.match(folder.name.lower()):
                return folder.parent
        return self.folder

    @functools.cached_property
    def image_folders(self) -> list[Folder]:
        """Where its images usually are, the likeliest first."""
        if self.images:
            return [self.images]
        homes = dict.fromkeys([self.folder, self.root])
        found = (f for home in homes for f in likely_folders(home, self.split, *self.hints))
        return list(dict.fromkeys([self.folder, *found] if self.beside else found))

    def classes(self) -> list[str]:
        """The names in the nearest list of classes."""
        return listed_classes(self.root, self.folder, self.top or self.root)

    def find(
        self,
        names: Sequence[str],
        request: Request,
        others: Sequence[str] | None = None,
        spare: Container[int] = (),
    ) -> list[str]:
        """The path of each image that its files name; see `find_images`."""
        file = self.files[0] if len(self.files) == 1 else self.folder.path
        inside = self.top and self.root.prefix.startswith(self.top.prefix)
        top = self.top if self.top and inside else self.root
        return find_images(names, request, file, self.image_folders, top, others, spare)

    def __str__(self) -> str:
        labels = ", ".join(map(os.path.basename, self.files[:3]))
        if len(self.files) > 3:
            labels += f" and {len(self.files) - 3:,} more"
        if self.listing:
            labels += f", as listed in {self.listing}"
        folders = " or ".join(folder.path for folder in self.image_folders if folder.stems)
        return f"labels in {self.folder.path}: {labels}; images in {folders or 'no usual folder'}"


class Layout(NamedTuple):
    parts: Sequence[Part]
    rest: Sequence[Part] = ()  # all of its dataset, whose objects may name more classes

    @property
    def files(self) -> list[str]:
        return [file for part in self.parts for file in part.files]

    def only_file(self, what: str) -> tuple[Part, str]:
        if len(files := self.files) > 1:
            raise DataError(f"there are several {what}; pass one of them: {', '.join(files)}")
        return self.parts[0], files[0]

    def __str__(self) -> str:
        return "\n".join(map(str, self.parts))
