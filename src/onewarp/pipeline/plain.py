"""Operators as plain data, `{name: arguments}`, and back."""

import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from . import registry
from .operator import Operator
from .values import as_declared, declared_types, leaves

Find = Callable[[str], Callable[..., Operator]]


def to_data(value: Any) -> Any:
    if isinstance(value, Operator):
        return {_saved_name(type(value)): to_data(value.arguments())}
    if isinstance(value, range):
        ends = {"start": value.start, "stop": value.stop}
        return ends if value.step == 1 else {**ends, "step": value.step}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [to_data(item) for item in value]
    if isinstance(value, Mapping):
        return {key: to_data(item) for key, item in value.items()}
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if value is None or isinstance(value, int | float):
        return value
    raise ValueError(
        f"{value!r} cannot be saved: a pipeline file holds only operators and plain values"
    )


def from_data(step: Any, find: Find = registry.find) -> Operator:
    name, arguments = split_step(step)
    make = find(name)
    try:
        hints = declared_types(make, arguments)
        values = as_declared(make, arguments)
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    for key, value in values.items():
        values[key] = _epochs(value) if key == "epochs" else _built(value, leaves(hints[key]), find)
    try:
        return make(**values)
    except TypeError as error:
        raise ValueError(f"{name}: {error}") from None


def split_step(step: Any) -> tuple[str, Mapping[str, Any]]:
    """A step is `{name: arguments}`, or a bare name."""
    if isinstance(step, str):
        return step, {}
    if isinstance(step, Mapping) and len(step) == 1:
        ((name, arguments),) = step.items()
        if arguments is None or isinstance(arguments, Mapping):
            return str(name), arguments or {}
    raise ValueError(f"a step is `Name: {{argument: value, ...}}`; got {str(step)[:200]}")


def _saved_name(kind: type[Operator]) -> str:
    name = registry.name_of(kind)
    if "__init__" in vars(kind) and "__dataclass_fields__" not in vars(kind):
        raise ValueError(f"{kind.__name__} cannot be saved: make it a dataclass")
    try:
        registry.find(name)
    except ValueError:
        raise ValueError(f"{kind.__name__} cannot be saved: no file can name it") from None
    return name


def _built(value: Any, types: set[Any], find: Find) -> Any:
    """A value with the operators in it made, if its field's types allow any."""
    expected = any(isinstance(kind, type) and issubclass(kind, Operator) for kind in types)
    if not expected and types.isdisjoint({Any, object, tuple, list}):
        return value
    if isinstance(value, tuple | list):
        return tuple(_built(item, types, find) for item in value)
    if _is_step(value) or (expected and isinstance(value, str) and str not in types):
        return from_data(value, find)
    if expected and isinstance(value, Mapping):
        return {key: _built(item, types, find) for key, item in value.items()}
    return value


def _is_step(value: Any) -> bool:
    """Operators are classes, and so have capitals; other mappings are the user's data."""
    if not isinstance(value, Mapping) or len(value) != 1:
        return False
    ((name, arguments),) = value.items()
    named = ":" in str(name) or str(name).rpartition(".")[2][:1].isupper()
    return named and isinstance(arguments, Mapping | None)


def _epochs(value: Any) -> range | None:
    if value is None:
        return None
    if isinstance(value, Mapping) and "stop" in value:
        try:
            return _range(**as_declared(_range, value))
        except (TypeError, ValueError):
            pass
    raise ValueError(
        f"write epochs as {{start: 0, stop: 290}}, where stop is not included; got {value!r}"
    )


def _range(stop: int, start: int = 0, step: int = 1) -> range:
    return range(start, stop, step)
