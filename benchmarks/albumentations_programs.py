"""Programs written for albumentations, with only their import changed.

python benchmarks/albumentations_programs.py [--images N]

Each is a PyTorch `Dataset` that calls a `Compose`. It is timed on arrays that are already decoded,
and again reading its JPEG files with OpenCV, which costs both sides the same.
"""

import argparse
import itertools
import warnings

import numpy as np
from method import DATA, prepare_process, race, table


def detection(A):
    return [
        A.LongestMaxSize(640),
        A.PadIfNeeded(640, 640, fill=114),
        A.RandomSizedBBoxSafeCrop(640, 640, erosion_rate=0.2, p=0.5),
        A.HorizontalFlip(),
        A.ShiftScaleRotate(0.1, 0.2, 15),
        A.RandomBrightnessContrast(),
        A.HueSaturationValue(p=0.3),
        A.OneOf([A.Blur(3), A.MotionBlur(5), A.MedianBlur(3)], p=0.2),
        A.GaussNoise((0.02, 0.08), p=0.2),
        A.CoarseDropout((1, 6), (16, 48), (16, 48), p=0.3),
        A.Normalize(),
        A.ToTensorV2(),
    ]


def light(A):
    """Little for either side to do."""
    return [
        A.RandomResizedCrop((512, 512), (0.5, 1)),
        A.HorizontalFlip(),
        A.VerticalFlip(),
        A.RandomRotate90(p=0.5),
        A.RandomBrightnessContrast(p=0.3),
        A.RandomGamma(p=0.2),
        A.RGBShift(p=0.2),
        A.ToGray(p=0.01),
        A.Normalize(),
        A.ToTensorV2(),
    ]


def segmentation(A):
    return [
        A.SmallestMaxSize(512),
        A.RandomCrop(512, 512),
        A.D4(),
        A.Affine((0.8, 1.2), (-0.1, 0.1), rotate=(-30, 30), border_mode=4),
        A.OneOf([A.GridDistortion(), A.OpticalDistortion(0.2), A.ElasticTransform(120, 6)], p=0.3),
        A.OneOf([A.CLAHE(), A.RandomBrightnessContrast(), A.RandomGamma()], p=0.8),
        A.OneOf([A.Sharpen(), A.GaussianBlur()], p=0.3),
        A.HueSaturationValue(),
        A.Normalize(),
        A.ToTensorV2(),
    ]


def instances(A):
    return [
        A.LongestMaxSize(640),
        A.RandomScale(0.3),
        A.PadIfNeeded(512, 512),
        A.RandomCrop(512, 512),
        A.HorizontalFlip(),
        A.Rotate(10, p=0.3),
        A.ColorJitter(0.3, 0.3, 0.3, 0.05),
        A.ImageCompression(quality_range=(60, 95), p=0.2),
        A.Normalize(),
        A.ToTensorV2(),
    ]


def pose(A):
    return [
        A.Resize(384, 384),
        A.Affine((0.75, 1.25), (-0.1, 0.1), rotate=(-40, 40), keep_ratio=True, p=0.8),
        A.Perspective(p=0.2),
        A.ColorJitter(0.2, 0.2, 0.2, 0.05),
        A.OneOf([A.RandomRain(), A.RandomShadow(), A.RandomSunFlare(src_radius=150)], p=0.2),
        A.GaussianBlur(p=0.2),
        A.ISONoise(p=0.1),
        A.CoarseDropout(),
        A.Normalize(),
        A.ToTensorV2(),
    ]


BOXES = "bboxes", "labels"
PROGRAMS = {
    detection: BOXES,
    light: BOXES,
    segmentation: ("mask",),
    instances: (*BOXES, "masks"),
    pose: ("keypoints",),
}


def rows_of(data):
    import onewarp as ow

    rows = []
    for sample in map(ow.FilterBoxes(2), data):
        height, width = sample.size
        boxes = sample.boxes.clip(0, (width, height) * 2)
        masks = np.zeros((0, height, width)) if sample.masks is None else sample.masks
        rows.append({
            "path": sample.path,
            "image": sample.image,
            "bboxes": boxes.tolist(),
            "labels": sample.labels.tolist(),
            "masks": list(masks.astype(np.uint8)),
            "mask": masks.sum(0).astype(np.uint8),
            "keypoints": (np.random.default_rng(0).random((17, 2)) * (width, height)).tolist(),
        })  # fmt: skip
    return rows


def items(A, program, rows, from_files):
    import cv2

    names = PROGRAMS[program]
    boxes = A.BboxParams("pascal_voc", ["labels"], min_visibility=0.2)
    compose = A.Compose(
        program(A),
        boxes if "bboxes" in names else None,
        A.KeypointParams("xy", remove_invisible=False) if "keypoints" in names else None,
        seed=0,
    )
    for row in itertools.cycle(rows):
        image = row["image"]
        if from_files:
            image = cv2.cvtColor(cv2.imread(row["path"]), cv2.COLOR_BGR2RGB)
        out = compose(image=image, **{name: row[name] for name in names})
        yield out["image"].contiguous(), out  # as stacking a batch makes it


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=320)
    options = parser.parse_args()
    prepare_process()
    warnings.simplefilter("ignore", UserWarning)
    import albumentations
    import cv2
    import torch

    import onewarp as ow
    from onewarp.dialects import albumentations as dialect

    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    rows, lines = rows_of(ow.read_dataset(DATA / "coco/instances.json")), []
    for program in PROGRAMS:
        line = [f"{program.__name__}, {len(program(dialect))} steps"]
        for from_files in False, True:
            runs = {A: items(A, program, rows, from_files) for A in (dialect, albumentations)}
            list(itertools.islice(runs[dialect], 128))  # until each rare step has its kernels
            ours, theirs = race(runs, options.images, turn=32, batch=1).values()
            line += [ours, theirs, f"**{theirs / ours:.2f}**"]
        lines.append(line)
    sides = ["onewarp", "albumentations", "Ratio"]
    table(["Program; ms an image", *sides, *(f"{side}, from files" for side in sides)], lines)


if __name__ == "__main__":
    main()
