"""TFRecord's framing, checksums and compression, and the `tf.Example` inside a record."""

import atexit
import contextlib
import functools
import io
import os
import struct
import tempfile
import zlib
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from ...errors import DataError, needs_extra
from ...io.places import is_file, source_at
from ...io.sources import ByteSource, File, Span, fetch, fingerprint, open_stream
from ..stores import record_name

MAX_RECORD = 2**28
HEAD, TAIL = 12, 4  # bytes before and after a payload
PACKED = (b"\x1f", b"\x78", b"\x58", b"\x48", b"\x08")  # how GZIP and ZLIB files start

_unpacked: dict[bytes, str] = {}  # temporary files, gone when their maker exits


def framed(payload: bytes) -> bytes:
    length = struct.pack("<Q", len(payload))
    return b"".join([length, checksum(length), payload, checksum(payload)])


def checksum(data: bytes) -> bytes:
    """CRC-32C, masked."""
    try:
        import google_crc32c
    except ImportError:
        raise DataError(needs_extra("A TFRecord file", "google-crc32c", "tensorflow")) from None
    crc = google_crc32c.value(data)
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) % 2**32)


def is_tfrecord(path: str) -> bool:
    """Whether it starts with a length, and a payload that starts as a `tf.Example` does."""
    with contextlib.suppress(DataError, zlib.error):
        head = fetch(source_at(path), 0, 4096)
        if head[:1] in PACKED and head[4:8] != bytes(4):
            head = zlib.decompressobj(47).decompress(head, HEAD + 1)
        return head[4:8] == bytes(4) and head[HEAD : HEAD + 1] == b"\n" and _is_head(head)
    return False


def plain_copy(path: str) -> str:
    """The file itself, or if it is compressed a temporary copy in which records can be sought."""
    head = fetch(source := source_at(path), 0, HEAD)
    if _is_head(head) or head[:1] not in PACKED:
        return path
    key = fingerprint(source)
    if key not in _unpacked or not is_file(_unpacked[key]):
        handle, name = tempfile.mkstemp(prefix="onewarp-")
        atexit.register(_remove, name, os.getpid())
        with open(handle, "wb") as copy, open_stream(source, 2**16) as file:
            for _, *parts in records(io.BufferedReader(_Inflating(file)), path):
                copy.writelines(parts)
        _unpacked[key] = name
    return _unpacked[key]


def _remove(path: str, maker: int) -> None:
    if os.getpid() == maker:
        with contextlib.suppress(OSError):
            os.remove(path)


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
        if not is_file(self.copy):  # on another machine, or in a later run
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
        raise DataError(needs_extra("A TFRecord file", "protobuf", "tensorflow")) from None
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
