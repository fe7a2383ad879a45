"""A planned chain equals its steps run one by one, up to interpolation and rounding."""

from dataclasses import dataclass

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scenery import blank, blob_sample, centroid, noise, smooth, step_by_step

import onewarp as ow

sizes = st.tuples(st.integers(50, 150), st.integers(50, 150))
fills = st.sampled_from([0, 114, (255, 0, 30)])
windows = st.tuples(
    st.integers(-9, 20), st.integers(-9, 20), st.integers(60, 110), st.integers(60, 110)
)
copies = st.one_of(
    st.sampled_from([ow.HorizontalFlip(p=1), ow.VerticalFlip(p=1), ow.Transpose(p=1)]),
    st.builds(ow.QuarterTurn, st.integers(0, 3)),
    st.builds(ow.Crop, windows, fills),
    st.builds(ow.Pad, st.integers(0, 20), fills, st.booleans()),
)
resamples = st.one_of(
    st.builds(ow.Resize, sizes),
    st.builds(ow.Letterbox, sizes, fills),
    st.builds(
        ow.Affine,
        st.floats(-180, 180),
        st.floats(0.6, 1.6),
        st.floats(-0.1, 0.1),
        st.floats(-15, 15),
        fill=fills,
    ),
    st.builds(ow.Perspective, st.floats(0, 0.5), fills),
)
mixes = st.one_of(
    st.builds(ow.MixUp, weight=st.floats(0.2, 0.8)),
    st.builds(ow.Mosaic, st.integers(50, 90)),
    st.just(ow.CutMix()),
)
factors = st.floats(0.6, 1.4).map(lambda value: (value, value))
colors = st.one_of(
    st.builds(
        ow.ColorJitter,
        factors,
        factors,
        factors,
        st.floats(-0.5, 0.5).map(lambda turn: (turn, turn)),
    ),
    st.builds(ow.HSVJitter, st.just((0.1, 0.1)), factors, factors),
    st.builds(ow.Gamma, st.floats(0.8, 1.5)),
    st.sampled_from([ow.Invert(), ow.Grayscale(), ow.ChannelOrder((2, 0, 1)), ow.GaussianBlur(1)]),
)


def difference(ops, image):
    planned = ow.Pipeline(ops)(ow.Sample(image)).image
    return np.abs(planned.astype(float) - step_by_step(ops, ow.Sample(image)).image)


@given(st.lists(copies, max_size=6))
def test_copies_are_bit_for_bit(ops):
    assert difference(ops, noise()).max() == 0


@dataclass(frozen=True)
class Pause(ow.Operator):
    """Takes a place in a chain, so that the draws are the same whether it renders or not."""

    renders: bool

    def apply(self, sample, rng):
        return sample.filter(np.copy) if self.renders else sample


def assert_lawful(ops):
    pool = [ow.Sample(smooth(70, 90, seed)) for seed in (1, 2)]
    planned, stepwise = (
        ow.Pipeline([step for op in ops for step in (op, Pause(renders))])(
            ow.Sample(smooth()), seed=0, pool=pool
        ).image
        for renders in (False, True)
    )
    error = np.abs(planned.astype(float) - stepwise).max(2)
    # Step by step, the edge between two layers is blurred again at every resample.
    edges = cv2.morphologyEx(planned, cv2.MORPH_GRADIENT, np.ones((7, 7))).max(2) > 45
    assert np.median(error) <= 2.5
    assert (error[~edges] > 10).sum() <= 0.02 * error.size


plain = st.one_of(copies, resamples, colors)


@settings(max_examples=300)
@given(st.lists(plain, min_size=1, max_size=6))
def test_random_chains_agree_with_rendering_after_each_step(ops):
    assert_lawful(ops)


@settings(max_examples=150)
@given(st.lists(plain, max_size=2), st.lists(mixes, min_size=1, max_size=2), st.data())
def test_so_do_chains_that_mix_images(before, mixing, data):
    after = data.draw(st.lists(plain, max_size=2))
    assert_lawful(before + data.draw(st.permutations(mixing + after)))


gentle = st.one_of(
    st.sampled_from(
        [ow.HorizontalFlip(p=1), ow.VerticalFlip(p=1), ow.QuarterTurn(1), ow.Pad((3, 4, 5, 6))]
    ),
    st.builds(ow.Resize, st.tuples(st.integers(200, 400), st.integers(200, 400))),
    st.builds(ow.Letterbox, st.integers(250, 500), st.just(0)),
    st.builds(
        ow.Affine,
        st.floats(-180, 180),
        st.floats(0.7, 1.2),
        st.floats(-0.03, 0.03),
        st.floats(-10, 10),
    ),
)


@given(st.lists(gentle, min_size=1, max_size=5))
def test_boxes_stay_on_their_pixels_through_any_chain(ops):
    source = blob_sample()
    result = ow.Pipeline(ops)(ow.Sample(source.image, boxes=source.boxes))
    if result.visible[0] == 1:
        center = result.boxes[0].reshape(2, 2).mean(0)
        assert np.abs(center - centroid(result.image[..., 0])).max() < 0.1


def test_cropped_pixels_never_return():
    image = blank(value=255)
    image[20:60, 20:80] = 0
    for after in ow.Pad(30), ow.Resize(333), ow.Resize(17), ow.Affine(20, 2.5), ow.Affine(20, 0.3):
        assert ow.Pipeline([ow.Crop((20, 20, 80, 60)), after])(ow.Sample(image)).image.max() == 0


