"""Calling code that was written for MXNet."""

import random
import sys
from collections.abc import Callable
from typing import Any

import numpy as np


def as_numpy(array: Any) -> np.ndarray:
    return array.asnumpy() if hasattr(array, "asnumpy") else np.asarray(array)


def is_mxnets(augmenter: Any, *bases: str) -> bool:
    """Whether it descends from one of these classes of MXNet itself."""
    kinds = type(augmenter).__mro__
    return any(kind.__module__.startswith("mxnet.") and kind.__name__ in bases for kind in kinds)


def call_with_seed(
    augmenter: Callable[..., Any], seed: int, image: np.ndarray, *table: np.ndarray
) -> list[np.ndarray]:
    """Augmenters draw from the global generators of Python and NumPy. Those are seeded for the
    call, so that a batch does not depend on its worker, and are then put back."""
    if is_mxnets(augmenter, "Augmenter", "DetAugmenter"):
        image = sys.modules["mxnet"].nd.array(image, dtype=image.dtype)
    pythons, numpys = random.getstate(), np.random.get_state()
    random.seed(seed)
    np.random.seed(seed >> 32)
    try:
        result = augmenter(image, *table)
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)
    return [as_numpy(array) for array in (result if table else [result])]
