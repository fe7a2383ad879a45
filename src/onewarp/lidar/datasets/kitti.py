"""KITTI's folders: `calib`, `velodyne`, `image_2` and `label_2`."""

import os
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...datasets.problems import shown
from ...datasets.registry import Format
from ...datasets.request import Request
from ...datasets.splits import split_folder
from ...io.folders import Folder, stem_of
from ...io.text import read_text
from .. import boxes3d
from ..space import as_pose
from .dataset import Collector, Record, SceneDataset, reading
from .files import Files, has_infos
from .names import KITTI

CAMERA, POINT_COLUMNS = "CAM2", 4
BOX = [10, 11, 12, 9, 7, 8, 13]  # where a label's numbers have x, y, z, l, h, w, rotation_y
SPELLINGS = {name.lower(): name for name in (*KITTI, "DontCare")}
# Easy, moderate and hard: the least height in pixels, the most occlusion and the most truncation.
LEVELS = np.array([[40, 0, 0.15], [25, 1, 0.3], [25, 2, 0.5]])
SIBLINGS = "image_2", "velodyne", "label_2"  # of `calib`


class Frames(NamedTuple):
    folder: Folder
    listing: str | None = None  # the file that lists those of the split

    def __str__(self) -> str:
        listed = f", as listed in {self.listing}" if self.listing else ""
        return f"frames in {self.folder.path}{listed}"


def locate(request: Request) -> dict[str, Frames]:
    top, found = request.folder, dict[str, Frames]()
    if not request.is_folder or (not request.named and has_infos(top)):
        return found
    for folder in top, top.child("training"), top.child("testing"):
        if not folder or not folder.child("calib"):
            continue
        if not (request.named or request.images or any(map(folder.child, SIBLINGS))):
            continue  # any folder of pictures may have a calibration
        name, lists = split_folder(folder.name), {}
        if name == "train" and (sets := folder.parent.child("ImageSets")):
            lists = {split: sets.file(f"{split}.txt") for split in ("train", "val")}
        if lists and all(lists.values()):
            found |= {split: Frames(folder, file) for split, file in lists.items()}
        else:
            found[name] = Frames(folder)
    return found


def read(source: Frames, request: Request) -> SceneDataset:
    (folder, listed), collector = source, Collector(request)
    files = Files(request.images or folder.path)
    images = {stem_of(name): name for name in sorted(files.listing("image_2"))}
    lidar, labeled = bool(files.listing("velodyne")), folder.child("label_2")
    calibs, label_files = _texts(folder.child("calib")), _texts(labeled)
    if listed:
        frames = [words[0] for _, words in _lines(listed)]
    else:
        frames = sorted(calibs)
        for stray in sorted(label_files.keys() - calibs.keys()):
            request.report("stray", label_files[stray], None, "no calib file")
    for frame in frames:
        calib = calibs.get(frame, os.path.join(folder.path, "calib", f"{frame}.txt"))
        labels = label_files.get(frame, os.path.join(folder.path, "label_2", f"{frame}.txt"))
        if labeled and frame not in label_files:
            request.report("file", labels, None, "it does not exist, so its frame is left out")
            continue
        places, names, rows = _labels(labels, request) if labeled else ([], [], np.zeros((0, 14)))
        with reading(calib, "its calibration"):
            given = {words[0].lower(): words[1:] for _, words in _lines(calib)}
            p2, r0, velo = (_matrix(given, name) for name in ("P2", "R0_rect", "Tr_velo_to_cam"))
            image = files.image(images.get(frame, f"{frame}.png"), usual="image_2")
            record = Record(
                files.points(f"{frame}.bin", POINT_COLUMNS, "velodyne") if lidar else None,
                None,
                {CAMERA: (image, p2 @ r0 @ velo)} if images else {},
                names,
                objects(rows[:, BOX], rows[:, 3:7], rows[:, 0], rows[:, 1], r0 @ velo),
                {"token": frame, "lidar2rect": r0 @ velo},
            )
            collector.add(record, labels, places)
    return collector.dataset(classes_with(collector.names), folder.path)


def _texts(folder: Folder | None) -> dict[str, str]:
    """The path of each text file, by its frame."""
    return {name[:-4]: folder.prefix + name for name in folder.files(".txt")} if folder else {}


def classes_with(names: Collection[str]) -> Sequence[str]:
    return [*KITTI, *sorted(set(names) - set(KITTI))]


def objects(
    boxes: np.ndarray, pixels: np.ndarray, truncated: Any, occluded: Any, lidar2rect: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of a scene, from boxes in the camera's frame and their boxes in its image."""
    heights = (pixels[:, 3] - pixels[:, 1])[:, None]
    fits = (heights > LEVELS[:, 0]) & (occluded[:, None] <= LEVELS[:, 1])
    fits &= truncated[:, None] <= LEVELS[:, 2]
    return {
        "boxes": boxes3d.from_kitti(boxes, lidar2rect),
        "truncated": truncated.astype(np.float32),
        "occluded": occluded.astype(np.int64),
        "difficulty": np.where(fits.any(1), fits.argmax(1), -1),
    }


def _labels(path: str, request: Request) -> tuple[list[str], list[str], np.ndarray]:
    places, names, rows = [], [], []
    for place, (name, *words) in _lines(path):
        if (name := SPELLINGS.get(name.lower(), name)) == "DontCare":
            continue
        try:
            if len(words) not in (14, 15):
                raise ValueError(f"it has {len(words)} numbers after the class, not 14 or 15")
            rows.append([float(word) for word in words[:14]])
        except ValueError as error:
            request.report("row", path, place, str(error)[:200])
        else:
            places.append(place)
            names.append(name)
    return places, names, np.reshape(rows, (-1, 14))


def _matrix(given: dict[str, list[str]], name: str) -> np.ndarray:
    words, count = given.get(name.lower()), 9 if name == "R0_rect" else 12
    if words is None or len(words) != count:
        raise ValueError(f"it needs a line `{name}:` with {count} numbers; got {shown(words)}")
    return as_pose(np.array(words, np.float64).reshape(3, -1), name)


def _lines(path: str) -> Iterator[tuple[str, list[str]]]:
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if words := line.replace(":", " ").split():
            yield f"line {number}", words


FORMAT = Format(locate, read)
