"""Noise and weather."""

import math
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from ... import ops
from ...ops.color import white
from ...ops.weather import Region
from ...picture import color
from ...pipeline import Operator
from ...pipeline.arguments import ABOVE_ZERO, Fraction, Positive, number, pair
from ...pipeline.generator import Generator
from ...sample import Sample
from .arguments import Amounts, Color, Counts, Pair, Shares, Side
from .base import Params
from .color import shifted
from .planned import Native, Pixel, seeded
from .targets import Targets, as_sample

Share = Annotated[float, number(ABOVE_ZERO, 1)]
NOISES: dict[str, dict[str, Any]] = {
    "uniform": {"ranges": [(-0.1, 0.1)]},
    "gaussian": {"mean_range": (0.0, 0.0), "std_range": (0.05, 0.15)},
    "laplace": {"mean_range": (0.0, 0.0), "scale_range": (0.05, 0.15)},
    "beta": {"alpha_range": (0.5, 1.5), "beta_range": (0.5, 1.5), "scale_range": (0.1, 0.3)},
}
DROPS_A_ROW = {"drizzle": 1 / 4, "default": 1 / 3, "heavy": 1, "torrential": 2}


class GaussNoise(Native):
    """Add normal noise, in shares of white. `noise_scale_factor` makes it coarser."""

    std_range: Shares = (0.2, 0.44)
    mean_range: Annotated[tuple[float, float], pair(-1, 1)] = (0.0, 0.0)
    per_channel: bool = True
    noise_scale_factor: Share = 1
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Noise(self.std_range, self.per_channel, self.mean_range)

    def paint(self, sample: Sample, params: Params) -> Sample:
        return _noisy(sample, self._operator, self.noise_scale_factor, params["seed"])


class AdditiveNoise(Pixel):
    """Add noise to each value, to each pixel ("shared"), or to each channel ("constant")."""

    noise_type: Literal["uniform", "gaussian", "laplace", "beta"] = "uniform"
    spatial_mode: Literal["constant", "per_pixel", "shared"] = "constant"
    noise_params: Mapping[str, Any] | None = None
    approximation: Share = 1.0
    p: float = 0.5

    def check(self) -> None:
        usual = NOISES[self.noise_type]
        self.noise_params = self.noise_params or usual
        if missing := usual.keys() - self.noise_params.keys():
            raise ValueError(f"its noise_params need {', '.join(sorted(missing))}")

    def rare_setting(self) -> str | None:
        return 'noise_type="beta"' if self.noise_type == "beta" else None

    def draw(self, on: Targets, rng: Generator) -> Params:
        given, channels = self.noise_params or {}, on.picture.channels
        if self.noise_type == "uniform":
            ranges = given["ranges"]
            if self.spatial_mode == "constant":
                ranges = ranges * channels if len(ranges) == 1 else ranges[:channels]
                return {"shares": [rng.uniform(*span) for span in ranges]}
            mean, std = sum(ranges[0]) / 2, abs(ranges[0][1] - ranges[0][0]) / math.sqrt(12)
        elif self.noise_type == "gaussian":
            mean, std = rng.uniform(*given["mean_range"]), rng.uniform(*given["std_range"])
        else:
            mean, std = (
                rng.uniform(*given["mean_range"]),
                rng.uniform(*given["scale_range"]) * 2**0.5,
            )
        if self.spatial_mode != "constant":
            return {"mean": mean, "std": std, "seed": rng.bits()}
        if self.noise_type == "gaussian":
            return {"shares": rng.normal(mean, std, channels).tolist()}
        return {"shares": rng.laplace(mean, std / 2**0.5, channels).tolist()}

    def paint(self, sample: Sample, params: Params) -> Sample:
        if "shares" in params:
            return shifted(sample, params["shares"])
        each = self.spatial_mode == "per_pixel"
        op = ops.Noise(params["std"], each, params["mean"], self.noise_type)  # type: ignore[arg-type]
        return _noisy(sample, op, self.approximation, params["seed"])


def _noisy(sample: Sample, noise: Operator, scale: float, seed: int) -> Sample:
    if scale == 1:
        return seeded(noise, sample, seed)
    return sample.filter(partial(_with_coarse_noise, noise, scale, seed, white(sample)))


def _with_coarse_noise(
    noise: Operator, scale: float, seed: int, peak: float, image: np.ndarray
) -> np.ndarray:
    """It is made on a small, mid-gray image, and so is cut off at half of white each way."""
    height, width = (max(int(side * scale), 1) for side in image.shape[:2])
    gray = as_sample(np.full((height, width, image.shape[2]), 0.5, np.float32))
    coarse = noise(gray, seed).resize(image.shape[:2], interpolation="linear").image
    return (image + (coarse - 0.5) * peak).clip(0, peak)


