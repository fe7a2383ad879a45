"""Pictures as plain values: layers, their sources and their colour programs."""

from .picture import Fill, Interpolation, Layer, Picture
from .sources import Blend, Encoded, Filtered, Flat, Pixels, Source

__all__ = [
    "Blend", "Encoded", "Fill", "Filtered", "Flat", "Interpolation", "Layer", "Picture",
    "Pixels", "Source",
]  # fmt: skip
