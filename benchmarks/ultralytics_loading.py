"""From a YOLO folder to the dictionary that Ultralytics' trainer takes: their loader and that of
our `Trainer`, in CPU milliseconds an image, on COCO's photographs at 640 pixels.

Theirs has the faster decoder that ours is measured against everywhere, and no albumentations steps.

python benchmarks/ultralytics_loading.py [--images N]
"""

import argparse
import functools
import itertools
import tempfile
import warnings
from pathlib import Path

import method
from method import BATCH, DATA, copies, endless, race, table

method.prepare_process()

import numpy as np  # noqa: E402
from floor import decode  # noqa: E402
from ultralytics.cfg import get_cfg  # noqa: E402
from ultralytics.data import base, build_yolo_dataset  # noqa: E402

import onewarp as ow  # noqa: E402
from onewarp.adapters.pytorch import to_ultralytics  # noqa: E402
from onewarp.adapters.ultralytics.loaders import Batches, Split  # noqa: E402
from onewarp.dialects.ultralytics.settings import Settings  # noqa: E402

COUNT = 384  # three times what either keeps decoded
CASES = {
    "detect": {"task": "detect"},
    "detect, mosaic closed": {"task": "detect", "mosaic": 0.0},
    "detect, mixup 0.15": {"task": "detect", "mixup": 0.15},
    "detect, validation": {"task": "detect", "mode": "val"},
    "segment": {"task": "segment"},
    "segment, copy_paste 0.3": {"task": "segment", "copy_paste": 0.3},
    "pose": {"task": "pose"},
    "obb": {"task": "obb"},
}


@functools.cache
def written(folder, task):
    name = "person_keypoints.json" if task == "pose" else "instances.json"
    data = ow.read_dataset(
        copies(DATA / "coco" / name, folder / f"coco-{task}", COUNT), crowd=False
    )
    with warnings.catch_warnings(action="ignore"):  # about the labels that the task has no use for
        ow.write_dataset({"train": data}, folder / task, "yolo", task=task)
    return folder / task


def theirs(folder, data, arguments):
    train = arguments.get("mode") != "val"
    facts = {"names": dict(enumerate(data.classes)), "channels": 3}
    if arguments["task"] == "pose":
        facts |= {"kpt_shape": (17, 3), "flip_idx": list(data[0].objects.symmetry.order(17))}
    images, mode = str(folder / "images/train"), "train" if train else "val"
    dataset = build_yolo_dataset(
        get_cfg(overrides=arguments), images, BATCH, facts, mode, not train
    )
    steps = dataset.transforms.transforms
    steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]
    order = np.random.default_rng(0).permutation(len(dataset)) if train else np.arange(len(dataset))
    for batch in itertools.cycle(order.reshape(-1, BATCH).tolist()):
        yield dataset.collate_fn([dataset[index] for index in batch])


def ours(data, settings, train):
    split = Split(settings.framed(data, BATCH, train), settings, train, channels=3)
    collate = functools.partial(to_ultralytics, task=settings.task)
    return endless(Batches(split, int, batch_size=BATCH, workers=0, collate=collate).loader)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--images", type=int, default=COUNT)
    images, rows = parser.parse_args().images, []
    base.imread = lambda path, flags: decode(path, "BGR")
    with tempfile.TemporaryDirectory() as top:
        for name, arguments in CASES.items():
            settings, folder = Settings.of(arguments), written(Path(top), arguments["task"])
            data = ow.read_dataset(folder, **settings.reading(folder))
            contenders = {
                "theirs": theirs(folder, data, arguments),
                "ours": ours(data, settings, arguments.get("mode") != "val"),
            }
            slow, fast = race(contenders, images).values()
            rows.append([name, slow, fast, slow / fast])
    table(["Task", "Ultralytics", "onewarp", "Ratio"], rows)


if __name__ == "__main__":
    main()
