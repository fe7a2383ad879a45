"""Other people's exports and benchmarks, each opened without naming its format."""

import json
import pickle

import numpy as np
import pytest
from conftest import SHARED
from labelfiles import objects_of, read

FILE = SHARED / "data" / "expected_more.json"
EXPECTED = json.loads(FILE.read_text()) if FILE.exists() else {"none": {"first": {}, "maps": {}}}


@pytest.mark.parametrize("name", [name for name in EXPECTED if "first" in EXPECTED[name]])
def test_counts_and_first_image(shared, name):
    entry, first = EXPECTED[name], EXPECTED[name]["first"]
    data = read(shared / "data" / entry["path"])
    samples = list(data)
    shapes = data.counts.sum()
    if name == "labelme_xanylabeling":  # the points of a group are its box's keypoints
        shapes += sum((sample.keypoints[..., 2] > 0).sum() for sample in samples)
    assert (len(data), shapes) == (entry["images"], entry["objects"])
    assert (data.counts == 0).sum() == entry.get("images_without_objects", 0)
    assert sum(s.crowd.sum() for s in samples) == entry.get("crowd", 0) + entry.get("ignored", 0)
    if "tracks" in entry:
        tracks = {(s.meta["video"], id) for s in samples for id in s.track_ids.tolist()}
        assert len(tracks) == entry["tracks"]
    if "file" in first:
        sample = samples[[data.name_of(n) for n in range(len(data))].index(first["file"])]
    else:
        sample = next(s for s in samples if s.meta["frame"] == first["frame"])
    height, width = sample.size
    boxes = np.clip(first["boxes"], 0, [width, height] * 2)
    np.testing.assert_allclose(sample.boxes, boxes, atol=0.51 if "labelme" in name else 2e-3)
    if "texts" in first:
        assert sample["text"].tolist() == first["texts"]
    else:
        names = data.category_ids if name in ("visdrone", "mot") else data.classes
        assert [str(names[n]) for n in sample.labels] == list(map(str, first["classes"]))
    assert objects_of(pickle.loads(pickle.dumps(data))[:3]) == objects_of(data[:3])
    if not entry.get("labels_only"):
        assert "image" not in {problem.kind for problem in data.problems}
        assert sample.image.shape == (height, width, 3)
    if "images_dir" in entry:
        apart = read(shared / "data" / entry["path"], images=shared / "data" / entry["images_dir"])
        assert [s.path for s in apart] == [s.path for s in samples]


@pytest.mark.parametrize("name", [name for name in EXPECTED if "maps" in EXPECTED[name]])
def test_class_maps(shared, name):
    entry = EXPECTED[name]
    data = read(shared / "data" / entry["path"], strict=True)
    assert len(data) == entry["images"]
    stored = [sorted(each["pixels"].values()) for each in entry["maps"].values()]
    for sample in data:
        assert sample.path.startswith(str(shared / "data" / entry["images_dir"]))
        for map in (sample.semantic, sample.panoptic):
            assert map is None or sorted(np.unique(map, return_counts=True)[1]) in stored
        assert set(np.unique(sample.semantic)) <= {*range(len(data.classes)), 255}


def test_the_names_of_class_maps(shared):
    for folder, names in [
        ("masks_labelmap", ["background", "ellipse"]),
        ("masks_folders/grey", ["background", "pet"]),
        ("masks_folders/rgb", ["background", "cat", "dog"]),
    ]:
        data = read(shared / "data" / folder)
        assert [data.classes[n] for n in np.unique(data[0].semantic)] == names
