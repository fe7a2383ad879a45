"""Steps for a whole `Scene`: its sweeps, its frame, and which points and objects stay."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import TargetError, nearest
from ...pipeline import Operator, Rng
from ...pipeline.arguments import (
    Amount,
    Count,
    Drawn,
    DrawnPositive,
    Fraction,
    number,
    one_or,
    several,
)
from ..boxes3d import wrapped
from ..cloud import LAG
from ..kernels import RANGE, VIEW
from ..scene import Scene
from ..space import similarity


@dataclass(frozen=True)
class SceneOperator(Operator):
    """The base class of steps whose `apply(self, scene, rng)` takes a whole scene. Any other
    operator that is given a scene runs on each of its cameras."""

    takes = Scene


def _bounds(value: Any) -> None:
    several(6, number(), "x0, y0, z0, x1, y1, z1")(value)
    if any(low >= high for low, high in zip(value[:3], value[3:], strict=True)):
        raise ValueError("it takes x0, y0, z0, x1, y1, z1, each low end under its high end")


def _columns(value: Any) -> None:
    several(None, number(0, whole=True), "a list of columns")(value)
    if value[:3] != (0, 1, 2):
        raise ValueError("it starts with 0, 1, 2, which are x, y, z")


def _names(value: Any) -> None:
    if not isinstance(value, tuple) or not all(isinstance(name, str) for name in value):
        raise ValueError("it takes a list of names")
    if len(set(value)) < len(value):
        raise ValueError("it gives a name twice")


Bounds = Annotated[Sequence[float], _bounds]
Names = Annotated[Sequence[str] | None, _names]


@dataclass(frozen=True)
class MergeSweeps(SceneOperator):
    """Add the newest `count` sweeps, or with `random` any `count`. Points become `columns` (by
    default x, y, z and intensity) and their lag in seconds.

    Points within `close` of the sensor on both x and y are the vehicle's own, and leave the
    sweeps, and with `thin_keyframe` the scene's own scan. With `pad`, a scene that has no sweeps
    repeats that scan instead; `pad_starts` does so only at the start of a drive, and not where
    the dataset has no sweeps at all.
    """

    count: Annotated[int, number(0, 1000, whole=True)] = 9
    columns: Annotated[Sequence[int] | None, _columns] = None
    close: Amount = 1.0
    thin_keyframe: bool = False
    pad: bool = False
    random: bool = False
    pad_starts: bool = False

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        sample = self.skip(sample)
        own = next(part for part in sample.lidar().parts if not part.pasted)
        return self.merged(sample, own.columns, rng)

    def skip(self, sample: Any) -> Any:
        """The columns do not depend on chance."""
        kept = *(self.columns or range(min(sample.lidar().width, 4))), LAG
        return sample._with(cloud=sample.lidar().with_columns(kept))

    def merged(self, scene: Scene, columns: Sequence[int], rng: Rng) -> Scene:
        """With these columns of each sweep's file."""
        cloud, sweeps = scene.lidar(), scene.sweeps
        if not sweeps and (self.pad or (self.pad_starts and scene.has_sweeps)):
            cloud = cloud._replace(parts=cloud.parts + cloud.thinned(self.close).parts * self.count)
        if self.random and len(sweeps) > self.count:
            sweeps = tuple(rng.permutation(sweeps))
        cloud = cloud.with_sweeps(sweeps[: self.count], columns, self.close)
        cloud = cloud.thinned(self.close) if self.thin_keyframe else cloud
        return scene._with(cloud=cloud, sweeps=())


@dataclass(frozen=True)
class PointColumns(SceneOperator):
    """Keep these columns of the points."""

    columns: Annotated[Sequence[int], _columns]

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        return sample._with(cloud=sample.lidar().with_columns(self.columns))


@dataclass(frozen=True)
class Affine3D(SceneOperator):
    """Turn the scene about z by `rotate` degrees (anticlockwise from above), scale it, and shift
    it by a normal draw of `shift_std` meters an axis. With `shift_first`, the shift is scaled."""

    rotate: Drawn = 0
    scale: DrawnPositive = 1
    shift_std: Annotated[float | Sequence[float], one_or(3, number(0), "one for each axis")] = 0
    shift_first: bool = False

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        angle, scale = math.radians(rng.draw(self.rotate)), rng.draw(self.scale)
        spreads = np.broadcast_to(self.shift_std, 3).tolist()
        shift = np.array([rng.normal(0, std) if std else 0.0 for std in spreads])
        if self.shift_first:
            shift *= scale
        return sample.transform(similarity(angle, scale, shift))


