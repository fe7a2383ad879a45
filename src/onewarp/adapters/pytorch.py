"""PyTorch: detectors' target layouts, and a pipeline inside a plain `DataLoader`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from ..lidar.scene import Scene
from ..loading import Batch, collating
from ..loading.filling import BatchFormat, render_images, render_labels
from ..loading.machine import find_ranks
from ..ops import Operator
from ..render import Decoder
from ..sample import Sample
from .targets import to_detr, to_torchvision, to_ultralytics

__all__ = ["Transform", "Transformed", "collate", "to_detr", "to_torchvision", "to_ultralytics"]


class Transform:
    """A pipeline as a function of one sample, with fresh draws at every call.

    The draws follow PyTorch's generator, which a `DataLoader` seeds anew in each worker and epoch.
    `pool` is where mixing steps find partners.
    """

    def __init__(self, pipe: Operator, pool: Sequence[Sample] | None = None) -> None:
        self.pipe, self.pool, self._rank = pipe, pool, find_ranks(None, None)[0]
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """For steps that have `epochs=`. It also reaches persistent workers."""
        self._epoch.fill_(epoch)

    def __call__(self, sample: Sample) -> Sample:
        return self.together([sample])[0]

    def together(self, samples: Sequence[Sample]) -> list[Sample]:
        """The samples of one batch, which share the draws that are made once a batch."""
        seed, epoch = int(torch.randint(2**62, ())) + self._rank, int(self._epoch)
        return [
            self.pipe(sample, seed, epoch, self.pool, position=place, batch=0)
            for place, sample in enumerate(samples)
        ]


class Transformed(torch.utils.data.Dataset[Sample]):
    """`data` after `pipe`, for `DataLoader(..., collate_fn=collate)`."""

    def __init__(self, data: Sequence[Sample], pipe: Operator) -> None:
        self.data, self.transform = data, Transform(pipe, data)

    def set_epoch(self, epoch: int) -> None:
        self.transform.set_epoch(epoch)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Sample:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Sample]:
        samples = self.transform.together([self.data[index] for index in indices])
        return [s._with(_index=index) for s, index in zip(samples, indices, strict=True)]


def collate(samples: Sequence[Any], masks: bool = False, pad_to_multiple: int = 1) -> Any:
    """Draw samples as a batch of CPU tensors. Only `Transformed` gives it real `indices`."""
    batch_format = BatchFormat(multiple=pad_to_multiple, masks=masks)
    indices = [vars(sample).get("_index", -1) for sample in samples]
    if isinstance(samples[0], Scene):
        how = collating.Collation(indices, 0, batch_format, _fresh, Decoder(), _ignore)
        return collating.collate(samples[0], samples, how).to("cpu")
    # As a tensor, the images leave a DataLoader's worker through shared memory.
    images = torch.from_numpy(render_images(samples, batch_format, _fresh, Decoder(), _ignore))
    arrays = {"images": images, **render_labels(samples, batch_format, _fresh, _ignore)}
    return Batch(samples, arrays, indices).to("cpu")


def _fresh(name: str, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    return np.empty(shape, dtype)


def _ignore(place: Any) -> None:
    pass
