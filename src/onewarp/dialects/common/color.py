"""Colour steps that several frameworks share. Values are in the image's current units."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ...ops import ColorJitter
from ...ops.color import as_float
from ...picture import Encoded
from ...picture.color import Gain, Linear, Step
from ...pipeline.arguments import number, several
from ...sample import Sample

TO_YIQ = np.array([[0.299, 0.587, 0.114], [0.596, -0.274, -0.321], [0.211, -0.523, 0.311]])
FROM_YIQ = np.array([[1, 0.956, 0.621], [1, -0.272, -0.647], [1, -1.107, 1.705]])
# A turn is the first of these, plus its cosine times the second and its sine times the third.
_TURN = np.array(
    [
        np.pad(FROM_YIQ @ part @ TO_YIQ, ((0, 0), (0, 1))).ravel()
        for part in (np.diag([1, 0, 0]), np.diag([0, 1, 1]), [[0, 0, 0], [0, 0, -1], [0, 1, 0]])
    ]
).T.tolist()


def yiq_turn(radians: float) -> Linear:
    """Turn the hue in the plane of I and Q."""
    cos, sin = math.cos(radians), math.sin(radians)
    return Linear([a + cos * b + sin * c for a, b, c in _TURN])


def unclipped(sample: Sample, step: Step) -> Sample:
    return as_float(sample).recolor(step, clip=False)


def as_decoded(sample: Sample) -> Sample:
    """A 16-bit file as the frameworks' decoders give it: 8-bit RGB. An array stays as it is."""
    picture = sample.picture
    if picture.dtype != np.uint16 or not any(type(n.source) is Encoded for n in picture.layers):
        return sample
    sample = sample.recolor(Gain(255 / 65535), clip=False).cast(np.uint8, 255.0)
    if picture.channels == 3:
        return sample
    bands = (0, 0, 0) if picture.channels < 3 else (0, 1, 2)
    return sample.filter(partial(np.take, indices=bands, axis=2), channels=3)


def as_levels(sample: Sample) -> Sample:
    """For a step that takes values for 0..255, whatever came before it: clip them to that."""
    picture = sample.picture
    if picture.dtype == np.uint8 and picture.peak == 255:
        return sample
    return sample.cast(picture.dtype, 255.0).recolor(Gain())


def shuffled_jitter(
    brightness: Any, contrast: Any, saturation: Any, hue: Any, p: float = 1.0
) -> ColorJitter:
    """The usual colour jitter, where one number is a range about the value that changes nothing."""

    def span(value: Any, neutral: float, least: float) -> Any:
        if not isinstance(value, Sequence):
            number(0)(value)
            value = max(neutral - value, least), neutral + value
        return None if tuple(value) == (neutral, neutral) else value

    turns = span(hue, 0, -math.inf)
    if turns:
        several(2, number(-0.5, 0.5), "a range as hue")(tuple(turns))
    return ColorJitter(
        span(brightness, 1, 0), span(contrast, 1, 0), span(saturation, 1, 0), turns, True, p=p
    )
