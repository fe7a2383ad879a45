"""Types for an operator's fields, as `ow.arguments`. Each is checked at construction.

A check of your own is a function that raises ValueError: `Annotated[int, check]`.
"""

import math
from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Annotated, Any

from ..geometry.size import as_size, check_pixels
from ..picture.fills import read_share

Check = Callable[[Any], None]


def number(low: float = -math.inf, high: float = math.inf, whole: bool = False) -> Check:
    def check(value: Any) -> None:
        kind = Integral if whole else Real
        if not isinstance(value, kind) or not (math.isfinite(value) and low <= value <= high):  # type: ignore[operator]
            wanted = "whole numbers" if whole else "numbers"
            if low > -math.inf:
                wanted += " above 0" if low == ABOVE_ZERO else f" from {low:g}"
            if high < math.inf:
                wanted += f" up to {high:g}"
            raise ValueError(f"it takes {wanted}")

    return check


def several(count: int | None, each: Check, what: str) -> Check:
    """A sequence of `count` values, or of any number but none."""

    def check(value: Any) -> None:
        if not isinstance(value, tuple) or not value or count not in (None, len(value)):
            raise ValueError(f"it takes {what}")
        for item in value:
            each(item)

    return check


def one_or(count: int | None, each: Check, what: str) -> Check:
    many = several(count, each, f"one number or {what}")
    return lambda value: many(value) if isinstance(value, tuple) else each(value)


def pair(low: float = -math.inf, high: float = math.inf, whole: bool = False) -> Check:
    """A range, and never a bare number."""
    both = several(2, number(low, high, whole), "a range (low, high)")

    def check(value: Any) -> None:
        both(value)
        if value[0] > value[1]:
            raise ValueError("a range is (low, high), in that order")

    return check


def drawn(low: float = -math.inf, high: float = math.inf, whole: bool = False) -> Check:
    """A constant, or a range to draw from."""
    span, constant = pair(low, high, whole), number(low, high, whole)
    return lambda value: span(value) if isinstance(value, tuple) else constant(value)


def size(value: Any) -> None:
    check_pixels(as_size(value), "the size")


def _fill(value: Any) -> None:
    if not isinstance(value, str):
        one_or(None, number(), "one for each channel")(value)
    elif value != "mean":
        read_share(value)


ABOVE_ZERO = 1e-12

Size = Annotated[int | tuple[int, int], size]
Fill = Annotated[Any, _fill]  # a number, one for each channel, "mean", or a share such as "114/255"
Channels = Annotated[float | Sequence[float], one_or(None, number(), "one for each channel")]
Fraction = Annotated[float, number(0, 1)]
Amount = Annotated[float, number(0)]
Positive = Annotated[float, number(ABOVE_ZERO)]
Count = Annotated[int, number(1, whole=True)]
Range = float | tuple[float, float]
Drawn = Annotated[Range, drawn()]
DrawnAmount = Annotated[Range, drawn(0)]
DrawnFraction = Annotated[Range, drawn(0, 1)]
DrawnPositive = Annotated[Range, drawn(ABOVE_ZERO)]
DrawnCount = Annotated[int | tuple[int, int], drawn(1, whole=True)]
