"""The JSON tables of nuScenes and Lyft."""

import os
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...datasets.documents import read_json
from ...datasets.problems import shown
from ...datasets.registry import Format
from ...datasets.request import Request
from ...errors import DataError
from ...io.folders import Folder
from .. import boxes3d
from ..scans import Sweep
from ..space import as_pose, pose
from .dataset import Collector, Record, SceneDataset, reading
from .files import Files, has_infos
from .names import CAMERAS, DETECTED, classes_for, split_of_scene

MAX_GAP = 1.5  # seconds between annotations, past which they give no velocity
LIDAR, POINT_COLUMNS = "LIDAR_TOP", 5


class Row(msgspec.Struct, gc=False):
    token: str


class Named(Row):
    name: str


class Keyframe(Row):
    timestamp: float
    scene_token: str


class Sensor(Row):
    channel: str
    modality: str


class Instance(Row):
    category_token: str


class Posed(Row):
    translation: tuple[float, float, float]
    rotation: tuple[float, float, float, float]


class Mounting(Posed):
    sensor_token: str
    camera_intrinsic: list[list[float]] | None = None


class Annotation(Posed):
    sample_token: str
    instance_token: str
    size: tuple[float, float, float]
    prev: str = ""
    next: str = ""
    num_lidar_pts: int = -1
    num_radar_pts: int = 0


class Capture(Row):
    sample_token: str
    ego_pose_token: str
    calibrated_sensor_token: str
    timestamp: float
    filename: str
    is_key_frame: bool
    prev: str = ""
    width: int = 0
    height: int = 0


class Version(NamedTuple):
    folder: str
    split: str | None = None

    def __str__(self) -> str:
        return f"tables in {self.folder}"


def locate(request: Request) -> dict[str, Version]:
    """A version folder; or the folder above, if it has one version and no info files."""
    top = request.folder
    if not request.is_folder:
        return {}
    if _has_tables(top):
        folder = top.path
    else:
        found = [f.path for f in top.folders if f.name.startswith("v1.") and _has_tables(f)]
        if not found or (not request.named and has_infos(top)):
            return {}
        if len(found) > 1:
            raise DataError(f"{top.path} holds several versions; pass one of {', '.join(found)}")
        folder = found[0]
    scenes = _table(folder, "scene", Named).values()
    names = sorted({split_of_scene(folder, scene.name) for scene in scenes})
    return {**{name: Version(folder, name) for name in names}, "all": Version(folder)}


def read(source: Version, request: Request, sweeps: int = 10) -> SceneDataset:
    """`sweeps` is the most that each scene is given."""
    (folder, split), collector = source, Collector(request)
    tables = Tables(folder, Files(request.images or os.path.dirname(folder)))
    for sample in sorted(tables.samples.values(), key=lambda sample: sample.timestamp):
        with reading(folder, f"sample {shown(sample.token)}"):
            if split in (None, split_of_scene(folder, tables.scenes[sample.scene_token].name)):
                places = [f"annotation {shown(row.token)}" for row in tables.objects[sample.token]]
                file = os.path.join(folder, "sample_annotation.json")
                collector.add(tables.record(sample, sweeps), file, places)
    return collector.dataset(classes_for(set(tables.names.values())), folder)


