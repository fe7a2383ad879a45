"""Where the bytes of a file come from: one small class, and the sources that need no library."""

import abc
import functools
import hashlib
import io
import os
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, TypeVar

from ..errors import DataError, ReadError
from . import ahead

T = TypeVar("T")
Path = str | os.PathLike[str]
CLOCK_TICK = 10**7  # nanoseconds: the longest that the system's clock for files stands still
TIFF_SUFFIXES = ".tif", ".tiff", ".btf", ".tf8"
WORTH_WHOLE = 2**22  # bytes. Of a larger TIFF only the parts that are asked for are read ahead.
READING = os.O_RDONLY | getattr(os, "O_BINARY", 0)
SMALL_GAP, LARGEST_READ = 2**12, 2**23  # bytes, for joining ranges


class ByteSource(abc.ABC):
    """The bytes of one file, wherever they lie. It is pickled into a loader's workers.

    Whatever its methods raise is a `ReadError` to the caller, and never costs a sample. Only a
    `DataError` says that the file itself is at fault.
    """

    name: str
    """What messages call it. Samples of one that ends like a JPEG's are planned without a read."""
    key: str | bytes
    """Which file it is: the same in every run, and unlike that of any other."""
    path: str | None = None
    """What `sample.path` gives."""
    remote: bool = False
    """Whether a read mostly waits. A loader then reads ahead, on several threads at once."""

    @abc.abstractmethod
    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """The bytes from `start` to `stop`, cut short at the end as a slice is."""

    @abc.abstractmethod
    def version(self) -> object:
        """Text or numbers that change whenever the bytes do. It is asked at each use of a cache."""

    def length(self) -> int:
        """Worth overriding for a huge TIFF, of which only parts are read."""
        return len(self.read())

    def known_length(self) -> int | None:
        """Its length, if that costs nothing."""
        return None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ByteSource) and self.key == other.key

    def __hash__(self) -> int:
        return hash(self.key)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name}>"


class File(ByteSource):
    """A file on this machine, by its whole path."""

    path: str

    def __init__(self, path: str) -> None:
        self.name = self.key = self.path = path

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        if not start and stop is not None and 0 <= stop <= 2**20:
            # Opening a dataset reads the start of every file, and a file object doubles the cost.
            handle = os.open(self.path, READING)
            try:
                return os.read(handle, stop)
            finally:
                os.close(handle)
        with open(self.path, "rb", buffering=0) as file:
            if start:
                file.seek(start)
            if stop is None:
                return file.read()
            count = max(stop - start, 0)
            if count > 2**20:  # memory is taken for all that is asked, however short the file
                count = min(count, max(os.fstat(file.fileno()).st_size - start, 0))
                return io.BufferedReader(file).read(count)
            return file.read(count)

    def version(self) -> object:
        status = os.stat(self.path)
        if 0 <= (age := time.time_ns() - status.st_ctime_ns) < CLOCK_TICK:
            time.sleep((CLOCK_TICK - age) / 1e9)  # or the next edit could get the same times
            status = os.stat(self.path)
        return status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def length(self) -> int:
        return os.stat(self.path).st_size


class Span(ByteSource):
    """A stretch of another source: a record, or a member of an archive."""

    def __init__(
        self, whole: ByteSource, start: int, length: int, name: str, path: str | None = None
    ) -> None:
        self.whole, self.start, self.count = whole, start, length
        self.remote = whole.remote
        self.name, self.key, self.path = (
            name,
            f"{whole.key!s}\0{start}+{length}",
            path or whole.path,
        )

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        stop = self.count if stop is None else min(stop, self.count)
        return self.whole.read(self.start + min(start, stop), self.start + stop)

    def version(self) -> object:
        return self.whole.version()

    def length(self) -> int:
        return self.count

    def known_length(self) -> int | None:
        return self.count


class Memory(ByteSource):
    """Bytes in hand."""

    def __init__(self, content: bytes, name: str = "the image given as bytes") -> None:
        self.key = self.content = content
        self.name = name

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self.content[start:stop]

    def version(self) -> object:
        return None


def fetch(source: ByteSource, start: int = 0, stop: int | None = None) -> bytes:
    """`source.read`, failing only with a `DataError` or a `ReadError`."""
    try:
        return _from_afar(source, start, stop) if source.remote else source.read(start, stop)
    except Exception as error:
        raise _failure(source, error) from error.__cause__ or error


