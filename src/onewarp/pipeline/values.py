"""Arguments as people type them in a file, made what a function's signature declares.

YAML reads `1e-3` as text, and people quote numbers and switches.
"""

import contextlib
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, get_args, get_origin

from ..errors import nearest

SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def declared_types(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The annotation of each argument. One that the function does not take is an error."""
    parameters = inspect.signature(function).parameters
    rest = next((p for p in parameters.values() if p.kind is p.VAR_KEYWORD), None)
    types = {}
    for name in arguments:
        parameter = parameters.get(name, rest)
        if parameter is None:
            raise ValueError(f"it has no argument {name!r}; {nearest(name, parameters)}")
        hint = parameter.annotation
        if hint is parameter.empty or hint is Any or isinstance(hint, str):
            hint = str if isinstance(parameter.default, str) else Any
        types[name] = hint
    return types


def as_declared(function: Callable[..., Any], arguments: Mapping[str, Any]) -> dict[str, Any]:
    values = {}
    for name, hint in declared_types(function, arguments).items():
        try:
            values[name] = as_type(arguments[name], hint)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return values


def as_type(value: Any, hint: Any) -> Any:
    """Lists become tuples. What does not fit is left for the function to refuse, but for text as
    a switch, which would count as true."""
    if isinstance(value, list | tuple):
        return tuple(as_type(item, hint) for item in value)
    types = leaves(hint)
    text = bool(types & {str, os.PathLike})
    if isinstance(value, str) and not text:
        if type(None) in types and value.strip().lower() in ("none", "null"):
            return None
        value = from_text(value)
        if isinstance(value, str) and types - {type(None)} == {bool}:
            raise ValueError(f"it is true or false; got {value!r}")
    if isinstance(value, float) and value.is_integer() and int in types and float not in types:
        return int(value)
    if type(value) is int and text and types.isdisjoint({int, float, Any}):
        return str(value)  # such as a split named 2017
    return value


def from_text(text: str) -> bool | int | float | str:
    """The number or the switch that a text spells, if it does."""
    for kind in int, float:
        with contextlib.suppress(ValueError):
            return kind(text)
    return SWITCHES.get(text.strip().lower(), text)


def leaves(hint: Any) -> set[Any]:
    """The types of the values in an annotation, however deep in unions and sequences."""
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return leaves(inner[0])
    if origin is Literal:  # its texts spell no number, so they need no keeping as text
        return {type(choice) for choice in inner} - {str}
    if origin in (os.PathLike, Callable):
        return {origin}
    if origin in (Mapping, dict):
        inner = inner[1:]
    return set().union(*map(leaves, inner)) if inner else {hint}
