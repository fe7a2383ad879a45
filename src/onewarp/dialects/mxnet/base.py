"""What makes an operator an MXNet augmenter: it can be called on arrays, and it has `dumps`."""

import dataclasses
import json
import random
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...errors import TargetError
from ...ops import Operator, Rng
from ...sample import Sample
from .tables import EXTRAS, from_table, to_table


class DetAugmenter:
    """Subclass it as in MXNet: `__call__(src, label)` takes and returns an image and its table,
    as NumPy arrays. Such a step decodes and copies the image; an `Operator` does neither."""

    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def __call__(self, src: Any, label: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method __call__(src, label)")

    def dumps(self) -> Any:
        return _leaf(self, self._kwargs)


class _Dumped(Operator):
    def dumps(self) -> Any:
        """A JSON string for a leaf, and a list of its members' dumps for a container."""
        names = [field.name for field in dataclasses.fields(self) if not field.kw_only]
        return _leaf(self, {name: getattr(self, name) for name in names})


class _ImageAugmenter(_Dumped):
    """Besides a `Sample`, it takes an image, and then draws from Python's `random`."""

    def __call__(self, sample: Any, *arguments: Any, **keywords: Any) -> Any:
        if isinstance(sample, np.ndarray):
            return super().__call__(Sample(sample), random.getrandbits(63)).image
        return super().__call__(sample, *arguments, **keywords)


class _DetectionAugmenter(_Dumped, DetAugmenter):
    """Besides a `Sample`, it takes an image and its table."""

    def __call__(self, sample: Any, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        if isinstance(sample, np.ndarray):
            return on_arrays(self, sample, *arguments, **keywords)
        return super().__call__(sample, *arguments, **keywords)


@dataclass(frozen=True)
class _OnArrays(Operator):
    """A user's `DetAugmenter` as a step."""

    augmenter: DetAugmenter

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        known = {"boxes", "labels", "weights", "crowd", "visible", EXTRAS}
        columns = sample.objects.columns
        lost = [*columns.keys() - known, *sample.maps]
        if columns["crowd"].any():
            lost.append("crowd")
        if (columns["weights"] != 1).any():
            lost.append("weights")
        if lost:
            raise TargetError(
                f"{type(self.augmenter).__name__} sees only the table, and would leave "
                f"`{min(lost).replace('outlined', 'masks')}` behind; write it as an Operator"
            )
        made = from_table(*self.augmenter(sample.image.copy(), to_table(sample)))
        # It counts as mixing, since nothing is known of the way back to the source.
        return sample.with_parts(picture=made.picture, objects=made.objects).overlay()

    def dumps(self) -> Any:
        return self.augmenter.dumps()


def as_operator(member: Any) -> Any:
    """A user's `__call__` is what must run, also in a subclass of one of these augmenters."""
    users = type(member).__call__ is not _DetectionAugmenter.__call__
    return _OnArrays(member) if isinstance(member, DetAugmenter) and users else member


def on_arrays(op: Operator, src: np.ndarray, label: Any) -> tuple[np.ndarray, np.ndarray]:
    result = Operator.__call__(op, from_table(src, label), random.getrandbits(63))
    return result.image, to_table(result)


def container_dump(container: Operator, members: Any) -> list[Any]:
    def dump(member: Any) -> Any:
        if not hasattr(member, "dumps"):
            raise ValueError(f"MXNet has no {type(member).__name__}; use Pipeline.save")
        return member.dumps()

    inner = [*map(dump, members)] if isinstance(members, tuple | list) else dump(members)
    return [type(container).__name__.lower(), inner]


def _leaf(augmenter: Any, arguments: dict[str, Any]) -> str:
    name = type(augmenter).__name__.lower()
    return json.dumps([name, arguments], default=lambda array: array.tolist())
