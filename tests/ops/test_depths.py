"""An operator gives the same picture at any depth, and keeps a deep image's detail."""

import numpy as np
import pytest
from scenery import noise, smooth

import onewarp as ow

DEPTHS = [(np.uint16, 65535), (np.float32, 1)]
HISTOGRAMS = [ow.Equalize(), ow.AutoContrast(0.02), ow.CLAHE(3, 4)]
STEPS = [
    *HISTOGRAMS, ow.JPEG(60), ow.Letterbox(64), ow.Mosaic(64), ow.CutMix(), ow.Posterize(3),
    ow.Solarize(0.3), ow.Invert(), ow.Gamma(2), ow.Lighting(1), ow.Noise(), ow.HSVShift(each=1),
    ow.Sharpen(), ow.GaussianBlur(), ow.MotionBlur(), ow.MedianBlur(), ow.Downscale(),
    ow.RandAugment(1, 8), ow.Elastic(fill="1/2"), ow.GridMask(fill="1/2"), ow.Cutout(fill="1/2"),
    ow.UnsharpMask(), ow.ToneCurve(), ow.ValueWindow(), ow.SaltAndPepper(), ow.ShotNoise(),
    ow.ISONoise(), ow.Rain(), ow.Fog(), ow.Snow(0.2), ow.Shadow(), ow.SunFlare(), ow.ZoomBlur(),
]  # fmt: skip


def each(ops):
    return pytest.mark.parametrize("op", ops, ids=lambda op: type(op).__name__)


def deepened(image, dtype, white):
    return (image * (white / 255)).astype(dtype)


@each(STEPS)
@pytest.mark.parametrize(("dtype", "white"), DEPTHS)
def test_the_picture_is_the_same(op, dtype, white):
    image = smooth() // 2 + noise() // 8
    plain, deep = ow.Sample(image), ow.Sample(deepened(image, dtype, white))
    for seed in range(20 if isinstance(op, ow.RandAugment) else 2):
        expected, got = (op(sample, seed, pool=[sample]).image for sample in (plain, deep))
        assert got.dtype == dtype
        errors = np.abs(got * (255 / white) - expected)
        assert errors.mean() < 0.8 and np.percentile(errors, 99) < 3


@pytest.mark.parametrize(("dtype", "white"), DEPTHS)
def test_a_normalised_picture_is_the_same_and_so_is_its_padding(dtype, white):
    early, late = [ow.Normalize(), ow.Letterbox(128)], [ow.Letterbox(128), ow.Normalize()]
    expected = ow.Pipeline(late)(ow.Sample(smooth())).image
    for steps in early, late:
        got = ow.Pipeline(steps)(ow.Sample(deepened(smooth(), dtype, white))).image
        np.testing.assert_allclose(got, expected, atol=0.03)


@each([*HISTOGRAMS, ow.Solarize(0.9)])
def test_thousands_of_dark_levels_stay_apart(op):
    ramp = np.arange(3000, dtype=np.uint16).reshape(50, 60)
    assert len(np.unique(op(ow.Sample(ramp)).image)) > 2000


@each([*HISTOGRAMS, ow.JPEG(90)])
@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_values_without_a_white_keep_their_own_range(op, dtype):
    bands = (np.dstack([smooth(), smooth(seed=1)])[..., :5] * [20, 9, 5, 12, 3.0] - 3000).astype(
        dtype
    )
    result = op(ow.Sample(bands)).image
    assert result.dtype == dtype and result.shape == bands.shape
    assert bands.min() - 0.01 <= result.min() < result.max() <= bands.max() + 0.01
    assert np.corrcoef(result[..., 2].ravel(), bands[..., 2].ravel())[0, 1] > 0.7
    assert (result != bands).any()


@each(HISTOGRAMS)
def test_a_missing_value_stays_missing_and_spoils_no_other(op):
    heights = smooth()[..., 0] * np.float32(10)
    heights[:5] = np.nan
    np.testing.assert_array_equal(np.isnan(op(ow.Sample(heights)).image), np.isnan(heights))


@each([*HISTOGRAMS, ow.JPEG()])
def test_a_normalised_image_is_refused(op):
    with pytest.raises(ow.TargetError, match="before Normalize"):
        ow.Pipeline([ow.Normalize(), op])(ow.Sample(noise()))
