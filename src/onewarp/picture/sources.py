"""What a layer can show."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..geometry.size import Size
from ..io.sources import ByteSource

if TYPE_CHECKING:
    from .picture import Picture


EXACT = 2**24  # whole numbers up to here pass through float32 unchanged


class Bands(NamedTuple):
    """What each pixel of a file holds."""

    channels: int
    dtype: np.dtype
    peak: float | None  # the value of white
    nodata: float | None = None  # the value of pixels that hold no measurement

    def __str__(self) -> str:
        return f"{self.channels} {'band' if self.channels == 1 else 'bands'} of {self.dtype}"


RGB = Bands(3, np.dtype(np.uint8), 255.0)


class Encoded(NamedTuple):
    """An image file. Decoding checks that it has the size and the bands given here."""

    file: ByteSource
    size: Size = (0, 0)
    exif: bool = True  # whether to turn it upright
    tiled: bool = False  # whether many samples show parts of it, so that it is worth keeping
    bands: Bands = RGB
    in_parts: bool = False  # whether a window of it costs only its own blocks

    @property
    def key(self) -> Hashable:
        """Equal for sources that decode to the same pixels."""
        return self.file.key, self.exif

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def path(self) -> str | None:
        return self.file.path


class Pixels(NamedTuple):
    """An HWC array that nobody writes to."""

    array: np.ndarray

    @property
    def size(self) -> Size:
        return self.array.shape[0], self.array.shape[1]


class Flat(NamedTuple):
    """One value a channel, everywhere."""

    color: tuple[float, ...]


class Blend(NamedTuple):
    """A weighted sum of pictures of one size."""

    pictures: tuple["Picture", ...]
    weights: tuple[float, ...]

    @property
    def size(self) -> Size:
        return self.pictures[0].size


class Filtered(NamedTuple):
    """What `function` returns for the rendered HWC arrays of `pictures`, which may be none.

    Without a function it is the one picture itself, rendered at its own size first.
    """

    function: Callable[..., np.ndarray] | None
    pictures: tuple["Picture", ...]
    size: Size
    channels: int
    dtype: np.dtype  # the result is rounded to this


Source = Encoded | Pixels | Flat | Blend | Filtered
