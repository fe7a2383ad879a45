"""The sampler for words and any other map: bilinear or nearest.

Its arguments are those in `resizing`, and the source is at least 2 high.
"""

import math

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel, inline_kernel, inner_kernel
from ...kernels.simd import LANES, Cell, Lanes, Memory, can_pick, steps, vector, when
from ..taps import NEAREST
from .colors import color_row
from .rows import new_row, store_rgb, unpack
from .storing import store_row

MOST_ROWS = 10  # past this many, loading each pixel is quicker than shuffling rows


@fast_kernel
def warp_words(
    words: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    row, points = new_row(3, shape[4]), new_row(2, shape[4])
    places = np.zeros(row.shape[1], np.int32)
    _warp(words, back, region, kind, points, places, row, runs, program, out, shape)


@inner_kernel
def _warp(
    words: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    points: np.ndarray, places: np.ndarray, row: np.ndarray,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    # How far one vector reaches across and down the source, with a margin for float32.
    wide, high = (LANES - 1) * abs(back[0] / back[8]), (LANES - 1) * abs(back[3] / back[8]) + 0.01
    near = wide < 2 * LANES - 3 and high < MOST_ROWS - 2 and back[6] == 0 == back[7]
    near = near and words.shape[1] >= 2 * LANES and max(words.shape) <= 2**14
    ahead = words.shape[1] * (5 if back[4] > 0 else -4)
    for r in range(index(len(runs))):
        y, x, count = runs[r, 0], runs[r, 1], runs[r, 2] - runs[r, 1]
        locate(back, region, kind, y, x, count, points)
        if can_pick() and near:
            _bilinear_near(words, points, count, math.ceil(high) + 2, ahead, row)
        else:
            _bilinear(words, points, count, ahead, places, row)
        color_row(row, count, program)
        store_row(row, y, x, count, out, shape)


@inline_kernel
def locate(
    back: np.ndarray, region: np.ndarray, kind: int, y: int, x: int, count: int, points: np.ndarray
) -> None:
    """Where a run's pixels lie among the source's pixel centres, kept inside the region."""
    u = f32(back[0] * (x + 0.5) + back[1] * (y + 0.5) + back[2])
    v = f32(back[3] * (x + 0.5) + back[4] * (y + 0.5) + back[5])
    w = f32(back[6] * (x + 0.5) + back[7] * (y + 0.5) + back[8])
    _locate(u, v, w, f32(back[0]), f32(back[3]), f32(back[6]), region, kind, count, points)


@vector
def _locate(
    u: Lanes, v: Lanes, w: Lanes, du: Lanes, dv: Lanes, dw: Lanes,
    region: Memory, kind: Lanes, count: Lanes, points: Memory,
) -> None:  # fmt: skip
    left, top, right, bottom = (region.load(side, 0).to("f32") for side in range(4))
    for at in steps(0, count, LANES):
        along = u.constant([float(lane) for lane in range(LANES)]) + at.to("f32")
        near = along.like(1.0) / (w + dw * along)
        points[0].store(at, ((u + du * along) * near - 0.5).clip(left, right - 1.0))
        points[1].store(at, ((v + dv * along) * near - 0.5).clip(top, bottom - 1.0))
    with when(kind.equals(NEAREST)):
        for at in steps(0, count, LANES):
            for axis in points[0], points[1]:
                axis.store(at, (axis.load(at) + 0.5).floor())


def _split(words: Memory, points: Memory, at: Lanes) -> tuple[Lanes, Lanes, list[Lanes]]:
    """The top left pixels of blocks of 2 x 2, and the weights of their four pixels."""
    x, y = points[0].load(at), points[1].load(at)
    column = x.floor().at_most((words.shape[1] - 2).to("f32"))
    line = y.floor().at_most((words.shape[0] - 2).to("f32"))
    x, y = x - column, y - line
    return column.to("i32"), line.to("i32"), [1.0 - x - y + x * y, x - x * y, y - x * y, x * y]


def _weigh(corners: list[Lanes], weights: list[Lanes]) -> list[Lanes]:
    first, second, third, fourth = weights
    return [
        a * first + b * second + c * third + d * fourth
        for a, b, c, d in zip(*map(unpack, corners), strict=True)
    ]


@vector
def _bilinear(
    words: Memory, points: Memory, count: Lanes, ahead: Lanes, places: Memory, row: Memory
) -> None:
    for at in steps(0, count, LANES):
        column, line, _ = _split(words, points, at)
        places.store(at, line * words.shape[1].to("i32") + column)
    for at in steps(0, count, LANES):
        own = places.after(at)
        for lane in 0, LANES // 2:
            words.prefetch(own.load(lane, 0).to("i64") + ahead)
        corners = [*words.pairs(own), *words[1].pairs(own)]
        store_rgb(row, at, _weigh(corners, _split(words, points, at)[2]))


@vector
def _bilinear_near(
    words: Memory, points: Memory, count: Lanes, rows: Lanes, ahead: Lanes, row: Memory
) -> None:
    """For a slight turn: shuffle each of the few `rows` that a vector's pixels lie in."""
    height, width = words.shape
    for at in steps(0, count, LANES):
        column, line, weights = _split(words, points, at)
        left = column[0].at_most(column[LANES - 1]).at_most(width.to("i32") - 2 * LANES)
        top = line[0].at_most(line[LANES - 1])
        source, column, line = words.after(left.to("i64")), column - left, line - top
        coming = source[top.to("i64") + (ahead > 0).where(rows, 0)].after(ahead)
        for place in 0, LANES, width, width + LANES:
            coming.prefetch(place)
        corners = [Cell(column) for _ in range(4)]
        for k in steps(0, rows):
            pick = source[(top.to("i64") + k).at_most(height - 1)].window(k.like(0), 2 * LANES)
            upper, lower = line.equals(k.to("i32")), (line + 1).equals(k.to("i32"))
            for side, picked in enumerate([pick(column), pick(column + 1)]):
                corners[side].set(upper.where(picked, corners[side].get()))
                corners[side + 2].set(lower.where(picked, corners[side + 2].get()))
        store_rgb(row, at, _weigh([corner.get() for corner in corners], weights))
