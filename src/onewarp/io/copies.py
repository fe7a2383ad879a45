"""Temporary copies of what can only be read from its start."""

import mmap
import os
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from .sources import ByteSource, fingerprint

T = TypeVar("T")
_made: dict[Hashable, Any] = {}
_making: dict[Hashable, threading.Lock] = {}


class Copy(ByteSource):
    """What `stream(origin)` gives, written to disk at the first read. The file has no name, so it
    goes with the process however that ends; forked workers share it."""

    def __init__(self, origin: ByteSource, stream: Callable[..., Iterable[bytes]]) -> None:
        self.origin, self.stream = origin, stream
        self.name, self.key, self.path = origin.name, origin.key, origin.path

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self._content()[start:stop]

    def version(self) -> object:
        return self.origin.version()

    def length(self) -> int:
        return len(self._content())

    def _content(self) -> mmap.mmap | bytes:
        return once((fingerprint(self.origin), self.stream.__qualname__), self._written)

    def _written(self) -> mmap.mmap | bytes:
        with tempfile.TemporaryFile(prefix="onewarp-") as file:
            file.writelines(self.stream(self.origin))
            file.flush()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if file.tell() else b""


def once(key: Hashable, make: Callable[[], T]) -> T:
    """Kept for the life of the process. Threads that want it meanwhile wait for the first."""
    if key not in _made:
        with _making.setdefault((os.getpid(), key), threading.Lock()):
            if key not in _made:
                _made[key] = make()
    return _made[key]
