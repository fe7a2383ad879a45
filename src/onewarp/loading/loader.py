"""`Loader`: its arguments, its epochs and its state."""

import functools
import operator
import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import DTypeLike

from ..errors import DataWarning
from ..ops import Operator, Pipeline
from ..render import Decoder, Layout
from . import state
from .builder import BatchBuilder, Outcome, Partners
from .cache import CachingDecoder, prepare
from .cuda import find_device, on_device
from .filling import BatchFormat
from .machine import default_workers, find_ranks
from .order import Cursor, Job, Last, Order
from .pool import WorkerPool
from .sampling import find_repeats, fingerprint, sizes_of
from .warmup import load_kernels

OnError = Literal["raise", "skip"]


class Loader:
    """Batches of `data`, any sequence of samples, after `pipe`. Each `for` is the next epoch.

    A batch depends on the seed, the epoch and its position, and never on `workers`.
    docs/loading.md explains each argument.
    """

    def __init__(
        self,
        data: Sequence[Any],
        pipe: Operator | Sequence[Operator] | None = None,
        *,
        batch_size: int,
        seed: int = 0,
        train: bool = True,
        workers: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        device: Any = "cpu",
        shuffle: bool | None = None,
        last: Last = "keep",
        group_by_aspect: bool = False,
        weights: Any = None,
        repeat_threshold: float | None = None,
        partners: Partners = "group",
        dtype: DTypeLike | None = None,
        layout: Layout = "CHW",
        pad_to_multiple: int = 1,
        masks: bool = False,
        on_error: OnError = "raise",
        collate: Callable[[Any], Any] | None = None,
        cache_limit: int | None = None,
        prefetch: int = 2,
        timeout: float | None = 300,
    ) -> None:
        if isinstance(data, str | os.PathLike) or not hasattr(data, "__getitem__"):
            raise TypeError(
                f"data is a sequence of samples, such as read_dataset(path); got {data!r:.80}"
            )
        if not len(data):
            raise ValueError("the data has no samples")
        _one_of(last=(last, Last), partners=(partners, Partners))
        _one_of(layout=(layout, Layout), on_error=(on_error, OnError))
        self.device = find_device(device)
        self.data, self.collate = data, collate
        pipe = pipe if isinstance(pipe, Operator) else Pipeline(() if pipe is None else pipe)
        self.pipe = pipe
        self.batch_size, self.train = _whole("batch_size", batch_size, 1), train
        self.rank, self.world_size = find_ranks(rank, world_size)
        if weights is None and train:
            weights = getattr(data, "sampling_weights", None)
        self.order = Order(
            len(data),
            self.batch_size,
            operator.index(seed),
            bool(train if shuffle is None else shuffle),
            train,
            last,
            self.rank,
            self.world_size,
            find_repeats(data, weights, repeat_threshold),
            np.greater(*sizes_of(data).T) if group_by_aspect else None,
        )
        if last == "drop" and not self.order.steps(0):
            raise ValueError(
                f'last="drop" leaves no batch: a step takes {self.order.stride} samples, '
                f"and an epoch has {self.order.length}"
            )
        multiple = _whole("pad_to_multiple", pad_to_multiple, 1)
        batch_format = BatchFormat(
            None if dtype is None else _image_type(dtype), layout, multiple, masks
        )
        if self.device:
            batch_format = batch_format._replace(packed=True, nvjpeg=cache is None)
        refill = train or last != "keep"
        decoder: Callable[[], Decoder] = Decoder
        if cache is not None:
            limit = None if cache_limit is None else _whole("cache_limit", cache_limit, 0)
            decoder = functools.partial(CachingDecoder, *prepare(cache, limit))
        self.builder = BatchBuilder(
            data, self.pipe, batch_format, partners, on_error == "skip", refill, decoder
        )
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout is a number of seconds, or None; got {timeout!r}")
        self.prefetch, self.timeout = _whole("prefetch", prefetch, 1), timeout
        self._workers: WorkerPool | None = None
        fitting = min(default_workers(), max(self.order.steps(0) - 1, 0))
        self.workers = fitting if workers is None else _whole("workers", workers, 0)
        self.skipped: Counter[str] = Counter()  # how often each bad file was, by its error
        self.decoded = 0  # files, for all the batches so far
        self._cursor = self.order.beginning(0)
        self._begun = False  # whether a loop has had the cursor's epoch
        self._named = False  # whether set_epoch chose it
        self._loop = object()  # stands for the one loop that may go on

    @property
    def epoch(self) -> int:
        """The epoch that a loop is in; once that has ended, the next."""
        return self._ahead().epoch

    def set_epoch(self, epoch: int) -> None:
        """Choose the next loop's epoch. A restored place within that epoch is kept."""
        epoch = _whole("epoch", epoch, 0)
        if epoch == self._cursor.epoch + 1:
            self._cursor = self.order.following(self._cursor)
        elif epoch != self._cursor.epoch or self._begun:
            self._cursor = self.order.beginning(epoch)
        self._begun, self._named, self._loop = False, True, object()

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that the loop received. It is the same on every rank."""
        return state.save(self.order, self._cursor, fingerprint(self.data))

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from a saved place, with its seed. Workers, ranks and batch size may differ."""
        named = self._cursor.epoch if self._named else None
        self.order.seed, self._cursor = state.restore(self.order, saved, fingerprint(self.data))
        self._begun, self._named, self._loop = False, named == self._cursor.epoch, object()

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self.order.steps(min(self._ahead().start, 0))

    def __iter__(self) -> Iterator[Any]:
        self._loop = object()
        return self._batches(self._loop)

    def close(self) -> None:
        """End the workers now. Batches stay valid, and another loop starts new workers."""
        self._loop = object()
        if self._workers:
            self._workers.close()
        self._workers = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_workers": None}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _ahead(self) -> Cursor:
        cursor = self._cursor
        used = self._begun or cursor.step or cursor.start > 0
        ended = used and cursor.step >= self.order.steps(cursor.start) and not self._named
        return self.order.following(cursor) if ended else cursor

    def _batches(self, loop: object) -> Iterator[Any]:
        self._check_current(loop)
        self._cursor = self.order.following(self._cursor) if self._begun else self._ahead()
        self._begun, self._named = True, False
        for outcome in self._made(self.order.jobs(self._cursor)):
            self._cursor = self._cursor._replace(step=self._cursor.step + 1)
            self.decoded += outcome.decoded
            for reason in outcome.skipped:
                self.skipped[reason] += 1
                if self.skipped[reason] == 1:
                    warnings.warn(f"skipped a sample: {reason}", DataWarning, stacklevel=2)
            if outcome.batch is not None:
                outcome.batch.data = self.data
                yield self.collate(outcome.batch) if self.collate else outcome.batch
                self._check_current(loop)

    def _made(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        if self.device:
            return on_device(self._made_on_cpu, jobs, self.builder, self.device)
        return self._made_on_cpu(jobs)

    def _made_on_cpu(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        load_kernels()  # forked workers inherit them; spawned ones find them on disk
        if not self.workers:
            return (self.builder.build(job) for job in jobs)
        if not (self._workers and self._workers.usable):
            self._workers = WorkerPool(
                self.builder, self.workers, self.batch_size, self.prefetch, self.timeout
            )
        return self._workers.run(jobs)

    def _check_current(self, loop: object) -> None:
        if loop is not self._loop:
            raise RuntimeError(
                "this loop over the loader was ended by a newer one, set_epoch, load_state_dict "
                "or close; for two loops at once, make two loaders"
            )


def _one_of(**arguments: tuple[Any, Any]) -> None:
    for name, (value, choices) in arguments.items():
        if value not in get_args(choices):
            raise ValueError(f"{name} is one of {get_args(choices)}; got {value!r}")


def _whole(name: str, value: Any, least: int) -> int:
    value = int(value) if isinstance(value, float) and value.is_integer() else value
    if not hasattr(value, "__index__") or value < least:
        raise ValueError(f"{name} is a whole number, at least {least}; got {value!r}")
    return operator.index(value)


def _image_type(dtype: Any) -> np.dtype:
    name = str(dtype).removeprefix("torch.") if "torch" in str(dtype) else dtype
    kinds = "uint8", "uint16", "float16", "float32"
    if str(name) == "bfloat16" or np.dtype(name).name not in kinds:
        raise ValueError(f"dtype is one of {kinds}; got {dtype!r}")
    return np.dtype(name)
