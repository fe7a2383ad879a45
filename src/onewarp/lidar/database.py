"""Objects cut from lidar scenes, kept for pasting into others."""

import functools
import itertools
import os
import shutil
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ..errors import DataError
from ..io.sources import File, Span
from ..io.text import read_text
from . import boxes3d
from .datasets.picklefile import MAX_BYTES, read_pickle
from .scans import PointFile
from .scene import Scene
from .scene_fields import sound_boxes

VERSION = 1
INDEX, POINTS = "objects.json", "points.bin"


class Index(msgspec.Struct):
    """`objects.json`. The objects' points follow one another in `points.bin`, as float32 rows,
    each less its box's bottom center."""

    onewarp_objects: int
    point_columns: int
    names: list[str]
    boxes: list[tuple[float, float, float, float, float, float, float]]
    velocities: list[tuple[float | None, float | None]]
    counts: list[int]
    difficulties: list[int]


class Database(NamedTuple):
    names: np.ndarray
    boxes: np.ndarray
    velocities: np.ndarray
    counts: np.ndarray
    difficulties: np.ndarray
    width: int
    files: np.ndarray  # one for each object, or one for all
    starts: np.ndarray | None  # in points, if they share a file

    def scan(self, row: int) -> PointFile:
        if self.starts is None:
            return PointFile(File(os.fsdecode(self.files[row])), self.width)
        whole, size = File(os.fsdecode(self.files[0])), 4 * self.width
        start, length = size * int(self.starts[row]), size * int(self.counts[row])
        return PointFile(Span(whole, start, length, whole.name), self.width)


def build_object_database(scenes: Iterable[Scene], folder: str | os.PathLike[str]) -> int:
    """Cut every labeled object out of these scenes into a new folder, for `PasteObjects`, and
    return how many there are. The scenes' points must have the columns that they will have at
    that step, so merge their sweeps first."""
    folder, index = Path(folder), Index(VERSION, 0, [], [], [], [], [])
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise FileExistsError(f"{folder} exists already; name a new folder for the database")
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}-", dir=folder.parent))
    try:
        (made := scratch / "made").mkdir()
        with open(made / POINTS, "wb") as file:
            for scene in scenes:
                file.writelines(_cut_out(scene.select(scene.labels >= 0), index))
        (made / INDEX).write_bytes(msgspec.json.encode(index))
        made.replace(folder)
    finally:
        shutil.rmtree(scratch)
    return len(index.names)


def _cut_out(scene: Scene, index: Index) -> Iterable[bytes]:
    points, boxes = scene.points, scene.boxes
    if points is None or scene.classes is None or index.point_columns not in (0, points.shape[1]):
        raise ValueError(f"{scene!r} needs `classes`, and `points` with the columns of the others")
    index.point_columns = points.shape[1]
    velocities = scene.columns.get("velocities", np.full((len(boxes), 2), np.nan))
    difficulties = scene.columns.get("difficulty", np.zeros(len(boxes), int))
    for row, inside in enumerate(boxes3d.contains(boxes, points)):
        if len(own := points[inside]):
            own[:, :3] -= boxes3d.convert(boxes[row, None], "standard", "bottom")[0, :3]
            index.names.append(scene.classes[scene.columns["labels"][row]])
            index.boxes.append(boxes[row].tolist())
            index.velocities.append(velocities[row, :2].tolist())
            index.counts.append(len(own))
            index.difficulties.append(int(difficulties[row]))
            yield own.tobytes()


def open_database(path: str, convention: str | None) -> tuple[Database, dict[Any, np.ndarray]]:
    """A folder of ours or MMDetection3D's pickle, and a place to keep what is worked out of it."""
    file = Path(path, INDEX) if os.path.isdir(path) else Path(path)
    try:
        status = file.stat()
        if status.st_size > MAX_BYTES:
            raise ValueError(f"it is past the limit of {MAX_BYTES:,} bytes")
        return _read(file.absolute(), convention, status.st_mtime_ns, status.st_size)
    except DataError:
        raise
    except (OSError, ValueError, TypeError, LookupError, AttributeError) as error:
        raise DataError(
            f"{file} is no database of objects ({error}); build_object_database makes one"
        ) from None


@functools.lru_cache(4)
def _read(file: Path, convention: Any, *stamp: int) -> tuple[Database, dict[Any, np.ndarray]]:
    found = _ours(file) if file.suffix == ".json" else _theirs(file, convention)
    columns = found.names, found.boxes, found.velocities, found.counts, found.difficulties
    if len(set(map(len, columns))) > 1 or not sound_boxes(found.boxes).all():
        raise ValueError("its objects are incomplete, or a box has no size")
    return found, {}


def _ours(file: Path) -> Database:
    index = msgspec.json.decode(read_text(file, MAX_BYTES), type=Index)
    if index.onewarp_objects != VERSION:
        raise ValueError(f"it has version {index.onewarp_objects}; this onewarp reads {VERSION}")
    counts = np.array(index.counts, np.int64)
    return Database(
        np.array(index.names, str),
        np.reshape(index.boxes, (-1, 7)),
        np.array(index.velocities, np.float64).reshape(-1, 2),
        counts,
        np.array(index.difficulties, np.int64),
        index.point_columns,
        np.array([os.fsencode(file.with_name(POINTS))]),
        np.cumsum(counts) - counts,
    )


def _theirs(file: Path, convention: Any) -> Database:
    data = file.read_bytes()
    groups = read_pickle(data, str(file)).values()
    if sum(map(len, groups)) > len(data) // 16:
        raise ValueError("it repeats its entries far past its own size")
    entries = [entry for entry in itertools.chain(*groups) if entry["num_points_in_gt"] > 0]
    rows = np.full((len(entries), 9), np.nan)
    for row, entry in zip(rows, entries, strict=True):
        box = np.fromiter(entry["box3d_lidar"], np.float64)
        row[: len(box)] = box
    names = np.array([entry["name"][:200] + "" for entry in entries], str)
    convention = convention or boxes3d.convention_of_cars(rows[np.char.lower(names) == "car"])
    if convention is None:
        raise DataError(
            f"{file} does not show how its boxes are written. Pass convention='legacy' if "
            "MMDetection3D before 1.0, Paddle3D or BEVFusion wrote it, else convention='standard'"
        )
    files = np.array([os.fsencode(file.parent / entry["path"][:1000]) for entry in entries])
    counts = np.fromiter((entry["num_points_in_gt"] for entry in entries), np.int64)
    width, spare = divmod(os.stat(files[0]).st_size, 4 * int(counts[0]))
    if spare or width < 3:
        raise ValueError(f"{os.fsdecode(files[0])} does not hold its {counts[0]} points")
    boxes = boxes3d.convert(rows[:, :7], "legacy-bottom" if convention == "legacy" else "bottom")
    difficulties = np.fromiter((entry.get("difficulty", 0) for entry in entries), np.int64)
    return Database(names, boxes, rows[:, 7:], counts, difficulties, width, files, None)
