"""Reading pickles from strangers: plain values and NumPy's arrays of numbers and text only.

Nothing that the file names is imported or called. The few names that arrays need get stand-ins.
"""

import io
import math
import pickle
import re
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from ...errors import DataError

MAX_BYTES = 2**32
# Where the keys lie on the stack, for each step that hashes some.
_KEYS = {
    pickle.SETITEM: slice(-2, -1),
    pickle.SETITEMS: slice(0, None, 2),
    pickle.DICT: slice(0, None, 2),
    pickle.ADDITEMS: slice(None),
    pickle.FROZENSET: slice(None),
}


def read_pickle(data: bytes, name: str) -> Any:
    try:
        return _Reader(data).load()
    except (EOFError, KeyError):
        raise DataError(f"{name} is refused: it is cut off, or is no pickle") from None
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


def _with_flat_keys(load: Callable[[Any], None], keys: slice) -> Callable[[Any], None]:
    """Hashing a nested tuple recurses without a guard, and can end the process."""

    def checked(reader: Any) -> None:
        if tuple in map(type, reader.stack[keys]):
            raise ValueError("it has a nested value as a key")
        load(reader)

    return checked


def _load_bytearray(reader: Any) -> None:
    reader.append(bytearray(reader.read(int.from_bytes(reader.read(8), "little"))))


class _Reader(pickle._Unpickler):
    """The standard library's reader in Python. The one in C allocates for any length or index
    that a file claims, as this one would for a bytearray."""

    dispatch: ClassVar[Any] = {
        **pickle._Unpickler.dispatch,
        **{
            code[0]: _with_flat_keys(pickle._Unpickler.dispatch[code[0]], keys)
            for code, keys in _KEYS.items()
        },
        pickle.BYTEARRAY8[0]: _load_bytearray,
    }

    def __init__(self, data: bytes) -> None:
        super().__init__(io.BytesIO(data))
        left = 4 * len(data)

        def spend(value: Any) -> Any:
            """One string, referred to again and again, must not fill the memory with copies."""
            nonlocal left
            left -= len(value)
            if left < 0 or not isinstance(value, str | bytes | bytearray):
                raise ValueError("it asks for far more memory than it fills")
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
