"""Small generated datasets on disk, and a plain form in which to compare what was read."""

import json
import warnings

import numpy as np
from PIL import Image
from scenery import HEIGHT, WIDTH, smooth

import onewarp as ow
from onewarp.geometry import rle

BOX = [10, 10, 30, 40]
YOLO_ROW = "0.2 0.3125 0.2 0.375"  # the same box


def save_image(path, height=HEIGHT, width=WIDTH, seed=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(smooth(height, width, seed)).save(path)
    return path


def lay_out(folder, files):
    """Write each name's text or bytes, or for None an image."""
    for name, content in files.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            save_image(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def coco_text(annotations=({},), categories=None, images=({},)):
    """A sound file but for the fields given."""
    image = {"file_name": "a.jpg", "height": HEIGHT, "width": WIDTH}
    annotation = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 30]}
    return json.dumps(
        {
            "images": [image | {"id": n} | each for n, each in enumerate(images, 1)],
            "annotations": [annotation | {"id": n} | a for n, a in enumerate(annotations, 1)],
            "categories": categories or [{"id": 1, "name": "cat"}, {"id": 2, "name": "dog"}],
        }
    )


def coco_file(folder, *arguments, **keywords):
    lay_out(folder, {"a.jpg": None, "labels.json": coco_text(*arguments, **keywords)})
    return folder / "labels.json"


def voc_text(*names, filename="a.jpg", box=(11, 11, 30, 40)):
    sides = "".join(
        f"<{side}>{value}</{side}>"
        for side, value in zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    )
    objects = "".join(f"<object><name>{n}</name><bndbox>{sides}</bndbox></object>\n" for n in names)
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>\n<filename>{filename}</filename>\n{size}\n{objects}</annotation>\n"


def quietly(function, *arguments, **keywords):
    with warnings.catch_warnings(action="ignore", category=ow.DataWarning):
        return function(*arguments, **keywords)


def read(path, **options):
    return quietly(ow.read_dataset, path, **options)


def objects_of(data):
    """For each image, its objects as (class, x1, y1, x2, y2)."""
    return [
        [
            (data.classes[label], *np.round(box.astype(float), 2).tolist())
            for label, box in zip(sample.labels, sample.boxes, strict=True)
        ]
        for sample in data
    ]


def kinds_of(data):
    return sorted(problem.kind for problem in data.problems)


def run_lengths(mask):
    return rle.encode(rle.runs_down(mask > 0, (0, 0), mask.shape), mask.shape)
