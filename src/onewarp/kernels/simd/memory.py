"""Loading and storing lanes."""

import copy
from typing import Any

from .lanes import LANES, Lanes, call_llvm, llvm_type
from .shuffles import can_pick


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
        if not (wanted := self._part_of_register(kind or self.kind, count)):
            return Lanes(self.builder, self.builder.load(pointer, align=1))
        words, aligned = llvm_type("i32", LANES), llvm_type("i32")(1)
        given = self.builder.bitcast(pointer, words.as_pointer()), aligned, wanted, words(None)
        loaded = call_llvm(self.builder, "llvm.masked.load.v16i32.p0", words, *given)
        return Lanes(self.builder, loaded).view(kind or self.kind).shuffled(range(count))

    def field(self, at: Any, byte: int, kind: str) -> Lanes:
        """A single value that lies so many bytes into an item."""
        item = self.builder.bitcast(self._pointer(at, self.kind, 0), llvm_type("i8").as_pointer())
        pointer = self.builder.gep(item, [self.start.like(byte).value])
        pointer = self.builder.bitcast(pointer, llvm_type(kind).as_pointer())
        return Lanes(self.builder, self.builder.load(pointer, align=1))

    def store(self, at: Any, lanes: Lanes, past_cache: bool = False) -> None:
        """`past_cache` does not fetch the line first. The place is a multiple of their size."""
        pointer = self._pointer(at, lanes.kind, lanes.count)
        if wanted := self._part_of_register(lanes.kind, lanes.count):
            whole = [lane % lanes.count for lane in range(512 // int(lanes.kind[1:]))]
            words = lanes.shuffled(whole).view("i32").value
            given = self.builder.bitcast(pointer, words.type.as_pointer()), llvm_type("i32")(1)
            call_llvm(self.builder, "llvm.masked.store.v16i32.p0", None, words, *given, wanted)
            return
        size = max(lanes.count, 1) * int(lanes.kind[1:]) // 8
        store = self.builder.store(lanes.value, pointer, align=size if past_cache else 1)
        if past_cache:
            one = llvm_type("i32")(1)
            store.set_metadata("nontemporal", self.builder.module.add_metadata([one]))

    def prefetch(self, at: Any) -> None:
        """Start fetching a cache line. Any place is safe, also one outside the array."""
        pointer = self.builder.bitcast(self._address(at), llvm_type("i8").as_pointer())
        read, into_first_cache, data = map(llvm_type("i32"), (0, 3, 1))
        call_llvm(self.builder, "llvm.prefetch.p0", None, pointer, read, into_first_cache, data)

    def copy(self, source: "Memory", count: Lanes) -> None:
        """Write the first `count` items of another array, at least one."""
        from numba.core.cgutils import raw_memcpy

        for memory in self, source:
            memory._check(0)
            memory._check(count - 1)
        size = int(self.kind[1:]) // 8
        raw_memcpy(self.builder, self._address(0), source._address(0), count.value, size)

    def gather(self, places: Lanes) -> Lanes:
        """One load for each lane."""
        return Lanes.joined([self.load(places[lane].to("i64"), 0) for lane in range(places.count)])

    def _part_of_register(self, kind: str, count: int) -> Any:
        """The mask for 48 bytes, where there are masks. LLVM would take them in two pieces, and
        then shuffle each piece clumsily."""
        if count * int(kind[1:]) == 8 * 48 and can_pick():
            return llvm_type("i1", LANES)([lane < 12 for lane in range(LANES)])
        return None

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
