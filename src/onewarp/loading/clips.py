"""`Clips`: the runs of frames in a dataset of videos."""

import functools
import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from ..datasets.base import BaseDataset
from ..errors import DataError
from ..pipeline.arguments import drawn, number
from ..sample import Sample
from ..sample.clip import Clip
from .catalog import catalog_of
from .mixture import Mixture


class Clips(Sequence[Clip]):
    """Every run of `length` frames, `stride` apart, within one video.

    A frame's `meta` names its `video` and its `frame`. With a range as `stride`, such as (1, 5),
    the runs at each of those strides are there, so that a shuffling loader draws one.
    """

    def __init__(
        self, data: Sequence[Sample], length: int, stride: int | tuple[int, int] = 1
    ) -> None:
        stride = tuple(stride) if isinstance(stride, list) else stride
        for name, value, check in ("length", length, number), ("stride", stride, drawn):
            try:
                check(1, 2**20, whole=True)(value)
            except ValueError as error:
                raise ValueError(f"Clips({name}={value!r}): {error}") from None
        self.data, self.length, self.stride = data, length, stride
        self.classes = catalog_of(data).classes
        videos = _videos(data)
        # Labels are often given for every fifth frame, say. Then that is one step.
        step = int(np.gcd.reduce(np.concatenate([np.diff(frames) for frames, _ in videos]))) or 1
        low, high = stride if isinstance(stride, tuple) else (stride, stride)
        gaps = range(low * step, (high if length > 1 else low) * step + 1, step)
        runs = [run for video in videos for run in _runs(*video, length, gaps)]
        self._rows = np.concatenate([np.zeros((0, length), np.int64), *runs])
        if not len(self._rows):
            most = max(len(frames) for frames, _ in videos)
            raise DataError(
                f"no video has a run of {length} frames, {stride} apart; the longest has {most:,}. "
                'To split videos whole, use data.split(..., groups="video")'
            )

    def __len__(self) -> int:
        return len(self._rows)

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> list[Clip]: ...
    def __getitem__(self, index: int | slice) -> Clip | list[Clip]:
        if isinstance(index, slice):
            return [self[place] for place in range(len(self))[index]]
        return Clip([self.data[row] for row in self.source_indices(index)])

    def __repr__(self) -> str:
        return f"<{len(self):,} Clips of {self.length} frames, {self.stride} apart>"

    def source_indices(self, index: int) -> list[int]:
        """The places in the dataset of a clip's frames."""
        return self._rows[index].tolist()

    def labels_of(self, index: int) -> np.ndarray:
        return np.concatenate(
            list(map(catalog_of(self.data).labels_of, self.source_indices(index)))
        )

    @functools.cached_property
    def sizes(self) -> np.ndarray:
        return catalog_of(self.data).sizes[self._rows[:, 0]]

    @functools.cached_property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(f"{catalog_of(self.data).fingerprint} {self.length}".encode())
        digest.update(self._rows.astype("<i8").tobytes())
        return digest.hexdigest()[:32]


def _runs(frames: np.ndarray, places: np.ndarray, length: int, gaps: range) -> Iterator[np.ndarray]:
    for gap in gaps:
        if length > len(frames) or gap * (length - 1) > frames[-1] - frames[0]:
            return
        wanted = frames[:, None] + gap * np.arange(length)
        found = np.searchsorted(frames, wanted).clip(0, len(frames) - 1)
        yield places[found[(frames[found] == wanted).all(1)]]


def _videos(data: Sequence[Sample]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each video's frame numbers in order, and their places in the data."""
    videos = defaultdict[Hashable, dict[int, int]](dict)
    for place, (origin, meta) in enumerate(_metas(data)):
        try:
            video, frame = meta["video"], int(meta["frame"])
        except (KeyError, TypeError, ValueError):
            raise DataError(
                f'Clips needs meta["video"] and a whole meta["frame"], and image {place} has '
                f"{dict(meta)!r:.100}. To make clips of still images, use the operator Animate"
            ) from None
        if (other := videos[origin, video].setdefault(frame, place)) != place:
            raise DataError(
                f"images {other} and {place} are both frame {frame} of video {video!r}; "
                "give each video a name of its own"
            )
    if not videos:
        raise DataError("Clips needs a dataset with frames, and this one is empty")
    tables = [np.array(sorted(places.items()), np.int64) for places in videos.values()]
    return [(table[:, 0], table[:, 1]) for table in tables]


def _metas(data: Any) -> Iterator[tuple[Hashable, Mapping[str, Any]]]:
    """With the dataset that each came from, since two that were joined may use one name."""
    if isinstance(data, Mixture):
        for part, own in enumerate(data.datasets):
            yield from (((part, origin), meta) for origin, meta in _metas(own))
    elif isinstance(data, BaseDataset):
        yield from ((data.part_of(index), data.meta_of(index)) for index in range(len(data)))
    else:
        yield from ((None, sample.meta) for sample in data)
