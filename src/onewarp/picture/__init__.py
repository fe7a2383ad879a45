"""Pictures as plain values: layers, their sources and their colour programs."""

from .fills import GRAY, Fill
from .picture import Interpolation, Layer, Picture, on_one_scale
from .sources import Blend, Encoded, Filtered, Flat, Pixels, Source

__all__ = [
    "GRAY", "Blend", "Encoded", "Fill", "Filtered", "Flat", "Interpolation", "Layer", "Picture",
    "Pixels", "Source", "on_one_scale",
]  # fmt: skip
