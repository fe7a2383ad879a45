"""One function over many items: here, on this machine's cores, or on Ray. Order is kept."""

import collections
import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

from ..errors import needs_extra
from ..loading.machine import usable_cores

WORTH_WORKERS = 4.0  # seconds of work; starting them takes one or two
TASK_SECONDS, MOST_IN_A_TASK = 0.25, 64

Function = Callable[[Any], Any]
Runner = tuple[Callable[[Sequence[Any]], Any], Callable[[Any], list[Any]], int]
_function: Function


def mapped(
    function: Function, items: Sequence[Any], workers: int | None = None, on_ray: bool = False
) -> Generator[Any, None, None]:
    """`function` is sent to each worker once. By default only a long job starts workers."""
    # The first item compiles the kernels for all workers, and the next few show what one costs.
    yield from map(function, items[:1])
    trial = items[1:8] if workers is None and not on_ray else items[1:2]
    start, results = time.perf_counter(), list(map(function, trial))
    seconds = (time.perf_counter() - start) / max(len(trial), 1) + 1e-6
    yield from results
    rest = items[1 + len(trial) :]
    if workers is None:
        cores = usable_cores()
        workers = cores if cores > 1 and seconds * len(rest) > WORTH_WORKERS else 0
    if not rest or not (workers or on_ray):
        yield from map(function, rest)
        return
    with _on_ray(function) if on_ray else _on_cores(function, workers) as (submit, collect, width):
        size = max(min(int(TASK_SECONDS / seconds), MOST_IN_A_TASK, len(rest) // width), 1)
        # Few tasks are ahead of the reader, so that results do not pile up in memory.
        waiting: collections.deque[Any] = collections.deque()
        for first in range(0, len(rest), size):
            waiting.append(submit(rest[first : first + size]))
            if len(waiting) > 2 * width:
                yield from collect(waiting.popleft())
        while waiting:
            yield from collect(waiting.popleft())


@contextlib.contextmanager
def ray_cluster(address: str) -> Iterator[None]:
    """Join a cluster, or with "local" start one. A process that is on one already stays there."""
    try:
        import ray
    except ImportError:
        raise ImportError(needs_extra("--ray", "Ray", "ray")) from None
    with contextlib.ExitStack() as stack:
        if not ray.is_initialized():
            dashboard = False if address == "local" else None
            ray.init(address, include_dashboard=dashboard, log_to_driver=False)
            stack.callback(ray.shutdown)
        yield


@contextlib.contextmanager
def _on_cores(function: Function, workers: int) -> Iterator[Runner]:
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), _begin, (function,))
    try:
        yield lambda part: pool.submit(_run_here, part), lambda task: task.result(), workers
    except BrokenExecutor as error:
        raise OSError("a worker was killed, perhaps for memory; try fewer --workers") from error
    finally:
        pool.shutdown(cancel_futures=True)


@contextlib.contextmanager
def _on_ray(function: Function) -> Iterator[Runner]:
    import ray

    def collect(task: Any) -> Any:
        try:
            return ray.get(task)
        except ray.exceptions.RayTaskError as error:
            raise error.cause from error  # its own message is a traceback

    shared, run = ray.put(function), ray.remote(_run)
    cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
    yield lambda part: run.remote(shared, part), collect, cores


def _begin(function: Function) -> None:
    global _function
    _function = function
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends the pool
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """One that is killed outright cannot end the pool."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run(function: Function, part: Sequence[Any]) -> list[Any]:
    return list(map(function, part))


def _run_here(part: Sequence[Any]) -> list[Any]:
    return _run(_function, part)
