"""Each pixel filter against OpenCV, Pillow or a NumPy formula, in every type."""

import io

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenery import blank, blob_sample, centroid, noise, smooth

import onewarp as ow
from onewarp.ops.filters import convolved

WHITES = {np.uint8: 255, np.uint16: 65535, np.float32: 1}
kinds = pytest.mark.parametrize(
    ("dtype", "channels"), [(np.uint8, 3), (np.uint8, 1), (np.uint16, 8), (np.float32, 3)]
)


def values(dtype, channels, size=(37, 71)):
    return (np.random.default_rng(0).random((*size, channels)) * WHITES[dtype]).astype(dtype)


def photo(height=96, width=128):
    return smooth(height, width) // 2 + cv2.blur(noise(height, width), (2, 2)) // 3


def run(op, image, seed=0):
    return op(ow.Sample(image), seed).image


def assert_rounded(result, expected, dtype):
    assert result.dtype == dtype
    expected = np.reshape(expected, result.shape).clip(0, WHITES[dtype])
    np.testing.assert_allclose(result, expected, atol=1e-5 if dtype == np.float32 else 0.55)


def difference(first, second):
    return np.abs(np.subtract(first, np.reshape(second, first.shape), dtype=float))


@kinds
def test_blurs_and_any_kernel(dtype, channels):
    image = values(dtype, channels)
    exact = image.astype(np.float64)
    assert_rounded(run(ow.GaussianBlur(1.3), image), cv2.GaussianBlur(exact, (9, 9), 1.3), dtype)
    assert_rounded(run(ow.GaussianBlur(3, 2), image), cv2.GaussianBlur(exact, (5, 5), 3), dtype)
    assert_rounded(run(ow.BoxBlur(2), image), cv2.blur(exact, (5, 5)), dtype)
    assert_rounded(run(ow.MotionBlur(7, 90), image), cv2.blur(exact, (1, 7)), dtype)
    kernel = np.array([[0, -1, 0, 0.5, 0], [0, 2, 0, 0, 0], [0.2, 0, 0, 0, -0.7]])
    result = convolved(ow.Sample(image), kernel).image
    assert_rounded(result, cv2.filter2D(exact, -1, kernel), dtype)


@kinds
@pytest.mark.parametrize("radius", [1, 2, 4])
def test_median(dtype, channels, radius):
    image, side = values(dtype, channels), 2 * radius + 1
    wider = np.pad(image, ((radius, radius), (radius, radius), (0, 0)), "reflect")
    near = np.lib.stride_tricks.sliding_window_view(wider, (side, side), (0, 1))
    np.testing.assert_array_equal(run(ow.MedianBlur(radius), image), np.median(near, (3, 4)))


def test_unsharp_mask():
    image = photo()
    exact = image.astype(np.float64)
    detail = exact - cv2.GaussianBlur(exact, (7, 7), 1)
    near = cv2.GaussianBlur((np.abs(detail) > 5.1) * 1.0, (7, 7), 1)
    expected = exact + ((exact + 2 * detail).clip(0, 255) - exact) * near
    assert difference(run(ow.UnsharpMask(1, 2, 0.02), image), expected).mean() < 0.27


def test_zoom_blur_keeps_labels_in_the_middle_of_their_smear():
    sample = blob_sample(center=(270, 60), radius=12)
    result = ow.ZoomBlur(1.1)(sample)
    assert np.abs(result.keypoints[0, 0, :2] - centroid(result.image[..., 0])).max() < 0.4
    assert result.image[..., 0].max() < 0.8 * sample.image[..., 0].max()
    assert np.array_equal(ow.ZoomBlur(1.1, moves_labels=False)(sample).boxes, sample.boxes)


def test_downscale_with_opencvs_filters():
    small = cv2.resize(photo(), (64, 48), interpolation=cv2.INTER_AREA)
    result = run(ow.Downscale(0.5, "area", "nearest"), photo())
    assert difference(result, small.repeat(2, 0).repeat(2, 1)).max() <= 1


@pytest.mark.parametrize("quality", [10, 60, 95])
@pytest.mark.parametrize("shape", [(96, 128, 3), (45, 70, 3), (45, 70)])
def test_jpeg_loses_what_libjpeg_does(quality, shape):
    image = photo(*shape[:2]) if len(shape) == 3 else photo(*shape)[..., 0]
    Image.fromarray(image).save(file := io.BytesIO(), "JPEG", quality=quality, subsampling=2)
    real, ours = np.asarray(Image.open(file)), run(ow.JPEG(quality), image)
    loss = difference(real, image).mean()
    assert difference(ours, image).mean() == pytest.approx(loss, rel=0.06)
    assert difference(ours, real).mean() < loss / 2  # not 0, as libjpeg rounds at more places


