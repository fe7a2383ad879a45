"""Decoded pixels on disk, shared by any number of processes.

`pixels` only grows, and no byte of it is written twice, so a stretch that was once found sound
stays so while its key follows it. `index` lists the stretches, each with a checksum that a process
tests before it first trusts one. So what a crash, a full disk or a lost file leaves is only a miss.
"""

import contextlib
import functools
import hashlib
import math
import mmap
import os
import shutil
import struct
import sys
import warnings
import weakref
import zlib
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..codecs import Decoded, Shelf
from ..codecs.opening import CACHES
from ..errors import DataError
from ..geometry.matrix import IDENTITY
from ..io.sources import fingerprint
from ..picture.sources import RGB
from ..render import Decoder
from ..render.needs import Need
from . import old_cache

INDEX, PIXELS = "onewarp-v2.index", "onewarp-v2.pixels"
ALIGNMENT = 64
LIBRARIES = "simplejpeg", "pillow", "imagecodecs", "tifffile"  # another release may round otherwise
ENTRY = struct.Struct("<20sQ4I4s6d")  # the fields of `Entry`
RECORD = ENTRY.size + 4  # with a checksum of its own


class Entry(NamedTuple):
    key: bytes
    start: int
    checksum: int
    shape: tuple[int, ...]
    dtype: np.dtype
    matrix: tuple[float, ...]  # its first two rows

    def packed(self) -> bytes:
        shape = (*self.shape, 0)[:3]  # words have no third axis
        record = ENTRY.pack(*self[:3], *shape, self.dtype.str.encode(), *self.matrix)
        return record + zlib.crc32(record).to_bytes(4)


def prepare(folder: str | os.PathLike[str], limit: int | None) -> tuple[Path, int]:
    """The folder, made; and the limit, by default half of the disk space that it could take."""
    folder = Path(folder).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / INDEX).exists():
        with contextlib.suppress(OSError):  # nothing can be found in it any more
            (folder / PIXELS).unlink()
    if limit is None:
        used = sum(file.stat().st_size for file in folder.glob("onewarp-v*.pixels"))
        limit = (shutil.disk_usage(folder).free + used) // 2
    return folder, limit


