"""Rectangular batches: images sorted by shape, each batch in the least frame that holds them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...datasets import Dataset
from ...geometry.size import fitted
from ...ops.resizing import placed
from ...picture import GRAY
from ...pipeline import Operator, Rng
from ...pipeline.arguments import Count
from ...sample import Sample


class Frame(NamedTuple):
    height: int
    width: int


class Framed(Sequence[Sample]):
    """A dataset from its widest image to its tallest, each with the `Frame` of its batch.

    `margin` is added to each side before it is rounded up, in strides.
    """

    def __init__(
        self, data: Dataset, batch_size: int, size: int, stride: int, margin: float
    ) -> None:
        shapes = data.sizes / data.sizes.max(1, keepdims=True)
        order = np.argsort(shapes[:, 0] / shapes[:, 1], kind="stable")
        self.data, self.classes, self.batch_size = data[order], data.classes, batch_size
        largest = np.maximum.reduceat(shapes[order], range(0, len(data), batch_size))
        self.frames = [
            Frame(*(math.ceil(side * size / stride + margin) * stride for side in shape))
            for shape in largest.tolist()
        ]

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Any:
        index = range(len(self))[index]
        return self.data[index].with_dialect_state(self.frames[index // self.batch_size])


@dataclass(frozen=True)
class LetterboxToBatch(Operator):
    """Make the long side `size`, in the middle of the sample's `Frame`, or else of a square."""

    size: Count

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        frame = sample.dialect_state(Frame) or Frame(self.size, self.size)
        height, width = fitted(sample.size, (self.size, self.size))
        left, top = (frame.width - width) // 2, (frame.height - height) // 2
        return placed(sample, (height, width), left, top, (frame.height, frame.width), GRAY)
