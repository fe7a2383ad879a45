"""`Dataset`: a sequence of samples over compact tables."""

import functools
import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Self

import numpy as np

from ..sample import Sample
from .base import BaseDataset, united_classes
from .joining import aligned, ids_apart, with_ids, with_maps_relabeled
from .problems import Problem
from .table import Skeleton, Table

CategoryId = int | str


class Dataset(BaseDataset[Sample, Table]):
    """What `read_dataset` returns. It is immutable: each method gives a new one.

    `classes` are the names, and `category_ids` the file's own ids, both indexed by label.
    """

    noun = "images"

    def __init__(
        self,
        tables: Sequence[Table],
        classes: Sequence[str],
        category_ids: Sequence[CategoryId] | None = None,
        keypoint_names: Sequence[str] | None = None,
        problems: Iterable[Problem] = (),
        rows: np.ndarray | None = None,
    ) -> None:
        super().__init__(tables, classes, problems, rows)
        self.category_ids = list(range(len(classes)) if category_ids is None else category_ids)
        self.keypoint_names = list(keypoint_names) if keypoint_names else None

    def __repr__(self) -> str:
        return (
            f"<Dataset of {len(self):,} images, {self.counts.sum():,} objects, "
            f"{len(self.classes):,} classes{self._problem_count()}>"
        )

    @property
    def sizes(self) -> np.ndarray:
        """N x 2, height and width. An image that could not be read counts as 1 x 1."""
        return np.maximum(self._each(lambda table: table.sizes), 1)

    @property
    def counts(self) -> np.ndarray:
        """How many objects each image has."""
        return self._each(lambda table: np.diff(table.starts))

    @property
    def skeletons(self) -> dict[int, Skeleton]:
        """By label, the `names` of a class's keypoints and the `edges` that join them."""
        return {n: each for table in self.tables[::-1] for n, each in table.skeletons.items()}

    @functools.cached_property
    def fingerprint(self) -> str:
        """A digest of the images' names and order, the boxes and the classes, on any machine."""
        digest = hashlib.sha256(json.dumps(self.classes).encode())
        digest.update(self._rows.astype("<i8").data)
        for table in self.tables:
            digest.update(json.dumps([*map(table.images.name, range(len(table.sizes)))]).encode())
            for values in (table.sizes, table.starts, table.array("boxes"), table.array("labels")):
                digest.update(values.astype(values.dtype.newbyteorder("<")).tobytes())
        return digest.hexdigest()[:32]

    def labels_of(self, index: int) -> np.ndarray:
        """An image's labels, without making its sample."""
        table, row, _ = self._locate(index)
        return table.array("labels")[table.starts[row] : table.starts[row + 1]].copy()

    def areas_of(self, index: int) -> np.ndarray | None:
        """The `area` that a COCO file gives each of an image's objects, or else NaN."""
        table, row, _ = self._locate(index)
        if table.areas is None:
            return None
        return table.areas[table.starts[row] : table.starts[row + 1]].copy()

    def meta_of(self, index: int) -> dict[str, Any]:
        """An image's `meta`, without making its sample."""
        table, row, number = self._locate(index)
        return {"image_id": number} | {name: each.item(row) for name, each in table.meta.items()}

    def name_of(self, index: int) -> str:
        """An image's file name, also where it lies inside a record file."""
        table, row, _ = self._locate(index)
        return table.images.name(row)

    def path_of(self, index: int) -> str | None:
        table, row, _ = self._locate(index)
        return table.images.path(row)

    def id_of(self, index: int) -> int | str:
        """An image's `meta["image_id"]`: the file's own, or else its place when it was read."""
        table, row, number = self._locate(index)
        return table.meta["image_id"].item(row) if "image_id" in table.meta else number

    def where(self, index: int, object: int | None = None) -> tuple[str, str | None]:
        """An image's label file, and how to find one of its objects there, such as "line 3"."""
        table, row, _ = self._locate(index)
        places = range(table.starts[row], table.starts[row + 1])
        return table.where(row, None if object is None else places[object])

    def join(self, *others: Self) -> Self:
        """These images, then the others'. Classes are matched by name, and new ones come last.

        An image whose id an earlier dataset has gets a new one.
        """
        joined, parts = super().join(*others), [self, *others]
        named = {tuple(part.keypoint_names) for part in parts if part.keypoint_names}
        if len(named) > 1:
            raise ValueError(f"datasets with different keypoints cannot be joined: {sorted(named)}")
        ids: dict[int, CategoryId] = {}
        for part, labels in zip(parts, united_classes([p.classes for p in parts])[1], strict=True):
            ids = dict(zip(labels, part.category_ids, strict=True)) | ids
        if len(set(ids.values())) == len(ids):
            joined = joined.changed(category_ids=[ids[label] for label in range(len(ids))])
        return joined.changed(
            tables=aligned(joined._tables_with_ids_apart([len(part) for part in parts])),
            keypoint_names=list(named.pop()) if named else None,
        )

    def _renumbered(self, classes: list[str], labels: list[int]) -> Self:
        """A class keeps its id. Of several that are merged, the one whose name stays decides."""
        ids = dict(zip(labels, self.category_ids, strict=True))
        for label, name, id in zip(labels, self.classes, self.category_ids, strict=True):
            if label >= 0 and classes[label] == name:
                ids[label] = id
        numbers = [id for id in self.category_ids if type(id) is int]
        unused = itertools.count(1 + max(numbers, default=0))
        category_ids = [ids[n] if n in ids else next(unused) for n in range(len(classes))]
        return super()._renumbered(classes, labels).changed(category_ids=category_ids)

    def _relabeled(self, labels: Sequence[int]) -> list[Table]:
        return [with_maps_relabeled(table, labels) for table in super()._relabeled(labels)]

    def _tables_with_ids_apart(self, lengths: list[int]) -> list[Table]:
        """`lengths` are those of the datasets that were joined to make this one."""
        ends = list(itertools.pairwise([0, *itertools.accumulate(lengths)]))
        changes = ids_apart([list(map(self.id_of, range(*span))) for span in ends])
        by_number = {
            self._rows.item(start + place): id
            for (start, _), own in zip(ends, changes, strict=True)
            for place, id in own.items()
        }
        pairs = zip(self.tables, self._firsts, strict=False)
        return [with_ids(table, first, by_number) for table, first in pairs]

    def _each(self, values: Callable[[Table], np.ndarray]) -> np.ndarray:
        return np.concatenate([values(table) for table in self.tables])[self._rows]
