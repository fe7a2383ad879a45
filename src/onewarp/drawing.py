"""The released name of `visualize`."""

from .visualize import contact_sheet

__all__ = ["contact_sheet"]
