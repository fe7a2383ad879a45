"""PaddleX's inference config, which comes with a model, and its training config."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...datasets import read_dataset
from ...errors import DataError, nearest
from ...io.yamlfile import read_yaml
from ...ops import Operator, Pipeline
from ...pipeline.arguments import number
from ..common.tables import typed, warn_of_unknown
from ..config import EVALUATION, Config
from .lidar import LoadAnnotations3D, LoadPointsFromMultiSweeps, ReplaceEmpty
from .outputs import (
    GetInferInput,
    LoadedSensors,
    ReadNuscenesData,
    SampleFilterByKey,
    collate,
    read_nuscenes_data,
)
from .table import translate

NAMES = ("ann_file", "data_root", "dataset_root", "class_names", "classes")  # never numbers
# A dataset's keys: those that upstream shares with ReadNuscenesData, and its own.
READER_KEYS = (
    "modality", "drop_frames", "drop_set", "noise_sensor_type", "extrinsics_noise",
    "extrinsics_noise_type",
)  # fmt: skip
ANNOTATION_KEYS = ("use_valid_flag", "with_velocity")
KEYS = (
    *READER_KEYS, *ANNOTATION_KEYS, "type", "mode", "transforms", "ann_file", "data_root",
    "class_names", "load_interval", "filter_empty_gt",
)  # fmt: skip


def load(path: Path, split: str, root: Path | None) -> Config:
    document = typed(read_yaml(path, unique=True), NAMES)
    if not isinstance(document, dict):
        raise ValueError("it must be a mapping")
    if "PreProcess" in document:
        return _inference(path, _section(document, "PreProcess"), root)
    name, train = f"{split}_dataset", split == "train"
    if name not in document and split in EVALUATION:
        name = "val_dataset"
    section = _section(document, name)
    warn_of_unknown(section, KEYS, f"{path}: {name}")
    ops = _steps(section.get("transforms"), train, _part(section, ANNOTATION_KEYS))
    reader = read_nuscenes_data(**_part(section, READER_KEYS))
    if reader.modality != "multimodal":
        ops.insert(0, reader)
    if not any(isinstance(op, SampleFilterByKey) for op in ops):
        ops.append(LoadedSensors())
    labeled = any(isinstance(op, LoadAnnotations3D) for op in ops)
    if labeled and section.get("mode", split) == "train" and section.get("filter_empty_gt", True):
        ops.append(ReplaceEmpty())
    opener = functools.partial(_open_training, section, (root or Path()).absolute())
    options = {
        "batch_size": int(document.get("batch_size", 1)) if train else 1,
        "train": train,
        "partners": "dataset",
    }
    return Config(path, "paddlex", Pipeline(ops), opener, options, _collate(ops))


def _inference(path: Path, section: Mapping[str, Any], root: Path | None) -> Config:
    steps, reader = section.get("transform_ops"), {}
    if isinstance(steps, list) and steps and isinstance(first := steps[0], dict):
        reader = dict(first.get("ReadNuscenesData") or {})
        steps[0] = {"ReadNuscenesData": {**reader, "load_interval": 1}} if reader else first
    ops = [op for op in _steps(steps, False, {}) if not isinstance(op, GetInferInput)]
    opener = None
    if root or reader.get("dataset_root"):
        folder = (root or Path()).absolute() / str(reader.get("dataset_root", ""))
        opener = functools.partial(_open, folder, reader.get("load_interval", 1), split="val")
    pipeline = Pipeline([*ops, GetInferInput()])
    return Config(path, "paddlex", pipeline, opener, {"train": False}, _collate(ops))


def _collate(ops: Sequence[Operator]) -> Callable[[Any], dict[str, Any]]:
    options: dict[str, Any] = {}
    for op in ops:
        if isinstance(op, ReadNuscenesData):
            options["modality"] = op.modality
        elif isinstance(op, SampleFilterByKey):
            options["keys"] = op.keys or ()
    return functools.partial(collate, **options)


def _part(section: Mapping[str, Any], keys: Sequence[str]) -> dict[str, Any]:
    return {key: section[key] for key in keys if section.get(key) is not None}


def _section(document: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    if not isinstance(document.get(name), dict):
        raise ValueError(f"it has no section {name!r}; {nearest(name, map(str, document))}")
    return document[name]


def _steps(steps: Any, train: bool, annotations: Mapping[str, Any]) -> list[Operator]:
    if not isinstance(steps, list):
        raise ValueError("its `transforms` or `transform_ops` must be a list of steps")
    ops = list(translate(steps))
    for place, op in enumerate(ops):
        if isinstance(op, LoadPointsFromMultiSweeps) and not train:
            ops[place] = dataclasses.replace(op, test_mode=True)
        elif isinstance(op, LoadAnnotations3D):
            ops[place] = dataclasses.replace(op, **annotations)
    return ops


def _open_training(section: Mapping[str, Any], root: Path) -> Any:
    """`root` is where the config's paths start, or the dataset's own folder."""
    if "ann_file" not in section:
        raise DataError("the config's dataset has no `ann_file`; add it, or pass data=")
    file, images = root / str(section["ann_file"]), root / str(section.get("data_root", ""))
    if not file.exists() and (root / file.name).exists():
        file = root / file.name
    options = {"images": images} if section.get("data_root") and images.is_dir() else {}
    interval = section.get("load_interval", 1)
    return _open(file, interval, classes=section.get("class_names"), **options)


def _open(path: Path, interval: Any, **options: Any) -> Any:
    number(1, whole=True)(interval)
    data = read_dataset(path, format="infos", convention="legacy", **options)
    return data[::interval]
