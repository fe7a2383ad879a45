"""Filters that change a plane of brightness, from 0 to 255, and have the image follow it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as index

from ...kernels.jit import fast_kernel, inline_kernel
from ...kernels.simd import (
    LANES,
    Bytes,
    FloatRows,
    Floats,
    Lanes,
    covering,
    exp2,
    log2,
    routine,
    steps,
)
from ...picture.color import LUMA
from ..buffers import new_array
from ..cpu.pixels import Pixel
from . import pure
from .blocks import FLOAT, Block, Flat, blocks, floats, spread, within
from .histograms import Rule, Span, flattening

# Of an RGB image: a weighted sum, or the L of CIELAB. Any other image has a plane for each channel.
Brightness = Literal["luma", "lab"]

# From linear sRGB to XYZ, as shares of D65's white.
TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
) / [[0.950456], [1], [1.088754]]
KNEE = 6 / 29  # under this, CIELAB's cube root is a line


class Planes(NamedTuple):
    flat: Flat
    brightness: Brightness | None
    span: Span
    values: np.ndarray  # a row for each plane

    @staticmethod
    def of(image: np.ndarray, white: float | None, brightness: Brightness | None) -> "Planes":
        flat, span = Flat.of(image), Span.of(image, white)
        brightness = brightness if image.shape[2] == 3 else None
        values = new_array((1 if brightness else image.shape[2], flat.length), FLOAT)
        numbers = floats(*span.to_levels(255))
        _measure(flat.pixel, brightness)(flat.source, flat.length, numbers, values)
        return Planes(flat, brightness, span, values)

    def each(self) -> list[np.ndarray]:
        """As H x W arrays, to be written to."""
        height, width, _ = self.flat.shape
        return [row[: height * width].reshape(height, width) for row in self.values]

    def image(self) -> np.ndarray:
        numbers = floats(*self.span.to_levels(255), *self.span)
        return self.flat.mapped(_follow(self.flat.pixel, self.brightness), numbers, self.values)


@routine
def _measure(
    pixel: Pixel, brightness: str | None,
    source: Bytes, count: Lanes, numbers: Floats, planes: FloatRows,
) -> None:  # fmt: skip
    scale, shift = spread(numbers, 2)
    for block in blocks(pixel, source, count):
        levels = [values * scale + shift for values in block.load(source)]
        if brightness == "lab":
            levels = [(_lab_roots(levels)[1] * 1.16 - 0.16) * 255.0]
        elif brightness == "luma":
            levels = [weighed(LUMA, levels)]
        for row, values in zip(_rows(block, brightness), levels, strict=True):
            planes[row].store(block.at, values.clip(0.0, 255.0))


@routine
def _follow(
    pixel: Pixel, brightness: str | None,
    source: Bytes, count: Lanes, numbers: Floats, planes: FloatRows, out: Bytes,
) -> None:  # fmt: skip
    scale, shift, low, high = spread(numbers, 4)
    unit = (high - low) * (1 / 255)
    for block in blocks(pixel, source, count):
        old = [values * scale + shift for values in block.load(source)]
        new = [planes[row].load(block.at) for row in _rows(block, brightness)]
        if brightness == "lab":
            roots = _lab_roots(old)
            change = (new[0] * (1 / 255) + 0.16) * (1 / 1.16) - roots[1]
            new = _from_lab_roots([root + change for root in roots])
        elif brightness == "luma":
            change = new[0] - weighed(LUMA, old).clip(0.0, 255.0)
            new = [values + change for values in old]
        if pixel.kind == "f32":  # NaN stays
            new = [was.equals(was).where(now, was) for was, now in zip(old, new, strict=True)]
        block.store(out, [within(values * unit + low, low, high) for values in new])


def _rows(block: Block, brightness: str | None) -> list[Lanes | int]:
    return [0] if brightness else block.group.channels


def weighed(weights: Sequence[float], planes: Sequence[Lanes]) -> Lanes:
    (x, y, z), (r, g, b) = map(float, weights), planes
    return r * x + g * y + b * z


def _power(values: Lanes, exponent: float) -> Lanes:
    return exp2(log2(values) * exponent)


def _lab_roots(levels: list[Lanes]) -> list[Lanes]:
    """CIELAB's L follows the second, and its a and b the differences between them."""
    light = [
        (v > 0.04045 * 255).where(_power(v * (1 / 269.025) + 0.055 / 1.055, 2.4), v * (1 / 3294.6))
        for v in levels
    ]
    xyz = [weighed(row, light) for row in TO_XYZ]
    return [(v > KNEE**3).where(_power(v, 1 / 3), v * (1 / (3 * KNEE**2)) + 4 / 29) for v in xyz]


def _from_lab_roots(roots: list[Lanes]) -> list[Lanes]:
    xyz = [(v > KNEE).where(v * v * v, (v - 4 / 29) * (3 * KNEE**2)) for v in roots]
    light = [weighed(row, xyz) for row in np.linalg.inv(TO_XYZ)]
    return [(v > 0.0031308).where(_power(v, 1 / 2.4) * 269.025 - 14.025, v * 3294.6) for v in light]


