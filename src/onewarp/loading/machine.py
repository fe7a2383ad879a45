"""What the surroundings say: this process's rank, and how many workers fit."""

import contextlib
import math
import multiprocessing
import os
import sys
from pathlib import Path

MOST_WORKERS = 8  # by default; that many feed any one GPU


def find_ranks(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """What was not given comes from `torch.distributed`, or else from its variables."""
    if rank is None and world_size == 1:
        rank = 0
    if rank is None or world_size is None:
        distributed = sys.modules.get("torch.distributed")
        if distributed and distributed.is_available() and distributed.is_initialized():
            found = distributed.get_rank(), distributed.get_world_size()
        elif "RANK" in os.environ and "WORLD_SIZE" in os.environ:
            found = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        elif world_size is None:
            found = 0, 1
        else:
            raise ValueError(f"world_size={world_size} needs this process's rank; pass rank=")
        rank = found[0] if rank is None else rank
        world_size = found[1] if world_size is None else world_size
    if not 0 <= rank < world_size:
        raise ValueError(f"rank={rank} must be from 0 to under world_size={world_size}")
    return rank, world_size


def default_workers() -> int:
    """This rank's share of the cores, less one for itself."""
    if multiprocessing.current_process().daemon:  # such a process may not have children
        return 0
    return min(
        max(usable_cores() // int(os.environ.get("LOCAL_WORLD_SIZE", 1)) - 1, 0), MOST_WORKERS
    )


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    with contextlib.suppress(OSError, ValueError):  # a container's quota, if it has one
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores, math.ceil(quota / period))
    return cores
