"""What a layer can show."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..geometry.size import Size

if TYPE_CHECKING:
    from .picture import Picture


class Encoded(NamedTuple):
    """An image file, shown as 8-bit RGB. Decoding checks that it has the size given here."""

    path: str | None
    size: Size
    content: bytes | Callable[[], bytes] | None = None  # None: the whole file at `path`
    record: int | None = None  # where the image starts, if the file holds many
    exif: bool = True  # whether to turn it upright
    tiled: bool = False  # whether many samples show parts of it, so that it is worth keeping

    @property
    def key(self) -> Hashable:
        """Equal for sources that decode to the same pixels."""
        return (self.path, self.record, self.exif) if self.path else (self.content, self.exif)

    @property
    def name(self) -> str:
        if self.record is not None:
            return f"{self.path} (the record at byte {self.record})"
        return self.path or "the image given as bytes"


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
