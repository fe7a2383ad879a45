"""Recipes for scenes.

With `train=False` nothing is random. `database` is for `PasteObjects`, which is otherwise left out.
"""

from collections.abc import Mapping

from ..ops.color import ChannelOrder, Normalize
from ..ops.padding import PadToMultiple
from ..pipeline import Operator, Pipeline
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
    ShufflePoints,
)

NUSCENES_QUOTAS = {
    "car": 2, "truck": 3, "construction_vehicle": 7, "bus": 4, "trailer": 6, "barrier": 2,
    "motorcycle": 6, "bicycle": 6, "pedestrian": 2, "traffic_cone": 2,
}  # fmt: skip
KITTI_QUOTAS = {"Car": 15, "Pedestrian": 15, "Cyclist": 15}

_RANGE = (-51.2, -51.2, -5, 51.2, 51.2, 3)
_FLIPS = Flip3D("y"), Flip3D("x")
_SMALL_MOVE = Affine3D(rotate=(-22.5, 22.5), scale=(0.95, 1.05))
# The models number nuScenes' classes in the order of the quotas, unlike its info files.
_LABELS = FilterClasses(tuple(NUSCENES_QUOTAS), order_only=True), FillVelocities()
_SEEN = FilterUnseen(radar=True)


def bevfusion(train: bool = True, database: str | None = None) -> Pipeline:
    """BEVFusion (Liu et al., 2023): ten scans and 256 x 704 images. The model makes its own
    voxels; to make them here, add `Voxelize((0.075, 0.075, 0.2), bounds, order="xyz")`."""
    sweeps, bounds = MergeSweeps(9, pad_starts=True), (-54, -54, -5, 54, 54, 3)
    if not train:
        ends = FilterRange(bounds, objects=False), *_LABELS, Normalize()
        return Pipeline([sweeps, _test_crop(0.48), *ends])
    move = Affine3D(rotate=(-45, 45), scale=(0.9, 1.1), shift_std=0.5, shift_first=True)
    starts = sweeps, _SEEN, *_paste(database, NUSCENES_QUOTAS)
    ends = FilterRange(bounds), *_LABELS, Normalize()
    return Pipeline([*starts, CameraCrop(), move, *_FLIPS, *ends, ShufflePoints()])


def bevdet(train: bool = True, depth: bool = False) -> Pipeline:
    """BEVDet (Huang et al., 2021): cameras only. With `depth`, the lidar gives depth maps."""
    starts: list[Operator] = [DepthMaps()] if depth else []
    starts.append(KeepSensors(lidar=False))
    if not train:
        return Pipeline([*starts, _test_crop(0.44), *_LABELS, Normalize()])
    ends = FilterRange(_RANGE), *_LABELS, Normalize()
    return Pipeline([*starts, _SEEN, CameraCrop(), _SMALL_MOVE, *_FLIPS, *ends])


def bevformer(train: bool = True, scale: float = 0.5) -> Pipeline:
    """BEVFormer (Li et al., 2022), "tiny" at this scale. Its `lidar2img` is our `projections`."""
    training = [CameraJitter(), ChannelOrder(p=0.5), _SEEN, FilterRange(_RANGE)] if train else []
    images = Normalize(), Rescale(scale), PadToMultiple(32)
    return Pipeline([KeepSensors(lidar=False), *training, *_LABELS, *images])


def centerpoint(train: bool = True, database: str | None = None, pillars: bool = False) -> Pipeline:
    """CenterPoint (Yin et al., 2021): ten scans, as voxels or pillars."""
    if pillars:
        voxels = Voxelize((0.2, 0.2, 8), _RANGE, 20, 30_000 if train else 40_000)
    else:
        voxels = Voxelize((0.1, 0.1, 0.2), _RANGE, 10, 90_000 if train else 120_000)
    training = [_SEEN, *_paste(database, NUSCENES_QUOTAS), _SMALL_MOVE, *_FLIPS, ShufflePoints()]
    starts = KeepSensors(cameras=()), MergeSweeps(9, pad_starts=True), *(training if train else [])
    return Pipeline([*starts, FilterRange(_RANGE, objects=train), *_LABELS, voxels])


def pointpillars(train: bool = True, database: str | None = None) -> Pipeline:
    """PointPillars (Lang et al., 2019) on KITTI, for its three classes."""
    bounds = 0, -39.68, -3, 69.12, 39.68, 1
    move = Affine3D(rotate=(-45, 45), scale=(0.95, 1.05))
    training = [*_paste(database, KITTI_QUOTAS), Flip3D("y"), move, ShufflePoints()]
    filters = FilterRange(bounds, objects=train), FilterClasses(("Pedestrian", "Cyclist", "Car"))
    pillars = Voxelize((0.16, 0.16, 4), bounds, 32, 16_000 if train else 40_000)
    starts = FilterView(), KeepSensors(cameras=()), *(training if train else [])
    return Pipeline([*starts, *filters, pillars])


def _test_crop(scale: float) -> CameraCrop:
    return CameraCrop(scale=scale, flip=0, rotate=0, centered=True)


def _paste(database: str | None, quotas: Mapping[str, int]) -> list[Operator]:
    return [PasteObjects(database, quotas)] if database else []
