"""A loader in the terms of PyTorch's `DataLoader`, which are those that trainers use.

Accelerate resumes in mid-epoch by making a `DataLoader` of a loader's `dataset`, `batch_sampler`
and `collate_fn`. Together those give the loader's own batches.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from .builder import BatchBuilder
from .order import Job
from .progress import Progress


class JobIndices(list[int]):
    """A batch's places in the data, which also know its draws."""

    job: Job


class BatchSampler:
    """This rank's batches in the loader's next loop, as places in the data."""

    def __init__(self, progress: Progress, set_epoch: Callable[[int], None]) -> None:
        self._progress, self.set_epoch = progress, set_epoch

    def __len__(self) -> int:
        return self._progress.steps()

    def __iter__(self) -> Iterator[list[int]]:
        order = self._progress.order()
        for job in order.jobs(self._progress.ahead(order)):
            indices = JobIndices(job.indices)
            indices.job = job
            yield indices


class Sampler:
    """The same places, one by one."""

    def __init__(self, batches: BatchSampler) -> None:
        self._batches, self.set_epoch = batches, batches.set_epoch

    def __len__(self) -> int:
        return sum(map(len, self._batches))

    def __iter__(self) -> Iterator[int]:
        return (index for batch in self._batches for index in batch)


class LoaderDataset(Sequence[Any]):
    """It reads as the loader's data does, and makes the batches of its `batch_sampler`."""

    def __init__(self, data: Sequence[Any], builder: BatchBuilder) -> None:
        self._data, self._builder = data, builder

    def __len__(self) -> int:
        return len(self._data)

    def __getitem__(self, index: Any) -> Any:
        return self._data[index]

    def __getitems__(self, indices: Sequence[int]) -> Any:
        if isinstance(indices, JobIndices):
            return self._builder.build(indices.job).batch
        return [self._data[index] for index in indices]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._data, name)

    def __eq__(self, other: object) -> bool:
        return other is self._data or (isinstance(other, LoaderDataset) and other == self._data)
