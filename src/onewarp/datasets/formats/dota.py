"""DOTA: a text file an image, whose rows are four corners, a class and a difficulty."""

import functools
import re
from collections.abc import Mapping

from ..builder import Builder
from ..layout import Layout
from ..parsing import parsed_by
from ..problems import shown
from ..request import Request
from ..text import fields, lines_of, read_lines

HEADERS = ("imagesource", "gsd", "acquisition", "#")
NUMBER = r"-?[\d.]++(?:[eE][-+]?\d++)?+"
# ICDAR's rows start alike, but have commas and end with their text.
SPACED = re.compile(rf"(?:{NUMBER}[\s;]++){{8}}[^\W\d]")
ROW = re.compile(rf"\s*+(?:{NUMBER}[\s,;]++){{8}}[^\W\d]")
COMMAS = re.compile(rf"{ROW.pattern}[^,]*+,\s*+[012]$")


def parse(path: str, out: Builder) -> None:
    rows = []
    for number, line in read_lines(path):
        if not line.lower().startswith(HEADERS):
            with out.at(number):
                rows.append((number, line, fields(line)))
    # A prediction has its score in place of the difficulty, or after it.
    scored = any(len(row) > 9 and re.fullmatch(r"0?\.\d*[1-9]\d*", row[-1]) for *_, row in rows)
    for number, line, words in rows:
        with out.at(number):
            score, difficult = None, False
            if scored and len(words) > 9:
                score = float(words.pop())
            if len(words) > 9 and re.fullmatch(r"\d(\.0*)?", words[-1]):
                difficult = float(words.pop()) > 0
            if len(words) < 9:
                raise ValueError(f"{shown(line)} is not eight numbers, a class and a difficulty")
            name = " ".join(words[8:])
            out.object(name, corners=words[:8], score=score, attributes={"difficult": difficult})


def recognize(head: str) -> bool:
    return any(
        line.lower().startswith(HEADERS[:2]) or SPACED.match(line) or COMMAS.match(line)
        for line in lines_of(head, 3)
    )


def locate(request: Request) -> Mapping[str, Layout]:
    """Rows with commas and no difficulty are ICDAR's, but in a folder of DOTA's own name."""
    if layouts := _PLAIN.locate(request):
        return layouts
    layouts = _ANY_PARTING.locate(request)
    folders = [part.folder for layout in layouts.values() for part in layout.parts]
    ours = all("labeltxt" in f"{each.parent.name}/{each.name}".lower() for each in folders)
    return layouts if ours else {}


_format = functools.partial(
    parsed_by, parse, suffix=".txt", per_image=True, unit="line", backgrounds=True
)
_PLAIN, _ANY_PARTING = _format(recognize=recognize), _format(recognize=ROW.match)
FORMAT = _PLAIN._replace(locate=locate)
