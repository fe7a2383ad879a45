"""Turning pictures into pixels."""

from .cpu.bending import remap
from .cpu.renderer import CpuRenderer, render, render_each, render_into
from .decoder import Decoder
from .sampling import Layout

__all__ = ["CpuRenderer", "Decoder", "Layout", "remap", "render", "render_each", "render_into"]
