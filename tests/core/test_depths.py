"""Fills and mixing give the same picture at any depth."""

import numpy as np
import pytest

import onewarp as ow
from onewarp.picture.coding import coding_of

LEVELS = np.random.default_rng(0).integers(0, 256, (20, 40, 3), np.uint8)
DEPTHS = {"u1": LEVELS, "u2": LEVELS.astype("u2") * 257, "f4": LEVELS.astype("f4") / 255}


def unit(sample):
    return coding_of(sample.picture).decode(sample.image)


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize(
    "before", [[], [ow.Normalize()], [ow.Normalize(), ow.ChannelOrder((2, 1, 0))]]
)
def test_a_share_of_white_is_one_gray_at_any_depth(depth, before):
    result = ow.Pipeline([*before, ow.Letterbox(40, fill="114/255")])(ow.Sample(DEPTHS[depth]))
    np.testing.assert_allclose(unit(result)[:10], 114 / 255, atol=1e-5)
    np.testing.assert_allclose(unit(result)[10:30], LEVELS / 255, atol=1e-5)


def test_a_number_fills_in_the_images_own_units():
    assert ow.Letterbox(40, fill=114)(ow.Sample(DEPTHS["u2"])).image[0, 0, 0] == 114


def test_a_share_of_an_unknown_white_stays_in_the_images_range():
    image = ow.Letterbox(40, fill="114/255")(ow.Sample(DEPTHS["f4"] * 4 - 2)).image
    assert abs(image[0, 0, 0]) < 0.2


def test_a_fill_that_is_no_share_is_refused():
    with pytest.raises(ValueError, match="share of white"):
        ow.Letterbox(40, fill="1/0")


@pytest.mark.parametrize("first, second", [("u1", "u2"), ("u2", "u1"), ("u2", "f4"), ("f4", "u1")])
@pytest.mark.parametrize(
    "how", [{}, {"weight": 0.3}, {"mask": LEVELS[..., 0] > 99}], ids=["on", "blend", "paste"]
)
def test_mixing_puts_different_depths_on_one_scale(first, second, how):
    mixed = ow.Sample(DEPTHS[first]).overlay(ow.Sample(DEPTHS[second]), **how)
    assert mixed.image.dtype == ("f4" if "f4" in (first, second) else "u2")
    np.testing.assert_allclose(unit(mixed), LEVELS / 255, atol=1e-4)


def test_a_shuffle_of_channels_is_not_taken_for_bgr():
    sample = ow.Sample(LEVELS)
    assert coding_of(ow.ChannelOrder((2, 1, 0))(sample).picture).reversed
    assert not any(coding_of(ow.ChannelOrder()(sample, n).picture).reversed for n in range(30))


def test_gray_mixes_with_rgb_and_measures_with_measures():
    gray = ow.Sample(DEPTHS["u2"][..., 0])
    assert np.array_equal(ow.Sample(LEVELS).overlay(gray).image, DEPTHS["u2"][..., [0, 0, 0]])
    faint, strong = ow.Sample(DEPTHS["f4"]), ow.Sample(DEPTHS["f4"] * 9)
    np.testing.assert_allclose(faint.overlay(strong, weight=0.5).image, DEPTHS["f4"] * 5, 1e-5)
    with pytest.raises(ow.TargetError, match="mix before Normalize"):
        faint.overlay(ow.Normalize()(faint))


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize(
    "last, peak", [(1, 1), (-0.0, 1), (1.01, None), (-0.1, None), (np.nan, None)]
)
def test_one_value_decides_whether_floats_lie_within_the_unit_range(copy, last, peak):
    image = DEPTHS["f4"].copy()
    image[-1, -1, -1] = last
    sample = ow.Sample(image, copy=copy)
    image[0, 0, 0] = 0.25
    assert sample.picture.peak == peak
    assert not copy or sample.image[0, 0, 0] == DEPTHS["f4"][0, 0, 0]
