"""What the spec says of each function and the recorded cases do not show."""

import inspect
import pickle
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenery import blank, blob_sample, centroid, noise

import onewarp as ow
from onewarp.dialects import tensorflow

REQUIRED = {
    "normalize_image": {"original_minval": 0, "original_maxval": 255},
    "subtract_channel_mean": {"means": [1, 2, 3]},
    "drop_label_probabilistically": {"dropped_label": 1, "drop_probability": 0.5},
    "remap_labels": {"original_labels": [1], "new_label": 5},
    "one_hot_encoding": {"num_classes": 4},
    "random_absolute_pad_image": {"max_height_padding": 30, "max_width_padding": 30},
    "resize_to_range": {"min_dimension": 60, "max_dimension": 90, "pad_to_max_dimension": True},
    "random_resize_method": {"target_size": [90, 70]},
    "random_downscale_to_target_pixels": {"min_target_pixels": 3000, "max_target_pixels": 6000},
    "random_horizontal_flip": {"keypoint_flip_permutation": [0]},
    "random_vertical_flip": {"keypoint_flip_permutation": [0]},
    "random_scale_crop_and_pad_to_square": {"output_size": 96, "scale_min": 0.7},
    "resize_image": {"new_height": 70, "new_width": 130},
    "resize_to_min_dimension": {"min_dimension": 120},
    "resize_to_max_dimension": {"max_dimension": 70},
    "resize_pad_to_multiple": {"multiple": 32},
    "random_self_concat_image": {"concat_vertical_probability": 0.5},
}
BOXES = [[10, 10, 40, 50], [50, 30, 90, 70], [0, 0, 12, 12]]


def step(name, **arguments):
    return ow.translate("tensorflow", [{name: arguments}])


def usual(name):
    return step(name, **REQUIRED.get(name, {}))


def scene(image=None, **fields):
    image = noise() if image is None else image
    return ow.Sample(image, boxes=BOXES, labels=[1, 2, 1], **fields)


def draws(pipe, sample, count=300):
    return [pipe(sample, seed=seed) for seed in range(count)]


@pytest.mark.parametrize("name", tensorflow.STEPS)
def test_every_function_replays_saves_and_takes_an_empty_sample(name, tmp_path):
    pipe, sample = usual(name), scene(class_scores=np.eye(3), image_labels=[1])
    pipe.save(tmp_path / "pipe.yaml")
    copies = ow.load_config(tmp_path / "pipe.yaml").pipeline, pickle.loads(pickle.dumps(pipe))
    for seed in range(4):
        result = pipe(sample, seed=seed)
        assert result.image.dtype == np.float32
        for other in result.replay(sample), *(copy(sample, seed=seed) for copy in copies):
            for field in "image", "boxes", "labels", "class_scores", "image_labels":
                np.testing.assert_array_equal(getattr(other, field), getattr(result, field))
        empty = pipe(ow.Sample(noise(), class_scores=np.zeros((0, 3))), seed=seed)
        assert empty.boxes.shape == (0, 4) and np.isfinite(empty.image).all()


GEOMETRY = [
    name
    for name in tensorflow.STEPS
    if any(word in name for word in ("crop", "pad", "resize", "flip", "rotation", "image_scale"))
]


@pytest.mark.parametrize("name", GEOMETRY)
def test_labels_stay_on_their_pixels(name):
    sample, checked = blob_sample((90, 120), (55.3, 44.6), 12), 0
    for result in draws(usual(name), sample, 20):
        x, y, state = result.keypoints[0, 0] if len(result.boxes) else (0, 0, 0)
        if state and result.visible[0] == 1:
            left, top, right, bottom = np.rint(result.boxes[0]).astype(int)
            blob = np.zeros(result.size)
            blob[top:bottom, left:right] = result.image[top:bottom, left:right, 0].clip(10) - 10
            np.testing.assert_allclose(centroid(blob), (x, y), atol=0.3)
            np.testing.assert_allclose(centroid(result.masks[0]), (x, y), atol=0.6)
            np.testing.assert_allclose(result.boxes[0].reshape(2, 2).mean(0), (x, y), atol=0.01)
            checked += 1
    assert checked


