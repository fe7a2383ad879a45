"""Other people's datasets, against what was counted in them."""

import json
import pickle
import shutil

import numpy as np
import pytest
from conftest import SHARED
from labelfiles import objects_of, read

import onewarp as ow

FILE = SHARED / "data" / "expected.json"
EXPECTED = json.loads(FILE.read_text()) if FILE.exists() else {"none": {}}
LABELED = [name for name in EXPECTED if name not in ("images", "densepose")]


def opened(shared, entry, **options):
    if "label_map" in entry:
        pytest.importorskip("google.protobuf")
        options["label_map"] = shared / "data" / entry["label_map"]
    return read(shared / "data" / entry["path"], **{"split": "all"} | options)


@pytest.mark.parametrize("name", LABELED)
def test_counts_and_first_image(shared, name):
    entry = EXPECTED[name]
    data = opened(shared, entry)
    assert len(data) == entry["images"]
    assert data.counts.sum() == entry["objects"] - entry.get("zero_size", 0)
    assert [p.kind for p in data.problems].count("box") == entry.get("zero_size", 0)
    assert (data.counts == 0).sum() == entry.get("images_without_objects", 0)
    for split, counts in entry.get("splits", {}).items():
        part = opened(shared, entry, split=split)
        assert (len(part), part.counts.sum()) == (counts["images"], counts["objects"])
    if entry.get("labels_only"):
        assert (data.name_of(0), data.counts[0]) == (entry["first"]["file"], 0)
        return
    assert {p.kind for p in data.problems} <= {"box", "outline"}
    if entry["format"].startswith("recordio"):
        data = opened(shared, entry, extras=["crowd"])
    for flag in entry.keys() & {"crowd", "difficult", "invalid"}:
        spoiled = entry.get("zero_size", 0)  # the row that was left out may have had the flag
        assert 0 <= entry[flag] - sum(getattr(s, flag).sum() for s in data) <= spoiled
    names = [data.name_of(n) for n in range(len(data))]
    place = 0 if name == "recordio" else names.index(entry["first"]["file"])
    assert place == 0 or name == "yolo_darknet"
    sample = data[place]
    height, width = sample.size
    boxes = np.clip(entry["first"]["boxes"], 0, [width, height] * 2)
    np.testing.assert_allclose(sample.boxes, boxes, atol=2e-3)
    assert [data.classes[n] for n in sample.labels] == list(map(str, entry["first"]["classes"]))
    assert sample.image.shape == (height, width, 3)
    if "images_dir" in entry:
        folder = shared / "data" / entry["images_dir"]
        assert sample.path.startswith(f"{folder}/")
        assert opened(shared, entry, images=folder)[place].path == sample.path
    again = pickle.loads(pickle.dumps(data))
    assert objects_of(again[:3]) == objects_of(data[:3])
    assert (again[place].image == sample.image).all()


@pytest.mark.parametrize(
    ("folder", "format", "images"),
    [
        ("coco", "coco", 64),
        ("coco_cvat", "coco", 2),
        ("coco_labelstudio", "coco", 3),
        ("coco_panoptic", "coco", 2),
        ("coco_roboflow", "coco", 2),
        ("voc", "voc", 6),
        ("wider_face", "wider", 5),
        ("wider_landmarks", "wider", 4),
        ("yolo_pose", "yolo", 8),
        ("yolo_roboflow", "yolo", 6),
        ("yolo_detect/images/val", "yolo", 4),
        ("yolo_roboflow/valid", "yolo", 2),
        ("recordio", "recordio", 11),
    ],
)
def test_the_folder_is_enough(shared, folder, format, images):
    assert ow.datasets.dataset_format(shared / "data" / folder) == format
    data = read(shared / "data" / folder, split="all")
    assert len(data) == images
    assert data.counts.any()
    assert not data.classes[0].isdigit() or format == "recordio"
    assert not data[0].path.endswith(".png")


