import numpy as np
import pytest
from scenery import noise

import onewarp as ow
from onewarp.dialects import tensorflow as preprocessor
from onewarp.dialects.tensorflow import (
    STEPS,
    PreprocessorCache,
    get_default_func_arg_map,
    preprocess,
)

FLIP = ("random_horizontal_flip", {"probability": 1, "keypoint_flip_permutation": [1, 0]})
CROP = ("random_crop_to_aspect_ratio", {"aspect_ratio": 0.5, "center_crop": True})
RANDOM = [
    ("random_horizontal_flip", {}),
    ("random_horizontal_flip", {}),
    ("ssd_random_crop_pad", {}),
    ("random_distort_color", {}),
    ("random_pixel_value_scale", {}),
    ("random_jitter_boxes", {}),
    ("drop_label_probabilistically", {"dropped_label": 1, "drop_probability": 0.5}),
    ("random_scale_crop_and_pad_to_square", {"output_size": 64}),
    ("autoaugment_image", {"policy_name": "v1"}),
]


def fields(**more):
    return {
        "image": noise()[None],
        "groundtruth_boxes": np.float32([[0.25, 0.1, 0.5, 0.2], [0.25, 0.4, 0.75, 0.8]]),
        "groundtruth_classes": np.int32([1, 2]),
        "groundtruth_weights": np.float32([1, 0.5]),
        **more,
    }


def test_fields_go_in_and_come_out_in_tensorflows_form():
    masks = np.zeros((2, 80, 100), np.float32)
    masks[1, 20:60, 40:80] = 1
    given = fields(
        groundtruth_instance_masks=masks,
        groundtruth_keypoints=np.float32([[[0.3, 0.15]] * 2, [[0.5, 0.4], [0.5, 0.75]]]),
        groundtruth_keypoint_visibilities=np.array([[True, True], [False, True]]),
        groundtruth_track_ids=np.int32([7, 8]),
        source_id=b"kept",
    )
    before = {name: np.copy(value) for name, value in given.items()}
    result = preprocess(given, [CROP, FLIP])
    assert result.keys() == given.keys() and result["source_id"] == b"kept"
    np.testing.assert_array_equal(result["image"][0], noise()[:, 30:70][:, ::-1])
    np.testing.assert_allclose(result["groundtruth_boxes"], [[0.25, 0, 0.75, 0.75]])
    np.testing.assert_allclose(result["groundtruth_keypoints"], [[[np.nan] * 2, [0.5, 0.75]]])
    np.testing.assert_array_equal(result["groundtruth_instance_masks"][0], masks[1, :, 69:29:-1])
    assert result["groundtruth_keypoint_visibilities"].tolist() == [[False, False]]
    assert result["groundtruth_track_ids"].tolist() == [8]
    assert result["groundtruth_classes"].dtype == np.int32
    for name, value in before.items():
        np.testing.assert_array_equal(given[name], value)