class CachingDecoder(Decoder):
    """Looks in a folder before it decodes, and adds whole images to it while they fit."""

    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__()
        self._old = old_cache.OldCache(folder)
        self._shelf = DiskShelf(folder, limit - self._old.bytes)
        CACHES.add(self._shelf)

    def read(self, need: Need, whole: bool = False, shelf: Shelf | None = None) -> Decoded:
        source = need.source
        # With its size and bands in the key, a hit means that the file was found to have them.
        (height, width), bands, version = source.size, source.bands, fingerprint(source.file)
        shown = source.exif, height, width, bands.channels, need.reduce
        key = version + b"%d %d %d %d %d " % shown + bands.dtype.str.encode()
        if found := self._shelf.get(key) or self._old.get(need):
            return found
        pixel = 4 if bands == RGB else bands.channels * bands.dtype.itemsize
        if not self._shelf.has_room(height * width // need.reduce**2 * pixel):
            return self.decode(need, whole, shelf)
        try:
            decoded = self.decode(need, whole=True)
        except DataError:
            if whole:
                raise
            return self.decode(need)  # the damage may lie outside what is needed
        if fingerprint(source.file) == version:  # or it was edited meanwhile
            self._shelf.put(key, decoded)
        return decoded

    def holds(self, pixels: np.ndarray) -> bool:
        return type(pixels.base) is mmap.mmap or super().holds(pixels)

    def blocks_shelf(self, need: Need) -> Shelf | None:
        return self._shelf


class DiskShelf:
    """A cache folder. Trouble with its files costs time and one warning, and nothing else."""

    def __init__(self, folder: Path, limit: int) -> None:
        from importlib import metadata  # a tenth of the time of importing onewarp

        self.folder, self.limit, self._writing = folder, limit, True
        self._libraries = ascii([metadata.version(library) for library in LIBRARIES]).encode()
        self._files: _Files | None = None

    def get(self, key: Hashable) -> Decoded | None:
        try:
            return self._opened().get(self._digest(key))
        except OSError as error:
            self._stop_writing(error)
            return None

    def has_room(self, size: int) -> bool:
        return self._writing and self._files is not None and self._files.used + size <= self.limit

    def put(self, key: Hashable, decoded: Decoded) -> None:
        try:
            if self.has_room(decoded.pixels.nbytes):
                self._opened().put(self._digest(key), decoded, self.limit)
        except OSError as error:
            self._stop_writing(error)

    def _opened(self) -> "_Files":
        if self._files is None or self._files.pid != os.getpid():
            self._files = _Files(self.folder)
        return self._files

    def _digest(self, key: Hashable) -> bytes:
        spelled = key if type(key) is bytes else ascii(key).encode()
        return hashlib.sha256(self._libraries + spelled).digest()[:20]

    def _stop_writing(self, error: OSError) -> None:
        if self._writing:
            message = f"the cache in {self.folder} takes no more images: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        self._writing = False


class _Files:
    """One process's view of the two files."""

    def __init__(self, folder: Path) -> None:
        self.pid = os.getpid()
        with contextlib.ExitStack() as files:
            self._index = files.enter_context(open(folder / INDEX, "a+b", buffering=0))
            self._pixels = files.enter_context(open(folder / PIXELS, "a+b", buffering=0))
            weakref.finalize(self, files.pop_all().close)
        self._records: dict[bytes, bytes] = {}  # the latest for each key
        self._trusted: dict[bytes, bytes] = {}
        self._read = 0  # bytes of the index
        self._length = 0  # of the pixels, when last asked
        self._mapped: mmap.mmap | bytes = b""

    @property
    def used(self) -> int:
        """What the files take once they have room for another entry."""
        return self._length + 2 * ALIGNMENT + self._read + RECORD

    def get(self, key: bytes) -> Decoded | None:
        if not (trusted := self._trusted.get(key)):
            self._catch_up()
        self._length = self._pixels.seek(0, os.SEEK_END)
        record = trusted or self._records.get(key)
        if record is None:
            return None
        _, start, checksum, height, width, bands, code, *rows = ENTRY.unpack_from(record)
        dtype, shape = _dtype(code), (height, width, bands) if bands else (height, width)
        end = start + dtype.itemsize * math.prod(shape)
        if end + len(key) > self._length:
            return None
        if end + len(key) > len(self._mapped):
            self._mapped = mmap.mmap(self._pixels.fileno(), 0, access=mmap.ACCESS_WRITE)
        if self._mapped[end : end + len(key)] != key:  # someone has cut the file
            self._trusted.pop(key, None)
            return None
        pixels = np.ndarray(shape, dtype, self._mapped, start)
        if not trusted:
            if _checksum(pixels.reshape(-1).view(np.uint8)) != checksum:
                return None
            self._trusted[key] = record
        matrix = (*rows, 0.0, 0.0, 1.0)
        return Decoded(pixels, IDENTITY if matrix == IDENTITY else matrix)

    def put(self, key: bytes, decoded: Decoded, limit: int) -> None:
        pixels = decoded.pixels
        content = pixels.reshape(-1).view(np.uint8)
        checksum = _checksum(content)
        with _locked(self._pixels):
            if self.get(key) or self.used + len(content) > limit:
                return
            gap = bytes(-self._length % ALIGNMENT)
            start = self._length + len(gap)
            entry = Entry(key, start, checksum, pixels.shape, pixels.dtype, decoded.matrix[:6])
            try:
                _write(self._pixels, gap)
                _write(self._pixels, content.data)
                _write(self._pixels, key)
            except OSError:
                self._pixels.truncate(self._length)  # give a full disk its room back
                raise
            torn = bytes(-self._index.seek(0, os.SEEK_END) % RECORD)
            _write(self._index, torn + entry.packed())
        self._trusted[key], self._length = entry.packed(), start + len(content) + len(key)

    def _catch_up(self) -> None:
        self._index.seek(self._read)
        new = self._index.read()
        for at in range(0, len(new) - RECORD + 1, RECORD):
            record = new[at : at + RECORD]
            if zlib.crc32(record[: ENTRY.size]).to_bytes(4) == record[ENTRY.size :]:
                self._records[record[:20]] = record
            self._read += RECORD


@functools.cache
def _dtype(code: bytes) -> np.dtype:
    return np.dtype(code.rstrip(b"\0").decode())


def _checksum(content: np.ndarray) -> int:
    import imagecodecs  # whose CRC is several times as quick as zlib's

    return imagecodecs.deflate_crc32(content.data)  # type: ignore[arg-type]


def _write(file: BinaryIO, data: bytes | memoryview) -> None:
    while data:
        data = data[file.write(data) :]


@contextlib.contextmanager
def _locked(file: BinaryIO) -> Iterator[None]:
    if sys.platform == "win32":
        import msvcrt

        # On one byte that no pixel reaches, because Windows keeps readers out of what is locked.
        file.seek(2**43)
        msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
        try:
            yield
        finally:
            file.seek(2**43)
            msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX)  # unlike `lockf`, it also parts two loaders of a process
        try:
            yield
        finally:
            fcntl.flock(file, fcntl.LOCK_UN)
