"""Decoding what a render needs of each file, and keeping what other renders will need again."""

import contextlib
from collections.abc import Hashable, Iterator

import numpy as np

from ..codecs import Decoded, Request, Shelf, check_plan, open_image
from ..errors import DataError
from ..geometry.matrix import multiply
from ..io.sources import version_of
from . import shelves
from .buffers import Recycler
from .needs import Need
from .sampling import pixel_bounds


class Decoder:
    """Decodes what the renderer asks for. One may keep pixels, but never changes a result."""

    def __init__(self) -> None:
        self.keep = False  # keep whole images until `forget`, for samples that share them
        self.decoded = 0  # how many files it has decoded
        self._kept: dict[Hashable, Decoded] = {}
        self._held: set[int] = set()  # the `id` of each one's pixels
        self._buffers = Recycler(keep=256)

    def load(self, need: Need) -> Decoded:
        """At least what is needed, and the matrix from it into the upright file."""
        source = need.source
        if source.in_parts:
            return self.decode(need, shelf=self.blocks_shelf(need))
        if not (self.keep or source.tiled):
            return self.read(need)
        key = source.key, source.size, source.bands, need.reduce
        if source.tiled:  # these are kept for long, so the file may have changed
            return self._for_tile(need, (key, version_of(source.file)))
        if not (kept := self._kept.get(key)):
            try:
                kept = self._kept[key] = self.read(need, whole=True)
            except DataError:  # the damage may lie outside what is needed
                return self.decode(need)
            self._held.add(id(kept.pixels))
        return kept

    def holds(self, pixels: np.ndarray) -> bool:
        """Whether these came from here, and would take no less memory if they were let go."""
        return id(pixels) in self._held

    def _for_tile(self, need: Need, key: Hashable) -> Decoded:
        """Shuffled tiles would push out each other's images, so those get only the free room."""
        in_order, (height, width) = shelves.RUNS.in_order(key), need.source.size
        if found := shelves.IMAGES.get(key):
            return found
        if in_order or shelves.IMAGES.has_room(4 * height * width // need.reduce**2):
            with contextlib.suppress(DataError):
                shelves.IMAGES.put(key, found := self.read(need, whole=True))
                return found
        return self.read(need, shelf=shelves.PARTS)

    @contextlib.contextmanager
    def keeping(self, keep: bool) -> Iterator[None]:
        """Keep whole images for a while, if that is asked and they are not kept already."""
        before, self.keep = self.keep, self.keep or keep
        try:
            yield
        finally:
            if self.keep != before:
                self.keep = before
                self.forget()

    def forget(self) -> None:
        self._kept.clear()
        self._held.clear()

    def decode(self, need: Need, whole: bool = False, shelf: Shelf | None = None) -> Decoded:
        """From the file itself."""
        image = open_image(need.source)
        header = image.header
        check_plan(header, need.source)
        self.decoded += 1
        upright = header.to_upright
        region = pixel_bounds(header.size, upright, None if whole else need.bounds)
        decoded = image.decode(Request(region, need.reduce, self._buffers.take, shelf))
        if header.orientation == 1:
            return decoded
        return Decoded(decoded.pixels, multiply(upright, decoded.matrix))

    def read(self, need: Need, whole: bool = False, shelf: Shelf | None = None) -> Decoded:
        """From the file, or from a cache that overrides this."""
        return self.decode(need, whole, shelf)

    def blocks_shelf(self, need: Need) -> Shelf | None:
        return shelves.PARTS if self.keep or need.source.tiled else None
