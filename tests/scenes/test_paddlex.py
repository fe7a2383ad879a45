"""What PaddleX's recorded results do not show: its faults, what it leaves out, and its configs."""

import math

import numpy as np
import pytest
import yaml
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from scenery import noise
from streets import AHEAD, BOXES, INTRINSICS, SIZE, street, write_infos

import onewarp as ow

POINTS = {"LoadPointsFromFile": {"load_dim": 5, "use_dim": 5}}
SCENE = street(image=noise(*SIZE))


def run(*steps, scene=SCENE, seed=0):
    return ow.translate("paddlex", steps)(scene, seed)


def size_after(seed=0, scene=SCENE, **arguments):
    return run({"ResizeImage": arguments}, scene=scene, seed=seed).cameras["back"].size


def test_resize_scales():
    assert size_after(img_scale=[64, 160]) == size_after(img_scale=[[160, 64]]) == (64, 114)
    assert size_after(img_scale=(64, 160), keep_ratio=False) == (160, 64)
    values = {size_after(n, img_scale=[0.5, 0.25], multiscale_mode="value") for n in range(20)}
    assert values == {(90, 160), (45, 80)}
    assert {size_after(n, img_scale=[[999, 40], [998, 42]])[0] for n in range(30)} == {40, 41, 42}
    heights = [size_after(n, img_scale=[[999, 100]], ratio_range=[0.5, 1])[0] for n in range(30)]
    assert 50 <= min(heights) < 60 and 90 < max(heights) < 100
    own = SCENE.replace(meta={"scale_factor": 0.5})
    assert size_after(scene=own, img_scale=2.0) == (90, 160)
    assert size_after(scene=own, img_scale=2.0, override=True) == (360, 640)
    twice = run({"ResizeImage": {"img_scale": 0.5}}, {"ResizeImage": {"img_scale": 0.2}})
    assert twice.meta["img_shape"] == (18, 32, 3)
    assert_array_equal(twice.lidar2img, SCENE.projections)
    assert_allclose(twice.projections, np.diag([0.1, 0.1, 1, 1]) @ SCENE.projections)


def test_pillow_backend_and_gray():
    image = run({"ResizeImage": {"img_scale": 0.3, "backend": "pillow"}}).cameras["back"].image
    wanted = Image.fromarray(noise(*SIZE)).resize((96, 54), Image.Resampling.BILINEAR)
    assert_allclose(image[..., ::-1].astype(int), wanted, 0, 1)
    gray = run({"LoadMultiViewImageFromFiles": {"imread_flag": 0}}).cameras["back"].image
    assert_allclose(gray.astype(int), Image.fromarray(noise(*SIZE)).convert("L"), 0, 1)


def test_padding_masks_and_maps():
    labels = {"masks": np.ones((1, *SIZE)), "semantic": np.full(SIZE, 3, np.uint8)}
    scene = ow.Scene(
        cameras={"a": ow.Sample(noise(*SIZE), projection=INTRINSICS @ AHEAD, **labels)}
    )
    pad = {"PadImage": {"size": [96, 192], "pad_val": 114}}
    camera = run({"ResizeImage": {"img_scale": 0.5}}, pad, scene=scene).cameras["a"]
    assert camera.image[-1, -1].tolist() == [114] * 3 and camera.masks.sum() == 90 * 160
    assert np.unique(camera.semantic).tolist() == [3, 255]
    with pytest.raises(ow.TargetError, match="larger than"):
        run(pad)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ({"LoadPointsFromFile": {"load_dim": 4, "use_dim": 5}}, "use_dim"),
        ({"LoadPointsFromFile": {"use_color": True}}, "six"),
        ({"LoadPointsFromFile": None}, "load_dim is 6"),
        ({"ResizeImage": {"backend": "torch"}}, "pillow"),
        ({"PadImage": None}, "exactly one"),
        ({"ReadNuscenesData": {"drop_frames": True}}, "do not work"),
        ({"SampleFilterByKey": {"keys": ["img_depth"]}}, "no `img_depth`"),
        ({"type": "PadImage", "divisor": 3}, "size_divisor"),
    ],
)
def test_refusals(step, message):
    with pytest.raises(ValueError, match=message):
        run(step)


def test_sweeps_of_four_columns_and_angles():
    scene = ow.Scene([[0, 0, 1, 7], [1, -0.0, 0, 8], [-1, 0, 0, 9]])
    step = {"load_dim": 4, "use_dim": 5, "point_cloud_angle_range": [0, 90]}
    points = run({"LoadPointsFromMultiSweeps": step}, scene=scene).points
    assert points.tolist() == [[0, 0, 1, 7, 0], [1, 0, 0, 8, 0]]


