"""Random numbers inside kernels: in sequence for searches, and from a counter for pixels."""

import math

import numpy as np

from .jit import kernel
from .simd import Lanes, log2, polynomial

# A fit: how far out a normal value lies, from the root of -log2 of the share that lies further.
NORMAL_TAILS = (
    0.0, -0.02593459, 1.051374, -0.413208, 0.04890298, 0.01990803, -0.008572364, 0.001265157,
    -6.819222e-05,
)  # fmt: skip


def generator(seed: int) -> np.ndarray:
    """One word of state, from `rng.bits()`. Kernels that are handed it go on with its sequence."""
    return np.array((seed,), np.uint64)


@kernel
def uniform(state: np.ndarray, low: float, high: float) -> float:
    """The top 53 bits of Knuth's linear congruential generator, spread over a range."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return low + (high - low) * ((state[0] >> np.uint64(11)) * 2.0**-53)


@kernel
def whole(state: np.ndarray, low: float, high: float) -> float:
    """A whole number. Both ends are included, and `low` stands for an empty range."""
    high = max(low, high)
    return np.floor(min(uniform(state, low, high + 1.0), high))


def counted_bits(counters: Lanes, seed: Lanes) -> Lanes:
    """32 random bits for each counter, which depend on it and on the 64 bits of `seed` alone.

    The factors are those of a hash that Chris Wellons' search found to have little bias.
    """
    bits = counters + seed.to("i32")
    bits = (bits ^ bits.unsigned_shift(16)) * 0x21F0AAAD
    bits = ((bits ^ bits.unsigned_shift(15)) + (seed >> 32).to("i32")) * 0x735A2D97
    return bits ^ bits.unsigned_shift(15)


def as_uniform(bits: Lanes) -> Lanes:
    """Above 0 and below 1."""
    return (bits.unsigned_shift(9).to("f32") + 0.5) * 2.0**-23


def as_normal(bits: Lanes) -> Lanes:
    """The inverse of the distribution's tails, to within 0.002; it reaches 5.4 deviations."""
    return _signed(polynomial(NORMAL_TAILS, _halvings(bits).sqrt()), bits)


def as_laplace(bits: Lanes) -> Lanes:
    """With a deviation of 1."""
    return _signed(_halvings(bits) * (math.log(2) / math.sqrt(2)), bits)


def _halvings(bits: Lanes) -> Lanes:
    return abs(log2(as_uniform(bits)))


def _signed(values: Lanes, bits: Lanes) -> Lanes:
    return (values.reread("i32") ^ bits << 31).reread("f32")
