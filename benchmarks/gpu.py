"""Images a second from JPEG files to batches on a GPU, beside torchvision, kornia and DALI.

python benchmarks/gpu.py [--batch N] [--workers N] [--seconds S]

Without a GPU it times only what a worker does, and runs each peer once on the CPU as a check.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import gpu_peers
import torch
from method import DATA, copies, endless, table

import onewarp as ow
from onewarp.render.cuda.checking import is_sound

RECIPES = {"letterbox": 640, "affine": 640, "ssd": 300, "rtdetr": 640, "yolo": 640, "lsj": 1024}
IMAGES = 4096


def recipe(name):
    options = {"multiscale": False} if name == "rtdetr" else {}  # as in the peers
    return getattr(ow.recipes, name)(RECIPES[name], **options)


def ours(data, name, options, device):
    """Images and labels both end on the GPU, wherever the images are drawn."""
    pipe = recipe(name)
    settings = {"batch_size": options.batch, "workers": options.workers, "device": device}
    with ow.Loader(data, pipe, **settings) as loader:
        for batch in endless(loader):
            batch = batch.to("cuda")
            yield batch.images, batch.padded()


def rate(batches, options):
    """By the clock, after a warm-up that compiles, and that drains what was fetched meanwhile."""
    next(batches)
    for seconds in 1, options.seconds:
        torch.cuda.synchronize()
        count, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            next(batches)
            count += options.batch
    torch.cuda.synchronize()
    return f"{count / (time.perf_counter() - start):.0f}"


def tried(measure, batches):
    try:
        return measure(batches)
    except ModuleNotFoundError:
        return "not installed"
    finally:
        batches.close()


def peers(measure, data, name, options, device):
    return [
        tried(measure, peer(data, name, RECIPES[name], options, device)) if name in known else "-"
        for peer, known in gpu_peers.PEERS.values()
    ]


def with_gpu(data, options):
    def measure(batches):
        return rate(batches, options)

    print(f"{torch.cuda.get_device_name()}, {options.workers} workers, batches of {options.batch}.")
    print("Images a second.\n")
    rows = [
        [
            name,
            *(tried(measure, ours(data, name, options, device)) for device in ("cuda", "cpu")),
            *peers(measure, data, name, options, "cuda"),
        ]
        for name in RECIPES
    ]
    table(["Recipe", "onewarp", "onewarp, drawn on the CPU", *gpu_peers.PEERS], rows)


def worker_time(data, name, options):
    """Milliseconds of CPU time an image to plan it, read its files and pack them."""
    pipe = recipe(name)
    loader = ow.Loader(data, pipe, batch_size=options.batch, workers=0)
    loader.builder.batch_format = loader.builder.batch_format._replace(packed=True, nvjpeg=True)
    batches, count = endless(loader), max(1024 // options.batch, 1)
    next(batches)
    start = time.process_time()
    for _ in range(count):
        next(batches)
    return (time.process_time() - start) * 1e3 / (count * options.batch)


def check_files(data):
    """Do now what workers do at their first sight of a file, so that the rest is a later epoch."""
    start = time.process_time()
    for sample in data:
        is_sound(sample.picture.layers[0].source.key, Path(sample.path).read_bytes())
    ms = (time.process_time() - start) * 1e3 / len(data)
    print(f"Checking a file for damage, once a run, takes {ms:.2f} ms, which is left out below.")


def without_gpu(data, options):
    def check(batches):
        return f"gives {' x '.join(map(str, next(batches)[0].shape))}"

    print("There is no GPU here, so nothing is drawn, and no peer is timed.\n")
    small = argparse.Namespace(batch=4, workers=1, annotations=options.annotations)
    rows = [
        [name, worker_time(data, name, options), *peers(check, data, name, small, "cpu")]
        for name in RECIPES
    ]
    table(["Recipe", "A worker's CPU time, ms an image", *gpu_peers.PEERS], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=64)
    parser.add_argument("--workers", type=int, default=max(len(os.sched_getaffinity(0)) - 1, 1))
    parser.add_argument("--seconds", type=float, default=3)
    options = parser.parse_args()
    if not DATA.is_dir():
        sys.exit(f"{DATA} is missing; set ONEWARP_DATA to a folder that holds coco/")
    with tempfile.TemporaryDirectory() as folder:
        options.annotations = copies(DATA / "coco/instances.json", Path(folder), IMAGES)
        data = ow.read_dataset(options.annotations, masks=False)
        check_files(data)
        (with_gpu if torch.cuda.is_available() else without_gpu)(data, options)


if __name__ == "__main__":
    main()
