"""Helpers for reading a framework's steps and settings."""

import inspect
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

from ...errors import nearest
from ...ops import Operator
from ...pipeline.values import from_text
from ..steps import Factory


def factory_of(kind: Callable[..., Operator], **fixed: Any) -> Factory:
    """A factory with the operator's arguments, less the `fixed` ones, `p` and `epochs`: in a
    framework's file those two would be mistakes."""

    def make(**arguments: Any) -> Operator:
        return kind(**arguments, **fixed)

    parameters = inspect.signature(kind).parameters
    make.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [value for name, value in parameters.items() if name not in ("p", "epochs", *fixed)]
    )
    return make


def warn_of_unknown(keys: Iterable[Any], known: Collection[str], where: str) -> None:
    for key in keys:
        if key not in known:
            message = f"{where} has {key!r}, which has no effect; {nearest(key, known)}"
            warnings.warn(message, stacklevel=4)


def typed(value: Any, text: Collection[str] = ()) -> Any:
    """With numbers and switches as what they say, however they were written: `"1e-6"`, `2.0`.

    What lies under a key in `text` is left alone.
    """
    if isinstance(value, dict):
        return {key: item if key in text else typed(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, text) for item in value]
    if isinstance(value, str):
        value = from_text(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
