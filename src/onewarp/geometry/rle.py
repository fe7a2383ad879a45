"""COCO's run lengths: alternate runs of background and object, down the columns."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from .outlines import Outlines
from .size import MAX_PIXELS, Size, as_size, check_pixels
from .tracing import trace_changes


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


def encode(
    mask: np.ndarray, origin: tuple[int, int] = (0, 0), size: Size | None = None
) -> dict[str, Any]:
    """A 2-D mask as COCO's compressed run lengths. It may be a part of an image of `size`."""
    size = size or mask.shape
    return {"size": list(size), "counts": _pack(runs_down(mask, origin, size).tolist())}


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
    if not len(ends) or lengths.sum() != len(codes) or lengths.max() > 8 or (codes >> 6).any():
        raise ValueError("the run-length string is damaged")
    starts = ends - lengths + 1
    places = np.arange(len(codes)) - np.repeat(starts, lengths)
    runs = np.add.reduceat((codes & 31) << 5 * places, starts)
    runs -= (codes[ends] >> 4 & 1) << 5 * lengths
    runs[1::2], runs[2::2] = runs[1::2].cumsum(), runs[2::2].cumsum()
    return runs


def _pack(runs: Sequence[int]) -> str:
    codes = []
    for i, run in enumerate(runs):
        value, more = run - runs[i - 2] if i > 2 else run, True
        while more:
            code, value = value & 31, value >> 5
            more = value != (-1 if code & 16 else 0)
            codes.append(48 + code + 32 * more)
    return bytes(codes).decode()
