"""Ultralytics' training arguments, from a mapping, a hyperparameter file or a run's args.yaml."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...datasets import read_dataset
from ...errors import DataError, nearest
from ...io.yamlfile import read_yaml
from ...pipeline import Pipeline
from ...sample import Sample
from ..config import EVALUATION, Config
from .settings import Settings


def translate(steps: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Pipeline:
    """The training pipeline for arguments of `train`, such as `{"imgsz": 320, "mixup": 0.1}`."""
    parts = [steps] if isinstance(steps, Mapping) else steps
    return Settings.of({name: value for part in parts for name, value in part.items()}).training()


def load(path: Path, split: str, root: Path | None) -> Config:
    arguments = read_yaml(path, unique=True)
    if not isinstance(arguments, Mapping):
        raise DataError(f"{path} must hold `name: value` lines")
    if split not in ("train", *EVALUATION):
        raise DataError(f"{path} has no split {split!r}; {nearest(split, ('train', *EVALUATION))}")
    settings, train = Settings.of(arguments), split == "train"
    options = {"batch_size": settings.batch_size, "seed": settings.seed, "train": train}
    options |= {"crowd": False, "masks": settings.task == "segment"}
    if train and settings.rect:
        options["shuffle"] = False
    opener = None
    if arguments.get("data"):
        data = (root or path.parent).absolute() / str(arguments["data"])
        opener = functools.partial(_dataset, settings, data, split)
    pipeline = settings.training() if train else settings.validation()
    return Config(path, "ultralytics", pipeline, opener, options)


def _dataset(settings: Settings, path: Path, split: str) -> Sequence[Sample]:
    split = split if split in ("train", "test") else "val"
    data = settings.chosen(read_dataset(path, split=split, **settings.reading(path)), split)
    return settings.framed(data, settings.batch_size, train=split == "train")
