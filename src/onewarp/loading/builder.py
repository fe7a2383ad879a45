"""Making one batch from one job: plan every sample, then render them."""

import functools
import itertools
from collections.abc import Callable, Generator, Iterable, MutableSequence, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ..errors import DataError, printable
from ..io import ahead
from ..pipeline import Operator, make_key, plan_batch
from ..render import Decoder
from ..sample.group import map_samples
from .collating import Collation, Preparation, collate
from .filling import Allocate, BatchFormat, Buffers
from .order import Job
from .reading import ReadAhead, jobs_ahead

Partners = Literal["group", "dataset"]
ATTEMPTS = 100  # to find a sound sample for one place, before the data as a whole is blamed


class Outcome(NamedTuple):
    batch: Any  # None if every sample was skipped
    skipped: list[str]  # why, for each sample that was
    decoded: int  # how many files
    mixed: bool  # whether partners came from the job's group
    remote: bool = False  # whether its maker reads ahead, and so wants to know the next jobs


class PartnerPool(Sequence[Any]):
    """Some samples of a dataset, as a pool of partners. It notices being used."""

    def __init__(self, data: Sequence[Any], indices: list[int]) -> None:
        self.data, self.indices, self.used = data, indices, False
        self._samples: dict[int, Any] = {}

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, place: Any) -> Any:
        self.used = True
        return self.sample(self.indices[place])

    def sample(self, index: int) -> Any:
        """By its place in the data. It is kept if it may be asked for again, as a partner."""
        if not self.used:
            return self.data[index]
        if index not in self._samples:
            self._samples[index] = self.data[index]
        return self._samples[index]


