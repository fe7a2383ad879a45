"""Rendering on a side stream, and handing the result to another.

Some releases of TorchCodec run nvJPEG on a stream of their own, into memory from the current
stream's pool, and do not wait for the current stream. So a block that queued work still reads can
be decoded into. To rule that out, each device has one side stream, which is idle whenever its lock
is free.
"""

import functools
import threading

import torch

from .device import Kept, decode, launch
from .packet import Packet


class SideStream:
    def __init__(self, device: torch.device) -> None:
        self.device, self._lock = device, threading.Lock()
        # Ahead of the trainer's kernels; and PyTorch deals such streams from a separate pool.
        self._stream = torch.cuda.Stream(device, priority=-1)

    def render(self, packet: Packet, kept: Kept) -> torch.Tensor:
        """The finished images. It blocks the calling thread, and waits for no other stream."""
        with self._lock, torch.cuda.device(self.device), torch.cuda.stream(self._stream):
            try:
                images, _held = launch(packet, decode(packet, self.device, kept), self.device)
            finally:
                done = torch.cuda.Event(blocking=True)  # sleep rather than spin
                done.record(self._stream)
                done.synchronize()
        return images

    def hand_over(self, images: torch.Tensor) -> None:
        """Keep their memory from being reused while the caller's stream may still read it."""
        images.record_stream(torch.cuda.current_stream(self.device))


def side_stream(device: torch.device) -> SideStream:
    """That of a device; with no index, of the current one."""
    return _side_stream(torch.cuda.current_device() if device.index is None else device.index)


@functools.cache
def _side_stream(index: int) -> SideStream:
    return SideStream(torch.device("cuda", index))
