"""What a pipeline and a loader work on: a `Sample`, or a `Group` of named samples.

Generic code knows no particular group. An operator reaches the samples through `Group.run`. A kind
of group may have a batch of its own, by `loading.collating.collate.register`, and its own `draw`.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, TypeAlias

import numpy as np

from ..render import Decoder, render
from .sample import Sample
from .sharing import RunOne, match, run_shared
from .state import Step

if TYPE_CHECKING:
    from PIL.Image import Image


class Group:
    """Named samples that go through a pipeline together. It is immutable.

    Each has its own draws, unless a subclass sets `draws = "shared"`.
    """

    draws: ClassVar[Literal["own", "shared"]] = "own"

    members: Mapping[str, Sample]
    meta: Mapping[str, Any] = {}
    path: str | None = None
    steps: tuple[Step, ...] = ()
    one_source: bool = False  # whether its samples show one image, which is then decoded once

    def __init__(self, members: Mapping[str, Sample]) -> None:
        first = next(iter(members.values()), self)
        self.__dict__.update(members=dict(members), path=first.path, meta=first.meta)

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        """For readers: a group from parts that are known to be sound."""
        group = object.__new__(cls)
        group.__dict__.update(fields)
        return group

    def run(self, run_one: RunOne) -> Self:
        """The group after an operator that is written for one sample."""
        if self.draws == "shared":
            return self._with(members=run_shared(self.members, run_one))
        members = {}
        for place, (name, sample) in enumerate(self.members.items()):
            members[name] = run_one(sample, place, functools.partial(match, self.members, name))
        return self._with(members=members)

    def each(self, change: Callable[[Sample], Sample]) -> Self:
        """The group with a function applied to each of its samples."""
        return self._with(members={n: map_samples(change, s) for n, s in self.members.items()})

    def relabeled(
        self, table: np.ndarray | None, classes: Sequence[str], one: Callable[[Sample], Sample]
    ) -> Self:
        """With label n as `table[n]` (None keeps them), among `classes`. `one` does that to a
        sample."""
        return self.each(one)

    def _begun(self) -> Self:
        return self._with(members={name: each._begun() for name, each in self.members.items()})

    def _with(self, **fields: Any) -> Self:
        """A copy with other state, unchecked."""
        return self._of(**{**self.__getstate__(), **fields})

    def draw(self, classes: Sequence[str] | None = None, size: Any = None) -> "Image":
        """A Pillow image of the samples with their labels, each fitted to `size`."""
        from ..visualize import draw_group

        return draw_group(self, classes, size)

    def _images(self) -> list[np.ndarray]:
        decoder, images = Decoder(), []
        decoder.keep = self.one_source
        for sample in samples_of(self):
            image = render(sample.picture, sample.output_format.layout, decoder)
            flat = sample.output_format.flat and sample.picture.channels == 1
            images.append(image.reshape(sample.size) if flat else image)
        return images

    def _repr_png_(self) -> bytes:
        from ..visualize import png

        return png(self.draw())

    def __repr__(self) -> str:
        members = ", ".join(f"{name}={member!r}" for name, member in self.members.items())
        return f"<{type(self).__name__} {members}>"

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")


Item: TypeAlias = Sample | Group


def samples_of(item: Item) -> list[Sample]:
    if isinstance(item, Sample):
        return [item]
    return [sample for member in item.members.values() for sample in samples_of(member)]


def map_samples(change: Callable[[Sample], Sample], item: Item) -> Item:
    if isinstance(item, Sample):
        return change(item)
    if isinstance(item, Group):
        return item.each(change)
    raise TypeError(f"data is a sequence of samples, or of groups of them; it holds {item!r:.80}")
