"""Finding formats, splits and images, in datasets as people lay them out and save them."""

import os

import numpy as np
import pytest
from labelfiles import (
    BOX,
    YOLO_ROW,
    coco_text,
    kinds_of,
    lay_out,
    objects_of,
    read,
    save_image,
    voc_text,
)

import onewarp as ow

ROW = f"0 {YOLO_ROW}\n"
QUAD = "0 0.1 0.125 0.3 0.125 0.3 0.5 0.1 0.5\n"
CAT = [[("cat", *BOX)]]
# Each of these is one image with one cat, or one face.
SETS = {
    "coco": {"annotations/instances.json": coco_text().replace(", ", ",\n"), "images/a.jpg": None},
    "yolo": {
        "data.yaml": "train: images\nnames:\n  0: cat\n",
        "images/a.jpg": None,
        "labels/a.txt": ROW,
    },
    "darknet": {
        "obj.data": "classes = 1\ntrain = data/train.txt\nnames = data/obj.names\n",
        "obj.names": "cat\n",
        "train.txt": "data/obj/a.jpg\n",
        "obj/a.jpg": None,
        "obj/a.txt": ROW,
    },
    "voc": {
        "Annotations/a.xml": voc_text("cat"),
        "JPEGImages/a.jpg": None,
        "ImageSets/Main/train.txt": "a\n",
    },
    "dota": {"labelTxt/a.txt": "gsd:0.1\n10 10 30 10 30 40 10 40 cat 0\n", "images/a.png": None},
    "wider": {"faces.txt": "x/a.jpg\n1\n10 10 20 30 0 0 0 0 0 0\n", "images/x/a.jpg": None},
    "retinaface": {"label.txt": "# x/a.jpg\n10 10 20 30\n", "images/x/a.jpg": None},
    "recordio": {
        "l.lst": "0\t2\t5\t0\t0.1\t0.125\t0.3\t0.5\ta.jpg\n",
        "a.jpg": None,
        "classes.txt": "cat\n",
    },
}
SAVINGS = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "  \n\n")).encode(),
    "no last newline": lambda text: text.rstrip().encode(),
}


def expected(format):
    return [[("face", *BOX)]] if format in ("wider", "retinaface") else CAT


@pytest.mark.parametrize("format", SETS)
@pytest.mark.parametrize("saving", SAVINGS)
def test_however_the_text_was_saved(tmp_path, format, saving):
    files = {name: text and SAVINGS[saving](text) for name, text in SETS[format].items()}
    assert objects_of(ow.read_dataset(lay_out(tmp_path, files), strict=True)) == expected(format)


@pytest.mark.parametrize("format", SETS)
def test_names_in_any_letter_case(tmp_path, format):
    lay_out(tmp_path, {name.upper(): text for name, text in SETS[format].items()})
    before = sorted(tmp_path.rglob("*"))
    for named in (None, format):
        data = ow.read_dataset(tmp_path, format=named, strict=True)
        assert objects_of(data) == expected(format)
        assert os.path.isfile(data[0].path)
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("format", SETS)
def test_images_kept_elsewhere(tmp_path, format):
    apart = {
        f"far/{name.split('/', 1)[-1]}" if text is None else f"a/set/{name}": text
        for name, text in SETS[format].items()
    }
    data = ow.read_dataset(lay_out(tmp_path, apart) / "a/set", images=tmp_path / "far", strict=True)
    assert objects_of(data) == expected(format)
    assert data[0].path.startswith(str(tmp_path / "far"))


@pytest.mark.parametrize(
    "row",
    [
        "0\t0.2\t0.3125\t0.2\t0.375",
        "0,0.2,0.3125,0.2,0.375",
        "0 0,2 0,3125 0,2 0,375",
        "0.0 2e-1 .3125 0.2 0.375 # a",
    ],
)
def test_however_a_row_was_typed(tmp_path, row):
    assert objects_of(read(lay_out(tmp_path, SETS["yolo"] | {"labels/a.txt": row}))) == CAT


