"""The losses of JPEG, without its file: halved chroma, and blocks whose cosines are rounded."""

import functools
import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from ...kernels.simd import LANES, ByteRows, FloatRows, Floats, Lanes, Memory, routine, steps
from ...picture.color import LUMA
from ..buffers import new_array
from ..cpu.pixels import Group, Pixel, as_bytes, load_planes, store_planes
from . import pure
from .blocks import FLOAT, floats, in_own_type, spread
from .brightness import Planes, weighed
from .histograms import Span

SIDE = 8  # of a block; a vector holds a row of two
TO_BLUE, TO_RED = 2 * (1 - LUMA[2]), 2 * (1 - LUMA[0])  # from Cb to B - Y, and from Cr to R - Y
COSINES = np.cos(np.outer(np.arange(SIDE), np.arange(SIDE) + 0.5) * math.pi / SIDE) / 2
COSINES[0] /= math.sqrt(2)


@pure
def compressed(quality: int, white: float | None, image: np.ndarray) -> np.ndarray:
    """An image that is not RGB has each channel compressed as a grey one."""
    height, width, channels = image.shape
    luma_steps, chroma_steps = _steps(quality)
    if channels != 3:
        planes = Planes.of(_widened(image, -height % SIDE, -width % LANES), white, None)
        for plane in planes.each():
            _quantize()(plane, luma_steps)
        return np.ascontiguousarray(planes.image()[:height, :width])
    span, image = Span.of(image, white), _widened(in_own_type(image), 0, -width % LANES)
    rows, pixel = height + -height % LANES, Pixel(image.dtype, 3, 3)
    # A vector of `chroma` is eight values of Cb, and then those of Cr.
    luma, chroma = (new_array((count, image.shape[1]), FLOAT) for count in (rows, rows // 2))
    _part(pixel)(as_bytes(image), floats(*span.to_levels(255)), luma, chroma)
    _quantize()(luma, luma_steps)
    _quantize()(chroma, chroma_steps)
    out = new_array(image.shape, image.dtype)
    _join(pixel)(luma, chroma, floats((span.high - span.low) / 255, span.low), as_bytes(out))
    return np.ascontiguousarray(out[:, :width])


def _widened(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """With the last row and column repeated."""
    if not rows and not columns:
        return image
    height, width, channels = image.shape
    wider = new_array((height + rows, width + columns, channels), image.dtype)
    wider[:height, :width], wider[:height, width:] = image, image[:, -1:]
    wider[height:] = wider[height - 1]
    return wider


@functools.cache
def _steps(quality: int) -> list[np.ndarray]:
    """libjpeg's tables for luma and chroma, transposed, and twice side by side."""
    file = io.BytesIO()
    Image.new("RGB", (1, 1)).save(file, "JPEG", quality=quality)
    tables = Image.open(file).quantization  # type: ignore[attr-defined]
    return [np.tile(np.reshape(tables[n], (SIDE, SIDE)).T, 2).astype(FLOAT, "C") for n in (0, 1)]


@routine
def _part(
    pixel: Pixel, source: ByteRows, numbers: Floats, luma: FloatRows, chroma: FloatRows
) -> None:
    (scale, shift), group, last = spread(numbers, 2), Group(pixel, 0, 3), source.shape[0] - 1
    for pair in steps(0, chroma.shape[0]):
        for x in steps(0, luma.shape[1], LANES):
            blues, reds = [], []
            for y in pair * 2, pair * 2 + 1:
                planes = load_planes(source[y.at_most(last)].after(x * pixel.size), group, LANES)
                planes = [(values * scale + shift).clip(0.0, 255.0) for values in planes]
                gray = weighed(LUMA, planes)
                luma[y].store(x, gray)
                blues.append((planes[2] - gray) * (0.25 / TO_BLUE))
                reds.append((planes[0] - gray) * (0.25 / TO_RED))
            blue, red = blues[0] + blues[1], reds[0] + reds[1]
            even, odd = (blue.shuffled(range(first, 2 * LANES, 2), red) for first in (0, 1))
            chroma[pair].store(x, even + odd + 128.0)


@routine
def _quantize(plane: FloatRows, table: FloatRows) -> None:
    sizes = [table[row].load(0) for row in range(SIDE)]
    inverses = [size.like(1.0) / size for size in sizes]
    for y in steps(0, plane.shape[0], SIDE):
        for x in steps(0, plane.shape[1], LANES):
            # The nudge sends a tie the same way whatever the image's depth has done to it.
            rows = [(plane[y + row].load(x) - 127.997).rint() for row in range(SIDE)]
            waves = _cosines(_transposed(_cosines(rows)))
            waves = [
                _nearest(w * k) * size for w, k, size in zip(waves, inverses, sizes, strict=True)
            ]
            for row, values in enumerate(_from_cosines(_transposed(_from_cosines(waves)))):
                plane[y + row].store(x, (values + 128.0).clip(0.0, 255.0))


def _nearest(values: Lanes) -> Lanes:
    """Halves go away from zero, as in libjpeg."""
    return (values * (1 + 1e-6)).rint()


def _cosines(rows: list[Lanes]) -> list[Lanes]:
    """The transform down each column. Even waves are symmetric, and odd ones the opposite."""
    pairs = list(zip(rows[: SIDE // 2], reversed(rows), strict=False))
    halves = [a + b for a, b in pairs], [a - b for a, b in pairs]
    return [_mixed(COSINES[wave], halves[wave % 2]) for wave in range(SIDE)]


def _from_cosines(waves: list[Lanes]) -> list[Lanes]:
    pairs = [
        (_mixed(COSINES[::2, row], waves[::2]), _mixed(COSINES[1::2, row], waves[1::2]))
        for row in range(SIDE // 2)
    ]
    return [even + odd for even, odd in pairs] + [even - odd for even, odd in reversed(pairs)]


def _mixed(weights: np.ndarray, rows: Sequence[Lanes]) -> Lanes:
    first, *others = (row * float(weight) for row, weight in zip(rows, weights, strict=False))
    return sum(others, first)


def _transposed(rows: list[Lanes]) -> list[Lanes]:
    """Both blocks, by riffling their upper rows with their lower ones until they are columns."""
    halves = [
        [block + half + lane // 2 + lane % 2 * LANES for block in (0, SIDE) for lane in range(SIDE)]
        for half in (0, SIDE // 2)
    ]
    for _ in range(3):
        pairs = zip(rows[: SIDE // 2], rows[SIDE // 2 :], strict=True)
        rows = [upper.shuffled(half, lower) for upper, lower in pairs for half in halves]
    return rows


@routine
def _join(pixel: Pixel, luma: FloatRows, chroma: FloatRows, numbers: Floats, out: ByteRows) -> None:
    """Chroma is doubled as libjpeg does: three parts of the nearest value, and one of the next."""
    (unit, low), (height, _), width = spread(numbers, 2), out.shape, luma.shape[1]
    for y in steps(0, height):
        other = ((y >> 1) + (y & 1) * 2 - 1).clip(0, height - 1 >> 1)
        near, far = chroma[y >> 1], chroma[other]
        for x in steps(0, width, LANES):
            own = _between(near, far, x)
            turned = own.shuffled([lane ^ SIDE - 1 for lane in range(LANES)])  # for the two edges
            before = (x > 0).where(_between(near, far, (x - LANES).at_least(0)), turned)
            after = (x < width - LANES).where(
                _between(near, far, (x + LANES).at_most(width - LANES)), turned
            )
            blue, red = (_doubled(before, own, after, start) for start in (0, SIDE))
            gray, blue, red = luma[y].load(x), blue * TO_BLUE, red * TO_RED
            green = blue * (-LUMA[2] / LUMA[1]) - red * (LUMA[0] / LUMA[1])
            planes = [(gray + part).clip(0.0, 255.0) * unit + low for part in (red, green, blue)]
            store_planes(out[y].after(x * pixel.size), Group(pixel, 0, 3), planes)


def _between(near: Memory, far: Memory, x: Lanes) -> Lanes:
    return near.load(x) * 0.75 + (far.load(x) * 0.25 - 128.0)


def _doubled(before: Lanes, own: Lanes, after: Lanes, start: int) -> Lanes:
    """The half of a vector from `start`, at twice the width."""
    nearest = [start + lane // 2 for lane in range(LANES)]
    inner = [nearest[lane] + lane % 2 * 2 - 1 for lane in range(1, LANES - 1)]
    second = own.shuffled([LANES + start + SIDE - 1, *inner, 0], before)
    second = second.shuffled([*range(LANES - 1), LANES + start], after)
    return own.shuffled(nearest) * 0.75 + second * 0.25
