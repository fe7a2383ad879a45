"""The sampler for flips and whole-pixel shifts, and the transposing that quarter turns add.

Where the output holds the same kind of pixel, bytes are only moved. Curves on 8-bit channels
are first run on all 256 levels, and the bytes are looked up on their way.
"""

import functools
import math

import numpy as np

from ...geometry.matrix import is_copy
from ...kernels.jit import fast_kernel, inner_kernel
from ...kernels.simd import (
    LANES,
    ByteRows,
    Bytes,
    FloatRows,
    IntRows,
    Lanes,
    Memory,
    call,
    can_pick,
    concatenated,
    covering,
    picker,
    pieces,
    routine,
    steps,
)
from ..buffers import new_array
from ..commands import Resample
from ..program import keeps_channels_apart
from ..runs import START, STOP, Y, box, longest, whole_rows
from ..sampling import Region
from .pixels import BYTE, GROUP, Pixel, as_bytes, groups, load_planes, pixel_of, prefetch
from .rows import Ending, color_row, new_row, store_row
from .target import Target, target

REGISTER = 64  # bytes
AHEAD, FAR_AHEAD = 4, 8  # rows
NO_TABLES = np.zeros((0, 256), BYTE)

# The source column of the output's first, and the step to the next; and the same of rows.
Grid = tuple[int, int, int, int]


def whole_pixel_grid(command: Resample[np.ndarray]) -> Grid | None:
    """For a map that keeps the axes; None unless each pixel is one of the region's own."""
    back, (left, top, right, bottom), _ = command.sampling
    x_step, _, x, _, y_step, y, _, _, _ = back
    if not (0.999 < x_step * x_step < 1.001 and is_copy(back)):  # the first test is quicker
        return None
    grid = math.floor(x + x_step / 2), round(x_step), math.floor(y + y_step / 2), round(y_step)
    (x, x_step, y, y_step), (x0, y0, x1, y1) = grid, box(command.runs)
    inside = (
        left <= x + x_step * x0 < right
        and left <= x + x_step * (x1 - 1) < right
        and top <= y + y_step * y0 < bottom
        and top <= y + y_step * (y1 - 1) < bottom
    )
    return grid if inside else None


def copy(command: Resample[np.ndarray], grid: Grid, out: Target) -> None:
    (runs, program, surface, _), (x, x_step, y, y_step) = command, grid
    pixel, source = pixel_of(surface), as_bytes(surface)
    alike = pixel.dtype == out.pixel.dtype and pixel.channels == out.pixel.channels
    if alike and (tables := _tables(program, pixel)) is not None:
        move = _move(pixel.size, out.pixel.size, x_step < 0, len(tables))
        move(source, x, y, y_step, runs, tables, out.memory, out.row_step)
    else:
        read = _read(pixel, x_step < 0).address
        _copy(source, pixel.channels, x, x_step, y, y_step, read, runs, out.ending(program))


def transposed(surface: np.ndarray, region: Region) -> np.ndarray:
    """A part of a surface, with rows for columns."""
    (left, top, right, bottom), size = region, pixel_of(surface).size
    if min(right - left, bottom - top) < LANES:
        return np.ascontiguousarray(surface[top:bottom, left:right].swapaxes(0, 1))
    out = new_array((right - left, bottom - top, *surface.shape[2:]), surface.dtype)
    _transpose(size)(as_bytes(surface[top:bottom]), left, as_bytes(out))
    return out


def _tables(program: np.ndarray, pixel: Pixel) -> np.ndarray | None:
    """What a program makes of each level: no rows, one for all channels, or one for each.
    None if looking up would not serve."""
    if not len(program):
        return NO_TABLES
    if pixel.dtype != BYTE or pixel.channels > GROUP or not keeps_channels_apart(program):
        return None
    channels = pixel.channels
    tables = np.empty((channels, 1, 256), BYTE)
    read, ending = _read(pixel, False).address, target(tables, "CHW").ending(program)
    _copy(_all_levels(pixel.slots), channels, 0, 1, 0, 1, read, whole_rows(1, 256), ending)
    levels = tables.tobytes()
    if levels == levels[:256] * channels:
        return tables[0]
    return tables[:, 0]


@functools.lru_cache(8)
def _all_levels(slots: int) -> np.ndarray:
    return as_bytes(np.arange(256, dtype=BYTE).repeat(slots)[None])