def test_load_dim_reads_files_whose_width_is_unsaid(tmp_path):
    scene = ow.read_dataset(write_infos(tmp_path))[0]
    SCENE.points.tofile(scene.path)
    step = {"LoadPointsFromFile": {"load_dim": 4, "use_dim": 4}}
    assert_array_equal(run(step, scene=scene).points, SCENE.points)


def test_a_height_column_scales_with_the_scene():
    scene = run({"LoadPointsFromFile": {"load_dim": 4, "use_dim": 4, "shift_height": True}})
    assert_allclose(ow.Affine3D(9, 2, 1)(scene).points[:, 3], 2 * scene.points[:, 3], 0, 1e-6)


def test_inference_input_of_one_sensor():
    (points,), _ = run({"LoadPointsFromFile": {"load_dim": 4}}, "GetInferInput")
    (images, lidar2img), meta = run("LoadMultiViewImageFromFiles", "GetInferInput")
    assert points.shape == (3000, 3) and lidar2img.shape == (2, 4, 4)
    assert_array_equal(images[0], noise(*SIZE).transpose(2, 0, 1)[::-1])
    assert meta["input_lidar_path"] is None


def test_depth_targets():
    step = {"project_pts_to_img_depth": True, "cam_depth_range": [4, 20, 2], "constant_std": 0.7}
    targets = run(
        {"LoadMultiViewImageFromFiles": step}, {"ResizeImage": {"img_scale": 0.5}}
    ).img_depth
    assert targets.shape == (2, 22, 40, 9)
    u, v, depth = ow.boxes3d.project(SCENE.projections[0], SCENE.points).T
    seen = (depth > 1) & (u > 1) & (u < 319) & (v > 1) & (v < 179)
    full = np.full((184, 320), np.inf)
    np.minimum.at(full, (v[seen].round().astype(int), u[seen].round().astype(int)), depth[seen])
    least = np.nan_to_num(full[:176].reshape(22, 8, 40, 8).min((1, 3)), posinf=0)
    below = np.vectorize(math.erf)((np.arange(4, 21, 2) - least[..., None]) / 0.7 / 2**0.5) / 2
    assert_allclose(targets[0], np.dstack([least, np.diff(below)]), 0, 1e-5)


def test_annotations_are_legacy_boxes_of_what_was_seen(tmp_path):
    scene = ow.read_dataset(write_infos(tmp_path))[0]
    x, y, z, length, width, height, yaw = BOXES[0]
    wanted = [x, y, z - height / 2, width, length, height, -yaw - np.pi / 2, 1, 1]
    assert_allclose(run("LoadAnnotations3D", scene=scene).gt_bboxes_3d, [wanted], 1e-6)
    flagged = {"LoadAnnotations3D": {"use_valid_flag": True}}
    assert run(flagged, scene=scene).gt_labels_3d.tolist() == [0, 1]
    only = {"SampleNameFilter": {"classes": ["truck"]}}
    assert run(flagged, only, scene=scene).gt_labels_3d.tolist() == [1]


def test_inference_takes_the_nearest_sweeps_of_every_nth_scene(tmp_path):
    write_infos(tmp_path / "data", 4)
    (tmp_path / "inference.yml").write_text(f"""
PreProcess:
  transform_ops:
  - ReadNuscenesData: {{dataset_root: data, load_interval: 2}}
  - {POINTS}
  - LoadPointsFromMultiSweeps: {{sweeps_num: "1"}}
""")
    config = ow.load_config(tmp_path / "inference.yml", root=tmp_path)
    batches = list(config.loader(workers=0))
    assert [batch.meta[0]["token"] for batch in batches] == ["val0", "val2"]
    assert batches[0].images is None
    for seed in range(8):
        assert config.pipeline(config.dataset()[0], seed)[0][0][-1, 3] == np.float32(0.05)


def test_the_inference_config(shared, tmp_path):
    root, file = shared / "data/nuscenes", shared / "configs/paddlex/BEVFusion_inference.yml"
    config = ow.load_config(file, root=root)
    (images, lidar2img, points), _ = config.pipeline(config.dataset()[0])
    (batch,) = config.loader(workers=0)
    assert images.shape == (6, 3, 448, 800)
    for ours, theirs in (
        (batch.images, images),
        (batch.lidar2img, lidar2img),
        (batch.points, points),
    ):
        assert_array_equal(ours[0], theirs)
    config.pipeline.save(tmp_path / "ours.yaml")
    assert ow.load_config(tmp_path / "ours.yaml").pipeline == config.pipeline


