"""TIFF, BigTIFF and GeoTIFF. tifffile finds and unpacks the blocks; only those needed are read."""

import contextlib
import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError
from ..geometry.matrix import multiply, scaling, translation
from ..geometry.size import Size
from ..io.sources import ByteSource, Memory, fetch_ranges, fingerprint, open_stream
from ..picture.sources import EXACT, Bands
from .base import (
    Decoded,
    Header,
    ImageFile,
    Region,
    Request,
    Shelf,
    UnusualFile,
    check_room,
    damaged,
    judged,
)
from .showing import shown, shown_bands

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
MAX_PAGES = 2**12
MAX_BANDS = 2**10
LEAST_IN_PARTS = 2**20  # pixels; a smaller image is decoded whole
LOOKED_AT = 2**22  # values of a float image, to find its range
RAW_BLOCK = 2**18  # bytes of rows that are not compressed, read as one block
PIECE_ROWS = 64  # the least that is kept as one
# Of the standard's numbers: photometric interpretations, a compression, an extra sample and tags.
WHITE_IS_ZERO, BLACK_IS_ZERO, COLOR, PALETTE, CMYK, YCBCR = 0, 1, 2, 3, 5, 6
JPEG, PREMULTIPLIED, ALPHA = 7, 1, 2
ORIENTATION, NODATA = 274, 42113

REMEMBERED_BANDS = 2**18
_BANDS: dict[bytes, Bands] = {}  # of more files than have a layout, since floats take a look


class Page(NamedTuple):
    """A grid of blocks for each plane of one image in the file."""

    block: Size
    starts: np.ndarray  # planes x rows x columns, in the file
    lengths: np.ndarray
    samples: int  # the bands of each plane
    unpack: Callable[[bytes, int], np.ndarray]  # from a block's bytes and number, to H x W x C


class Level(NamedTuple):
    """The image, or an overview of it. Its bands are those of all its pages."""

    size: Size
    pages: list[Page]


class Layout(NamedTuple):
    header: Header
    levels: list[Level]  # finest first
    stored: Bands
    alpha: int  # what its last band is, or 0
    length: int  # of the file


class TiffFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        self.version = fingerprint(file)
        # Bytes in hand are not remembered, since that would keep them alive.
        read = _layout.__wrapped__ if isinstance(file, Memory) else _layout
        self.header, self.levels, self.stored, self.alpha, length = read(file, self.version)
        if len(data) == length:
            self.file = Memory(data, file.name)

    def decode(self, request: Request) -> Decoded:
        if not self.header.in_parts:
            return Decoded(self._shown(self.values()))
        height, width = self.header.size
        # An overview's sides are rounded, either way.
        fine = [each for each in self.levels if each.size[1] >= width // request.reduce]
        level = fine[-1]
        across, down = width / level.size[1], height / level.size[0]
        left, top, right, bottom = request.region
        right = min(math.ceil(right / across), level.size[1])
        bottom = min(math.ceil(bottom / down), level.size[0])
        region = int(left / across), int(top / down), right, bottom
        if request.shelf is None:
            values = _read(self.file, level, self.stored, region, request.allocate)
        else:
            values = self._from_pieces(level, region, request, request.shelf)
        matrix = multiply(scaling(across, down), translation(*region[:2]))
        return Decoded(self._shown(values), matrix)

    def values(self) -> np.ndarray:
        return _read(self.file, self.levels[0], self.stored, (0, 0, *self.header.size[::-1]))

    def _shown(self, values: np.ndarray) -> np.ndarray:
        wide = values.dtype.kind in "iu" and values.itemsize > 2
        if wide and max(int(values.max()), -int(values.min())) > EXACT:
            raise DataError(
                f"{self.file.name} has whole numbers past the limit of {EXACT:,}; save it as floats"
            )
        if self.alpha == PREMULTIPLIED:
            uncovered = 255 - values[..., -1:]
            return shown(np.minimum(values[..., :-1], values[..., -1:]) + uncovered)
        return shown(values, self.alpha == ALPHA)

    def _from_pieces(
        self, level: Level, region: Region, request: Request, shelf: Shelf
    ) -> np.ndarray:
        """A window, from whole blocks that are kept on the shelf."""
        (height, width), (rows, columns) = level.size, level.pages[0].block
        rows *= -(-PIECE_ROWS // rows)
        left, top, right, bottom = region
        out = _window(self.file, self.stored, region, request.allocate)
        missing = []
        for y in range(top - top % rows, bottom, rows):
            for x in range(left - left % columns, right, columns):
                piece = x, y, min(x + columns, width), min(y + rows, height)
                if kept := shelf.get((self.version, level.size, piece)):
                    _paste(kept.pixels, x - left, y - top, out)
                else:
                    missing.append(piece)
        for piece, values in zip(
            missing, _read_all(self.file, level, self.stored, missing), strict=True
        ):
            _paste(values, piece[0] - left, piece[1] - top, out)
            shelf.put((self.version, level.size, piece), Decoded(values))
        return out


def _read(
    file: ByteSource, level: Level, stored: Bands, region: Region, allocate: Any = np.empty
) -> np.ndarray:
    return next(_read_all(file, level, stored, [region], allocate))


def _read_all(
    file: ByteSource, level: Level, stored: Bands, regions: list[Region], allocate: Any = np.empty
) -> Iterator[np.ndarray]:
    """Windows of a level, whose bytes are asked for together."""
    blocks = [list(_blocks(level, region)) for region in regions]
    contents = fetch_ranges(file, [(b.start, b.stop) for each in blocks for b in each])
    for region, own in zip(regions, blocks, strict=True):
        out = _window(file, stored, region, allocate)
        for block, content in zip(own, contents, strict=False):
            page = block.page
            if len(content) < block.stop - block.start:
                raise damaged(file.name, "it is cut off")
            with judged(file.name):
                if content:
                    values = page.unpack(content, block.number)
                else:  # GDAL leaves out blocks that hold no data
                    values = np.full((*page.block, page.samples), stored.nodata or 0, stored.dtype)
                if values.shape[0] < min(page.block[0], level.size[0] - block.y):
                    raise ValueError("a block of it is too short")
                bands = out[..., block.band : block.band + page.samples]
                _paste(values, block.x - region[0], block.y - region[1], bands)
        yield out


class _Block(NamedTuple):
    page: Page
    number: int
    start: int
    stop: int
    x: int
    y: int
    band: int  # its first


def _blocks(level: Level, region: Region) -> Iterator[_Block]:
    left, top, right, bottom = region
    band = 0
    for page in level.pages:
        (height, width), (planes, rows, columns) = page.block, page.starts.shape
        for plane in range(planes):
            for row in range(top // height, -(-bottom // height)):
                for column in range(left // width, -(-right // width)):
                    number = (plane * rows + row) * columns + column
                    start = page.starts.item(number)
                    stop = start + page.lengths.item(number)
                    yield _Block(page, number, start, stop, column * width, row * height, band)
            band += page.samples


def _window(file: ByteSource, stored: Bands, region: Region, allocate: Any) -> np.ndarray:
    size = region[3] - region[1], region[2] - region[0]
    check_room(size, stored, f"what is needed of {file.name}")
    return allocate((*size, stored.channels), stored.dtype)


def _paste(values: np.ndarray, x: int, y: int, out: np.ndarray) -> None:
    """As much of `values` as falls into `out`, with its corner at (x, y)."""
    values = values[max(-y, 0) : out.shape[0] - y, max(-x, 0) : out.shape[1] - x]
    x, y = max(x, 0), max(y, 0)
    out[y : y + values.shape[0], x : x + values.shape[1]] = values


@functools.lru_cache(256)
def _layout(file: ByteSource, version: bytes) -> Layout:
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
    decode = functools.partial(page.decode, jpegtables=page.jpegtables, jpegheader=page.jpegheader)
    return Page(block, starts, lengths, samples, lambda data, number: decode(data, number)[0][0])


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
    values = np.concatenate([part.ravel() for part in _read_all(file, level, stored, chosen)])
    return values if stored.nodata is None else values[values != stored.nodata]
