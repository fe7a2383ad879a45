"""From a framework's `{name: arguments}` to operators, by way of that dialect's table."""

import dataclasses
import importlib
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ..errors import nearest
from ..ops import Operator
from ..pipeline.plain import split_step
from ..pipeline.values import declared_types

DIALECTS = (
    "paddle",
    "tensorflow",
    "mxnet",
    "mindspore",
    "paddlex",
    "ultralytics",
    "albumentations",
)


def module_of(system: str) -> Any:
    """What has a dialect's `translate` and `load`. albumentations has its own `load`."""
    name = "albumentations.config" if system == "albumentations" else system
    return importlib.import_module(f".{name}", __package__)


# Takes the framework's arguments as keywords. None is a step that has nothing to do here.
Factory = Callable[..., Operator | None]

_registered: dict[str, dict[str, Factory]] = {system: {} for system in DIALECTS}


def register(system: str, name: str, factory: Factory) -> None:
    """Have a dialect call `factory(**arguments)` for the step of this name, such as a target
    encoder of your model. An `Operator` class is such a factory."""
    if system not in DIALECTS:
        raise ValueError(f"no dialect is named {system!r}; {nearest(system, DIALECTS)}")
    if system == "albumentations":
        raise ValueError(
            "a subclass of its ImageOnlyTransform or DualTransform needs no registering"
        )
    _registered[system][name] = factory


def registered(system: str) -> Collection[str]:
    """The names that the user has registered."""
    return _registered[system].keys()


def build(
    system: str,
    table: Mapping[str, Factory],
    steps: Sequence[Any],
    left_out: Collection[str] = (),
    epochs: Mapping[str, range] | None = None,
) -> list[Operator]:
    """Steps named in `left_out` belong to the model: unless registered they go, with a warning.
    Those named in `epochs` run only then."""
    known = {**table, **_registered[system]}
    ops, skipped = [], []
    for place, step in enumerate([steps] if isinstance(steps, Mapping | str) else steps, 1):
        name, arguments = ("", {}) if isinstance(step, Operator) else split_step(step)
        if name in left_out and name not in known:
            skipped.append(name)
            continue
        try:
            op = step if isinstance(step, Operator) else _make(known, name, arguments)
            if op and epochs and name in epochs:
                op = dataclasses.replace(op, epochs=epochs[name])
            ops.append(op)
        except (TypeError, ValueError) as error:
            raise ValueError(f"step {place} ({name}): {error}") from error
    if skipped:
        warnings.warn(
            f"left out {', '.join(dict.fromkeys(skipped))}: target encoders run where ppdet is "
            f"installed. To run your own, call onewarp.register({system!r}, name, factory)",
            stacklevel=4,
        )
    return [op for op in ops if op is not None]


def _make(known: Mapping[str, Factory], name: str, arguments: Mapping[str, Any]) -> Operator | None:
    if name not in known:
        raise ValueError(f"there is no such step; {nearest(name, known)}")
    declared_types(known[name], arguments)  # which refuses an unknown one, and names the nearest
    return known[name](**arguments)