@pytest.mark.parametrize("name", ["yolo_detect", "yolo_segment", "yolo_pose", "yolo_obb"])
def test_yolo_without_its_yaml(shared, tmp_path, name):
    shutil.copytree(
        shared / "data" / name,
        tmp_path / "set",
        ignore=lambda _, names: [n for n in names if n.endswith(".yaml")],
    )
    bare, told = (read(path, split="val") for path in (tmp_path / "set", shared / "data" / name))
    for one, other in zip(bare, told, strict=True):
        assert one.objects.columns.keys() == other.objects.columns.keys()
        for field in one.objects.columns:
            assert np.array_equal(getattr(one, field), getattr(other, field))


def test_images_are_upright(shared):
    data = ow.read_dataset(shared / "data" / "images")
    sizes = {data.name_of(n): sample.size for n, sample in enumerate(data)}
    assert sizes == {k: (v["height"], v["width"]) for k, v in EXPECTED["images"]["files"].items()}


def test_densepose_points(shared):
    entry = EXPECTED["densepose"]
    (sample,) = opened(shared, entry)
    assert sample.densepose.shape == (entry["objects"], entry["points"], 5)
    point = [entry["first"]["point"][key] for key in "xyIUV"]
    np.testing.assert_allclose(sample.densepose[0, 0], point, atol=1e-3)


@pytest.mark.parametrize("name", ["coco", "coco_panoptic_rle"])
def test_masks_agree_with_pycocotools(shared, name):
    coco = pytest.importorskip("pycocotools.coco").COCO(shared / "data" / EXPECTED[name]["path"])
    scores = []
    for sample in opened(shared, EXPECTED[name]):
        annotations = coco.imgToAnns[sample.meta["image_id"]]
        for mask, annotation in zip(sample.masks, annotations, strict=True):
            theirs = coco.annToMask(annotation) > 0
            scores.append((mask & theirs).sum() / (mask | theirs).sum())
            assert scores[-1] == 1 or isinstance(annotation["segmentation"], list)
    assert np.mean(scores) > 0.97


def test_panoptic_maps_agree_with_their_run_lengths(shared):
    painted, coded = (opened(shared, EXPECTED[n]) for n in ("coco_panoptic", "coco_panoptic_rle"))
    for one, other in zip(painted, coded, strict=True):
        assert (one.masks == other.masks).all()
        assert ((one.panoptic == one.segment_ids[:, None, None]) == other.masks).all()


def test_coco_keypoints_pair_up_by_name(shared):
    data = opened(shared, EXPECTED["coco_keypoints"])
    assert data[0].keypoint_pairs == tuple((n, n + 1) for n in range(1, 17, 2))
    assert data[0].keypoints[0, 0].tolist() == [433, 94, 2]
    assert opened(shared, EXPECTED["yolo_pose"])[0].keypoint_pairs == data[0].keypoint_pairs


def test_voc_masks(shared):
    data = opened(shared, EXPECTED["voc"], split="segmentation/train")
    (sample,) = data
    assert [data.classes[n] for n in sample.labels] == ["dog", "chair"]
    assert [set(sample.semantic[mask]) for mask in sample.masks] == [{12}, {9}]


def test_tfrecords_agree_with_the_coco_file_that_they_came_from(shared):
    source = {s.meta["image_id"]: s for s in opened(shared, EXPECTED["coco"])}
    for name, least in (("tfrecord_coco", 0.95), ("tfrecord_coco_gzip", 0.7)):
        sample = opened(shared, EXPECTED[name])[0]
        original = source[sample.meta["image_id"]].resize(sample.size)
        assert (sample.masks & original.masks).sum() > least * (sample.masks | original.masks).sum()


def test_recordio_images_are_the_files_that_were_packed(shared):
    packed, listed = (opened(shared, EXPECTED[name]) for name in ("recordio", "recordio_list"))
    for one, other in zip(packed, listed, strict=True):
        assert one.meta["image_id"] == other.meta["image_id"]
        assert ow.datasets.image_file(one) == ow.datasets.image_file(other)
