"""The blur of a zoom."""

from collections.abc import Sequence

import numpy as np

from ...geometry.matrix import Matrix
from ...geometry.size import Size
from ...kernels.simd import Bytes, Floats, Lanes, routine
from ...picture import Picture, Pixels
from ..cpu.pixels import Pixel
from ..cpu.renderer import render
from . import pure
from .blocks import FLOAT, Flat, blocks, floats, in_own_type, run_of, spread


def zooming(zoom: float, size: Size) -> Matrix:
    """About the centre."""
    left, top = (1 - zoom) * size[1] / 2, (1 - zoom) * size[0] / 2
    return zoom, 0.0, left, 0.0, zoom, top, 0.0, 0.0, 1.0


@pure
def smeared(zooms: Sequence[float], image: np.ndarray) -> np.ndarray:
    """The mean of the image at each zoom."""
    image, size = in_own_type(image), (len(image), image.shape[1])
    picture = Picture(size, (), image.shape[2], image.dtype, None).showing(Pixels(image))
    total, share = np.empty(0, FLOAT), floats(1 / len(zooms))
    for place, zoom in enumerate(zooms, 1):
        copy = image if zoom == 1 else render(picture.warp(zooming(zoom, size), size))
        flat, dtype = Flat.of(copy, by_value=True), image.dtype if place == len(zooms) else FLOAT
        code = _added(flat.pixel, place > 1, dtype)
        total = flat.mapped(
            code, share, run_of(total, 1).ravel() if place > 1 else total, dtype=dtype
        )
    return total


@routine
def _added(
    pixel: Pixel, adds: bool, dtype: np.dtype,
    source: Bytes, count: Lanes, numbers: Floats, total: Floats, out: Bytes,
) -> None:  # fmt: skip
    (share,) = spread(numbers, 1)
    for block in blocks(pixel, source, count):
        values = block.load(source)[0] * share
        block.store(out, [values + total.load(block.at) if adds else values], dtype)
