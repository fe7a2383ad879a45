"""Object-detection data from files to training batches: plan first, touch the pixels once."""

from . import lidar, ops, recipes
from .datasets import (
    Dataset,
    coco_results,
    dataset_splits,
    from_huggingface,
    from_rows,
    read_dataset,
    write_dataset,
)
from .dialects import load_config, register, translate
from .errors import DataError, DataWarning, ReadError, TargetError
from .io.sources import ByteSource
from .lidar import *  # noqa: F403
from .loading import Batch, Loader, Mixture, WorkerError
from .ops import *  # noqa: F403
from .picture import color
from .sample import Sample

__all__ = [
    "Batch", "DataError", "DataWarning", "Dataset", "Loader", "Mixture", "Sample", "TargetError",
    "WorkerError", "coco_results", "color", "dataset_splits", "from_huggingface", "from_rows",
    "load_config", "read_dataset", "recipes", "register", "translate", "write_dataset",
]  # fmt: skip
__all__ += ["ByteSource", "ReadError"]
__all__ += ops.__all__
__all__ += lidar.__all__
