"""Regions that are no objects to learn: crowds, and what a dataset says to ignore."""

from collections.abc import Sequence
from typing import Any

import numpy as np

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


class WithoutCrowds(Sequence[Any]):
    """Data as training sees it. The regions go before the pipeline, so that they steer no crop and
    no partner brings any."""

    def __init__(self, data: Sequence[Any]) -> None:
        self.data = data

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: Any) -> Any:
        return map_samples(without_crowds, self.data[index])
