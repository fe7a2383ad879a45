"""Kernels that try windows, since a hard threshold takes hundreds of tries a sample."""

import math

import numpy as np

from ...kernels.jit import helper_kernel, kernel

# How `search` draws a window's sides.
BY_ASPECT, BY_SIDES, IN_PIXELS = range(3)
# How `sample_windows` draws a window.
OBLONG, SQUARE, ANCHORED = range(3)


@helper_kernel
def _uniform(state: np.ndarray, low: float, high: float) -> float:
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return low + (high - low) * ((state[0] >> np.uint64(11)) * 2.0**-53)


@helper_kernel
def _whole(state: np.ndarray, low: float, high: float) -> int:
    """Both ends are included, and `low` stands for an empty range."""
    return int(min(_uniform(state, low, max(low, high) + 1.0), max(low, high)))


@helper_kernel
def _overlap(box: np.ndarray, window: tuple[float, float, float, float]) -> tuple[float, float]:
    """Their IoU, and the share of the box that is inside, which is exactly 1 if all of it is."""
    x1, y1, x2, y2 = np.float64(box[0]), np.float64(box[1]), np.float64(box[2]), np.float64(box[3])
    left, top, right, bottom = window
    shared = max(min(x2, right) - max(x1, left), 0.0) * max(min(y2, bottom) - max(y1, top), 0.0)
    if shared == 0:
        return 0.0, 0.0
    own = (x2 - x1) * (y2 - y1)
    return shared / (own + (right - left) * (bottom - top) - shared), shared / own


@kernel
def centered(boxes: np.ndarray, left: int, top: int, right: int, bottom: int) -> np.ndarray:
    """The boxes with area whose centre is in a window, which lacks its right and bottom edges."""
    inside = np.empty(len(boxes), np.bool_)
    for n in range(len(boxes)):
        x1, y1, x2, y2 = boxes[n]
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        inside[n] = left <= x < right and top <= y < bottom and x1 < x2 and y1 < y2
    return inside


@kernel
def search(
    boxes: np.ndarray,
    limits: np.ndarray,
    how: int,
    tries: int,
    cover_all: bool,
    by_coverage: bool,
    seed: np.uint64,
) -> tuple[int, int, int, int]:
    """The first window that meets the threshold and keeps a box; zeros if none does."""
    full_height, full_width, least, most, narrowest, widest, threshold = limits
    state = np.full(1, seed)
    for _ in range(tries):
        if how == BY_ASPECT:
            scale = _uniform(state, least, most)
            root = math.sqrt(_uniform(state, max(narrowest, scale**2), min(widest, scale**-2)))
            height, width = full_height * scale / root, full_width * scale * root
        elif how == BY_SIDES:
            height = full_height * _uniform(state, least, most)
            width = full_width * _uniform(state, least, most)
            if not 0.5 <= height / width <= 2:
                continue
        else:
            height = _whole(state, min(least, full_height), min(most, full_height))
            width = _whole(state, min(least, full_width), min(most, full_width))
        rows, columns = int(min(height, full_height)), int(min(width, full_width))
        short = how != IN_PIXELS  # the last offset is never drawn
        left = _whole(state, 0.0, full_width - columns - short)
        top = _whole(state, 0.0, full_height - rows - short)
        window = float(left), float(top), float(left + columns), float(top + rows)
        met = 0
        for n in range(len(boxes)):
            iou, coverage = _overlap(boxes[n], window)
            met += (coverage if by_coverage else iou) >= threshold
        enough = met >= (len(boxes) if cover_all else 1)
        if enough and centered(boxes, left, top, left + columns, top + rows).any():
            return left, top, left + columns, top + rows
    return 0, 0, 0, 0


@kernel
def sample_windows(
    boxes: np.ndarray,
    rows: np.ndarray,
    frame: np.ndarray,
    scales: np.ndarray,
    how: int,
    every_box: bool,
    seed: np.uint64,
) -> np.ndarray:
    """The windows that the rows of ten numbers accept, in whole pixels.

    `frame` is the image's height and width, and the target size.
    """
    height, width, target = frame
    state, count = np.full(1, seed), 0
    windows = np.empty((int(np.minimum(rows[:, 0], rows[:, 1]).sum()), 4), np.int64)
    for row in rows:
        found = 0
        for _ in range(int(row[1])):
            if found >= int(row[0]) or (how == ANCHORED and len(boxes) == 0):
                break
            if how == ANCHORED:
                window = _around_a_box(boxes, height, width, target, scales, state)
            else:
                window = _anywhere(row, height, width, how == SQUARE, state)
            if _accepts(row, boxes, window, every_box):
                for side in range(4):
                    windows[count, side] = int(window[side])
                found, count = found + 1, count + 1
    return windows[:count]


@helper_kernel
def _anywhere(
    row: np.ndarray, height: float, width: float, square: bool, state: np.ndarray
) -> tuple[float, float, float, float]:
    scale = _uniform(state, row[2], row[3])
    root = math.sqrt(min(max(_uniform(state, row[4], row[5]), scale**2), scale**-2))
    across, down = width * scale * root, height * scale / root
    if square:
        across = down = down if height < width else across
    left, top = _uniform(state, 0.0, width - across), _uniform(state, 0.0, height - down)
    return left, top, left + across, top + down


@helper_kernel
def _around_a_box(
    boxes: np.ndarray,
    height: float,
    width: float,
    target: float,
    scales: np.ndarray,
    state: np.ndarray,
) -> tuple[float, float, float, float]:
    """A square in which one box comes out about as wide as an anchor no larger than its own."""
    x1, y1, x2, y2 = boxes[_whole(state, 0.0, len(boxes) - 1.0)].astype(np.float64)
    area, largest = (x2 - x1) * (y2 - y1), 0
    for i in range(len(scales) - 1):
        if scales[i] ** 2 < area < scales[i + 1] ** 2:
            largest = i + 1
    if area > scales[-2] ** 2:
        largest = len(scales) - 2
    chosen = _whole(state, 0.0, float(largest))
    most = 2 * (min(scales[chosen], math.sqrt(area)) if chosen == largest else scales[chosen])
    side = (x2 - x1) * target / max(_uniform(state, scales[chosen] / 2, most), 1e-3)
    if side < max(height, width):
        left, top = _uniform(state, x2 - side, x1), _uniform(state, y2 - side, y1)
    else:
        left, top = _uniform(state, width - side, 0.0), _uniform(state, height - side, 0.0)
    left, top, side = np.floor(left), np.floor(top), np.floor(side)
    return left, top, left + side, top + side


@helper_kernel
def _accepts(
    row: np.ndarray, boxes: np.ndarray, window: tuple[float, float, float, float], every_box: bool
) -> bool:
    by_iou = row[6] != 0 or row[7] != 0
    low, high = (row[6], row[7]) if by_iou else (row[8], row[9])
    if low == 0 and high == 0:
        return True
    met = 0
    for n in range(len(boxes)):
        value = _overlap(boxes[n], window)[0 if by_iou else 1]
        met += value >= low and (high == 0 or value <= high)
    return met >= (len(boxes) if every_box else 1)
