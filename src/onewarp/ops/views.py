"""Many views of one image, for test-time augmentation."""

from collections.abc import Sequence

from ..geometry.size import scaled
from ..sample import Sample
from .geometry import HorizontalFlip


def views(sample: Sample, scales: Sequence[float] = (1.0,), flip: bool = True) -> list[Sample]:
    """The sample at each scale, each followed by its mirror image if `flip`."""
    resized = [sample.resize(scaled(sample.size, scale)) for scale in scales]
    if not flip:
        return resized
    return [view for plain in resized for view in (plain, HorizontalFlip(p=1)(plain))]
