"""Several datasets as one."""

import bisect
import functools
import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..lidar.scene import Scene
from .sampling import fingerprint, labels_of, sizes_of


class Mixture(Sequence[Any]):
    """Datasets end to end. With `shares`, a training loader draws from each in that proportion.

    Classes are matched by name: the first dataset keeps its labels, and new names follow them.
    """

    def __init__(self, datasets: Sequence[Any], shares: Sequence[float] | None = None) -> None:
        self.datasets = list(datasets)
        lengths = [len(data) for data in self.datasets]
        if not lengths or not all(lengths):
            raise ValueError(f"a mixture needs datasets with samples; theirs number {lengths}")
        self._starts = [0, *itertools.accumulate(lengths)]
        self.sampling_weights: np.ndarray | None = None
        if shares is not None:
            if len(shares) != len(lengths) or not (min(shares) >= 0 and 0 < sum(shares) < np.inf):
                raise ValueError(
                    f"shares needs {len(lengths)} numbers, none negative, not all 0; got {shares}"
                )
            self.sampling_weights = np.repeat(np.divide(shares, lengths), lengths)
        self.classes, self._tables = _shared_classes(self.datasets)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        part, place = self.locate(index)
        sample, table = self.datasets[part][place], self._tables[part]
        if isinstance(sample, Scene) and self.classes:
            labels = sample.labels if table is None else np.append(table, -1)[sample.labels]
            return sample._with(classes=tuple(self.classes)).replace(labels=labels)
        if table is None:
            return sample
        fields = {"labels": table[sample.labels]}
        if getattr(sample, "image_labels", None) is not None:
            fields["image_labels"] = table[sample.image_labels]
        if any(
            getattr(sample, name, None) is not None for name in ("class_scores", "image_scores")
        ):
            raise ValueError("datasets with class scores can be mixed only if their classes agree")
        return sample.replace(**fields)

    def locate(self, index: int) -> tuple[int, int]:
        """Which dataset a sample is from, and its place there."""
        index = range(len(self))[index]
        part = bisect.bisect(self._starts, index) - 1
        return part, index - self._starts[part]

    def labels_of(self, index: int) -> np.ndarray:
        part, place = self.locate(index)
        labels, table = labels_of(self.datasets[part], place), self._tables[part]
        return labels if table is None else table[labels]

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.concatenate([sizes_of(data) for data in self.datasets])

    @functools.cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(" ".join(map(fingerprint, self.datasets)).encode()).hexdigest()[:32]


def _shared_classes(datasets: list[Any]) -> tuple[list[str] | None, list[np.ndarray | None]]:
    """All names, and each dataset's table from its labels to theirs, unless they stay."""
    named = [list(names) for data in datasets if (names := getattr(data, "classes", None))]
    if not named:
        return None, [None] * len(datasets)
    classes = list(named[0])
    classes += dict.fromkeys(name for names in named for name in names if name not in classes)
    places = {name: place for place, name in reversed(list(enumerate(classes)))}
    tables: list[np.ndarray | None] = []
    for number, data in enumerate(datasets):
        names = list(getattr(data, "classes", None) or ())
        if not names and any(other != classes for other in named):
            raise ValueError(f"dataset {number} names no classes, and those of the others differ")
        same = names == classes[: len(names)]
        tables.append(None if same else np.array([places[name] for name in names], np.int64))
    return classes, tables
