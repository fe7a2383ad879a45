import importlib.util
import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from loaders import run_with_ray

import onewarp as ow

pytestmark = pytest.mark.filterwarnings("default::onewarp.DataWarning")


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder): path.read_bytes() for path in found}


@pytest.mark.parametrize("format", ["coco", "yolo", "voc", "tfrecord", "recordio"])
def test_a_converted_dataset_has_the_same_pixels_and_boxes(run, format):
    if format == "tfrecord":
        pytest.importorskip("google.protobuf")
    result = run(f"export demo -o out --to {format} --json")
    data, copy = ow.read_dataset("demo"), ow.read_dataset("out")
    assert (result["images"], result["objects"]) == (8, data.counts.sum())
    for old, new in zip(data, copy, strict=True):
        assert np.array_equal(old.image, new.image)
        assert np.abs(old.boxes - new.boxes).max() <= 1
        assert [data.classes[n] for n in old.labels] == [copy.classes[n] for n in new.labels]


def test_it_says_what_the_format_cannot_hold(run):
    assert "keypoints" in run("export demo -o out --to yolo --task segment").stderr


def test_copies_are_the_pipelines_results_with_the_normalization_undone(run):
    steps = [ow.Mosaic(96), ow.Affine(rotate=(-20, 20), size=128), ow.HorizontalFlip()]
    ow.Pipeline([*steps, ow.ChannelOrder((2, 1, 0)), ow.Normalize()]).save("pipe.yaml")
    run("export demo --config pipe.yaml --copies 2 --seed 5 --png -o out")
    data, copies = ow.read_dataset("demo"), ow.read_dataset("out")
    assert [copies.name_of(n) for n in range(3)] == ["000001_0.png", "000001_1.png", "000002_0.png"]
    assert len(copies) == 16 and copies[0].keypoint_pairs == data[0].keypoint_pairs
    for number, copy in enumerate(copies):
        wanted = ow.Pipeline(steps)(data[number // 2], 5, pool=data, position=number)
        assert np.abs(copy.image.astype(int) - wanted.image).max() <= 1
        assert np.array_equal(copy.labels, wanted.labels)
        assert np.allclose(copy.boxes, wanted.boxes, atol=0.01)
        assert np.allclose(copy.keypoints, wanted.keypoints, atol=0.01)
        assert (copy.masks != wanted.masks).sum() <= 4


def test_tiles_are_named_for_their_corner(run):
    run("export demo --tile 400 --overlap 0.1 --png -o out")
    data, tiles = ow.read_dataset("demo"), ow.read_dataset("out")
    assert len(tiles) == len(ow.Tiles(data, 400, 0.1))
    assert tiles.name_of(3) == "000001_x240_y27.png"
    wanted = data[0].crop((240, 27, 640, 427))
    assert np.array_equal(tiles[3].image, wanted.image)
    assert np.allclose(tiles[3].boxes, wanted.boxes, atol=0.01)


def test_splits_are_kept_and_only_a_named_one_is_augmented(run):
    train, val = ow.read_dataset("demo").split(0.75)
    ow.write_dataset({"train": train, "val": val}, "set", "coco")
    assert run("export set --to yolo -o out --json")["splits"] == ["train", "val"]
    assert [len(ow.read_dataset("out", split=name)) for name in ("train", "val")] == [6, 2]
    assert "--split" in run("export set --recipe ssd -o more", code=2).stderr
    assert run("export set --recipe ssd --split train -o more --json")["images"] == 6


COPIES = "export demo --recipe yolo --size 64 --copies 2"


def test_workers_write_the_same_bytes(run):
    run(f"{COPIES} -o here --workers 0")
    run(f"{COPIES} -o there --workers 2")
    assert files("here") == files("there")


@pytest.mark.parametrize("workers", [0, 1])
def test_a_bad_image_is_named_and_leaves_no_dataset(run, demo, workers):
    (demo / "images/000007.jpg").write_bytes(b"")
    result = run(f"export demo --recipe ssd -o out --workers {workers}", code=2)
    assert "000007.jpg" in result.stderr and not Path("out").exists()


def test_it_overwrites_only_when_asked_and_only_its_own(run, demo):
    before = files(demo)
    run("export demo -o out")
    assert "--overwrite" in run("export demo -o out", code=2).stderr
    run("export demo -o out --overwrite")
    run("export demo -o demo --overwrite", code=2)
    assert files(demo) == before


def test_a_name_in_the_dataset_cannot_lead_out_of_the_folder(run, edit, demo):
    edit(lambda coco: coco["images"][0].update(file_name="../../demo/images/000001.jpg"))
    before = files(".")
    run("export demo --recipe ssd --size 32 -o a/out")
    assert all(path.is_relative_to("a/out") for path in files(".").keys() - before.keys())
    assert (
        json.loads(Path("a/out/instances.json").read_text())["images"][0]["file_name"]
        == "000001.jpg"
    )


@pytest.mark.parametrize(
    "options, said",
    [
        ("--to yollo", "did you mean 'yolo'"),
        ("--copies 2", "alike"),
        ("--task pose", "--to yolo"),
        ("--to yolo --task posture", "task is one of"),
        ("--tile 64 --overlap 1", "overlap"),
    ],
)
def test_a_mistake_gets_a_message(run, options, said):
    assert said in run(f"export demo -o out {options}", code=2).stderr
    assert not Path("out").exists()


def test_vocs_second_division_is_neither_a_leak_nor_a_split(run, shared):
    run("check", shared / "data/voc")
    result = run("export -o out --json", shared / "data/voc")
    assert not any("segmentation" in split for split in result["splits"])


def test_ray_writes_the_same_bytes(run, tmp_path):
    if not importlib.util.find_spec("ray"):
        pytest.skip("needs the ray extra")
    script = "from onewarp.cli import main\nmain()"
    arguments = f"{COPIES} -o there --ray local".split()
    assert "Wrote 16 images" in run_with_ray(tmp_path, script, *arguments)
    run(f"{COPIES} -o here --workers 0")
    assert files("here") == files("there")


def test_an_export_onto_its_source_loses_no_split(run):
    data = ow.read_dataset("demo")
    ow.write_dataset({"train": data[:2], "val": data[2:3]}, "both", "coco")
    before = files("both")
    said = run("export both --split train --recipe affine -o both --overwrite", code=2).stderr
    assert "holds the data that is being written" in said and files("both") == before


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="sends signals")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGKILL"])
def test_an_ended_export_leaves_no_worker(demo, ending):
    line = "export demo -o out --recipe affine --size 32 --copies 100000 --workers 1"
    command = [sys.executable, "-m", "onewarp", *line.split()]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while len(list(Path("out").rglob("*.jpg"))) < 10:
            assert process.poll() is None
            time.sleep(0.1)
        process.send_signal(getattr(signal, ending))
        process.communicate(timeout=120)  # the workers share the pipe, so it waits for them too
    assert Path("out").exists() == (ending == "SIGKILL")


def test_copies_of_deep_images_keep_their_levels(run):
    pixels = np.random.default_rng(0).integers(0, 2**16, (40, 60, 4), np.uint16)
    ow.write_dataset([ow.Sample(pixels, boxes=[[1, 1, 9, 9]])], "deep", "coco", classes=["a"])
    ow.Pipeline([ow.HorizontalFlip(p=1), ow.Normalize(0.5, 0.25)]).save("pipe.yaml")
    run("export deep --config pipe.yaml -o out")
    image = ow.read_dataset("out")[0].image
    assert image.dtype == np.uint16 and (image == pixels[:, ::-1]).all()
