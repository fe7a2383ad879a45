"""Text files as people save them, within a limit."""

import re
from collections.abc import Iterator

from ..errors import DataError
from ..io.text import decode_text, read_bytes, read_text
from .folders import Folder
from .problems import shown

read_limited = read_bytes
MAX_LABEL_BYTES = 2**24  # for one image's labels
MAX_LIST_BYTES = 2**30  # for a file that covers a dataset
MAX_LINE = 2**22
MAX_CLASSES = 10**6
CLASS_LISTS = (
    "classes.txt",
    "label_list.txt",
    "labels.txt",
    "_classes.txt",
    "_darknet.labels",
    "class_names.txt",
)


def read_lines(path: str, limit: int = MAX_LABEL_BYTES) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    for number, line in enumerate(read_text(path, limit).splitlines(), 1):
        if len(line) > MAX_LINE:
            raise DataError(f"{path} is past the limit of {MAX_LINE:,} characters in line {number}")
        if line := line.strip().strip("\ufeff\x1a"):
            yield number, line


def first_lines(path: str, count: int = 4) -> list[str]:
    """Enough of a file to tell its format; nothing if it cannot be read."""
    try:
        with open(path, "rb") as file:
            data = file.read(4096)
    except OSError:
        return []
    lines = decode_text(data, path, "replace").splitlines()
    return [line.strip() for line in lines if line.strip()][:count]


def fields(line: str) -> list[str]:
    """A row's values, parted by spaces, tabs, semicolons or commas, or with decimal commas."""
    if "," not in line and ";" not in line:
        return line.split()
    if "." not in line and re.search(r"\d,\d", line) and re.search(r"\d[;\s]+-?\d", line):
        return line.replace(",", ".").replace(";", " ").split()
    return line.replace(",", " ").replace(";", " ").split()


def numbers(line: str) -> list[float]:
    try:
        return [*map(float, line.split())]
    except ValueError:
        pass
    try:
        return [float(value.strip("\"'")) for value in fields(line.partition("#")[0])]
    except ValueError:
        raise ValueError(f"{shown(line)} is not a row of numbers") from None


def listed_classes(*folders: Folder) -> list[str]:
    """The names in the first list of classes, one a line, that lies in one of these folders."""
    for folder in folders:
        if path := folder.file(*CLASS_LISTS, *folder.files(".names")):
            return read_classes(path)
    return []


def read_classes(path: str) -> list[str]:
    return [line for _, line in read_lines(path)]