class Tables:
    def __init__(self, folder: str, files: Files) -> None:
        self.files = files
        self.scenes = _table(folder, "scene", Named)
        self.samples = _table(folder, "sample", Keyframe)
        self.sensors = _table(folder, "sensor", Sensor)
        self.mountings = _table(folder, "calibrated_sensor", Mounting)
        self.poses = _table(folder, "ego_pose", Posed)
        self.captures = _table(folder, "sample_data", Capture)
        self.instances = _table(folder, "instance", Instance)
        self.annotations = _table(folder, "sample_annotation", Annotation)
        categories = _table(folder, "category", Named).values()
        self.names = {row.token: DETECTED.get(row.name, row.name) for row in categories}
        self.keyframes: dict[str, list[Capture]] = defaultdict(list)
        self.objects: dict[str, list[Annotation]] = defaultdict(list)
        self._mounted: dict[str, np.ndarray] = {}
        for capture in self.captures.values():
            if capture.is_key_frame:
                self.keyframes[capture.sample_token].append(capture)
        for annotation in self.annotations.values():
            self.objects[annotation.sample_token].append(annotation)

    def record(self, sample: Keyframe, sweeps: int) -> Record:
        """In the frame of the top lidar; with no lidar, in the vehicle's."""
        seen: dict[str, dict[str, Capture]] = defaultdict(dict)
        for capture in self.keyframes[sample.token]:
            sensor = self.sensors[self.mountings[capture.calibrated_sensor_token].sensor_token]
            seen[sensor.modality][sensor.channel] = capture
        lidar = seen["lidar"].get(LIDAR) or next(iter(seen["lidar"].values()), None)
        order = [*(name for name in CAMERAS if name in seen["camera"]), *sorted(seen["camera"])]
        if not lidar and not order:
            raise ValueError("sample_data.json has no keyframe of a lidar or a camera for it")
        ego2global = _matrix(self.poses[(lidar or seen["camera"][order[0]]).ego_pose_token])
        lidar2ego = self._to_ego(lidar) if lidar else np.eye(4)
        global2lidar = np.linalg.inv(ego2global @ lidar2ego)
        cameras = {}
        for name in dict.fromkeys(order):
            capture = seen["camera"][name]
            given = self.mountings[capture.calibrated_sensor_token].camera_intrinsic
            lidar2camera = np.linalg.inv(global2lidar @ self._to_global(capture))
            size = (capture.height, capture.width) if capture.height > 0 < capture.width else (0, 0)
            cameras[name] = (
                self.files.image(capture.filename, size),
                as_pose(given, f"the camera_intrinsic of {shown(name)}") @ lidar2camera,
            )
        earlier = []
        if lidar:
            for sweep in self._before(lidar, sweeps):
                points = self.files.points(sweep.filename, POINT_COLUMNS)
                lag = (lidar.timestamp - sweep.timestamp) / 1e6
                earlier.append(Sweep(points, global2lidar @ self._to_global(sweep), lag))
        rows = self.objects[sample.token]
        meta = {
            "token": sample.token,
            "timestamp": sample.timestamp / 1e6,
            "sequence": self.scenes[sample.scene_token].name,
            "lidar2ego": lidar2ego,
            "ego2global": ego2global,
        }
        return Record(
            self.files.points(lidar.filename, POINT_COLUMNS) if lidar else None,
            tuple(earlier),
            cameras,
            [self.names[self.instances[row.instance_token].category_token] for row in rows],
            self._columns(rows, global2lidar),
            meta,
        )

    def _columns(self, rows: list[Annotation], global2lidar: np.ndarray) -> dict[str, np.ndarray]:
        centers, sizes = [row.translation for row in rows], [row.size for row in rows]
        turns = [row.rotation for row in rows]
        velocities = np.reshape([self._velocity(row) for row in rows], (-1, 2))
        return {
            "boxes": boxes3d.from_nuscenes(centers, sizes, turns, global2lidar),
            "velocities": velocities @ global2lidar[:2, :2].T,
            "num_lidar_pts": np.array([row.num_lidar_pts for row in rows], np.int64),
            "num_radar_pts": np.array([row.num_radar_pts for row in rows], np.int64),
        }

    def _velocity(self, row: Annotation) -> tuple[float, float]:
        first, last = (self.annotations.get(link, row) for link in (row.prev, row.next))
        start, end = (self.samples[each.sample_token].timestamp for each in (first, last))
        seconds, sides = (end - start) / 1e6, (first is not row) + (last is not row)
        if not 0 < seconds <= MAX_GAP * sides:
            return np.nan, np.nan
        (x, y, _), (to_x, to_y, _) = first.translation, last.translation
        return (to_x - x) / seconds, (to_y - y) / seconds

    def _before(self, capture: Capture, most: int) -> Iterator[Capture]:
        """A link to a record that is not there ends the chain, as in an excerpt."""
        for _ in range(min(most, len(self.captures))):
            if capture.prev not in self.captures:
                return
            yield (capture := self.captures[capture.prev])

    def _to_ego(self, capture: Capture) -> np.ndarray:
        if (token := capture.calibrated_sensor_token) not in self._mounted:
            self._mounted[token] = _matrix(self.mountings[token])
        return self._mounted[token]

    def _to_global(self, capture: Capture) -> np.ndarray:
        return _matrix(self.poses[capture.ego_pose_token]) @ self._to_ego(capture)


def _matrix(row: Posed) -> np.ndarray:
    return pose(boxes3d.rotations(row.rotation), row.translation)


def _has_tables(folder: Folder) -> bool:
    names = "sample_data.json", "calibrated_sensor.json", "sample_annotation.json"
    return sum(bool(folder.file(name)) for name in names) >= 2


def _table(folder: str, name: str, kind: Any) -> dict[str, Any]:
    path = os.path.join(folder, f"{name}.json")
    rows = read_json(path, list[kind], wanted="a nuScenes table")
    return {row.token: row for row in rows}


FORMAT = Format(locate, read)
