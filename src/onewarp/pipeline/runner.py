"""Running operators: `p` and `epochs`, partners, the members of a group, and the log.

A draw depends on the seed, the epoch, the position and the step, and on nothing else.
"""

import functools
import operator
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from ..errors import TargetError
from ..geometry.records import record
from ..sample import Sample
from ..sample.group import Group, Item
from ..sample.state import Step
from .generator import GOLDEN, MASK, Generator, make_key, scramble
from .seeds import fresh_seed

SomeItem = TypeVar("SomeItem", bound=Item)


class Runnable(Protocol):
    """What the runner asks of an `Operator`, which explains each part."""

    @property
    def takes(self) -> type: ...
    @property
    def hands_on(self) -> tuple[str, ...]: ...
    @property
    def listed(self) -> bool: ...
    @property
    def p(self) -> float: ...
    @property
    def epochs(self) -> range | None: ...
    def apply(self, sample: Any, rng: "Rng") -> Any: ...
    def skip(self, sample: Any) -> Any: ...
    def takes_whole(self, kind: type[Group]) -> bool: ...


# The steps that ran before one, last first: (those before it, the operator, its key).
Earlier = tuple[Any, Runnable, int] | None


class Member(NamedTuple):
    """How a step on one sample of a group finds its partners."""

    pick: Callable[[Any], Sample]  # from a partner, which is a whole group
    partners: dict[int, Item]  # by their keys; the group's samples share it
    shared: bool  # whether they share their draws too


class Run(NamedTuple):
    """What all the steps of one sample share."""

    key: int
    epoch_key: int
    epoch: int
    position: int
    batch: int | None
    pool: Sequence[Any] | None
    log: list[Step]
    member: Member | None = None

    @staticmethod
    def start(
        seed: int | None, epoch: int, position: int, batch: int | None, pool: Sequence[Any] | None
    ) -> "Run":
        epoch = operator.index(epoch)
        if seed is not None:
            epoch_key = _epoch_key(operator.index(seed), epoch)
            key = make_key(epoch_key, position)
        else:
            key = fresh_seed()
            # Calls that name one batch must agree on its draws, so those cannot be fresh.
            epoch_key = key if batch is None else _epoch_key(0, epoch)
        return record(Run, (key, epoch_key, epoch, position, batch, pool, [], None))


@functools.lru_cache(4096)
def _inner_key(step: int, place: int) -> int:
    return scramble(step + GOLDEN * place & MASK)


_epoch_key = functools.lru_cache(16)(make_key)


