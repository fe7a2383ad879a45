"""Text files as people save them, within a limit."""

import functools
import math
import re
from collections.abc import Iterator

from ..errors import DataError, ReadError
from ..io.folders import Folder
from ..io.places import source_at
from ..io.sources import fetch
from ..io.text import decode_text, read_text
from .problems import shown

MAX_LABEL_BYTES = 2**24  # for one image's labels
MAX_LIST_BYTES = 2**33  # for a file that covers a dataset; Open Images' boxes take 2.3 GB
MAX_LINE = 2**22
MAX_CLASSES = 10**6
MAX_KEYPOINTS = 1024
CLASS_LISTS = (
    "classes.txt",
    "label_list.txt",
    "labels.txt",
    "_classes.txt",
    "_darknet.labels",
    "class_names.txt",
)
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(\.[0-9]+(?:[eE][-+]?[0-9]+)?)?")
# A row as a German spreadsheet saves it: 1;1.359;0,5
_THOUSANDS = re.compile(r"(?=.*;)(?:-?(?:[1-9]\d{0,2}(?:\.\d{3})++|\d++)(?:,\d++)?+(?:;|$))++")
# A cell as a French one saves it, 1 359,5; and the two meanings of a comma in a quoted cell.
_SPACED = re.compile(r"(?<![^;])-?[1-9]\d{0,2}(?:\s\d{3})++(?:[.,]\d++)?(?![^;])")
_DECIMAL, _GROUPED = (
    re.compile(r"-?\d++,\d++"),
    re.compile(r"-?[1-9]\d{0,2}(?:,\d{3})++(?:\.\d++)?"),
)


def read_lines(path: str, limit: int = MAX_LABEL_BYTES) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    for place, line in enumerate(read_text(path, limit).splitlines(), 1):
        if len(line) > MAX_LINE:
            raise DataError(f"{path} is past the limit of {MAX_LINE:,} characters in line {place}")
        if line := line.strip().strip("\ufeff\x1a"):
            yield place, line


def read_head(path: str, length: int = 2**16) -> str:
    """Enough of a file to tell its format; nothing if it cannot be read."""
    source = source_at(path)
    try:
        return decode_text(fetch(source, 0, length), path, "replace")
    except DataError:
        return ""
    except ReadError:
        if source.remote:  # it may be there next time, and hold labels
            raise
        return ""


def lines_of(head: str, count: int) -> list[str]:
    """The first lines of a text that are not blank."""
    return [line.strip() for line in head[:4096].splitlines() if line.strip()][:count]


def first_lines(path: str, count: int = 4) -> list[str]:
    return lines_of(read_head(path, 4096), count)


def fields(line: str) -> list[str]:
    """A row's values, parted by spaces, tabs, semicolons or commas, or with decimal commas."""
    if "," not in line and ";" not in line:
        return line.split()
    if ";" in line:
        line = _SPACED.sub(lambda cell: "".join(cell[0].split()), line)
    if "," in line and _THOUSANDS.fullmatch(line):
        line = line.replace(".", "")
    if "." not in line and re.search(r"\d,\d", line) and re.search(r"\d[;\s]+-?\d", line):
        return line.replace(",", ".").replace(";", " ").split()
    return line.replace(",", " ").replace(";", " ").split()


def numbers(line: str) -> list[float]:
    try:
        return [*map(float, line.split("," if "," in line else None))]
    except ValueError:
        pass
    if re.search(r"\d\s*+[,;]\s*+[,;][\s,;]*+-?\d", line):  # the values after it would move up
        raise ValueError(f"{shown(line)} has an empty cell")
    row = _without_quoted_commas(line.partition("#")[0])
    try:
        return [float(value.strip("\"'")) for value in fields(row)]
    except ValueError:
        raise ValueError(f"{shown(line)} is not a row of numbers") from None


def _without_quoted_commas(row: str) -> str:
    """Such a comma parts no cells. The rest of the row tells if it marks decimals or thousands."""
    parts = row.split('"')
    cells = [cell for cell in parts[1::2] if _DECIMAL.fullmatch(cell) or _GROUPED.fullmatch(cell)]
    if not cells:
        return row
    if ";" in row or not all(map(_GROUPED.fullmatch, cells)):
        mark = "."
    elif "." in row:
        mark = ""
    else:
        raise ValueError(
            f"the comma in {shown(cells[0])} may mark decimals or thousands; "
            "save the file with decimal points and no thousands separators"
        )
    plain = {cell: cell.replace(",", mark) for cell in cells}
    parts[1::2] = [plain.get(cell, cell) for cell in parts[1::2]]
    return '"'.join(parts)


def number(text: str | None) -> float:
    """With a point or a decimal comma; NaN for anything else."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan


@functools.lru_cache(4096)
def typed(text: str | None) -> bool | int | float | str | None:
    """The value of an attribute that a file can only hold as text. `007` stays text."""
    text = (text or "").strip()
    if plain := _NUMBER.fullmatch(text):
        return float(text) if plain[1] else int(text)
    return {"true": True, "false": False, "": None}.get(text.lower(), text)


def listed_classes(*folders: Folder) -> list[str]:
    """The names in the first list of classes, one a line, that lies in one of these folders."""
    for folder in folders:
        if path := folder.file(*CLASS_LISTS, *folder.files(".names")):
            return read_classes(path)
    return []


def read_classes(path: str) -> list[str]:
    return [line for _, line in read_lines(path)]
