"""What an image file says about itself, read without decoding it."""

import contextlib
import io
import struct
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from PIL import Image

from ..errors import DataError
from ..geometry.matrix import IDENTITY, Matrix
from ..geometry.size import Size, check_pixels
from ..io.sources import fetch
from ..picture import Encoded

HEAD = 2**14
ORIENTATION = 0x0112
FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}


class Header(NamedTuple):
    size: Size  # as stored, before any turn
    orientation: int = 1  # EXIF's 1 to 8
    jpeg: bool = False  # a grey or colour JPEG, which libjpeg-turbo makes into RGB by itself
    height_at: int | None = None  # where a baseline JPEG keeps its height
    segments: Sequence[tuple[int, int, int]] = ()  # its markers, and their contents' extents

    def ends_in(self, data: bytes) -> bool:
        """Whether a JPEG's end marker comes after the start of its data."""
        return data.rfind(b"\xff\xd9", self.segments[-1][2]) >= 0

    @property
    def upright_size(self) -> Size:
        return self.size if self.orientation < 5 else (self.size[1], self.size[0])

    @property
    def to_upright(self) -> Matrix:
        if self.orientation == 1:
            return IDENTITY
        h, w = float(self.size[0]), float(self.size[1])
        rows = (
            (-1.0, 0.0, w, 0.0, 1.0, 0.0),
            (-1.0, 0.0, w, 0.0, -1.0, h), (1.0, 0.0, 0.0, 0.0, -1.0, h),
            (0.0, 1.0, 0.0, 1.0, 0.0, 0.0), (0.0, -1.0, h, 1.0, 0.0, 0.0),
            (0.0, -1.0, h, -1.0, 0.0, w), (0.0, 1.0, 0.0, -1.0, 0.0, w),
        )  # fmt: skip
        return (*rows[self.orientation - 2], 0.0, 0.0, 1.0)


def read_bytes(source: Encoded) -> bytes:
    return fetch(source.file)


def read_size(source: Encoded) -> Size:
    """The upright size of a source."""
    return peek(source).upright_size


def peek(source: Encoded) -> Header:
    """A source's header, from the first pages of its file."""
    data = fetch(source.file, 0, HEAD)
    if len(data) == HEAD and not (data[:2] == b"\xff\xd8" and _jpeg_header(data)):
        data = fetch(source.file)
    return read_header(data, source)


def read_header(data: bytes, source: Encoded) -> Header:
    header = _jpeg_header(data) if data[:2] == b"\xff\xd8" else None
    if header is None:
        with opened(data, source.name) as image:
            # Asking a PNG for EXIF that it has not yet shown would decode it. Pillow turns TIFF.
            turnable = "exif" in image.info and image.format != "TIFF"
            orientation = _orientation(image.info["exif"]) if turnable else 1
            header = Header((image.height, image.width), orientation)
    check_pixels(header.size, source.name, DataError)
    return header if source.exif else header._replace(orientation=1)


@contextlib.contextmanager
def opened(data: bytes, name: str) -> Iterator[Image.Image]:
    """A Pillow image whose failures, also while it loads, name the file."""
    with _reading(name), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        yield Image.open(io.BytesIO(data), formats=FORMATS)


@contextlib.contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Image.DecompressionBombError as error:
        raise DataError(f"{name} is past the pixel limit; cut it into tiles ({error})") from None
    except (OSError, ValueError, SyntaxError, EOFError, struct.error) as error:
        cause = "no known format" if isinstance(error, Image.UnidentifiedImageError) else error
        raise damaged(name, cause) from error


def damaged(name: str, cause: object) -> DataError:
    return DataError(f"{name} cannot be read as an image ({cause}); replace or remove it")


def _jpeg_header(data: bytes) -> Header | None:
    at, frame, orientation, segments = 2, 0, 0, []
    last = len(data) - 10
    while 0 <= at < last:
        marker = data[at + 1]
        if data[at] != 0xFF or marker in (0x00, 0xFF):  # stray bytes and filler
            at = data.find(b"\xff", at + 1)
            continue
        end = at + 2 + (data[at + 2] << 8 | data[at + 3])
        segments.append((marker, at + 4, end))
        if marker == 0xDA and frame:
            height, width, channels = struct.unpack_from(">HHB", data, frame + 5)
            plain = channels in (1, 3) and data[frame + 4] == 8
            height_at = frame + 5 if data[frame + 1] <= 0xC1 else None
            header = Header((height, width), orientation or 1, plain, height_at, segments)
            return header if height and width and end < len(data) else None
        if marker in _JPEG_FRAMES:
            frame = at
        elif marker == 0xE1 and not orientation and data[at + 4 : at + 10] == b"Exif\0\0":
            orientation = _orientation(data[at + 4 : end])
        at = end
    return None


def _orientation(exif: bytes) -> int:
    """Pillow's parser takes a tenth of a decode to find this one tag."""
    tiff = exif.removeprefix(b"Exif\0\0")
    order = "<" if tiff[:2] == b"II" else ">"
    with contextlib.suppress(struct.error):
        (start,) = struct.unpack_from(order + "I", tiff, 4)
        for entry in range(struct.unpack_from(order + "H", tiff, start)[0]):
            tag, kind = struct.unpack_from(order + "HH", tiff, start + 2 + 12 * entry)
            if tag == ORIENTATION:
                code = order + ("I" if kind == 4 else "H")
                (value,) = struct.unpack_from(code, tiff, start + 10 + 12 * entry)
                return value if 1 <= value <= 8 else 1
    return 1
