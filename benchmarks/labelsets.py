"""Generated datasets in many formats, each with seven boxes an image, for opening.py."""

import json
import os

import numpy as np
import simplejpeg

HEIGHT, WIDTH = 480, 640
JPEG = simplejpeg.encode_jpeg(np.zeros((HEIGHT, WIDTH, 3), np.uint8))
NAMES = ["Car", "Van", "Truck", "Pedestrian", "Cyclist", "Tram", "Misc"]


def link_images(folder, count, digits=12, first=0):
    folder.mkdir(parents=True)
    stems = [f"{n:0{digits}}" for n in range(first, first + count)]
    for n, stem in enumerate(stems):
        if n % 10_000:  # a file can have only so many names
            os.link(folder / f"{stems[n - n % 10_000]}.jpg", folder / f"{stem}.jpg")
        else:
            (folder / f"{stem}.jpg").write_bytes(JPEG)
    return stems


def boxes(stem):
    """Each object's number, class, x1, y1, x2 and y2."""
    x = int(stem) % 400
    return [(n, name, x + n, 40 * n + 5, x + 90, 40 * n + 70) for n, name in enumerate(NAMES)]


def one_file_each(images, labels, text):
    """`labels` is the path of a label file, with {} for its image's name."""

    def make(folder, count):
        (folder / labels).parent.mkdir(parents=True)
        for stem in link_images(folder / images, count):
            (folder / labels.format(stem)).write_text(text(stem))
        return folder

    return make


def one_file(images, labels, text, **numbering):
    def make(folder, count):
        stems = link_images(folder / images, count, **numbering)
        (folder / labels).parent.mkdir(parents=True, exist_ok=True)
        (folder / labels).write_text(text(stems))
        return folder

    return make


def rows(template, stem):
    return "".join(
        template.format(
            stem=stem, frame=int(stem), n=n + 1, name=name, x=x, y=y, r=r, b=b, w=r - x, h=b - y
        )
        + "\n"
        for n, name, x, y, r, b in boxes(stem)
    )


def voc(stem):
    box = "<bndbox><xmin>{x}</xmin><ymin>{y}</ymin><xmax>{r}</xmax><ymax>{b}</ymax></bndbox>"
    objects = rows(f"<object><name>{{name}}</name><difficult>0</difficult>{box}</object>", stem)
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation><filename>{stem}.jpg</filename>{size}{objects}</annotation>"


def labelme(stem):
    shapes = [
        {"label": name, "points": [box[:2], box[2:]], "shape_type": "rectangle", "flags": {}}
        for _, name, *box in boxes(stem)
    ]
    image = {"imagePath": f"{stem}.jpg", "imageHeight": HEIGHT, "imageWidth": WIDTH}
    return json.dumps({"version": "5.2.1", "shapes": shapes} | image, indent=2)


def cvat(stems):
    labels = "".join(f"<label><name>{name}</name></label>" for name in NAMES)
    box = '<box label="{name}" occluded="0" xtl="{x}" ytl="{y}" xbr="{r}" ybr="{b}"></box>'
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    images = "".join(
        f'<image id="{n}" name="{stem}.jpg" {size}>{rows(box, stem)}</image>'
        for n, stem in enumerate(stems)
    )
    meta = f"<meta><task><mode>annotation</mode><labels>{labels}</labels></task></meta>"
    return f"<annotations><version>1.1</version>{meta}{images}</annotations>"


def createml(stems):
    def shapes(stem):
        for _, name, x, y, r, b in boxes(stem):
            place = {"x": (x + r) / 2, "y": (y + b) / 2, "width": r - x, "height": b - y}
            yield {"label": name, "coordinates": place}

    return json.dumps([{"image": f"{stem}.jpg", "annotations": [*shapes(stem)]} for stem in stems])


def bdd100k(stems):
    def labels(stem):
        for n, name, x, y, r, b in boxes(stem):
            yield {"id": n, "category": name, "box2d": {"x1": x, "y1": y, "x2": r, "y2": b}}

    return json.dumps([{"name": f"{stem}.jpg", "labels": [*labels(stem)]} for stem in stems])


def imagefolder(stems):
    def line(stem):
        sides = [[x, y, r - x, b - y] for _, _, x, y, r, b in boxes(stem)]
        objects = {"bbox": sides, "category": [*range(len(sides))]}
        return json.dumps({"file_name": f"{stem}.jpg", "objects": objects}) + "\n"

    return "".join(map(line, stems))


def table(header, template):
    return lambda stems: header + "".join(rows(template, stem) for stem in stems)


def open_images(folder, count):
    header = "ImageID,Source,LabelName,Confidence,XMin,XMax,YMin,YMax,"
    header += "IsOccluded,IsTruncated,IsGroupOf,IsDepiction,IsInside\n"
    text = table(header, "{stem},xclick,/m/{n},1,0.1{x},0.9{r},0.1{y},0.9{b},0,0,0,0,0")
    one_file("images/train", "annotations/train-annotations-bbox.csv", text)(folder, count)
    names = "".join(f"/m/{n},{name}\n" for n, name in enumerate(NAMES, 1))
    (folder / "annotations/class-descriptions.csv").write_text(names)
    listed = "".join(f"{n:012},train\n" for n in range(count))
    (folder / "annotations/train-images-with-rotation.csv").write_text(f"ImageID,Subset\n{listed}")
    return folder


def mot(folder, count):
    text = table("", "{frame},{n},{x},{y},{w},{h},1,1,1.0")
    one_file("img1", "gt/gt.txt", text, digits=6, first=1)(folder, count)
    (folder / "gt/labels.txt").write_text("pedestrian\n")
    info = {"name": "walk", "imDir": "img1", "frameRate": 30, "seqLength": count, "imExt": ".jpg"}
    info |= {"imWidth": WIDTH, "imHeight": HEIGHT}
    settings = "".join(f"{key}={value}\n" for key, value in info.items())
    (folder / "seqinfo.ini").write_text(f"[Sequence]\n{settings}")
    return folder


def lines(template):
    return lambda stem: rows(template, stem)


MAKERS = {
    "voc": one_file_each("JPEGImages", "Annotations/{}.xml", voc),
    "labelme": one_file_each("images", "labels/{}.json", labelme),
    "createml": one_file("images", "labels.json", createml),
    "cvat": one_file("images", "annotations.xml", cvat),
    "kitti-2d": one_file_each(
        "train/image_2", "train/label_2/{}.txt", lines("{name} 0 0 0 {x} {y} {r} {b} 1 1 1 0 0 9 0")
    ),
    "icdar": one_file_each(
        "train/images", "train/gt_{}.txt", lines("{x},{y},{r},{y},{r},{b},{x},{b},{name}")
    ),
    "mot": mot,
    "open images": open_images,
    "visdrone": one_file_each("images", "annotations/{}.txt", lines("{x},{y},{w},{h},1,{n},0,0")),
    "bdd100k": one_file("images", "labels.json", bdd100k),
    "imagefolder": one_file("train", "train/metadata.jsonl", imagefolder),
}