@fast_kernel
def _copy(
    source: np.ndarray, channels: int, x: int, x_step: int, y: int, y_step: int, read: int,
    runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    _copy_runs(source, x, x_step, y, y_step, read, new_row(channels, longest(runs)), runs, ending)


@inner_kernel
def _copy_runs(
    source: np.ndarray, x: int, x_step: int, y: int, y_step: int, read: int, row: np.ndarray,
    runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    for i in range(len(runs)):
        line, start, count = runs[i, Y], runs[i, START], runs[i, STOP] - runs[i, START]
        call(read, (source, x + x_step * start, y + y_step * line, y_step, count, row))
        color_row(row, count, ending)
        store_row(row, line, start, count, ending)


@routine
def _read(
    pixel: Pixel, mirrored: bool,
    source: ByteRows, x: Lanes, y: Lanes, y_step: Lanes, count: Lanes, row: FloatRows,
) -> None:  # fmt: skip
    line, ahead = source[y], source.shape[1] * y_step * AHEAD
    for at, lanes in covering(count, LANES):
        pixels = line.after(_first(x, at, lanes, mirrored) * pixel.size)
        prefetch(pixels.after(ahead), pixel, lanes)
        for group in groups(pixel, pixels):
            planes = load_planes(pixels, group, lanes)
            for channel, plane in zip(group.channels, planes, strict=True):
                row[channel].store(at, plane.reversed() if mirrored else plane)


@routine
def _move(
    size: int, out_size: int, mirrored: bool, table_count: int,
    source: ByteRows, x: Lanes, y: Lanes, y_step: Lanes, runs: IntRows, tables: ByteRows,
    out: Bytes, row_step: Lanes,
) -> None:  # fmt: skip
    """Pixels are of so many bytes. The two sizes differ only between words and RGB."""
    block = REGISTER // math.gcd(REGISTER, size, out_size)  # pixels that fill whole registers
    one_by_one = table_count > 0 and not can_pick("i8")
    if block * size > GROUP * REGISTER or one_by_one:
        block = max(8 // size, 1)
    for i in steps(0, runs.shape[0]):
        row, start, stop = (runs[i].load(place, 0) for place in (Y, START, STOP))
        line, written = source[y + y_step * row], out.after(row * row_step + start * out_size)
        # The processor foresees no row's start, and a narrow border is nothing else.
        for column in start, stop - 1:
            line[y_step * FAR_AHEAD].prefetch(_first(x, column, 1, mirrored) * size)
            written.prefetch(FAR_AHEAD * row_step + (column - start) * out_size)
        if size == out_size and not (mirrored or table_count):
            written.copy(line.after((x + start) * size), (stop - start) * size)
            continue
        for at, count in covering(stop - start, block):
            pixels = line.after(_first(x, start + at, count, mirrored) * size)
            places = range(count)[::-1] if mirrored else range(count)
            order = [p * size + min(byte, size - 1) for p in places for byte in range(out_size)]
            if one_by_one:
                for byte, place in enumerate(order):
                    table = tables[min(byte % out_size, table_count - 1)]
                    level = pixels.load(place, 0).to("i64", signed=False)
                    written.store(at * out_size + byte, table.load(level, 0))
            else:
                values = pixels.load(0, count * size).shuffled(order)
                written.store(at * out_size, _looked_up(values, out_size, tables, table_count))


def _first(x: Lanes, at: Lanes, count: int, mirrored: bool) -> Lanes:
    """The leftmost source column of `count` pixels."""
    return x - at - (count - 1) if mirrored else x + at


def _looked_up(values: Lanes, size: int, tables: Memory, table_count: int) -> Lanes:
    if not table_count:
        return values
    count = values.count
    whole = values.shuffled([min(lane, count - 1) for lane in range(count + -count % REGISTER)])
    for channel in range(table_count):
        pick = picker(tables[channel].load(0, 256))
        found = concatenated([pick(piece) for piece in pieces(whole, REGISTER)])
        own = [lane % size == channel or table_count == 1 for lane in range(count)]
        values = values.constant(own, "i1").where(found.shuffled(range(count)), values)
    return values


@routine
def _transpose(size: int, source: ByteRows, left: Lanes, out: ByteRows) -> None:
    """In squares, each by riffling its upper rows with its lower ones until they are columns."""
    side = min(LANES, 1 << max(REGISTER // size, 1).bit_length() - 1)
    riffle = [
        (half * side + place) * size + byte
        for place in range(side) for half in (0, 1) for byte in range(size)
    ]  # fmt: skip
    halves = riffle[: side * size], riffle[side * size :]
    (width, _), (height, _) = out.shape, source.shape
    for x in steps(0, width, side):
        x = x.at_most(width - side)
        for y in steps(0, height, side):
            y = y.at_most(height - side)
            rows = [source[y + k].load((left + x) * size, side * size) for k in range(side)]
            for _ in range(side.bit_length() - 1):
                pairs = zip(rows[: side // 2], rows[side // 2 :], strict=True)
                rows = [upper.shuffled(half, lower) for upper, lower in pairs for half in halves]
            for k, column in enumerate(rows):
                out[x + k].store(y * size, column)
