"""WebDataset's shards: plain tar files, in which an image and its labels share a key."""

import io
import json
import tarfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...codecs import lossless
from ...geometry import rle
from ...geometry.rings import has_holes
from ...render import render
from ...sample import Sample
from ...sample.maps import MAPS
from ...sample.objects import Objects
from ..dataset import Dataset
from ..formats.webdataset import COLUMNS, WHOLE
from .base import Writer

MAX_SHARDS = 1000  # each is an open file


class WebDatasetWriter(Writer):
    holds = frozenset({*COLUMNS, *WHOLE, *MAPS, "masks"}) - {"extra_channels"}

    def __init__(self, folder: Path, classes: Sequence[str] | Dataset, shards: int = 1) -> None:
        if not 1 <= shards <= MAX_SHARDS:
            raise ValueError(f"shards is from 1 to {MAX_SHARDS:,}; got {shards!r}")
        super().__init__(folder, classes)
        self.shards = shards

    def begin(self, split: str) -> None:
        super().begin(split)
        self.tars: list[tarfile.TarFile] = []
        self.count = 0

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        members = {
            suffix: content,
            ".json": json.dumps(self._row(sample, objects, stem + suffix)).encode(),
        }
        for name in sample.maps.keys() & self.holds:
            encoded, ending = lossless(_narrowest(render(sample.maps[name].picture)))
            members[f".{name}{ending}"] = encoded
        # The images are dealt in turn, so that every shard has all parts of the dataset.
        if len(self.tars) < self.shards:
            file = self.open(f"{self.split or 'data'}-{len(self.tars):06}.tar")
            self.tars.append(self.enter_context(tarfile.TarFile(None, "w", file)))
        tar = self.tars[self.count % self.shards]
        for ending, member in sorted(members.items()):
            info = tarfile.TarInfo(f"{self.count:09}{ending}")
            info.size = len(member)
            tar.addfile(info, io.BytesIO(member))
        self.count += 1

    def finish(self) -> None:
        self.save_classes()

    def _row(self, sample: Sample, objects: Objects, name: str) -> dict[str, Any]:
        columns = objects.columns
        row: dict[str, Any] = {"box_format": "xyxy", "size": sample.size}
        row |= {key: column.tolist() for key, column in columns.items() if key in COLUMNS}
        row["names"] = [self.classes[label] for label in row["labels"]]
        row |= {
            key: np.asarray(sample[key]).tolist()
            for key in WHOLE
            if getattr(sample, key) is not None
        }
        if "outlined" in columns:
            row |= _shapes(objects, sample)
        if "keypoints" in row and len(objects.boxes):
            row |= {"keypoint_names": self.point_names(), "keypoint_pairs": self.pairs}
        plain = {k: v for k, v in sample.meta.items() if isinstance(v, str | int | float)}
        return row | {"meta": plain | {"filename": name}}


def _shapes(objects: Objects, sample: Sample) -> dict[str, Any]:
    """Polygons; but a shape with a hole has none, and COCO's run lengths as its mask."""
    shapes, size = objects.shapes(), sample.size
    polygons, masks = [], []
    for n, rings in enumerate(shapes.to_rings()):
        holed = has_holes(rings)
        polygons.append([] if holed else [ring.tolist() for ring in rings])
        masks.append(rle.encode(rle.runs_inside(shapes, n, size), size) if holed else None)
    return {"polygons": polygons, "masks": masks} if any(masks) else {"polygons": polygons}


def _narrowest(values: np.ndarray) -> np.ndarray:
    """A map of whole numbers, in a type that a PNG holds if there is one."""
    if values.dtype.kind == "f" or values.min() < 0:
        return values
    return values.astype(np.min_scalar_type(values.max()))
