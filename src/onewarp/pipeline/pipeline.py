"""`Pipeline`, and the type of a field that holds operators."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeGuard

from ..io.writing import replacing
from ..sample import Sample
from ..sample.group import Item
from .fields import Converted
from .files import to_yaml
from .foreign import PixelTransform, library_of
from .operator import Operator
from .runner import Rng, Run, SomeItem, chain_each, with_steps


def _as_operators(steps: Any) -> tuple[Operator, ...]:
    """Other libraries' pixel transforms can stand among our operators."""
    if not isinstance(steps, Iterable):
        raise ValueError("it takes operators; put them in a list")
    ops = tuple(PixelTransform(step) if library_of(step) else step for step in steps)
    for op in ops:
        if not isinstance(op, Operator):
            hint = "; call the class, or wrap a function of pixels in PixelTransform"
            raise ValueError(f"it takes operators{hint if callable(op) else ''}")
    return ops


Operators = Annotated[Sequence[Operator], Converted(_as_operators)]
OptionalOperators = Annotated[Sequence[Operator] | None, Converted(_as_operators)]


@dataclass(frozen=True)
class Pipeline(Operator):
    """Operators that run in turn. It is itself an operator."""

    ops: Operators

    hands_on = "own", "shared"
    listed = False

    def apply(self, sample: SomeItem, rng: Rng) -> SomeItem:
        return rng.chain(self.ops, sample)

    def stages(
        self,
        sample: SomeItem,
        seed: int | None = None,
        epoch: int = 0,
        pool: Sequence[Item] | None = None,
        *,
        position: int = 0,
        batch: int | None = None,
    ) -> list[tuple[Operator, SomeItem]]:
        """Each step and the sample after it, with the draws that calling the pipeline makes."""
        rng = Rng.start(seed, epoch, position, batch, pool).child()
        samples: list[Any] = []
        if not rng.skips(self):
            rng.chain(self.ops, sample._begun(), samples)
        return list(zip(self.ops, samples, strict=False))

    def as_steps(self) -> Sequence[Operator]:
        return self.ops if _is_plain(self) else [self]

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a YAML file that `load_config(path).pipeline` reads back."""
        text = to_yaml({"train": {"pipeline": self}})
        if not overwrite and os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, "Pass overwrite=True to replace", os.fspath(path))
        with replacing(path) as file:
            file.write(text.encode())

    def __iter__(self) -> Iterator[Operator]:
        return iter(self.ops)


def plan_batch(
    pipe: Operator,
    items: Sequence[Any],
    seed: int,
    epoch: int,
    pool: Sequence[Item],
    position: int,
    at: Callable[[int], None],
) -> list[Any]:
    """What calling `pipe` gives for the items of a batch that starts at `position`, sooner.
    `at` hears the place of the item in hand."""
    if not (_is_plain(pipe) and all(isinstance(item, Item) for item in items)):
        results = []
        for place, item in enumerate(items):
            at(place)
            results.append(pipe(item, seed, epoch, pool, position=position + place, batch=position))
        return results
    runs = [Run.start(seed, epoch, position + place, position, pool) for place in range(len(items))]
    results = [item._begun() for item in items]
    chain_each(pipe.ops, results, runs, at)
    for result in results:
        if isinstance(result, Sample):
            result.objects  # noqa: B018 - this moves them, for one sample after another too
    return [with_steps(result, run.log) for result, run in zip(results, runs, strict=True)]


def _is_plain(op: Operator) -> TypeGuard[Pipeline]:
    """Whether it does nothing but run its steps."""
    return type(op) is Pipeline and op.p == 1 and op.epochs is None