@pytest.mark.parametrize(
    "name, defaults",
    {
        "random_rgb_to_gray": [0.1],
        "adjust_gamma": [1, 1],
        "random_adjust_hue": [0.02],
        "random_pixel_value_scale": [0.9, 1.1],
        "random_jpeg_quality": [0, 100, 0],
        "random_patch_gaussian": [1, 250, 0, 1, 0],
        "random_black_patches": [10, 0.5, 0.1],
        "retain_boxes_above_threshold": [0],
        "drop_label_probabilistically": [0],
        "random_jitter_boxes": [0.05, "default"],
        "random_crop_image": [1, (0.75, 1.33), (0.1, 1), 0.3, True, 0],
        "random_crop_to_aspect_ratio": [1, 0.3, True, False],
        "random_square_crop_by_scale": [128, 0.6, 1.3, 8],
        "random_scale_crop_and_pad_to_square": [0.1, 2, 512, "bilinear"],
        "random_self_concat_image": [0.1, 0.1],
        "resize_image": [600, 1024, "bilinear", False],
        "resize_to_min_dimension": [600, "bilinear"],
        "resize_to_max_dimension": [600, "bilinear"],
        "random_downscale_to_target_pixels": [300000, 800000, 0],
    }.items(),
)
def test_defaults(name, defaults):
    parameters = inspect.signature(tensorflow.STEPS[name]).parameters.values()
    own = [p.default for p in parameters if p.kind != p.KEYWORD_ONLY and p.default is not p.empty]
    assert own == defaults


def test_the_aspect_ratio_is_uniform_and_not_log_uniform():
    pipe = step(
        "random_crop_image",
        min_object_covered=0,
        aspect_ratio_range=(0.25, 4),
        area_range=(0.05, 0.2),
    )
    sizes = np.array([result.size for result in draws(pipe, ow.Sample(blank(200, 200)), 600)])
    assert np.median(sizes[:, 1] / sizes[:, 0]) == pytest.approx(2.125, abs=0.2)


@given(
    st.integers(1, 60),
    st.integers(1, 60),
    st.floats(0.05, 1),
    st.floats(0.2, 5),
    st.integers(0, 99),
)
def test_a_window_meets_its_area_or_is_the_whole_image(height, width, area, aspect, seed):
    pipe = step(
        "random_crop_image",
        min_object_covered=0,
        area_range=(area / 2, area),
        aspect_ratio_range=(aspect / 2, aspect),
    )
    result = pipe(ow.Sample(blank(height, width, 9)), seed=seed)
    share = np.prod(result.size) / (height * width)
    assert share == 1 or area / 2 - 1e-9 <= share <= area + 1e-9
    assert (result.image == 9).all()


def test_ssd_tables():
    (_, seven), (_, six) = step("ssd_random_crop"), step("ssd_random_crop_pad")
    assert [row.overlap_thresh for row in seven.ops] == [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
    assert [row.min_object_covered for row in six.ops] == [0.1, 0.3, 0.5, 0.7, 0.9, 1]
    assert {(row.random_coef, row.pad_color) for row in six.ops} == {(0.15, None)}
    assert len(step("ssd_random_crop", min_object_covered=[0.5, 1]).ops[1].ops) == 2
    with pytest.raises(ValueError, match="2 rows and random_coef only 1"):
        step("ssd_random_crop", min_object_covered=[0.5, 1], random_coef=[0])


@pytest.mark.parametrize("ordering, names", [(0, "BSHC"), (1, "BCSH")])
def test_the_orderings_of_distort_color(ordering, names):
    result = step("random_distort_color", color_ordering=ordering)(scene())
    assert "".join(ran.name[len("RandomAdjust")] for ran in result.steps[1:]) == names


def test_colour_clips_to_255_even_after_normalising():
    pipe = ow.translate(
        "tensorflow",
        [
            {"subtract_channel_mean": {"means": [100] * 3}},
            {"random_adjust_brightness": {"max_delta": 0}},
        ],
    )
    np.testing.assert_allclose(pipe(scene()).image, (noise() - 100.0).clip(0), atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "rgb_to_gray",
        "random_rgb_to_gray",
        "random_distort_color",
        "random_jpeg_quality",
        "random_black_patches",
        "adjust_gamma",
    ],
)
def test_colour_spares_extra_channels(name):
    extra = np.full((80, 100, 1), 700, np.float32)
    arguments = {"adjust_gamma": {"gamma": 2}, "random_rgb_to_gray": {"probability": 1}}
    pipe = step(name, **arguments.get(name, {}))
    result = pipe(scene(np.dstack([noise(), extra]), peak=255), 0).image
    np.testing.assert_array_equal(result[..., -1:], extra)
    np.testing.assert_allclose(result[..., :-1], pipe(scene(), 0).image, atol=0.01)


def test_three_pad_values_leave_extra_channels_at_zero():
    pipe = step(
        "random_pad_image",
        min_image_size=(90, 110),
        max_image_size=(90, 110),
        pad_color=(1, 2, 3),
        center_pad=True,
    )
    assert pipe(scene(np.full((80, 100, 4), 9, np.uint8))).image[0, 0].tolist() == [1, 2, 3, 0]


