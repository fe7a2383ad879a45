"""Pipeline files: how they are typed, whose operators they name, and their first version."""

import gc
import os
from dataclasses import dataclass
from typing import Any

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import smooth

import onewarp as ow


@dataclass(frozen=True)
class Glide(ow.Operator):
    most: float = 10.0
    count: int = 1
    on: bool = True
    name: str = ""
    anything: Any = None


def own(name, module="mine"):
    return dataclass(frozen=True)(type(name, (ow.Operator,), {"__module__": module}))


@pytest.fixture
def load(tmp_path):
    def load(steps, rest="", version=1):
        text = f"onewarp: {version}\ntrain:\n  pipeline: [{steps}]\n  {rest}"
        (tmp_path / "pipe.yaml").write_text(text)
        return ow.load_config(tmp_path / "pipe.yaml")

    gc.collect()  # which takes other tests' classes out of the registry
    return load


def saved(pipe, folder):
    pipe.save(folder / "saved.yaml", overwrite=True)
    return ow.load_config(folder / "saved.yaml").pipeline


def test_a_file_as_people_type_it(tmp_path):
    text = "onewarp: 1\n\ntrain:\n  pipeline:\n  - Glide: {most: '4', p: 5e-1}\n"
    text += "  - Invert\n  - Mosaic: {size: 64, epochs: {stop: 9}}\n"
    (tmp_path / "pipe.YML").write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    expected = [Glide(4, p=0.5), ow.Invert(), ow.Mosaic(64, epochs=range(9))]
    assert ow.load_config(tmp_path / "pipe.YML").pipeline == ow.Pipeline(expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("onewarp: 3\ntrain: {pipeline: []}", "version"),
        ("onewarp: 1\nval: {pipeline: []}", "no split 'train'"),
        ("onewarp: 1\ntrain: {pipeline: [Resise: {size: 3}]}", "step 1.*'Resize'"),
        ("onewarp: 1\ntrain: {pipeline: [Resize: {sise: 3}]}", "'size'"),
        ("onewarp: 1\ntrain: {pipeline: [Resize: {size: 3, size: 4}]}", "again"),
        ("onewarp: 1\ntrain: {pipeline: [os.system: {}]}", "no operator"),
        ("onewarp: 1\ntrain: !!python/object/apply:os.getcwd []", "YAML"),
        ("onewarp: 1\ntrain: " + "[" * 5000, "limit"),
        ("onewarp: 1\ntrain: &a [*a]", "limit"),
        (
            "onewarp: 1\na0: &a0 [0, 0]\n"
            + "".join(f"a{i + 1}: &a{i + 1} [*a{i}, *a{i}]\n" for i in range(40)),
            "limit",
        ),
    ],
    ids=range(10),
)
def test_a_bad_file_is_named_with_its_cause(text, message, tmp_path):
    (tmp_path / "pipe.yaml").write_text(text)
    with pytest.raises(ow.DataError, match=rf"pipe\.yaml.*{message}"):
        ow.load_config(tmp_path / "pipe.yaml")


def test_saving_never_overwrites_unasked_nor_writes_what_cannot_load(tmp_path):
    ow.Pipeline([]).save(tmp_path / "a.yaml")
    with pytest.raises(FileExistsError):
        ow.Pipeline([]).save(tmp_path / "a.yaml")
    with pytest.raises(ValueError, match="cannot be saved"):
        ow.Pipeline([ow.PixelTransform(np.copy)]).save(tmp_path / "b.yaml")
    assert not (tmp_path / "b.yaml").exists()


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def fail(*arguments):
        raise OSError("the disk is full")

    pipe = saved(ow.recipes.ssd(), tmp_path)
    monkeypatch.setattr(os, "replace", fail)
    with pytest.raises(OSError):
        saved(ow.recipes.lsj(), tmp_path)
    assert ow.load_config(tmp_path / "saved.yaml").pipeline == pipe
    assert len([*tmp_path.iterdir()]) == 1


def test_values_become_what_their_fields_declare(load):
    config = load(
        "Glide: {most: 1e-3, count: 1e3, 'on': 'No', name: '1e3', epochs: {stop: '1e2'}}, "
        "OneOf: {ops: [Invert, Glide: {name: 7}], weights: ['1', 2e0]}",
        "loader: {shuffle: 'false', cache_limit: 1e9, repeat_threshold: 1e-3, workers: None}",
    )
    first, second = config.pipeline
    assert first == Glide(0.001, 1000, False, "1e3", epochs=range(100)) and type(first.count) is int
    assert second == ow.OneOf([ow.Invert(), Glide(name="7")], (1, 2))
    options = {"shuffle": False, "cache_limit": 10**9, "repeat_threshold": 0.001, "workers": None}
    assert repr(config.options) == repr({"train": True, **options})
    with pytest.raises(ow.DataError, match=r"train\.loader: shuffle: it is true or false"):
        load("", "loader: {shuffle: maybe}")
    with pytest.raises(ow.DataError, match="did you mean 'batch_size'"):
        load("", "loader: {batchsize: 2}")


