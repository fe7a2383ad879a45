import errno
import gc
import multiprocessing
import os
import signal
import sys
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from loaders import MOSAIC, arrays, bits, eventually, files, running, served, start

import onewarp as ow

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and /proc")
both = pytest.mark.parametrize("workers", [0, 2])


@dataclass(frozen=True)
class Trouble(ow.Operator):
    """Act on sample 5; only the first time, if there is a file to remember it by."""

    act: Any
    once: Any = None

    def apply(self, sample, rng):
        if sample.labels[0] == 5 and not (self.once and self.once.exists()):
            if self.once:
                self.once.touch()
            self.act()
        return sample


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def stick():
    time.sleep(1000)


def freeze():
    os.kill(os.getpid(), signal.SIGSTOP)


def traces():
    gc.collect()
    maps = Path("/proc/self/maps").read_text().count("memfd:onewarp")
    return len(multiprocessing.active_children()), maps, len(os.listdir("/proc/self/fd"))


@pytest.fixture(autouse=True)
def nothing_is_left_behind():
    bits(ow.Loader(arrays(2), MOSAIC, batch_size=2, workers=0))  # compile before any timeout runs
    before = traces()
    yield
    assert all(now <= then for now, then in zip(traces(), before, strict=True))


def failure(kind, *arguments, **options):
    """What a user sees of the error that ends an epoch."""
    try:
        list(ow.Loader(*arguments, **options))
    except kind as error:
        return "".join(traceback.format_exception(error))
    pytest.fail("the epoch ended without an error")


@pytest.mark.parametrize("act", [die, stick, freeze])
def test_a_lost_batch_is_made_again(act, tmp_path):
    data, pipe = arrays(16), [Trouble(act, tmp_path / "once"), MOSAIC]
    with pytest.warns(RuntimeWarning, match="starting another"):
        got = bits(ow.Loader(data, pipe, batch_size=2, workers=2, timeout=300 if act is die else 3))
    assert got == bits(ow.Loader(data, pipe, batch_size=2, workers=0))


@pytest.mark.filterwarnings("ignore:a loader worker")
@pytest.mark.parametrize(
    ("act", "cause", "timeout"), [(die, "signal 9", 300), (stick, "no batch for 3 s", 3)]
)
def test_a_repeated_failure_names_the_sample(act, cause, timeout, tmp_path):
    data = files(tmp_path, 8)
    text = failure(ow.WorkerError, data, Trouble(act), batch_size=4, workers=2, timeout=timeout)
    assert cause in text and f"sample 5 ({data[5].path})" in text


def test_workers_killed_between_epochs_are_replaced():
    before = set(multiprocessing.active_children())
    loaders = [ow.Loader(arrays(8), batch_size=2, workers=n) for n in (0, 2)]
    assert bits(loaders[0]) == bits(loaders[1])
    for child in set(multiprocessing.active_children()) - before:
        child.kill()
    with pytest.warns(RuntimeWarning):
        assert bits(loaders[0]) == bits(loaders[1])


class Odd(Exception):
    def __init__(self, two, arguments):
        super().__init__(f"odd {two} {arguments}")


@both
def test_an_operators_exception_comes_with_its_file_and_traceback(workers, tmp_path):
    def divide():
        return 1 / 0

    data = files(tmp_path, 8)
    text = failure(ZeroDivisionError, data, Trouble(divide), batch_size=4, workers=workers)
    assert "return 1 / 0" in text and data[5].path in text


def test_an_exception_that_cannot_be_pickled_still_arrives():
    def odd():
        raise Odd(1, 2)

    assert "odd 1 2" in failure(RuntimeError, arrays(8), Trouble(odd), batch_size=4, workers=1)


