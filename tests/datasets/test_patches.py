"""Masks that are made within their own boxes are those of the whole image."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from onewarp.datasets.patches import outlines_of_values, patch_of
from onewarp.geometry import rle
from onewarp.geometry.outlines import Outlines
from onewarp.geometry.raster import rasterize
from onewarp.geometry.tracing import trace

SIZE = 9, 13


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-20, 70), st.integers(-20, 50)), min_size=3, max_size=6))
def test_the_run_lengths_of_any_polygon(quarters):
    shapes = Outlines.from_rings([[], [np.array(quarters) / 4]], holes=False)
    for place, mask in enumerate(rasterize(shapes, SIZE)):
        runs, size = rle.read_runs(rle.encode(rle.runs_inside(shapes, place, SIZE), SIZE))
        assert (size, patch_of(shapes, place, SIZE).area) == (SIZE, mask.sum())
        assert runs[1:].all()
        assert (np.repeat(np.arange(len(runs)) % 2, runs) == mask.ravel("F")).all()


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(1, 40))
def test_the_outlines_of_any_map(seed, kinds):
    values, keys = np.random.default_rng(seed).integers(0, kinds, SIZE), np.array([3, 0, 999, 1])
    wanted = trace(values == keys[:, None, None])
    assert all(map(np.array_equal, outlines_of_values(values, keys), wanted))
