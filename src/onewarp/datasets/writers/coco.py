"""COCO's labels, and its format for predictions."""

import contextlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ...geometry import rle
from ...geometry.boxes import area, to_format
from ...geometry.outlines import Outlines
from ...geometry.rings import has_holes, ring_area
from ...geometry.size import Size
from ...sample import Sample
from ...sample.arrays import as_flags
from ...sample.objects import Objects
from ..dataset import Dataset
from .base import Writer, rounded

# Keys that mean something in the format, and so cannot hold a column or an entry of `meta`.
ANNOTATION_KEYS = {
    "id", "image_id", "category_id", "bbox", "area", "segmentation", "iscrowd", "ignore",
    "num_keypoints", "bbox_mode",
}  # fmt: skip
IMAGE_KEYS = {"id", "image_id", "file_name", "filename", "height", "width"}


class CocoWriter(Writer):
    """Annotations go straight to the file, ahead of the images and the categories."""

    holds = frozenset({"crowd", "masks", "keypoints", "densepose", "ignore", "scores", "track_ids"})

    def holds_plain(self, name: str, column: np.ndarray) -> bool:
        return name not in ANNOTATION_KEYS and column.dtype.kind in "biufUO"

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
        self.images[id] = entry | _plain_meta(sample.meta)  # type: ignore[index]
        shapes, columns = objects.shapes(), objects.columns
        extras = self.extras(objects)
        ignored = as_flags(columns["ignore"]) if "ignore" in columns else None
        for n, fields in enumerate(_shared_fields(objects, self.category_ids)):
            self.count += 1
            crowd = bool(columns["crowd"][n])
            fields |= {"id": self.count, "image_id": id, "iscrowd": int(crowd)}
            fields["area"] = round(float(area(objects.boxes[n])), 3)
            if "outlined" in columns:
                fields |= _segmentation(shapes.take(np.array([n])), sample.size, crowd)
            if "keypoints" in columns:
                labeled = np.flatnonzero(columns["keypoints"][n, :, 2])
                named = len(self.skeleton_of(int(columns["labels"][n])).names)
                del fields["keypoints"][3 * max(named, labeled.max(initial=-1) + 1) :]
                fields["num_keypoints"] = len(labeled)
            if ignored is not None:
                fields["ignore"] = int(ignored[n])
            if "densepose" in columns and len(points := _surface(objects, n)):
                fields |= {
                    f"dp_{key}": rounded(row, 4) for key, row in zip("xyIUV", points.T, strict=True)
                }
            self.file.write(b",\n" if self.count > 1 else b"\n")
            self.file.write(json.dumps(fields | extras[n], default=str).encode())

    def end(self) -> None:
        categories: list[dict[str, Any]] = []
        for label, (id, name) in enumerate(zip(self.category_ids, self.classes, strict=True)):
            categories.append({"id": id, "name": name})
            if self.slots:
                names, edges = self.skeleton_of(label)
                categories[-1] |= {
                    "keypoints": names,
                    "skeleton": [[a + 1, b + 1] for a, b in edges],
                }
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
                runs = rle.runs_inside(shapes, n, sample.size)
                fields["segmentation"] = rle.encode(runs, sample.size)
            results.append(fields)
    return results


def _plain_meta(meta: Mapping[str, Any]) -> dict[str, Any]:
    """The entries that JSON can hold, such as a caption."""
    kept: dict[str, Any] = {}
    for key, value in meta.items():
        with contextlib.suppress(TypeError, ValueError):
            if key not in IMAGE_KEYS and value is not None:
                kept |= json.loads(json.dumps({key: value}, allow_nan=False))
    return kept


def _shared_fields(objects: Objects, category_ids: list[Any]) -> Iterable[dict[str, Any]]:
    boxes = rounded(to_format(objects.boxes.astype(np.float64), "xywh"))
    for n, label in enumerate(objects.columns["labels"].tolist()):
        fields = {"category_id": category_ids[label], "bbox": boxes[n]}
        if "keypoints" in objects.columns:
            points = rounded(objects.columns["keypoints"][n])
            fields["keypoints"] = [each for x, y, v in points for each in (x, y, int(v))]
        yield fields


def _segmentation(shape: Outlines, size: Size, crowd: bool) -> dict[str, Any]:
    """COCO's polygons have no holes, and its crowds are run lengths."""
    rings = shape.to_rings()[0] if len(shape.points) else []
    if not rings:
        return {"segmentation": []}
    if crowd or has_holes(rings):
        runs = rle.runs_inside(shape, 0, size)
        return {"segmentation": rle.encode(runs, size), "area": int(runs[1::2].sum())}
    return {
        "segmentation": [rounded(ring.ravel()) for ring in rings],
        "area": round(sum(map(ring_area, rings)), 3),
    }


def _surface(objects: Objects, n: int) -> np.ndarray:
    points, box = objects.columns["densepose"][n], objects.boxes[n]
    points = points[points[:, 2] > 0]
    points[:, :2] = (points[:, :2] - box[:2]) / np.maximum(box[2:] - box[:2], 1e-6) * 255
    return points
