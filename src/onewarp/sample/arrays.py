"""Other libraries' tensors as NumPy arrays, and any column as flags."""

import warnings
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

Values: TypeAlias = ArrayLike | Sequence[Any]  # an array, a tensor, or lists of them or of numbers
YES = ("1", "1.0", "true", "yes", "y")


def _refusing_ragged(value: Any) -> np.ndarray:
    """Rows of different lengths are a ValueError from NumPy 1.24 on; 1.23 only warns."""
    if isinstance(value, np.ndarray):
        return np.asarray(value)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Creating an ndarray from ragged")
        try:
            return np.asarray(value)
        except UserWarning:
            raise ValueError("its rows differ in length") from None


_asarray = _refusing_ragged if np.__version__.startswith("1.23.") else np.asarray


def as_array(value: Any) -> np.ndarray:
    """Of any precision, on any device, with gradients or not. It may share `value`'s memory."""
    try:
        array = _asarray(value)
    except (TypeError, RuntimeError):
        if isinstance(value, list | tuple):
            return _asarray([as_array(item) for item in value])
        if hasattr(value, "detach"):
            value = value.detach().cpu()
            narrow = "bfloat" in str(value.dtype) or "float8" in str(value.dtype)
            return np.asarray(value.float() if narrow else value)
        if hasattr(value, "__cuda_array_interface__"):
            return value.get()
        raise
    if array.dtype.kind == "V" and "float" in array.dtype.name:  # bfloat16 of JAX or TensorFlow
        return array.astype(np.float32)
    return array


def as_flags(column: np.ndarray) -> np.ndarray:
    """Where a column says yes. Files also say no with a word, with -1, or with no value at all."""
    if column.dtype.kind in "biuf":
        return column > 0
    words = (str(value).strip().lower() for value in column)
    return np.fromiter((word in YES for word in words), bool, len(column))
