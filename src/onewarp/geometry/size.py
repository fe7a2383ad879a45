"""Sizes, always (height, width), and their limits."""

from collections.abc import Sequence
from typing import Any

Size = tuple[int, int]
SizeLike = int | Sequence[int]  # one number is a square

MAX_PIXELS = 2**28  # 16,384 squared: 1 GiB decoded, and every pixel index fits 32 bits
MAX_SIDE = 2**20  # float32 coordinates are still good to an eighth of a pixel here


def as_size(size: Any) -> Size:
    """Read a (height, width), or one number for a square."""
    try:
        height, width = size if hasattr(size, "__len__") else (size, size)
        if 0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE:
            if type(height) is int is type(width):
                return height, width
            if height % 1 == 0 == width % 1:
                return int(height), int(width)
    except (TypeError, ValueError):
        pass
    raise ValueError(
        f"a size is a whole number or a (height, width), from 1 to the limit of "
        f"{MAX_SIDE:,} pixels a side; got {size!r}"
    )


def check_pixels(size: Size, what: str, error: type[Exception] = ValueError) -> None:
    """Refuse an image past the limit, before any memory is taken for it."""
    if size[0] * size[1] > MAX_PIXELS or max(size) > MAX_SIDE:
        raise error(
            f"{what} is {size[1]} x {size[0]}, past the limit of {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} a side; make it smaller or cut it into tiles"
        )


def fitted(size: Size, frame: Size) -> Size:
    """The largest size with the shape of `size` that fits in `frame`."""
    return scaled(size, min(frame[0] / size[0], frame[1] / size[1]))


def scaled(size: Size, factor: float) -> Size:
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def rounded_up(size: Size, multiple: int) -> Size:
    return size[0] + -size[0] % multiple, size[1] + -size[1] % multiple
