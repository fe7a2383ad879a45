"""One record of an info file, in each layout. Its values come from a stranger's pickle."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import boxes3d
from ..scans import PointFile, Sweep
from ..space import as_pose, pose
from . import kitti
from .dataset import Record
from .files import Files
from .names import DETECTED

COUNTS = "num_lidar_pts", "num_radar_pts"
IGNORED = "(ignored)"  # for the label -1, whose name the new layout does not keep


def old_nuscenes(files: Files, width: int, info: Any) -> Record:
    """Its boxes are as the file has them."""

    def to_lidar(sensor: Any) -> np.ndarray:
        turn = numbers(sensor["sensor2lidar_rotation"], 3)
        return pose(turn, numbers(sensor["sensor2lidar_translation"]))

    def points(name: str) -> PointFile:
        return files.points(name, width)._replace(assumed=True)

    seconds = float(info["timestamp"]) / 1e6
    meta: dict[str, Any] = {"token": text(info["token"]), "timestamp": seconds}
    for name in ("lidar2ego", "ego2global"):
        if f"{name}_rotation" in info:
            turn = boxes3d.rotations(numbers(info[f"{name}_rotation"]))
            meta[name] = pose(turn, numbers(info[f"{name}_translation"]))
    sweeps = tuple(
        Sweep(points(s["data_path"]), to_lidar(s), seconds - s["timestamp"] / 1e6)
        for s in info.get("sweeps", ())
    )
    cameras = {
        text(name): (
            files.image(camera["data_path"]),
            matrix(camera, "cam_intrinsic") @ np.linalg.inv(to_lidar(camera)),
        )
        for name, camera in info.get("cams", {}).items()
    }
    columns = {"boxes": numbers(info.get("gt_boxes", ()), 7)}
    if "gt_velocity" in info:
        columns["velocities"] = numbers(info["gt_velocity"], 2)
    columns |= {name: numbers(info[name]).astype(np.int64) for name in COUNTS if name in info}
    names = [DETECTED.get(name, name) for name in map(text, info.get("gt_names", ()))]
    lidar = points(info["lidar_path"]) if info.get("lidar_path") else None
    return Record(lidar, sweeps, cameras, names, columns, meta)


def new_nuscenes(
    files: Files, width: int, classes: Mapping[int, str], keyframes: set[str], info: Any
) -> Record:
    own, seconds = info.get("lidar_points", {}), float(info["timestamp"])
    width, sweeps = int(own.get("num_pts_feats", width)), []
    lyft = files.has_folder("lidar")
    for sweep in info.get("lidar_sweeps") or ():
        name = os.path.basename(text(sweep["lidar_points"]["lidar_path"]).replace("\\", "/"))
        folder = "lidar" if lyft else f"{'samples' if name in keyframes else 'sweeps'}/LIDAR_TOP"
        to_lidar = np.linalg.inv(matrix(sweep["lidar_points"], "lidar2sensor"))
        lag = seconds - float(sweep["timestamp"])
        sweeps.append(Sweep(files.points(name, width, folder), to_lidar, lag))
    cameras = {
        text(name): (
            files.image(camera["img_path"], usual="images" if lyft else f"samples/{name}"),
            matrix(camera, "cam2img") @ matrix(camera, "lidar2cam"),
        )
        for name, camera in info.get("images", {}).items()
    }
    rows = info.get("instances", ())
    columns = {"boxes": numbers([row["bbox_3d"] for row in rows], 7)}
    if all("velocity" in row for row in rows):
        columns["velocities"] = numbers([row["velocity"] for row in rows], 2)
    for name, unknown in zip(COUNTS, (-1, 0), strict=True):
        columns[name] = numbers([row.get(name, unknown) for row in rows]).astype(np.int64)
    labels = [int(row["bbox_label_3d"]) for row in rows]
    meta: dict[str, Any] = {"token": text(info["token"]), "timestamp": seconds}
    for name, holder in ("lidar2ego", own), ("ego2global", info):
        if name in holder:
            meta[name] = matrix(holder, name)
    folder = "lidar" if lyft else "samples/LIDAR_TOP"
    lidar = files.points(own["lidar_path"], width, folder) if "lidar_path" in own else None
    names = [IGNORED if label < 0 else classes[label] for label in labels]
    return Record(lidar, tuple(sweeps), cameras, names, columns, meta)


def old_kitti(files: Files, info: Any) -> Record:
    calib, given, cloud = info["calib"], info.get("annos", {}), info["point_cloud"]
    lidar2rect = matrix(calib, "R0_rect") @ matrix(calib, "Tr_velo_to_cam")
    names = list(map(text, given.get("name", ())))
    real = np.array([name != "DontCare" for name in names], bool)

    def column(name: str, width: int | None = None) -> np.ndarray:
        return numbers(given[name] if names else (), width)[real]

    boxes = np.column_stack([column("location", 3), column("dimensions", 3), column("rotation_y")])
    columns = kitti.objects(
        boxes, column("bbox", 4), column("truncated"), column("occluded"), lidar2rect
    )
    if "num_points_in_gt" in given:
        columns["num_lidar_pts"] = column("num_points_in_gt").astype(np.int64)
    image = files.image(info["image"]["image_path"])
    return Record(
        files.points(cloud["velodyne_path"], int(cloud.get("num_features", kitti.POINT_COLUMNS))),
        None,
        {kitti.CAMERA: (image, matrix(calib, "P2") @ lidar2rect)},
        [name for name in names if name != "DontCare"],
        columns,
        {"token": f"{int(info['image']['image_idx']):06}", "lidar2rect": lidar2rect},
    )


def new_kitti(files: Files, classes: Mapping[int, str], info: Any) -> Record:
    camera, cloud = info["images"][kitti.CAMERA], info["lidar_points"]
    lidar2rect = matrix(info["images"], "R0_rect") @ matrix(cloud, "Tr_velo_to_cam")
    rows = [row for row in info.get("instances", ()) if row["bbox_label_3d"] >= 0]

    def column(name: str, width: int | None = None) -> np.ndarray:
        return numbers([row[name] for row in rows], width)

    columns = kitti.objects(
        column("bbox_3d", 7), column("bbox", 4), column("truncated"), column("occluded"), lidar2rect
    )
    if all("num_lidar_pts" in row for row in rows):
        columns["num_lidar_pts"] = column("num_lidar_pts").astype(np.int64)
    part = "training" if "instances" in info else "testing"
    width = int(cloud.get("num_pts_feats", kitti.POINT_COLUMNS))
    image = files.image(camera["img_path"], usual=f"{part}/image_2")
    lidar = files.points(cloud["lidar_path"], width, f"{part}/velodyne")
    return Record(
        lidar,
        None,
        {kitti.CAMERA: (image, matrix(camera, "cam2img") @ lidar2rect)},
        [classes[int(row["bbox_label_3d"])] for row in rows],
        columns,
        {"token": os.path.splitext(os.path.basename(lidar.name))[0], "lidar2rect": lidar2rect},
    )


def numbers(value: Any, width: int | None = None) -> np.ndarray:
    """A list of numbers, or of rows of `width`. NumPy alone would expand lists of any depth."""
    if isinstance(value, np.ndarray) and value.size:
        if value.shape[1:] != ((width,) if width else ()):
            raise ValueError(f"an array has shape {value.shape}, not rows of {width or 1}")
        return np.array(value, np.float64)
    if width is None:
        return np.fromiter(value, np.float64)
    if any(len(row) != width for row in value):
        raise ValueError(f"a row does not have {width} numbers")
    return np.fromiter((number for row in value for number in row), np.float64).reshape(-1, width)


def matrix(holder: Any, name: str) -> np.ndarray:
    rows = holder[name]
    return as_pose(numbers(rows[:5], min(len(rows[0]), 4)), f"`{name}`")


def text(value: Any) -> str:
    if not isinstance(value, str) or len(value) > 1024:
        raise ValueError(f"a name or a path is a {type(value).__name__}, or is very long")
    return str(value)
