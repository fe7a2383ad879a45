"""`Compose`, and the containers that choose among transforms."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from ...pipeline.generator import Generator
from .base import NAME, BasicTransform, DualTransform, Node, refuse_positions, shown, use_of_masks
from .foreign import is_real
from .labels import BboxParams, KeypointParams
from .saving import adopted, restored
from .targets import IMAGES, MASKS, Targets

Format = TypeVar("Format", BboxParams, KeypointParams)


class BaseCompose(Node):
    """Its members run in turn."""

    _saved: tuple[str, ...] = ()

    def __init__(self, transforms: Sequence[Any], p: float) -> None:
        alone = isinstance(transforms, Node) or is_real(transforms)
        self.transforms = [adopted(each) for each in ([transforms] if alone else transforms)]
        self.p = p

    def _run(self, targets: Targets, rng: Generator, forced: bool = False) -> None:
        if forced or self.p >= 1 or rng.chance(self.p):
            self._run_members(targets, rng)

    def _run_members(self, targets: Targets, rng: Generator) -> None:
        for transform in self._chosen(rng):
            transform._run(targets, rng)
            targets.check()

    def _chosen(self, rng: Generator) -> Sequence[Node]:
        return self.transforms

    def _leaves(self) -> list[BasicTransform]:
        return [leaf for transform in self.transforms for leaf in transform._leaves()]

    def _arguments(self) -> dict[str, Any]:
        return {"p": self.p} | {name: getattr(self, name) for name in self._saved}

    def to_dict_private(self) -> dict[str, Any]:
        members = [transform.to_dict_private() for transform in self.transforms]
        return {NAME: self.get_class_fullname(), "transforms": members, **self._arguments()}

    def __iter__(self) -> Iterator[Node]:
        return iter(self.transforms)

    def __len__(self) -> int:
        return len(self.transforms)

    def __getitem__(self, place: Any) -> Any:
        return self.transforms[place]

    def __repr__(self) -> str:
        lines = "".join(f"\n{transform!r}," for transform in self.transforms).replace("\n", "\n  ")
        return f"{type(self).__name__}([{lines}\n], {shown(self._arguments())})"


class Sequential(BaseCompose):
    """Run all of `transforms`, with probability `p`."""

    def __init__(self, transforms: Sequence[Any], p: float = 0.5) -> None:
        super().__init__(transforms, p)


class OneOf(BaseCompose):
    """Run one of `transforms`. Their own `p` are its weights."""

    def __init__(self, transforms: Sequence[Any], p: float = 0.5) -> None:
        super().__init__(transforms, p)

    def _run_members(self, targets: Targets, rng: Generator) -> None:
        if any(weights := [transform.p for transform in self.transforms]):
            rng.choice(self.transforms, p=weights)._run(targets, rng, forced=True)


class OneOrOther(BaseCompose):
    """Run the first with probability `p`, and else the second."""

    def __init__(
        self,
        first: Any = None,
        second: Any = None,
        transforms: Sequence[Any] | None = None,
        p: float = 0.5,
    ) -> None:
        if transforms is None and (first is None or second is None):
            raise ValueError("OneOrOther takes a first and a second transform, or a list of both")
        super().__init__(transforms or [first, second], p)

    def _run(self, targets: Targets, rng: Generator, forced: bool = False) -> None:
        self.transforms[0 if rng.chance(self.p) else -1]._run(targets, rng, forced=True)


class SomeOf(BaseCompose):
    """Choose `n` of `transforms` evenly, and run each with its own `p`, in the list's order."""

    _saved = "n", "replace"

    def __init__(
        self, transforms: Sequence[Any], n: int = 1, replace: bool = False, p: float = 1
    ) -> None:
        super().__init__(transforms, p)
        self.n, self.replace = n if replace else min(n, len(self.transforms)), replace

    def _run(self, targets: Targets, rng: Generator, forced: bool = False) -> None:
        super()._run(targets, rng)  # albumentations never forces it

    def _chosen(self, rng: Generator) -> Sequence[Node]:
        return [self.transforms[place] for place in sorted(self._places(rng))]

    def _places(self, rng: Generator) -> list[int]:
        if self.replace:
            return [rng.integers(len(self)) for _ in range(self.n)]
        return rng.permutation(len(self))[: self.n]


