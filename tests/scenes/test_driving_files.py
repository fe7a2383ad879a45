"""Readers of driving datasets, and what they do with bad files."""

import codecs
import collections
import contextlib
import io
import json
import os
import pickle
import shutil
import tarfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from streets import BOXES, cloud, edit_infos, write_infos

import onewarp as ow
from onewarp.lidar.datasets.picklefile import read_pickle

CALIB = """P2: 200 0 160 4 0 200 90 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 0 1 0 0 0
"""
LABELS = """Car 0.00 0 0 10 10 90 80 1.5 1.8 4.0 -2 1 10 0
DontCare -1 -1 -10 5 5 9 9 -1 -1 -1 -1000 -1000 -1000 -10
"""


class Calls:
    def __init__(self, *reduced):
        self.reduced = reduced

    def __reduce__(self):
        return self.reduced


def kitti(folder, calib=CALIB, labels=LABELS):
    for part, name, content in [
        ("calib", "txt", calib.encode()),
        ("label_2", "txt", labels.encode()),
        ("velodyne", "bin", cloud(9).tobytes()),
    ]:
        (folder / "training" / part).mkdir(parents=True, exist_ok=True)
        for frame in "000000", "000001":
            (folder / "training" / part / f"{frame}.{name}").write_bytes(content)
    return folder


@pytest.mark.parametrize("protocol", [0, 2, 4, 5])
@pytest.mark.parametrize("legacy", [True, False])
def test_cars_show_the_convention(tmp_path, legacy, protocol):
    data = ow.read_dataset(write_infos(tmp_path, legacy=legacy, protocol=protocol))
    assert [scene.meta["token"] for scene in data] == ["val0", "val1"]
    assert_allclose(data[0].boxes, BOXES)
    assert [data.classes[label] for label in data[0].labels] == ["car", "truck", "pedestrian"]
    assert data[1].cameras["CAM_FRONT"].image.shape == (180, 320, 3)
    assert (
        pickle.loads(pickle.dumps(data)).fingerprint == data.fingerprint != data[::-1].fingerprint
    )


def test_without_cars_the_caller_is_asked(tmp_path):
    path = write_infos(tmp_path, names=("bus", "truck"))
    with pytest.raises(ow.DataError, match="convention='legacy'"):
        ow.read_dataset(path)
    assert_allclose(ow.read_dataset(path, convention="legacy")[0].boxes, BOXES[:2])
    with pytest.warns(ow.DataWarning, match="wider than long"):
        ow.read_dataset(write_infos(tmp_path), convention="standard")
    assert ow.read_dataset(write_infos(tmp_path, names=()))[0].boxes.shape == (0, 7)


def test_scene_datasets_are_rearranged_as_others_are(tmp_path):
    def names(data):
        return [[scene.classes[label] for label in scene.labels] for scene in data]

    data = ow.read_dataset(write_infos(tmp_path, 4))
    cars = data.filter(classes="car")
    assert names(cars) == [["car"]] * 4 and cars[0].boxes.shape == (1, 7)
    assert not len(data.filter(classes="bus", empty=False))
    assert len(data.filter(lambda scene: scene.meta["token"] == data[2].meta["token"])) == 1
    train, val = data.split(0.75)
    assert sorted(s.meta["token"] for s in val + train) == sorted(s.meta["token"] for s in data)
    vehicles = data[:1].remap({"car": "vehicle", "truck": "vehicle", "pedestrian": None})
    both = pickle.loads(pickle.dumps(vehicles + cars[:1] + data[:1]))
    assert names(both) == [["vehicle"] * 2, ["car"], ["car", "truck", "pedestrian"]]
    assert both.counts.tolist() == [2, 1, 3] and both.classes[0] == "vehicle"
    with pytest.raises(TypeError, match="cannot be joined"):
        data.join(ow.from_rows([{"image": np.zeros((4, 4, 3), np.uint8)}]))


def test_kitti_is_read_from_a_zip(tmp_path):
    kitti(tmp_path / "in/kitti")
    scene = ow.read_scenes(shutil.make_archive(tmp_path / "all", "zip", tmp_path / "in"))[0]
    assert_array_equal(scene.points, cloud(9))
    assert_array_equal(scene.boxes, ow.read_scenes(tmp_path / "in/kitti")[0].boxes)


def test_kitti_has_no_sweeps_to_stand_in_for(tmp_path):
    kitti(tmp_path)
    assert len(ow.recipes.centerpoint(train=False)(ow.read_dataset(tmp_path)[0]).points) == 9


def test_splits_and_classes(tmp_path):
    write_infos(tmp_path), write_infos(tmp_path, 3, split="train")
    with pytest.raises(ow.DataError, match="several splits"):
        ow.read_dataset(tmp_path)
    assert [len(ow.read_dataset(tmp_path, split=s)) for s in ("train", "val", "all")] == [3, 2, 5]
    data = ow.read_dataset(tmp_path, split="val", classes=["pedestrian", "car"])
    assert data[0].labels.tolist() == [1, -1, 0]
    assert ow.Mixture([ow.read_dataset(tmp_path, split="val"), data])[2].labels.tolist() == [
        0,
        -1,
        7,
    ]


