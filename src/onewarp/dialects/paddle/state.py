"""`im_shape` and `scale_factor`, which Paddle's models read, kept in a sample's `meta`."""

from functools import partial
from typing import Any

from ...ops import Rng
from ...sample import Sample

Pair = tuple[float, float]


def im_shape(sample: Sample) -> Pair:
    """The height and width after the last resize or crop, without padding."""
    return sample.meta.get("im_shape", sample.size)


def scale_factor(sample: Sample) -> Pair:
    """The product of the resizes so far, as (y, x)."""
    return sample.meta.get("scale_factor", (1.0, 1.0))


def curr_iter(sample: Sample, rng: Rng) -> int:
    """How many samples came before this one, in all epochs and all workers."""
    return sample.meta.get("curr_iter", rng.epoch * len(rng.pool or ()) + rng.position)


def noted(sample: Sample, **values: Any) -> Sample:
    return sample.through(partial(_with_meta, values))


def reframed(sample: Sample) -> Sample:
    """After a step that makes the whole frame the image."""
    return noted(sample, im_shape=sample.size)


def scaled_by(sample: Sample, y: float, x: float, shape: Pair) -> Sample:
    old_y, old_x = scale_factor(sample)
    return noted(sample, im_shape=shape, scale_factor=(old_y * y, old_x * x))


def zero_filled(sample: Sample) -> Sample:
    """Before a step that adds fill: Paddle pads the semantic map like a mask, with 0."""
    return sample.through(_with_zero_fill) if "semantic" in sample.maps else sample


def _with_zero_fill(sample: Sample) -> Sample:
    return sample.with_parts(
        maps={**sample.maps, "semantic": sample.maps["semantic"]._replace(fill=0)}
    )


def _with_meta(values: dict[str, Any], sample: Sample) -> Sample:
    return sample._with(meta={**sample.meta, **values})
