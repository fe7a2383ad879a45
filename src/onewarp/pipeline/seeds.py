"""The seed of a call that was given none."""

import os
import random
import sys
from typing import Any

from .generator import make_key

# PyTorch's seed at the fork that made this process. Unlike `random`, it is not seeded anew there.
_inherited: int | None = None


def fresh_seed() -> int:
    """Another seed at every call, from PyTorch's generator if the program has imported `torch`,
    else from Python's `random`. Ranks that were seeded alike still get different ones."""
    torch = sys.modules.get("torch")
    if torch is None:
        return random.getrandbits(63)
    parts = [torch.randint(2**63 - 1, (), device="cpu").item(), _rank(torch)]
    if _inherited is not None and torch.initial_seed() == _inherited:
        parts.append(random.getrandbits(63))
    return make_key(*parts)


def _rank(torch: Any) -> int:
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank()
    # A spawned worker has no process group, but it has its launcher's variables.
    return int(os.environ.get("RANK") or os.environ.get("LOCAL_RANK") or 0)


def _after_fork() -> None:
    global _inherited
    initial_seed = getattr(sys.modules.get("torch"), "initial_seed", None)
    _inherited = initial_seed() if initial_seed else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
