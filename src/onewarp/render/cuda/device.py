"""Rendering a packet with PyTorch and Triton. Streams are the business of `stream.py`."""

from collections.abc import Hashable

import numpy as np
import torch
import triton
from torchcodec.decoders import decode_jpeg

from . import kernels
from .files import MOST_DECODED_BYTES, Refused
from .packet import File, Packet, aligned

TILE = (8, 64)
WARPS = 8
MEAN_BLOCK = 1024

Kept = dict[Hashable, torch.Tensor]


def decode(packet: Packet, device: torch.device, kept: Kept) -> list[torch.Tensor]:
    """Each file as 3 x H x W bytes. Batches that share files share `kept`, which this adds to."""
    missing = [file for file in packet.files if file.key not in kept]
    try:
        decoded = _nvjpeg(packet, missing, device) if missing else []
    except Refused:  # one file fails them all, and the error does not say which
        decoded = [_nvjpeg(packet, [file], device)[0] for file in missing]
    fresh = iter(decoded)
    images = [kept[file.key] if file.key in kept else next(fresh) for file in packet.files]
    room = MOST_DECODED_BYTES - sum(image.numel() for image in kept.values())
    for file, image in zip(missing, decoded, strict=True):
        if (room := room - image.numel()) >= 0:
            kept[file.key] = image
    return images


def launch(
    packet: Packet, decoded: list[torch.Tensor], device: torch.device
) -> tuple[torch.Tensor, list[torch.Tensor]]:
    """Queue the upload and the kernels on the current stream.

    Returns the images, and what must be kept until they are rendered: kernels hold only addresses.
    """
    out = torch.empty(packet.shape, dtype=getattr(torch, packet.dtype.name), device=device)
    scratch = torch.empty(packet.scratch, dtype=torch.uint8, device=device)
    end = aligned(packet.table.stop)
    uploaded = torch.empty(end + packet.surfaces.nbytes, dtype=torch.uint8, device=device)
    staging = torch.empty(len(uploaded), dtype=torch.uint8, pin_memory=device.type == "cuda")
    buffers = [uploaded, scratch, out, *decoded]

    host = staging.numpy()
    host[: packet.table.stop] = packet.data[: packet.table.stop]
    rows = host[end:].view(np.int64).reshape(packet.surfaces.shape)
    rows[:] = packet.surfaces
    rows[:, 1] += np.array([buffer.data_ptr() for buffer in buffers], np.int64)[rows[:, 0]]
    uploaded.copy_(staging, non_blocking=True)

    table, surfaces = uploaded[packet.table].view(torch.int32), uploaded[end:].view(torch.int64)
    for canvases, sizes, means, mean_count in packet.stages:
        tiles = max(triton.cdiv(h, TILE[0]) * triton.cdiv(w, TILE[1]) for h, w in set(sizes))
        kernels.render[(len(sizes) * tiles,)](
            table, surfaces, canvases, tiles, *TILE, num_warps=WARPS
        )
        if mean_count:
            kernels.average[(mean_count, 3)](table, surfaces, means, MEAN_BLOCK)
    return out, [*buffers, staging]


def _nvjpeg(packet: Packet, files: list[File], device: torch.device) -> list[torch.Tensor]:
    encoded = [torch.from_numpy(packet.data[file.start : file.stop]) for file in files]
    try:
        images = decode_jpeg(encoded, mode="RGB", device=device)
    except torch.cuda.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise Refused(f"nvJPEG refused {files[0].name} ({error})") from error
    if [image.shape for image in images] != [(3, *file.size) for file in files]:
        raise Refused(f"nvJPEG found another size in {files[0].name}")  # kernels check no bounds
    return [image.contiguous() for image in images]
