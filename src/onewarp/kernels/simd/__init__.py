"""Explicit vector code, for the loops that every pixel passes through.

A function marked `@vector` runs once, while a kernel that calls it is compiled. Its array
arguments arrive as `Memory` and its integers as `Lanes` of one value, and what it does with
them becomes instructions. So a Python `for` or `if` in it shapes the code, while `steps` and
`when` are a loop and a branch in that code. LLVM fits the vectors to the machine.
"""

from .control import Cell, covering, repeating, steps, unrolled, vector, when
from .lanes import LANES, Lanes
from .memory import Memory
from .routines import ByteRows, Bytes, FloatRows, Floats, IntRows, Places, WordRows, call, routine
from .series import exp2, log2, polynomial
from .shuffles import (
    can_pick,
    concatenated,
    dealt,
    has_avx2,
    interleaved,
    packed,
    pair_products,
    pick_pairs,
    picker,
    pieces,
    register_lanes,
    shuffled_in_blocks,
    zipped,
)

__all__ = [
    "LANES",
    "ByteRows",
    "Bytes",
    "Cell",
    "FloatRows",
    "Floats",
    "IntRows",
    "Lanes",
    "Memory",
    "Places",
    "WordRows",
    "call",
    "can_pick",
    "concatenated",
    "covering",
    "dealt",
    "exp2",
    "has_avx2",
    "interleaved",
    "log2",
    "packed",
    "pair_products",
    "pick_pairs",
    "picker",
    "pieces",
    "polynomial",
    "register_lanes",
    "repeating",
    "routine",
    "shuffled_in_blocks",
    "steps",
    "unrolled",
    "vector",
    "when",
    "zipped",
]  # fmt: skip
