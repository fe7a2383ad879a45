"""Object-detection data from files to training batches: plan first, touch the pixels once."""

# ruff: noqa: I001, F403
from . import recipes as recipes
from .errors import DataError as DataError, DataWarning as DataWarning, TargetError as TargetError
from .picture import color as color
from .sample import Sample as Sample, Scene as Scene
from .sample.database import build_object_database as build_object_database
from .geometry import boxes3d as boxes3d
from .ops import *
from .loading import Batch as Batch, Loader as Loader
from .loading import Mixture as Mixture, WorkerError as WorkerError
from .datasets import Dataset as Dataset, read_dataset as read_dataset
from .datasets import write_dataset as write_dataset
from .datasets import coco_results as coco_results, dataset_splits as dataset_splits
from .datasets import from_huggingface as from_huggingface, from_rows as from_rows
from .dialects import load_config as load_config, register as register, translate as translate