class Rng(Generator):
    """What a step is given: a generator of its own, and the run that it is part of."""

    __slots__ = ("_children", "_earlier", "_run", "_step")

    def __init__(self, run: Run, step: int = 0, earlier: Earlier = None) -> None:
        self._run, self._step, self._earlier, self._children = run, step, earlier, 0
        self._state, self.draws = run.key ^ step, []  # as `Generator` does, without a call

    @classmethod
    def start(
        cls,
        seed: int | None,
        epoch: int,
        position: int,
        batch: int | None,
        pool: Sequence[Any] | None,
    ) -> "Rng":
        return cls(Run.start(seed, epoch, position, batch, pool))

    @property
    def epoch(self) -> int:
        return self._run.epoch

    @property
    def position(self) -> int:
        """The sample's place in its epoch."""
        return self._run.position

    @property
    def in_batch(self) -> bool:
        """Whether the result is to become part of a batch, as in a loader."""
        return self._run.batch is not None

    @property
    def pool(self) -> Sequence[Any] | None:
        return self._run.pool

    @property
    def log(self) -> tuple[Step, ...]:
        return tuple(self._run.log)

    def per_batch(self) -> "Rng":
        """A generator that gives this step the same draws for every sample of the batch."""
        run = self._run
        key = make_key(run.epoch_key, -1, run.position if run.batch is None else run.batch)
        shared = Rng(run._replace(key=key), self._step, self._earlier)
        shared.draws = self.draws
        return shared

    @property
    def in_clip(self) -> bool:
        """Whether other frames get these same draws."""
        return self._run.member is not None and self._run.member.shared

    def per_object(self, sample: Sample) -> list["Rng"]:
        """A generator for each object. In a clip, one track has the same draws in every frame."""
        count = len(sample.objects.boxes)
        if not self.in_clip:
            return [self] * count
        ids, generators = sample.objects.columns.get("track_ids"), []
        for row, id in enumerate([-1] * count if ids is None else ids.tolist()):
            name = f"row {row}" if id in (-1, "") else str(id)
            key = make_key(self._run.key, -2, zlib.crc32(ascii(name).encode()))
            generators.append(Rng(self._run._replace(key=key), self._step, self._earlier))
            generators[-1].draws = self.draws
        return generators

    def partner(self, ops: Sequence[Runnable] | None = None) -> Sample:
        """A sample from the pool, put through the earlier steps, or else through `ops`, with
        draws of its own."""
        run = self._run
        if run.pool is None or not len(run.pool):
            raise TargetError(
                "it mixes samples, so it needs others: pass pool=dataset, or use a Loader"
            )
        place, key, member = self.integers(len(run.pool)), self._next(), run.member
        if member and key in member.partners:
            return member.pick(member.partners[key])
        own = Run(key, run.epoch_key, run.epoch, run.position, run.batch, run.pool, [])
        if ops is None:
            partner = _again(own, self._earlier, run.pool[place])
        else:
            partner = Rng(own, self._step).chain(ops, run.pool[place])
        if member:
            member.partners[key] = partner
            return member.pick(partner)
        return partner

    def run(self, op: Runnable, sample: SomeItem) -> SomeItem:
        """Run an operator inside this one, with fresh draws, its `p` and its `epochs`."""
        return self.child(self._earlier)._apply(op, sample)

    def apart(
        self, op: Runnable, sample: SomeItem, attempt: int | None = None
    ) -> tuple[SomeItem, list[Step]]:
        """As `run`, but its steps are returned, and are listed only if they are `adopt`ed. Every
        `attempt` has its own draws, except for those that are made once a batch."""
        run, step = self._run._replace(log=[]), self._step
        if attempt is None:
            step = self.child()._step
        else:
            run, step = run._replace(key=make_key(run.key, -3, attempt)), _inner_key(step, 0)
        return Rng(run, step, self._earlier)._apply(op, sample), run.log

    def adopt(self, steps: Sequence[Step]) -> None:
        self._run.log.extend(steps)

    def chain(
        self, ops: Sequence[Runnable], sample: SomeItem, stages: list[SomeItem] | None = None
    ) -> SomeItem:
        """Run operators in turn. A partner drawn by one passes through those before it.
        `stages` gets the sample after each."""
        earlier = self._earlier
        for op in ops:
            rng = self.child(earlier)
            sample, earlier = rng._apply(op, sample), (earlier, op, rng._step)
            if stages is not None:
                stages.append(sample)
        return sample

    def child(self, earlier: Earlier = None) -> "Rng":
        """The generator of the next step inside this one."""
        self._children += 1
        return Rng(self._run, _inner_key(self._step, self._children), earlier)

    def skips(self, op: Runnable) -> bool:
        if op.epochs is not None and self._run.epoch not in op.epochs:
            return True
        return op.p < 1.0 and self._next() >= op.p * 2**63

    def _apply(self, op: Runnable, item: Any) -> Any:
        name = type(op).__name__
        if not isinstance(item, op.takes):
            if op.takes is not Sample or not isinstance(item, Group):
                raise TargetError(f"{name} takes a {op.takes.__name__}; got {item!r:.80}")
            if item.draws not in op.hands_on and not op.takes_whole(type(item)):
                return self._each_member(op, item)
        if (op.p < 1.0 or op.epochs is not None) and self.skips(op):
            return op.skip(item)
        if listed := op.listed:
            self._run.log.append(record(Step, (name, self.draws)))
        try:
            result = op.apply(item, self)
        except TargetError as error:
            if error.step is None:
                where = f" on {item.path}" if item.path else ""
                error.step, error.args = name, (f"{name} cannot run{where}: {error}",)
            raise
        if result is None:
            raise TypeError(f"{name}.apply returned None; it must return the new sample")
        if not listed and self.draws:
            self._run.log.append(Step(name, self.draws))
        return result

    def _each_member(self, op: Runnable, group: Group) -> Group:
        """Members with draws of their own have their own `p` too, but share the batch's draws."""
        partners: dict[int, Item] = {}
        outer, shared_log = self._run.member, list[Step]()

        def run_one(sample: Sample, draws: int | None, partner: Callable[[Any], Sample]) -> Sample:
            pick = partner if outer is None else lambda whole: partner(outer.pick(whole))
            run = self._run._replace(member=Member(pick, partners, draws is None))
            if draws is None:
                shared_log.clear()  # the same draws are listed once
                run = run._replace(log=shared_log)
            else:
                run = run._replace(key=make_key(run.key, draws))
            return Rng(run, self._step, self._earlier)._apply(op, sample)

        result = group.run(run_one)
        self.adopt(shared_log)
        return result


def chain_each(
    ops: Sequence[Runnable], items: list[Any], runs: Sequence[Run], at: Callable[[int], None]
) -> None:
    """Put each of the `items` through a pipeline's steps, with the draws that calling it makes.

    Each step runs on all of them before the next, while its code is in the processor's caches.
    """
    pipeline = _inner_key(0, 1)
    earlier: Earlier = None
    for number, op in enumerate(ops, 1):
        step = _inner_key(pipeline, number)
        for place, run in enumerate(runs):
            at(place)
            items[place] = Rng(run, step, earlier)._apply(op, items[place])
        earlier = earlier, op, step


def with_steps(result: Any, steps: Sequence[Step]) -> Any:
    """A dialect's last step may give the model's arrays, which have no `steps`."""
    return result._with(steps=tuple(steps)) if isinstance(result, Item) else result


def _again(run: Run, earlier: Earlier, item: Any) -> Any:
    """Put a partner through the earlier steps."""
    steps = []
    while earlier:
        steps.append(earlier)
        earlier = earlier[0]
    for before, op, step in reversed(steps):
        item = Rng(run, step, before)._apply(op, item)
    return item
