"""Painting one scene, together with a map of which figure shows at each pixel."""

from random import Random
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from .figures import FIGURES, Color, Figure, block, oval, shade

FINE = 3  # scenes are painted this many times larger, then reduced, for smooth edges

# The sky at the top and at the horizon, and the grass.
WEATHERS = [
    ((74, 148, 226), (206, 232, 248), (122, 184, 88)),
    ((104, 174, 232), (232, 244, 246), (146, 192, 92)),
    ((98, 116, 196), (254, 206, 160), (134, 166, 84)),
    ((132, 164, 198), (226, 232, 234), (176, 184, 98)),
]


class Placed(NamedTuple):
    name: str
    figure: Figure
    foot: tuple[float, float]  # in fine pixels
    scale: float  # fine pixels a meter

    def pixels(self, points: np.ndarray) -> np.ndarray:
        return points * (self.scale, -self.scale) + self.foot


def paint(height: int, width: int, rng: Random) -> tuple[Image.Image, np.ndarray, list[Placed]]:
    """The picture, the fine map in which figure n is n + 1, and the figures."""
    size = width * FINE, height * FINE
    horizon = size[1] * rng.uniform(0.42, 0.52)
    canvas = _background(size, horizon, rng)
    owners = Image.new("L", size)
    pen, marker = ImageDraw.Draw(canvas, "RGBA"), ImageDraw.Draw(owners)
    placed = sorted(_cast(size, horizon, rng), key=lambda one: one.foot[1])
    for one in placed:
        if one.name != "balloon":
            reach = max(points[:, 0].max() for points, _ in one.figure.parts)
            _fill(pen, one.pixels(oval(0.1, 0, reach * 1.05, 0.06 + reach / 14)), (20, 40, 30, 56))
    for number, one in enumerate(placed, 1):
        for points, color in one.figure.parts:
            _fill(pen, one.pixels(points), color)
            _fill(marker, one.pixels(points), number)
    return canvas.reduce(FINE), np.asarray(owners), placed


def _fill(pen: ImageDraw.ImageDraw, points: np.ndarray, color: Color | int) -> None:
    pen.polygon(points.ravel().tolist(), color)


def _cast(size: tuple[int, int], horizon: float, rng: Random) -> list[Placed]:
    ground, unit, placed = size[1] - horizon, np.sqrt(size[0] * size[1]), []
    # Depth is the share of the way from the horizon to the bottom edge. The road is 0.42 to 0.66.
    for name, counts, depths in [
        ("balloon", (0, 0, 1, 1, 2), (-0.6, -0.35)),
        ("house", (1, 1, 2), (0.12, 0.3)),
        ("tree", (1, 2, 3), (0.08, 0.38)),
        ("car", (0, 1, 1, 2), (0.5, 0.63)),
        ("sheep", (0, 0, 1, 2), (0.76, 0.96)),
        ("person", (1, 1, 2, 3), (0.74, 0.97)),
    ]:
        for lane in rng.sample(range(4), rng.choice(counts)):
            depth = rng.uniform(*depths)
            foot = size[0] * (lane + rng.uniform(0.2, 0.8)) / 4, horizon + ground * depth
            scale = 0.03 + 0.125 * depth if depth > 0 else rng.uniform(0.025, 0.05)
            placed.append(Placed(name, FIGURES[name](rng), foot, unit * scale))
    return placed


def _background(size: tuple[int, int], horizon: float, rng: Random) -> Image.Image:
    (width, height), (zenith, haze, grass) = size, rng.choice(WEATHERS)
    ground = height - horizon
    stops = [0, horizon, horizon + 1, height]
    colors = np.array([zenith, haze, shade(grass, 1.08), shade(grass, 0.8)])
    column = np.stack([np.interp(np.arange(height), stops, channel) for channel in colors.T], 1)
    canvas = Image.fromarray(column.astype(np.uint8)[:, None]).resize(
        size, Image.Resampling.NEAREST
    )
    pen = ImageDraw.Draw(canvas, "RGBA")

    x, y = rng.uniform(0, width), rng.uniform(0.15, 0.5) * horizon
    for radius, alpha in (0.09, 36), (0.065, 60), (0.042, 255):
        _fill(pen, oval(x, y, radius * height), (255, 246, 204, alpha))
    for _ in range(rng.randint(2, 4)):
        x, y = rng.uniform(0, width), rng.uniform(0.12, 0.6) * horizon
        puff = rng.uniform(0.025, 0.045) * height
        for shift, radius in (-1.5, 0.8), (-0.4, 1.35), (0.8, 1.05), (1.7, 0.6):
            _fill(pen, oval(x + shift * puff, y, radius * puff)[np.r_[20:40, 0]], (250, 250, 253))

    across = np.linspace(0, width, 60)
    for rise, near in (0.36, 0.3), (0.22, 0.55), (0.1, 0.85):
        waves = sum(np.sin(across / height * rng.uniform(2, 9) + rng.uniform(0, 7)) for _ in "ab")
        crest = np.stack([across, horizon * (1 - rise * (0.6 + waves / 5))], 1)
        color = near * np.array(shade(grass, 0.8)) + (1 - near) * np.add(zenith, haze) / 2
        hill = np.concatenate([crest, [(width, horizon + 2), (0, horizon + 2)]])
        _fill(pen, hill, tuple(color.astype(int)))

    for _ in range(160):
        depth = rng.random()
        color = rng.choice([shade(grass, 0.72)] * 4 + [(252, 250, 240), (252, 216, 84)])
        x, radius = rng.uniform(0, width), height * (0.001 + 0.004 * depth)
        _fill(pen, oval(x, horizon + ground * depth, radius, radius * 0.7)[::4], color)
    for top, bottom, color in (0.405, 0.68, (206, 202, 192)), (0.42, 0.66, (98, 102, 114)):
        _fill(pen, block(0, horizon + ground * top, width, horizon + ground * bottom), color)
    for x in np.arange(-rng.random(), 8) * width / 7:
        dash = block(x, horizon + ground * 0.53, x + width / 14, horizon + ground * 0.542)
        _fill(pen, dash, (240, 236, 220))
    return canvas
