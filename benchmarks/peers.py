"""The benchmark recipes in other libraries, each as an endless iterator of batches.

Each has the fastest decoder, one thread and a reused batch buffer. Ultralytics is AGPL: it is
only ever timed, and is no dependency of onewarp.
"""

import contextlib
import itertools
import sys
import tempfile
from pathlib import Path

import albumentations as A
import cv2
import numpy as np
import torch
from floor import decode
from method import BATCH
from torchvision import tv_tensors
from torchvision.transforms import v2

cv2.setNumThreads(1)
torch.set_num_threads(1)


def batches(data, transform, size, decoded=False, batch=BATCH):
    """`transform` takes an image, its boxes, labels and polygons, and gives HWC and labels."""
    rows = [(decode(s.path) if decoded else s.path, s.boxes, s.labels, s.polygons) for s in data]
    rows, out = itertools.cycle(rows), np.zeros((batch, 3, size, size), np.float32)
    while True:
        targets = []
        for slot in out:
            source, *labels = next(rows)
            image, target = transform(source if decoded else decode(source), *labels)
            slot[:] = image.transpose(2, 0, 1)
            targets.append(target)
        yield out, targets


def albumentations(name, size, masks=False):
    """A resized crop stands in for the IoU crop that it lacks."""
    letterbox = [A.LongestMaxSize(size), A.PadIfNeeded(size, size, fill=114)]
    jitter = A.ColorJitter(0.4, 0.4, 0.4, 0.015, p=1)
    crop = {"size": (size, size), "scale": (0.09, 1), "ratio": (0.5, 2)}
    warp = A.Affine((0.5, 1.5), (-0.1, 0.1), rotate=(-10, 10), keep_ratio=True, fill=114, p=1)
    steps = {
        "letterbox": [*letterbox, A.Normalize()],
        "affine": [*letterbox, warp, A.HorizontalFlip(), jitter, A.Normalize()],
        "ssd": [A.RandomResizedCrop(**crop), A.HorizontalFlip(), jitter, A.Normalize()],
        "rtdetr": [
            A.ColorJitter(0.125, 0.5, 0.5, 0.05, p=0.5),
            A.ChannelShuffle(p=0.5),
            A.CropAndPad(percent=(0.0, 1.5), keep_size=False, p=0.5),
            A.OneOf([A.RandomResizedCrop(**crop, p=0.8), A.Resize(size, size, p=0.2)], p=1),
            A.HorizontalFlip(),
            A.ToFloat(),
        ],
        "lsj": [
            A.LongestMaxSize(list(range(size // 10, 2 * size))),
            A.RandomCrop(size, size, pad_if_needed=True, pad_position="top_left", fill=128),
            A.HorizontalFlip(),
            A.Normalize(),
        ],
    }[name]
    compose = A.Compose(steps, A.BboxParams("pascal_voc", ["labels"], clip=True), seed=0)

    def transform(image, boxes, labels, polygons):
        drawn = {"masks": _masks(image, polygons)} if masks and polygons else {}
        result = compose(image=image, bboxes=boxes, labels=labels, **drawn)
        return result.pop("image"), result

    return transform


def _masks(image, polygons):
    masks = np.zeros((len(polygons), *image.shape[:2]), np.uint8)
    for mask, rings in zip(masks, polygons, strict=True):
        cv2.fillPoly(mask, [ring.astype(np.int32) for ring in rings], 1)
    return masks


def torchvision_rtdetr(size):
    compose = v2.Compose([
        v2.RandomPhotometricDistort(p=0.5),
        v2.RandomZoomOut(fill=0),
        v2.RandomApply([v2.RandomIoUCrop()], p=0.8),
        v2.SanitizeBoundingBoxes(),
        v2.RandomHorizontalFlip(),
        v2.Resize((size, size)),
        v2.ToDtype(torch.float32, scale=True),
    ])  # fmt: skip

    def transform(image, boxes, labels, polygons):
        boxes = tv_tensors.BoundingBoxes(boxes, format="XYXY", canvas_size=image.shape[:2])
        target = {"boxes": boxes, "labels": torch.from_numpy(labels)}
        image, target = compose(tv_tensors.Image(torch.from_numpy(image).permute(2, 0, 1)), target)
        return image.permute(1, 2, 0).numpy(), target

    return transform


def ultralytics(data, size, task="detect", decoded=False):
    """Its own dataset class and defaults, without the steps that it takes from albumentations."""
    from ultralytics.cfg import get_cfg
    from ultralytics.data import YOLODataset, base

    base.imread = lambda path, flags: decode(path, "BGR")
    with tempfile.TemporaryDirectory() as folder:
        _write_yolo(data, Path(folder), task)
        facts = {"names": dict(enumerate(data.classes)), "channels": 3}
        if task == "pose":
            facts |= {"kpt_shape": (17, 3), "flip_idx": data[0].objects.symmetry.order(17)}
        with contextlib.redirect_stdout(sys.stderr):  # its progress bars
            dataset = YOLODataset(
                f"{folder}/images",
                size,
                "ram" if decoded else False,
                hyp=get_cfg(),
                data=facts,
                task=task,
                batch_size=BATCH,
            )
        steps = dataset.transforms.transforms
        steps[:] = [step for step in steps if type(step).__name__ != "Albumentations"]
        order = itertools.cycle(np.random.default_rng(0).permutation(len(dataset)).tolist())
        out = torch.zeros((BATCH, 3, size, size), dtype=torch.uint8)
        while True:
            samples = [dataset[next(order)] for _ in range(BATCH)]
            yield torch.stack([sample["img"] for sample in samples], out=out), samples


def _write_yolo(data, folder, task):
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    for sample in data:
        path, scale, rows = Path(sample.path), sample.size[::-1], []
        for row in np.flatnonzero(~sample.crowd):
            corners = sample.boxes[row].reshape(2, 2) / scale
            numbers = [*corners.mean(0), *(corners[1] - corners[0])]
            if task == "segment":
                numbers = (np.concatenate(sample.polygons[row]) / scale).clip(0, 1).ravel()
            elif task == "pose":
                numbers.extend((sample.keypoints[row] / (*scale, 1)).ravel())
            rows.append(
                " ".join([str(sample.labels[row]), *(f"{number:.6f}" for number in numbers)])
            )
        (folder / "images" / path.name).symlink_to(path)
        (folder / "labels" / f"{path.stem}.txt").write_text("\n".join(rows))
