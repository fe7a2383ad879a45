"""A loader's place as a few plain values, and the way back."""

import hashlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from .order import Cursor, Order

VERSION = 1
NUMBERS = ("seed", "batch_size", "world_size", *Cursor._fields)


def save(order: Order, cursor: Cursor, fingerprint: str) -> dict[str, Any]:
    numbers = order.seed, order.batch_size, order.world_size, *cursor
    known = {"version": VERSION, "dataset": fingerprint, "order": _settings(order)}
    return known | dict(zip(NUMBERS, numbers, strict=True))


def restore(order: Order, state: Mapping[str, Any], fingerprint: str) -> tuple[int, Cursor]:
    """The seed and the cursor."""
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
    seed, batch_size, world_size, epoch, start, step, run = (state[name] for name in NUMBERS)
    if (batch_size, world_size) != (order.batch_size, order.world_size):
        # What no rank has served yet is cut anew.
        start = min(start + step * batch_size * world_size, order.length)
        step, run = 0, run or batch_size
    return seed, Cursor(epoch, start, step, run)


def _settings(order: Order) -> str:
    """All else that an epoch's order depends on."""
    text = f"shuffle={order.shuffle}, group_by_aspect={order.tall is not None}"
    if order.repeats is not None:
        digest = hashlib.sha256(order.repeats.astype(np.float32).tobytes())
        text += f", weights {digest.hexdigest()[:12]}"
    return text
