"""An operator's fields: their types, found again if they were kept as text, and their checks."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import numpy as np


class Converted(NamedTuple):
    """In an `Annotated` type: what makes the field's value of its argument, before the checks."""

    convert: Callable[[Any], Any]


def resolve_annotations(kind: type, scope: dict[str, Any]) -> None:
    """Undo `from __future__ import annotations` for a class that is being defined in `scope`."""
    annotations = inspect.get_annotations(kind)
    for name, text in annotations.items():
        if isinstance(text, str):
            holder = type(kind.__name__, (), {"__annotations__": {name: text}})
            # What is there only for type checkers carries no check of ours.
            with contextlib.suppress(NameError, AttributeError, TypeError):
                hints = get_type_hints(holder, scope, scope, include_extras=True)
                kind.__annotations__[name] = hints[name]


def check_fields(instance: Any) -> None:
    """For a dataclass that has just been made."""
    for field in dataclasses.fields(instance):
        if field.init:
            value = getattr(instance, field.name)
            try:
                object.__setattr__(instance, field.name, _checked(field, value))
            except ValueError as error:
                call = f"{type(instance).__name__}({field.name}={value!r})"
                raise ValueError(f"{call}: {error}") from None


def _checked(field: dataclasses.Field[Any], value: Any) -> Any:
    """The value that a field keeps for an argument. A ValueError says what it takes instead."""
    hint: Any = field.type
    if get_origin(hint) in (Union, UnionType) and get_args(hint)[1:] == (NoneType,):
        if value is None:
            return None
        hint = get_args(hint)[0]
    if hint is bool and isinstance(value, str):
        raise ValueError("it is True or False")
    if get_origin(hint) not in (Annotated, Literal) or (value is None and field.default is None):
        return value
    value = _frozen(value)
    if get_origin(hint) is Literal:
        if value not in get_args(hint):
            raise ValueError(f"it is one of {get_args(hint)}")
        return value
    for mark in hint.__metadata__:
        if isinstance(mark, Converted):
            value = mark.convert(value)
        elif callable(mark):
            mark(value)
    return value


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value
