"""The one place where bytes become text."""

import json
import os

from ..errors import DataError

MAX_BYTES = 2**24


def decode_text(data: bytes, name: object, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, without its byte order mark. `name` is the file's, for the message."""
    try:
        return data.decode(json.detect_encoding(data), errors)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise DataError(f"{name} is not UTF-8 text at line {line}; save it as UTF-8") from None


def read_bytes(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    try:
        with open(path, "rb", buffering=0) as file:
            if os.fstat(file.fileno()).st_size <= limit:
                return file.read()
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}") from None
    raise DataError(f"{path} is past the limit of {limit:,} bytes")


def read_text(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> str:
    return decode_text(read_bytes(path, limit), path)
