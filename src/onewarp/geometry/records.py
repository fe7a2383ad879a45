"""Named tuples at less than half the price, for the few that every step of a plan makes."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

T = TypeVar("T")


class _Record(Protocol):
    def __call__(self, kind: Callable[..., T], fields: tuple[Any, ...], /) -> T: ...


# `record(Layer, (...))` takes every field, in order, and checks nothing.
record: _Record = tuple.__new__  # type: ignore[assignment]
