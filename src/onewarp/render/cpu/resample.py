"""Preparing one layer's source for its sampler, and running that."""

from typing import NamedTuple

import numpy as np

from ...geometry.matrix import Matrix, is_separable, multiply, swaps_axes, translation
from ...geometry.window import Bounds
from ...kernels.simd import LANES
from ...picture import Layer
from ..needs import footprint
from ..program import NO_COLORS
from ..sampling import TRANSPOSE, Sampling, choose, pixel_bounds
from .floats import resize_floats, warp_floats
from .resizing import resize_words
from .runs import unclaimed
from .target import Target, target
from .warping import warp_words


class Stored(NamedTuple):
    pixels: np.ndarray  # H x W words, or H x W x C float32; samplers need them contiguous
    matrix: Matrix  # from these pixels into the layer's source

    def part(self, bounds: Bounds) -> "Stored":
        """A view of the pixels that cover a part of the source."""
        left, top, right, bottom = pixel_bounds(self.pixels.shape[:2], self.matrix, bounds)
        matrix = multiply(self.matrix, translation(left, top))
        return Stored(self.pixels[top:bottom, left:right], matrix)


def resample(
    stored: Stored, layer: Layer, runs: np.ndarray, program: np.ndarray, out: Target
) -> None:
    pixels, matrix = stored
    if swaps_axes(multiply(layer.matrix, matrix)):
        pixels, matrix = stored.part(footprint(layer))
        pixels, matrix = np.ascontiguousarray(pixels.swapaxes(0, 1)), multiply(matrix, TRANSPOSE)
    shrink, sampling = choose(pixels.shape[:2], matrix, layer)
    if shrink:
        _, _, width, height = sampling.region
        whole, pixels = pixels, np.empty((height, width, *pixels.shape[2:]), pixels.dtype)
        _sample(whole, shrink, unclaimed(height, width), NO_COLORS, target(pixels))
    _sample(pixels, sampling, runs, program, out)


def _sample(
    pixels: np.ndarray, sampling: Sampling, runs: np.ndarray, program: np.ndarray, out: Target
) -> None:
    back, region, kind = sampling
    if pixels.ndim == 3:
        sampler = resize_floats if is_separable(back) else warp_floats
    else:
        sampler = resize_words if is_separable(back) else warp_words
        if pixels.shape[0] < 2 or pixels.shape[1] < LANES:
            pixels = np.pad(pixels, ((0, 1), (0, LANES)), "edge")
    pixels = pixels.view()
    pixels.setflags(write=False)  # one type of argument, so one compilation
    sampler(pixels, np.array(back), np.array(region), kind, runs, program, *out)
