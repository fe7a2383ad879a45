"""The exceptions and the warning that onewarp adds to Python's own."""

import difflib
from collections.abc import Iterable


class DataError(ValueError):
    """A file cannot be used. The message names the file, the cause and the remedy."""


class ReadError(OSError):
    """A file's bytes could not be had. It may be sound, so its sample is never skipped."""


class TargetError(ValueError):
    """A step cannot serve one of the sample's targets. The message names both."""

    step: str | None = None


class DataWarning(UserWarning):
    """Part of a dataset was left out; `dataset.problems` says what and why."""


def nearest(name: object, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the closest known one, or all of a few."""
    names = {option.lower(): option for option in known}
    if close := difflib.get_close_matches(
        str(name).lower(), names, 1, 0.6 if len(names) <= 12 else 0
    ):
        return f"did you mean {names[close[0]]!r}?"
    return f"the known ones are {', '.join(names.values()) or 'none'}"


def needs_extra(what: str, library: str, extra: str) -> str:
    """The message for a library that is not installed."""
    return f'{what} takes {library}; in onewarp\'s clone, run pip install ".[{extra}]"'


def printable(text: object) -> str:
    """Text from a file or a path, with whatever a terminal would obey written out."""
    return "\n".join(map(printable_line, str(text).split("\n")))


def printable_line(text: str) -> str:
    """The same on one line: line breaks are written out too."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
