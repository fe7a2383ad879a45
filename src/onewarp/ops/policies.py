"""RandAugment (Cubuk et al., 2020) and AutoAugment for detection (Zoph et al., 2020)."""

import functools
from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

from ..geometry.matrix import Matrix, rotation, translation
from ..picture.color import Gain
from ..pipeline import Operator, Rng
from ..pipeline.arguments import Fill, Range, drawn, number
from ..sample import Sample
from .color import adjusted, posterized, solarized
from .control import InsideBoxes
from .filters import sharpened
from .geometry import HorizontalFlip, about_centers
from .histograms import AutoContrast, Equalize

# A line is a sub-policy of `action probability magnitude`; `in:` acts inside boxes.
_V0 = """
    TranslateX .6 4, Equalize .8 10; in:TranslateY .2 2, Cutout .8 8; Sharpness 0 8, ShearX .4 0;
    ShearY 1 2, in:TranslateY .6 6; Rotate .6 10, Color 1 6"""
POLICIES = {
    "test": "TranslateX 1 4, Equalize 1 10",
    "v0": _V0,
    "v1": _V0 + """;
    Color 0 0, in:ShearX .8 4; in:ShearY .8 2, in:Flip 0 10; Equalize .6 10, TranslateX .2 2;
    Color 1 10, in:TranslateY .4 6; Rotate .8 10, Contrast 0 10; Cutout .2 2, Brightness .8 10;
    Color 1 6, Equalize 1 2; in:Cutout .4 6, in:TranslateY .8 2; Color .2 8, Rotate .8 10;
    Sharpness .4 4, in:TranslateY 0 4; Sharpness 1 4, SolarizeAdd .4 4; Rotate 1 8, Sharpness .2 8;
    ShearY .6 10, in:Equalize .6 8; ShearX .2 6, in:TranslateY .2 10;
    SolarizeAdd .6 8, Brightness .8 10""",
    "v2": """
    Color 0 6, Cutout .6 8, Sharpness .4 8; Rotate .4 8, Sharpness .4 2, Rotate .8 10;
    TranslateY 1 8, AutoContrast .8 2; AutoContrast .4 6, ShearX .8 8, Brightness 0 10;
    SolarizeAdd .2 6, Contrast 0 10, AutoContrast .6 0; Cutout .2 0, Solarize .8 8, Color 1 4;
    TranslateY 0 4, Equalize .6 8, Solarize 0 10; TranslateY .2 2, ShearY .8 8, Rotate .8 8;
    Cutout .8 8, Brightness .8 8, Cutout .2 2; Color .8 4, TranslateY 1 6, Rotate .6 6;
    Rotate .6 10, BoxCutout 1 4, Cutout .2 8; Rotate 0 0, Equalize .6 6, ShearY .6 8;
    Brightness .8 8, AutoContrast .4 2, Brightness .2 2;
    TranslateY .4 8, Solarize .4 6, SolarizeAdd .2 10;
    Contrast 1 10, SolarizeAdd .2 8, Equalize .2 4""",
    "v3": """
    Posterize .8 2, TranslateX 1 8; BoxCutout .2 10, Sharpness 1 8; Rotate .6 8, Rotate .8 10;
    Equalize .8 10, AutoContrast .2 10; SolarizeAdd .2 2, TranslateY .2 8;
    Sharpness 0 2, Color .4 8; Equalize 1 8, TranslateY 1 8; Posterize .6 2, Rotate 0 10;
    AutoContrast .6 0, Rotate 1 6; Equalize 0 4, Cutout .8 10; Brightness 1 2, TranslateY 1 6;
    Contrast 0 2, ShearY .8 0; AutoContrast .8 10, Contrast .2 10; Rotate 1 10, Cutout 1 10;
    SolarizeAdd .8 6, Equalize .8 8""",
}  # fmt: skip
RAND_ACTIONS = (
    "Identity", "AutoContrast", "Equalize", "Rotate", "Solarize", "Color", "Posterize", "Contrast",
    "Brightness", "Sharpness", "ShearX", "ShearY", "TranslateX", "TranslateY",
)  # fmt: skip
FACTORS = {"Brightness": "brightness", "Color": "saturation", "Contrast": "contrast"}


@functools.cache
def sub_policies(policy: str) -> list[list[tuple[str, float, float]]]:
    lines = [[entry.split() for entry in line.split(",")] for line in POLICIES[policy].split(";")]
    return [[(name, float(p), float(magnitude)) for name, p, magnitude in line] for line in lines]


