"""PaddleDetection's operators and config files, as of its release 2.4."""

from .config import load
from .table import STEPS, translate

__all__ = ["STEPS", "load", "translate"]
