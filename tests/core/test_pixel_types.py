"""Each type and channel count has its own vector code. Here it meets plain NumPy.

CI runs these again with bounds checking, and again for a processor that cannot shuffle.
"""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import onewarp as ow
from onewarp.geometry.field import displace
from onewarp.render.filters import pure

# One of each way to load and store: narrow and wide, odd and even, and more than one group.
KINDS = [("uint8", 1), ("uint8", 3), ("uint16", 4), ("float32", 3), ("int16", 11), ("int64", 1)]
each_kind = pytest.mark.parametrize(("dtype", "channels"), KINDS)
sizes = st.tuples(st.integers(4, 40), st.integers(1, 150))
few = settings(max_examples=30)


def values(size, dtype, channels):
    low, high = {"u": (0, 256), "i": (-999, 999), "f": (0, 200)}[np.dtype(dtype).kind]
    return np.random.default_rng(0).uniform(low, high, (*size, channels)).astype(dtype)


def rounding(dtype, channels):
    if (dtype, channels) == ("uint8", 3):
        return 1.2  # a resize rounds it twice
    return 0.02 if dtype == "float32" else 0.65


def by_plane(function, image):
    planes = np.moveaxis(image, 2, 0).astype(np.float32)
    return np.dstack([function(plane) for plane in planes])


@each_kind
@few
@given(sizes, st.booleans(), st.integers(0, 3), st.integers(0, 3), st.sampled_from(["HWC", "CHW"]))
def test_flips_turns_and_shifts_are_exact(dtype, channels, size, flip, turns, cut, layout):
    image = values(size, dtype, channels)
    steps = [
        ow.Crop((0, cut, size[1], size[0])),
        ow.HorizontalFlip(p=flip),
        ow.QuarterTurn(turns),
        ow.Pad((cut, 0, 1, 0), fill=7),
        ow.Format(layout=layout),
    ]
    expected = np.rot90(image[cut:, ::-1] if flip else image[cut:], turns)
    expected = np.pad(expected, ((0, 0), (cut, 1), (0, 0)), constant_values=7)
    result = ow.Pipeline(steps)(ow.Sample(image)).image
    assert result.dtype == dtype
    assert np.array_equal(result, expected if layout == "HWC" else expected.transpose(2, 0, 1))


@each_kind
@few
@given(sizes, sizes)
def test_a_resize_is_pillows(dtype, channels, size, new):
    image = values(size, dtype, channels)
    expected = by_plane(lambda p: Image.fromarray(p).resize(new[::-1], Image.BILINEAR), image)
    assert np.abs(ow.Sample(image).resize(new).image - expected).max() < rounding(dtype, channels)


@each_kind
@few
@given(sizes, st.floats(-180, 180), st.sampled_from(["linear", "nearest"]))
def test_a_turn_is_opencvs(dtype, channels, size, degrees, interpolation):
    image = values(size, dtype, channels)
    matrix = cv2.getRotationMatrix2D((size[1] / 2, size[0] / 2), degrees, 1.37)
    # OpenCV counts from the centre of the first pixel.
    theirs = np.c_[matrix[:, :2], matrix[:, 2] - 0.5 + matrix[:, :2] @ (0.5, 0.5)]
    flag = cv2.INTER_LINEAR if interpolation == "linear" else cv2.INTER_NEAREST
    expected = by_plane(
        lambda p: cv2.warpAffine(p, theirs, size[::-1], None, flag, cv2.BORDER_REPLICATE), image
    )
    result = ow.Sample(image).warp(matrix, interpolation=interpolation).image
    places = np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0]))) + 0.5
    back = (places - matrix[:, 2]) @ np.linalg.inv(matrix[:, :2]).T
    sure = ((back > 0) & (back < size[::-1]) & (abs(back - back.round()) > 0.01)).all(2)
    assert np.abs(result - expected)[sure].max(initial=0) < rounding(dtype, channels)


