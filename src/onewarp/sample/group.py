"""What a pipeline and a loader work on: a `Sample`, or a `Group` of named samples.

Generic code knows no particular group. An operator reaches the samples through `Group.run`; a kind
of group says how it becomes a batch with `loading.collating.collate.register`, and how it is shown
with its method `draw`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, Self, TypeAlias

import numpy as np

from .sample import Sample
from .state import Step

if TYPE_CHECKING:
    from PIL.Image import Image


class RunOne(Protocol):
    """Runs one operator, with its `p`, on one sample of a group.

    With `draws`, the sample has random numbers of its own, keyed by that number; with None it has
    the group's. A partner is drawn and put through the earlier steps as a whole group, and
    `partner` takes from it the sample to mix with.
    """

    def __call__(
        self, sample: Sample, draws: int | None, partner: Callable[[Any], Sample]
    ) -> Sample: ...


class Group:
    """Named samples that go through a pipeline together. It is immutable."""

    draws: ClassVar[Literal["own", "shared"]] = "own"

    members: Mapping[str, Sample]
    meta: Mapping[str, Any] = {}
    path: str | None = None
    steps: tuple[Step, ...] = ()

    def __init__(self, members: Mapping[str, Sample]) -> None:
        self.__dict__["members"] = dict(members)

    @classmethod
    def _of(cls, **fields: Any) -> Self:
        """For readers: a group from parts that are known to be sound."""
        group = object.__new__(cls)
        group.__dict__.update(fields)
        return group

    def run(self, run_one: RunOne) -> Self:
        """The group after an operator that is written for one sample."""
        members = {}
        for place, (name, sample) in enumerate(self.members.items()):
            draws = place if self.draws == "own" else None
            members[name] = run_one(sample, draws, member_of(name))
        return self._with(members=members)

    def each(self, change: Callable[[Sample], Sample]) -> Self:
        """The group with a function applied to each of its samples."""
        return self._with(members={name: change(s) for name, s in self.members.items()})

    def relabeled(
        self, table: np.ndarray | None, classes: Sequence[str], one: Callable[[Sample], Sample]
    ) -> Self:
        """With label n as `table[n]` (None keeps them), among `classes`. `one` does that to a
        sample."""
        return self.each(one)

    def _begun(self) -> Self:
        return self

    def _with(self, **fields: Any) -> Self:
        """A copy with other state, unchecked."""
        return self._of(**{**self.__getstate__(), **fields})

    def draw(self, classes: Sequence[str] | None = None, size: Any = None) -> "Image":
        """A Pillow image of the samples with their labels, each fitted to `size`."""
        from ..visualize import draw_group

        return draw_group(self, classes, size)

    def _repr_png_(self) -> bytes:
        from ..visualize import png

        return png(self.draw())

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed; make a new one")


Item: TypeAlias = Sample | Group


def samples_of(item: Item) -> list[Sample]:
    return list(item.members.values()) if isinstance(item, Group) else [item]


def map_samples(change: Callable[[Sample], Sample], item: Item) -> Item:
    if isinstance(item, Sample):
        return change(item)
    if isinstance(item, Group):
        return item.each(change)
    raise TypeError(f"data is a sequence of samples, or of groups of them; it holds {item!r:.80}")


def member_of(name: str) -> Callable[[Group], Sample]:
    return lambda group: group.members[name]
