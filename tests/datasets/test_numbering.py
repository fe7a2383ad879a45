"""A label means one class in every split, however the splits are opened."""

import warnings

import pytest
from labelfiles import BOX, YOLO_ROW, coco_text, lay_out, objects_of, read, save_image, voc_text

import onewarp as ow

SPLITS = {"train": ["fox", "dog"], "valid": ["owl", "dog"], "test": ["dog", "bee"]}


def coco(split, names):
    categories = [{"id": n, "name": name} for n, name in enumerate(names, 1)]
    text = coco_text([{"category_id": 1}, {"category_id": 2}], categories)
    return {f"{split}/_annotations.coco.json": text}


def coco_in_one_folder(split, names):
    return {f"annotations/instances_{split}.json": next(iter(coco(split, names).values()))}


def yolo(split, names):
    return {
        f"{split}/classes.txt": "\n".join(names),
        f"{split}/a.txt": f"0 {YOLO_ROW}\n1 {YOLO_ROW}",
    }


def voc(split, names):
    return {f"{split}/a.xml": voc_text(*names)}


def dota(split, names):
    rows = (f"10 10 30 10 30 40 10 40 {name} 0" for name in names)
    return {f"{split}/labelTxt/a.txt": "\n".join(rows)}


def recordio(split, names):
    rows = "".join(f"{n}\t0.1\t0.125\t0.3\t0.5\t" for n in range(2))
    return {f"{split}/classes.txt": "\n".join(names), f"{split}/l.lst": f"0\t2\t5\t{rows}a.jpg"}


@pytest.mark.parametrize("files", [coco, coco_in_one_folder, yolo, voc, dota, recordio])
def test_by_folder_and_one_by_one(tmp_path, files):
    for split, names in SPLITS.items():
        lay_out(tmp_path, files(split, names) | {f"{split}/a.jpg": None})
    meanings = {}
    for split, names in SPLITS.items():
        own = tmp_path / [*files(split, names)][-1]
        ways = [ow.read_dataset(tmp_path, split=split)]
        ways += [ow.read_dataset(own)] if files not in (yolo, dota) else []
        ways += [ow.read_dataset(own.parent)] if files is not coco_in_one_folder else []
        for data in ways:
            assert objects_of(data) == [[(name, *BOX) for name in names]]
            for label, name in enumerate(data.classes):
                assert meanings.setdefault(label, name) == name
    listed = files not in (voc, dota)
    assert [*meanings.values()] == (
        ["fox", "dog", "owl", "bee"] if listed else ["bee", "dog", "fox", "owl"]
    )


def test_each_coco_split_keeps_its_own_category_ids(tmp_path):
    for split, names in SPLITS.items():
        lay_out(tmp_path, coco(split, names) | {f"{split}/a.jpg": None})
    train, val = (ow.read_dataset(tmp_path, split=split) for split in ("train", "val"))
    assert (train.classes, train.category_ids) == (["fox", "dog"], [1, 2])
    assert (val.classes, val.category_ids) == (["fox", "dog", "owl"], [3, 2, 1])


def test_a_name_that_is_listed_twice_stays_two_classes(tmp_path):
    lay_out(tmp_path, coco("train", ["dog", "fox", "dog"]) | coco("val", ["dog", "dog"]))
    assert read(tmp_path, split="val").labels_of(0).tolist() == [0, 2]


def test_categories_in_the_middle_of_a_long_file(tmp_path):
    ((name, text),) = coco("train", ["fox", "dog"]).items()
    padding = "x" * 2**17
    padded = f'{{"a": "{padding}", {text[1:-1]}, "b": "{padding}"}}'
    lay_out(tmp_path, {name: padded} | coco("val", ["dog", "fox"]))
    assert read(tmp_path / "val/_annotations.coco.json").labels_of(0).tolist() == [1, 0]


def test_records_that_only_name_their_classes(tmp_path):
    pytest.importorskip("google.protobuf")
    from onewarp.datasets.formats.tfrecord_files import example_class, framed

    image = save_image(tmp_path / "a.jpg").read_bytes()
    for split, names in SPLITS.items():
        example = example_class()()
        texts = {"encoded": [image], "object/class/text": [name.encode() for name in names]}
        for key, values in texts.items():
            example.features.entries.add(key=f"image/{key}").feature.bytes.value.extend(values)
        for side, value in {"xmin": 0.1, "ymin": 0.125, "xmax": 0.3, "ymax": 0.5}.items():
            entry = example.features.entries.add(key=f"image/object/bbox/{side}")
            entry.feature.floats.value.extend([value] * 2)
        (tmp_path / f"{split}.record").write_bytes(framed(example.SerializeToString()))
    found = [ow.read_dataset(tmp_path / f"{split}.record") for split in SPLITS]
    assert [data.labels_of(0).tolist() for data in found] == [[1, 0], [2, 0], [0, 3]]
    assert found[2].classes == ["dog", "fox", "owl", "bee"]


def rows_of(path):
    return {
        split: [{"image": str(path), "boxes": [BOX] * 2, "labels": names}]
        for split, names in reversed(SPLITS.items())
    }


def test_rows(tmp_path):
    found = ow.from_rows(rows_of(save_image(tmp_path / "a.jpg")))
    for split, names in SPLITS.items():
        assert found[split].classes == ["dog", "fox", "owl", "bee"]
        assert objects_of(found[split]) == [[(name, *BOX) for name in names]]


@pytest.mark.slow
def test_hugging_face(tmp_path):
    pytest.importorskip("datasets.features")
    datasets = pytest.importorskip("datasets")
    source = datasets.DatasetDict()
    for split, (row,) in rows_of(save_image(tmp_path / "a.jpg")).items():
        own = {"image": row["image"], "objects": {"bbox": row["boxes"], "kind": row["labels"]}}
        source[split] = datasets.Dataset.from_list([own]).cast_column("image", datasets.Image())
    with pytest.raises(ow.DataError, match="may be in 'kind'"):
        ow.from_huggingface(source, box_format="xyxy")
    found = ow.from_huggingface(source, box_format="xyxy", fields={"labels": "kind"})
    assert [found[split].labels_of(0).tolist() for split in SPLITS] == [[1, 0], [2, 0], [0, 3]]
    alike = ow.from_huggingface(source["train"], box_format="xyxy", fields={"labels": None})
    assert alike.labels_of(0).tolist() == [0, 0]


def test_classes_that_differ_only_in_letter_case_stay_two_with_a_warning(tmp_path):
    lay_out(tmp_path, {"a.jpg": None, "a.xml": voc_text("car", "Car", "a", "A")})
    with pytest.warns(ow.DataWarning, match=r"data.remap\({'Car': 'car'}\)"):
        data = ow.read_dataset(tmp_path)
    assert data.remap({"Car": "car"}).classes == ["A", "car", "a"]
    with warnings.catch_warnings(action="error"):
        assert ow.read_dataset(tmp_path, classes=data.classes).classes == ["A", "Car", "a", "car"]
