"""A batch's plans as flat arrays.

A **surface** is three channels of pixels on the device: a row of `Packet.surfaces`. All else is a
record in a table of 32-bit words, integers first and floats after, and is named by its place there:

| Record | Integers | Floats |
| --- | --- | --- |
| Canvas | surface, height, width, count, each layer (top first) | |
| Layer | left, top, right, bottom, spans, program, its rows, sampler | |
| Sampler | FLAT | red, green, blue |
| | RESIZE, surface, rounding, then for x and for y: firsts, weights, taps | |
| | WARP, surface, nearest | the map from the layer's corner (9), the limits (4) |
| | SUM, rounded, count, each surface | each weight |
| Mean | surface, its pixel count, the 1 x 1 surface to write | |

Spans are a first x and an x past the end, for each row. Programs are those of `program.py`.
"""

import math
import struct
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...geometry.size import Size
from ...io.sources import fingerprint
from ...picture import Encoded

FLAT, RESIZE, WARP, SUM = range(4)
# Places in the records.
CANVAS_SURFACE, CANVAS_HEIGHT, CANVAS_WIDTH, CANVAS_COUNT, CANVAS_LAYERS = range(5)
LEFT, TOP, RIGHT, BOTTOM, SPANS, PROGRAM, PROGRAM_ROWS, SAMPLER = range(8)
RESIZE_SURFACE, ROUNDING, COLUMNS, ACROSS, TAPS_ACROSS, ROWS, DOWN, TAPS_DOWN = range(1, 9)
# Between the two passes of a resize: floats stay as they are, and bytes become bytes again.
UNROUNDED, ROUNDED, ROUNDED_16_BIT = range(3)
TYPES = np.dtype(np.uint8), np.dtype(np.float32), np.dtype(np.float16)
UPLOADED, SCRATCH, OUTPUT, FILES = range(4)  # the buffers; each file is one, from FILES on
ALIGNMENT = 16


class Surface(NamedTuple):
    buffer: int
    offset: int  # in bytes; the device adds the buffer's address
    type: int  # its place in TYPES
    plane: int  # the steps between channels, rows and pixels, in values
    row: int
    step: int


class File(NamedTuple):
    name: str
    key: bytes  # the same in another batch, until the file is edited
    size: Size  # as stored
    start: int
    stop: int


class Stage(NamedTuple):
    """Canvases that need only earlier stages, and the means that are then taken of them."""

    canvases: int  # where their list is in the table
    sizes: list[Size]
    means: int
    mean_count: int


class Packet(NamedTuple):
    data: np.ndarray  # bytes: pixels, the table, then the files
    table: slice  # of `data`, which goes to the device up to this one's end
    files: list[File]
    surfaces: np.ndarray
    stages: list[Stage]
    scratch: int  # the bytes that canvases other than the output need
    shape: tuple[int, ...]  # of the output
    dtype: np.dtype


class Packer:
    """Collects the parts of a packet, and copies each once, at the end."""

    def __init__(self) -> None:
        self.surfaces: list[Surface] = []
        self._table = bytearray()
        self._pixels: list[tuple[int, np.ndarray]] = []
        self._files: list[tuple[Encoded, Size, bytes]] = []
        self._uploaded = self._scratch = 0
        self._ready: dict[int, int] = {}  # the first stage that may read a surface, if not 0
        self._canvases: defaultdict[int, list[tuple[int, Size]]] = defaultdict(list)
        self._means: defaultdict[int, list[int]] = defaultdict(list)

    def record(self, integers: Sequence[int], floats: Sequence[float] = ()) -> int:
        place = len(self._table) // 4
        self._table += struct.pack(f"={len(integers)}i{len(floats)}f", *integers, *floats)
        return place

    def array(self, values: np.ndarray, dtype: type[np.int32 | np.float32]) -> int:
        place = len(self._table) // 4
        self._table += values.astype(dtype, copy=False).tobytes()
        return place

    def add(self, surface: Surface) -> int:
        self.surfaces.append(surface)
        return len(self.surfaces) - 1

    def transposed(self, surface: int) -> int:
        old = self.surfaces[surface]
        turned = self.add(old._replace(row=old.step, step=old.row))
        self._ready[turned] = self._ready.get(surface, 0)
        return turned

    def upload(self, pixels: np.ndarray) -> int:
        """H x W words, or H x W x 3 values. Any but bytes go as float32."""
        if pixels.ndim == 2:
            kind, step = TYPES.index(np.dtype(np.uint8)), 4
        else:
            pixels = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float32, copy=False)
            kind, step = TYPES.index(pixels.dtype), 3
        self._pixels.append((self._uploaded, pixels))
        surface = Surface(UPLOADED, self._uploaded, kind, 1, pixels.shape[1] * step, step)
        self._uploaded += aligned(pixels.nbytes)
        return self.add(surface)

    def file(self, source: Encoded, size: Size, data: bytes) -> int:
        self._files.append((source, size, data))
        return self.add(Surface(FILES + len(self._files) - 1, 0, 0, math.prod(size), size[1], 1))

    def scratch(self, size: Size, floats: bool) -> int:
        surface = Surface(SCRATCH, self._scratch, int(floats), math.prod(size), size[1], 1)
        self._scratch += aligned(3 * surface.plane * TYPES[surface.type].itemsize)
        return self.add(surface)

    def canvas(self, surface: int, size: Size, layers: list[int], reads: list[int]) -> None:
        """Have layers rendered onto a surface, once the surfaces that they read are there."""
        stage = max([self._ready.get(other, 0) for other in reads], default=0)
        self._canvases[stage].append((self.record((surface, *size, len(layers), *layers)), size))
        self._ready[surface] = stage + 1

    def mean(self, surface: int) -> int:
        """A surface of one pixel, the mean of a float canvas in scratch memory."""
        mean, ready = self.scratch((1, 1), floats=True), self._ready[surface]
        self._means[ready - 1].append(self.record((surface, self.surfaces[surface].plane, mean)))
        self._ready[mean] = ready
        return mean

    def pack(
        self, shape: tuple[int, ...], dtype: np.dtype, take: Callable[[int], np.ndarray]
    ) -> Packet:
        stages = []
        for stage, canvases in sorted(self._canvases.items()):
            places, sizes = zip(*canvases, strict=True)
            means = self._means[stage]
            stages.append(Stage(self.record(places), list(sizes), self.record(means), len(means)))
        table = slice(self._uploaded, self._uploaded + len(self._table))
        data = take(table.stop + sum(len(content) for _, _, content in self._files))
        for start, pixels in self._pixels:
            data[start : start + pixels.nbytes].view(pixels.dtype).reshape(pixels.shape)[:] = pixels
        data[table] = np.frombuffer(self._table, np.uint8)
        files, stop = [], table.stop
        for source, size, content in self._files:
            start, stop = stop, stop + len(content)
            data[start:stop] = np.frombuffer(content, np.uint8)
            files.append(File(source.name, fingerprint(source.file), size, start, stop))
        surfaces = np.array(self.surfaces, np.int64)
        return Packet(data, table, files, surfaces, stages, self._scratch, shape, dtype)


def aligned(size: int) -> int:
    return size + -size % ALIGNMENT
