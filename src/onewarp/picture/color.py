"""Colour steps, for `sample.recolor`. Values are in the picture's current units."""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from .picture import Picture

LUMA = (0.299, 0.587, 0.114)


class Gain(NamedTuple):
    """`value * scale + shift`, on every channel. Each is a number, or one a channel."""

    scale: float | Sequence[float] = 1.0
    shift: float | Sequence[float] = 0.0


class Linear(NamedTuple):
    """A 3 x 4 matrix, as 12 numbers row by row, that multiplies (R, G, B, 1)."""

    matrix: Sequence[float]
    shuffles: bool = False  # it reorders channels as an augmentation, which no viewer undoes


class HSV(NamedTuple):
    """Turn the hue, and scale then shift saturation and value, which run from 0 to 1.

    Without `tints`, gray pixels stay gray whatever the shift of saturation.
    """

    hue: float = 0.0
    saturation: float = 1.0
    value: float = 1.0
    saturation_shift: float = 0.0
    value_shift: float = 0.0
    tints: bool = True


class Gamma(NamedTuple):
    """`gain * value ** exponent`, on values scaled to 0..1."""

    exponent: float
    gain: float = 1.0


class Table(NamedTuple):
    """Look each value up among 256 levels of the picture's range: 256, or channels x 256."""

    values: np.ndarray


class FromMean(NamedTuple):
    """The step that `function` makes of each channel's mean, measured when rendering."""

    function: Callable[[Sequence[float]], "Step"]


@dataclass(frozen=True)
class AboutMean:
    """A function for `FromMean`: scale about the mean grey, or without `weights` about each
    channel's own mean. It is a plain value, so that a GPU can apply it where the mean lies."""

    factor: float
    weights: Sequence[float] | None = None

    def __call__(self, means: Sequence[float]) -> Gain:
        if self.weights is None:
            return Gain(self.factor, [(1 - self.factor) * mean for mean in means])
        weights = self.weights if len(means) == 3 else [1 / len(means)] * len(means)
        gray = sum(map(operator.mul, means, weights))
        return Gain(self.factor, (1 - self.factor) * gray)


Step = Gain | Linear | HSV | Gamma | Table | FromMean


class Color(NamedTuple):
    """One entry of a layer's colour program."""

    step: Step
    peak: float | None  # the value of white going in
    clip: bool
    measured: "Picture | None" = None  # for FromMean: the picture as it was before the step


def as_step(value: Any) -> Step:
    """Read a step, a 3 x 3 or 3 x 4 matrix, or a table of 256 or channels x 256 values."""
    if isinstance(value, Step):
        return value
    if callable(value):
        raise ValueError("recolor takes no function; pass a function of pixels to sample.filter")
    array = np.array(value, np.float32)
    if array.shape in ((3, 3), (3, 4)):
        return Linear(np.pad(array, ((0, 0), (0, 4 - array.shape[1]))).ravel().tolist())
    if array.ndim in (1, 2) and array.shape[-1] == 256:
        return Table(array)
    raise ValueError(
        "recolor takes a step from onewarp.color, a 3 x 3 or 3 x 4 matrix, or a table of "
        f"256 values; got shape {array.shape}"
    )


def saturation(factor: float, weights: Sequence[float] = LUMA) -> Linear:
    """Blend each pixel with its grey: 0 is grey and 1 changes nothing."""
    r, g, b = weights
    r, g, b = (1 - factor) * r, (1 - factor) * g, (1 - factor) * b
    return Linear((r + factor, g, b, 0.0, r, g + factor, b, 0.0, r, g, b + factor, 0.0))


def contrast(factor: float, weights: Sequence[float] = LUMA) -> FromMean:
    """Blend each pixel with the picture's mean grey."""
    return FromMean(AboutMean(factor, weights))


def channel_order(order: Sequence[int], shuffles: bool = False) -> Linear:
    """Output channel `i` is input channel `order[i]`. (2, 1, 0) makes the image BGR, unless the
    step `shuffles` them by chance."""
    return Linear([float(column == channel) for channel in order for column in range(4)], shuffles)
