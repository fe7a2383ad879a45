"""Does a model learn as well on our batches? Ultralytics' smallest, from scratch, on generated
scenes, through their loader and through ours. Their own validation scores both.

python benchmarks/ultralytics_learning.py [--seeds N] [--epochs N] [--scenes N] [--size N]
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

from method import table

os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", YOLO_OFFLINE="true", YOLO_VERBOSE="false")

from ultralytics import YOLO

import onewarp as ow
from onewarp.adapters.ultralytics import Trainer
from onewarp.demo.streets import generate

HELD_OUT = 64


def write_scenes(folder, count, size):
    """At twice the model's size, so that both loaders shrink them, as they would photographs."""
    data = ow.read_dataset(generate(folder / "scenes", count + HELD_OUT), masks=False)
    small = [ow.ResizeLongSide(2 * size)(sample) for sample in data]
    splits = {"train": small[:count], "val": small[count:]}
    ow.write_dataset(splits, folder / "yolo", "yolo", classes=data, task="detect")
    return str(folder / "yolo/data.yaml")


def train_and_score(trainer, seed, data, folder, options):
    shared = {"data": data, "imgsz": options.size, "device": "cpu", "plots": False}
    shared |= {"project": folder / "runs", "batch": 16}
    # Their defaults wait for 64 images a step, and warm up for longer than such a run.
    short = {"nbs": 16, "optimizer": "AdamW", "lr0": 0.004, "warmup_bias_lr": 0.0, "amp": False}
    short |= {"epochs": options.epochs, "close_mosaic": options.epochs // 5, "val": False}
    short["save"] = False  # but for the last epoch
    model = YOLO("yolo11n.yaml")
    model.train(trainer=trainer, seed=seed, **shared, **short)
    boxes = model.val(**shared).box
    return float(boxes.map), float(boxes.map50)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"seeds": 3, "epochs": 48, "scenes": 128, "size": 96}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    scores = {"Ultralytics": [], "onewarp": []}
    with tempfile.TemporaryDirectory() as name:
        data = write_scenes(Path(name), options.scenes, options.size)
        for seed in range(options.seeds):
            for loader, trainer in zip(scores, (None, Trainer), strict=True):
                scores[loader].append(train_and_score(trainer, seed, data, Path(name), options))
                print(loader, seed, scores[loader][-1], f"{time.process_time():.0f} s", flush=True)
    rows = []
    for loader, found in scores.items():
        each, loose = zip(*found, strict=True)
        means = [f"{statistics.mean(values):.3f}" for values in (each, loose)]
        rows.append([loader, ", ".join(f"{value:.3f}" for value in each), *means])
    table(["Loader", "AP by seed", "Mean AP", "Mean AP50"], rows)


if __name__ == "__main__":
    main()