@dataclass(frozen=True)
class Flip3D(SceneOperator):
    """Change the sign of one axis. The field calls "y" horizontal, and "x" vertical."""

    axis: Literal["x", "y"] = "y"
    p: Fraction = field(default=0.5, kw_only=True)

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        return sample.transform(np.diag([-1, 1, 1, 1] if self.axis == "x" else [1, -1, 1, 1]))


@dataclass(frozen=True)
class FilterRange(SceneOperator):
    """Keep the `points` strictly within `bounds`, and the `objects` whose center's x and y are.
    Their yaw is wrapped to [-pi, pi)."""

    bounds: Bounds
    points: bool = True
    objects: bool = True

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if self.points and sample.cloud:
            sample = sample._with(cloud=sample.cloud.cut(RANGE, sample.matrix, self.bounds))
        if not self.objects:
            return sample
        boxes = sample.boxes
        boxes[:, 6] = wrapped(boxes[:, 6])
        inside = (boxes[:, :2] > self.bounds[:2]) & (boxes[:, :2] < self.bounds[3:5])
        return sample._with(columns={**sample.columns, "boxes": boxes}).select(inside.all(1))


@dataclass(frozen=True)
class FilterView(SceneOperator):
    """Keep the points that the first camera sees, if there is one. KITTI labels nothing else."""

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if (camera := next(iter(sample.cameras.values()), None)) is None:
            return sample
        view = sample.projections[0] @ sample.matrix
        return sample._with(cloud=sample.lidar().cut(VIEW, view, camera.size[::-1]))


@dataclass(frozen=True)
class FilterClasses(SceneOperator):
    """Keep the objects of `classes`, and label them by their place in that list. Without a list,
    drop only those labeled -1. With `order_only`, the list is for a scene that has just these
    classes, in any order; another dataset's scenes keep their own."""

    classes: Names = None
    order_only: bool = False

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if self.classes is not None and (
            not self.order_only or set(self.classes) == set(sample.classes or ())
        ):
            places = np.full(len(sample.classes or ()) + 1, -1)  # the last is for -1
            places[[label_of(name, sample) for name in self.classes]] = range(len(self.classes))
            columns = {**sample.columns, "labels": places[sample.columns["labels"].clip(-1)]}
            sample = sample._with(columns=columns, classes=tuple(self.classes))
        return sample.select(sample.columns["labels"] >= 0)


@dataclass(frozen=True)
class FilterUnseen(SceneOperator):
    """Drop objects that the dataset says were hit by under `min_points` points of the lidar (and
    with `radar`, of the radar). Objects with no count stay."""

    min_points: Count = 1
    radar: bool = False

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if (counts := sample.columns.get("num_lidar_pts")) is None:
            return sample
        echoes = sample.columns.get("num_radar_pts", 0) if self.radar else 0
        return sample.select((counts < 0) | (counts + echoes >= self.min_points))


@dataclass(frozen=True)
class FillVelocities(SceneOperator):
    """Make unknown velocities, which are NaN, zero, as the published models are trained."""

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if (velocities := sample.velocities) is None:
            return sample
        return sample._with(columns={**sample.columns, "velocities": np.nan_to_num(velocities)})


@dataclass(frozen=True)
class ShufflePoints(SceneOperator):
    """Put the points in a random order, those that later steps add included."""

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        return sample._with(cloud=sample.cloud and sample.cloud._replace(seed=rng.bits()))


@dataclass(frozen=True)
class KeepSensors(SceneOperator):
    """Keep these `cameras`, in this order (by default all), and the `lidar` or not. What is left
    out is never read."""

    cameras: Names = None
    lidar: bool = True

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if self.cameras is not None:
            if missing := [name for name in self.cameras if name not in sample.cameras]:
                name = missing[0]
                raise TargetError(
                    f"the scene has no camera {name!r}; {nearest(name, sample.cameras)}"
                )
            sample = sample._with(members={name: sample.cameras[name] for name in self.cameras})
        return sample if self.lidar else sample._with(cloud=None, sweeps=())


def label_of(name: str, scene: Scene) -> int:
    if scene.classes is None:
        raise TargetError("it goes by the names of classes; give the scene its classes=[...]")
    if name not in scene.classes:
        raise TargetError(f"the scene has no class {name!r}; {nearest(name, scene.classes)}")
    return scene.classes.index(name)
