"""Driving datasets, which are sequences of `Scene`: `tables`, `infos` and `kitti` read them."""

from collections.abc import Sequence
from typing import Any

from ...datasets import read_dataset
from ...errors import DataError
from ...io.sources import Path
from .dataset import SceneDataset as SceneDataset


def read_scenes(path: Path | Sequence[Path], **options: Any) -> SceneDataset:
    """`read_dataset` for a driving dataset, so that a type checker knows its items as scenes."""
    data: object = read_dataset(path, **options)
    if not isinstance(data, SceneDataset):
        raise DataError(f"{path} holds images and not 3D scenes; open it with read_dataset")
    return data
