"""The `kernel` decorator: Numba, imported on first use and cached on disk."""

import contextlib
import functools
import gc
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .forks import IMPORTING_NUMBA

Function = Callable[..., Any]  # Numba mixes number types more freely than a type checker does

# Not "nnan" or "ninf": kernels rely on comparisons to keep a NaN from becoming an index.
FAST_MATH = {"contract", "reassoc", "arcp", "nsz"}
COMMON = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
INNER = {"fastmath": FAST_MATH, "_nrt": False}
NOTICE_SECONDS = 120  # after which its writer is taken to have died
UNSAVED = threading.Event()  # whether some kernel could not be written to disk
COMPILED: set[str] = set()  # the modules whose kernels this process did not find on disk


class _Kernel:
    """Stands in for a Numba function, because importing Numba takes a third of a second."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        self.function, self.options = function, COMMON | options
        functools.update_wrapper(self, function)

    @functools.cached_property
    def compiled(self) -> Any:
        compiled = _numba().njit(**self.options)(self.function)
        from .store import KernelStore  # it imports Numba

        try:
            compiled._cache = KernelStore(self, _say_unsaved)
        except RuntimeError:
            _say_unsaved()
        return compiled

    @functools.cached_property
    def _numba_type_(self) -> Any:
        """What lets one kernel call another. It is then compiled, and stored, within its caller."""
        numba = _numba()
        from .linking import PartCompiler

        options = {**self.options, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}
        self._part = numba.njit(**options)(self.function)  # Numba's type holds it weakly
        return self._part._numba_type_

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)


class _Intrinsic(_Kernel):
    def __call__(self, *arguments: Any) -> Any:
        raise TypeError(f"only a kernel can call {self.function.__name__}")

    @functools.cached_property
    def _numba_type_(self) -> Any:
        numba = _numba()
        defined = numba.extending.intrinsic(self.function)
        context = numba.core.registry.cpu_target.typing_context
        context.refresh()
        return context.resolve_value_type(defined)


def intrinsic(function: Function) -> Function:
    """Numba's decorator of the same name, for an instruction that Python cannot spell."""
    return _Intrinsic(function)


def kernel(function: Function) -> Function:
    """Compile a function with exact arithmetic. Its indices are not checked."""
    return _Kernel(function)


def fast_kernel(function: Function) -> Function:
    """A kernel whose arithmetic may be reordered, so that its loops vectorise."""
    return _Kernel(function, fastmath=FAST_MATH)


def inner_kernel(function: Function) -> Function:
    """A fast kernel that cannot allocate, and so counts no references."""
    return _Kernel(function, **INNER)


def inline_kernel(function: Function) -> Function:
    """An inner kernel that is always written into its caller: passing an array costs a cycle for
    each of its seven or more fields."""
    return _Kernel(function, forceinline=True, **INNER)


def addressed_kernel(function: Function) -> Function:
    """An inner kernel that is only called through its address."""
    return _Kernel(function, no_cpython_wrapper=True, **INNER)


def notice_of(kernel: Any) -> Path | None:
    """The file that says that some process is compiling it; None where kernels cannot be kept."""
    folder = kernel.compiled._cache.cache_path
    return Path(folder, f"{kernel.__name__}.compiling") if folder else None


def is_loaded(kernel: Any) -> bool:
    return bool(kernel.compiled.overloads)


def is_awaited(kernel: Any) -> bool:
    """Whether calling it now would only repeat the work of another process."""
    if is_loaded(kernel) or not (notice := notice_of(kernel)):
        return False
    try:
        return abs(time.time() - notice.stat().st_mtime) < NOTICE_SECONDS
    except OSError:
        return False


@functools.cache
def _numba() -> Any:
    with IMPORTING_NUMBA:
        import numba
        from numba.core import event

        from . import linking, store  # noqa: F401

    class Compiling(event.Listener):
        """Says so; and pauses the garbage collector, whose passes are a tenth of the wait."""

        collecting: list[bool] = []

        def on_start(self, event: Any) -> None:
            self.collecting.append(gc.isenabled())
            if (module := event.data["dispatcher"].py_func.__module__).startswith("onewarp."):
                COMPILED.add(module)
                _say("compiling kernels for this machine; they are kept for next time")
                gc.disable()

        def on_end(self, event: Any) -> None:
            # It is empty if a function of the user's was being compiled when this began to listen.
            if self.collecting and self.collecting.pop():
                gc.enable()

    event.register("numba:compile", Compiling())
    return numba


def _say_unsaved() -> None:
    UNSAVED.set()
    _say("the compiled kernels cannot be kept; free some space, or set NUMBA_CACHE_DIR to a folder")


@functools.cache
def _say(message: str) -> None:
    with contextlib.suppress(OSError):  # a log may lie on the same full disk
        print(f"onewarp: {message}", file=sys.stderr, flush=True)
