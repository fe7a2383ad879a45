"""Label Studio's brush masks: the RGBA values of a whole image, in runs that are packed as bits.

The head is the number of values (32 bits), the bits of a value less one (5), and four widths of a
length less one (4 each). A run is a flag (1), the choice of a width (2), and its length less one.
With the flag set one value follows, and otherwise all of them.
"""

import numpy as np

from ...geometry.size import Size, check_pixels


def decode_brush(packed: list[int], size: Size) -> np.ndarray:
    """H x W booleans: where the brush is at least half as opaque as it gets."""
    check_pixels(size, "its mask")
    bits, at = (np.unpackbits(np.frombuffer(bytes(packed), np.uint8)) + ord("0")).tobytes(), 0

    def read(count: int) -> int:
        nonlocal at
        at += count
        if at > len(bits):
            raise ValueError("its brush mask is cut off")
        return int(bits[at - count : at], 2)

    total, word = read(32), read(5) + 1
    widths = [read(4) + 1 for _ in range(4)]
    if total != 4 * size[0] * size[1] or word > 8:
        raise ValueError(f"its brush mask does not fit an image of {size[1]} x {size[0]}")
    values, lengths, done = list[int](), list[int](), 0
    while done < total:
        repeated, length = read(1), read(widths[read(2)]) + 1
        if repeated:
            values.append(read(word))
            lengths.append(length)
        else:
            values += [read(word) for _ in range(length)]
            lengths += [1] * length
        done += length
    # Every fourth value is an alpha, so a run has as many as it passes multiples of four.
    alphas = np.diff(np.minimum(np.cumsum(lengths), total) // 4, prepend=0)
    alpha = np.repeat(np.array(values, np.uint8), alphas).reshape(size)
    return alpha > alpha.max() // 2
