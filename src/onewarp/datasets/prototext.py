"""Protobuf's text format without a schema, as in label maps and pipeline.config."""

import codecs
import os
import re
import warnings
from typing import Any

from ..errors import DataError
from .problems import shown
from .text import read_text

MAX_DEPTH = 64

# Every field is a list of the values that it was given: numbers, strings, words and messages.
Message = dict[str, list[Any]]

_TOKEN = re.compile(
    r"""(?:\s++|\#.*+)*+
    ( "(?:[^"\\\n]++|\\.)*+" | '(?:[^'\\\n]++|\\.)*+' | [\w.+-]++ | \S | \Z )""",
    re.VERBOSE,
)
_CLOSERS = {"{": "}", "<": ">"}


class Word(str):
    """A value without quotes: an enum's name, `true` or `false`."""


def read_prototext(path: str | os.PathLike[str]) -> Message:
    return parse_prototext(read_text(path), os.fspath(path))


def parse_prototext(text: str, name: str = "the text") -> Message:
    parser = _Parser(text.replace("\r\n", "\n").replace("\r", "\n"))
    try:
        return parser.message("", 0)
    except ValueError as error:
        line = parser.text.count("\n", 0, parser.start) + 1
        raise DataError(f"{name}, line {line}: {error}") from None


class _Parser:
    def __init__(self, text: str) -> None:
        self.text, self.token, self.start = text, "", 0
        self.matches = _TOKEN.finditer(text)
        self.advance()

    def advance(self) -> str:
        token = self.token
        if match := next(self.matches, None):
            self.token, self.start = match[1], match.start(1)
        return token

    def accept(self, *tokens: str) -> bool:
        return self.token in tokens and bool(self.advance())

    def expected(self, what: str) -> ValueError:
        return ValueError(f"expected {what}, not {shown(self.token) if self.token else 'the end'}")

    def message(self, closer: str, depth: int) -> Message:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is past the limit of {MAX_DEPTH} levels")
        message: Message = {}
        while self.token != closer:
            if not self.token.isidentifier():
                raise self.expected(f"a field's name or {closer!r}" if closer else "a field's name")
            values = message.setdefault(self.advance(), [])
            if not self.accept(":") and self.token not in ("{", "<", "["):
                raise self.expected("':' or '{'")
            if self.accept("["):
                while not self.accept("]"):
                    values.append(self.value(depth))
                    if not self.accept(",") and self.token != "]":
                        raise self.expected("',' or ']'")
            else:
                values.append(self.value(depth))
            self.accept(",", ";")
        self.advance()
        return message

    def value(self, depth: int) -> Any:
        if self.token in _CLOSERS:
            return self.message(_CLOSERS[self.advance()], depth + 1)
        parts = []
        while len(self.token) > 1 and self.token[0] in "\"'":
            with warnings.catch_warnings(action="ignore"):  # a Windows path has unknown escapes
                parts.append(codecs.escape_decode(self.token[1:-1].encode())[0])
            self.advance()
        if parts:
            return b"".join(parts).decode()
        value: Any
        if re.fullmatch(r"[+-]?(0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20})", self.token):
            value = int(self.token, 16 if "x" in self.token.lower() else 10)
        elif re.fullmatch(r"[+-]?(\d++\.?\d*+|\.\d++)(e[+-]?\d++)?f?", self.token, re.IGNORECASE):
            value = float(self.token.rstrip("fF"))
        elif self.token.lower().lstrip("+-") in ("inf", "infinity", "nan"):
            value = float(self.token)
        elif self.token.isidentifier():
            value = Word(self.token)
        else:
            raise self.expected("a value")
        self.advance()
        return value
