"""Loading and storing lanes."""

import copy
from collections.abc import Callable
from typing import Any

from ..jit import intrinsic
from .lanes import LANES, Lanes, call, llvm_type


class Memory:
    """A contiguous array. Places count its own items, whatever is read there."""

    def __init__(self, context: Any, builder: Any, kind: Any, value: Any) -> None:
        self.context, self.builder, item = context, builder, kind.dtype
        self.array = context.make_array(kind)(context, builder, value)
        self.kind = "f32" if item.name == "float32" else f"i{item.bitwidth}"
        self.shape = [
            Lanes(builder, builder.extract_value(self.array.shape, axis))
            for axis in range(kind.ndim)
        ]
        self.start = self.shape[0].like(0)

    def __getitem__(self, row: Any) -> "Memory":
        """From a row of a two-dimensional array on."""
        return self.after(self.shape[1] * row)

    def after(self, place: Any) -> "Memory":
        moved = copy.copy(self)
        moved.start = self.start + place
        return moved

    def address(self) -> Lanes:
        return self.start.new(self.builder.ptrtoint(self._address(0), llvm_type("i64")))

    def load(self, at: Any, count: int = LANES, kind: str | None = None) -> Lanes:
        """With a count of 0, a single value."""
        pointer = self._pointer(at, kind or self.kind, count)
        return Lanes(self.builder, self.builder.load(pointer, align=1))

    def store(self, at: Any, lanes: Lanes, past_cache: bool = False) -> None:
        """`past_cache` does not fetch the line first. The place is a multiple of their size."""
        pointer = self._pointer(at, lanes.kind, lanes.count)
        size = max(lanes.count, 1) * int(lanes.kind[1:]) // 8
        store = self.builder.store(lanes.value, pointer, align=size if past_cache else 1)
        if past_cache:
            one = llvm_type("i32")(1)
            store.set_metadata("nontemporal", self.builder.module.add_metadata([one]))

    def store_first(self, at: Any, lanes: Lanes, count: Lanes) -> None:
        """Store `count` lanes, at least one."""
        wanted = lanes.constant(list(range(lanes.count)), "i8") < count.to("i8")
        self._check(count * (int(lanes.kind[1:]) // int(self.kind[1:])) + at - 1)
        pointer = self.builder.bitcast(self._address(at), lanes.value.type.as_pointer())
        name, aligned = f"llvm.masked.store.v{lanes.count}{lanes.kind}.p0", llvm_type("i32")(1)
        call(self.builder, name, None, lanes.value, pointer, aligned, wanted.value)

    def prefetch(self, at: Any) -> None:
        """Start fetching a cache line. Any place is safe, also one outside the array."""
        pointer = self.builder.bitcast(self._address(at), llvm_type("i8").as_pointer())
        read, keep, data = map(llvm_type("i32"), (0, 2, 1))
        call(self.builder, "llvm.prefetch.p0", None, pointer, read, keep, data)

    def window(self, start: Lanes, count: int) -> Callable[[Lanes], Lanes]:
        """Load 32 or 64 words, and give a way to pick among them. Only where `can_pick()`."""
        if not _has_avx512(self.context):
            return lambda places: places
        loaded = [self.load(start + at).value for at in range(0, count, LANES)]

        def pick(places: Lanes) -> Lanes:
            shuffle, kind = "llvm.x86.avx512.vpermi2var.d.512", places.value.type
            first, *rest = (
                places.new(call(self.builder, shuffle, kind, low, places.value, high))
                for low, high in zip(loaded[::2], loaded[1::2], strict=True)
            )
            return (places < 2 * LANES).where(first, rest[0]) if rest else first

        return pick

    def pairs(self, places: "Memory") -> tuple[Lanes, Lanes]:
        """The words at LANES places, and those after them, with one load for both."""
        starts = [places.load(lane, 0).to("i64") for lane in range(LANES)]
        both = Lanes.joined([self.load(start, 0, "i64") for start in starts]).view("i32")
        return both.shuffled(range(0, 2 * LANES, 2)), both.shuffled(range(1, 2 * LANES, 2))

    def _pointer(self, at: Any, kind: str, count: int) -> Any:
        self._check(at)
        self._check(at + (max(count, 1) * int(kind[1:]) // int(self.kind[1:]) - 1))
        return self.builder.bitcast(self._address(at), llvm_type(kind, count).as_pointer())

    def _address(self, at: Any) -> Any:
        return self.builder.gep(self.array.data, [(self.start + at).value])

    def _check(self, at: Any) -> None:
        from numba.core.cgutils import do_boundscheck

        if self.context.enable_boundscheck:
            place = self.start + at
            place = (place < 0).where(place.new(self.array.nitems), place)
            do_boundscheck(self.context, self.builder, place.value, self.array.nitems)


@intrinsic
def can_pick(typing: Any) -> Any:
    """In a kernel: whether the processor can shuffle by places that are known only as it runs."""
    from numba import types

    return types.boolean(), lambda context, *_: llvm_type("i1")(_has_avx512(context))


def _has_avx512(context: Any) -> bool:
    return "+avx512f" in context.codegen().magic_tuple()[2].split(",")
