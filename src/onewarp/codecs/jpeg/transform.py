"""The inverse cosine transform of Loeffler, Ligtenberg and Moschytz, in the fixed point that
libjpeg calls accurate: constants in 13 bits, and two spare bits between the passes."""

from collections.abc import Sequence

from ...kernels.simd import LANES, Lanes, Memory, steps, vector

# The place in the 8 x 8 block of each coefficient, in the order that they are stored.
ZIGZAG = sorted(range(64), key=lambda at: (d := at // 8 + at % 8, at if d % 2 else -at))


@vector
def side_by_side(blocks: Memory, out: Memory) -> None:
    """LANES blocks, to a vector for each pair of coefficients. The shuffles suit AVX2 too."""
    in_fours = [
        [lane // 4 * 4 + lane % 4 // 2 + 2 * high + lane % 2 * LANES for lane in range(LANES)]
        for high in range(2)
    ]
    for half in steps(0, out.start.like(64), 32):
        rows = [blocks.load(half + 64 * lane, LANES, "i32") for lane in range(LANES)]
        for apart in 2, 1, 4, 8:
            swaps = [
                [
                    lane & ~apart | apart * high | (LANES if lane & apart else 0)
                    for lane in range(LANES)
                ]
                for high in range(2)
            ]
            orders = in_fours if apart < 4 else swaps
            rows = [
                rows[n & ~apart].shuffled(orders[n // apart % 2], rows[n | apart])
                for n in range(LANES)
            ]
        for n, row in enumerate(rows):
            out.store((half + 2 * n) * LANES, row)


@vector
def inverse_transform(
    source: Memory, quantizer: Memory, plane: Memory, at: Lanes, stride: Lanes
) -> None:
    """Quantised coefficients side by side, to LANES blocks of samples in a row of a plane."""

    def coefficient(k: int) -> Lanes:
        pair = source.load(k // 2 * 2 * LANES, LANES, "i32")
        return ((pair if k % 2 else pair << 16) >> 16) * quantizer.load(k, 0)

    stored = [[ZIGZAG.index(k) for k in range(x, 64, 8)] for x in range(8)]
    columns = [_eight([coefficient(k) for k in column], 11) for column in stored]
    for y, row in enumerate(zip(*columns, strict=True)):
        samples = [(sample + 128).clip(0, 255) for sample in _eight(row, 18)]
        first, second = (
            a | b << 8 | c << 16 | d << 24 for a, b, c, d in (samples[:4], samples[4:])
        )
        plane.store(
            at + stride * y,
            first.shuffled([i // 2 + i % 2 * LANES for i in range(2 * LANES)], second),
        )


def _eight(values: Sequence[Lanes], bits: int) -> list[Lanes]:
    """Eight coefficients to eight samples, with `bits` rounded off."""
    a, b, c, d, e, f, g, h = values
    half, turned = 1 << bits - 1, (c + g) * 4433
    total, difference = (a + e << 13) + half, (a - e << 13) + half
    outer, inner = turned + c * 6270, turned - g * 15137
    evens = total + outer, difference + inner, difference - inner, total - outer
    shared, bh, df = (b + d + f + h) * 9633, (b + h) * -7373, (d + f) * -20995
    dh, bf = shared - (d + h) * 16069, shared - (b + f) * 3196
    odds = b * 12299 + bh + bf, d * 25172 + df + dh, f * 16819 + df + bf, h * 2446 + bh + dh
    pairs = list(zip(evens, odds, strict=True))
    return [even + odd >> bits for even, odd in pairs] + [
        even - odd >> bits for even, odd in pairs[::-1]
    ]
