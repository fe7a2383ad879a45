"""MindSpore's affine maps and rotations."""

import math
from dataclasses import dataclass
from typing import Annotated, Any

from ...geometry.matrix import Matrix, multiply, product, rotation, scaling, translation
from ...geometry.size import Size
from ...ops import Operator, Rng
from ...ops.geometry import about_centers
from ...pipeline.arguments import ABOVE_ZERO, Range, drawn, several
from ...sample import Sample
from .arguments import FILTERS, Fill, Point, WarpInter
from .frames import half_up

Angle = Annotated[Range, drawn(-180, 180)]


@dataclass(frozen=True)
class Affine(Operator):
    """About the centre, at the same size; positive is clockwise. Each value may be a range."""

    degrees: Angle = 0
    translate: Annotated[tuple[Range, Range], several(2, drawn(-1, 1), "x and y")] = (0, 0)
    scale: Annotated[Range, drawn(ABOVE_ZERO)] = 1
    shear: Annotated[tuple[Range, Range], several(2, drawn(-180, 180), "x and y")] = (0, 0)
    resample: WarpInter = "NEAREST"
    fill_value: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), k = self.units(sample.size), rng.draw(self.scale)
        x, y = map(rng.draw, self.translate)
        a, b = (-math.tan(math.radians(rng.draw(angle))) for angle in self.shear)
        shear = 1.0, a, 0.0, b, 1 + a * b, 0.0, 0.0, 0.0, 1.0
        linear = product(scaling(k, k), rotation(-rng.draw(self.degrees)), shear)
        centered = about_centers(linear, sample.size, sample.size)
        matrix = multiply(translation(x * width, y * height), centered)
        return _warped(sample, matrix, sample.size, self.resample, self.fill_value)

    def units(self, size: Size) -> Size:
        """How many pixels down and across a `translate` of 1 is."""
        return size


@dataclass(frozen=True)
class AffineInPixels(Affine):
    """The same, with `translate` in pixels, as in C++ of 2021."""

    translate: Annotated[tuple[Range, Range], several(2, drawn(), "x and y")] = (0, 0)

    def units(self, size: Size) -> Size:
        return 1, 1


@dataclass(frozen=True)
class Rotate(Operator):
    """Anticlockwise, by an angle or one from a range. The fill is painted in reverse order."""

    degrees: Annotated[Range, drawn()]
    resample: WarpInter = "NEAREST"
    expand: bool = False
    center: Point = None  # type: ignore[assignment]
    fill_value: Fill = 0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        (height, width), turn = sample.size, rotation(rng.draw(self.degrees))
        x, y = [at + 0.5 for at in self.center] if self.center else (width / 2, height / 2)
        full_height, full_width = map(float, sample.size)
        if self.expand:
            cos, sin = abs(turn[0]), abs(turn[1])
            full_height, full_width = width * sin + height * cos, width * cos + height * sin
        pivot = translation(x + (full_width - width) / 2, y + (full_height - height) / 2)
        fill = self.fill_value[::-1] if isinstance(self.fill_value, tuple) else self.fill_value
        size = half_up(full_height), half_up(full_width)
        return _warped(sample, product(pivot, turn, translation(-x, -y)), size, self.resample, fill)


def _warped(sample: Sample, matrix: Matrix, size: Size, resample: str, fill: Any) -> Sample:
    kind = FILTERS["LINEAR" if resample == "AREA" else resample]
    return sample.warp(matrix, size, fill=fill, interpolation=kind, boxes="enclose")
