"""The plain values that a sample keeps about its past."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from ..geometry.records import record

if TYPE_CHECKING:
    from .sample import Sample

S = TypeVar("S", bound="Sample")
P = ParamSpec("P")


class Step(NamedTuple):
    """One operator that ran, and what its generator gave it."""

    name: str
    draws: Sequence[Any]


class SourceImage(NamedTuple):
    """One of the images that a sample was made from."""

    path: str | None
    meta: Mapping[str, Any]


class History(NamedTuple):
    """The last verb that made a sample, and what came before it."""

    earlier: "History | None"
    verb: Callable[..., "Sample"]
    arguments: tuple[Any, ...] = ()
    keywords: Mapping[str, Any] = {}

    def replay(self, sample: S) -> S:
        calls: list[History] = [self]
        while calls[-1].earlier:
            calls.append(calls[-1].earlier)
        result: Any = sample
        for call in reversed(calls):
            result = call.verb(result, *call.arguments, **call.keywords)
        return result


def _forgotten(sample: "Sample") -> "Sample":
    raise ValueError("a sample from a batch or a pickle cannot be replayed; call the pipeline")


NO_HISTORY = History(None, _forgotten)


def replayed(verb: Callable[Concatenate[S, P], S]) -> Callable[Concatenate[S, P], S]:
    """Record a verb in the history of what it returns, which must be a new sample."""

    @functools.wraps(verb)
    def recorded(self: S, /, *arguments: P.args, **keywords: P.kwargs) -> S:
        result = verb(self, *arguments, **keywords)
        call = self._history, recorded, arguments, keywords
        result.__dict__["_history"] = record(History, call)
        return result

    return recorded
