"""The one place where bytes become text."""

import json
import os

from ..errors import DataError
from .places import source_at
from .sources import Path, fetch, length_of

MAX_BYTES = 2**24
SMALL = 2**16  # a shorter file costs one request


def decode_text(data: bytes, name: object, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, without its byte order mark. `name` is the file's, for the message."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{name} is not UTF-8 text at line {line}; save it as UTF-8") from None


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    source = source_at(os.fspath(path))
    first = min(limit + 1, SMALL)
    if len(start := fetch(source, 0, first)) < first:
        return start
    if length_of(source) > limit:
        raise DataError(f"{path} is past the limit of {limit:,} bytes")
    return fetch(source)


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    return decode_text(read_bytes(path, limit), path)