class RandomOrder(SomeOf):
    """`SomeOf`, in the order in which they were chosen."""

    def _chosen(self, rng: Generator) -> Sequence[Node]:
        return [self.transforms[place] for place in self._places(rng)]


class SelectiveChannelTransform(BaseCompose):
    """Run pixel transforms on some `channels` of the image."""

    _saved = ("channels",)

    def __init__(
        self, transforms: Sequence[Any], channels: Sequence[int] = (0, 1, 2), p: float = 1.0
    ) -> None:
        super().__init__(transforms, p)
        self.channels = channels

    def _run_members(self, targets: Targets, rng: Generator) -> None:
        frame = targets.images()[0]
        frame.sample = frame.sample.filter(partial(self._on_channels, rng.bits()))

    def _on_channels(self, seed: int, image: np.ndarray) -> np.ndarray:
        channels = list(self.channels)
        targets = Targets({"image": np.ascontiguousarray(image[..., channels])}, {})
        super()._run_members(targets, Generator(seed))
        image[..., channels] = np.atleast_3d(targets.arrays()["image"])
        return image


class Compose(BaseCompose):
    """Run `transforms` on `image=`, `mask=`, `masks=`, `bboxes=` and `keypoints=`, and return them
    in a dictionary with whatever else was passed.

    Without a `seed`, the draws follow PyTorch's generator or Python's, as a pipeline's do.
    """

    def __init__(
        self,
        transforms: Sequence[Any],
        bbox_params: BboxParams | Mapping[str, Any] | None = None,
        keypoint_params: KeypointParams | Mapping[str, Any] | None = None,
        additional_targets: Mapping[str, str] | None = None,
        p: float = 1.0,
        is_check_shapes: bool = True,
        strict: bool = False,
        mask_interpolation: int | None = None,
        seed: int | None = None,
        save_applied_params: bool = False,
    ) -> None:
        super().__init__(transforms, p)
        self.bbox_params = _as_format(BboxParams, bbox_params)
        self.keypoint_params = _as_format(KeypointParams, keypoint_params)
        self.is_check_shapes, self.strict, self.seed = is_check_shapes, strict, seed
        self.mask_interpolation, self.save_applied_params = mask_interpolation, save_applied_params
        self.add_targets(additional_targets)
        for leaf in self._leaves():
            if strict and leaf.invalid_args:
                raise ValueError(leaf._invalid_message())
            if mask_interpolation is not None and hasattr(leaf, "mask_interpolation"):
                leaf.mask_interpolation = mask_interpolation

    def __call__(self, *args: Any, force_apply: bool = False, **data: Any) -> dict[str, Any]:
        refuse_positions(args)
        targets, rng = self._targets(data), self._generator()
        if force_apply or self.p >= 1 or rng.chance(self.p):
            targets.pack()
            self._run_members(targets, rng)
            data = targets.unpack()
        return self._reported(data, targets)

    def _reported(self, data: dict[str, Any], targets: Targets) -> dict[str, Any]:
        if self.save_applied_params:
            data["applied_transforms"] = [(type(t).__name__, dict(p)) for t, p in targets.log]
        return data

    def _targets(self, data: dict[str, Any]) -> Targets:
        targets = Targets(data, self._additional_targets, self.bbox_params, self.keypoint_params)
        if targets.named(*MASKS):
            targets.mask_use = use_of_masks(self)
        for name in data.keys() - targets.kinds.keys():
            if data[name] is not None and (self.strict or name in ("volumes", "masks3d")):
                self._check_known(name)
        for kind, params in ("bboxes", self.bbox_params), ("keypoints", self.keypoint_params):
            if params is None:
                for name in targets.named(kind):
                    self._check_unformatted(name, kind, data[name])
        sizes = {}
        for name in targets.named(*IMAGES, *MASKS):
            for first in targets.parts(name)[:1]:
                if not isinstance(first, np.ndarray):
                    raise TypeError(f"`{name}` must be a NumPy array; got {type(first).__name__}")
                sizes[name] = first.shape[:2]
        if self.is_check_shapes and len(set(sizes.values())) > 1:
            raise ValueError(
                f"the targets differ in height or width: {sizes}. If they should, pass "
                "Compose(is_check_shapes=False)"
            )
        return targets

    def _check_unformatted(self, name: str, kind: str, value: Any) -> None:
        """Only an array can be in the inner format."""
        inner = isinstance(value, np.ndarray) and not self.strict
        if inner and kind == "bboxes" and len(value):
            inner = value[:, :4].max() <= 1.001
        if not inner and len(value) and any(isinstance(t, DualTransform) for t in self._leaves()):
            argument = "bbox_params" if kind == "bboxes" else "keypoint_params"
            raise ValueError(f"Compose needs {argument} to know the format of `{name}`")

    def _check_known(self, name: str) -> None:
        known = ["labels"] if self.bbox_params or self.keypoint_params else []
        for params in self.bbox_params, self.keypoint_params:
            known += (params and params.label_fields) or ()
        for leaf in self._leaves():
            known += leaf.targets_as_params
        if name not in known:
            raise ValueError(f"`{name}` is not a target that this Compose can transform")

    def _arguments(self) -> dict[str, Any]:
        return {
            **super()._arguments(),
            "bbox_params": self.bbox_params and self.bbox_params.to_dict_private(),
            "keypoint_params": self.keypoint_params and self.keypoint_params.to_dict_private(),
            "additional_targets": dict(self._additional_targets),
            "is_check_shapes": self.is_check_shapes,
        }


