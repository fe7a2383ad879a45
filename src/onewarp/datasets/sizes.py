"""Measuring the images of a dataset whose labels give no sizes, and remembering what was found."""

import contextlib
import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ..errors import DataError
from ..geometry.size import Size
from ..io.sources import File
from ..io.writing import replacing
from .stores import Files, Store, measured

FORMAT = "sizes-1"
FEWEST = 1000  # images; fewer are measured in no time
MOST_FOLDERS = 64
# By an image's name: its length, its two times of change, its height and its width.
Known = dict[str, tuple[int, int, int, int, int]]


def measure_all(images: Store, rows: Sequence[int]) -> list[Size | DataError]:
    """A local file that has not changed since it was last measured is not opened again."""
    local = type(images) is Files and rows and type(images.encoded(0, (0, 0)).file) is File
    if not isinstance(images, Files) or not local or len(rows) < FEWEST:
        return [measured(images, row) for row in rows]
    path = _place(images)
    known, found, changed = _load(path), list[Size | DataError](), False
    for row in rows:
        name = images.names[row]
        try:
            status = os.stat(images.root + name)
            version = status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except (OSError, ValueError):
            version = -1, 0, 0
        if (entry := known.get(name)) and entry[:3] == version:
            found.append(entry[3:])
            continue
        found.append(size := measured(images, row))
        if isinstance(size, tuple) and version[0] >= 0 and name.isprintable():
            known[name], changed = (*version, *size), True
    if changed:
        _save(path, known)
    return found


def _place(images: Files) -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    digest = hashlib.sha256(ascii((images.root, images.exif)).encode()).hexdigest()[:32]
    return Path(home, "onewarp", FORMAT, digest)


def _load(path: Path) -> Known:
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        content = path.read_bytes()
        if content[:32] == hashlib.sha256(content[32:]).digest():
            return msgspec.msgpack.decode(content[32:], type=Known)
    return {}


def _save(path: Path, known: Known) -> None:
    """Without a place to write, the images are measured each time."""
    with contextlib.suppress(OSError, OverflowError):
        path.parent.mkdir(parents=True, exist_ok=True)
        content = msgspec.msgpack.encode(known)
        with replacing(path) as file:
            file.write(hashlib.sha256(content).digest() + content)
        for old in sorted(path.parent.iterdir(), key=os.path.getmtime)[:-MOST_FOLDERS]:
            old.unlink()
