"""JSON and XML files, within limits. Every failure is a `DataError` that names the file."""

import contextlib
import io
import json
import threading
from collections.abc import Iterator
from typing import Any

import msgspec

from ..errors import DataError
from ..io.text import decode_text, read_bytes
from .text import MAX_LABEL_BYTES, MAX_LIST_BYTES

XML_OPTIONS = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
}
_parsers = threading.local()


def read_json(path: str, type: Any = Any, limit: int = MAX_LIST_BYTES, wanted: str = "JSON") -> Any:
    """Plain values, or with a msgspec `type` only the fields that it names."""
    return decode_json(read_bytes(path, limit), path, type, wanted)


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
        _parsers.xml = etree.XMLParser(**XML_OPTIONS)
    try:
        return etree.fromstring(_xml_bytes(path, limit), _parsers.xml)
    except etree.XMLSyntaxError as error:
        raise DataError(f"{path} cannot be read as XML: {error.msg}") from None


def stream_xml(path: str, tags: tuple[str, ...]) -> Iterator[Any]:
    """The outer element's children with these tags. Each is emptied once the next is asked for,
    since a whole tree takes ten times the file's size."""
    from lxml import etree

    file = io.BytesIO(_xml_bytes(path, MAX_LIST_BYTES))
    try:
        for _, element in etree.iterparse(file, tag=tags, **XML_OPTIONS):
            if (parent := element.getparent()) is not None and parent.getparent() is None:
                yield element
                element.clear()
    except etree.XMLSyntaxError as error:
        raise DataError(f"{path} cannot be read as XML: {error.msg}") from None


def _xml_bytes(path: str, limit: int) -> bytes:
    data = read_bytes(path, limit)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise DataError(f"{path} declares XML entities, which are refused; write them out")
    return data.lstrip()
