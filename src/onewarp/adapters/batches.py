"""Samples as a batch of tensors, and what all adapters do with a batch's objects."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np
import torch

from ..geometry.raster import rasterize
from ..loading import Batch, collating
from ..loading.collating import Collation, Preparation
from ..loading.crowds import ordinary, without_crowds
from ..loading.filling import BatchFormat
from ..loading.tensors import Device, tensor_maker
from ..render import Decoder
from ..sample import Sample
from ..sample.group import Item, map_samples

T = TypeVar("T")
# An adapter takes a loader's batch, or the list of samples that a DataLoader has for its collator.
Samples: TypeAlias = Batch[Any] | Sequence[Sample]


def collate(
    samples: Sequence[Item], masks: bool = False, pad_to_multiple: int = 1, crowd: bool = False
) -> Any:
    """Render samples as a batch of CPU tensors. Only `Transformed` gives it real `indices`.

    Crowd and ignored regions are left out, unless this or `Transformed` is given `crowd=True`.
    """
    if not crowd:
        samples = [s if _index(s) >= 0 else map_samples(without_crowds, s) for s in samples]
    batch = _rendered(samples, BatchFormat(multiple=pad_to_multiple, masks=masks))
    for part in batch.parts:  # as tensors, they leave a DataLoader's worker through shared memory
        part.arrays["images"] = torch.from_numpy(part.arrays["images"])
    return batch.to("cpu")


def as_batch(samples: Samples, preparation: Preparation) -> Batch[Any]:
    if isinstance(samples, Batch):
        return samples
    if not isinstance(samples, Sequence) or not all(isinstance(s, Sample) for s in samples):
        raise TypeError(f"an adapter takes a Batch or a list of samples; got {samples!r:.80}")
    return _rendered([preparation(sample) for sample in samples], BatchFormat())


def device_for(batch: Batch[Any], device: Device | None) -> Device:
    """By default, where the batch's images are."""
    if device is None:
        return batch.images.device if isinstance(batch.images, torch.Tensor) else "cpu"
    return device


def _rendered(items: Sequence[Item], batch_format: BatchFormat) -> Any:
    def allocate(name: str, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        return np.empty(shape, dtype)

    indices = [_index(item) for item in items]
    how = Collation(indices, 0, batch_format, allocate, Decoder(), lambda place: None)
    return collating.collate(items[0], items, how)


def _index(item: Item) -> int:
    return item._index if isinstance(item, Sample) else vars(item).get("_index", -1)


def target_rows(sample: Sample, crowd: bool = False) -> np.ndarray:
    """The objects that a loss can learn: it knows no crowd region, and no box without an area."""
    boxes = sample.objects.boxes
    kept = (boxes[:, 2] > boxes[:, 0]) & (boxes[:, 3] > boxes[:, 1])
    return (kept if crowd else kept & ordinary(sample)).nonzero()[0]


def has_shapes(batch: Batch[Any]) -> bool:
    return any("outlined" in sample.objects.columns for sample in batch.samples)


def masks_of(
    batch: Batch[Any], place: int, rows: np.ndarray, stride: int = 1, ids: bool = False
) -> np.ndarray:
    """What the loader rendered if that will do, and else rendered now."""
    sample, ready = batch.samples[place], batch.arrays.get("masks")
    form, whole = sample.output_format, len(rows) == len(sample.objects.boxes)
    alike = (form.mask_stride, form.mask_ids, form.rows) == (stride, ids, None)
    if alike and ready and ready[place] is not None and (whole or not ids):
        return ready[place] if whole else ready[place][rows]
    shapes = sample.objects.shapes()
    return rasterize(shapes if whole else shapes.take(rows), sample.size, stride, ids)


def padded(masks: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """With zeros on the right and at the bottom of the last two axes."""
    if masks.shape[-2:] == size:
        return masks
    out = np.zeros((*masks.shape[:-2], *size), masks.dtype)
    out[..., : masks.shape[-2], : masks.shape[-1]] = masks
    return out


def tensors(arrays: Mapping[str, np.ndarray], device: Device) -> dict[str, Any]:
    return dict(zip(arrays, tensor_maker(device)(list(arrays.values())), strict=True))


def gathered(found: Sequence[T]) -> list[T]:
    """What all ranks found, on each of them. Every rank calls it once, after its loop."""
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return list(found)
    parts: list[Any] = [None] * torch.distributed.get_world_size()
    torch.distributed.all_gather_object(parts, list(found))
    return [each for part in parts for each in part]


def real_samples(batch: Batch[Any], outputs: int) -> list[Sample]:
    """Those that are no repeats, each with its way back to the source."""
    if not isinstance(batch, Batch):
        raise TypeError("the way back needs the loader's own batch; leave out its collate=")
    if outputs != len(batch):
        raise ValueError(f"the batch has {len(batch)} images, and the output {outputs}")
    return [batch._with_origin(place) for place in range(len(batch) - batch.pad)]
