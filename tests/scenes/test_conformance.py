"""Results recorded from PaddleX, the nuScenes devkit, MMDetection3D and a KITTI viewer."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import onewarp as ow
from onewarp import boxes3d
from onewarp.lidar.space import similarity

ORDER = [
    f"CAM_{side}"
    for side in ["FRONT_LEFT", "FRONT", "FRONT_RIGHT", "BACK_RIGHT", "BACK", "BACK_LEFT"]
]
CASES = [
    "shipped", "points_xyz", "points_height", "points_kitti", "sweeps_nearest", "sweeps_padded",
    "sweeps_none", "sweeps_angle", "sweeps_real", "load", "resize_factor", "resize_float",
    "resize_boxes",
]  # fmt: skip
KEYFRAME = ["v1.0-mini", "nuscenes_infos_val.pkl", "infos_new.pkl", "infos_new_sweeps.pkl", "."]


@pytest.fixture(scope="module")
def expected(shared):
    return dict(np.load(shared / "conformance/bev/expected.npz"))


@pytest.fixture(scope="module")
def book(shared):
    return json.loads((shared / "conformance/bev/cases.json").read_text())


def nuscenes(shared, name="v1.0-mini"):
    return ow.read_dataset(shared / "data/nuscenes" / name)[0]


def assert_same_boxes(boxes, wanted, tolerance=1e-5):
    assert_allclose(boxes[:, :6], wanted[:, :6], 0, tolerance)
    assert_allclose(boxes3d.wrapped(boxes[:, 6] - wanted[:, 6]), 0, 0, tolerance)


def assert_same_points(points, expected, group, stride):
    assert points.dtype == np.float32
    assert_array_equal(points.shape, expected[f"{group}/points_shape"])
    assert_allclose(points[::stride], expected[f"{group}/points"], 0, 1e-5)
    assert_allclose(points.sum(0, np.float64), expected[f"{group}/points_sum"], 0, 0.05)


def test_every_recorded_case_is_listed(book):
    assert set(book["cases"]) == set(CASES)


@pytest.mark.parametrize("name", CASES)
def test_paddlex_processors(shared, book, expected, name):
    case = book["cases"][name]
    wanted = {k.partition("/")[2]: v for k, v in expected.items() if k.startswith(f"{name}/")}
    scene = ow.read_dataset(shared / "data" / case["info"])[case["record"]]
    if case.get("no_sweeps"):
        scene = ow.Scene(scene.path, point_columns=5)
    if "points_file" in case:
        scene = ow.Scene(shared / "data" / case["points_file"], point_columns=4)
    if "boxes" in case:
        cameras = {
            name: ow.Sample(camera.path, boxes=case["boxes"], projection=camera.projection)
            for name, camera in scene.cameras.items()
        }
        scene = ow.Scene(cameras=cameras)
    steps = [step for step in case["steps"] if "GetInferInput" not in step]
    result = ow.translate("paddlex", steps)(scene)
    if len(steps) < len(case["steps"]):
        (images, lidar2img, points), meta = ow.translate("paddlex", case["steps"])(scene)
        assert_allclose(lidar2img, wanted.pop("lidar2img"), 1e-6, 1e-6)
        assert images.dtype == lidar2img.dtype == np.float32
        assert meta["sample_id"] == scene.meta["token"] and meta["input_lidar_path"] == scene.path
        assert meta["input_img_paths"] == [scene.cameras[name].path for name in ORDER]
        images = np.moveaxis(images, 1, -1)
        wanted["img"] = np.moveaxis(wanted["img"], 1, -1)
        wanted["img_shape"] = wanted["img_shape"][[0, 2, 3, 1]]
    else:
        points = result.points
        images = "img" in wanted and np.stack([camera.image for camera in result.cameras.values()])
    if "points" in wanted:
        assert_same_points(points, expected, name, case["point_stride"])
    if "img" in wanted:
        level, stride = 1 / result.meta["img_norm_cfg"]["std"].min(), case["pixel_stride"]
        assert list(result.cameras) == ORDER
        assert_array_equal(images.shape, wanted["img_shape"])
        assert images.dtype == wanted["img"].dtype
        images = images.astype(np.float64)
        assert_allclose(images[:, ::stride, ::stride], wanted["img"], 0, level * 1.0001)
        assert_allclose(images.mean((1, 2)), wanted["img_mean"], 0, 0.1 * level)
        assert_allclose(images[:, -1, -1], wanted["img_last"], 0, level)
    if "scale_factor" in wanted:
        assert_array_equal(result.meta["img_shape"], wanted["resized_shape"])
        assert_allclose(result.meta["scale_factor"], wanted["scale_factor"], 0, 1e-7)
    if "boxes" in wanted:
        assert_allclose(result.cameras["CAM_BACK"].boxes, wanted["boxes"], 0, 1e-3)


@pytest.mark.parametrize(
    ("file", "key"),
    [("nuscenes_infos_val.pkl", "lidar2img"), ("excerpt/infos_old.pkl", "excerpt_lidar2img")],
)
def test_paddlex_reader(shared, expected, file, key):
    scene = ow.translate("paddlex", ["ReadNuscenesData"])(nuscenes(shared, file))
    assert_allclose(scene.projections, expected[f"reader/{key}"], 1e-9, 1e-9)


@pytest.mark.parametrize("source", KEYFRAME)
def test_every_format_gives_the_devkits_boxes(shared, expected, source):
    scene = nuscenes(shared, source)
    assert_same_boxes(scene.boxes, expected["devkit/boxes"])
    assert_allclose(boxes3d.corners(scene.boxes), expected["devkit/corners"], 0, 1e-5)
    inside = boxes3d.contains(scene.boxes, scene.points).sum(1)
    assert_array_equal(inside, expected["devkit/points_in_box"])
    names = [scene.classes[label] if label >= 0 else None for label in scene.labels]
    assert [names.count(name) for name in ("pedestrian", "barrier", "car", None)] == [30, 22, 8, 1]
    for name in ORDER:
        u, v, depth = (seen := boxes3d.project(scene.cameras[name].projection, scene.points)).T
        seen = seen[(depth > 1) & (u > 1) & (u < 1599) & (v > 1) & (v < 899)]
        assert len(seen) == expected[f"devkit/{name}_count"]
        assert_allclose(seen[::7], expected[f"devkit/{name}_points"], 0, 0.1)
        assert scene.cameras[name].size == (900, 1600)


@pytest.mark.parametrize("source", KEYFRAME[:2])
def test_corners_in_each_camera(shared, expected, source):
    scene = nuscenes(shared, source)
    corners = boxes3d.corners(scene.boxes)
    seen = np.array([boxes3d.project(scene.cameras[name].projection, corners) for name in ORDER])
    (u, v, depth), wanted = np.moveaxis(seen, -1, 0), expected["devkit/corner_pixels"]
    assert_allclose(seen[depth > 0.1], wanted[depth > 0.1], 0, 1e-5)
    inside = (depth > 1) & (u > 0) & (u < 1600) & (v > 0) & (v < 900)
    assert_array_equal((depth > 0.1).all(2) & inside.any(2), expected["devkit/visible"])


def test_velocities_from_neighboring_annotations(shared, expected):
    scene = nuscenes(shared, "v1.0-pair")
    turn = (scene.meta["ego2global"] @ scene.meta["lidar2ego"])[:3, :3]
    wanted = (expected["devkit/velocity_global"] * [1, 1, 0]) @ turn
    assert np.isnan(wanted).any(1).sum() == 2
    assert_allclose(scene.velocities, wanted[:, :2], 0, 1e-5)


@pytest.mark.parametrize("source", ["v1.0-mini", "nuscenes_infos_val.pkl", "infos_new_sweeps.pkl"])
def test_the_devkits_merge(shared, book, expected, source):
    merge = ow.MergeSweeps(book["multisweep"]["nsweeps"] - 1, thin_keyframe=True)
    points = merge(nuscenes(shared, source)).points
    assert_same_points(points, expected, "multisweep", book["multisweep"]["point_stride"])


def test_turn_scale_and_shift(shared, book, expected):
    scene = nuscenes(shared, "nuscenes_infos_val.pkl").transform(similarity(**book["turn"]))
    assert_same_boxes(scene.boxes, expected["turn/boxes"])
    assert_allclose(scene.velocities, expected["turn/boxes"][:, 7:], 0, 1e-5)
    assert_allclose(boxes3d.corners(scene.boxes), expected["turn/corners"], 0, 1e-5)


def test_voxels(shared, book, expected):
    size, bounds, each, most = book["voxels"].values()
    voxels = ow.Voxelize(size, bounds, each, most)(nuscenes(shared)).voxels
    assert_array_equal(voxels.cells, expected["voxels/coords"])
    assert_array_equal(voxels.counts, expected["voxels/counts"])
    assert_allclose(voxels.points.sum(1, np.float64)[::7], expected["voxels/sums"], 1e-9)


@pytest.mark.parametrize(("index", "frame"), [(0, "000001"), (1, "000008")])
def test_kitti(shared, expected, index, frame):
    scene, group = ow.read_dataset(shared / "data/kitti")[index], f"kitti_{frame}"
    projection, to_camera = scene.cameras["CAM2"].projection, scene.meta["lidar2rect"]
    seen = boxes3d.project(projection, scene.points)
    seen[:, 2] = scene.points[:, :3] @ to_camera[2, :3] + to_camera[2, 3]
    assert_allclose(seen[::101], expected[f"{group}/pixels"], 1e-6, 1e-6)
    u, v, z = seen.T
    assert ((z > 0) & (u >= 0) & (u < 1242) & (v >= 0) & (v < 375)).sum() == expected[
        f"{group}/in_image"
    ]
    assert len(ow.FilterView()(ow.Flip3D(p=1)(scene)).points) == expected[f"{group}/in_image"]
    x, y, z, length, height, width, angle = boxes3d.to_kitti(scene.boxes, to_camera).T[..., None]
    along, across = length / 2 * [1, 1, -1, -1], width / 2 * [1, -1, -1, 1]
    along, across, cos, sin = np.tile(along, 2), np.tile(across, 2), np.cos(angle), np.sin(angle)
    up = y - height * np.repeat([0, 1], 4)
    corners = np.stack([x + along * cos + across * sin, up, z - along * sin + across * cos], -1)
    assert_allclose(corners, expected[f"{group}/corners_camera"], 1e-6, 1e-6)
    corners = (corners - to_camera[:3, 3]) @ np.linalg.inv(to_camera[:3, :3]).T
    assert_allclose(corners, expected[f"{group}/corners_lidar"], 0, 1e-4)
    pixels = boxes3d.project(projection, corners)[..., :2]
    assert_allclose(pixels, expected[f"{group}/corner_pixels"], 1e-6, 1e-6)


@pytest.mark.parametrize("source", [".", "infos_old_000008.pkl", "infos_new_000008.pkl"])
def test_kitti_boxes_hold_the_recorded_points(shared, source):
    scene = ow.read_dataset(shared / "data/kitti" / source)[-1]
    inside = boxes3d.contains(scene.boxes, scene.points).sum(1)
    assert inside.tolist() == [1325, 1900, 881, 659, 55, 162]
    assert [scene.classes[label] for label in scene.labels] == ["Car"] * 6
    assert scene.difficulty.tolist()[:3] == [-1, 1, -1]
    assert scene.cameras["CAM2"].image.shape == (375, 1242, 3)
