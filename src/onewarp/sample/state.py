"""What a sample holds, how it is copied, and the history that lets it be replayed."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self, TypeVar, cast

import numpy as np

from ..geometry.size import Size
from ..picture import Picture
from ..picture.coding import Coding
from .images import MAPS, Map
from .objects import Objects
from .output import OutputFormat
from .trail import Trail

# The verbs that made a sample, last first: (earlier, verb, arguments, keywords).
History = tuple[Any, str, tuple[Any, ...], dict[str, Any]] | None
NO_HISTORY: History = (None, "_expect", (None,), {})
T = TypeVar("T")
DRAWN = ("image", "masks", *MAPS)


class Step(NamedTuple):
    """One operator that ran, and what its generator gave it."""

    name: str
    draws: Sequence[Any]


def replayed(verb: Callable[..., Any]) -> Any:
    """Record a verb's arguments in the history of what it returns."""

    @functools.wraps(verb)
    def record(self: "State", *arguments: Any, **keywords: Any) -> Any:
        result = verb(self, *arguments, **keywords)
        result.__dict__["_history"] = self._history, verb.__name__, arguments, keywords
        return result

    return record


class State:
    """The fields of a `Sample`. Nothing changes them once it is made."""

    picture: Picture
    objects: Objects
    maps: Mapping[str, Map] = {}
    output_format: OutputFormat = OutputFormat()
    image_labels: np.ndarray | None = None
    image_scores: np.ndarray | None = None
    projection: np.ndarray | None = None
    meta: Mapping[str, Any] = {}
    path: str | None = None
    steps: tuple[Step, ...] = ()
    _origin: Picture | None = None  # the source image, for `to_source`
    _trail: Trail | None = None  # None after mixing
    _history: History = None
    _dialect_states: Mapping[type, object] = {}
    _coding: Coding | None = None  # for a sample from a batch, whose colour steps are behind it

    @property
    def size(self) -> Size:
        """(height, width)."""
        return self.picture.size

    @property
    def source_size(self) -> Size:
        """The size of the image that `to_source` goes back to; after mixing, this one's."""
        return self._trail.source_size if self._trail else self.size

    def with_parts(
        self,
        *,
        picture: Picture | None = None,
        objects: Objects | None = None,
        maps: Mapping[str, Map] | None = None,
    ) -> Self:
        """For what no other verb does: other parts, of the same size, taken as they are. Call
        it inside `through`, since `replay` cannot know how the parts were made."""
        return self._with(
            picture=picture or self.picture,
            objects=objects or self.objects,
            maps=self.maps if maps is None else maps,
        )

    def dialect_state(self, kind: type[T]) -> T | None:
        """What a framework's steps keep with the sample, found by its class."""
        return cast("T | None", self._dialect_states.get(kind))

    def with_dialect_state(self, state: object) -> Self:
        """Keep a plain value, such as a named tuple, in place of the last one of its class."""
        return self._with(_dialect_states={**self._dialect_states, type(state): state})

    def replay(self, sample: Self) -> Self:
        """Do to another frame, or to a paired image, exactly what was done to make this result."""
        if self._trail is None:
            raise ValueError("a sample that was mixed from several cannot be replayed on one")
        verbs, history = [], self._history
        while history:
            history, *verb = history
            verbs.append(verb)
        for name, arguments, keywords in reversed(verbs):
            sample = getattr(sample, name)(*arguments, **keywords)
        return sample._with(steps=self.steps)

    def _begun(self) -> Self:
        """The same sample, as the point that `replay` starts from."""
        return self._with(_history=(None, "_expect", (self.picture.size,), {}))

    def _expect(self, size: Size | None) -> Self:
        if size is None:
            raise ValueError(
                "a sample from a batch or a pickle cannot be replayed; call the pipeline"
            )
        if size != self.size:
            raise ValueError(f"replay needs a sample of size {size}; got {self.size}")
        return self._begun()

    def _with(self, **fields: Any) -> Self:
        """A copy with other state, unchecked, and without what was drawn."""
        copy, state = object.__new__(type(self)), self.__dict__
        if not state.keys().isdisjoint(DRAWN):
            state = {name: value for name, value in state.items() if name not in DRAWN}
        object.__setattr__(copy, "__dict__", state | fields)
        return copy

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"a Sample cannot be changed; sample.replace({name}=...) makes a new one"
        )

    def _noted(
        self, verb: str, arguments: tuple[Any, ...], keywords: dict[str, Any], always: bool
    ) -> History:
        if always:
            return self._history, verb, arguments, keywords
        return self._history, "_if_same_objects", (self.objects.boxes, verb, *arguments), keywords

    def _if_same_objects(
        self, boxes: np.ndarray, verb: str, /, *arguments: Any, **keywords: Any
    ) -> Self:
        """Rows chosen or rewritten by place mean nothing for a frame with other objects."""
        same = np.array_equal(boxes, self.objects.boxes)
        return getattr(self, verb)(*arguments, **keywords) if same else self
