"""A JPEG's header, and the quickest way to its pixels that serves."""

import contextlib
import struct

import numpy as np
import simplejpeg

from ...errors import DataError
from ...geometry.matrix import scaling
from ...io.sources import ByteSource, fingerprint
from ...kernels.jit import is_awaited
from ...kernels.simd import LANES
from ..base import Decoded, Header, ImageFile, Request, Shelf, UnusualFile, damaged
from ..exif import orientation_in
from ..pillow import pillow_pixels, pillow_values
from .progressive import first_scans
from .scan import decode_scan, decode_units
from .tables import SCAN, find_tables

FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
LAST_SEQUENTIAL, EXIF = 0xC1, 0xE1
# Chroma is interpolated from the next row of blocks, so the last rows decoded can differ from
# those of a full decode. With this many to spare, a result never depends on where we stopped.
SPARE_ROWS = 32
NO_MARKS = np.zeros((0, 5), np.int64)


class JpegFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        self.file, self.data = file, data
        self.segments: list[tuple[int, int, int]] = []  # each marker, and its content's extent
        at, frame, orientation, last = 2, 0, 0, len(data) - 10
        while 0 <= at < last:
            marker = data[at + 1]
            if data[at] != 0xFF or marker in (0x00, 0xFF):  # stray bytes and filler
                at = data.find(b"\xff", at + 1)
                continue
            end = at + 2 + (data[at + 2] << 8 | data[at + 3])
            self.segments.append((marker, at + 4, end))
            if marker == SCAN and frame:
                bits, height, width, channels = struct.unpack_from(">BHHB", data, frame + 4)
                if not (bits == 8 and channels in (1, 3) and height and width and end < len(data)):
                    break
                self.header = Header((height, width), orientation or 1)
                self.baseline = data[frame + 1] <= LAST_SEQUENTIAL
                return
            if marker in FRAMES:
                frame = at
            elif marker == EXIF and not orientation and data[at + 4 : at + 10] == b"Exif\0\0":
                orientation = orientation_in(data[at + 4 : end])
            at = end
        raise UnusualFile

    def decode(self, request: Request) -> Decoded:
        # In a tiny image several scales give one size, and the library might take any of them.
        reduce = min(request.reduce, 8) if min(self.header.size) >= 16 else 1
        words = None
        if self.baseline and reduce == 1 and is_awaited(decode_units):
            with contextlib.suppress(DataError):  # it reads a few rows more than ours would
                words = self.by_libjpeg(request, reduce)
        if words is None and self.baseline:
            words = self.by_our_decoder(request, reduce)
        if words is None:
            words = self.by_libjpeg(request, reduce)
        if words is None:
            return Decoded(pillow_pixels(self.data, self.file.name))
        return Decoded(words, scaling(reduce, reduce)) if reduce > 1 else Decoded(words)

    def values(self) -> np.ndarray:
        return pillow_values(self.data, self.file.name)

    def without_exif(self) -> bytes:
        """The file, for a decoder that would turn it."""
        data, parts, at = memoryview(self.data), [], 0
        for marker, start, end in self.segments:
            if marker == EXIF:
                parts.append(data[at : start - 4])
                at = end
        return b"".join([*parts, data[at:]]) if parts else self.data

    def by_our_decoder(self, request: Request, reduce: int) -> np.ndarray | None:
        """Words of which those in the region are filled; None if the file is odd.

        Each is the mean of `reduce` x `reduce` pixels, which is not bit for bit the library's.
        """
        height, width = self.header.size
        shape = -(-height // reduce), -(-width // reduce)
        tables = find_tables(self.data, self.segments)
        if tables is None or shape[1] < LANES:
            return None
        words = request.allocate(shape, np.uint32)
        layout = [height, width, *request.region, reduce, self.segments[-1][2], *tables]
        marks = self._marks(request.shelf) if request.shelf else NO_MARKS
        return words if decode_scan(self.data, layout, marks, words) else None

    def _marks(self, shelf: Shelf) -> np.ndarray:
        """Where its rows start, so that the next window need not read those above it."""
        key = fingerprint(self.file), len(self.data), "marks"
        if (marks := shelf.get(key)) is None:
            shelf.put(key, marks := np.zeros((-(-self.header.size[0] // 8), 5), np.int64))
        return marks

    def by_libjpeg(self, request: Request, reduce: int) -> np.ndarray | None:
        """None if the file is so odd that Pillow should try."""
        height, rows = self.header.size[0], (request.region[3] + SPARE_ROWS) // 16 * 16
        # A file with no end may be cut off, and only a full decode would notice.
        ends = self.data.rfind(b"\xff\xd9", self.segments[-1][2]) >= 0
        if self.baseline and rows < height and ends:
            top = self._rows_by_libjpeg(self._claiming(rows), request, reduce, rows)
            if top is not None:
                return top
        if not self.baseline and reduce > 1:
            shorter = first_scans(self.data, self.segments, reduce)
            with contextlib.suppress(DataError):  # the whole file is the judge of damage
                words = self._rows_by_libjpeg(shorter, request, reduce, height) if shorter else None
                if words is not None:
                    return words
        return self._rows_by_libjpeg(self._claiming(height), request, reduce, height)

    def _rows_by_libjpeg(
        self, data: bytes, request: Request, reduce: int, rows: int
    ) -> np.ndarray | None:
        shape = -(-rows // reduce), -(-self.header.size[1] // reduce)
        words = request.allocate(shape, np.uint32)
        words[-1, -1] = 0  # decoding sets the fourth byte, which shows that it reached the end
        height, width = shape if reduce > 1 else (0, 0)
        buffer = words.view(np.uint8)
        try:
            simplejpeg.decode_jpeg(data, "RGBX", min_height=height, min_width=width, buffer=buffer)
        except ValueError as error:  # whose text is all that tells its warnings apart
            if "extraneous bytes" in str(error):
                return words if words[-1, -1] else None
            if "Corrupt" in str(error) or "Premature" in str(error):
                raise damaged(self.file.name, f"it is cut off or damaged: {error}") from None
            return None
        return words

    def _claiming(self, rows: int) -> bytes:
        """The file with a height of `rows`, at which the library stops; and without stray bytes
        in its header, since it reports only its first complaint."""
        data, parts = memoryview(self.data), [b"\xff\xd8"]
        for marker, start, end in self.segments:
            segment = bytes(data[start - 4 : end])
            if marker in FRAMES:
                segment = segment[:5] + rows.to_bytes(2) + segment[7:]
            parts.append(segment)
        return b"".join([*parts, data[self.segments[-1][2] :]])