def test_histogram_steps_are_pillows_and_opencvs():
    image = photo()
    pillow = Image.fromarray(image)
    np.testing.assert_array_equal(run(ow.Equalize(), image), ImageOps.equalize(pillow))
    by_opencv = np.dstack([cv2.equalizeHist(plane) for plane in cv2.split(image)])
    np.testing.assert_array_equal(run(ow.Equalize("opencv"), image), by_opencv)
    for op, options in [
        (ow.AutoContrast(), {}),
        (ow.AutoContrast(0.05, ignore=(90, 91)), {"cutoff": 5, "ignore": [90, 91]}),
    ]:
        errors = difference(run(op, image), ImageOps.autocontrast(pillow, **options))
        assert errors.max() <= 1 and errors.mean() < 0.03  # Pillow's floats can fall a hair short
    luma, *chroma = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb))
    expected = cv2.cvtColor(np.dstack([cv2.equalizeHist(luma), *chroma]), cv2.COLOR_YCrCb2RGB)
    assert difference(run(ow.Equalize("opencv", per_channel=False), image), expected).mean() < 0.5


@pytest.mark.parametrize("size", [(96, 128), (75, 101)])
def test_clahe_is_opencvs(size):
    image, theirs = photo(*size), cv2.createCLAHE(3, (8, 4))
    gray = image[..., 0].copy()
    assert difference(run(ow.CLAHE(3, (4, 8)), gray), theirs.apply(gray)).max() <= 1
    light, *colors = cv2.split(cv2.cvtColor(image, cv2.COLOR_RGB2LAB))
    expected = cv2.cvtColor(np.dstack([theirs.apply(light), *colors]), cv2.COLOR_LAB2RGB)
    assert difference(run(ow.CLAHE(3, (4, 8), "lab"), image), expected).mean() < 1.2


@pytest.mark.parametrize(("shape", "kurtosis"), [("gaussian", 3), ("uniform", 1.8), ("laplace", 6)])
def test_noise_has_its_distribution_and_no_pattern(shape, kurtosis):
    op, gray = ow.Noise(0.02, mean=0.1, distribution=shape), np.full((300, 400, 3), 0.4, np.float32)
    first, second = ((run(op, gray, seed).astype(float) - 0.5) / 0.02 for seed in (0, 1))
    assert abs(first.mean()) < 0.01 and first.std() == pytest.approx(1, abs=0.01)
    assert (first**4).mean() == pytest.approx(kurtosis, rel=0.04)
    for other in second, *(np.roll(first, 1, axis) for axis in range(3)):
        assert abs((first * other).mean()) < 0.01


def test_other_noises():
    gray = blank(200, 200, 100)
    assert np.ptp(run(ow.Noise(0.1, per_channel=False), gray), 2).max() == 0
    scaled = run(ow.MultiplicativeNoise((0.5, 1.5)), gray)
    assert (scaled.min(), scaled.max(), round(scaled.mean())) == (50, 150, 100)
    grains = run(ow.SaltAndPepper(0.2, 0.25), gray)
    shares = [(grains == level).all(2).mean() for level in (0, 100, 255)]
    assert shares == pytest.approx([0.15, 0.8, 0.05], abs=0.01)
    photons = (run(ow.ShotNoise(0.02), gray) / 255) ** 2.2 / 0.02
    mean = (100 / 255) ** 2.2 / 0.02
    assert (photons.mean(), photons.var()) == pytest.approx((mean, mean), rel=0.03)
    gray[:100] = 0  # a deviation of 50 levels
    specked = run(ow.ISONoise(0, 0.5), gray)[100:, :, 0]
    assert (specked > 100).mean() == pytest.approx(1 - np.exp(-0.5 * 50 / 255), abs=0.01)
    assert set(np.unique(specked)) <= {100, 178, 255}


@kinds
def test_tone_curve(dtype, channels):
    image = values(dtype, channels)
    result = ow.ToneCurve(0.1)(ow.Sample(image), 0)
    (low, high), t = result.steps[0].draws, image / WHITES[dtype]
    curve = 3 * (1 - t) ** 2 * t * low + 3 * (1 - t) * t**2 * high + t**3
    assert_rounded(result.image, curve * WHITES[dtype], dtype)


@kinds
def test_grid_mask_fills_its_share_and_leaves_the_rest(dtype, channels):
    image = values(dtype, channels, (100, 100)).clip(WHITES[dtype] / 100).astype(dtype)
    result = run(ow.GridMask(0.1, 0.5, rotate=30), image)
    covered = (result == 0).all(2)
    assert covered.mean() == pytest.approx(0.25, abs=0.01)
    np.testing.assert_array_equal(result[~covered], image[~covered])


