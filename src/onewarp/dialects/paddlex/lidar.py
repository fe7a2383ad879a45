"""PaddleX's steps for points and boxes."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import TargetError
from ...lidar import boxes3d
from ...lidar.cloud import HEIGHT, LAG, Cloud
from ...lidar.ops.scenes import (
    FilterUnseen,
    MergeSweeps,
    Names,
    SceneOperator,
    label_of,
)
from ...lidar.scans import PointFile, Scan, width_of
from ...lidar.scene import Scene
from ...pipeline import Rng
from ...pipeline.arguments import Count, number, one_or, several

MAX_REPLACEMENTS = 100
Flag = Literal[True, False]
Columns = Annotated[Any, one_or(None, number(-64, 64, whole=True), "a list of columns")]


@dataclass(frozen=True)
class LoadPointsFromFile(SceneOperator):
    """Keep columns `use_dim` of the file's `load_dim`, with the height as column 3 if asked."""

    load_dim: Annotated[int, number(3, 64, whole=True)] = 6
    use_dim: Columns = (0, 1, 2)
    shift_height: Flag = False
    use_color: Flag = False

    def __post_init__(self) -> None:
        super().__post_init__()
        columns = _listed(self.use_dim, self.load_dim)
        if self.use_color and len(columns) + self.shift_height < 6:
            raise ValueError("use_color needs six or more columns in use_dim")

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        cloud, columns = sample.lidar(), _listed(self.use_dim, self.load_dim)
        if (scan := _read_as(cloud.parts[0].scan, self.load_dim)) is not cloud.parts[0].scan:
            cloud = Cloud.of(scan)
        cloud = _selected(cloud, columns)
        if self.shift_height:
            cloud = cloud.with_columns([*range(cloud.width)[:3], HEIGHT, *range(3, cloud.width)])
        meta = {**sample.meta, "pts_filename": sample.path}
        return sample.with_parts(cloud=cloud).replace(meta=meta)


@dataclass(frozen=True)
class LoadPointsFromMultiSweeps(SceneOperator):
    """Append sweeps, with the time lag as column 4, and keep columns `use_dim`."""

    sweeps_num: Annotated[int, number(0, 1000, whole=True)] = 10
    load_dim: Count = 5
    use_dim: Columns = (0, 1, 2, 4)
    pad_empty_sweeps: Flag = False
    remove_close: Flag = False
    test_mode: Flag = False
    point_cloud_angle_range: Annotated[Any, several(2, number(), "two angles in degrees")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        _listed(self.use_dim, max(self.load_dim, 5))

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        sweeps = tuple(s._replace(points=_read_as(s.points, self.load_dim)) for s in sample.sweeps)
        cloud, theirs = _with_lag(sample.lidar()), _lag_among(self.load_dim)
        if sample.sweeps and cloud.width != len(theirs):
            raise TargetError(
                f"the `points` have {sample.lidar().width} columns and the sweeps "
                f"{self.load_dim}; give LoadPointsFromFile use_dim={self.load_dim}"
            )
        merge = MergeSweeps(
            self.sweeps_num,
            close=float(self.remove_close),
            pad=self.pad_empty_sweeps,
            random=not self.test_mode,
        )
        scene = merge.merged(sample.with_parts(cloud=cloud, sweeps=sweeps), theirs, rng)
        cloud = scene.lidar()
        if self.point_cloud_angle_range:
            cloud = cloud.within_angles(scene.matrix, self.point_cloud_angle_range)
        return scene.with_parts(cloud=_selected(cloud, _listed(self.use_dim, cloud.width)))


@dataclass(frozen=True)
class LoadAnnotations3D(SceneOperator):
    """Keep the objects that were seen, and add `gt_bboxes_3d` and `gt_labels_3d`.

    The last two are the dataset's settings. `use_valid_flag` also keeps those that only the radar
    saw.
    """

    with_bbox_3d: Flag = True
    with_label_3d: Flag = True
    use_valid_flag: Flag = False
    with_velocity: Flag = True

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        scene = FilterUnseen(radar=self.use_valid_flag).apply(sample, rng)
        if self.with_bbox_3d:
            boxes = _with_velocities if self.with_velocity else _legacy_boxes
            scene = scene.with_output("gt_bboxes_3d", boxes)
        return scene.with_output("gt_labels_3d", _labels) if self.with_label_3d else scene


@dataclass(frozen=True)
class SampleNameFilter(SceneOperator):
    """Keep the objects of these classes. Their labels stay."""

    classes: Names

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        labels = [label_of(name, sample) for name in self.classes or ()]
        return sample.select(np.isin(sample.labels, labels))


@dataclass(frozen=True)
class ReplaceEmpty(SceneOperator):
    """In a loader, another scene takes the place of one that is left with no object of a class."""

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        scene: Any = sample
        for _ in range(MAX_REPLACEMENTS):
            if not rng.in_batch or np.any(scene.labels >= 0):
                return scene
            scene = rng.partner()
        raise TargetError(
            f"{MAX_REPLACEMENTS} scenes in a row have no object; check class_names and the "
            "ranges, or set filter_empty_gt: false"
        )


def _listed(use_dim: Any, width: int) -> list[int]:
    columns = list(range(use_dim) if isinstance(use_dim, int) else use_dim)
    if not columns or max(columns) >= width or min(columns) < -width:
        raise ValueError(f"use_dim={use_dim} must name some of the {width} columns of load_dim")
    return [column % width for column in columns]


def _selected(cloud: Cloud, columns: list[int]) -> Cloud:
    """Upstream's later steps take the first three for x, y and z, whatever those were. A cloud
    keeps to the true axes, so a reordered one is read now, and starts anew."""
    cloud = cloud.with_columns(columns)
    return cloud if len(columns) < 3 or columns[:3] == [0, 1, 2] else Cloud.of(cloud.render())


def _lag_among(width: int) -> list[int]:
    return [*range(min(width, 4)), LAG, *range(5, width)]


def _with_lag(cloud: Cloud) -> Cloud:
    return cloud.with_columns(_lag_among(cloud.width))


def _read_as(scan: Scan, load_dim: int) -> Scan:
    """Upstream would cut any file into such rows, and go on if they happen to fit."""
    if width_of(scan) == load_dim:
        return scan
    if isinstance(scan, PointFile) and scan.assumed:
        return scan._replace(width=load_dim)
    raise TargetError(f"load_dim is {load_dim}, and these `points` have {width_of(scan)} columns")


def _legacy_boxes(scene: Scene) -> np.ndarray:
    boxes = boxes3d.convert(scene.boxes, "standard", "legacy-bottom")
    boxes[:, 6] = boxes3d.wrapped(boxes[:, 6])
    return boxes.astype(np.float32)


def _with_velocities(scene: Scene) -> np.ndarray:
    boxes = _legacy_boxes(scene)
    velocities = scene.columns.get("velocities", np.zeros((len(boxes), 2)))[:, :2]
    return np.column_stack([boxes, np.nan_to_num(velocities)]).astype(np.float32)


def _labels(scene: Scene) -> np.ndarray:
    return scene.labels
