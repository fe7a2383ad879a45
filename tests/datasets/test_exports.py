"""Other tools' exports, whose splits must stay apart and agree on what a label means."""

import pytest
from labelfiles import BOX, YOLO_ROW, coco_text, lay_out, objects_of, read, voc_text

import onewarp as ow

CAT, DOG = [[("cat", *BOX)]], [[("dog", *BOX)]]
NAMES = "names: [cat, dog]\n"
ROWS = [f"{n} {YOLO_ROW}\n" for n in range(2)]
DOGS = coco_text([{"category_id": 2}])


def yolo(images, labels, splits=("train", "val")):
    """A cat in the first split and a dog in the second, in images of one name."""
    files = {f"{images.format(split)}/a.jpg": None for split in splits}
    return files | {f"{labels.format(s)}/a.txt": row for s, row in zip(splits, ROWS, strict=True)}


def voc(images, labels):
    files = {f"{images.format(split)}/a.jpg": None for split in ("train", "val")}
    pairs = ("train", "cat"), ("val", "dog")
    return files | {f"{labels.format(split)}/a.xml": voc_text(name) for split, name in pairs}


def inside(folder, files):
    return {f"{folder}/{name}": content for name, content in files.items()}


ROBOFLOW = yolo("{}/images", "{}/labels") | {
    "data.yaml": "train: ../train/images\nval: ../valid/images\n" + NAMES
}
COCO = {"train/a.jpg": None, "val/a.jpg": None, "train/_annotations.coco.json": coco_text()}
FLAT_VOC = {
    "Annotations/a.xml": voc_text("cat"),
    "Annotations/val.xml": voc_text("dog", filename="val.jpg"),
    "JPEGImages/a.jpg": None,
    "JPEGImages/val.jpg": None,
}
DOTA = {
    f"{split}/{name}": content
    for split, label in (("train", "cat"), ("val", "dog"))
    for name, content in (
        ("images/a.png", None),
        ("labelTxt/a.txt", f"10 10 30 10 30 40 10 40 {label} 0\n"),
    )
}
EXPORTS = {
    "YOLO in train_images": yolo("{}_images", "{}_labels") | {"classes.txt": "cat\ndog\n"},
    "YOLO with eval": yolo("{}", "{}", ("train", "eval")) | {"classes.txt": "cat\ndog\n"},
    "YOLO beside its results": inside("data", ROBOFLOW) | {"runs/x/notes.md": ""},
    "YOLO unpacked thrice": inside("a/b/c", ROBOFLOW),
    "YOLO names in a wrapper": inside("x", yolo("{}", "{}") | {"classes.txt": "cat\ndog\n"}),
    "YOLO with val and valid": {
        name.replace("labels/val", "labels/valid"): content
        for name, content in yolo("images/{}", "labels/{}").items()
    }
    | {"data.yaml": "train: images/train\nval: images/val\n" + NAMES},
    "YOLO with one folder of labels": {
        "images/train/a.jpg": None,
        "images/val/b.jpg": None,
        "labels/a.txt": ROWS[0],
        "labels/b.txt": ROWS[1],
        "classes.txt": "cat\ndog\n",
    },
    "LabelImg with a list a split": yolo("{}", "{}")
    | {"val/a.txt": ROWS[0], "train/classes.txt": "cat\ndog\n", "val/classes.txt": "dog\ncat\n"},
    "VOC in train_images": voc("{}_images", "{}_annotations"),
    "VOC with lists of names": FLAT_VOC | {"train.txt": "a\n", "val.txt": "val\n"},
    "VOC with lists of pairs": FLAT_VOC
    | {
        "train.txt": "./JPEGImages/a.jpg ./Annotations/a.xml\n",
        "val.txt": "./JPEGImages/val.jpg ./Annotations/val.xml\n",
    },
    "VOC for segmentation": FLAT_VOC
    | inside("ImageSets/Segmentation", {"train.txt": "a\n", "val.txt": "val\n"}),
    "YOLO with class_names.txt": yolo("{}", "{}") | {"class_names.txt": "cat\ndog\n"},
    "VOC with a folder a video": voc("JPEGImages/{}ley", "Annotations/{}ley")
    | inside("ImageSets/Main", {"train.txt": "trainley/a\n", "val.txt": "valley/a\n"}),
    "COCO unpacked twice": inside("a/b", COCO | {"val/_annotations.coco.json": DOGS}),
    "COCO numbered apart": COCO
    | {"val/_annotations.coco.json": coco_text(categories=[{"id": 1, "name": "dog"}])},
}