def begin(source: ByteSource, start: int = 0, stop: int | None = None) -> ahead.Read:
    """Read on another thread. `fetch` finds the bytes for as long as the result is kept."""
    length = source.known_length()
    end = length if stop is None else min(stop, length or stop)
    size = None if end is None else max(end - start, 0)
    if stop is not None and length is not None and stop >= length:
        stop = None
    return ahead.begun(source.key, start, stop, size, functools.partial(source.read, start, stop))


def fetch_ranges(source: ByteSource, ranges: Sequence[tuple[int, int]]) -> Iterator[bytes]:
    """The bytes from each start to its stop. Those that follow each other are read as one."""
    runs: list[list[tuple[int, int]]] = []
    for start, stop in ranges:
        near = runs and 0 <= start - runs[-1][-1][1] <= SMALL_GAP
        if near and stop - runs[-1][0][0] <= LARGEST_READ:
            runs[-1].append((start, stop))
        else:
            runs.append([(start, stop)])
    spans = [(run[0][0], run[-1][1]) for run in runs]
    reads = {span: begin(source, *span) for span in spans if source.remote and span[1] > span[0]}
    if reads:
        ahead.check_arrived(list(reads.values()))
    for (start, stop), run in zip(spans, runs, strict=True):
        if read := reads.pop((start, stop), None):
            data = _asked(source, functools.partial(read.part, start, stop))
        else:
            data = fetch(source, start, stop) if stop > start else b""
        yield from (data[first - start : last - start] for first, last in run)


def _from_afar(source: ByteSource, start: int, stop: int | None) -> bytes:
    ahead.note_use()
    if ahead.wishes():
        # Who reads the start of an image will want the rest, unless that is a huge TIFF.
        tiff = source.name.lower().endswith(TIFF_SUFFIXES)
        whole = not start and (not tiff or (source.known_length() or WORTH_WHOLE) < WORTH_WHOLE)
        ahead.check_arrived([begin(source, start, None if whole else stop)])
    read = ahead.found(source.key, start, stop)
    return read.part(start, stop) if read else source.read(start, stop)


def version_of(source: ByteSource) -> str:
    return ascii(_asked(source, source.version))


def length_of(source: ByteSource) -> int:
    return _asked(source, source.length)


def fingerprint(source: ByteSource) -> bytes:
    """Stands for these very bytes in whatever keeps something made from them."""
    key = source.key if isinstance(source.key, bytes) else ascii(source.key).encode()
    digest = hashlib.sha256(version_of(source).encode())
    digest.update(key)
    return digest.digest()


def open_stream(source: ByteSource, buffer: int = 2**14) -> IO[bytes]:
    """A source as a binary file, for a library that seeks and reads.

    A `ReadError` is raised again when it is closed, since libraries take any for damage.
    """
    return io.BufferedReader(_Stream(source), buffer)


def _asked(source: ByteSource, method: Callable[[], T]) -> T:
    try:
        return method()
    except Exception as error:
        raise _failure(source, error) from error.__cause__ or error


def _failure(source: ByteSource, error: Exception) -> Exception:
    if isinstance(error, DataError | ReadError):
        return (DataError if isinstance(error, DataError) else ReadError)(*error.args)
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return DataError(f"{source.name} does not exist; restore it, or check its folder")
    if isinstance(error, IsADirectoryError):
        return DataError(f"{source.name} is a folder; name a file")
    return ReadError(f"{source.name} could not be read ({type(error).__name__}: {error})")


class _Stream(io.RawIOBase):
    def __init__(self, source: ByteSource) -> None:
        self.source, self.place = source, 0
        self.failure: ReadError | None = None

    def close(self) -> None:
        failure, self.failure = self.failure, None
        super().close()
        if failure:
            raise failure

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def tell(self) -> int:
        return self.place

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        if whence != os.SEEK_SET:
            offset += self.place if whence == os.SEEK_CUR else self._noting(length_of)
        if not 0 <= offset < 2**62:
            raise OSError(f"it has no byte {offset}")
        self.place = offset
        return offset

    def readinto(self, buffer: Any) -> int:
        data = self._noting(fetch, self.place, self.place + len(buffer))
        buffer[: len(data)] = data
        self.place += len(data)
        return len(data)

    def readall(self) -> bytes:
        data = self._noting(fetch, self.place)
        self.place += len(data)
        return data

    def _noting(self, ask: Callable[..., T], *arguments: int) -> T:
        try:
            return ask(self.source, *arguments)
        except ReadError as error:
            self.failure = error
            raise
