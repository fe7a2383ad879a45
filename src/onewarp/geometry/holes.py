"""Which rings of an object lie inside others.

Edges are filed in bands, so that a point is tested only against those at its own height.
"""

from typing import NamedTuple

import numpy as np

from ..kernels.jit import inner_kernel, kernel


class Bands(NamedTuple):
    axis: int  # along which they are stacked
    low: float
    scale: float  # bands to a pixel
    starts: np.ndarray  # band b has edges[starts[b] : starts[b + 1]]
    edges: np.ndarray  # rows of an edge's two points and its ring


@kernel
def find_holes(
    points: np.ndarray, rings: np.ndarray, areas: np.ndarray, is_hole: np.ndarray
) -> None:
    """Mark the rings that an odd number of larger ones enclose. The middles of edges are tested,
    since a hole may touch its part at a corner."""
    bands = _file_edges(points, rings)
    inside, around = np.zeros(len(areas), np.bool_), np.empty(len(areas), np.int64)
    crossed = np.empty(len(bands.edges), np.int64)
    for r in range(len(areas)):
        count = 0
        for p in range(rings[r], rings[r + 1]):
            crossings = _cross(
                points, bands, p, p + 1 if p + 1 < rings[r + 1] else rings[r], crossed
            )
            for other in crossed[:crossings]:
                inside[other] = not inside[other]
            # The first middle finds the rings around it, and each later one thins them out.
            candidates = crossed[:crossings] if p == rings[r] else around[:count]
            count = 0
            for other in candidates:
                if inside[other] and abs(areas[other]) > abs(areas[r]):
                    around[count], inside[other] = other, False
                    count += 1
            for other in crossed[:crossings]:
                inside[other] = False
            if not count:
                break
        is_hole[r] = count % 2 == 1


@inner_kernel
def _band(position: float, low: float, scale: float, count: int) -> int:
    band = (position - low) * scale
    return int(min(band, count - 1)) if band > 0 else 0


@kernel
def _cross(points: np.ndarray, bands: Bands, p: int, q: int, crossed: np.ndarray) -> int:
    """Write the ring of each edge that a ray from the middle of `p` and `q` crosses."""
    axis, low, scale, starts, edges = bands
    x, y = (points[p, 1 - axis] + points[q, 1 - axis]) / 2, (points[p, axis] + points[q, axis]) / 2
    band, count = _band(y, low, scale, len(starts) - 2), 0
    for e in range(starts[band], starts[band + 1]):
        start, end, ring = edges[e, 0], edges[e, 1], edges[e, 2]
        x0, y0 = points[start, 1 - axis], points[start, axis]
        x1, y1 = points[end, 1 - axis], points[end, axis]
        if (y0 > y) != (y1 > y) and x < x0 + (x1 - x0) * (y - y0) / (y1 - y0):
            crossed[count] = ring
            count += 1
    return count


@kernel
def _span(points: np.ndarray, rings: np.ndarray, axis: int) -> tuple[float, float, float]:
    """Where the rings start along an axis, their extent, and how many edges a ray meets."""
    low, high, travel = np.inf, -np.inf, 0.0
    for r in range(len(rings) - 1):
        last = rings[r + 1] - 1
        for p in range(rings[r], rings[r + 1]):
            low, high = min(low, points[p, axis]), max(high, points[p, axis])
            travel += abs(points[p, axis] - points[last, axis])
            last = p
    extent = max(high - low, 1e-9)
    return low, extent, max(travel / extent, 1.0)


@kernel
def _file_edges(points: np.ndarray, rings: np.ndarray) -> Bands:
    """In so many bands that an edge lies in about two. They are rows, unless rays down the
    columns would meet far fewer edges."""
    across, down = _span(points, rings, np.int64(0)), _span(points, rings, np.int64(1))
    axis = 0 if 4 * across[2] < down[2] else 1
    low, extent, met = down if axis else across
    count = int((rings[-1] - rings[0]) / met) + 1 if met < np.inf else 1
    scale = count / extent
    starts, edges = np.zeros(count + 2, np.int64), np.empty((0, 3), np.int64)
    for sweep in range(2):  # the first counts each band's edges, and the second files them
        for r in range(len(rings) - 1):
            last = rings[r + 1] - 1
            for p in range(rings[r], rings[r + 1]):
                one = _band(np.float64(points[last, axis]), low, scale, count)
                other = _band(np.float64(points[p, axis]), low, scale, count)
                for band in range(min(one, other), max(one, other) + 1):
                    if sweep:
                        place = starts[band + 1]
                        edges[place, 0], edges[place, 1], edges[place, 2] = last, p, r
                    starts[band + 2 - sweep] += 1
                last = p
        if not sweep:
            for band in range(1, len(starts)):
                starts[band] += starts[band - 1]
            edges = np.empty((starts[-1], 3), np.int64)
    return Bands(axis, low, scale, starts, edges)
