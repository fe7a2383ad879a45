import collections
import shutil
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from scenery import blank

import onewarp as ow
from onewarp.cli.stats.padding import padding_share


@pytest.mark.parametrize("recipe", ["yolo", "rtdetr", "detr", "copy_paste"])
def test_it_counts_what_the_loader_delivers(run, recipe):
    stats = run(f"stats demo --recipe {recipe} --seed 4 --epoch 2 --batch-size 3 --json")
    data = ow.read_dataset("demo")
    loader = ow.Loader(data, getattr(ow.recipes, recipe)(), batch_size=3, seed=4, workers=0)
    loader.set_epoch(2)
    batches = list(loader)
    labels = collections.Counter(np.concatenate([n for batch in batches for n in batch.labels]))
    after = {row["name"]: row["after"] for row in stats["classes"]}
    assert after == {name: labels[n] for n, name in enumerate(data.classes)}
    assert sum(row["before"] for row in stats["classes"]) == data.counts.sum()

    boxes = np.concatenate([s.objects.boxes for batch in batches for s in batch.samples])
    sides = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(1))
    assert sum(row["after"] for row in stats["box_sizes"][:4]) == (sides < 32).sum()
    real = np.concatenate([batch.pixel_mask.ravel() for batch in batches])
    assert stats["padding"]["in_batches"] == pytest.approx(1 - real.mean(), abs=1e-4)


def test_a_loss_is_put_down_to_its_step_class_size_and_file(run):
    ow.Pipeline([ow.HorizontalFlip(), ow.FilterBoxes(min_size=40), ow.MixUp()]).save("pipe.yaml")
    flip, filter, mix = run("stats demo --config pipe.yaml --json")["steps"]
    data = ow.read_dataset("demo")
    small = [
        (data.name_of(n), data.classes[label], np.sqrt(sides.prod()))
        for n, sample in enumerate(data)
        for label, sides in zip(
            sample.labels, sample.boxes[:, 2:] - sample.boxes[:, :2], strict=True
        )
        if sides.min() < 40
    ]
    files, classes, sides = zip(*small, strict=True)
    assert (flip["lost"], filter["lost"], mix["lost"]) == (0, len(small), 0)
    assert {row["name"]: row["lost"] for row in filter["lost_by_class"]} == collections.Counter(
        classes
    )
    assert filter["lost_by_size"]["small"] == sum(side < 32 for side in sides)
    assert filter["examples"] and set(filter["examples"]) <= set(files)
    assert filter["added"] == 0 < mix["added"]


def test_only_the_bands_need_the_images(run, demo):
    wanted = run("stats demo --recipe yolo --json") | {"bands": []}
    for path in (demo / "images").iterdir():
        path.write_bytes(b"")
    assert run("stats demo --recipe yolo --json") == wanted


@pytest.mark.slow
def test_workers_change_nothing(run, monkeypatch):
    monkeypatch.setattr("onewarp.cli.stats.PART", 2)
    here, there = (
        run(f"stats demo --recipe yolo --batch-size 2 --workers {n} --json") for n in (0, 1)
    )
    assert here == there


STEPS = [
    ow.Affine(rotate=(-40, 40), scale=(0.6, 1.2)),
    ow.Perspective(),
    ow.Letterbox(120, fill=0),
    ow.Mosaic(60, fill=0),
    ow.MixUp(weight=0.5),
    ow.CutMix(fill=0),
    ow.Cutout(),
    ow.RandomCrop(70),
    ow.HorizontalFlip(p=1),
    ow.Pad(20, mirror=True),
    ow.PixelTransform(np.copy),
]


@settings(max_examples=60)
@given(st.lists(st.sampled_from(STEPS), max_size=4), st.integers(0, 99))
def test_the_planned_share_of_padding_is_the_drawn_one(ops, seed):
    pool = [ow.Sample(blank(80, 100, 255)), ow.Sample(blank(90, 50, 255))]
    result = ow.Pipeline(ops)(pool[0], seed, pool=pool)
    filled = result.image[..., 0]
    assert (filled == 0).mean() - 0.02 < padding_share(result.picture) < (filled < 8).mean() + 0.05


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, text):
        self.texts.append(text)


def test_the_page_is_self_contained_and_names_stay_text(run, edit, demo):
    name, file = '<script>document.title="x"</script> & 猫', "<img src=x onerror=a>.jpg"
    shutil.move(demo / "images/000001.jpg", demo / "images" / file)

    def rename(coco):
        coco["categories"][0]["name"] = name
        coco["images"] = [{**coco["images"][0], "file_name": file}]
        coco["annotations"] = [each for each in coco["annotations"] if each["image_id"] == 1]

    edit(rename)
    ow.Pipeline([ow.FilterBoxes(min_size=500)]).save("pipe.yaml")
    run("stats demo --config pipe.yaml")
    page = Page("stats.html")
    assert name in page.texts and file in page.texts
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.attributes.isdisjoint({"src", "href", "onerror"})


def test_a_dataset_with_no_labels_and_no_pipeline(run):
    assert run("stats demo/images --json")["objects"] == {"before": 0, "after": 0}
    assert "Box sizes" in Page("stats.html").texts


def test_each_bands_mean_and_deviation_leave_out_nodata(run, tmp_path):
    pixels = np.random.default_rng(0).integers(-500, 4000, (2, 30, 40, 5), np.int16)
    pixels[:, :10] = -9999
    (tmp_path / "deep").mkdir()
    for n, image in enumerate(pixels):
        nodata = [(42113, "s", 0, "-9999", False)]
        tifffile.imwrite(
            f"deep/{n}.tif",
            image,
            planarconfig="contig",
            photometric="minisblack",
            extratags=nodata,
        )
    (bands,) = run("stats deep --json")["bands"]
    np.testing.assert_allclose(bands["mean"], pixels[:, 10:].mean((0, 1, 2)))
    np.testing.assert_allclose(bands["std"], pixels[:, 10:].std((0, 1, 2)))
    assert (bands["images"], bands["dtype"]) == (2, "int16")
