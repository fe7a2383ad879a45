"""Explicit vector code, for the loops that every pixel passes through.

A function marked `@vector` runs once, while a kernel that calls it is compiled. Its array
arguments arrive as `Memory` and its integers as `Lanes` of one value, and what it does with
them becomes instructions. So a Python `for` or `if` in it shapes the code, while `steps` and
`when` are a loop and a branch in that code. LLVM fits the vectors to the machine.
"""

from .control import Cell, steps, unrolled, vector, when
from .lanes import LANES, Lanes
from .memory import Memory, can_pick

__all__ = ["LANES", "Cell", "Lanes", "Memory", "can_pick", "steps", "unrolled", "vector", "when"]
