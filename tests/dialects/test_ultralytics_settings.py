"""Ultralytics' arguments as a pipeline. None of this needs their package."""

import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from loaders import arrays
from scenery import rectangle

import onewarp as ow

QUIET = {"hsv_h": 0, "hsv_s": 0, "hsv_v": 0, "fliplr": 0, "scale": 0, "translate": 0, "mosaic": 0}


def pipe(**arguments):
    return ow.translate("ultralytics", {"imgsz": 64, **arguments})


def red_box(box=(6, 20, 22, 44)):
    image = np.zeros((64, 64, 3), np.uint8)
    image[box[1] : box[3], box[0] : box[2], 0] = 255
    return ow.Sample(image, boxes=[box], polygons=[[rectangle(*box)]])


def test_the_defaults_are_the_yolo_recipe():
    data = arrays(4)
    ours, recipe = (p(data[0], 0, 0, data) for p in (pipe(), ow.recipes.yolo(64)))
    assert np.allclose(ours.boxes, recipe.boxes) and np.allclose(ours.image, recipe.image, atol=1)


def test_all_mixing_closes_together():
    data = [red_box()] * 4
    mixing = pipe(epochs=5, close_mosaic=2, mixup=1, cutmix=1, copy_paste=1)
    most = [max(len(mixing(data[0], s, e, data).boxes) for s in range(5)) for e in (2, 3)]
    assert most[0] > 2 and most[1] == 1


def test_copy_paste_mirrors_the_objects_that_cover_no_other():
    pasting = pipe(**QUIET, copy_paste=1)
    assert pasting(red_box()).boxes.tolist() == [[6, 20, 22, 44], [42, 20, 58, 44]]
    assert len(pasting(red_box((20, 20, 40, 44))).boxes) == 1


def test_bgr_is_an_augmentation_that_stays():
    assert pipe(**QUIET, bgr=1)(red_box()).image[30, 10].tolist() == [0, 0, 255]


@settings(max_examples=25, deadline=None)
@given(st.integers(0, 999), st.sampled_from(["flip", "mixup"]), st.booleans())
def test_labels_stay_on_their_pixels(seed, mode, rect):
    strong = {"degrees": 30, "shear": 10, "perspective": 0.01, "flipud": 0.5, "mosaic": 0.5}
    pasting = {"copy_paste": 0.9, "copy_paste_mode": mode, "cutmix": 0.5, "rect": rect}
    result = pipe(**QUIET | strong | pasting)(red_box(), seed, 0, [red_box()])
    covered = result.masks.any(0)
    assert (result.image[covered, 0] > 127).sum() >= 0.9 * covered.sum() - 4


def test_a_file_of_arguments_opens_its_data(tmp_path):
    data = arrays(6, sizes=((24, 64), (64, 24), (24, 64)))
    ow.write_dataset({"train": data, "val": data}, tmp_path / "d", "yolo", classes=list("abcdef"))
    text = (
        "task: segment\r\ndata: d/data.yaml\r\nimgsz: 128\r\nbatch: '2'\r\nmixup: 1e-1\r\nlr0: 0.01"
    )
    (file := tmp_path / "args.yaml").write_text(f"\ufeff{text}\nclasses: [0, 2]\nfraction: 0.5\n")
    config = ow.load_config(file)
    assert config.system == "ultralytics" and len(config.dataset()) == 3
    batch = next(iter(config.loader(workers=0)))
    assert batch.images.shape == (2, 3, 128, 128) and batch.masks[0].shape == (32, 32)
    batches = list(ow.load_config(file, split="val").loader(workers=0))
    assert [batch.size for batch in batches] == [(64, 160), (64, 160), (160, 64)]
    assert sorted(int(n) for batch in batches for own in batch.labels for n in own) == [0, 2]
    config.pipeline.save(tmp_path / "ours.yaml")
    assert ow.load_config(tmp_path / "ours.yaml").pipeline == config.pipeline


def test_what_chooses_data_acts_once_on_the_callers_too(tmp_path):
    ow.write_dataset(arrays(6), tmp_path / "d", "coco", classes=list("abcdef"))
    (file := tmp_path / "hyp.yaml").write_text("imgsz: 64\nclasses: [2]\nsingle_cls: true\n")
    config = ow.load_config(file, split="val")
    for data in ow.read_dataset(tmp_path / "d"), config.served(ow.read_dataset(tmp_path / "d")):
        (batch,) = config.loader(data, workers=0)
        assert [own.tolist() for own in batch.labels] == [[], [], [0], [], [], []]
    with pytest.raises(ValueError, match="sets classes, which takes a Dataset"):
        config.loader(arrays(2))
    with pytest.warns(UserWarning, match="single_cls does nothing"):
        pipe(single_cls=True)


@pytest.mark.parametrize(
    "text", ["imgsz: 64\ndata: {}", "onewarp: 2\ntrain: {{pipeline: [], dataset: {{path: {}}}}}"]
)
def test_paths_may_start_at_the_home_folder(tmp_path, monkeypatch, text):
    monkeypatch.setenv("HOME", str(tmp_path))
    ow.write_dataset({"train": arrays(2)}, tmp_path / "a/d", "coco", classes=["a", "b"])
    for path, root in ("~/a/d", None), ("d", "~/a"):
        (tmp_path / "config.yaml").write_text(text.format(path))
        assert len(ow.load_config("~/config.yaml", root=root).dataset()) == 2


def test_a_root_is_of_no_use_without_data(tmp_path):
    (file := tmp_path / "hyp.yaml").write_text("imgsz: 64\n")
    with pytest.warns(UserWarning, match="root= does nothing"):
        ow.load_config(file, root=tmp_path)


@pytest.mark.parametrize(
    "line", ["mosaic: 2", "degrees: much", "copy_paste_mode: blend", "task: classify"]
)
def test_an_argument_that_cannot_be_honoured_is_named(tmp_path, line):
    (file := tmp_path / "hyp.yaml").write_text(f"fliplr: 0.5\n{line}\n")
    with pytest.raises(ow.DataError, match=line.partition(":")[0]):
        ow.load_config(file)


def test_augmentations_are_run_as_their_trainer_saves_them(tmp_path):
    saved = [
        {"transform": {"__class_fullname__": name, "p": 1.0}}
        for name in ("ToGray", "HorizontalFlip")
    ]
    (file := tmp_path / "args.yaml").write_text(
        yaml.safe_dump({**QUIET, "imgsz": 64, "augmentations": saved})
    )
    assert ow.load_config(file).system == "ultralytics"
    result = ow.load_config(file).pipeline(red_box())
    assert result.boxes.tolist() == [[42, 20, 58, 44]] and result.image[30, 50].tolist() == [76] * 3
