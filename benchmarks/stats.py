"""How fast `onewarp stats` plans and counts an epoch on one core. No image is opened."""

import sys
import time
from pathlib import Path

import numpy as np

from onewarp.cli.inputs import Inputs
from onewarp.cli.stats import plan_epoch

COCO = Path(__file__).resolve().parents[2] / "shared" / "data" / "coco"
SAMPLES, ROUNDS = 4096, 3


def rate(recipe: str, masks: bool) -> float:
    inputs = Inputs(str(COCO), recipe=recipe, option=[f"masks={masks}"])
    plan_epoch(inputs, 16, 0, 0, workers=0)  # loads the kernels
    inputs.data = inputs.data[np.arange(SAMPLES) % len(inputs.data)]
    seconds = []
    for epoch in range(ROUNDS):
        start = time.process_time()
        plan_epoch(inputs, 16, 0, epoch, workers=0)
        seconds.append(time.process_time() - start)
    return SAMPLES / float(np.median(seconds))


if __name__ == "__main__":
    if not COCO.is_dir():
        sys.exit("this benchmark needs ../shared/data/coco, beside the checkout")
    print("| Recipe | Samples a second, with polygons | Boxes only |\n| --- | --- | --- |")
    for recipe in "letterbox", "affine", "ssd", "yolo":
        print(f"| {recipe} | {rate(recipe, True):,.0f} | {rate(recipe, False):,.0f} |", flush=True)
