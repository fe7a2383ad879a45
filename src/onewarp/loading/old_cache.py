"""A cache of version 1, read in place and never written.

It holds every file as 8-bit RGB with alpha dropped, so it serves only those that still look so.
"""

import contextlib
import functools
import hashlib
import math
import mmap
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import PIL
import simplejpeg

from ..codecs import Decoded, open_image
from ..codecs.jpeg import JpegFile
from ..geometry.matrix import IDENTITY
from ..io.sources import fetch
from ..picture.sources import RGB
from ..render.needs import Need

INDEX, PIXELS = "onewarp-v1.index", "onewarp-v1.pixels"
# The key; height, width and checksum; the matrix; and a checksum of all that. Each record owns the
# next stretch of the pixels.
RECORD = struct.Struct("<20s3I6f4x4s")
LIGHT = 0.12  # bytes a pixel


class OldCache:
    def __init__(self, folder: Path) -> None:
        self.folder, self.bytes = folder, 0
        with contextlib.suppress(OSError):
            self.bytes = sum((folder / name).stat().st_size for name in (INDEX, PIXELS))
        self._trusted: set[bytes] = set()

    def get(self, need: Need) -> Decoded | None:
        if not self.bytes:
            return None
        stretches, words = self._contents
        if (key := _key(need)) not in stretches:
            return None
        start, (_, height, width, checksum, *numbers, _) = stretches[key]
        pixels = words[start : start + height * width]
        if len(pixels) < height * width:
            return None
        pixels = pixels.reshape(height, width)
        if key not in self._trusted:
            if not _is_shown_as_before(need) or not self._is_written(start + pixels.size):
                return None
            if zlib.crc32(pixels.sum(1, np.uint32)) != checksum:
                return None
            self._trusted.add(key)
        matrix = (*numbers, 0.0, 0.0, 1.0)
        return Decoded(pixels, IDENTITY if matrix == IDENTITY else matrix)

    def _is_written(self, end: int) -> bool:
        """Touching an unwritten page of a full RAM disk is a bus error; reading it is not."""
        with contextlib.suppress(OSError), open(self.folder / PIXELS, "rb", buffering=0) as file:
            file.seek(4 * end - 1)
            return file.read(1) == b"\xff"
        return False

    @functools.cached_property
    def _contents(self) -> tuple[dict[bytes, tuple[int, tuple]], np.ndarray]:
        try:
            index = (self.folder / INDEX).read_bytes()
            with open(self.folder / PIXELS, "r+b") as file:
                mapped = mmap.mmap(file.fileno(), 0)  # read-only arrays take kernels of their own
        except (OSError, ValueError):
            return {}, np.empty(0, np.uint32)
        stretches, start = dict[bytes, tuple[int, tuple]](), 0
        for at in range(0, len(index) - RECORD.size + 1, RECORD.size):
            key, height, width, *_, checksum = record = RECORD.unpack_from(index, at)
            sound = zlib.crc32(index[at : at + RECORD.size - 4]).to_bytes(4) == checksum
            if sound and key not in stretches:
                stretches[key] = start, record
                start += -(-height * width // 16) * 16
        return stretches, np.frombuffer(mapped, np.uint32, len(mapped) // 4)


def _is_shown_as_before(need: Need) -> bool:
    """A TIFF was turned by other rules, and its pages dropped. A progressive JPEG was reduced
    from all its scans, and a light one by the library."""
    image = open_image(need.source, header_only=True)
    if isinstance(image, JpegFile) and need.reduce > 1:
        is_light = need.source.file.length() <= LIGHT * math.prod(image.header.size)
        if is_light or not image.baseline:
            return False
    header, tiff = image.header, fetch(need.source.file, 0, 2) in (b"II", b"MM")
    return header.bands == RGB and not (header.transparent or tiff)


def _key(need: Need) -> bytes:
    source = need.source
    content: object
    if source.path and isinstance(version := source.file.version(), tuple):
        record = re.search(r" \(the record at byte (\d+)\)$", source.name)
        content = (source.path, record and int(record[1]), source.exif), *version
    else:
        content = hashlib.sha256(fetch(source.file)).digest()
    decoders = simplejpeg.__version__, PIL.__version__
    known = content, source.exif, *map(int, source.size), need.reduce, decoders
    return hashlib.blake2b(ascii(known).encode(), digest_size=20).digest()
