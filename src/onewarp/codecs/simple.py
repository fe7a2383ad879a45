"""WebP and BMP, whose usual files need only one call of a library, with no copies around it."""

import struct

import numpy as np

from ..io.sources import ByteSource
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
        self.header = Header((abs(height), width))

    def decode(self, request: Request) -> Decoded:
        return Decoded(self.values())

    def values(self) -> np.ndarray:
        import imagecodecs

        with judged(self.file.name):
            return imagecodecs.bmp_decode(self.data)
