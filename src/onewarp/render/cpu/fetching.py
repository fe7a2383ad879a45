"""Filling a row with a source's values at given points, which lie between its pixel centres.

`points` has a plane of x, one of y, and one for this code's own use; all three are spoiled. The
source is read next about `ahead` rows further down.
"""

from ...kernels.simd import (
    LANES,
    ByteRows,
    FloatRows,
    Lanes,
    Memory,
    concatenated,
    dealt,
    register_lanes,
    routine,
    shuffled_in_blocks,
    steps,
)
from .pixels import WORD, Group, Pixel, groups, to_floats, unpack
from .rows import store_all

AHEAD = 5  # rows
LEAST_LOAD = 16  # bytes: shorter loads take longer to put together


def fetcher(pixel: Pixel, nearest: bool) -> int:
    """The address of the routine. With `nearest`, points are whole numbers."""
    return _fetch(pixel, nearest and not pixel.is_8_bit_rgb).address


@routine
def _fetch(
    pixel: Pixel, nearest: bool,
    source: ByteRows, width: Lanes, points: FloatRows, count: Lanes, ahead: Lanes,
    row: FloatRows,
) -> None:  # fmt: skip
    for at in steps(0, count, LANES):
        x, y = points[0].load(at), points[1].load(at)
        if not nearest:  # the top left pixels of blocks of 2 x 2, and how far into them points lie
            column = x.floor().at_most((width - 2).to("f32"))
            line = y.floor().at_most((source.shape[0] - 2).to("f32"))
            store_all(points, at, [x - column, y - line])
            x, y = column, line
        points[2].store(at, y.to("i32") * width.to("i32") + x.to("i32"))
    lanes = register_lanes()
    for at in steps(0, count, lanes):
        places = [points[2].load(at + lane, 0, "i32").to("i64") for lane in range(lanes)]
        pixels = [source.after(place * pixel.size) for place in places]
        for own in pixels[:: max(LANES // 2 // max(pixel.size // 4, 1), 1)]:
            own[ahead].prefetch(0)
        x, y = points[0].load(at, lanes), points[1].load(at, lanes)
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


def _pairs(pixels: list[Memory], group: Group, is_lower: bool) -> list[list[Lanes]]:
    """The planes of these pixels, and of those to their right, with one load for both.

    A load is a power of two long. What it has to spare comes after an upper pair and before a
    lower one, and so is always within the source.
    """
    pixel = group.pixel
    if pixel.is_8_bit_rgb:
        return [unpack(words) for words in _word_pairs(pixels, pixel.size, is_lower)]
    if group.slots < pixel.slots:
        slots, spare, loads = 2 * group.slots, 0, [group.load(own, 2) for own in pixels]
        values = concatenated(loads)
    else:
        size = max(1 << (2 * pixel.size - 1).bit_length(), LEAST_LOAD)
        slots, spare = size // pixel.dtype.itemsize, size - 2 * pixel.size if is_lower else 0
        values = concatenated([own.load(-spare, slots, pixel.kind) for own in pixels])
    left, right = (spare // pixel.dtype.itemsize + side * group.slots for side in (0, 1))
    planes = [to_floats(plane, pixel) for plane in dealt(values, slots)]
    return [planes[first : first + group.slots] for first in (left, right)]


def _word_pairs(pixels: list[Memory], size: int, is_lower: bool) -> list[Lanes]:
    """Each load goes straight to the 16 bytes of a register where its words belong."""
    spare = LEAST_LOAD - 2 * size if is_lower else 0
    quarters = [
        concatenated([own.load(-spare, LEAST_LOAD) for own in pixels[k::4]]) for k in range(4)
    ]
    left = spare // 4
    if size < WORD.size:
        order, left = [spare + byte for byte in (0, 1, 2, 2, 3, 4, 5, 5)] * 2, 0
        quarters = [shuffled_in_blocks(order, quarter, quarter) for quarter in quarters]
    a, b, c, d = (quarter.view("f32") for quarter in quarters)
    both = left, left + 1, left + 4, left + 5
    ab, cd = shuffled_in_blocks(both, a, b), shuffled_in_blocks(both, c, d)
    return [shuffled_in_blocks(range(side, 8, 2), ab, cd).reread("i32") for side in (0, 1)]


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
