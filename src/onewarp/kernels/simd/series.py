"""Logarithms and powers of float lanes."""

from collections.abc import Sequence

from .lanes import LANES, Lanes, call_llvm
from .shuffles import can_pick

ROOT_HALF_BITS = 0x3F3504F3  # those of the float32 square root of a half
# Fitted at Chebyshev's points, to 2e-7: log2((1 + t) / (1 - t)) / t in t * t, and 2 ** x near 0.
LOGARITHM = 2.88539042, 0.961588947, 0.595759607
POWER = 1.0, 0.693147181, 0.24022349, 0.0555038101, 0.00966636852, 0.00133813025
TO_NEAREST = 8  # and raise no flag


def log2(values: Lanes) -> Lanes:
    """Of positive values: a whole part, and a series for a rest near 1."""
    bits = values.reread("i32")
    whole = bits - ROOT_HALF_BITS >> 23
    rest = (bits - (whole << 23)).reread("f32")
    ratio = (rest - 1.0) / (rest + 1.0)
    return whole.to("f32") + ratio * polynomial(LOGARITHM, ratio * ratio)


def exp2(values: Lanes) -> Lanes:
    if values.count == LANES and can_pick():  # AVX-512 splits and scales in one step each
        rest = _avx512("reduce", values, values.constant(TO_NEAREST, "i32"))
        return _avx512("scalef", polynomial(POWER, rest), values - rest)
    values = values.clip(-126.0, 127.0)
    whole = values.rint()
    return (whole.to("i32") + 127 << 23).reread("f32") * polynomial(POWER, values - whole)


def _avx512(name: str, first: Lanes, second: Lanes) -> Lanes:
    every_lane, usual_rounding = first.constant(-1, "i16"), first.constant(4, "i32")
    given = (part.value for part in (first, second, first, every_lane, usual_rounding))
    name = f"llvm.x86.avx512.mask.{name}.ps.512"
    return first.new(call_llvm(first.builder, name, first.value.type, *given))


def polynomial(factors: Sequence[float], x: Lanes) -> Lanes:
    """The constant factor comes first."""
    total = x.like(factors[-1])
    for factor in reversed(factors[:-1]):
        total = total * x + factor
    return total
