"""What the writers share: the classes, the open files, and the tally of what is lost."""

import collections
import contextlib
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ...sample import Sample
from ...sample.kinds import KINDS, Incidental, Kind
from ...sample.objects import Objects
from ...sample.symmetry import Pairs, pairs_from_names
from ..attributes import attribute_name
from ..dataset import Dataset
from ..table import Skeleton

UNSAID = ("boxes", "labels", "visible")


class Writer(contextlib.ExitStack):
    """Called with `begin`, `add` for each image and `end`, for each split; then with `finish`."""

    holds: frozenset[str] = frozenset()  # the fields of a sample, besides boxes and labels
    most_skeletons = math.inf  # how many different sets of edges between keypoints
    pages = False  # whether its tool reads many bands only as the pages of a TIFF

    def __init__(self, folder: Path, classes: Sequence[str] | Dataset) -> None:
        super().__init__()
        known = classes if isinstance(classes, Dataset) else Dataset([], classes)
        self.folder, self.split, self.objects = folder, "", 0
        self.classes = [
            re.sub(r"[\s\x00-\x1f\ud800-\udfff\ufffe\uffff]+", " ", str(name)).strip() or str(n)
            for n, name in enumerate(known.classes)
        ]
        self.category_ids, self.keypoint_names = known.category_ids, known.keypoint_names
        self.skeletons = known.skeletons
        self.edges = {skeleton.edges for skeleton in self.skeletons.values() if skeleton.edges}
        self.slots: int = 0
        self.pairs: Pairs | None = None
        self.lost: collections.Counter[str] = collections.Counter()

    def begin(self, split: str) -> None:
        self.split = split

    def add(self, sample: Sample, stem: str, suffix: str, content: bytes) -> None:
        objects = sample.objects
        labels, crowd = objects.columns["labels"], objects.columns["crowd"]
        if len(labels) and not 0 <= labels.min() <= labels.max() < len(self.classes):
            raise ValueError(
                f"{stem} has labels {labels}, but there are {len(self.classes)} classes"
            )
        if "crowd" not in self.holds and crowd.any():
            objects = objects.take(np.flatnonzero(~crowd))
            self.lost["crowd regions, which were left out"] += 1
        if "keypoints" in objects.columns and "keypoints" in self.holds and len(objects.boxes):
            slots = objects.columns["keypoints"].shape[1]
            if self.slots not in (0, slots):
                raise ValueError(f"{stem} has {slots} keypoints an object, and others {self.slots}")
            self.slots, self.pairs = slots, objects.symmetry.keypoint_pairs
            if len(self.edges) > self.most_skeletons:
                self.lost["the edges of skeletons"] += 1
        plain = self._plain_columns(objects)
        fields = [
            "masks" if name == "outlined" else name
            for name, column in objects.columns.items()
            if name not in UNSAID and name not in plain and _says_something(name, column)
        ]
        whole = [n for n in ("image_labels", "image_scores") if getattr(sample, n) is not None]
        self.lost.update(n for n in (*fields, *sample.maps, *whole) if n not in self.holds)
        self.objects += len(objects.boxes)
        self.write(sample, objects, stem, suffix, content)

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        raise NotImplementedError

    def end(self) -> None:
        self.close()

    def finish(self) -> None:
        pass

    def open(self, *names: str) -> IO[bytes]:
        """A new file, which is closed at the end of the split."""
        return self.enter_context(self._made(names).open("xb"))

    def save(self, content: bytes | str, *names: str) -> None:
        self._made(names).write_bytes(content.encode() if isinstance(content, str) else content)

    def save_classes(self, folder: str = "") -> None:
        self.save("".join(f"{name}\n" for name in self.classes), folder, "classes.txt")

    def extras(self, objects: Objects) -> list[dict[str, Any]]:
        """Each object's score, track and plain columns, as the keys of a file."""
        columns = {attribute_name(n): each for n, each in self._plain_columns(objects).items()}
        for name, key in ("scores", "score"), ("track_ids", "track_id"):
            if name in objects.columns and name in self.holds:
                columns[key] = objects.columns[name]
        rows: list[dict[str, Any]] = [{} for _ in objects.boxes]
        for key, column in columns.items():
            if column.dtype == np.float32:  # by the digits that it has: 0.9, not 0.899999976
                column = column.astype(str).astype(np.float64)
            for row, value in zip(rows, map(_plain_value, column), strict=True):
                if not _is_absent(value) and (key, value) != ("track_id", -1):
                    row[key] = value
        return rows

    def holds_plain(self, name: str, column: np.ndarray) -> bool:
        """Whether the format can hold a column of the user's own, which nothing moves."""
        return False

    def skeleton_of(self, label: int) -> Skeleton:
        """The class's own, if a reader finds the same pairs of keypoints again from its names."""
        own = self.skeletons.get(label, Skeleton((), ()))
        if 0 < len(own.names) <= self.slots and self._keeps_pairs(own.names):
            return own
        return Skeleton(tuple(self.point_names()), own.edges)

    def point_names(self) -> list[str]:
        """Names for all classes, from which a reader finds the same pairs again."""
        names = self.keypoint_names
        if names and len(names) == self.slots and self._keeps_pairs(names):
            return names
        made = [f"point_{n}" for n in range(self.slots)]
        for left, right in self.pairs or ():
            made[left], made[right] = f"left_{left}", f"right_{left}"
        return made

    def _keeps_pairs(self, names: Sequence[str]) -> bool:
        return not self.pairs or set(self.pairs) == set(pairs_from_names(names) or ())

    def _plain_columns(self, objects: Objects) -> dict[str, np.ndarray]:
        return {
            name: column
            for name, column in objects.columns.items()
            if type(objects.kind(name)) in (Kind, Incidental) and self.holds_plain(name, column)
        }

    def _made(self, names: Sequence[str]) -> Path:
        path = self.folder.joinpath(*names)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def rounded(values: np.ndarray, decimals: int = 3) -> Any:
    """As lists of short numbers."""
    return values.astype(np.float64).round(decimals).tolist()


def fill_xml(parent: Element, values: dict[str, Any]) -> None:
    for tag, value in values.items():
        element = SubElement(parent, tag)
        if isinstance(value, dict):
            fill_xml(element, value)
        else:
            element.text = str(value)


def _plain_value(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return [*map(_plain_value, value)] if isinstance(value, list) else value


def _is_absent(value: Any) -> bool:
    return value is None or value == "" or (isinstance(value, float) and math.isnan(value))


def _says_something(name: str, column: np.ndarray) -> bool:
    """Whether leaving it out is a loss."""
    if name in KINDS or column.dtype.kind in "biu":
        return bool((column != {"weights": 1, "track_ids": -1}.get(name, 0)).any())
    return not all(_is_absent(_plain_value(value)) for value in column)
