"""Ultralytics' layout: data.yaml, and a text file an image with rows for one task."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ...geometry import boxes as upright
from ...geometry import rotated
from ...sample import Sample
from ...sample.objects import Objects
from ...sample.symmetry import Symmetry
from ..dataset import Dataset
from ..formats.yolo_tasks import Task, check_task
from ..splits import split_folder
from .base import Writer

# By default the task is the first of these whose column the first sample has.
COLUMNS = {"obb": "rotated_boxes", "pose": "keypoints", "segment": "outlined", "detect": "boxes"}


class YoloWriter(Writer):
    most_skeletons = 1
    pages = True

    def __init__(self, folder: Path, classes: Sequence[str] | Dataset, task: Task | None = None):
        check_task(task)
        super().__init__(folder, classes)
        self.task: str | None = task
        self.settings: dict[str, Any] = {"train": None, "val": None}

    def begin(self, split: str) -> None:
        super().begin(split or "train")
        key = (
            "val" if split_folder(self.split) == "val" and not self.settings["val"] else self.split
        )
        if self.settings.get(key):
            raise ValueError(f"two splits would both be `{key}` in data.yaml; rename one")
        self.settings[key] = f"images/{self.split}"
        (self.folder / "images" / self.split).mkdir(parents=True)

    def add(self, sample: Sample, stem: str, suffix: str, content: bytes) -> None:
        columns = sample.objects.columns
        self.task = self.task or next(task for task, name in COLUMNS.items() if name in columns)
        self.holds = frozenset({"masks" if self.task == "segment" else COLUMNS[self.task]})
        if sample.picture.channels not in (1, 3):
            self.settings["channels"] = sample.picture.channels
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
            if named := self._named_keypoints():
                settings["kpt_names"] = named
            if len(self.edges) == 1:  # Ultralytics has no key for it, and passes over this one
                settings["skeleton"] = [[a + 1, b + 1] for edges in self.edges for a, b in edges]
        import yaml  # which is slow to import

        self.save(yaml.safe_dump(settings, sort_keys=False, allow_unicode=True), "data.yaml")

    def _named_keypoints(self) -> dict[int, list[str]]:
        named = {label: list(skeleton.names) for label, skeleton in sorted(self.skeletons.items())}
        if not named and self.keypoint_names:
            return {label: list(self.keypoint_names) for label in range(len(self.classes))}
        return named

    def _rows(self, objects: Objects, scale: np.ndarray, stem: str) -> Any:
        columns, corners = objects.columns, upright.corners(objects.boxes)
        if not len(objects.boxes):
            return []
        if self.task == "obb":
            if (turned := columns.get("rotated_boxes")) is None:
                return corners / scale
            fitted = _no_larger_than(turned, scale)
            if (fitted != turned).any():
                self.lost["rotated boxes larger than their image, which were cut to fit"] += 1
            return rotated.corners(fitted) / scale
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


def _no_larger_than(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Ultralytics drops an image if the upright box around one of its rotated boxes is larger
    than the image, or has its centre outside. The longer side gives way first."""
    boxes = boxes.copy()
    boxes[:, :2] = boxes[:, :2].clip(0, frame)
    spans = np.ptp(rotated.corners(boxes), axis=1)
    for row in np.flatnonzero((spans > frame + 1e-3).any(1)):
        sides, angle = boxes[row, 2:4], boxes[row, 4]
        cos, sin = abs(math.cos(angle)) + 1e-9, abs(math.sin(angle)) + 1e-9
        reach = np.array([[cos, sin], [sin, cos]])  # of each side, along x and y
        long = int(sides.argmax())
        room = ((frame - sides[1 - long] * reach[1 - long]) / reach[long]).min()
        sides[long] = max(room, sides[1 - long])
        sides *= min((frame / (sides @ reach)).min(), 1)
    return boxes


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