class MultiplicativeNoise(Pixel):
    """Scale the image, each channel, each pixel or each value."""

    multiplier: Amounts = (0.9, 1.1)
    per_channel: bool = False
    elementwise: bool = False
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        if self.elementwise:
            return {"seed": rng.bits()}
        count = on.picture.channels if self.per_channel else 1
        return {"multiplier": [rng.uniform(*self.multiplier) for _ in range(count)]}

    def paint(self, sample: Sample, params: Params) -> Sample:
        if "seed" in params:
            op = ops.MultiplicativeNoise(self.multiplier, self.per_channel)
            return seeded(op, sample, params["seed"])
        return sample.recolor(color.Gain(sample.picture.per_channel(params["multiplier"], "gain")))


class SaltAndPepper(Native):
    """Turn some pixels white or black."""

    amount: Shares = (0.01, 0.06)
    salt_vs_pepper: Shares = (0.4, 0.6)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.SaltAndPepper(self.amount, self.salt_vs_pepper)


class ShotNoise(Native):
    """The noise of counting photons."""

    scale_range: Amounts = (0.1, 0.3)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.ShotNoise(self.scale_range)


class ISONoise(Native):
    """The noise of a camera's sensor."""

    color_shift: Shares = (0.01, 0.05)
    intensity: Amounts = (0.1, 0.5)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.ISONoise(self.color_shift, self.intensity)


class RandomRain(Native):
    """Streaks, a blur and less light."""

    slant_range: Pair = (-10, 10)
    drop_length: Side | None = None
    drop_width: Side = 1
    drop_color: Color = (200, 200, 200)
    blur_value: Side = 7
    brightness_coefficient: Share = 0.7
    rain_type: Literal["drizzle", "heavy", "torrential", "default"] = "default"
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Rain(
            DROPS_A_ROW[self.rain_type],
            self.slant_range,
            self.drop_length,
            self.drop_width,
            self.blur_value // 2,
            self.drop_color,
            self.brightness_coefficient,
        )

    def paint(self, sample: Sample, params: Params) -> Sample:
        return _in_levels(sample, partial(super().paint, params=params))


class RandomSunFlare(Native):
    """A glare, and faint discs on a line through it."""

    flare_roi: Region = (0, 0, 1, 0.5)
    src_radius: Side = 400
    src_color: Color = (255, 255, 255)
    angle_range: Shares = (0, 1)
    num_flare_circles_range: Counts = (6, 10)
    method: Literal["overlay", "physics_based"] = "overlay"
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return None if self.method == "overlay" else f"method={self.method!r}"

    def operator(self) -> Operator:
        angles = 360 * self.angle_range[0], 360 * self.angle_range[1]
        discs, region = self.num_flare_circles_range, self.flare_roi
        return ops.SunFlare(self.src_radius, self.src_color, discs, angles, region)

    def paint(self, sample: Sample, params: Params) -> Sample:
        return _in_levels(sample, partial(super().paint, params=params))


def _in_levels(sample: Sample, change: Any) -> Sample:
    """For a step whose colours are levels of 255, whatever the image's range."""
    peak, dtype = white(sample), sample.picture.dtype
    if peak == 255:
        return change(sample)
    levels = sample.recolor(color.Gain(255 / peak), clip=False).cast(np.float32, 255.0)
    return change(levels).recolor(color.Gain(peak / 255), clip=False).cast(dtype, peak)


class RandomFog(Native):
    """White wisps."""

    alpha_coef: Fraction = 0.08
    fog_coef_range: Shares = (0.3, 1)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Fog(self.fog_coef_range, self.alpha_coef)


class RandomSnow(Native):
    """Bleach the darker parts."""

    brightness_coeff: Positive = 2.5
    snow_point_range: Shares = (0.1, 0.3)
    method: Literal["bleach", "texture"] = "bleach"
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return None if self.method == "bleach" else f"method={self.method!r}"

    def operator(self) -> Operator:
        return ops.Snow(self.snow_point_range, self.brightness_coeff)


class RandomShadow(Native):
    """Darken some polygons."""

    shadow_roi: Region = (0, 0.5, 1, 1)
    num_shadows_limit: Counts = (1, 2)
    shadow_dimension: Side = 5
    shadow_intensity_range: Shares = (0.5, 0.5)
    p: float = 0.5

    def operator(self) -> Operator:
        count, darkness = self.num_shadows_limit, self.shadow_intensity_range
        return ops.Shadow(count, darkness, self.shadow_dimension, self.shadow_roi)
