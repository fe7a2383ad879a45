"""Results go to standard output; progress, warnings and errors go to standard error."""

import json
import re
from collections.abc import Generator, Iterable
from typing import Any, TypeVar

from rich import progress as bars
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ..errors import printable_line

Item = TypeVar("Item")

_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False, "soft_wrap": True}
out, err = Console(**_PLAIN), Console(stderr=True, **_PLAIN)

# The library's messages name Python's keywords, and here those are options.
_IN_OPTIONS = [
    (r"read_dataset\(\.\.\., (\w+=\w+)\)", r"\1"),
    (r"(?<= )(images|format|split|root)=(?=['\w])", r"--\1 "),
    (r"(?<= )(images|format|split|root)=", r"--\1"),
    (r"(?<= )(?=(rescale|exif|masks|crowd|classes|label_map|keypoint_pairs)=)", "--option "),
    (r"(?<= )overwrite=True", "--overwrite"),
    (r"its `\.problems`", "`onewarp check`"),
    (r"as in \.loader\(data=\.\.\.\)", "as the argument DATASET"),
]


def in_options(message: str) -> str:
    for pattern, replacement in _IN_OPTIONS:
        message = re.sub(pattern, replacement, message)
    return message


def say(line: str = "", style: str = "") -> None:
    out.print(Text(printable_line(line), style))


def warn(message: str) -> None:
    err.print(Text.assemble(("warning: ", "bold yellow"), printable_line(in_options(message))))


def fail(error: Exception) -> None:
    message = str(error)
    if isinstance(error, OSError) and error.filename and error.strerror:
        message = f"{error.filename}: {error.strerror}"
    lines = [in_options(message), *getattr(error, "__notes__", ())]
    err.print(Text.assemble(("error: ", "bold red"), "\n".join(map(printable_line, lines))))


def say_json(result: Any) -> None:
    print(json.dumps(result, indent=2))


def say_table(heads: list[str], rows: Iterable[list[str]]) -> None:
    """The first column is text, and the others are numbers."""
    table = Table(box=None, pad_edge=False)
    for place, head in enumerate(heads):
        table.add_column(head, justify="right" if place else "left")
    for row in rows:
        table.add_row(*(Text(printable_line(cell)) for cell in row))
    out.print(table, soft_wrap=False)


def count(number: int, noun: str) -> str:
    if number != 1:
        noun += "es" if noun.endswith("s") else "s"
    return f"{number:,} {noun}"


def progress(items: Iterable[Item], total: int, doing: str) -> Generator[Item, None, None]:
    """The items, under a bar if standard error is a terminal."""
    columns = (
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
    )
    with bars.Progress(*columns, console=err, transient=True, disable=not err.is_terminal) as bar:
        yield from bar.track(items, total, description=printable_line(doing))
