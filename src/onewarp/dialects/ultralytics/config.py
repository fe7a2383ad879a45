"""A hyperparameter file, or a run's args.yaml."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...datasets import Dataset, read_dataset
from ...errors import DataError
from ...io.yamlfile import read_yaml
from ...sample import Sample
from ..config import Config, is_training
from .frames import Framed
from .settings import Settings


@dataclass(frozen=True)
class ArgumentsConfig(Config):
    settings: Settings = field(default_factory=Settings, repr=False)
    split: str = "train"

    def served(self, data: Sequence[Any]) -> Sequence[Any]:
        """`fraction`, `classes`, `single_cls` and `rect` act on the caller's data too."""
        settings, train = self.settings, self.split == "train"
        asked = [*settings.choices(), *(["rect"] if settings.rect else [])]
        if not asked or isinstance(data, Framed) or getattr(data, "chosen_by", None) == settings:
            return data
        if not isinstance(data, Dataset):
            raise ValueError(f"{self.path} sets {asked[0]}, which takes a Dataset; see from_rows")
        data = _chosen(settings, data, self.split)
        return settings.framed(data, settings.batch_size, train) if settings.rect else data


def load(path: Path, split: str, root: Path | None) -> Config:
    arguments = read_yaml(path, unique=True)
    if not isinstance(arguments, Mapping):
        raise DataError(f"{path} must hold `name: value` lines")
    settings, train = Settings.of(arguments), is_training(split)
    split = split if split in ("train", "test") else "val"
    options = {"batch_size": settings.batch_size, "seed": settings.seed, "train": train}
    options |= {"crowd": False, "masks": settings.task == "segment"}
    if train and settings.rect:
        options["shuffle"] = False
    opener = None
    if arguments.get("data"):
        data = (root or path.parent).absolute() / Path(str(arguments["data"])).expanduser()
        opener = functools.partial(_dataset, settings, data, split)
    pipeline = settings.training() if train else settings.validation()
    return ArgumentsConfig(path, "ultralytics", pipeline, opener, options, None, settings, split)


def _dataset(settings: Settings, path: Path, split: str) -> Sequence[Sample]:
    data = _chosen(settings, read_dataset(path, split=split, **settings.reading(path)), split)
    return settings.framed(data, settings.batch_size, train=split == "train")


def _chosen(settings: Settings, data: Dataset, split: str) -> Dataset:
    """Marked, since it may come back as the caller's data, and must not be cut twice."""
    chosen = settings.chosen(data, split)
    vars(chosen)["chosen_by"] = settings
    return chosen
