"""What onewarp writes reads back whole, here and in the tool that it was written for."""

import importlib.util
import json
import os
import subprocess
import sys

import numpy as np
import pytest
import yaml
from labelfiles import BOX, coco_file, objects_of, quietly, read, save_image
from scenery import HEIGHT, WIDTH, noise

import onewarp as ow

EYES = {
    "id": 1,
    "name": "face",
    "keypoints": ["nose", "left_eye", "right_eye"],
    "skeleton": [[1, 2], [1, 3]],
}
POINTS = [0, 0, 0, 12, 12, 2, 28, 12, 1]


@pytest.mark.parametrize("format", ["coco", "yolo", "cvat", "labelme"])
def test_a_skeleton_keeps_its_names_and_edges(tmp_path, format):
    data = read(coco_file(tmp_path / "in", [{"keypoints": POINTS}], [EYES]))
    assert not ow.write_dataset(data, tmp_path / "out", format).lost
    back = ow.read_dataset(tmp_path / "out", strict=True)
    assert back.skeletons == {0: (("nose", "left_eye", "right_eye"), ((0, 1), (0, 2)))}
    assert objects_of(back) == [[("face", *BOX)]] and back[0].keypoint_pairs == ((1, 2),)
    np.testing.assert_allclose(back[0].keypoints.ravel(), POINTS, atol=1e-3)


def test_coco_keeps_the_keypoints_of_each_class(tmp_path):
    fish = {"id": 2, "name": "fish", "keypoints": ["mouth"], "skeleton": []}
    given = [{"keypoints": POINTS}, {"category_id": 2, "keypoints": [14, 14, 2]}]
    ow.write_dataset(
        read(coco_file(tmp_path / "in", given, [EYES, fish])), tmp_path / "out", "coco"
    )
    written = json.loads((tmp_path / "out/instances.json").read_text())
    assert written["categories"] == [EYES, fish]
    assert [each["keypoints"] for each in written["annotations"]] == [POINTS, [14, 14, 2]]


@pytest.mark.parametrize("format", ["coco", "cvat", "labelme"])
def test_scores_tracks_and_own_columns(tmp_path, format):
    columns = {
        "scores": [0.9, 0.25],
        "track_ids": [7, -1],
        "color": ["<red>", "007"],
        "wet": [True, False],
        "wheels": [4, 2],
    }
    sample = ow.Sample(noise(), boxes=[BOX, BOX], crowd=[False, True], **columns)
    assert not ow.write_dataset([sample], tmp_path, format, classes=["car"]).lost
    back = ow.read_dataset(tmp_path, strict=True)[0]
    for name in (*columns, "crowd"):
        assert back[name].tolist() == sample[name].tolist()


def test_coco_keeps_ragged_keys_and_captions(tmp_path):
    spans = [{"tokens_positive": [[0, 3], [8, 11]], "size": "S"}, {"tokens_positive": [[4, 7]]}, {}]
    data = read(coco_file(tmp_path / "in", spans, images=[{"caption": "two old cats"}]))
    assert not ow.write_dataset(data, tmp_path / "out", "coco").lost
    written = json.loads((tmp_path / "out/instances.json").read_text())
    assert written["images"][0]["caption"] == "two old cats"
    assert written["annotations"][0]["size"] == "S"
    assert [each.get("tokens_positive") for each in written["annotations"]] == [
        each.get("tokens_positive") for each in spans
    ]


@pytest.mark.parametrize("format", ["cvat", "labelme"])
def test_tools_get_rotated_boxes_and_boxes_that_differ_from_their_outline(tmp_path, format):
    turned = ow.Sample(noise(), rotated_boxes=[[50, 40, 30, 10, -0.5]])
    loose = ow.Sample(noise(), boxes=[[5, 5, 50, 50]], polygons=[[[(10, 10), (30, 10), (10, 40)]]])
    ow.write_dataset([turned], tmp_path / "a", format, classes=["a"])
    ow.write_dataset([loose], tmp_path / "b", format, classes=["a"])
    np.testing.assert_allclose(
        read(tmp_path / "a")[0].rotated_boxes, turned.rotated_boxes, atol=1e-3
    )
    back = read(tmp_path / "b")[0]
    assert back.boxes.tolist() == [[5, 5, 50, 50]] and (back.masks == loose.masks).all()


