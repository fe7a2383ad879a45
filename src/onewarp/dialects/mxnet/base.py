"""What makes an operator an MXNet augmenter: it can be called on arrays, and it has `dumps`."""

import copy
import dataclasses
import json
import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, dataclass_transform

import numpy as np

from ...errors import TargetError
from ...ops import Operator, Rng
from ...sample import Sample
from ..common.geometry import stretched
from .calling import call_with_seed, is_mxnets
from .labels import CLASS_FRACTIONS, EXTRAS, from_table, to_table

Kind = TypeVar("Kind", bound=type)


class _Remembering:
    def __init__(self, **kwargs: Any) -> None:
        self._kwargs = kwargs

    def dumps(self) -> Any:
        return _leaf(self, self._kwargs)


class Augmenter(_Remembering):
    """Subclass it as in MXNet: `__call__(src)` takes and returns an image, as a NumPy array.
    Boxes stay the same fractions of it."""

    def __call__(self, src: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method __call__(src)")


class DetAugmenter(_Remembering):
    """Subclass it as in MXNet: `__call__(src, label)` takes and returns an image and its table,
    as NumPy arrays. Such a step decodes and copies the image; an `Operator` does neither."""

    def __call__(self, src: Any, label: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method __call__(src, label)")


@dataclass_transform(frozen_default=True, field_specifiers=(dataclasses.field,))
def augmenter(kind: Kind) -> Kind:
    """A dataclass like any operator's, except that its arguments can be set later, as MXNet's."""
    dataclass(frozen=True)(kind)
    kind.__setattr__ = _set_checked  # type: ignore[method-assign, assignment]
    return kind


def _set_checked(self: Operator, name: str, value: Any) -> None:
    changed = copy.copy(self)
    vars(changed)[name] = value
    arguments = {field.name for field in dataclasses.fields(self) if field.init}
    if name in arguments and arguments <= vars(self).keys():
        changed.__post_init__()
    vars(self).update(vars(changed))


class _Dumped(Operator):
    def dumps(self) -> Any:
        """A JSON string for a leaf, and a list of its members' dumps for a container."""
        names = [field.name for field in dataclasses.fields(self) if not field.kw_only]
        return _leaf(self, {name: getattr(self, name) for name in names})


class _ImageAugmenter(_Dumped, Augmenter):
    """Besides a `Sample`, it takes an image, and then draws from Python's `random`."""

    def __call__(self, sample: Any, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        if isinstance(sample, np.ndarray):
            return super().__call__(Sample(sample), random.getrandbits(63)).image
        return super().__call__(sample, *arguments, **keywords)


class _DetectionAugmenter(_Dumped, DetAugmenter):
    """Besides a `Sample`, it takes an image and its table."""

    def __call__(self, sample: Any, *arguments: Any, **keywords: Any) -> Any:  # type: ignore[override]
        if isinstance(sample, np.ndarray):
            given = from_table(sample, *arguments, **keywords)
            result = super().__call__(given, random.getrandbits(63))
            return result.image, to_table(result)
        return super().__call__(sample, *arguments, **keywords)


@dataclass(frozen=True)
class _OnArrays(Operator):
    """A user's `DetAugmenter`, or a function like one, as a step."""

    augmenter: Any

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        known = {"boxes", "labels", "weights", "crowd", "visible", EXTRAS, CLASS_FRACTIONS}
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
        arrays = sample.image.copy(), to_table(sample)
        made = from_table(*call_with_seed(self.augmenter, rng.bits(), *arrays))
        # It counts as mixing, since nothing is known of the way back to the source.
        return sample.with_parts(picture=made.picture, objects=made.objects).overlay()

    def dumps(self) -> Any:
        return _dump(self.augmenter)


@dataclass(frozen=True)
class _OnImage(_ImageAugmenter):
    """A user's `Augmenter` as a step."""

    augmenter: Any

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.through(partial(self.run, rng.bits()))

    def run(self, seed: int, sample: Sample) -> Sample:
        (image,) = call_with_seed(self.augmenter, seed, sample.image.copy())
        peak = sample.picture.peak if image.dtype.kind == "f" else None
        picture = Sample(image, peak=peak).picture
        if picture.size != sample.size:
            sample = stretched(sample, picture.size)
        return sample.with_parts(picture=picture)

    def dumps(self) -> Any:
        return _dump(self.augmenter)


def as_operator(member: Any) -> Any:
    """A user's `__call__` is what must run, also in a subclass of one of these augmenters."""
    if not callable(member) or isinstance(member, type):
        return member
    call: Callable[..., Any] = type(member).__call__
    if call in (_ImageAugmenter.__call__, _DetectionAugmenter.__call__):
        return member
    if isinstance(member, Augmenter) or is_mxnets(member, "Augmenter"):
        return _OnImage(member)
    if isinstance(member, Operator) and not isinstance(member, DetAugmenter):
        return member
    return _OnArrays(member)


def _dump(member: Any) -> Any:
    if not hasattr(member, "dumps"):
        raise ValueError(f"MXNet has no {type(member).__name__}; use Pipeline.save")
    return member.dumps()


def container_dump(container: Operator, members: Any) -> list[Any]:
    inner = [*map(_dump, members)] if isinstance(members, tuple | list) else _dump(members)
    return [type(container).__name__.lower(), inner]


def _leaf(augmenter: Any, arguments: dict[str, Any]) -> str:
    name = type(augmenter).__name__.lower()
    return json.dumps([name, arguments], default=lambda array: array.tolist())
