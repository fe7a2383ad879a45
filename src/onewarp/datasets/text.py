"""Text files as people save them, within a limit."""

import functools
import re
from collections.abc import Iterator

from ..errors import DataError, ReadError
from ..io.folders import Folder
from ..io.places import source_at
from ..io.sources import fetch
from ..io.text import decode_text, read_text
from .numerals import NUMERAL, Numerals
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
    """A row's values, parted by spaces, tabs, semicolons or commas; its numbers in plain form."""
    if "," not in line and ";" not in line:
        return line.split()
    if ";" in line:
        cells = [cell.strip('" ') for cell in line.split(";")]
    elif re.search(r'"[^"]*\d,\d', line):
        cells = [cell.strip('"') for cell in re.findall(r'"[^"]*+"|[^\s,]++', line)]
    else:
        cells = line.split("\t" if "\t" in line else None)
        if len(cells) == 1 or not all(NUMERAL.fullmatch(cell) for cell in cells if "," in cell):
            cells = line.split(",")
    # A spreadsheet may hold the whole row in one cell.
    return [value for cell in Numerals(";" in line).plain(cells) for value in fields(cell)]


def numbers(line: str) -> list[float]:
    try:
        return [*map(float, line.split("," if "," in line else None))]
    except ValueError:
        pass
    if re.search(r"\d\s*+[,;]\s*+[,;][\s,;]*+-?\d", line):  # the values after it would move up
        raise ValueError(f"{shown(line)} has an empty cell")
    values = fields(line.partition("#")[0])
    try:
        return [float(value.strip("\"'")) for value in values]
    except ValueError:
        raise ValueError(f"{shown(line)} is not a row of numbers") from None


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
