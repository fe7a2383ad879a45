"""Images as a model takes them: RGB, channels first, in its range, whatever the pipeline ends with.

`recoded` plans that, so that the renderer writes it. `model_images` converts what was not planned.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from ..errors import TargetError
from ..geometry.search import Rect
from ..kernels.jit import kernel
from ..kernels.simd import LANES, Memory, steps, vector
from ..loading import Batch
from ..loading.tensors import Device, tensor_maker
from ..ops.color import IMAGENET_MEAN, IMAGENET_STD
from ..picture.coding import Coding, coding_of
from ..picture.color import Gain, channel_order
from ..render.buffers import Recycler
from ..sample import Sample

BYTES = Coding(255.0, (), False)
UNIT = Coding(1.0, (), False)
_STANDARD = Gain(
    tuple(1 / std for std in IMAGENET_STD),
    tuple(-mean / std for mean, std in zip(IMAGENET_MEAN, IMAGENET_STD, strict=True)),
)
IMAGENET = Coding(1.0, (_STANDARD,), False)

_buffers = Recycler(keep=2)


class Change(NamedTuple):
    """Channel `c` becomes channel `order[c]`, times `scale[c]`, plus `shift[c]`."""

    order: tuple[int, ...]
    scale: tuple[float, ...]
    shift: tuple[float, ...]

    @property
    def reorders(self) -> bool:
        return self.order != tuple(range(len(self.order)))


def coding_in(sample: Sample) -> Coding:
    return sample._coding or coding_of(sample.picture)


def recoded(sample: Sample, wanted: Coding) -> Sample:
    picture, coding = sample.picture, coding_in(sample)
    change = _change(coding, wanted, picture.channels)
    if change and len(change.order) != picture.channels:
        return sample  # no colour step adds channels
    dtype, peak = _type_of(wanted), None if wanted.steps else wanted.peak
    if change is None and picture.dtype == dtype:
        return sample._with(_coding=coding)
    picture = picture._replace(dtype=dtype, peak=peak)
    if change:
        if change.reorders:
            picture = picture.recolor(channel_order(change.order[:3]), clip=False)
        undoes = bool(coding.steps and peak)  # which rounding would leave just outside the range
        picture = picture.recolor(Gain(change.scale, change.shift), clip=undoes)
    return sample._with(picture=picture, _coding=wanted)


def model_images(
    batch: Batch[Any], wanted: Coding, device: Device, regions: Sequence[Rect] | None = None
) -> torch.Tensor:
    """N x C x H x W. With `regions`, each image is only that part, at the top left."""
    images = tensor_maker(device)(batch.images)
    if batch.layout == "HWC":
        images = images.permute(0, 3, 1, 2)
    change = _change(batch._coding, wanted, images.shape[1])
    as_bytes = wanted == BYTES
    typed = images.dtype == torch.uint8 if as_bytes else images.is_floating_point()
    moves = regions is not None and any(left or top for left, top, _, _ in regions)
    if change is None and typed and not moves:
        return images
    channels = len(change.order) if change else images.shape[1]
    out = _empty((len(images), channels, *batch.size), _type_of(wanted), images.device)
    if change and not as_bytes and not moves and _can_stream(images, change, batch):
        planes = (each.flatten(2).numpy() for each in (images, out))
        gains = np.column_stack([change.scale, change.shift]).astype(np.float32)
        _scale_bytes(*planes, np.array(change.order), gains)
        return out
    regions = regions or [(0, 0, width, height) for height, width in batch._sizes]
    for image, whole, (left, top, right, bottom) in zip(images, out, regions, strict=True):
        height, width = bottom - top, right - left
        _convert(image[:, top:bottom, left:right], whole[:, :height, :width], change)
        if (height, width) != batch.size:
            whole[:, height:] = whole[:, :height, width:] = 0
    return out


def _can_stream(images: torch.Tensor, change: Change, batch: Batch[Any]) -> bool:
    """Whether whole planes of bytes can be converted as they lie, their padding staying zero."""
    plain = images.is_cpu and images.dtype == torch.uint8 and images.is_contiguous()
    padded = any(size != batch.size for size in batch._sizes)
    return plain and not math.prod(batch.size) % LANES and not (padded and any(change.shift))


@kernel
def _scale_bytes(images: np.ndarray, out: np.ndarray, order: np.ndarray, gains: np.ndarray) -> None:
    for n in range(len(out)):
        for channel in range(len(order)):
            _scale_plane(images[n, order[channel]], out[n, channel], gains[channel])


@vector
def _scale_plane(plane: Memory, out: Memory, gain: Memory) -> None:
    """Past the cache, as the renderer writes floats. `out` is aligned, and of whole vectors."""
    scale, shift = gain.load(0, 0), gain.load(1, 0)
    for at in steps(0, plane.shape[0], LANES):
        values = plane.load(at).to("i32", signed=False).to("f32")
        out.store(at, values * scale + shift, past_cache=True)


def _convert(image: torch.Tensor, out: torch.Tensor, change: Change | None) -> None:
    """Plane by plane, so that the passes over one meet in the cache."""
    for channel, plane in enumerate(out):
        source = image[change.order[channel] if change else channel]
        values = plane if plane.is_floating_point() else torch.empty_like(plane, dtype=torch.float)
        values.copy_(source)
        if change:
            values.mul_(change.scale[channel])
            if change.shift[channel]:
                values.add_(change.shift[channel])
        if values is not plane:
            plane.copy_(values.round_().clamp_(0, 255))


def _empty(shape: tuple[int, ...], dtype: np.dtype, device: torch.device) -> torch.Tensor:
    if device.type == "cpu":
        return torch.from_numpy(_buffers.take(shape, dtype))
    return torch.empty(shape, dtype=getattr(torch, dtype.name), device=device)


def _type_of(wanted: Coding) -> np.dtype:
    return np.dtype(np.uint8 if wanted == BYTES else np.float32)


def _change(coding: Coding, wanted: Coding, channels: int) -> Change | None:
    """None if there is nothing to change."""
    if coding == wanted:
        return None
    if coding.peak is None:
        raise TargetError(
            "the model takes a fixed range, and the image's values have none; give a float image "
            "outside 0..1 its white level, as in Sample(image, peak=255)"
        )
    # A step that mixes channels is an augmentation, even after Normalize.
    undone = tuple(
        _hashable(step)
        for step in coding.steps
        if isinstance(step, Gain) or np.count_nonzero(step.matrix) == 3
    )
    return _solved(Coding(coding.peak, undone, coding.reversed), wanted, channels)


def _hashable(step: Any) -> Any:
    return step._make(tuple(field) if hasattr(field, "__len__") else field for field in step)


@functools.lru_cache(32)
def _solved(coding: Coding, wanted: Coding, channels: int) -> Change | None:
    decoder = coding.decoder(channels)
    if wanted == IMAGENET and channels == 1:
        decoder = decoder.repeat(3, 0)
    elif wanted == IMAGENET and channels != 3:
        raise TargetError(
            f"the model takes RGB, and the image has {channels} channels; for a model of your own, "
            "end the pipeline with its Normalize and name no model"
        )
    matrix = wanted.encoder(len(decoder)) @ np.vstack([decoder, np.eye(channels + 1)[-1]])
    if len(matrix) == channels and np.allclose(matrix, np.eye(*matrix.shape), atol=1e-5):
        return None
    order = np.abs(matrix[:, :-1]).argmax(1)
    scale = matrix[range(len(order)), order]
    return Change(*(tuple(part.tolist()) for part in (order, scale, matrix[:, -1])))
