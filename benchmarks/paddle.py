"""PaddleDetection's and MindSpore's own configs, beside the floor and beside the frameworks.

python benchmarks/paddle.py [--paddle PYTHON] [--mindspore PYTHON] [--turns N]

Each framework needs an environment of its own:

    pip install paddlepaddle==2.6.2 paddledet==2.6.0 scikit-learn "numpy<1.24" "protobuf<3.21" \
        "setuptools<70"
    pip install mindspore==2.9.0
"""

import argparse
import contextlib
import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import method
from method import DATA, copies, endless, table

method.prepare_process()

import numpy as np  # noqa: E402
import simplejpeg  # noqa: E402

import onewarp as ow  # noqa: E402

CONFIGS = {
    "PP-YOLOE": "paddle/ppyoloe/ppyoloe_plus_crn_s_80e_coco.yml",
    "YOLOX": "paddle/yolox/yolox_s_300e_coco.yml",
    "MindSpore detection": "mindspore/detection_train.json",
    "MindSpore policies": "mindspore/policy_train.json",
    "MindSpore evaluation": "mindspore/evaluation.json",
}
TURN = 64  # images
WORDS = np.zeros(4 * 640 * 640, np.uint8)  # room for any COCO image


def floor(files, count, batch, buffer):
    """Read, decode in full and write one output image, for each of `count` sources."""
    images = batch["image"].reshape(-1, *batch["image"].shape[-3:])
    outputs = buffer[: images.size].reshape(images.shape)
    for path, out in zip(itertools.islice(files, count), itertools.cycle(outputs)):
        simplejpeg.decode_jpeg(Path(path).read_bytes(), "RGBX", buffer=WORDS)
        out.fill(1)


@contextlib.contextmanager
def peer(python, system, config, annotations):
    """A function that has the framework make some batches; None without its Python."""
    if python is None:
        yield None
        return
    script = Path(__file__).with_name("paddle_peers.py")
    with (
        tempfile.TemporaryFile("w+") as log,
        subprocess.Popen(
            [python, script, system, config, annotations],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            cwd=annotations.parents[2],
        ) as process,
    ):

        def turn(batches):
            print(batches, file=process.stdin, flush=True)
            if not (line := process.stdout.readline()):
                log.seek(0)
                print(f"{system} stopped:\n{log.read()[-2000:]}", file=sys.stderr)
            return [float(number) for number in line.split()]

        yield turn


def measure(path, annotations, python, turns):
    config = ow.load_config(path, root=annotations.parents[2])
    if config.system == "paddle":
        data = ow.read_dataset(annotations, masks=False, crowd=False).filter(empty=False)
    else:
        data = config.dataset()
    loader, buffer = config.loader(data, native=True, workers=0), np.empty(2**24, np.float32)
    files = itertools.cycle([data.path_of(row) for row in range(len(data))])
    batches, count, totals = endless(loader), TURN // loader.batch_size, Counter()
    with peer(python, config.system, path, annotations) as theirs:
        for number in range(turns + 1):
            if number == 1:
                totals.clear()
            for _ in range(count):
                before, start = loader.decoded, time.process_time()
                batch = next(batches)
                middle = time.process_time()
                floor(files, loader.decoded - before, batch, buffer)
                totals.update(ours=middle - start, floor=time.process_time() - middle)
                totals.update(sources=loader.decoded - before, images=loader.batch_size)
            # MindSpore can refuse a box that its own crop made; the turns before that still count.
            if answer := theirs and theirs(count):
                totals.update(theirs=answer[0], their_images=answer[1])
            else:
                theirs = None
    ours, least = (1e3 * totals[name] / totals["images"] for name in ("ours", "floor"))
    row = [totals["sources"] / totals["images"], least, ours, ours / least]
    if not totals["their_images"]:
        return [*row, "failed" if python else "absent", ""]
    other = 1e3 * totals["theirs"] / totals["their_images"]
    return [*row, other, other / ours]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--paddle", help="the Python of an environment with paddledet")
    parser.add_argument("--mindspore", help="the Python of an environment with mindspore")
    parser.add_argument("--turns", type=int, default=8, help=f"of {TURN} images each")
    options = parser.parse_args()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        annotations = copies(DATA / "coco/instances.json", Path(folder, "data/coco"), 2048)
        annotations = annotations.rename(annotations.with_name("instances.json"))
        rows = [
            [name, *measure(DATA.parent / "configs" / path, annotations, python, options.turns)]
            for name, path in CONFIGS.items()
            for python in [getattr(options, path.partition("/")[0])]
        ]
    print("CPU milliseconds for each output image, on one core, with native batches.\n")
    header = "Config", "Sources", "Floor", "onewarp", "Times the floor", "Framework", "Speed-up"
    table(header, rows)
    for system in "paddle", "mindspore":
        if not getattr(options, system):
            print(f"{system} was not timed; pass its Python as --{system}.")


if __name__ == "__main__":
    main()