@pytest.fixture
def damaged(tmp_path):
    data = files(tmp_path, 10, (200, 200))
    content = Path(data[3].path).read_bytes()
    Path(data[3].path).write_bytes(content[: len(content) // 2])
    os.remove(data[7].path)
    return data


@both
def test_a_bad_file_is_an_error_that_names_it(workers, damaged):
    for index in 3, 7:
        data = [*damaged[:3], damaged[index]]
        assert damaged[index].path in failure(ow.DataError, data, batch_size=2, workers=workers)


@pytest.mark.parametrize("pipe", [None, MOSAIC])
def test_skips_are_counted_and_batches_stay_full(pipe, damaged):
    runs = []
    for workers in 0, 2:
        loader = ow.Loader(damaged, pipe, batch_size=5, workers=workers, on_error="skip")
        with pytest.warns(ow.DataWarning):
            batches = list(loader)
        assert [len(batch) for batch in batches] == [5, 5] and loader.skipped.total() == 2
        assert sorted(served(batches)) == [0, 1, 2, 4, 5, 6, 8, 9]
        assert not {3, 7} & {int(n) for batch in batches for own in batch.labels for n in own}
        runs.append(bits(batches))
    assert runs[0] == runs[1]


@pytest.mark.filterwarnings("ignore::onewarp.DataWarning")
def test_skipping_keeps_ranks_even_and_repeats_nothing_in_evaluation(damaged):
    options = {"workers": 0, "on_error": "skip"}
    for rank in range(4):
        loader = ow.Loader(damaged[:9], batch_size=2, rank=rank, world_size=4, **options)
        assert len(list(loader)) == len(loader) == 2
    batches = ow.Loader(damaged, batch_size=1, train=False, **options)
    assert [int(batch.indices[0]) for batch in batches] == [0, 1, 2, 4, 5, 6, 8, 9]
    assert "gave up" in failure(ow.DataError, [damaged[7]] * 2, batch_size=2, **options)


@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_workers_end_with_their_parent_even_when_stuck(how, tmp_path):
    script = """
        import multiprocessing

        class Stuck(ow.Operator):
            def apply(self, sample, rng):
                time.sleep(1000 * (rng.position > 1))
                return sample

        for batch in ow.Loader(arrays(9), Stuck(), batch_size=2, workers=2):
            print(*[child.pid for child in multiprocessing.active_children()], flush=True)
    """

    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with start(tmp_path, script, start_new_session=True, preexec_fn=as_in_a_terminal) as parent:
        try:
            children = parent.stdout.readline().split()
            assert len(children) == 2 and all(map(running, children))
            os.killpg(parent.pid, signal.SIGINT) if how == "ctrl-c" else parent.kill()
            assert eventually(lambda: not any(map(running, children)))
            errors = parent.communicate(timeout=60)[1]
        finally:
            parent.kill()
    assert errors.count("KeyboardInterrupt") == (how == "ctrl-c")


def test_a_loader_works_again_after_an_interrupt(tmp_path):
    def interrupt():
        os.kill(os.getppid(), signal.SIGUSR1)
        stick()

    loader = ow.Loader(arrays(8), Trouble(interrupt, tmp_path / "once"), batch_size=2, workers=2)
    usual = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(loader)
    finally:
        signal.signal(signal.SIGUSR1, usual)
    with loader:
        assert sorted(served(loader)) == list(range(8))


def test_loops_that_are_left_early_cost_the_workers_no_memory():
    def mapped():
        lines = [Path(f"/proc/{p.pid}/maps").read_text() for p in multiprocessing.active_children()]
        spans = [line.split()[0] for line in "".join(lines).splitlines() if "memfd:one" in line]
        return sum(int(span.split("-")[1], 16) - int(span.split("-")[0], 16) for span in spans)

    with ow.Loader(arrays(8), ow.Resize(256), batch_size=1, workers=2) as loader:
        for _ in range(60):
            next(iter(loader))
            time.sleep(0.02)  # a training step, in which the workers finish their jobs
        assert mapped() < 2 * 32 * 2**18  # a batch takes 2**18 bytes


def test_the_warning_for_a_skipped_file_is_only_text(tmp_path):
    (folder := tmp_path / "\x1b[31m").mkdir()
    data = files(folder, 2)
    Path(data[0].path).write_text("no image")
    with pytest.warns(ow.DataWarning, match=r"\\x1b\[31m") as seen:
        list(ow.Loader(data, batch_size=2, workers=0, on_error="skip"))
    assert not any("\x1b" in str(warning.message) for warning in seen)


def test_a_file_that_cannot_be_read_now_is_not_skipped(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError(errno.EIO, "Input/output error")

    data = files(tmp_path, 2)
    monkeypatch.setattr("onewarp.io.sources.File.read", fail)
    with pytest.raises(ow.ReadError, match="Input/output error"):
        list(ow.Loader(data, batch_size=2, workers=0, on_error="skip"))
