"""The frame of a filter that needs neighbours. The image is mirrored about its outermost pixels.

Each row is read once, into a ring that holds as many as the filter reaches, with their margins.
A tap is a neighbour: its row and its place, counted from the top left one, and where it now lies.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...kernels.simd import Lanes, Memory, covering, steps, when
from ..buffers import new_array
from ..cpu.pixels import BYTE, Pixel

REGISTER = 64  # bytes
SOURCE, START = range(2)  # the columns of `Plan.rows`
DOWN, ACROSS, PLACE = range(3)  # the columns of a table of taps


class Plan(NamedTuple):
    """Places are counted in values."""

    rows: (
        np.ndarray
    )  # for each row of the mirrored image, the image's own and its start in the ring
    margins: np.ndarray  # for each value beside a row, its place and the place that it repeats
    stride: int


@functools.lru_cache(64)
def plan(shape: tuple[int, ...], down: int, across: int) -> Plan:
    """For a filter that reaches so many pixels each way."""
    height, width, channels = shape
    stride = math.ceil((width + 2 * across) * channels / REGISTER) * REGISTER
    sources = _mirrored(np.arange(-down, height + down), height)
    rows = np.column_stack([sources, np.arange(len(sources)) % (2 * down + 1) * stride])
    beside = np.concatenate([np.arange(-across, 0), np.arange(width, width + across)])
    pixels = np.column_stack([beside, _mirrored(beside, width)]) + across
    margins = pixels[:, None] * channels + np.arange(channels)[:, None]
    return Plan(rows.astype(np.int64), margins.reshape(-1, 2).astype(np.int64), stride)


def _mirrored(places: np.ndarray, side: int) -> np.ndarray:
    period = max(2 * side - 2, 1)
    places = places % period
    return np.minimum(places, period - places)


def tap_table(down: np.ndarray, across: np.ndarray, channels: int) -> np.ndarray:
    taps = np.zeros((len(down), 3), np.int64)
    taps[:, DOWN], taps[:, ACROSS] = down, across * channels
    return taps


def room(values: int, size: int) -> np.ndarray:
    """Memory for a `Scratch` of so many values of `size` bytes."""
    return new_array((values * size + REGISTER,), BYTE)


class Scratch(NamedTuple):
    """Values of one kind, in bytes."""

    memory: Memory
    pixel: Pixel

    @staticmethod
    def within(memory: Memory, pixel: Pixel) -> "Scratch":
        """From the first cache line on."""
        return Scratch(memory.after(0 - memory.address() & REGISTER - 1), pixel)

    def after(self, place: Lanes | int) -> "Scratch":
        return Scratch(self.memory.after(place * self.pixel.size), self.pixel)

    def load(self, at: Lanes | int, lanes: int) -> Lanes:
        return self.memory.load(at * self.pixel.size, lanes, self.pixel.kind)

    def store(self, at: Lanes | int, values: Lanes) -> None:
        self.memory.store(at * self.pixel.size, values)


def read_row(
    row: Scratch, count: Lanes, margins: Memory, line: Scratch, convert: Callable[[Lanes], Lanes]
) -> None:
    """Put a row between its margins, and fill those."""
    inner = line.after(margins.shape[0] >> 1)
    for at, lanes in covering(count, REGISTER // row.pixel.size):
        row.memory.prefetch((at + 2 * count) * row.pixel.size)
        inner.store(at, convert(row.load(at, lanes)))
    for n in steps(0, margins.shape[0]):
        line.store(margins[n].load(0, 0), line.load(margins[n].load(1, 0), 0))


def finished_row(read: Lanes, rows: Memory, height: Lanes, taps: Memory) -> Iterator[Lanes]:
    """The output row, if any, whose last neighbours have just been read; its taps are placed."""
    y = read - (rows.shape[0] - height)
    with when(y > -1):
        for n in steps(0, taps.shape[0]):
            start = rows[y + taps[n].load(DOWN, 0)].load(START, 0)
            taps[n].store(PLACE, start + taps[n].load(ACROSS, 0))
        yield y
