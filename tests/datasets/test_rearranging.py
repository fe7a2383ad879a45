"""Joins that keep ids apart, classes that share a name, and splits by class and by group."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelfiles import BOX, lay_out, read, save_image

import onewarp as ow

PIXELS = np.zeros((50, 50, 3), np.uint8)


def coco(folder, ids, classes=("cat",)):
    """Each image has one object of each class."""
    images = [{"id": id, "file_name": f"{n}.jpg"} for n, id in enumerate(ids)]
    for image in images:
        save_image(folder / image["file_name"])
    content = {
        "images": images,
        "categories": [{"id": n, "name": name} for n, name in enumerate(classes)],
        "annotations": [
            {"id": 10 * place + n, "image_id": id, "category_id": n, "bbox": [1, 1, 9, 9]}
            for place, id in enumerate(ids)
            for n in range(len(classes))
        ],
    }
    lay_out(folder, {"instances.json": json.dumps(content)})
    return read(folder / "instances.json")


def ids(data):
    return [sample.meta["image_id"] for sample in data]


def test_a_join_gives_new_ids_only_where_they_clash(tmp_path):
    a, b, words = (
        coco(tmp_path / name, own) for name, own in [("a", [1, 2]), ("b", [2, 7]), ("c", ["x"])]
    )
    both = a + b
    assert ids(both) == [1, 2, 8, 7] == list(map(both.id_of, range(4)))
    assert ids(both + a) == [1, 2, 8, 7, 9, 10] and ids(a[1:] + a[:1]) == [2, 1]
    assert ids(words + words + words) == ["x", "x-2", "x-3"]
    assert len(set(ids(b + ow.from_rows([{"image": PIXELS}] * 9)))) == 11
    found = [sample.to_source(boxes=[BOX], labels=[0], scores=[1.0]) for sample in both]
    assert [row["image_id"] for row in ow.coco_results(found, both)] == ids(both)
    ow.write_dataset(both, tmp_path / "out", "coco")
    assert ids(ow.read_dataset(tmp_path / "out")) == ids(both)


def test_classes_that_share_a_name_stay_apart(tmp_path):
    data = coco(tmp_path / "a", [1], ["wall", "car", "wall"])
    for changes, classes, labels in [
        ({"car": "auto"}, ["wall", "auto", "wall"], [0, 1, 2]),
        ({"wall": "facade"}, ["facade", "car", "facade"], [0, 1, 2]),
        ({"car": None}, ["wall", "wall"], [0, 1]),
        ({"car": "wall"}, ["wall"], [0, 0, 0]),
    ]:
        renamed = data.remap(changes)
        assert (renamed.classes, renamed[0].labels.tolist()) == (classes, labels)
    assert data.remap({"car": "auto"}).category_ids == [0, 1, 2]
    both = data + coco(tmp_path / "b", [2], ["door", "wall"])
    assert both.classes == ["wall", "car", "wall", "door"]
    assert [sample.labels.tolist() for sample in both] == [[0, 1, 2], [3, 2]]


def labeled(rows):
    """Each row is an image's labels and its video."""
    return ow.from_rows(
        {"image": PIXELS, "boxes": [BOX] * len(own), "labels": own, "meta": {"site": site}}
        for own, site in rows
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_stratified_split_shares_out_rare_classes(seed):
    data = labeled([([0, n // 5 + 1] if n < 30 else [0], 0) for n in range(100)])
    train, val = data.split(0.8, seed=seed, stratify=True)
    assert (len(train), len(val)) == (80, 20)
    assert np.bincount(np.concatenate([s.labels for s in val])).tolist() == [20] + [1] * 6
    assert ids(val) == ids(data.split(0.8, seed=seed, stratify=True)[1])
    assert ids(val) != ids(data.split(0.8, seed=seed + 1, stratify=True)[1])


@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.lists(st.integers(0, 3), max_size=2), st.integers(0, 6)), max_size=20),
    st.booleans(),
)
def test_groups_stay_together_and_no_part_is_empty(rows, stratify):
    data = labeled([([0], 7), ([1], 8), ([2], 9), *rows])
    parts = data.split(0.7, 0.2, 0.1, stratify=stratify, groups="site")
    sites = [{sample.meta["site"] for sample in part} for part in parts]
    assert all(sites) and sum(map(len, sites)) == len(set.union(*sites))
    assert sorted(id for part in parts for id in ids(part)) == ids(data)


def test_groups_are_a_key_a_function_or_values():
    data = labeled([([0], n // 4) for n in range(40)])
    ways = "site", lambda sample: sample.meta["site"], np.arange(40) // 4
    vals = [ids(data.split(0.8, groups=groups)[1]) for groups in ways]
    assert len(vals[0]) == 8 and vals[0] == vals[1] == vals[2]
    for groups, message in [("sit", "did you mean 'site'"), ([1], "1 values"), ([1] * 40, "1 gr")]:
        with pytest.raises(ValueError, match=message):
            data.split(0.8, groups=groups)
