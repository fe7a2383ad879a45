"""Points on a grid: voxels, pillars and depth maps. Each is made when it is read."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple

import numpy as np

from ...errors import TargetError
from ...pipeline import Rng
from ...pipeline.arguments import ABOVE_ZERO, Count, number, pair, several
from ..cloud import Cloud
from ..kernels import nearest_depths, voxelize
from ..scene import Scene
from .scenes import Bounds, SceneOperator

MAX_CELLS_A_SIDE = 2**20
MAX_SLOTS = 2**28  # voxels times points: a hundred times what published models use


class Voxels(NamedTuple):
    points: np.ndarray  # V x max_points x D, padded with zeros
    counts: np.ndarray  # V
    cells: np.ndarray  # V x 3 int32; in a batch V x 4, with the sample's place in front


@dataclass(frozen=True)
class Voxelize(SceneOperator):
    """Give the scene `.voxels`, of its final points. A `size` as tall as `bounds` makes pillars.

    Voxels are numbered by their first point, and each keeps its first `max_points`.
    """

    size: Annotated[Sequence[float], several(3, number(ABOVE_ZERO), "a size in x, y and z")]
    bounds: Bounds
    max_points: Count = 10
    max_voxels: Count = 120_000
    order: Literal["zyx", "xyz"] = "zyx"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(1 <= side <= MAX_CELLS_A_SIDE for side in self.grid):
            raise ValueError(
                f"Voxelize has a grid of {self.grid}; it takes 1 to {MAX_CELLS_A_SIDE:,} a side"
            )
        if self.max_points * self.max_voxels > MAX_SLOTS:
            raise ValueError(f"max_points times max_voxels is past the limit of {MAX_SLOTS:,}")

    @property
    def grid(self) -> tuple[int, ...]:
        """How many cells there are in x, y and z."""
        return tuple(round((self.bounds[3 + n] - self.bounds[n]) / self.size[n]) for n in range(3))

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        sample.lidar()
        return sample.with_output("voxels", self.voxels)

    def voxels(self, scene: Scene) -> Voxels:
        if scene.lidar().parts[0].columns[:3] != (0, 1, 2):
            raise TargetError("Voxelize needs `points` that start with x, y, z")
        low, size = np.array(self.bounds[:3], np.float32), np.array(self.size, np.float32)
        points, counts, cells = voxelize(
            scene.points, low, size, np.array(self.grid), self.max_points, self.max_voxels
        )
        if self.order == "zyx":
            cells = cells[:, ::-1]
        return Voxels(points, counts, cells.copy())


@dataclass(frozen=True)
class DepthMaps(SceneOperator):
    """Give the scene `.depth`: N x H x W at 1 / `stride`, the least depth of the points that land
    in each cell, or 0. Depths are the real ones, from `limits[0]` to under `limits[1]`.

    The points are those of this step, without pasted objects, and unless `sweeps` only the
    keyframe's, since moving objects smear. They are projected into the final images.
    """

    limits: Annotated[tuple[float, float], pair(ABOVE_ZERO)] = (1.0, 60.0)
    stride: Count = 1
    sweeps: bool = False

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        cloud = sample.lidar().measured(self.sweeps)
        return sample.with_output("depth", functools.partial(self.maps, cloud))

    def maps(self, cloud: Cloud, scene: Scene) -> np.ndarray:
        sizes = np.array([camera.size for camera in scene.cameras.values()], int).reshape(-1, 2)
        maps = np.zeros((len(sizes), *-(-sizes.max(0, initial=0) // self.stride)), np.float32)
        points, (near, far) = cloud.render(), self.limits
        for map, rows, calibration, (height, width) in zip(
            maps, scene.projections @ scene.matrix, scene.lidar2img, sizes, strict=True
        ):
            # After a perspective warp the projection's own third row is no longer the depth.
            rows[3] = calibration[2] / np.linalg.norm(calibration[2, :3])
            limits = np.array([0, 0, near, width, height, far], np.float64)
            nearest_depths(points, rows.ravel(), limits, self.stride, map)
        return maps
