"""What a loader knows of its data without rendering it."""

import hashlib
import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from ..picture import Pixels
from ..sample import Sample

PROBES = 256  # samples that stand for a plain sequence in its fingerprint


class Catalog(Protocol):
    """A loader takes any sequence of samples. One that has some of these is asked for them, and
    the rest is found by reading its samples."""

    @property
    def classes(self) -> Sequence[str] | None: ...

    @property
    def sizes(self) -> np.ndarray:
        """N x 2: each image's height and width."""

    @property
    def fingerprint(self) -> str:
        """What a saved state knows the data by. It is the same on any machine."""

    def labels_of(self, index: int) -> np.ndarray: ...


class _Completed:
    """The data's own catalog, with `_Scanned` for what that lacks."""

    def __init__(self, data: Sequence[Any]) -> None:
        self._data = data

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self._data, name)
        except AttributeError:
            return getattr(_Scanned(self._data), name)


def catalog_of(data: Sequence[Any]) -> Catalog:
    return _Completed(data)


class _Scanned:
    classes = None

    def __init__(self, data: Sequence[Any]) -> None:
        self.data = data

    @property
    def sizes(self) -> np.ndarray:
        return np.reshape([sample.size for sample in self.data], (-1, 2))

    @property
    def fingerprint(self) -> str:
        digest = hashlib.sha256(str(len(self.data)).encode())
        for index in range(0, len(self.data), len(self.data) // PROBES + 1):
            item = self.data[index]
            digest.update(os.fsencode(os.path.basename(getattr(item, "path", None) or "")))
            for name in ("size", "boxes", "labels"):
                digest.update(np.asarray(getattr(item, name, 0), np.float32).tobytes())
            if isinstance(item, Sample):
                for layer in item.picture.layers:
                    if isinstance(layer.source, Pixels):
                        digest.update(layer.source.array[::16, ::16].tobytes())
        return digest.hexdigest()[:32]

    def labels_of(self, index: int) -> np.ndarray:
        return self.data[index].labels
