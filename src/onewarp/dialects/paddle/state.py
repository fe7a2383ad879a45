"""What Paddle keeps in a record beside the image and its labels."""

from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple

from ...pipeline import Rng
from ...sample import Sample

Pair = tuple[float, float]


class Entries(NamedTuple):
    """Under Paddle's names. Steps read them here; `meta` and batches show them."""

    entries: Mapping[str, Any]

    def shown(self) -> Mapping[str, Any]:
        return self.entries


def im_shape(sample: Sample) -> Pair:
    """The height and width after the last resize or crop, without padding."""
    return _entries(sample).get("im_shape", sample.size)


def scale_factor(sample: Sample) -> Pair:
    """The product of the resizes so far, as (y, x)."""
    return _entries(sample).get("scale_factor", (1.0, 1.0))


def curr_iter(sample: Sample, rng: Rng) -> int:
    """How many samples came before this one, in all epochs and workers, unless the user says."""
    return sample.meta.get("curr_iter", rng.epoch * len(rng.pool or ()) + rng.position)


def recorded(sample: Sample, **entries: Any) -> Sample:
    return sample.through(partial(_with_entries, entries))


def reframed(sample: Sample) -> Sample:
    """After a step that makes the whole frame the image."""
    return recorded(sample, im_shape=sample.size)


def scaled_by(sample: Sample, y: float, x: float, shape: Pair) -> Sample:
    old_y, old_x = scale_factor(sample)
    return recorded(sample, im_shape=shape, scale_factor=(old_y * y, old_x * x))


def zero_filled(sample: Sample) -> Sample:
    """Before a step that adds fill: Paddle pads the semantic map like a mask, with 0."""
    return sample.with_map_fill("semantic", 0) if "semantic" in sample.maps else sample


def _entries(sample: Sample) -> Mapping[str, Any]:
    record = sample.dialect_state(Entries)
    return record.entries if record else {}


def _with_entries(entries: Mapping[str, Any], sample: Sample) -> Sample:
    return sample.with_dialect_state(Entries({**_entries(sample), **entries}))
