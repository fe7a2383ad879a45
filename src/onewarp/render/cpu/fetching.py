"""Filling a row with a source's values at given points, which lie between its pixel centres.

`points` has a plane of x, one of y, and one for this code's own use. `rows`, unless it is 0,
promises that each vector's points lie on a line, within so many rows and WINDOW columns. The
source is read next about `ahead` rows further down.
"""

from ...kernels.simd import (
    LANES,
    ByteRows,
    Cell,
    FloatRows,
    Lanes,
    Memory,
    can_pick,
    concatenated,
    dealt,
    picker,
    routine,
    steps,
    when,
)
from .pixels import Group, Pixel, groups, load_words, to_floats, unpack
from .rows import store_all

WINDOW = 2 * LANES
MOST_ROWS = 10  # past this many, loading each pixel is quicker than shuffling rows


def fetcher(pixel: Pixel, nearest: bool) -> int:
    """The address of the routine. With `nearest`, points are whole numbers."""
    return _fetch(pixel, nearest and not pixel.is_8_bit_rgb).address


@routine
def _fetch(
    pixel: Pixel, nearest: bool,
    source: ByteRows, width: Lanes, points: FloatRows, count: Lanes, rows: Lanes, ahead: Lanes,
    row: FloatRows,
) -> None:  # fmt: skip
    if pixel.is_8_bit_rgb and can_pick():
        with when(rows > 0):
            _by_shuffling(pixel, source, width, points, count, rows, ahead, row)
        count = (rows > 0).where(count.like(0), count)
    for at in steps(0, count, LANES):
        if nearest:
            column, line = (points[axis].load(at).to("i32") for axis in (0, 1))
        else:
            column, line, _, _ = _split(source, width, points, at)
        points[2].store(at, line * width.to("i32") + column)
    for at in steps(0, count, LANES):
        places = [points[2].load(at + lane, 0, "i32").to("i64") for lane in range(LANES)]
        pixels = [source.after(place * pixel.size) for place in places]
        for own in pixels[:: max(LANES // 2 // max(pixel.size // 4, 1), 1)]:
            own[ahead].prefetch(0)
        _, _, x, y = _split(source, width, points, at)
        for group in groups(pixel, source):
            if nearest:
                values = dealt(concatenated([group.load(own, 1) for own in pixels]), group.slots)
                planes = [to_floats(plane, pixel) for plane in values]
            else:
                corners = [
                    *_pairs(pixels, group, False),
                    *_pairs([p[1] for p in pixels], group, True),
                ]
                planes = _between(corners, x, y, pixel)
            store_all(row[group.first], at, planes)


def _split(
    source: Memory, width: Lanes, points: Memory, at: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The top left pixels of blocks of 2 x 2, and how far into its block each point lies."""
    x, y = points[0].load(at), points[1].load(at)
    column = x.floor().at_most((width - 2).to("f32"))
    line = y.floor().at_most((source.shape[0] - 2).to("f32"))
    return column.to("i32"), line.to("i32"), x - column, y - line


def _pairs(pixels: list[Memory], group: Group, is_lower: bool) -> tuple[list[Lanes], list[Lanes]]:
    """The planes of these pixels, and of those to their right, with one load for both.

    A load is a power of two long. What it has to spare comes after an upper pair and before a
    lower one, and so is always within the source.
    """
    pixel = group.pixel
    if group.slots < pixel.slots:
        slots, spare, loads = 2 * group.slots, 0, [group.load(own, 2) for own in pixels]
        values = concatenated(loads)
    else:
        size = 1 << (2 * pixel.size - 1).bit_length()
        slots, spare = size // pixel.dtype.itemsize, size - 2 * pixel.size if is_lower else 0
        if size <= 8:
            loads = [own.load(-spare, 0, f"i{8 * size}") for own in pixels]
            values = Lanes.joined(loads).view(pixel.kind)
        else:
            values = concatenated([own.load(-spare, slots, pixel.kind) for own in pixels])
    left, right = (spare // pixel.dtype.itemsize + side * group.slots for side in (0, 1))
    if pixel.is_8_bit_rgb:
        orders = (
            [
                lane * slots + first + min(byte, group.slots - 1)
                for lane in range(LANES)
                for byte in range(4)
            ]
            for first in (left, right)
        )
        first, second = (unpack(values.shuffled(order).view("i32")) for order in orders)
        return first, second
    planes = [to_floats(plane, pixel) for plane in dealt(values, slots)]
    return planes[left:right], planes[right : right + group.slots]


def _between(corners: list[list[Lanes]], x: Lanes, y: Lanes, pixel: Pixel) -> list[Lanes]:
    """Corners are top left, top right, bottom left and bottom right."""
    channels = zip(*corners, strict=True)
    if pixel.is_8_bit_rgb:
        first, second, third, fourth = 1.0 - x - y + x * y, x - x * y, y - x * y, x * y
        return [a * first + b * second + c * third + d * fourth for a, b, c, d in channels]

    def mix(near: Lanes, far: Lanes, share: Lanes) -> Lanes:
        """A value with no share is left out, so that NaN does not spread."""
        mixed = near + (far - near) * share
        if pixel.dtype.kind != "f":
            return mixed
        return (share > 0.0).where((share < 1.0).where(mixed, far), near)

    return [mix(mix(a, b, x), mix(c, d, x), y) for a, b, c, d in channels]


def _by_shuffling(
    pixel: Pixel, source: Memory, width: Lanes, points: Memory, count: Lanes, rows: Lanes,
    ahead: Lanes, row: Memory,
) -> None:  # fmt: skip
    """For a slight turn of 8-bit RGB: pick from each of the few rows that the points lie in."""
    for at in steps(0, count, LANES):
        column, line, x, y = _split(source, width, points, at)
        left = column[0].at_most(column[LANES - 1]).at_most(width.to("i32") - WINDOW)
        top = line[0].at_most(line[LANES - 1])
        window, column, line = source.after(left.to("i64") * pixel.size), column - left, line - top
        coming = window[top.to("i64") + (ahead > 0).where(rows, 0) + ahead]
        for own in coming, coming[1]:
            own.prefetch(0)
            own.prefetch(64)
        corners = [Cell(column) for _ in range(4)]
        for k in steps(0, rows):
            own = window[(top.to("i64") + k).at_most(source.shape[0] - 1)]
            pick = picker(load_words(own, pixel, WINDOW))
            upper, lower = line.equals(k.to("i32")), (line + 1).equals(k.to("i32"))
            for side, picked in enumerate([pick(column), pick(column + 1)]):
                corners[side].set(upper.where(picked, corners[side].get()))
                corners[side + 2].set(lower.where(picked, corners[side + 2].get()))
        store_all(row, at, _between([unpack(corner.get()) for corner in corners], x, y, pixel))
