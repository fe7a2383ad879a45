"""Steps that change labels alone. Each acts through a function, which a replay can ask again."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np

from ...errors import TargetError
from ...ops import Operator, Rng
from ...pipeline.arguments import Amount, Count, Fraction, Positive, number, several
from ...sample import Sample

Label = Annotated[int, number(whole=True)]
JitterMode = Literal[
    "default", "expand", "shrink", "expand_symmetric", "shrink_symmetric",
    "expand_symmetric_xy", "shrink_symmetric_xy",
]  # fmt: skip


@dataclass(frozen=True)
class RetainBoxesAboveThreshold(Operator):
    """Keep the objects whose weight is above `threshold`."""

    threshold: Annotated[float, number()] = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.select(self.keeps)

    def keeps(self, sample: Sample) -> np.ndarray:
        return ~(sample.objects.columns["weights"] <= self.threshold)  # a NaN stays


@dataclass(frozen=True)
class DropLabelProbabilistically(Operator):
    """Drop each object of one label with `drop_probability`."""

    dropped_label: Label
    drop_probability: Fraction = 0.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.select(partial(self.keeps, rng.bits()))

    def keeps(self, seed: int, sample: Sample) -> np.ndarray:
        labels = sample.objects.columns["labels"]
        spared = np.random.default_rng(seed).random(len(labels)) >= self.drop_probability
        return spared | (labels != self.dropped_label)


@dataclass(frozen=True)
class RemapLabels(Operator):
    """Give the objects of several labels a new one."""

    original_labels: Annotated[Sequence[int], several(None, number(whole=True), "a list of labels")]
    new_label: Label

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(self.remapped)

    def remapped(self, sample: Sample) -> Sample:
        labels = sample.objects.columns["labels"]
        listed = np.isin(labels, self.original_labels)
        return sample.replace(labels=np.where(listed, self.new_label, labels))


@dataclass(frozen=True)
class OneHotEncoding(Operator):
    """Turn `image_labels` into one vector, with 1 at each label that is present."""

    num_classes: Count

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(self.encoded)

    def encoded(self, sample: Sample) -> Sample:
        present = () if sample.image_labels is None else sample.image_labels
        return sample.replace(image_labels=np.isin(np.arange(self.num_classes), present))


@dataclass(frozen=True)
class ConvertClassLogitsToSoftmax(Operator):
    """Turn each row of `class_scores` into probabilities."""

    temperature: Positive = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(self.converted)

    def converted(self, sample: Sample) -> Sample:
        logits = sample.objects.columns.get("class_scores")
        if logits is None:
            raise TargetError("it needs `class_scores`, and the sample has none")
        powers = np.exp((logits - logits.max(1, keepdims=True, initial=-np.inf)) / self.temperature)
        return sample.replace(class_scores=powers / powers.sum(1, keepdims=True))


@dataclass(frozen=True)
class ScaleBoxesToPixelCoordinates(Operator):
    """Have boxes and keypoints read as pixels, also under TensorFlow's field names."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.formatted(normalized=False)


@dataclass(frozen=True)
class RandomJitterBoxes(Operator):
    """Scale each edge's distance from its box's centre by up to 1 ± `ratio`."""

    ratio: Amount = 0.05
    jitter_mode: JitterMode = "default"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(partial(self.jittered, rng.bits()))

    def jittered(self, seed: int, sample: Sample) -> Sample:
        mode, limits = self.jitter_mode, np.array(sample.size[::-1])
        corners = sample.objects.boxes.reshape(-1, 2, 2).astype(np.float64)
        centers = corners.mean(1, keepdims=True)
        reaches = corners - centers
        low = 0 if "expand" in mode else -self.ratio
        high = 0 if "shrink" in mode else self.ratio
        shape = len(corners), 1 if "symmetric" in mode else 2, 1 if mode.endswith("xy") else 2
        factors = 1 + np.random.default_rng(seed).uniform(low, high, shape)
        if "symmetric" in mode:
            caps = np.minimum(centers, limits - centers) / np.maximum(reaches[:, 1:], 1e-9)
            caps = caps.min(2, keepdims=True) if mode.endswith("xy") else caps
            factors = np.minimum(factors, caps)
        moved = centers + reaches * factors.clip(0)
        return sample.replace(boxes=moved.clip(0, limits).reshape(-1, 4))
