"""Memory and open files over two epochs of 200,000 records with 1.5 million boxes. Linux only.

`python benchmarks/soak.py [RECORDS] [fork|spawn]`
"""

import json
import multiprocessing
import os
import re
import sys
import tempfile
from pathlib import Path

import numpy as np
from method import table
from PIL import Image

import onewarp as ow

BATCH, WORKERS, FILES = 50, 4, 1000
PIPE = ow.Pipeline([ow.Mosaic(32, p=0.1), ow.HorizontalFlip()])


def write(folder, records):
    """Records share a few tiny files: it is the annotations that might be copied."""
    (folder / "images").mkdir()
    for n, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (FILES, 32, 32, 3), "B")):
        Image.fromarray(pixels).save(folder / f"images/{n}.jpg")
    images = [
        {"id": n, "file_name": f"{n % FILES}.jpg", "height": 32, "width": 32}
        for n in range(records)
    ]
    boxes = [
        {"id": n, "image_id": n % records, "category_id": 1, "bbox": [n % 19, n % 17, 9, 9]}
        for n in range(records * 15 // 2)
    ]
    file = {"images": images, "annotations": boxes, "categories": [{"id": 1, "name": "thing"}]}
    (folder / "instances.json").write_text(json.dumps(file))


def usage(pid):
    """Private megabytes and open files."""
    sizes = re.findall(r"Private_\w+: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text())
    return sum(map(int, sizes)) / 1024, len(os.listdir(f"/proc/{pid}/fd"))


def main(records="200000", method="fork"):
    with tempfile.TemporaryDirectory() as folder:
        # Written elsewhere, so that this process has no freed memory to hide growth in.
        writer = multiprocessing.get_context("fork").Process(
            target=write, args=(Path(folder), int(records))
        )
        writer.start()
        writer.join()
        multiprocessing.set_start_method(method)
        data = ow.read_dataset(Path(folder) / "instances.json")
        loader, rows, step = ow.Loader(data, PIPE, batch_size=BATCH, workers=WORKERS), [], 0
        for _ in range(2):
            for batch in loader:
                step += 1
                assert len(batch.boxes) == len(batch.images)
                if step == 40 or step % (len(loader) // 4) == 0:
                    workers = [usage(child.pid) for child in multiprocessing.active_children()]
                    own, most = usage(os.getpid()), np.max(workers, 0)
                    rows.append(
                        [f"{step * BATCH:,}", own[0], str(own[1]), most[0], f"{most[1]:.0f}"]
                    )
    header = ["Samples", "Caller, private MB", "Open files", "Largest worker, private MB"]
    table([*header, "Open files"], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
