"""Opening large datasets: COCO beside pycocotools, YOLO beside Ultralytics' first scan, and how
each format grows from 10,000 to 100,000 images.

`python benchmarks/opening.py [coco] [yolo] [growth]`; by default the first two. Every figure is
from a fresh process on Linux, with the files in the page cache. Memory is resident memory beyond
that of the imports, so ours includes Numba where reading loads it.
"""

import contextlib
import gc
import importlib.util
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import simplejpeg

HEIGHT, WIDTH = 480, 640
OBJECTS = 860_000 / 118_000  # an image, as in COCO train2017
JPEG = simplejpeg.encode_jpeg(np.zeros((HEIGHT, WIDTH, 3), np.uint8))


def link_images(folder, count):
    folder.mkdir(parents=True)
    for n in range(count):
        if n % 10_000:  # a file can have only so many names
            os.link(folder / f"{n - n % 10_000:012}.jpg", folder / f"{n:012}.jpg")
        else:
            (folder / f"{n:012}.jpg").write_bytes(JPEG)


def make_coco(folder, count):
    """Like train2017: objects in no order, 27 points a polygon, and one in 80 a crowd region."""
    rng, shapes = np.random.default_rng(0), []
    for n in range(4000):
        angles = np.sort(rng.uniform(0, 2 * np.pi, rng.integers(4, 51)))
        ring = np.stack([np.cos(angles), np.sin(angles)], 1) * rng.uniform(5, 100, 2)
        ring = (ring + rng.uniform(100, 380, 2)).round(2)
        box = [*ring.min(0), *(np.ptp(ring, axis=0) + 1).round(2)]
        runs = rng.integers(1, 500, 500).tolist()
        crowd = {"counts": [*runs, HEIGHT * WIDTH - sum(runs)], "size": [HEIGHT, WIDTH]}
        fields = {"segmentation": [ring.ravel().tolist()] if n % 80 else crowd, "bbox": box}
        fields |= {"area": rng.uniform(9, 9999), "iscrowd": int(n % 80 == 0)}
        shapes.append(json.dumps(fields | {"category_id": 1 + n % 79}, separators=(",", ":"))[:-1])
    link_images(folder / "images", count)
    images = [
        {"license": 1, "file_name": f"{n:012}.jpg", "height": HEIGHT, "width": WIDTH, "id": n}
        | {"coco_url": "u" * 56, "flickr_url": "u" * 64, "date_captured": "2013-11-14 17:02:52"}
        for n in range(count)
    ]
    categories = [{"id": n, "name": f"class {n}"} for n in range(1, 81)]
    with open(folder / "instances.json", "w") as file:
        file.write(json.dumps({"images": images, "categories": categories})[:-1])
        file.write(',"annotations":[')
        for n, owner in enumerate(rng.integers(0, count, round(count * OBJECTS)).tolist()):
            file.write(f'{"," * (n > 0)}{shapes[n % len(shapes)]},"image_id":{owner},"id":{n}}}')
        file.write("]}")
    return folder / "instances.json"


def make_yolo(folder, count):
    link_images(folder / "images" / "train", count)
    (labels := folder / "labels" / "train").mkdir(parents=True)
    boxes = np.random.default_rng(0).uniform([0.3, 0.3, 0.05, 0.05], [0.7, 0.7, 0.5, 0.5], (999, 4))
    rows = [f"{n % 80} {' '.join(f'{v:.6f}' for v in box)}\n" for n, box in enumerate(boxes)]
    for n in range(count):
        (labels / f"{n:012}.txt").write_text("".join(rows[n % 980 : n % 980 + 1 + n % 14]))
    (folder / "data.yaml").write_text("train: images/train\nnc: 80\n")
    return folder / "data.yaml"


def written_as(format):
    def make(folder, count):
        import onewarp as ow

        image = simplejpeg.encode_jpeg(np.zeros((16, 16, 3), np.uint8))
        sample = ow.Sample(image, boxes=[[n, 1, n + 5, 9] for n in range(7)], labels=range(7))
        return ow.write_dataset([sample] * count, folder, format, classes=list("abcdefg")).path

    return make


def opener(name):
    """Imports a reader, and returns a function from a path to what it holds and how many images."""
    if name == "pycocotools":
        from pycocotools.coco import COCO

        return lambda path: (data := COCO(path), len(data.imgs))
    if name == "ultralytics":
        from ultralytics.data.dataset import YOLODataset

        settings = {"names": {n: str(n) for n in range(80)}, "channels": 3}
        return lambda path: (
            data := YOLODataset(
                str(Path(path).parent / "images/train"), data=settings, augment=False
            ),
            len(data),
        )
    import onewarp as ow

    return lambda path: (data := ow.read_dataset(path, masks=name == "onewarp"), len(data))


def megabytes(key):
    return int(re.search(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure_here(name, path):
    with contextlib.redirect_stdout(sys.stderr):
        read = opener(name)
        before, wall, cpu = megabytes("VmRSS"), time.perf_counter(), time.process_time()
        _held, count = read(path)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    gc.collect()
    print(json.dumps([count, wall, cpu, megabytes("VmRSS") - before, megabytes("VmHWM") - before]))


def measure(name, path):
    command = [sys.executable, __file__, "--measure", name, str(path)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-2000:])
    return np.array(json.loads(done.stdout.splitlines()[-1]))


def compare(title, path, peer, *ours):
    print(f"\n| {title} | Wall, s | CPU, s | Held, MB | Peak, MB |\n|{' --- |' * 5}")
    figures = {name: measure(name, path) for name in ours}
    if importlib.util.find_spec(peer):
        figures[peer] = measure(peer, path)
        assert figures[peer][0] == figures["onewarp"][0], "the readers found different images"
        figures[f"{peer} / onewarp"] = figures[peer] / figures["onewarp"]
    for name, row in figures.items():
        print(f"| {name} | {' | '.join(f'{value:,.1f}' for value in row[1:])} |")
    if peer not in figures:
        print(f"\n{peer} is not installed, so there is nothing to compare with.")


def growth(folder):
    print(f"\n| Format | CPU, s: 10,000 | 100,000 | Peak, MB: 10,000 | 100,000 |\n|{' --- |' * 5}")
    makers = {"coco": make_coco, "yolo": make_yolo}
    makers |= {format: written_as(format) for format in ("voc", "tfrecord", "recordio")}
    for format, make in makers.items():
        few, many = (
            measure("onewarp", make(folder / f"{format}{count}", count))
            for count in (10_000, 100_000)
        )
        print(f"| {format} | {few[2]:.2f} | {many[2]:.2f} | {few[4]:.0f} | {many[4]:.0f} |")


def main(parts):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        measure("onewarp", make_coco(folder / "warm", 10))  # compiles, the first time ever
        if "coco" in parts:
            path = make_coco(folder / "coco", 118_000)
            title = f"COCO, 118,000 images, 860,000 objects, {path.stat().st_size / 1e6:.0f} MB"
            compare(title, path, "pycocotools", "onewarp", "onewarp, masks=False")
        if "yolo" in parts:
            path = make_yolo(folder / "yolo", 100_000)
            compare("YOLO, 100,000 images, first scan", path, "ultralytics", "onewarp")
        if "growth" in parts:
            growth(folder)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_here(*sys.argv[2:])
    else:
        main(sys.argv[1:] or ["coco", "yolo"])
