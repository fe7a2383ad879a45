"""Turning pictures into pixels."""

from .cpu.renderer import Layout, render, render_into
from .decoder import Decoder

__all__ = ["Decoder", "Layout", "render", "render_into"]
