"""Batches of scenes."""

import copy
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..loading.batch import NEVER_NONE, Batch
from ..loading.collating import Collation, GroupBatch, collate
from .cloud import Cloud, Part
from .ops.grids import Voxels
from .rig import MATRICES
from .scene import Scene
from .scene_fields import OPTIONAL
from .space import IDENTITY

STACKED = ("depth", "img_depth")
POSES = ("lidar2ego", "ego2global")


class SceneBatch(GroupBatch[Scene]):
    """B scenes of N cameras. Numbers are float32, and a field that no scene has is None.

    - `images` is B x N x C x H x W. `cameras` is the same B * N images as a plain `Batch`.
    - `points`, `boxes`, `labels`, `velocities` and other columns are lists, one array a scene.
    - A scene's matrices, such as `projections` and `lidar_aug_matrix`, are stacked, as is `depth`.
    - `voxels` are joined, with each scene's place in front of its cells.
    """

    points: list[np.ndarray]
    projections: np.ndarray
    lidar2img: np.ndarray
    intrinsics: np.ndarray
    camera2lidar: np.ndarray
    img_aug_matrix: np.ndarray
    lidar_aug_matrix: np.ndarray
    depth: np.ndarray | None
    boxes: list[np.ndarray]
    labels: list[np.ndarray]
    velocities: list[np.ndarray] | None
    voxels: Voxels | None

    def __init__(self, scenes: Sequence[Scene], how: Collation) -> None:
        super().__init__(scenes, how)
        self._outputs = _outputs(scenes, how)  # with the points; each a list or stacked

    @property
    def cameras(self) -> Batch | None:
        return self.parts[0] if self.parts else None

    @property
    def camera_names(self) -> list[str]:
        return self.names

    @property
    def classes(self) -> tuple[str, ...] | None:
        """The name of each label, which a pipeline may have numbered anew."""
        return self._groups[0].classes

    def __getitem__(self, place: int) -> Scene:
        """One scene, with its points, its images and its way back to the source."""
        place = range(len(self))[place]
        scene = super().__getitem__(place)
        own = {name: _own(values, place) for name, values in self._outputs.items()}
        if (points := own.get("points")) is not None:
            back = IDENTITY if scene.matrix is IDENTITY else np.linalg.inv(scene.matrix)
            scene = scene._with(cloud=Cloud((Part(points, tuple(range(points.shape[1])), back),)))
        return scene._with(**{name: own[name] for name in scene.outputs})

    def __repr__(self) -> str:
        objects = sum(len(scene.columns["boxes"]) for scene in self._groups)
        return f"<SceneBatch of {len(self)} scenes, {len(self.names)} cameras, {objects} objects>"

    def _mismatch(self, group: Scene, first: Scene) -> str:
        return (
            f"{group!r} has the cameras {list(group.cameras)}, and {first!r} has {self.names}. "
            "A batch needs the same in each; restore the camera, or choose with KeepSensors"
        )

    def _bare(self, group: Scene) -> Scene:
        """No plan crosses between processes."""
        outputs = dict.fromkeys(group.outputs, _gone)
        return group._with(members={}, cloud=None, sweeps=(), outputs=outputs)

    def _field(self, name: str) -> Any:
        scenes = self._groups
        if name in self._outputs:
            return self._outputs[name]
        if name in ("indices", "images", "sizes", *NEVER_NONE):
            return super()._field(name)
        if name in MATRICES:
            return np.array([getattr(scene, name) for scene in self.samples], np.float32)
        if name in POSES and all(name in scene.meta for scene in scenes):
            return np.array([scene.meta[name] for scene in scenes], np.float32)
        if any(name in scene.columns for scene in scenes):
            return [_single(scene.columns.get(name)) for scene in scenes]
        if name in (*OPTIONAL, *POSES, "points"):
            return None
        raise AttributeError(f"the batch has no field `{name}`")

    def _converted(self, name: str, value: Any) -> Any:
        if isinstance(value, Voxels):
            return Voxels(*map(self._convert, value))
        return super()._converted(name, value)


@collate.register
def _scenes(first: Scene, items: Sequence[Scene], how: Collation) -> SceneBatch:
    return SceneBatch(items, how)


def _outputs(scenes: Sequence[Scene], how: Collation) -> dict[str, Any]:
    outputs: dict[str, Any] = {}
    for name in ["points", *dict.fromkeys(name for scene in scenes for name in scene.outputs)]:
        values = []
        for place, scene in enumerate(scenes):
            how.at(place)
            values.append(getattr(scene, name, None))
        if all(isinstance(value, Voxels) for value in values):
            outputs[name] = _joined(values, functools.partial(how.allocate, name))
        elif name in STACKED and all(value is not None for value in values):
            outputs[name] = _stacked(values, functools.partial(how.allocate, name))
        elif any(value is not None for value in values):
            outputs[name] = values
    return outputs


def _joined(parts: list[Any], take: Callable[..., np.ndarray]) -> Voxels:
    points, counts, cells = zip(*parts, strict=True)
    lengths = list(map(len, counts))
    out = take((max(sum(lengths), 1), *points[0].shape[1:]), np.dtype(np.float32))[: sum(lengths)]
    places = np.repeat(np.arange(len(parts), dtype=np.int32), lengths)
    return Voxels(
        np.concatenate(points, out=out),
        np.concatenate(counts),
        np.column_stack([places, np.concatenate(cells)]),
    )


def _stacked(maps: list[Any], take: Callable[..., np.ndarray]) -> np.ndarray:
    shape = len(maps), *np.max([map.shape for map in maps], 0).tolist()
    out = take(shape, maps[0].dtype) if all(shape) else np.empty(shape, maps[0].dtype)
    for plane, map in zip(out, maps, strict=True):
        if plane.shape != map.shape:
            plane[...] = 0
        plane[tuple(slice(side) for side in map.shape)] = map
    return out


def _own(values: Any, place: int) -> Any:
    """A copy, because a scene never changes and the caller may write to the batch."""
    if isinstance(values, Voxels):
        rows = values.cells[:, 0] == place
        return Voxels(values.points[rows], values.counts[rows], values.cells[rows, 1:])
    return copy.copy(values[place])


def _single(column: np.ndarray | None) -> np.ndarray | None:
    if column is None:
        return None
    return column.astype(np.float32 if column.dtype == np.float64 else column.dtype)


def _gone(scene: Scene) -> Any:
    raise ValueError("this field was made for a batch; read it there, or from batch[i] unchanged")
