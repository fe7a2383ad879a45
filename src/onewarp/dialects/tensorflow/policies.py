"""AutoAugment, where TensorFlow's differs from PaddleDetection's."""

from dataclasses import dataclass

from ...ops import Operator, Rng
from ...ops.color import as_float, rgb
from ...picture import color
from ...sample import Sample
from ..common.autoaugment import Policy, PolicyAction, run_policy
from .color import GRAY


@dataclass(frozen=True)
class AutoAugmentImage(Operator):
    """Run one sub-policy of a learned policy, each operation with its listed probability."""

    policy_name: Policy = "v0"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return run_policy(as_float(rgb(sample)), self.policy_name, rng, _Action, shuffle_boxes=True)


@dataclass(frozen=True)
class _Action(PolicyAction):
    sharpens_edges = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        factor = self.factor
        if self.name == "Contrast":
            pivot = min(255, sample.size[0] * sample.size[1] // 256)
            return sample.recolor(color.Gain(factor, (1 - factor) * pivot))
        if self.name == "Color":
            return sample.recolor(color.saturation(factor, GRAY))
        return super().apply(sample, rng)
