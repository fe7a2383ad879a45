"""`Operator`, the base class of every step."""

import dataclasses
import sys
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar

from ..sample import Sample
from ..sample.group import Group, Item
from . import registry
from .arguments import Fraction
from .fields import check_fields, resolve_annotations
from .runner import Rng, SomeItem, with_steps


def _epochs(value: Any) -> None:
    if not isinstance(value, range):
        raise ValueError("it takes a range, such as range(290)")


Epochs = Annotated[range | None, _epochs]


@dataclass(frozen=True)
class Operator:
    """One step. Subclass it as a frozen dataclass, and write `apply`.

    It runs with probability `p`, in the `epochs` given (by default, all).
    """

    _: KW_ONLY
    p: Fraction = 1.0
    epochs: Epochs = None

    # What `apply` is given. A step for a `Sample` runs on each member of a group.
    takes: ClassVar[type] = Sample
    # A step that only runs others is given groups whole, if their `draws` are among these.
    hands_on: ClassVar[tuple[str, ...]] = ()
    # Whether it is among a result's `steps` even when it drew nothing.
    listed: ClassVar[bool] = True

    def apply(self, sample: Any, rng: Rng) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method apply(self, sample, rng)")

    def skip(self, sample: Any) -> Any:
        """What comes out when `p` or `epochs` say no."""
        return sample

    def children(self) -> list["Operator"]:
        """The operators among its arguments."""
        found = []
        for value in vars(self).values():
            if isinstance(value, Mapping):
                value = tuple(value.values())
            members = value if isinstance(value, tuple | list) else [value]
            found += [member for member in members if isinstance(member, Operator)]
        return found

    def takes_whole(self, kind: type[Group]) -> bool:
        """Whether it, or a step inside it, works on such a group rather than on its members."""
        return issubclass(kind, self.takes) or any(op.takes_whole(kind) for op in self.children())

    def __call__(
        self,
        sample: SomeItem,
        seed: int | None = None,
        epoch: int = 0,
        pool: Sequence[Item] | None = None,
        *,
        position: int = 0,
        batch: int | None = None,
    ) -> SomeItem:
        """Plan the result. With no `seed` the draws are fresh: they follow PyTorch's generator if
        the program has imported `torch`, and else Python's `random`.

        `pool` is where mixing steps find partners. Samples with one `batch` number share the draws
        that are made once a batch.
        """
        if not isinstance(sample, Item):
            raise TypeError(
                f"call it as pipe(Sample(image, boxes=...)); got {type(sample).__name__}"
            )
        rng = Rng.start(seed, epoch, position, batch, pool)
        return with_steps(rng.run(self, sample._begun()), rng.log)

    def __post_init__(self) -> None:
        check_fields(self)

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults, `p` and `epochs` last."""
        fields = sorted(dataclasses.fields(self), key=lambda field: field.name in ("p", "epochs"))
        values = {
            field.name: (getattr(self, field.name), field.default) for field in fields if field.init
        }
        return {
            name: value for name, (value, default) in values.items() if repr(value) != repr(default)
        }

    def as_steps(self) -> Sequence["Operator"]:
        """What stands for it in a pipeline file's list of steps."""
        return [self]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        scope = sys._getframe(1)
        while scope.f_back and scope.f_code.co_name in ("__init_subclass__", "__new__"):
            scope = scope.f_back
        resolve_annotations(cls, {**scope.f_globals, **scope.f_locals})
        registry.add(cls)
        # Otherwise @dataclass would write one that lists every default.
        if "__repr__" not in cls.__dict__:
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        shown = [_show(name, value) for name, value in self.arguments().items()]
        return f"{type(self).__name__}({', '.join(shown)})"


def _show(name: str, value: Any) -> str:
    if isinstance(value, tuple) and value and isinstance(value[0], Operator):
        lines = textwrap.indent("".join(f"{op!r},\n" for op in value), "    ")
        return f"{name}=[\n{lines}]".removeprefix("ops=")
    return f"{name}={value!r}"