def test_a_flip_needs_a_permutation_even_if_it_is_not_drawn():
    points = np.ones((3, 2, 3)) * [[20, 30, 2], [25, 30, 2]]
    with pytest.raises(ow.TargetError, match="keypoint_flip_permutation"):
        step("random_vertical_flip", probability=0)(scene(keypoints=points))
    paired = scene(keypoints=points, keypoint_pairs=[(0, 1)], keypoint_depths=[[1, -2]] * 3)
    result = step("random_horizontal_flip", probability=1)(paired)
    assert result.keypoints[0, :, 0].tolist() == [75, 80]
    assert result.keypoint_depths[0].tolist() == [-2, 1]


def test_an_unclipped_box_stays_so_through_later_steps():
    crop = {"aspect_ratio": 0.5, "center_crop": True, "clip_boxes": False}
    pipe = ow.translate(
        "tensorflow",
        [
            {"random_crop_to_aspect_ratio": crop},
            {"random_horizontal_flip": {"probability": 1}},
            {"resize_image": {"new_height": 160, "new_width": 80}},
        ],
    )
    assert pipe(scene()).boxes.tolist() == [[60, 20, 120, 100], [-40, 60, 40, 140]]


def test_a_crop_filters_every_column_and_compacts_densepose():
    points = np.zeros((3, 3, 5))
    points[0] = [[12, 20, 3, 0.1, 0.2], [35, 20, 4, 0.3, 0.4], [15, 20, 5, 0, 0]]
    crop = step("random_crop_to_aspect_ratio", aspect_ratio=0.5, center_crop=True)
    result = crop(scene(densepose=points, track_ids=[7, 8, 9]))
    assert result.track_ids.tolist() == [7, 8]
    np.testing.assert_allclose(result.densepose, [[[5, 20, 4, 0.3, 0.4]], [[0] * 5]], atol=1e-6)


def test_self_concat_lists_every_field_again():
    pipe = step(
        "random_self_concat_image", concat_vertical_probability=1, concat_horizontal_probability=1
    )
    result = pipe(blob_sample((60, 70), (30, 30), 10))
    assert result.keypoints[:, 0, :2].tolist() == [[30, 30], [30, 90], [100, 30], [100, 90]]
    np.testing.assert_array_equal(result.masks.any(0), result.image[..., 1] > 0)


def test_downscaling_loses_detail_for_good():
    shrink = {
        "random_downscale_to_target_pixels": {"min_target_pixels": 4000, "max_target_pixels": 4000}
    }
    grow = {"resize_image": {"new_height": 80, "new_width": 100}}
    small = ow.translate("tensorflow", [shrink])(scene()).image
    expected = ow.translate("tensorflow", [grow])(ow.Sample(small)).image
    np.testing.assert_allclose(
        ow.translate("tensorflow", [shrink, grow])(scene()).image, expected, atol=0.01
    )


def test_conditional_resizes_hit_their_target_and_note_the_true_shape():
    assert step("resize_to_min_dimension")(ow.Sample(blank(291, 400))).size == (600, 824)
    padded = usual("resize_to_range")(scene())
    assert (padded.size, padded.meta["true_image_shape"]) == ((90, 90), (60, 75, 3))


def test_one_hot_and_softmax():
    encode = step("one_hot_encoding", num_classes=4)
    assert encode(scene(image_labels=[0, 2, 9, -1])).image_labels.tolist() == [1, 0, 1, 0]
    assert encode(scene()).image_labels.tolist() == [0, 0, 0, 0]
    logits = 2 * np.log([[1, 3], [1, 1], [4, 1]]) + 900
    result = step("convert_class_logits_to_softmax", temperature=2)(scene(class_scores=logits))
    np.testing.assert_allclose(result.class_scores[:, 0], [0.25, 0.5, 0.8], atol=1e-4)


def test_symmetric_jitter_keeps_the_centre_and_xy_the_shape():
    sides = np.diff(np.reshape(BOXES, (3, 2, 2)), axis=1)
    for result in draws(
        step("random_jitter_boxes", ratio=2, jitter_mode="expand_symmetric_xy"), scene(), 20
    ):
        corners = result.boxes.reshape(3, 2, 2)
        np.testing.assert_allclose(corners.mean(1), np.reshape(BOXES, (3, 2, 2)).mean(1), atol=1e-4)
        factors = (np.diff(corners, axis=1) / sides)[:, 0]
        np.testing.assert_allclose(factors[:, 0], factors[:, 1], atol=1e-4)
        assert factors.min() > 0.9999


def test_gaussian_noise_stays_in_its_patch():
    pipe = step(
        "random_patch_gaussian", min_patch_size=9, max_patch_size=9, min_gaussian_stddev=0.1
    )
    changed = [(r.image != 128).any(2).sum() for r in draws(pipe, ow.Sample(blank(value=128)), 30)]
    assert max(changed) == 81 and min(changed) >= 25


@pytest.mark.parametrize("policy", ["v1", "v2", "v3"])
def test_autoaugment_policies_keep_the_range_and_invent_no_box(policy):
    for result in draws(step("autoaugment_image", policy_name=policy), scene(), 80):
        assert result.image.min() >= 0 and result.image.max() <= 255
        assert (result.boxes[:, 2:] > result.boxes[:, :2]).all()


