"""From outlines to masks. A pixel is inside if its centre is."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from ..kernels.jit import inner_kernel, kernel
from .clipping import sort_by
from .outlines import Outlines, extent
from .size import Size, check_pixels
from .tracing import trace

TIE = 1e-4  # an edge through a pixel's centre must fall the same way whatever the rounding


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


def trace_uncovered(outlines: Outlines, cover: np.ndarray) -> tuple[Outlines, np.ndarray]:
    """Follow the edges of each object's pixels that a mask leaves free. Also gives the box
    around all its pixels, of which it must have some."""
    points, rings, objects = outlines
    traced, boxes = [], []
    for first, last in itertools.pairwise(objects.tolist()):
        rest, left, top = _rest(points, rings[first : last + 1], cover)
        traced.append(trace(rest))
        boxes.append((left, top, left + rest.shape[2], top + rest.shape[1]))
    rests, corners = Outlines.join(traced), np.array(boxes)
    np.add(rests.points, corners[:, :2].repeat([len(t.points) for t in traced], 0), rests.points)
    return rests, corners


@kernel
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
def column_runs(points: np.ndarray, rings: np.ndarray, height: int, width: int) -> np.ndarray:
    """One object's mask as COCO's run lengths, in a time that grows with its outline alone."""
    _, top, _, bottom = extent(points, rings[0], rings[-1])
    first = _first(top, height)
    # By rows, so that ties fall as they do in a mask.
    lines, starts, stops = runs_of(
        points, rings, 0.0, 1.0, first, max(_first(bottom, height), first)
    )
    sides = np.empty(2 * lines[-1], np.int64)
    for i in range(lines[-1]):
        sides[2 * i], sides[2 * i + 1] = _first(starts[i], width), _first(stops[i], width)
    ends = np.zeros(width + 2, np.int64)
    _file_changes(sides, lines, first, height, ends[2:], ends[:0])
    for x in range(1, len(ends)):
        ends[x] += ends[x - 1]
    changes = np.empty(ends[-1] + 1, np.int64)
    _file_changes(sides, lines, first, height, ends[1:], changes)
    return changes[: _as_runs(changes, height * width)]


@inner_kernel
def _file_changes(
    sides: np.ndarray, lines: np.ndarray, top: int, height: int, places: np.ndarray,
    changes: np.ndarray,
) -> None:  # fmt: skip
    """Count in `places` each column's pixels that differ from the one above. With room for
    `changes`, also list them from there on."""
    for y in range(len(lines)):
        above, row = 2 * lines[max(y - 1, 0)], 2 * lines[y]
        own, end, x = row, 2 * lines[min(y + 1, len(lines) - 1)], 0
        while above < row or own < end:  # the sides of both rows, from the left
            last = x
            if own == end or (above < row and sides[above] <= sides[own]):
                x, above = sides[above], above + 1
            else:
                x, own = sides[own], own + 1
            if (above + own) % 2 == 0:
                for column in range(last, x):
                    if len(changes):
                        changes[places[column]] = column * height + top + y
                    places[column] += 1


@inner_kernel
def _as_runs(changes: np.ndarray, pixels: int) -> int:
    """In place, and how many. The last entry is spare. Two changes at one place are none."""
    count = 0
    for change in changes[:-1]:
        if count and changes[count - 1] == change:
            count -= 1
        elif change < pixels:
            changes[count], count = change, count + 1
    changes[count] = pixels
    for n in range(count, 0, -1):
        changes[n] -= changes[n - 1]
    return count + 1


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
def _rest(points: np.ndarray, rings: np.ndarray, cover: np.ndarray) -> tuple[np.ndarray, int, int]:
    """An object's pixels that are not covered, as a stack of one mask that would just hold all its
    pixels; and that mask's left and top."""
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
    rest = np.zeros((1, max(bottom - top, 0), max(right - left, 0)), np.uint8)
    for y in range(top, bottom):
        for i in range(lines[y - first], lines[y - first + 1]):
            start, end = _first(starts[i], width), _first(stops[i], width)
            _copy_free(cover[y, start:end], rest[0, y - top, start - left :])
    return rest, left, top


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


@kernel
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
                if points[p, 1] == points[q, 1]:  # as half the edges of a traced mask are
                    continue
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
