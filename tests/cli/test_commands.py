"""demo, preview, bench and convert, and what all commands share."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import onewarp as ow
from onewarp.cli.inputs import RECIPES
from onewarp.visualize import contact_sheet

CONFIG = """\
onewarp: 1
train:
  dataset: {path: demo/instances.json}
  loader: {batch_size: 3}
  pipeline: [{Resize: {size: 96}}, {HorizontalFlip: {p: 1}}]
val:
  pipeline: [{Letterbox: {size: 64}}]
"""


def test_demo_writes_a_dataset_and_a_sheet_and_can_run_again(run):
    for _ in range(2):
        result = run("demo new --count 3 --seconds 0 --workers 0 --recipe ssd --json")
    assert len(ow.read_dataset("new")) == 3 and result["images_per_second"] > 0
    assert Image.open(result["out"]).width > 1000


def test_demo_leaves_a_folder_of_other_files_alone(run):
    Path("mine").mkdir()
    Path("mine/instances.json").write_text("{}")
    assert "holds other files" in run("demo mine", code=2).stderr
    assert [path.read_text() for path in Path("mine").iterdir()] == ["{}"]


def test_preview_shows_the_pipelines_own_results(run):
    shown = run(
        "preview demo --recipe yolo --index 5 --index 2 --seed 3 -o a.png --cell 128 --json"
    )
    assert shown["pictures"] == ["5: 000006.jpg", "2: 000003.jpg"]
    data = ow.read_dataset("demo")
    results = [ow.recipes.yolo()(data[n], 3, pool=data, position=n) for n in (5, 2)]
    wanted = contact_sheet(results, data.classes, captions=shown["pictures"], cell=128)
    assert np.array_equal(Image.open("a.png"), wanted)


@pytest.mark.parametrize("recipe", RECIPES)
def test_preview_takes_every_recipe_for_images(run, recipe):
    if RECIPES[recipe]().takes_whole(ow.Scene):
        assert "takes a Scene" in run(f"preview demo --recipe {recipe}", code=2).stderr
        return
    shown = run(f"preview demo --recipe {recipe} --steps --cell 64 --json")
    names = [caption.split(",")[0].split()[1] for caption in shown["pictures"][1:]]
    assert names == [type(op).__name__ for op in RECIPES[recipe]()]


def test_a_config_brings_its_dataset_unless_one_is_given(run):
    Path("pipe.yaml").write_text(CONFIG)
    assert "96 x 96" in run("preview --config pipe.yaml --steps --json")["pictures"][-1]
    shown = run("preview demo --config pipe.yaml --split val --steps --json")
    assert "Letterbox, 64 x 64" in shown["pictures"][-1]
    assert "DATASET" in run("preview --config pipe.yaml --split val", code=2).stderr


def test_a_config_can_name_an_operator_from_an_imported_module(run, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("own_steps.py").write_text(
        "import onewarp as ow\n\nclass KeepFirstObject(ow.Operator):\n"
        "    def apply(self, sample, rng):\n        return sample.select([0])\n"
    )
    Path("pipe.yaml").write_text("onewarp: 1\ntrain:\n  pipeline: [KeepFirstObject]")
    assert "KeepFirstObject" in run("stats demo --config pipe.yaml", code=2).stderr
    assert run("stats demo --config pipe.yaml --import own_steps --json")["objects"]["after"] == 8


@pytest.mark.parametrize("command", ["preview demo --count 1 -o out.jpg", "stats demo -o out.jpg"])
def test_only_our_own_reports_are_replaced_unasked(run, command):
    Path("out.jpg").write_text("mine")
    assert "--overwrite" in run(command, code=2).stderr
    assert Path("out.jpg").read_text() == "mine"
    run(command, "--overwrite")
    run(command)


@pytest.mark.parametrize("workers", [0, 1])
def test_bench_splits_the_time_into_stages(run, workers):
    Path("pipe.yaml").write_text(CONFIG)
    result = run(f"bench --config pipe.yaml --seconds 0 --workers {workers} --json")
    stages = [result["one_core"][f"{name}_ms"] for name in ("planning", "decoding", "rendering")]
    assert min(stages) > 0 and sum(stages) == pytest.approx(
        result["one_core"]["total_ms"], abs=0.01
    )
    assert result["one_core"]["files_decoded_per_image"] == 1
    assert (result["loader"]["workers"], result["loader"]["batch_size"]) == (workers, 3)


def test_bench_prints_a_table(run):
    text = run("bench demo --size 64 --seconds 0 --workers 0").stdout
    assert all(word in text for word in ("affine", "planning", "decoding", "images a second"))


def test_convert_writes_what_loads_as_the_same(run):
    Path("pipe.yaml").write_text(CONFIG)
    run("convert pipe.yaml -o new.yaml")
    assert run("convert pipe.yaml").stdout == Path("new.yaml").read_text()
    for split in "train", "val":
        old, new = (ow.load_config(name, split=split) for name in ("pipe.yaml", "new.yaml"))
        assert (new.pipeline, new.options) == (old.pipeline, old.options)
    assert "--overwrite" in run("convert pipe.yaml -o new.yaml", code=2).stderr


@pytest.mark.parametrize(
    "line, said",
    [
        ("preview nowhere", "nowhere does not exist"),
        ("preview", "name a dataset"),
        ("check", "name a dataset"),
        ("preview demo --recipe yollo", "did you mean 'yolo'"),
        ("preview demo --recipe yolo --config a.yaml", "not both"),
        ("preview demo --size 64", "--recipe"),
        ("preview demo --steps", "needs a pipeline"),
        ("preview demo --index 8", "from 0 to 7"),
        ("preview demo -o a.txt", ".jpg or .png"),
        ("preview demo -o demo/instances.json/a.png", "demo/instances.json"),
        ("preview demo --split val", "leave out --split"),
        ("preview demo --format cocoa", "did you mean 'coco'"),
        ("preview demo --option rescale", "KEY=VALUE"),
        ("preview demo --option rescal=true", "did you mean 'rescale'"),
        ("stats demo --config demo/instances.json", "is not a config"),
        ("stats demo --import no_such_module", "no_such_module"),
        ("stats demo -o demo", "demo: Is a directory"),
        ("bench demo --recipe yolo --size 9999999", "limit"),
        ("convert nowhere.yaml", "nowhere.yaml"),
    ],
)
def test_a_mistake_gets_a_message(run, line, said):
    result = run(line, code=2)
    assert said in result.stderr and result.stderr.startswith("error: ") and not result.stdout


def test_a_readers_warning_goes_to_standard_error_and_points_to_check(run, edit):
    edit(lambda coco: coco["annotations"][0].update(bbox=[0, 0, -5, 5]))
    result = run("preview demo --count 1")
    assert "warning: " in result.stderr and "onewarp check" in result.stderr


def test_the_version_is_the_packages(run):
    assert run("--version").stdout == f"onewarp {ow.__version__}\n"


def test_the_first_releases_imports_work():
    from onewarp import drawing
    from onewarp.cli import scenes, scenes3d
    from onewarp.demo import drive, streets

    assert (scenes.generate, scenes3d.generate) == (streets.generate, drive.generate)
    assert drawing.contact_sheet is contact_sheet


@pytest.mark.slow
def test_it_runs_as_a_module(demo):
    command = [sys.executable, "-m", "onewarp", "preview", "nowhere"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr


@pytest.mark.slow
def test_compile_leaves_a_loader_nothing_to_compile(run, monkeypatch):
    monkeypatch.setattr("onewarp.cli.compile.KINDS_OF_PIXEL", [(3, "uint8")])
    assert run("compile --json")["seconds"] > 0
    program = (
        "import onewarp as ow, onewarp.demo.streets as streets, onewarp.kernels.jit as jit\n"
        "data = ow.read_dataset(streets.generate('more', 4, seed=7))\n"
        "list(ow.Loader(data, ow.recipes.affine(96), batch_size=4, workers=0))\n"
        "ring = [[(2, 2), (60, 2), (60, 60), (2, 60)], [(9, 9), (30, 9), (30, 30)]]\n"
        "holed = ow.Sample(data[0].image, polygons=[ring], labels=[0])\n"
        "ow.write_dataset([holed], 'out', 'coco', classes=data)\n"
        "print(sorted(jit.COMPILED))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"
