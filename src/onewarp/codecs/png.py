"""PNG. Libraries spend most of their time in zlib and in undoing Paeth's filter, so the usual
file is inflated by libdeflate and unfiltered here. Any other is a library's."""

import struct
import zlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..io.sources import ByteSource, fingerprint
from .base import Decoded, Header, ImageFile, Request, Shelf, UnusualFile, judged
from .exif import orientation_in
from .pillow import pillow_pixels, pillow_values
from .png_filters import WIDEST, unfilter
from .showing import over_white, shown, shown_bands

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHUNK = struct.Struct(">I4s")
GRAY, COLOR, PALETTE, GRAY_ALPHA, COLOR_ALPHA = 0, 2, 3, 4, 6
STORED_BANDS = {GRAY: 1, COLOR: 3, PALETTE: 1, GRAY_ALPHA: 2, COLOR_ALPHA: 4}
BAND = 128  # rows from one mark to the next
FED = 2**15  # bytes that zlib is given at once
INFLATER_BYTES = 40_000 + FED


class Mark(NamedTuple):
    """All that it takes to go on from the start of a row."""

    inflater: Any
    at: int  # how many of the packed bytes it has read
    above: np.ndarray


class Marks(NamedTuple):
    each: list[Mark]  # none for a file that is not sound
    nbytes: int


class PngFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        self.chunks: dict[bytes, bytes] = {}
        self.start = len(SIGNATURE)  # of the first chunk of pixels, in the end
        try:
            while (chunk := CHUNK.unpack_from(data, self.start))[1] != b"IDAT":
                length, kind = chunk
                self.chunks.setdefault(kind, data[self.start + 8 : self.start + 8 + length])
                self.start += length + 12
            width, height, self.bits, self.kind, self.interlaced = struct.unpack(
                ">IIBBxxB", self.chunks[b"IHDR"]
            )
            self.stored_bands = STORED_BANDS[self.kind]
        except (struct.error, KeyError):
            raise UnusualFile from None
        if not (width and height) or (self.bits == 16 and self.kind == PALETTE):
            raise UnusualFile
        self.step = self.stored_bands * self.bits // 8  # the bytes of a pixel
        self.row = width * self.step
        self.alpha = self.kind in (GRAY_ALPHA, COLOR_ALPHA)
        dtype = np.dtype(np.uint16 if self.bits == 16 else np.uint8)
        bands = shown_bands(self.stored_bands - self.alpha, dtype)
        orientation = orientation_in(self.chunks[b"eXIf"]) if b"eXIf" in self.chunks else 1
        transparent = self.alpha or b"tRNS" in self.chunks
        if transparent and bands.channels == 1 and not self.alpha:
            # A deep band holds measurements, and its clear value is GDAL's way to say nodata.
            bands = bands._replace(nodata=float(int.from_bytes(self.chunks.pop(b"tRNS"))))
        self.header = Header((height, width), orientation, bands, transparent)

    def decode(self, request: Request) -> Decoded:
        if request.shelf and (band := self._band(request, request.shelf)) is not None:
            return Decoded(band)
        values = self._unfiltered(request)
        if values is None and self.bits != 16:
            return Decoded(pillow_pixels(self.data, self.file.name))
        return Decoded(self._shown(self._by_libpng() if values is None else values))

    def values(self) -> np.ndarray:
        values = self._unfiltered(Request((0, 0, *self.header.size[::-1])))
        if values is not None:
            return values
        return self._by_libpng() if self.bits == 16 else pillow_values(self.data, self.file.name)

    def _shown(self, values: np.ndarray) -> np.ndarray:
        clear = self.chunks.get(b"tRNS", b"")
        if self.kind == PALETTE:
            return _palette(self.chunks.get(b"PLTE", b""), clear).take(values[..., 0])
        if len(clear) == 2 * self.stored_bands and not self.alpha:  # one colour is clear
            values[(values == np.frombuffer(clear, ">u2")).all(2)] = np.iinfo(values.dtype).max
        return shown(values, self.alpha)

    def _by_libpng(self) -> np.ndarray:
        import imagecodecs

        with judged(self.file.name):
            return np.atleast_3d(imagecodecs.png_decode(self.data))[..., : self.stored_bands]

    def _unfiltered(self, request: Request) -> np.ndarray | None:
        """None for a file that is not of the usual kind, or not sound."""
        import imagecodecs

        if self.interlaced or self.bits not in (8, 16):
            return None
        height = self.header.size[0]
        filtered = request.allocate((height * (self.row + 1) + WIDEST,), np.uint8)
        try:
            packed = b"".join(self._packed())
            inflated = imagecodecs.deflate_decode(packed, out=filtered[:-WIDEST].data)
        except (RuntimeError, struct.error):
            return None
        if len(inflated) != height * (self.row + 1):
            return None
        rows = self._rows(filtered, height, 0, request)
        return None if rows is None else self._as_values(rows)

    def _rows(
        self, filtered: np.ndarray, count: int, above: np.ndarray | int, request: Request
    ) -> np.ndarray | None:
        """The bytes of `count` rows, from the row above them."""
        rows = request.allocate(((count + 1) * self.row + 2 * WIDEST,), np.uint8)
        rows[: self.row] = above
        if not unfilter(filtered, rows, count, self.row, self.step):
            return None
        return rows[self.row + WIDEST : -WIDEST].reshape(count, self.row)

    def _as_values(self, rows: np.ndarray) -> np.ndarray:
        values = rows.view(">u2").astype(np.uint16) if self.bits == 16 else rows
        return values.reshape(len(rows), -1, self.stored_bands)

    def _packed(self) -> Iterator[memoryview]:
        at, data = self.start, memoryview(self.data)
        while (chunk := CHUNK.unpack_from(data, at))[1] == b"IDAT":
            yield data[at + 8 : at + 8 + chunk[0]]
            at += chunk[0] + 12

    def _band(self, request: Request, shelf: Shelf) -> np.ndarray | None:
        """The image, of which only the rows in the region are filled.

        The first time it is read through, and zlib's state is noted every BAND rows.
        """
        height, (_, top, _, bottom) = self.header.size[0], request.region
        if self.interlaced or self.bits not in (8, 16) or 2 * (bottom - top + BAND) > height:
            return None
        key = fingerprint(self.file), len(self.data), "marks"
        if (marks := shelf.get(key)) is None:
            each = self._marked(request)
            shelf.put(key, marks := Marks(each, (len(each) + 1) * (INFLATER_BYTES + self.row)))
        if not marks.each:
            return None
        rows, _ = self._after(marks.each[top // BAND], bottom - top // BAND * BAND, request)
        band = self._shown(self._as_values(rows[top % BAND :]))
        image = request.allocate((height, *band.shape[1:]), band.dtype)
        image[top:bottom] = band
        return image

    def _marked(self, request: Request) -> list[Mark]:
        height, marks = self.header.size[0], [Mark(zlib.decompressobj(), 0, np.zeros(1, np.uint8))]
        try:
            for top in range(0, height, BAND):
                marks.append(self._after(marks[-1], min(BAND, height - top), request)[1])
            inflater, at, _ = marks.pop()
            for piece in self._pieces(at):  # the checksum
                inflater.decompress(piece, 1)
        except (zlib.error, struct.error, ValueError):
            return []
        return marks if inflater.eof else []

    def _after(self, mark: Mark, count: int, request: Request) -> tuple[np.ndarray, Mark]:
        """The bytes of `count` rows from a mark on, and the mark after them."""
        length, filled = count * (self.row + 1), 0
        filtered = request.allocate((length + WIDEST,), np.uint8)
        inflater, at = mark.inflater.copy(), mark.at
        for piece in self._pieces(at):
            part = inflater.decompress(piece, length - filled)
            filtered.data[filled : filled + len(part)] = part
            filled, at = filled + len(part), at + len(piece) - len(inflater.unconsumed_tail)
            if filled == length:
                break
        rows = self._rows(filtered, count, mark.above, request) if filled == length else None
        if rows is None:
            raise ValueError("it is not sound")
        return rows, Mark(inflater, at, rows[-1].copy())

    def _pieces(self, at: int) -> Iterator[memoryview]:
        """The packed bytes, from one of them on."""
        for chunk in self._packed():
            for start in range(at, len(chunk), FED):
                yield chunk[start : start + FED]
            at = max(at - len(chunk), 0)


def _palette(colors: bytes, alphas: bytes) -> np.ndarray:
    """Each index's colour, as a word."""
    table = np.empty((1, 256, 4), np.uint8)
    table[0, :, :3] = np.frombuffer(colors[:768].ljust(768, b"\0"), np.uint8).reshape(256, 3)
    table[0, :, 3] = np.frombuffer(alphas[:256].ljust(256, b"\xff"), np.uint8)
    if alphas:
        table[..., :3] = over_white(table)
    return table.view(np.uint32).ravel()
