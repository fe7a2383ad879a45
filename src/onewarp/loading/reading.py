"""Reading remote files ahead, in the loader's own order.

The coming jobs are planned early, which tells exactly which files and windows they need. Planning
that has to wait for a file, as for the depth of a PNG, is tried again before each batch.
"""

import contextlib
import functools
from collections.abc import Callable, Sequence
from concurrent import futures
from typing import Any

from ..io import ahead
from ..io.sources import begin
from ..picture import Encoded, Filtered, Picture
from ..render import Decoder
from ..render.needs import find_needs
from ..sample import Sample
from ..sample.group import map_samples
from .order import Job

SAMPLES_AHEAD = 48  # at a few milliseconds each, more than a request takes
MOST_ROUNDS = 8  # of reads that depend on each other, such as a version, a header and blocks


def jobs_ahead(job: Job) -> int:
    return -(-SAMPLES_AHEAD // len(job.indices))


class Foreseen:
    """A job, what is planned of it so far, and the reads that were begun for it."""

    def __init__(self, job: Job, pool: Any) -> None:
        self.job, self.pool, self.wishes = job, pool, ahead.Wishes()
        self.items: list[Any] = [None] * len(job.indices)
        self.waiting = list(range(len(job.indices)))  # the places with more to wish for


class ReadAhead:
    """Holds at most about `budget` bytes. It only saves time: whatever fails here is left undone,
    and fails again when its batch is made."""

    def __init__(
        self,
        budget: int,
        decoder: Decoder,
        new_pool: Callable[[list[int]], Any],
        plan: Callable[[Any, Job, int], Any],
    ) -> None:
        self.budget, self.decoder, self.new_pool, self.plan = budget, decoder, new_pool, plan
        self.reads = ahead.Reads()
        self._foreseen: list[Foreseen] = []
        self._shared: set[ahead.Read] = set()  # of earlier jobs, whose images the decoder keeps

    @property
    def is_reading(self) -> bool:
        """False for local data, also in a process that reads remote data elsewhere."""
        return any(each.wishes.reads for each in self._foreseen)

    def look(self, jobs: Sequence[Job]) -> Foreseen:
        """Begin to read for all these jobs, and give the first. Call it inside `reads`."""
        self._move_to(jobs)
        held = self._shared.union(*(each.wishes.reads for each in self._foreseen))
        room: float = self.budget - sum(read.size for read in held)
        first = self._foreseen[0]
        for _ in range(MOST_ROUNDS):
            for each in self._foreseen:
                room = self._wish(each, room)
            coming = [read.future for read in first.wishes.reads if not read.future.done()]
            if not (first.waiting and coming):
                break
            futures.wait(coming)
        return first

    def _move_to(self, jobs: Sequence[Job]) -> None:
        old, self._foreseen = self._foreseen, []
        last = old[0] if old else None
        if (
            last
            and last.pool.used
            and (last.job.epoch, last.job.group) == (jobs[0].epoch, jobs[0].group)
        ):
            self._shared |= last.wishes.reads
        else:
            self._shared = set()
        if sum(read.size for read in self._shared) > self.budget / 2:
            self._shared = set()
        for job in jobs:
            same = next((each for each in old[1:] if each.job is job), None)
            if not same:
                shares = last and last.job.group == job.group
                same = Foreseen(job, last.pool if last and shares else self.new_pool(job.group))
            self._foreseen.append(last := same)

    def _wish(self, foreseen: Foreseen, room: float) -> float:
        """Returns the room that is left."""
        wishes, places, foreseen.waiting = foreseen.wishes, foreseen.waiting, []
        wishes.room = room
        for place in places:
            if wishes.room > 0:
                wishes.waiting = False
                with contextlib.suppress(Exception):
                    self._wish_for_item(foreseen, place)
            if wishes.waiting or wishes.room <= 0:
                foreseen.waiting.append(place)
        return wishes.room

    def _wish_for_item(self, foreseen: Foreseen, place: int) -> None:
        wishes = foreseen.wishes
        if foreseen.items[place] is None:
            wishes.using = True
            with wishes:
                foreseen.items[place] = self.plan(foreseen.pool, foreseen.job, place)
        if foreseen.items[place] is not None:
            wishes.using = False
            map_samples(functools.partial(self._wish_for_sample, wishes), foreseen.items[place])

    def _wish_for_sample(self, wishes: ahead.Wishes, sample: Sample) -> Sample:
        for need in find_needs(sample.picture).values():
            if need.source.file.remote:
                with wishes:
                    self.decoder.load(need)  # it stops at its first read, unless a cache serves it
        for each in sample.maps.values():
            for source in _map_files(each.picture):
                if source.file.remote:
                    with wishes:
                        begin(source.file)
        return sample


def _map_files(picture: Picture) -> list[Encoded]:
    """A map from a file is a function of that file."""
    files = []
    for layer in picture.layers:
        if isinstance(source := layer.source, Filtered):
            files += [v for v in getattr(source.function, "args", ()) if isinstance(v, Encoded)]
            files += [file for inner in source.pictures for file in _map_files(inner)]
    return files
