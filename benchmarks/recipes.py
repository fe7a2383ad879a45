"""The six recipes beside their peers and the floor, on the first photographs of a COCO dataset.

python benchmarks/recipes.py --coco FOLDER [444] [420] [cached] [labels] [large]
"""

import argparse
import functools
import itertools
import statistics
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import method
import numpy as np
from method import BATCH, DATA, copies, endless, race, table, with_labels
from PIL import Image, JpegImagePlugin

method.prepare_process(needs_data=False)

import peers  # noqa: E402
from chart import write_chart  # noqa: E402
from floor import floor  # noqa: E402

import onewarp as ow  # noqa: E402
from onewarp.loading.builder import BatchBuilder  # noqa: E402
from onewarp.loading.warmup import load_decoder  # noqa: E402
from onewarp.render import Decoder  # noqa: E402

RECIPES = {"letterbox": 640, "affine": 640, "ssd": 300, "rtdetr": 640, "yolo": 640, "lsj": 1024}
SAMPLINGS = {"4:4:4": 0, "4:2:0": 2}  # as Pillow numbers them
PHOTOGRAPHS, TURN = 64, 64
SPENT = Counter()


def recipe(name, size):
    """At one size, as the peers' pipelines are."""
    options = {"multiscale": False} if name == "rtdetr" else {}
    return getattr(ow.recipes, name)(size, **options)


def clocked(owner, name, stage):
    """A patch that adds the time inside a method to a stage."""
    inner = getattr(owner, name)

    def outer(*arguments, **keywords):
        start = time.process_time()
        result = inner(*arguments, **keywords)
        SPENT[stage] += time.process_time() - start
        return result

    return mock.patch.object(owner, name, outer)


def ours(data, name, size, batch=BATCH, **options):
    loader = ow.Loader(data, recipe(name, size), batch_size=batch, workers=0, **options)
    return with_labels(endless(loader))


def rivals(data, name, size, decoded=False, slow_too=False):
    if name == "yolo":
        return {"Ultralytics": peers.ultralytics(data, size, decoded=decoded)}
    transforms = {"albumentations": peers.albumentations(name, size)}
    if name == "rtdetr" and slow_too:
        transforms["torchvision"] = peers.torchvision_rtdetr(size)
    return {peer: peers.batches(data, step, size, decoded) for peer, step in transforms.items()}


def compared(times):
    """The peers' times, and how many times faster than the fastest of them."""
    others = {peer: ms for peer, ms in times.items() if peer not in ("onewarp", "floor")}
    named = ", ".join(f"{peer} {ms:.2f}" for peer, ms in others.items())
    return [named, min(others.values()) / times["onewarp"]]


def table_with_mean(header, rows):
    mean = statistics.geometric_mean(row[-1] for row in rows)
    table(header, [*rows, ["Geometric mean", *[""] * (len(header) - 2), mean]])


