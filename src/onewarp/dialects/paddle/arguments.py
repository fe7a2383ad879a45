"""Types for the fields of Paddle's operators."""

from collections.abc import Sequence
from typing import Annotated, Any

from ...pipeline.arguments import ABOVE_ZERO, number, several, size
from ..common.geometry import opencv_filter


def _switch(value: Any) -> None:
    if value not in (True, False):
        raise ValueError("it takes true or false")


Switch = Annotated[bool, _switch]
Interp = Annotated[int, opencv_filter]
Whole = Annotated[int, number(0, whole=True)]
Sizes = Annotated[Sequence[Any], several(None, size, "a list of sizes")]
# Paddle draws between two ends in either order.
Span = Annotated[tuple[float, float], several(2, number(), "a range [low, high]")]
PositiveSpan = Annotated[tuple[float, float], several(2, number(ABOVE_ZERO), "a range [low, high]")]