def test_bad_records_and_boxes_are_named(tmp_path):
    path = edit_infos(write_infos(tmp_path), lambda infos: infos[0]["gt_boxes"][1].fill(np.nan))
    with pytest.warns(ow.DataWarning, match="object 1 of sample val1"):
        data = ow.read_dataset(path)
    assert data[1].labels.tolist() == [0, 7] and len(data[1].velocities) == 2
    edit_infos(path, lambda infos: infos[1]["cams"]["CAM_FRONT"].pop("cam_intrinsic"))
    with pytest.raises(ow.DataError, match="record 1: 'cam_intrinsic' is missing"):
        ow.read_dataset(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (bytes(24), "24 bytes.*5 float32"),
        (b"", "0 bytes"),
        (np.float32([[0] * 5, [1, np.nan, 0, 0, 0]]).tobytes(), "NaN or infinity in point 1"),
        (None, "does not exist"),
    ],
)
def test_a_bad_point_file_is_named(tmp_path, content, message):
    scene, file = ow.read_dataset(write_infos(tmp_path))[0], tmp_path / "sweeps/LIDAR_TOP/0-2.bin"
    file.unlink() if content is None else file.write_bytes(content)
    assert len(scene.points) == 600
    with pytest.raises(ow.DataError, match=f"0-2.bin.*{message}"):
        ow.MergeSweeps()(scene).points  # noqa: B018


def test_a_missing_camera_is_named_when_it_is_drawn(tmp_path):
    data = ow.read_dataset(write_infos(tmp_path))
    (tmp_path / "samples/CAM_FRONT/0.jpg").unlink()
    assert len(ow.recipes.centerpoint()(data[0]).voxels.counts)
    with pytest.raises(ow.DataError, match=r"0\.jpg does not exist"):
        ow.recipes.bevfusion()(data[0]).cameras["CAM_FRONT"].image  # noqa: B018


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_runs_nothing(tmp_path, protocol):
    call, path = Calls(os.mkdir, (str(tmp_path / "made"),)), tmp_path / "a_infos_val.pkl"
    rebuild, start, _ = np.zeros(1).__reduce__()
    for value, message in [
        (call, "names '.*mkdir'"),
        (collections.OrderedDict(), "collections.OrderedDict"),
        (np.array([call]), "objects"),
        (np.zeros(2, "i4,f4"), "records"),
        (Calls(np.ndarray, ((2**40,),)), "not callable"),
        (Calls(rebuild, start, (1, (2**27, 2**9), np.dtype("f8"), False, b"1")), "only 1 bytes"),
    ]:
        path.write_bytes(pickle.dumps({"infos": [value]}, protocol))
        with pytest.raises(ow.DataError, match=rf"a_infos_val.pkl is refused.*{message}"):
            ow.read_dataset(path)
    assert not (tmp_path / "made").exists()


def test_a_small_pickle_cannot_ask_for_much(tmp_path):
    text = "x" * 10_000
    for content, message in [
        (b"\x80\x05\x96" + (2**35).to_bytes(8, "little") + b".", "cut off"),
        (b"\x80\x04\x8e" + (2**45).to_bytes(8, "little") + b".", "cut off"),
        (b"\x80\x02})" + b"\x85" * 200_000 + b"Ns.", "nested"),
        (b"\x80\x02})" + b"2\x86" * 80 + b"Ns.", "nested"),
        (pickle.dumps([Calls(codecs.encode, (text, "latin1")) for _ in range(99)]), "memory"),
    ]:
        with pytest.raises(ow.DataError, match=message):
            read_pickle(content, "file")
    assert read_pickle(b"\x80\x02Nr\xff\xff\xff\x7f.", "file") is None  # a far memo index

    def repeat(infos):
        infos[0]["sweeps"] *= 200
        infos *= 2000

    with pytest.raises(ow.DataError, match="repeats"):
        ow.read_dataset(edit_infos(write_infos(tmp_path), repeat))


def test_arrays_come_out_of_a_pickle_as_they_went_in():
    arrays = [np.eye(3)[::-1].T, np.zeros((0, 7)), np.array(["é", "bc"]), np.arange(3, dtype=">i2")]
    for protocol in range(6):
        *read, number, word = read_pickle(
            pickle.dumps([*arrays, np.int32(4), np.str_("")], protocol), ""
        )
        assert [a.tolist() for a in read] == [a.tolist() for a in arrays]
        assert (number, word) == (4, "")


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 255)), min_size=1, max_size=3))
def test_a_damaged_pickle_is_read_or_refused(tmp_path_factory, changes):
    path = write_infos(tmp_path_factory.getbasetemp() / "damaged", 1, protocol=4)
    content = bytearray(path.read_bytes())
    for at, value in changes:
        content[at % len(content)] = value
    path.write_bytes(content)
    with contextlib.suppress(ow.DataError, ow.DataWarning):
        assert all(np.isfinite(scene.boxes).all() for scene in ow.read_dataset(path, strict=True))


