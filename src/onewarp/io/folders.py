"""Listing folders, wherever they lie. Names match in any letter case."""

import abc
import functools
import os
from collections.abc import Iterable, Iterator
from itertools import chain
from unicodedata import normalize

from ..errors import DataError

IMAGE_SUFFIXES = (
    ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp", ".gif",
    ".ppm", ".pgm", ".avif", ".jp2",
)  # fmt: skip
MAX_DEPTH = 16


class Folder(abc.ABC):
    """A folder, listed at most once. The paths of its files are what `source_at` takes."""

    def __init__(self, path: str, parent: "Folder | None" = None) -> None:
        self.path, self.name = path, os.path.basename(path)
        self.prefix = os.path.join(path, "")
        self._by_lower_case: dict[str, dict[str, str]] = {}
        if parent:
            self.parent = parent

    @abc.abstractmethod
    def scan(self) -> tuple[list[str], list["Folder"]]:
        """The names of its files, and its folders. One that is not there has neither."""

    @property
    def listed(self) -> bool:
        """False on a server that gives files by name, but does not say which it has."""
        return True

    def identity(self) -> str:
        """The same for every path that leads here."""
        return self.path

    def __repr__(self) -> str:
        return self.path

    @functools.cached_property
    def parent(self) -> "Folder":
        return self.above()

    def above(self) -> "Folder":
        return LocalFolder(os.path.dirname(self.path))

    @functools.cached_property
    def _listing(self) -> tuple[dict[str, list[str]], dict[str, "Folder"]]:
        names, folders = self.scan()
        files: dict[str, list[str]] = {}
        for name in names:
            if name[0] != ".":
                files.setdefault(name[name.rfind(".") :].lower(), []).append(name)
        for alike in files.values():
            alike.sort()
        shown = {f.name: f for f in folders if f.name[0] != "." and f.name != "__MACOSX"}
        return files, dict(sorted(shown.items()))

    def files(self, *suffixes: str) -> list[str]:
        """The sorted names that end in one of these, or all."""
        files = self._listing[0]
        return sorted(chain.from_iterable(files.get(suffix, ()) for suffix in suffixes or files))

    def paths(self, *suffixes: str) -> list[str]:
        return [self.prefix + name for name in self.files(*suffixes)]

    def has(self, *suffixes: str) -> bool:
        return any(suffix in self._listing[0] for suffix in suffixes)

    @property
    def suffixes(self) -> list[str]:
        return list(self._listing[0])

    @property
    def folders(self) -> list["Folder"]:
        return list(self._listing[1].values())

    def child(self, *names: str) -> "Folder | None":
        """The folder at this path below."""
        folder: Folder | None = self
        for name in names:
            if folder is None or name in ("", "."):
                continue
            folder = folder.parent if name == ".." else folder._child(name)
        return folder

    def _child(self, name: str) -> "Folder | None":
        return self._listing[1].get(name) or self._folded.get(name.lower())

    @functools.cached_property
    def _folded(self) -> dict[str, "Folder"]:
        return {folder.name.lower(): folder for folder in self.folders}

    def file(self, *names: str) -> str | None:
        """The path of the first of these files that is here."""
        for name in names:
            wanted = name.lower()
            if alike := self._lowered(wanted[wanted.rfind(".") :]).get(wanted):
                return self.prefix + (name if name in self._names else alike)
        return None

    def _lowered(self, suffix: str) -> dict[str, str]:
        """The names with a suffix, by their lower case. Of two alike, the first counts."""
        if suffix not in self._by_lower_case:
            names = self._listing[0].get(suffix, [])[::-1]
            self._by_lower_case[suffix] = dict(zip(map(str.lower, names), names, strict=True))
        return self._by_lower_case[suffix]

    def walk(self, depth: int = MAX_DEPTH) -> Iterator["Folder"]:
        """This folder and those up to `depth` levels below, nearest first, each once."""
        level, seen = [self], set()
        for remaining in range(depth, -1, -1):
            fresh = []
            for folder in level:
                if folder._identity not in seen:
                    seen.add(folder._identity)
                    fresh.append(folder)
                    yield folder
            if remaining:
                level = [below for folder in fresh for below in folder.folders]

    @functools.cached_property
    def _identity(self) -> str:
        return self.identity()

    @functools.cached_property
    def _names(self) -> set[str]:
        return set(chain.from_iterable(self._listing[0].values()))

    @functools.cached_property
    def stems(self) -> dict[str, list[str]]:
        """The images here, by their names in lower case and without the extension."""
        stems: dict[str, list[str]] = {}
        for name in self.files(*IMAGE_SUFFIXES):
            stems.setdefault(name[: name.rfind(".")].lower(), []).append(name)
        return stems

    def image(self, name: str) -> str | None:
        """The path of an image here: by its name, in any case, or with another extension."""
        if name in self._names:
            return self.prefix + name
        if len(own := self.stems.get(name.lower(), [])) == 1:
            return self.prefix + own[0]
        stem = stem_of(name).lower()
        if not own and stem.isascii() and stem not in self.stems:
            return None
        forms = [stem, normalize("NFC", stem), normalize("NFD", stem)]  # macOS takes accents apart
        alike = next(filter(None, map(self.stems.get, forms)), list[str]())
        if name.lower() not in map(str.lower, alike):
            alike = self.stems.get(name.lower(), alike)  # pier.png is also the stem of pier.png.jpg
        for fits in (str.lower, stem_of):
            alike = [each for each in alike if fits(each) == fits(name)] or alike
        if len(alike) > 1:
            raise ambiguous(name, [self.prefix + each for each in alike], "rename one of them")
        return self.prefix + alike[0] if alike else None


class LocalFolder(Folder):
    def scan(self) -> tuple[list[str], list[Folder]]:
        names, folders = [], list[Folder]()
        try:
            with os.scandir(self.path) as entries:
                for entry in entries:
                    if entry.is_dir():
                        folders.append(LocalFolder(entry.path, self))
                    else:
                        names.append(entry.name)
        except OSError:
            pass  # what cannot be listed has no files to find, and each is reported as missing
        return names, folders

    def identity(self) -> str:
        return os.path.realpath(self.path)


def stem_of(name: str) -> str:
    """A name without its extension, if that is an image's."""
    return name[: name.rfind(".")] if name.lower().endswith(IMAGE_SUFFIXES) else name


def parts_of(path: str) -> list[str]:
    """The names along a path that may have been written on Windows."""
    return [part for part in path.strip().replace("\\", "/").split("/") if part not in ("", ".")]


def ambiguous(name: str, paths: Iterable[str], remedy: str) -> DataError:
    first, second, *_ = paths
    return DataError(f"the labels for {name!r} fit both {first} and {second}; {remedy}")
