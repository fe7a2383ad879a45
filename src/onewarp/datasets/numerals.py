"""Numbers as spreadsheets write them: 1,359.5 or 1.359,5 or 1 359,5."""

import contextlib
import math
import re
from collections.abc import Sequence

from .problems import shown

NUMERAL = re.compile(
    r"\s*+-?(?:[1-9]\d{0,2}(?P<group>[.,\s])\d{3}(?P<millions>(?P=group)\d{3})?|\d*+)"
    r"(?:(?!(?P=group))(?P<point>[.,])\d++)?\s*+"
)
OTHER = {".": ",", ",": "."}


class Numerals:
    """Reads the cells of one row or table. Alone, 1,359 may be two numbers: the others tell which.

    So may 1.359, but only where `semicolons` part the cells, as they do beside decimal commas.
    """

    def __init__(self, semicolons: bool) -> None:
        self.semicolons = semicolons
        self.points: set[str] = set()  # the marks that are known to begin decimals

    def floats(self, cells: Sequence[str]) -> list[float]:
        """NaN for what is no number."""
        with contextlib.suppress(ValueError):  # most tables have one mark, and need no pattern
            if self._marks_decimals("."):
                return [*map(float, cells)]
            if self._marks_decimals(",") and "." not in "".join(cells):
                return [float(cell.replace(",", ".")) for cell in cells]
        return [*map(number, self.plain(cells))]

    def plain(self, cells: Sequence[str]) -> list[str]:
        """With a decimal point and no other mark. What is no number stays as it is."""
        marked = (cell for cell in dict.fromkeys(cells) if not cell.isdecimal())
        numerals = [found for cell in marked if (found := NUMERAL.fullmatch(cell))]
        for found in numerals:
            if point := found["point"] or (found["millions"] and OTHER.get(found["group"])):
                self.points.add(point)
        plain = {found[0]: self._plain(found) for found in numerals}
        return [plain.get(cell, cell) for cell in cells]

    def _marks_decimals(self, mark: str) -> bool:
        return mark in self.points or (mark == "." and not (self.points or self.semicolons))

    def _plain(self, found: re.Match[str]) -> str:
        text, group = found[0], found["group"] or ""
        if group in OTHER and not (found["point"] or found["millions"]):
            if self._marks_decimals(group):
                group = ""
            elif not self.points:
                raise ValueError(
                    f"the mark in {shown(text)} may part thousands or decimals; save the file with "
                    "commas between its cells, decimal points and no thousands separators"
                )
        return text.replace(group, "").replace(",", ".")


def image_side(cell: str) -> float:
    """It is whole and no single digit, so 1,920 and 1.000 are thousands, and 480,000 is not."""
    if found := re.fullmatch(r"\s*+([1-9]|[1-9]\d(?!.000))[.,\s](\d{3})\s*+", cell):
        return float(found[1] + found[2])
    return number(cell)


def number(text: str | None) -> float:
    """With a point or a decimal comma; NaN for anything else."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan
