"""The inverse cosine transform of Loeffler, Ligtenberg and Moschytz, in the fixed point that
libjpeg calls accurate: constants in 13 bits, and two spare bits between the passes.

Each lane of 32 bits belongs to one block, and holds a pair of 16-bit values. Only a damaged file
has values that do not fit; they wrap around.
"""

from collections.abc import Sequence

from ...kernels.simd import (
    LANES,
    Lanes,
    Memory,
    concatenated,
    packed,
    pair_products,
    register_lanes,
    steps,
    vector,
    zipped,
)

# The place in the 8 x 8 block of each coefficient, in the order that they are stored.
ZIGZAG = sorted(range(64), key=lambda at: (d := at // 8 + at % 8, at if d % 2 else -at))
PAIRS = (0, 4), (2, 6), (1, 3), (5, 7)  # of eight frequencies
# The weights of those pairs in each of the first four samples, with libjpeg's rounding.
WEIGHTS = (
    ((8192, 8192), (10703, 4433), (11363, 9633), (6437, 2260)),
    ((8192, -8192), (4433, -10704), (9633, -2259), (-11362, -6436)),
    ((8192, -8192), (-4433, 10704), (6437, -11362), (2261, 9633)),
    ((8192, 8192), (-10703, -4433), (2260, -6436), (9633, -11363)),
)
FIRST_SHIFT, SECOND_SHIFT = 11, 18
# Added to the first column between the passes, this rounds the samples and adds 128 to them.
LEVEL = (128 << SECOND_SHIFT | 1 << SECOND_SHIFT - 1) // 8192


@vector
def inverse_transform(
    blocks: Memory, quantizer: Memory, plane: Memory, at: Lanes, stride: Lanes
) -> None:
    """LANES blocks of quantised coefficients, to samples in a row of a plane."""
    count = register_lanes()
    for first in steps(0, at.like(LANES), count):
        stored = _side_by_side(blocks.after(64 * first), quantizer, count)
        columns = {}
        for left, right in PAIRS:
            sums = zip(_column(stored, left), _column(stored, right), strict=True)
            columns[left] = [_paired(a >> FIRST_SHIFT, b << 16 - FIRST_SHIFT) for a, b in sums]
        for y, row in enumerate(zip(*columns.values(), strict=True)):
            plane.store(at + 8 * first + stride * y, _bytes(_eight(row, 0)))


def _side_by_side(blocks: Memory, quantizer: Memory, count: int) -> list[Lanes]:
    """Dequantise so many blocks, and turn them into a vector for each two coefficients."""
    # In this order, `_bytes` moves nothing from one 16 bytes to another.
    order = [lane // 4 * 2 + lane % 2 + lane % 4 // 2 * count // 2 for lane in range(count)]
    turned = []
    for start in range(0, 64, 2 * count):
        factors = quantizer.load(start, 2 * count)
        rows = [(blocks.load(start + 64 * n, 2 * count) * factors).view("i32") for n in order]
        for apart in (2, 1, 4, 8)[: count.bit_length() - 1]:
            rows = [
                _exchanged(rows[n & ~apart], rows[n | apart], apart, n // apart % 2)
                for n in range(count)
            ]
        turned += rows
    return turned


def _exchanged(first: Lanes, second: Lanes, apart: int, high: int) -> Lanes:
    """One step of a transposition."""
    if apart < 4:
        return zipped(first, second)[high]
    lanes = range(first.count)
    order = [lane & ~apart | apart * high | (first.count if lane & apart else 0) for lane in lanes]
    return first.shuffled(order, second)


def _column(stored: Sequence[Lanes], x: int) -> list[Lanes]:
    pairs = []
    for upper, lower in PAIRS:
        a, b = ZIGZAG.index(8 * upper + x), ZIGZAG.index(8 * lower + x)
        low, high = stored[a // 2], stored[b // 2]
        pairs.append(_paired(low.unsigned_shift(a % 2 * 16), high << 16 - b % 2 * 16))
    return _eight(pairs, (1 << FIRST_SHIFT - 1) + (0 if x else LEVEL << FIRST_SHIFT))


def _paired(low: Lanes, high: Lanes) -> Lanes:
    """The low half of each lane of one, and the high half of the other's."""
    return (low & 0xFFFF | high & -(2**16)).view("i16")


def _eight(pairs: Sequence[Lanes], added: int) -> list[Lanes]:
    """Eight frequencies to eight samples, of 32 bits."""

    def weighted(pair: int, x: int) -> Lanes:
        values = pairs[pair]
        return pair_products(values, values.constant([*WEIGHTS[x][pair]] * (values.count // 2)))

    evens = {}
    for x in range(2):
        flat, slow = weighted(0, x) + added, weighted(1, x)
        evens[x], evens[3 - x] = flat + slow, flat - slow
    halves = [(evens[x], weighted(2, x) + weighted(3, x)) for x in range(4)]
    return [even + odd for even, odd in halves] + [even - odd for even, odd in halves[::-1]]


def _bytes(sums: Sequence[Lanes]) -> Lanes:
    """A vector for each of eight columns, to eight bytes for each block."""
    a, b, c, d = (
        _paired(left.unsigned_shift(16), right) >> SECOND_SHIFT - 16
        for left, right in zip(sums[::2], sums[1::2], strict=True)
    )
    fours = zipped(packed(a, c).view("i16"), packed(b, d).view("i16"))
    return concatenated(zipped(*(lanes.view("i32") for lanes in fours)))
