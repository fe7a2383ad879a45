"""Choosing the sampler for one layer, and preparing its source for it."""

import math
from typing import NamedTuple

import numpy as np

from ...geometry import window as windows
from ...geometry.matrix import (
    Matrix,
    inverse,
    is_separable,
    multiply,
    scales,
    scaling,
    swaps_axes,
    translation,
)
from ...geometry.window import Bounds
from ...picture import Layer
from ...picture.picture import INTERPOLATIONS, SMOOTHING
from ..needs import footprint
from ..program import NO_COLORS
from .floats import resize_floats, warp_floats
from .runs import unclaimed
from .target import Target, target
from .words import resize_words, warp_words

TRANSPOSE: Matrix = (0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# A turned picture that shrinks less than this loses more to a second pass than to aliasing.
PREFILTER_BELOW = 0.75


class Stored(NamedTuple):
    pixels: np.ndarray  # contiguous: H x W words, or H x W x C float32
    matrix: Matrix  # from these pixels into the layer's source


def resample(
    stored: Stored, layer: Layer, runs: np.ndarray, program: np.ndarray, out: Target
) -> None:
    if swaps_axes(multiply(layer.matrix, stored.matrix)):
        pixels, matrix = _part(stored, footprint(layer)[0])
        stored = Stored(np.ascontiguousarray(pixels.swapaxes(0, 1)), multiply(matrix, TRANSPOSE))
    pixels, matrix = stored.pixels, multiply(layer.matrix, stored.matrix)
    region = pixel_bounds(stored, layer.region)
    kind = INTERPOLATIONS.index(layer.interpolation or "antialias")
    if not is_separable(matrix):
        x_scale, y_scale = scales(matrix, *windows.center(layer.window))
        if layer.interpolation in SMOOTHING and min(x_scale, y_scale) < PREFILTER_BELOW:
            pixels, back = _shrunk(stored, layer, region, min(x_scale, 1), min(y_scale, 1))
            matrix, region = multiply(matrix, back), (0, 0, pixels.shape[1], pixels.shape[0])
        if pixels.ndim == 2 and min(pixels.shape) < 2:
            pixels = np.pad(pixels, ((0, 1), (0, 1)), "edge")
    _sample(pixels, inverse(matrix), region, kind, runs, program, out)


def pixel_bounds(stored: Stored, bounds: Bounds | None) -> tuple[int, int, int, int]:
    """The stored pixels that cover a part of the source: at least one, and none that is absent."""
    height, width = stored.pixels.shape[:2]
    if bounds is None:
        return 0, 0, width, height
    corners = windows.move((bounds[:2], bounds[2:]), inverse(stored.matrix))
    x0, y0, x1, y1 = windows.bounds(corners)
    left, top = (
        math.floor(min(max(x0 + 1e-6, 0), width - 1)),
        math.floor(min(max(y0 + 1e-6, 0), height - 1)),
    )
    right, bottom = (
        math.ceil(max(min(x1 - 1e-6, width), left + 1)),
        math.ceil(max(min(y1 - 1e-6, height), top + 1)),
    )
    return left, top, right, bottom


def _part(stored: Stored, bounds: Bounds) -> tuple[np.ndarray, Matrix]:
    left, top, right, bottom = pixel_bounds(stored, bounds)
    return stored.pixels[top:bottom, left:right], multiply(stored.matrix, translation(left, top))


def _shrunk(
    stored: Stored, layer: Layer, region: tuple[int, int, int, int], x_scale: float, y_scale: float
) -> tuple[np.ndarray, Matrix]:
    """The visible part at the output's scale, and its map into the stored pixels."""
    x0, y0, x1, y1 = pixel_bounds(stored, footprint(layer)[0])
    x0, y0, x1, y1 = max(x0, region[0]), max(y0, region[1]), min(x1, region[2]), min(y1, region[3])
    size = max(math.ceil((y1 - y0) * y_scale), 1), max(math.ceil((x1 - x0) * x_scale), 1)
    back = multiply(
        translation(x0, y0), scaling(max(x1 - x0, 1) / size[1], max(y1 - y0, 1) / size[0])
    )
    pixels = np.empty(size + stored.pixels.shape[2:], stored.pixels.dtype)
    _sample(stored.pixels, back, region, 0, unclaimed(*size), NO_COLORS, target(pixels))
    return pixels, back


def _sample(
    pixels: np.ndarray, back: Matrix, region: tuple[int, int, int, int], kind: int,
    runs: np.ndarray, program: np.ndarray, out: Target,
) -> None:  # fmt: skip
    if pixels.ndim == 2:
        sampler = resize_words if is_separable(back) else warp_words
    else:
        sampler = resize_floats if is_separable(back) else warp_floats
    pixels = pixels.view()
    pixels.flags.writeable = False  # one type of argument, so one compilation
    sampler(pixels, np.array(back), np.array(region), kind, runs, program, *out)
