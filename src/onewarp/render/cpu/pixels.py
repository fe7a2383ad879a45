"""How pixels lie in memory, and vector code between them and planes of float32."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...kernels import simd
from ...kernels.simd import (
    LANES,
    Lanes,
    Memory,
    concatenated,
    dealt,
    interleaved,
    pieces,
    register_lanes,
    shuffled_in_blocks,
    steps,
)

BYTE = np.dtype(np.uint8)
GROUP = 8  # more channels than this are taken so many at a time, in a loop


class Pixel(NamedTuple):
    dtype: np.dtype
    channels: int
    slots: int  # the channels, and any padding after them

    @property
    def size(self) -> int:
        return self.slots * self.dtype.itemsize

    @property
    def kind(self) -> str:
        """That of the lanes that hold its values, or for float16 their bits."""
        return "f32" if self.dtype == np.float32 else f"i{8 * self.dtype.itemsize}"

    @property
    def is_8_bit_rgb(self) -> bool:
        return self.channels == 3 and self.dtype == BYTE


WORD = Pixel(BYTE, 3, 4)


@functools.cache
def packed(dtype: np.dtype, channels: int) -> Pixel:
    """With no padding."""
    return Pixel(dtype, channels, channels)


def pixel_of(surface: np.ndarray) -> Pixel:
    """Of H x W words, or of an H x W x C array."""
    return WORD if surface.ndim == 2 else packed(surface.dtype, surface.shape[2])


def can_load(surface: np.ndarray) -> bool:
    return surface.flags.c_contiguous and _is_loaded(surface.dtype)


def loadable(surface: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(surface, None if _is_loaded(surface.dtype) else np.float32)


def _is_loaded(dtype: np.dtype) -> bool:
    return dtype.isnative and (dtype.kind in "biu" or dtype.char == "f")


def as_bytes(surface: np.ndarray) -> np.ndarray:
    """A contiguous surface as rows of bytes."""
    rows = surface.reshape(len(surface), -1).view(BYTE)
    rows.setflags(write=False)  # one type of argument, so one compilation
    return rows


def with_room(surface: np.ndarray) -> np.ndarray:
    """At least 2 high and LANES wide, as the samplers need it."""
    if len(surface) >= 2 and surface.shape[1] >= LANES:
        return surface
    return np.pad(surface, [(0, 1), (0, LANES), (0, 0)][: surface.ndim], "edge")


class Group(NamedTuple):
    """Channels that are handled at once."""

    pixel: Pixel
    first: Lanes | int
    slots: int

    @property
    def channels(self) -> list[Lanes | int]:
        return [self.first + channel for channel in range(min(self.slots, self.pixel.channels))]

    def load(self, source: Memory, count: int) -> Lanes:
        """Its values in the first `count` pixels of some bytes, as they lie."""
        if self.slots == self.pixel.slots:
            return source.load(0, count * self.slots, self.pixel.kind)
        return concatenated([source.load(at, GROUP, self.pixel.kind) for at in self._places(count)])

    def store(self, out: Memory, values: Lanes) -> None:
        if self.slots == self.pixel.slots:
            out.store(0, values)
            return
        for at, own in zip(self._places(values.count // GROUP), pieces(values, GROUP), strict=True):
            out.store(at, own)

    def _places(self, count: int) -> list[Lanes | int]:
        start = self.first * self.pixel.dtype.itemsize
        return [start + place * self.pixel.size for place in range(count)]


def groups(pixel: Pixel, memory: Memory) -> Iterator[Group]:
    """The last may overlap the one before it."""
    if pixel.slots <= GROUP:
        yield Group(pixel, 0, pixel.slots)
        return
    for first in steps(0, memory.start.like(pixel.channels), GROUP):
        yield Group(pixel, first.at_most(pixel.channels - GROUP), GROUP)


def prefetch(memory: Memory, pixel: Pixel, count: int) -> None:
    """Start fetching so many pixels. The processor does not look across pages by itself."""
    for byte in range(0, min(count * pixel.size, 512), 64):
        memory.prefetch(byte)


def load_planes(source: Memory, group: Group, count: int) -> list[Lanes]:
    if group.pixel.is_8_bit_rgb and count == LANES:
        return unpack(load_words(source, group.pixel))
    planes = dealt(group.load(source, count), group.slots)[: len(group.channels)]
    return [to_floats(plane, group.pixel) for plane in planes]


def store_planes(out: Memory, group: Group, planes: list[Lanes]) -> None:
    pixel = group.pixel
    if pixel.is_8_bit_rgb and planes[0].count == LANES:
        kept = [byte for byte in range(4 * LANES) if byte % 4 < pixel.slots]
        out.store(0, pack(planes).view("i8").shuffled(kept))
    else:
        values = [from_floats(plane, pixel) for plane in planes]
        group.store(out, interleaved(values + values[: group.slots - len(values)]))


def to_floats(values: Lanes, pixel: Pixel) -> Lanes:
    if pixel.dtype.kind == "f":
        return values
    if pixel.dtype.kind == "i" or pixel.dtype.itemsize == 8:
        return values.to("f32")
    return values.to("i32" if pixel.dtype.itemsize < 4 else "i64", signed=False).to("f32")


def from_floats(values: Lanes, pixel: Pixel) -> Lanes:
    """Rounded, and saturated at the ends of the type's range."""
    if pixel.dtype.kind == "f":
        return values if pixel.kind == "f32" else _half_bits(values)
    limits = np.iinfo(pixel.dtype)
    if pixel.dtype == BYTE and values.count == 4 * register_lanes():
        fours = _in_fours(pieces(values, register_lanes())).view("i32")
        return concatenated(dealt(fours, 4)).view("i8")
    if limits.min == 0 and limits.bits <= 16:
        return levels(values, float(limits.max)).to(pixel.kind)
    high = float(min(limits.max, 2**63 - 1))
    if limits.bits >= 32:  # float32 would round it up, out of the range
        high = float(np.nextafter(np.float32(high), np.float32(0)))
    whole = values.clip(float(limits.min), high).rint().to("i64" if high > 2**31 else "i32")
    return whole.to(pixel.kind)


