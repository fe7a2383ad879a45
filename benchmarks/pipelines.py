"""Pipelines from JPEG files to a batch, against albumentations: through the loader, and by single
calls in a dataset of one's own, which decodes and stacks for itself as the peer's does.

python benchmarks/pipelines.py [PATTERN ...] [--images N]
"""

import argparse
import itertools
import re

import method
from method import BATCH, DATA, endless, race, table, with_labels

method.prepare_process()

import albumentations as A  # noqa: E402
import peers  # noqa: E402

import onewarp as ow  # noqa: E402

SIZE, FACTORS = 640, (0.6, 1.4)
STEPS = {
    "flip": (ow.HorizontalFlip(), A.HorizontalFlip()),
    "contrast": (ow.ColorJitter(FACTORS, FACTORS), A.RandomBrightnessContrast(p=1)),
    "affine": (
        ow.Affine((-10, 10), (0.5, 1.5), (-0.1, 0.1)),
        A.Affine((0.5, 1.5), (-0.1, 0.1), rotate=(-10, 10), keep_ratio=True, p=1),
    ),
    "jitter": (
        ow.ColorJitter(FACTORS, FACTORS, FACTORS, (-0.015, 0.015)),
        A.ColorJitter(0.4, 0.4, 0.4, 0.015, p=1),
    ),
    "gamma": (ow.Gamma(), A.RandomGamma(p=1)),
    "blur": (ow.GaussianBlur((0.5, 2)), A.GaussianBlur(sigma_limit=(0.5, 2), p=1)),
    "noise": (ow.Noise(), A.GaussNoise((0.01, 0.05), p=1)),
    "CLAHE": (ow.CLAHE(), A.CLAHE(p=1)),
    "elastic": (ow.Elastic(), A.GridDistortion(p=1)),
}
# Each comes after a letterbox, and before normalising.
PIPELINES = [
    "flip, contrast", "affine, flip, jitter", "gamma", "blur", "noise", "CLAHE", "elastic",
    "blur, noise", "gamma, blur, noise", "affine, flip, jitter, gamma, blur, noise, CLAHE",
]  # fmt: skip


def contenders(data, names):
    mine, theirs = zip(*(STEPS[name] for name in names.split(", ")), strict=True)
    pipe = ow.Pipeline([ow.Letterbox(SIZE), *mine, ow.Normalize()])
    letterbox = A.LongestMaxSize(SIZE), A.PadIfNeeded(SIZE, SIZE, fill=114)
    boxes = A.BboxParams("pascal_voc", ["labels"], clip=True)
    compose = A.Compose([*letterbox, *theirs, A.Normalize()], boxes, seed=0)
    planar, seeds = ow.Pipeline([pipe, ow.Format(layout="CHW")]), itertools.count()

    def by_calls(image, boxes, labels, _):
        result = planar(ow.Sample(image, boxes=boxes, labels=labels), seed=next(seeds))
        return result.image.transpose(1, 2, 0), (result.boxes, result.labels)

    def by_peer(image, boxes, labels, _):
        result = compose(image=image, bboxes=boxes, labels=labels)
        return result.pop("image"), result

    return {
        "peer": peers.batches(data, by_peer, SIZE),
        "loader": with_labels(endless(ow.Loader(data, pipe, batch_size=BATCH, workers=0))),
        "calls": peers.batches(data, by_calls, SIZE),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("patterns", nargs="*", default=[""], help="of the pipelines' names")
    parser.add_argument("--images", type=int, default=128)
    options = parser.parse_args()
    data, rows = ow.read_dataset(DATA / "coco/instances.json"), []
    for names in PIPELINES:
        if re.search("|".join(options.patterns), names, re.IGNORECASE):
            peer, loader, calls = race(contenders(data, names), options.images, 2 * BATCH).values()
            rows.append([names, peer, loader, peer / loader, calls, peer / calls])
    header = "albumentations, ms", "Loader, ms", "Times faster", "Own dataset, ms", "Times faster"
    table(["Letterbox, then", *header], rows)


if __name__ == "__main__":
    main()
