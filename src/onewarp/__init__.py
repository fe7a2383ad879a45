"""Object-detection data from files to training batches: plan first, touch the pixels once."""

from . import ops, recipes
from .codecs.video import VideoFrame
from .datasets import (
    Dataset,
    coco_results,
    dataset_splits,
    evaluate,
    from_huggingface,
    from_rows,
    read_dataset,
    register_format,
    write_dataset,
)
from .dialects import load_config, register, translate
from .errors import DataError, DataWarning, ReadError, TargetError
from .io.sources import ByteSource
from .lidar import boxes3d
from .lidar.batch import SceneBatch
from .lidar.database import build_object_database
from .lidar.datasets import SceneDataset, read_scenes
from .lidar.ops.cameras import CameraCrop, CameraJitter, Rescale
from .lidar.ops.grids import DepthMaps, Voxelize
from .lidar.ops.pasting import PasteObjects
from .lidar.ops.scenes import (
    Affine3D,
    FillVelocities,
    FilterClasses,
    FilterRange,
    FilterUnseen,
    FilterView,
    Flip3D,
    KeepSensors,
    MergeSweeps,
    PointColumns,
    SceneOperator,
    ShufflePoints,
)
from .lidar.scene import Scene
from .loading import Batch, ClipBatch, Clips, Loader, Mixture, ViewsBatch, WorkerError
from .ops import *  # noqa: F403
from .ops import scores
from .picture import color
from .pipeline import arguments
from .sample import Kind, Map, Motion, Points, Sample, merge
from .sample.clip import Clip
from .sample.group import Group
from .sample.views import Views

__version__ = "0.2.0"

__all__ = [
    "Affine3D", "Batch", "ByteSource", "CameraCrop", "CameraJitter", "Clip", "ClipBatch", "Clips",
    "DataError", "DataWarning", "Dataset", "DepthMaps", "FillVelocities", "FilterClasses",
    "FilterRange", "FilterUnseen", "FilterView", "Flip3D", "Group", "KeepSensors", "Kind", "Loader",
    "Map", "MergeSweeps", "Mixture", "Motion", "PasteObjects", "PointColumns", "Points",
    "ReadError", "Rescale", "Sample", "Scene", "SceneBatch", "SceneDataset", "SceneOperator",
    "ShufflePoints", "TargetError", "VideoFrame", "Views", "ViewsBatch", "Voxelize", "WorkerError",
    "arguments", "boxes3d", "build_object_database", "coco_results", "color", "dataset_splits",
    "evaluate", "from_huggingface", "from_rows", "load_config", "merge", "read_dataset",
    "read_scenes", "recipes", "register", "register_format", "scores", "translate", "write_dataset",
]  # fmt: skip
__all__ += ops.__all__
