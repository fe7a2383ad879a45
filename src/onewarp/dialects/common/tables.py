"""Helpers for a dialect's table of steps."""

import inspect
from collections.abc import Callable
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
