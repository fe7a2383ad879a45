"""How everything here is timed: CPU time on one core, with the contenders taking turns."""

import ctypes
import gc
import itertools
import json
import os
import shutil
import sys
import time
from pathlib import Path

DATA = Path(os.environ.get("ONEWARP_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
BATCH = 16


def prepare_process(needs_data=True):
    """Call before the peers are imported."""
    for name in "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS":
        os.environ[name] = "1"
    os.environ.update(NO_ALBUMENTATIONS_UPDATE="1", YOLO_OFFLINE="true", YOLO_VERBOSE="false")
    if needs_data and not DATA.is_dir():
        sys.exit(f"{DATA} is missing; set ONEWARP_DATA to a folder that holds coco/ and large/")
    if sys.platform == "linux":
        # If malloc hands memory back, page faults double the peers' cost and flatter us.
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**30)


def copies(annotations, folder, count):
    """A COCO file of `count` images with distinct names, so that no buffer can hold them all."""
    file = json.loads(annotations.read_text())
    (folder / "images").mkdir(parents=True)
    images, objects = [], []
    for number, image in zip(range(count), itertools.cycle(file["images"])):
        name = f"{number:06}.jpg"
        shutil.copyfile(
            annotations.parent / "images" / image["file_name"], folder / "images" / name
        )
        images.append({**image, "id": number, "file_name": name})
        for old in file["annotations"]:
            if old["image_id"] == image["id"]:
                objects.append({**old, "id": len(objects), "image_id": number})
    path = folder / "annotations.json"
    path.write_text(json.dumps({**file, "images": images, "annotations": objects}))
    return path


def race(contenders, images, turn=128, batch=BATCH):
    """Milliseconds an image for each endless iterator of batches, after one turn to warm up.

    Short turns spread the machine's changes of speed evenly over the contenders.
    """
    totals = dict.fromkeys(contenders, 0.0)
    for number in range(-1, images // turn):
        if number == 0:
            # Or one contender would pay, by chance, for a pass over all that the peers imported.
            gc.collect()
            gc.freeze()
        for name, batches in contenders.items():
            start = time.process_time()
            for _ in range(turn // batch):
                next(batches)
            totals[name] += (time.process_time() - start) * (number >= 0)
    return {name: total * 1e3 / (images // turn * turn) for name, total in totals.items()}


def endless(loader):
    while True:
        yield from loader


def with_labels(batches):
    """A batch makes its fields when they are read, so read those that the peers make."""
    return ((batch.images, batch.boxes, batch.labels) for batch in batches)


def table(header, rows):
    cells = [[f"{cell:.2f}" if isinstance(cell, float) else cell for cell in row] for row in rows]
    lines = ["| " + " | ".join(row) + " |" for row in [header, ["---"] * len(header), *cells]]
    print("\n".join(lines), end="\n\n", flush=True)
