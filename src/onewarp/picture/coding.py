"""How a picture's values stand for colours: their range, their normalisation and their order."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .color import Color, Gain, Linear, channel_order
from .sources import Blend, Filtered

if TYPE_CHECKING:
    from .picture import Picture

REVERSAL = channel_order((2, 1, 0))


class Coding(NamedTuple):
    peak: float | None  # the value of white before `steps`; None if it was never known
    steps: tuple[Gain | Linear, ...]  # the normalisation
    reversed: bool  # whether the channels were BGR before it

    def encoder(self, channels: int) -> np.ndarray:
        """The C x (C + 1) matrix from (R, G, B, ..., 1) within 0..1 to the picture's values."""
        whole = np.diag([*[self.peak or 1.0] * channels, 1.0])
        for step in (REVERSAL, *self.steps) if self.reversed else self.steps:
            whole = _as_matrix(step, channels) @ whole
        return whole[:-1]

    def decoder(self, channels: int) -> np.ndarray:
        """The inverse of `encoder`. What a step threw away stays lost."""
        kept = [
            step
            for step in self.steps
            if np.linalg.matrix_rank(_as_matrix(step, channels)) == channels + 1
        ]
        encoder = self._replace(steps=tuple(kept)).encoder(channels)
        return np.linalg.inv(np.vstack([encoder, np.eye(channels + 1)[-1]]))[:-1]

    def decode(self, values: np.ndarray) -> np.ndarray:
        """An HWC array of the picture's values as RGB within 0..1, if its range is known."""
        decoder = self.decoder(values.shape[2]).astype(np.float32)
        return values @ decoder[:, :-1].T + decoder[:, -1]


def coding_of(picture: "Picture") -> Coding:
    """A normalisation starts at the last colour step that knew the value of white."""
    colors, peak = _colors(picture), picture.peak
    known = [place for place, color in enumerate(colors) if color.peak]
    start = len(colors)
    if peak is None and known:
        start, peak = known[-1], colors[known[-1]].peak
    steps = tuple(
        color.step
        for color in colors[start:]
        if type(color.step) is Gain or (type(color.step) is Linear and not color.step.shuffles)
    )
    swaps = sum(_reverses(color.step) for color in colors[:start])
    return Coding(peak, steps, swaps % 2 == 1 and picture.channels >= 3)


def _reverses(step: object) -> bool:
    return type(step) is Linear and not step.shuffles and list(step.matrix) == REVERSAL.matrix


def _as_matrix(step: Gain | Linear, channels: int) -> np.ndarray:
    matrix = np.eye(channels + 1)
    if isinstance(step, Linear):
        if channels >= 3:
            matrix[:3, [0, 1, 2, -1]] = np.reshape(step.matrix, (3, 4))
    elif {np.size(step.scale), np.size(step.shift)} <= {1, channels}:  # a filter may change C
        matrix[range(channels), range(channels)] = step.scale
        matrix[:-1, -1] = step.shift
    return matrix


def _colors(picture: "Picture") -> list[Color]:
    """Every colour step that the first image in a picture went through."""
    for layer in picture.without_fills().layers or picture.layers:
        inner = layer.source.pictures if isinstance(layer.source, Blend | Filtered) else ()
        return [*(_colors(inner[0]) if inner else ()), *layer.colors]
    return []
