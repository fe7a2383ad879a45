"""What is kept of the images that are cut into tiles.

It belongs to the process and not to a decoder, since tiles are often read with no loader.
"""

from collections import OrderedDict
from collections.abc import Hashable
from typing import Any

from ..kernels.forks import fork_safe_lock

IN_ORDER = 3  # so many tiles of one image in a row are no accident


class Recent:
    """A shelf in memory. What was used longest ago makes room."""

    def __init__(self, limit: int) -> None:
        self.limit, self._bytes, self._lock = limit, 0, fork_safe_lock()
        self._kept: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable) -> Any:
        with self._lock:
            if key in self._kept:
                self._kept.move_to_end(key)
            return self._kept.get(key)

    def has_room(self, size: int) -> bool:
        return self._bytes + size <= self.limit

    def put(self, key: Hashable, kept: Any) -> None:
        with self._lock:
            if key not in self._kept:
                self._kept[key] = kept
                self._bytes += kept.nbytes
            while self._bytes > self.limit and len(self._kept) > 1:
                self._bytes -= self._kept.popitem(last=False)[1].nbytes


class Runs:
    """Tells tiles that come in order from shuffled ones."""

    def __init__(self) -> None:
        self._key: Hashable = None
        self._run = self._last_run = 0

    def in_order(self, key: Hashable) -> bool:
        """Hear of the next tile's image."""
        if key != self._key:
            self._key, self._last_run, self._run = key, self._run, 0
        self._run += 1
        return max(self._run, self._last_run) >= IN_ORDER


IMAGES = Recent(2**29)  # whole ones
PARTS = Recent(2**27)  # a TIFF's blocks, and where the rows of a JPEG or a PNG start
RUNS = Runs()