def test_densepose_is_mirrored_through_the_tables(tmp_path):
    part, v, u = np.indices((24, 256, 256), np.uint8)
    np.savez(tmp_path / "uv.npz", U_transforms=255 - u, V_transforms=v // 2 + part)
    given = fields(
        groundtruth_dp_num_points=np.int32([0, 2]),
        groundtruth_dp_part_ids=np.int32([[0, 0, 0], [1, 23, 0]]),
        groundtruth_dp_surface_coords=np.float32(
            [[[0] * 4] * 3, [[0.3, 0.4, 0.5, 0], [0.6, 0.7, 1, 1], [0] * 4]]
        ),
    )
    result = preprocess(
        given, [(FLIP[0], {"probability": 1})], densepose_tables=tmp_path / "uv.npz"
    )
    assert result["groundtruth_dp_num_points"].tolist() == [0, 2]
    assert result["groundtruth_dp_part_ids"][1].tolist() == [1, 22]
    expected = [[0.3, 0.6, 65 / 255, 1], [0.6, 0.3, 150 / 255, 0]]
    np.testing.assert_allclose(result["groundtruth_dp_surface_coords"][1], expected, atol=1e-6)


def test_a_weight_of_nan_is_retained_and_pixels_can_be_asked_for():
    def scale_boxes_to_pixel_coordinates():
        """Stands for upstream's function, which is known by its name."""

    steps = [
        ("retain_boxes_above_threshold", {"threshold": 0.5}),
        (scale_boxes_to_pixel_coordinates, {}),
    ]
    result = preprocess(fields(groundtruth_weights=np.float32([np.nan, 0.5])), steps)
    np.testing.assert_allclose(result["groundtruth_boxes"], [[20, 10, 40, 20]])


def test_the_map_lists_fields_and_refuses_what_is_not_there():
    listed = get_default_func_arg_map(include_instance_masks=True)
    assert STEPS.keys() - listed.keys() == {"resize_pad_to_multiple", "resize_to_max_dimension"}
    assert "groundtruth_weights" in listed["random_crop_image"]
    with pytest.raises(ValueError, match="needs `groundtruth_instance_masks`"):
        preprocess(fields(), [CROP], listed)
    with pytest.raises(ValueError, match="not in func_arg_map"):
        preprocess(fields(), [("resize_pad_to_multiple", {})])
    with pytest.raises(ValueError, match="1 x H x W x C"):
        preprocess(fields(image=noise()), [CROP])
    alone = preprocess(
        {"groundtruth_image_classes": [2]}, [("one_hot_encoding", {"num_classes": 3})]
    )
    assert alone["groundtruth_image_classes"].tolist() == [0, 0, 1]


def test_a_cache_replays_every_draw_and_only_on_request():
    images = set()
    for seed in range(12):
        cache = PreprocessorCache()
        first = preprocess(fields(), RANDOM, preprocess_vars_cache=cache, seed=seed)
        again = preprocess(fields(), RANDOM, preprocess_vars_cache=cache)
        for name in first:
            np.testing.assert_array_equal(again[name], first[name])
        images |= {first["image"].tobytes(), preprocess(fields(), RANDOM)["image"].tobytes()}
    assert len(images) > 18


def test_a_step_listed_twice_draws_twice():
    results = (
        preprocess(fields(), RANDOM[:2], None, PreprocessorCache(), seed=n) for n in range(20)
    )
    assert len({result["image"].tobytes() for result in results}) == 2


def test_each_frame_filters_its_own_objects_with_the_first_frames_window():
    crop = {"random_crop_image": {"area_range": (0.1, 0.2)}}
    pipe = ow.translate("tensorflow", [crop, {"resize_pad_to_multiple": {}}])
    cache = PreprocessorCache()
    first = cache.run(pipe, ow.Sample(noise(), boxes=[[5, 5, 15, 15]], meta={"frame": 0}))
    boxes = [[80, 60, 95, 75], [6, 6, 14, 14]]
    second = cache.run(pipe, ow.Sample(noise(), boxes=boxes, labels=[3, 4], meta={"frame": 1}))
    np.testing.assert_array_equal(second.image, first.image)
    assert (second.labels.tolist(), second.meta["frame"]) == ([4], 1)
    with pytest.raises(ValueError, match="replay needs a sample of size"):
        cache.run(pipe, ow.Sample(noise(50, 50)))


MIRROR = (preprocessor.random_horizontal_flip, {"probability": 1})
NEEDED = {
    "normalize_image": {"original_minval": 0, "original_maxval": 255},
    "subtract_channel_mean": {"means": [1, 2, 3]},
    "drop_label_probabilistically": {"dropped_label": 1, "drop_probability": 0.5},
    "remap_labels": {"original_labels": [1], "new_label": 5},
    "one_hot_encoding": {"num_classes": 3},
    "random_absolute_pad_image": {"max_height_padding": 9, "max_width_padding": 9, "pad_color": 3},
    "resize_image": {"new_height": 30, "new_width": 20},
    "resize_to_range": {"min_dimension": 30, "max_dimension": 50},
    "resize_to_min_dimension": {"min_dimension": 90},
    "random_resize_method": {"target_size": [20, 30]},
    "random_adjust_contrast": {"min_delta": -1},
}


def soft_masks(height=80, width=100):
    masks = np.zeros((2, height, width), np.float32)
    masks[0, height // 4 : height // 2, width // 10 : width // 5] = 0.3
    masks[1, height // 4 : height // 2, width // 2 : width * 3 // 4] = 0.9
    return masks


@pytest.mark.parametrize("function", get_default_func_arg_map(), ids=str)
def test_a_function_called_on_arrays_gives_what_preprocess_does(function):
    listed = get_default_func_arg_map(True, True, True, True)
    given = fields(
        groundtruth_confidences=np.float32([0.2, 0.7]),
        multiclass_scores=np.float32([[0, 1], [2, 0]]),
        groundtruth_instance_masks=soft_masks(),
        groundtruth_image_classes=np.int32([2]),
    )
    keys, keywords = listed[function], NEEDED.get(function.__name__, {})
    expected = preprocess(given, [(function, keywords)], listed, seed=4)
    given["image"], expected["image"] = given["image"][0], expected["image"][0]
    seed = {"random_seed" if function == "random_black_patches" else "seed": 4}
    results = function(*(given.get(key) for key in keys), **keywords, **seed)
    results = [results] if isinstance(results, np.ndarray) else list(results)
    if function.__name__.startswith("resize"):
        assert results.pop().tolist() == list(expected["image"].shape)
    for key, result in zip(filter(None, keys), results, strict=True):
        assert result.dtype == expected[key].dtype
        np.testing.assert_allclose(result, expected[key], 1e-6)


def test_functions_take_upstreams_positional_arguments():
    from onewarp.dialects.tensorflow import normalize_image, random_horizontal_flip, resize_image

    image, boxes = random_horizontal_flip(noise(), [[0, 0.1, 1, 0.3]], probability=1)
    np.testing.assert_array_equal(image, noise()[:, ::-1], strict=True)
    np.testing.assert_allclose(boxes, [[0, 0.7, 1, 0.9]])
    np.testing.assert_allclose(
        normalize_image(noise(), 0, 255, -1, 1), noise() / 127.5 - 1, 0, 1e-6
    )
    _, masks, shape = resize_image(noise(), soft_masks(20, 20), 40, 60)
    np.testing.assert_array_equal(masks, soft_masks(40, 60))
    assert shape.tolist() == [40, 60, 3]
    with pytest.raises(TypeError, match="probabilty"):
        random_horizontal_flip(noise(), probabilty=1)


def test_the_map_routes_fields():
    given = fields(proposal_boxes=np.float32([[0, 0.1, 1, 0.3]]))
    result = preprocess(given, [MIRROR], {MIRROR[0]: ("image", "proposal_boxes")})
    np.testing.assert_allclose(result["proposal_boxes"], [[0, 0.7, 1, 0.9]])
    np.testing.assert_array_equal(result["groundtruth_boxes"], given["groundtruth_boxes"])
    np.testing.assert_array_equal(result["image"][0], noise()[:, ::-1])
    with pytest.raises(ValueError, match="takes 1 fields"):
        preprocess(given, [("rgb_to_gray", {})], {"rgb_to_gray": ("image", "proposal_boxes")})


def test_a_users_function_runs_in_its_place():
    def rgb_to_gray(image, nothing, classes, by):
        """It only shares its name with one of ours."""
        assert nothing is None
        return image[:, :by], classes + by

    listed = {**get_default_func_arg_map(), rgb_to_gray: ("image", None, "groundtruth_classes")}
    result = preprocess(fields(), [MIRROR, (rgb_to_gray, {"by": 10}), MIRROR], listed)
    np.testing.assert_array_equal(result["image"][0], noise()[:, -10:])
    assert result["groundtruth_classes"].tolist() == [11, 12]


@pytest.mark.parametrize("classes", [np.eye(2, dtype=np.float32), np.array([b"cat", b"dog"])])
def test_classes_of_any_kind_and_empty_fields(classes):
    given = fields(groundtruth_classes=classes, groundtruth_is_crowd=np.zeros(0, bool))
    result = preprocess(given, [CROP])
    np.testing.assert_array_equal(result["groundtruth_classes"], classes[1:], strict=True)
    assert result["groundtruth_is_crowd"].shape == (0,)
    with pytest.raises(ValueError, match="one number"):
        preprocess(given, [("remap_labels", NEEDED["remap_labels"])])
    with pytest.raises(ValueError, match="`groundtruth_area` has 1 rows"):
        preprocess(fields(groundtruth_area=[1.0]), [CROP])


@pytest.mark.parametrize("size", [(80, 100), (16, 40)])
def test_soft_masks_stay_soft_at_their_own_resolution(size):
    masks = soft_masks(*size)

    def after(*steps):
        result = preprocess(fields(groundtruth_instance_masks=masks), steps)
        return result["groundtruth_instance_masks"]

    np.testing.assert_array_equal(after(("random_adjust_brightness", {})), masks)
    np.testing.assert_array_equal(after(MIRROR), masks[..., ::-1])
    turned = after(("random_rotation90", {"probability": 1}))
    np.testing.assert_array_equal(turned, np.rot90(masks, axes=(1, 2)))
    np.testing.assert_array_equal(after(CROP), masks[1:, :, size[1] * 3 // 10 : size[1] * 7 // 10])
    below = {"concat_vertical_probability": 1, "concat_horizontal_probability": 0}
    empty = np.zeros_like(masks)
    expected = np.concatenate([np.hstack([masks, empty]), np.hstack([empty, masks])])
    np.testing.assert_array_equal(after(("random_self_concat_image", below)), expected)


def test_keypoints_that_the_map_leaves_out_are_mirrored_in_their_slots():
    given = fields(groundtruth_keypoints=np.float32([[[0.3, 0.1], [0.3, 0.2]]] * 2))
    points = preprocess(given, [MIRROR])["groundtruth_keypoints"]
    np.testing.assert_allclose(points[0], [[0.3, 0.9], [0.3, 0.8]])
    with pytest.raises(ow.TargetError, match="permutation"):
        preprocess(given, [MIRROR], get_default_func_arg_map(include_keypoints=True))


@pytest.mark.parametrize(
    "step", [{"random_horizontal_flip": {"seed": 1}}, {"resize_image": {"align_corners": True}}]
)
def test_an_argument_that_does_nothing_says_so(step):
    with pytest.warns(UserWarning, match="does nothing"):
        ow.translate("tensorflow", [step])
