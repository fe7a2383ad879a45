"""What shows beyond an image's edges: a fill, the image again, or its outermost pixels."""

import functools
import itertools
import math
from typing import Literal, NamedTuple, Unpack

from ..errors import TargetError
from ..geometry.matrix import Matrix, inverse, multiply, translation
from ..geometry.search import Rect
from ..geometry.size import Size
from ..sample import Sample
from ..sample.motion import BoxRule
from ..sample.sample import WarpOptions

# "mirror" reflects in the image's edges, and "mirror101" in the centres of its outermost pixels.
# Those two and "wrap" label the objects that they show. "edge" repeats the outermost pixels.
Border = Literal["fill", "mirror", "mirror101", "wrap", "edge"]

MAX_COPIES = 1024


class _Copy(NamedTuple):
    """Along one axis: the pixels from `start` to `stop` go to `x * scale + shift`."""

    scale: int
    shift: int
    start: int
    stop: int


def bordered(
    sample: Sample, window: Rect, border: Border, **options: Unpack[WarpOptions]
) -> Sample:
    """Like `sample.crop`, for a window that may reach past the image."""
    (left, top, right, bottom), (height, width) = window, sample.size
    if border == "fill" or (left >= 0 and top >= 0 and right <= width and bottom <= height):
        return sample.crop(window, **options)
    if sample.projection is not None and border != "edge":
        raise TargetError("no `projection` is true in a mirrored border; use a plain fill")
    return sample.through(functools.partial(_tiled, window, border, options))


def warped(
    sample: Sample, matrix: Matrix, size: Size, border: Border, **options: Unpack[WarpOptions]
) -> Sample:
    """Like `sample.warp`, with a border in place of the fill."""
    if border == "fill":
        return sample.warp(matrix, size, **options)
    window = _read_by(matrix, size)
    whole = bordered(sample, window, border, boxes=options.get("boxes", "fit"))
    return whole.warp(multiply(matrix, translation(*window[:2])), size, **options)


def _read_by(matrix: Matrix, size: Size) -> Rect:
    """The part of the plane that a warp shows, and a margin for its filter."""
    a, b, c, d, e, f, g, h, i = inverse(matrix)
    xs, ys = [], []
    for x, y in itertools.product((-1, size[1] + 1), (-1, size[0] + 1)):
        depth = g * x + h * y + i
        if depth <= 0:
            raise ValueError("a border cannot reach the horizon; use a plain fill")
        xs.append((a * x + b * y + c) / depth)
        ys.append((d * x + e * y + f) / depth)
    return math.floor(min(xs)), math.floor(min(ys)), math.ceil(max(xs)), math.ceil(max(ys))


def _tiled(window: Rect, border: Border, options: WarpOptions, sample: Sample) -> Sample:
    (left, top, right, bottom), (height, width) = window, sample.size
    columns, rows = _copies(left, right, width, border), _copies(top, bottom, height, border)
    if len(columns) * len(rows) > MAX_COPIES:
        raise ValueError(f"a border may show at most {MAX_COPIES:,} copies of the image")
    size, tiles = (bottom - top, right - left), []
    source = sample.select(slice(0)) if border == "edge" else sample
    # A copy's boxes are always cut, or every copy would bring all of them.
    rule: BoxRule = "fit" if options.get("boxes", "fit") == "fit" else "enclose"
    for y, x in itertools.product(rows, columns):
        if y == (1, 0, 0, height) and x == (1, 0, 0, width):
            continue
        part = source
        if y.stop - y.start != height or x.stop - x.start != width:
            part = source.crop((x.start, y.start, x.stop, y.stop), boxes=rule)
        across, down = x.shift + x.scale * x.start - left, y.shift + y.scale * y.start - top
        matrix = float(x.scale), 0.0, float(across), 0.0, float(y.scale), float(down), 0.0, 0.0, 1.0
        tiles.append(part.warp(matrix, size, fill=None, boxes=rule))
    return sample.crop(window, **options).overlay(*tiles, occlude=False, mixed=False)


def _copies(low: int, high: int, side: int, border: Border) -> list[_Copy]:
    """Those that show between two places of an axis."""
    if border == "edge":
        copies = [_Copy(-low, low, 0, 1)] if low < 0 else []
        if low < side and high > 0:
            copies.append(_Copy(1, 0, 0, side))
        if (after := high - side) > 0:
            copies.append(_Copy(after, side - after * (side - 1), side - 1, side))
        return copies
    # In "mirror101" a reflection lacks its first and last pixel, which its neighbours have.
    trim = 1 if border == "mirror101" and side > 1 else 0
    period, copies = 2 * (side - trim), []
    turns = range(low // period, math.ceil(high / period))
    for shift in (turn * period for turn in turns[: MAX_COPIES + 1]):
        if low < shift + side:
            copies.append(_Copy(1, shift, 0, side))
        if high <= shift + side or side == 2 * trim:
            continue
        if border == "wrap":
            copies.append(_Copy(1, shift + side, 0, side))
        else:
            copies.append(_Copy(-1, shift + period + trim, trim, side - trim))
    return copies
