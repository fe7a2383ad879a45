"""All that is 3D. Nothing above it in the layout knows it; importing it adds scenes to them."""

from . import boxes3d
from .batch import SceneBatch
from .database import build_object_database
from .datasets import SceneDataset
from .ops.cameras import CameraCrop, CameraJitter, Rescale
from .ops.grids import DepthMaps, Voxelize
from .ops.pasting import PasteObjects
from .ops.scenes import (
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
from .scene import Scene

__all__ = [
    "Affine3D", "CameraCrop", "CameraJitter", "DepthMaps", "FillVelocities", "FilterClasses",
    "FilterRange", "FilterUnseen", "FilterView", "Flip3D", "KeepSensors", "MergeSweeps",
    "PasteObjects", "PointColumns", "Rescale", "Scene", "SceneBatch", "SceneDataset",
    "SceneOperator", "ShufflePoints", "Voxelize", "boxes3d", "build_object_database",
]  # fmt: skip
