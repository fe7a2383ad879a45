"""The samplers for 8-bit RGB, against those for floats.

CI runs these again with bounds checking, and again for a processor that cannot shuffle.
"""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenery import noise

import onewarp as ow
from onewarp.geometry.matrix import product, rotation, scaling, translation

sizes = st.tuples(st.integers(1, 90), st.integers(1, 200))
# Each way to fetch pixels has its own range of scales, and each count of taps its own code.
scales = st.sampled_from([1, -1, 3.1, 1.3, 0.9, 0.76, 0.6, -0.55, 0.5, 0.45, 0.3, -0.26, 0.2, 0.05])


def both(size, matrix, new, interpolation):
    about_centers = product(
        translation(new[1] // 2, new[0] // 2), matrix, translation(-size[1] // 2, -size[0] // 2)
    )
    image = noise(*size) // 2 + 64  # no filter overshoots the range of a byte from here
    return [
        ow.Sample(pixels).warp(about_centers, new, fill=9, interpolation=interpolation).image
        for pixels in (image, image.astype(np.float32))
    ]


@settings(max_examples=400)
@given(sizes, scales, scales, sizes, st.sampled_from(["antialias", "linear", "nearest", "cubic"]))
def test_a_resize_is_within_rounding_of_floats(size, x, y, new, interpolation):
    levels, floats = both(size, scaling(x, y), new, interpolation)
    assert np.abs(levels - floats).max() < 1.2


@settings(max_examples=400)
@given(
    sizes,
    st.floats(-180, 180) | st.floats(-30, 30),
    scales,
    st.sampled_from([0, 0, 0, 1e-3]),
    sizes,
    st.sampled_from(["antialias", "linear", "nearest"]),
)
def test_a_turn_is_within_rounding_of_floats(size, degrees, scale, tilt, new, interpolation):
    matrix = product(rotation(degrees), scaling(scale, abs(scale)), (1, 0, 0, 0, 1, 0, tilt, 0, 1))
    levels, floats = both(size, matrix, new, interpolation)
    assert np.abs(levels - floats).max() < 1.6


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("dtype", ["uint8", "uint16", "float16", "float32"])
@given(st.integers(1, 70), st.integers(0, 20), st.integers(0, 20))
@settings(max_examples=25)
def test_runs_of_any_length_and_alignment_are_stored_whole(layout, dtype, width, left, right):
    images = [noise(3, width, seed) for seed in range(2)]
    pad = ow.Pad((left, 0, right, 1), fill=7)
    options = {"train": False, "workers": 0, "layout": layout, "dtype": dtype}
    (batch,) = ow.Loader([*map(ow.Sample, images)], pad, batch_size=2, **options)
    expected = np.pad(images, ((0, 0), (0, 1), (left, right), (0, 0)), constant_values=7)
    assert np.array_equal(batch.images, np.moveaxis(expected, 3, 1 if layout == "CHW" else 3))
