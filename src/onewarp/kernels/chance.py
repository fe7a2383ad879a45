"""Random numbers inside kernels. A generator is an array that holds its one word of state."""

import numpy as np

from .jit import helper_kernel


def generator(seed: int) -> np.ndarray:
    """From `rng.bits()`. Kernels that are handed the same generator go on with its sequence."""
    return np.array((seed,), np.uint64)


@helper_kernel
def uniform(state: np.ndarray, low: float, high: float) -> float:
    """The top 53 bits of Knuth's linear congruential generator, spread over a range."""
    state[0] = state[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return low + (high - low) * ((state[0] >> np.uint64(11)) * 2.0**-53)


@helper_kernel
def whole(state: np.ndarray, low: float, high: float) -> float:
    """A whole number. Both ends are included, and `low` stands for an empty range."""
    high = max(low, high)
    return np.floor(min(uniform(state, low, high + 1.0), high))
