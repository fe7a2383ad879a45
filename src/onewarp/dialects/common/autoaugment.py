"""AutoAugment as TensorFlow first wrote it, and as PaddleDetection took it over."""

from dataclasses import dataclass
from typing import Literal

from ...ops import Rng
from ...ops.control import inside
from ...ops.policies import Action, sub_policies
from ...sample import Sample
from .color import as_levels

Policy = Literal["v0", "v1", "v2", "v3", "test"]


@dataclass(frozen=True)
class PolicyAction(Action):
    """Warps take the nearest pixel and enclose boxes, and a cutout changes no label."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if matrix := self.matrix(sample):
            return sample.warp(matrix, fill=self.fill, interpolation="nearest", boxes="enclose")
        return super().apply(sample, rng)

    def cut_out(self, sample: Sample, hole: tuple[int, int, int, int]) -> Sample:
        return sample.paint(hole, self.fill)


def run_policy(
    sample: Sample,
    policy: Policy,
    rng: Rng,
    action: type[PolicyAction] = PolicyAction,
    chance: float | None = None,
    shuffle_boxes: bool = False,
) -> Sample:
    """Run one sub-policy, with values taken for 0..255.

    A `chance` replaces each entry's listed probability. Without one, the entries that act inside
    boxes always run. Either way, each box gets a third of the listed probability.
    """
    sample = as_levels(sample)
    for name, p, magnitude in rng.choice(sub_policies(policy)):
        in_boxes, sign = name.startswith("in:"), rng.choice((-1, 1))
        if not rng.chance(chance or (1 if in_boxes else p)):
            continue
        if not in_boxes:
            sample = rng.run(action(name, magnitude, sign), sample)
            continue
        step = action(name[3:], magnitude, sign, 0.5 if name == "in:Cutout" else 0.48)
        (height, width), boxes = sample.size, sample.objects.boxes.clip(0).astype(int).tolist()
        for x1, y1, x2, y2 in rng.permutation(boxes) if shuffle_boxes else boxes:
            if rng.chance(p / 3):
                window = x1, y1, min(x2 + 1, width), min(y2 + 1, height)
                sample = inside(sample, window, [step], rng)
    return sample
