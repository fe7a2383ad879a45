"""Choosing the overview and the blocks that serve a request."""

import math

import numpy as np

from ...errors import DataError
from ...geometry.matrix import multiply, scaling, translation
from ...io.sources import ByteSource, Memory, fingerprint
from ...picture.sources import EXACT
from ..base import (
    Decoded,
    ImageFile,
    Region,
    Request,
    Shelf,
)
from ..showing import shown
from .blocks import Level, new_window, paste, read_window, read_windows
from .layout import ALPHA, PREMULTIPLIED, read_layout

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PIECE_ROWS = 64  # the least that is kept as one


class TiffFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        self.version = fingerprint(file)
        # Bytes in hand are not remembered, since that would keep them alive.
        read = read_layout.__wrapped__ if isinstance(file, Memory) else read_layout
        self.header, self.levels, self.stored, self.alpha, length = read(file, self.version)
        if len(data) == length:
            self.file = Memory(data, file.name)

    def decode(self, request: Request) -> Decoded:
        if not self.header.in_parts:
            return Decoded(self._shown(self.values()))
        height, width = self.header.size
        # An overview's sides are rounded, either way.
        fine = [each for each in self.levels if each.size[1] >= width // request.reduce]
        level = fine[-1]
        across, down = width / level.size[1], height / level.size[0]
        left, top, right, bottom = request.region
        right = min(math.ceil(right / across), level.size[1])
        bottom = min(math.ceil(bottom / down), level.size[0])
        region = int(left / across), int(top / down), right, bottom
        if request.shelf is None:
            values = read_window(self.file, level, self.stored, region, request.allocate)
        else:
            values = self._from_pieces(level, region, request, request.shelf)
        matrix = multiply(scaling(across, down), translation(*region[:2]))
        return Decoded(self._shown(values), matrix)

    def values(self) -> np.ndarray:
        return read_window(self.file, self.levels[0], self.stored, (0, 0, *self.header.size[::-1]))

    def _shown(self, values: np.ndarray) -> np.ndarray:
        wide = values.dtype.kind in "iu" and values.itemsize > 2
        if wide and max(int(values.max()), -int(values.min())) > EXACT:
            raise DataError(
                f"{self.file.name} has whole numbers past the limit of {EXACT:,}; save it as floats"
            )
        if self.alpha == PREMULTIPLIED:
            uncovered = 255 - values[..., -1:]
            return shown(np.minimum(values[..., :-1], values[..., -1:]) + uncovered)
        return shown(values, self.alpha == ALPHA)

    def _from_pieces(
        self, level: Level, region: Region, request: Request, shelf: Shelf
    ) -> np.ndarray:
        """A window, from whole blocks that are kept on the shelf."""
        (height, width), (rows, columns) = level.size, level.pages[0].block
        rows *= -(-PIECE_ROWS // rows)
        left, top, right, bottom = region
        out = new_window(self.file, self.stored, region, request.allocate)
        missing = []
        for y in range(top - top % rows, bottom, rows):
            for x in range(left - left % columns, right, columns):
                piece = x, y, min(x + columns, width), min(y + rows, height)
                if kept := shelf.get((self.version, level.size, piece)):
                    paste(kept.pixels, x - left, y - top, out)
                else:
                    missing.append(piece)
        for piece, values in zip(
            missing, read_windows(self.file, level, self.stored, missing), strict=True
        ):
            paste(values, piece[0] - left, piece[1] - top, out)
            shelf.put((self.version, level.size, piece), Decoded(values))
        return out
