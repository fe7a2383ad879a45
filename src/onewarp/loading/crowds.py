"""Regions that are no objects to learn: crowds, and what a dataset says to ignore."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..datasets.dataset import Dataset
from ..datasets.table import Table
from ..sample import Sample
from ..sample.arrays import as_flags
from ..sample.group import map_samples


def ordinary(sample: Sample) -> np.ndarray:
    """Which objects are neither `crowd`, nor `ignore`, nor of weight 0."""
    columns = sample.objects.columns
    kept = (columns["weights"] != 0) > columns["crowd"]
    ignore = columns.get("ignore")
    return kept if ignore is None or ignore.ndim > 1 else kept & ~as_flags(ignore)


def without_crowds(sample: Sample) -> Sample:
    columns = sample.objects.columns  # lists are several times as quick as arrays this short
    if "ignore" in columns or any(columns["crowd"].tolist()) or 0 in columns["weights"].tolist():
        kept = ordinary(sample)
        return sample if kept.all() else sample.select(kept)
    return sample


def _without_crowd_rows(table: Table) -> Table:
    """Not where a column is ragged, since a sample's is as wide as the longest of all its rows."""
    is_even = all(isinstance(column, np.ndarray) for column in table.columns.values())
    return table.keeping(~table.array("crowd")) if is_even and "crowd" in table.columns else table


def _may_have_crowds(table: Table) -> bool:
    columns = table.columns
    if "ignore" in columns or "weights" in columns:
        return True
    return "crowd" in columns and bool(table.array("crowd").any())


class WithoutCrowds(Sequence[Any]):
    """Data as training sees it. The regions go before the pipeline, so that they steer no crop and
    no partner brings any."""

    def __init__(self, data: Sequence[Any]) -> None:
        self._looks = True
        if type(data) is Dataset:  # once for all, which spares tracing their masks at each read
            data = data.changed(tables=[_without_crowd_rows(table) for table in data.tables])
            self._looks = any(map(_may_have_crowds, data.tables))
        self.data = data

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Any:
        item = self.data[index]
        return map_samples(without_crowds, item) if self._looks else item
