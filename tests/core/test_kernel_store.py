"""Compiled kernels on disk, and locks at a fork."""

import multiprocessing
import os
import subprocess
import sys
import threading
import time

import pytest

from onewarp.kernels.forks import fork_safe_lock

INNER = "from onewarp.kernels.jit import *\n@kernel\ndef inner(x): return x + {}\nSTEP = {}"
OUTER = """
from onewarp.kernels.jit import COMPILED, kernel
from .inner import STEP, inner
@kernel
def outer(x): return inner(x) * STEP
"""
PROGRAM = """
from mine.outer import outer
print(outer(1), sum(outer.compiled.stats.cache_hits.values()))
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/outer.py").write_text(OUTER)

    def run(added=1, step=1, before=""):
        """The kernel's result, and whether it came from the disk."""
        (tmp_path / "mine/inner.py").write_text(INNER.format(added, step))
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
        command = sys.executable, "-B", "-c", before + PROGRAM
        said = subprocess.check_output(
            command, cwd=tmp_path, env=environment, stderr=subprocess.PIPE
        )
        return tuple(map(int, said.split()))

    return run


@pytest.mark.slow
def test_a_kernel_is_kept_until_it_or_what_it_uses_changes_or_its_file_is_damaged(run, tmp_path):
    assert [run(), run(), run(added=2), run(step=5)] == [(2, 0), (2, 1), (3, 0), (10, 0)]
    for file in tmp_path.rglob("*.nbc"):
        file.write_bytes(file.read_bytes()[:-40] + bytes(40))
    assert run() == (2, 0)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it has no limits on files")
def test_a_kernel_runs_on_a_full_disk(run):
    assert run(before="import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (0, 0))") == (2, 0)


@pytest.mark.slow
def test_the_first_kernel_may_be_called_by_a_function_that_the_user_compiles(run):
    before = "import numba, mine.outer as m; f = m.outer; assert numba.njit(lambda: f(1))() == 2"
    assert run(before=before)[0] == 2


@pytest.mark.slow
def test_a_kernel_may_be_called_by_python_and_by_a_kernel_in_any_order(run):
    both = "import mine.outer as m; assert (m.{0}(1), m.{1}(1)) == (2, 2)"
    assert run(before=both.format("outer", "inner")) == (2, 0)
    assert run(before=both.format("inner", "outer")) == (2, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="only there are workers forked")
@pytest.mark.parametrize("whose", ["ours", "numba's", "a cached property's"])
def test_a_child_can_take_a_lock_that_another_thread_held(whose):
    from numba.core.compiler_lock import global_compiler_lock

    from onewarp.kernels.jit import _Kernel

    ours, taken = fork_safe_lock(), threading.Event()

    def lock():
        cached = getattr(_Kernel.compiled, "lock", ours)
        return {"ours": ours, "numba's": global_compiler_lock}.get(whose, cached)

    def hold(seconds):
        with lock():
            taken.set()
            time.sleep(seconds)

    threading.Thread(target=hold, args=[0.2]).start()
    taken.wait()
    child = multiprocessing.get_context("fork").Process(target=hold, args=[0], daemon=True)
    child.start()
    child.join(30)
    assert child.exitcode == 0
