"""TFRecord's framing, checksums and compression, and the `tf.Example` inside a record."""

import functools
import io
import os
import struct
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ...errors import DataError
from ...io.sources import ByteSource, File, Span, source_at
from ...kernels.jit import kernel
from ..stores import record_name

MAX_RECORD = 2**28
HEAD, TAIL = 12, 4  # bytes before and after a payload

_unpacked: dict[tuple[str, int], IO[bytes]] = {}  # temporary files, gone when their maker exits


def framed(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return b"".join([length, checksum(length), payload, checksum(payload)])


def checksum(data: bytes) -> bytes:
    """CRC-32C, masked. Short data takes no kernel, so that telling a format compiles nothing."""
    crc = (_crc if len(data) > 8 else _crc.__wrapped__)(  # type: ignore[attr-defined]
        np.frombuffer(data, np.uint8), _tables()
    )
    return struct.pack("<I", (((int(crc) >> 15) | (int(crc) << 17)) + 0xA282EAD8) % 2**32)


def is_tfrecord(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            head = file.read(4096)
        return _is_head(head) or _is_head(zlib.decompressobj(47).decompress(head, HEAD))
    except (OSError, zlib.error):
        return False


def plain_copy(path: str) -> str:
    """The file itself, or if it is compressed a temporary copy in which records can be sought."""
    with open(path, "rb") as file:
        head = file.read(HEAD)
        if _is_head(head) or head[:1] not in (b"\x1f", b"\x78", b"\x58", b"\x48", b"\x08"):
            return path
        key = path, os.fstat(file.fileno()).st_mtime_ns
        if key not in _unpacked or not os.path.exists(_unpacked[key].name):
            copy = tempfile.NamedTemporaryFile(prefix="onewarp-")  # noqa: SIM115
            file.seek(0)
            for _, *parts in records(io.BufferedReader(_Inflating(file)), path):
                copy.writelines(parts)
            copy.flush()
            _unpacked[key] = copy
    return _unpacked[key].name


def records(file: IO[bytes], path: str) -> Iterator[tuple[int, bytes, bytes, bytes]]:
    """Each record's offset, head, payload and stored checksum."""
    offset = 0
    try:
        while head := file.read(HEAD):
            length = int.from_bytes(head[:8], "little")
            if not _is_head(head):
                raise ValueError("its length fails its checksum")
            if length > MAX_RECORD:
                raise ValueError(f"its {length:,} bytes are past the limit of {MAX_RECORD:,}")
            payload, tail = file.read(length), file.read(TAIL)
            if len(tail) < TAIL:
                raise ValueError("the file ends inside it")
            yield offset, head, payload, tail
            offset += HEAD + length + TAIL
    except (ValueError, zlib.error) as error:
        raise DataError(
            f"{path}, the record at byte {offset}: {error}; copy or write the file again"
        ) from None


def payload_span(copies: dict[str, str], path: str, offset: int, start: int, length: int) -> Span:
    """Part of the payload of the record at `offset`."""
    whole = _Plain(path, copies[path]) if path in copies else source_at(path)
    return Span(whole, offset + HEAD + start, length, record_name(path, offset))


class _Plain(ByteSource):
    """What a compressed file holds, read from its plain copy."""

    def __init__(self, path: str, copy: str) -> None:
        self.packed, self.copy = source_at(path), copy
        self.name = self.key = self.path = path

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        if not os.path.exists(self.copy):  # on another machine, or in a later run
            self.copy = plain_copy(self.name)
        return File(self.copy).read(start, stop)

    def version(self) -> object:
        return self.packed.version()


@functools.cache
def example_class() -> Any:
    """`tf.Example`, declared here so that TensorFlow is not needed."""
    try:
        from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
    except ImportError:
        raise DataError('TFRecord files take protobuf: pip install "onewarp[tensorflow]"') from None
    field = descriptor_pb2.FieldDescriptorProto
    one, many = field.LABEL_OPTIONAL, field.LABEL_REPEATED
    file = descriptor_pb2.FileDescriptorProto(name="example.proto", syntax="proto3")
    messages: dict[str, list[tuple[str, Any, Any]]] = {
        "Bytes": [("value", many, field.TYPE_BYTES)],
        "Floats": [("value", many, field.TYPE_FLOAT)],
        "Ints": [("value", many, field.TYPE_INT64)],
        "Feature": [("bytes", one, "Bytes"), ("floats", one, "Floats"), ("ints", one, "Ints")],
        "Entry": [("key", one, field.TYPE_STRING), ("feature", one, "Feature")],
        "Features": [("entries", many, "Entry")],
        "Example": [("features", one, "Features")],
    }
    for name, members in messages.items():
        message = file.message_type.add(name=name)
        for number, (member, label, kind) in enumerate(members, 1):
            typed: Any = {"type_name": kind} if isinstance(kind, str) else {"type": kind}
            message.field.add(name=member, number=number, label=label, **typed)
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Example"))


def parse_example(payload: bytes) -> dict[str, Any]:
    """The lists that are not empty, by their key after `image/`: bytes in a list, or an array."""
    example = example_class()()
    from google.protobuf.message import DecodeError

    try:
        example.ParseFromString(payload)
    except DecodeError:
        raise ValueError("it is not a tf.Example") from None
    found: dict[str, Any] = {}
    for entry in example.features.entries:
        key, feature = entry.key.removeprefix("image/"), entry.feature
        if count := len(feature.floats.value):  # packed, they are the end of their message
            found[key] = np.frombuffer(feature.floats.SerializeToString()[-4 * count :], "<f4")
        elif feature.ints.value:
            found[key] = np.array(feature.ints.value[:], np.int64)
        elif feature.bytes.value:
            found[key] = feature.bytes.value[:]
    return found


def _is_head(head: bytes) -> bool:
    return len(head) >= HEAD and checksum(head[:8]) == head[8:HEAD]


class _Inflating(io.RawIOBase):
    """A GZIP or ZLIB file, read as what it holds."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.inflater = file, zlib.decompressobj(47)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            old = self.inflater
            packed = (old.unused_data if old.eof else old.unconsumed_tail) or self.file.read(2**16)
            if old.eof and not packed:
                return 0
            if old.eof:
                self.inflater = zlib.decompressobj(47)
            if data := self.inflater.decompress(packed, min(len(buffer), 2**20)):
                buffer[: len(data)] = data
                return len(data)
            if not packed and not self.inflater.eof:
                raise ValueError("the compressed file is cut off")


@functools.cache
def _tables() -> np.ndarray:
    """Row n is the effect of a byte that has n more after it."""
    first = np.arange(256)
    for _ in range(8):
        first = (first >> 1) ^ (first & 1) * 0x82F63B78
    rows = [first]
    for _ in range(7):
        rows.append((rows[-1] >> 8) ^ first[rows[-1] & 255])
    return np.array(rows)


@kernel
def _crc(data: np.ndarray, tables: np.ndarray) -> int:
    crc, whole = 0xFFFFFFFF, len(data) // 8 * 8
    for at in range(0, whole, 8):
        old, crc = crc, 0
        for i in range(8):
            crc ^= tables[7 - i, (np.int64(data[at + i]) ^ (old >> 8 * i)) & 255]
    for at in range(whole, len(data)):
        crc = tables[0, (crc ^ np.int64(data[at])) & 255] ^ (crc >> 8)
    return crc ^ 0xFFFFFFFF
