"""While the kernels are compiled for the first time."""

import os
import subprocess
import sys
import time

import numpy as np
import pytest
import simplejpeg
from scenery import noise

import onewarp as ow
from onewarp.codecs.jpeg import file as jpeg
from onewarp.kernels import jit

STARTS_A_HELPER = """
import os
from onewarp.loading import warmup
warmup.usable_cores = lambda: 2
assert warmup._start_helper() and warmup.jit.is_awaited(warmup.decode_units)
assert not warmup._start_helper()
"""


@pytest.mark.parametrize("sampling", ["444", "420"])
def test_batches_are_the_same_while_the_decoder_is_awaited(sampling, monkeypatch):
    file = simplejpeg.encode_jpeg(noise(200, 300), colorsubsampling=sampling)
    data = [ow.Sample(file, boxes=[[20, 20, 90, 90]], labels=[0])] * 8

    def images():
        return next(iter(ow.Loader(data, ow.recipes.ssd(64), batch_size=8, workers=0))).images

    monkeypatch.setattr(jpeg, "is_awaited", lambda _: False)
    later = images()
    monkeypatch.setattr(jpeg, "is_awaited", lambda _: True)
    monkeypatch.setattr(jpeg, "decode_scan", None)
    assert np.array_equal(images(), later)


def test_a_notice_that_nobody_took_down_expires():
    @jit.kernel
    def never_called():
        pass

    notice = jit.notice_of(never_called)
    assert not jit.is_awaited(never_called)
    try:
        notice.touch()
        assert jit.is_awaited(never_called)
        os.utime(notice, (0, time.time() - jit.NOTICE_SECONDS - 1))
        assert not jit.is_awaited(never_called)
    finally:
        notice.unlink()


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", "os._exit(0)"])
def test_the_helper_ends_with_its_parent(ending, tmp_path):
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", STARTS_A_HELPER + ending], env=environment, check=True)
    deadline = time.monotonic() + 60
    while any(tmp_path.rglob("*.compiling")) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(tmp_path.rglob("*.compiling"))
    assert not any(tmp_path.rglob("scan.decode_units*.nbc"))  # it did not work on to its end
