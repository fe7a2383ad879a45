"""A picture with its labels, moved together."""

from .objects import Objects
from .sample import Sample
from .view import View

__all__ = ["Objects", "Sample", "View"]
