"""Augmenters by name, from `{name: arguments}`."""

from collections.abc import Mapping, Sequence
from functools import wraps
from typing import Any

from ...ops import Operator, Pipeline
from ..common.tables import factory_of
from ..steps import Factory, build
from . import builders, detection, image
from .base import as_operator


def translate(steps: Sequence[Any]) -> Pipeline:
    return Pipeline(_members(steps))


def _members(steps: Any) -> list[Operator]:
    """A step or a list of them. CreateDetAugmenter's list is spliced in."""
    listed = steps if isinstance(steps, Sequence) and not isinstance(steps, str) else [steps]
    ops = build("mxnet", STEPS, [*map(as_operator, listed)])
    return [inner for op in ops for inner in (op.ops if isinstance(op, _Spliced) else [op])]


class _Spliced(Pipeline):
    pass


def _borrow(augmenter: Mapping[str, Any]) -> Operator:
    members: Any = _members(augmenter)
    return detection.DetBorrowAug(members[0] if len(members) == 1 else members)


def _select(aug_list: Any, skip_prob: float = 0) -> Operator:
    return detection.DetRandomSelectAug(_members(aug_list), skip_prob)


def _shuffle(ts: Any) -> Operator:
    return image.RandomOrderAug(_members(ts))


@wraps(builders.CreateDetAugmenter)
def _create(**arguments: Any) -> Operator:
    return _Spliced(builders.CreateDetAugmenter(**arguments))


LEAVES: list[type[Operator]] = [
    detection.DetRandomCropAug,
    detection.DetRandomPadAug,
    image.ResizeAug,
    image.ForceResizeAug,
    image.CastAug,
    image.ColorJitterAug,
    image.BrightnessJitterAug,
    image.ContrastJitterAug,
    image.SaturationJitterAug,
    image.HueJitterAug,
    image.LightingAug,
    image.ColorNormalizeAug,
]
STEPS: dict[str, Factory] = {
    "DetBorrowAug": _borrow,
    "DetRandomSelectAug": _select,
    "RandomOrderAug": _shuffle,
    "CreateMultiRandCropAugmenter": builders.CreateMultiRandCropAugmenter,
    "CreateDetAugmenter": _create,
    "DetHorizontalFlipAug": lambda p: detection.DetHorizontalFlipAug(p),
    "RandomGrayAug": lambda p: image.RandomGrayAug(p),
    **{kind.__name__: factory_of(kind) for kind in LEAVES},
}
