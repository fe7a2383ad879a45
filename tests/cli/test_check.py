import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import blank

import onewarp as ow
from onewarp.cli.check.samples import duplicates
from onewarp.geometry.boxes import area


def findings(run, line="check demo"):
    return run(f"{line} --json", code=1)["findings"]


def test_a_sound_dataset_passes(run):
    assert "nothing is wrong" in run("check demo").stdout


@pytest.mark.parametrize("workers", [0, pytest.param(2, marks=pytest.mark.slow)])
def test_each_bad_image_is_named_once(run, demo, workers):
    cut, missing, junk, resized = (demo / f"images/00000{n}.jpg" for n in (3, 4, 6, 8))
    cut.write_bytes(cut.read_bytes()[:-3000])
    missing.unlink()
    junk.write_text("<html>404</html>")
    Image.open(resized).reduce(2).save(resized)
    found = findings(run, f"check demo --workers {workers}")
    assert sorted((each["file"], each["kind"]) for each in found) == [
        (str(cut), "image"), (str(missing), "image"), (str(junk), "image"), (str(resized), "size"),
    ]  # fmt: skip


def test_a_wrong_size_names_the_option_that_mends_it(run, demo):
    Image.open(demo / "images/000001.jpg").resize((320, 213)).save(demo / "images/000001.jpg")
    text = run("check demo", code=1).stdout
    assert "320 x 213" in text and "640 x 427" in text and "--option rescale=True" in text
    run("check demo --option rescale=True")


def test_classes_that_differ_only_in_letter_case_are_found(run, edit):
    edit(
        lambda coco: coco["categories"].extend(
            {"id": 90 + n, "name": name} for n, name in enumerate(["Owl", "owl"])
        )
    )
    (found,) = findings(run)
    assert found["kind"] == "spelling" and "'Owl' and 'owl'" in found["cause"]


def test_each_bad_label_is_named_by_file_and_annotation(run, edit, demo):
    def spoil(coco):
        labels = coco["annotations"]
        labels[0]["bbox"][2] = -4
        labels[1]["bbox"][0] += labels[1]["bbox"][2] / 2
        labels.append({**labels[2], "id": 901})
        labels.append({**labels[3], "id": 902, "image_id": 77})

    edit(spoil)
    found = {each["kind"]: each for each in findings(run)}
    assert {kind: each["annotation"] for kind, each in found.items()} == {
        "box": "annotation 1",
        "mismatch": "annotation 2",
        "duplicate": "annotation 901",
        "stray": "annotation 902",
    }
    assert "annotation 3" in found["duplicate"]["cause"]
    assert {each["file"] for each in found.values()} == {str(demo / "instances.json")}


def test_an_image_in_two_splits_is_found_under_another_name_and_format(run, demo):
    coco = json.loads((demo / "instances.json").read_text())
    for split, images in ("train", coco["images"][:4]), ("val", coco["images"][4:]):
        Path("set", split).mkdir(parents=True)
        for image in images:
            shutil.copy(demo / "images" / image["file_name"], Path("set", split))
        if split == "val":
            Image.fromarray(ow.Sample(demo / "images/000001.jpg").image).save("set/val/other.png")
            images.append({**coco["images"][0], "id": 99, "file_name": "other.png"})
        part = {**coco, "images": images, "annotations": []}
        Path("set", split, "_annotations.coco.json").write_text(json.dumps(part))
    (found,) = findings(run, "check set")
    assert found["kind"] == "leak" and found["file"].endswith("other.png")
    assert all(word in found["cause"] for word in ("val", "train", "000001.jpg"))
    run("check set --split val")


def test_a_copy_within_a_split_is_found(run, demo):
    shutil.copy(demo / "images/000001.jpg", demo / "images/copy.jpg")
    (found,) = findings(run, "check demo/images")
    assert found["kind"] == "copy" and "000001.jpg" in found["cause"]


def test_a_long_list_is_cut_and_names_stay_text(run, edit):
    def rename(coco):
        for n, image in enumerate(coco["images"][:3]):
            image["file_name"] = f"[bold]\x1b[2J{n}.jpg"

    edit(rename)
    text = run("check demo --limit 2", code=1).stdout
    assert "[bold]\\x1b[2J0.jpg" in text and "\x1b" not in text and "1 more" in text


def test_things_that_cross_are_not_duplicates():
    strokes = [[50, 40, 80, 6, np.pi / 4], [50, 40, 80, 6, -np.pi / 4], [50, 40, 80, 6, np.pi / 4]]
    assert duplicates(ow.Sample(blank(), rotated_boxes=strokes)) == {2: 0}


@given(st.lists(st.tuples(*[st.sampled_from([0, 0.5, 2, 30])] * 4, st.integers(0, 1)), max_size=12))
def test_the_sweep_for_duplicates_agrees_with_trying_every_pair(rows):
    rows = np.reshape(rows, (-1, 5))
    boxes, labels = rows[:, :4] + [0, 0, 40, 40], rows[:, 4]
    sides = np.minimum(boxes[:, None, 2:], boxes[:, 2:]) - np.maximum(
        boxes[:, None, :2], boxes[:, :2]
    )
    shared = sides.clip(0).prod(2)
    same = (shared >= 0.95 * (area(boxes)[:, None] + area(boxes) - shared)) & (
        labels[:, None] == labels
    )
    found = duplicates(ow.Sample(blank(), boxes=boxes, labels=labels))
    assert set(found) == set(np.flatnonzero(np.tril(same, -1).any(1)))
    assert all(same[row, earlier] and earlier < row for row, earlier in found.items())


@pytest.mark.parametrize("name, counts", [("coco", {}), ("coco_cvat", {"mismatch": 9})])
def test_real_datasets(run, shared, name, counts):
    assert run("check --json", shared / "data" / name, code=int(bool(counts)))["counts"] == counts


def test_boxes_in_fractions(run, edit):
    def shrink(coco):
        for annotation in coco["annotations"]:
            annotation.update(bbox=[0.1, 0.2, 0.3, 0.4], segmentation=[])

    edit(shrink)
    assert "multiply fractions by its size" in run("check demo", code=1).stdout


def test_one_file_under_two_ids(run, edit):
    edit(lambda coco: coco["images"].append(coco["images"][0] | {"id": 999}))
    (finding,) = run("check demo --json", code=1)["findings"]
    assert finding["kind"] == "copy" and "listed twice" in finding["cause"]
