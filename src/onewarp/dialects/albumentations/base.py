"""The base classes, which a user's own transforms subclass as they would albumentations'."""

import copy
import functools
import inspect
import random
import sys
import warnings
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np

from ...pipeline import fresh_seed, make_key
from ...pipeline.generator import Generator
from ...sample import Sample
from .masks import MaskUse
from .targets import KINDS, SampleTargets, Targets

Params = dict[str, Any]
NAME = "__class_fullname__"
VERSION = "2.0.8"
# The arguments with which a transform writes or reads a mask's values, unless they are 0 or None.
ON_MASK_VALUES = (
    "fill_mask", "mask_drop_value", "ignore_values", "mask_indices", "max_objects", "operation",
)  # fmt: skip
CLASSES: dict[str, type["Node"]] = {}  # by the names that saved pipelines have for them


class Node:
    """A transform, or a container of them."""

    stands_in_for = "albumentations"
    p: float
    seed: int | None = None
    _calls = 0
    _additional_targets: Mapping[str, str] = {}

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        CLASSES[cls.get_class_fullname()] = cls

    def _run(self, targets: Targets, rng: Generator, forced: bool = False) -> None:
        raise NotImplementedError

    def _run_alone(self, targets: Targets, rng: Generator, forced: bool) -> None:
        """What `__call__` does, which a user's subclass may wrap."""
        self._run(targets, rng, forced)

    def _leaves(self) -> list["BasicTransform"]:
        raise NotImplementedError

    def to_dict_private(self) -> dict[str, Any]:
        raise NotImplementedError

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        """Outside a `Compose`, boxes and keypoints are in the inner format."""
        refuse_positions(args)
        targets = Targets(data, self._additional_targets, mask_use=use_of_masks(self))
        self._run_alone(targets, self._generator(), force_apply)
        return targets.arrays()

    def _generator(self) -> Generator:
        """With a seed, the workers of a `DataLoader` still differ from each other."""
        if self.seed is None:
            return Generator(fresh_seed())
        loading = sys.modules.get("torch.utils.data")
        worker = loading.get_worker_info() if loading else None
        self._calls += 1
        return Generator(make_key(self.seed, worker.seed if worker else 0, self._calls))

    def set_random_seed(self, seed: int | None) -> None:
        self.seed, self._calls = seed, 0

    def add_targets(self, additional_targets: Mapping[str, str] | None) -> None:
        for name, kind in (additional_targets or {}).items():
            if kind not in KINDS or self._additional_targets.get(name, kind) != kind:
                raise ValueError(f"the target {name!r} cannot be {kind!r}; it is one of {[*KINDS]}")
            self._additional_targets = {**self._additional_targets, name: kind}

    @property
    def additional_targets(self) -> Mapping[str, str]:
        return self._additional_targets

    @classmethod
    def get_class_fullname(cls) -> str:
        ours = cls.__module__.startswith(__package__)
        return cls.__name__ if ours else f"{cls.__module__}.{cls.__name__}"

    def to_dict(self, on_not_implemented_error: str = "raise") -> dict[str, Any]:
        return {"__version__": VERSION, "transform": self.to_dict_private()}


