"""Our loader, with the attributes that their trainer and validators use on theirs."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...datasets import Dataset
from ...dialects.ultralytics.frames import Framed
from ...dialects.ultralytics.settings import Settings
from ...errors import TargetError
from ...geometry.boxes import to_format
from ...loading import Loader
from ...ops import Grayscale
from ...ops.color import rgb
from ...pipeline import Operator, Pipeline, Rng
from ...sample import Sample


@dataclass(frozen=True)
class _Channels(Operator):
    """As many as the model was built for."""

    count: int

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        channels = sample.picture.channels
        if channels == self.count:
            return sample
        if {channels, self.count} != {1, 3}:
            raise TargetError(f"the image has {channels} channels, and the model {self.count}")
        if channels == 1:
            return rgb(sample)
        return rng.run(Grayscale(), sample).filter(_first_channel, channels=1)


def _first_channel(image: np.ndarray) -> np.ndarray:
    return image[..., :1]


class Split:
    """Stands for their dataset: its `labels`, for plots and class weights, and its pipeline."""

    def __init__(
        self, samples: Sequence[Sample], settings: Settings, train: bool, channels: int
    ) -> None:
        self.samples, self.train, self.channels = samples, train, channels
        self.data: Dataset = samples.data if isinstance(samples, Framed) else samples  # type: ignore[assignment]
        # Their trainer says when mixing ends, since with `time=` it cannot be known before.
        self.settings = dataclasses.replace(settings, close_mosaic=0)
        if channels != 3:
            self.settings = dataclasses.replace(self.settings, hsv_h=0, hsv_s=0, hsv_v=0, bgr=0)

    def __len__(self) -> int:
        return len(self.data)

    @functools.cached_property
    def im_files(self) -> list[str]:
        return [self.data.path_of(index) or str(index) for index in range(len(self))]

    @functools.cached_property
    def labels(self) -> list[dict[str, np.ndarray]]:
        return [
            {
                "cls": sample.labels.astype(np.float32)[:, None],
                "bboxes": to_format(sample.objects.boxes, "cxcywh", sample.size),
            }
            for sample in self.data
        ]

    @property
    def shuffled(self) -> bool:
        one_shape = not isinstance(self.samples, Framed) or len(set(self.samples.frames)) == 1
        return self.train and one_shape

    def pipeline(self) -> Pipeline:
        steps = self.settings.training() if self.train else self.settings.validation()
        return Pipeline([*steps, _Channels(self.channels)])

    def close_mosaic(self, hyp: object = None) -> None:
        self.settings = self.settings.without_mixing()


class Batches:
    """Stands for their DataLoader. `epoch` tells the trainer's, also after a resume or a retry."""

    def __init__(self, dataset: Split, epoch: Callable[[], int], **options: Any) -> None:
        self.dataset, self._epoch, self._options = dataset, epoch, options
        self.loader = self._new_loader()

    def reset(self) -> None:
        """Take up a change of the dataset's pipeline."""
        self.loader.close()
        self.loader = self._new_loader()

    def __len__(self) -> int:
        return len(self.loader)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        self.loader.set_epoch(self._epoch())
        yield from self.loader

    def __getattr__(self, name: str) -> Any:
        if name == "loader":
            raise AttributeError(name)
        return getattr(self.loader, name)

    def _new_loader(self) -> Loader[dict[str, Any]]:
        split = self.dataset
        return Loader(
            split.samples,
            split.pipeline(),
            train=split.train,
            shuffle=split.shuffled,
            crowd=False,
            masks=split.settings.task == "segment",
            on_error="skip",  # as they skip the files that their first scan finds corrupt
            **self._options,
        )
