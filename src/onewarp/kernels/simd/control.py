"""Functions, loops, branches and variables."""

import functools
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ..jit import Function, intrinsic
from .lanes import Lanes
from .memory import Memory


def vector(function: Callable[..., Lanes | None]) -> Function:
    """Make a function of `Memory` and `Lanes` callable from kernels. One that is annotated to
    return `Lanes` gives a single unsigned 64-bit value."""

    def define(typing: Any, *kinds: Any) -> Any:
        from numba import types

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = function(*as_arguments(context, builder, signature.args, values))
            return context.get_dummy_value() if result is None else result.value

        if any(getattr(kind, "layout", "C") != "C" for kind in kinds):
            return None
        returned = types.uint64 if function.__annotations__["return"] else types.void
        return returned(*widened(kinds)), generate

    typing = inspect.Parameter("typing", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [typing, *inspect.signature(function).parameters.values()]
    define.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    define.__name__ = function.__name__
    return intrinsic(define)


def as_arguments(context: Any, builder: Any, kinds: Any, values: Any) -> list[Memory | Lanes]:
    from numba import types

    return [
        Memory(context, builder, kind, value)
        if isinstance(kind, types.Array) else Lanes(builder, value)
        for kind, value in zip(kinds, values, strict=True)
    ]  # fmt: skip


def widened(kinds: Any) -> list[Any]:
    from numba import types

    return [types.int64 if isinstance(kind, types.Integer) else kind for kind in kinds]


def steps(start: Lanes | int, stop: Lanes, step: Lanes | int = 1) -> Iterator[Lanes]:
    """A loop, like `range`. Its body runs once here, and must not `break`."""
    builder, place = stop.builder, Cell(stop.like(start))
    test, body, end = (builder.append_basic_block() for _ in range(3))
    builder.branch(test)
    builder.position_at_end(test)
    at = place.get()
    builder.cbranch((at < stop).value, body, end)
    builder.position_at_end(body)
    yield at
    place.set(at + step)
    # Unrolling these short loops gains nothing, and takes most of the time to compile.
    module = builder.module
    identity = module.add_metadata([f"loop {len(module.metadata)}"])
    identity.operands = identity, module.add_metadata(["llvm.loop.unroll.disable"])
    builder.branch(test).set_metadata("llvm.loop", identity)
    builder.position_at_end(end)


def covering(count: Lanes, *blocks: int) -> Iterator[tuple[Lanes, int]]:
    """A loop over places and lengths that cover 0 to `count`, and nothing past it.

    It takes the first of `blocks` that is no longer than that, or else one at a time. The last
    block may overlap the one before.
    """
    for block in blocks:
        if block > 1:
            for at in steps(0, (count < block).where(count.like(0), count), block):
                yield at.at_most(count - block), block
            count = (count < block).where(count, 0)
    for at in steps(0, count):
        yield at, 1


def repeating(condition: Callable[[], Lanes]) -> Iterator[None]:
    """A loop, like `while`. Its body runs once here, and must not `break`."""
    builder = (first := condition()).builder
    body, end = builder.append_basic_block(), builder.append_basic_block()
    builder.cbranch(first.value, body, end)
    builder.position_at_end(body)
    yield
    builder.cbranch(condition().value, body, end)
    builder.position_at_end(end)


def when(condition: Lanes, rare: bool = False) -> Any:
    """A branch: `with when(a < b): ...`. One that is `rare` gets no registers from the rest."""
    return condition.builder.if_then(condition.value, likely=False if rare else None)


def unrolled(count: Lanes, most: int) -> Iterator[Callable[[], Iterable[Lanes]]]:
    """A branch for each count from 1 to `most`, and one for more. Each is given its own way to
    loop so many times, which for the first ones is to write the body out."""
    for known in range(1, most + 1):
        with when(count.equals(known)):
            yield functools.partial(map, count.like, range(known))
    with when(count > most):
        yield functools.partial(steps, 0, count)


class Cell:
    """A variable, for what one turn of a loop hands to the next."""

    def __init__(self, first: Lanes) -> None:
        from numba.core.cgutils import alloca_once

        self.builder, self.place = first.builder, alloca_once(first.builder, first.value.type)
        self.set(first)

    def get(self) -> Lanes:
        return Lanes(self.builder, self.builder.load(self.place))

    def set(self, lanes: Lanes) -> None:
        self.builder.store(lanes.value, self.place)

    def add(self, lanes: Lanes) -> None:
        self.set(self.get() + lanes)