@pytest.mark.parametrize("export", EXPORTS)
def test_splits_stay_apart_and_share_their_classes(tmp_path, export):
    lay_out(tmp_path, EXPORTS[export])
    train, val, both = (read(tmp_path, split=split) for split in ("train", "val", "all"))
    assert (objects_of(train), objects_of(val), sorted(objects_of(both))) == (CAT, DOG, CAT + DOG)
    assert train.classes == val.classes == ["cat", "dog"]
    assert "val" in val[0].path.removeprefix(str(tmp_path))


@pytest.mark.parametrize("files", [voc("{}", "{}"), voc("{}/images", "{}/annotations"), DOTA])
def test_a_split_opened_alone_knows_the_classes_of_the_others(tmp_path, files):
    data = read(lay_out(tmp_path, files) / "val", split="valid")
    assert (data.classes, objects_of(data)) == (["cat", "dog"], DOG)


def test_dota_takes_the_images_of_its_own_split(tmp_path):
    data = read(lay_out(tmp_path, DOTA) / "val/labelTxt", images=tmp_path, split="val")
    assert data[0].path == str(tmp_path / "val/images/a.png")


def test_images_keeps_the_splits_that_a_yaml_declares(tmp_path):
    files = yolo("images/{}", "labels/{}", ("day", "night"))
    lay_out(tmp_path, files | {"data.yaml": "train: images/day\nval: images/night\n" + NAMES})
    assert objects_of(read(tmp_path / "data.yaml", images=tmp_path / "images", split="val")) == DOG


def test_a_yaml_finds_its_own_dataset_among_several(tmp_path):
    files = yolo("images/{}", "labels/{}")
    text = "path: ../datasets/pets\ntrain: images/train\nval: images/val\n" + NAMES
    lay_out(tmp_path, inside("pets", files) | inside("cars", files) | {"pets.yaml": text})
    data = read(tmp_path / "pets.yaml", split="val")
    assert [sample.path for sample in data] == [str(tmp_path / "pets/images/val/a.jpg")]


def test_two_datasets_are_not_joined_by_their_class_numbers(tmp_path):
    other = ROBOFLOW | {"data.yaml": ROBOFLOW["data.yaml"].replace("cat", "bus")}
    with pytest.raises(ow.DataError, match="several files describe"):
        read(lay_out(tmp_path, inside("a", ROBOFLOW) | inside("b", other)), split="train")


def test_all_has_each_coco_image_once_and_cvats_default_subset(tmp_path):
    files = {f"annotations/instances_{name}.json": coco_text() for name in ("train", "trainval")}
    files["annotations/instances_default.json"] = DOGS
    lay_out(tmp_path, files | {"images/a.jpg": None, "images/default/a.jpg": None})
    assert objects_of(read(tmp_path, split="all")) == CAT + DOG


def test_cvats_one_voc_list_needs_no_split(tmp_path):
    lists = {f"ImageSets/{task}/default.txt": "a\n" for task in ("Main", "Segmentation")}
    assert objects_of(read(lay_out(tmp_path, FLAT_VOC | lists))) == CAT


def test_keypoints_may_be_named_by_numbers(tmp_path):
    text = coco_text([{"keypoints": [15, 15, 2]}], [{"id": 1, "name": "cat", "keypoints": [1]}])
    data = read(lay_out(tmp_path, {"a.jpg": None, "labels.json": text}))
    assert list(data.keypoint_names) == ["1"]


def test_one_folder_of_images_is_divided_as_its_labels_are(tmp_path):
    files = {"labels/train/a.txt": ROWS[0], "labels/val/b.txt": ROWS[1]}
    files["data.yaml"] = "train: images/train\nval: images/val\n" + NAMES
    lay_out(tmp_path, inside("set", files) | {"photos/a.jpg": None, "photos/b.jpg": None})
    for split, objects in (("train", CAT), ("val", DOG), ("all", CAT + DOG)):
        data = read(tmp_path / "set/data.yaml", images=tmp_path / "photos", split=split)
        assert objects_of(data) == objects
