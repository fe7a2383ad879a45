"""Which column of a table of boxes is which: from its header, or from its first rows."""

import csv
import io
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...geometry.boxes import BoxFormat
from ...io.folders import IMAGE_SUFFIXES
from ..numerals import number

TITLE_ROWS = 8  # that may stand above the header
PIECE = re.compile(r"(?s:.{1,1000000}+)[^\n]*+\n?")  # of whole lines
# Names as `_plain` leaves them, the likeliest first.
ROLES = {
    "image": "filename imagename imagepath filepath imgname imgpath image file img path imageid "
    "imagefile imagefilename imageurl frame picture photo name id",
    "labels": "class label labelname classname categoryname category classes labels species "
    "objectclass tag type name object classid labelid categoryid cls",
    "height": "imageheight imgheight imgh height h",
    "width": "imagewidth imgwidth imgw width w",
    "scores": "confidence score conf",
    "crowd": "isgroupof iscrowd crowd",
    "track_ids": "trackid",
    "split": "split subset set",
    "angle": "angle rotation theta",
}
# The names of a box's four values, and its format, if they tell it.
BOXES: list[tuple[str, BoxFormat | None]] = [
    ("xmin ymin xmax ymax", "xyxy"),
    ("minx miny maxx maxy", "xyxy"),
    ("x0 y0 x1 y1", "xyxy"),
    ("x1 y1 x2 y2", "xyxy"),
    ("xtl ytl xbr ybr", "xyxy"),
    ("left top right bottom", "xyxy"),
    *((f"{center} {sides}", "cxcywh")
      for center in ("xcenter ycenter", "centerx centery", "xcentre ycentre", "cx cy", "xc yc")
      for sides in ("w h", "width height")),
    *((f"{corner} {sides}", "xywh")
      for corner in ("xmin ymin", "left top", "x1 y1")
      for sides in ("w h", "width height")),
    ("x y w h", None),
    ("x y width height", None),
]  # fmt: skip


class Columns(NamedTuple):
    """Places in a row."""

    roles: Mapping[str, int]
    box: Sequence[int]  # four, or one cell with four numbers
    box_format: BoxFormat | None
    others: Mapping[str, int] = {}
    header_line: int = 0
    open_images: bool = False


def delimiter_of(text: str) -> str:
    lines = text[:8192].splitlines()[: 2 * TITLE_ROWS]
    return max(";\t|,", key=lambda mark: sum(mark in line for line in lines))


def rows_of(text: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not empty, each with its line's number."""
    # A `StringIO` takes four bytes a character, so it is given one piece at a time.
    pieces = (io.StringIO(piece[0], newline="") for piece in PIECE.finditer(text))
    reader = csv.reader(
        itertools.chain.from_iterable(pieces), delimiter=delimiter_of(text), skipinitialspace=True
    )
    try:
        for row in reader:
            if any(row):
                yield reader.line_num, row
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def columns_of(head: str, fields: Mapping[str, str | None]) -> Columns | None:
    rows = list(itertools.islice(rows_of(head), 64))
    for line, row in rows[:TITLE_ROWS]:
        if found := _by_header(row, fields):
            return found._replace(header_line=line)
    for place, (line, row) in enumerate(rows[:TITLE_ROWS]):
        if is_file_name(row[0]):
            found = _by_values([[cell.strip() for cell in row] for _, row in rows[place:]])
            return found and found._replace(header_line=line - 1)
        if sum(map(bool, row)) > 4:  # a header, but of names that we do not know
            break
    return None


def is_file_name(cell: str) -> bool:
    return cell.strip().lower().endswith(IMAGE_SUFFIXES)


def _plain(name: str) -> str:
    return re.sub(r"\(.*\)|[^a-z0-9]", "", name.lower())


def _by_header(row: list[str], fields: Mapping[str, str | None]) -> Columns | None:
    free = {_plain(name): place for place, name in reversed(list(enumerate(row))) if name.strip()}
    open_images = {"imageid", "labelname"} <= free.keys()
    roles = {role: free.pop(_plain(name)) for role, name in fields.items() if name}
    if not (found := _box(free, open_images)):
        return None
    for role, names in ROLES.items():
        if role not in fields and (name := next(filter(free.__contains__, names.split()), None)):
            roles[role] = free.pop(name)
    if "image" not in roles:
        return None
    # Open Images' clicks are positions, which would not follow the picture.
    others = {row[n].strip(): n for name, n in free.items() if not re.match("xclick|unnamed", name)}
    return Columns(roles, *found, dict(sorted(others.items())), open_images=open_images)


def _box(free: dict[str, int], open_images: bool) -> tuple[list[int], BoxFormat | None] | None:
    """Takes its columns out of `free`."""
    if {"x3", "y3"} <= free.keys():
        return None  # corners
    for prefix, (names, format) in itertools.product(("bbox", "box", "bb", ""), BOXES):
        wanted = [prefix + name for name in names.split()]
        if set(wanted) <= free.keys() and not (open_images and prefix):  # there, of masks
            return [free.pop(name) for name in wanted], format
    if name := next(filter(free.__contains__, ("bbox", "box")), None):
        return [free.pop(name)], None
    return None


def _by_values(rows: list[list[str]]) -> Columns | None:
    """RetinaNet's `image, x1, y1, x2, y2, class`, and the other orders that scripts write."""
    rows = [_without_blanks(row) for row in rows if is_file_name(row[0])]
    if not (rows := [row for row in rows if len(row) > 4]):
        return None
    length = max({*map(len, rows)}, key=[*map(len, rows)].count)
    cells = zip(*(row for row in rows if len(row) == length), strict=True)
    kinds = "".join("n" if _are_numbers(column) else "t" for column in cells)
    if re.fullmatch("tnnnn[nt]?", kinds):
        return Columns({"image": 0, **({"labels": 5} if length > 5 else {})}, range(1, 5), "xyxy")
    if kinds == "ttnnnn":
        return Columns({"image": 0, "labels": 1}, range(2, 6), "xyxy")
    if kinds == "tnnnntn":
        return Columns({"image": 0, "labels": 5, "scores": 6}, range(1, 5), "xyxy")
    if kinds == "tnnnntnn":  # SKU-110K
        return Columns({"image": 0, "labels": 5, "width": 6, "height": 7}, range(1, 5), "xyxy")
    if kinds == "tnntnnnn":  # TensorFlow's scripts
        return Columns({"image": 0, "width": 1, "height": 2, "labels": 3}, range(4, 8), "xyxy")
    return None


def _without_blanks(row: list[str]) -> list[str]:
    while not row[-1]:
        row.pop()
    return row


def _are_numbers(cells: Sequence[str]) -> bool:
    return 2 * sum(not math.isnan(number(cell)) for cell in cells) > len(cells)
