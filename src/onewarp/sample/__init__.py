"""A picture with its labels, moved together."""

from .kinds import Kind, Map, Points
from .merging import merge
from .motion import Motion
from .objects import Objects
from .output import OutputFormat
from .sample import Sample

__all__ = ["Kind", "Map", "Motion", "Objects", "OutputFormat", "Points", "Sample", "merge"]
