"""PNG. Libraries spend most of their time in zlib and in undoing Paeth's filter, so the usual
file is inflated by libdeflate and unfiltered here. Any other is a library's."""

import struct

import numpy as np

from ..io.sources import ByteSource
from ..kernels.jit import kernel
from ..kernels.simd import Cell, Lanes, Memory, steps, vector
from .base import Decoded, Header, ImageFile, Request, UnusualFile, judged
from .exif import orientation_in
from .pillow import pillow_pixels, pillow_values
from .showing import over_white, shown, shown_bands

SIGNATURE = b"\x89PNG\r\n\x1a\n"
CHUNK = struct.Struct(">I4s")
GRAY, COLOR, PALETTE, GRAY_ALPHA, COLOR_ALPHA = 0, 2, 3, 4, 6
STORED_BANDS = {GRAY: 1, COLOR: 3, PALETTE: 1, GRAY_ALPHA: 2, COLOR_ALPHA: 4}
NONE, SUB, UP, AVERAGE, PAETH = range(5)
WIDEST = 8  # bytes of a pixel; so many are worked on at once, whatever its width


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
        (height, width), step = self.header.size, self.stored_bands * self.bits // 8
        row = width * step
        filtered = request.allocate((height * (row + 1) + WIDEST,), np.uint8)
        try:
            inflated = imagecodecs.deflate_decode(self._packed(), out=filtered[:-WIDEST])
        except (RuntimeError, struct.error):
            return None
        # A row of zeros lies above the first.
        rows = request.allocate(((height + 1) * row + 2 * WIDEST,), np.uint8)
        if len(inflated) != height * (row + 1) or not _unfilter(filtered, rows, height, row, step):
            return None
        values = rows[row + WIDEST : -WIDEST]
        if self.bits == 16:
            values = values.view(">u2").astype(np.uint16)
        return values.reshape(height, width, self.stored_bands)

    def _packed(self) -> bytes:
        parts, at, data = [], self.start, memoryview(self.data)
        while (chunk := CHUNK.unpack_from(data, at))[1] == b"IDAT":
            parts.append(data[at + 8 : at + 8 + chunk[0]])
            at += chunk[0] + 12
        return b"".join(parts)


def _palette(colors: bytes, alphas: bytes) -> np.ndarray:
    """Each index's colour, as a word."""
    table = np.empty((1, 256, 4), np.uint8)
    table[0, :, :3] = np.frombuffer(colors[:768].ljust(768, b"\0"), np.uint8).reshape(256, 3)
    table[0, :, 3] = np.frombuffer(alphas[:256].ljust(256, b"\xff"), np.uint8)
    if alphas:
        table[..., :3] = over_white(table)
    return table.view(np.uint32).ravel()


@kernel
def _unfilter(filtered: np.ndarray, rows: np.ndarray, height: int, row: int, step: int) -> bool:
    """Each row of `filtered` is its filter's number, and `row` bytes. False for an unknown one."""
    rows[: row + WIDEST] = 0
    for y in range(height):
        kind, source = filtered[y * (row + 1)], filtered[y * (row + 1) + 1 :]
        above, out = rows[y * row + WIDEST if y else 0 :], rows[(y + 1) * row + WIDEST :]
        if kind == NONE:
            for x in range(np.uint64(row)):
                out[x] = source[x]
        elif kind == UP:
            for x in range(np.uint64(row)):
                out[x] = source[x] + above[x]
        elif kind == SUB:
            _add_left(source, out, row, step)
        elif kind == AVERAGE:
            _add_average(source, above, out, row, step)
        elif kind == PAETH:
            _add_nearest(source, above, out, row, step)
        else:
            return False
    return True


def _pixel(row: Memory, at: Lanes | int) -> Lanes:
    """A pixel's bytes, and after them some that mean nothing."""
    return row.load(at, WIDEST).to("i16", signed=False)


def _distance(difference: Lanes) -> Lanes:
    return difference.at_least(0 - difference)


@vector
def _add_left(source: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    left = Cell(source.load(0, WIDEST).like(0))
    for at in steps(0, length, step):
        left.add(source.load(at, WIDEST))
        out.store(at, left.get())


@vector
def _add_average(source: Memory, above: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    left = Cell(_pixel(source, 0).like(0))
    for at in steps(0, length, step):
        left.set(_pixel(source, at) + (left.get() + _pixel(above, at) >> 1) & 255)
        out.store(at, left.get().to("i8"))


@vector
def _add_nearest(source: Memory, above: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    """Paeth's: of three neighbours, the nearest to left + up - corner."""
    lefts, corners = Cell(_pixel(source, 0).like(0)), Cell(_pixel(source, 0).like(0))
    for at in steps(0, length, step):
        left, up, corner = lefts.get(), _pixel(above, at), corners.get()
        to_left, to_up = _distance(up - corner), _distance(left - corner)
        to_corner = _distance(left + (up - corner - corner))
        other = (to_up <= to_corner).where(up, corner)
        nearest = (to_left <= to_up.at_most(to_corner)).where(left, other)
        lefts.set(_pixel(source, at) + nearest & 255)
        corners.set(up)
        out.store(at, lefts.get().to("i8"))
