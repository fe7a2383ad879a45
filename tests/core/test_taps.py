"""The weights for 8-bit pixels give one result, whatever the order of the sum."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from onewarp.render.taps import SHARES, for_exact_sums, taps


@given(st.floats(0, 5), st.floats(0.1, 40), st.integers(0, 6))
def test_weights_for_bytes_sum_exactly(start, step, kind):
    weights = for_exact_sums(taps(20, start, step, 0, 500, kind)[1], SHARES)
    assert np.abs(weights - taps(20, start, step, 0, 500, kind)[1]).max() < 4e-5
    assert (weights.sum(0) == 1).all()
    levels = np.random.default_rng(0).integers(0, 256, weights.shape)
    single = (weights * levels.astype(np.float32))[::-1].cumsum(0, np.float32)[-1]
    assert (single == (weights.astype(float) * levels).sum(0)).all()
