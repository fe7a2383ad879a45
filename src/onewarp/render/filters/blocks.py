"""The frame of a filter that works pixel by pixel, in one pass and in the image's own type.

Such a filter is a routine whose first arguments are a `Pixel`, any others that shape its code, the
image's bytes and its count of pixels. It loops over `blocks`, and sees float lanes.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...kernels.simd import LANES, Lanes, Memory, steps
from ..buffers import new_array
from ..cpu.pixels import BYTE, Group, Pixel, groups, load_planes, store_planes

FLOAT = np.dtype(np.float32)
OWN_TYPES = BYTE, np.dtype(np.uint16), np.dtype(np.int16), FLOAT


class Block(NamedTuple):
    """LANES pixels from the place `at`, and some of their channels."""

    at: Lanes
    group: Group

    def load(self, source: Memory) -> list[Lanes]:
        return load_planes(source.after(self.at * self.group.pixel.size), self.group, LANES)

    def store(self, out: Memory, planes: Sequence[Lanes], dtype: np.dtype | None = None) -> None:
        """Rounded and saturated, if the type is whole."""
        pixel = self.group.pixel
        pixel = pixel if dtype is None else pixel._replace(dtype=dtype)
        store_planes(out.after(self.at * pixel.size), self.group._replace(pixel=pixel), [*planes])

    def of_channels(self, numbers: Memory) -> list[Lanes]:
        """From an array with one number for each channel of the image."""
        return [numbers.load(channel, 0).spread() for channel in self.group.channels]

    def places(self) -> Lanes:
        first = self.at.to("i32")
        return first.constant(list(range(LANES))) + first


def blocks(pixel: Pixel, source: Memory, count: Lanes) -> Iterator[Block]:
    """The last overlaps the one before it, so a filter must not write where it reads."""
    for at in steps(0, count, LANES):
        for group in groups(pixel, source):
            yield Block(at.at_most(count - LANES), group)


class Flat(NamedTuple):
    """An image as one run of at least LANES pixels."""

    pixel: Pixel
    source: np.ndarray  # its bytes
    length: int
    shape: tuple[int, ...]

    @staticmethod
    def of(image: np.ndarray, by_value: bool = False) -> "Flat":
        """With `by_value`, each value counts as a pixel, which saves parting the channels."""
        values = run_of(in_own_type(image), 1 if by_value else image.shape[2])
        pixel = Pixel(values.dtype, values.shape[1], values.shape[1])
        return Flat(pixel, values.reshape(-1).view(BYTE), len(values), image.shape)

    def mapped(self, code: Any, *arguments: Any, dtype: np.dtype | None = None) -> np.ndarray:
        """The image that `code(source, count, *arguments, out)` writes."""
        values = self.length * self.pixel.channels
        out = new_array((values,), self.pixel.dtype if dtype is None else dtype)
        code(self.source, self.length, *arguments, out.view(BYTE))
        return out[: math.prod(self.shape)].reshape(self.shape)


def in_own_type(image: np.ndarray) -> np.ndarray:
    """A rare type is filtered as float32, and the renderer rounds the result."""
    return np.ascontiguousarray(image, None if image.dtype in OWN_TYPES else FLOAT)


def run_of(values: np.ndarray, channels: int) -> np.ndarray:
    """A row for each pixel, with the last repeated if there are fewer than LANES."""
    run = np.ascontiguousarray(values).reshape(-1, channels)
    return run if len(run) >= LANES else np.pad(run, ((0, LANES - len(run)), (0, 0)), "edge")


def floats(*numbers: float) -> np.ndarray:
    return np.array(numbers, FLOAT)


def limits(white: float | None) -> tuple[float, float]:
    return (-math.inf, math.inf) if white is None else (0.0, white)


def spread(numbers: Memory, count: int) -> list[Lanes]:
    return [numbers.load(place, 0).spread() for place in range(count)]


def within(values: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """NaN stays, as it may mean that a value is unknown."""
    values = (values < low).where(values.like(low), values)
    return (values > high).where(values.like(high), values)
