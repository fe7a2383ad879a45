"""Colour, tone and range."""

import functools
import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from ... import ops
from ...ops.color import adjusted, rgb, white
from ...picture import color
from ...pipeline import Operator
from ...pipeline.arguments import ABOVE_ZERO, Amount, Channels, Fraction, Positive, number, pair
from ...pipeline.generator import Generator
from ...sample import Sample
from .arguments import (
    AROUND_ZERO,
    FROM_ONE,
    Counts,
    Factors,
    FromOne,
    Shares,
    Side,
    Sides,
    Span,
    Symmetric,
)
from .base import Params
from .planned import Native, Pixel, seeded
from .targets import Targets

SEPIA = (0.393, 0.769, 0.189, 0, 0.349, 0.686, 0.168, 0, 0.272, 0.534, 0.131, 0)
JITTERS = "brightness", "contrast", "saturation", "hue"


class Normalize(Pixel):
    """`(value / max_pixel_value - mean) / std` as float32, or by the image's own statistics."""

    mean: Channels | None = (0.485, 0.456, 0.406)
    std: Channels | None = (0.229, 0.224, 0.225)
    max_pixel_value: Positive | None = 255.0
    normalization: Literal[
        "standard", "image", "image_per_channel", "min_max", "min_max_per_channel"
    ] = "standard"
    p: float = 1.0

    def check(self) -> None:
        given = self.mean, self.std, self.max_pixel_value
        if self.normalization == "standard" and (None in given or not np.all(self.std)):
            raise ValueError(
                "the standard normalization needs mean, max_pixel_value and a std over 0"
            )

    def paint(self, sample: Sample, params: Params) -> Sample:
        if self.normalization != "standard":
            return sample.cast(np.float32, None).filter(partial(_by_own_values, self.normalization))
        op = _normalize(self.mean, self.std, self.max_pixel_value, sample.picture.channels)
        return seeded(op, sample, 0)


@functools.lru_cache(64)
def _normalize(mean: Any, std: Any, most: float, channels: int) -> Operator:
    """albumentations leaves out the values of channels that the image lacks."""
    mean, std = (each[:channels] if isinstance(each, tuple) else each for each in (mean, std))
    return ops.Normalize(mean, std, 1 / most)


def _by_own_values(normalization: str, image: np.ndarray) -> np.ndarray:
    planes = np.ascontiguousarray(image.reshape(-1, image.shape[2]).T)
    planes = planes if normalization.endswith("per_channel") else planes.reshape(1, -1)
    if normalization.startswith("image"):
        origin, unit = planes.mean(1), planes.std(1)
    else:
        origin, unit = planes.min(1), np.ptp(planes, 1)
    return ((image - origin) / (unit + 1e-4)).clip(-20, 20)


class ToFloat(Pixel):
    """Divide whole numbers by `max_value`, by default the type's white, and give float32."""

    max_value: Positive | None = None
    p: float = 1.0

    def paint(self, sample: Sample, params: Params) -> Sample:
        if sample.picture.dtype.kind == "f":
            return sample
        gain = color.Gain(1 / (self.max_value or white(sample)))
        return sample.recolor(gain, clip=False).cast(np.float32, 1.0)


class FromFloat(Pixel):
    """Multiply by `max_value`, by default the type's white, and round to `dtype`."""

    dtype: Literal["uint8", "uint16", "uint32"] = "uint8"
    max_value: Positive | None = None
    p: float = 1.0

    def paint(self, sample: Sample, params: Params) -> Sample:
        peak = np.iinfo(self.dtype).max
        scaled = sample.recolor(color.Gain(self.max_value or peak), clip=False)
        return scaled.cast(self.dtype, float(peak)).recolor(color.Gain())


class RandomBrightnessContrast(Pixel):
    """`value * (1 + contrast) + brightness`, which is a share of white or of the mean."""

    brightness_limit: Symmetric = (-0.2, 0.2)
    contrast_limit: Symmetric = (-0.2, 0.2)
    brightness_by_max: bool = True
    ensure_safe_range: bool = False
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        alpha, beta = 1 + rng.uniform(*self.contrast_limit), rng.uniform(*self.brightness_limit)
        peak = on.picture.peak or 1
        return {"alpha": alpha, "beta": beta * peak if self.brightness_by_max else beta}

    def paint(self, sample: Sample, params: Params) -> Sample:
        step = partial(self._gain, params["alpha"], params["beta"], white(sample))
        return sample.recolor(step([1]) if self.brightness_by_max else color.FromMean(step))

    def _gain(self, alpha: float, beta: float, peak: float, means: Sequence[float]) -> color.Gain:
        beta *= sum(means) / len(means)
        if self.ensure_safe_range and alpha > 0:
            beta = min(max(beta, 0), peak)
            alpha = min(alpha, 1 - beta / peak)
        elif self.ensure_safe_range:
            beta = min(beta, peak)
            alpha = max(alpha, -beta / peak)
        return color.Gain(alpha, beta)


