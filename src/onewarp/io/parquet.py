"""One value of a Parquet column of bytes, read without the rest of its page.

A page may hold a hundred images. But Snappy packs every 64 KiB on its own, so once a row group has
been read through, each value costs only the blocks that it lies in.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import DataError, ReadError, needs_extra
from ..kernels.jit import kernel
from .copies import Copy, once
from .sources import ByteSource, fetch, fingerprint, open_stream

BLOCK = 2**16
MAX_GROUP = 2**31  # bytes of one column in a row group, once unpacked
DATA_PAGE_V2 = 3


def read_columns(file: ByteSource, columns: list[str] | None, group: int | None = None) -> Any:
    """An Arrow table of one row group or of all; without `columns`, the file's metadata."""
    try:
        import pyarrow.parquet
    except ImportError:
        raise DataError(needs_extra("A Parquet file", "pyarrow", "parquet")) from None
    try:
        with open_stream(file) as stream:
            known = _known_of(fingerprint(file))
            table = pyarrow.parquet.ParquetFile(stream, pre_buffer=False, **known)
            known["metadata"] = table.metadata
            if columns is None:
                return table.metadata
            groups = range(table.num_row_groups) if group is None else [group]
            for chunk in (c for n in groups for c in _chunks(table.metadata, n, columns)):
                if chunk.total_uncompressed_size > MAX_GROUP:
                    raise ValueError(f"a row group is past the limit of {MAX_GROUP:,} bytes")
            return table.read_row_groups(groups, columns, use_threads=False)
    except (DataError, ReadError):
        raise
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(f"{file.name} cannot be read as Parquet ({error})") from None


@functools.lru_cache(64)
def _known_of(file: bytes) -> dict[str, Any]:
    """Keeps a file's metadata, which grows with its row groups and is needed for each of them."""
    return {}


class Cell(ByteSource):
    """The value in a row of a row group. `column` is a path, such as "image.bytes"."""

    def __init__(self, file: ByteSource, column: str, group: int, row: int) -> None:
        self.file, self.column, self.group, self.row = file, column, group, row
        self.name = f"{file.name} (row {row} of group {group})"
        self.key = f"{file.key!s}\0{column}\0{group}\0{row}"
        self.path, self.remote = file.path, file.remote

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        key = fingerprint(self.file), self.column, self.group
        index = once(key, functools.partial(_index, self.file, self.column, self.group))
        if index is None:
            return self._from_copy()[start:stop]
        first, last, unpacked, skip, length = index[self.row].tolist()
        data = self.file.read(first, last)
        if unpacked:
            data = _unpacked(_varint(unpacked) + data, self.name)[skip : skip + length]
        return data[start:stop]

    def version(self) -> object:
        return self.file.version()

    def _from_copy(self) -> bytes:
        """Other packers give no way in, so the file's column is unpacked to disk."""
        copy = Copy(Cell(self.file, self.column, -1, -1), Cell._all_groups)
        key = fingerprint(self.file), self.column
        place = once(key, functools.partial(_group_starts, copy))[self.group]
        row = place + 8 + 8 * self.row
        first, last = np.frombuffer(copy.read(row, row + 16), np.int64).tolist()
        return copy.read(place + first, place + last)

    def _all_groups(self) -> Iterator[bytes]:
        """Each is its length, the places of its values, and those."""
        for group in range(read_columns(self.file, None).num_row_groups):
            values = _values(self.file, self.column, group)
            places = np.cumsum([8 * (len(values) + 2), *map(len, values)], dtype=np.int64)
            yield from (int(places[-1]).to_bytes(8), places.tobytes(), *values)


def _group_starts(copy: Copy) -> list[int]:
    starts = [0]
    while length := int.from_bytes(copy.read(starts[-1], starts[-1] + 8)):
        starts.append(starts[-1] + length)
    return starts


def _chunks(metadata: Any, group: int, columns: list[str]) -> list[Any]:
    chunks = map(metadata.row_group(group).column, range(metadata.num_columns))
    prefixes = tuple(f"{column}." for column in columns)
    return [chunk for chunk in chunks if f"{chunk.path_in_schema}.".startswith(prefixes)]


def _values(file: ByteSource, column: str, group: int) -> list[bytes]:
    table = read_columns(file, [column], group).flatten()
    return [value or b"" for value in table.column(0).to_pylist()]


