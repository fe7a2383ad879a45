"""Dealing a dataset's items into parts. Each part is an array of places, in order."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence

import numpy as np


def checked_shares(shares: tuple[float, ...]) -> tuple[float, ...]:
    shares = (shares[0], 1 - shares[0]) if len(shares) == 1 else shares
    if not shares or min(shares) < 0 or not abs(sum(shares) - 1) < 1e-6:
        raise ValueError(f"the shares must add up to 1, as in split(0.8, 0.2); got {shares}")
    return shares


def deal(count: int, shares: Sequence[float], seed: int) -> list[np.ndarray]:
    cuts = np.rint(np.cumsum(shares[:-1]) * count).astype(np.int64)
    return [np.sort(part) for part in np.split(_shuffled(count, seed), cuts)]


def deal_evenly(
    groups: Sequence[Hashable],
    labels: Sequence[np.ndarray] | None,
    shares: Sequence[float],
    seed: int,
) -> list[np.ndarray]:
    """Items of one group stay together. With `labels`, groups are dealt rarest class first, each
    to the part that most lacks that class (after Sechidis et al., 2011)."""
    members = defaultdict(list)
    for place, group in enumerate(groups):
        members[group].append(place)
    units = list(members.values())
    units = [units[n] for n in _shuffled(len(units), seed)]
    wanted = [part for part, share in enumerate(shares) if share > 0]
    if len(units) < len(wanted):
        raise ValueError(f"{len(wanted)} parts cannot be made of {len(units)} group(s)")

    classes = [Counter[int]() for _ in units]  # how many of a unit's items hold each class
    totals = Counter[int]()
    if labels is not None:
        for unit, own in zip(units, classes, strict=True):
            own.update(label for place in unit for label in set(labels[place].tolist()))
            totals.update(own)
    rarest = [min(own, key=lambda label: (totals[label], label), default=-1) for own in classes]

    room = [len(part) for part in deal(len(groups), shares, seed)]
    lacks = [{label: share * total for label, total in totals.items()} for share in shares]
    parts: list[list[list[int]]] = [[] for _ in shares]
    for n in sorted(range(len(units)), key=lambda n: totals[rarest[n]] or np.inf):
        size = len(units[n])
        fitting = [part for part in wanted if room[part] >= size / 2]
        if fitting:
            part = max(fitting, key=lambda part: (lacks[part].get(rarest[n], 0), room[part]))
        else:
            part = max(wanted, key=room.__getitem__)
        parts[part].append(units[n])
        room[part] -= size
        for label, count in classes[n].items():
            lacks[part][label] -= count
    for part in wanted:
        if not parts[part]:  # every group was too large for its share
            fullest = max(parts, key=len)
            fullest.sort(key=len)
            parts[part].append(fullest.pop(0))
    return [np.array(sorted(n for unit in part for n in unit), np.int64) for part in parts]


def _shuffled(count: int, seed: int) -> np.ndarray:
    # A bit generator's raw stream is the same in every version of NumPy.
    return np.random.PCG64(seed).random_raw(count).argsort(kind="stable")
