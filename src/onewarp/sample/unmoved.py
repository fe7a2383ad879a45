"""Objects that still owe their warps. One call of the kernel makes them all, for every tile of a
mosaic, and costs little more than a call for one."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..geometry.moving import NO_KEYS, pack_span
from ..geometry.records import record
from .motion import Motion
from .objects import RENUMBERED, Objects


class Span(NamedTuple):
    """Rows of a table that came from one sample, and have been warped together."""

    first: int
    stop: int
    source: int  # what mixing adds to their `source_index`
    motions: bytes  # packed, in their order


class Unmoved(NamedTuple):
    table: Objects  # it may be a whole dataset's, and has nothing to move but boxes and outlines
    keys: np.ndarray  # for each row, its place among the outlines or -1; or NO_KEYS, for its own
    spans: tuple[Span, ...]
    mixed: bool = False

    def moved(self) -> Objects:
        table, keys, spans, mixed = self
        if not mixed and not spans[0].motions:  # so that reading a dataset needs no large kernel
            first, stop, _, _ = spans[0]
            columns = {name: column[first:stop].copy() for name, column in table.columns.items()}
            outlines = table.outlines.take(keys[first:stop])
            return record(Objects, (columns, outlines, table.symmetry, table.own, None))
        program = b""
        for first, stop, source, motions in spans:
            program += pack_span(first, stop, source, len(motions)) + motions
        return table.rows_moved(program, keys, mixed)[0]


def warp_later(objects: Objects | Unmoved, motion: Motion) -> Objects | Unmoved:
    """As `Objects.warp`. Only boxes and outlines wait, since other kinds may refuse a motion."""
    if isinstance(objects, Objects):
        count = len(objects.columns["boxes"])
        if not count or objects.has_moving():
            return objects.warp(motion)
        span = record(Span, (0, count, 0, motion.packed()))
        return record(Unmoved, (objects, NO_KEYS, (span,), False))
    table, keys, spans, mixed = objects
    packed, longer = motion.packed(), []
    for first, stop, source, motions in spans:
        longer.append(record(Span, (first, stop, source, motions + packed)))
    return record(Unmoved, (table, keys, tuple(longer), mixed))


def join_later(parts: Sequence[Objects | Unmoved], sources: Sequence[range]) -> Objects | Unmoved:
    """As `Objects.join`. Rows of one table only have to be listed together."""
    owing = [part for part in parts if isinstance(part, Unmoved)]
    if len(owing) == len(parts) and _of_one_table(owing):
        spans = [
            record(Span, (first, stop, source + numbers.start, motions))
            for part, numbers in zip(owing, sources, strict=True)
            for first, stop, source, motions in part.spans
        ]
        return record(Unmoved, (owing[0].table, owing[0].keys, tuple(spans), True))
    return Objects.join([p.moved() if isinstance(p, Unmoved) else p for p in parts], sources)


def _of_one_table(parts: Sequence[Unmoved]) -> bool:
    """And of one in which mixing renumbers nothing."""
    table = parts[0].table
    for part in parts:
        if part.table is not table:
            return False
    return RENUMBERED.isdisjoint(table.columns)
