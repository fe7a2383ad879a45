"""TensorFlow's configs and MXNet's ImageDetIter, beside the floor and beside the frameworks.

python benchmarks/tensorflow_mxnet.py [--tensorflow PYTHON] [--mxnet PYTHON] [--turns N]

Each framework needs an environment of its own. The Object Detection API has no official package;
tf-models-research-object-detection is a third party's copy of its source of August 2022.

    pip install mxnet==1.9.1 numpy==1.23.5
    pip install "tensorflow-cpu==2.12.*" "jax<0.4.14" "scipy<1.12" "matplotlib<3.9" tf-slim pyyaml \
        pillow protobuf==3.20.3
    pip install --no-deps tf-models-research-object-detection tensorflow-io==0.32.0 \
        "tf-models-official==2.15.*" gin-config
"""

import argparse
import json
import re
import tempfile
import time
import warnings
from collections import Counter
from pathlib import Path

import method
from frameworks import compared, framework, use_one_core
from method import BATCH, DATA, copies, endless, table

method.prepare_process()

from floor import floor  # noqa: E402

import onewarp as ow  # noqa: E402
from onewarp.dialects.mxnet import ImageDetIter  # noqa: E402

CONFIGS = {
    "SSD MobileNet, 300": "ssd_mobilenet_v2_coco.config",
    "EfficientDet D0, 512": "ssd_efficientdet_d0_512x512_coco17_tpu-8.config",
}
EVALUATION = {"data_shape": (3, 300, 300), "mean": True, "std": True}
ITERATORS = {
    "ImageDetIter, training, 300": {
        **EVALUATION,
        **dict.fromkeys(("brightness", "contrast", "saturation"), 0.125),
        "rand_crop": 0.5,
        "rand_pad": 0.5,
        "rand_mirror": True,
        "shuffle": True,
    },
    "ImageDetIter, evaluation, 300": EVALUATION,
}
TURN = 4  # batches


def timed(batches):
    start = time.process_time()
    for _ in range(TURN):
        next(batches)
    return time.process_time() - start


def measure(ours, least, turns, python, *arguments):
    totals = Counter()
    with framework(python, "tensorflow_mxnet_peers.py", *arguments) as theirs:
        for number in range(-2, turns):  # two turns warm up, and fill TensorFlow's queues
            if number == 0:
                totals.clear()
            totals.update(ours=timed(ours), floor=timed(least))
            if answer := theirs(TURN):
                totals.update(theirs=answer[0], their_images=answer[1])
    ours, least = (1e3 * totals[name] / (turns * TURN * BATCH) for name in ("ours", "floor"))
    return [least, ours, ours / least, *compared(totals, ours, python)]


def epochs(iterator):
    while True:
        yield from iterator
        iterator.reset()


def rows(folder, options):
    data = ow.read_dataset(copies(DATA / "coco/instances.json", folder, 2112), masks=False)
    data = data.filter(empty=False)  # MXNet refuses an image without objects
    with warnings.catch_warnings(action="ignore"):  # RecordIO has no place for crowd flags
        for format in "tfrecord", "recordio":
            ow.write_dataset(data, folder / format, format)
    for name, file in CONFIGS.items():
        text = (DATA.parent / "configs/tensorflow" / file).read_text()
        for field, target in ("input_path", "data.record"), ("label_map_path", "label_map.pbtxt"):
            text = re.sub(f'{field}: ".*"', f'{field}: "{folder}/tfrecord/{target}"', text)
        (path := folder / file).write_text(text)
        batches = endless(ow.load_config(path).loader(native=True, workers=0, batch_size=BATCH))
        least = floor(data, next(batches)[0]["image"].shape[1:])
        yield [
            name,
            *measure(batches, least, options.turns, options.tensorflow, "tensorflow", path),
        ]
    paths = {f"path_img{end}": f"{folder}/recordio/data.{end}" for end in ("rec", "idx")}
    for name, arguments in ITERATORS.items():
        batches = epochs(ImageDetIter(BATCH, **arguments, **paths, seed=0))
        least, written = floor(data, arguments["data_shape"]), json.dumps(arguments | paths)
        yield [name, *measure(batches, least, options.turns, options.mxnet, "mxnet", written)]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--tensorflow", help="the Python of an environment with object_detection")
    parser.add_argument("--mxnet", help="the Python of an environment with mxnet")
    parser.add_argument("--turns", type=int, default=12, help=f"of {TURN * BATCH} images each")
    options = parser.parse_args()
    use_one_core()
    with tempfile.TemporaryDirectory() as folder:
        results = list(rows(Path(folder), options))
    print("CPU milliseconds an image, on one core, from record files to native batches.\n")
    table(("Recipe", "Floor", "onewarp", "Times the floor", "Framework", "Speed-up"), results)
    for system in "tensorflow", "mxnet":
        if not getattr(options, system):
            print(f"{system} was not timed; pass its Python as --{system}.")


if __name__ == "__main__":
    main()
