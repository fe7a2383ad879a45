"""Opening datasets: COCO beside pycocotools, YOLO beside Ultralytics, the other formats beside
supervision or Datumaro, and how each grows from a tenth of the images to all.

`python benchmarks/opening.py [coco] [yolo] [formats] [growth] [--images 10000]`; by default the
first three, and `formats` takes a fifth of the images. The files are in the page cache. All but
`formats` run in fresh processes on Linux, and memory is resident memory beyond that of the
imports, so ours includes Numba where reading loads it.
"""

import argparse
import contextlib
import gc
import importlib.util
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import simplejpeg
from labelsets import HEIGHT, MAKERS, WIDTH, link_images

OBJECTS = 860_000 / 118_000  # an image, as in COCO train2017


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
        print(f"| {name} | {' | '.join(f'{value:,.2f}' for value in row[1:])} |")
    if peer not in figures:
        print(f"\n{peer} is not installed, so there is nothing to compare with.")


def peers():
    """For each format, who else reads it, and a function from its folder to a count of objects."""
    found = {}
    if importlib.util.find_spec("supervision"):
        from supervision import DetectionDataset as Sets

        def supervision(read, images, labels):
            def count(folder):
                data = read(str(folder / images), str(folder / labels))
                return sum(map(len, data.annotations.values()))

            return "supervision", count

        found["voc"] = supervision(Sets.from_pascal_voc, "JPEGImages", "Annotations")
        found["labelme"] = supervision(Sets.from_labelme, "images", "labels")
        found["createml"] = supervision(Sets.from_createml, "images", "labels.json")
    if importlib.util.find_spec("datumaro"):
        from datumaro import Dataset

        def datumaro(format):
            def count(folder):
                return sum(
                    len(item.annotations) for item in Dataset.import_from(str(folder), format)
                )

            return "Datumaro", count

        names = {"cvat": "cvat", "kitti-2d": "kitti_detection", "icdar": "icdar_text_localization"}
        names |= {"mot": "mot_seq", "open images": "open_images"}
        found |= {ours: datumaro(theirs) for ours, theirs in names.items()}
    return found


def formats(folder, count):
    import onewarp as ow

    def ours(path):
        shutil.rmtree(os.environ["XDG_CACHE_HOME"], ignore_errors=True)
        return ow.read_dataset(path, strict=True).counts.sum()

    def seconds(read, path):
        gc.collect()
        start = time.process_time()
        assert read(path) == 7 * count, "a reader missed objects"
        return time.process_time() - start

    print(
        f"\n| {count:,} images, first opening | CPU, s | Peer | CPU, s | Ratio |\n|{' --- |' * 5}"
    )
    others = peers()
    for format, make in MAKERS.items():
        few, path = make(folder / f"few {format}", 3), make(folder / format, count)
        name, theirs = others.get(format, ("", None))
        ours(few)  # for the imports
        if theirs:
            theirs(few)
            own, other = np.min([(seconds(ours, path), seconds(theirs, path)) for _ in range(2)], 0)
            print(f"| {format} | {own:.2f} | {name} | {other:.2f} | {other / own:.1f} |")
        else:
            print(f"| {format} | {seconds(ours, path):.2f} | | | |")


def growth(folder, count):
    counts = count // 10, count
    print(f"\n| Format | CPU, s: {counts[0]:,} | {count:,} | Peak, MB: {counts[0]:,} | {count:,} |")
    print(f"|{' --- |' * 5}")
    makers = {"coco": make_coco, "yolo": make_yolo} | MAKERS
    makers |= {format: written_as(format) for format in ("tfrecord", "recordio")}
    for format, make in makers.items():
        few, many = (measure("onewarp", make(folder / f"{format}{n}", n)) for n in counts)
        print(f"| {format} | {few[2]:.2f} | {many[2]:.2f} | {few[4]:.0f} | {many[4]:.0f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["coco", "yolo", "formats"])
    parser.add_argument("--images", type=int, default=10_000)
    parts, count = vars(parser.parse_args()).values()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
        measure("onewarp", make_coco(folder / "warm", 10))  # compiles, the first time ever
        if "coco" in parts:
            path = make_coco(folder / "large coco", count)
            title = f"COCO, {count:,} images, {path.stat().st_size / 1e6:.0f} MB"
            compare(title, path, "pycocotools", "onewarp", "onewarp, masks=False")
        if "yolo" in parts:
            path = make_yolo(folder / "large yolo", count)
            for turn in ("first opening", "opened again"):  # then each has its index
                compare(f"YOLO, {count:,} images, {turn}", path, "ultralytics", "onewarp")
        if "formats" in parts:
            formats(folder, count // 5)
        if "growth" in parts:
            growth(folder, count)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        measure_here(*sys.argv[2:])
    else:
        main()
