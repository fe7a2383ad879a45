"""Operators as plain data, `{name: arguments}`, and pipelines as YAML.

A name is looked up among the operators that the program has defined: a file never imports or
runs anything. A dialect's operators are named `paddle.RandomCrop` and so on.
"""

import contextlib
import dataclasses
import importlib
import os
from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np
import yaml

from ..errors import nearest
from .operator import Operator, Pipeline

VERSION = 1
DIALECTS = ("paddle", "tensorflow", "mxnet", "mindspore", "paddlex")


def name_of(kind: type[Operator]) -> str:
    package = kind.__module__.split(".")
    dialect = package[:2] == ["onewarp", "dialects"] and package[2] in DIALECTS
    return f"{package[2]}.{kind.__name__}" if dialect else kind.__name__


def find(name: str) -> type[Operator]:
    """Ours if there is one, else the user's latest class of that name."""
    if name not in map(name_of, _subclasses(Operator)):
        # What the dialects share has no prefix, and is defined once one of them is imported.
        prefix = name.partition(".")[0]
        for dialect in [prefix] if prefix in DIALECTS else DIALECTS:
            importlib.import_module(f"onewarp.dialects.{dialect}")
    kinds = sorted(_subclasses(Operator), key=lambda kind: kind.__module__.startswith("onewarp."))
    known = {name_of(kind): kind for kind in kinds if not kind.__name__.startswith("_")}
    if name not in known:
        raise ValueError(
            f"no operator is named {name!r}; {nearest(name, known)} Import your own before loading"
        )
    return known[name]


def to_data(value: Any) -> Any:
    if isinstance(value, Operator):
        kind = type(value)
        found, own_init = (
            find(name_of(kind)),
            "__dataclass_fields__" not in vars(kind) and "__init__" in vars(kind),
        )
        if own_init or (found.__module__, found.__qualname__) != (
            kind.__module__,
            kind.__qualname__,
        ):
            raise ValueError(
                f"{kind.__name__} cannot be saved: it must be a dataclass with a name of its own"
            )
        return {name_of(kind): to_data(value.arguments())}
    if isinstance(value, range):
        return {"start": value.start, "stop": value.stop} | (
            {"step": value.step} if value.step != 1 else {}
        )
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


def from_data(step: Any) -> Operator:
    name, arguments = split_step(step)
    kind = find(name)
    fields = {field.name: field for field in dataclasses.fields(kind) if field.init}
    values: dict[str, Any] = {}
    for key, value in arguments.items():
        if key not in fields:
            raise ValueError(f"{name} has no argument {key!r}; {nearest(key, fields)}")
        values[key] = (
            _epochs(value) if key == "epochs" else _value(value, _may_be_text(fields[key]))
        )
    try:
        return kind(**values)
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


def to_yaml(splits: Mapping[str, Mapping[str, Any]]) -> str:
    """A pipeline file. Each split has a `pipeline`, and may have a `dataset` and a `loader`."""
    document: dict[str, Any] = {"onewarp": VERSION}
    for split, section in splits.items():
        pipe = section["pipeline"]
        plain = type(pipe) is Pipeline and pipe.arguments().keys() == {"ops"}
        document[split] = to_data({**section, "pipeline": pipe.ops if plain else [pipe]})
    return yaml.safe_dump(
        document, sort_keys=False, default_flow_style=None, allow_unicode=True, width=100
    )


def _subclasses(kind: type[Operator]) -> Iterator[type[Operator]]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)


def _may_be_text(field: dataclasses.Field[Any]) -> bool:
    return isinstance(field.default, str) or bool(
        {str, "str"} & {field.type, *get_args(field.type)[:2]}
    )


def _value(value: Any, text: bool) -> Any:
    if isinstance(value, list):
        return tuple(_value(item, text) for item in value)
    if isinstance(value, Mapping) and len(value) == 1:
        # Operators are classes, and so have capitals; other mappings are the user's data.
        name, arguments = next(iter(value.items()))
        if str(name).rpartition(".")[2][:1].isupper() and isinstance(arguments, Mapping | None):
            return from_data(value)
    if isinstance(value, str) and not text:  # YAML reads 1e-3 as text, and people quote numbers
        for kind in int, float:
            with contextlib.suppress(ValueError):
                return kind(value)
    return value


def _epochs(value: Any) -> range | None:
    if isinstance(value, Mapping) and "stop" in value and value.keys() <= {"start", "stop", "step"}:
        return range(int(value.get("start", 0)), int(value["stop"]), int(value.get("step", 1)))
    if value is not None:
        raise ValueError(
            f"write epochs as {{start: 0, stop: 290}}, where stop is not included; got {value!r}"
        )
    return None
