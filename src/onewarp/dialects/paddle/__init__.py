"""PaddleDetection's operators and config files."""

from .config import load
from .table import STEPS, translate

__all__ = ["STEPS", "load", "translate"]
