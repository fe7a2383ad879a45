"""WebP and BMP, whose usual files need no more than one call or one copy."""

import struct

import numpy as np

from ..io.sources import ByteSource
from ..kernels.jit import inner_kernel
from ..kernels.simd import LANES, Lanes, Memory, covering, vector
from .base import Decoded, Header, ImageFile, Request, UnusualFile, judged
from .pillow import pillow_values
from .showing import shown

HAS_ANIMATION, HAS_EXIF, HAS_ALPHA = 0x02, 0x08, 0x10


class WebpFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        kind, alpha = data[8:16], False
        if len(data) < 30:
            raise UnusualFile
        if kind == b"WEBPVP8 ":
            width, height = (side % 2**14 for side in struct.unpack_from("<HH", data, 26))
        elif kind == b"WEBPVP8L":
            bits = int.from_bytes(data[21:25], "little")
            width, height, alpha = bits % 2**14 + 1, (bits >> 14) % 2**14 + 1, bool(bits & 2**28)
        elif kind == b"WEBPVP8X" and not data[20] & (HAS_ANIMATION | HAS_EXIF):
            width, height = (int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
            alpha = bool(data[20] & HAS_ALPHA)
        else:
            raise UnusualFile
        if not (width and height):
            raise UnusualFile
        self.header = Header((height, width), transparent=alpha)

    def decode(self, request: Request) -> Decoded:
        import imagecodecs

        out = request.allocate((*self.header.size, 4), np.uint8)
        with judged(self.file.name):
            imagecodecs.webp_decode(self.data, hasalpha=True, out=out)
        return Decoded(shown(out, True) if self.header.transparent else out.view(np.uint32)[..., 0])

    def values(self) -> np.ndarray:
        return pillow_values(self.data, self.file.name)


class BmpFile(ImageFile):
    """Of 24 bits, not compressed."""

    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        if len(data) < 54:
            raise UnusualFile
        info, width, height, bits, compression = struct.unpack_from("<Iii2xHI", data, 14)
        if info not in (40, 108, 124) or bits != 24 or compression or width <= 0 or not height:
            raise UnusualFile
        self.header, self.bottom_first = Header((abs(height), width)), height > 0

    def decode(self, request: Request) -> Decoded:
        return Decoded(self.values())

    def values(self) -> np.ndarray:
        """Not by imagecodecs, which reads past the end of a damaged file."""
        (height, width), (start,) = self.header.size, struct.unpack_from("<I", self.data, 10)
        row = -(-3 * width // 4) * 4
        with judged(self.file.name):
            if start + row * (height - 1) + 3 * width > len(self.data):
                raise ValueError("it is cut off")
        pixels = np.empty((height, 3 * width), np.uint8)
        first, step = (start + row * (height - 1), -row) if self.bottom_first else (start, row)
        _red_first(np.frombuffer(self.data, np.uint8), first, step, pixels)
        return pixels.reshape(height, width, 3)


@inner_kernel
def _red_first(data: np.ndarray, first: int, step: int, rows: np.ndarray) -> None:
    for y in range(len(rows)):
        _reversed_pixels(data[first + y * step :], rows[y], rows.shape[1] // 3)


@vector
def _reversed_pixels(source: Memory, out: Memory, width: Lanes) -> None:
    for x, count in covering(width, LANES):
        order = [at + 2 - at % 3 * 2 for at in range(3 * count)]
        out.store(3 * x, source.load(3 * x, 3 * count).shuffled(order))
