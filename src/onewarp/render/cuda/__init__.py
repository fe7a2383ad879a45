"""The Triton renderer, in two halves.

`tracing` turns a batch's pictures into a `Packet` of flat arrays and file bytes. It runs in
workers and needs no PyTorch. `device` decodes the files and draws the packet with `kernels`.
"""

from .files import Refused
from .packet import Packet
from .tracing import can_draw, trace

__all__ = ["Packet", "Refused", "can_draw", "trace"]
