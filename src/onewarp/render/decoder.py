"""Decoding what a render needs of each file, and keeping what other renders will need again."""

import contextlib
from collections import OrderedDict
from collections.abc import Hashable, Iterator

from ..codecs import Decoded, Request, Shelf, check_plan, open_image
from ..errors import DataError
from ..geometry.matrix import multiply
from ..io.sources import version_of
from ..kernels.forks import fork_safe_lock
from .buffers import Recycler
from .needs import Need
from .sampling import pixel_bounds


class Recent:
    """A shelf in memory for the whole process. What was used longest ago makes room."""

    def __init__(self, limit: int) -> None:
        self.limit, self._bytes, self._lock = limit, 0, fork_safe_lock()
        self._kept: OrderedDict[Hashable, Decoded] = OrderedDict()

    def get(self, key: Hashable) -> Decoded | None:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def put(self, key: Hashable, decoded: Decoded) -> None:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = decoded
                self._bytes += decoded.pixels.nbytes
            while self._bytes > self.limit and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1].pixels.nbytes


# Not a decoder's own, since tiles are often read one by one, with no loader.
TILED_IMAGES, TILED_BLOCKS = Recent(2**29), Recent(2**28)


class Decoder:
    """Decodes what the renderer asks for. One may keep pixels, but never changes a result."""

    def __init__(self) -> None:
        self.keep = False  # keep whole images until `forget`, for samples that share them
        self.decoded = 0  # how many files it has decoded
        self._kept: dict[Hashable, Decoded] = {}
        self._buffers = Recycler(keep=256)

    def load(self, need: Need) -> Decoded:
        """At least what is needed, and the matrix from it into the upright file."""
        source = need.source
        if source.in_parts:
            return self.decode(need, shelf=self.blocks_shelf(need))
        if not (self.keep or source.tiled):
            return self.read(need)
        key = source.key, version_of(source.file), source.size, source.bands, need.reduce
        found = TILED_IMAGES.get(key) if source.tiled else self._kept.get(key)
        if found is None:
            try:
                found = self.read(need, whole=True)
            except DataError:  # the damage may lie outside what is needed
                return self.decode(need)
            if source.tiled:
                TILED_IMAGES.put(key, found)
            else:
                self._kept[key] = found
        return found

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

    def read(self, need: Need, whole: bool = False) -> Decoded:
        """From the file, or from a cache that overrides this."""
        return self.decode(need, whole)

    def blocks_shelf(self, need: Need) -> Shelf | None:
        return TILED_BLOCKS if self.keep or need.source.tiled else None
