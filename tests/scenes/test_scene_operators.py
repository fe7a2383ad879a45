import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scenery import noise
from streets import BOXES, SIZE, cloud, street

import onewarp as ow
from onewarp import boxes3d
from onewarp.lidar.space import pose, similarity

RECIPES = ["bevfusion", "bevdet", "bevformer", "centerpoint"]
WIDE = (-50, -50, -5, 50, 50, 3)


def with_sweeps(count=3):
    sweeps = [(cloud(60, n), similarity(0.1, 1, (n, 0, 0)), n / 20) for n in range(1, count + 1)]
    return street(sweeps=sweeps)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"points": [[0, np.nan, 0]]}, "NaN or infinity in point 0"),
        ({"points": np.zeros((3, 500))}, "P x D"),
        ({"points": "scan.bin"}, "point_columns"),
        ({"boxes": BOXES[:, :6]}, "M x 7"),
        ({"boxes": -BOXES}, "negative size"),
        ({"labels": [0, 1]}, "one row an object"),
        ({"labels": [0, 1, 3]}, "past the 3"),
        ({"velocity": np.zeros((3, 2))}, "did you mean `velocities`"),
        ({"cameras": {"a": ow.Sample(noise())}}, "with a projection"),
        ({"sweeps": [(cloud(), similarity(shift=2).T, 0.1)]}, "transposed"),
    ],
)
def test_a_scene_checks_what_it_is_given(fields, message):
    with pytest.raises((ValueError, TypeError), match=message):
        street(**fields)


def test_a_scene_never_changes():
    points = cloud()
    scene = street(points=points)
    points[:] = scene.boxes[:] = 0
    scene.points[:] = 1
    assert_array_equal(scene.boxes, BOXES)
    assert_array_equal(pickle.loads(pickle.dumps(scene)).points, cloud())
    with pytest.raises(AttributeError, match="replace"):
        scene.boxes = BOXES
    with pytest.raises(ow.TargetError, match="stay boxes"):
        scene.transform(np.diag([1, 2, 1, 1]))
    with pytest.raises(ow.TargetError, match="takes a Scene"):
        ow.Flip3D(p=0)(ow.Sample(noise()))


@pytest.mark.parametrize("train", [True, False])
@pytest.mark.parametrize("name", RECIPES)
def test_recipes_run_are_saved_and_take_empty_scenes(name, train, tmp_path):
    pipe, scene = getattr(ow.recipes, name)(train), street(image=noise(*SIZE), labels=[0, -1, 2])
    scene = scene.replace(velocities=[[np.nan, np.nan], [0, 0], [1, 0]])
    pipe.save(tmp_path / "pipe.yaml")
    assert ow.load_config(tmp_path / "pipe.yaml").pipeline == pipe
    first, second = pipe(scene, 1), pipe(scene, 2)
    assert first.labels.tolist() == [0, 2] and first.velocities[0].tolist() == [0, 0]
    assert train or (first.projections == second.projections).all()
    assert (first.points is None) == (name in ("bevdet", "bevformer"))
    assert all(camera.image.dtype == np.float32 for camera in first.cameras.values())
    empty = pipe(ow.Scene(np.zeros((0, 4)), cameras=scene.cameras))
    assert empty.boxes.shape == (0, 7) and empty.labels.dtype == np.int64
    assert empty.voxels is None or empty.voxels.points.shape == (0, 10, 5)


MODELS = """car truck construction_vehicle bus trailer barrier motorcycle bicycle pedestrian
traffic_cone"""


@pytest.mark.parametrize("train", [True, False])
@pytest.mark.parametrize("name", ["bevfusion", "bevdet", "bevformer", "centerpoint"])
def test_nuscenes_recipes_number_classes_as_their_models_do(name, train):
    pipe, order = getattr(ow.recipes, name)(train), tuple(MODELS.split())
    names = sorted(order)
    labels = [names.index(name) for name in ("trailer", "barrier", "traffic_cone")]
    result = pipe(street(classes=names, labels=labels), seed=0)
    assert result.classes == order and result.labels.tolist() == [4, 5, 9]
    lyft = ("car", "truck", "bus", "emergency_vehicle", "other_vehicle", "animal")
    result = pipe(street(classes=lyft, labels=[2, 3, 5]), seed=0)
    assert result.classes == lyft and result.labels.tolist() == [2, 3, 5]


def test_recipes_repeat_a_scan_only_at_the_start_of_a_drive():
    pipe = ow.recipes.centerpoint(train=False)
    alone, first = pipe(street()).points, pipe(street(sweeps=[])).points
    assert len(alone) == len(np.unique(alone, axis=0)) and len(first) > 9 * len(alone)


