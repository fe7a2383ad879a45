"""MXNet's RecordIO: a `.rec` with or without its `.idx`, or a `.lst` beside plain images."""

import os
import struct
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

import numpy as np

from ...codecs import peek
from ...errors import DataError, ReadError
from ...io.places import source_at
from ...io.sources import ByteSource, Memory, length_of, open_stream
from ...picture import Encoded
from ...picture.sources import RGB
from ..attributes import incidental
from ..columns import Column, Ragged, Texts, identifiers
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout
from ..locating import by_split
from ..numbering import in_shared_classes, numbered
from ..registry import Format
from ..request import Names, Request
from ..stores import Files, Records, Store, record_name
from ..text import MAX_LIST_BYTES, fields, listed_classes, numbers, read_lines

MAGIC = struct.pack("<I", 0xCED7230A)
HEADER = struct.Struct("<IfQQ")  # how many label values follow, a lone label, and two ids
MAX_RECORD = 2**28
Path = str | os.PathLike[str]


class Entry(NamedTuple):
    key: int
    where: str  # its file, and its place there
    header: np.ndarray  # the label's free values
    rows: np.ndarray


def locate(request: Request) -> dict[str, Layout]:
    if not request.is_folder:
        mine = request.named or request.suffix in (".rec", ".idx", ".lst")
        return by_split(request, [(request.folder, [request.path])]) if mine else {}
    return by_split(request, [(f, f.paths(".rec") or f.paths(".lst")) for f in request.walk(1)])


def read(
    layout: Layout,
    request: Request,
    index: Path | None = None,
    labels: Path | None = None,
    extras: Sequence[str] | None = None,
) -> Dataset:
    """`index` is the `.idx`, by default the one beside the `.rec`. `labels` is a `.lst` whose
    labels replace the records' own. `extras` names the values after each box, such as ["crowd"].
    """
    part, path = layout.only_file("sets of records")
    home = part.folder
    stem, suffix = os.path.splitext(os.path.basename(path))
    store: Store
    if suffix.lower() == ".lst":
        listed = list(read_list(path, request))
        entries, names = [entry for entry, _ in listed], [name for _, name in listed]
        store = Files(part.find(names, request), request.exif is not False)
        sizes = np.zeros((len(entries), 2), np.int64)
    else:
        if suffix.lower() == ".idx":
            index, path = path, home.file(f"{stem}.rec") or f"{home.prefix}{stem}.rec"
        index = index or home.file(f"{stem}.idx")
        entries, store, sizes = _records(path, index, labels, request)
    if len(widths := {entry.rows.shape[1] for entry in entries if len(entry.rows)}) > 1:
        raise DataError(f"{path} mixes labels of {sorted(widths)} values an object; use one width")
    width = max(widths, default=5 + len(extras or ()))
    rows = np.concatenate([np.zeros((0, width)), *(e.rows for e in entries if len(e.rows))])
    counts = [len(entry.rows) for entry in entries]
    owners = np.repeat(np.arange(len(entries)), counts)
    columns: dict[str, Column] = {"labels": rows[:, 0]}
    if extras is not None and len(extras) != width - 5:
        raise ValueError(f"{path} has {width - 5} values after each box; got extras={extras!r}")
    if extras is not None:
        columns |= {name: rows[:, 5 + n].astype(np.float32) for n, name in enumerate(extras)}
    elif width > 5:
        columns["extras"] = rows[:, 5:].astype(np.float32)
    draft = Draft(
        images=store,
        sizes=sizes,
        owners=np.where((rows[:, :5] == -1).all(1), -1, owners),  # a row of -1 is padding
        boxes=rows[:, 1:5],
        columns=columns,
        kinds=incidental(columns),
        files=Texts.pack(entry.where for entry in entries),
        ids=1 + np.arange(len(owners)) - np.cumsum([0, *counts])[owners],
        unit="object",
        fractions=True,
        measured=True,
        meta={"image_id": identifiers([entry.key for entry in entries])},
    )
    if any(len(entry.header) for entry in entries):
        draft.meta["header"] = Ragged.of([entry.header for entry in entries], np.float32)
    classes: Sequence[str] = numbered(draft, request, declared := listed_classes(home))
    return draft.finish(
        request, in_shared_classes(draft, request, classes) if declared else classes
    )


def class_names(layout: Layout, request: Request) -> Names:
    return Names(listed_classes(layout.parts[0].folder))


class RecordImage(ByteSource):
    """The image in the record at an offset, which may have been cut into parts."""

    def __init__(self, path: str, offset: int) -> None:
        self.records, self.offset, self.path = source_at(path), offset, path
        self.name, self.key = record_name(path, offset), f"{self.records.key!s}\0{offset}"
        self.remote = self.records.remote

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        try:
            with open_stream(self.records) as file:
                return unpack(_payload(file, self.offset))[2][start:stop]
        except DataError:
            raise
        except ValueError as error:
            raise DataError(f"{self.name} has changed since it was opened: {error}") from None

    def version(self) -> object:
        return self.records.version()


