"""MindSpore's enums and shorthands."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from ...errors import nearest
from ...geometry.size import MAX_SIDE
from ...picture import Interpolation
from ...pipeline.arguments import number, one_or, several, size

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


def member(argument: str, value: Any) -> str:
    """The name of an enum's member, given as itself, by its name or by its value."""
    members = ENUMS[argument]
    if isinstance(value, int) and 0 <= value < len(members):
        return members[value]
    name = str(getattr(value, "name", value)).upper().rpartition(".")[2].removeprefix("BI")
    if name not in members:
        raise ValueError(f"{argument} cannot be {value!r}; {nearest(name, members)}")
    return name


def one_size(value: Any) -> Any:
    """A list of one number is that number."""
    return value[0] if isinstance(value, tuple) and len(value) == 1 else value


def sides(padding: Any) -> tuple[int, int, int, int]:
    """Left, top, right and bottom, from one, two or four numbers."""
    values = padding if isinstance(padding, tuple) else (padding or 0,)
    return values * (4 // len(values))


def _padding(value: Any) -> None:
    one_or(None, number(0, MAX_SIDE, whole=True), "two or four")(value)
    if isinstance(value, tuple) and len(value) not in (1, 2, 4):
        raise ValueError("it takes one, two or four numbers")


Size = Annotated[Any, lambda value: size(one_size(value))]
Padding = Annotated[Any, _padding]
Fill = Annotated[Any, one_or(3, number(0, 255), "(R, G, B)")]
Point = Annotated[Sequence[float], several(2, number(), "two numbers")]