def test_the_training_config(shared):
    root, file = shared / "data/nuscenes", shared / "configs/paddlex/BEVFusion_train.yml"
    data = ow.load_config(file, split="val", root=root).dataset()
    (batch,) = ow.load_config(file).loader(data[[0, 0]], native=True, workers=0)
    assert batch["img"].shape == (2, 6, 3, 448, 800)
    assert batch["img_depth"].shape == (2, 6, 112, 200, 42)
    assert batch["gt_bboxes_3d"][0].shape == (len(batch["gt_labels_3d"][0]), 9)
    assert batch["gt_labels_3d"][0].min() == 0 and np.isfinite(batch["gt_bboxes_3d"][0]).all()
    assert np.abs(batch["points"][0][:, :2]).max() < 50
    assert (batch["points"][0] != batch["points"][1]).any()
    assert batch["img_metas"][0]["pad_shape"] == (448, 800, 3)


def test_boxes_of_a_camera_are_clipped_on_request():
    camera = ow.Sample(noise(*SIZE), boxes=[[-8, 0, 8, 8]], projection=SCENE.projections[0])
    for clip, left in (True, 0), (False, -4):
        step = {"ResizeImage": {"img_scale": 0.5, "bbox_clip_border": clip}}
        assert run(step, scene=ow.Scene(cameras={"a": camera})).cameras["a"].boxes[0, 0] == left


def test_later_steps_take_reordered_columns_for_the_axes():
    load = {"load_dim": 4, "use_dim": [2, 0, 1, -1], "shift_height": True}
    wanted = SCENE.points[:, [2, 0, 1, 3]]
    wanted = np.insert(wanted, 3, wanted[:, 2] - np.percentile(wanted[:, 2], 0.99), 1)
    assert_allclose(run({"LoadPointsFromFile": load}).points, wanted, atol=1e-4)

    scene = ow.Scene([[1, 9, 0, 0, 0], [9, 1, 0, 0, 0]])
    swapped = {"LoadPointsFromFile": {"load_dim": 5, "use_dim": [1, 0, 2, 3, 4]}}
    angles = {"LoadPointsFromMultiSweeps": {"point_cloud_angle_range": [0, 50]}}
    assert run(swapped, angles, scene=scene).points.tolist() == [[1, 9, 0, 0]]
    swapped = {"LoadPointsFromMultiSweeps": {"use_dim": [1, 0, -3]}}
    near = {"PointsRangeFilter": {"point_cloud_range": [0, 0, -1, 5, 10, 1]}}
    assert run(swapped, near, scene=scene).points.tolist() == [[1, 9, 0]]


def test_native_batches_have_every_key_and_no_setting_is_ignored(tmp_path):
    full = ow.read_dataset(write_infos(tmp_path))[0]
    keys = ["points", "gt_bboxes_3d", "gt_labels_3d", "sample_idx", "velocities"]

    def first(data=(full,), **settings):
        steps = [POINTS, "LoadAnnotations3D", {"SampleFilterByKey": {"keys": keys}}]
        document = {"train_dataset": {"transforms": steps, **settings}, "batch_size": len(data)}
        (tmp_path / "train.yml").write_text(yaml.safe_dump(document))
        return next(
            iter(ow.load_config(tmp_path / "train.yml").loader(data, native=True, workers=0))
        )

    batch = first(modality="lidar", with_velocity=False)
    assert batch.keys() == {*keys, "img_metas", "modality", "meta", "idx"}
    assert batch["modality"] == ["lidar"] and batch["gt_bboxes_3d"][0].shape[1] == 7
    assert batch["meta"][0].id == batch["meta"][0]["id"] == batch["sample_idx"][0] == "val0"
    data = [full.select([]), full]
    assert all(map(len, first(data)["gt_labels_3d"]))
    assert not all(map(len, first(data, filter_empty_gt=False)["gt_labels_3d"]))
    with pytest.raises(ow.TargetError, match="filter_empty_gt: false"):
        first(data[:1])
    with pytest.raises(ow.DataError, match="do not work"):
        first(drop_frames=True)
    with pytest.warns(UserWarning, match="'num_views', which has no effect"):
        first(num_views=3)
