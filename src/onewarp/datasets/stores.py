"""Where the images of a table are."""

import functools
import os
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..codecs.headers import read_size
from ..errors import DataError
from ..geometry.size import Size
from ..picture import Encoded, Picture
from .columns import Texts


class Store(Protocol):
    def name(self, row: int) -> str:
        """The image's file name, as the dataset gives it."""

    def path(self, row: int) -> str | None:
        """The file that holds it."""

    def picture(self, row: int, size: Size) -> Picture: ...

    def measure(self, row: int) -> Size:
        """Its real size, from its header."""


class EncodedStore:
    def encoded(self, row: int, size: Size) -> Encoded:
        raise NotImplementedError

    def path(self, row: int) -> str | None:
        return self.encoded(row, (0, 0)).path

    def picture(self, row: int, size: Size) -> Picture:
        return Picture(size, ()).showing(self.encoded(row, size))

    def measure(self, row: int) -> Size:
        return read_size(self.encoded(row, (0, 0)))


class Files(EncodedStore):
    """One file an image, each given by its whole path."""

    def __init__(self, paths: list[str], exif: bool = True) -> None:
        shared = os.path.commonprefix(paths)  # noqa: RUF071 (cut back to a folder below)
        self.root = shared[: shared.rfind(os.sep) + 1]
        self.names = Texts.pack(path[len(self.root) :] for path in paths)
        self.exif = exif

    def name(self, row: int) -> str:
        return os.path.basename(self.names[row])

    def encoded(self, row: int, size: Size) -> Encoded:
        return Encoded(self.root + self.names[row], size, None, None, self.exif)


class Records(EncodedStore):
    """Images inside record files. `read(file, offset)` fetches the one in that record."""

    def __init__(
        self,
        read: Callable[..., bytes],
        files: list[str],
        places: np.ndarray,  # a row an image: which file, the offset, and what else `read` takes
        names: Texts,
        exif: bool,
    ) -> None:
        self.read, self.files, self.places = read, files, places
        self.names, self.exif = names, exif

    def name(self, row: int) -> str:
        return self.names[row]

    def encoded(self, row: int, size: Size) -> Encoded:
        file, *place = self.places[row].tolist()
        content = functools.partial(self.read, self.files[file], *place)
        return Encoded(self.files[file], size, content, place[0], self.exif)


def measured(store: Store, row: int) -> Size | DataError:
    try:
        return store.measure(row)
    except DataError as error:
        return error
