"""Where the images of a table are."""

import os
from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..codecs import as_planned, picture_of, read_size
from ..errors import DataError
from ..geometry.size import Size
from ..io.places import current, source_at
from ..io.sources import ByteSource, Memory
from ..picture import Encoded, Picture
from .columns import Texts

HEADS_AHEAD, HEAD_BYTES = 32, 2**14  # of remote files whose sizes the labels do not give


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
        return picture_of(as_planned(self.encoded(row, size)))

    def measure(self, row: int) -> Size:
        return read_size(self.encoded(row, (0, 0)))


class Files(EncodedStore):
    """One file an image, each given by its whole path."""

    def __init__(self, paths: list[str], exif: bool = True) -> None:
        shared = os.path.commonprefix(paths)  # noqa: RUF071 (cut back to a folder below)
        self.root = shared[: shared.rfind(os.sep) + 1]
        self.names = Texts.pack(path[len(self.root) :] for path in paths)
        self.exif, self._measured = exif, -2

    def name(self, row: int) -> str:
        return os.path.basename(self.names[row])

    def encoded(self, row: int, size: Size) -> Encoded:
        return Encoded(source_at(self.root + self.names[row]), size, self.exif)

    def path(self, row: int) -> str | None:
        return self.root + self.names[row]

    def measure(self, row: int) -> Size:
        in_order, self._measured = row == self._measured + 1, row
        if in_order and row % HEADS_AHEAD == 1 and self.encoded(row, (0, 0)).file.remote:
            rows = range(row, min(row + 4 * HEADS_AHEAD, len(self.names)))
            current().read_soon((self.root + self.names[each] for each in rows), HEAD_BYTES)
        return super().measure(row)


class Inside(ByteSource):
    """An image that a label file holds, as LabelMe's do."""

    path: str

    def __init__(self, path: str, content: Callable[[], bytes]) -> None:
        self.path, self.content = path, content
        self.name = self.key = f"the image in {path}"
        self.places = current()

    def read(self, start: int = 0, stop: int | None = None) -> bytes:
        return self.places.run(self.content)[start:stop]

    def version(self) -> object:
        return self.places.source(self.path).version()


class FilesOrInside(Files):
    def __init__(self, paths: list[str], exif: bool, inside: dict[int, ByteSource]) -> None:
        super().__init__(paths, exif)
        self.inside = inside

    def path(self, row: int) -> str | None:
        return self.inside[row].path if row in self.inside else super().path(row)

    def encoded(self, row: int, size: Size) -> Encoded:
        if row in self.inside:
            return Encoded(self.inside[row], size, self.exif)
        return super().encoded(row, size)


class Records(EncodedStore):
    """Images inside record files. `source(file, offset, ...)` is the one in that record."""

    def __init__(
        self,
        source: Callable[..., ByteSource],
        files: list[str],
        places: np.ndarray,  # a row an image: which file, the offset, and what else `source` takes
        names: Texts,
        exif: bool,
        deep: bool,  # whether any is other than 8-bit RGB
    ) -> None:
        self.source, self.files, self.places = source, files, places
        self.names, self.exif, self.deep = names, exif, deep

    def name(self, row: int) -> str:
        return self.names[row]

    def encoded(self, row: int, size: Size) -> Encoded:
        file, *place = self.places[row].tolist()
        return Encoded(self.source(self.files[file], *place), size, self.exif)

    def picture(self, row: int, size: Size) -> Picture:
        return super().picture(row, size) if self.deep else picture_of(self.encoded(row, size))


class Sources(EncodedStore):
    """Sources of a user's own making."""

    def __init__(self, files: list[ByteSource]) -> None:
        self.files = files

    def name(self, row: int) -> str:
        file = self.files[row]
        return str(row) if isinstance(file, Memory) else os.path.basename(file.name)

    def encoded(self, row: int, size: Size) -> Encoded:
        return Encoded(self.files[row], size)


def record_name(path: str, offset: int) -> str:
    return f"{path} (the record at byte {offset})"


def measured(store: Store, row: int) -> Size | DataError:
    try:
        return store.measure(row)
    except DataError as error:
        return error
