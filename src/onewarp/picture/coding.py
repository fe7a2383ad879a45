"""How a picture's values stand for colours, so that a normalised image can be shown."""

from typing import NamedTuple

from .color import Color, Gain, Linear, channel_order
from .picture import Picture
from .sources import Blend, Filtered

REVERSAL = channel_order((2, 1, 0)).matrix


class Coding(NamedTuple):
    peak: float | None  # the value of white before `steps`; None if it was never known
    steps: tuple[Gain | Linear, ...]  # the normalisation
    reversed: bool  # whether the channels were BGR before it


def coding_of(picture: Picture) -> Coding:
    """A normalisation starts at the last colour step that knew the value of white."""
    colors, peak = _colors(picture), picture.peak
    known = [place for place, color in enumerate(colors) if color.peak]
    start = len(colors)
    if peak is None and known:
        start, peak = known[-1], colors[known[-1]].peak
    steps = tuple(c.step for c in colors[start:] if isinstance(c.step, Gain | Linear))
    swaps = [type(c.step) is Linear and list(c.step.matrix) == REVERSAL for c in colors[:start]]
    return Coding(peak, steps, sum(swaps) % 2 == 1)


def _colors(picture: Picture) -> list[Color]:
    """Every colour step that the first image in a picture went through."""
    for layer in picture.without_fills().layers or picture.layers:
        inner = layer.source.pictures if isinstance(layer.source, Blend | Filtered) else ()
        return [*(_colors(inner[0]) if inner else ()), *layer.colors]
    return []
