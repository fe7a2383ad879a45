"""Turning pictures into pixels."""

from .cpu.renderer import CpuRenderer, render, render_into
from .decoder import Decoder
from .sampling import Layout

__all__ = ["CpuRenderer", "Decoder", "Layout", "render", "render_into"]
