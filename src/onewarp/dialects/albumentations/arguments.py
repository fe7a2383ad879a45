"""Types of arguments. What a bare number means differs from one range to the next."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

from ...ops.borders import Border
from ...picture import Interpolation
from ...pipeline.arguments import Range, number, one_or, pair, several
from ...pipeline.fields import Converted

# By OpenCV's codes.
FILTERS: tuple[Interpolation, ...] = (
    "nearest", "linear", "cubic", "area", "lanczos", "linear", "nearest",
)  # fmt: skip
BORDERS: tuple[Border, ...] = "fill", "edge", "mirror", "wrap", "mirror101"
NEAREST, AREA = 0, 3


def _range(from_number: Callable[[float], tuple[float, float]]) -> Converted:
    def convert(value: Any) -> tuple[float, ...]:
        one_or(2, number(), "a range")(value)
        return tuple(sorted(value if isinstance(value, tuple) else from_number(value)))

    return Converted(convert)


def _whole(value: Any) -> Any:
    return tuple(map(int, value)) if isinstance(value, tuple) else int(value)


def _odd(sizes: tuple[int, int]) -> tuple[int, ...]:
    return tuple(max(size, 3) | 1 for size in sizes)


def for_each_axis(default: float) -> Converted:
    """A number, a range, or a mapping that has one of those for "x" and for "y"."""

    def convert(value: Any) -> dict[str, tuple[float, float]]:
        axes = value if isinstance(value, Mapping) else {"x": value, "y": value}
        if not axes or axes.keys() - {"x", "y"}:
            raise ValueError('its keys are "x" and "y"')
        spans = (axes.get(axis, default) for axis in "xy")
        ranges = (REPEATED.convert(tuple(s) if isinstance(s, list) else s) for s in spans)
        return dict(zip("xy", ranges, strict=True))

    return Converted(convert)


AROUND_ZERO = _range(lambda value: (-value, value))
FROM_ZERO = _range(lambda value: (0, value))
FROM_ONE = _range(lambda value: (1, value))
REPEATED = _range(lambda value: (value, value))
AROUND_ONE = _range(lambda value: (max(1 - value, 0), 1 + value))
WHOLE = Converted(_whole)

# Each is a pair once it has been checked.
Span = Any
Symmetric = Annotated[Span, AROUND_ZERO]
SymmetricShare = Annotated[Span, AROUND_ZERO, pair(-1, 1)]
FromZero = Annotated[Span, FROM_ZERO, pair(0)]
ShareFromZero = Annotated[Span, FROM_ZERO, pair(0, 1)]
WholeFromZero = Annotated[Span, FROM_ZERO, pair(0), WHOLE]
FromOne = Annotated[Span, FROM_ONE, pair(1)]
WholeFromOne = Annotated[Span, FROM_ONE, pair(1), WHOLE]
Repeated = Annotated[Span, REPEATED]
Factors = Annotated[Span, AROUND_ONE, pair(0)]
KernelSizes = Annotated[Span, _range(lambda size: (3, size)), WHOLE, Converted(_odd)]

Pair = Annotated[tuple[float, float], pair()]
Amounts = Annotated[tuple[float, float], pair(0)]
Shares = Annotated[tuple[float, float], pair(0, 1)]
Counts = Annotated[tuple[int, int], pair(1), WHOLE]
Whole = Annotated[int, number(0), WHOLE]
Side = Annotated[int, number(1), WHOLE]
Sides = Annotated[tuple[int, int], several(2, number(1), "two whole numbers"), WHOLE]
Color = Annotated[Range | tuple[float, ...], one_or(None, number(), "one for each channel")]

Filter = Literal[0, 1, 2, 3, 4, 5, 6]
BorderMode = Literal[0, 1, 2, 3, 4]
AreaFor = Literal[None, "image", "image_mask"]
RotateMethod = Literal["largest_box", "ellipse"]
Remapping = Literal["direct", "mask"]
Position = Literal["center", "top_left", "top_right", "bottom_left", "bottom_right", "random"]
