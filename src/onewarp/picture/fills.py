"""What can fill the part of a frame that no image shows in."""

import functools
import re
from collections.abc import Sequence

# A number or one a channel, in the image's current units; "mean"; a share of white such as
# "114/255", which is the same gray at any depth and after any normalisation; or None for clear.
Fill = float | Sequence[float] | str | None

GRAY = "114/255"


@functools.lru_cache(64)
def read_share(fill: str) -> tuple[float, float]:
    """The two numbers of a share of white."""
    found = re.fullmatch(r"(\d+(?:\.\d*)?) */ *(\d+)", fill)
    if not found or not float(found[2]):
        raise ValueError(
            'a fill is a number, one number a channel, "mean", or a share of white such as '
            f'"114/255"; got {fill!r}'
        )
    return float(found[1]), float(found[2])
