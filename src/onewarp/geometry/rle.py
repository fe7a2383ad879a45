"""COCO's run lengths: alternate runs of background and object, down the columns."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..kernels.jit import kernel
from .outlines import Outlines
from .raster import column_runs
from .size import MAX_PIXELS, Size, as_size, check_pixels
from .tracing import trace_changes

MOST_CODES = 8  # characters for one run


def read_runs(rle: Mapping[str, Any]) -> tuple[np.ndarray, Size]:
    """The runs and the size of `{"size": [h, w], "counts": list or string}`, checked."""
    try:
        size, counts = as_size(rle["size"]), rle["counts"]
        runs = _unpack(counts) if isinstance(counts, str | bytes) else np.array(counts, np.int64)
    except (KeyError, TypeError, OverflowError) as error:
        raise ValueError("run lengths need a `size` and whole-number `counts`") from error
    check_pixels(size, "a run-length mask")
    pixels = size[0] * size[1]
    if runs.ndim != 1 or (runs < 0).any() or (runs > pixels).any() or runs.sum() != pixels:
        raise ValueError(
            f"the run lengths do not add up to the mask's {size[1]} x {size[0]} pixels"
        )
    return runs, size


def trace_runs(runs: np.ndarray, height: int) -> Outlines:
    """The outline of one mask."""
    changes = np.cumsum(runs, dtype=np.int64)
    points, rings, objects = trace_changes(changes, 1, MAX_PIXELS, height)
    # That took its columns for rows. Swapping x and y is a mirror, so the order is reversed too.
    return Outlines(points[::-1, ::-1].copy(), rings[-1] - rings[::-1], objects)


def runs_inside(shapes: Outlines, place: int, size: Size) -> np.ndarray:
    """The run lengths of one of the objects in an image."""
    check_pixels(size, "a mask")
    points, rings, objects = shapes
    return column_runs(points, rings[objects[place] : objects[place + 1] + 1], *size)


def encode(runs: np.ndarray, size: Size) -> dict[str, Any]:
    """In COCO's compressed form."""
    return {"size": list(size), "counts": _pack(runs).tobytes().decode()}


def runs_down(mask: np.ndarray, origin: tuple[int, int], size: Size) -> np.ndarray:
    """The run lengths of a mask whose corner lies at (x, y) in an image."""
    (left, top), (height, width) = origin, size
    framed = np.zeros((mask.shape[1], mask.shape[0] + 2), bool)
    framed[:, 1:-1] = mask.T
    columns, rows = np.divmod(np.flatnonzero(framed[:, 1:] != framed[:, :-1]), len(mask) + 1)
    edges = (columns + left) * height + rows + top
    # A run that goes on in the next column has no edge between the two.
    if len(seams := np.flatnonzero(edges[1:] == edges[:-1])):
        edges = np.delete(edges, np.concatenate([seams, seams + 1]))
    edges = np.concatenate([[0], edges[edges < height * width], [height * width]])
    return edges[1:] - edges[:-1]


def _unpack(text: str | bytes) -> np.ndarray:
    """Five bits a character, low bits first; from the fourth run on, the change since the
    run before last."""
    codes = np.frombuffer(text.encode() if isinstance(text, str) else text, np.uint8) - np.int64(48)
    ends = np.flatnonzero(codes & 32 == 0)
    lengths = np.diff(ends, prepend=-1)
    whole = len(ends) and lengths.sum() == len(codes)
    if not whole or lengths.max() > MOST_CODES or (codes >> 6).any():
        raise ValueError("the run-length string is damaged")
    starts = ends - lengths + 1
    places = np.arange(len(codes)) - np.repeat(starts, lengths)
    runs = np.add.reduceat((codes & 31) << 5 * places, starts)
    runs -= (codes[ends] >> 4 & 1) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


@kernel
def _pack(runs: np.ndarray) -> np.ndarray:
    codes, count = np.empty(MOST_CODES * len(runs), np.uint8), 0
    for i in range(len(runs)):
        value, more = runs[i] - runs[i - 2] if i > 2 else runs[i], True
        while more:
            code, value = value & 31, value >> 5
            more = value != (-1 if code & 16 else 0)
            codes[count], count = 48 + code + 32 * more, count + 1
    return codes[:count]
