"""A file of dumps as a config. It names no dataset."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...io.text import read_text
from ...io.yamlfile import MAX_BYTES
from ...loading import Loader
from ..config import Config, is_training
from .dumps import for_evaluation, loads
from .labels import collate


class DumpConfig(Config):
    fixed_in_native = ("dtype", "masks")

    def loader(
        self, data: Sequence[Any] | None = None, *, native: bool = False, **overrides: Any
    ) -> Loader:
        """Native batches all have as many rows as the fullest image of the data."""
        config = self
        if native and (counts := getattr(data, "counts", None)) is not None:
            rows = max(counts, default=1)
            config = dataclasses.replace(self, collate=functools.partial(collate, rows))
        return Config.loader(config, data, native=native, **overrides)


def load(path: Path, split: str, root: Path | None) -> Config:
    train = is_training(split)
    pipeline = loads(read_text(str(path), MAX_BYTES), warn=train)
    options = {"train": train, "last": "pad" if train else "keep"}
    pipeline = pipeline if train else for_evaluation(pipeline)
    return DumpConfig(path, "mxnet", pipeline, None, options, functools.partial(collate, 1))