@pure
def equalized_luma(rule: Rule, white: float | None, image: np.ndarray) -> np.ndarray:
    planes = Planes.of(image, white, "luma")
    for plane in planes.each():
        counts = _tile_counts(plane, 1, 1, *plane.shape)
        curves = flattening(counts[0], rule == "opencv")[None]
        _follow_curves(plane, curves, image.shape[0], image.shape[1], white != 255)
    return planes.image()


@pure
def clahe(
    limit: float, tiles: tuple[int, int], brightness: Brightness, white: float | None,
    image: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """Tiles and their curves are OpenCV's."""
    planes, (height, width, _) = Planes.of(image, white, brightness), image.shape
    rows, columns = min(tiles[0], height), min(tiles[1], width)
    spare = 1 if height % rows or width % columns else 0
    tile = height // rows + spare, width // columns + spare
    for plane in planes.each():
        curves = _limited(_tile_counts(plane, rows, columns, *tile), float(limit))
        _follow_curves(plane, curves, *tile, white != 255)
    return planes.image()


@fast_kernel
def _tile_counts(plane: np.ndarray, rows: int, columns: int, tall: int, wide: int) -> np.ndarray:
    """Tiles that reach past the plane see it mirrored."""
    (height, width), counts = plane.shape, np.zeros((rows, columns, 256), np.uint32)
    levels = np.empty(max(columns * wide, width), np.uint8)
    for y in range(rows * tall):
        line, tiles = plane[y if y < height else max(2 * height - 2 - y, 0)], counts[y // tall]
        for x in range(index(width)):
            levels[x] = np.int32(line[x] + f32(0.5))
        for x in range(width, len(levels)):
            levels[x] = levels[max(2 * width - 2 - x, 0)]
        _tally(levels, wide, tiles)
    return counts


@inline_kernel
def _tally(levels: np.ndarray, wide: int, tiles: np.ndarray) -> None:
    """Tiles take turns, so that one count need not wait for the one before."""
    for x in range(index(wide)):
        for column in range(index(len(tiles))):
            tiles[column, levels[column * index(wide) + x]] += 1


@fast_kernel
def _limited(counts: np.ndarray, limit: float) -> np.ndarray:
    """Each tile's curve, once what is over the limit is shared among all levels."""
    curves = np.empty(counts.shape, f32)
    for row, column in np.ndindex(counts.shape[:2]):
        own, curve, pixels, kept = counts[row, column], curves[row, column], 0, 0
        for level in range(256):
            pixels += own[level]
        most = max(int(limit * pixels / 256), 1)
        for level in range(256):
            kept += min(own[level], most)
        each, rest = divmod(pixels - kept, 256)
        total, due, gap, unit = 0, 0, 256 // max(rest, 1), f32(255 / pixels)
        for level in range(256):
            total += min(own[level], most) + each
            if level == due and rest:
                total, due, rest = total + 1, due + gap, rest - 1
            curve[level] = f32(total) * unit
    return curves


def _follow_curves(plane: np.ndarray, curves: np.ndarray, tall: int, wide: int, deep: bool) -> None:
    """Blend the four nearest tiles' curves. For a `deep` image, also the two nearest levels."""
    (height, width), (rows, columns, _) = plane.shape, curves.shape
    ys, xs = np.arange(height) / tall - 0.5, np.arange(width) / wide - 0.5
    ys, xs = ys.clip(0, rows - 1).astype(FLOAT), xs.clip(0, columns - 1).astype(FLOAT)
    blended = np.zeros((columns + 1) * 256 + 1, FLOAT)
    _between_tiles(deep)(plane, curves.reshape(rows, -1), ys, xs, blended, np.empty(width, FLOAT))


@routine
def _between_tiles(
    deep: bool,
    plane: FloatRows, curves: FloatRows, ys: Floats, xs: Floats, blended: Floats, copy: Floats,
) -> None:  # fmt: skip
    """`ys` and `xs` are in tiles. `blended` is for a row's curves, and one more of no weight."""
    (height, width), (rows, length) = plane.shape, curves.shape
    for y in steps(0, height):
        row = ys.load(y, 0).to("i64")
        down, above, below = (
            ys.load(y, 0) - row.to("f32"),
            curves[row],
            curves[(row + 1).at_most(rows - 1)],
        )
        for at in steps(0, length, LANES):
            blended.store(at, above.load(at) + (below.load(at) - above.load(at)) * down)
        copy.copy(plane[y], width)
        for at, lanes in covering(width, LANES):
            values, places = copy.load(at, lanes), xs.load(at, lanes)
            column = places.to("i32")
            level = values.to("i32").at_most(254) if deep else (values + 0.5).to("i32")
            sides = []
            for start in column * 256 + level, column * 256 + 256 + level:
                found = blended.gather(start)
                if deep:
                    found = found + (blended.gather(start + 1) - found) * (values - level.to("f32"))
                sides.append(found)
            left, right = sides
            plane[y].store(at, left + (right - left) * (places - column.to("f32")))
