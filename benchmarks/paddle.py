"""PaddleDetection's and MindSpore's own configs, beside the floor and beside the frameworks.

python benchmarks/paddle.py [--paddle PYTHON] [--mindspore PYTHON] [--turns N]

Each framework needs an environment of its own:

    pip install paddlepaddle==2.6.2 paddledet==2.6.0 scikit-learn "numpy<1.24" "protobuf<3.21" \
        "setuptools<70"
    pip install mindspore==2.10.0
"""

import argparse
import itertools
import tempfile
import time
from collections import Counter
from pathlib import Path

import method
from frameworks import compared, framework, use_one_core
from method import DATA, copies, endless, table

method.prepare_process()

import numpy as np  # noqa: E402
from floor import least_work, room_for  # noqa: E402

import onewarp as ow  # noqa: E402

CONFIGS = {
    "PP-YOLOE": "paddle/ppyoloe/ppyoloe_plus_crn_s_80e_coco.yml",
    "YOLOX": "paddle/yolox/yolox_s_300e_coco.yml",
    "MindSpore detection": "mindspore/detection_train.json",
    "MindSpore policies": "mindspore/policy_train.json",
    "MindSpore evaluation": "mindspore/evaluation.json",
}
TURN = 64  # images


def measure(path, annotations, python, turns):
    release = "2.6" if str(path).endswith(".yml") else None  # that of the peer
    config = ow.load_config(path, root=annotations.parents[2], release=release)
    if config.system == "paddle":
        data = ow.read_dataset(annotations, masks=False, crowd=False).filter(empty=False)
    else:
        data = config.dataset()
    loader, buffer = config.loader(data, native=True, workers=0), np.empty(2**24, np.float32)
    files = itertools.cycle([data.path_of(row) for row in range(len(data))])
    batches, count, totals = endless(loader), TURN // loader.batch_size, Counter()
    words = room_for(data)
    arguments = "paddle_peers.py", config.system, path, annotations
    with framework(python, *arguments, cwd=annotations.parents[2]) as theirs:
        for number in range(turns + 1):
            if number == 1:
                totals.clear()
            for _ in range(count):
                before, start = loader.decoded, time.process_time()
                images = next(batches)["image"]
                middle, sources = time.process_time(), loader.decoded - before
                outputs = buffer[: images.size].reshape(-1, *images.shape[-3:])
                least_work(files, itertools.islice(itertools.cycle(outputs), sources), words)
                totals.update(ours=middle - start, floor=time.process_time() - middle)
                totals.update(sources=sources, images=loader.batch_size)
            # MindSpore can refuse a box that its own crop made; the turns before that still count.
            if answer := theirs(count):
                totals.update(theirs=answer[0], their_images=answer[1])
    ours, least = (1e3 * totals[name] / totals["images"] for name in ("ours", "floor"))
    row = totals["sources"] / totals["images"], least, ours, ours / least
    return [*row, *compared(totals, ours, python)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--paddle", help="the Python of an environment with paddledet")
    parser.add_argument("--mindspore", help="the Python of an environment with mindspore")
    parser.add_argument("--turns", type=int, default=8, help=f"of {TURN} images each")
    options = parser.parse_args()
    use_one_core()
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
