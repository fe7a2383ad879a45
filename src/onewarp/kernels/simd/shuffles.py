"""Moving values between lanes."""

import functools
from collections.abc import Callable, Sequence

from .lanes import LANES, Lanes, call_llvm

Pick = Callable[[Lanes], Lanes]
# What a processor that is named by its level alone is known to have.
LEVELS = {"x86-64-v3": ["+avx2"], "x86-64-v4": ["+avx2", "+avx512f", "+avx512bw"]}
PACKS = {"i32": ("i16", "packssdw", (-(2**15), 2**15 - 1)), "i16": ("i8", "packuswb", (0, 255))}


def concatenated(parts: Sequence[Lanes]) -> Lanes:
    """Vectors of one length, end to end."""
    total, parts = len(parts) * parts[0].count, list(parts)
    while len(parts) > 1:
        pairs = zip(parts[::2], [*parts[1::2], parts[-1]], strict=False)
        parts = [low.shuffled(range(2 * low.count), high) for low, high in pairs]
    return parts[0].shuffled(range(total))


def pieces(values: Lanes, count: int) -> list[Lanes]:
    """The inverse of `concatenated`, into vectors of `count` lanes."""
    return [values.shuffled(range(at, at + count)) for at in range(0, values.count, count)]


def dealt(values: Lanes, hands: int) -> list[Lanes]:
    """Lanes dealt out in turn, like cards. Halving takes fewer shuffles than picking each hand."""
    if hands % 2 or hands == 2:
        return [values.shuffled(range(hand, values.count, hands)) for hand in range(hands)]
    even, odd = (dealt(half, hands // 2) for half in dealt(values, 2))
    return [hand for pair in zip(even, odd, strict=True) for hand in pair]


def interleaved(hands: Sequence[Lanes]) -> Lanes:
    """The inverse of `dealt`."""
    if len(hands) % 2 == 0 and len(hands) > 2:
        hands = interleaved(hands[::2]), interleaved(hands[1::2])
    count = hands[0].count
    order = [hand * count + lane for lane in range(count) for hand in range(len(hands))]
    return concatenated(hands).shuffled(order)


def shuffled_in_blocks(order: Sequence[int], first: Lanes, second: Lanes) -> Lanes:
    """As `Lanes.shuffled`, for each 16 bytes by themselves, which is quickest."""
    block = len(order)
    places = [place + (first.count - block if place >= block else 0) for place in order]
    starts = range(0, first.count, block)
    return first.shuffled([start + place for start in starts for place in places], second)


def zipped(first: Lanes, second: Lanes) -> list[Lanes]:
    """Lanes of both in turn: from the lower half of each 16 bytes, and from the upper half."""
    block = 128 // int(first.kind[1:])
    order = [lane + block * which for lane in range(block) for which in range(2)]
    return [shuffled_in_blocks(half, first, second) for half in (order[:block], order[block:])]


def can_pick(kind: str = "i32") -> bool:
    """Whether the processor shuffles such lanes by places that are known only as it runs."""
    return {"i32": "+avx512f", "i8": "+avx512vbmi"}[kind] in _features()


def register_lanes() -> int:
    """How many floats to take at a time in a loop that would run out of registers with more."""
    return LANES if can_pick() else LANES // 2


def picker(table: Lanes) -> Pick:
    """A look-up in 1, 2, 4, 8 or 16 registers, for places of the table's kind that fill one.

    It takes "i32" where `has_avx2`, and "i8" where `can_pick("i8")`.
    """
    count = register_lanes() * 32 // int(table.kind[1:])
    registers = pieces(table, count)

    def shuffled(name: str, *given: Lanes) -> Lanes:
        values = (part.value for part in given)
        return table.new(call_llvm(table.builder, f"llvm.x86.{name}", given[0].value.type, *values))

    def pick(places: Lanes) -> Lanes:
        letters = "d" if table.kind == "i32" else "qi"
        if can_pick() and len(registers) > 1:
            pairs = zip(registers[::2], registers[1::2], strict=True)
            found = [shuffled(f"avx512.vpermi2var.{letters}.512", a, places, b) for a, b in pairs]
        else:
            name = "avx512.permvar.si.512" if can_pick() else "avx2.permd"
            found = [shuffled(name, register, places) for register in registers]
        bit = table.count // len(found)
        while len(found) > 1:
            lower, pairs = (places & bit).equals(0), zip(found[::2], found[1::2], strict=True)
            found, bit = [lower.where(low, high) for low, high in pairs], 2 * bit
        return found[0]

    return pick


def has_avx2() -> bool:
    return "+avx2" in _features()


def pick_pairs(table: Lanes, places: Lanes) -> Lanes:
    """The byte at each "i32" place and the next, as two "i16". Only where `has_avx2`.

    A table is 64 bytes where `can_pick("i8")`. Or it is 32, and then each half of the 8 places
    looks in its own half of it.
    """
    order, is_wide = places.view("i8"), table.count == 4 * LANES
    order = order.shuffled([byte - byte % 4 for byte in range(order.count)])
    order = order + order.constant([0, -128, 1, -128] * places.count)  # a negative one gives zero
    shuffle = "llvm.x86.avx512.permvar.qi.512" if is_wide else "llvm.x86.avx2.pshuf.b"
    found = table.new(call_llvm(table.builder, shuffle, table.value.type, table.value, order.value))
    return ((order > -1).where(found, 0) if is_wide else found).view("i16")


def pair_products(first: Lanes, second: Lanes) -> Lanes:
    """Multiply "i16" lanes, and add each two neighbours as "i32". It is one instruction."""
    if _is_x86_register(first):  # or LLVM makes shifts of factors that are powers of two
        return _x86("avx2.pmadd.wd", "avx512.pmaddw.d.512", "i32", first, second)
    even, odd = dealt(first.to("i32") * second.to("i32"), 2)
    return even + odd


def packed(first: Lanes, second: Lanes) -> Lanes:
    """Clip "i32" lanes to "i16", or those to unsigned bytes: 8 bytes of the first's, 8 of the
    second's, and so on."""
    kind, how, ends = PACKS[first.kind]
    if _is_x86_register(first):
        return _x86(f"avx2.{how}", f"avx512.{how}.512", kind, first, second)
    low, high = (lanes.clip(*ends).to(kind).view("i64") for lanes in (first, second))
    return interleaved([low, high]).view(kind)


def _is_x86_register(lanes: Lanes) -> bool:
    return {256: "+avx2", 512: "+avx512bw"}.get(lanes.bits) in _features()


def _x86(narrow: str, wide: str, kind: str, first: Lanes, second: Lanes) -> Lanes:
    """An instruction on two registers, by its names in AVX2 and AVX-512."""
    name, result = narrow if first.bits == 256 else wide, first.view(kind).value.type
    return first.new(
        call_llvm(first.builder, f"llvm.x86.{name}", result, first.value, second.value)
    )


@functools.cache
def _features() -> list[str]:
    from numba.core.registry import cpu_target

    _, name, features = cpu_target.target_context.codegen().magic_tuple()
    return features.split(",") if features else LEVELS.get(name, [])
