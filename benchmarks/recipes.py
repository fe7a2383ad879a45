"""The six recipes beside their peers and the floor.

python benchmarks/recipes.py [jpeg] [cached] [labels] [large] [--images N] [--chart FILE.svg]
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path
from unittest import mock

import method
import numpy as np
from method import BATCH, DATA, copies, endless, race, table

method.prepare_process()

import peers  # noqa: E402
from chart import write_chart  # noqa: E402
from floor import floor  # noqa: E402

import onewarp as ow  # noqa: E402
from onewarp.render import Decoder  # noqa: E402

RECIPES = {"letterbox": 640, "affine": 640, "ssd": 300, "rtdetr": 640, "yolo": 640, "lsj": 1024}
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
    return endless(ow.Loader(data, recipe(name, size), batch_size=batch, workers=0, **options))


def rivals(data, name, size, decoded=False):
    if name == "yolo":
        return {"Ultralytics": peers.ultralytics(data, size, decoded=decoded)}
    transforms = {"albumentations": peers.albumentations(name, size)}
    if name == "rtdetr":
        transforms["torchvision"] = peers.torchvision_rtdetr(size)
    return {peer: peers.batches(data, step, size, decoded) for peer, step in transforms.items()}


def compared(times):
    others = {peer: ms for peer, ms in times.items() if peer not in ("onewarp", "floor")}
    return [
        ", ".join(f"{peer} {ms:.2f}" for peer, ms in others.items()),
        ", ".join(f"{ms / times['onewarp']:.2f}" for ms in others.values()),
    ]


@clocked(ow.Operator, "__call__", "plan")
@clocked(Decoder, "decode", "decode")
def jpeg(data, options):
    rows, results = [], {}
    for name, size in options.recipes.items():
        loader = ours(data, name, size)
        for _ in range(128 // BATCH):
            dtype = next(loader).images.dtype
        SPENT.clear()
        contenders = {
            "onewarp": loader,
            "floor": floor(data, (3, size, size), dtype),
            **rivals(data, name, size),
        }
        times = results[f"{name}({size})"] = race(contenders, len(data))
        plan, decode = (SPENT[stage] * 1e3 / (len(data) + 128) for stage in ("plan", "decode"))
        total, least = times["onewarp"], times["floor"]
        rows.append(
            [
                name,
                plan,
                decode,
                total - plan - decode,
                total,
                least,
                total / least,
                *compared(times),
            ]
        )
    table(
        [
            "From JPEG",
            "Plan",
            "Decode",
            "Render",
            "Total",
            "Floor",
            "Total / floor",
            "Peers",
            "Times faster",
        ],
        rows,
    )
    if options.chart:
        write_chart(options.chart, results)


def cached(data, options):
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, size in options.recipes.items():
            loader = ours(data, name, size, cache=folder)
            for _ in range(2 * len(data) // BATCH):
                next(loader)
            times = race({"onewarp": loader, **rivals(data, name, size, decoded=True)}, len(data))
            rows.append([name, times["onewarp"], *compared(times)])
    table(["From decoded pixels", "onewarp", "Peers", "Times faster"], rows)


def labels(data, options):
    people = ow.read_dataset(
        copies(DATA / "coco/person_keypoints.json", options.folder / "people", len(data))
    )
    masked = peers.batches(data, peers.albumentations("lsj", 1024, masks=True), 1024)
    cases = {
        "yolo_segment": (
            ours(data, "yolo_segment", 640),
            "Ultralytics",
            peers.ultralytics(data, 640, "segment"),
        ),
        "lsj with masks": (ours(data, "lsj", 1024, masks=True), "albumentations", masked),
        "yolo_pose": (
            ours(people, "yolo_pose", 640),
            "Ultralytics",
            peers.ultralytics(people, 640, "pose"),
        ),
    }
    results = {
        name: race({"onewarp": own, peer: theirs}, len(data))
        for name, (own, peer, theirs) in cases.items()
    }
    rows = [[name, times["onewarp"], *compared(times)] for name, times in results.items()]
    table(["With more labels", "onewarp", "Peer", "Times faster"], rows)


def large(_, options):
    data, rows = ow.read_dataset(DATA / "large/instances.json"), []
    for name in "letterbox", "affine":
        theirs = peers.batches(data, peers.albumentations(name, 640), 640, batch=len(data))
        contenders = {
            "onewarp": ours(data, name, 640, len(data), train=False),
            "albumentations": theirs,
        }
        times, pipe = (
            race(contenders, 10 * len(data), len(data), len(data)),
            recipe(name, 640),
        )
        levels = ow.Pipeline(pipe.ops[:-1])
        errors = [
            np.mean(
                (
                    levels(sample, seed).image
                    - levels(ow.Sample(sample.image), seed).image.astype(float)
                )
                ** 2
            )
            for sample in data
            for seed in range(3)
        ]
        rows.append(
            [name, times["onewarp"], *compared(times), float(10 * np.log10(255**2 / max(errors)))]
        )
    table(["2 to 12 megapixels", "onewarp", "Peer", "Times faster", "Worst PSNR, dB"], rows)


def main():
    parts = {part.__name__: part for part in (jpeg, cached, labels, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--images", type=int, default=2048)
    parser.add_argument("--only", nargs="+", default=list(RECIPES))
    parser.add_argument("--chart", type=Path)
    options = parser.parse_args()
    options.recipes = {name: RECIPES[name] for name in options.only}
    print("Milliseconds of CPU time an image, on one core.\n")
    with tempfile.TemporaryDirectory() as folder:
        options.folder = Path(folder)
        data = ow.read_dataset(
            copies(DATA / "coco/instances.json", options.folder / "coco", options.images)
        )
        for part in options.parts:
            parts[part](data, options)


if __name__ == "__main__":
    main()
