"""Our own pipeline files, as configs."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ..datasets import read_dataset
from ..loading import Loader
from ..pipeline import Pipeline
from ..pipeline.files import PipelineFile
from ..pipeline.values import as_declared
from .common import former  # noqa: F401  (it defines the shared operators that files may name)
from .config import Config
from .steps import DIALECTS, module_of


def load(path: Path, split: str, root: Path | None) -> Config:
    file = PipelineFile(path)
    for dialect in file.dialects.intersection(DIALECTS):
        module_of(dialect)
    ops, dataset, loader = file.split(split)
    options = {"train": split == "train", **_options(Loader, loader, f"{split}.loader")}
    opener = None
    if dataset is not None:
        dataset = _options(read_dataset, dataset, f"{split}.dataset")
        if "path" not in dataset:
            raise ValueError(f"{split}.dataset needs a `path`")
        folder = (root or path.parent).absolute()
        for name in dataset.keys() & {"path", "images"}:
            dataset[name] = _from_folder(folder, dataset[name])
        opener = functools.partial(read_dataset, **dataset)
    return Config(path, "onewarp", Pipeline(ops), opener, options)


def _options(function: Callable[..., Any], typed: Mapping[str, Any], where: str) -> dict[str, Any]:
    try:
        return as_declared(function, typed)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None


def _from_folder(folder: Path, place: Any) -> Any:
    if isinstance(place, tuple):
        return [_from_folder(folder, each) for each in place]
    if place is None or "://" in str(place):
        return place
    return folder / Path(str(place)).expanduser()
