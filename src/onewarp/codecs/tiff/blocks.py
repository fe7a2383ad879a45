"""Windows of a TIFF, put together from its blocks."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ...geometry.size import Size
from ...io.sources import ByteSource, fetch_ranges
from ...picture.sources import Bands
from ..base import (
    Region,
    check_room,
    damaged,
    judged,
)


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


def read_window(
    file: ByteSource, level: Level, stored: Bands, region: Region, allocate: Any = np.empty
) -> np.ndarray:
    return next(read_windows(file, level, stored, [region], allocate))


def read_windows(
    file: ByteSource, level: Level, stored: Bands, regions: list[Region], allocate: Any = np.empty
) -> Iterator[np.ndarray]:
    """Windows of a level, whose bytes are asked for together."""
    blocks = [list(_blocks(level, region)) for region in regions]
    contents = fetch_ranges(file, [(b.start, b.stop) for each in blocks for b in each])
    for region, own in zip(regions, blocks, strict=True):
        out = new_window(file, stored, region, allocate)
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
                paste(values, block.x - region[0], block.y - region[1], bands)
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


def new_window(file: ByteSource, stored: Bands, region: Region, allocate: Any) -> np.ndarray:
    size = region[3] - region[1], region[2] - region[0]
    check_room(size, stored, f"what is needed of {file.name}")
    return allocate((*size, stored.channels), stored.dtype)


def paste(values: np.ndarray, x: int, y: int, out: np.ndarray) -> None:
    """As much of `values` as falls into `out`, with its corner at (x, y)."""
    values = values[max(-y, 0) : out.shape[0] - y, max(-x, 0) : out.shape[1] - x]
    x, y = max(x, 0), max(y, 0)
    out[y : y + values.shape[0], x : x + values.shape[1]] = values
