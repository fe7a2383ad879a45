"""`overwrite=True` replaces what onewarp wrote, and loses nothing else."""

import json
import os
import shutil

import pytest
from labelfiles import BOX, save_image

import onewarp as ow


@pytest.fixture
def data(tmp_path):
    paths = [save_image(tmp_path / "source" / f"{n}.jpg", seed=n) for n in range(3)]
    return ow.from_rows([{"image": path, "boxes": [BOX], "labels": ["kite"]} for path in paths])


@pytest.fixture
def out(data, tmp_path):
    ow.write_dataset({"train": data, "val": data[:1]}, tmp_path / "out", "yolo")
    return tmp_path / "out"


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_files_that_the_user_added_stay_where_they_are(data, out):
    (out / "labels/train/notes.md").write_text("mine")
    ow.write_dataset(data[:1], out, "coco", overwrite=True)
    assert sorted(contents(out)) == [
        ".onewarp-written", "images/0.jpg", "instances.json", "labels/train/notes.md",
    ]  # fmt: skip


def test_a_corrected_label_is_not_replaced(data, out):
    label = out / "labels/train/1.txt"
    label.write_text("1" + label.read_text()[1:])
    before = contents(out)
    with pytest.raises(ow.DataError, match=r"1\.txt was added or changed"):
        ow.write_dataset(data, out, "yolo", overwrite=True)
    assert contents(out) == before


def test_a_copy_of_an_export_can_be_replaced(data, out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "copy", copy_function=shutil.copy)
    ow.write_dataset(data[:1], copy, "yolo", overwrite=True)
    assert len(ow.read_dataset(copy)) == 1


def test_nothing_is_written_or_deleted_through_a_link(data, out, tmp_path):
    elsewhere = shutil.move(out / "images", tmp_path / "elsewhere")
    (out / "images").symlink_to(elsewhere)
    before = contents(elsewhere)
    with pytest.raises(ow.DataError, match="images was added or changed"):
        ow.write_dataset(data, out, "yolo", overwrite=True)
    assert contents(elsewhere) == before


@pytest.mark.parametrize("as_samples", [False, True])
def test_an_export_does_not_replace_its_own_source(out, as_samples):
    train, before = ow.read_dataset(out, split="train"), contents(out)
    source = map(ow.HorizontalFlip(p=1), train) if as_samples else train
    with pytest.raises(ow.DataError, match="holds the data that is being written"):
        ow.write_dataset(source, out, "coco", classes=train.classes, overwrite=True)
    assert contents(out) == before


def test_a_receipt_of_version_1_still_serves(data, out):
    receipt = out / ".onewarp-written"
    receipt.write_text(json.dumps({"version": 1, "names": ["data.yaml", "labels", "images"]}))
    mine = out / "labels/train/notes.md"
    while not mine.exists() or mine.stat().st_ctime_ns == receipt.stat().st_mtime_ns:
        mine.write_text("mine")
        os.utime(mine, (0, 0))  # as when an old file is moved here
    ow.write_dataset(data[:1], out, "coco", overwrite=True)
    assert sorted(contents(out))[1:] == ["images/0.jpg", "instances.json", "labels/train/notes.md"]


def test_what_a_killed_writer_left_is_cleared(data, tmp_path):
    save_image(tmp_path / "out/.onewarp-partial-x/new/images/a.jpg")
    ow.write_dataset(data[:1], tmp_path / "out", "coco")
    assert sorted(contents(tmp_path / "out"))[1:] == ["images/0.jpg", "instances.json"]


def test_of_two_writers_at_once_one_dataset_is_left_whole(data, tmp_path):
    def interrupted():
        yield data[0]
        ow.write_dataset(data[1:], tmp_path / "out", "yolo")
        yield data[0]

    with pytest.raises(ow.DataError, match="another program"):
        ow.write_dataset(interrupted(), tmp_path / "out", "yolo", classes=data)
    assert len(ow.read_dataset(tmp_path / "out", strict=True)) == 2
