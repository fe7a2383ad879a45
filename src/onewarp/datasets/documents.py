"""JSON and XML files, within limits. Every failure is a `DataError` that names the file."""

import contextlib
import json
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from ..errors import DataError
from ..io.text import decode_text, read_bytes
from .text import MAX_LABEL_BYTES, MAX_LIST_BYTES

_parsers = threading.local()


def read_json(path: str, type: Any = Any, limit: int = MAX_LIST_BYTES) -> Any:
    """Plain values, or with a msgspec `type` only the fields that it names."""
    return decode_json(read_bytes(path, limit), path, type)


def decode_json(data: Any, path: str, type: Any = Any, wanted: str = "JSON") -> Any:
    with json_faults(path, wanted):
        try:
            return msgspec.json.decode(data, type=type, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:  # Python's own parser also takes NaN, which becomes null
            plain = msgspec.json.encode(json.loads(decode_text(data[:], path), strict=False))
            return msgspec.json.decode(plain, type=type, strict=False)


@contextlib.contextmanager
def json_faults(path: str, wanted: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise DataError(f"{path} is nested past the limit of the JSON parser") from None
    except DataError:
        raise
    except (ValueError, msgspec.DecodeError) as error:
        raise DataError(f"{path} cannot be read as {wanted}: {error}") from None


def read_xml(path: str, limit: int = MAX_LABEL_BYTES) -> Any:
    """The outer element, in the encoding that the file declares, without comments."""
    from lxml import etree

    if not hasattr(_parsers, "xml"):
        _parsers.xml = etree.XMLParser(
            resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
        )
    data = read_bytes(path, limit)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise DataError(f"{path} declares XML entities, which are refused; write them out")
    try:
        return etree.fromstring(data.lstrip(), _parsers.xml)
    except etree.XMLSyntaxError as error:
        raise DataError(f"{path} cannot be read as XML: {error.msg}") from None
