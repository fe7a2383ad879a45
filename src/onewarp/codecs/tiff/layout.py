"""What a TIFF holds: its bands, its overviews, and where their blocks lie."""

import contextlib
import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np

from ...errors import DataError
from ...geometry.size import Size
from ...io.sources import ByteSource, open_stream
from ...picture.sources import Bands
from ..base import (
    Header,
    UnusualFile,
    check_room,
    damaged,
    judged,
)
from ..showing import shown_bands
from .blocks import Level, Page, read_windows
from .unpacking import unpacker

MAX_PAGES = 2**12
MAX_BANDS = 2**10
LEAST_IN_PARTS = 2**20  # pixels; a smaller image is decoded whole
LOOKED_AT = 2**22  # values of a float image, to find its range
RAW_BLOCK = 2**18  # bytes of rows that are not compressed, read as one block
# Of the standard's numbers: photometric interpretations, a compression, extra samples
# and tags.
WHITE_IS_ZERO, BLACK_IS_ZERO, COLOR, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
JPEG = 7
PREMULTIPLIED, ALPHA = 1, 2
ORIENTATION, NODATA = 274, 42113

REMEMBERED_BANDS = 2**18
_BANDS: dict[bytes, Bands] = {}  # of more files than have a layout, since floats take a look


class Layout(NamedTuple):
    header: Header
    levels: list[Level]  # finest first
    stored: Bands
    alpha: int  # what its last band is, or 0
    length: int  # of the file


@functools.lru_cache(256)
def read_layout(file: ByteSource, version: bytes) -> Layout:
    import tifffile

    with judged(file.name), open_stream(file) as stream:
        # The flags keep tifffile from the special layouts of microscopes.
        tiff = tifffile.TiffFile(stream, name="", is_lsm=False, is_scanimage=False, is_ndpi=False)
        pages: list[Any] = list(itertools.islice(tiff.pages, MAX_PAGES))
        first = pages[0]
        if not _is_plain(first):
            raise UnusualFile
        pages += list(itertools.islice(first.pages or (), MAX_PAGES))  # overviews, in OME-TIFF
        levels = _levels([page for page in pages if _is_like(page, first)], file.name)
        alpha = _alpha(first) if len(levels[0].pages) == 1 else 0
        orientation, nodata = first.tags.valueof(ORIENTATION, 1), _nodata(first)
    size, count = levels[0].size, len(levels[0].pages) * first.samplesperpixel
    if count > MAX_BANDS:
        raise DataError(f"{file.name} has {count} bands or pages, past the limit of {MAX_BANDS}")
    stored = Bands(count, first.dtype.newbyteorder("="), None, nodata)
    block = levels[0].pages[0].block
    check_room(block, stored, f"a block of {file.name}")
    if (bands := _BANDS.get(version)) is None:
        look = functools.partial(_some_values, file, levels[-1], stored)
        bands = shown_bands(count - bool(alpha), stored.dtype, look)._replace(nodata=nodata)
        if len(_BANDS) < REMEMBERED_BANDS:
            _BANDS[version] = bands
    in_parts = size[0] * size[1] >= max(LEAST_IN_PARTS, 4 * block[0] * block[1])
    orientation = int(orientation) if orientation in range(1, 9) else 1
    header = Header(size, orientation, bands, bool(alpha), in_parts)
    return Layout(header, levels, stored, alpha, tiff.filehandle.size)


def _is_plain(page: Any) -> bool:
    """Whether its values are what it shows. Palettes, inks and bitmaps are left to Pillow."""
    if page.dtype is None or page.dtype.kind not in "iuf" or page.imagedepth != 1:
        return False
    if not isinstance(page.bitspersample, int) or page.photometric in (PALETTE, CMYK):
        return False
    if page.bitspersample != 8:
        return page.bitspersample > 8
    jpeg = page.photometric == YCBCR and page.compression == JPEG
    return jpeg or page.photometric in (BLACK_IS_ZERO, COLOR)


