"""A loader's place in its epochs, and that place as a few plain values."""

import dataclasses
import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .machine import find_ranks
from .order import Cursor, Job, Order

VERSION = 1
NUMBERS = ("seed", "batch_size", "world_size", *Cursor._fields)


class Progress:
    """Ranks are looked up at every use, because trainers start their process group late.

    So the cursor is kept with the order that it counts in, and is cut anew only when a loop starts.
    """

    def __init__(self, order: Order, rank: int | None, world_size: int | None) -> None:
        self._given = rank, world_size
        self._batch_size = order.batch_size
        self._order, self._cursor = order, order.beginning(0)
        self._begun = False  # whether a loop has had the cursor's epoch
        self._named = False  # whether set_epoch chose it
        self.looping = False  # whether that loop may still go on

    def order(self, exact: bool = False) -> Order:
        """The order that a loop would have now."""
        rank, world_size = find_ranks(*self._given, exact)
        return self._order.cut_for(self._batch_size, rank, world_size)

    def ahead(self, order: Order) -> Cursor:
        """Where the running loop is; without one, where the next begins."""
        cursor = self._cursor_in(order)
        if self._begun and not self.looping:
            return order.following(cursor)
        used = self._begun or cursor.step or cursor.start > 0
        ended = used and cursor.step >= order.steps(cursor.start) and not self._named
        return order.following(cursor) if ended else cursor

    def steps(self) -> int:
        """This rank's batches in a whole epoch."""
        order = self.order()
        return order.steps(min(self.ahead(order).start, 0))

    def begin(self) -> Iterator[Job]:
        """The jobs of the next loop. `advance` counts each that it has received."""
        order, self.looping = self.order(exact=True), False
        self._order, self._cursor = order, self.ahead(order)
        self._begun, self._named, self.looping = True, False, True
        return order.jobs(self._cursor)

    def advance(self) -> None:
        self._cursor = self._cursor._replace(step=self._cursor.step + 1)

    def set_epoch(self, epoch: int) -> None:
        if epoch == self._cursor.epoch + 1:
            self._cursor = self._order.following(self._cursor)
        elif epoch != self._cursor.epoch or self._begun:
            self._order = self.order()
            self._cursor = self._order.beginning(epoch)
        self._begun, self._named = False, True

    def save(self, fingerprint: str) -> dict[str, Any]:
        order = self._order
        numbers = order.seed, order.batch_size, order.world_size, *self._cursor
        known = {"version": VERSION, "dataset": fingerprint, "order": _settings(order)}
        return known | dict(zip(NUMBERS, numbers, strict=True))

    def restore(self, state: Mapping[str, Any], fingerprint: str) -> None:
        _check(state, self._order, fingerprint)
        cursor = Cursor(*(state[name] for name in Cursor._fields))
        seeded = dataclasses.replace(self._order, seed=state["seed"])
        self._order = seeded.cut_for(state["batch_size"], 0, state["world_size"])
        self._named = self._named and self._cursor.epoch == cursor.epoch
        self._cursor, self._begun = cursor, False

    def _cursor_in(self, order: Order) -> Cursor:
        old, cursor = self._order, self._cursor
        if (old.batch_size, old.world_size) == (order.batch_size, order.world_size):
            return cursor
        # What no rank has served yet is cut anew.
        start = min(cursor.start + cursor.step * old.stride, order.length)
        return Cursor(cursor.epoch, start, 0, cursor.run or old.batch_size)


def _check(state: Mapping[str, Any], order: Order, fingerprint: str) -> None:
    if not isinstance(state, Mapping) or state.get("version") != VERSION:
        raise ValueError(f"this is not a loader's state of version {VERSION}: {state!r:.200}")
    for name in NUMBERS:
        least = {"seed": None, "start": None, "batch_size": 1, "world_size": 1}.get(name, 0)
        if type(state.get(name)) is not int or (least is not None and state[name] < least):
            raise ValueError(f"the loader's state is damaged: {name} is {state.get(name)!r}")
    remedy = "To start a fresh epoch instead, call set_epoch and do not load the state"
    if state.get("dataset") != fingerprint:
        raise ValueError(f"the state was saved for another dataset. {remedy}")
    if state.get("order") != _settings(order):
        raise ValueError(
            f"the state was saved with {state.get('order')}, and this loader has "
            f"{_settings(order)}. {remedy}"
        )


def _settings(order: Order) -> str:
    """All else that an epoch's order depends on."""
    text = f"shuffle={order.shuffle}, group_by_aspect={order.tall is not None}"
    if order.repeats is not None:
        digest = hashlib.sha256(order.repeats.astype(np.float32).tobytes())
        text += f", weights {digest.hexdigest()[:12]}"
    return text
