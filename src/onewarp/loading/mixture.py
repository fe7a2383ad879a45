"""Several datasets as one."""

import bisect
import functools
import hashlib
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..datasets import Dataset
from ..datasets.base import united_classes
from ..datasets.joining import ImageId, ids_apart, with_maps_relabeled
from ..sample import Sample
from ..sample.group import Group
from .catalog import catalog_of


class Mixture(Sequence[Any]):
    """Datasets end to end. With `shares`, a training loader draws from each in that proportion.

    Classes are matched by name: the first dataset keeps its labels, and new names follow them.
    An image whose `image_id` an earlier dataset has gets another.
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
        self._served = list(map(_with_maps_relabeled, self.datasets, self._tables))
        self._new_ids = _new_ids(self.datasets)

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        part, place = self.locate(index)
        item, table = self._served[part][place], self._tables[part]
        relabeled = functools.partial(_relabeled, table)
        if isinstance(item, Group):
            return item.relabeled(table, self.classes, relabeled) if self.classes else item
        new_id: ImageId | None
        if self._new_ids is None:
            new_id = self._starts[part] + place if "image_id" in item.meta else None
        else:
            new_id = self._new_ids[part].get(place)
        if new_id is not None:
            item = item._with(meta={**item.meta, "image_id": new_id})
        return relabeled(item)

    def locate(self, index: int) -> tuple[int, int]:
        """Which dataset a sample is from, and its place there."""
        index = range(len(self))[index]
        part = bisect.bisect(self._starts, index) - 1
        return part, index - self._starts[part]

    def labels_of(self, index: int) -> np.ndarray:
        part, place = self.locate(index)
        labels, table = catalog_of(self.datasets[part]).labels_of(place), self._tables[part]
        return labels if table is None else table[labels]

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return np.concatenate([catalog_of(data).sizes for data in self.datasets])

    @functools.cached_property
    def fingerprint(self) -> str:
        parts = " ".join(catalog_of(data).fingerprint for data in self.datasets)
        return hashlib.sha256(parts.encode()).hexdigest()[:32]


def _relabeled(table: np.ndarray | None, sample: Sample) -> Sample:
    if table is None:
        return sample
    if sample.class_scores is not None or sample.image_scores is not None:
        raise ValueError("datasets with class scores can be mixed only if their classes agree")
    if sample.image_labels is not None:
        sample = sample.replace(image_labels=table[sample.image_labels])
    return sample.replace(labels=table[sample.labels])


def _with_maps_relabeled(data: Any, table: np.ndarray | None) -> Any:
    if table is None or not isinstance(data, Dataset):
        return data
    return data.changed(tables=[with_maps_relabeled(each, table.tolist()) for each in data.tables])


def _shared_classes(datasets: list[Any]) -> tuple[list[str] | None, list[np.ndarray | None]]:
    """All names, and each dataset's table from its labels to theirs, unless they stay."""
    lists = [list(catalog_of(data).classes or ()) for data in datasets]
    classes, tables = united_classes(lists)
    if [] in lists and any(names and names != classes for names in lists):
        raise ValueError(
            f"dataset {lists.index([])} names no classes, and those of the others differ"
        )
    return classes or None, [
        None if table == list(range(len(table))) else np.array(table, np.int64) for table in tables
    ]


def _new_ids(datasets: list[Any]) -> list[dict[int, ImageId]] | None:
    """For each dataset, by place. None if finding the ids would take reading every sample; the
    images are then numbered by their place in the mixture."""
    parts: list[list[ImageId]] = []
    for number, data in enumerate(datasets):
        if isinstance(data, Dataset):
            parts.append([data.id_of(place) for place in range(len(data))])
        elif isinstance(data, list | tuple):
            parts.append([s.meta.get("image_id", f"{number}:{n}") for n, s in enumerate(data)])
        else:
            return None
    return ids_apart(parts)
