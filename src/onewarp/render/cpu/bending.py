"""The sampler for a smooth distortion; `geometry/field.py` says what its grid means."""

from collections.abc import Sequence

import numpy as np

from ...geometry.field import displacement
from ...kernels.jit import fast_kernel, inner_kernel
from ...kernels.simd import LANES, Lanes, Memory, call, steps, vector, when
from ..buffers import new_array
from ..filters import pure
from ..program import NO_COLORS
from .fetching import AHEAD, fetcher
from .pixels import as_bytes, loadable, pixel_of, with_room
from .rows import Ending, new_row, store_row
from .target import can_store, target
from .warping import columns, round_points


@pure
def remap(grid: np.ndarray, fill: Sequence[float], nearest: bool, image: np.ndarray) -> np.ndarray:
    out = new_array(image.shape, image.dtype if can_store(image.dtype) else np.float32)
    source = with_room(loadable(image))
    _bend(
        as_bytes(source), source.shape[1], *image.shape[:2], grid, np.array(fill, np.float32),
        nearest, fetcher(pixel_of(source), nearest), target(out).ending(NO_COLORS),
    )  # fmt: skip
    return out


@fast_kernel
def _bend(
    source: np.ndarray, source_width: int, height: int, width: int, grid: np.ndarray,
    fill: np.ndarray, nearest: bool, fetch: int, ending: Ending,
) -> None:  # fmt: skip
    shifts, points, row = (
        new_row(2 * len(grid), width),
        new_row(4, width),
        new_row(len(fill), width),
    )
    _bend_rows(
        source, source_width, height, width, grid, fill, nearest, fetch, shifts, points, row, ending
    )


@inner_kernel
def _bend_rows(
    source: np.ndarray, source_width: int, height: int, width: int, grid: np.ndarray,
    fill: np.ndarray, nearest: bool, fetch: int,
    shifts: np.ndarray, points: np.ndarray, row: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    cells = len(grid) - 1
    for line in range(cells + 1):  # between two of these, shifts change evenly
        for x in range(width):
            shift = displacement(grid, height, width, x + 0.5, line * (height / cells))
            shifts[2 * line, x], shifts[2 * line + 1, x] = shift
    for y in range(height):
        place = (y + 0.5) * cells / height
        line = min(int(place), cells - 1)
        _locate(shifts, line, np.float32(place - line), y, height, width, points)
        round_points(int(nearest), width, points)
        call(fetch, (source, source_width, points, width, AHEAD, row))
        _fill_outside(points, width, fill, row)
        store_row(row, y, 0, width, ending)


@vector
def _locate(
    shifts: Memory, line: Lanes, share: Lanes, y: Lanes, height: Lanes, width: Lanes, points: Memory
) -> None:
    """The last plane of `points` is told which of them are in the image."""
    for at in steps(0, width, LANES):
        inside = []
        for axis, (own, side) in enumerate([(columns(at), width), (y.to("f32"), height)]):
            above, below = (shifts[2 * (line + lower) + axis].load(at) for lower in (0, 1))
            place, last = above + (below - above) * share + own, side.to("f32") - 1.0
            points[axis].store(at, place.clip(0.0, last))
            inside.append((place < -0.5).equals(0) & (place < last + 0.5))
        points[3].store(at, (inside[0] & inside[1]).to("i32"))


@vector
def _fill_outside(points: Memory, width: Lanes, fill: Memory, row: Memory) -> None:
    for at in steps(0, width, LANES):
        inside = points[3].load(at, LANES, "i32") < 0
        with when(inside.all().equals(0)):
            for channel in steps(0, row.shape[0]):
                row[channel].store(at, inside.where(row[channel].load(at), fill.load(channel, 0)))
