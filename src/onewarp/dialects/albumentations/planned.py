"""The bases of our transforms: dataclasses with albumentations' arguments, which only plan.

`draw` gives a call's random values, under albumentations' names where it has the like, and `plan`
or `paint` carries them out on each target.
"""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any, ClassVar, dataclass_transform

import numpy as np

from ...pipeline import Operator, Rng
from ...pipeline.arguments import number
from ...pipeline.fields import check_fields
from ...pipeline.generator import Generator
from ...sample import Sample
from .arguments import BORDERS, FILTERS
from .base import BasicTransform, DualTransform, ImageOnlyTransform, Params
from .foreign import Foreign, real_class
from .frame import Frame, Style
from .targets import Targets

ON_ARRAYS = (
    "apply", "apply_to_mask", "apply_to_masks", "apply_to_bboxes", "apply_to_keypoints",
    "get_params", "get_params_dependent_on_data",
)  # fmt: skip


@dataclass_transform(eq_default=False)
class Planned(BasicTransform):
    """A user's subclass that overrides a method on arrays is run on arrays, as theirs would be."""

    _plans = True
    _overridden: ClassVar[bool] = False
    _saves_too: ClassVar[tuple[str, ...]] = ()  # what albumentations saves besides the arguments
    _stand_in: Foreign | None = None

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if not cls.__module__.startswith(__package__):
            cls._overridden |= any(name in vars(cls) for name in ON_ARRAYS)
        elif "p" in inspect.get_annotations(cls):
            dataclasses.dataclass(eq=False, repr=False)(cls)
            cls.__init__ = _lenient(cls.__init__)  # type: ignore[method-assign]

    def __post_init__(self) -> None:
        check_fields(self)
        try:
            number(0, 1)(self.p)
            self.check()
        except ValueError as error:
            raise ValueError(f"{self!r}: {error}") from None
        if setting := self.rare_setting():
            real = real_class(type(self).__name__, f"{type(self).__name__}({setting})")
            self._stand_in = Foreign(real(**self.get_transform_init_args(), p=1))

    def check(self) -> None:
        """Raise a ValueError for arguments that do not go together."""

    def rare_setting(self) -> str | None:
        """An argument for which only albumentations itself has the code."""
        return None

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {}

    def _plan(self, targets: Targets, params: Params) -> None:
        raise NotImplementedError

    def _draw(self, targets: Targets, rng: Generator) -> Params:
        if self._stand_in:
            return self._stand_in._draw(targets, rng)
        if self._overridden:
            return super()._draw(targets, rng)
        sample = targets.images()[0].sample
        channels = () if sample.output_format.flat else (sample.picture.channels,)
        return {"shape": (*sample.size, *channels), **self.draw(targets, rng)}

    def _carry_out(self, targets: Targets, params: Params) -> None:
        if self._stand_in:
            self._stand_in._carry_out(targets, params)
        elif self._overridden:
            super()._carry_out(targets, params)
        else:
            self._plan(targets, params)

    @property
    def _moves_labels(self) -> bool:
        return super()._moves_labels and (self._overridden or bool(self._stand_in))

    def get_params_dependent_on_data(self, params: Params, data: dict[str, Any]) -> Params:
        drawn = self.draw(Targets(dict(data), {}), Generator(self.py_random.getrandbits(63)))
        return {**drawn, **params}

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> Any:
        return self._alone("image", img, params)

    def _alone(self, kind: str, target: np.ndarray, params: Params) -> np.ndarray:
        data = {kind: target}
        if kind != "image":
            data["image"] = np.zeros(params["shape"], np.uint8)
        targets = Targets(data, {})
        self._plan(targets, params)
        return targets.arrays()[kind]

    def get_transform_init_args_names(self) -> tuple[str, ...]:
        names = inspect.signature(type(self)).parameters
        return tuple(name for name in names if name != "p")


def _lenient(init: Callable[..., None]) -> Callable[..., None]:
    known = inspect.signature(init).parameters

    @functools.wraps(init)
    def lenient(self: Planned, *args: Any, **keywords: Any) -> None:
        init(self, *args, **{name: value for name, value in keywords.items() if name in known})
        self._ignore({name: value for name, value in keywords.items() if name not in known})

    return lenient


class Spatial(Planned, DualTransform):
    """One that reaches labels. Those that lack one of these arguments get its default."""

    def plan(self, frame: Frame, params: Params) -> None:
        raise NotImplementedError

    def _plan(self, targets: Targets, params: Params) -> None:
        for frame in targets.frames():
            self.plan(frame, params)

    @property
    def style(self) -> Style:
        given = vars(self)
        return Style(
            FILTERS[given.get("interpolation", 1)],
            BORDERS[given.get("border_mode", 0)],
            given.get("fill", 0),
            given.get("fill_mask") or 0,
        )

    def apply_to_mask(self, mask: np.ndarray, *args: Any, **params: Any) -> Any:
        return self._alone("mask", mask, params)

    def apply_to_bboxes(self, bboxes: np.ndarray, *args: Any, **params: Any) -> Any:
        return self._alone("bboxes", bboxes, params)

    def apply_to_keypoints(self, keypoints: np.ndarray, *args: Any, **params: Any) -> Any:
        return self._alone("keypoints", keypoints, params)


class Pixel(Planned, ImageOnlyTransform):
    """One that changes only images."""

    def paint(self, sample: Sample, params: Params) -> Sample:
        raise NotImplementedError

    def _plan(self, targets: Targets, params: Params) -> None:
        for frame in targets.images():
            frame.sample = self.paint(_ranged(frame.sample), params)


class Native(Pixel):
    """One that is an operator of ours under other names. That makes its own draws, from a seed."""

    def operator(self) -> Operator:
        raise NotImplementedError

    def check(self) -> None:
        if not self.rare_setting():
            self.operator()

    @functools.cached_property
    def _operator(self) -> Operator:
        return self.operator()

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "params":
            vars(self).pop("_operator", None)
        super().__setattr__(name, value)

    def draw(self, on: Targets, rng: Generator) -> Params:
        return {"seed": rng.bits()}

    def paint(self, sample: Sample, params: Params) -> Sample:
        return seeded(self._operator, sample, params["seed"])


def seeded(op: Operator, sample: Sample, seed: int) -> Sample:
    return Rng.start(seed, 0, 0, None, None).run(op, sample)


def _ranged(sample: Sample) -> Sample:
    """albumentations takes any float image for one within 0..1, even after `Normalize`."""
    return sample if sample.picture.peak else sample.cast(sample.picture.dtype, 1.0)