def _is_like(page: Any, first: Any) -> bool:
    same = (page.dtype, page.samplesperpixel) == (first.dtype, first.samplesperpixel)
    return same and _is_plain(page) and not page.is_mask


def _levels(pages: list[Any], name: str) -> list[Level]:
    """Pages of the first one's size are its bands. Reduced ones of its shape are overviews."""
    height, width = size = pages[0].imagelength, pages[0].imagewidth
    if not (height and width):
        raise damaged(name, "it has no pixels")
    sized: dict[Size, list[Page]] = {}
    for page in pages:
        rows, columns = own = page.imagelength, page.imagewidth
        alike = 0 < columns < width and abs(rows * width - columns * height) <= width + height
        if own == size or (page.is_reduced and alike):
            sized.setdefault(own, []).append(_page(page))
    levels = [Level(own, each) for own, each in sized.items() if len(each) == len(sized[size])]
    return sorted(levels, key=lambda level: -level.size[1])


def _page(page: Any) -> Page:
    planes, _, height, width, samples = page.shaped
    if page.is_final and not page.is_tiled:  # plain rows, so any of them make a block
        dtype = page.dtype.newbyteorder(page.parent.byteorder)
        row = width * samples * dtype.itemsize
        rows = min(max(RAW_BLOCK // row, 1), height)
        if page.dataoffsets[0] + planes * height * row > page.parent.filehandle.size:
            raise ValueError("it is cut off")
        tops = np.arange(0, height, rows)[:, None]
        starts = page.dataoffsets[0] + row * (tops + height * np.arange(planes)[:, None, None])
        lengths = np.broadcast_to(row * np.minimum(rows, height - tops), starts.shape)
        raw = functools.partial(_raw_rows, dtype, width, samples)
        return Page((rows, width), starts, lengths, samples, raw)
    block = (page.tilelength, page.tilewidth) if page.is_tiled else (page.rowsperstrip, width)
    grid = planes, -(-height // block[0]), -(-width // block[1])
    starts, lengths = (
        np.array(places, np.int64).reshape(grid)
        for places in (page.dataoffsets, page.databytecounts)
    )
    if (
        lengths.min() < 0
        or starts.min() < 0
        or (starts + lengths).max() > page.parent.filehandle.size
    ):
        raise ValueError("it is cut off")
    return Page(block, starts, lengths, samples, unpacker(page, block))


def _raw_rows(dtype: np.dtype, width: int, samples: int, data: bytes, number: int) -> np.ndarray:
    return np.frombuffer(data, dtype).reshape(-1, width, samples)


def _alpha(page: Any) -> int:
    """GDAL and tifffile call any fourth band alpha, so in their files it is kept as a band."""
    colors = 1 if page.photometric == BLACK_IS_ZERO else 3
    if page.dtype != np.uint8 or page.samplesperpixel != colors + 1:
        return 0
    if page.is_geotiff or page.is_gdal or page.is_shaped:
        return 0
    return next((int(kind) for kind in page.extrasamples if kind in (PREMULTIPLIED, ALPHA)), 0)


def _nodata(page: Any) -> float | None:
    with contextlib.suppress(TypeError, ValueError):
        nodata = float(page.tags.valueof(NODATA))
        return math.nan if math.isnan(nodata) else nodata  # one object, so that bands are equal
    return None


def _some_values(file: ByteSource, level: Level, stored: Bands) -> np.ndarray:
    """All of a small image; of a large one, blocks from all over it. Nodata is left out."""
    (height, width), (rows, columns) = level.size, level.pages[0].block
    blocks = [
        (x, y, min(x + columns, width), min(y + rows, height))
        for y in range(0, height, rows)
        for x in range(0, width, columns)
    ]
    count = min(max(LOOKED_AT // (rows * columns * stored.channels), 1), len(blocks))
    chosen = [blocks[(2 * n + 1) * len(blocks) // (2 * count)] for n in range(count)]
    values = np.concatenate([part.ravel() for part in read_windows(file, level, stored, chosen)])
    return values if stored.nodata is None else values[values != stored.nodata]
