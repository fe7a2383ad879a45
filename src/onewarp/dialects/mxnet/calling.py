"""Calling code that was written for MXNet."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..common.seeding import seeded


def as_numpy(array: Any) -> np.ndarray:
    return array.asnumpy() if hasattr(array, "asnumpy") else np.asarray(array)


def is_mxnets(augmenter: Any, *bases: str) -> bool:
    """Whether it descends from one of these classes of MXNet itself."""
    kinds = type(augmenter).__mro__
    return any(kind.__module__.startswith("mxnet.") and kind.__name__ in bases for kind in kinds)


def call_with_seed(
    augmenter: Callable[..., Any], seed: int, image: np.ndarray, *table: np.ndarray
) -> list[np.ndarray]:
    if is_mxnets(augmenter, "Augmenter", "DetAugmenter"):
        image = sys.modules["mxnet"].nd.array(image, dtype=image.dtype)
    with seeded(seed):
        result = augmenter(image, *table)
    return [as_numpy(array) for array in (result if table else [result])]
