"""A call with no seed."""

import subprocess
import sys

import pytest
from scenery import noise

import onewarp as ow

PROGRAM = """
import multiprocessing, random, sys
from concurrent.futures import ThreadPoolExecutor
import numpy as np
import onewarp as ow

class Draw(ow.Operator):
    def apply(self, sample, rng):
        return rng.bits()

def draw(_=None):
    return Draw()(ow.Sample(np.zeros((2, 2, 3), np.uint8)))

def everywhere(*methods):
    draws = [draw(), draw(), *ThreadPoolExecutor(2).map(draw, range(4))]
    for method in methods:
        with multiprocessing.get_context(method).Pool(2, maxtasksperchild=1) as pool:
            draws += pool.map(draw, range(2), 1)
    assert len(set(draws)) == len(draws)

class Data:
    __len__, __getitem__ = lambda self: 4, staticmethod(draw)

def epochs(seed, **options):
    torch.manual_seed(seed)
    loader = torch.utils.data.DataLoader(Data(), batch_size=None, **options)
    return [value for _ in range(2) for value in loader]

if __name__ == "__main__":
    everywhere("fork", "fork", "spawn")
    random.seed(1); first = draw()
    random.seed(1); assert draw() == first and "torch" not in sys.modules

    import os, torch
    everywhere("fork", "fork")
    for options in {}, {"num_workers": 2}, {"num_workers": 2, "persistent_workers": True}:
        first, again, other = (epochs(seed, **options) for seed in (0, 0, 1))
        assert first == again and len({*first, *other}) == 16
    first, os.environ["RANK"] = epochs(0), "1"
    assert not set(first) & set(epochs(0))
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it forks")
def test_draws_are_fresh_everywhere_and_follow_the_usual_seeding(tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "program.py").write_text(PROGRAM)
    run = subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_stages_draw_afresh_and_a_named_batch_keeps_one_size():
    sample, pipe = ow.Sample(noise()), ow.Pipeline([ow.BatchResize(list(range(32, 200)))])
    assert len({pipe(sample).size for _ in range(20)}) > 5
    assert len({pipe.stages(sample)[0][1].size for _ in range(20)}) > 5
    assert len({pipe(sample, batch=3).size for _ in range(20)}) == 1
