"""Explicit vector code, for the few loops that the compiler does not vectorise well.

A function marked `@vector` runs once, while a kernel that calls it is compiled. Its array
arguments arrive as `Memory` and its integers as `Lanes` of one value, and what it does with
them becomes instructions. LLVM fits the vectors to the machine.
"""

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .jit import Function, intrinsic

LANES = 16


def _operator(whole: str, real: str = "") -> Callable[["Lanes", Any], "Lanes"]:
    def apply(self: "Lanes", other: Any) -> "Lanes":
        other = self.like(other).value
        if self.kind.startswith("f"):
            return self.new(getattr(self.builder, real)(self.value, other, flags=["contract"]))
        return self.new(getattr(self.builder, whole)(self.value, other))

    return apply


class Lanes:
    """One number or several, of a kind such as "i32" or "f32". Integers wrap around."""

    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value, self.count = builder, value, getattr(value.type, "count", 0)
        self.kind = str(value.type.element if self.count else value.type).replace("float", "f32")

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __and__, __or__ = _operator("sub", "fsub"), _operator("and_"), _operator("or_")
    __lshift__, __rshift__ = _operator("shl"), _operator("ashr")

    def new(self, value: Any) -> "Lanes":
        return Lanes(self.builder, value)

    def constant(self, values: Any) -> "Lanes":
        return self.new(self.value.type(values))

    def like(self, other: Any) -> "Lanes":
        """A constant or a single value, in as many lanes as this has."""
        if not isinstance(other, Lanes):
            return self.constant([other] * self.count if self.count else other)
        return other.spread(self.count) if self.count and not other.count else other

    def spread(self, count: int = LANES) -> "Lanes":
        one = self.builder.insert_element(_type(self.kind, 1)(None), self.value, _type("i32")(0))
        return self.new(one).shuffled([0] * count)

    def shuffled(self, order: Sequence[int], other: "Lanes | None" = None) -> "Lanes":
        """The lanes at these places, among this one's and then the other's."""
        places = _type("i32", len(order))(list(order))
        return self.new(self.builder.shuffle_vector(self.value, (other or self).value, places))

    def to(self, kind: str, signed: bool = True) -> "Lanes":
        """Convert each value. A float must be within the integer's range."""
        if "f32" in (kind, self.kind):
            how = "sitofp" if kind == "f32" else "fptosi"
        else:
            how = "trunc" if int(kind[1:]) < int(self.kind[1:]) else "sext" if signed else "zext"
        return self.new(getattr(self.builder, how)(self.value, _type(kind, self.count)))

    def view(self, kind: str) -> "Lanes":
        count = self.count * int(self.kind[1:]) // int(kind[1:])
        return self.new(self.builder.bitcast(self.value, _type(kind, count)))

    def clip(self, low: Any, high: Any) -> "Lanes":
        """NaN becomes `low`."""
        compare = self.builder.fcmp_ordered if self.kind == "f32" else self.builder.icmp_signed
        value = self.value
        for sign, limit in (">", self.like(low).value), ("<", self.like(high).value):
            value = self.builder.select(compare(sign, value, limit), value, limit)
        return self.new(value)

    def swap_bytes(self) -> "Lanes":
        return self.new(self.builder.bswap(self.value))


class Memory:
    """A contiguous array. Places count its own items, whatever is read there."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, item = context, builder, kind.dtype
        self.array = context.make_array(kind)(context, builder, value)
        self.kind = "f32" if item.name == "float32" else f"i{item.bitwidth}"

    def load(self, at: Any, count: int = LANES, kind: str | None = None) -> Lanes:
        """With a count of 0, a single value."""
        pointer = self._pointer(at, kind or self.kind, count)
        return Lanes(self.builder, self.builder.load(pointer, align=1))

    def store(self, at: Any, lanes: Lanes, past_cache: bool = False) -> None:
        """`past_cache` writes one whole cache line, without fetching it first."""
        pointer = self._pointer(at, lanes.kind, lanes.count)
        store = self.builder.store(lanes.value, pointer, align=64 if past_cache else 1)
        if past_cache:
            store.set_metadata("nontemporal", self.builder.module.add_metadata([_type("i32")(1)]))

    def prefetch(self, at: Lanes) -> None:
        """Start fetching a cache line. Any place is safe, also one outside the array."""
        pointer = self.builder.bitcast(
            self.builder.gep(self.array.data, [at.value]), _type("i8").as_pointer()
        )
        read, keep, data = map(_type("i32"), (0, 2, 1))
        _call(self.builder, "llvm.prefetch.p0", None, pointer, read, keep, data)

    def pick(self, start: Lanes, places: Lanes) -> Lanes:
        """LANES words from among the 2 * LANES at `start`. Only where `can_pick()`."""
        if not _has_avx512(self.context):
            return places
        halves = self.load(start).value, places.value, self.load(start + LANES).value
        shuffle = "llvm.x86.avx512.vpermi2var.d.512"
        return places.new(_call(self.builder, shuffle, places.value.type, *halves))

    def _pointer(self, at: Any, kind: str, count: int) -> Any:
        from numba.core.cgutils import do_boundscheck

        at = at.value if isinstance(at, Lanes) else _type("i64")(at)
        last = self.builder.add(
            at, at.type(max(count, 1) * int(kind[1:]) // int(self.kind[1:]) - 1)
        )
        for place in (at, last) if self.context.enable_boundscheck else ():
            do_boundscheck(self.context, self.builder, place, self.array.nitems)
        pointer = self.builder.gep(self.array.data, [at])
        return self.builder.bitcast(pointer, _type(kind, count).as_pointer())


def vector(function: Callable[..., Lanes | None]) -> Function:
    """Make a function of `Memory` and `Lanes` callable from kernels. One that is annotated to
    return `Lanes` gives a single unsigned 64-bit value."""

    def define(typing: Any, *kinds: Any) -> Any:
        from numba import types

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            result = function(*[
                Memory(context, builder, kind, value)
                if isinstance(kind, types.Array) else Lanes(builder, value)
                for kind, value in zip(signature.args, values, strict=True)
            ])  # fmt: skip
            return result.value if result else context.get_dummy_value()

        if any(getattr(kind, "layout", "C") != "C" for kind in kinds):
            return None
        returned = types.uint64 if function.__annotations__["return"] else types.void
        return returned(
            *[types.int64 if isinstance(k, types.Integer) else k for k in kinds]
        ), generate

    typing = inspect.Parameter("typing", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [typing, *inspect.signature(function).parameters.values()]
    define.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    define.__name__ = function.__name__
    return intrinsic(define)


@intrinsic
def can_pick(typing: Any) -> Any:
    """In a kernel: whether the processor can shuffle by places that are known only as it runs."""
    from numba import types

    return types.boolean(), lambda context, *_: _type("i1")(_has_avx512(context))


def _call(builder: Any, name: str, returned: Any, *arguments: Any) -> Any:
    from llvmlite import ir
    from numba.core.cgutils import get_or_insert_function

    kind = ir.FunctionType(returned or ir.VoidType(), [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, kind, name), arguments)


def _has_avx512(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2].split(",")


def _type(kind: str, count: int = 0) -> Any:
    from llvmlite import ir

    one = ir.FloatType() if kind == "f32" else ir.IntType(int(kind[1:]))
    return ir.VectorType(one, count) if count else one
