"""Choosing a file's decoder, and holding the file against what was planned for it."""

import contextlib
import weakref
from collections.abc import Sequence

import numpy as np

from ..errors import DataError
from ..geometry.matrix import IDENTITY
from ..geometry.records import record
from ..geometry.size import MAX_SIDE, Size
from ..geometry.window import frame
from ..io.sources import ByteSource, fetch, fingerprint
from ..picture import Encoded, Layer, Picture
from ..picture.sources import Bands
from . import png, tiff
from .base import Decoded, Header, ImageFile, Shelf, UnusualFile, check_room
from .exif import upright
from .jpeg import JpegFile
from .pillow import PillowFile
from .simple import BmpFile, WebpFile
from .video import FrameFile, VideoFrame

HEADS = 2**12, 2**14, 2**17, None  # bytes to try for a header; cameras put a thumbnail into theirs
# By a file's first two bytes.
DECODERS: dict[bytes, type[ImageFile]] = {
    b"\xff\xd8": JpegFile,
    png.SIGNATURE[:2]: png.PngFile,
    b"RI": WebpFile,
    b"BM": BmpFile,
    **{signature[:2]: tiff.TiffFile for signature in tiff.SIGNATURES},
}
ALWAYS_RGB = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".webp", ".bmp", ".gif")
CACHES: weakref.WeakSet[Shelf] = weakref.WeakSet()  # those of this process's loaders
MOST_REMEMBERED = 2**20
_KINDS: dict[bytes, tuple[Bands, bool]] = {}


def open_image(source: Encoded, header_only: bool = False) -> ImageFile:
    file = source.file
    if source.in_parts:
        image: ImageFile = tiff.TiffFile(file, b"")
    elif type(file) is VideoFrame:
        image = FrameFile(file)
    else:
        image = _opened(file, HEADS if header_only else (None,))
    header = image.header
    if not header.in_parts or max(header.size) > MAX_SIDE:
        check_room(header.size, header.bands, file.name)
    if not source.exif:
        image.header = header._replace(orientation=1)
    return image


def _opened(file: ByteSource, lengths: Sequence[int | None]) -> ImageFile:
    """From the first of these lengths that holds the header."""
    for length in lengths:
        data = fetch(file, 0, length)
        try:
            if decoder := DECODERS.get(data[:2]):
                return decoder(file, data)
        except UnusualFile:
            pass
        if len(data) != length:
            break
    return PillowFile(file, data)


def peek(source: Encoded) -> Header:
    """A file's header, from its first pages."""
    return open_image(source, header_only=True).header


def read_size(source: Encoded) -> Size:
    """A file's size once it is upright."""
    return peek(source).upright_size


def measured(source: Encoded) -> Encoded:
    """With the size and the bands that the file has."""
    header = peek(source)
    return source._replace(size=header.upright_size, bands=header.bands, in_parts=header.in_parts)


def as_planned(source: Encoded) -> Encoded:
    """With the size that it was given, and the file's bands, unless its name rules out deep ones.

    A file that cannot be used is left for the renderer to report, so that its labels can be read.
    """
    if not source.file.name.lower().endswith(ALWAYS_RGB):
        with contextlib.suppress(DataError):
            bands, in_parts = _remembered(source) if source.file.remote else _kind(source)
            return source._replace(bands=bands, in_parts=in_parts)
    return source


def _kind(source: Encoded) -> tuple[Bands, bool]:
    header = peek(source)
    return header.bands, header.in_parts


def _remembered(source: Encoded) -> tuple[Bands, bool]:
    """A remote file's header is read once; with a cache, once for all workers and runs."""
    key = fingerprint(source.file)
    if key in _KINDS:
        kind = _KINDS[key]
    else:
        kept = next(filter(None, (shelf.get((key, "kind")) for shelf in list(CACHES))), None)
        kind = _unpacked(kept.pixels.ravel().tolist()) if kept else _kind(source)
        if len(_KINDS) < MOST_REMEMBERED:
            _KINDS[key] = kind
    for shelf in list(CACHES):
        if not shelf.get((key, "kind")):
            shelf.put((key, "kind"), Decoded(np.array([_packed(*kind)], np.float64)))
    return kind


def _packed(bands: Bands, in_parts: bool) -> list[float]:
    nodata = [] if bands.nodata is None else [bands.nodata]
    return [bands.channels, ord(bands.dtype.char), bands.peak or 0, in_parts, *nodata]


def _unpacked(numbers: list[float]) -> tuple[Bands, bool]:
    channels, code, peak, in_parts, *nodata = numbers
    return Bands(int(channels), np.dtype(chr(int(code))), peak or None, *nodata), bool(in_parts)


def picture_of(source: Encoded) -> Picture:
    """The picture that shows a file, which is `measured` or `as_planned`."""
    (count, dtype, peak, _), size = source.bands, source.size
    layer = record(Layer, (source, IDENTITY, frame(size), (), None, None, 1.0))
    return record(Picture, (size, (layer,), count, dtype, peak, True))


def stored_values(source: Encoded) -> np.ndarray:
    """A file's values as it stores them, upright and H x W x C: for a map."""
    image = open_image(source)
    return upright(image.values(), image.header.orientation)


def check_plan(header: Header, source: Encoded) -> None:
    """That a file has the size and the bands that its picture was planned with."""
    (height, width), (real_height, real_width) = source.size, header.upright_size
    if (height, width) != (real_height, real_width):
        turn = header.orientation
        turned = f" once upright (EXIF orientation {turn})" if turn > 1 else ""
        raise DataError(
            f"{source.name} is {real_width} x {real_height}{turned}, but its labels are for "
            f"{width} x {height}. Correct the annotation file, or if the image was only resized, "
            "scale the labels to it with read_dataset(..., rescale=True)"
        )
    real, planned = header.bands, source.bands
    if real is not planned and (real.channels, real.dtype) != (planned.channels, planned.dtype):
        raise DataError(
            f"{source.name} has {real}, but was taken to have {planned}. Give it the extension "
            "of its format, or if it has just changed, make its sample again"
        )
