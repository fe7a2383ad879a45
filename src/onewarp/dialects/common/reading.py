"""Steps that only set how a result is read."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ...loading import Batch
from ...ops import Operator, Rng
from ...sample import Sample


@dataclass(frozen=True)
class ReadAs(Operator):
    """Like `Format`, but what is not given stays as an earlier step set it."""

    layout: Literal["HWC", "CHW", None] = None
    box_format: Literal["xyxy", "xywh", "cxcywh", "yxyx", None] = None
    normalized: bool | None = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        names = "layout", "box_format", "normalized"
        return sample.formatted(**{n: v for n in names if (v := getattr(self, n)) is not None})


def images_as_viewed(batch: Batch) -> np.ndarray:
    """A batch's images in the layout that its pipeline left them in, whatever the loader's."""
    if batch.samples[0].output_format.layout == batch.layout:
        return batch.images
    return np.moveaxis(batch.images, *((1, -1) if batch.layout == "CHW" else (-1, 1)))
