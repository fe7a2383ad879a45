"""Colour steps that depend on the image's histogram.

They work at any depth. An image without a known white keeps its own darkest and brightest values.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from ..geometry.size import as_size
from ..picture import Encoded, Filtered, Picture
from ..pipeline import Operator, Rng
from ..pipeline.arguments import ABOVE_ZERO, Channels, Range, Size, drawn, number, one_or, pair
from ..render.filters.brightness import Brightness, clahe, equalized_luma
from ..render.filters.histograms import Rule, equalized, stretched, windowed
from ..sample import Sample
from .color import white_if_known

Values = Annotated[float | Sequence[float] | None, one_or(None, number(), "a list of values")]


@dataclass(frozen=True)
class Equalize(Operator):
    """Flatten each channel's histogram, by Pillow's `rule` or by OpenCV's.

    Without `per_channel`, flatten that of an RGB image's brightness, which keeps its colours.
    """

    rule: Rule = "pillow"
    per_channel: bool = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        function = equalized if self.per_channel else equalized_luma
        return sample.filter(partial(function, self.rule, white_if_known(sample)))


@dataclass(frozen=True)
class AutoContrast(Operator):
    """Stretch each channel to the full range, ignoring a share `cutoff` of pixels at each end.

    The values in `ignore`, and a file's nodata, are not counted.
    """

    cutoff: Annotated[float, number(0, 0.49)] = 0.0
    ignore: Values = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        ignore = _marks(self.ignore, sample.picture)
        return sample.filter(partial(stretched, self.cutoff, ignore, white_if_known(sample)))


@dataclass(frozen=True)
class CLAHE(Operator):
    """Equalise brightness in `tiles` x `tiles` regions, raising contrast at most `limit` times.

    `tiles` may be (rows, columns). `brightness` is "luma", or "lab" for the L of CIELAB. The
    channels of an image that is not RGB are equalised each by itself.
    """

    limit: Annotated[Range, drawn(ABOVE_ZERO)] = (1, 4)
    tiles: Annotated[Size, one_or(2, number(1, 64, whole=True), "(rows, columns)")] = 8
    brightness: Brightness = "luma"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        limit, tiles = rng.draw(self.limit), as_size(self.tiles)
        return sample.filter(partial(clahe, limit, tiles, self.brightness, white_if_known(sample)))


@dataclass(frozen=True)
class ValueWindow(Operator):
    """Take the values from `low` to `high` onto the image's range, and clip the others. Without
    those two, take each channel's `percentiles`, or with `per_channel` off those of all channels.

    An image that has no known white becomes float32 within 0..1. NaN and `nodata`, by default the
    file's own, are not counted and become black. Put this step before any that blends or pads.
    """

    low: Channels | None = None
    high: Channels | None = None
    percentiles: Annotated[tuple[float, float], pair(0, 100)] = (2, 98)
    per_channel: bool = True
    nodata: Values = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.low is None) != (self.high is None):
            raise ValueError("ValueWindow takes both low and high, or neither")
        if self.low is not None and not np.all(np.less(self.low, self.high)):  # type: ignore[arg-type]
            raise ValueError(f"ValueWindow(low={self.low}, high={self.high}): low must be less")

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        picture, peak, ends = sample.picture, white_if_known(sample), None
        if self.low is not None:
            ends = picture.per_channel(self.low, "low"), picture.per_channel(self.high, "high")
        shares = self.percentiles[0] / 100, self.percentiles[1] / 100
        nodata = _marks(self.nodata, picture)
        function = partial(windowed, ends, shares, self.per_channel, nodata, peak)
        if peak is None:
            return sample.cast(np.float32, None).filter(function).cast(np.float32, 1.0)
        return sample.filter(function)


def _marks(given: Any, picture: Picture) -> tuple[float, ...]:
    """The values that are given, or else those that mean nodata in the picture's files."""
    if given is not None:
        return given if isinstance(given, tuple) else (given,)
    marks = set()
    for layer in picture.layers:
        if isinstance(layer.source, Encoded) and not layer.colors:
            marks.add(layer.source.bands.nodata)
        elif isinstance(layer.source, Filtered) and layer.source.function is None:
            marks.update(_marks(None, layer.source.pictures[0]))
    return tuple(mark for mark in marks if mark is not None and math.isfinite(mark))
