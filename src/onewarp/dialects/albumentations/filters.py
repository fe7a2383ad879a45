"""Blurs, sharpening and compression."""

import math
from collections.abc import Mapping
from typing import Annotated, Literal

import numpy as np

from ... import ops
from ...ops.filters import blurred, convolved
from ...picture import color
from ...pipeline import Operator
from ...pipeline.arguments import ABOVE_ZERO, Positive, number, pair
from ...pipeline.generator import Generator
from ...sample import Sample
from .arguments import (
    FILTERS,
    WHOLE,
    Amounts,
    FromOne,
    FromZero,
    KernelSizes,
    Pair,
    ShareFromZero,
    Shares,
    Side,
    Symmetric,
    WholeFromOne,
    WholeFromZero,
)
from .base import Params
from .planned import Native, Pixel, seeded
from .targets import Targets

SWAP = color.channel_order((2, 1, 0), shuffles=True)
UNCHANGED = np.pad([[1.0]], 1)
EMBOSSING = np.array([[-1, -1, 0], [-1, 0, 1], [0, 1, 1]])


def _radii(sizes: tuple[int, int]) -> tuple[int, int]:
    return sizes[0] // 2, sizes[1] // 2


class Blur(Native):
    """The mean of a square."""

    blur_limit: KernelSizes = (3, 7)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.BoxBlur(_radii(self.blur_limit))


class MedianBlur(Blur):
    """The median of a square."""

    def operator(self) -> Operator:
        return ops.MedianBlur(_radii(self.blur_limit))


