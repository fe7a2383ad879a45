"""Helpers for a dialect's table of steps."""

import contextlib
import inspect
from collections.abc import Callable, Collection
from typing import Any

from ...ops import Operator
from ..steps import Factory


def theirs(kind: Callable[..., Operator], **fixed: Any) -> Factory:
    """A factory with the operator's arguments, less the `fixed` ones, `p` and `epochs`: in a
    framework's file those two would be mistakes."""

    def make(**arguments: Any) -> Operator:
        return kind(**arguments, **fixed)

    parameters = inspect.signature(kind).parameters
    make.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [value for name, value in parameters.items() if name not in ("p", "epochs", *fixed)]
    )
    return make


def typed(value: Any, text: Collection[str] = ()) -> Any:
    """With numbers and switches as what they say, however they were written: `"1e-6"`, `2.0`.

    What lies under a key in `text` is left alone.
    """
    if isinstance(value, dict):
        return {key: item if key in text else typed(item, text) for key, item in value.items()}
    if isinstance(value, list):
        return [typed(item, text) for item in value]
    if isinstance(value, str):
        with contextlib.suppress(ValueError):
            return typed(float(value))
        return {"true": True, "false": False}.get(value.lower(), value)
    return int(value) if isinstance(value, float) and value.is_integer() else value
