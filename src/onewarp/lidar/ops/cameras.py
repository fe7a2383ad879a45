"""The image steps of bird's-eye-view detectors. On a scene, each camera makes its own draws."""

import math
from dataclasses import dataclass
from typing import Annotated

from ...geometry.matrix import rotation
from ...geometry.size import as_size, scaled
from ...ops.color import rgb, white
from ...ops.geometry import about_centers
from ...picture import color
from ...pipeline import Operator, Rng
from ...pipeline.arguments import Drawn, DrawnFraction, DrawnPositive, Fraction, Range, Size, drawn
from ...sample import Sample

UNCHANGED = color.Gain(), color.HSV()


@dataclass(frozen=True)
class CameraCrop(Operator):
    """BEVDet's and BEVFusion's image step. Resize by `scale`; cut a window of `size` that ends a
    fraction `bottom` above the lower edge, anywhere across unless `centered`; mirror it with
    probability `flip`; and turn it anticlockwise by `rotate` degrees. The rest is black."""

    size: Size = (256, 704)
    scale: DrawnPositive = (0.38, 0.55)
    bottom: DrawnFraction = 0
    flip: Fraction = 0.5
    rotate: Drawn = (-5.4, 5.4)
    centered: bool = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        frame, scale = as_size(self.size), rng.draw(self.scale)
        height, width = (max(math.floor(side * scale), 1) for side in sample.size)
        top = math.floor((1 - rng.draw(self.bottom)) * height) - frame[0]
        spare = max(width - frame[1], 0)
        left = spare // 2 if self.centered else math.floor(rng.uniform(0, spare))
        x, y, shift = width / sample.size[1], height / sample.size[0], -left
        if self.flip and rng.chance(self.flip):
            x, shift = -x, frame[1] + left
        sample = sample.warp((x, 0.0, shift, 0.0, y, -top, 0.0, 0.0, 1.0), frame)
        turn = rng.draw(self.rotate)
        return sample.warp(about_centers(rotation(turn), frame, frame)) if turn else sample


@dataclass(frozen=True)
class Rescale(Operator):
    """Resize by a factor, to the nearest whole size."""

    factor: DrawnPositive

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.resize(scaled(sample.size, rng.draw(self.factor)))


@dataclass(frozen=True)
class CameraJitter(Operator):
    """BEVFormer's color step. Each with probability `each`: add `brightness`, a fraction of
    white; multiply by `contrast`, second or last; scale HSV's saturation; turn the hue (turns)."""

    brightness: Annotated[Range, drawn(-1, 1)] = (-32 / 255, 32 / 255)
    contrast: Annotated[Range, drawn(0)] = (0.5, 1.5)
    saturation: Annotated[Range, drawn(0)] = (0.5, 1.5)
    hue: Annotated[Range, drawn(-1, 1)] = (-0.05, 0.05)
    each: Fraction = 0.5

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        def maybe(span: Range, otherwise: float) -> float:
            return rng.draw(span) if rng.chance(self.each) else otherwise

        steps: list[color.Step] = [
            color.Gain(1.0, maybe(self.brightness, 0.0) * white(rgb(sample))),
            color.HSV(maybe(self.hue, 0.0), maybe(self.saturation, 1.0)),
        ]
        steps.insert(1 if rng.chance(0.5) else 2, color.Gain(maybe(self.contrast, 1.0)))
        for step in steps:
            if step not in UNCHANGED:
                sample = sample.recolor(step)
        return sample
