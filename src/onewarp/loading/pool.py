"""The parent's side of worker processes: who makes which batch, and what follows a fault."""

import contextlib
import itertools
import math
import multiprocessing
import os
import signal
import sys
import time
import types
import warnings
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import Any

from .builder import BatchBuilder, Outcome
from .order import Job
from .reading import jobs_ahead
from .serving import Failure, Packed, by_value, serve
from .shared import GRAIN, Reader, Region, Writer, unpack


class WorkerError(RuntimeError):
    """Workers died or stuck twice on one batch. The message names the sample."""


class Worker:
    """One process, and the jobs that it has not answered yet."""

    def __init__(self, builder: BatchBuilder | Packed) -> None:
        self.builder, self.jobs = builder, deque[tuple[int, Job]]()
        self.start()

    def start(self) -> None:
        region = Region()
        self.reader = Reader(region)
        self.current = memoryview(region.map(0, GRAIN, grow=True)).cast("q")
        self.current[0] = -1
        context: Any = multiprocessing.get_context(
            "spawn" if type(self.builder) is Packed else "fork"
        )
        self.pipe, theirs = context.Pipe()
        arguments = self.builder, theirs, region, os.getpid()
        self.process = context.Process(target=serve, args=arguments, name="onewarp", daemon=True)
        with theirs, _main_hidden() if type(self.builder) is Packed else contextlib.nullcontext():
            self.process.start()
        for number, job in self.jobs:
            self.send(number, job)

    def send(self, number: int, job: Job | None) -> None:
        """A job; or with None, word that those before `number` are no longer wanted."""
        released = [self.reader.released.popleft() for _ in range(len(self.reader.released))]
        with contextlib.suppress(OSError):  # a death is dealt with when its batch is due
            self.pipe.send((number, job, released))

    def receive(self, timeout: float | None) -> Outcome | Failure | str:
        """The answer to the oldest job, or what became of the process."""
        deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
        while True:
            try:
                while not self.pipe.poll(0.2):
                    if not self.process.is_alive():
                        raise EOFError
                    if time.monotonic() > deadline:
                        return f"gave no batch for {timeout:g} s (the loader's timeout)"
                number, parcel = self.pipe.recv()
            except (EOFError, OSError):
                return self._ending()
            parts = self.reader.open(parcel)
            if sys.platform == "win32" and not self.process.is_alive():
                return self._ending()  # and its memory may have gone before we opened it
            if number == self.jobs[0][0]:
                self.jobs.popleft()
                return unpack(parts)

    def discard(self) -> None:
        """Take the answers that nobody wants any more, so that their memory is used again."""
        with contextlib.suppress(EOFError, OSError):  # a death is dealt with when a batch is due
            while self.pipe.poll():
                _, parcel = self.pipe.recv()
                self.reader.open(parcel)

    def stop(self) -> None:
        self.process.kill()
        self.process.join(5)
        self.pipe.close()

    def _ending(self) -> str:
        self.process.join(1)
        code = self.process.exitcode or 0
        if code >= 0:
            return f"exited with code {code}"
        hint = ", which often means that memory ran out" if -code == 9 else ""
        return f"was ended by signal {-code} ({signal.strsignal(-code)}){hint}"


class WorkerPool:
    """Processes that take jobs in turn. They end with `close`, or when this is collected."""

    def __init__(
        self,
        builder: BatchBuilder,
        count: int,
        batch_size: int,
        prefetch: int,
        timeout: float | None,
    ) -> None:
        self.describe: Callable[[int], str] = builder.describe
        self.batch_size, self.prefetch, self.timeout = batch_size, prefetch, timeout
        self.pid = os.getpid()
        self.workers: list[Worker] = []
        self.close = weakref.finalize(self, _stop, self.workers, self.pid)
        self._numbers = itertools.count()
        self._due: deque[Worker] = deque()  # who has each batch that was asked for, in order
        self._mixing: bool | None = None  # whether batches share partners; None until one is seen
        self._remote = False
        sent: BatchBuilder | Packed = builder
        method = multiprocessing.get_start_method(allow_none=True)
        if method != "fork" and (method or sys.platform != "linux"):
            self._writer = Writer(Region())
            sent = Packed(self._writer.region, self._writer.pack(builder, by_value()))
        self.workers.extend(Worker(sent) for _ in range(count))

    @property
    def usable(self) -> bool:
        return self.close.alive and self.pid == os.getpid()

    def run(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        """The batches of some jobs, in order. A newer run ends this one."""
        self._cancel()
        due, requests, mixed = self._due, self._requests(jobs), False
        try:
            with self._closed_if_interrupted():
                for worker in self.workers:
                    worker.discard()
                next(requests)
            while due:
                with self._closed_if_interrupted():
                    outcome = self._answer(due.popleft())
                    if isinstance(outcome, Outcome):
                        self._mixing = mixed = mixed or outcome.mixed
                        self._remote |= outcome.remote
                        next(requests)
                if isinstance(outcome, Failure):
                    outcome.throw()
                yield outcome
        finally:
            if due is self._due and self.usable:
                self._cancel()

    def _requests(self, jobs: Iterator[Job]) -> Iterator[None]:
        """Each step asks for as many more batches as may be under way."""
        turns, group = itertools.cycle(self.workers), None
        for job in jobs:
            while len(self._due) >= self._ahead(job):
                yield
            # One worker takes a whole group of mixing batches, and so decodes each image once.
            if not (self._mixing and job.group is group):
                worker, group = next(turns), job.group
            worker.jobs.append((next(self._numbers), job))
            worker.send(*worker.jobs[-1])
            self._due.append(worker)
        yield from itertools.repeat(None)

    def _ahead(self, job: Job) -> int:
        if self._mixing is None:  # the first batch also compiles what kernels it needs, once
            return 1
        group = math.ceil(len(job.group) / self.batch_size) if self._mixing else 0
        # Besides the job in hand, one more may not have reached the worker when it looks ahead.
        each = max(self.prefetch, 2 + jobs_ahead(job)) if self._remote else self.prefetch
        return len(self.workers) * each + (len(self.workers) - 1) * group

    def _answer(self, worker: Worker) -> Outcome | Failure:
        answer = worker.receive(self.timeout)
        if isinstance(answer, str):
            warnings.warn(f"a loader worker {answer}; starting another", RuntimeWarning, 2)
            worker.stop()
            worker.start()
            answer = worker.receive(self.timeout)
        if isinstance(answer, str):
            index = worker.current[0]
            place = f"on {self.describe(index)}" if index >= 0 else "before its first sample"
            raise WorkerError(
                f"a loader worker {answer} {place}, at the second try of that batch. "
                "With workers=0 the sample runs in this process, where you can debug it"
            )
        return answer

    def _cancel(self) -> None:
        self._due = deque()
        for worker in self.workers:
            if worker.jobs:
                worker.jobs.clear()
                worker.send(next(self._numbers), None)

    @contextlib.contextmanager
    def _closed_if_interrupted(self) -> Iterator[None]:
        """Half a message may be in a pipe then; the loader's next loop starts new workers."""
        try:
            yield
        except BaseException:
            self.close()
            raise


def _stop(workers: list[Worker], pid: int) -> None:
    while workers and pid == os.getpid():  # a forked copy owns none of them
        workers.pop().stop()


@contextlib.contextmanager
def _main_hidden() -> Iterator[None]:
    """So that a spawned worker does not run the user's script again, which then needs no guard."""
    main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = main