def packed(tmp_path, extra=None, mode="w"):
    write_infos(tmp_path / "in/demo")
    with tarfile.open(tmp_path / "demo.tar", mode) as tar:
        tar.add(tmp_path / "in/demo", "./demo")
        if extra:
            tar.addfile(extra, io.BytesIO())
    return tmp_path / "demo.tar"


def test_a_tar_is_read_in_place(tmp_path):
    tar, merge = packed(tmp_path), ow.MergeSweeps()
    plain = merge(ow.read_dataset(tmp_path / "in/demo")[1])
    points, image = plain.points, plain.cameras["CAM_FRONT"].image
    shutil.rmtree(tmp_path / "in")
    scene = merge(ow.read_dataset(tar)[1])
    assert_array_equal(scene.points, points)
    assert_array_equal(scene.cameras["CAM_FRONT"].image, image)
    assert os.listdir(tmp_path) == ["demo.tar"]
    assert_array_equal(merge(ow.read_dataset(packed(tmp_path, mode="w:gz"))[1]).points, points)


@pytest.mark.parametrize(
    ("name", "link"), [("../out", ""), ("/out", ""), ("a/../../out", ""), ("a/link", "../../out")]
)
def test_a_tar_member_may_not_leave_its_folder(tmp_path, name, link):
    member = tarfile.TarInfo(name)
    member.type, member.linkname = tarfile.SYMTYPE if link else tarfile.REGTYPE, link
    with pytest.raises(ow.DataError, match="leads outside"):
        ow.read_dataset(packed(tmp_path, member))


@pytest.mark.parametrize(
    "typed",
    [str, str.lower, lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n").replace(" ", "\t")],
)
def test_kitti_as_people_save_it(tmp_path, typed):
    data = ow.read_dataset(kitti(tmp_path, typed(CALIB), typed(LABELS)))
    assert_allclose(data[0].boxes, [[10, 2, -0.25, 4, 1.8, 1.5, -np.pi / 2]])
    assert data.classes[data[0].labels[0]] == "Car" and not data[0].cameras


def test_kitti_problems_and_splits(tmp_path):
    with pytest.warns(ow.DataWarning):
        data = ow.read_dataset(kitti(tmp_path, labels=LABELS + "Car 1 2\nVan" + " 0" * 14))
    assert [(p.kind, p.annotation) for p in data.problems[:2]] == [
        ("row", "line 3"),
        ("box", "line 4"),
    ]
    with pytest.raises(ow.DataError, match=r"000000.txt.*R0_rect"):
        ow.read_dataset(kitti(tmp_path, CALIB.replace("R0", "R1")))
    (kitti(tmp_path) / "ImageSets").mkdir()
    (tmp_path / "ImageSets/train.txt").write_text("000001\n")
    (tmp_path / "ImageSets/val.txt").write_text("000000\n")
    with pytest.raises(ow.DataError, match="several splits"):
        ow.read_dataset(tmp_path)
    assert [scene.meta["token"] for scene in ow.read_dataset(tmp_path, split="train")] == ["000001"]


def test_lyft(shared):
    data = ow.read_dataset(shared / "data/nuscenes/lyft_tables")
    (scene,) = data
    assert len(scene.cameras) == 7 and "lidar1" in scene.path and not scene.sweeps
    assert [data.classes[label] for label in scene.labels] == ["car"] * 4
    assert_allclose(scene.boxes[0, 3:6], [4.495, 2.046, 1.849])
    assert np.abs(scene.boxes[:, :2]).max() < 100 and np.isnan(scene.velocities).all()
    assert len(ow.FilterUnseen()(scene).boxes) == 4


def test_nuscenes_tables_know_the_official_splits(shared, tmp_path):
    folder = tmp_path / "v1.0-trainval"
    shutil.copytree(shared / "data/nuscenes/v1.0-pair", folder, copy_function=shutil.copyfile)
    scenes, samples = (json.loads((folder / f"{n}.json").read_text()) for n in ("scene", "sample"))
    samples[1]["scene_token"] = "other"
    (folder / "sample.json").write_text(json.dumps(samples), "utf-8-sig")
    (folder / "scene.json").write_text(
        json.dumps([*scenes, {"token": "other", "name": "scene-0003"}])
    )
    with pytest.raises(ow.DataError, match="several splits"):
        ow.read_dataset(folder)
    assert [s.meta["sequence"] for s in ow.read_dataset(tmp_path, split="val")] == ["scene-0003"]
    (folder / "ego_pose.json").write_text("[]")
    with pytest.raises(ow.DataError, match="is missing"):
        ow.read_dataset(folder, split="all")