def _index(file: ByteSource, column: str, group: int) -> np.ndarray | None:
    """Where each value lies, or None if that cannot be told: the start and stop of its blocks,
    their length once unpacked (0 if they are not packed), and its own start and length in that.

    Arrow gives the values, which are looked for in the pages, so no encoding need be understood.
    """
    (chunk,) = _chunks(read_columns(file, None), group, [column])
    if chunk.compression not in ("UNCOMPRESSED", "SNAPPY"):
        return None
    start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    data = fetch(file, start, start + chunk.total_compressed_size)
    values = _values(_Holding(file, start, data), column, group)
    try:
        snappy = chunk.compression == "SNAPPY"
        pages = list(_snappy_pages(data, file.name)) if snappy else [(data, None)]
    except (LookupError, RecursionError):
        return None
    index, page, at = np.zeros((len(values), 5), np.int64), 0, 0
    for row, value in enumerate(values):
        # As a rule it is the next in its page; a repeated one is earlier.
        tries = [(page, at), *((n % len(pages), 0) for n in range(page + 1, page + 1 + len(pages)))]
        places = ((n, pages[n][0].find(value, first)) for n, first in tries)
        page, found = next((place for place in places if place[1] >= 0), (0, -1))
        if found < 0:
            return None
        at, (content, blocks) = found + len(value), pages[page]
        if blocks is None or not value:
            index[row] = start + found, start + at, 0, 0, len(value)
        else:
            first, last = found // BLOCK, -(-at // BLOCK)
            unpacked = min(last * BLOCK, len(content)) - first * BLOCK
            index[row] = (
                start + blocks[first],
                start + blocks[last],
                unpacked,
                found % BLOCK,
                len(value),
            )
    return index


class _Holding(ByteSource):
    """A file, of which one stretch has been read already."""

    def __init__(self, file: ByteSource, start: int, data: bytes) -> None:
        self.file, self.start, self.data = file, start, data
        self.name, self.key = file.name, file.key

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        if stop is not None and self.start <= start < self.start + len(self.data):
            held = self.data[start - self.start : stop - self.start]
            return (
                held + self.file.read(start + len(held), stop) if start + len(held) < stop else held
            )
        return self.file.read(start, stop)

    def version(self) -> object:
        return self.file.version()

    def length(self) -> int:
        return self.file.length()


def _snappy_pages(data: bytes, name: str) -> Iterator[tuple[bytes, np.ndarray | None]]:
    """Each page's content, and where in `data` its blocks start and the last one ends."""
    at = 0
    while at < len(data):
        fields, at = _thrift_struct(data, at)
        kind, length, packed = fields[1], fields[2], fields[3]
        if kind == DATA_PAGE_V2 or not 0 < packed <= len(data) - at or length < 0:
            raise LookupError
        starts = np.zeros(-(-length // BLOCK) + 1, np.int64)
        tags = np.frombuffer(data, np.uint8, packed, at)
        if not _find_blocks(tags, len(_varint(length)), starts):
            raise LookupError
        yield _unpacked(data[at : at + packed], name), starts + at
        at += packed


@kernel
def _find_blocks(tags: np.ndarray, at: int, starts: np.ndarray) -> bool:
    """Walk Snappy's literals and copies. False if one of them reaches out of its block."""
    written = 0
    while at < len(tags):
        if written % BLOCK == 0 and written // BLOCK < len(starts):
            starts[written // BLOCK] = at
        tag: Any = np.int64(tags[at])
        kind, length, back = tag & 3, (tag >> 2) + 1, 0
        extra = max(length - 60, 0) if kind == 0 else 1 << kind - 1
        if at + extra >= len(tags):
            return False
        number: Any = 0
        for byte in range(extra):
            number |= np.int64(tags[at + 1 + byte]) << 8 * byte
        if kind == 0 and extra:
            length = number + 1
        elif kind == 1:
            length, back = (tag >> 2 & 7) + 4, tag >> 5 << 8 | number
        elif kind:
            back = number
        if back > written % BLOCK or written % BLOCK + length > BLOCK:
            return False
        at, written = at + 1 + extra + (length if kind == 0 else 0), written + length
    starts[-1] = len(tags)
    return True


def _unpacked(packed: bytes, name: str) -> bytes:
    import imagecodecs

    try:
        return bytes(imagecodecs.snappy_decode(packed))
    except (RuntimeError, ValueError) as error:
        raise DataError(f"{name} is damaged ({error}); copy the file again") from None


def _thrift_struct(data: bytes, at: int) -> tuple[dict[int, int], int]:
    """The whole numbers of a page's header, by their fields' ids, and where it ends."""
    fields, field = {}, 0
    while head := data[at]:
        at, field, kind = at + 1, field + (head >> 4), head & 15
        if head < 16 or kind not in (1, 2, 4, 5, 6, 8, 12):  # headers use no others
            raise LookupError
        if kind == 12:
            _, at = _thrift_struct(data, at)
        elif kind > 2:  # a boolean has no more bytes
            number, at = _read_varint(data, at)
            fields[field] = number >> 1 ^ -(number & 1)
            at += number if kind == 8 else 0
    return fields, at + 1


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    number = 0
    for place in range(10):
        number |= (data[at + place] & 127) << 7 * place
        if data[at + place] < 128:
            return number, at + place + 1
    raise LookupError


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
