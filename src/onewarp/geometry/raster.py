"""From outlines to masks and back. A pixel is inside if its centre is."""

import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..kernels.jit import helper_kernel, inner_kernel, kernel
from .clipping import sort_by
from .outlines import Outlines, extent, offsets
from .size import Size, check_pixels

TIE = 1e-4  # an edge through a pixel's centre must fall the same way whatever the rounding
BLOCK = 8  # rows


class Runs(NamedTuple):
    """The stretches of x that are inside a shape, line by line and from the left."""

    lines: np.ndarray  # line n has the runs lines[n] to lines[n + 1]
    starts: np.ndarray
    stops: np.ndarray


def rasterize(outlines: Outlines, size: Size, stride: int = 1, ids: bool = False) -> np.ndarray:
    """N x H x W booleans; or with `ids` one int32 map, where object n is n + 1 and lies
    over any larger one."""
    shape = -(-size[0] // stride), -(-size[1] // stride)
    check_pixels(shape, "a mask")
    order = np.arange(len(outlines.objects) - 1)
    if not ids:
        masks = np.zeros((len(order), *shape), np.uint8)
        _fill(*outlines, order, 1 / stride, masks, False)
        return masks.view(bool)
    boxes = outlines.boxes()
    order = np.argsort(-(boxes[:, 2:] - boxes[:, :2]).prod(1), kind="stable")
    owners = np.zeros((1, *shape), np.int32)
    _fill(*outlines, order, 1 / stride, owners, True)
    return owners[0]


def trace(masks: Iterable[np.ndarray]) -> Outlines:
    """Follow the pixel edges of 2-D masks."""
    traced = []
    for mask in masks:
        mask = mask if mask.dtype.char in "?B" else mask > 0
        traced.append(trace_framed(*_framed(np.ascontiguousarray(mask).view(np.uint8))))
    return _gathered(traced)


def trace_uncovered(outlines: Outlines, cover: np.ndarray) -> tuple[Outlines, np.ndarray]:
    """Follow the edges of each object's pixels that a mask leaves free. Also gives the box
    around all its pixels, of which it must have some."""
    points, rings, objects = outlines
    traced, boxes = [], []
    for first, last in itertools.pairwise(objects.tolist()):
        framed, left, top = _framed_rest(points, rings[first : last + 1], cover)
        traced.append(trace_framed(framed, left, top))
        boxes.append((left + 1, top + 1, left + framed.shape[1] - 1, top + len(framed) - 1))
    return _gathered(traced), np.array(boxes)


def _gathered(traced: list[tuple[np.ndarray, np.ndarray]]) -> Outlines:
    """From each object's points and the lengths of its rings."""
    if not traced:
        return Outlines.empty(0)
    points, lengths = zip(*traced, strict=True)
    counts = [len(each) for each in lengths]
    return Outlines(np.concatenate(points), offsets(np.concatenate(lengths)), offsets(counts))


@helper_kernel
def _first(position: float, count: int) -> int:
    """The first pixel whose centre is at or past a position, kept within 0 to `count`."""
    return math.ceil(min(position - 0.5 - TIE, count)) if position > 0 else 0


@kernel
def _fill(
    points: np.ndarray,
    rings: np.ndarray,
    objects: np.ndarray,
    order: np.ndarray,
    scale: float,
    out: np.ndarray,
    ids: bool,
) -> None:
    _, height, width = out.shape
    for n in order:
        _, top, _, bottom = extent(points, rings[objects[n]], rings[objects[n + 1]])
        first, stop = _first(top * scale, height), _first(bottom * scale, height)
        if stop <= first:
            continue
        lines, starts, stops = runs_of(
            points, rings[objects[n] : objects[n + 1] + 1], 0.0, scale, first, stop
        )
        plane, value = out[0 if ids else n], n + 1 if ids else 1
        for y in range(first, stop):
            for i in range(lines[y - first], lines[y - first + 1]):
                _set(
                    plane,
                    y,
                    _first(starts[i] * scale, width),
                    _first(stops[i] * scale, width),
                    value,
                )


@kernel
def uncovered_shares(
    points: np.ndarray, rings: np.ndarray, objects: np.ndarray, cover: np.ndarray
) -> np.ndarray:
    """The share of each object's pixels that a mask leaves free. One too thin to hold a pixel's
    centre is lost only if all that it touches is covered."""
    shares, (height, width) = np.ones(len(objects) - 1), cover.shape
    for n in range(len(shares)):
        own = rings[objects[n] : objects[n + 1] + 1]
        left, top, right, bottom = extent(points, own[0], own[-1])
        first = _first(top, height)
        stop = max(_first(bottom, height), first)
        lines, starts, stops = runs_of(points, own, 0.0, 1.0, first, stop)
        total = covered = 0
        for y in range(first, stop):
            for i in range(lines[y - first], lines[y - first + 1]):
                start, end = _first(starts[i], width), _first(stops[i], width)
                total, covered = total + end - start, covered + _count(cover, y, start, end)
        if total:
            shares[n] = (total - covered) / total
        elif left <= right:
            start, end = _clamped(np.floor(left), width), _clamped(np.ceil(right), width)
            for y in range(_clamped(np.floor(top), height), _clamped(np.ceil(bottom), height)):
                total, covered = total + end - start, covered + _count(cover, y, start, end)
            shares[n] = 0.0 if 0 < total == covered else 1.0
    return shares


@kernel
def _framed_rest(
    points: np.ndarray, rings: np.ndarray, cover: np.ndarray
) -> tuple[np.ndarray, int, int]:
    """As `_framed`, for an object's pixels that are not covered; the rim lies around them all."""
    height, width = cover.shape
    _, low, _, high = extent(points, rings[0], rings[-1])
    first, stop = _first(low, height), _first(high, height)
    lines, starts, stops = runs_of(points, rings, 0.0, 1.0, first, stop)
    left, top, right, bottom = width, height, 0, 0
    for y in range(first, stop):
        for i in range(lines[y - first], lines[y - first + 1]):
            start, end = _first(starts[i], width), _first(stops[i], width)
            if start < end:
                left, top, right, bottom = min(left, start), min(top, y), max(right, end), y + 1
    framed = np.zeros((max(bottom - top, 0) + 2, max(right - left, 0) + 2), np.uint8)
    for y in range(top, bottom):
        for i in range(lines[y - first], lines[y - first + 1]):
            start, end = _first(starts[i], width), _first(stops[i], width)
            _copy_free(cover[y, start:end], framed[y - top + 1, start - left + 1 :])
    return framed, left - 1, top - 1


@inner_kernel
def _copy_free(cover: np.ndarray, out: np.ndarray) -> None:
    for x in range(np.uint64(len(cover))):
        out[x] = not cover[x]


@inner_kernel
def _clamped(position: float, count: int) -> int:
    return int(min(position, count)) if position > 0 else 0


@inner_kernel
def _count(mask: np.ndarray, y: int, start: int, stop: int) -> int:
    count = np.int32(0)
    for x in range(np.uint64(start), np.uint64(stop)):
        count = np.int32(count + mask[np.uint64(y), x])
    return int(count)


@inner_kernel
def _set(plane: np.ndarray, y: int, start: int, stop: int, value: int) -> None:
    for x in range(np.uint64(start), np.uint64(stop)):
        plane[np.uint64(y), x] = value


@helper_kernel
def runs_of(
    points: np.ndarray, rings: np.ndarray, top: float, scale: float, first: int, stop: int
) -> Runs:
    """Where one object's rings wind around the lines `first` to `stop`. Line n lies at
    y = top + (n + 0.5) / scale."""
    # The first sweep counts each line's crossings; the second files them.
    ends = np.zeros(stop - first + 2, np.int64)
    columns, turns = np.empty(0, np.float64), np.empty(0, np.int64)
    for sweep in range(2):
        for r in range(len(rings) - 1):
            for p in range(rings[r], rings[r + 1]):
                q = p + 1 if p + 1 < rings[r + 1] else rings[r]
                x0, y0 = np.float64(points[p, 0]), (points[p, 1] - top) * scale
                x1, y1 = np.float64(points[q, 0]), (points[q, 1] - top) * scale
                low, high = _first(min(y0, y1), stop), _first(max(y0, y1), stop)
                for y in range(max(low, first), high):
                    if sweep:
                        place = ends[y - first + 1]
                        share = min(max((y + 0.5 - y0) / (y1 - y0), 0.0), 1.0)
                        columns[place] = x0 + (x1 - x0) * share
                        turns[place] = 1 if y1 > y0 else -1
                    ends[y - first + 2 - sweep] += 1
        if not sweep:
            for y in range(1, len(ends)):
                ends[y] += ends[y - 1]
            columns, turns = np.empty(ends[-1], np.float64), np.empty(ends[-1], np.int64)
    runs = Runs(np.empty(stop - first + 1, np.int64), np.empty(len(turns)), np.empty(len(turns)))
    _wind(ends, np.arange(len(turns)), columns, turns, runs)
    return runs


@inner_kernel
def _wind(
    ends: np.ndarray, crossings: np.ndarray, columns: np.ndarray, turns: np.ndarray, runs: Runs
) -> None:
    count = runs.lines[0] = 0
    for y in range(len(runs.lines) - 1):
        row = crossings[ends[y] : ends[y + 1]]
        sort_by(row, len(row), columns)
        winding = 0
        for i in range(len(row) - 1):
            winding += turns[row[i]]
            if winding:
                runs.starts[count], runs.stops[count] = columns[row[i]], columns[row[i + 1]]
                count += 1
        runs.lines[y + 1] = count


@kernel
def _framed(mask: np.ndarray) -> tuple[np.ndarray, int, int]:
    """What is set of a mask of bytes, as 0 and 1 inside an empty rim; and that rim's corner."""
    width = mask.shape[1]
    columns = np.zeros(width, np.uint8)
    top, bottom = _mark_columns(mask, columns)
    left, right = 0, width
    while left < right and not columns[left]:
        left += 1
    while left < right and not columns[right - 1]:
        right -= 1
    framed = np.zeros((bottom - top + 2, right - left + 2), np.uint8)
    _copy_set(mask[top:bottom], left, right, framed)
    return framed, left - 1, top - 1


@inner_kernel
def _mark_columns(mask: np.ndarray, columns: np.ndarray) -> tuple[int, int]:
    """Mark the columns that hold something. Return the span of such rows, in whole blocks: a
    long loop over a block passes empty rows at the speed of memory."""
    height, width = mask.shape
    top = bottom = 0
    for start in range(0, height, BLOCK):
        stop = min(start + BLOCK, height)
        if _any(mask[start:stop].reshape(-1)):
            top, bottom = top if bottom else start, stop
            for y in range(np.uint64(start), np.uint64(stop)):
                for x in range(np.uint64(width)):
                    columns[x] |= mask[y, x]
    return top, bottom


@inner_kernel
def _any(values: np.ndarray) -> bool:
    seen = np.uint8(0)
    for i in range(np.uint64(len(values))):
        seen = np.uint8(seen | values[i])
    return seen != 0


@inner_kernel
def _copy_set(mask: np.ndarray, left: int, right: int, framed: np.ndarray) -> None:
    for y in range(len(mask)):
        row, out = mask[y, left:right], framed[y + 1, 1:]
        for x in range(np.uint64(right - left)):
            out[x] = row[x] != 0


@kernel
def trace_framed(mask: np.ndarray, left: int, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Walk each boundary with the mask on the right hand. `mask` has an empty rim, and bit 2
    of a pixel records that its top edge was walked."""
    waiting = np.zeros(len(mask), np.int64)  # how many top edges of each row are not yet walked
    for y in range(1, mask.shape[0]):
        count = np.int32(0)
        for x in range(np.uint64(mask.shape[1])):
            count = np.int32(count + (mask[y, x] > mask[y - 1, x]))
        waiting[y] = count
    tops = waiting.sum()
    points, lengths = np.empty((4 * tops, 2), np.float32), np.empty(tops, np.int64)
    written = closed = 0
    for start_y in range(1, mask.shape[0]):
        for start_x in range(mask.shape[1]):
            if not waiting[start_y]:
                break
            if mask[start_y, start_x] != 1 or mask[start_y - 1, start_x]:
                continue
            x, y, dx, dy, before = start_x, start_y, 1, 0, written
            while not (dx == 1 and mask[y, x] == 3):
                if dx == 1:
                    mask[y, x] = 3
                    waiting[y] -= 1
                x, y = x + dx, y + dy
                ahead_right = mask[y + (dy + dx - 1) // 2, x + (dx - dy - 1) // 2]
                ahead_left = mask[y + (dy - dx - 1) // 2, x + (dx + dy - 1) // 2]
                if ahead_left or not ahead_right:
                    dx, dy = (dy, -dx) if ahead_right else (-dy, dx)
                    points[written, 0], points[written, 1] = x + left, y + top
                    written += 1
            lengths[closed] = written - before
            closed += 1
    return points[:written], lengths[:closed]
