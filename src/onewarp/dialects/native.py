"""Our own pipeline files."""

import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import nearest
from ..io.yamlfile import read_yaml
from ..ops import Pipeline
from ..pipeline.files import VERSION, from_data
from .config import Config

SECTIONS = {"pipeline": list, "dataset": dict, "loader": dict}


def load(path: Path, split: str, root: Path | None) -> Config:
    document = read_yaml(path, unique=True)
    version = document.pop("onewarp", None) if isinstance(document, dict) else None
    if str(version) != str(VERSION):
        raise ValueError(
            f"it has format version {version!r} and this onewarp reads {VERSION}; upgrade onewarp"
        )
    if not isinstance(section := document.get(split), dict):
        raise ValueError(
            f"it has no split {split!r} with a `pipeline`; {nearest(split, map(str, document))}"
        )
    for name, value in {"pipeline": None, **section}.items():
        if name not in SECTIONS:
            raise ValueError(f"{split} has an unknown key {name!r}; {nearest(name, SECTIONS)}")
        if not isinstance(value, SECTIONS[name]):
            raise ValueError(
                f"{split}.{name} must be a {'list of steps' if name == 'pipeline' else 'mapping'}"
            )
    ops = []
    for place, step in enumerate(section["pipeline"], 1):
        try:
            ops.append(from_data(step))
        except ValueError as error:
            raise ValueError(f"step {place} of {split}: {error}") from None
    folder = (root or path.parent).absolute()
    opener = functools.partial(_open, section["dataset"], folder) if "dataset" in section else None
    return Config(
        path,
        "onewarp",
        Pipeline(ops),
        opener,
        {"train": split == "train", **section.get("loader", {})},
    )


def _open(dataset: Mapping[str, Any], folder: Path) -> Any:
    from ..datasets import read_dataset

    paths = {name: folder / dataset[name] for name in ("path", "images") if name in dataset}
    return read_dataset(**{**dataset, **paths})
