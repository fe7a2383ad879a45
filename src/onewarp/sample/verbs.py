"""Until ops/occlusion.py imports `erase` from where it lives."""

from .occlusion import erase

__all__ = ["erase"]