class BasicTransform(Node):
    """Each target passes through its `apply` method, as arrays, with the same `params`."""

    params: Params = {}  # those of its last call
    invalid_args: tuple[str, ...] = ()
    _planar: ClassVar[bool] = False  # whether it would like its images to lie in memory as CHW
    _plans: ClassVar[bool] = False  # whether it is one of ours, which need no arrays
    _key: int | None = None

    def __init__(self, p: float = 0.5, **unknown: Any) -> None:
        self.p = p
        self._ignore(unknown)

    def _ignore(self, unknown: dict[str, Any]) -> None:
        """albumentations only warns, and programs for its older versions rely on that."""
        strict, self.invalid_args = unknown.pop("strict", False), tuple(unknown)
        if unknown:
            message = self._invalid_message()
            if strict:
                raise ValueError(message)
            warnings.warn(message, stacklevel=3)

    def _invalid_message(self) -> str:
        names = ", ".join(self.invalid_args)
        return f"Argument(s) '{names}' are not valid for transform {type(self).__name__}"

    # What a subclass writes

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> Any:
        raise NotImplementedError(
            f"{type(self).__name__} needs a method apply(self, img, **params)"
        )

    def apply_to_images(self, images: Any, *args: Any, **params: Any) -> Any:
        return np.stack([self.apply(image, **params) for image in images])

    def get_params(self) -> Params:
        return {}

    def get_params_dependent_on_data(self, params: Params, data: dict[str, Any]) -> Params:
        return params

    @property
    def targets(self) -> dict[str, Callable[..., Any]]:
        return {"image": self.apply, "images": self.apply_to_images}

    @property
    def targets_as_params(self) -> list[str]:
        return []

    def get_transform_init_args_names(self) -> tuple[str, ...]:
        names: list[str] = []
        for kind in type(self).__mro__:
            if "__init__" in vars(kind):
                names += inspect.signature(vars(kind)["__init__"]).parameters
        return tuple(name for name in dict.fromkeys(names) if name not in ("self", "p"))

    # Its random numbers, which are seeded anew in each call

    @functools.cached_property
    def py_random(self) -> random.Random:
        return random.Random(self._key)

    @functools.cached_property
    def random_generator(self) -> np.random.Generator:
        return np.random.default_rng(self._key)

    def set_random_seed(self, seed: int | None) -> None:
        super().set_random_seed(seed)
        self._reseed(seed)

    def _reseed(self, key: int | None) -> None:
        self._key = key
        for name in "py_random", "random_generator":
            vars(self).pop(name, None)

    # Running

    def _run(self, targets: Targets, rng: Generator, forced: bool = False) -> None:
        if type(self).__call__ is Node.__call__:
            self._run_alone(targets, rng, forced)
        elif isinstance(targets, SampleTargets):
            raise ValueError(f"{self!r} has a __call__ of its own, so it runs only in a Compose")
        else:
            self.set_random_seed(rng.bits())
            self.add_targets(targets.additional)
            targets.update(self(force_apply=forced, **targets.arrays()), moved=True)

    def _run_alone(self, targets: Targets, rng: Generator, forced: bool) -> None:
        if self.p <= 0 or not (forced or self.p >= 1 or rng.chance(self.p)):
            return
        self.params = params = self._draw(targets, rng)
        targets.log.append((self, params))
        self._carry_out(targets, params)

    def _draw(self, targets: Targets, rng: Generator) -> Params:
        if isinstance(targets, SampleTargets):
            return {"seed": rng.bits()}
        self._reseed(rng.bits())
        data = self._arrays(targets)
        self._need_targets(data)
        first = targets.parts(targets.named("image", "images")[0])[0]
        params = {**self.get_params(), "shape": tuple(first.shape)}
        for name in "interpolation", "fill", "fill_mask":
            if hasattr(self, name):
                params[name] = getattr(self, name)
        return {**params, **self.get_params_dependent_on_data(params=params, data=data)}

    def _carry_out(self, targets: Targets, params: Params) -> None:
        if isinstance(targets, SampleTargets):
            (frame,) = targets.frames()
            frame.sample = frame.sample.filter(functools.partial(self._filter, params["seed"]))
            return
        data, functions = dict(self._arrays(targets)), self.targets
        for name, value in data.items():
            kind = targets.kinds.get(name, name)
            if kind not in functions or value is None:
                continue
            if kind in ("images", "masks") and isinstance(value, list | tuple):
                data[name] = list(functions[kind](np.stack(value), **params)) if value else value
            else:
                data[name] = functions[kind](value, **params)
        targets.update(data, moved=isinstance(self, DualTransform))

    def _arrays(self, targets: Targets) -> dict[str, Any]:
        return targets.arrays(self._planar)

    def _need_targets(self, data: Mapping[str, Any]) -> None:
        if missing := [name for name in self.targets_as_params if name not in data]:
            raise ValueError(f"{type(self).__name__} needs the argument `{missing[0]}`")

    def _filter(self, seed: int, image: np.ndarray) -> np.ndarray:
        """In a translated pipeline it runs when the image is rendered."""
        own = copy.copy(self)
        own.set_random_seed(seed)
        result = np.atleast_3d(own(image=image, force_apply=True)["image"])
        if (result.shape, result.dtype) != (image.shape, image.dtype):
            raise ValueError(f"in a pipeline, {self!r} must keep the image's shape and type")
        return result

    def _leaves(self) -> list["BasicTransform"]:
        return [self]

    @property
    def _moves_labels(self) -> bool:
        """Whether it would have to be given labels as arrays."""
        return isinstance(self, DualTransform)

    def get_applied_params(self) -> Params:
        return self.params

    # Saving

    def get_transform_init_args(self) -> dict[str, Any]:
        names = self.get_transform_init_args_names()
        return {name: getattr(self, name) for name in names if hasattr(self, name)}

    def to_dict_private(self) -> dict[str, Any]:
        return {NAME: self.get_class_fullname(), "p": self.p, **self.get_transform_init_args()}

    def __repr__(self) -> str:
        arguments = {"p": self.p, **self.get_transform_init_args()}
        return f"{type(self).__name__}({shown(arguments)})"


