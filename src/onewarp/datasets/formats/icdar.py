"""ICDAR's scene text: a text file an image, whose rows are four corners or a box, and the text."""

import os
import re

import numpy as np

from ..builder import Builder
from ..draft import Draft
from ..layout import Part
from ..parsing import parsed_by
from ..problems import shown
from ..request import Request
from ..shapes import Drawn, Polygons
from ..text import lines_of, read_lines
from . import mot, visdrone

NUMBER = r"(-?[0-9.]++)"
QUAD = re.compile(r"\s*+,\s*+".join([NUMBER] * 8) + r"\s*(?:,(.*))?")
BOX = re.compile(r"[\s,]+".join([NUMBER] * 4) + r'[\s,]+"(.*)"')  # as in 2013
# The multilingual sets name a script before the text.
SCRIPT = re.compile(
    r"(Arabic|Latin|Chinese|Japanese|Korean|Bangla|Hindi|Symbols|Mixed|None),(.*)", re.DOTALL
)
AFFIX = re.compile(r"^(gt|res)_|_gt$", re.IGNORECASE)
UNREADABLE = "###"


def parse(path: str, out: Builder) -> None:
    out.classes(["text"])
    out.image(also=AFFIX.sub("", path[path.rfind(os.sep) + 1 : path.rfind(".")]))
    for number, line in read_lines(path):
        with out.at(number):
            if not (found := QUAD.fullmatch(line) or BOX.fullmatch(line)):
                raise ValueError(f"{shown(line)} is not four corners and a text")
            *values, text = found.groups("")
            attributes = {"text": text.strip().replace('\\"', '"')}
            if "," in text and (named := SCRIPT.fullmatch(attributes["text"])):
                attributes = {"script": named[1], "text": named[2]}
            crowd = attributes["text"] == UNREADABLE
            if len(values) == 4:
                out.object("text", values, crowd=crowd, attributes=attributes)
            else:
                out.object("text", corners=values, crowd=crowd, attributes=attributes)


def add_outlines(draft: Draft, parts: list[Part], images: list[str], request: Request) -> None:
    """Four corners are seldom a rectangle, so they are an outline too."""
    if draft.corners is not None:
        count, polygons = len(draft.corners), Polygons()
        polygons.add(draft.corners.reshape(-1, 2), np.full(count, 4), np.ones(count))
        draft.shapes, draft.keys = Drawn(polygons.done()), np.arange(count)


def recognize(head: str) -> bool:
    lines = lines_of(head, 4)
    fitting = sum(bool(QUAD.fullmatch(line) or BOX.fullmatch(line)) for line in lines)
    if 2 * fitting <= len(lines) or visdrone.recognize(head) or mot.recognize(head):
        return False
    # Longer rows of numbers are polygons, or something else.
    return not all(re.fullmatch(r"[-\d.,\s]*", line) and line.count(",") > 8 for line in lines)


FORMAT = parsed_by(
    parse, suffix=".txt", recognize=recognize, per_image=True, unit="line", complete=add_outlines
)
