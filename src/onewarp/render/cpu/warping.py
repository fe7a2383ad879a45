"""The sampler for a map that turns, shears or tilts: bilinear or nearest."""

import numpy as np
from numpy import float32 as f32

from ...geometry.matrix import Matrix
from ...kernels.jit import fast_kernel, inner_kernel
from ...kernels.simd import LANES, Lanes, Memory, call, steps, vector, when
from ..commands import Resample
from ..runs import START, STOP, Y, longest
from ..sampling import Region
from ..taps import NEAREST
from .fetching import AHEAD, fetcher
from .pixels import as_bytes, pixel_of, with_room
from .rows import Ending, color_row, new_row, store_row
from .target import Target


def warp(command: Resample[np.ndarray], out: Target) -> None:
    runs, program, surface, (back, region, kind) = command
    surface, pixel, nearest = with_room(surface), pixel_of(surface), kind == NEAREST
    _, _, _, _, descent, _, _, _, _ = back
    _warp(
        as_bytes(surface), surface.shape[1], pixel.channels, back, region, nearest,
        AHEAD if descent > 0 else -AHEAD, fetcher(pixel, nearest), runs, out.ending(program),
    )  # fmt: skip


@fast_kernel
def _warp(
    source: np.ndarray, width: int, channels: int, back: Matrix, region: Region, nearest: bool,
    ahead: int, fetch: int, runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    count = longest(runs)
    row, points = new_row(channels, count), new_row(3, count)
    _warp_runs(source, width, back, region, nearest, ahead, fetch, points, row, runs, ending)


@inner_kernel
def _warp_runs(
    source: np.ndarray, width: int, back: Matrix, region: Region, nearest: bool,
    ahead: int, fetch: int, points: np.ndarray, row: np.ndarray, runs: np.ndarray, ending: Ending,
) -> None:  # fmt: skip
    ux, uy, u0, vx, vy, v0, wx, wy, w0 = back
    left, top, right, bottom = region
    for r in range(len(runs)):
        y, x, count = runs[r, Y], runs[r, START], runs[r, STOP] - runs[r, START]
        u = f32(ux * (x + 0.5) + uy * (y + 0.5) + u0)
        v = f32(vx * (x + 0.5) + vy * (y + 0.5) + v0)
        w = f32(wx * (x + 0.5) + wy * (y + 0.5) + w0)
        _locate(u, v, w, f32(ux), f32(vx), f32(wx), left, top, right, bottom, count, points)
        round_points(int(nearest), count, points)
        call(fetch, (source, width, points, count, ahead, row))
        color_row(row, count, ending)
        store_row(row, y, x, count, ending)


@vector
def _locate(
    u: Lanes, v: Lanes, w: Lanes, du: Lanes, dv: Lanes, dw: Lanes,
    left: Lanes, top: Lanes, right: Lanes, bottom: Lanes, count: Lanes, points: Memory,
) -> None:  # fmt: skip
    """Where a run's pixels lie among the source's pixel centres, kept inside the region."""
    left, top, right, bottom = (side.to("f32") for side in (left, top, right, bottom))
    is_affine = dw.equals(0.0) & w.equals(1.0)
    for divides in False, True:
        with when(is_affine.equals(0) if divides else is_affine):
            for at in steps(0, count, LANES):
                along = columns(at)
                near = along.like(1.0) / (w + dw * along) if divides else 1.0
                points[0].store(at, ((u + du * along) * near - 0.5).clip(left, right - 1.0))
                points[1].store(at, ((v + dv * along) * near - 0.5).clip(top, bottom - 1.0))


@vector
def round_points(wanted: Lanes, count: Lanes, points: Memory) -> None:
    with when(wanted > 0):
        for at in steps(0, count, LANES):
            for axis in points[0], points[1]:
                axis.store(at, (axis.load(at) + 0.5).floor())


def columns(at: Lanes) -> Lanes:
    return at.constant([float(lane) for lane in range(LANES)], "f32") + at.to("f32")
