"""COCO's polygons, from their JSON text straight into arrays.

A large file has fifty million of these numbers, and making a Python float of each would take
longer than all the rest of opening it.
"""

from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from ...geometry.outlines import offsets
from ...kernels.jit import kernel
from ...sample.fields import FARTHEST
from ..problems import shown
from .coco_schema import flat

OPEN, CLOSE, COMMA, MINUS, POINT, ZERO, NINE, SPACE = b"[],-.09 "


def plain_polygons(texts: Sequence[msgspec.Raw]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The numbers, how many points each ring has, and how many rings each text has.

    The texts are valid JSON. One that is anything but a list of sound rings has none.
    """
    text, starts = bytearray().join(texts), offsets([*map(len, texts)])
    if b"," not in text:  # only boxes, so nothing need be compiled
        return np.zeros(0), np.zeros(0), np.zeros(len(texts))
    return _parse(np.frombuffer(text, np.uint8), starts)


def shape_of(text: msgspec.Raw) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):  # a number past the range of floats
        return bytes(text)[:80].decode(errors="replace")


def rings_of(shape: Any) -> tuple[list[np.ndarray], str]:
    """The P x 2 rings of a loosely written polygon, and what is wrong with it, if anything."""
    nested = isinstance(shape, list) and all(isinstance(ring, list) for ring in shape)
    rings, fault = [], ""
    for ring in shape if nested else [shape]:
        try:
            points = np.array(flat(ring), np.float64).reshape(-1, 2)
            sound = bool((np.abs(points) < FARTHEST).all())
        except (TypeError, ValueError, OverflowError):
            sound = False
        if sound and len(points) >= 3:
            rings.append(points)
            continue
        fault = f"its polygon {shown(ring)} is not three or more (x, y) points"
        # A part without area takes nothing away, but without an unsound one the rest misleads.
        if not sound:
            return [], fault
    return rings, fault


@kernel
def _parse(text: np.ndarray, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    # A number takes two characters or more with what follows it, and a sound ring twelve.
    values, lengths = (
        np.empty(len(text) // 2 + 1, np.float32),
        np.empty(len(text) // 12 + 1, np.int64),
    )
    counts = np.zeros(len(starts) - 1, np.int64)
    kept_values = kept_rings = 0
    for n in range(len(counts)):
        written = ring = kept_values
        at, stop, rings, depth, plain = starts[n], starts[n + 1], kept_rings, 0, True
        while at < stop and plain:
            code = text[at]
            at += 1
            if ZERO <= code <= NINE or code == MINUS:
                value, scale = (0.0, -1.0) if code == MINUS else (float(code) - ZERO, 1.0)
                step = 1.0
                while at < stop and (ZERO <= text[at] <= NINE or text[at] == POINT):
                    if text[at] == POINT:
                        step = 10.0
                    else:
                        value, scale = value * 10 + (float(text[at]) - ZERO), scale * step
                    at += 1
                values[written] = value / scale
                plain = depth == 2 and abs(values[written]) < FARTHEST
                written += 1
            elif code == OPEN:
                depth, ring = depth + 1, written
                plain = depth <= 2
            elif code == CLOSE:
                depth -= 1
                plain = depth == 0 or (written - ring >= 6 and (written - ring) % 2 == 0)
                if plain and depth:
                    lengths[rings] = (written - ring) // 2
                    rings += 1
            else:
                plain = code == COMMA or code <= SPACE
        if plain:
            counts[n], kept_values, kept_rings = rings - kept_rings, written, rings
    return values[:kept_values], lengths[:kept_rings], counts
