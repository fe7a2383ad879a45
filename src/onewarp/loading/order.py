"""Which samples make which batch. It is a function of the settings and a cursor."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np

from ..pipeline import make_key

Last = Literal["keep", "drop", "pad", "roll"]
GROUP = 128  # about as varied as the buffer that Ultralytics draws its mosaics from


class Job(NamedTuple):
    """One batch to make."""

    seed: int
    epoch: int
    position: int  # of its first sample, in the order that all ranks share
    indices: list[int]
    pad: int  # how many at the end are repeats, there only to fill it
    group: list[int]  # the samples of the batches around it, among which partners are found


class Cursor(NamedTuple):
    """A place in an epoch: `step` batches after position `start`, where the cutting began.

    `start` is negative when samples rolled over, and positive after a change of ranks.
    """

    epoch: int
    start: int = 0
    step: int = 0
    run: int = 0  # the batch size that aspect ratios were grouped for, if it has changed since


@dataclass
class Order:
    count: int
    batch_size: int
    seed: int
    shuffle: bool
    train: bool
    last: Last
    rank: int
    world_size: int
    repeats: np.ndarray | None = None  # how often each sample comes in an epoch, on average
    tall: np.ndarray | None = None  # which images are, if batches are grouped by aspect ratio

    def __post_init__(self) -> None:
        self.length = self.count if self.repeats is None else round(float(self.repeats.sum()))
        self.stride = self.batch_size * self.world_size

    def cut_for(self, batch_size: int, rank: int, world_size: int) -> "Order":
        if (batch_size, rank, world_size) == (self.batch_size, self.rank, self.world_size):
            return self
        return replace(self, batch_size=batch_size, rank=rank, world_size=world_size)

    def beginning(self, epoch: int) -> Cursor:
        return Cursor(epoch, -(epoch * self.length % self.stride) if self.last == "roll" else 0)

    def following(self, cursor: Cursor) -> Cursor:
        """The start of the next epoch."""
        left = (self.length - cursor.start) % self.stride
        return Cursor(cursor.epoch + 1, -left if self.last == "roll" else 0)

    def steps(self, start: int) -> int:
        """How many batches this rank has from a position on."""
        whole, left = divmod(max(self.length - start, 0), self.stride)
        if self.last in ("drop", "roll"):
            return whole
        shared = self.train or self.last == "pad"  # then every rank has a last batch, or none
        return whole + 1 if left > (0 if shared else self.rank) else whole

    def jobs(self, cursor: Cursor) -> Iterator[Job]:
        steps, rolled = self.steps(cursor.start), max(-cursor.start, 0)
        if cursor.step >= steps:
            return
        order = self.indices(cursor.epoch, cursor.run)
        for back in range(1, -(-rolled // self.length) + 1):
            order = np.concatenate([self.indices(cursor.epoch - back), order])
        order = order[len(order) - self.length - rolled :]
        groups = min(max(round(steps * self.batch_size / GROUP), 1), steps)
        for number in range(groups):
            first, end = number * steps // groups, (number + 1) * steps // groups
            if end <= cursor.step:
                continue
            cuts = [self._cut(max(cursor.start, 0), step, len(order)) for step in range(first, end)]
            batches = [order.take(places, mode="wrap").tolist() for places in cuts]
            group = [index for batch in batches for index in batch]
            served = max(cursor.step - first, 0)
            for places, batch in zip(cuts[served:], batches[served:], strict=True):
                pad = min(max(places.stop - len(order), 0), len(places))
                yield Job(self.seed, cursor.epoch, places.start, batch, pad, group)

    def indices(self, epoch: int, run: int = 0) -> np.ndarray:
        """An epoch's order, for all ranks."""
        # RandomState's stream is frozen, so a saved state means the same under any NumPy.
        random = np.random.RandomState(divmod(make_key(self.seed, epoch, -2), 2**32))
        order = np.arange(self.count)
        if self.repeats is not None:
            # Evenly spaced marks round each sample's share up or down, and keep the total.
            order = random.permutation(order)
            ends = np.cumsum(self.repeats[order])
            marks = (np.arange(self.length) + random.random_sample()) * (ends[-1] / self.length)
            order = np.sort(order[np.searchsorted(ends[:-1], marks, "right")])
        if self.shuffle:
            order = random.permutation(order)
        return order if self.tall is None else _grouped(order, self.tall, run or self.batch_size)

    def _cut(self, start: int, step: int, length: int) -> range:
        """This rank's positions in a step. Those from `length` on are repeats."""
        start += step * self.stride
        size, larger = self.batch_size, 0
        if self.last == "keep" and length - start < self.stride:
            size, larger = divmod(max(length - start, self.world_size), self.world_size)
        start += self.rank * size + min(self.rank, larger)
        return range(start, start + size + (self.rank < larger))


def _grouped(order: np.ndarray, tall: np.ndarray, run: int) -> np.ndarray:
    """Runs of one kind, each where its last member was; then what is left of both kinds."""
    kinds = [np.flatnonzero(tall[order] == kind) for kind in (False, True)]
    runs = np.concatenate([kind[: len(kind) // run * run].reshape(-1, run) for kind in kinds])
    left = [kind[len(kind) // run * run :] for kind in kinds]
    return order[np.concatenate([runs[np.argsort(runs[:, -1])].ravel(), *left])]
