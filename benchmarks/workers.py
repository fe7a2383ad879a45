"""What worker processes give and cost. Rates are by the clock, so run it on an idle machine."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from method import BATCH, DATA, copies, endless, race, table

import onewarp as ow
from onewarp.render import Decoder, render_into

IMAGES = 2048
FIRST_BATCH = """
import multiprocessing, sys, time
start = time.perf_counter()
import onewarp as ow
multiprocessing.set_start_method(sys.argv[3])
data = ow.read_dataset(sys.argv[1])
next(iter(ow.Loader(data, ow.recipes.yolo(640), batch_size=16, workers=int(sys.argv[2]))))
print(time.perf_counter() - start)
"""


def epoch(loader):
    """Seconds by the clock and of this process's CPU, reading what a training step reads."""
    clock, cpu = time.perf_counter(), time.process_time()
    for batch in loader:
        assert len(batch.images) == len(batch.boxes) == len(batch.labels)
    return np.array([time.perf_counter() - clock, time.process_time() - cpu])


def scaling(data, name, pipe):
    loaders = {n: ow.Loader(data, pipe, batch_size=BATCH, workers=n) for n in (1, 2, 8)}
    for loader in loaders.values():
        epoch(loader)  # starts the workers, and makes their buffers
    spent = dict.fromkeys(loaders, 0)
    for count in 1, 2, 8, 2, 1:
        spent[count] += np.array([*epoch(loaders[count]), len(data)])
    for count, (clock, cpu, images) in spent.items():
        rate, loader = images / clock, loaders[count]
        ratio = rate / (spent[1][2] / spent[1][0])
        decodes = loader.decoded / (loader.epoch * len(data))
        yield [
            name,
            str(count),
            f"{rate:.0f}",
            ratio,
            decodes,
            100 * cpu / clock,
            1e6 * cpu / images,
        ]
        loader.close()


def by_hand(data, pipe):
    """Planning and drawing with no loader around them."""
    out, decoder = np.empty((BATCH, 3, 16, 16), np.uint8), Decoder()
    while True:
        samples = [pipe(data[n], 0, 0, data, position=n, batch=0) for n in range(BATCH)]
        for sample, image in zip(samples, out, strict=True):
            render_into(sample.picture, image, "CHW", decoder)
        yield


def overhead():
    data = [ow.Sample(np.zeros((16, 16, 3), np.uint8), boxes=[[1, 1, 9, 9]])] * IMAGES
    pipe = ow.Pipeline([])
    batches = endless(ow.Loader(data, pipe, batch_size=BATCH, workers=0))
    times = race(
        {"loader": ((b.boxes, b.labels) for b in batches), "hand": by_hand(data, pipe)}, 16384
    )
    return (times["loader"] - times["hand"]) * 1e3


def first_batch(path, workers, method):
    command = [sys.executable, "-c", FIRST_BATCH, path, str(workers), method]
    return min(float(subprocess.check_output(command)) for _ in range(2))


def main():
    annotations = DATA / "coco/instances.json"
    if not annotations.exists():
        sys.exit(f"{annotations} is missing; set ONEWARP_DATA to a folder that holds coco/")
    with tempfile.TemporaryDirectory() as folder:
        data = ow.read_dataset(copies(annotations, Path(folder), IMAGES))
        recipes = {"letterbox": ow.recipes.letterbox(640), "yolo": ow.recipes.yolo(640)}
        header = ["Recipe", f"Workers, on {os.cpu_count()} cores", "Images a second", "Times one"]
        header += ["Decodes an image", "Receiving, % of a core", "µs an image"]
        table(header, [row for item in recipes.items() for row in scaling(data, *item)])
    starts = {"in the caller": (0, "spawn"), "2 spawned workers": (2, "spawn")}
    if sys.platform == "linux":
        starts["2 forked workers"] = 2, "fork"
    rows = [
        [f"First batch with imports, {n}, s", first_batch(annotations, *s)]
        for n, s in starts.items()
    ]
    table(["Cost", ""], [*rows, ["The loader's own work in the caller, µs an image", overhead()]])


if __name__ == "__main__":
    main()
