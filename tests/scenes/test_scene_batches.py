"""Scenes through the loader and the command line."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from streets import BOXES, edit_infos, street, write_infos
from typer.testing import CliRunner

import onewarp as ow
from onewarp.cli.app import app

BOUNDS = (-40, -40, -3, 40, 40, 3)
PIPE = ow.Pipeline([
    ow.MergeSweeps(), ow.CameraCrop((64, 128)), ow.Affine3D((-40, 40), (0.9, 1.1), 0.3),
    ow.Flip3D(), ow.FilterRange(BOUNDS), ow.ShufflePoints(), ow.Normalize(),
    ow.DepthMaps(stride=4), ow.Voxelize((2, 2, 6), BOUNDS, 3),
])  # fmt: skip


@pytest.fixture
def data(tmp_path):
    return ow.read_dataset(write_infos(tmp_path, 6))


def contents(batches):
    return [
        [
            array.tobytes()
            for array in (b.images, b.depth, b.projections, *b.voxels, *b.points, *b.boxes)
        ]
        for b in batches
    ]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def test_a_batch_is_its_scenes(data):
    batch = next(iter(ow.Loader(data, PIPE, batch_size=3, shuffle=False, workers=0)))
    assert batch.images.shape == (3, 1, 3, 64, 128) and batch.depth.shape == (3, 1, 16, 32)
    assert batch.boxes[0].dtype == batch.img_aug_matrix.dtype == np.float32
    for n, own in enumerate(batch):
        scene, rows = PIPE(data[n], 0, position=n), batch.voxels.cells[:, 0] == n
        assert_allclose(batch.images[n, 0].transpose(1, 2, 0), scene.cameras["CAM_FRONT"].image)
        assert_array_equal(batch.voxels.points[rows], scene.voxels.points)
        assert_array_equal(own.voxels.cells, scene.voxels.cells)
        for name in "points", "boxes", "labels", "depth", "projections", "lidar_aug_matrix":
            assert_allclose(getattr(batch, name)[n], getattr(scene, name), 1e-6)
            assert_allclose(getattr(own, name), getattr(scene, name), 1e-6)
        back = own.to_source(boxes=batch.boxes[n], scores=[0.1, 0.2, 0.3])
        assert_allclose(ow.boxes3d.corners(back.boxes), ow.boxes3d.corners(BOXES), 0, 1e-4)
        assert back.cameras["CAM_FRONT"].size == (180, 320)
    assert batch.draw().width > 400


def test_workers_and_restores_change_no_bit(data):
    loader = ow.Loader(data, PIPE, batch_size=2, seed=3, workers=0)
    batches = iter(loader)
    first, state = next(batches), loader.state_dict()
    wanted = contents([first, *batches, *loader])
    with ow.Loader(data, PIPE, batch_size=2, seed=3, workers=2) as other:
        assert contents([*other, *other]) == wanted
        other.load_state_dict(state)
        assert contents([*other, *other]) == wanted[1:]


def test_a_bad_sweep_is_raised_or_skipped(data, tmp_path):
    (tmp_path / "sweeps/LIDAR_TOP/4-1.bin").write_bytes(b"123")
    with (
        ow.Loader(data, PIPE, batch_size=2, workers=1) as loader,
        pytest.raises(ow.DataError, match="4-1"),
    ):
        list(loader)
    loader = ow.Loader(data, PIPE, batch_size=2, workers=0, on_error="skip")
    with pytest.warns(ow.DataWarning, match="4-1"):
        indices = [batch.indices.tolist() for batch in loader]
    assert np.shape(indices) == (3, 2) and 4 not in np.ravel(indices)


def test_rigs_in_a_batch():
    lidar, cameras = street(cameras={}), street(points=None)
    assert next(iter(ow.Loader([lidar] * 2, batch_size=2, workers=0))).images is None
    batch = next(iter(ow.Loader([cameras] * 2, batch_size=2, workers=0)))
    assert batch.points is None and batch.images.shape == (2, 2, 3, 180, 320)
    with pytest.raises(ow.DataError, match="same in each"):
        list(ow.Loader([cameras, ow.KeepSensors(["back"])(cameras)], batch_size=2, workers=0))


@pytest.mark.slow
def test_tensors(data):
    torch = pytest.importorskip("torch")
    from onewarp.adapters.pytorch import Transformed, collate

    ours = next(iter(ow.Loader(data, PIPE, batch_size=2, workers=0))).to("cpu")
    theirs = next(iter(torch.utils.data.DataLoader(Transformed(data, PIPE), 2, collate_fn=collate)))
    for batch in ours, theirs:
        fields = batch.images, batch.points[0], batch.labels[1], batch.intrinsics, *batch.voxels
        assert all(isinstance(field, torch.Tensor) for field in fields)
        assert batch[1].points.shape == batch.points[1].shape


@pytest.mark.slow
def test_the_demo_is_a_sound_dataset(tmp_path):
    done = run("demo", tmp_path, "--3d", "--count", 2, "--seconds", 0, "--workers", 0)
    assert done.exit_code == 0 and Image.open(tmp_path / "preview.jpg").width > 1000
    assert run("check", tmp_path).exit_code == 0
    scene = ow.read_dataset(tmp_path)[0]
    inside = ow.boxes3d.contains(scene.boxes, scene.points).sum(1)
    assert (inside >= scene.num_lidar_pts).all() and scene.num_lidar_pts.sum() > 1000
    assert np.nanmax(np.hypot(*scene.velocities.T)) == pytest.approx(8)
    assert "3D scenes" in run("stats", tmp_path, "-o", tmp_path / "stats.html").output


def test_check_finds_missing_files_and_implausible_calibration(tmp_path):
    def spoil(infos):
        cameras = [info["cams"]["CAM_FRONT"] for info in infos]
        cameras[0]["cam_intrinsic"] = np.diag([4, 4, 1]) @ cameras[0]["cam_intrinsic"]
        cameras[1]["sensor2lidar_translation"] = cameras[1]["sensor2lidar_translation"] * 1000
        cameras[2]["sensor2lidar_rotation"] = cameras[2]["sensor2lidar_rotation"].T
        infos[3]["sweeps"][0]["timestamp"] /= 1e6
        infos[3]["sweeps"][1]["sensor2lidar_translation"] += 90
        infos[4]["cams"] = {}

    path = write_infos(tmp_path, 6)
    assert run("check", path).exit_code == 0
    (
        (tmp_path / "samples/CAM_FRONT/0.jpg").unlink(),
        (tmp_path / "sweeps/LIDAR_TOP/0-1.bin").unlink(),
    )
    done = run("check", edit_infos(path, spoil), "--json")
    assert done.exit_code == 1
    assert json.loads(done.stdout)["counts"] == {
        "points": 1,
        "image": 1,
        "sensor": 1,
        "calibration": 4,
    }
    for words in "principal point", "in meters", "transposed", "m away":
        assert words in done.stdout
