"""`Dataset`: a sequence of samples over compact tables, and the ways to rearrange one."""

import bisect
import functools
import hashlib
import itertools
import json
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from ..errors import nearest
from ..sample import Sample
from .columns import Texts
from .joining import aligned
from .problems import Problem
from .table import Table

CategoryId = int | str


class Dataset(Sequence[Sample]):
    """What `read_dataset` returns. It is immutable: each method gives a new one.

    `classes` are the names, and `category_ids` the file's own ids, both indexed by label.
    """

    def __init__(
        self,
        tables: Sequence[Table],
        classes: Sequence[str],
        category_ids: Sequence[CategoryId] | None = None,
        keypoint_names: Sequence[str] | None = None,
        problems: Iterable[Problem] = (),
        rows: np.ndarray | None = None,
    ) -> None:
        self.tables, self.classes = tuple(tables), list(classes)
        self.category_ids = list(range(len(classes)) if category_ids is None else category_ids)
        self.keypoint_names = list(keypoint_names) if keypoint_names else None
        self._problems = Texts.pack(map(json.dumps, problems))
        self._firsts = [0, *itertools.accumulate(len(table.sizes) for table in tables)]
        self._rows = np.arange(self._firsts[-1]) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Sample: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> "Dataset": ...
    def __getitem__(self, index: Any) -> "Sample | Dataset":
        """One sample; or a dataset, for a slice, a list of places or an array of booleans."""
        if type(index) is not int and (isinstance(index, slice) or np.ndim(index)):
            places = list(index) if isinstance(index, tuple) else index
            return self.changed(rows=self._rows[places].copy())
        table, row, number = self._locate(index)
        return table.sample(row, number)

    def __iter__(self) -> Iterator[Sample]:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, other: "Dataset") -> "Dataset":
        return self.join(other) if isinstance(other, Dataset) else NotImplemented

    def __repr__(self) -> str:
        problems = f", {len(self._problems):,} problems" * bool(len(self._problems))
        return (
            f"<Dataset of {len(self):,} images, {self.counts.sum():,} objects, "
            f"{len(self.classes):,} classes{problems}>"
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "problems"}

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """What was wrong in the files, each with its file, annotation and cause."""
        return [Problem(*json.loads(self._problems[n])) for n in range(len(self._problems))]

    @property
    def sizes(self) -> np.ndarray:
        """N x 2, height and width. An image that could not be read counts as 1 x 1."""
        return np.maximum(self._each(lambda table: table.sizes), 1)

    @property
    def counts(self) -> np.ndarray:
        """How many objects each image has."""
        return self._each(lambda table: np.diff(table.starts))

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

    def filter(
        self,
        keep: Callable[[Sample], object] | None = None,
        *,
        classes: Iterable[str] | None = None,
        empty: bool = True,
    ) -> "Dataset":
        """Keep the objects of some `classes`, and the images that pass `keep`.

        Labels keep their numbers. `empty=False` also drops the images that have no object left.
        """
        data = self
        if classes is not None:
            wanted = self._known([classes] if isinstance(classes, str) else classes)
            labels = [n if name in wanted else -1 for n, name in enumerate(self.classes)]
            data = self.changed(tables=self._relabeled(labels))
        if not empty:
            data = data[data.counts > 0]
        return data if keep is None else data[[n for n, sample in enumerate(data) if keep(sample)]]

    def split(self, *shares: float, seed: int = 0) -> list["Dataset"]:
        """Deal the images at random into parts: `train, val = data.split(0.8, 0.2)`.

        One share alone stands for it and the rest. Each part keeps the dataset's order.
        """
        shares = (shares[0], 1 - shares[0]) if len(shares) == 1 else shares
        if not shares or min(shares) < 0 or not abs(sum(shares) - 1) < 1e-6:
            raise ValueError(f"the shares must add up to 1, as in split(0.8, 0.2); got {shares}")
        # A bit generator's raw stream is the same in every version of NumPy.
        order = np.random.PCG64(seed).random_raw(len(self)).argsort(kind="stable")
        cuts = np.rint(np.cumsum(shares[:-1]) * len(self)).astype(np.int64)
        return [self[np.sort(part)] for part in np.split(order, cuts)]

    def remap(self, classes: Mapping[str, str | None] | Sequence[str]) -> "Dataset":
        """Rename, merge or drop classes: `{"bus": "vehicle", "car": "vehicle", "kite": None}`.

        A list is the new `classes`, in order; objects of any other class are dropped.
        """
        names: Sequence[str | None] = self.classes
        if isinstance(classes, Mapping):
            self._known(classes)
            names = [classes.get(name, name) for name in self.classes]
            classes = [name for name in dict.fromkeys(names) if name is not None]
        elif list(classes) == self.classes:
            return self
        elif isinstance(classes, str) or len(set(classes)) < len(classes):
            raise ValueError(f"the classes are a list that names each once; got {classes!r}")
        labels: dict[str | None, int] = {name: label for label, name in enumerate(classes)}
        ids = dict(zip(names, self.category_ids, strict=True))
        ids |= {
            name: id
            for name, old, id in zip(names, self.classes, self.category_ids, strict=True)
            if name == old
        }
        unused = itertools.count(
            1 + max((n for n in self.category_ids if type(n) is int), default=0)
        )
        return self.changed(
            tables=self._relabeled([labels.get(name, -1) for name in names]),
            classes=list(classes),
            category_ids=[ids[name] if name in ids else next(unused) for name in classes],
        )

    def join(self, *others: "Dataset") -> "Dataset":
        """These images, then the others'. Classes are matched by name, and new ones come last."""
        parts = [self, *others]
        if any(other.classes != self.classes for other in others):
            ids: dict[str, CategoryId] = {}
            for part in parts:
                ids = {**dict(zip(part.classes, part.category_ids, strict=True)), **ids}
            names = list(dict.fromkeys(name for part in parts for name in part.classes))
            parts = [part.remap(names) for part in parts]
            if len(set(ids.values())) == len(ids):
                parts[0] = parts[0].changed(category_ids=[ids[name] for name in names])
        firsts = itertools.accumulate((part._firsts[-1] for part in parts), initial=0)
        named = {tuple(part.keypoint_names) for part in parts if part.keypoint_names}
        if len(named) > 1:
            raise ValueError(f"datasets with different keypoints cannot be joined: {sorted(named)}")
        return Dataset(
            aligned([table for part in parts for table in part.tables]),
            parts[0].classes,
            parts[0].category_ids,
            next(iter(named), None),
            dict.fromkeys(problem for part in parts for problem in part.problems),
            np.concatenate(
                [part._rows + first for part, first in zip(parts, firsts, strict=False)]
            ),
        )

    def changed(self, **parts: Any) -> "Dataset":
        """For readers: the same dataset with some of the constructor's arguments replaced."""
        names = ("tables", "classes", "category_ids", "keypoint_names")
        kept: dict[str, Any] = {"rows": self._rows, **{name: vars(self)[name] for name in names}}
        data = Dataset(**kept | parts)
        if "problems" not in parts:
            data._problems = self._problems
        return data

    def _locate(self, index: int) -> tuple[Table, int, int]:
        try:
            number = self._rows.item(operator.index(index))
        except IndexError:
            raise IndexError(f"the dataset has {len(self):,} images; got index {index}") from None
        place = bisect.bisect_right(self._firsts, number) - 1
        return self.tables[place], number - self._firsts[place], number

    def _each(self, values: Callable[[Table], np.ndarray]) -> np.ndarray:
        return np.concatenate([values(table) for table in self.tables])[self._rows]

    def _relabeled(self, labels: Sequence[int]) -> list[Table]:
        return [table.relabeled(np.array(labels, np.int64)) for table in self.tables]

    def _known(self, names: Iterable[str]) -> set[str]:
        wanted = set(names)
        for name in wanted.difference(self.classes):
            raise ValueError(f"the dataset has no class {name!r}; {nearest(name, self.classes)}")
        return wanted
