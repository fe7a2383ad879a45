"""`Operator` and `Pipeline`."""

import dataclasses
import os
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Annotated, Any, ClassVar, Literal, get_args, get_origin

import numpy as np

from ..sample import Sample
from .arguments import Fraction
from .rng import Rng


def _epochs(value: Any) -> None:
    if not isinstance(value, range):
        raise ValueError("it takes a range, such as range(290)")


@dataclass(frozen=True)
class Operator:
    """One step. Subclass it as a frozen dataclass, and write `apply`.

    It runs with probability `p`, in the `epochs` given (by default, all).
    """

    _: KW_ONLY
    p: Fraction = 1.0
    epochs: Annotated[range | None, _epochs] = None

    takes_samples: ClassVar[bool] = True

    def apply(self, sample: Any, rng: Rng) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a method apply(self, sample, rng)")

    def skip(self, sample: Sample) -> Sample:
        """What comes out when `p` or `epochs` say no."""
        return sample

    def lazily(self) -> "Operator":
        """What a loader runs in its place, if it draws its sample into arrays by itself."""
        return self

    def takes_scenes(self) -> bool:
        """Whether it is given a whole scene, rather than each of its cameras."""
        return any(op.takes_scenes() for op in getattr(self, "ops", ()))

    def __call__(
        self,
        sample: Any,
        seed: int = 0,
        epoch: int = 0,
        pool: Sequence[Any] | None = None,
        *,
        position: int = 0,
        batch: int | None = None,
    ) -> Any:
        """Plan the result. `pool` is where mixing steps find partners. Samples with one `batch`
        number share the draws that are made once a batch."""
        if not hasattr(sample, "_begun"):
            raise TypeError(
                f"call it as pipe(Sample(image, boxes=...)); got {type(sample).__name__}"
            )
        rng = Rng.start(seed, epoch, position, batch, pool)
        result = rng.run(self, sample._begun())
        return result._with(steps=rng.log) if hasattr(result, "_begun") else result

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            if get_origin(field.type) in (Annotated, Literal):
                value = getattr(self, field.name)
                value = _steps(value) if _operators in get_args(field.type) else _frozen(value)
                object.__setattr__(self, field.name, value)
                if value is not None or field.default is not None:
                    self._check(field, value)

    def _check(self, field: dataclasses.Field[Any], value: Any) -> None:
        choices = get_args(field.type)
        try:
            if get_origin(field.type) is Annotated:
                for check in filter(callable, choices[1:]):
                    check(value)
            elif value not in choices:
                raise ValueError(f"it is one of {choices}")
        except ValueError as error:
            raise ValueError(f"{type(self).__name__}({field.name}={value!r}): {error}") from None

    def arguments(self) -> dict[str, Any]:
        """The arguments that differ from their defaults, `p` and `epochs` last."""
        fields = sorted(dataclasses.fields(self), key=lambda field: field.name in ("p", "epochs"))
        values = {
            field.name: (getattr(self, field.name), field.default) for field in fields if field.init
        }
        return {
            name: value for name, (value, default) in values.items() if repr(value) != repr(default)
        }

    def __init_subclass__(cls) -> None:
        # Otherwise @dataclass would write one that lists every default.
        if "__repr__" not in cls.__dict__:
            cls.__repr__ = cls.__repr__  # type: ignore[method-assign]

    def __repr__(self) -> str:
        shown = [_show(name, value) for name, value in self.arguments().items()]
        return f"{type(self).__name__}({', '.join(shown)})"


def _operators(value: Any) -> None:
    for op in value if isinstance(value, tuple) else [None]:
        if not isinstance(op, Operator):
            hint = (
                "call the class, or wrap a function of pixels in PixelTransform"
                if callable(op)
                else "put them in a list"
            )
            raise ValueError(f"it takes operators; {hint}")


Operators = Annotated[Sequence[Operator], _operators]
OptionalOperators = Annotated[Sequence[Operator] | None, _operators]


@dataclass(frozen=True)
class Pipeline(Operator):
    """Operators that run in turn. It is itself an operator."""

    ops: Operators

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return rng.chain(self.ops, sample)

    def lazily(self) -> "Pipeline":
        ops = tuple(op.lazily() for op in self.ops)
        same = all(op is old for op, old in zip(ops, self.ops, strict=True))
        return self if same else dataclasses.replace(self, ops=ops)

    def stages(
        self,
        sample: Any,
        seed: int = 0,
        epoch: int = 0,
        pool: Sequence[Any] | None = None,
        *,
        position: int = 0,
        batch: int | None = None,
    ) -> list[tuple[Operator, Any]]:
        """Each step and the sample after it, with the draws that calling the pipeline makes."""
        rng = Rng.start(seed, epoch, position, batch, pool).child()
        samples: list[Any] = []
        if not rng.skips(self):
            rng.chain(self.ops, sample._begun(), samples)
        return list(zip(self.ops, samples, strict=False))

    def save(self, path: str | os.PathLike[str], overwrite: bool = False) -> None:
        """Write a YAML file that `load_config(path).pipeline` reads back."""
        from .files import to_yaml

        text = to_yaml({"train": {"pipeline": self}})
        with open(path, "w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)

    def __iter__(self) -> Iterator[Operator]:
        return iter(self.ops)


def _steps(ops: Any) -> Any:
    """Other libraries' pixel transforms can stand among our operators."""
    from .foreign import PixelTransform, library_of

    if not isinstance(ops, Iterable):
        return ops
    return tuple(PixelTransform(op) if library_of(op) else op for op in ops)


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


def _show(name: str, value: Any) -> str:
    if isinstance(value, tuple) and value and isinstance(value[0], Operator):
        lines = textwrap.indent("".join(f"{op!r},\n" for op in value), "    ")
        return f"{name}=[\n{lines}]".removeprefix("ops=")
    return f"{name}={value!r}"
