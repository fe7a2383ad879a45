"""Undoing the filters of a PNG's rows. The bytes of one pixel are worked on together."""

import numpy as np

from ..kernels.jit import kernel
from ..kernels.simd import Cell, Lanes, Memory, steps, vector

NONE, SUB, UP, AVERAGE, PAETH = range(5)
WIDEST = 8  # bytes of a pixel; so many are read and written at once, whatever its width


@kernel
def unfilter(filtered: np.ndarray, rows: np.ndarray, height: int, row: int, step: int) -> bool:
    """Each row of `filtered` is its filter's number, and `row` bytes. False for an unknown one.

    `rows` starts with the row above the first, and has a gap after that.
    """
    for y in range(height):
        kind, source = filtered[y * (row + 1)], filtered[y * (row + 1) + 1 :]
        above, out = rows[y * row + WIDEST if y else 0 :], rows[(y + 1) * row + WIDEST :]
        if kind == NONE:
            for x in range(np.uint64(row)):
                out[x] = source[x]
        elif kind == UP:
            for x in range(np.uint64(row)):
                out[x] = source[x] + above[x]
        elif kind == SUB:
            add_left(source, out, row, step)
        elif kind == AVERAGE:
            _add_average(source, above, out, row, step)
        elif kind == PAETH:
            _add_nearest(source, above, out, row, step)
        else:
            return False
    return True


def _pixel(row: Memory, at: Lanes | int) -> Lanes:
    """A pixel's bytes, and after them some that mean nothing."""
    return row.load(at, WIDEST).to("i16", signed=False)


def _distance(difference: Lanes) -> Lanes:
    return difference.at_least(0 - difference)


@vector
def add_left(source: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    """For whole numbers of any type. It reads and writes up to WIDEST past the end."""
    left = Cell(source.load(0, WIDEST).like(0))
    for at in steps(0, length, step):
        left.add(source.load(at, WIDEST))
        out.store(at, left.get())


@vector
def _add_average(source: Memory, above: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    left = Cell(_pixel(source, 0).like(0))
    for at in steps(0, length, step):
        left.set(_pixel(source, at) + (left.get() + _pixel(above, at) >> 1) & 255)
        out.store(at, left.get().to("i8"))


@vector
def _add_nearest(source: Memory, above: Memory, out: Memory, length: Lanes, step: Lanes) -> None:
    """Paeth's: of three neighbours, the nearest to left + up - corner."""
    lefts, corners = Cell(_pixel(source, 0).like(0)), Cell(_pixel(source, 0).like(0))
    for at in steps(0, length, step):
        left, up, corner = lefts.get(), _pixel(above, at), corners.get()
        to_left, to_up = _distance(up - corner), _distance(left - corner)
        to_corner = _distance(left + (up - corner - corner))
        other = (to_up <= to_corner).where(up, corner)
        nearest = (to_left <= to_up.at_most(to_corner)).where(left, other)
        lefts.set(_pixel(source, at) + nearest & 255)
        corners.set(up)
        out.store(at, lefts.get().to("i8"))
