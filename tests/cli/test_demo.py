import json
from random import Random

import numpy as np
import pytest

import onewarp as ow
from onewarp.demo import streets
from onewarp.demo.streets.landscape import FINE, paint


def test_the_scenes_read_as_a_sound_dataset(scenes_folder):
    data = ow.read_dataset(scenes_folder, strict=True)
    assert len(data) == 8 and data.classes == streets.CLASSES
    assert len({sample.image.shape for sample in data}) > 2
    assert len(data[0].keypoint_pairs) == 8


def test_a_scene_depends_on_its_number_and_the_seed(scenes_folder, tmp_path):
    first = (scenes_folder / "images/000001.jpg").read_bytes()
    for seed in 0, 1:
        streets.generate(tmp_path, 1, seed)
        assert ((tmp_path / "images/000001.jpg").read_bytes() == first) == (seed == 0)


def test_masks_and_boxes_are_those_of_the_pixels_that_show(scenes_folder):
    overlaps = []
    for number, sample in enumerate(ow.read_dataset(scenes_folder), 1):
        rng = Random(f"0 {number}")
        _, fine, placed = paint(*rng.choice(streets.SIZES), rng)
        owners = fine[FINE // 2 :: FINE, FINE // 2 :: FINE]
        assert (sample.masks.sum(0) > 1).mean() < 0.001
        for mask, box, label in zip(sample.masks, sample.boxes, sample.labels, strict=True):
            owner = np.bincount(owners[mask]).argmax()
            assert placed[owner - 1].name == streets.CLASSES[label]
            overlaps.append((mask & (owners == owner)).sum() / (mask | (owners == owner)).sum())
            y, x = np.nonzero(fine == owner)
            around = np.array([x.min(), y.min(), x.max() + 1, y.max() + 1]) / FINE
            assert np.abs(box - around).max() < 0.02
    assert min(overlaps) > 0.9 and np.mean(overlaps) > 0.98


def test_people_face_us_and_hidden_keypoints_are_behind_something(scenes_folder):
    seen = []
    for sample in ow.read_dataset(scenes_folder):
        for points, mask, label in zip(sample.keypoints, sample.masks, sample.labels, strict=True):
            assert points.any() == (streets.CLASSES[label] == "person")
            assert points[5, 0] > points[6, 0] or not points[5:7, 2].all()
            seen += [(v == 2, mask[int(y), int(x)]) for x, y, v in points if v]
    visible, on_mask = np.transpose(seen)
    assert not visible.all() and (visible == on_mask).mean() > 0.98  # some lie on an edge


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pycocotools_finds_the_same_areas(scenes_folder):
    coco = pytest.importorskip("pycocotools.coco").COCO(scenes_folder / "instances.json")
    for annotation in json.loads((scenes_folder / "instances.json").read_text())["annotations"]:
        area = coco.annToMask(annotation).sum()
        assert area == pytest.approx(annotation["area"], rel=0.05, abs=10)
