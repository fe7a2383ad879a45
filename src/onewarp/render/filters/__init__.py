"""Pixel filters: functions of an HWC array that need its real pixels."""

import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

Filter = TypeVar("Filter", bound=Callable[..., np.ndarray])


def pure(function: Filter) -> Filter:
    """Mark a filter that only reads its images, and returns an array that it does not keep.

    Neither is then copied. Its images are contiguous and read-only.
    """
    function.__dict__["is_pure"] = True
    return function


def is_pure(function: Callable[..., np.ndarray] | None) -> bool:
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, "is_pure", False) is True
