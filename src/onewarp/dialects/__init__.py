"""Other frameworks' pipelines, and config files.

Each framework is a package, imported when it is first asked for. Its `table.py` has the names of
its steps and `translate(steps) -> Pipeline`, and its `config.py` has `load`, for a file.
"""

import os
import warnings
from pathlib import Path
from typing import Any

from ..errors import DataError, nearest
from ..ops import Pipeline
from .config import Config
from .steps import DIALECTS, module_of, register

__all__ = ["Config", "load_config", "register", "translate"]


def translate(system: str | Any, steps: Any = None) -> Pipeline:
    """A pipeline from another framework's steps, each `{name: arguments}`.

    For "albumentations", `steps` may be a `Compose`; and then the system's name may be left out.
    """
    if not isinstance(system, str):
        system, steps = "albumentations", system
    if steps is None:
        raise TypeError(f"translate({system!r}, steps) needs the steps")
    if system.lower() not in DIALECTS:
        raise ValueError(f"no dialect is named {system!r}; {nearest(system, DIALECTS)}")
    return module_of(system.lower()).translate(steps)


def load_config(
    path: str | os.PathLike[str],
    *,
    split: str = "train",
    root: str | os.PathLike[str] | None = None,
    release: str | None = None,
) -> Config:
    """Read a pipeline file of ours, or a config of one of the frameworks. No dataset is opened.

    `root` is the folder that the config's relative dataset paths start from. `release`, such as
    "2.6", is PaddleDetection's; by default it is told from the config and its checkout.
    """
    from .sniffing import system_of  # which imports PyYAML

    file = Path(path).expanduser()
    folder = None if root is None else Path(root).expanduser()
    system = system_of(file)
    options = {} if release is None else {"release": release}
    if options and system != "paddle":
        raise ValueError(f"release= is for PaddleDetection's configs, and {path} is not one")
    try:
        config = module_of(system).load(file, split, folder, **options)
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"{path}: {error}") from error
    if root is not None and config.open_dataset is None and "cache" not in config.options:
        warnings.warn(f"{path} names no dataset, so root= does nothing", stacklevel=2)
    return config