class ReplayCompose(Compose):
    """A `Compose` that adds what it did to its result, for `ReplayCompose.replay`."""

    _saved = ("save_key",)

    def __init__(
        self,
        transforms: Sequence[Any],
        bbox_params: BboxParams | Mapping[str, Any] | None = None,
        keypoint_params: KeypointParams | Mapping[str, Any] | None = None,
        additional_targets: Mapping[str, str] | None = None,
        p: float = 1.0,
        is_check_shapes: bool = True,
        save_key: str = "replay",
    ) -> None:
        formats = bbox_params, keypoint_params
        super().__init__(transforms, *formats, additional_targets, p, is_check_shapes)
        self.save_key = save_key

    def _reported(self, data: dict[str, Any], targets: Targets) -> dict[str, Any]:
        """`order` lists the runs, since a transform can run twice or out of turn."""
        if any(isinstance(node, SelectiveChannelTransform) for node in _nodes(self)):
            raise ValueError("a SelectiveChannelTransform cannot be replayed")
        leaves, saved = self._leaves(), self.to_dict_private()
        _mark_applied(self, saved, {id(leaf): params for leaf, params in targets.log})
        saved["order"] = [(leaves.index(leaf), params) for leaf, params in targets.log]
        return {**data, self.save_key: saved}

    @staticmethod
    def replay(saved_augmentations: Mapping[str, Any], **data: Any) -> dict[str, Any]:
        """Do to other targets what the result that holds `saved_augmentations` had done to it."""
        compose = restored(saved_augmentations, {})
        if not isinstance(compose, ReplayCompose) or "order" not in saved_augmentations:
            raise ValueError('replay takes the "replay" of a result of this ReplayCompose class')
        targets, leaves = compose._targets(data), compose._leaves()
        targets.pack()
        for place, params in saved_augmentations["order"]:
            leaves[place]._carry_out(targets, params)
            targets.check()
        return {**targets.unpack(), compose.save_key: saved_augmentations}


def _nodes(node: Node) -> Iterator[Node]:
    yield node
    if isinstance(node, BaseCompose):
        for member in node.transforms:
            yield from _nodes(member)


def _mark_applied(node: Node, saved: dict[str, Any], ran: Mapping[int, Any]) -> None:
    saved["params"], saved["applied"] = ran.get(id(node)), id(node) in ran
    if isinstance(node, BaseCompose):
        for member, inner in zip(node.transforms, saved["transforms"], strict=True):
            _mark_applied(member, inner, ran)
            saved["applied"] |= inner["applied"]


def _as_format(kind: type[Format], given: Any) -> Format | None:
    """From a mapping, or from albumentations' class of the same name."""
    if not given or isinstance(given, kind):
        return given or None
    if is_real(given):
        names = inspect.signature(kind).parameters
        given = {name: getattr(given, name) for name in names if hasattr(given, name)}
    if not isinstance(given, Mapping):
        raise ValueError(f"a {kind.__name__} or a dictionary was expected; got {given!r}")
    return kind(**given)
