"""Borders against NumPy's and OpenCV's, with the labels that show in them; fits; grids."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenery import blank, blob_sample, centroid, noise, smooth

import onewarp as ow
from onewarp.ops.borders import bordered

NUMPY = {"mirror": "symmetric", "mirror101": "reflect", "wrap": "wrap", "edge": "edge"}
OPENCV = {"mirror": 2, "mirror101": 4, "wrap": 3, "edge": 1}
places = st.lists(st.integers(-14, 14), min_size=2, max_size=2, unique=True).map(sorted)


@given(st.sampled_from(list(NUMPY)), st.integers(1, 6), st.integers(1, 6), places, places)
def test_any_window_shows_what_numpy_pads(border, height, width, xs, ys):
    image = noise(height, width)
    sample = ow.Sample(image, semantic=image[..., 0])
    result = bordered(sample, (xs[0], ys[0], xs[1], ys[1]), border)
    whole = np.pad(image, ((14, 14), (14, 14), (0, 0)), NUMPY[border])
    expected = whole[14 + ys[0] : 14 + ys[1], 14 + xs[0] : 14 + xs[1]]
    np.testing.assert_array_equal(result.image, expected)
    np.testing.assert_array_equal(result.semantic, expected[..., 0])


@pytest.mark.parametrize("border", OPENCV)
def test_a_turn_shows_what_opencv_does(border):
    result = ow.Affine(25, 0.8, border=border)(ow.Sample(smooth())).image
    matrix = cv2.getRotationMatrix2D((49.5, 39.5), 25, 0.8)
    expected = cv2.warpAffine(smooth(), matrix, (100, 80), borderMode=OPENCV[border])
    errors = np.abs(result - expected.astype(int))
    assert errors.mean() < 0.6 and (border == "wrap" or errors.max() <= 4)


@pytest.mark.parametrize("border", OPENCV)
@pytest.mark.parametrize("size", [(20, 20), (21, 30), (33, 33)])
def test_no_pixel_falls_between_two_copies(border, size):
    sample = ow.Sample(blank(*size, 200))
    for turn in 0, 30, 45, 90, 135, np.degrees(np.arctan2(3, 4)):
        for scale in 0.25, 0.5, 0.5**0.5, 1:
            assert (ow.Affine(turn, scale, border=border)(sample).image == 200).all()


@pytest.mark.parametrize("border", ["mirror", "mirror101", "wrap"])
def test_every_copy_of_an_object_is_labelled(border):
    sample = blob_sample((90, 110), (30.3, 41.6), 16)
    result = ow.Affine(20, 0.4, border=border)(sample)
    assert len(result.boxes) > 4
    assert np.mean(result.masks.any(0) != (result.image[..., 1] > 127)) < 0.005
    for row in np.flatnonzero(result.visible == 1):
        blob = centroid(result.image[..., 0] * result.masks[row])
        assert np.abs(result.keypoints[row, 0, :2] - blob).max() < 0.15
    back = result.to_source(boxes=ow.Affine(20, 0.4)(sample).boxes, box_format="xyxy")
    np.testing.assert_allclose(back.boxes.reshape(2, 2).mean(0), (30.3, 41.6), atol=0.5)


def test_a_repeated_edge_adds_no_object():
    result = ow.Pad(30, mode="edge")(ow.Sample(noise(), boxes=[[0, 0, 20, 20]]))
    assert result.boxes.tolist() == [[30, 30, 50, 50]]


def test_each_axis_has_its_own_scale():
    result = ow.Affine(scale=0.5, scale_y=1)(ow.Sample(blank(), boxes=[[0, 0, 100, 80]]))
    assert result.boxes.tolist() == [[25, 0, 75, 80]]


@pytest.mark.parametrize("turn", [0, 17, 90, -130])
def test_a_turn_that_fits(turn):
    sample = ow.Sample(blank(value=200), boxes=[[0, 0, 100, 80]])
    grown, inside, cover = (ow.Affine(turn, fit=f)(sample) for f in ("grow", "inside", "cover"))
    np.testing.assert_allclose(grown.boxes[0], (0, 0, *grown.size[::-1]), atol=0.5)
    assert grown.image.mean() * np.prod(grown.size) == pytest.approx(200 * 8000, rel=0.01)
    assert inside.size == cover.size == (80, 100)
    assert inside.visible[0] == pytest.approx(1) and inside.boxes[0, :2].min() < 1e-3
    assert (cover.image == 200).all()


def test_a_grid_distortion_keeps_the_edges_and_moves_the_rest():
    sample = ow.Sample(blank(value=200), boxes=[[0, 0, 100, 80], [30, 30, 60, 50]])
    result = ow.GridDistortion()(sample, 1)
    np.testing.assert_allclose(result.boxes[0], sample.boxes[0], atol=1e-3)
    assert np.abs(result.boxes[1] - sample.boxes[1]).max() > 1 and (result.image == 200).all()


def test_a_grid_shuffle_keeps_every_pixel_and_labels_each_piece():
    image, mask = noise(), np.zeros((80, 100), bool)
    mask[20:60, 30:50], image[..., 0] = True, 0
    image[mask, 0] = 255
    result = ow.GridShuffle((3, 4))(ow.Sample(image, masks=[mask]), 0)
    assert not np.array_equal(result.image, image) and len(result.boxes) == 3
    assert np.array_equal(np.sort(result.image, None), np.sort(image, None))
    assert np.array_equal(result.masks.any(0), result.image[..., 0] == 255)


def test_erosion_lets_a_crop_cut_a_share_of_the_boxes():
    sample = ow.Sample(blank(), boxes=[[10, 10, 90, 70]])
    left = [ow.KeepObjectsCrop(erosion=0.5)(sample, seed).visible[0] for seed in range(50)]
    assert 0.25 <= min(left) < 0.6


def test_boxes_under_an_area_are_dropped():
    sample = ow.Sample(blank(), boxes=[[0, 0, 5, 4], [0, 0, 19, 1]])
    assert ow.FilterBoxes(min_area=20)(sample).boxes.tolist() == [[0, 0, 5, 4]]


def test_a_grey_file_serves_the_steps_that_need_colour(tmp_path):
    cv2.imwrite(str(tmp_path / "deep.png"), noise()[..., 0] * np.uint16(257))
    cv2.imwrite(str(tmp_path / "plain.png"), noise()[..., 0])
    for op in ow.HSVJitter(), ow.Lighting(), ow.ChannelOrder((2, 1, 0)), ow.Gamma():
        pipe = ow.Pipeline([op, ow.Normalize()])
        deep, plain = (pipe(ow.Sample(tmp_path / f"{n}.png"), 0).image for n in ("deep", "plain"))
        np.testing.assert_allclose(deep, plain, atol=0.02)
