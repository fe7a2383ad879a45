"""Ultralytics' training arguments, from a mapping, a hyperparameter file or a run's args.yaml."""

from .config import load
from .settings import translate

__all__ = ["load", "translate"]