def test_coco_results_read_back(tmp_path):
    data = read(
        coco_file(tmp_path, categories=[{"id": 1, "name": "cat"}, {"id": 9, "name": "dog"}])
    )
    mask = np.zeros((1, HEIGHT, WIDTH), bool)
    mask[0, 12:20, 14:26] = True
    found = data[0].to_source(boxes=[BOX], masks=mask, labels=[1], scores=[0.5])
    (path := tmp_path / "results.json").write_text(json.dumps(ow.coco_results([found], data)))
    (back,) = ow.read_dataset(path, truth=data, strict=True)
    assert (back.boxes.tolist(), back.labels[0], back.scores[0]) == ([BOX], 1, 0.5)
    assert (back.masks == mask).all() and (back.path, back.meta["image_id"]) == (data[0].path, 1)
    with pytest.raises(ow.DataError, match="truth="):
        ow.read_dataset(path)


def test_names_with_two_extensions_stay_apart(tmp_path):
    paths = [save_image(tmp_path / "in" / name) for name in ("pier.jpg", "pier.png.jpg")]
    data = ow.from_rows([{"image": p, "boxes": [BOX], "labels": [p.name]} for p in paths])
    ow.write_dataset(data, tmp_path / "out", "voc")
    assert sorted(objects_of(read(tmp_path / "out"))) == objects_of(data)


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "recordio", "cvat"])
@pytest.mark.parametrize(
    ("dtype", "bands"), [("u2", 1), ("u2", 3), ("i2", 3), ("f4", 5), ("u1", 5)]
)
def test_depth_and_bands_are_kept(tmp_path, format, dtype, bands):
    pixels = (np.random.default_rng(0).random((HEIGHT, WIDTH, bands)) * 200.3 - 0.1).astype(dtype)
    ow.write_dataset([ow.Sample(pixels, boxes=[BOX])], tmp_path, format, classes=["a"])
    back = ow.read_dataset(tmp_path, strict=True)[0].image
    assert back.dtype == dtype and (back == pixels).all()


def test_yolo_calls_any_validation_split_val(tmp_path):
    sample = ow.Sample(noise(), boxes=[BOX])
    ow.write_dataset({"train": [sample], "valid": [sample]}, tmp_path, "yolo", classes=["a"])
    assert yaml.safe_load((tmp_path / "data.yaml").read_text())["val"] == "images/valid"


ULTRALYTICS = """
import os, numpy, yaml
from ultralytics.data import YOLODataset

settings = yaml.safe_load(open("data.yaml"))
data = YOLODataset(os.path.abspath("images"), data=settings, task="obb", imgsz=100)
numpy.savez("seen", counts=[len(each["cls"]) for each in data.labels], image=data.load_image(0)[0])
"""


@pytest.mark.slow
@pytest.mark.skipif(not importlib.util.find_spec("ultralytics"), reason="needs ultralytics")
def test_ultralytics_keeps_every_image_and_band(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 255, (100, 200, 5), np.uint8)
    boxes = [[60, 50, 130, 40, 0.3], [150, 50, 140, 120, 0.8]]
    tiles = list(ow.Tiles(ow.Sample(pixels, rotated_boxes=boxes), size=100, overlap=0))
    lost = quietly(ow.write_dataset, tiles, tmp_path, "yolo", classes=["boat"]).lost
    assert list(lost) == ["rotated boxes larger than their image, which were cut to fit"]
    # In a process of its own, since importing it patches Pillow and OpenCV.
    offline = {**os.environ, "YOLO_OFFLINE": "1", "YOLO_CONFIG_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", ULTRALYTICS], cwd=tmp_path, env=offline, check=True)
    seen = np.load(tmp_path / "seen.npz")
    assert seen["counts"].tolist() == [len(tile.boxes) for tile in tiles]
    assert (seen["image"] == tiles[0].image).all()
