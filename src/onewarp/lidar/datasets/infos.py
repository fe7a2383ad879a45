"""The info pickles of MMDetection3D and PaddleX, alone, in their folder or in a tar."""

import fnmatch
import functools
import os
import warnings
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...datasets.registry import Format
from ...datasets.request import Request
from ...datasets.splits import split_of
from ...errors import DataError, DataWarning
from ...io.places import is_file, source_at
from ...io.sources import fetch, length_of
from .. import boxes3d
from . import info_records as records
from .dataset import Collector, Record, SceneDataset, reading
from .files import INFOS, Files
from .kitti import classes_with
from .names import KITTI, classes_for
from .picklefile import MAX_BYTES, read_pickle


class Source(NamedTuple):
    path: str

    def __str__(self) -> str:
        return f"labels in {self.path}"


def locate(request: Request) -> dict[str, Source]:
    if request.suffix in (".pkl", ".pickle"):
        return {split_of(os.path.basename(request.path)): Source(request.path)}
    packed = request.is_folder and is_file(request.path)
    paths = [path for folder in request.walk(4 if packed else 0) for path in folder.paths(".pkl")]
    found: dict[str, Source] = {}
    for path in sorted(paths, key=len):
        name = os.path.basename(path)
        if fnmatch.fnmatch(name, INFOS) and not name.startswith("."):
            split = name.removesuffix(".pkl").partition("_infos_")[2]
            found[name if split in found else split] = Source(path)
    if {"train", "val"} <= found.keys():
        found.pop("trainval", None)  # "all" would hold those scenes twice
    return found


def read(
    source: Source, request: Request, convention: str | None = None, point_columns: int = 5
) -> SceneDataset:
    """`convention` is "legacy" or "standard", for the old layout when it has no cars to show
    which. `point_columns` is for files that do not say."""
    if convention not in (None, "legacy", "standard"):
        raise ValueError(f'convention is "legacy" or "standard"; got {convention!r}')
    path, collector = source.path, Collector(request)
    files, file = Files(request.images or os.path.dirname(path)), source_at(path)
    length = length_of(file)
    if length > MAX_BYTES:
        raise DataError(f"{path} is past the limit of {MAX_BYTES:,} bytes; write it in parts")
    with reading(path, "which should be an info file"):
        rows, make, classes = _layout(read_pickle(fetch(file), path), files, point_columns)
    made, left = [], length
    for place, row in enumerate(rows):
        with reading(path, f"record {place}"):
            made.append(record := make(row))
            # A pickle can repeat one long list at no cost in bytes. Real ones spend 20 or more.
            left -= 1 + len(record.sweeps or ()) + len(record.cameras) + len(record.names)
            if left < 0:
                raise ValueError("the file repeats its contents far past its own size")
    old = getattr(make, "func", None) is records.old_nuscenes
    legacy = old and _convention(made, convention, path) == "legacy"
    order = list(range(len(made)))
    if old:
        order.sort(key=lambda place: made[place].meta["timestamp"])
    for place in order:
        if legacy:
            made[place].columns["boxes"] = boxes3d.convert(made[place].columns["boxes"], "legacy")
        with reading(path, f"record {place}"):
            collector.add(made[place], path)
    return collector.dataset(classes(collector.names), path)


def _layout(
    content: Any, files: Files, width: int
) -> tuple[list[Any], Callable[[Any], Record], Callable[[set[str]], Sequence[str]]]:
    """The records, what reads one, and what finds the classes from the names that were seen."""
    if isinstance(content, list):
        return content, functools.partial(records.old_kitti, files), classes_with
    if not isinstance(content, dict) or not content.keys() & {"infos", "data_list"}:
        raise ValueError("it has neither `infos` nor `data_list`")
    if "infos" in content:
        lyft = records.text(content.get("metadata", {}).get("version", "")).startswith("v1.01")
        make = functools.partial(records.old_nuscenes, files, width)
        return list(content["infos"]), make, functools.partial(classes_for, lyft=lyft)
    rows, about = list(content["data_list"]), content.get("metainfo", {})
    kitti = bool(rows) and "R0_rect" in rows[0].get("images", {})
    given = about.get("categories") or (kitti and {name: n for n, name in enumerate(KITTI)})
    if not given and any(row.get("instances") for row in rows):
        raise ValueError("its `metainfo` has no `categories` to name the labels")
    names = {int(label): records.text(name) for name, label in (given or {}).items()}
    names = {label: names[label] for label in sorted(names) if label >= 0}
    if kitti:
        make = functools.partial(records.new_kitti, files, names)
    else:
        keyframes = files.listing("samples/LIDAR_TOP")
        make = functools.partial(records.new_nuscenes, files, width, names, keyframes)
    return rows, make, lambda _: list(names.values())


def _convention(made: list[Record], stated: str | None, path: str) -> str | None:
    boxes = np.concatenate([np.zeros((0, 7)), *(record.columns["boxes"] for record in made)])
    cars = [name.lower() == "car" for record in made for name in record.names]
    shown = boxes3d.convention_of_cars(boxes[cars]) if len(cars) == len(boxes) else None
    if stated and shown and stated != shown:
        message = f"{path} is read with {stated} boxes, but that makes its cars wider than long"
        warnings.warn(message, DataWarning, stacklevel=4)
    if len(boxes) and not (stated or shown):
        raise DataError(
            f"{path} has no cars that show how its boxes are written. Pass convention='legacy' "
            "if MMDetection3D before 1.0, PaddleX or BEVFusion wrote it, else convention='standard'"
        )
    return stated or shown


FORMAT = Format(locate, read)
