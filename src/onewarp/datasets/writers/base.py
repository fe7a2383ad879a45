"""What the writers share: the classes, the open files, and the tally of what is lost."""

import collections
import contextlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np

from ...sample import Sample
from ...sample.objects import Objects
from ...sample.symmetry import Pairs, pairs_from_names
from ..dataset import Dataset

UNSAID = ("boxes", "labels", "visible")


class Writer(contextlib.ExitStack):
    """Called with `begin`, `add` for each image and `end`, for each split; then with `finish`."""

    holds: frozenset[str] = frozenset()  # the fields of a sample, besides boxes and labels

    def __init__(self, folder: Path, classes: Sequence[str] | Dataset) -> None:
        super().__init__()
        known = classes if isinstance(classes, Dataset) else Dataset([], classes)
        self.folder, self.split, self.objects = folder, "", 0
        self.classes = [
            re.sub(r"[\s\x00-\x1f\ud800-\udfff\ufffe\uffff]+", " ", str(name)).strip() or str(n)
            for n, name in enumerate(known.classes)
        ]
        self.category_ids, self.keypoint_names = known.category_ids, known.keypoint_names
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
        fields = [
            "masks" if name == "outlined" else name
            for name, column in objects.columns.items()
            if name not in UNSAID and (column != _plain(name, column)).any()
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

    def save_classes(self) -> None:
        self.save("".join(f"{name}\n" for name in self.classes), "classes.txt")

    def point_names(self) -> list[str]:
        """Names from which a reader finds the same pairs of keypoints again."""
        names = self.keypoint_names
        if names and len(names) == self.slots and self.pairs in (None, pairs_from_names(names)):
            return names
        made = [f"point_{n}" for n in range(self.slots)]
        for left, right in self.pairs or ():
            made[left], made[right] = f"left_{left}", f"right_{left}"
        return names if names and len(names) == self.slots and not self.pairs else made

    def _made(self, names: Sequence[str]) -> Path:
        path = self.folder.joinpath(*names)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def _plain(name: str, column: np.ndarray) -> Any:
    """The value that says nothing, so that dropping it is no loss."""
    return 1 if name == "weights" else np.zeros((), column.dtype)