def test_rigs_without_lidar_or_cameras():
    pipe = ow.Pipeline([ow.Flip3D(p=1), ow.Resize(32), ow.FilterRange(WIDE), ow.ShufflePoints()])
    assert pipe(street(points=None)).points is None
    assert pipe(street(cameras={})).projections.shape == (0, 4, 4)
    with pytest.raises(ow.TargetError, match=r"MergeSweeps.*only cameras"):
        ow.MergeSweeps()(street(points=None))
    with pytest.raises(ow.TargetError, match="did you mean 'back'"):
        ow.KeepSensors(["bakc"])(street())


def test_sweeps_keep_their_place_whenever_they_are_merged():
    move, merge, scene = ow.Affine3D(40, 1.2), ow.MergeSweeps(2, close=0), with_sweeps()
    points = merge(scene).points
    assert_allclose(np.unique(points[:, 4]), [0, 0.05, 0.1])
    assert_allclose(
        points[-60:, :3], boxes3d.transform(scene.sweeps[1].pose, cloud(60, 2)[:, :3]), 0, 1e-5
    )
    assert_allclose(merge(move(scene)).points, move(merge(scene)).points)
    assert merge(ow.FilterRange((40, 40, 0, 41, 41, 1))(scene)).points.shape == (120, 5)
    assert merge(ow.PointColumns((0, 1, 2))(scene)).points.shape == (3120, 4)
    assert ow.MergeSweeps(p=0)(scene).points.shape == (3000, 5)
    assert len(ow.MergeSweeps(2, close=0, pad=True)(street()).points) == 9000
    lags = {ow.MergeSweeps(1, random=True)(scene, seed).points[-1, 4] for seed in range(20)}
    assert len(lags) == 3


def test_flips_and_turns_follow_the_published_rules():
    x, y, *_, yaw = BOXES.T
    for op, wanted in [
        (ow.Flip3D("y", p=1), (x, -y, -yaw)),
        (ow.Flip3D("x", p=1), (-x, y, np.pi - yaw)),
        (ow.Affine3D(90), (-y, x, yaw + np.pi / 2)),
    ]:
        boxes = op(street()).boxes
        assert_allclose(boxes[:, :2].T, wanted[:2], 0, 1e-12)
        assert_allclose(boxes3d.wrapped(boxes[:, 6] - wanted[2]), 0, 0, 1e-12)


def test_ranges_are_strict_and_objects_go_by_their_center():
    points = [[0, 0.5, 0.5], [0.5, 0.5, 1], [0.5, 0.5, 0.5]]
    boxes = [[1, 0.5, 0.5, 1, 1, 1, 0], [0.5, 0.5, 9, 5, 5, 1, np.pi]]
    result = ow.FilterRange((0, 0, 0, 1, 1, 1))(ow.Scene(points, boxes=boxes, track=[7, 8]))
    assert result.points.tolist() == points[2:] and result.track.tolist() == [8]
    assert result.boxes[0, 6] == -np.pi


def test_classes_go_by_name():
    result = ow.FilterClasses(["pedestrian", "car"])(street(labels=[0, -1, 2]))
    assert result.labels.tolist() == [1, 0] and result.classes == ("pedestrian", "car")
    with pytest.raises(ow.TargetError, match="did you mean 'car'"):
        ow.FilterClasses(["Car"])(street())


def test_a_shuffle_is_even():
    scene, counts = ow.Scene(np.arange(12).reshape(4, 3)), {}
    for seed in range(1200):
        order = tuple(ow.ShufflePoints()(scene, seed).points[:, 0])
        counts[order] = counts.get(order, 0) + 1
    assert len(counts) == 24 and min(counts.values()) > 25
    merged = ow.MergeSweeps()(with_sweeps())
    shuffled = ow.ShufflePoints()(merged).points
    assert sorted(shuffled.tolist()) == sorted(merged.points.tolist())
    assert abs(np.flatnonzero(shuffled[:, 4]).mean() / len(shuffled) - 0.5) < 0.08


@given(st.integers(1, 5), st.integers(1, 400), st.sampled_from([0.7, 4.0]))
def test_voxels_equal_a_plain_loop(each, most, side):
    points, found = cloud(500, most), {}
    op = ow.Voxelize((side, side, 1), (-14, -28, -1, 28, 28, 2), each, most, "xyz")
    cells = np.floor((points[:, :3] - np.float32(op.bounds[:3])) / np.float32(op.size))
    for point, cell in zip(points.tolist(), map(tuple, cells), strict=True):
        if min(cell) >= 0 and np.less(cell, op.grid).all() and (cell in found or len(found) < most):
            found.setdefault(cell, []).append(point)
    voxels = op(ow.Scene(points)).voxels
    assert_array_equal(voxels.cells, list(found))
    assert voxels.counts.tolist() == [min(len(own), each) for own in found.values()]
    assert_array_equal(voxels.points, [(own + [[0] * 4] * each)[:each] for own in found.values()])


def test_the_test_crop_is_the_published_one():
    camera = ow.Sample(np.zeros((900, 1600, 3), np.uint8), projection=np.eye(4))
    matrix = ow.recipes.bevfusion(train=False)(
        ow.Scene(cloud(), cameras={"a": camera})
    ).img_aug_matrix
    assert_allclose(matrix[0, :2], [[0.48, 0, 0, -32], [0, 0.48, 0, -176]])


