"""What can be wrong with one scene that its reader let through."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ..errors import DataError
from ..sample import Sample
from . import boxes3d
from .cloud import Cloud
from .scans import PointFile
from .scene import Scene

FARTHEST_MOUNT = 30.0  # meters between two sensors of one vehicle
FASTEST = 70.0  # meters a second
FIELD_OF_VIEW = 5, 175  # degrees


def read_scans(scene: Scene) -> tuple[np.ndarray | None, dict[str, DataError]]:
    """The keyframe's points if they can be read, and the fault of each file that cannot."""
    own = [part.scan for part in scene.cloud.parts] if scene.cloud else []
    keyframe, faults = None, {}
    for place, scan in enumerate([*own, *(sweep.points for sweep in scene.sweeps)]):
        try:
            points = Cloud.of(scan).render()
            if place == 0:
                keyframe = points
        except DataError as error:
            faults[scan.name if isinstance(scan, PointFile) else "the points"] = error
    return keyframe, faults


def absent_cameras(scene: Scene, data: Sequence[Scene]) -> list[str]:
    """Those that the dataset's first or last scene has, and this one lacks."""
    return sorted({*data[0].cameras, *data[-1].cameras} - set(scene.cameras))


def calibration_doubts(
    scene: Scene, keyframe: np.ndarray | None, unread: Collection[str]
) -> Iterator[str]:
    """`unread` are the images whose size is not known."""
    yield from _doubts(scene, keyframe)
    for (name, camera), intrinsics, mount in zip(
        scene.cameras.items(), scene.intrinsics, scene.camera2lidar, strict=True
    ):
        if camera.path not in unread:
            yield from (f"{name} {cause}" for cause in _camera(camera, intrinsics, mount))


def _camera(camera: Sample, intrinsics: np.ndarray, mount: np.ndarray) -> Iterator[str]:
    (height, width), ((fx, skew, cx), (_, fy, cy)) = camera.size, intrinsics[:2, :3]
    view = np.degrees(2 * np.arctan(width / 2 / fx))
    if not (0.25 < cx / width < 0.75 and 0.1 < cy / height < 0.9):
        yield (
            f"has its principal point at ({cx:.0f}, {cy:.0f}), far from the middle of its "
            f"{width} x {height} image; was the image resized without its intrinsics?"
        )
    if not FIELD_OF_VIEW[0] < view < FIELD_OF_VIEW[1] or not 0.8 < fx / fy < 1.25:
        yield f"has focal lengths of {fx:.4g} and {fy:.4g} pixels, for an image {width} wide"
    if abs(skew) > 0.05 * fx or np.linalg.det(mount) < 0:
        yield "is skewed or mirrored; its rotation is no rotation"
    if (distance := np.linalg.norm(mount[:3, 3])) > FARTHEST_MOUNT:
        yield f"is {distance:,.0f} m from the lidar; is its translation in meters?"
    if mount[2, 1] > -0.5:
        yield "is not upright in the lidar's frame; is its pose inverted or transposed?"


def _doubts(scene: Scene, points: np.ndarray | None) -> Iterator[str]:
    for number, (_, pose, lag) in enumerate(scene.sweeps):
        distance, turn = np.linalg.norm(pose[:3, 3]), pose[:3, :3]
        if not 0 <= lag < 60:
            yield f"sweep {number} is {lag:.4g} seconds old; are its times in the right unit?"
        elif distance > 1 + FASTEST * lag:
            yield f"sweep {number} was taken {distance:,.1f} m away, {lag:.2f} seconds earlier"
        if np.abs(turn @ turn.T - np.eye(3)).max() > 0.01 or turn[2, 2] < 0.9:
            yield f"sweep {number} is tilted or stretched against its keyframe"
    counts = scene.columns.get("num_lidar_pts")
    if points is not None and counts is not None and (said := counts.clip(0).sum()) >= 100:
        inside = np.minimum(boxes3d.contains(scene.boxes, points).sum(1), counts).clip(0).sum()
        if inside < 0.6 * said:
            yield (
                f"its boxes should hold {said:,} points, and hold {inside:,}; they are in "
                "another frame or convention than the points, or the scan is another"
            )
