"""The weights of a resample along one axis."""

import math
from collections.abc import Sequence

import numpy as np
from numpy import uint64 as index

from ..geometry.matrix import Matrix
from ..kernels.jit import kernel
from ..picture import Interpolation

ANTIALIAS, LINEAR, NEAREST, CUBIC, AREA, LANCZOS, ANTIALIAS_CUBIC = range(7)
FILTERS: dict[Interpolation, int] = {
    "antialias": ANTIALIAS, "linear": LINEAR, "nearest": NEAREST, "cubic": CUBIC, "area": AREA,
    "lanczos": LANCZOS, "antialias-cubic": ANTIALIAS_CUBIC,
}  # fmt: skip
TIE = 1e-6
SHARES = 2**15  # bytes times so many parts of one add up in float32 with no rounding
MOST_IN_16_BITS = 16  # taps, whose errors then stay under a sixteenth of a level


# Along x, each output's first source pixel and the weights; the same along y; and those last
# weights in 16 bits, or no rows if they are not to be used.
Taps = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@kernel
def resize_taps(
    back: Matrix, region: Sequence[int], kind: int, box: Sequence[int], for_bytes: bool
) -> Taps:
    """For the output's pixels in `box`, from the source's in `region`."""
    (x_step, _, x, _, y_step, y, _, _, _), (left, top, right, bottom) = back, box
    x0, y0, x1, y1 = region
    columns, across = taps(right - left, x_step * (left + 0.5) + x, x_step, x0, x1, kind)
    rows, down = taps(bottom - top, y_step * (top + 0.5) + y, y_step, y0, y1, kind)
    if not for_bytes:
        return columns, across, rows, down, np.empty((0, 1), np.uint32)
    for_exact_sums(across, parts_of_one(kind))
    return columns, across, rows, down, in_16_bits(for_exact_sums(down, np.int64(SHARES)))


@kernel
def taps(
    count: int, start: float, step: float, low: int, high: int, kind: int
) -> tuple[np.ndarray, np.ndarray]:
    """For outputs whose centres lie at `start + i * step` in the source: the first source pixel
    of each, and taps x outputs weights. Only pixels `low` to `high` are ever named."""
    if abs(abs(step) - 1) < 1e-9 and abs(start % 1 - 0.5) < TIE:
        kind = NEAREST
    smooths = kind in (ANTIALIAS, AREA, ANTIALIAS_CUBIC)
    width = min(max(abs(step), 1.0), 2.0 * (high - low)) if smooths else 1.0
    radius = 2 * width if kind in (CUBIC, ANTIALIAS_CUBIC) else 4.0 if kind == LANCZOS else width
    if kind == AREA:
        radius = (width + 1) / 2
    reach = 1 if kind == NEAREST else math.ceil(2 * radius - TIE)
    used = min(reach, high - low)
    firsts, weights = np.empty(count, np.int32), np.zeros((used, count), np.float32)
    centers, starts, totals = np.empty(count), np.empty(count), np.zeros(count)
    for i in range(index(count)):
        center = start + float(np.int32(i)) * step  # AVX2 converts no wider integers at once
        center = min(center, high + 0.5 * (not smooths) - TIE) if center > low else float(low)
        first = np.floor(center + TIE if kind == NEAREST else center - radius + 0.5)
        centers[i], starts[i], firsts[i] = center, first, min(max(first, low), high - used)
    if kind == ANTIALIAS:  # the usual one, in a loop that vectorises
        for tap in range(used):
            for i in range(index(count)):
                place = float(firsts[i]) + tap
                weight = _triangle(abs(place + 0.5 - centers[i]), width)
                weight = weight if (starts[i] <= place) & (place < starts[i] + reach) else 0.0
                weights[index(tap), i] = weight
                totals[i] += weight
    else:
        for i in range(index(count)):
            for pixel in range(int(starts[i]), int(starts[i]) + reach):
                # Antialiasing leaves out what is past the edge; the others repeat the edge.
                if low <= pixel < high or not smooths:
                    weight = _weight(abs(pixel + 0.5 - centers[i]), width, abs(step), kind)
                    weights[index(min(max(pixel, low), high - 1) - firsts[i]), i] += weight
                    totals[i] += weight
    for tap in range(index(used)):
        for i in range(index(count)):
            weights[tap, i] = weights[tap, i] / totals[i] if totals[i] > 0 else 1 / used
    return firsts, weights


@kernel
def for_exact_sums(weights: np.ndarray, parts: int) -> np.ndarray:
    """Round weights in place, so that sums of bytes are the same in any order, on any processor."""
    count = weights.shape[1]
    owed = np.zeros(count, np.float32)
    for tap in range(index(len(weights))):
        for i in range(index(count)):
            wanted = weights[tap, i] + owed[i]
            weights[tap, i] = np.rint(wanted * np.float32(parts)) * np.float32(1 / parts)
            owed[i] = wanted - weights[tap, i]
    return weights


@kernel
def parts_of_one(kind: int) -> int:
    """Those that weights along x are rounded to. A filter with lobes has weights above one."""
    return SHARES // 2 if kind in (CUBIC, LANCZOS, ANTIALIAS_CUBIC) else SHARES


@kernel
def in_pairs(weights: np.ndarray, parts: int) -> np.ndarray:
    """Two taps' weights in each word, in `parts`. They are negated, as 16 bits hold -SHARES."""
    pairs = np.zeros(((len(weights) + 1) // 2, weights.shape[1]), np.uint32)
    for tap in range(index(len(weights))):
        for i in range(index(weights.shape[1])):
            share = np.int32(weights[tap, i] * np.float32(-parts)) & 0xFFFF
            pairs[tap // index(2), i] |= share << 16 * np.int64(tap & index(1))
    return pairs


@kernel
def in_16_bits(weights: np.ndarray) -> np.ndarray:
    """Weights out of 65,535, in both halves of a word; none if 16 bits would not serve.

    Each product is cut to 256ths of a level, which loses one of them on average. So a sum starts
    from 127 and one for each tap: halves round down here and up in the second pass, and a halved
    image is no brighter.
    """
    shares = np.empty(weights.shape, np.uint32)
    serves = len(weights) <= MOST_IN_16_BITS
    for tap in range(index(len(weights))):
        for i in range(index(weights.shape[1])):
            serves &= weights[tap, i] >= 0
            shares[tap, i] = np.int32(np.float64(weights[tap, i]) * 65535) * 0x10001
    return shares if serves else shares[:0]


@kernel
def _triangle(distance: float, width: float) -> float:
    return max(1 - distance / width, 0.0)


@kernel
def _weight(distance: float, width: float, step: float, kind: int) -> float:
    x = distance / width
    if kind == LINEAR:
        return _triangle(distance, width)
    if kind == NEAREST:
        return 1.0
    if kind == AREA:
        return max(min(distance + 0.5, step / 2) - max(distance - 0.5, -step / 2), 0.0)
    if kind == LANCZOS:
        x = max(x, 1e-9) * math.pi
        return math.sin(x) * math.sin(x / 4) * 4 / (x * x)
    a = -0.75 if kind == CUBIC else -0.5
    if x < 1:
        return ((a + 2) * x - (a + 3)) * x * x + 1
    return a * (((x - 5) * x + 8) * x - 4) if x < 2 else 0.0
