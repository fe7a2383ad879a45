"""Whatever is done to a scene, its points, boxes and pixels stay on one another."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from streets import BOXES, SIZE, street

import onewarp as ow
from onewarp import boxes3d

MOVES = [
    ow.Affine3D((-180, 180), (0.8, 1.2), 1.0), ow.Affine3D(30, 1.1, (1, 0, 2), shift_first=True),
    ow.Flip3D("x", p=0.8), ow.Flip3D("y", p=0.8),
]  # fmt: skip
WARPS = [
    ow.HorizontalFlip(), ow.VerticalFlip(), ow.QuarterTurn(), ow.Resize((170, 350)),
    ow.Affine((-20, 20), (0.8, 1.3), (-0.1, 0.1), (-5, 5)), ow.Perspective(0.2),
    ow.RandomCrop((150, 260)), ow.Letterbox(300, 0), ow.CameraCrop((140, 260), (0.8, 1.1)),
    ow.Rescale((0.8, 1.2)), ow.OneOf([ow.Transpose(), ow.Flip3D()]), ow.Pad((3, 9, 0, 4)),
]  # fmt: skip
OTHERS = [ow.ShufflePoints(), ow.FilterRange((-20, -25, -1.5, 25, 20, 1.8))]
SOURCE = street(track=[0, 1, 2])
chains = st.lists(st.sampled_from(MOVES + WARPS + OTHERS), max_size=6)
seeds = st.integers(0, 2**32)


def lookup(image, pixels):
    """Bilinear values, and whether nothing near them is fill or edge."""
    x, y = (pixels - 0.5).T
    clear = (x > 4) & (y > 4) & (x < image.shape[1] - 6) & (y < image.shape[0] - 6)
    x, y = np.where(clear, x, 4), np.where(clear, y, 4)
    column, row = x.astype(int), y.astype(int)
    for down, across in np.ndindex(10, 10):
        clear &= image[row + down - 4, column + across - 4, 2] > 0.9999
    a, b = (x - column)[:, None], (y - row)[:, None]
    upper = image[row, column] * (1 - a) + image[row, column + 1] * a
    lower = image[row + 1, column] * (1 - a) + image[row + 1, column + 1] * a
    return upper * (1 - b) + lower * b, clear


@settings(max_examples=120)
@given(chains, seeds)
def test_points_stay_on_their_pixels_and_in_their_boxes(ops, seed):
    result = ow.Pipeline(ops)(SOURCE, seed)
    before = SOURCE.points[result.points[:, 3].astype(int)]
    assert_array_equal(
        boxes3d.contains(result.boxes, result.points), boxes3d.contains(BOXES[result.track], before)
    )
    for name, camera in result.cameras.items():
        was = boxes3d.project(SOURCE.cameras[name].projection, before)
        values, clear = lookup(
            camera.image, boxes3d.project(camera.projection, result.points)[:, :2]
        )
        clear &= was[:, 2] > 0.5
        assert clear.any() or len(ops) > 2
        assert_allclose(values[clear, :2] * SIZE[::-1], was[clear, :2], 0, 0.1)


@settings(max_examples=60)
@given(chains, seeds)
def test_predictions_go_back_and_velocities_follow(ops, seed):
    result = ow.Pipeline(ops)(SOURCE, seed)
    back = result.to_source(boxes=np.c_[result.boxes, result.velocities], labels=result.labels)
    assert_allclose(boxes3d.corners(back.boxes), boxes3d.corners(BOXES[result.track]), 0, 1e-9)
    assert_allclose(back.velocities, SOURCE.velocities[result.track], 0, 1e-9)
    assert_allclose(back.projections, SOURCE.projections)
    later = SOURCE.replace(boxes=BOXES + np.pad(SOURCE.velocities, ((0, 0), (0, 5))))
    later = later.select(result.track).transform(result.lidar_aug_matrix)
    assert_allclose(later.boxes[:, :2] - result.boxes[:, :2], result.velocities, 0, 1e-9)


@settings(max_examples=60)
@given(chains, chains, seeds)
def test_depth_maps_hold_real_depths_in_the_final_images(first, then, seed):
    first, then = ([op for op in ops if op not in OTHERS] for ops in (first, then))
    result = ow.Pipeline([*first, ow.DepthMaps((1, 25), 2), *then])(SOURCE, seed)
    for map, (name, camera) in zip(result.depth, result.cameras.items(), strict=True):
        depths = boxes3d.project(SOURCE.cameras[name].projection, SOURCE.points)[:, 2]
        u, v, w = boxes3d.project(camera.projection @ result.lidar_aug_matrix, SOURCE.points).T
        seen = (depths >= 1) & (depths < 25) & (w > 0) & (u >= 0) & (v >= 0)
        seen &= (u < camera.size[1]) & (v < camera.size[0])
        wanted = np.full(map.shape, np.inf)
        np.minimum.at(wanted, (v[seen].astype(int) // 2, u[seen].astype(int) // 2), depths[seen])
        assert_allclose(map, np.where(np.isinf(wanted), 0, wanted), 1e-6)


@settings(max_examples=40)
@given(st.lists(st.sampled_from(MOVES + OTHERS[1:]), max_size=6), seeds)
def test_one_pass_equals_step_by_step(ops, seed):
    scene, before = SOURCE, np.eye(4)
    for op, stage in ow.Pipeline(ops).stages(SOURCE, seed):
        step, before = stage.lidar_aug_matrix @ np.linalg.inv(before), stage.lidar_aug_matrix
        points = scene.points.astype(np.float64)
        points[:, :3] = points[:, :3] @ step[:3, :3].T + step[:3, 3]
        if isinstance(op, ow.FilterRange):
            inside = (points[:, :3] > op.bounds[:3]) & (points[:, :3] < op.bounds[3:])
            points = points[inside.all(1)]
        scene = ow.Scene(points)
        assert_allclose(stage.points, scene.points, 0, 1e-4)


def test_the_matrices_that_models_take_agree_with_the_projection():
    result = ow.Pipeline([*MOVES, ow.CameraCrop((100, 200), (0.7, 0.9))])(SOURCE, 3)
    assert_array_equal(result.lidar2img, SOURCE.projections)
    assert_allclose(
        result.intrinsics @ np.linalg.inv(result.camera2lidar), result.lidar2img, 0, 1e-9
    )
    assert_allclose(result.intrinsics[0, :3, :3], [[200, 0, 160], [0, 200, 90], [0, 0, 1]], 0, 1e-9)
    for n, projection in enumerate(result.projections):
        calibration = result.lidar2img[n] @ np.linalg.inv(result.lidar_aug_matrix)
        seen, image = boxes3d.project(calibration, result.points), result.img_aug_matrix[n]
        wanted = boxes3d.project(projection, result.points)
        assert_allclose(seen @ image[:3, :3].T + image[:3, 3], wanted, 1e-7, 1e-6)
    with pytest.raises(ow.TargetError, match="perspective"):
        ow.Perspective()(SOURCE).img_aug_matrix  # noqa: B018


def test_trap_17_camera_calibration():
    projection = [[500, 0, 320, 0], [0, 500, 240, 0], [0, 0, 1, 0]]
    camera = ow.Sample(np.zeros((480, 640, 3), np.uint8), projection=projection)
    scene = ow.Scene([[1, 0.5, 10]], cameras={"only": camera})
    steps = [ow.Resize((240, 320)), ow.Crop((20, 10, 300, 210)), ow.HorizontalFlip(p=1)]
    for count, pixel in (0, (370, 265)), (2, (165, 122.5)), (3, (115, 122.5)):
        result = ow.Pipeline(steps[:count])(scene)
        seen = boxes3d.project(result.cameras["only"].projection, result.points)
        assert_allclose(seen, [[*pixel, 10]], 0, 0.01)


@pytest.mark.parametrize(
    "op",
    [ow.Elastic(), ow.Lens(), ow.Mosaic(64), ow.MixUp(), ow.CutMix(), ow.Pad(20, mirror=True)],
    ids=repr,
)
def test_a_step_that_no_projection_survives_raises(op):
    with pytest.raises(ow.TargetError, match="projection"):
        op(SOURCE, pool=[SOURCE])


def test_each_camera_draws_for_itself_except_once_a_batch():
    flips = {tuple(ow.HorizontalFlip()(SOURCE, seed).img_aug_matrix[:, 0, 0]) for seed in range(40)}
    assert len(flips) == 4
    resize = ow.BatchResize(list(range(32, 200, 8)))
    for seed in range(5):
        scenes = [resize(SOURCE, seed, position=n, batch=0) for n in range(2)]
        assert len({camera.size for scene in scenes for camera in scene.cameras.values()}) == 1