def test_a_deliberate_loss_of_detail_is_kept():
    assert difference([ow.Resize(20), ow.Resize((80, 100))], noise()).max() <= 1


@pytest.mark.parametrize("stepped", [ow.Posterize(2), ow.Solarize(0.5)])
def test_a_stepped_color_map_stays_before_a_resample(stepped):
    assert difference([stepped, ow.Resize((130, 170))], noise()).max() <= 1


def test_a_curve_after_a_blend_sees_the_blend():
    pipe = ow.Pipeline([ow.MixUp(weight=0.5), ow.Gamma(2), ow.Resize(50)])
    result = pipe(ow.Sample(blank(value=0)), pool=[ow.Sample(blank(value=200))])
    assert np.unique(result.image).tolist() == [round(255 * (100 / 255) ** 2)]


def test_several_color_steps_at_once_are_those_steps_in_turn():
    steps = ow.color.Gain(1.4), ow.color.contrast(0.5), ow.color.HSV(0.1), ow.color.contrast(1.5)
    sample = stepwise = ow.Pad(9, fill=30)(ow.Sample(noise()))
    for step in steps:
        stepwise = stepwise.recolor(step)
    assert np.array_equal(sample.recolor(*steps).image, stepwise.image)


def test_a_fill_takes_later_colors_and_not_earlier_ones():
    darken = ow.ColorJitter(brightness=(0.5, 0.5))
    image = ow.Pipeline([darken, ow.Pad(2, fill=100), darken])(ow.Sample(blank(value=160))).image
    assert (image[0, 0, 0], image[10, 10, 0]) == (50, 40)


@pytest.mark.parametrize("size", [(31, 47), (80, 51), (200, 333), (7, 100), (1, 1)])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
def test_resize_is_pillows_triangle(size, dtype):
    expected = np.asarray(Image.fromarray(noise()).resize(size[::-1], Image.BILINEAR), float)
    assert np.abs(ow.Resize(size)(ow.Sample(noise().astype(dtype))).image - expected).max() <= 1.01


@pytest.mark.parametrize("size", [(33, 47), (200, 333)])
@pytest.mark.parametrize(
    ("name", "flag"),
    [
        ("linear", cv2.INTER_LINEAR),
        ("cubic", cv2.INTER_CUBIC),
        ("area", cv2.INTER_AREA),
        ("lanczos", cv2.INTER_LANCZOS4),
    ],
)
def test_other_filters_are_opencvs(name, flag, size):
    image = cv2.GaussianBlur(noise(), (3, 3), 0)
    ours = ow.Sample(image).resize(size, interpolation=name).image
    assert np.abs(ours.astype(int) - cv2.resize(image, size[::-1], interpolation=flag)).max() <= 2


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [1, 3, 5])
@pytest.mark.parametrize(("degrees", "scale"), [(3, 1), (-20, 0.8), (61, 1.7), (170, 1.1)])
def test_a_turn_is_opencvs(degrees, scale, channels, dtype):
    image = np.dstack([noise(), noise(seed=1)])[..., :channels].astype(dtype)
    matrix = cv2.getRotationMatrix2D((47.3, 41.1), degrees, scale)
    # OpenCV counts from the centre of the first pixel, and blends the border in.
    ours = np.c_[matrix[:, :2], matrix[:, 2] + 0.5 - matrix[:, :2] @ (0.5, 0.5)]
    planes = [*np.moveaxis(image, 2, 0), np.ones(image.shape[:2])]
    *expected, inside = (cv2.warpAffine(p.astype(np.float32), matrix, (120, 90)) for p in planes)
    error = np.abs(ow.Sample(image).warp(ours, (90, 120)).image - np.dstack(expected))
    assert (inside == 1).sum() > 3000
    assert error[inside == 1].max() < (0.05 if dtype == np.float32 else 0.55)


def test_a_turned_shrink_is_antialiased():
    board = (np.indices((400, 400)).sum(0) % 2 * 255).astype(np.uint8)
    image = ow.Affine(rotate=17, scale=0.23, size=50)(ow.Sample(np.dstack([board] * 3))).image
    assert np.abs(image - 127.5).max() < 6


def test_the_mean_of_a_large_picture_is_close():
    image = cv2.resize(noise(), (640, 480))
    flat = ow.ColorJitter(contrast=(0, 0))(ow.Sample(image)).image
    assert abs(float(flat[0, 0, 0]) - (image @ [0.299, 0.587, 0.114]).mean()) < 1.5


@pytest.mark.parametrize(
    "op", [ow.Elastic(0.3), ow.Lens(0.2), ow.Lens(-0.2), ow.Perspective(0.6)], ids=repr
)
def test_a_keypoint_lands_on_the_pixel_that_it_marked_in_a_strong_distortion(op):
    places = np.dstack(np.meshgrid(np.arange(300) + 0.5, np.arange(200) + 0.5))
    points = np.random.default_rng(0).uniform(50, 150, (1, 50, 2))
    result = op(ow.Sample(places, keypoints=points))
    x, y, seen = result.keypoints[0].T
    shown = cv2.remap(result.image, x[None] - 0.5, y[None] - 0.5, cv2.INTER_LINEAR)[0]
    assert seen.sum() > 90 and np.abs(shown - points[0])[seen > 0].max() < 0.1
