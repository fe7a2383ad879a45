"""Where the bytes of a file come from: one small class, and the sources that need no library."""

import abc
import hashlib
import io
import os
import re
import time
from collections.abc import Callable, Iterator, Sequence
from typing import IO, Any, TypeVar

from ..errors import DataError, ReadError

T = TypeVar("T")
Path = str | os.PathLike[str]
URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]+://")  # one letter would be a drive
CLOCK_TICK = 10**7  # nanoseconds: the longest that the system's clock for files stands still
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

    @abc.abstractmethod
    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        """The bytes from `start` to `stop`, cut short at the end as a slice is."""

    @abc.abstractmethod
    def version(self) -> object:
        """Text or numbers that change whenever the bytes do. It is asked at each use of a cache."""

    def length(self) -> int:
        """Worth overriding for a huge TIFF, of which only parts are read."""
        return len(self.read())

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


class Memory(ByteSource):
    """Bytes in hand."""

    def __init__(self, content: bytes, name: str = "the image given as bytes") -> None:
        self.key = self.content = content
        self.name = name

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self.content[start:stop]

    def version(self) -> object:
        return None


def absolute(path: Path) -> str:
    """A user's path, made whole."""
    path = os.fspath(path)
    if "://" in path and URL.match(path):
        raise ValueError(
            f"{path} is a URL; copy it to this machine, or make an ow.ByteSource of it"
        )
    return os.path.abspath(path)


def source_at(path: str) -> ByteSource:
    """The file at a path that `absolute` or a folder gave."""
    return File(path)


def as_source(file: Path | bytes | bytearray | memoryview | ByteSource) -> ByteSource:
    """What a user gave for a file."""
    if isinstance(file, str | os.PathLike):
        return source_at(absolute(file))
    return file if isinstance(file, ByteSource) else Memory(bytes(file))


def fetch(source: ByteSource, start: int = 0, stop: int | None = None) -> bytes:
    """`source.read`, failing only with a `DataError` or a `ReadError`."""
    try:
        return source.read(start, stop)
    except Exception as error:
        raise _failure(source, error) from error.__cause__ or error


def fetch_ranges(source: ByteSource, ranges: Sequence[tuple[int, int]]) -> Iterator[bytes]:
    """The bytes from each start to its stop. Those that follow each other are read as one."""
    first = 0
    while first < len(ranges):
        (start, stop), last = ranges[first], first + 1
        while last < len(ranges) and 0 <= ranges[last][0] - stop <= SMALL_GAP:
            if ranges[last][1] - start > LARGEST_READ:
                break
            stop, last = ranges[last][1], last + 1
        data = fetch(source, start, stop) if stop > start else b""
        yield from (data[a - start : b - start] for a, b in ranges[first:last])
        first = last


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
        return type(error)(*error.args)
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