def levels(values: Lanes, peak: float = 255.0) -> Lanes:
    return (values + 0.5).clip(-0.0, peak).to("i32")  # for AVX2, LLVM takes longer over 0.0


def load_words(source: Memory, pixel: Pixel) -> Lanes:
    """The first LANES pixels of some 8-bit RGB."""
    starts = range(0, LANES * pixel.size, pixel.size)
    order = [start + min(byte, pixel.size - 1) for start in starts for byte in range(4)]
    return source.load(0, LANES * pixel.size).shuffled(order).view("i32")


def unpack(words: Lanes) -> list[Lanes]:
    return [(words.unsigned_shift(shift) & 255).to("f32") for shift in (0, 8, 16)]


def pack(planes: list[Lanes]) -> Lanes:
    """Into words."""
    order = [4 * channel + lane for lane in range(4) for channel in range(4)]
    registers = zip(*(pieces(plane, register_lanes()) for plane in planes), strict=True)
    fours = concatenated([_in_fours([r, g, b, b]) for r, g, b in registers])
    return shuffled_in_blocks(order, fours, fours).view("i32")


def _in_fours(registers: list[Lanes]) -> Lanes:
    """Four registers of floats as one of bytes: four of the first's, four of the second's, and so
    on. Packing saturates, and so takes NaN and very low values to zero as well."""
    raised = (values + 0.5 for values in registers)
    a, b, c, d = ((values > 255.0).where(values.like(255.0), values).to("i32") for values in raised)
    return simd.packed(simd.packed(a, b), simd.packed(c, d))


def _half_bits(values: Lanes) -> Lanes:
    """Those of the nearest float16, on a processor that may have no instruction for it."""
    bits = (abs(values) * 2.0**-112).reread("i32")
    rounded = (bits + 0xFFF + (bits >> 13 & 1)).unsigned_shift(13).at_most(0x7C00)
    rounded = values.equals(values).where(rounded, 0x7E00)
    return (values < 0.0).where(rounded | 0x8000, rounded).to("i16")
