"""TensorFlow's whole numbers."""

from ...ops import Rng


def below(rng: Rng, low: int, high: int) -> int:
    """A whole number from `low`, without `high`; `low` if there is none."""
    return rng.integers(low, high) if high > low else low


def trunc(value: float) -> int:
    """Drop the fraction, but not a whole pixel to rounding: 0.7 * 90 is 63."""
    return int(value + 1e-9)