def test_dataset_options_are_typed_too(load, tmp_path):
    Image.fromarray(smooth()).save(tmp_path / "a.png")
    (tmp_path / "2017.json").write_text(
        '{"images": [{"id": 1, "file_name": "a.png", "height": 80, "width": 100}], "annotations": '
        '[{"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9], "iscrowd": 1}], '
        '"categories": [{"id": 1, "name": "7"}]}'
    )
    data = load("", "dataset: {path: 2017.json, crowd: 'false', classes: [7]}").dataset()
    assert list(data.classes) == ["7"] and not len(data[0].boxes)


@given(st.floats(allow_nan=False), st.integers(), st.booleans(), st.text())
def test_any_values_survive_saving(tmp_path_factory, most, count, on, name):
    pipe = ow.Pipeline([Glide(most, count, on, name, anything=(count, Glide(most)))])
    assert saved(pipe, tmp_path_factory.getbasetemp()) == pipe


@pytest.mark.parametrize("name", ["Resize", "Mirror", "Pipeline", "_Hidden"])
def test_an_operator_of_ones_own_may_have_any_name(name, tmp_path):
    mine, theirs = own(name), own(name, "theirs")
    ow.translate("paddle", [{"RandomFlip": {}}])
    pipe = ow.Pipeline([mine(), ow.Resize(8), ow.OneOf([theirs(), mine()])])
    assert saved(pipe, tmp_path) == pipe


def test_no_other_class_stands_in_for_one_that_is_not_imported(load):
    kinds = [own("Wobble")]
    with pytest.raises(ow.DataError, match="import absent, or write 'mine:Wobble'"):
        load("absent:Wobble", version=2)
    with pytest.raises(ow.DataError, match="import its module"):
        load("absent:Invert", version=2)
    assert type(load("__main__:Wobble", version=2).pipeline.ops[0]) is kinds[0]
    kinds.append(own("Wobble", "theirs"))
    with pytest.raises(ow.DataError, match="could be 'mine:Wobble' or 'theirs:Wobble'"):
        load("Wobble")


def test_version_1_named_a_users_operator_without_its_module(load):
    cast, invert = own("CastImage"), own("Invert")
    assert load("CastImage, Invert").pipeline.ops == (cast(), ow.Invert()) != (cast(), invert())
    assert type(load("CastImage, paddle.PadGT").pipeline.ops[0]) is not cast


# Written by 0.1.0, with the means of the image and of its corner, and the box, that each gave.
FIRST_VERSION = [
    (
        "{Mirror: {p: 1}}, {Stretch: {size: [40, 60]}}, {Standardize: {mean: [1, 2, 3], std: 2,"
        " scale: 0.5}}",
        [33.44, 38.14],
        [-18.0, 10.0, 54.0, 25.0],
    ),
    (
        "{Mirror: {vertical: true, boxes: enclose}}, {Stretch: {size: 33, interpolation: "
        "nearest}}, {CastImage: {}}, {EigenLighting: {eigval: [9, 5, 1], eigvec: [[1.0, 0.0, "
        "0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]], alphastd: 2}}, {ReadAs: {layout: CHW, "
        "box_format: xywh}}",
        [133.24, 113.1],
        [3.3, 12.375, 29.7, 12.375],
    ),
    (
        "{OneOf: {ops: [{Pipeline: {ops: [{Mirror: {p: 1}}, {Letterbox: {size: 64}}]}}]}}, "
        "{PolicyAction: {name: Rotate, magnitude: 5}}",
        [133.36, 128.0],
        [0.0, 12.576, 58.248, 45.957],
    ),
    (
        "{paddle.RandomFlip: {prob: 1}}, {paddle.Resize: {target_size: [32, 48], keep_ratio: "
        "false}}, {Standardize: {mean: [0.485, 0.456, 0.406], std: [1, 1, 1], scale: "
        "0.00392156862745098}}, {ReadAs: {layout: CHW}}",
        [0.09, 0.07],
        [0.0, 8.0, 43.2, 20.0],
    ),
]


@pytest.mark.parametrize(("steps", "means", "box"), FIRST_VERSION, ids=range(len(FIRST_VERSION)))
def test_files_of_the_first_release_give_what_they_gave(steps, means, box, load, tmp_path):
    pipe = load(steps).pipeline
    result = pipe(ow.Sample(smooth(), boxes=[[10, 20, 130, 50]]), 3)
    assert [result.image.mean(), result.image[:2, :9].mean()] == pytest.approx(means, abs=0.1)
    assert result.boxes[0] == pytest.approx(box, abs=1e-3)
    assert saved(pipe, tmp_path) == pipe
    assert yaml.safe_load((tmp_path / "saved.yaml").read_text())["onewarp"] == 2
