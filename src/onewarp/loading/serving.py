"""The inside of a worker process."""

import copy
import gc
import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from .builder import BatchBuilder
from .order import Job
from .shared import GRAIN, Parcel, Reader, Region, Writer, unpack


class WorkerTraceback(Exception):
    """Where in a worker an exception was raised."""


class Failure(NamedTuple):
    """An exception on its way to the training process."""

    error: BaseException
    traceback: str

    @staticmethod
    def of(error: BaseException, dumps: Callable[..., bytes]) -> "Failure":
        text = "".join(traceback.format_exception(error))
        try:
            pickle.loads(dumps(error))
        except Exception:
            error = RuntimeError("".join(traceback.format_exception_only(error)).strip())
        return Failure(error, text)

    def throw(self) -> NoReturn:
        raise self.error from WorkerTraceback(f"\n{self.traceback}")


class Packed(NamedTuple):
    """A builder for spawned workers. They all read one copy of its dataset's arrays."""

    region: Region
    parcel: Parcel


def by_value() -> Callable[..., bytes]:
    """A `dumps` for what a script or notebook defines, which a spawned process cannot import."""
    from numba import cloudpickle

    return cloudpickle.dumps


def serve(builder: BatchBuilder | Packed, pipe: Any, region: Region, parent: int) -> None:
    """Make the batch of each job that comes, until the parent kills this process or is gone."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # not a trainer's handler that saves a checkpoint
    gc.freeze()  # a collection would write to, and so copy, every inherited object
    gc.set_threshold(20_000)  # a batch's plans have no cycles, and are gone before so many are made
    np.random.seed()  # or forked workers would repeat each other in code that uses it
    writer, inbox = Writer(region, GRAIN), _Inbox()
    threading.Thread(target=inbox.listen, args=(pipe, writer, parent), daemon=True).start()
    dumps = by_value() if isinstance(builder, Packed) else pickle.dumps
    own: BatchBuilder | None = None
    jobs: list[tuple[int, Job]] = []
    while True:
        while not (jobs and inbox.jobs.empty()):
            jobs.append(inbox.jobs.get())
        number, job = jobs.pop(0)
        if number < inbox.wanted_from:
            continue
        try:
            own = own or _own(builder, writer, region)
            parcel = writer.pack(own.build(job, [later for _, later in jobs]), dumps)
        except BaseException as error:
            parcel = writer.pack(Failure.of(error, dumps), dumps)
        try:
            pipe.send((number, parcel))
        except OSError:
            os._exit(0)


class _Inbox:
    """Reads on a thread of its own, so that even a stuck worker sees its parent go."""

    def __init__(self) -> None:
        self.jobs: queue.SimpleQueue[tuple[int, Job]] = queue.SimpleQueue()
        self.wanted_from = 0

    def listen(self, pipe: Any, writer: Writer, parent: int) -> None:
        try:
            # A forked sibling can hold the pipe open. Windows has none, but may have a launcher.
            while sys.platform == "win32" or os.getppid() == parent:
                if pipe.poll(0.5):
                    number, job, released = pipe.recv()
                    writer.released.extend(released)
                    if job:
                        self.jobs.put((number, job))
                    else:
                        self.wanted_from = number
        finally:
            os._exit(0)


def _own(builder: BatchBuilder | Packed, writer: Writer, region: Region) -> BatchBuilder:
    if isinstance(builder, Packed):
        own = unpack(Reader(builder.region).open(builder.parcel))
    else:
        own = copy.copy(builder)  # with a decoder, and so open files, of its own
    own.allocate, own.current = writer.allocate, memoryview(region.map(0, GRAIN)).cast("q")
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # its thread pool does not survive a fork
    return own
