"""Chance. A draw depends on the seed, the epoch, the position and the step, and on nothing else."""

import functools
import math
import operator
import random
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from ..errors import TargetError
from ..lidar.scene import Scene
from ..sample import Sample
from ..sample.state import Step

if TYPE_CHECKING:
    from .operator import Operator

Item = TypeVar("Item")
MASK, GOLDEN = 2**64 - 1, 0x9E3779B97F4A7C15
# The steps that ran before one, last first: (those before it, the operator, its key).
Earlier = tuple[Any, "Operator", int] | None


def scramble(value: int) -> int:
    """SplitMix64's output function: a NumPy generator takes fifty times as long to make."""
    value = (value ^ value >> 30) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ value >> 27) * 0x94D049BB133111EB & MASK
    return value ^ value >> 31


def make_key(*parts: int) -> int:
    key = 0
    for part in parts:
        key = scramble(key + GOLDEN + operator.index(part) & MASK)
    return key


@functools.lru_cache(4096)
def _inner_key(step: int, place: int) -> int:
    return scramble(step + GOLDEN * place & MASK)


_epoch_key = functools.lru_cache(16)(make_key)


class Run(NamedTuple):
    """What all the steps of one sample share."""

    key: int
    batch: tuple[int, int]  # the keys of the epoch and of the batch in it
    epoch: int
    position: int
    pool: Sequence[Any] | None
    log: list[Step]


