"""Named values that only some objects or images have, gathered into columns."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from ..sample import Sample
from ..sample.fields import COLUMNS, SPATIAL
from ..sample.kinds import Incidental, Kind
from .columns import Column

T = TypeVar("T")
MAX_ATTRIBUTES = 256


class Attributes:
    def __init__(self) -> None:
        self.values: dict[str, list[Any]] = {}
        self.refused: dict[str, None] = {}  # the names past the limit

    def add(self, place: int, given: Mapping[str, Any]) -> None:
        for name, value in given.items():
            if value is not None and (values := self._column(name)) is not None:
                values += [None] * (place + 1 - len(values))
                values[place] = value

    def add_rows(self, first: int, rows: Sequence[Mapping[str, Any]]) -> None:
        """As `add` for each of the places from `first` on, but quicker."""
        for name in dict.fromkeys(itertools.chain.from_iterable(rows)):
            if name in self.values or len(self.values) < MAX_ATTRIBUTES:
                self.extend(name, first, [row.get(name) for row in rows])
            else:
                self.refused[name] = None

    def extend(self, name: str, first: int, given: list[Any]) -> None:
        """The values of one attribute, from a place on."""
        if given.count(None) < len(given) and (values := self._column(name)) is not None:
            values += [None] * (first - len(values)) + given

    def columns(self, count: int, pack: Callable[[list[Any]], T]) -> dict[str, T]:
        return {
            str(name): pack(values + [None] * (count - len(values)))
            for name, values in self.values.items()
        }

    def _column(self, name: str) -> list[Any] | None:
        if name not in self.values and len(self.values) == MAX_ATTRIBUTES:
            self.refused[name] = None
            return None
        return self.values.setdefault(name, [])


def scores_of(values: Sequence[Any]) -> Column:
    """An object without a score is as sure as any label."""
    scores = np.array(values, np.float64)
    return np.where(np.isfinite(scores), scores, 1)


def track_ids_of(values: Sequence[Any]) -> Column:
    """The file's own numbers, or if any id is text, a count. An object without one has -1."""
    if set(map(type, values)) == {int} and -(2**62) < min(values) <= max(values) < 2**62:
        return np.array(values, np.int64)
    ids = ["-1" if value is None else str(value).removesuffix(".0") for value in values]
    distinct = dict.fromkeys(["-1", *ids])
    whole = all(re.fullmatch(r"-?[0-9]{1,18}", id) for id in distinct)
    numbers = {id: int(id) if whole else n for n, id in enumerate(distinct, -1)}
    return np.array([numbers[id] for id in ids], np.int64)


def incidental(names: Iterable[str]) -> dict[str, Kind]:
    """The marks with which samples that have these columns still mix with those that do not."""
    own = (name for name in names if name not in COLUMNS and not name.startswith("keypoint"))
    return {name: Incidental() for name in own}


def column_name(attribute: str) -> str:
    """An attribute called `size` or `visible` must not be taken for the sample's own."""
    if attribute in _taken() or attribute.startswith(("_", "keypoint")):
        return f"attribute_{attribute}"
    return attribute


def attribute_name(column: str) -> str:
    """The inverse of `column_name`."""
    name = column.removeprefix("attribute_")
    return name if column_name(name) == column else column


@functools.cache
def _taken() -> set[str]:
    return {*COLUMNS, *SPATIAL, *dir(Sample), "track_ids", "outlined", "mask_weights", "columns"}
