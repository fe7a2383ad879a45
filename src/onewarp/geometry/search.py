"""The search for a crop: propose windows at random until the boxes accept one.

It is a kernel, since a hard threshold takes hundreds of tries a sample.
"""

import math
import struct
import sys
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..kernels.chance import generator, uniform, whole
from ..kernels.jit import kernel
from .overlap import box_at, box_overlap
from .size import Size

Rect = tuple[int, int, int, int]  # x1, y1, x2, y2
Span = Sequence[float]  # low, high
Corners = tuple[float, float, float, float]

# How a window's sides are drawn. `scale` is a range of:
SIDES = 0  # shares of each side. A shape outside `aspect` wastes the try.
SIDES_HEIGHT_FIRST = 1  # the same, in Paddle's order, with `aspect` as height over width
PIXELS = 2  # lengths of each side
SCALE = 3  # shares of both sides. `aspect` is relative to the image's, and is cut down to fit.
AREA = 4  # shares of the area, between which the height is uniform
# Caffe's, whose corners are not whole until one is accepted:
CAFFE = 5  # as SCALE
CAFFE_SQUARE = 6  # the same, made square
ANCHORED = 7  # a square about one box, in which that comes out as large as one of `anchors`

# Which boxes must meet the bounds.
ANY, ANY_CENTERED, EVERY = range(3)
EVERY_TOUCHED = 3  # those of over two pixels that the window overlaps; there must be one

NO_WINDOW = 0.0, 0.0, -1.0, -1.0


class Proposal(NamedTuple):
    rule: int
    scale: Span = (0, 0)
    aspect: Span = (0, 0)
    far_edges: bool = True  # whether a smaller window may touch the image's right and bottom
    anchors: Sequence[float] = ()  # sides, rising, in the crop once it is resized to `target`
    target: float = 0


class Acceptance(NamedTuple):
    """Bounds, both included, on a box's IoU with the window or on the share of it inside."""

    least: float
    most: float = math.inf
    by_coverage: bool = False
    boxes: int = ANY
    needs_center: bool = False  # besides, it must hold some box's centre
    needs_share: float = 0  # besides, it must hold this share of some box


ACCEPTANCE_LENGTH = len(Acceptance._fields)


class Search:
    """Searches among the boxes of one image. Each goes on with the draws of the one before."""

    def __init__(self, boxes: np.ndarray, size: Size, seed: int) -> None:
        self.boxes, self.size, self.state = boxes, size, generator(seed)

    def first(self, proposal: Proposal, acceptance: Acceptance, tries: int) -> Rect | None:
        return self._next(proposal, acceptance, tries)[0]

    def several(
        self, proposal: Proposal, acceptance: Acceptance, tries: int, quota: int
    ) -> list[Rect]:
        found: list[Rect] = []
        while tries > 0 and len(found) < quota:
            window, tries = self._next(proposal, acceptance, tries)
            if window:
                found.append(window)
        return found

    def _next(
        self, proposal: Proposal, acceptance: Acceptance, tries: int
    ) -> tuple[Rect | None, int]:
        """Also how many tries are left."""
        rule, scale, aspect, far_edges, anchors, target = proposal
        numbers = *acceptance, *self.size, *scale, *aspect, far_edges, target, *anchors
        packed = struct.pack(f"{len(numbers)}d", *numbers)
        window, left = _search(self.boxes, rule, packed, tries, self.state)
        return window if window[0] <= window[2] else None, left


def just_over(bound: float) -> float:
    """A bound that excludes this one."""
    return math.nextafter(bound, math.inf) if bound else sys.float_info.min


@kernel
def centered(boxes: np.ndarray, window: Rect, half_open: bool) -> np.ndarray:
    """Which boxes have their centre inside a window. A `half_open` one also holds its left and
    top edges, and takes only boxes with area."""
    inside = np.empty(len(boxes), np.bool_)
    corners = float(window[0]), float(window[1]), float(window[2]), float(window[3])
    for n in range(len(boxes)):
        inside[n] = _is_centered(box_at(boxes, n), corners, half_open)
    return inside


@kernel
def _is_centered(box: Corners, window: Corners, half_open: bool) -> bool:
    left, top, right, bottom = window
    x, y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    if half_open:
        return left <= x < right and top <= y < bottom and box[0] < box[2] and box[1] < box[3]
    return left < x < right and top < y < bottom


@kernel
def _search(
    boxes: np.ndarray, rule: int, packed: bytes, tries: int, state: np.ndarray
) -> tuple[Rect, int]:
    numbers = np.frombuffer(packed, np.float64)
    acceptance, proposal = numbers[:ACCEPTANCE_LENGTH], numbers[ACCEPTANCE_LENGTH:]
    for attempt in range(1, tries + 1):
        left, top, right, bottom = window = _proposed(rule, proposal, boxes, state)
        if left <= right and _accepts(acceptance, boxes, window):
            return (int(left), int(top), int(right), int(bottom)), tries - attempt
    return (0, 0, -1, -1), 0


@kernel
def _proposed(rule: int, proposal: np.ndarray, boxes: np.ndarray, state: np.ndarray) -> Corners:
    """The order and the number of a rule's draws decide the crops that a seed gives."""
    full_height, full_width, least, most, narrowest, widest, far_edges, target = proposal[:8]
    fits = True
    if rule == ANCHORED:
        return _around_a_box(boxes, full_height, full_width, target, proposal[8:], state)
    if rule == SIDES:
        width = np.floor(full_width * uniform(state, least, most))
        height = np.floor(full_height * uniform(state, least, most))
        fits = width >= 1 and height >= 1 and narrowest <= width / height <= widest
    elif rule == SIDES_HEIGHT_FIRST:
        height = full_height * uniform(state, least, most)
        width = full_width * uniform(state, least, most)
        if not narrowest <= height / width <= widest:
            return NO_WINDOW
    elif rule == PIXELS:
        height = whole(state, min(least, full_height), min(most, full_height))
        width = whole(state, min(least, full_width), min(most, full_width))
    elif rule == SCALE:
        scale = uniform(state, least, most)
        root = math.sqrt(uniform(state, max(narrowest, scale**2), min(widest, 1 / scale**2)))
        height, width = full_height * scale / root, full_width * scale * root
    elif rule == AREA:
        least, most = max(least, 0.0) * full_height * full_width, most * full_height * full_width
        ratio = uniform(state, narrowest, widest)
        height = _height_for_area(full_height, full_width, least, most, ratio, state)
        width = np.rint(height * ratio)
        fits = 0 < height <= full_height and 0 < width <= full_width
        fits = fits and least <= height * width <= most
    else:
        scale = uniform(state, least, most)
        root = math.sqrt(min(max(uniform(state, narrowest, widest), scale**2), 1 / scale**2))
        height, width = full_height * scale / root, full_width * scale * root
        if rule == CAFFE_SQUARE:
            height = width = height if full_height < full_width else width
        left = uniform(state, 0.0, full_width - width)
        top = uniform(state, 0.0, full_height - height)
        return left, top, left + width, top + height
    height, width = np.floor(min(height, full_height)), np.floor(min(width, full_width))
    margin = 0.0 if far_edges else 1.0
    left = whole(state, 0.0, full_width - width - margin)
    top = whole(state, 0.0, full_height - height - margin)
    return (left, top, left + width, top + height) if fits else NO_WINDOW


@kernel
def _height_for_area(
    full_height: float,
    full_width: float,
    least: float,
    most: float,
    ratio: float,
    state: np.ndarray,
) -> float:
    high = min(np.rint(math.sqrt(most / ratio)), full_height)
    if np.rint(high * ratio) > full_width:
        high = np.floor((full_width + 0.5) / ratio)
        if np.rint(high * ratio) > full_width:
            high -= 1
    height = whole(state, min(np.rint(math.sqrt(least / ratio)), high), high)
    if height * np.rint(height * ratio) < least:
        height += 1
    if height * np.rint(height * ratio) > most:
        height -= 1
    return height


@kernel
def _around_a_box(
    boxes: np.ndarray,
    height: float,
    width: float,
    target: float,
    anchors: np.ndarray,
    state: np.ndarray,
) -> Corners:
    """The anchor is no larger than the box's own."""
    if len(boxes) == 0 or len(anchors) < 2:
        return NO_WINDOW
    box = box_at(boxes, int(whole(state, 0.0, len(boxes) - 1.0)))
    x1, y1, x2, y2 = np.float64(box[0]), np.float64(box[1]), np.float64(box[2]), np.float64(box[3])
    area, largest = (x2 - x1) * (y2 - y1), 0
    for i in range(len(anchors) - 1):
        if anchors[i] ** 2 < area < anchors[i + 1] ** 2:
            largest = i + 1
    if area > anchors[-2] ** 2:
        largest = len(anchors) - 2
    chosen = int(whole(state, 0.0, float(largest)))
    most = 2 * (min(anchors[chosen], math.sqrt(area)) if chosen == largest else anchors[chosen])
    side = (x2 - x1) * target / max(uniform(state, anchors[chosen] / 2, most), 1e-3)
    if side < max(height, width):
        left, top = uniform(state, x2 - side, x1), uniform(state, y2 - side, y1)
    else:
        left, top = uniform(state, width - side, 0.0), uniform(state, height - side, 0.0)
    left, top, side = np.floor(left), np.floor(top), np.floor(side)
    return left, top, left + side, top + side


@kernel
def _accepts(acceptance: np.ndarray, boxes: np.ndarray, window: Corners) -> bool:
    least, most, by_coverage, rule, needs_center, needs_share = acceptance
    left, top, right, bottom = window
    asked = met = 0
    has_center, has_share = needs_center == 0, needs_share == 0
    for n in range(len(boxes)):
        box = box_at(boxes, n)
        iou, share = box_overlap(box, left, top, right, bottom)
        has_center = has_center or _is_centered(box, window, True)
        has_share = has_share or share >= needs_share
        if rule == ANY_CENTERED and not _is_centered(box, window, False):
            continue
        if rule == EVERY_TOUCHED and not (share > 0 and (box[2] - box[0]) * (box[3] - box[1]) > 2):
            continue
        asked += 1
        met += least <= (share if by_coverage else iou) <= most
    if rule == EVERY:
        enough = met == asked
    elif rule == EVERY_TOUCHED:
        enough = met == asked > 0 and (right - left) * (bottom - top) >= 2
    else:
        enough = met > 0
    return enough and has_center and has_share
