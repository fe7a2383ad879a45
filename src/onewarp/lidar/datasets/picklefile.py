"""Reading pickles from strangers: plain values and NumPy's arrays of numbers and text only.

Nothing that the file names is imported or called. The few names that arrays need get stand-ins.
"""

import functools
import io
import math
import pickle
import pickletools
import re
from typing import Any

import numpy as np

from ...errors import DataError
from ...kernels.jit import kernel

MAX_BYTES = 2**32
MAX_TUPLES = 1000  # within one tuple, each repeat counted: hashing it recurses without a guard
SOUND, CUT_OFF, UNKNOWN, MEMO, NESTED = range(5)
CAUSES = {
    CUT_OFF: "it is cut off, or is no pickle",
    UNKNOWN: "it is no pickle of plain values",
    MEMO: "it asks for far more memory than it fills",
    NESTED: f"its tuples are nested past the limit of {MAX_TUPLES}",
}
PLAIN, PUT, GET, MEMOIZE, TUPLE, DUP, MARK, STOP, REFUSED = range(9)


def read_pickle(data: bytes, name: str) -> Any:
    try:
        if cause := CAUSES.get(_survey(np.frombuffer(data, np.uint8), _opcodes())):
            raise ValueError(cause)
        return _Reader(data).load()
    except Exception as error:  # a damaged pickle can raise nearly anything
        raise DataError(f"{name} is refused: {str(error)[:300]}") from None


class _Type:
    """Stands in for a dtype, whose real state could turn numbers into pointers."""

    def __init__(self, code: Any) -> None:
        if not isinstance(code, str) or not re.fullmatch(r"[biufUS]\d{1,6}", code):
            raise ValueError("it has an array of objects or records, not of numbers or text")
        self.dtype = np.dtype(code)

    def __setstate__(self, state: Any) -> None:
        self.dtype = self.dtype.newbyteorder(">" if state[1] == ">" else "<")


class _Array(np.ndarray):
    """An array that takes no state but bytes which fill it exactly."""

    spend: Any

    def __setstate__(self, state: Any) -> None:
        _, shape, kind, fortran, data = state
        sound: Any = 1, *_checked(shape, kind, self.spend(data)), bool(fortran), bytes(data)
        super().__setstate__(sound)


def _checked(shape: Any, kind: Any, data: Any) -> tuple[tuple[int, ...], np.dtype]:
    if type(kind) is not _Type or len(shape) > 8 or not all(0 <= n < 2**28 for n in shape):
        raise ValueError("it has an array with no sound type or shape")
    if math.prod(map(int, shape)) * max(kind.dtype.itemsize, 1) != len(data):
        raise ValueError(f"it has an array of shape {shape} with only {len(data):,} bytes")
    return tuple(shape), kind.dtype


class _Reader(pickle.Unpickler):
    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        left = 4 * len(data)

        def spend(value: Any) -> Any:
            """One string, referred to again and again, must not fill the memory with copies."""
            nonlocal left
            left -= len(value)
            if left < 0 or not isinstance(value, str | bytes | bytearray):
                raise ValueError(CAUSES[MEMO])
            return value

        def reconstruct(*_: Any) -> _Array:
            array = _Array(0)
            array.spend = spend
            return array

        def scalar(kind: _Type, data: bytes) -> Any:
            if not spend(data):
                return ""
            return np.frombuffer(data, _checked((1,), kind, data)[1])[0].item()

        def from_buffer(data: bytes, kind: _Type, shape: Any, order: str, *_: Any) -> _Array:
            array = reconstruct()
            array.__setstate__((1, shape, kind, order == "F", data))
            return array

        self.known = {
            "numpy.ndarray": "an array",
            "numpy.dtype": lambda code, *_: _Type(code),
            "numpy.core.multiarray._reconstruct": reconstruct,
            "numpy.core.multiarray.scalar": scalar,
            "numpy.core.numeric._frombuffer": from_buffer,
            "_codecs.encode": lambda text, _: spend(text).encode("latin1"),
            "__builtin__.bytes": lambda: b"",  # how protocol 2 writes an empty array's content
        }

    def find_class(self, module: str, name: str) -> Any:
        known = self.known.get(f"{module.replace('numpy._core', 'numpy.core')}.{name}")
        if known is None:
            raise ValueError(
                f"it names {f'{module}.{name}'[:100]!r}, and a pickle that names anything but "
                "NumPy's arrays could run code. Write it again with plain values and arrays only"
            )
        return known


@functools.cache
def _opcodes() -> np.ndarray:
    """For each byte: its role, its argument's size, what it pops above and below a mark (-1 if
    it takes no mark), and what it pushes."""
    table = np.full((256, 5), REFUSED, np.int64)
    roles = {"PUT": PUT, "GET": GET, "MEMOIZE": MEMOIZE, "TUPLE": TUPLE, "DUP": DUP}
    roles |= {"STOP": STOP, "EXT": REFUSED, "PERSID": REFUSED}
    for op in pickletools.opcodes:
        role = next((role for word, role in roles.items() if word in op.name), PLAIN)
        size = op.arg.n if op.arg else 0
        size = -6 if op.name in ("GLOBAL", "INST") else size  # two lines
        before = op.stack_before
        below = before.index(pickletools.markobject) if pickletools.markobject in before else -1
        role = MARK if op.name == "MARK" else role
        table[ord(op.code)] = role, size, len(before), below, len(op.stack_after)
    return table


@kernel
def _survey(data: np.ndarray, table: np.ndarray) -> int:
    """Walk the opcodes, building nothing. Python's reader trusts each length and memo index, and
    allocates for it. The stack here holds how many tuples are in each value."""
    stack, marks, memo, at = [0][:0], [0][:0], [0][:0], 0
    while at < len(data):
        role, size, pops, below, pushes = table[data[at]]
        at, value = at + 1, 0
        if role == REFUSED:
            return UNKNOWN
        if size in (-1, -6):
            for _ in range(1 if size == -1 else 2):
                while at < len(data) and data[at] != 10:
                    value = min(value * 10 + abs(int(data[at]) - 48), 2**40)
                    at += 1
                at += 1
        else:
            count = size if size >= 0 else 1 if size == -2 else 8 if size == -5 else 4
            if at + count > len(data):
                return CUT_OFF
            for place in range(count - 1, -1, -1):
                value = min(value * 256 + int(data[at + place]), 2**40)
            at += count + (value if size < 0 else 0)
        if role == STOP:
            return SOUND
        if role == MARK:
            marks.append(len(stack))
            continue
        if below >= 0 and not marks:
            return UNKNOWN
        keep = marks.pop() - below if below >= 0 else len(stack) - pops
        if keep < 0 or (role in (PUT, MEMOIZE, DUP) and not stack):
            return UNKNOWN
        if role in (PUT, MEMOIZE):
            value = value if role == PUT else len(memo)
            if value > len(memo) + 1:
                return MEMO
            while len(memo) <= value:
                memo.append(0)
            memo[value] = stack[-1]
            continue
        inside, top = 1, stack[keep] if keep < len(stack) else 0
        while len(stack) > keep:
            inside += stack.pop()
        if role == TUPLE and inside > MAX_TUPLES:
            return NESTED
        # Other steps may hand back their first operand, and so it keeps its count.
        top = inside if role == TUPLE else memo[value] if role == GET and value < len(memo) else top
        for _ in range(pushes):
            stack.append(top)
    return CUT_OFF
