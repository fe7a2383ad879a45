"""What the walk asks of a renderer. Each command gives the pixels of its `runs` a value, and puts
that through the colour `program`. The commands of one picture share no pixel, and leave out none.

A **surface** is the renderer's own name for some pixels: an array, or a row in a table.
"""

from collections.abc import Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from .sampling import Sampling

Surface = TypeVar("Surface")


class Fill(NamedTuple):
    runs: np.ndarray
    program: np.ndarray
    color: Sequence[float]


class Resample(NamedTuple, Generic[Surface]):
    runs: np.ndarray
    program: np.ndarray
    surface: Surface
    sampling: Sampling


class Sum(NamedTuple, Generic[Surface]):
    """Surfaces of the picture's size, which nothing else reads. 8-bit ones are rounded each time
    that one is added."""

    runs: np.ndarray
    program: np.ndarray
    surfaces: list[Surface]
    weights: Sequence[float]


Command = Fill | Resample[Surface] | Sum[Surface]
