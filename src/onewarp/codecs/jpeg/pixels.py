"""From planes of Y, Cb and Cr to RGBX words, with libjpeg's rounding."""

import numpy as np
from numpy import uint64 as index

from ...kernels.jit import inline_kernel, inner_kernel
from ...kernels.simd import LANES, Memory, steps, vector

RING = 32  # the planes hold only the last so many rows, and so stay in the cache


@inner_kernel
def to_words(
    planes: np.ndarray, across: int, down: int,
    left: int, top: int, right: int, bottom: int, lines: np.ndarray, words: np.ndarray,
) -> None:  # fmt: skip
    """The image is at least LANES wide. `lines` is room to work in."""
    height, width = words.shape
    right = max(right, LANES)
    left = min(left, right - LANES)
    left -= left % 2
    first, stop, last = left // 2, (right + 1) // 2, (width - 1) // 2
    sums = lines[3].view(np.uint16)[: stop - first + 2]
    for y in range(top, bottom):
        blue, red = lines[0], lines[1]
        if across == 2:
            far = min(max(y // 2 + y % 2 * 2 - 1, 0), (height - 1) // 2) if down == 2 else y
            for c in range(2):
                near_row, far_row = planes[c + 1, y // down % RING], planes[c + 1, far % RING]
                _enlarge(near_row, far_row, first, last, down, sums, lines[c])
        elif len(planes) == 3:
            blue, red = planes[1, y % RING, left:], planes[2, y % RING, left:]
        luma, line = planes[0, y % RING, left:], words[y, left:right]
        _convert(luma, blue, red, line)


@inner_kernel
def to_fewer_words(
    planes: np.ndarray, across: int, down: int, reduce: int,
    left: int, top: int, right: int, bottom: int, lines: np.ndarray, words: np.ndarray,
) -> None:  # fmt: skip
    """The same at 1 / `reduce`, where there are still at least LANES words to a row."""
    right = max(-(-right // reduce), LANES)
    left = min(left // reduce, right - LANES)
    means, sums = lines, lines[3].view(np.uint16)
    for y in range(top // reduce, -(-bottom // reduce) if bottom > top else 0):
        for c in range(len(planes)):
            wide, high = (reduce // across, reduce // down) if c else (reduce, reduce)
            _average(planes[c], left * wide, y * high, wide, high, sums, means[c, : right - left])
        _convert(means[0], means[1], means[2], words[y, left:right])


@inline_kernel
def _average(
    plane: np.ndarray, x: int, y: int, wide: int, high: int, sums: np.ndarray, means: np.ndarray
) -> None:
    """Along a row of rectangles from (x, y), whose sides are powers of two."""
    count, bits = len(means) * wide, 0
    sums[:count] = 0
    for line in range(y, y + high):
        source = plane[line % RING, x:]
        for i in range(index(count)):
            sums[i] += source[i]
    while count > len(means):
        count //= 2
        for i in range(index(count)):
            sums[i] = sums[index(2) * i] + sums[index(2) * i + index(1)]
    while 1 << bits < wide * high:
        bits += 1
    for i in range(index(count)):
        means[i] = (sums[i] + (1 << bits) // 2) >> bits


@inline_kernel
def _enlarge(
    near: np.ndarray,
    far: np.ndarray,
    first: int,
    last: int,
    down: int,
    sums: np.ndarray,
    out: np.ndarray,
) -> None:
    """Each pixel is three parts of its own sample and one of the next nearest, on both axes."""
    count, inner, close, other = index(len(sums) - 2), sums[1:], near[first:], far[first:]
    for i in range(count):
        inner[i] = 3 * close[i] + other[i]
    before, after = max(first - 1, 0), min(first + len(sums) - 2, last)
    sums[0], sums[-1] = 3 * near[before] + far[before], 3 * near[after] + far[after]
    even, odd = (8, 7) if down == 2 else (4, 8)
    for i in range(count):
        out[index(2) * i] = np.uint16(3 * inner[i] + sums[i] + even) >> 4
        out[index(2) * i + index(1)] = np.uint16(3 * inner[i] + inner[i + index(1)] + odd) >> 4


@vector
def _convert(luma: Memory, blue: Memory, red: Memory, words: Memory) -> None:
    """JFIF's matrix, in 16 bits."""
    for step in steps(0, words.shape[0], LANES):
        at = step.at_most(words.shape[0] - LANES)
        y, u, v = (plane.load(at).to("i32", signed=False) for plane in (luma, blue, red))
        y, u, v = (y << 16) + 2**15, u - 128, v - 128
        r, g, b = (
            (level >> 16).clip(0, 255)
            for level in (y + 91881 * v, y - 22554 * u - 46802 * v, y + 116130 * u)
        )
        words.store(at, r | g << 8 | b << 16 | -(2**24))