def two_splits(folder, settings, val="val"):
    files = {f"{split}/images/a.jpg": None for split in ("train", val)}
    files |= {"train/labels/a.txt": ROW, f"{val}/labels/a.txt": ROW * 2}
    return lay_out(folder, files | {"data.yaml": f"names: [cat]\n{settings}"})


@pytest.mark.parametrize(
    "settings",
    [
        "train: ../train/images\nval: ../valid/images\ntest: ../test/images",
        "path: /content/drive/set\ntrain: train/images\nval: val/images\ntest:",
        "train: D:\\sets\\v2\\train\\images\nvalid: D:\\sets\\v2\\valid\\images\\",
        "path: ../datasets/set\ntrain: [train]\nval: ./Valid/Images",
        "",
    ],
)
def test_splits_must_be_chosen(tmp_path, settings):
    two_splits(tmp_path, settings, "valid")
    assert ow.dataset_splits(tmp_path) == ["train", "val"]
    counts = [read(tmp_path, split=s).counts.tolist() for s in ("train", "validation", "all")]
    assert counts == [[1], [2], [1, 2]]
    for split in (None, "test"):
        with pytest.raises(ow.DataError, match="'train', 'val', 'all'"):
            ow.read_dataset(tmp_path, split=split)


def test_validation_never_stands_in_for_absent_training(tmp_path):
    files = {"val/images/a.jpg": None, "val/labels/a.txt": ROW}
    lay_out(tmp_path, files | {"data.yaml": "nc: 1\ntrain: train/images\nval: val/images"})
    with pytest.raises(ow.DataError, match="train are not where"):
        ow.read_dataset(tmp_path)


def test_a_dataset_without_splits_has_no_validation_split(tmp_path):
    with pytest.raises(ow.DataError, match="has no splits"):
        ow.read_dataset(lay_out(tmp_path, SETS["coco"]), split="val")


@pytest.mark.parametrize(
    ("labels", "images"),
    [
        ("annotations/instances_{}2017.json", "{}2017"),
        ("{}/_annotations.coco.json", "{}"),
        ("annotations/{}.json", "images/{}"),
    ],
)
def test_coco_splits_with_the_same_file_names(tmp_path, labels, images):
    for split in ("train", "val"):
        lay_out(
            tmp_path, {labels.format(split): coco_text(), f"{images.format(split)}/a.jpg": None}
        )
    paths = [sample.path for sample in ow.read_dataset(tmp_path, split="all")]
    assert paths == [str(tmp_path / images.format(split) / "a.jpg") for split in ("train", "val")]
    os.remove(paths[0])
    assert read(tmp_path, split="train").path_of(0) != paths[1]


def test_a_name_that_fits_two_files(tmp_path):
    lay_out(tmp_path, {"l.json": coco_text(), "day/a.jpg": None, "night/a.jpg": None})
    with pytest.raises(ow.DataError, match=r"day/a\.jpg and .*night/a\.jpg.*images="):
        ow.read_dataset(tmp_path)
    names = [{"file_name": f"E:\\x\\{folder}\\a.jpg"} for folder in ("night", "day")]
    data = read(lay_out(tmp_path, {"l.json": coco_text(images=names)}))
    assert [sample.path.split(os.sep)[-2] for sample in data] == ["night", "day"]
    with pytest.raises(ow.DataError, match="lists both"):
        ow.read_dataset(tmp_path / "l.json", images=tmp_path / "day")


def test_labels_in_two_formats(tmp_path):
    lay_out(tmp_path, SETS["coco"] | SETS["yolo"])
    with pytest.raises(ow.DataError, match="format='coco' or format='yolo'"):
        ow.read_dataset(tmp_path)


