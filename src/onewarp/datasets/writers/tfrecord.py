"""TFRecord files and a label map, as TensorFlow's Object Detection API reads them."""

import hashlib
import itertools
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry.raster import rasterize
from ...sample import Sample
from ...sample.arrays import as_flags
from ...sample.objects import Objects
from ..dataset import Dataset
from ..formats.tfrecord_fields import CORNERS, DENSEPOSE, PLAIN, WIDE
from ..formats.tfrecord_files import MAX_RECORD, example_class, framed
from .base import Writer

KEYS = {name: key for key, (name, _) in PLAIN.items()} | {name: key for key, name in WIDE.items()}
FLAGS = ("difficult", "group_of")


class TFRecordWriter(Writer):
    holds = frozenset({*KEYS, "masks", "keypoints", "densepose", "image_labels", "image_scores"})
    most_skeletons = 0

    def __init__(self, folder: Path, classes: Sequence[str] | Dataset, shards: int = 1) -> None:
        if not 1 <= shards <= 1000:
            raise ValueError(f"shards is from 1 to 1,000; got {shards!r}")
        super().__init__(folder, classes)
        self.shards, self.example = shards, example_class()
        ids = [id for id in self.category_ids if type(id) is int and id > 0]
        rising = len(ids) == len(self.classes) and ids == sorted(set(ids))
        self.ids = np.array(ids if rising else range(1, len(self.classes) + 1), np.int64)

    def begin(self, split: str) -> None:
        ends = [""]
        if self.shards > 1:
            ends = [f"-{n:05}-of-{self.shards:05}" for n in range(self.shards)]
        self.files = itertools.cycle([self.open(f"{split or 'data'}.record{end}") for end in ends])

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        height, width = sample.size
        if "track_ids" in objects.columns and objects.columns["track_ids"].dtype.kind in "OU":
            objects = sample.replace(track_ids=None).objects
            self.lost["track ids that are text"] += 1
        features: dict[str, Any] = {
            "encoded": [content],
            "format": [{".png": "png", ".tif": "tiff"}.get(suffix, "jpeg")],
            "filename": [stem + suffix],
            "source_id": [str(sample.meta.get("image_id", stem))],
            "key/sha256": [hashlib.sha256(content).hexdigest()],
            "height": np.array(height),
            "width": np.array(width),
            **self._classes("object/class", objects.columns["labels"]),
            **_object_features(objects, height, width),
        }
        if sample.image_labels is not None:
            features |= self._classes("class", sample.image_labels)
            if sample.image_scores is not None and len(sample.image_scores) == len(
                sample.image_labels
            ):
                features["class/confidence"] = sample.image_scores
        example = self.example()
        for key, values in features.items():
            feature = example.features.entries.add(key=f"image/{key}").feature
            if isinstance(values, list):
                feature.bytes.value.extend(v.encode() if isinstance(v, str) else v for v in values)
            elif values.dtype.kind == "f":
                feature.floats.value.extend(values.ravel().tolist())
            else:
                feature.ints.value.extend(values.astype(np.int64).ravel().tolist())
        if len(payload := example.SerializeToString()) > MAX_RECORD:
            raise ValueError(f"{stem} is past the limit of {MAX_RECORD:,} bytes a record")
        next(self.files).write(framed(payload))

    def finish(self) -> None:
        points = "".join(
            f"  keypoints {{ id: {n} label: {_quoted(name)} }}\n"
            for n, name in enumerate(self.point_names())
        )
        items = (
            f"item {{\n  id: {id}\n  name: {_quoted(name)}\n{points}}}\n"
            for id, name in zip(self.ids, self.classes, strict=True)
        )
        if self.classes:
            self.save("".join(items), "label_map.pbtxt")

    def _classes(self, prefix: str, labels: np.ndarray) -> dict[str, Any]:
        texts = [self.classes[label] for label in labels.tolist()]
        return {f"{prefix}/text": texts, f"{prefix}/label": self.ids[labels]}


def _object_features(objects: Objects, height: int, width: int) -> dict[str, Any]:
    columns, fractions = objects.columns, (objects.boxes / np.tile([width, height], 2)).clip(0, 1)
    features: dict[str, Any] = dict(zip(CORNERS, fractions.T, strict=True))
    features |= {KEYS[name]: column for name, column in columns.items() if name in KEYS}
    features |= {KEYS[name]: as_flags(columns[name]) for name in FLAGS if name in columns}
    if "keypoints" in columns:
        x, y, seen = np.moveaxis(columns["keypoints"], 2, 0)
        features |= {"object/keypoint/x": x / width, "object/keypoint/y": y / height}
        features["object/keypoint/visibility"] = seen.astype(np.int64)
    if "densepose" in columns:
        given = columns["densepose"][..., 2] > 0
        x, y, parts, u, v = columns["densepose"][given].T
        values = x / width, y / height, parts.astype(np.int64) - 1, u, v
        features |= {
            "object/densepose/num": given.sum(1),
            **dict(zip(DENSEPOSE, values, strict=True)),
        }
    if "outlined" in columns:
        shapes = objects.shapes()
        masks = (
            rasterize(shapes.take(np.array([n])), (height, width)) for n in range(len(fractions))
        )
        features["object/mask"] = [_mask_file(mask[0]) for mask in masks]
    return features


def _mask_file(mask: np.ndarray) -> bytes:
    """The format wants a whole PNG for each object. As plain runs it is quickest, and smallest."""
    from imagecodecs import PNG, png_encode

    return bytes(png_encode(mask.view(np.uint8), strategy=PNG.STRATEGY.RLE, filter=PNG.FILTER.NONE))


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
