"""A picture with its labels, moved together."""

from .objects import Objects
from .output import OutputFormat
from .sample import Sample

__all__ = ["Objects", "OutputFormat", "Sample"]
