"""The labels of many images, in a few flat arrays that worker processes can share."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..errors import DataError
from ..geometry.outlines import Outlines, offsets
from ..geometry.records import record
from ..geometry.size import Size
from ..io.places import Places, current
from ..sample import Kind, Sample
from ..sample.objects import Objects, with_usual
from ..sample.symmetry import Symmetry
from ..sample.unmoved import Span, Unmoved
from .columns import Column, Ragged, Texts
from .shapes import Drawn, Maps, Shapes
from .stores import Store


class Skeleton(NamedTuple):
    """The keypoints of one class."""

    names: tuple[str, ...]  # of its slots, from the first
    edges: tuple[tuple[int, int], ...]  # the slots that are joined, counted from 0

    @classmethod
    def of(cls, names: Sequence[Any], edges: Any) -> "Skeleton":
        """From a file. COCO counts the ends of an edge from 1, and some tools from 0."""
        if not isinstance(edges, list):
            edges = []
        pairs = []
        for edge in edges:
            if isinstance(edge, list) and re.fullmatch(
                r"\d{1,6} \d{1,6}", " ".join(map(str, edge))
            ):
                pairs.append((int(edge[0]), int(edge[1])))
        if all(min(pair) > 0 for pair in pairs):
            pairs = [(a - 1, b - 1) for a, b in pairs]
        return cls(tuple(map(str, names)), tuple(p for p in pairs if max(p) < len(names)))


@dataclasses.dataclass(frozen=True, eq=False)
class Table:
    images: Store
    sizes: np.ndarray  # (height, width) an image; zeros where the image could not be read
    starts: np.ndarray  # image i has objects starts[i] to starts[i + 1]
    columns: Mapping[str, Column]  # one row an object, as a sample holds them
    files: str | Texts  # the label file of all images, or of each
    ids: Column  # what that file calls each object...
    unit: str  # ...such as "line" 3
    meta: Mapping[str, Column]  # one row an image
    whole: Mapping[str, Ragged]  # `image_labels` and `image_scores`
    shapes: Shapes | None
    keys: np.ndarray  # what `shapes` knows each object by
    scales: np.ndarray | None  # (x, y) an image, from the frame of `shapes` to its pixels
    maps: Mapping[str, Maps]
    symmetry: Symmetry
    areas: np.ndarray | None  # of each object, as its file gives it, for evaluation
    kinds: Mapping[str, Kind]  # of the columns that a user marked
    skeletons: Mapping[int, Skeleton]  # by label
    places: Places = dataclasses.field(default_factory=current)  # what its paths lead into

    def __post_init__(self) -> None:
        self._all_objects  # noqa: B018 - made before workers are forked, so that they share it

    @functools.cached_property
    def _all_objects(self) -> Objects | None:
        """The table as one, if a sample's objects are simply some of its rows."""
        arrays = {name: c for name, c in self.columns.items() if isinstance(c, np.ndarray)}
        if "boxes" not in arrays or len(arrays) < len(self.columns) or self.scales is not None:
            return None
        outlines = Outlines.empty(0)
        if isinstance(self.shapes, Drawn) and self.keys.min(initial=0) >= -1:
            outlines = self.shapes.polygons
            has_rings = np.append(np.diff(outlines.objects) > 0, False)  # the last is for key -1
            arrays["outlined"] = has_rings[self.keys]
        elif self.shapes is not None:
            return None
        arrays = {name: np.ascontiguousarray(c) for name, c in with_usual(arrays).items()}
        objects = Objects(arrays, outlines, self.symmetry, self.kinds)
        return None if objects.has_moving() else objects

    def sample(self, row: int, number: int) -> Sample:
        """`number` is the image's id if the files give it none."""
        return self.places.run(self._sample, row, number)

    def _sample(self, row: int, number: int) -> Sample:
        start, stop = self.starts.item(row), self.starts.item(row + 1)
        size = self.sizes.item(row, 0), self.sizes.item(row, 1)
        if not size[0]:
            self.images.measure(row)
            raise DataError(
                f"{self.images.path(row)} could not be used when the dataset was read; "
                "see its `.problems`, and read it again"
            )
        objects: Objects | Unmoved
        if self._all_objects is None:
            objects = self._objects(row, start, stop, size)
        else:
            span = record(Span, (start, stop, 0, b""))
            objects = record(Unmoved, (self._all_objects, self.keys, (span,), False))
        fields: dict[str, Any] = {"meta": {"image_id": number}}
        for name, column in self.meta.items():
            fields["meta"][name] = column.item(row)
        for name, column in self.whole.items():
            fields[name] = column[row]
        if self.maps:
            fields["maps"] = {name: make(row, size) for name, make in self.maps.items()}
        return Sample._of(self.images.picture(row, size), objects, **fields)

    def _objects(self, row: int, start: int, stop: int, size: Size) -> Objects:
        columns = {
            name: column[start:stop].copy()
            if isinstance(column, np.ndarray)
            else column.padded(start, stop)
            for name, column in self.columns.items()
        }
        outlines = None
        if self.shapes is not None:
            outlines = self.shapes(row, self.keys[start:stop].copy(), size)
            if self.scales is not None:
                outlines = outlines._replace(points=outlines.points * self.scales[row])
        return Objects.of(columns, outlines, self.symmetry, self.kinds)

    def where(self, row: int, place: int | None = None) -> tuple[str, str | None]:
        """The label file of an image, and what it calls the object at a place in this table."""
        file = self.files if isinstance(self.files, str) else self.files[row]
        return file, None if place is None else f"{self.unit} {self.ids.item(place)}"

    def array(self, name: str) -> np.ndarray:
        column = self.columns[name]
        assert isinstance(column, np.ndarray)
        return column

    def keeping(self, keep: np.ndarray) -> "Table":
        """With only the objects for which `keep` is true."""
        if keep.all():
            return self
        rows = np.flatnonzero(keep)
        return dataclasses.replace(
            self,
            starts=offsets(keep)[self.starts],
            columns={name: column.take(rows, 0) for name, column in self.columns.items()},
            ids=self.ids.take(rows, 0),
            keys=self.keys[rows],
            areas=None if self.areas is None else self.areas[rows],
        )

    def relabeled(self, labels: np.ndarray) -> "Table":
        """Label `n` becomes `labels[n]`, and -1 drops its objects."""
        if np.array_equal(labels, np.arange(len(labels))):
            return self
        if "class_scores" in self.columns:
            raise ValueError("the classes cannot be renumbered under the dataset's `class_scores`")
        whole = dict(self.whole)
        if tags := whole.get("image_labels"):
            kept = labels[tags.values] >= 0
            whole["image_labels"] = Ragged(labels[tags.values], tags.starts)
            for name, column in whole.items():
                if np.array_equal(column.starts, tags.starts):
                    whole[name] = Ragged(column.values[kept], offsets(kept)[tags.starts])
        renamed = labels[self.array("labels")]
        skeletons = {labels.item(n): each for n, each in self.skeletons.items() if labels[n] >= 0}
        table = dataclasses.replace(
            self, columns={**self.columns, "labels": renamed}, whole=whole, skeletons=skeletons
        )
        return table.keeping(renamed >= 0)
