"""The arguments that let a native operator behave as another library's does."""

import dataclasses

import numpy as np
import pytest
from scenery import blank, noise

import onewarp as ow

RESAMPLING = [
    ow.Resize(57), ow.Letterbox(57, 0), ow.ResizeShortSide(57), ow.ResizeLongSide(57),
    ow.ScaleJitter(57, 1.1), ow.BatchResize([57]), ow.ResizedCrop(57), ow.SquareCrop(57),
    ow.Affine(20), ow.Perspective(), ow.Mosaic(57, fill=0), ow.GridMosaic(57),
]  # fmt: skip


@pytest.mark.parametrize("op", RESAMPLING, ids=lambda op: type(op).__name__)
def test_nearest_makes_no_new_values(op):
    sample = ow.Sample(noise() // 128 * 200)
    nearest = dataclasses.replace(op, interpolation="nearest")
    assert set(np.unique(nearest(sample, 1, pool=[sample]).image)) == {0, 200}
    assert len(np.unique(op(sample, 1, pool=[sample]).image)) > 2


def test_an_unknown_filter_is_refused_at_once():
    with pytest.raises(ValueError, match="lanczos"):
        ow.Resize(10, "bicubic")


def test_a_free_box_may_overhang():
    sample = ow.Sample(blank(), boxes=[[-10, 0, 50, 40]])
    assert ow.Resize((40, 50), boxes="free")(sample).boxes.tolist() == [[-5, 0, 25, 20]]
    assert ow.HorizontalFlip(boxes="free", p=1)(sample).boxes.tolist() == [[50, 0, 110, 40]]
    assert ow.HorizontalFlip(p=1)(sample).boxes.tolist() == [[50, 0, 100, 40]]


@pytest.mark.parametrize(
    ("order", "xs"), [(None, [80, 90, 70]), ("same", [90, 80, 70]), ((2, 0, 1), [70, 90, 80])]
)
def test_a_flip_takes_an_order_of_keypoints(order, xs):
    points = [[[10, 5, 2], [20, 5, 2], [30, 5, 2]]]
    sample = ow.Sample(blank(), boxes=[[0, 0, 40, 9]], keypoints=points, keypoint_pairs=[(0, 1)])
    assert ow.HorizontalFlip(keypoint_order=order, p=1)(sample).keypoints[0, :, 0].tolist() == xs


def test_normalize_in_the_images_own_units():
    heights = np.array([[-400, 100], [600, 8000]], np.int16)
    result = ow.Normalize(100, 500, scale=1)(ow.Sample(heights))
    np.testing.assert_allclose(result.image, (heights - 100) / 500, atol=1e-6)


def test_lighting_along_axes_of_ones_own():
    op = ow.Lighting(1, (500, 0, 0), np.eye(3), clip=False)
    result = op(ow.Sample(blank(value=100)), 0)
    assert result.image[0, 0] == pytest.approx([100 + 500 * result.steps[0].draws[0], 100, 100])


def test_format_starts_afresh_unless_it_keeps():
    sample = ow.Format("xywh")(ow.Sample(blank(), boxes=[[10, 10, 30, 30]]))
    kept, fresh = ow.Format(layout="CHW", keep=True)(sample), ow.Format(layout="CHW")(sample)
    assert (kept.boxes[0, 2], fresh.boxes[0, 2]) == (20, 30)
    assert kept.image.shape == fresh.image.shape == (3, 80, 100)
