"""The samplers for 8-bit RGB, against those for floats; and the vector code against plain sums.

CI runs these again with bounds checking, and again for a processor that cannot shuffle.
"""

import colorsys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenery import noise

import onewarp as ow
from onewarp.geometry.matrix import product, rotation, scaling, translation
from onewarp.picture.color import HSV
from onewarp.render import Decoder, render_into
from onewarp.render.taps import FILTERS, taps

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


@settings(max_examples=150)
@given(
    st.floats(0.3, 9) | st.sampled_from([1.0, 2.0, 2.13, 4.13, 4.4, 4.66]),
    st.booleans(),
    st.sampled_from(["antialias", "linear", "cubic", "lanczos"]),
)
def test_each_window_serves_its_whole_range_of_steps(step, mirrored, interpolation):
    """Along one row, where nothing is rounded before the sum."""
    width, step = 400, -step if mirrored else step
    line, count, start = noise(2, width), int(width / abs(step)), width * mirrored + 0.25
    firsts, weights = taps(count, start + step / 2, step, 0, width, FILTERS[interpolation])
    expected = sum(line[:, firsts + tap] * own[:, None] for tap, own in enumerate(weights))
    matrix = product(scaling(1 / step, 1), translation(-start, 0))
    for pixels in line, line.astype(np.float32):
        sample = ow.Sample(pixels).warp(matrix, (2, count), interpolation=interpolation)
        expected_here = expected.clip(0, 255) if pixels is line else expected
        assert np.abs(sample.image - expected_here)[:, 1:-1].max() < 0.55


@settings(max_examples=100)
@given(st.floats(-1, 1), st.floats(0, 3), st.floats(0, 2), st.just(0) | st.floats(-0.5, 0.5))
def test_the_hsv_step_agrees_with_colorsys(hue, saturation, value, shift):
    image = np.concatenate([noise(1, 40), noise(1, 40, 1) // 128 * 255]).astype(np.float32) / 255
    expected = [
        colorsys.hsv_to_rgb((h + hue) % 1, np.clip(s * saturation + shift, 0, 1), min(v * value, 1))
        for h, s, v in (colorsys.rgb_to_hsv(*pixel) for pixel in image.reshape(-1, 3).tolist())
    ]
    result = ow.Sample(image).recolor(HSV(hue, saturation, value, shift, 0.0, True)).image
    assert np.abs(result.reshape(-1, 3) - expected).max() < 1e-5 and result.min() >= 0


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
def test_values_far_out_of_range_saturate_as_bytes(layout):
    values = np.tile(np.float32([-np.inf, -3e9, -1, np.nan, 0.5, 254.4, 4e4, 3e9, np.inf]), 9)
    picture = ow.Sample(np.tile(values[:, None], (2, 1, 3))).picture
    out = np.empty((3, 2, 81) if layout == "CHW" else (2, 81, 3), np.uint8)
    render_into(picture, out, layout, Decoder())
    planes = out if layout == "CHW" else np.moveaxis(out, 2, 0)
    assert (planes == [0, 0, 0, 0, 1, 254, 255, 255, 255] * 9).all()
