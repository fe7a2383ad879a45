"""What the surroundings say: this process's rank, and how many workers fit."""

import contextlib
import math
import multiprocessing
import os
import sys
from pathlib import Path

MOST_WORKERS = 8  # by default; that many feed any one GPU
MOST_LOCAL_RANKS = 8  # the GPUs of one machine, for launchers that do not say


def find_ranks(rank: int | None, world_size: int | None, exact: bool = False) -> tuple[int, int]:
    """What was not given comes from `torch.distributed`, or else from a launcher's variables.

    Those may tell only the rank on this machine, which serves for counting batches unless `exact`.
    """
    if rank is None and world_size == 1:
        rank = 0
    if rank is None or world_size is None:
        found = _of_process_group() or _of_launcher(exact and rank is None)
        if found is None and world_size is not None:
            raise ValueError(f"world_size={world_size} needs this process's rank; pass rank=")
        found = found or (0, 1)
        rank = found[0] if rank is None else rank
        world_size = found[1] if world_size is None else world_size
    if not 0 <= rank < world_size:
        raise ValueError(f"rank={rank} must be from 0 to under world_size={world_size}")
    return rank, world_size


def _of_process_group() -> tuple[int, int] | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    return None


def _of_launcher(exact: bool) -> tuple[int, int] | None:
    """torchrun sets RANK. Lightning sets only LOCAL_RANK and NODE_RANK."""
    size, rank, local = map(_variable, ("WORLD_SIZE", "RANK", "LOCAL_RANK"))
    if size is not None and rank is not None:
        return rank, size
    if size is None or local is None:
        return None
    node, each = _variable("NODE_RANK") or 0, _variable("LOCAL_WORLD_SIZE") or 0
    if exact and node and not each:
        raise ValueError(
            f"NODE_RANK={node} and LOCAL_RANK={local} do not tell this process's rank; start the "
            "process group before looping over the loader, or pass rank="
        )
    return node * each + local, size


def _variable(name: str) -> int | None:
    return int(os.environ[name]) if os.environ.get(name) else None


def default_workers() -> int:
    """This rank's share of the cores, less one for itself."""
    if multiprocessing.current_process().daemon:  # such a process may not have children
        return 0
    ranks = _variable("LOCAL_WORLD_SIZE")
    if ranks is None and "LOCAL_RANK" in os.environ:
        ranks = min(_variable("WORLD_SIZE") or 1, MOST_LOCAL_RANKS)
    return min(max(usable_cores() // (ranks or 1) - 1, 0), MOST_WORKERS)


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if it has one
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
