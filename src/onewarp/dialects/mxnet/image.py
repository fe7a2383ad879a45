"""The image augmenters that the detection module borrows. Colour is never clipped or rounded."""

import json
import math
from collections.abc import Sequence
from dataclasses import field
from typing import Annotated, Any, Literal

import numpy as np

from ...ops import Lighting, Normalize, Rng
from ...ops.color import Eigenvalues, Eigenvectors, as_float, rgb
from ...picture import color
from ...pipeline import Operators
from ...pipeline.arguments import Amount, Count, Fraction, number, one_or, several
from ...sample import Sample
from ..common.color import as_decoded, unclipped, yiq_turn
from ..common.geometry import OPENCV_FILTERS, stretched
from .base import _ImageAugmenter, as_operator, augmenter, container_dump

GRAY = (0.21, 0.72, 0.07)
IMAGENET = {"mean": (123.68, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
BILINEAR, BICUBIC, AREA, BY_SIZE, ANY = 1, 2, 3, 9, 10

Interp = Literal[0, 1, 2, 3, 4, 9, 10]
Constants = Annotated[Any, one_or(None, number(), "three")]


def constants(name: str, value: Any) -> Sequence[float] | None:
    """A `mean` or a `std`: True stands for ImageNet's."""
    if value is None or isinstance(value, bool):
        return IMAGENET[name] if value else None
    if np.size(value) not in (1, 3):
        raise ValueError(f"{name} is True, one value or three; got {value!r}")
    return np.ravel(value).tolist()


def resized(sample: Sample, size: Sequence[int], interp: int, rng: Rng) -> Sample:
    if interp == BY_SIZE:
        (height, width), (old_height, old_width) = size, sample.size
        if height > old_height and width > old_width:
            interp = BICUBIC
        elif height < old_height and width < old_width:
            interp = AREA
        else:
            interp = BILINEAR
    name = rng.choice(OPENCV_FILTERS) if interp == ANY else OPENCV_FILTERS[int(interp)]
    result = stretched(sample, size, name)
    overshoots = name in ("cubic", "lanczos") and sample.picture.dtype == np.uint8
    return result.recolor(color.Gain()) if overshoots else result


@augmenter
class ResizeAug(_ImageAugmenter):
    """Make the short side `size`."""

    size: Count
    interp: Interp = 2

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        size = [self.size * side // min(sample.size) for side in sample.size]
        return resized(sample, size, self.interp, rng)


@augmenter
class ForceResizeAug(_ImageAugmenter):
    """Stretch to `size`, which is (width, height)."""

    size: Annotated[Sequence[int], several(2, number(1, whole=True), "a width and a height")]
    interp: Interp = 2

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return resized(sample, self.size[::-1], self.interp, rng)


@augmenter
class CastAug(_ImageAugmenter):
    """Change the image's type, and not its scale."""

    typ: str = "float32"

    def __post_init__(self) -> None:
        super().__post_init__()
        if (dtype := np.dtype(self.typ)).kind not in "iuf":
            raise ValueError(f"CastAug(typ={self.typ!r}): it takes a type of number")
        object.__setattr__(self, "typ", dtype.name)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_decoded(sample)
        return sample.cast(self.typ, sample.picture.peak)

    def dumps(self) -> Any:
        return json.dumps(["castaug", {"type": self.typ}])


@augmenter
class RandomOrderAug(_ImageAugmenter):
    """Run all of `ts`, shuffled."""

    ts: Operators

    def __post_init__(self) -> None:
        if isinstance(self.ts, list | tuple):
            object.__setattr__(self, "ts", [*map(as_operator, self.ts)])
        super().__post_init__()

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.chain(rng.permutation(self.ts), sample)

    def dumps(self) -> Any:
        return container_dump(self, self.ts)


@augmenter
class BrightnessJitterAug(_ImageAugmenter):
    """Scale values by up to 1 ± `brightness`."""

    brightness: Amount

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return unclipped(sample, color.Gain(_factor(self.brightness, rng)))


@augmenter
class ContrastJitterAug(_ImageAugmenter):
    """Scale values about the image's mean grey."""

    contrast: Amount

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return unclipped(sample, color.contrast(_factor(self.contrast, rng)))


@augmenter
class SaturationJitterAug(_ImageAugmenter):
    """Scale values about each pixel's grey."""

    saturation: Amount

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return unclipped(rgb(sample), color.saturation(_factor(self.saturation, rng)))


@augmenter
class ColorJitterAug(_ImageAugmenter):
    """Those of the three jitters whose amount is above 0, shuffled."""

    brightness: Annotated[float, number()]
    contrast: Annotated[float, number()]
    saturation: Annotated[float, number()]
    ts: Sequence[_ImageAugmenter] = field(init=False, compare=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        amounts = {
            BrightnessJitterAug: self.brightness,
            ContrastJitterAug: self.contrast,
            SaturationJitterAug: self.saturation,
        }
        object.__setattr__(self, "ts", [kind(v) for kind, v in amounts.items() if v > 0])

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.chain(rng.permutation(self.ts), sample)

    def dumps(self) -> Any:
        return container_dump(self, self.ts)


@augmenter
class HueJitterAug(_ImageAugmenter):
    """Turn the hue in YIQ by up to `hue` half turns."""

    hue: Annotated[float, number()]

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return unclipped(rgb(sample), yiq_turn(math.pi * rng.uniform(-self.hue, self.hue)))


@augmenter
class LightingAug(_ImageAugmenter):
    """AlexNet's PCA lighting."""

    alphastd: Amount
    eigval: Eigenvalues
    eigvec: Eigenvectors
    step: Lighting = field(init=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        step = Lighting(self.alphastd, self.eigval, self.eigvec, clip=False)
        object.__setattr__(self, "step", step)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return self.step.apply(sample, rng)


@augmenter
class RandomGrayAug(_ImageAugmenter):
    """With probability `p`, write a grey to all three channels. The result is float32 anyway."""

    p: Fraction = field(kw_only=False)

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return unclipped(rgb(sample), color.saturation(0, GRAY))

    def skip(self, sample: Sample) -> Sample:
        return as_float(sample)


@augmenter
class ColorNormalizeAug(_ImageAugmenter):
    """`(value - mean) / std`. None or False leaves one out, and True is ImageNet's."""

    mean: Constants = None
    std: Constants = None
    step: Normalize = field(init=False, compare=False, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        mean, std = constants("mean", self.mean), constants("std", self.std)
        object.__setattr__(self, "step", Normalize(mean or 0, std or 1, scale=1))

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return self.step.apply(sample, rng)


def _factor(amount: float, rng: Rng) -> float:
    return 1 + rng.uniform(-amount, amount)
