"""The steps and the label files of Paddle's trackers: JDE, FairMOT and its multi-class kind."""

import math
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np

from ...datasets import Builder, Dataset
from ...datasets.opening import announced
from ...datasets.request import Request
from ...datasets.stores import Files
from ...datasets.text import MAX_LIST_BYTES, read_lines
from ...geometry.boxes import area
from ...geometry.matrix import multiply, rotation, scaling
from ...ops import Operator, Rng
from ...ops.geometry import about_centers
from ...pipeline.arguments import Channels, number, several
from ...sample import Sample
from .arguments import PositiveSpan, Span, Switch
from .state import zero_filled

VISDRONE = (
    "pedestrian", "people", "bicycle", "car", "van", "truck", "tricycle", "awning-tricycle", "bus",
    "motor",
)  # fmt: skip


@dataclass(frozen=True)
class MOTRandomAffine(Operator):
    """Turn and scale about the centre, shift, then shear. Boxes shrink with the angle. Nothing
    happens if no object would be left."""

    degrees: Span = (-5, 5)
    translate: Annotated[tuple[float, float], several(2, number(), "two fractions")] = (0.1, 0.1)
    scale: PositiveSpan = (0.5, 1.2)
    shear: Span = (-2, 2)
    borderValue: Channels = (127.5, 127.5, 127.5)
    reject_outside: Switch = True

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        angle, scale = rng.uniform(*self.degrees), rng.uniform(*self.scale)
        # As upstream, x goes by the height and y by the width.
        x, y = (rng.uniform(-1, 1) * reach for reach in np.multiply(self.translate, sample.size))
        a, b = (math.tan(math.radians(rng.uniform(*self.shear))) for _ in "xy")
        turn = multiply(rotation(angle), scaling(scale, scale))
        matrix = about_centers(turn, sample.size, sample.size, (x, y))
        matrix = multiply((1.0, a, 0.0, b, 1.0, 0.0, 0.0, 0.0, 1.0), matrix)
        radians = math.radians(angle)
        shrink = max(abs(math.sin(radians)), abs(math.cos(radians))) ** 0.5
        moved = sample.through(partial(self._moved, matrix, shrink))
        return sample if len(sample.objects.boxes) and not len(moved.objects.boxes) else moved

    def _moved(self, matrix: Sequence[float], shrink: float, sample: Sample) -> Sample:
        before = area(sample.objects.boxes)
        moved = zero_filled(sample).warp(
            matrix, fill=self.borderValue, interpolation="linear", boxes="free"
        )
        low, high = moved.objects.boxes[:, :2], moved.objects.boxes[:, 2:]
        margin = (high - low) * (1 - shrink) / 2
        boxes = np.hstack([low + margin, high - margin])
        if self.reject_outside:
            boxes = boxes.clip(0, sample.size[::-1] * 2)
        short, long = np.sort(boxes[:, 2:] - boxes[:, :2], 1).T
        kept = (short > 4) & (short * long > 0.1 * before) & (long < 10 * short)
        return moved.replace(boxes=boxes).select(kept)


def read_lists(root: Path, lists: Sequence[Path], classes: Sequence[str] | None) -> Dataset:
    """Each list names images below `root`. Without `classes` there is one, person.

    `gt_ide` goes on from one list to the next; with `classes`, for each class by itself.
    """
    names = list(classes or ["person"])
    out, request, paths = _builder(), Request(str(lists[0])), list[str]()
    starts = Counter[int]()
    for listing in lists:
        ends = starts.copy()
        for _, line in read_lines(str(listing), MAX_LIST_BYTES):
            name = line.replace("\\", "/")
            labels = (root / name.replace("images", "labels_with_ids")).with_suffix(".txt")
            if not labels.is_file():
                request.report("file", str(labels), None, "it is missing, so its image is left out")
                continue
            paths.append(_add_image(out, str(labels), root / name, root, {}))
            for place, row in read_lines(str(labels)):
                with out.at(place):
                    label, id, *box = map(float, row.split())
                    if label not in range(len(names)) or id % 1:
                        raise ValueError(f"it starts with a class under {len(names)}, and an id")
                    label, id = int(label), int(id) + starts[int(label)] if id >= 0 else -1
                    # Upstream takes a class's ids to start at 1, and a single class's at 0.
                    ends[label] = max(ends[label], id if classes else id + 1)
                    track = id * len(names) + label if id >= 0 else -1
                    out.object(names[label], box, "cxcywh", track=track, attributes={"gt_ide": id})
        starts = ends
    return _finished(out, paths, names, request)


def read_frames(images: Dataset, root: Path, keep_ori_im: bool) -> Dataset:
    """Unlabeled images, as frames of the sequences that their folders hold."""
    out, paths = _builder(), [str(images.path_of(index)) for index in range(len(images))]
    for path in paths:
        _add_image(out, path, Path(path), root, {"keep_ori_im": True} if keep_ori_im else {})
    return _finished(out, paths, [], Request(str(root)))


def _builder() -> Builder:
    out = Builder("line")
    out.fractions = True
    return out


def _add_image(out: Builder, file: str, image: Path, root: Path, meta: dict[str, object]) -> str:
    if image.stem.isdecimal():
        folder = image.parent.parent if image.parent.name == "img1" else image.parent
        meta = {**meta, "video": os.path.relpath(folder, root), "frame": int(image.stem)}
    out.begin_file(file)
    out.image(str(image), meta=meta)
    return str(image)


def _finished(out: Builder, paths: list[str], classes: list[str], request: Request) -> Dataset:
    for problem, _ in out.problems:
        request.report(problem.kind, problem.file, problem.annotation, problem.cause)
    data = out.draft(Files(paths), classes, ()).finish(request, classes)
    return announced(data, request.problems)
