"""Memory that a worker writes and its parent reads, and values that travel through it.

It has no name in any folder, so nothing outlives the processes, however they end. On Linux it is
not part of /dev/shm, and costs only the pages that were written.
"""

import bisect
import math
import mmap
import os
import pickle
import sys
import tempfile
import uuid
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from multiprocessing import connection
from typing import Any, NamedTuple

import numpy as np

GRAIN = 1 << 16  # the coarsest page of any system; smaller arrays travel inside the pickle
SPARE_BYTES = 1 << 30  # of unused blocks that a worker keeps, past which their pages are returned


class Region:
    """Growing memory, which a child process can be given as it starts."""

    def __init__(self) -> None:
        self.name = f"onewarp-{uuid.uuid4().hex}"
        if sys.platform == "linux":
            descriptor = os.memfd_create("onewarp")
        elif sys.platform != "win32":
            with tempfile.TemporaryFile() as file:
                descriptor = os.dup(file.fileno())
        if sys.platform != "win32":
            # multiprocessing knows how to hand a Connection's descriptor to a spawned child.
            self.file = connection.Connection(descriptor)

    def map(self, start: int, size: int, grow: bool = False) -> mmap.mmap:
        if sys.platform == "win32":
            return mmap.mmap(-1, size, tagname=f"{self.name}-{start}")
        if grow:
            os.ftruncate(self.file.fileno(), start + size)
        return mmap.mmap(self.file.fileno(), size, offset=start)


class Block(NamedTuple):
    """Part of a slab. Slabs double in size, because each mapping holds a file open."""

    slab: tuple[int, int]  # its start in the region, and its size
    offset: int
    size: int


class Parcel(NamedTuple):
    """Where a pickle lies, and then each of its large arrays: a block, an offset and a length."""

    parts: list[tuple[Block, int, int]]


class Writer:
    """Hands out a region's blocks, and reuses one when neither side refers to it any more."""

    def __init__(self, region: Region, start: int = 0) -> None:
        self.region, self.slabs = region, dict[tuple[int, int], mmap.mmap]()
        self.released: deque[Block] = deque()  # by our own arrays, or by the reader's
        self._slab, self._used = (start, 0), 0
        self._holds: dict[Block, int] = {}
        self._free: defaultdict[int, list[Block]] = defaultdict(list)
        self._emptied: defaultdict[int, list[Block]] = defaultdict(list)
        self._addresses: list[tuple[int, Block]] = []

    def allocate(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        """An `Allocate`: an array that `pack` sends without a copy."""
        count = math.prod(shape)
        block = self._block(count * np.dtype(dtype).itemsize)
        array = np.frombuffer(self.slabs[block.slab], dtype, count, block.offset)
        self._holds[block] = 1
        weakref.finalize(array, self.released.append, block)
        return array.reshape(shape)

    def pack(self, value: Any, dumps: Callable[..., bytes] = pickle.dumps) -> Parcel:
        """Each block of the parcel stays as it is until the reader releases it."""
        arrays: list[np.ndarray] = []

        def stays_inside(buffer: pickle.PickleBuffer) -> bool:
            array = np.frombuffer(buffer.raw(), np.uint8)
            inside = not array.size or (array.size < GRAIN and not self._find(array))
            if not inside:
                arrays.append(array)
            return inside

        pickled = dumps(value, protocol=5, buffer_callback=stays_inside)
        arrays = [self._placed(array) for array in (np.frombuffer(pickled, np.uint8), *arrays)]
        parts = [part for array in arrays if (part := self._find(array))]
        for block in {block for block, _, _ in parts}:
            self._holds[block] += 1
        return Parcel(parts)

    def _placed(self, array: np.ndarray) -> np.ndarray:
        if self._find(array):
            return array
        copy = self.allocate("", array.shape, array.dtype)
        copy[:] = array
        return copy

    def _find(self, array: np.ndarray) -> tuple[Block, int, int] | None:
        address = array.__array_interface__["data"][0]
        place = bisect.bisect(self._addresses, address, key=lambda entry: entry[0])
        if place:
            start, block = self._addresses[place - 1]
            if address < start + block.size:
                return block, address - start, array.size
        return None

    def _block(self, size: int) -> Block:
        self._collect()
        size = max(1 << (size - 1).bit_length(), GRAIN)
        if unused := self._free[size] or self._emptied[size]:
            return unused.pop()
        if self._used + size > self._slab[1]:
            slab = sum(self._slab), max(size, sum(self._slab))
            self.slabs[slab] = self.region.map(*slab, grow=True)
            self._slab, self._used = slab, 0
        block = Block(self._slab, self._used, size)
        self._used += size
        address = np.frombuffer(self.slabs[block.slab], np.uint8).ctypes.data + block.offset
        bisect.insort(self._addresses, (address, block))
        return block

    def _collect(self) -> None:
        while self.released:
            block = self.released.popleft()
            self._holds[block] -= 1
            if self._holds[block]:
                continue
            free = self._free[block.size]
            if sys.platform == "linux" and len(free) > max(SPARE_BYTES // block.size, 16):
                self.slabs[block.slab].madvise(mmap.MADV_REMOVE, block.offset, block.size)
                free = self._emptied[block.size]
            free.append(block)


class Reader:
    """Opens parcels. A block is listed in `released` once no array, view or tensor lies on it."""

    def __init__(self, region: Region) -> None:
        self.region, self.slabs = region, dict[tuple[int, int], mmap.mmap]()
        self.released: deque[Block] = deque()

    def open(self, parcel: Parcel) -> list[np.ndarray]:
        blocks = {}
        for block in {block for block, _, _ in parcel.parts}:
            if block.slab not in self.slabs:
                self.slabs[block.slab] = self.region.map(*block.slab)
            blocks[block] = np.frombuffer(
                self.slabs[block.slab], np.uint8, block.size, block.offset
            )
            weakref.finalize(blocks[block], self.released.append, block)
        return [blocks[block][start : start + size] for block, start, size in parcel.parts]


def unpack(parts: list[Any]) -> Any:
    return pickle.loads(parts[0], buffers=parts[1:])