class GaussianBlur(Pixel):
    """A kernel's size of 0 reaches 3.5 sigmas each way."""

    blur_limit: WholeFromZero = 0
    sigma_limit: FromZero = (0.5, 3.0)
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        sigma, size = rng.uniform(*self.sigma_limit), rng.draw_whole(self.blur_limit)
        return {"sigma": sigma, "radius": size // 2 if size else int(3.5 * sigma)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        return blurred(sample, params["sigma"], params["radius"])


class _Convolution(Pixel):
    def kernel(self, rng: Generator) -> np.ndarray:
        raise NotImplementedError

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"kernel": self.kernel(rng)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        return convolved(sample, params["kernel"])


class MotionBlur(_Convolution):
    """Smear along a line, which `direction_range` shortens at one end."""

    blur_limit: KernelSizes = (3, 7)
    allow_shifted: bool = True
    angle_range: Pair = (0, 360)
    direction_range: Annotated[tuple[float, float], pair(-1, 1)] = (-1.0, 1.0)
    p: float = 0.5

    def kernel(self, rng: Generator) -> np.ndarray:
        radius = rng.draw_whole(_radii(self.blur_limit))
        angle, bias = (
            math.radians(rng.uniform(*self.angle_range)),
            rng.uniform(*self.direction_range),
        )
        along = np.linspace(max(bias, 0) - 1, min(bias, 0) + 1, 2 * radius + 1) * radius
        kernel, places = np.zeros((2 * radius + 1,) * 2), []
        for step in math.sin(angle), math.cos(angle):
            shift = rng.uniform(-radius / 2, radius / 2) if self.allow_shifted else 0
            places.append(np.rint(radius + along * step + shift).clip(0, 2 * radius).astype(int))
        kernel[places[0], places[1]] = 1
        return kernel / kernel.sum()


class Defocus(_Convolution):
    """The mean of a disc, whose edge is softened by `alias_blur`."""

    radius: WholeFromOne = (3, 10)
    alias_blur: FromZero = (0.1, 0.5)
    p: float = 0.5

    def kernel(self, rng: Generator) -> np.ndarray:
        radius, sigma = rng.draw_whole(self.radius), rng.uniform(*self.alias_blur)
        offsets = np.arange(-radius - 1, radius + 2)
        softening = np.exp(-0.5 * ((offsets[:, None] - offsets) / max(sigma, 0.01)) ** 2)
        kernel = softening @ (offsets[:, None] ** 2 + offsets**2 <= radius**2) @ softening
        kernel[kernel < 1e-3 * kernel.max()] = 0
        return kernel / kernel.sum()


class AdvancedBlur(_Convolution):
    """A turned, generalised Gaussian, with noise in its weights."""

    blur_limit: KernelSizes = (3, 7)
    sigma_x_limit: FromZero = (0.2, 1.0)
    sigma_y_limit: FromZero = (0.2, 1.0)
    rotate_limit: Symmetric = (-90, 90)
    beta_limit: FromZero = (0.5, 8.0)
    noise_limit: FromZero = (0.9, 1.1)
    p: float = 0.5

    def kernel(self, rng: Generator) -> np.ndarray:
        radius = rng.draw_whole(_radii(self.blur_limit))
        wide, high = (max(rng.uniform(*s), 0.01) for s in (self.sigma_x_limit, self.sigma_y_limit))
        angle = math.radians(rng.uniform(*self.rotate_limit))
        beta = rng.uniform(1, rng.choice(self.beta_limit))
        least, most = self.noise_limit
        y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
        cos, sin = math.cos(angle), math.sin(angle)
        squares = ((x * cos + y * sin) / wide) ** 2 + ((y * cos - x * sin) / high) ** 2
        kernel = np.exp(-0.5 * squares**beta) * rng.uniform(least, most, squares.shape)
        return kernel / kernel.sum()


class Sharpen(_Convolution):
    """Blend with a sharpened image, or add `alpha` times what a Gaussian blur would take."""

    alpha: Shares = (0.2, 0.5)
    lightness: Amounts = (0.5, 1.0)
    method: Literal["kernel", "gaussian"] = "kernel"
    kernel_size: Side = 5
    sigma: Positive = 1.0
    p: float = 0.5

    def kernel(self, rng: Generator) -> np.ndarray:
        alpha = rng.uniform(*self.alpha)
        if self.method == "kernel":
            return (1 + alpha * (8 + rng.uniform(*self.lightness))) * UNCHANGED - alpha
        radius = self.kernel_size // 2
        y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
        blur = np.exp(-0.5 * (x**2 + y**2) / self.sigma**2)
        return (1 + alpha) * np.pad([[1.0]], radius) - alpha * blur / blur.sum()


class Emboss(_Convolution):
    """Blend with a relief."""

    alpha: Shares = (0.2, 0.5)
    strength: Amounts = (0.2, 0.7)
    p: float = 0.5

    def kernel(self, rng: Generator) -> np.ndarray:
        alpha, strength = rng.uniform(*self.alpha), rng.uniform(*self.strength)
        return UNCHANGED + alpha * (np.diag([-1, 0, 1]) + strength * EMBOSSING)


class UnsharpMask(Pixel):
    """Sharpen where the detail passes `threshold`. A sigma of 0 follows the kernel's size."""

    blur_limit: KernelSizes = (3, 7)
    sigma_limit: FromZero = 0.0
    alpha: ShareFromZero = (0.2, 0.5)
    threshold: Annotated[float, number(0, 255)] = 10
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        size = 2 * rng.draw_whole(_radii(self.blur_limit)) + 1
        return {"ksize": size, "sigma": rng.draw(self.sigma_limit), "alpha": rng.draw(self.alpha)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        radius = params["ksize"] // 2
        sigma = params["sigma"] or 0.3 * radius + 0.5
        return seeded(
            ops.UnsharpMask(sigma, params["alpha"], self.threshold / 255, radius), sample, 0
        )


class ZoomBlur(Native):
    """The mean of copies enlarged about the centre."""

    max_factor: FromOne = (1, 1.31)
    step_factor: FromZero = (0.01, 0.03)
    p: float = 0.5

    def operator(self) -> Operator:
        low, high = (max(step, 0.001) for step in self.step_factor)
        return ops.ZoomBlur(self.max_factor, (low, high), moves_labels=False)


class Downscale(Native):
    """Shrink, and enlarge again."""

    scale_range: Annotated[tuple[float, float], pair(ABOVE_ZERO, 1)] = (0.25, 0.25)
    interpolation_pair: Mapping[str, int] | None = None
    p: float = 0.5

    def check(self) -> None:
        self.interpolation_pair = {"upscale": 0, "downscale": 0, **(self.interpolation_pair or {})}
        super().check()

    def operator(self) -> Operator:
        codes = self.interpolation_pair or {}
        return ops.Downscale(
            self.scale_range, FILTERS[codes["downscale"]], FILTERS[codes["upscale"]]
        )


class ImageCompression(Native):
    """Lose what JPEG loses."""

    compression_type: Literal["jpeg", "webp"] = "jpeg"
    quality_range: Annotated[tuple[int, int], pair(1, 100), WHOLE] = (99, 100)
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return 'compression_type="webp"' if self.compression_type == "webp" else None

    def operator(self) -> Operator:
        return ops.JPEG(self.quality_range)

    def paint(self, sample: Sample, params: Params) -> Sample:
        """albumentations hands the encoder RGB for BGR."""
        if sample.picture.channels != 3:
            return super().paint(sample, params)
        return super().paint(sample.recolor(SWAP, clip=False), params).recolor(SWAP, clip=False)
