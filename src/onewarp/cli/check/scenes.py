"""What can be wrong with one scene: its sensors' files, and its calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ...errors import DataError
from ...lidar import boxes3d
from ...lidar.cloud import Cloud
from ...lidar.scene import Scene
from ...sample import Sample
from .copies import encoded_of
from .findings import Finding
from .samples import about_file, decode

FARTHEST_MOUNT = 30.0  # meters between two sensors of one vehicle
FASTEST = 70.0  # meters a second
FIELD_OF_VIEW = 5, 175  # degrees


def examine_scene(data: Any, index: int) -> tuple[list[Finding], None]:
    scene, found = data[index], list[Finding]()
    place = f"sample {scene.meta.get('token', index)}"
    scans = [part.scan for part in scene.cloud.parts] if scene.cloud else []
    points = None
    for scan in [*scans, *(sweep.points for sweep in scene.sweeps)]:
        try:
            drawn = Cloud.of(scan).draw()
            points = drawn if scan is scans[0] else points
        except DataError as error:
            found.append(about_file("points", error, scan.name, None))
    for camera in scene.cameras.values():
        if source := encoded_of(camera):
            try:
                decode(source, found)
            except DataError as error:
                found.append(about_file("image", error, source.name, source.path))
    broken = {finding.file for finding in found}
    causes = [*_doubts(scene, points), *(f"it has no {name}" for name in _absent(scene, data))]
    for (name, camera), intrinsics, mount in zip(
        scene.cameras.items(), scene.intrinsics, scene.camera2lidar, strict=True
    ):
        if camera.path not in broken:
            causes += [f"{name} {cause}" for cause in _camera(camera, intrinsics, mount)]
    for cause in causes:
        kind = "sensor" if cause.startswith("it has no") else "calibration"
        found.append(Finding(kind, scene.path or "", place, cause))
    return found, None


def _absent(scene: Scene, data: Any) -> list[str]:
    """The cameras that the dataset's first or last scene has, and this one lacks."""
    return sorted({*data[0].cameras, *data[-1].cameras} - set(scene.cameras))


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