def test_a_users_operator_and_output():
    @dataclass(frozen=True)
    class Heights(ow.SceneOperator):
        def apply(self, scene, rng):
            return scene.with_output("heights", lambda final: final.boxes[:, 5])

    assert_allclose(
        ow.Pipeline([Heights(), ow.Affine3D(scale=2)])(street()).heights, 2 * BOXES[:, 5]
    )


@given(st.integers(0, 999))
def test_box_conventions_go_there_and_back(seed):
    rng = np.random.default_rng(seed)
    boxes, frame = (
        rng.uniform(0.1, 3, (4, 7)),
        pose(boxes3d.rotations(rng.normal(size=4)), (1, 2, 3)),
    )
    for name in "bottom", "legacy", "legacy-bottom":
        assert_allclose(boxes3d.convert(boxes3d.convert(boxes, "standard", name), name), boxes)
    assert_allclose(boxes3d.from_kitti(boxes3d.to_kitti(boxes, frame), frame), boxes)
    assert_allclose(
        boxes3d.from_nuscenes(*boxes3d.to_nuscenes(boxes, frame), np.linalg.inv(frame)), boxes
    )


@given(st.integers(0, 999))
def test_footprints_overlap_as_opencv_says(seed):
    cv2 = pytest.importorskip("cv2")
    boxes = np.random.default_rng(seed).uniform(0.2, 5, (6, 7))
    rects = [((x, y), (a, b), np.degrees(yaw)) for x, y, _, a, b, _, yaw in boxes.tolist()]
    wanted = [[cv2.rotatedRectangleIntersection(a, b)[0] > 0 for b in rects] for a in rects]
    assert_array_equal(boxes3d.overlapping(boxes, boxes), wanted)


@pytest.fixture
def database(tmp_path):
    scenes = [street(n).transform(similarity(0.7 * n)) for n in range(1, 9)]
    assert ow.build_object_database(scenes, tmp_path / "objects") == 24
    return tmp_path / "objects", scenes


def test_pasted_objects_bring_their_points_and_clear_their_place(database):
    (folder, sources), scene = database, street()
    paste = ow.PasteObjects(folder, {"car": 6, "truck": 5, "pedestrian": 1})
    for seed in range(6):
        result = paste(scene, seed)
        assert len(result.boxes) > 6 and (np.bincount(result.labels) <= [6, 5, 1]).all()
        assert_array_equal(
            boxes3d.overlapping(result.boxes, result.boxes), np.eye(len(result.boxes))
        )
        inside = boxes3d.contains(result.boxes, result.points)
        for row, (box, label) in enumerate(zip(result.boxes, result.labels, strict=True)):
            source = next(s for s in [scene, *sources] if np.allclose(s.boxes[label], box))
            own = source.points[boxes3d.contains([box], source.points)[0]]
            assert_allclose(result.points[inside[row]], own, 0, 1e-5)
            assert_allclose(result.velocities[row], source.velocities[label])
        outside = ~boxes3d.contains(result.boxes[3:], scene.points).any(0)
        assert_array_equal(result.points[-outside.sum() :], scene.points[outside])
        moved = ow.Affine3D(77, 1.1)(result)
        assert_array_equal(boxes3d.contains(moved.boxes, moved.points), inside)
        assert_array_equal(ow.DepthMaps()(result).depth, ow.DepthMaps()(scene).depth)


def test_pasting_refuses_what_it_cannot_fill(database):
    paste = ow.PasteObjects(database[0], {"car": 6})
    with pytest.raises(ow.TargetError, match="track"):
        paste(street(track=[1, 2, 3]))
    with pytest.raises(ow.TargetError, match="5 columns"):
        paste(ow.MergeSweeps()(street()))
    with pytest.raises(FileExistsError):
        ow.build_object_database([], database[0])
    with pytest.raises(ow.DataError, match="no database"):
        ow.PasteObjects(database[0].parent, {"car": 6})(street())
    assert len(ow.PasteObjects(database[0], {"car": 6}, min_points=9999)(street()).boxes) == 3


def test_pasting_from_mmdetection3ds_database(shared):
    scene = ow.read_dataset(shared / "data/kitti")[0]
    file = shared / "data/kitti/kitti_dbinfos_train.pkl"
    with pytest.raises(ow.DataError, match="convention"):
        ow.PasteObjects(file, {"Pedestrian": 1})(scene)
    result = ow.PasteObjects(file, {"Pedestrian": 1}, convention="standard")(scene)
    assert result.classes[result.labels[-1]] == "Pedestrian"
    assert boxes3d.contains(result.boxes[-1:], result.points).sum() == 377
    pillars = ow.recipes.pointpillars()(scene)
    assert pillars.voxels.points.shape[1:] == (32, 4) and not pillars.voxels.cells[:, 0].any()
