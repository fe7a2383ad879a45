"""Running one operator on several samples with one set of draws.

The same draws give the same movement, unless the operator looks at the objects, as a crop may. So
the movements are compared. If they differ, the operator runs again, and is shown in each sample the
objects of all; afterwards each keeps its own. No operator has to know.
"""

import functools
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from ..errors import TargetError
from .objects import Objects
from .sample import Sample
from .trail import Trail

OWNER = "_member"  # a column, while a sample holds the objects of all
Members = Mapping[str, Sample]


class RunOne(Protocol):
    """Runs one operator, with its `p`, on one sample of a group.

    With `draws`, the sample has random numbers of its own, keyed by that number; with None it has
    the group's. A partner is drawn and put through the earlier steps as a whole group, and
    `partner` takes from it the sample to mix with.
    """

    def __call__(
        self, sample: Sample, draws: int | None, partner: Callable[[Any], Sample]
    ) -> Sample: ...


def run_shared(members: Members, run_one: RunOne) -> dict[str, Sample]:
    results, agreed = {}, None
    for name, sample in members.items():
        results[name], moves = _watched(run_one, sample, functools.partial(match, members, name))
        if agreed is not None and moves != agreed:
            return _run_together(members, run_one)
        agreed = moves
    return results


def match(members: Members, name: str, partner: Any) -> Sample:
    """The sample of a partner that a member is mixed with."""
    if getattr(partner, "members", {}).keys() != members.keys():
        raise TargetError(f"its partners must have {len(members)} samples too; got {partner!r:.80}")
    return partner.members[name]


def _run_together(members: Members, run_one: RunOne) -> dict[str, Sample]:
    def pick(name: str, partner: Any) -> Sample:
        sample = match(members, name, partner)
        return sample._with(objects=_all_objects([partner.members[each] for each in members]))

    objects, results = _all_objects(list(members.values())), {}
    for place, (name, sample) in enumerate(members.items()):
        result = run_one(sample._with(objects=objects), None, functools.partial(pick, name))
        results[name] = result._with(objects=_owned(result.objects, place))
    return results


def _all_objects(samples: Sequence[Sample]) -> Objects:
    parts = [
        sample.objects.with_columns(**{OWNER: np.full(len(sample.objects.boxes), place)})
        for place, sample in enumerate(samples)
    ]
    indices = [part.source_index for part in parts if part.source_index is not None]
    mixed = len(indices) == len(parts)
    return Objects.join(parts)._replace(source_index=np.concatenate(indices) if mixed else None)


def _owned(objects: Objects, place: int) -> Objects:
    columns = dict(objects.columns)
    if (owners := columns.pop(OWNER, None)) is None:
        raise TargetError("a step that drops an object's other columns cannot run on a clip")
    return objects._replace(columns=columns).take(np.flatnonzero(owners == place))


def _watched(
    run_one: RunOne, sample: Sample, partner: Callable[[Any], Sample]
) -> tuple[Sample, Sequence[Hashable]]:
    """An operator's result, and how it moved the sample and its partners."""
    inputs = [sample]

    def noted(group: Any) -> Sample:
        inputs.append(partner(group))
        return inputs[-1]

    trail = sample._trail or Trail(sample.size)  # a mixed sample has none of its own
    result = run_one(sample if sample._trail else sample._with(_trail=trail), None, noted)
    if not isinstance(result, Sample):
        raise TargetError(f"a step on a clip's frames must give samples; got {result!r:.80}")
    if result._trail is None:
        return result, [result.size, *_warps(result, {id(each._history) for each in inputs})]
    moves = [
        (m.matrix, m.size, m.grid is None) for m in result._trail.motions[len(trail.motions) :]
    ]
    return result if sample._trail else result._with(_trail=None), moves


def _warps(sample: Sample, starts: set[int]) -> Iterator[Hashable]:
    """The warps and overlays in a history, back to those of the step's inputs."""
    call = sample._history
    while call and id(call) not in starts:
        if call.verb is Sample.warp and call.arguments:
            yield np.asarray(call.arguments[0]).tobytes()
        elif call.verb is Sample.overlay:
            yield len(call.arguments)
            for other in call.arguments:
                yield from _warps(other, starts)
        call = call.earlier
