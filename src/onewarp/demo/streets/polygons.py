"""COCO polygons from a mask: few points, and holes joined to their part by a slit."""

from itertools import pairwise

import numpy as np

from ...geometry.rings import ring_area
from ...geometry.tracing import trace

TOLERANCE = 1.6  # in the mask's pixels: enough to straighten their stairs
SPECK = 18  # a piece or a hole with a smaller area is ignored


def polygons(mask: np.ndarray) -> list[np.ndarray]:
    rings = [_simplified(ring) for ring in trace(mask[None]).to_rings()[0]]
    parts = [ring for ring in rings if ring_area(ring) > SPECK]
    for hole in (ring for ring in rings if ring_area(ring) < -SPECK):
        # COCO unites an object's polygons, so a hole cannot be one of them.
        gaps = [np.linalg.norm(part - hole[0], axis=1) for part in parts]
        n = min(range(len(parts)), key=lambda n: (not _holds(parts[n], hole), gaps[n].min()))
        part, at = parts[n], gaps[n].argmin()
        parts[n] = np.concatenate([part[: at + 1], hole, hole[:1], part[at:]])
    return parts


def _holds(part: np.ndarray, hole: np.ndarray) -> bool:
    return bool((part.min(0) <= hole.min(0)).all() and (hole.max(0) <= part.max(0)).all())


def _simplified(ring: np.ndarray) -> np.ndarray:
    """Douglas and Peucker's method. The outermost points stay, so the box does not change."""
    closed = np.concatenate([ring, ring[:1]])
    kept = sorted({0, *ring.argmin(0), *ring.argmax(0), len(ring)})
    spans = list(pairwise(kept))
    while spans:
        start, stop = spans.pop()
        (dx, dy), offsets = closed[stop] - closed[start], closed[start:stop] - closed[start]
        away = np.abs(offsets[:, 0] * dy - offsets[:, 1] * dx)
        if away.max() > TOLERANCE * np.hypot(dx, dy):
            kept.append(start + away.argmax())
            spans += [(start, kept[-1]), (kept[-1], stop)]
    return closed[sorted(kept)[:-1]]