class ColorJitter(Pixel):
    """Scale brightness, contrast and saturation and turn the hue, in any order."""

    brightness: Factors = (0.8, 1.2)
    contrast: Factors = (0.8, 1.2)
    saturation: Factors = (0.8, 1.2)
    hue: Annotated[Span, AROUND_ZERO, pair(-1, 1)] = (-0.5, 0.5)
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        amounts = {name: rng.uniform(*getattr(self, name)) for name in JITTERS}
        return {**amounts, "order": rng.permutation(4)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        possible = JITTERS if sample.picture.channels > 1 else JITTERS[:2]
        names = [JITTERS[place] for place in params["order"] if JITTERS[place] in possible]
        idle = dict.fromkeys(JITTERS, 1) | {"hue": 0}
        return adjusted(
            sample, {name: params[name] for name in names if params[name] != idle[name]}
        )


class HueSaturationValue(Pixel):
    """Shift them in OpenCV's units: 180 to a turn, and 255 to the whole. Gray stays gray."""

    hue_shift_limit: Symmetric = (-20, 20)
    sat_shift_limit: Symmetric = (-30, 30)
    val_shift_limit: Symmetric = (-20, 20)
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        names = "hue_shift", "sat_shift", "val_shift"
        return {name: rng.uniform(*getattr(self, f"{name}_limit")) for name in names}

    def paint(self, sample: Sample, params: Params) -> Sample:
        hue = math.floor(params["hue_shift"]) / 180
        saturation, value = params["sat_shift"] / 255, params["val_shift"] / 255
        if sample.picture.channels == 1:
            return sample.recolor(color.Gain(1, value * white(sample)))
        return sample.recolor(color.HSV(hue, 1, 1, saturation, value, tints=False))


class RGBShift(Pixel):
    """Add to each channel. A range that passes 1 is in levels, and else in shares of white."""

    r_shift_limit: Symmetric = (-20, 20)
    g_shift_limit: Symmetric = (-20, 20)
    b_shift_limit: Symmetric = (-20, 20)
    p: float = 0.5
    _saves_too = "noise_type", "spatial_mode", "noise_params", "approximation"

    def draw(self, on: Targets, rng: Generator) -> Params:
        limits = self.r_shift_limit, self.g_shift_limit, self.b_shift_limit
        units = [255 if max(map(abs, limit)) > 1 else 1 for limit in limits]
        return {
            "shares": [rng.uniform(*span) / unit for span, unit in zip(limits, units, strict=True)]
        }

    def paint(self, sample: Sample, params: Params) -> Sample:
        return shifted(sample, params["shares"][: sample.picture.channels])


def shifted(sample: Sample, shares: Sequence[float]) -> Sample:
    peak = white(sample)
    return sample.recolor(color.Gain(1, [share * peak for share in shares]))


class RandomGamma(Native):
    """Raise to a power, in hundredths."""

    gamma_limit: FromOne = (80, 120)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Gamma((self.gamma_limit[0] / 100, self.gamma_limit[1] / 100))


class RandomToneCurve(Native):
    """Bend the tones between black and white."""

    scale: Fraction = 0.1
    per_channel: bool = False
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.ToneCurve(self.scale, self.per_channel)


class InvertImg(Native):
    """The negative."""

    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Invert()


class Solarize(Native):
    """Invert what is at or above a threshold."""

    threshold_range: Shares = (0.5, 0.5)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.Solarize(self.threshold_range)


class Posterize(Native):
    """Keep the top bits: a number, a range, or one of those for each channel."""

    num_bits: Any = 4
    p: float = 0.5

    def rare_setting(self) -> str | None:
        each = isinstance(self.num_bits, Sequence) and len(self.num_bits) > 2
        return "num_bits for each channel" if each else None

    def operator(self) -> Operator:
        return ops.Posterize(self.num_bits)


class Equalize(Native):
    """Flatten the histogram of each channel, or of the brightness."""

    mode: Literal["cv", "pil"] = "cv"
    by_channels: bool = True
    mask: Any = None
    mask_params: Sequence[str] = ()
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return None if self.mask is None else "mask=..."

    def operator(self) -> Operator:
        return ops.Equalize("opencv" if self.mode == "cv" else "pillow", self.by_channels)


class AutoContrast(Native):
    """Stretch each channel to the full range: linearly ("pil"), or by its histogram ("cdf")."""

    cutoff: Annotated[float, number(0, 49)] = 0
    ignore: int | None = None
    method: Literal["cdf", "pil"] = "cdf"
    p: float = 0.5

    def rare_setting(self) -> str | None:
        plain = self.method == "pil" or (not self.cutoff and self.ignore is None)
        return None if plain else 'method="cdf" with cutoff or ignore'

    def operator(self) -> Operator:
        if self.method == "cdf":
            return ops.Equalize("opencv")
        return ops.AutoContrast(self.cutoff / 100, self.ignore)


class CLAHE(Native):
    """Equalise the lightness in tiles of (columns, rows)."""

    clip_limit: Annotated[Span, FROM_ONE, pair(ABOVE_ZERO)] = 4.0
    tile_grid_size: Sides = (8, 8)
    p: float = 0.5

    def operator(self) -> Operator:
        return ops.CLAHE(self.clip_limit, self.tile_grid_size[::-1], "lab")


class ChannelShuffle(Pixel):
    """Put the channels in any order."""

    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"channels_shuffled": rng.permutation(on.picture.channels)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        order = params["channels_shuffled"]
        if len(order) == 3:
            return sample.recolor(color.channel_order(order, shuffles=True), clip=False)
        return sample.filter(partial(np.take, indices=order, axis=2))


class ChannelDropout(Pixel):
    """Fill some channels."""

    channel_drop_range: Counts = (1, 1)
    fill: float = 0
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        channels = on.picture.channels
        if self.channel_drop_range[1] >= channels:
            raise ValueError(f"ChannelDropout could drop all {channels} of the image's channels")
        count = rng.draw_whole(self.channel_drop_range)
        return {"channels_to_drop": rng.permutation(channels)[:count]}

    def paint(self, sample: Sample, params: Params) -> Sample:
        dropped = [n in params["channels_to_drop"] for n in range(sample.picture.channels)]
        scales = [0.0 if gone else 1.0 for gone in dropped]
        shifts = [self.fill if gone else 0.0 for gone in dropped]
        return sample.recolor(color.Gain(scales, shifts), clip=False)


class ToGray(Pixel):
    """Write each pixel's gray to `num_output_channels`."""

    num_output_channels: Side = 3
    method: Literal["weighted_average", "from_lab", "desaturation", "average", "max", "pca"] = (
        "weighted_average"
    )
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return f"method={self.method!r}" if self.method in ("from_lab", "pca") else None

    def paint(self, sample: Sample, params: Params) -> Sample:
        if sample.picture.channels == 1:
            return sample
        if self.method == "weighted_average":
            sample = rgb(sample).recolor(color.saturation(0), clip=False)
            if self.num_output_channels == 3:
                return sample
        return _with_channels(sample, self.method, self.num_output_channels)


class ToRGB(Pixel):
    """Repeat a gray image's channel."""

    num_output_channels: Side = 3
    p: float = 1.0

    def paint(self, sample: Sample, params: Params) -> Sample:
        if sample.picture.channels not in (1, 3):
            raise TypeError(f"ToRGB takes a gray image; got {sample.picture.channels} channels")
        gray = sample.picture.channels == 1
        return _with_channels(sample, "max", self.num_output_channels) if gray else sample


def _with_channels(sample: Sample, method: str, count: int) -> Sample:
    return sample.filter(partial(_gray, method, count), channels=count).formatted(flat=count == 1)


def _gray(method: str, count: int, image: np.ndarray) -> np.ndarray:
    planes = np.moveaxis(image, 2, 0)
    gray = functools.reduce(np.maximum, planes)
    if method == "average":
        gray = sum(planes, np.float32(0)) / len(planes)
    elif method == "desaturation":
        gray = (gray + functools.reduce(np.minimum, planes).astype(np.float32)) / 2
    return np.stack([gray] * count, 2)


class ToSepia(Pixel):
    """Brown tones."""

    p: float = 0.5

    def paint(self, sample: Sample, params: Params) -> Sample:
        return sample if sample.picture.channels == 1 else sample.recolor(color.Linear(SEPIA))


class FancyPCA(Pixel):
    """Move colours along the principal axes of the image's own."""

    alpha: Amount = 0.1
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"alpha_vector": rng.normal(0, self.alpha, on.picture.channels)}

    def paint(self, sample: Sample, params: Params) -> Sample:
        return sample.filter(partial(_along_axes, params["alpha_vector"], white(sample)))


def _along_axes(amounts: np.ndarray, peak: float, image: np.ndarray) -> np.ndarray:
    pixels = image.reshape(-1, image.shape[2]).astype(np.float32)
    centered = pixels - pixels[::7].mean(0, np.float64).astype(np.float32)
    variances, axes = np.linalg.eigh(centered.T @ centered / (len(pixels) * peak**2))
    sizes = np.sqrt(variances) if len(variances) == 1 else variances
    pixels += centered @ (axes * amounts * sizes)[:, ::-1].T.astype(np.float32)
    return pixels.clip(0, peak).reshape(image.shape)
