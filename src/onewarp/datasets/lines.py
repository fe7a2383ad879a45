"""Files with a record a line."""

import contextlib
import json
from collections.abc import Callable, Iterator
from typing import Any

from .builder import Builder
from .text import MAX_LIST_BYTES, lines_of, numbers, read_lines


def json_lines(path: str, out: Builder) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and object. One that is none is a problem."""
    for number, line in read_lines(path, MAX_LIST_BYTES):
        entry = None
        with out.at(number):
            try:
                entry = dict(json.loads(line, strict=False))
            except (ValueError, TypeError, RecursionError) as error:
                out.problem(f"it is not an object in JSON: {error}", "file")
        if entry is not None:
            yield number, entry


def has_rows(head: str, fits: Callable[[list[float]], bool]) -> bool:
    """Whether the first lines of a text are such rows of numbers, but for a title or a fault."""
    lines, rows = lines_of(head, 12), list[list[float]]()
    for line in lines:
        with contextlib.suppress(ValueError):
            rows += filter(None, [numbers(line)])
    count = sum(map(fits, rows))
    return 4 * count > 3 * len(rows) and 4 * count >= len(lines)
