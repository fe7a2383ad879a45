"""Moved to io/folders.py."""

from ..io.folders import parts_of as parts_of
from ..io.folders import stem_of as stem_of
