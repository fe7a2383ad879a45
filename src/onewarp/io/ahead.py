"""Reading slow sources before their bytes are asked for, on threads.

Code that is run inside `Wishes` is only tried: a read that would have to wait is begun, and raises
`NotYet`. Its bytes are then there for the real run, as long as the `Wishes` is kept.
"""

import contextvars
import functools
import math
import os
import weakref
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

THREADS = 64  # at 30 ms a request, enough for 2,000 files a second
GUESSED_BYTES = 2**18  # of a file whose length is not known yet


class NotYet(BaseException):
    """No `Exception`, so that it passes through code that handles those."""


class Read:
    """Bytes from `start` to `stop` of a file, on their way or here."""

    def __init__(self, start: int, stop: int | None, size: int, read: Callable[[], Any]) -> None:
        self.start, self.stop, self._size = start, math.inf if stop is None else stop, size
        self.future, self._pid = _threads(os.getpid()).submit(read), os.getpid()
        self.fellows: weakref.WeakSet[Read] | None = None  # keeps its file's entry in `Reads`

    @property
    def size(self) -> int:
        arrived = self.future.done() and not self.future.exception()
        return len(self.future.result()) if arrived else self._size

    def part(self, start: int, stop: int | None) -> bytes:
        content: bytes = self.future.result()
        return content[start - self.start : None if stop is None else stop - self.start]

    def __del__(self) -> None:
        if self._pid == os.getpid():
            self.future.cancel()


class Reads:
    """Inside its `with`, a read is served by one that was begun there and that someone keeps."""

    def __init__(self) -> None:
        self.files: weakref.WeakValueDictionary[Hashable, weakref.WeakSet[Read]]
        self.files = weakref.WeakValueDictionary()

    def __enter__(self) -> None:
        self._token = _reads.set(self)

    def __exit__(self, *error: object) -> None:
        _reads.reset(self._token)


class Wishes:
    """Holds the reads that were begun inside it. It begins none once it has no `room` for bytes."""

    def __init__(self, room: float = math.inf) -> None:
        self.reads: set[Read] = set()
        self.room = room
        self.using = True  # if not, no read returns, so nothing is decoded
        self.waiting = False  # whether something must arrive before all can be wished for

    def __enter__(self) -> Self:
        self._token = _wishes.set(self)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> bool:
        _wishes.reset(self._token)
        return kind is NotYet


_reads: contextvars.ContextVar[Reads | None] = contextvars.ContextVar("reads", default=None)
_wishes: contextvars.ContextVar[Wishes | None] = contextvars.ContextVar("wishes", default=None)
_used = False


@functools.cache
def _threads(pid: int) -> ThreadPoolExecutor:
    """A forked process needs its own."""
    return ThreadPoolExecutor(THREADS, "onewarp-read")


def in_use() -> bool:
    """Whether this process has met a slow source. Until then nobody needs to look ahead."""
    return _used


def note_use() -> None:
    global _used
    _used = True


def wishes() -> Wishes | None:
    return _wishes.get()


def found(key: Hashable, start: int, stop: int | None) -> Read | None:
    """A read that holds this range of a file."""
    end, reads = math.inf if stop is None else stop, _reads.get()
    own = reads.files.get(key, ()) if reads else ()
    return next((read for read in own if read.start <= start and end <= read.stop), None)


def begun(
    key: Hashable, start: int, stop: int | None, size: int | None, read: Callable[[], Any]
) -> Read:
    """One that holds the range, begun now if there is none. Inside `Wishes` it is kept there."""
    own, under_way = _wishes.get(), found(key, start, stop)
    if under_way is None:
        size = GUESSED_BYTES if size is None else size
        if own and size > own.room:
            own.waiting = True
            raise NotYet
        under_way = Read(start, stop, size, read)
        if reads := _reads.get():
            under_way.fellows = reads.files.setdefault(key, weakref.WeakSet())
            under_way.fellows.add(under_way)
        if own:
            own.room -= size
    if own:
        own.reads.add(under_way)
    return under_way


def check_arrived(reads: list[Read], content: bool = True) -> None:
    """Inside `Wishes`, stop rather than wait. `content` is false for facts about a file."""
    if (own := _wishes.get()) is None:
        return
    if content and not own.using:
        raise NotYet
    if not all(read.future.done() for read in reads):
        own.waiting = True
        raise NotYet
