"""A protobuf message whose schema is given when it is read, as the defaults of its fields."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from ...datasets.prototext import Word, read_prototext
from ...errors import nearest

TRUTHS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Message:
    def __init__(self, fields: Mapping[str, list[Any]]) -> None:
        self.fields = fields

    def __iter__(self) -> Iterator[str]:
        return iter(self.fields)

    def all(self, name: str) -> list["Message"]:
        """A repeated message."""
        values = self.fields.get(name, [])
        if not all(isinstance(value, dict) for value in values):
            raise ValueError(f"{name} is a message; write it as {name} {{ ... }}")
        return [Message(value) for value in values]

    def merged(self, name: str) -> "Message":
        """A single message, from all the times that it was written."""
        fields: dict[str, list[Any]] = {}
        for part in self.all(name):
            for key, values in part.fields.items():
                fields.setdefault(key, []).extend(values)
        return Message(fields)

    def only(self, names: Iterable[str]) -> tuple[str, "Message"]:
        """The one message that this holds, and its name."""
        self.read({}, ignore=names)
        if len(self.fields) != 1:
            found = " and ".join(self.fields) or "none"
            raise ValueError(f"it must hold exactly one message; it has {found}")
        (name,) = self.fields
        return name, self.merged(name)

    def read(self, defaults: Mapping[str, Any], ignore: Iterable[str] = ()) -> dict[str, Any]:
        """These fields, each of its default's kind: a flag, text, a number, or repeated numbers."""
        known = [*defaults, *ignore]
        for name in self.fields:
            if name not in known:
                raise ValueError(f"there is no field {name!r}; {nearest(name, known)}")
        values = dict(defaults)
        for name, default in defaults.items():
            if given := [_value(name, value, default) for value in self.fields.get(name, ())]:
                values[name] = tuple(given) if isinstance(default, tuple) else given[-1]
        return values

    def whole(self, name: str, default: int, allowed: range) -> int:
        """One field that counts something."""
        value = self.read({name: default}, ignore=self)[name]
        if not isinstance(value, int) or value not in allowed:
            raise ValueError(
                f"{name} is a whole number from {allowed[0]} to {allowed[-1]:,}; got {value}"
            )
        return value

    def written(self) -> dict[str, Any]:
        """The fields without a schema: a list where there are several values."""

        def plain(value: Any) -> Any:
            if isinstance(value, Word):
                return TRUTHS.get(value.lower(), str(value))
            return Message(value).written() if isinstance(value, dict) else value

        lists = {name: [*map(plain, values)] for name, values in self.fields.items()}
        return {name: values[0] if len(values) == 1 else values for name, values in lists.items()}


def read_message(path: Path) -> Message:
    return Message(read_prototext(path))


def _value(name: str, value: Any, default: Any) -> Any:
    kind = "true or false" if isinstance(default, bool) else "a number"
    try:
        if isinstance(default, bool):
            return TRUTHS[str(value).lower()]
        if not isinstance(default, str):
            return int(float(value)) if float(value).is_integer() else float(value)
        if not isinstance(value, dict):
            return str(value)
        kind = "text"
    except (KeyError, TypeError, ValueError):
        pass
    raise ValueError(f"{name} is {kind}; got {value!r:.80}")