@dataclass(frozen=True)
class Action(Operator):
    """One entry of a policy, at a magnitude from 0 to 10. `reach` scales its sizes in pixels."""

    name: str
    magnitude: float
    sign: int = 1
    reach: float = 1.0
    fill: Fill = "128/255"
    sharpens_edges: ClassVar[bool] = True

    @property
    def factor(self) -> float:
        return 0.1 + 0.18 * self.magnitude

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        name, factor = self.name, self.factor
        if matrix := self.matrix(sample):
            return sample.warp(matrix, fill=self.fill)
        if name in FACTORS:
            return adjusted(sample, {FACTORS[name]: factor})
        if name == "Posterize":
            return posterized(sample, max(1, int(0.4 * self.magnitude)))
        if name == "Solarize":
            return solarized(sample, int(25.6 * self.magnitude))
        if name == "SolarizeAdd":
            return solarized(sample, 128, add=int(11 * self.magnitude), invert=False)
        if name in ("Cutout", "BoxCutout"):
            return self.cut_out(sample, self.hole(sample, rng))
        if name == "Sharpness":
            # As after the other colour actions, the clip also holds a later resize's overshoot.
            return sharpened(sample, factor, self.sharpens_edges).recolor(Gain())
        plain = {"AutoContrast": AutoContrast, "Equalize": Equalize, "Flip": HorizontalFlip}
        return sample if name == "Identity" else plain[name]().apply(sample, rng)

    def matrix(self, sample: Sample) -> Matrix | None:
        amount = self.sign * self.magnitude
        if self.name == "Rotate":
            return about_centers(rotation(3 * amount), sample.size, sample.size)
        x, y = (amount, 0.0) if self.name.endswith("X") else (0.0, amount)
        if self.name.startswith("Translate"):
            return translation(round(25 * self.reach * x), round(25 * self.reach * y))
        if self.name.startswith("Shear"):
            return 1.0, 0.03 * x, 0.0, 0.03 * y, 1.0, 0.0, 0.0, 0.0, 1.0
        return None

    def hole(self, sample: Sample, rng: Rng) -> tuple[int, int, int, int]:
        if self.name == "Cutout":
            x, y = rng.integers(sample.size[1]), rng.integers(sample.size[0])
            across = down = round(10 * self.reach * self.magnitude)
        elif len(sample.objects.boxes):
            x1, y1, x2, y2 = map(int, rng.choice(sample.objects.boxes))
            x, y = rng.integers(x1, x2 + 1), rng.integers(y1, y2 + 1)
            across, down = (
                int(0.075 * self.magnitude * side / 2) for side in (x2 - x1 + 1, y2 - y1 + 1)
            )
        else:
            return 0, 0, 0, 0
        return max(x - across, 0), max(y - down, 0), max(x + across, 0), max(y + down, 0)

    def cut_out(self, sample: Sample, hole: tuple[int, int, int, int]) -> Sample:
        cover = np.zeros(sample.size, bool)
        cover[hole[1] : hole[3], hole[0] : hole[2]] = True
        return sample.paint(hole, self.fill).hide(cover)


@dataclass(frozen=True)
class AutoAugment(Operator):
    """Run one sub-policy of a policy that was learned on COCO. Its shifts are in pixels, up to
    250, so it suits images of about 640."""

    policy: Literal["v0", "v1", "v2", "v3"] = "v0"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for name, p, magnitude in rng.choice(sub_policies(self.policy)):
            sign = rng.choice((-1, 1))
            if name.startswith("in:"):
                action = Action(name[3:], magnitude, sign, 0.5 if name == "in:Cutout" else 0.48)
                sample = rng.run(InsideBoxes([action], each=p / 3), sample)
            else:
                sample = rng.run(Action(name, magnitude, sign, p=p), sample)
        return sample


@dataclass(frozen=True)
class RandAugment(Operator):
    """Run `count` of fourteen actions, drawn with replacement. At a `magnitude` of 0 they change
    nothing; at 10 they turn by 30 degrees, shift by 30% or scale contrast by 1 ± 0.9."""

    count: Annotated[int, number(0, 100, whole=True)] = 2
    magnitude: Annotated[Range, drawn(0, 10)] = 3

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        for _ in range(self.count):
            name = rng.choice(RAND_ACTIONS)
            magnitude, sign = rng.draw(self.magnitude), rng.choice((-1, 1))
            # AutoAugment's scale is neutral at 5 for factors, and at its far end for these two.
            if name in (*FACTORS, "Sharpness"):
                magnitude = 5 + sign * magnitude / 2
            elif name == "Solarize":
                magnitude = 10 - magnitude
            elif name == "Posterize":
                magnitude = 20 - magnitude
            height, width = sample.size
            reach = 0.3 * (width if name.endswith("X") else height) / 250
            sample = rng.run(Action(name, magnitude, sign, reach), sample)
        return sample
