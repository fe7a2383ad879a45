"""Random numbers from a key. A NumPy generator takes fifty times as long to make."""

import bisect
import copy
import itertools
import math
import operator
import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

Value = TypeVar("Value")
Shape = int | tuple[int, ...]
MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15


def scramble(value: int) -> int:
    """SplitMix64's output function."""
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


def make_key(*parts: int) -> int:
    key = 0
    for part in parts:
        key = scramble(key + GOLDEN + operator.index(part) & MASK)
    return key


class Generator:
    """SplitMix64. Its methods follow NumPy's, and it passes others on to NumPy. Whatever it
    gives is listed in `draws`."""

    __slots__ = ("_state", "draws")

    def __init__(self, key: int) -> None:
        self._state = key
        self.draws: list[Any] = []

    def _next(self) -> int:
        self._state = state = self._state + GOLDEN & MASK
        return scramble(state) >> 1

    def _numpy(self) -> "np.random.Generator":
        return np.random.default_rng(self._next())

    def note(self, value: Value) -> Value:
        """List a value among the draws."""
        self.draws.append(value)
        return value

    def bits(self) -> int:
        """63 random bits, such as a seed for a kernel."""
        self.draws.append(bits := self._next())
        return bits

    def numpy(self) -> "np.random.Generator":
        """A NumPy generator. Its seed is listed in place of its draws."""
        return np.random.default_rng(self.bits())

    @overload
    def random(self, size: None = None) -> float: ...
    @overload
    def random(self, size: Shape) -> np.ndarray: ...
    def random(self, size: Any = None) -> Any:
        return self.uniform(0.0, 1.0, size)

    @overload
    def uniform(self, low: float = 0.0, high: float = 1.0, size: None = None) -> float: ...
    @overload
    def uniform(
        self, low: ArrayLike = 0.0, high: ArrayLike = 1.0, size: Shape | None = None
    ) -> np.ndarray: ...
    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        share = (self._next() >> 10) * 2**-53 if size is None else self._numpy().random(size)
        self.draws.append(value := low + (high - low) * share)
        return value

    @overload
    def integers(
        self, low: int, high: int | None = None, size: None = None, endpoint: bool = False
    ) -> int: ...
    @overload
    def integers(
        self, low: int, high: int | None = None, size: Shape = ..., endpoint: bool = False
    ) -> np.ndarray: ...
    def integers(
        self, low: int, high: int | None = None, size: Any = None, endpoint: bool = False
    ) -> Any:
        if size is not None:
            return self.note(self._numpy().integers(low, high, size, endpoint=endpoint))
        low, high = (0, int(low)) if high is None else (int(low), int(high))
        count = high - low + 1 if endpoint else high - low
        if count <= 0:
            raise ValueError(f"there is no whole number to draw from {low} to {high}")
        self.draws.append(value := low + (self._next() * count >> 63))
        return value

    @overload
    def normal(self, loc: float = 0.0, scale: float = 1.0, size: None = None) -> float: ...
    @overload
    def normal(
        self, loc: ArrayLike = 0.0, scale: ArrayLike = 1.0, size: Shape | None = None
    ) -> np.ndarray: ...
    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if size is not None:
            return self.note(self._numpy().normal(loc, scale, size))
        radius = math.sqrt(-2 * math.log((self._next() + 1) * 2**-63))
        return self.note(loc + scale * radius * math.cos(self._next() * 2**-62 * math.pi))

    def beta(self, a: float, b: float) -> float:
        return self.note(random.Random(self._next()).betavariate(a, b))

    def chance(self, p: float) -> bool:
        self.draws.append(lucky := self._next() < p * 2**63)
        return lucky

    @overload
    def choice(self, options: Sequence[Value], *, p: Sequence[float] | None = None) -> Value: ...
    @overload
    def choice(
        self, options: Any, size: Shape | None = None, replace: bool = True, p: Any = None
    ) -> Any: ...
    def choice(self, options: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        """One of a sequence of anything; with further arguments, NumPy's."""
        if size is not None or isinstance(options, int):
            return self.note(self._numpy().choice(options, size, replace, p))
        if p is None:
            return options[self.integers(len(options))]
        left = self.uniform(0, sum(p))
        return options[bisect.bisect(list(itertools.accumulate(p)), left)]

    @overload
    def permutation(self, items: int) -> list[int]: ...
    @overload
    def permutation(self, items: Sequence[Value]) -> list[Value]: ...
    def permutation(self, items: Any) -> Any:
        """A shuffled list of `range(items)`, or of a sequence."""
        count = items if isinstance(items, int) else len(items)
        if count > 32:
            order = self._numpy().permutation(count).tolist()
        else:
            order = sorted(range(count), key=lambda _: self._next())
        self.note(order)
        return order if isinstance(items, int) else [items[place] for place in order]

    def draw(self, value: float | tuple[float, float]) -> float:
        """A drawn argument: a number is a constant, and a pair a uniform range."""
        return self.uniform(*value) if isinstance(value, tuple) else value

    def draw_whole(self, value: int | tuple[int, int]) -> int:
        """The same for whole numbers, with both ends included."""
        return self.integers(*value, endpoint=True) if isinstance(value, tuple) else value

    def _from_numpy(self, name: str) -> Callable[..., Any]:
        method = getattr(self._numpy(), name)

        def noted(*arguments: Any, **keywords: Any) -> Any:
            result = method(*arguments, **keywords)
            in_place = result is None and arguments  # as `shuffle` is
            self.note(copy.copy(arguments[0]) if in_place else result)
            return result

        return noted

    if TYPE_CHECKING:  # a real one would slow down the reading of every attribute

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


for _name, _method in vars(np.random.Generator).items():
    if callable(_method) and not (_name.startswith("_") or hasattr(Generator, _name)):
        setattr(Generator, _name, property(operator.methodcaller("_from_numpy", _name)))
