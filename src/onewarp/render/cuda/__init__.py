"""The Triton renderer, in two halves.

`tracer` turns a batch's pictures into a `Packet` of flat arrays and file bytes. It runs in
workers and needs no PyTorch. `device` decodes the files and renders the packet with `kernels`.
"""

from .files import Refused
from .packet import Packet
from .tracer import can_render, trace

__all__ = ["Packet", "Refused", "can_render", "trace"]
