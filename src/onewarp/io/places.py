"""What a path leads to: a file or folder on this machine, in an archive, or behind a URL."""

import contextlib
import contextvars
import fnmatch
import functools
import glob
import os
import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeVar
from urllib.parse import unquote, urlsplit

from ..errors import DataError
from . import ahead
from .folders import IMAGE_SUFFIXES, Folder, LocalFolder
from .sources import ByteSource, File, Memory, Path, begin, fingerprint

if TYPE_CHECKING:  # a local dataset imports neither
    from .archives import Archive
    from .remote import Host

T = TypeVar("T")
# `pathlib` leaves one slash of the two. A scheme of one letter would be a drive.
URL = re.compile(
    r"((?:s3|gs|az|https?)(?=:/)|[a-z][a-z0-9+.-]+(?=://)):/+([^/\\?]*)(.*)", re.I | re.S
)
ARCHIVE = re.compile(r"\.(?:zip|tar|tgz|tar\.gz|tar\.bz2|tar\.xz)(?=[/\\]|$)", re.I)
MAX_NUMBERED = 10**6
NUMBERED = re.compile(r"\{(\d{1,9})\.\.(\d{1,9})\}")
SIBLINGS, SIBLING_BYTES = 128, 2**16


class Places:
    """The hosts and archives that the paths of one dataset lead into.

    The functions below use the current one: inside its `with` while the dataset is opened, and
    later inside its `run`.
    """

    def __init__(self, storage_options: Mapping[str, Any] | None = None) -> None:
        self._options = dict(storage_options or {})
        self._hosts: dict[str, Host] = {}
        self._archives: dict[str, Archive] = {}
        self._opening: _Opening | None = None

    def __enter__(self) -> Self:
        self._opening = opening = _Opening()
        opening.callback(_current.reset, _current.set(self))
        opening.enter_context(ahead.Reads())
        return self

    def __exit__(self, *error: object) -> None:
        assert self._opening
        self._opening.close()
        self._opening, self._options = None, {}  # each host has its own
        for archive in self._archives.values():
            archive.held.clear()

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_opening": None}

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Call a function that turns paths into sources, after the dataset was opened."""
        token = _current.set(self)
        try:
            return function(*arguments)
        finally:
            _current.reset(token)

    def named(self, path: Path) -> str:
        """A user's path, made whole. Only this lets a URL's host be contacted."""
        path = os.fspath(path)
        if ":/" not in path or not (url := URL.match(path)):
            return os.path.abspath(path)
        from .remote import SCHEMES, Host

        scheme, inner = url[1].lower(), url[3]
        user, _, name = url[2].rpartition("@")
        if scheme == "file":
            return os.path.abspath(unquote(urlsplit(path).path))
        if scheme not in SCHEMES or not name:
            raise ValueError(
                f"{scheme}://{name} is not a URL that can be read; those start with "
                f"{', '.join(f'{known}://' for known in SCHEMES)} and a name. Copy the data to "
                "this machine, or make an ow.ByteSource of it"
            )
        if (root := f"{scheme}://{name}") not in self._hosts:
            self._hosts[root] = Host(root, self._options)
        host = self._hosts[root]
        if not host.is_web:
            return f"{root}/{_plain(inner)}".rstrip("/")
        # Credentials are taken out of the path, since that is shown and saved.
        if user:
            host.log_in(*user.partition(":")[::2])
        inner, _, query = inner.partition("#")[0].partition("?")
        inner = _plain(unquote(inner))
        if query:
            host.queries[inner] = query
        return f"{root}/{inner}".rstrip("/")

    def source(self, path: str) -> ByteSource:
        if ":/" not in path and not ARCHIVE.search(path):
            return File(path)
        source = self._source(path)
        if self._opening and source.remote and not path.lower().endswith(IMAGE_SUFFIXES):
            self._read_siblings(path, self._opening)
        return source

    def folder(self, path: str) -> Folder:
        if ":/" not in path and not ARCHIVE.search(path):
            return LocalFolder(path)
        known = self._opening.folders if self._opening else {}
        if path not in known:
            known[path] = self._folder(path)
        return known[path]

    def is_folder(self, path: str) -> bool:
        if inside := self._in_archive(path + "/"):
            return inside[1] in inside[0].folders
        if not self._is_named(path):
            return os.path.isdir(path)
        folder = self.folder(path)
        return bool(folder.suffixes or folder.folders)

    def is_file(self, path: str) -> bool:
        if inside := self._in_archive(path):
            return inside[1] in inside[0].rows
        if not self._is_named(path):
            return os.path.isfile(path)
        from .remote import RemoteFile

        home, _, name = path.rpartition("/")
        listed = self._opening and self._opening.folders.get(home)
        if listed and listed.listed:
            return listed.file(name) == path
        host, inner = self._on_host(path)
        if not inner or (host.is_web and "." not in name and self.is_folder(path)):
            return False
        return RemoteFile(host, inner).exists()

    def matching(self, pattern: str) -> list[str]:
        if numbered := NUMBERED.search(pattern):
            before, after, first = (
                pattern[: numbered.start()],
                pattern[numbered.end() :],
                numbered[1],
            )
            numbers = range(int(first), int(numbered[2]) + 1)
            if len(numbers) > MAX_NUMBERED:
                raise DataError(f"{pattern} is past the limit of {MAX_NUMBERED:,} files")
            return [f"{before}{number:0{len(first)}}{after}" for number in numbers]
        home, name = os.path.split(pattern)
        if not (self._is_named(home) or self._in_archive(home + "/")):
            return sorted(glob.glob(pattern))
        folders = map(self.folder, self.matching(home) if glob.has_magic(home) else [home])
        return sorted(
            folder.prefix + found
            for folder in folders
            for found in [*folder.files(), *(below.name for below in folder.folders)]
            if fnmatch.fnmatchcase(found, name)
        )

    def archive(self, path: str) -> "Archive":
        """The zip or tar at a path, whatever its name."""
        if path not in self._archives:
            file = self._source(path)
            # A remote one is listed anew, since its members hold the credentials.
            listed = _listed.__wrapped__ if file.remote else _listed
            self._archives[path] = listed(file, fingerprint(file))
        return self._archives[path]

    def _source(self, path: str) -> ByteSource:
        if inside := self._in_archive(path):
            return inside[0].member(inside[1], path)
        if not URL.match(path):
            return File(path)
        if not self._is_named(path):
            return _Unnamed(path)
        from .remote import RemoteFile

        return RemoteFile(*self._on_host(path))

    def _folder(self, path: str) -> Folder:
        if inside := self._in_archive(path + "/"):
            from .archives import ArchiveFolder

            return ArchiveFolder(path, *inside, self.folder(os.path.dirname(path)))
        if not self._is_named(path):
            return LocalFolder(path)
        from .remote import RemoteFolder

        return RemoteFolder(*self._on_host(path), self.folder)

    def _in_archive(self, path: str) -> "tuple[Archive, str] | None":
        """The innermost archive that a path leads into, and the rest of the path."""
        for match in reversed(list(ARCHIVE.finditer(path))):
            outer, rest = path[: match.end()], path[match.end() :]
            if rest and (outer in self._archives or self.is_file(outer)):
                return self.archive(outer), _plain(rest)
        return None

    def _is_named(self, path: str) -> bool:
        url = URL.match(path)
        return url is not None and f"{url[1]}://{url[2]}" in self._hosts

    def _on_host(self, path: str) -> "tuple[Host, str]":
        url = URL.match(path)
        assert url
        return self._hosts[f"{url[1]}://{url[2]}"], _plain(url[3])

    def _read_siblings(self, path: str, opening: "_Opening") -> None:
        """Where one label file is read, as a rule the next ones are too."""
        home, suffix = os.path.dirname(path), os.path.splitext(path)[1].lower()
        if (home, suffix) not in opening.siblings:
            folder = self.folder(home) if self._in_archive(path) else opening.folders.get(home)
            if not (folder and suffix):
                return
            paths = folder.paths(suffix)
            opening.siblings[home, suffix] = paths, {each: n for n, each in enumerate(paths)}
        paths, places = opening.siblings[home, suffix]
        place = places.get(path, len(paths))
        self.read_soon(paths[place : place + SIBLINGS], SIBLING_BYTES)

    def read_soon(self, paths: Iterable[str], length: int) -> None:
        """Begin to read the starts of files, while the dataset is being opened."""
        if opening := self._opening:
            for path in paths:
                if path not in opening.begun and (source := self._source(path)).remote:
                    opening.begun.add(path)
                    opening.reads.append(begin(source, 0, length))


class _Unnamed(ByteSource):
    """A file on a host that only a label file names."""

    def __init__(self, url: str) -> None:
        self.name = self.key = self.path = re.sub(r"//[^/]*@", "//", url).partition("?")[0]

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        raise DataError(f"{self.name} is on a host that you did not name; pass it as images=")

    def version(self) -> object:
        return self.read()


class _Opening(contextlib.ExitStack):
    """What is kept only while a dataset is opened."""

    def __init__(self) -> None:
        super().__init__()
        self.folders: dict[str, Folder] = {}
        self.siblings: dict[tuple[str, str], tuple[list[str], dict[str, int]]] = {}
        self.begun: set[str] = set()
        self.reads: deque[ahead.Read] = deque(maxlen=2**12)


_current: contextvars.ContextVar[Places | None] = contextvars.ContextVar("places", default=None)


def current() -> Places:
    return _current.get() or Places()


def absolute(path: Path) -> str:
    """A path or URL that the user gave, made whole. Never for one from a label file."""
    return current().named(path)


def source_at(path: str) -> ByteSource:
    """The file at a path that `absolute` or a folder gave."""
    return current().source(path)


def as_source(file: Path | bytes | bytearray | memoryview | ByteSource) -> ByteSource:
    """What a user gave for a file."""
    if isinstance(file, str | os.PathLike):
        places = current()
        return places.source(places.named(file))
    return file if isinstance(file, ByteSource) else Memory(bytes(file))


def folder_at(path: str) -> Folder:
    return current().folder(path)


def is_folder(path: str) -> bool:
    """An archive is both a file and a folder."""
    return current().is_folder(path)


def is_file(path: str) -> bool:
    return current().is_file(path)


def matching(pattern: str) -> list[str]:
    """The sorted paths that fit a pattern with `*`, `?` or `[...]`, or that {00..12} names."""
    return current().matching(pattern)


@functools.lru_cache(64)
def _listed(file: ByteSource, version: bytes) -> "Archive":
    from .archives import Archive

    return Archive(file)


def _plain(inner: str) -> str:
    """A path below a host or an archive, which cannot lead above it."""
    return posixpath.normpath("/" + inner.replace("\\", "/").lstrip("/"))[1:]
