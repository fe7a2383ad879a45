"""PaddleX's processors for BEVFusion, and its two kinds of config. docs/paddlex.md lists them."""

from .config import load
from .table import STEPS, translate

__all__ = ["STEPS", "load", "translate"]
