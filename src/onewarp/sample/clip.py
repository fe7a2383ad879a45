"""`Clip`: frames that go through a pipeline with one set of draws."""

from collections.abc import Iterable, Iterator

import numpy as np

from .group import Group
from .sample import Sample


class Clip(Group):
    """Frames of one size, in order. Every operator moves and colours all of them alike.

    `path` and `meta` are those of the first frame.
    """

    draws = "shared"

    def __init__(self, frames: Iterable[Sample]) -> None:
        frames = list(frames)
        if not frames or not all(isinstance(frame, Sample) for frame in frames):
            raise TypeError(f"a Clip is a list of one or more samples; got {frames!r:.80}")
        first = frames[0]
        if odd := [frame for frame in frames if frame.size != first.size]:
            raise ValueError(f"the frames of a clip need one size; got {first!r} and {odd[0]!r}")
        super().__init__({str(place): frame for place, frame in enumerate(frames)})

    @property
    def frames(self) -> list[Sample]:
        return list(self.members.values())

    @property
    def size(self) -> tuple[int, int]:
        return self.members["0"].size

    @property
    def images(self) -> np.ndarray:
        """The frames' images, stacked."""
        return np.stack(self._images())

    def __len__(self) -> int:
        return len(self.members)

    def __iter__(self) -> Iterator[Sample]:
        return iter(self.members.values())

    def __getitem__(self, place: int) -> Sample:
        return self.frames[place]

    def __repr__(self) -> str:
        (height, width), counts = self.size, [len(frame.objects.boxes) for frame in self]
        origin = f" from {self.path!r}" if self.path else ""
        return f"<Clip of {len(self)} frames, {width} x {height}{origin}, objects: {counts}>"