def _records(
    path: str, index: Path | None, labels: Path | None, request: Request
) -> tuple[list[Entry], Records, np.ndarray]:
    given = labels and {entry.key: entry for entry, _ in read_list(os.fspath(labels), request)}
    exif, entries, places, sizes = request.exif is not False, [], [], []
    deep = False
    for key, offset, payload in read_payloads(path, os.fspath(index or "")):
        name = record_name(path, offset)
        try:
            own, label, image = unpack(payload)
            key = own if key is None else key
            if isinstance(given, dict) and key not in given:
                raise ValueError(f"{labels} has no labels for its key {key}")
            entry = given[key] if isinstance(given, dict) else parse_entry(key, name, label)
            header = peek(Encoded(Memory(image, name), exif=exif))
        except ValueError as error:
            request.report("file", path, f"the record at byte {offset}", str(error))
            continue
        sizes.append(header.upright_size)
        deep |= header.bands != RGB
        entries.append(entry)
        places.append((0, offset))
    names = Texts.pack(str(entry.key) for entry in entries)
    offsets = np.array(places, np.int64).reshape(-1, 2)
    store = Records(RecordImage, [path], offsets, names, exif, deep)
    return entries, store, np.array(sizes, np.int64).reshape(-1, 2)


def read_payloads(path: str, index: str) -> Iterator[tuple[int | None, int, bytes]]:
    """Each record's key in the index, offset and payload."""
    offset, source = 0, source_at(path)
    length = length_of(source)
    try:
        with open_stream(source) as file:
            if index:
                for key, offset in _index(index):
                    yield key, offset, _payload(file, offset)
            else:
                while (offset := file.tell()) < length:
                    yield None, offset, _payload(file, offset)
    except (DataError, ReadError):
        raise
    except (OSError, ValueError) as error:
        remedy = f"copy or pack it again, and check that {index or 'its .idx'} belongs to it"
        raise DataError(f"{path}, the record at byte {offset}: {error}; {remedy}") from None


def _index(path: str) -> Iterator[tuple[int, int]]:
    seen = set()
    for number, line in read_lines(path, MAX_LIST_BYTES):
        try:
            key, offset = map(int, fields(line))
        except ValueError:
            raise DataError(f"{path}, line {number}: it is not a key and an offset") from None
        if offset not in seen:
            seen.add(offset)
            yield key, offset


def _payload(file: IO[bytes], offset: int) -> bytes:
    """A record, whose parts were cut where it held the magic word."""
    file.seek(offset)
    payload, allowed = bytearray(), (0, 1)
    while True:
        head = file.read(8)
        flag, length = divmod(int.from_bytes(head[4:], "little"), 2**29)
        if len(head) < 8 or head[:4] != MAGIC or flag not in allowed:
            raise ValueError("no record starts or goes on there")
        if len(payload) + length > MAX_RECORD:
            raise ValueError(f"it is past the limit of {MAX_RECORD:,} bytes")
        if len(part := file.read(length)) < length:
            raise ValueError("the file ends inside it")
        file.seek(-length % 4, os.SEEK_CUR)
        if flag in (0, 3):
            return bytes(payload) + part
        payload += part + MAGIC
        allowed = (2, 3)


def unpack(payload: bytes) -> tuple[int, np.ndarray, bytes]:
    """The id, the label and the image."""
    count, _, key, _ = HEADER.unpack_from(payload.ljust(HEADER.size))
    if len(payload) < (start := HEADER.size + 4 * count):
        raise ValueError("it is shorter than its header says")
    return key, np.frombuffer(payload[HEADER.size : start], "<f4"), payload[start:]


def parse_entry(key: int, where: str, label: np.ndarray) -> Entry:
    start, width = label[:2].tolist() if len(label) >= 2 else (0, 0)
    if not (2 <= start <= len(label) and 5 <= width < 2**16) or start % 1 or width % 1:
        raise ValueError(
            f"its label starts with {label[:2].tolist()}, not with the lengths of its header "
            "and of a row, as labels for detection do"
        )
    if (len(label) - start) % width:
        raise ValueError(f"its {len(label) - start:g} label values are not rows of {width:g}")
    return Entry(key, where, label[2 : int(start)], label[int(start) :].reshape(-1, int(width)))


def read_list(path: str, request: Request) -> Iterator[tuple[Entry, str]]:
    """Each sound line of a `.lst`, and its image's path. The others are reported."""
    for number, line in read_lines(path, MAX_LIST_BYTES):
        *values, name = line.split("\t") if "\t" in line else line.split()
        try:
            if not (row := numbers(" ".join(values))):
                raise ValueError("it is not a key, a label and a path, parted by tabs")
            key, *label = row
            entry = parse_entry(int(key), f"{path} (line {number})", np.array(label))
        except (ValueError, OverflowError) as error:
            request.report("file", path, f"line {number}", str(error))
            continue
        yield entry, name.strip().strip('"')


FORMAT = Format(locate, read, class_names)
