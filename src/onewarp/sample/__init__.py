"""A picture with its labels, moved together."""

from .objects import Objects
from .sample import Sample
from .scene import Scene
from .view import View

__all__ = ["Objects", "Sample", "Scene", "View"]
