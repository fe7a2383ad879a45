"""MindSpore's enums, shorthands and other spellings."""

import inspect
import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from ...errors import nearest
from ...geometry.size import MAX_SIDE, as_size
from ...ops import Operator
from ...picture import Interpolation
from ...pipeline.arguments import number, one_or, several, size
from ..steps import Factory

Inter = Literal["NEAREST", "LINEAR", "CUBIC", "AREA", "PILCUBIC"]
WarpInter = Literal["NEAREST", "LINEAR", "CUBIC", "AREA"]
Border = Literal["CONSTANT", "EDGE", "REFLECT", "SYMMETRIC"]

FILTERS: dict[str, Interpolation] = {
    "NEAREST": "nearest",
    "LINEAR": "linear",
    "CUBIC": "cubic",
    "AREA": "area",
    "PILCUBIC": "antialias-cubic",
}
# The members of each argument's enum, in the order of their values in Python.
ENUMS = {
    "interpolation": ("NEAREST", "ANTIALIAS", "LINEAR", "CUBIC", "AREA", "PILCUBIC"),
    "resample": ("NEAREST", "ANTIALIAS", "LINEAR", "CUBIC", "AREA", "PILCUBIC"),
    "padding_mode": ("CONSTANT", "EDGE", "REFLECT", "SYMMETRIC"),
    "image_batch_format": ("NHWC", "NCHW"),
}
CPP_FILTERS = ("LINEAR", "NEAREST", "CUBIC", "AREA", "PILCUBIC")
# Other spellings, from C++ and from serialized pipelines.
SPELLINGS = {
    "translate": ("translate_range",),
    "scale": ("scale_range",),
    "shear": ("shear_ranges",),
    "resample": ("interpolation", "interpolation_mode"),
    "bits": ("bit_range",),
    "degrees": ("degree",),
    "orientation": ("angle_id",),
}
SYNONYMS = {
    "BILINEAR": "LINEAR",
    "BICUBIC": "CUBIC",
    "NEARESTNEIGHBOUR": "NEAREST",
    "CUBICPIL": "PILCUBIC",
}


def respelled(factory: Factory) -> Factory:
    """Take other spellings of the arguments, enums in any form, and the choice of a device."""
    signature = inspect.signature(factory)
    others = {
        other: name
        for name in signature.parameters.keys() & SPELLINGS.keys()
        for other in SPELLINGS[name]
    }

    def make(**given: Any) -> Operator | None:
        given.pop("device_target", None)
        named = {}
        for spelling, value in given.items():
            name = others.get(spelling, spelling)
            if name in named:
                raise ValueError(f"it has {name} twice, in two spellings")
            if name == "fill_value":
                value = unwrapped(value)
            elif name == "resample" and spelling != name:
                value = cpp_filter(value)
            named[name] = value
        for missing in signature.parameters.keys() - named.keys():
            if signature.parameters[missing].default is signature.empty:
                raise ValueError(f"it needs the argument {missing!r}")
        return factory(**{n: member(n, v) if n in ENUMS else v for n, v in named.items()})

    extra = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
        for name in (*others, "device_target")
    ]
    make.__signature__ = signature.replace(  # type: ignore[attr-defined]
        parameters=[*signature.parameters.values(), *extra]
    )
    return make


def member(argument: str, value: Any) -> str:
    """The name of an enum's member, given as itself, by its name or by its value in Python."""
    members = ENUMS[argument]
    if isinstance(value, int) and 0 <= value < len(members):
        return members[value]
    name = member_name(value)
    name = SYNONYMS.get(name, name)
    if name not in members:
        raise ValueError(f"{argument} cannot be {value!r}; {nearest(name, members)}")
    return name


def member_name(value: Any) -> str:
    """In capitals, without its enum's name and without C++'s `k`."""
    name = re.split("[.:]", str(getattr(value, "name", value)))[-1]
    return re.sub("^k", "", name).upper()


def cpp_filter(value: Any) -> Any:
    """A filter's name for its number in C++, which serialized pipelines use too."""
    return CPP_FILTERS[value] if type(value) is int and 0 <= value < len(CPP_FILTERS) else value


def unwrapped(value: Any) -> Any:
    """The number in one of C++'s vectors of one."""
    return value[0] if isinstance(value, list | tuple) and len(value) == 1 else value


def height_and_width(size: Any) -> tuple[int, int]:
    return as_size(unwrapped(size))


def sides(padding: Any) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, from one, two or four numbers."""
    values = padding if isinstance(padding, tuple) else (padding or 0,)
    return values * (4 // len(values))


def _padding(value: Any) -> None:
    one_or(None, number(0, MAX_SIDE, whole=True), "two or four")(value)
    if isinstance(value, tuple) and len(value) not in (1, 2, 4):
        raise ValueError("it takes one, two or four numbers")


Size = Annotated[Any, lambda value: size(unwrapped(value))]
Padding = Annotated[Any, _padding]
Fill = Annotated[Any, one_or(3, number(0, 255), "(R, G, B)")]
Point = Annotated[Sequence[float], several(2, number(), "two numbers")]
