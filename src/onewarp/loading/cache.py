"""Decoded pixels on disk, shared by any number of processes.

`index` is a list of claims, and each claim owns the next stretch of `pixels`. A claim holds a
checksum, which a process tests before it first trusts the stretch. So whatever a crash or a full
disk left unwritten is only a miss, and the same bytes are later written to the same place.
"""

import contextlib
import hashlib
import mmap
import os
import shutil
import struct
import sys
import warnings
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL
import simplejpeg

from ..geometry.matrix import IDENTITY
from ..io.sources import fingerprint
from ..render import Decoder
from ..render.decoder import Decoded
from ..render.needs import Need

INDEX, PIXELS = "onewarp-v1.index", "onewarp-v1.pixels"
CLAIM = struct.Struct("<20s3I6f4x")  # the key; height, width and checksum; the matrix
RECORD = CLAIM.size + 4  # with a checksum of its own
DECODERS = simplejpeg.__version__, PIL.__version__


def prepare(folder: str | os.PathLike[str], limit: int | None) -> tuple[Path, int]:
    """The folder, made; and the limit, by default half of the disk space that it could take."""
    folder = Path(folder).expanduser().absolute()
    folder.mkdir(parents=True, exist_ok=True)
    if limit is None:
        used = (folder / PIXELS).stat().st_size if (folder / PIXELS).exists() else 0
        limit = (shutil.disk_usage(folder).free + used) // 2
    return folder, limit


class CachingDecoder(Decoder):
    """Looks in a folder before it decodes, and adds whole images to it while they fit."""

    def __init__(self, folder: Path, limit: int) -> None:
        super().__init__()
        self.folder, self.limit = folder, limit
        self._store: Store | None = None
        self._writing = True

    def decode(self, need: Need, whole: bool = False) -> Decoded:
        key, store = _key(need), None
        try:
            if not self._store or self._store.pid != os.getpid():
                self._store = Store(self.folder, self.limit)
            store = self._store
            if found := store.get(key):
                return found
        except OSError as error:
            self._stop_writing(error)
        height, width = (-(-side // need.reduce) for side in need.source.size)
        if not (store and self._writing and store.has_room(key, 4 * height * width)):
            return super().decode(need, whole)
        decoded = super().decode(need, whole=True)
        try:
            store.put(key, decoded)
        except OSError as error:
            self._stop_writing(error)
        return decoded

    def _stop_writing(self, error: OSError) -> None:
        if self._writing:
            message = f"the cache in {self.folder} takes no more images: {error}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        self._writing = False


class Store:
    """One process's view of a cache folder."""

    def __init__(self, folder: Path, limit: int) -> None:
        self.limit, self.pid = limit, os.getpid()
        with contextlib.ExitStack() as files:
            self._index = files.enter_context(open(folder / INDEX, "a+b", buffering=0))
            (folder / PIXELS).open("ab").close()
            self._pixels = files.enter_context(open(folder / PIXELS, "r+b", buffering=0))
            weakref.finalize(self, files.pop_all().close)
        self._claims: dict[bytes, tuple[int, bytes]] = {}  # where its pixels start, and the claim
        self._trusted: set[int] = set()
        self._read, self._end = 0, 0  # bytes of the index that were read, and of pixels claimed
        self._words = np.empty(0, np.uint32)

    def get(self, key: bytes) -> Decoded | None:
        if key not in self._claims:
            self._catch_up()
            if key not in self._claims:
                return None
        start, claim = self._claims[key]
        _, height, width, checksum, *numbers = CLAIM.unpack(claim)
        end = start + 4 * height * width
        if start not in self._trusted:
            # Touching an unwritten page of a full RAM disk is a bus error; reading it is not.
            self._pixels.seek(end - 1)
            if self._pixels.read(1) in (b"", b"\0"):
                return None
        if end > self._words.nbytes:
            mapped = mmap.mmap(self._pixels.fileno(), 0)
            self._words = np.frombuffer(mapped, np.uint32, len(mapped) // 4)
        words = self._words[start // 4 : end // 4].reshape(height, width)
        if start not in self._trusted and _checksum(words) != checksum:
            return None
        self._trusted.add(start)
        matrix = (*numbers, 0.0, 0.0, 1.0)
        return Decoded(words, IDENTITY if matrix == IDENTITY else matrix)

    def has_room(self, key: bytes, size: int) -> bool:
        start = self._claims[key][0] if key in self._claims else self._end
        return start + size + self._read + RECORD <= self.limit

    def put(self, key: bytes, decoded: Decoded) -> None:
        words = np.ascontiguousarray(decoded.words)
        claim = CLAIM.pack(key, *words.shape, _checksum(words), *decoded.matrix[:6])
        with _locked(self._index):
            self._catch_up()
            if not self.has_room(key, words.nbytes):
                return
            if key not in self._claims:
                torn = bytes(-self._index.seek(0, os.SEEK_END) % RECORD)
                _write(self._index, torn + claim + zlib.crc32(claim).to_bytes(4))
        self._catch_up()
        start, claimed = self._claims.get(key, (0, b""))
        if claimed == claim:
            self._pixels.seek(start)
            _write(self._pixels, words.data.cast("B"))
            self._trusted.add(start)

    def _catch_up(self) -> None:
        self._index.seek(self._read)
        new = self._index.read()
        for at in range(0, len(new) - RECORD + 1, RECORD):
            claim, checksum = new[at : at + CLAIM.size], new[at + CLAIM.size : at + RECORD]
            key, height, width, *_ = CLAIM.unpack(claim)
            if zlib.crc32(claim).to_bytes(4) == checksum and key not in self._claims:
                self._claims[key] = self._end, claim
                self._end += -(-4 * height * width // 64) * 64
            self._read += RECORD


def _key(need: Need) -> bytes:
    """With the declared size in it, a hit means that the file was once found to have that size."""
    source = need.source
    known = fingerprint(source.file), source.exif, *map(int, source.size), need.reduce, DECODERS
    return hashlib.blake2b(ascii(known).encode(), digest_size=20).digest()


def _checksum(words: np.ndarray) -> int:
    """Of the rows' sums, which takes a tenth as long as one of every byte."""
    return zlib.crc32(words.sum(1, np.uint32))


def _write(file: BinaryIO, data: bytes | memoryview) -> None:
    while data:
        data = data[file.write(data) :]


@contextlib.contextmanager
def _locked(file: BinaryIO) -> Iterator[None]:
    """A lock on one byte far past the end, because Windows keeps readers out of what is locked."""
    if sys.platform == "win32":
        from msvcrt import LK_LOCK as LOCK
        from msvcrt import LK_UNLCK as UNLOCK
        from msvcrt import locking as lock
    else:
        lock, LOCK, UNLOCK = os.lockf, os.F_LOCK, os.F_ULOCK
    file.seek(2**31 - 2)
    lock(file.fileno(), LOCK, 1)
    try:
        yield
    finally:
        file.seek(2**31 - 2)
        lock(file.fileno(), UNLOCK, 1)
