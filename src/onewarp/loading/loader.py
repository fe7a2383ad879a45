"""`Loader`: its arguments, its epochs and its state."""

import dataclasses
import functools
import operator
import os
import warnings
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, Literal, Self, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from ..errors import DataWarning, printable
from ..pipeline import Operator, Pipeline
from ..render import Decoder, Layout
from ..sample.group import Item
from .batch import Batch
from .builder import BatchBuilder, Outcome, Partners
from .cache import CachingDecoder, prepare
from .catalog import catalog_of
from .collating import preparation_of
from .crowds import WithoutCrowds
from .cuda import find_device, on_device
from .filling import BatchFormat
from .machine import default_workers, find_ranks
from .order import Job, Last, Order
from .pool import WorkerPool
from .progress import Progress
from .repeats import find_repeats
from .samplers import BatchSampler, LoaderDataset, Sampler
from .tensors import Device, unchanged
from .warmup import load_kernels

if TYPE_CHECKING:
    import typing_extensions

    B = typing_extensions.TypeVar("B", default=Batch)  # what a loop receives
else:
    B = TypeVar("B")

OnError = Literal["raise", "skip"]


class Loader(Generic[B]):
    """Batches of `data`, any sequence of samples, after `pipe`. Each `for` is the next epoch.

    A batch depends on the seed, the epoch and its position, and never on `workers`.
    docs/loading.md explains each argument.
    """

    def __init__(
        self,
        data: Sequence[Item],
        pipe: Operator | Sequence[Operator] | None = None,
        *,
        batch_size: int,
        seed: int = 0,
        train: bool = True,
        crowd: bool | None = None,
        workers: int | None = None,
        rank: int | None = None,
        world_size: int | None = None,
        cache: str | os.PathLike[str] | None = None,
        device: Device = "cpu",
        shuffle: bool | None = None,
        last: Last = "keep",
        group_by_aspect: bool = False,
        weights: ArrayLike | None = None,
        repeat_threshold: float | None = None,
        partners: Partners = "group",
        dtype: DTypeLike | None = None,
        layout: Layout = "CHW",
        pad_to_multiple: int = 1,
        masks: bool = False,
        on_error: OnError = "raise",
        collate: Callable[[Any], B] | None = None,
        cache_limit: int | None = None,
        prefetch: int = 2,
        timeout: float | None = 300,
        read_ahead: int = 2**27,
    ) -> None:
        if isinstance(data, str | os.PathLike) or not hasattr(data, "__getitem__"):
            raise TypeError(
                f"data is a sequence of samples, such as read_dataset(path); got {data!r:.80}"
            )
        if not len(data):
            raise ValueError("the data has no samples")
        _one_of(last=(last, Last), partners=(partners, Partners))
        _one_of(layout=(layout, Layout), on_error=(on_error, OnError))
        if timeout is not None and not timeout > 0:
            raise ValueError(f"timeout is a number of seconds, or None; got {timeout!r}")
        self.device = find_device(device)
        self.data, self.collate, self.train = data, collate, train
        self.pipe = pipe if isinstance(pipe, Operator) else Pipeline(() if pipe is None else pipe)
        self.batch_size = _whole("batch_size", batch_size, 1)
        self.prefetch, self._timeout = _whole("prefetch", prefetch, 1), timeout
        self.skipped: Counter[str] = Counter()  # how often each bad file was, by its error
        self.decoded = 0  # files, for all the batches so far

        if weights is None and train:
            weights = getattr(data, "sampling_weights", None)
        order = Order(
            len(data),
            self.batch_size,
            operator.index(seed),
            bool(train if shuffle is None else shuffle),
            train,
            last,
            *find_ranks(rank, world_size),
            find_repeats(data, weights, repeat_threshold),
            np.greater(*catalog_of(data).sizes.T) if group_by_aspect else None,
        )
        self._progress = Progress(order, rank, world_size)
        self._check_length()

        batch_format = BatchFormat(
            None if dtype is None else _image_type(dtype),
            layout,
            _whole("pad_to_multiple", pad_to_multiple, 1),
            masks,
            packed=bool(self.device),
            nvjpeg=bool(self.device) and cache is None,
        )
        if preparation := preparation_of(collate):
            batch_format = batch_format.for_adapter()
        decoder: Callable[[], Decoder] = Decoder
        if cache is not None:
            limit = None if cache_limit is None else _whole("cache_limit", cache_limit, 0)
            decoder = functools.partial(CachingDecoder, *prepare(cache, limit))
        crowd = not train if crowd is None else crowd
        self.builder = BatchBuilder(
            data if crowd else WithoutCrowds(data),
            self.pipe,
            batch_format,
            partners,
            skip=on_error == "skip",
            refill=train or last != "keep",
            decoder_type=decoder,
            preparation=preparation,
            read_ahead=_whole("read_ahead", read_ahead, 0),
            finish=getattr(collate, "in_worker", None),
        )
        self._worker_count = None if workers is None else _whole("workers", workers, 0)
        self._pool: WorkerPool | None = None
        self._loop = object()  # stands for the one loop that may go on

    @property
    def epoch(self) -> int:
        """The epoch that a loop is in; once that has ended or was left, the next."""
        return self._progress.ahead(self.order).epoch

    @property
    def order(self) -> Order:
        return self._progress.order()

    @property
    def rank(self) -> int:
        return self.order.rank

    @property
    def world_size(self) -> int:
        return self.order.world_size

    @property
    def workers(self) -> int:
        if self._worker_count is not None:
            return self._worker_count
        return min(default_workers(), max(self.order.steps(0) - 1, 0))

    def set_epoch(self, epoch: int) -> None:
        """Choose the next loop's epoch. A restored place within that epoch is kept."""
        self._progress.set_epoch(_whole("epoch", epoch, 0))
        self._end_loop()

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that the loop received. It is the same on every rank."""
        return self._progress.save(catalog_of(self.data).fingerprint)

    def load_state_dict(self, saved: Mapping[str, Any]) -> None:
        """Go on from a saved place, with its seed. Workers, ranks and batch size may differ."""
        self._progress.restore(saved, catalog_of(self.data).fingerprint)
        self._end_loop()

    def __len__(self) -> int:
        """This rank's batches in a whole epoch."""
        return self._progress.steps()

    def __iter__(self) -> Iterator[B]:
        # Nothing happens before the first `next`: Lightning names the epoch after its `iter`.
        self._check_length()
        loop = self._loop = object()
        try:
            for outcome in self._outcomes(self._progress.begin()):
                self._progress.advance()
                self._count(outcome)
                if outcome.batch is not None:
                    outcome.batch.data = self.data
                    yield self.collate_fn(outcome.batch)
                    if loop is not self._loop:
                        raise RuntimeError(
                            "this loop over the loader was ended by a newer one, set_epoch, "
                            "load_state_dict or close; for two loops at once, make two loaders"
                        )
        finally:
            if loop is self._loop:
                self._end_loop()

    def close(self) -> None:
        """End the workers now. Batches stay valid, and another loop starts new workers."""
        self._end_loop()
        if self._pool:
            self._pool.close()
        self._pool = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_pool": None}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # What trainers read on a DataLoader.

    pin_memory = False

    @property
    def dataset(self) -> Sequence[Any]:
        on_cpu = self.builder.batch_format._replace(packed=False)
        return LoaderDataset(self.data, dataclasses.replace(self.builder, batch_format=on_cpu))

    @property
    def batch_sampler(self) -> BatchSampler:
        return BatchSampler(self._progress, self.set_epoch)

    @property
    def sampler(self) -> Sampler:
        return Sampler(self.batch_sampler)

    @property
    def collate_fn(self) -> Callable[[Any], Any]:
        return self.collate or unchanged

    @property
    def num_workers(self) -> int:
        return self.workers

    @property
    def prefetch_factor(self) -> int | None:
        return self.prefetch if self.workers else None

    @property
    def drop_last(self) -> bool:
        return self.order.last == "drop"

    def _end_loop(self) -> None:
        self._loop, self._progress.looping = object(), False

    def _check_length(self) -> None:
        order = self.order
        if order.last == "drop" and not order.steps(0):
            raise ValueError(
                f'last="drop" leaves no batch: a step takes {order.stride} samples, '
                f"and an epoch has {order.length}"
            )

    def _count(self, outcome: Outcome) -> None:
        self.decoded += outcome.decoded
        for reason in outcome.skipped:
            self.skipped[reason] += 1
            if self.skipped[reason] == 1:
                warnings.warn(f"skipped a sample: {printable(reason)}", DataWarning, stacklevel=3)

    def _outcomes(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        if self.device:
            return on_device(self._build, jobs, self.builder, self.device)
        return self._build(jobs)

    def _build(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        load_kernels()  # forked workers inherit them; spawned ones find them on disk
        if not self.workers:
            return self.builder.build_all(jobs)
        if not (self._pool and self._pool.usable):
            self._pool = WorkerPool(
                self.builder, self.workers, self.batch_size, self.prefetch, self._timeout
            )
        return self._pool.run(jobs)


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
