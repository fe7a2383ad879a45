"""Rain, fog, snow, shadows and glare. They change no label, and need the real pixels."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Annotated

import numpy as np

from ..geometry.outlines import Outlines
from ..geometry.raster import rasterize
from ..pipeline import Operator, Rng
from ..pipeline.arguments import (
    Count,
    Drawn,
    DrawnAmount,
    DrawnFraction,
    Fraction,
    Range,
    drawn,
    number,
    several,
)
from ..render.filters import pure
from ..render.filters.tones import bleached
from ..render.filters.veils import behind_discs, behind_streaks, veiled
from ..sample import Sample
from .color import rgb, white
from .filters import blurred
from .geometry import FixedFill

MOST_WISPS = 20_000


def _region(value: tuple[float, ...]) -> None:
    several(4, number(0, 1), "x1, y1, x2, y2 as fractions of the image")(value)
    if value[0] > value[2] or value[1] > value[3]:
        raise ValueError("a region is (x1, y1, x2, y2), in that order")


Region = Annotated[tuple[float, float, float, float], _region]
Few = Annotated[int | tuple[int, int], drawn(0, 1000, whole=True)]


@dataclass(frozen=True)
class Rain(Operator):
    """Add streaks of `color`, then scale the image by `brightness`.

    There are `density` streaks for each row of pixels. Each is `width` pixels wide, runs `length`
    down (by default an eighth of the image) and `slant` across, and is blurred by `blur` each way.
    """

    density: Annotated[Range, drawn(0, 100)] = 1 / 3
    slant: Annotated[Range, drawn(-1e4, 1e4)] = (-10, 10)
    length: Annotated[int | None, number(1, 10**4, whole=True)] = None
    width: Count = 1
    blur: Annotated[int, number(0, 100, whole=True)] = 3
    color: FixedFill = "200/255"
    brightness: DrawnAmount = 0.7

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), color = sample.size, sample.picture.per_channel(self.color, "color")
        count, length = int(rng.draw(self.density) * height), self.length or max(height // 8, 1)
        starts = rng.numpy().integers(0, (width, max(height - length, 1)), (count, 2))
        streaks = starts, rng.draw(self.slant), length, self.width, self.blur
        gain = rng.draw(self.brightness)
        return sample.filter(partial(behind_streaks, *streaks, color, white(sample), gain))


@dataclass(frozen=True)
class Fog(Operator):
    """Lay white wisps over the image, most of them near its middle, and blur it a little.

    `intensity` makes them larger and thicker; at 1, each hides a share `opacity`.
    """

    intensity: DrawnFraction = (0.3, 1.0)
    opacity: Fraction = 0.08

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), intensity = sample.size, rng.draw(self.intensity)
        # Wisps fall into ever smaller regions about the middle, down to this side.
        least = max(width // 3 * intensity, 1)
        shares = np.array([0.9**n for n in range(10) if 0.9**n * min(height, width) > least])
        counts = np.minimum(shares**2 * height * width / least**2 * intensity * 10, MOST_WISPS)
        shares, random = shares.repeat(counts.astype(int)), rng.numpy()
        largest = max(int(min(height, width) * intensity / 10), 2)
        centers = (random.random((len(shares), 2)) - 0.5) * shares[:, None] + 0.5
        radii = random.integers(largest // 2, largest, len(shares))
        opacities = np.full(len(shares), self.opacity * intensity)
        discs = np.column_stack([centers * (width, height), radii, opacities])
        color = [white(sample)] * sample.picture.channels
        misty = sample.filter(partial(behind_discs, discs, color))
        radius = min(max(min(height, width) // 60, 1), 300)
        return blurred(misty, 0.3 * radius + 0.5, radius)


@dataclass(frozen=True)
class Snow(Operator):
    """Bleach the darker parts: scale the lightness by `brightness` where it is under a threshold,
    which `amount` raises from a third of white to five sixths."""

    amount: DrawnFraction = (0.1, 0.3)
    brightness: DrawnAmount = 2.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        peak = white(sample)
        edge = (1 / 3 + rng.draw(self.amount) / 2) * peak
        return rgb(sample).filter(partial(bleached, edge, rng.draw(self.brightness), peak))


@dataclass(frozen=True)
class Shadow(Operator):
    """Darken `count` polygons by a share `darkness`. Their `corners` lie anywhere in `region`,
    which is x1, y1, x2, y2 as fractions of the image."""

    count: Few = (1, 2)
    darkness: DrawnFraction = 0.5
    corners: Annotated[int, number(3, 1000, whole=True)] = 5
    region: Region = (0, 0.5, 1, 1)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        white(sample)  # black must be 0
        shadows = [
            (
                [_point(self.region, sample, rng) for _ in range(self.corners)],
                rng.draw(self.darkness),
            )
            for _ in range(rng.draw_whole(self.count))
        ]
        return sample.filter(partial(_shaded, shadows))


@dataclass(frozen=True)
class SunFlare(Operator):
    """A glare of `color` about a point in `region`, out to `radius` pixels (by default half the
    image's short side), and `discs` faint ones on a line through it at `angle` degrees."""

    radius: Annotated[Range | None, drawn(1, 10**4)] = None
    color: FixedFill = "255/255"
    discs: Few = (6, 10)
    angle: Drawn = (0, 360)
    region: Region = (0, 0, 1, 0.5)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        x, y = _point(self.region, sample, rng)
        color = sample.picture.per_channel(self.color, "color")
        discs = self._discs(x, y, sample.size, rng)
        strength = min(5 * np.average(discs[:, 3], weights=discs[:, 2]), 1) if len(discs) else 0.6
        discs[:, 3] = 1 - np.cumprod(1 - discs[::-1, 3])[::-1]  # the earlier are laid on again
        tint = [value * rng.uniform(0.8, 1) for value in color]
        radius = min(sample.size) / 2 if self.radius is None else rng.draw(self.radius)
        shares = np.linspace(0, 1, max(int(radius // 10), 8))
        glare = [
            (x, y, 1 + share * (radius - 1), (strength * (1 - share)) ** 3) for share in shares
        ]
        sample = sample.filter(partial(behind_discs, discs, tint))
        return sample.filter(partial(behind_discs, np.array(glare), color))

    def _discs(self, x: float, y: float, size: tuple[int, int], rng: Rng) -> np.ndarray:
        """Rows of x, y, a radius and an opacity. Most are small, and a few are large."""
        (height, width), angle = size, math.radians(rng.draw(self.angle))
        discs = np.empty((rng.draw_whole(self.discs), 4))
        for disc in discs:
            along = rng.uniform(-x, width - x)
            disc[:2] = x + along * math.cos(angle), y + along * math.sin(angle)
            disc[2:] = rng.draw_whole((1, max(height // 100, 2))) ** 3, rng.uniform(0.05, 0.2)
        return discs


def _point(region: Region, sample: Sample, rng: Rng) -> tuple[float, float]:
    (left, top, right, bottom), (height, width) = region, sample.size
    return rng.uniform(left, right) * width, rng.uniform(top, bottom) * height


@pure
def _shaded(
    shadows: list[tuple[list[tuple[float, float]], float]], image: np.ndarray
) -> np.ndarray:
    size = len(image), image.shape[1]
    light = np.ones(size, np.float32)
    for corners, darkness in shadows:
        (inside,) = rasterize(Outlines.from_rings([[np.array(corners)]], holes=False), size)
        np.multiply(light, 1 - darkness, out=light, where=inside)
    return veiled(np.subtract(1, light, out=light), [0.0] * image.shape[2], image)