@functools.cache
def photographs(labels, split, sampling, count, scratch):
    """`count` copies of a dataset's first JPEG files. Those in colour that have another sampling
    are saved again at this one, with their own quantisation tables."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    data = ow.read_dataset(labels, split=split)
    jpegs = (sample for sample in data if str(sample.path).lower().endswith((".jpg", ".jpeg")))
    if not (chosen := list(itertools.islice(jpegs, PHOTOGRAPHS))):
        sys.exit(f"{labels} has no JPEG images")
    ow.write_dataset(chosen, folder / "few", "coco", classes=data)
    wanted = SAMPLINGS[sampling]
    for path in (folder / "few/images").iterdir():
        with Image.open(path) as image:
            if image.mode == "RGB" and JpegImagePlugin.get_sampling(image) != wanted:
                image.save(
                    path, qtables=image.quantization, subsampling=wanted, exif=image.getexif()
                )
    return ow.read_dataset(copies(next(folder.glob("few/*.json")), folder / "many", count))


def coco(options, sampling="4:4:4"):
    return photographs(options.coco, options.split, sampling, options.images, options.scratch)


@clocked(BatchBuilder, "plan_all", "plan")
@clocked(Decoder, "decode", "decode")
def from_jpeg(options, sampling):
    data, rows, results = coco(options, sampling), [], {}
    for name, size in options.recipes.items():
        loader = ours(data, name, size)
        for _ in range(TURN // BATCH):
            images, _, _ = next(loader)
        SPENT.clear()
        contenders = {
            "onewarp": loader,
            "floor": floor(data, (3, size, size), images.dtype),
            **rivals(data, name, size, slow_too=sampling == "4:4:4"),
        }
        times = results[f"{name}({size})"] = race(contenders, len(data), TURN)
        plan, decode = (SPENT[stage] * 1e3 / (len(data) + TURN) for stage in ("plan", "decode"))
        total = times["onewarp"]
        rest = total - plan - decode
        rows.append([name, plan, decode, rest, total, times["floor"], *compared(times)])
    stages = ["Plan", "Decode", "Render", "Total", "Floor"]
    table_with_mean([f"From JPEG, {sampling}", *stages, "Peers", "Times faster"], rows)
    if options.chart and sampling == "4:4:4":
        write_chart(options.chart, results)


def cached(options):
    data, rows = coco(options), []
    for name, size in options.recipes.items():
        loader = ours(data, name, size, cache=options.scratch / "cache")
        for _ in range(len(data) // BATCH):
            next(loader)
        contenders = {"onewarp": loader, **rivals(data, name, size, decoded=True)}
        times = race(contenders, len(data), TURN)
        rows.append([name, times["onewarp"], *compared(times)])
    table_with_mean(["From decoded pixels", "onewarp", "Peers", "Times faster"], rows)


def labels(options):
    data = coco(options)
    masked = peers.batches(data, peers.albumentations("lsj", 1024, masks=True), 1024)
    cases = {
        "yolo_segment": {
            "onewarp": ours(data, "yolo_segment", 640),
            "Ultralytics": peers.ultralytics(data, 640, "segment"),
        },
        "lsj with masks": {
            "onewarp": ours(data, "lsj", 1024, masks=True),
            "albumentations": masked,
        },
    }
    if not any(sample.polygons for sample in data[:PHOTOGRAPHS]):
        cases.clear()
    if options.keypoints:
        people = photographs(options.keypoints, None, "4:4:4", len(data), options.scratch)
        cases["yolo_pose"] = {
            "onewarp": ours(people, "yolo_pose", 640),
            "Ultralytics": peers.ultralytics(people, 640, "pose"),
        }
    results = {name: race(contenders, len(data), TURN) for name, contenders in cases.items()}
    rows = [[name, times["onewarp"], *compared(times)] for name, times in results.items()]
    table(["With more labels", "onewarp", "Peer", "Times faster"], rows)


def large(options):
    if not options.large:
        print("Name a dataset of large photographs with --large to time those too.")
        return
    data, rows = ow.read_dataset(options.large, masks=False)[:BATCH], []
    for name in "letterbox", "affine":
        theirs = peers.batches(data, peers.albumentations(name, 640), 640, batch=len(data))
        contenders = {
            "onewarp": ours(data, name, 640, len(data), train=False),
            "albumentations": theirs,
        }
        times = race(contenders, 8 * len(data), len(data), len(data))
        levels = ow.Pipeline(recipe(name, 640).ops[:-1])
        rows.append([name, times["onewarp"], *compared(times), worst_psnr(levels, data)])
    table(["Large photographs", "onewarp", "Peer", "Times faster", "Worst PSNR, dB"], rows)


def worst_psnr(pipe, data):
    """Against the same pipeline on fully decoded images."""
    errors = []
    for sample in data:
        whole = ow.Sample(sample.image)
        for seed in range(3):
            gaps = pipe(sample, seed).image - pipe(whole, seed).image.astype(float)
            errors.append(np.mean(gaps**2))
    return float(10 * np.log10(255**2 / max(*errors, 1e-9)))


PARTS = {
    "444": functools.partial(from_jpeg, sampling="4:4:4"),
    "420": functools.partial(from_jpeg, sampling="4:2:0"),
    "cached": cached,
    "labels": labels,
    "large": large,
}


def arguments():
    def if_there(name):
        return DATA / name if (DATA / name).exists() else None

    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", default=list(PARTS), help=f"some of: {', '.join(PARTS)}")
    add("--coco", default=if_there("coco/instances.json"), help="its folder or its label file")
    add("--split", default="all", help="one of the folder's splits, to open it sooner")
    add("--keypoints", default=if_there("coco/person_keypoints.json"), help="COCO's file of them")
    add("--large", default=if_there("large/instances.json"), help="a dataset of large photographs")
    add("--images", type=int, default=1024, help="how many each contender makes for a row")
    add("--only", nargs="+", default=list(RECIPES), choices=RECIPES)
    add("--chart", type=Path, help="an SVG file to write")
    options = parser.parse_args()
    if not options.coco:
        parser.error("name a COCO folder: make bench COCO=FOLDER, or --coco FOLDER")
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}; choose from {', '.join(PARTS)}")
    options.images = max(options.images // TURN, 1) * TURN
    options.recipes = {name: RECIPES[name] for name in options.only}
    return options


def main():
    options = arguments()
    print("Milliseconds of CPU time an image, on one core.\n")
    load_decoder()  # or on a first run libjpeg-turbo would stand in while it compiles
    with tempfile.TemporaryDirectory() as scratch:
        options.scratch = Path(scratch)
        try:
            for part in options.parts:
                PARTS[part](options)
        except ow.DataError as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
