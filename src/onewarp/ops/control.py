"""Operators that choose among others, or confine them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated

from ..geometry.search import Rect
from ..pipeline import Operator, Operators, Rng
from ..pipeline.arguments import Fraction, drawn, number, several
from ..sample import Sample
from ..sample.patches import cut_patch, put_back


class _Choice(Operator):
    """Members of a group that have draws of their own each make their own choice."""

    hands_on = ("shared",)


@dataclass(frozen=True)
class OneOf(_Choice):
    """Run one of `ops`, chosen evenly or by `weights`. The chosen one's `p` still applies, so
    give a flip `p=1` here."""

    ops: Operators
    weights: Annotated[Sequence[float] | None, several(None, number(0), "a list of weights")] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.ops or (
            self.weights and (len(self.weights) != len(self.ops) or not any(self.weights))
        ):
            raise ValueError(
                "OneOf needs at least one operator, and if weights, one for each, not all 0"
            )

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.run(rng.choice(self.ops, p=self.weights), sample)


@dataclass(frozen=True)
class SomeOf(_Choice):
    """Run `count` different members of `ops`, in the order of the list."""

    ops: Operators
    count: Annotated[int | tuple[int, int], drawn(0, whole=True)] = 2

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.count[1] if isinstance(self.count, tuple) else self.count) > len(self.ops):
            raise ValueError(
                f"SomeOf(count={self.count}) has only {len(self.ops)} operators to choose from"
            )

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        chosen = sorted(rng.permutation(len(self.ops))[: rng.draw_whole(self.count)])
        return rng.chain([self.ops[place] for place in chosen], sample)


@dataclass(frozen=True)
class RandomOrder(_Choice):
    """Run all of `ops`, shuffled."""

    ops: Operators

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.chain(rng.permutation(self.ops), sample)


@dataclass(frozen=True)
class InsideBoxes(Operator):
    """Run `ops` on what each box shows, with probability `each`, as if that were a whole image.

    Boxes stay where they are. Masks, points and maps inside follow the pixels.
    """

    ops: Operators
    each: Fraction = 1.0

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        height, width = sample.size
        boxes = sample.objects.boxes.tolist()
        for (x1, y1, x2, y2), own in zip(boxes, rng.per_object(sample), strict=True):
            window = (
                max(math.floor(x1), 0),
                max(math.floor(y1), 0),
                min(math.ceil(x2), width),
                min(math.ceil(y2), height),
            )
            if own.chance(self.each):
                sample = inside(sample, window, self.ops, own)
        return sample


def inside(sample: Sample, window: Rect, ops: Sequence[Operator], rng: Rng) -> Sample:
    """Run operators on a window within the image, and put the result back, at the window's size."""
    if window[2] <= window[0] or window[3] <= window[1]:
        return sample
    return sample.through(partial(_redo, window, sample, rng.chain(ops, cut_patch(sample, window))))


def _redo(window: Rect, first: Sample, done: Sample, sample: Sample) -> Sample:
    """`done` is the patch of `first`; only another frame has to make its own."""
    patch = done if sample is first else done.replay(cut_patch(sample, window))
    return put_back(sample, patch, window)
