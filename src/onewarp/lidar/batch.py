"""Batches of scenes."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import numpy as np

from ..errors import DataError
from ..loading.batch import NEVER_NONE, Batch
from ..loading.filling import Form, Take, draw_images, draw_labels
from ..loading.tensors import tensor_maker
from ..render import Decoder
from .cloud import Cloud, Part
from .ops.grids import Voxels
from .rig import MATRICES
from .scene import Scene
from .scene_fields import OPTIONAL
from .space import IDENTITY

STACKED = ("depth", "img_depth")
POSES = ("lidar2ego", "ego2global")


class SceneBatch:
    """B scenes of N cameras. Numbers are float32, and a field that no scene has is None.

    - `images` is B x N x C x H x W. `cameras` is the same B * N images as a plain `Batch`.
    - `points`, `boxes`, `labels`, `velocities` and other columns are lists, one array a scene.
    - A scene's matrices, such as `projections` and `lidar_aug_matrix`, are stacked, as is `depth`.
    - `voxels` are joined, with each scene's place in front of its cells.
    """

    def __init__(
        self,
        scenes: list[Scene],
        cameras: Batch | None,
        drawn: dict[str, Any],
        indices: Sequence[int],
        pad: int,
    ) -> None:
        self.cameras, self.camera_names = cameras, list(scenes[0].cameras)
        self.data: Sequence[Scene] | None = None
        self.drawn, self.pad = drawn, pad  # points and outputs, each a list or stacked
        self._indices = list(indices)
        self._convert: Callable[[Any], Any] = _unchanged
        # The cameras are kept once, in their own batch, and no plan crosses between processes.
        self._scenes = [
            scene._with(
                cameras={}, cloud=None, sweeps=(), outputs=dict.fromkeys(scene.outputs, _gone)
            )
            for scene in scenes
        ]
        self._read: dict[str, Any] = {}

    @property
    def samples(self) -> list[Scene]:
        """Each scene's labels and matrices, without points or pixels; `batch[i]` has those too."""
        flat = iter(self.cameras.samples if self.cameras else ())
        return [
            scene._with(cameras={name: next(flat) for name in self.camera_names})
            for scene in self._scenes
        ]

    def to(self, device: Any) -> Self:
        """The same batch with PyTorch tensors for arrays. On the CPU they share its memory."""
        moved = copy.copy(self)
        moved.data, moved._convert = self.data, tensor_maker(device)
        moved.cameras = self.cameras and self.cameras.to(device)
        moved._read = {name: moved._converted(name, v) for name, v in self._read.items()}
        return moved

    def draw(self, classes: Sequence[str] | None = None, **options: Any) -> Any:
        """A contact sheet of the scenes. The options are `contact_sheet`'s."""
        from ..visualize import contact_sheet

        return contact_sheet(list(self), classes, **options)

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Scene]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, place: int) -> Scene:
        """One scene, with its points, its images and its way back to the source."""
        place, count = range(len(self))[place], len(self.camera_names)
        scene, cameras = self._scenes[place], self.cameras
        drawn = {name: _own(values, place) for name, values in self.drawn.items()}
        if cameras:
            own = enumerate(self.camera_names, place * count)
            scene = scene._with(cameras={name: cameras[at] for at, name in own})
        if (points := drawn.get("points")) is not None:
            back = IDENTITY if scene.matrix is IDENTITY else np.linalg.inv(scene.matrix)
            scene = scene._with(cloud=Cloud((Part(points, tuple(range(points.shape[1])), back),)))
        scene = scene._with()
        scene.__dict__.update({name: drawn[name] for name in scene.outputs})
        return scene

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._read:
            self._read[name] = self._converted(name, self._field(name))
        return self._read[name]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "data": None, "_read": {}}

    def __repr__(self) -> str:
        objects = sum(len(scene.columns["boxes"]) for scene in self._scenes)
        cameras = len(self.camera_names)
        return f"<SceneBatch of {len(self)} scenes, {cameras} cameras, {objects} objects>"

    def _field(self, name: str) -> Any:
        scenes, cameras = self._scenes, self.cameras
        if name in self.drawn:
            return self.drawn[name]
        if name == "indices":
            return np.array(self._indices, np.int64)
        if name in ("images", "sizes"):
            flat = cameras and getattr(cameras, name)
            return None if flat is None else flat.reshape(len(self), -1, *flat.shape[1:])
        if name in NEVER_NONE:
            return [getattr(scene, name) for scene in scenes]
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
        return value if name in NEVER_NONE else self._convert(value)


def assemble_scenes(
    scenes: list[Scene],
    indices: Sequence[int],
    pad: int,
    form: Form,
    take: Take,
    decoder: Decoder,
    at: Callable[[int], None],
) -> SceneBatch:
    names = list(scenes[0].cameras)
    for place, scene in enumerate(scenes):
        at(place)
        if not isinstance(scene, Scene):
            raise TypeError(f"a batch cannot mix scenes with {scene!r:.80}")
        if set(scene.cameras) != set(names):
            raise DataError(
                f"{scene!r} has the cameras {list(scene.cameras)}, and {scenes[0]!r} has {names}. "
                "A batch needs the same in each; restore the camera, or choose with KeepSensors"
            )
    scenes = [s._with(cameras={name: s.cameras[name] for name in names}) for s in scenes]
    cameras = None
    if flat := [camera for scene in scenes for camera in scene.cameras.values()]:

        def at_camera(place: int) -> None:
            at(place // len(names))

        images = draw_images(flat, form, take, decoder, at_camera)
        fields = {"images": images, **draw_labels(flat, form, take, at_camera)}
        cameras = Batch(flat, fields, np.repeat(indices, len(names)).tolist(), form.layout)
    drawn: dict[str, Any] = {}
    for name in ["points", *{name: 0 for scene in scenes for name in scene.outputs}]:
        values = []
        for place, scene in enumerate(scenes):
            at(place)
            values.append(getattr(scene, name, None))
        if all(isinstance(value, Voxels) for value in values):
            drawn[name] = _joined(values, functools.partial(take, name))
        elif name in STACKED and all(value is not None for value in values):
            drawn[name] = _stacked(values, functools.partial(take, name))
        elif any(value is not None for value in values):
            drawn[name] = values
    return SceneBatch(scenes, cameras, drawn, indices, pad)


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
    raise ValueError("this field was drawn for a batch; read it there, or from batch[i] unchanged")


def _unchanged(value: Any) -> Any:
    return value
