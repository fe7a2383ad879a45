"""MindSpore's vision operators, as of its release 2.9, and its serialized pipelines."""

from .config import load
from .table import STEPS, translate

__all__ = ["STEPS", "load", "translate"]
