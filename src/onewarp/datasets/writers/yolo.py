"""Ultralytics' layout: data.yaml, and a text file an image with rows for one task."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import numpy as np
import yaml

from ...geometry import boxes as upright
from ...geometry import rotated
from ...sample import Sample
from ...sample.objects import Objects
from ...sample.symmetry import Symmetry
from ..dataset import Dataset
from ..formats.yolo import Task
from .base import Writer

# By default the task is the first of these whose column the first sample has.
COLUMNS = {"obb": "rotated_boxes", "pose": "keypoints", "segment": "outlined", "detect": "boxes"}


class YoloWriter(Writer):
    def __init__(self, folder: Path, classes: Sequence[str] | Dataset, task: Task | None = None):
        if task not in (None, *COLUMNS):
            raise ValueError(f"task is one of {get_args(Task)}; got {task!r}")
        super().__init__(folder, classes)
        self.task: str | None = task
        self.settings: dict[str, Any] = {"train": None, "val": None}

    def begin(self, split: str) -> None:
        super().begin(split or "train")
        self.settings[self.split] = f"images/{self.split}"
        (self.folder / "images" / self.split).mkdir(parents=True)

    def add(self, sample: Sample, stem: str, suffix: str, content: bytes) -> None:
        columns = sample.objects.columns
        self.task = self.task or next(task for task, name in COLUMNS.items() if name in columns)
        self.holds = frozenset({"masks" if self.task == "segment" else COLUMNS[self.task]})
        super().add(sample, stem, suffix, content)

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        rows = self._rows(objects, np.array(sample.size[::-1], np.float64), stem)
        lines = (
            f"{label} {' '.join(f'{value:.7g}' for value in row.round(7).ravel().tolist())}\n"
            for label, row in zip(objects.columns["labels"], rows, strict=True)
        )
        self.save("".join(lines), "labels", self.split, stem + ".txt")
        self.save(content, "images", self.split, stem + suffix)

    def finish(self) -> None:
        settings = self.settings | {
            "task": self.task or "detect",
            "names": dict(enumerate(self.classes)),
        }
        if self.slots:
            settings["kpt_shape"] = [self.slots, 3]
            if self.pairs is not None:
                settings["flip_idx"] = Symmetry(self.pairs).order(self.slots)
            if self.keypoint_names and len(self.classes) == 1:
                settings["kpt_names"] = {0: self.keypoint_names}
        self.save(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "data.yaml")

    def _rows(self, objects: Objects, scale: np.ndarray, stem: str) -> Any:
        columns, corners = objects.columns, upright.corners(objects.boxes)
        if not len(objects.boxes):
            return []
        if self.task == "obb":
            turned = columns.get("rotated_boxes")
            return (corners if turned is None else rotated.corners(turned)) / scale
        if self.task == "segment":
            shapes = objects.shapes().to_rings()
            if not all(shapes):
                self.lost["boxes among polygons, which became rectangles"] += 1
            rings = [
                _bridged(each) if each else box for each, box in zip(shapes, corners, strict=True)
            ]
            return [(ring / scale).clip(0, 1) for ring in rings]
        boxes = upright.to_format((objects.boxes / np.tile(scale, 2)).clip(0, 1), "cxcywh")
        if self.task == "detect":
            return boxes
        if "keypoints" not in columns:
            raise ValueError(f"{stem} has no keypoints, which task='pose' needs")
        points = columns["keypoints"] / [*scale, 1]
        points[(points[..., 2] == 0) | (np.abs(points[..., :2] - 0.5) > 0.5).any(2)] = 0
        return np.concatenate([boxes, points.reshape(len(boxes), -1)], 1)


def _bridged(rings: list[np.ndarray]) -> np.ndarray:
    """One ring that fills as these do: each is visited and left along a short line."""
    joined = rings[0]
    for ring in rings[1:]:
        step, other_step = 1 + len(joined) // 256, 1 + len(ring) // 256
        distances = np.square(joined[::step, None] - ring[::other_step]).sum(2)
        here, there = np.multiply(
            divmod(distances.argmin(), distances.shape[1]), (step, other_step)
        )
        joined = np.concatenate(
            [joined[: here + 1], ring[there:], ring[: there + 1], joined[here:]]
        )
    return joined
