"""What all datasets share: tables, chosen rows, and the ways to rearrange them."""

import abc
import bisect
import collections
import copy
import functools
import itertools
import json
import operator
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar, overload

import numpy as np

from ..errors import nearest
from ..sample.group import Item
from .columns import Texts
from .problems import Problem
from .splitting import checked_shares, deal, deal_evenly


class Rows(Protocol):
    """The items of one file or folder."""

    @property
    def starts(self) -> np.ndarray:
        """One number for each item, and one more."""

    def sample(self, row: int, number: int) -> Any:
        """The item in a row. `number` is its place among the rows of all tables."""

    def relabeled(self, labels: np.ndarray) -> Self:
        """Label `n` becomes `labels[n]`, and -1 drops its objects."""


T = TypeVar("T", bound=Item)
R = TypeVar("R", bound=Rows)


class BaseDataset(Sequence[T], Generic[T, R]):
    """It is immutable: each method gives a new one."""

    noun: ClassVar[str]  # what an item is called, in the plural

    def __init__(
        self,
        tables: Sequence[R],
        classes: Sequence[str],
        problems: Iterable[Problem] = (),
        rows: np.ndarray | None = None,
    ) -> None:
        self.tables, self.classes = tuple(tables), list(classes)
        self._problems = Texts.pack(map(json.dumps, problems))
        self._firsts = [0, *itertools.accumulate(len(table.starts) - 1 for table in tables)]
        self._rows = np.arange(self._firsts[-1]) if rows is None else rows

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Self: ...
    def __getitem__(self, index: Any) -> T | Self:
        """One item; or a dataset, for a slice, a list of places or an array of booleans."""
        if type(index) is not int and (isinstance(index, slice) or np.ndim(index)):
            places = list(index) if isinstance(index, tuple) else index
            return self.changed(rows=self._rows[places].copy())
        table, row, number = self._locate(index)
        return table.sample(row, number)

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def __add__(self, other: Self) -> Self:
        return self.join(other) if isinstance(other, type(self)) else NotImplemented

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "problems"}

    @functools.cached_property
    def problems(self) -> list[Problem]:
        """What was wrong in the files, each with its file, annotation and cause."""
        return [Problem(*json.loads(self._problems[n])) for n in range(len(self._problems))]

    @property
    def counts(self) -> np.ndarray:
        """How many objects each item has."""
        return np.array([len(self.labels_of(index)) for index in range(len(self))], np.int64)

    @abc.abstractmethod
    def labels_of(self, index: int) -> np.ndarray:
        """An item's labels, without making the item."""

    @abc.abstractmethod
    def meta_of(self, index: int) -> Mapping[str, Any]:
        """An item's `meta`, without making the item."""

    def part_of(self, index: int) -> int:
        """Which of the files or datasets that were joined an item is from."""
        return bisect.bisect_right(self._firsts, self._locate(index)[2]) - 1

    def filter(
        self,
        keep: Callable[[T], object] | None = None,
        *,
        classes: Iterable[str] | None = None,
        empty: bool = True,
    ) -> Self:
        """Keep the objects of some `classes`, and the items that pass `keep`.

        Labels keep their numbers. `empty=False` also drops the items that have no object left.
        """
        data = self
        if classes is not None:
            wanted = self._known([classes] if isinstance(classes, str) else classes)
            labels = [n if name in wanted else -1 for n, name in enumerate(self.classes)]
            data = self.changed(tables=self._relabeled(labels))
        if not empty:
            data = data[data.counts > 0]
        return data if keep is None else data[[n for n, item in enumerate(data) if keep(item)]]

    def split(
        self,
        *shares: float,
        seed: int = 0,
        stratify: bool = False,
        groups: str | Callable[[T], Hashable] | Sequence[Hashable] | np.ndarray | None = None,
    ) -> list[Self]:
        """Deal the items at random into parts: `train, val = data.split(0.8, 0.2)`.

        One share alone stands for it and the rest. Each part keeps the dataset's order.
        `stratify` gives each part its share of every class. `groups` keeps items together: it is
        a key of `meta` such as "video", a function of an item, or one value for each item.
        """
        shares = checked_shares(shares)
        if not stratify and groups is None:
            return [self[part] for part in deal(len(self), shares, seed)]
        labels = [self.labels_of(index) for index in range(len(self))] if stratify else None
        return [self[part] for part in deal_evenly(self._groups(groups), labels, shares, seed)]

    def remap(self, classes: Mapping[str, str | None] | Sequence[str]) -> Self:
        """Rename, merge or drop classes: `{"bus": "vehicle", "car": "vehicle", "kite": None}`.

        A list is the new `classes`, in order; objects of any other class are dropped.
        """
        if isinstance(classes, Mapping):
            self._known(classes)
            return self._renumbered(*_renamed(self.classes, classes))
        if list(classes) == self.classes:
            return self
        if isinstance(classes, str) or len(set(classes)) < len(classes):
            raise ValueError(f"the classes are a list that names each once; got {classes!r}")
        labels = {name: label for label, name in enumerate(classes)}
        return self._renumbered(list(classes), [labels.get(name, -1) for name in self.classes])

    def join(self, *others: Self) -> Self:
        """These items, then the others'. Classes are matched by name, and new ones come last."""
        parts = [self, *others]
        if strangers := [part for part in others if not isinstance(part, type(self))]:
            raise TypeError(f"a dataset of {self.noun} cannot be joined with {strangers[0]!r:.80}")
        classes, labels = united_classes([part.classes for part in parts])
        firsts = itertools.accumulate((part._firsts[-1] for part in parts), initial=0)
        return self._renumbered(classes, labels[0]).changed(
            tables=[t for p, own in zip(parts, labels, strict=True) for t in p._relabeled(own)],
            rows=np.concatenate([p._rows + n for p, n in zip(parts, firsts, strict=False)]),
            problems=dict.fromkeys(problem for part in parts for problem in part.problems),
        )

    def changed(
        self,
        *,
        tables: Sequence[R] | None = None,
        problems: Iterable[Problem] | None = None,
        rows: np.ndarray | None = None,
        **fields: Any,
    ) -> Self:
        """For readers: the same dataset with some of the constructor's arguments replaced."""
        data = copy.copy(self)
        vars(data).pop("fingerprint", None)
        vars(data).update(fields)
        BaseDataset.__init__(
            data,
            self.tables if tables is None else tables,
            data.classes,
            problems or (),
            self._rows if rows is None else rows,
        )
        if problems is None:
            data._problems = self._problems
        return data

    def _renumbered(self, classes: list[str], labels: list[int]) -> Self:
        """With other `classes`, in which label `n` is `labels[n]`, or -1 if it has no place."""
        return self.changed(tables=self._relabeled(labels), classes=classes)

    def _relabeled(self, labels: Sequence[int]) -> list[R]:
        return [table.relabeled(np.array(labels, np.int64)) for table in self.tables]

    def _locate(self, index: int) -> tuple[R, int, int]:
        try:
            number = self._rows.item(operator.index(index))
        except IndexError:
            message = f"the dataset has {len(self):,} {self.noun}; got index {index}"
            raise IndexError(message) from None
        place = bisect.bisect_right(self._firsts, number) - 1
        return self.tables[place], number - self._firsts[place], number

    def _groups(self, groups: Any) -> Sequence[Hashable]:
        if groups is None:
            return range(len(self))
        if callable(groups):
            return [groups(item) for item in self]
        if not isinstance(groups, str):
            if len(groups) != len(self):
                raise ValueError(f"groups has {len(groups):,} values for {len(self):,} {self.noun}")
            return groups
        values = []
        for index, meta in enumerate(map(self.meta_of, range(len(self)))):
            if groups not in meta:
                raise ValueError(f"item {index} has no meta[{groups!r}]; {nearest(groups, meta)}")
            values.append(meta[groups])
        return values

    def _known(self, names: Iterable[str]) -> set[str]:
        wanted = set(names)
        if unknown := wanted.difference(self.classes):
            name = min(unknown, key=str)
            raise ValueError(f"the dataset has no class {name!r}; {nearest(name, self.classes)}")
        return wanted

    def _problem_count(self) -> str:
        return f", {len(self._problems):,} problems" if len(self._problems) else ""


def united_classes(lists: Sequence[Sequence[str]]) -> tuple[list[str], list[list[int]]]:
    """The first list, then the others' new names; and the place there of each list's names.

    A name that a list has twice stays two classes. They are matched from the last, since the
    first is an exporter's placeholder.
    """
    places: dict[tuple[str, int], int] = {}
    labels = []
    for names in lists:
        later, own = collections.Counter(names), []
        for name in names:
            later[name] -= 1
            own.append(places.setdefault((name, later[name]), len(places)))
        labels.append(own)
    return [name for name, _ in places], labels


def _renamed(old: list[str], changes: Mapping[str, str | None]) -> tuple[list[str], list[int]]:
    """The new classes, and each old one's place. Only different names are ever merged."""
    sources = collections.Counter(changes.get(name, name) for name in set(old))
    places: dict[tuple[str, int | None], int] = {}
    labels = []
    for label, name in enumerate(changes.get(name, name) for name in old):
        if name is None:
            labels.append(-1)
        else:
            key = name, None if sources[name] > 1 else label
            labels.append(places.setdefault(key, len(places)))
    return [name for name, _ in places], labels
