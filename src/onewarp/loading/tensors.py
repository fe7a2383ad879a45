"""Arrays as PyTorch tensors on a device."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ..errors import needs_extra

if TYPE_CHECKING:
    import torch

    Device: TypeAlias = str | int | torch.device
else:
    Device = str | int


def unchanged(value: Any) -> Any:
    return value


def tensor_maker(device: Device) -> Callable[[Any], Any]:
    """A function that converts an array or a list of them, and leaves other values alone."""
    try:
        import torch
    except ModuleNotFoundError as error:
        error.add_note(needs_extra("Making tensors", "PyTorch", "torch"))
        raise
    return functools.partial(_tensors, torch.device(device))


def _tensors(device: Any, value: Any) -> Any:
    import torch

    if isinstance(value, list):
        return [_tensors(device, item) for item in value]
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        value = torch.from_numpy(value if value.flags.writeable else value.copy())
    if not isinstance(value, torch.Tensor):
        return value
    if device.type == "cuda" and value.is_cpu:
        # PyTorch keeps the pinned copy until the transfer ends, so our buffer is free at once.
        with torch.cuda.device(device):  # or pinning opens a context on GPU 0
            return value.pin_memory().to(device, non_blocking=True)
    return value.to(device)
