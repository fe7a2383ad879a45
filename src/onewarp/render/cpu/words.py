"""The fast samplers, for 8-bit RGB held as one 32-bit word a pixel.

`back` maps the output into the source, and `region` is the left, top, right and bottom of the
source pixels that may be read.
"""

import math

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...jit import fast_kernel, inner_kernel
from ...simd import LANES, Lanes, Memory, can_pick, vector
from .rows import BLOCK, clamp, color_row, level, new_row, padded, store_row
from .runs import span
from .taps import NEAREST, byte_taps


@inner_kernel
def _byte(word: int, shift: int) -> f32:
    return f32(np.int32(np.uint32(word) >> np.uint32(shift) & np.uint32(255)))


@vector
def _pair(words: Memory, at: Lanes) -> Lanes:
    """Two neighbours in one load."""
    return words.load(at, 0, "i64")


@vector
def _prefetch(words: Memory, at: Lanes) -> None:
    """A kept or cached source is in main memory, and the processor does not look across pages."""
    words.prefetch(at)


@vector
def _eight_pairs(
    line: Memory, places: Memory, at: Lanes, start: Lanes, tap: Lanes, fetched: Memory
) -> None:
    """The pairs at eight places that lie within 31 words from `start`, in one shuffle."""
    firsts = (places.load(at, 8) - start).to("i32").shuffled([i // 2 for i in range(LANES)])
    fetched.store(at, line.pick(start + tap, firsts + firsts.constant([0, 1] * 8)))


@fast_kernel
def to_words(pixels: np.ndarray) -> np.ndarray:
    words = np.empty(pixels.shape[:2], np.uint32)
    flat, source = words.reshape(-1), pixels.reshape(-1)
    for i in range(index(len(flat))):
        at = index(3) * i
        flat[i] = source[at] | source[at + index(1)] << 8 | source[at + index(2)] << 16
    return words


@fast_kernel
def blend_words(first: np.ndarray, second: np.ndarray, a: float, b: float) -> None:
    """Weigh the bytes of two images into the first."""
    ours, theirs = first.reshape(-1).view(np.uint8), second.reshape(-1).view(np.uint8)
    for i in range(index(len(ours))):
        ours[i] = level(f32(ours[i]) * f32(a) + f32(theirs[i]) * f32(b), f32(255))


@fast_kernel
def resize_words(
    words: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    """The separable path: down the columns into one line of words, then along it."""
    left, right = span(runs)
    top, height, width = runs[0, 0], runs[-1, 0] + 1 - runs[0, 0], padded(right - left)
    x_start, y_start = back[0] * (left + 0.5) + back[2], back[4] * (top + 0.5) + back[5]
    columns, across = byte_taps(right - left + BLOCK, x_start, back[0], region[0], region[2], kind)
    rows, down = byte_taps(height, y_start, back[4], region[1], region[3], kind)
    line, sums = np.zeros(words.shape[1] + 2 * LANES, np.uint32), np.zeros(4 * words.shape[1], f32)
    row, fetched = new_row(3, width), np.zeros(width, np.uint64)
    halves, none = fetched.view(np.uint32), np.zeros(width, f32)
    line_bytes, source_bytes = line.view(np.uint8), words.view(np.uint8)
    for r in range(len(runs)):
        y, x, count = runs[r, 0], runs[r, 1] - left, runs[r, 2] - runs[r, 1]
        first, last = columns[x], columns[x + count - 1]
        low, high = min(first, last), max(first, last) + len(across)
        _down(source_bytes, rows[y - top], down, y - top, 4 * low, 4 * high, sums, line_bytes)
        for ahead in range(2, 2 + math.ceil(min(abs(back[4]), 3.0))):
            coming = rows[y - top] + (len(down) + ahead if back[4] > 0 else -ahead)
            for at in range(low, high, LANES):
                _prefetch(words, coming * words.shape[1] + at)
        if len(across) == 1 and high - low == count and abs(abs(back[0]) - 1) < 1e-9:
            _unpack(line[low:high], last < first, row)
        else:
            for tap in range(0, len(across), 2):
                _gather(line, columns[x:], count, tap, abs(back[0]) <= 4, fetched)
                second = across[tap + 1, x:] if tap + 1 < len(across) else none
                _across(halves, across[tap, x:], second, padded(count), tap > 0, row)
        color_row(row, padded(count), program)
        store_row(row, y, x + left, count, out, shape)


@inner_kernel
def _down(
    source: np.ndarray,
    first: int,
    weights: np.ndarray,
    at: int,
    low: int,
    high: int,
    sums: np.ndarray,
    line: np.ndarray,
) -> None:
    """Weigh the bytes of neighbouring rows, four rows a pass."""
    n, target, taps = index(high - low), line[low:high], len(weights)
    for tap in range(0, taps, 4):
        p, a = _tap(source, first, weights, tap, at, low)
        q, b = _tap(source, first, weights, tap + 1, at, low)
        r, c = _tap(source, first, weights, tap + 2, at, low)
        s, d = _tap(source, first, weights, tap + 3, at, low)
        if taps == 1:
            for i in range(n):
                target[i] = p[i]
        elif taps == 2 and min(a, b) >= 0:
            # The usual case, in 16 bits: twice as many lanes, and no conversions. Halves round
            # down here and up in the second pass, so that a halved image is no brighter.
            u, v = np.uint16(a * 65535), np.uint16(b * 65535)
            for i in range(n):
                total = np.uint16(_share(p[i], u) + _share(q[i], v) + np.uint16(129))
                target[i] = total >> np.uint16(8)
        elif taps <= 4:
            for i in range(n):
                target[i] = level(
                    f32(p[i]) * a + f32(q[i]) * b + f32(r[i]) * c + f32(s[i]) * d, f32(255)
                )
        else:
            before = f32(tap > 0)
            for i in range(n):
                sums[i] = (
                    sums[i] * before + f32(p[i]) * a + f32(q[i]) * b + f32(r[i]) * c + f32(s[i]) * d
                )
    for i in range(n if taps > 4 else index(0)):
        target[i] = level(sums[i], f32(255))


@inner_kernel
def _tap(
    source: np.ndarray, first: int, weights: np.ndarray, tap: int, at: int, low: int
) -> tuple[np.ndarray, f32]:
    """A row and its weight. Past the last tap, any row and 0."""
    return (
        (source[first + tap, low:], weights[tap, at])
        if tap < len(weights)
        else (source[first, low:], f32(0))
    )


@inner_kernel
def _share(byte: int, weight: int) -> np.uint16:
    """A byte times a weight out of 65,536, in 256ths."""
    return np.uint16(np.uint32(np.uint16(byte << 8)) * np.uint32(weight) >> np.uint32(16))


@inner_kernel
def _unpack(words: np.ndarray, mirrored: bool, row: np.ndarray) -> None:
    n, red, green, blue = index(len(words)), row[0], row[1], row[2]
    if mirrored:
        for i in range(n):
            word = words[n - index(1) - i]
            red[i], green[i], blue[i] = _byte(word, 0), _byte(word, 8), _byte(word, 16)
    else:
        for i in range(n):
            word = words[i]
            red[i], green[i], blue[i] = _byte(word, 0), _byte(word, 8), _byte(word, 16)


@inner_kernel
def _gather(
    line: np.ndarray, places: np.ndarray, count: int, tap: int, close: bool, fetched: np.ndarray
) -> None:
    if close and can_pick():
        for i in range(index(0), index(count), index(8)):
            _eight_pairs(line, places, i, min(places[i], places[i + index(7)]), tap, fetched)
    else:
        for i in range(index(count)):
            fetched[i] = _pair(line, places[i] + tap)


@inner_kernel
def _across(
    pairs: np.ndarray, first: np.ndarray, second: np.ndarray, count: int, add: bool, row: np.ndarray
) -> None:
    red, green, blue = row[0], row[1], row[2]
    if add:
        for i in range(index(count)):
            r, g, b = _weighed(pairs, i, first[i], second[i])
            red[i], green[i], blue[i] = red[i] + r, green[i] + g, blue[i] + b
    else:
        for i in range(index(count)):
            red[i], green[i], blue[i] = _weighed(pairs, i, first[i], second[i])


@inner_kernel
def _weighed(pairs: np.ndarray, i: int, a: f32, b: f32) -> tuple[f32, f32, f32]:
    p, q = pairs[index(2) * i], pairs[index(2) * i + index(1)]
    return (
        _byte(p, 0) * a + _byte(q, 0) * b,
        _byte(p, 8) * a + _byte(q, 8) * b,
        _byte(p, 16) * a + _byte(q, 16) * b,
    )


@fast_kernel
def warp_words(
    words: np.ndarray, back: np.ndarray, region: np.ndarray, kind: int,
    runs: np.ndarray, program: np.ndarray, out: np.ndarray, shape: np.ndarray,
) -> None:  # fmt: skip
    """The general path: bilinear or nearest, from a source of at least 2 x 2."""
    width, flat = padded(shape[4]), words.reshape(-1)
    places, above, below = (
        np.zeros(width, np.uint32),
        np.zeros(width, index),
        np.zeros(width, index),
    )
    row, at, next_row = new_row(3, width), new_row(2, width), flat[words.shape[1] :]
    ahead = words.shape[1] * (4 if back[4] > 0 else -3)
    upper, lower = above.view(np.uint32), below.view(np.uint32)
    for r in range(len(runs)):
        y, x, count = runs[r, 0], runs[r, 1], runs[r, 2] - runs[r, 1]
        locate(back, region, kind, y, x, padded(count), at[0], at[1])
        _split(at[0], at[1], padded(count), words.shape[0], words.shape[1], places)
        for i in range(index(count)):
            above[i], below[i] = _pair(flat, places[i]), _pair(next_row, places[i])
        for i in range(0, count, 8):
            _prefetch(flat, places[i] + ahead)
        _bilinear(upper, lower, at, padded(count), row)
        color_row(row, padded(count), program)
        store_row(row, y, x, count, out, shape)


@inner_kernel
def _split(
    xs: np.ndarray, ys: np.ndarray, count: int, height: int, width: int, places: np.ndarray
) -> None:
    """Into the top left pixel of a 2 x 2 block, and the way from there."""
    last_x, last_y, stride = f32(width - 2), f32(height - 2), np.int32(width)
    for i in range(index(count)):
        x, y = xs[i], ys[i]
        column, line = clamp(np.floor(x), f32(0), last_x), clamp(np.floor(y), f32(0), last_y)
        places[i] = np.int32(line) * stride + np.int32(column)
        xs[i], ys[i] = x - column, y - line


@inner_kernel
def _bilinear(
    above: np.ndarray, below: np.ndarray, at: np.ndarray, count: int, row: np.ndarray
) -> None:
    red, green, blue, xs, ys = row[0], row[1], row[2], at[0], at[1]
    for i in range(index(count)):
        x, y = xs[i], ys[i]
        r, g, b = _weighed(above, i, f32(1) - x - y + x * y, x - x * y)
        s, t, u = _weighed(below, i, y - x * y, x * y)
        red[i], green[i], blue[i] = r + s, g + t, b + u


@inner_kernel
def locate(
    back: np.ndarray,
    region: np.ndarray,
    kind: int,
    y: int,
    x: int,
    count: int,
    xs: np.ndarray,
    ys: np.ndarray,
) -> None:
    """Where a run's pixels lie among the source's pixel centres, kept inside the region."""
    u = f32(back[0] * (x + 0.5) + back[1] * (y + 0.5) + back[2])
    v = f32(back[3] * (x + 0.5) + back[4] * (y + 0.5) + back[5])
    w = f32(back[6] * (x + 0.5) + back[7] * (y + 0.5) + back[8])
    du, dv, dw, half = f32(back[0]), f32(back[3]), f32(back[6]), f32(0.5)
    left, top, right, bottom = (
        f32(region[0]),
        f32(region[1]),
        f32(region[2] - 1),
        f32(region[3] - 1),
    )
    flat = f32(1) / w
    for i in range(index(count)):
        along = f32(np.int32(i))
        near = f32(1) / (w + dw * along) if dw else flat
        xs[i] = clamp((u + du * along) * near - half, left, right)
        ys[i] = clamp((v + dv * along) * near - half, top, bottom)
    if kind == NEAREST:
        for i in range(index(count)):
            xs[i], ys[i] = np.floor(xs[i] + half), np.floor(ys[i] + half)
