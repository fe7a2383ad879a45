"""Compiled kernels on disk: one checked file each, named after all that went into it.

Numba's own cache looks only at a kernel's file, and raises when it is full or damaged.
"""

import hashlib
import os
import pickle
import sys
import types
import zlib
from collections.abc import Callable, Iterator
from typing import Any

import numba
import numpy as np
from numba.core import caching, serialize

PLAIN = (type(None), int, float, complex, str, bytes, slice, range, np.generic, np.dtype)


class KernelStore(caching.FunctionCache):
    """Numba chooses the folder. `unsaved` is called when a kernel cannot be written there."""

    def __init__(self, kernel: Any, unsaved: Callable[[], None]) -> None:
        super().__init__(kernel.function)
        self.kernel, self.unsaved = kernel, unsaved

    def _load_overload(self, signature: Any, context: Any) -> Any:
        try:
            with open(self._path(signature, context.codegen()), "rb") as file:
                checksum, content = file.read(4), file.read()
        except OSError:
            return None
        if not content or checksum != _checksum(content):
            return None
        return self._impl.rebuild(context, pickle.loads(content))

    def _save_overload(self, signature: Any, result: Any) -> None:
        if not self._impl.check_cachable(result):
            return
        content = serialize.dumps(self._impl.reduce(result))
        try:
            self._impl.locator.ensure_cache_path()
            with self._cache_file._open_for_write(self._path(signature, result.codegen)) as file:
                file.write(_checksum(content) + content)
        except OSError:
            self.unsaved()

    def _path(self, signature: Any, codegen: Any) -> str:
        function = self.kernel.function
        machine = (
            sys.version,
            numba.__version__,
            vars(numba.config)["BOUNDSCHECK"],
            codegen.magic_tuple(),
        )
        fields = [getattr(kind, "fields", None) for kind in signature]
        digest = hashlib.blake2b(repr((machine, signature, fields)).encode(), digest_size=12)
        for part in _ingredients(self.kernel, function.__module__.partition(".")[0], {}):
            digest.update(part.encode() + b"\0")
        name = f"{function.__module__.rpartition('.')[2]}.{function.__name__.strip('<>')}"
        return os.path.join(self.cache_path, f"{name}-{digest.hexdigest()}.nbc")


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4)


def _ingredients(value: Any, package: str, seen: dict[int, Any]) -> Iterator[str]:
    """Text for a kernel's code, and for each function and constant that the code reaches."""
    if isinstance(value, PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}{zlib.crc32(value.tobytes())}"
    elif isinstance(value, set | frozenset):
        yield repr(sorted(map(repr, value)))
    elif isinstance(value, tuple) or id(value) not in seen:
        seen[id(value)] = value  # held, so that its id is not used again
        yield getattr(value, "__qualname__", type(value).__qualname__)
        for part in _parts(value, package):
            yield from _ingredients(part, package, seen)
    else:
        yield getattr(value, "__qualname__", "")


def _parts(value: Any, package: str) -> list[Any]:
    if isinstance(value, tuple | list):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, types.CodeType):
        return [value.co_code, value.co_names, value.co_argcount, *value.co_consts]
    if isinstance(value, numba.types.Type):
        return [value.name]
    if isinstance(value, property):
        return [value.fget]
    if hasattr(value, "__wrapped__") and not isinstance(value, types.FunctionType):
        return [value.__wrapped__, getattr(value, "options", None)]
    if not _is_in(getattr(value, "__module__", None), package):
        return [value.__wrapped__] if hasattr(value, "__wrapped__") else []
    if isinstance(value, types.FunctionType):
        cells = [cell.cell_contents for cell in value.__closure__ or ()]
        returns = bool(value.__annotations__.get("return"))  # `vector` reads this
        used = _globals(value, package)
        return [value.__code__, value.__defaults__, value.__kwdefaults__, returns, *cells, *used]
    if isinstance(value, type):
        members = [member for member in vars(value).values() if _is_code(member)]
        constants = [item for item in vars(value).items() if item[0].isupper()]
        return [*value.__bases__, *members, *constants, getattr(value, "_fields", None)]
    return [type(value), getattr(value, "__dict__", None)]


def _globals(function: types.FunctionType, package: str) -> list[Any]:
    """What its names stand for, also those after the dot of one of the package's modules."""
    names = list(dict.fromkeys(_names(function.__code__)))
    used = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [v for v in used if isinstance(v, types.ModuleType) and _is_in(v.__name__, package)]
    return used + [vars(m)[name] for m in modules for name in names if name in vars(m)]


def _names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _names(constant)


def _is_code(member: Any) -> bool:
    return isinstance(member, types.FunctionType | property | staticmethod | classmethod)


def _is_in(module: object, package: str) -> bool:
    return str(module).partition(".")[0] in (package, "onewarp")
