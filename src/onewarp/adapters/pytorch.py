"""PyTorch: a pipeline inside a plain `DataLoader`, and the ways to and from detectors."""

from collections.abc import Sequence

import torch

from ..loading.crowds import WithoutCrowds
from ..pipeline import Operator, fresh_seed
from ..sample import Sample
from .batches import collate, gathered
from .detr import from_detr, to_detr
from .torchvision import from_torchvision, to_torchvision
from .yolo import from_ultralytics, to_ultralytics

__all__ = [
    "Transform", "Transformed", "collate", "from_detr", "from_torchvision", "from_ultralytics",
    "gathered", "to_detr", "to_torchvision", "to_ultralytics",
]  # fmt: skip


class Transform:
    """A pipeline with a `pool`, where mixing steps find partners, and an epoch."""

    def __init__(self, pipe: Operator, pool: Sequence[Sample] | None = None) -> None:
        self.pipe, self.pool = pipe, pool
        self._epoch = torch.zeros((), dtype=torch.int64).share_memory_()

    def set_epoch(self, epoch: int) -> None:
        """For steps that have `epochs=`. It also reaches persistent workers."""
        self._epoch.fill_(epoch)

    def __call__(self, sample: Sample) -> Sample:
        return self.pipe(sample, epoch=int(self._epoch), pool=self.pool)


class Transformed(Transform, torch.utils.data.Dataset[Sample]):
    """`data` after `pipe`, for a `DataLoader` whose `collate_fn` is `collate` or an adapter.

    Crowd and ignored regions are left out, unless `crowd`.
    """

    def __init__(self, data: Sequence[Sample], pipe: Operator, crowd: bool = False) -> None:
        self.data, self.crowd = data, crowd
        self._served = data if crowd else WithoutCrowds(data)
        super().__init__(pipe, self._served)

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, index: int) -> Sample:
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Sample]:
        """The samples of one batch, which share the draws that are made once a batch."""
        seed, epoch, samples = fresh_seed(), int(self._epoch), []
        for place, index in enumerate(indices):
            sample = self.pipe(self._served[index], seed, epoch, self.pool, position=place, batch=0)
            samples.append(sample._with(_index=range(len(self))[index]))
        return samples