class Rng:
    """One step's generator. Its methods follow NumPy's, and it passes others on to NumPy."""

    __slots__ = ("_children", "_earlier", "_run", "_state", "_step", "draws")

    def __init__(self, run: Run, step: int = 0, earlier: Earlier = None) -> None:
        self._run, self._step, self._earlier = run, step, earlier
        self._state, self._children = run.key ^ step, 0
        self.draws: list[Any] = []

    @classmethod
    def start(
        cls, seed: int, epoch: int, position: int, batch: int | None, pool: Sequence[Any] | None
    ) -> "Rng":
        key = _epoch_key(operator.index(seed), operator.index(epoch))
        shared = key, position if batch is None else batch
        return cls(Run(make_key(key, position), shared, epoch, position, pool, []))

    @property
    def epoch(self) -> int:
        return self._run.epoch

    @property
    def position(self) -> int:
        """The sample's place in its epoch."""
        return self._run.position

    @property
    def pool(self) -> Sequence[Any] | None:
        return self._run.pool

    @property
    def log(self) -> tuple[Step, ...]:
        return tuple(self._run.log)

    def per_batch(self) -> "Rng":
        """A generator that gives this step the same draws for every sample of the batch."""
        epoch, batch = self._run.batch
        shared = Rng(self._run._replace(key=make_key(epoch, -1, batch)), self._step, self._earlier)
        shared.draws = self.draws
        return shared

    def bits(self) -> int:
        """63 random bits, such as a seed for a kernel. They are not listed among the draws."""
        self._state = state = self._state + GOLDEN & MASK
        return scramble(state) >> 1

    def random(self, size: Any = None) -> Any:
        return self.uniform(0.0, 1.0, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        share = (self.bits() >> 10) * 2**-53 if size is None else self.numpy().random(size)
        return self.note(low + (high - low) * share)

    def integers(
        self, low: int, high: int | None = None, size: Any = None, endpoint: bool = False
    ) -> Any:
        if size is not None:
            return self.note(self.numpy().integers(low, high, size, endpoint=endpoint))
        low, high = (0, int(low)) if high is None else (int(low), int(high))
        if high + endpoint <= low:
            raise ValueError(f"there is no whole number to draw from {low} to {high}")
        return self.note(low + (self.bits() * (high + endpoint - low) >> 63))

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        if size is not None:
            return self.note(self.numpy().normal(loc, scale, size))
        radius = math.sqrt(-2 * math.log((self.bits() + 1) * 2**-63))
        return self.note(loc + scale * radius * math.cos(self.bits() * 2**-62 * math.pi))

    def beta(self, a: float, b: float) -> float:
        return self.note(random.Random(self.bits()).betavariate(a, b))

    def chance(self, p: float) -> bool:
        return self.note(self.bits() < p * 2**63)

    def choice(self, options: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        """One of a sequence of anything; with further arguments, NumPy's."""
        if size is not None or isinstance(options, int):
            return self.note(self.numpy().choice(options, size, replace, p))
        if p is None:
            return options[self.integers(len(options))]
        return options[int(np.searchsorted(np.cumsum(p), self.uniform(0, sum(p)), "right"))]

    def permutation(self, items: Any) -> Any:
        """A shuffled list of `range(items)`, or of a sequence."""
        count = items if isinstance(items, int) else len(items)
        if count > 32:
            order = self.numpy().permutation(count).tolist()
        else:
            order = sorted(range(count), key=lambda _: self.bits())
        self.note(order)
        return order if isinstance(items, int) else [items[place] for place in order]

    def draw(self, value: Any) -> Any:
        """A drawn argument: a number is a constant, and a pair a uniform range."""
        return self.uniform(*value) if isinstance(value, tuple) else value

    def draw_whole(self, value: int | tuple[int, int]) -> int:
        """The same for whole numbers, with both ends included."""
        return self.integers(*value, endpoint=True) if isinstance(value, tuple) else value

    def numpy(self) -> np.random.Generator:
        return np.random.default_rng(self.bits())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.numpy(), name)

    def note(self, value: Item) -> Item:
        """List a value among the step's draws."""
        self.draws.append(value)
        return value

    def partner(self, ops: Sequence["Operator"] | None = None) -> Sample:
        """A sample from the pool, put through the earlier steps, or else through `ops`, with
        draws of its own."""
        run = self._run
        if run.pool is None or not len(run.pool):
            raise TargetError(
                "it mixes samples, so it needs others: pass pool=dataset, or use a Loader"
            )
        sample = run.pool[self.integers(len(run.pool))]
        own = Run(self.bits(), *run[1:5], [])
        return (
            _again(own, self._earlier, sample)
            if ops is None
            else Rng(own, self._step).chain(ops, sample)
        )

    def run(self, op: "Operator", sample: Any) -> Any:
        """Run an operator inside this one, with fresh draws, its `p` and its `epochs`."""
        return self.child(self._earlier)._apply(op, sample)

    def chain(self, ops: Sequence["Operator"], sample: Any, stages: list[Any] | None = None) -> Any:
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

    def skips(self, op: "Operator") -> bool:
        if op.epochs is not None and self._run.epoch not in op.epochs:
            return True
        return op.p < 1.0 and self.bits() >= op.p * 2**63

    def _apply(self, op: "Operator", sample: Any) -> Any:
        if isinstance(sample, Scene) or not op.takes_samples:
            if not isinstance(sample, Scene):
                raise TargetError(f"{type(op).__name__} takes a Scene; got {sample!r:.80}")
            if not (op.takes_scenes() or type(op).__name__ == "Pipeline"):
                return self._each_camera(op, sample)
        if self.skips(op):
            return op.skip(sample)
        name = type(op).__name__
        if name != "Pipeline":
            self._run.log.append(Step(name, self.draws))
        try:
            result = op.apply(sample, self)
        except TargetError as error:
            if error.step is None:
                where = f" on {path}" if (path := getattr(sample, "path", None)) else ""
                error.step, error.args = name, (f"{name} cannot run{where}: {error}",)
            raise
        if result is None:
            raise TypeError(f"{name}.apply returned None; it must return the new sample")
        return result

    def _each_camera(self, op: "Operator", scene: Scene) -> Scene:
        """Each has draws of its own, `p` included, but shares those made once a batch."""
        cameras = {}
        for place, (name, camera) in enumerate(scene.cameras.items()):
            run = self._run._replace(key=make_key(self._run.key, place), pool=_NoPartners())
            cameras[name] = Rng(run, self._step)._apply(op, camera)
        return scene._with(members=cameras)


class _NoPartners(list[Any]):
    def __len__(self) -> int:
        raise TargetError("no `projection` stays true after mixing; leave it out for cameras")


def _again(run: Run, earlier: Earlier, sample: Any) -> Any:
    steps = []
    while earlier:
        steps.append(earlier)
        earlier = earlier[0]
    for before, op, step in reversed(steps):
        sample = Rng(run, step, before)._apply(op, sample)
    return sample
