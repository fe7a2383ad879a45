import numpy as np
import pytest
from scenery import noise

import onewarp as ow
from onewarp.dialects.tensorflow import (
    TABLE,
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
    assert TABLE.keys() - listed.keys() == {"resize_pad_to_multiple", "resize_to_max_dimension"}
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
