"""Operators that plan one sample several times: as frames, as named views, or as candidates."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from ..geometry.matrix import multiply, rotation, scaling
from ..pipeline import Operator, Pipeline, Rng
from ..pipeline.arguments import Drawn, DrawnPositive, Fill, number
from ..pipeline.fields import Converted
from ..sample import Sample
from ..sample.clip import Clip
from ..sample.group import Item
from ..sample.views import Views
from .geometry import about_centers
from .scores import ObjectScore

VISIBLE = ObjectScore()


@dataclass(frozen=True)
class Animate(Operator):
    """Make a still image a clip of `length` frames, as if the camera moved. The first frame is the
    image, and the last has turned by `rotate` degrees, grown by `scale` and shifted by `translate`
    of its size on each axis. Objects without `track_ids` are numbered. A clip stays as it is."""

    length: Annotated[int, number(1, 1024, whole=True)] = 2
    translate: Drawn = (-0.05, 0.05)
    scale: DrawnPositive = (0.95, 1.05)
    rotate: Drawn = 0
    fill: Fill = 0

    hands_on = ("shared",)

    def apply(self, sample: Sample | Clip, rng: Rng) -> Clip:
        if isinstance(sample, Clip):
            return sample
        still, (height, width) = self.skip(sample), sample.size
        turn, scale = rng.draw(self.rotate), rng.draw(self.scale)
        x, y = rng.draw(self.translate) * width, rng.draw(self.translate) * height
        frames = [first := still[0]]
        for share in np.linspace(0, 1, self.length)[1:].tolist():
            matrix = multiply(rotation(share * turn), scaling(scale**share, scale**share))
            matrix = about_centers(matrix, first.size, first.size, (share * x, share * y))
            frames.append(first.warp(matrix, fill=self.fill))
        return Clip(frames)._with(one_source=True)

    def skip(self, sample: Sample | Clip) -> Clip:
        if isinstance(sample, Clip):
            return sample
        if "track_ids" not in sample:
            sample = sample.replace(track_ids=np.arange(len(sample.objects.boxes)))
        return Clip([sample] * self.length)._with(one_source=True)


def _as_operator(steps: Any) -> Operator:
    return steps if isinstance(steps, Operator) else Pipeline(steps)


@dataclass(frozen=True, init=False)
class Branch(Operator):
    """Give named views of one sample, each by its own pipeline and with its own draws:
    `Branch(weak=..., strong=...)`. A batch of them has a batch for each name."""

    views: Mapping[str, Operator]

    hands_on = "own", "shared"

    def __init__(
        self, *, p: float = 1.0, epochs: range | None = None, **views: Operator | Sequence[Operator]
    ) -> None:
        if not views:
            raise ValueError("Branch takes a pipeline for each name: Branch(weak=..., strong=...)")
        object.__setattr__(self, "views", {name: _as_operator(op) for name, op in views.items()})
        super().__init__(p=p, epochs=epochs)

    def apply(self, sample: Item, rng: Rng) -> Views:
        views, before = {}, rng.log
        for name, op in self.views.items():
            view, steps = rng.apart(op, sample)
            views[name] = view._with(steps=(*before, *steps))
            rng.adopt(steps)
        return Views._of(members=views, path=sample.path, meta=sample.meta)

    def skip(self, sample: Item) -> Views:
        members = dict.fromkeys(self.views, sample)
        return Views._of(members=members, path=sample.path, meta=sample.meta)

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        return {**arguments.pop("views"), **arguments}


def _as_score(score: Any) -> Callable[[Any], float]:
    if isinstance(score, Mapping):  # from a pipeline file
        try:
            return ObjectScore(**score)
        except TypeError as error:
            raise ValueError(str(error)) from None
    if not callable(score):
        raise ValueError("it takes a function of a sample, such as one from onewarp.scores")
    return score


@dataclass(frozen=True)
class Best(Operator):
    """Plan `pipe` `of` times, and keep the result that scores highest; the first, among equals.
    Only that one is decoded. `score` is given each result, and should read labels, not pixels."""

    pipe: Annotated[Operator, Converted(_as_operator)]
    of: Annotated[int, number(1, 1024, whole=True)] = 8
    score: Annotated[Callable[[Any], float] | Mapping[str, Any], Converted(_as_score)] = VISIBLE

    hands_on = "own", "shared"

    def apply(self, sample: Item, rng: Rng) -> Item:
        candidates = [rng.apart(self.pipe, sample, attempt) for attempt in range(self.of)]
        scores = [self._scored(item) for item, _ in candidates]
        best, steps = candidates[rng.note(scores.index(max(scores)))]
        rng.adopt(steps)
        return best

    def _scored(self, sample: Item) -> float:
        score = float(self.score(sample))  # type: ignore[operator]
        if math.isnan(score):
            raise ValueError(f"Best's score is NaN for {sample!r}; give a number for every sample")
        return score

    def arguments(self) -> dict[str, Any]:
        arguments = super().arguments()
        if type(score := arguments.get("score")) is ObjectScore:
            arguments["score"] = dataclasses.asdict(score)
        return arguments