class ImageOnlyTransform(BasicTransform):
    """Subclass it and write `apply(self, img, **params)`."""


class DualTransform(BasicTransform):
    """Subclass it and write `apply`, and `apply_to_bboxes` or `apply_to_keypoints` as needed."""

    def apply_to_mask(self, mask: np.ndarray, *args: Any, **params: Any) -> Any:
        return self.apply(mask, *args, **params)

    def apply_to_masks(self, masks: Any, *args: Any, **params: Any) -> Any:
        return np.stack([self.apply_to_mask(mask, **params) for mask in masks])

    def apply_to_bboxes(self, bboxes: np.ndarray, *args: Any, **params: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method apply_to_bboxes")

    def apply_to_keypoints(self, keypoints: np.ndarray, *args: Any, **params: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method apply_to_keypoints")

    @property
    def targets(self) -> dict[str, Callable[..., Any]]:
        masks = {"mask": self.apply_to_mask, "masks": self.apply_to_masks}
        labels = {"bboxes": self.apply_to_bboxes, "keypoints": self.apply_to_keypoints}
        return {**super().targets, **masks, **labels}


class Lambda(DualTransform):
    """A function `(target, **params)` for each kind of target. It is saved by its `name`."""

    def __init__(
        self,
        image: Callable[..., Any] | None = None,
        mask: Callable[..., Any] | None = None,
        keypoints: Callable[..., Any] | None = None,
        bboxes: Callable[..., Any] | None = None,
        name: str | None = None,
        p: float = 1.0,
        **unknown: Any,
    ) -> None:
        super().__init__(p, **unknown)
        given = {"image": image, "mask": mask, "keypoints": keypoints, "bboxes": bboxes}
        self.name = name
        self.custom_apply_fns = {kind: given[kind] or _unchanged for kind in given}

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> Any:
        return self.custom_apply_fns["image"](img, **params)

    def apply_to_mask(self, mask: np.ndarray, *args: Any, **params: Any) -> Any:
        return self.custom_apply_fns["mask"](mask, **params)

    @property
    def targets(self) -> dict[str, Callable[..., Any]]:
        return {**super().targets, **self.custom_apply_fns}

    @property
    def _moves_labels(self) -> bool:
        others = ("mask", "keypoints", "bboxes")
        return any(self.custom_apply_fns[kind] is not _unchanged for kind in others)

    def to_dict_private(self) -> dict[str, Any]:
        if self.name is None:
            raise ValueError(
                "a Lambda is saved by its name; give it one, as in Lambda(name='mine')"
            )
        return {NAME: self.get_class_fullname(), "__name__": self.name}


def _unchanged(target: Any, **params: Any) -> Any:
    return target


def use_of_masks(node: Node) -> MaskUse:
    use: MaskUse = "moved"
    for arguments in (vars(leaf) for leaf in node._leaves() if leaf._plans):
        if arguments.get("mask_interpolation", 0) not in (0, 6):  # OpenCV's two kinds of nearest
            return "smooth"
        if any(map(arguments.get, ON_MASK_VALUES)):
            use = "values"
    return use


def refuse_positions(args: tuple[Any, ...]) -> None:
    if args:
        hint = "; for a Sample, use onewarp.translate" if isinstance(args[0], Sample) else ""
        raise KeyError(f"pass targets by their names, as in transform(image=image){hint}")


def shown(arguments: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in arguments.items())