def test_a_window_of_values_or_of_percentiles():
    heights = np.arange(-1000, 9000, dtype=np.int16).reshape(100, 100)
    result = run(ow.ValueWindow(0, 4000), heights)
    assert result.dtype == np.float32
    np.testing.assert_allclose(result, (heights / 4000).clip(0, 1), atol=1e-6)
    bands = (values(np.uint16, 2) // [20, 5]).astype(np.uint16)
    low, high = np.percentile(bands, (2, 98), (0, 1))
    errors = difference(
        run(ow.ValueWindow(), bands), ((bands - low) / (high - low)).clip(0, 1) * 65535
    )
    assert errors.max() < 0.002 * 65535
    assert run(ow.ValueWindow(per_channel=False), bands)[..., 0].max() < 65535 / 3


@pytest.mark.parametrize(("dtype", "mark"), [(np.uint16, 65535), (np.float32, -9999)])
def test_a_window_honours_a_files_nodata(dtype, mark, tmp_path):
    tifffile = pytest.importorskip("tifffile")
    band = np.linspace(100, 300, 8000).reshape(80, 100).astype(dtype)
    marked = np.vstack([band, np.full((40, 100), mark, dtype)])
    tifffile.imwrite(tmp_path / "a.tif", marked, extratags=[(42113, "s", 0, str(mark))])
    result = ow.ValueWindow()(ow.Sample(tmp_path / "a.tif")).image[..., 0]
    np.testing.assert_array_equal(result[:80], run(ow.ValueWindow(), band))
    assert not result[80:].any()


def test_weather():
    gray = blank(200, 300, 100)
    rain = run(ow.Rain(blur=0, brightness=0.5, color=100), gray)
    assert set(np.unique(rain)) == {50, 100} and 0.02 < (rain == 100).mean() < 0.06
    fog = run(ow.Fog(0.8), gray)
    assert fog.min() >= 100 and fog[70:130, 100:200].mean() > fog[:20].mean() + 10
    shaded = run(ow.Shadow(1, 0.6), gray)
    assert set(np.unique(shaded)) == {40, 100} and (shaded[:100] == 100).all()
    glare = run(ow.SunFlare(50, discs=0, region=(0.5, 0.5, 0.5, 0.5)), gray)[100, 150:, 0]
    assert glare[0] > 150 and (np.diff(glare.astype(int)) <= 0).all() and glare[51] == 100
    hls = cv2.cvtColor(photo() / np.float32(255), cv2.COLOR_RGB2HLS)
    hls[..., 1] = np.where(hls[..., 1] < 1 / 3 + 0.1, hls[..., 1] * 2, hls[..., 1])
    assert_rounded(
        run(ow.Snow(0.2, 2), photo()), cv2.cvtColor(hls, cv2.COLOR_HLS2RGB) * 255, np.uint8
    )


ANY_IMAGE = [
    ow.GaussianBlur((0, 9)), ow.MotionBlur((1, 40)), ow.MedianBlur(1), ow.MedianBlur(4),
    ow.Sharpen(edges=False), ow.UnsharpMask(), ow.JPEG(), ow.Noise(), ow.SaltAndPepper(),
    ow.ShotNoise((1e-4, 2)), ow.Equalize(), ow.Equalize(per_channel=False), ow.AutoContrast(),
    ow.AutoContrast(0.3), ow.CLAHE(tiles=(3, 64)), ow.ValueWindow(), ow.ToneCurve(), ow.GridMask(),
    ow.Rain(9, (-500, 500), 300, 4), ow.Fog((0, 1)), ow.Shadow(), ow.SunFlare((1, 900)),
    ow.ZoomBlur(1.02),
]  # fmt: skip
sides = st.sampled_from([1, 2, 3, 7, 16, 17, 43, 130])


@pytest.mark.parametrize("op", ANY_IMAGE, ids=lambda op: type(op).__name__)
@settings(max_examples=25)
@given(
    sides,
    sides,
    st.sampled_from([(np.uint8, 3), (np.uint8, 9), (np.float32, 1)]),
    st.integers(0, 99),
)
def test_no_image_takes_a_filter_outside_an_array(op, height, width, kind, seed):
    """CI runs this again with Numba's bounds checking."""
    image = values(*kind, (height, width))
    if image.dtype == np.float32 and seed % 2:
        image.flat[:: seed // 2 + 1] = (np.nan, np.inf, -np.inf, 1e38)[seed // 2 % 4]
    with np.errstate(all="ignore"):
        result = op(ow.Sample(image, peak=WHITES[kind[0]]), seed).image
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