def test_unknown_labels_are_not_taken_for_none(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a.json": '{"shapes": []}', "._a.jpg": b"junk"})
    with pytest.raises(ow.DataError, match=r"a\.json looks like labels"):
        ow.read_dataset(tmp_path)
    assert objects_of(ow.read_dataset(tmp_path, format="images")) == [[]]


def test_yolo_files_that_do_not_pair_up(tmp_path):
    extra = dict.fromkeys(["images/bare.jpg", "images/twin.jpg", "images/twin.png"])
    extra |= {"labels/twin.txt": ROW, "labels/stray.txt": ROW, "labels/classes.txt": "cat"}
    data = read(lay_out(tmp_path, SETS["yolo"] | extra))
    assert objects_of(data) == [*CAT, []]
    assert kinds_of(data) == ["file", "file", "stray"]


def test_labels_that_were_not_found_are_not_background(tmp_path):
    lay_out(tmp_path, SETS["yolo"])
    os.rename(tmp_path / "labels", tmp_path / "boxes")
    with pytest.warns(ow.DataWarning, match="no label file was found"):
        ow.read_dataset(tmp_path)


def test_other_pictures_near_a_yolo_dataset_are_not_part_of_it(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a.txt": ROW, "classes.txt": "cat", "runs/plot.png": None})
    assert objects_of(ow.read_dataset(tmp_path)) == CAT


def test_bad_yolo_rows_are_named_by_line(tmp_path):
    rows = f"0 20 25 20 30\n\n7 {YOLO_ROW}\n0 0.5 0.5 0.1\ncat {YOLO_ROW}\n0.5 {YOLO_ROW}\n{ROW}"
    data = read(lay_out(tmp_path, SETS["yolo"] | {"labels/a.txt": rows}))
    assert objects_of(data) == CAT
    found = {p.annotation: p.kind for p in data.problems if p.file.endswith("labels/a.txt")}
    assert found == {
        "line 1": "box",
        "line 3": "class",
        "line 4": "row",
        "line 5": "row",
        "line 6": "class",
    }
    assert data.where(0, 0) == (str(tmp_path / "labels/a.txt"), "line 7")


def test_an_edited_label_is_seen(tmp_path):
    label = lay_out(tmp_path, SETS["yolo"]) / "labels/a.txt"
    before, stat = read(tmp_path), label.stat()
    label.write_text(ROW.replace("0 0.2", "0 0.4"))
    os.utime(label, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert read(tmp_path)[0].boxes.tolist() == [[30, 10, 50, 40]]
    assert read(tmp_path).fingerprint != before.fingerprint


def test_sizes_are_remembered_until_an_image_changes(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    first = lay_out(tmp_path / "set", SETS["yolo"]) / "images/a.jpg"
    for n in range(1000):
        os.link(first, first.with_name(f"b{n}.jpg"))
    before, sizes = sorted((tmp_path / "set").rglob("*")), read(tmp_path / "set").sizes
    (index,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    with monkeypatch.context() as patched:
        patched.setattr("onewarp.datasets.sizes.measured", None)
        assert (read(tmp_path / "set").sizes == sizes).all()
    first.unlink()
    save_image(first, 40, 50)
    (tmp_path / "set/labels/a.txt").write_text(ROW.replace("0 0.2", "0 0.4"))
    assert read(tmp_path / "set")[0].boxes.tolist() == [[15, 5, 25, 20]]
    index.write_bytes(index.read_bytes()[:-1] + b"\7")
    assert (read(tmp_path / "set").sizes[1:] == sizes[1:]).all()
    assert sorted((tmp_path / "set").rglob("*")) == before


def test_class_names_that_yaml_would_change(tmp_path):
    lay_out(tmp_path, SETS["yolo"] | {"data.yaml": "train: images\nnames: [no, 010, on, 1.50]"})
    assert read(tmp_path).classes == ["no", "010", "on", "1.50"]


def test_four_points_are_decided_by_the_whole_dataset(tmp_path):
    two_splits(tmp_path, "")
    lay_out(tmp_path, {"train/labels/a.txt": QUAD, "val/labels/a.txt": QUAD})
    both, turned, drawn = (
        read(tmp_path, split="train", task=t)[0] for t in (None, "obb", "segment")
    )
    np.testing.assert_allclose(both.rotated_boxes, [[20, 25, 20, 30, 0]], atol=1e-4)
    assert (both.masks.sum(), turned.masks, drawn.rotated_boxes) == (600, None, None)
    lay_out(tmp_path, {"val/labels/a.txt": QUAD.strip() + " 0.05 0.3"})
    assert read(tmp_path, split="train")[0].rotated_boxes is None


def test_undeclared_keypoints_are_not_taken_for_polygons(tmp_path):
    row = f"0 {YOLO_ROW} 0.15 0.2 0.25 0.2 0.2 0.4\n"
    lay_out(tmp_path, SETS["yolo"] | {"labels/a.txt": row * 8})
    with pytest.raises(ow.DataError, match="task='segment' or task='pose'"):
        ow.read_dataset(tmp_path)
    points = ow.read_dataset(tmp_path, task="pose")[0].keypoints[0]
    np.testing.assert_allclose(points, [[15, 16, 2], [25, 16, 2], [20, 32, 2]], atol=1e-4)


def test_voc_splits_share_their_classes(tmp_path):
    files = {
        "train/a.xml": voc_text("dog", "cat"),
        "valid/b.xml": voc_text("dog", filename="old.png"),
    }
    lay_out(tmp_path, files | {"train/a.jpg": None, "valid/b.jpg": None})
    val = ow.read_dataset(tmp_path, split="val")
    assert (val.classes, val.labels_of(0).tolist(), val.name_of(0)) == (
        ["cat", "dog"],
        [1],
        "b.jpg",
    )


def test_voc_lists(tmp_path):
    lay_out(tmp_path, SETS["voc"] | {"pairs.txt": "JPEGImages/a.jpg Annotations/a.xml\n"})
    for path in ("pairs.txt", "ImageSets/Main/train.txt", "Annotations/a.xml", "Annotations"):
        assert objects_of(ow.read_dataset(tmp_path / path)) == CAT
    assert read(tmp_path, one_based=False)[0].boxes.tolist() == [[11, 11, 30, 40]]


def test_a_damaged_label_file_takes_its_image_with_it(tmp_path):
    files = {"a.xml": voc_text("cat"), "b.xml": voc_text("cat")[:-20], "a.jpg": None, "b.jpg": None}
    data = read(lay_out(tmp_path, files))
    assert objects_of(data) == CAT
    assert "b.xml" in str(data.problems[0]) and "line 4" in str(data.problems[0])


def test_faces_never_go_to_the_wrong_image(tmp_path):
    face = "10 10 20 30 0 0 0 1 0 0\n"
    text = f"a.jpg\n1\n{face}b.jgp\n1\n{face}c.jpg\n1\n{face}"
    data = read(lay_out(tmp_path, {"faces.txt": text, "a.jpg": None, "c.jpg": None}))
    assert (len(data), data.name_of(0)) == (1, "c.jpg")
    assert (data[0].invalid.tolist(), data[0].weights.tolist()) == ([True], [0])


@pytest.mark.parametrize(
    ("format", "name"),
    [("coco", "annotations/instances.json"), ("darknet", "train.txt"), ("wider", "faces.txt")],
)
def test_an_emptied_file_is_no_dataset(tmp_path, format, name):
    with pytest.raises(ow.DataError):
        ow.read_dataset(lay_out(tmp_path, SETS[format] | {name: ""}))


def test_accents_as_macos_writes_them(tmp_path):
    lay_out(
        tmp_path, {"l.json": coco_text(images=[{"file_name": "\u00e9.jpg"}]), "e\u0301.jpg": None}
    )
    assert os.path.isfile(ow.read_dataset(tmp_path, strict=True)[0].path)


def test_mistakes_in_the_call(tmp_path):
    lay_out(tmp_path, SETS["coco"])
    with pytest.raises(ow.DataError, match="does not exist"):
        ow.read_dataset(tmp_path / "nothing")
    with pytest.raises(ValueError, match="did you mean 'coco'"):
        ow.read_dataset(tmp_path, format="cocoo")
    with pytest.raises(TypeError, match="did you mean 'images'"):
        ow.read_dataset(tmp_path, image="x")