def test_autoaugment_runs_each_operation_with_its_listed_probability():
    results = draws(step("autoaugment_image"), scene(), 2000)
    ran = Counter(len(result.steps) - 2 for result in results)
    # The listed probabilities of v0, where a third of those inside boxes counts once a box.
    expected = (0.6 + 0.8 + 0.2 + 0.8 + 0 + 0.4 + 1 + 0.6 + 0.6 + 1) / 5
    assert sum(count * n for n, count in ran.items()) / 2000 == pytest.approx(expected, abs=0.06)


@pytest.mark.parametrize(
    "name, arguments, message",
    [
        ("random_crop_imag", {}, "did you mean 'random_crop_image'"),
        ("random_crop_image", {"area": (0.1, 1)}, "step 1 .random_crop_image.*no argument 'area'"),
        ("random_crop_image", {"area_range": (0, 1)}, "area_range"),
        ("random_crop_image", {"area_range": (0.5, 1.5)}, "area_range"),
        ("random_crop_image", {"aspect_ratio_range": (0, 1)}, "aspect_ratio_range"),
        ("adjust_gamma", {"gamma": -1}, "gamma"),
        ("random_distort_color", {"color_ordering": 2}, "0 or 1"),
        ("random_patch_gaussian", {"min_patch_size": 0}, "min_patch_size"),
        ("random_jitter_boxes", {"jitter_mode": "grow"}, "jitter_mode"),
        ("autoaugment_image", {"policy_name": "v4"}, "policy_name"),
        ("random_downscale_to_target_pixels", {"min_target_pixels": 0}, "min_target_pixels"),
        ("subtract_channel_mean", {"means": [1]}, "1 means and the image 3 channels"),
    ],
)
def test_mistakes_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        step(name, **arguments)(scene())


@pytest.mark.filterwarnings("ignore:.*its seed does nothing")
def test_a_seed_of_its_own_is_accepted_and_our_operators_mix_in():
    pipe = ow.translate(
        "tensorflow", [{"ssd_random_crop": {"seed": 3}}, ow.Mosaic(64), ow.Normalize()]
    )
    assert pipe(scene(), pool=[scene()]).image.shape == (128, 128, 3)


def test_all_47_operations_are_there_and_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/tensorflow.md").read_text()
    assert len(tensorflow.STEPS) == 47
    assert [name for name in tensorflow.STEPS if f"`{name}`" not in page] == []


def test_every_function_of_the_spec_is_there(shared):
    spec = (shared / "specs/tensorflow.md").read_text().partition("## pipeline.config")[0]
    names = set(re.findall(r"^(?:\| \d+ \||\d+\.) `(\w+)\(", spec, re.MULTILINE))
    assert names - tensorflow.STEPS.keys() == {"preprocess", "get_default_func_arg_map"}


def test_ssd_columns_that_are_left_out_fit_any_number_of_rows():
    covers = [0.1 * row for row in range(9)]
    _, table = step(
        "ssd_random_crop_pad", min_object_covered=covers, overlap_thresh=covers, pad_color=None
    )
    rest = {(op.aspect_ratio_range, op.area_range, op.random_coef) for op in table.ops}
    assert len(table.ops) == 9 and rest == {((0.5, 2), (0.1, 1), 0.15)}


def test_resize_methods_in_every_spelling():
    for spelling in "NEAREST_NEIGHBOR", "nearest_neighbor", "NEAREST", 1:
        assert step("resize_image", method=spelling) == step("resize_image", method="nearest")
    assert (
        step("random_scale_crop_and_pad_to_square", resize_method=3).ops[1].resize_method == "area"
    )
    with pytest.raises(ValueError, match=r"step 1 \(resize_image\).*BICUBIC"):
        step("resize_image", method="cubic")


def test_resize_to_range_sends_halves_to_the_even_neighbour():
    sample = ow.Sample(noise()[:56, :84])
    for short in range(1, 200, 2):
        size = step("resize_to_range", min_dimension=short, max_dimension=999)(sample).size
        assert size == (short, round(short * 1.5))


def test_hue_keeps_the_largest_and_smallest_channel_of_a_normalised_image():
    steps = [{"subtract_channel_mean": {"means": [120] * 3}}, {"random_adjust_hue": {}}]
    before = (noise() - 120.0).clip(0)
    after = ow.translate("tensorflow", steps)(ow.Sample(noise())).image
    assert np.allclose(after.max(2), before.max(2), atol=0.01)
    steps[1] = {"random_adjust_hue": {"max_delta": 0}}
    assert np.allclose(
        ow.translate("tensorflow", steps)(ow.Sample(noise())).image, before, atol=0.01
    )
