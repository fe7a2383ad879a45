"""No lock is held by another thread at a fork: the child would wait for it for ever."""

import contextlib
import functools
import os
import sys
import threading
from typing import Any

_locks: list[Any] = []
_held = threading.local()


def fork_safe_lock() -> Any:
    """A lock for the life of the process, which a fork waits for. Compile nothing under it."""
    _locks.append(threading.RLock())
    return _locks[-1]


IMPORTING_NUMBA = threading.RLock()


def _take_all() -> None:
    _held.locks = held = contextlib.ExitStack()
    held.enter_context(IMPORTING_NUMBA)
    # Waiting for the compiler also keeps a child from inheriting half of a compilation.
    compiler = getattr(sys.modules.get("numba.core.compiler_lock"), "global_compiler_lock", None)
    llvm = getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None)
    for lock in compiler, llvm and llvm._lock, *_locks:
        if lock is not None:
            held.enter_context(lock)


def _release_all() -> None:
    _held.locks.close()


def _start_child() -> None:
    _release_all()
    if sys.version_info >= (3, 12):
        return
    # Until 3.12 each cached property has one lock, for all instances.
    modules = [module for name, module in sys.modules.items() if name.startswith("onewarp.")]
    classes = {kind for m in modules for kind in vars(m).values() if isinstance(kind, type)}
    for kind in classes:
        for member in vars(kind).values():
            if isinstance(member, functools.cached_property):
                vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_start_child)
