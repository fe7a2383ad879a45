"""MindSpore's vision operators, as of its release 2.9, and its serialized pipelines."""

from .table import STEPS, translate

__all__ = ["STEPS", "translate"]