@dataclass
class BatchBuilder:
    """All that a process needs to make batches. What it keeps between jobs only saves time."""

    data: Sequence[Any]
    pipe: Operator
    batch_format: BatchFormat
    partners: Partners = "group"
    skip: bool = False
    refill: bool = True  # whether another sample takes the place of a skipped one
    decoder_type: Callable[[], Decoder] = Decoder
    preparation: Preparation | None = None  # an adapter's last step
    read_ahead: int = 0  # bytes
    finish: Callable[[Any], None] | None = None  # an adapter's slow work on a whole batch

    def __post_init__(self) -> None:
        self.decoder, self.group = self.decoder_type(), PartnerPool(self.data, [])
        self._last = Job(0, -1, 0, [], 0, [])
        self.allocate: Allocate = Buffers()
        self.current: MutableSequence[int] = [-1]  # the index of the sample in hand
        new_pool = functools.partial(PartnerPool, self.data)
        self._reader = ReadAhead(self.read_ahead, self.decoder, new_pool, self._plan)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, name) for name in self.__dataclass_fields__)

    def build_all(self, jobs: Iterable[Job]) -> Generator[Outcome, None, None]:
        jobs, coming = iter(jobs), list[Job]()
        while job := coming.pop(0) if coming else next(jobs, None):
            if ahead.in_use():
                coming += itertools.islice(jobs, max(jobs_ahead(job) - len(coming), 0))
            yield self.build(job, coming)

    def build(self, job: Job, coming: Sequence[Job] = ()) -> Outcome:
        """The `coming` jobs are those that this builder will get next."""
        with self._reader.reads:
            return self._build(job, coming)

    def _build(self, job: Job, coming: Sequence[Job]) -> Outcome:
        # What is kept serves one pass over a group, so the next loop sees an edited file.
        goes_on = job.epoch == self._last.epoch and job.position > self._last.position
        if not (goes_on and job.group == self.group.indices):
            self.group = PartnerPool(self.data, job.group)
            self.decoder.forget()
        self._last = job
        planned = [None] * len(job.indices)
        if ahead.in_use() and self.read_ahead > 0:
            self.decoder.keep = False
            foreseen = self._reader.look([job, *coming[: jobs_ahead(job)]])
            self.group, planned = foreseen.pool, foreseen.items
        before, skipped = self.decoder.decoded, list[str]()
        try:
            try:
                batch = self.assemble(self.plan_all(job, planned), job)
            except DataError:
                if not self.skip:
                    raise
                batch = self._without_bad_files(job, skipped)
            if self.finish and batch is not None:
                batch.data = self.data
                self.finish(batch)
        except Exception as error:
            error.add_note(f"onewarp was loading {self.describe(self.current[0])}")
            raise
        decoded = self.decoder.decoded - before
        return Outcome(batch, skipped, decoded, self.group.used, self._reader.is_reading)

    def plan_all(self, job: Job, planned: list[Any]) -> list[Any]:
        """Those that were not `planned` while reading ahead are None there."""
        if any(item is not None for item in planned):
            return [
                self._plan(self.group, job, place) if item is None else item
                for place, item in enumerate(planned)
            ]
        at, items = functools.partial(self._at, job), []
        for place, index in enumerate(job.indices):
            at(place)
            items.append(self.group.sample(index))
        pool = self._pool(self.group)
        items = plan_batch(self.pipe, items, job.seed, job.epoch, pool, job.position, at)
        if self.preparation:
            for place, item in enumerate(items):
                at(place)
                items[place] = map_samples(self.preparation, item)
        return items

    def _plan(
        self, group: PartnerPool, job: Job, place: int, index: int | None = None, attempt: int = 0
    ) -> Any:
        """The job's own sample, or the one at `index` in its place."""
        self.current[0] = index = job.indices[place] if index is None else index
        return self._planned(group.sample(index), self._pool(group), job, place, attempt)

    def _pool(self, group: PartnerPool) -> Sequence[Any]:
        return group if self.partners == "group" else self.data

    def _at(self, job: Job, place: int) -> None:
        self.current[0] = job.indices[place]

    def _planned(self, item: Any, pool: Sequence[Any], job: Job, place: int, attempt: int) -> Any:
        # Another attempt moves to a position that no epoch has, and keeps the batch's draws.
        position = job.position + place + (attempt << 40)
        item = self.pipe(item, job.seed, job.epoch, pool, position=position, batch=job.position)
        return map_samples(self.preparation, item) if self.preparation else item

    def assemble(self, samples: list[Any], job: Job) -> Any:
        """Render planned samples, and make them a batch."""
        self.decoder.keep, at = self.group.used, functools.partial(self._at, job)
        how = Collation(job.indices, job.pad, self.batch_format, self.allocate, self.decoder, at)
        return collate(samples[0], samples, how)

    def describe(self, index: int) -> str:
        try:
            path = self.data[index].path
        except Exception:  # reading the sample may be what failed
            path = None
        return f"sample {index} ({printable(path)})" if path else f"sample {index}"

    def _without_bad_files(self, job: Job, skipped: list[str]) -> Any:
        """Try each sample alone. Stand-ins go last, where they count as padding."""
        kept, fillers = list[tuple[int, Any]](), list[tuple[int, Any]]()
        for place, own in enumerate(job.indices):
            index, real = own, place < len(job.indices) - job.pad
            for attempt in range(ATTEMPTS):
                try:
                    sample = self._plan(self.group, job, place, index, attempt)
                    self.assemble([sample], job._replace(indices=[index]))
                except DataError as error:
                    if attempt == ATTEMPTS - 1:
                        error.add_note(f"Skipping gave up after {ATTEMPTS} bad samples in a row.")
                        raise
                    if fault := self._fault(job, place, index, attempt):
                        if real:
                            skipped.append(fault)
                        if not self.refill:
                            break
                        key = make_key(job.seed, job.epoch, job.position + place, attempt)
                        index, real = key % len(self.data), False
                        index = job.group[key % len(job.group)] if attempt < 10 else index
                else:
                    (kept if real else fillers).append((index, sample))
                    break
        if not kept + fillers:
            return None
        indices, samples = map(list, zip(*kept, *fillers, strict=True))
        return self.assemble(samples, job._replace(indices=indices, pad=len(fillers)))

    def _fault(self, job: Job, place: int, index: int, attempt: int) -> str | None:
        """What is wrong with an item's own files; None if a partner's were to blame."""
        batch_format, self.batch_format = self.batch_format, BatchFormat()
        alone = job._replace(indices=[index])
        try:
            item = self.data[index]
            self.assemble([item], alone)
            # The pipeline may read more of its files, such as a scene's sweeps.
            self.assemble([self._planned(item, [item], job, place, attempt)], alone)
        except DataError as error:
            return str(error)
        finally:
            self.batch_format = batch_format
        return None
