"""A `Compose`, live or saved, as a pipeline of ours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from ...pipeline import Operator, Pipeline, Rng
from ...pipeline.fields import Converted
from ...pipeline.plain import split_step
from ...sample import Sample
from ..config import Config
from . import saving
from .base import NAME, Node
from .compose import Compose
from .foreign import is_real
from .geometry import NoOp
from .labels import CHECKED, BboxParams
from .targets import SampleTargets


def _as_transform(value: Any) -> Node:
    node = saving.restored(value, {}) if isinstance(value, Mapping) else saving.adopted(value)
    for leaf in node._leaves():
        if leaf._moves_labels:
            raise ValueError(
                f"{leaf!r} moves labels as arrays, so it runs only in a Compose; for a pipeline, "
                "write it as an Operator"
            )
    return node


def _as_limits(value: Any) -> BboxParams:
    return BboxParams(**value) if isinstance(value, Mapping) else value


@dataclass(frozen=True, eq=False)
class Transform(Operator):
    """One transform or container, after which boxes are filtered as `bbox_params` say."""

    transform: Annotated[Any, Converted(_as_transform)]
    bbox_params: Annotated[Any, Converted(_as_limits)] = None

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        limits = self.bbox_params
        targets = SampleTargets(limits.marked(sample) if limits else sample, limits)
        self.transform._run(targets, rng)
        targets.check(last=True)
        result = targets.sample
        for name, map in sample.maps.items():  # `fill_mask` is for this step alone
            if result.maps[name].fill != map.fill:
                result = result.with_map_fill(name, map.fill)
        return result.replace(**{CHECKED: None}) if CHECKED in result else result

    def arguments(self) -> dict[str, Any]:
        given = super().arguments()
        for name in given.keys() & {"transform", "bbox_params"}:
            given[name] = saving.plain(given[name].to_dict_private())
        return given

    def __repr__(self) -> str:
        return repr(self.transform)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transform) and self._described() == other._described()

    def __hash__(self) -> int:
        return hash(self._described())

    def _described(self) -> tuple[Any, ...]:
        """Lists and tuples are alike, since a file does not tell them apart."""
        text = repr((self.transform, self.bbox_params))
        return text.translate(str.maketrans("[]", "()", ",")), self.p, self.epochs


def translate(steps: Any) -> Pipeline:
    """From a `Compose` of albumentations or of ours, what `to_dict` gives for one, or a list of
    transforms, each of which may be `{name: arguments}`."""
    if isinstance(steps, Mapping) and "transform" in steps:
        steps = saving.from_dict(steps)
    if isinstance(steps, Sequence) and not is_real(steps):
        return Pipeline([_step(step) for step in steps])
    compose = saving.adopted(steps)
    if not isinstance(compose, Compose):
        return Pipeline([Transform(compose)])
    limits = compose.bbox_params if compose.bbox_params and compose.bbox_params.filters else None
    each = limits if limits and limits.check_each_transform else None
    ops = [Transform(transform, each) for transform in compose]
    if limits and not each:
        ops.append(Transform(NoOp(), limits))
    return Pipeline(ops, p=compose.p)


def _step(step: Any) -> Operator:
    if isinstance(step, Operator):
        return step
    if isinstance(step, str) or (isinstance(step, Mapping) and NAME not in step):
        name, arguments = split_step(step)
        step = {NAME: name, **arguments}
    return Transform(step)


def load(path: Path, split: str, root: Path | None) -> Config:
    """A file holds one pipeline, and gives it for any split."""
    pipeline = translate(saving.load(path))
    return Config(path, "albumentations", pipeline, options={"train": split == "train"})