@each_kind
@pytest.mark.parametrize("size", [(1, 5), (50, 77)])
def test_a_distortion_is_opencvs_remap(dtype, channels, size):
    image = values(size, dtype, channels)
    grid = np.random.default_rng(1).uniform(-0.04, 0.04, (4, 5, 2)) * min(size)
    places = np.dstack(np.meshgrid(np.arange(size[1]), np.arange(size[0]))) + 0.5
    back = displace(grid, size, places, back=True)
    expected = by_plane(
        lambda p: cv2.remap(p, back - 0.5, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE),
        image,
    )
    expected[((back < 0) | (back >= size[::-1])).any(2)] = 9
    assert np.abs(ow.Sample(image).distort(grid, fill=9).image - expected).max() < rounding(
        dtype, channels
    )


@pytest.mark.parametrize(
    "op",
    [ow.Resize((30, 140)), ow.Affine(rotate=20), ow.Elastic(), ow.HorizontalFlip(p=1)],
    ids=repr,
)
def test_nan_reaches_only_the_pixels_that_it_has_a_share_in(op):
    image = values((30, 70), "float32", 3)
    image[12, 33, 1] = np.nan
    unknown = np.isnan(op(ow.Sample(image), seed=0).image)
    assert 1 <= unknown.sum() == unknown[..., 1].sum() <= 6


@pytest.mark.parametrize("exponent", [0.01, 0.45, 1, 2.2, 9])
def test_gamma_is_a_power_to_a_millionth(exponent):
    image = np.r_[0, np.geomspace(1e-9, 1, 500), np.linspace(0, 1, 500)].astype(np.float32)[None]
    result = ow.Gamma(exponent)(ow.Sample(image)).image
    assert np.abs(result - image.astype(float) ** exponent).max() < 1e-6


@pytest.mark.parametrize("channels", [1, 3])
@few
@given(sizes, st.booleans(), st.booleans())
def test_curves_on_bytes_are_those_on_floats(channels, size, flip, each_its_own):
    image = values(size, "uint8", channels)
    table = np.random.default_rng(2).integers(0, 256, (channels if each_its_own else 1, 256))
    first = table[np.arange(channels) % len(table), image[:, ::-1] if flip else image]
    expected = 255 * ((first * 1.2 - 20).clip(0, 255) / 255) ** 0.7
    sample = ow.HorizontalFlip(p=flip)(ow.Sample(image))
    sample = sample.recolor(table, ow.color.Gain(1.2, -20), ow.color.Gamma(0.7))
    assert np.abs(sample.image - expected).max() < 0.501
    assert np.array_equal(ow.Format(layout="CHW")(sample).image, sample.image.transpose(2, 0, 1))


@pytest.mark.parametrize("dtype", ["int8", "int32", "uint32", "float16", "float64"])
def test_values_are_rounded_and_saturated_to_any_type(dtype):
    image = np.float32([[-1e10, -3.6, -0.2, 0.3, 99.7, 2**24 - 1, 1e10] * 3])
    if np.dtype(dtype).kind == "f":
        with np.errstate(over="ignore"):
            expected = image.astype(dtype)
    else:
        expected = np.rint(image.astype(float)).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    result = ow.Sample(image).cast(dtype, None).image
    assert result.dtype == dtype and np.allclose(result, expected, rtol=1e-7, atol=0)


def test_no_result_shares_memory_with_its_source_or_with_another():
    image = values((300, 300), "uint8", 3)
    sample = ow.Sample(image)
    for function in pure(lambda pixels: pixels), lambda pixels: np.invert(pixels, out=pixels):
        sample.filter(function).image[:] = 0
    held = [ow.Invert(p=odd % 2)(sample).image[::2] for odd in range(20)]
    assert all(
        np.array_equal(own, ~image[::2] if i % 2 else image[::2]) for i, own in enumerate(held)
    )


def test_a_shift_of_saturation_can_leave_gray_alone():
    sample = ow.Sample(np.uint8([[[90, 90, 90], [90, 90, 89]]]))
    tinted, spared = (
        sample.recolor(ow.color.HSV(saturation_shift=0.5, tints=tints)).image[0].tolist()
        for tints in (True, False)
    )
    assert tinted == [[90, 45, 45], [90, 90, 44]] and spared == [[90, 90, 90], [90, 90, 44]]
