"""Moving values between lanes."""

import functools
from collections.abc import Callable, Sequence

from .lanes import LANES, Lanes, call_llvm

Pick = Callable[[Lanes], Lanes]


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


def can_pick(kind: str = "i32") -> bool:
    """Whether the processor shuffles such lanes by places that are known only as it runs."""
    return {"i32": "+avx512f", "i8": "+avx512vbmi"}[kind] in _features()


def picker(table: Lanes) -> Pick:
    """A look-up in 32, 64, 128 or 256 "i32" values, or in 256 "i8". Only where `can_pick`.

    Places are of the table's kind, and fill one register: 16 or 64 lanes.
    """
    count, letters = (LANES, "d") if table.kind == "i32" else (4 * LANES, "qi")
    shuffle = f"llvm.x86.avx512.vpermi2var.{letters}.512"
    registers = [piece.value for piece in pieces(table, count)]

    def pick(places: Lanes) -> Lanes:
        builder, kind, bit = places.builder, places.value.type, 2 * count
        found = [
            places.new(call_llvm(builder, shuffle, kind, low, places.value, high))
            for low, high in zip(registers[::2], registers[1::2], strict=True)
        ]
        while len(found) > 1:
            lower, pairs = (places & bit).equals(0), zip(found[::2], found[1::2], strict=True)
            found, bit = [lower.where(low, high) for low, high in pairs], 2 * bit
        return found[0]

    return pick


@functools.cache
def _features() -> list[str]:
    from numba.core.registry import cpu_target

    return cpu_target.target_context.codegen().magic_tuple()[2].split(",")
