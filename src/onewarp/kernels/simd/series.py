"""Logarithms and powers of float lanes."""

import math
from collections.abc import Sequence

from .lanes import Lanes

ROOT_HALF_BITS = 0x3F3504F3  # those of the float32 square root of a half


def log2(values: Lanes) -> Lanes:
    """Of positive values: a whole part, and the series of artanh for a rest near 1."""
    whole = values.reread("i32") - ROOT_HALF_BITS >> 23
    rest = (values.reread("i32") - (whole << 23)).reread("f32")
    ratio = (rest - 1.0) / (rest + 1.0)
    series = [2 / (power * math.log(2)) for power in (1, 3, 5, 7)]
    return whole.to("f32") + ratio * polynomial(series, ratio * ratio)


def exp2(values: Lanes) -> Lanes:
    values = values.clip(-126.0, 127.0)
    whole = values.rint()
    series = [math.log(2) ** power / math.factorial(power) for power in range(7)]
    return (whole.to("i32") + 127 << 23).reread("f32") * polynomial(series, values - whole)


def polynomial(factors: Sequence[float], x: Lanes) -> Lanes:
    """The constant factor comes first."""
    total = x.like(factors[-1])
    for factor in reversed(factors[:-1]):
        total = total * x + factor
    return total
