"""Choosing how a layer is resampled, for any renderer.

A source's pixels are described by their size, and by a matrix from them into the source.
"""

import math
from typing import Literal, NamedTuple

from ..geometry import window as windows
from ..geometry.matrix import (
    IDENTITY,
    Matrix,
    inverse,
    is_separable,
    multiply,
    scales,
    scaling,
    translation,
)
from ..geometry.records import record
from ..geometry.size import Size
from ..geometry.window import Bounds
from ..picture import Layer, Picture
from ..picture.picture import SMOOTHING, UINT8
from .needs import footprint
from .taps import ANTIALIAS, FILTERS

TRANSPOSE: Matrix = (0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0)
# A turned picture that shrinks less than this loses more to a second pass than to aliasing.
PREFILTER_BELOW = 0.75
# A larger picture's mean is taken on this grid, whose prime sides avoid beating with patterns.
MEAN_GRID = (59, 61)
EXACT_MEAN_PIXELS = 160 * 160

Layout = Literal["HWC", "CHW"]
Region = tuple[int, int, int, int]  # left, top, right, bottom


class Sampling(NamedTuple):
    back: Matrix  # from the output into the pixels
    region: Region  # the pixels that may be read
    kind: int  # the filter's number in `FILTERS`


def choose(size: Size, into_source: Matrix, layer: Layer) -> tuple[Sampling | None, Sampling]:
    """A shrink to run first, if one is needed, and the sampling that renders the layer.

    After a shrink, the second one's region is the whole of the shrink's result.
    """
    matrix = multiply(layer.matrix, into_source)
    region = pixel_bounds(size, into_source, layer.region)
    kind = FILTERS[layer.interpolation or "antialias"]
    at_once = None, record(Sampling, (inverse(matrix), region, kind))
    if layer.interpolation not in SMOOTHING or is_separable(matrix):
        return at_once
    x_scale, y_scale = scales(matrix, *windows.center(layer.window))
    if min(x_scale, y_scale) >= PREFILTER_BELOW:
        return at_once
    x0, y0, x1, y1 = pixel_bounds(size, into_source, footprint(layer))
    x0, y0, x1, y1 = max(x0, region[0]), max(y0, region[1]), min(x1, region[2]), min(y1, region[3])
    width = max(math.ceil((x1 - x0) * min(x_scale, 1)), 1)
    height = max(math.ceil((y1 - y0) * min(y_scale, 1)), 1)
    back = multiply(translation(x0, y0), scaling(max(x1 - x0, 1) / width, max(y1 - y0, 1) / height))
    second = Sampling(inverse(multiply(matrix, back)), (0, 0, width, height), kind)
    return Sampling(back, region, ANTIALIAS), second


def for_mean(picture: Picture) -> Picture:
    """The picture whose pixels are averaged to find this one's mean."""
    height, width = picture.size
    if height * width <= EXACT_MEAN_PIXELS:
        return picture
    grid = min(height, MEAN_GRID[0]), min(width, MEAN_GRID[1])
    return picture.sampled(scaling(grid[1] / width, grid[0] / height), grid)


def is_8_bit_rgb(picture: Picture) -> bool:
    """Such a picture stays so between two passes. Any other is kept as float32."""
    return picture.channels == 3 and picture.dtype == UINT8


def pixel_bounds(size: Size, into_source: Matrix, bounds: Bounds | None) -> Region:
    """The pixels that cover a part of the source: at least one, and none that is absent."""
    height, width = size
    if bounds is None:
        return 0, 0, width, height
    if into_source != IDENTITY:
        bounds = windows.bounds(windows.move((bounds[:2], bounds[2:]), inverse(into_source)))
    x0, y0, x1, y1 = bounds
    left = min(math.floor(x0 + 1e-6), width - 1) if x0 > 0.0 else 0
    top = min(math.floor(y0 + 1e-6), height - 1) if y0 > 0.0 else 0
    right = max(math.ceil(x1 - 1e-6), left + 1) if x1 < width else width
    bottom = max(math.ceil(y1 - 1e-6), top + 1) if y1 < height else height
    return left, top, right, bottom
