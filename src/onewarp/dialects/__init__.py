"""Other frameworks' pipelines, and config files.

Each framework is a package, imported when it is first asked for, with two functions:
`translate(steps) -> Pipeline` and `load(path, split, root) -> Config`.
"""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import DataError, nearest
from ..ops import Pipeline
from .config import Config
from .steps import DIALECTS, register

__all__ = ["Config", "load_config", "register", "translate"]


def translate(system: str, steps: Sequence[Any]) -> Pipeline:
    """A pipeline from another framework's steps, each `{name: arguments}`."""
    if system.lower() not in DIALECTS:
        raise ValueError(f"no dialect is named {system!r}; {nearest(system, DIALECTS)}")
    return importlib.import_module(f".{system.lower()}", __name__).translate(steps)


def load_config(
    path: str | os.PathLike[str],
    *,
    split: str = "train",
    root: str | os.PathLike[str] | None = None,
) -> Config:
    """Read a pipeline file of ours, or a config of one of the frameworks. No dataset is opened.

    `root` is the folder that the config's relative dataset paths start from.
    """
    from .sniffing import system_of

    package = importlib.import_module(f".{system_of(Path(path))}", __name__)
    try:
        return package.load(Path(path), split, None if root is None else Path(root))
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
