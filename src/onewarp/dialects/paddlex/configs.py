"""PaddleX's inference config, which comes with a model, and its training config."""

import dataclasses
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...errors import DataError, nearest
from ...io.yamlfile import read_yaml
from ...ops import Operator, Pipeline
from ...pipeline.arguments import number
from ..common.tables import typed
from ..config import Config
from .lidar import LoadAnnotations3D, LoadPointsFromMultiSweeps
from .outputs import GetInferInput, LoadedSensors, ReadNuscenesData, SampleFilterByKey, collate

NAMES = ("ann_file", "data_root", "dataset_root", "class_names", "classes")  # never numbers


def load(path: Path, split: str, root: Path | None) -> Config:
    document = typed(read_yaml(path, unique=True), NAMES)
    if not isinstance(document, dict):
        raise ValueError("it must be a mapping")
    if "PreProcess" in document:
        return _inference(path, _section(document, "PreProcess"), root)
    name = "train" if split == "train" else "val" if split in ("val", "eval", "test") else split
    name = f"{split}_dataset" if f"{split}_dataset" in document else f"{name}_dataset"
    section, train = _section(document, name), split == "train"
    ops = _steps(section.get("transforms"), train, section.get("use_valid_flag", False))
    if (modality := section.get("modality", "multimodal")) != "multimodal":
        ops.insert(0, ReadNuscenesData(modality))
    if not any(isinstance(op, SampleFilterByKey) for op in ops):
        ops.append(LoadedSensors())
    opener = functools.partial(_open_training, section, root or Path())
    options = {"batch_size": int(document.get("batch_size", 1)) if train else 1, "train": train}
    return Config(path, "paddlex", Pipeline(ops), opener, options, collate)


def _inference(path: Path, section: Mapping[str, Any], root: Path | None) -> Config:
    steps, reader = section.get("transform_ops"), {}
    if isinstance(steps, list) and steps and isinstance(first := steps[0], dict):
        reader = dict(first.get("ReadNuscenesData") or {})
        steps[0] = {"ReadNuscenesData": {**reader, "load_interval": 1}} if reader else first
    ops = [op for op in _steps(steps, False, False) if not isinstance(op, GetInferInput)]
    opener = None
    if root or reader.get("dataset_root"):
        folder = (root or Path()) / str(reader.get("dataset_root", ""))
        opener = functools.partial(_open, folder, reader.get("load_interval", 1), split="val")
    pipeline = Pipeline([*ops, GetInferInput()])
    return Config(path, "paddlex", pipeline, opener, {"train": False}, collate)


def _section(document: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    if not isinstance(document.get(name), dict):
        raise ValueError(f"it has no section {name!r}; {nearest(name, map(str, document))}")
    return document[name]


def _steps(steps: Any, train: bool, use_valid_flag: bool) -> list[Operator]:
    from . import translate

    if not isinstance(steps, list):
        raise ValueError("its `transforms` or `transform_ops` must be a list of steps")
    ops = list(translate(steps))
    for place, op in enumerate(ops):
        if isinstance(op, LoadPointsFromMultiSweeps) and not train:
            ops[place] = dataclasses.replace(op, test_mode=True)
        elif isinstance(op, LoadAnnotations3D) and use_valid_flag:
            ops[place] = dataclasses.replace(op, use_valid_flag=use_valid_flag)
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
    from ...datasets import read_dataset

    number(1, whole=True)(interval)
    data = read_dataset(path, format="infos", convention="legacy", **options)
    return data[::interval]
