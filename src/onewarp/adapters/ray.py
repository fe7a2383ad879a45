"""Ray Data: the loader's batches, rendered on a cluster's CPUs.

Every node needs onewarp, and the dataset's files at the same paths.
"""

import functools
import itertools
import pickle
from collections.abc import Generator, Iterable, Iterator
from typing import Any

import pyarrow
import ray
from ray import cloudpickle

from ..loading import Batch, Loader
from ..loading.builder import Outcome
from ..loading.order import Job
from ..loading.serving import Failure

RETRIES = 3  # of a task whose process died. Ray's own default would try a crashing sample forever.


class RayLoader(Loader[Any]):
    """A `Loader` whose workers are Ray Data tasks: the same batches, order and state.

    `workers` is the most tasks at once; by default Ray decides. In a Ray Train worker it finds its
    rank as any loader does.
    """

    def __init__(self, *arguments: Any, workers: int | None = None, **options: Any) -> None:
        super().__init__(*arguments, workers=workers, **options)
        self._tasks = workers
        self._shared: Any = None

    def dataset(self, epochs: Iterable[int] = (0,)) -> "ray.data.Dataset":  # type: ignore[override]
        """This rank's batches of some epochs, one a row, for `datasets=` of a Ray trainer.
        `batches` reads them, from the dataset or from a worker's shard of it."""
        if self.device:
            raise ValueError(
                'a Ray dataset holds arrays; leave out device=, and call batch.to("cuda")'
            )
        return self._dataset(
            job for epoch in epochs for job in self.order.jobs(self.order.beginning(epoch))
        )

    def __getstate__(self) -> dict[str, Any]:
        return {**super().__getstate__(), "_shared": None}

    def _build(self, jobs: Iterator[Job]) -> Generator[Outcome, None, None]:
        if self._tasks == 0:
            yield from super()._build(jobs)
        elif wanted := list(jobs):
            yield from _read(self._dataset(wanted))

    def _dataset(self, jobs: Iterable[Job]) -> "ray.data.Dataset":
        if self._shared is None:
            self._shared = ray.put(self.builder)
        # A task is a group of batches that share mosaic partners, so each image is decoded once.
        groups = itertools.groupby(jobs, lambda job: (job.epoch, job.group))
        items = [{"jobs": pickle.dumps(list(group))} for _, group in groups]
        dataset = ray.data.from_items(items, override_num_blocks=len(items)).map_batches(
            functools.partial(_make, self._shared),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.TaskPoolStrategy(size=self._tasks or None),
            max_retries=RETRIES,
        )
        dataset.context.execution_options.preserve_order = True
        return dataset


def batches(dataset: Any) -> Iterator[Batch]:
    """The batches in the rows of `RayLoader.dataset`, or of `ray.train.get_dataset_shard`."""
    return (outcome.batch for outcome in _read(dataset) if outcome.batch is not None)


def _read(dataset: Any) -> Iterator[Outcome]:
    for table in dataset.iter_batches(batch_size=None, batch_format="pyarrow"):
        for row in table["batch"]:
            outcome = pickle.loads(row.as_buffer())  # from our own tasks, never from a file
            if isinstance(outcome, Failure):
                outcome.throw()
            yield outcome


def _make(shared: Any, table: pyarrow.Table) -> Iterator[pyarrow.Table]:
    builder = ray.get(shared)
    for row in table["jobs"].to_pylist():
        jobs = pickle.loads(row)
        for place, job in enumerate(jobs):
            try:
                outcome = cloudpickle.dumps(builder.build(job, jobs[place + 1 :]), protocol=5)
            except Exception as error:
                outcome = cloudpickle.dumps(Failure.of(error, cloudpickle.dumps))
            yield pyarrow.table({"batch": pyarrow.array([outcome], pyarrow.large_binary())})
