"""Pictures for people: samples with their labels drawn, and contact sheets. All are Pillow's."""

from .labels import draw
from .sheet import contact_sheet, draw_group, png

__all__ = ["contact_sheet", "draw", "draw_group", "png"]
