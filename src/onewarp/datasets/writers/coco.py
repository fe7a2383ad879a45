"""COCO's labels, and its format for predictions."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...geometry import rle
from ...geometry.boxes import area, to_format
from ...geometry.outlines import Outlines
from ...geometry.raster import rasterize
from ...geometry.size import Size
from ...sample import Sample
from ...sample.objects import Objects
from ..dataset import Dataset
from .base import Writer


class CocoWriter(Writer):
    """Annotations go straight to the file, ahead of the images and the categories."""

    holds = frozenset({"crowd", "masks", "keypoints", "densepose", "ignore"})

    def begin(self, split: str) -> None:
        super().begin(split)
        self.file = self.open(
            *(["annotations", f"instances_{split}.json"] if split else ["instances.json"])
        )
        self.file.write(b'{"info": {}, "licenses": [], "annotations": [')
        self.images: dict[int | str, dict[str, Any]] = {}
        self.count = self.spare = 0
        if len(set(self.category_ids)) < len(self.classes):
            self.category_ids = list(range(1, len(self.classes) + 1))

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        self.save(content, "images", self.split, stem + suffix)
        id = sample.meta.get("image_id")
        while type(id) not in (int, str) or id in self.images:
            id = self.spare = self.spare + 1
        height, width = sample.size
        entry = {"id": id, "file_name": stem + suffix, "height": height, "width": width}
        listed = ("neg_category_ids", "not_exhaustive_category_ids")
        self.images[id] = entry | {key: sample.meta[key] for key in listed if key in sample.meta}  # type: ignore[index]
        shapes, columns = objects.shapes(), objects.columns
        for n, fields in enumerate(_shared_fields(objects, self.category_ids)):
            self.count += 1
            crowd = bool(columns["crowd"][n])
            fields |= {"id": self.count, "image_id": id, "iscrowd": int(crowd)}
            fields["area"] = round(float(area(objects.boxes[n])), 3)
            if "outlined" in columns:
                fields |= _segmentation(shapes.take(np.array([n])), sample.size, crowd)
            if "keypoints" in columns:
                fields["num_keypoints"] = int(np.count_nonzero(columns["keypoints"][n, :, 2]))
            if "ignore" in columns:
                fields["ignore"] = int(columns["ignore"][n])
            if "densepose" in columns and len(points := _surface(objects, n)):
                fields |= {
                    f"dp_{key}": _listed(row, 4) for key, row in zip("xyIUV", points.T, strict=True)
                }
            self.file.write(f"{',' * (self.count > 1)}\n{json.dumps(fields)}".encode())

    def end(self) -> None:
        points = {"keypoints": self.point_names(), "skeleton": []} if self.slots else {}
        categories = [
            {"id": id, "name": name, **points}
            for id, name in zip(self.category_ids, self.classes, strict=True)
        ]
        images = json.dumps(list(self.images.values()))
        self.file.write(
            f'],\n"images": {images},\n"categories": {json.dumps(categories)}}}\n'.encode()
        )
        super().end()


def coco_results(predictions: Sample | Iterable[Sample], data: Dataset) -> list[dict[str, Any]]:
    """Predictions as COCO's evaluation reads them, with the ids of the dataset's own file.

    Each is what `to_source(boxes=, labels=, scores=, ...)` returned for one image of `data`.
    """
    results = []
    samples: Iterable[Sample] = [predictions] if isinstance(predictions, Sample) else predictions
    for sample in samples:
        objects, columns = sample.objects, sample.objects.columns
        if (
            sample.steps
            or sample._history
            or "image_id" not in sample.meta
            or ("scores" not in columns and len(objects.boxes))
        ):
            raise ValueError(
                "each prediction is the result of to_source(boxes=, labels=, scores=), on a "
                "sample that came from the dataset"
            )
        labels, shapes = columns["labels"], objects.shapes()
        if ((labels < 0) | (labels >= len(data.classes))).any():
            raise ValueError(f"labels run from 0 to {len(data.classes) - 1}; got {labels}")
        for n, fields in enumerate(_shared_fields(objects, data.category_ids)):
            fields |= {"image_id": sample.meta["image_id"], "score": float(columns["scores"][n])}
            if "outlined" in columns:
                mask = rasterize(shapes.take(np.array([n])), sample.size)[0]
                fields["segmentation"] = rle.encode(mask)
            results.append(fields)
    return results


def _shared_fields(objects: Objects, category_ids: list[Any]) -> Iterable[dict[str, Any]]:
    boxes = _listed(to_format(objects.boxes.astype(np.float64), "xywh"))
    for n, label in enumerate(objects.columns["labels"].tolist()):
        fields = {"category_id": category_ids[label], "bbox": boxes[n]}
        if "keypoints" in objects.columns:
            points = _listed(objects.columns["keypoints"][n])
            fields["keypoints"] = [each for x, y, v in points for each in (x, y, int(v))]
        yield fields


def _segmentation(shape: Outlines, size: Size, crowd: bool) -> dict[str, Any]:
    """COCO's polygons have no holes, and its crowds are run lengths."""
    rings = shape.to_rings()[0] if len(shape.points) else []
    sides = [ring.astype(np.float64).T for ring in rings]
    areas = [float(x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2 for x, y in sides]
    if not rings:
        return {"segmentation": []}
    if crowd or min(areas) < 0:
        mask = rasterize(shape, size)[0]
        return {"segmentation": rle.encode(mask), "area": int(np.count_nonzero(mask))}
    return {"segmentation": [_listed(ring.ravel()) for ring in rings], "area": round(sum(areas), 3)}


def _surface(objects: Objects, n: int) -> np.ndarray:
    points, box = objects.columns["densepose"][n], objects.boxes[n]
    points = points[points[:, 2] > 0]
    points[:, :2] = (points[:, :2] - box[:2]) / np.maximum(box[2:] - box[:2], 1e-6) * 255
    return points


def _listed(values: np.ndarray, decimals: int = 3) -> Any:
    return values.astype(np.float64).round(decimals).tolist()
