"""What every decoder offers, and what it is asked."""

import abc
import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np

from ..errors import DataError, ReadError
from ..geometry.matrix import IDENTITY, Matrix
from ..geometry.size import Size, check_pixels
from ..io.sources import ByteSource
from ..picture.sources import RGB, Bands

MAX_BYTES = 2**31  # of what is decoded at once

Region = tuple[int, int, int, int]  # left, top, right, bottom


class Header(NamedTuple):
    """What a file says about itself."""

    size: Size  # as stored, before any turn
    orientation: int = 1  # EXIF's 1 to 8
    bands: Bands = RGB  # as they are shown
    transparent: bool = False
    in_parts: bool = False  # whether a window of it costs only its own blocks

    @property
    def upright_size(self) -> Size:
        return self.size if self.orientation < 5 else (self.size[1], self.size[0])

    @property
    def to_upright(self) -> Matrix:
        if self.orientation == 1:
            return IDENTITY
        h, w = float(self.size[0]), float(self.size[1])
        rows = (
            (-1.0, 0.0, w, 0.0, 1.0, 0.0),
            (-1.0, 0.0, w, 0.0, -1.0, h), (1.0, 0.0, 0.0, 0.0, -1.0, h),
            (0.0, 1.0, 0.0, 1.0, 0.0, 0.0), (0.0, -1.0, h, 1.0, 0.0, 0.0),
            (0.0, -1.0, h, -1.0, 0.0, w), (0.0, 1.0, 0.0, -1.0, 0.0, w),
        )  # fmt: skip
        return (*rows[self.orientation - 2], 0.0, 0.0, 1.0)


class Decoded(NamedTuple):
    # Contiguous H x W x C; or for 8-bit RGB perhaps H x W words, of R, G, B and an unused byte.
    pixels: np.ndarray
    matrix: Matrix = IDENTITY  # from these pixels into the image at full scale

    @property
    def nbytes(self) -> int:
        return self.pixels.nbytes


class Shelf(Protocol):
    """Somewhere to keep things that tell their `nbytes`, which may lose them at any time."""

    def get(self, key: Hashable) -> Any: ...

    def put(self, key: Hashable, kept: Any, /) -> None: ...


class Request(NamedTuple):
    """The least that must be decoded. A decoder may give more of the image, or finer."""

    region: Region  # of the image as it is stored
    reduce: int = 1  # a power of two: 1 / reduce of the full scale is enough
    allocate: Callable[..., np.ndarray] = np.empty
    shelf: Shelf | None = None  # for what other windows of it will need


class ImageFile(abc.ABC):
    """An opened file. Making one reads its header from `data`, and decodes nothing.

    `data` is the whole file, or only its start if the caller wants no more than the header. It
    raises `UnusualFile` to hand the file on to Pillow, which is also how it asks for the rest.
    """

    header: Header

    def __init__(self, file: ByteSource, data: bytes) -> None:
        self.file, self.data = file, data

    @abc.abstractmethod
    def decode(self, request: Request) -> Decoded:
        """The pixels as they are shown, not yet upright."""

    @abc.abstractmethod
    def values(self) -> np.ndarray:
        """H x W x C as stored, for a map: a palette's indices, one grey, alpha untouched."""


class UnusualFile(Exception):
    """A decoder does not take this file."""


def damaged(name: str, cause: object) -> DataError:
    return DataError(f"{name} cannot be read as an image ({cause}); replace or remove it")


@contextlib.contextmanager
def judged(name: str) -> Iterator[None]:
    """Around a library's work on a file: they raise all sorts of things for a damaged one."""
    try:
        yield
    except (DataError, ReadError, UnusualFile, MemoryError, ImportError):
        raise
    except Exception as error:
        raise damaged(name, error) from error


def check_room(size: Size, bands: Bands, what: str) -> None:
    """Refuse what is too large to decode, before any memory is taken for it."""
    check_pixels(size, what, DataError)
    if size[0] * size[1] * bands.channels * bands.dtype.itemsize > MAX_BYTES:
        raise DataError(
            f"{what} is {size[1]} x {size[0]} with {bands}, past the limit of {MAX_BYTES:,} "
            "bytes; cut it into tiles"
        )
