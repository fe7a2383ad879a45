"""`Scene`: lidar points, 3D boxes and calibrated cameras, moved together."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypedDict, Unpack

import numpy as np

from ..errors import TargetError
from ..geometry.size import as_size
from ..sample.sample import Sample
from . import boxes3d
from .cloud import Cloud
from .rig import Rig, checked_camera
from .scans import PointFile, Sweep, make_scan
from .scene_fields import OPTIONAL, make_columns, moved_columns
from .space import IDENTITY, as_pose, keeps_boxes

if TYPE_CHECKING:
    from PIL.Image import Image

    from .ops.grids import Voxels


class Parts(TypedDict, total=False):
    cloud: Cloud | None
    sweeps: tuple[Sweep, ...]
    outputs: Mapping[str, Callable[["Scene"], Any]]


class Scene(Rig):
    """One moment of a vehicle's sensors. It is immutable, and reads its files only when asked.

    - `points`: P x D with x, y, z first; or a file of float32 rows of `point_columns` values.
    - `sweeps`: earlier scans for `MergeSweeps`, newest first, each (points, pose, lag).
    - `cameras`: names, each with a `Sample` whose `projection` takes points to its pixels.
    - one row an object: `boxes` (x, y, z, l, w, h, yaw; see `onewarp.boxes3d`), `labels`,
      `velocities` (vx, vy), `scores`, and any other keyword, which is a column of your own.
    - `classes`: the name of each label. A label of -1 is an object of none of them.

    Any of these may be left out. `points` and `velocities` then read back as None.
    """

    cloud: Cloud | None = None
    sweeps: tuple[Sweep, ...] = ()  # those not merged yet
    has_sweeps: bool = False  # whether its source records any, though the first scene has none
    columns: Mapping[str, np.ndarray]
    classes: tuple[str, ...] | None = None
    # Columns and outputs, which are made when they are read.
    boxes: np.ndarray
    labels: np.ndarray
    velocities: np.ndarray | None
    scores: np.ndarray | None
    depth: np.ndarray | None
    voxels: "Voxels | None"
    outputs: Mapping[str, Callable[["Scene"], Any]] = {}  # fields worked out when they are read

    def __init__(
        self,
        points: Any = None,
        *,
        cameras: Mapping[str, Sample] | None = None,
        sweeps: Sequence[Any] | None = None,
        classes: Sequence[str] | None = None,
        point_columns: int | None = None,
        meta: Mapping[str, Any] | None = None,
        **columns: Any,
    ) -> None:
        if taken := [name for name in columns if name in TAKEN or hasattr(Scene, name)]:
            raise TypeError(f"`{taken[0]}` means something else on a Scene; rename your column")
        has_sweeps, sweeps = sweeps is not None, () if sweeps is None else sweeps
        if len(sweeps) and points is None:
            raise ValueError("a scene with `sweeps` needs `points` too")
        scan = None if points is None else make_scan(points, point_columns, "`points`")
        self.__dict__.update(
            cloud=None if scan is None else Cloud.of(scan),
            sweeps=tuple(
                Sweep(
                    make_scan(earlier, point_columns, f"sweep {n}"),
                    as_pose(pose, f"the pose of sweep {n}"),
                    float(lag),
                )
                for n, (earlier, pose, lag) in enumerate(sweeps)
            ),
            has_sweeps=has_sweeps,
            members=dict(cameras or {}),
            calibration={name: checked_camera(name, c) for name, c in (cameras or {}).items()},
            columns=make_columns(columns, classes),
            classes=None if classes is None else tuple(classes),
            meta=dict(meta or {}),
            path=scan.name if isinstance(scan, PointFile) else None,
        )

    @functools.cached_property
    def points(self) -> np.ndarray | None:
        """P x D float32."""
        return None if self.cloud is None else self.cloud.render(self.matrix)

    def __getitem__(self, name: str) -> Any:
        """A column or an output. A column is a copy, so that writing to it changes no scene."""
        if name in self.columns:
            return self.columns[name].copy()
        if name not in self.outputs:
            raise KeyError(f"the scene has no field `{name}`")
        if name not in self.__dict__:
            self.__dict__[name] = self.outputs[name](self)
        return self.__dict__[name]

    __iter__ = None  # `scene[name]` does not make it a sequence

    if not TYPE_CHECKING:  # so that a type checker reports a misspelt field

        def __getattr__(self, name):
            if name != "columns" and (name in self.columns or name in self.outputs):
                return self[name]
            if name in OPTIONAL:
                return None
            raise AttributeError(f"the scene has no field `{name}`")

    def transform(self, matrix: Any) -> Self:
        """Move points, boxes and velocities by a 4 x 4 matrix. Images stay, and so projections
        take in its inverse."""
        matrix = as_pose(matrix, "a scene's transform")
        if not keeps_boxes(matrix):
            raise TargetError(
                "`boxes` stay boxes only under turns about z, mirrors of x or y, even scaling "
                "and shifts"
            )
        back = np.linalg.inv(matrix)
        return self._with(
            matrix=matrix @ self.matrix,
            columns=moved_columns(self.columns, matrix),
            members={
                name: camera._with(projection=camera.projection @ back)
                for name, camera in self.cameras.items()
            },
        )

    def select(self, which: Any) -> Self:
        """Keep some objects: booleans, places or a slice."""
        if not isinstance(which, slice) and not np.size(which):
            which = slice(0)  # NumPy takes an empty list for floats
        rows = np.atleast_1d(np.arange(len(self.columns["boxes"]))[which])
        return self._with(columns={name: c[rows] for name, c in self.columns.items()})

    def replace(self, *, meta: Mapping[str, Any] | None = None, **columns: Any) -> Self:
        """New values for columns, or a new `meta`."""
        if taken := [name for name in columns if name in TAKEN or hasattr(Scene, name)]:
            raise ValueError(f"replace takes columns of the objects; `{taken[0]}` is not one")
        table = make_columns({**self.columns, **columns}, self.classes) if columns else self.columns
        return self._with(columns=table, meta=self.meta if meta is None else meta)

    def with_output(self, name: str, function: Callable[["Scene"], Any]) -> Self:
        """Add a field, such as a model's target. `function` makes it from the scene as it is when
        the field is read, so later steps cannot leave it behind. Batches carry it."""
        return self._with(outputs={**self.outputs, name: function})

    def with_parts(
        self, *, cameras: Mapping[str, Sample] | None = None, **parts: Unpack[Parts]
    ) -> Self:
        """For what no other verb does: other parts, taken as they are. `cameras` are some of its
        own, or their results."""
        return self._with(members=self.members if cameras is None else cameras, **parts)

    def lidar(self) -> Cloud:
        """The cloud, for a step that cannot do without one."""
        if self.cloud is None:
            raise TargetError("it needs `points`, and this scene has only cameras")
        return self.cloud

    def to_source(self, *, convention: boxes3d.Convention = "standard", **columns: Any) -> Self:
        """Predictions made on this result, as a scene in the frame that it was read in, with
        standard boxes. No row is dropped. Boxes of nine columns end in their velocities.

        For predictions in pixels, call `to_source` on the camera.
        """
        if columns.get("boxes") is not None:
            columns["boxes"] = boxes3d.convert(columns["boxes"], convention)
        cameras = {
            name: camera.to_source()._with(projection=self.calibration[name])
            for name, camera in self.cameras.items()
        }
        columns = moved_columns(make_columns(columns, None), np.linalg.inv(self.matrix))
        return self._with(matrix=IDENTITY, columns=columns, members=cameras, outputs={}, steps=())

    def relabeled(
        self, table: np.ndarray | None, classes: Sequence[str], one: Callable[[Sample], Sample]
    ) -> Self:
        labels = self.labels if table is None else np.append(table, -1)[self.labels]
        return self._with(classes=tuple(classes)).replace(labels=labels)

    def draw(self, classes: Sequence[str] | None = None, size: Any = None) -> "Image":
        """A Pillow image: the view from above, and each camera, `size` pixels wide."""
        from .views import draw_scene

        return draw_scene(self, classes, max(as_size(size or 448)))

    def _begun(self) -> Self:
        return self  # a camera that no step touches is never opened

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in self.__dict__.items() if k != "points" and k not in self.outputs}

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"a Scene cannot be changed; scene.replace({name}=...) makes a new one"
        )

    def __repr__(self) -> str:
        origin = f" from {self.path!r}" if self.path else ""
        scans = len(self.cloud.parts) if self.cloud else 0
        fields = ", ".join(sorted([*self.columns, *self.outputs]))
        counts = f"{scans} scans, {len(self.cameras)} cameras, {len(self.columns['boxes'])} objects"
        return f"<Scene{origin}, {counts}: {fields}>"


TAKEN = ("columns", "calibration", "members", "depth", "voxels")
