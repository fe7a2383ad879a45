"""Ready scores for `Best`. Unlike a function of your own, they can be saved with the pipeline."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import TargetError
from ..pipeline.arguments import number
from ..sample import Sample
from ..sample.group import Item, samples_of

__all__ = ["rare_classes", "visible_objects"]


@dataclass(frozen=True)
class ObjectScore:
    """The sum of `weights[label]`, or of 1, over the objects of which a share `min_visible` is
    left and whose sides have `min_size` pixels. Crowds do not count. A clip's frames add up."""

    weights: Sequence[float] | None = None
    min_visible: float = 0.5
    min_size: float = 8

    def __post_init__(self) -> None:
        number(0, 1)(self.min_visible)
        number(0)(self.min_size)
        if self.weights is not None:
            object.__setattr__(self, "weights", tuple(map(float, self.weights)))

    @functools.cached_property
    def _table(self) -> np.ndarray:
        return np.array(self.weights)

    def __call__(self, item: Item) -> float:
        return sum(map(self._of_sample, samples_of(item)))

    def _of_sample(self, sample: Sample) -> float:
        columns = sample.objects.columns
        sides = (columns["boxes"][:, 2:] - columns["boxes"][:, :2]).min(1)
        seen = (columns["visible"] >= self.min_visible) & (sides >= self.min_size)
        labels = columns["labels"][seen & ~columns["crowd"]]
        if self.weights is None:
            return float(len(labels))
        if labels.max(initial=-1) >= len(self.weights):
            raise TargetError(
                f"its score has {len(self.weights)} classes; got label {labels.max()}"
            )
        return float(self._table[labels].sum())


def visible_objects(min_visible: float = 0.5, min_size: float = 8) -> ObjectScore:
    """Counts the objects that are well visible: by the share that is left, and in pixels."""
    return ObjectScore(None, min_visible, min_size)


def rare_classes(data: Sequence[Any], min_visible: float = 0.5, min_size: float = 8) -> ObjectScore:
    """Counts well-visible objects, each by how rare its class is in `data`: 1 for the rarest, and
    a tenth for a class with ten times as many objects."""
    if labels_of := getattr(data, "labels_of", None):
        labels = [labels_of(index) for index in range(len(data))]
    else:
        labels = [sample.labels for item in data for sample in samples_of(item)]
    classes = len(getattr(data, "classes", None) or ())
    counts = np.bincount(np.concatenate([np.zeros(0, np.int64), *labels]), minlength=classes)
    if not counts.any():
        raise ValueError("rare_classes needs a dataset with objects")
    fewest = counts[counts > 0].min()
    return ObjectScore((fewest / np.maximum(counts, fewest)).tolist(), min_visible, min_size)
