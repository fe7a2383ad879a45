"""Planning batches as the loader would, and counting what is in them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ...loading.order import Job
from ...ops import Pipeline
from ...sample import Sample
from .padding import padding_share

SERIAL = "stats_serial"  # a column that tells each object from all others, through every step
# The lower ends of the bins: for the square root of a box's area, and for objects an image.
SIZE_BINS = (0, 4, 8, 16, 32, 64, 96, 128, 256, 512)
COUNT_BINS = (0, 1, 2, 3, 5, 10, 20, 50, 100, 300)
COCO_SIZES = {"small": 0, "medium": 32, "large": 96}
EXAMPLES = 3


@dataclass
class Tally:
    """`counts` is keyed by (stage, what, which). Stage 0 is the dataset, and n is after step n."""

    counts: Counter[tuple[int, str, Any]] = field(default_factory=Counter)
    padding: float = 0.0  # each image's share, summed
    examples: dict[int, list[int]] = field(default_factory=dict)  # images that a step took from

    def add(self, other: "Tally") -> None:
        self.counts.update(other.counts)
        self.padding += other.padding
        for stage, indices in other.examples.items():
            known = self.examples.get(stage, [])
            self.examples[stage] = list(dict.fromkeys(known + indices))[:EXAMPLES]

    def note(self, stage: int, what: str, values: np.ndarray) -> None:
        for value, count in zip(*np.unique(values, return_counts=True), strict=True):
            self.counts[stage, what, int(value)] += int(count)

    def of(self, stage: int, what: str) -> dict[Any, int]:
        return {key[2]: n for key, n in self.counts.items() if key[:2] == (stage, what)}


class Unpainted(Sample):
    """A sample that is never rendered. Colours move no label, and are a fifth of the planning."""

    def recolor(self, step: Any, *more: Any, clip: bool = True) -> "Unpainted":
        return self


class Numbered(Sequence[Sample]):
    """A dataset, or some of it, that gives new serial numbers to the objects of each sample."""

    def __init__(self, data: Sequence[Sample]) -> None:
        self.data, self.firsts, self.indices = data, [0], list[int]()
        self.places: Sequence[int] = range(len(data))

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, place: Any) -> Any:
        return self.take(self.places[place])

    def take(self, index: int) -> Sample:
        sample, first = self.data[index], self.firsts[-1]
        self.firsts.append(first + len(sample.objects.boxes))
        self.indices.append(index)
        objects = sample.objects.with_columns(**{SERIAL: np.arange(first, self.firsts[-1])})
        return Unpainted._of(**{**vars(sample), "objects": objects})

    def owners(self, serials: np.ndarray) -> list[int]:
        return [self.indices[n - 1] for n in np.searchsorted(self.firsts, serials, "right")]


class Census(NamedTuple):
    """The objects of many samples at one stage."""

    serials: np.ndarray
    labels: np.ndarray
    sides: np.ndarray
    counts: np.ndarray  # an image

    @staticmethod
    def of(arrays: Sequence[np.ndarray]) -> "Census":
        """From what `counted` gave for each sample, end to end."""
        serials, labels, boxes = (np.concatenate(arrays[first::3]) for first in range(3))
        sides = np.sqrt(np.abs((boxes[:, 2:] - boxes[:, :2]).prod(1)))
        return Census(serials, labels, sides, np.array([*map(len, arrays[::3])]))


def counted(sample: Sample) -> Sequence[np.ndarray]:
    """Only arrays are kept: keeping the samples would keep the garbage collector busy."""
    columns, rows = sample.objects.columns, sample.output_format.rows
    arrays = columns[SERIAL], columns["labels"], columns["boxes"]
    # A view with a fixed number of rows hides the rest from the model.
    return arrays if rows is None else [array[:rows] for array in arrays]


@dataclass(frozen=True)
class Planner:
    data: Sequence[Sample]
    pipe: Pipeline
    multiple: int  # that a batch's sides are padded to
    partners_from_group: bool

    def __call__(self, jobs: Sequence[Job]) -> Tally:
        tally, pool, last = Tally(), Numbered(self.data), len(self.pipe.ops)
        seen: list[list[np.ndarray]] = [[] for _ in range(last + 1)]
        shares = []
        for job in jobs:
            if self.partners_from_group:
                pool.places = job.group
            sizes = []
            for place in range(len(job.indices)):
                for arrays, sample in zip(seen, self._stages(job, place, pool), strict=True):
                    arrays += counted(sample)
                sizes.append(sample.size)
                shares.append(padding_share(sample.picture))
            batch = np.max(sizes, 0) + -np.max(sizes, 0) % self.multiple
            tally.counts[last, "pixels", "batch"] += int(batch.prod()) * len(sizes)
            tally.counts[last, "pixels", "images"] += int(np.prod(sizes, 1).sum())
        tally.padding = sum(shares)
        tally.note(last, "padding", _binned(np.array(shares), [n / 10 for n in range(10)]))
        censuses = [Census.of(arrays) for arrays in seen]
        for stage in {0, last}:
            tally.note(stage, "class", censuses[stage].labels)
            tally.note(stage, "size", _binned(censuses[stage].sides, SIZE_BINS))
            tally.note(stage, "count", _binned(censuses[stage].counts, COUNT_BINS))
        for stage, after in enumerate(censuses):
            tally.counts[stage, "objects", None] += len(after.serials)
            before = censuses[max(stage - 1, 0)]
            lost = ~np.isin(before.serials, after.serials)
            tally.note(stage, "lost class", before.labels[lost])
            tally.note(stage, "lost size", _binned(before.sides[lost], [*COCO_SIZES.values()]))
            tally.examples[stage] = pool.owners(before.serials[lost])
        return tally

    def _stages(self, job: Job, place: int, pool: Numbered) -> list[Sample]:
        sample, position = pool.take(job.indices[place]), job.position + place
        stages = self.pipe.stages(
            sample, job.seed, job.epoch, pool, position=position, batch=job.position
        )
        # A pipeline that its own `p` or `epochs` skips has no stages.
        return [sample, *([after for _, after in stages] or [sample] * len(self.pipe.ops))]


def _binned(values: np.ndarray, lows: Sequence[float]) -> np.ndarray:
    return np.searchsorted(lows, values, "right") - 1
