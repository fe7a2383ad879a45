"""Decoding files to RGBX words: only the part that is needed, at a reduced scale if that serves."""

import threading
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import simplejpeg
from PIL import Image

from ..codecs import jpeg
from ..codecs.headers import Header, damaged, opened, read_bytes, read_header
from ..errors import DataError
from ..geometry.matrix import IDENTITY, Matrix, multiply, scaling
from ..io.sources import fingerprint
from ..picture import Encoded
from .buffers import Recycler
from .needs import Need
from .sampling import pixel_bounds

# Chroma is interpolated from the next row of blocks, so the last rows decoded can differ from
# those of a full decode. With this many to spare, a result never depends on where we stopped.
SPARE_ROWS = 32
# Bytes a pixel. Under this, the library's smaller transforms gain more than our entropy decoding.
DENSE = 0.12
TILED_BYTES = 2**29


class Decoded(NamedTuple):
    words: np.ndarray  # H x W uint32, as stored; bytes R, G, B and one that means nothing
    matrix: Matrix  # from the words into the upright source at full scale


_TILED: dict[Hashable, Decoded] = {}  # least recently used first
_TILED_LOCK = threading.Lock()


class Decoder:
    """Decodes what the renderer asks for. One may keep pixels, but never changes a result."""

    def __init__(self) -> None:
        self.keep = False  # keep whole images until `forget`, for samples that share them
        self.decoded = 0  # how many files it has decoded
        self._kept: dict[Hashable, Decoded] = {}
        self._buffers = Recycler(keep=256)

    def load(self, need: Need) -> Decoded:
        source, reduce, _ = need
        if not (self.keep or source.tiled):
            return self.decode(need)
        key = source.key, source.size, reduce
        if source.tiled:
            return self._tiled(key, need)
        if key not in self._kept:
            self._kept[key] = self.decode(need, whole=True)
        return self._kept[key]

    def forget(self) -> None:
        self._kept.clear()

    def decode(self, need: Need, whole: bool = False) -> Decoded:
        source, reduce, _ = need
        data = read_bytes(source)
        header = read_header(data, source)
        check_size(header, source)
        self.decoded += 1
        if header.jpeg:
            words = self._jpeg(data, header, need, whole)
            if words is not None:
                reduce = _reduction(header.size, words.shape)
                enlarge = scaling(reduce, reduce) if reduce > 1 else IDENTITY
                return Decoded(words, multiply(header.to_upright, enlarge))
        with opened(data, source.name) as image:
            return Decoded(_words(image), header.to_upright)

    def _tiled(self, key: Hashable, need: Need) -> Decoded:
        """Kept for the whole process, since tiles are often read one by one, with no loader."""
        key = key, fingerprint(need.source.file)
        with _TILED_LOCK:
            decoded = _TILED[key] = (
                _TILED.pop(key) if key in _TILED else self.decode(need, whole=True)
            )
            while (
                len(_TILED) > 1 and sum(kept.words.nbytes for kept in _TILED.values()) > TILED_BYTES
            ):
                del _TILED[next(iter(_TILED))]
        return decoded

    def _jpeg(self, data: bytes, header: Header, need: Need, whole: bool) -> np.ndarray | None:
        """By the quickest way that serves. None if the file is odd, so that Pillow should try."""
        region = pixel_bounds(header.size, header.to_upright, None if whole else need.bounds)
        (height, width), reduce = header.size, need.reduce
        if header.height_at and (reduce == 1 or len(data) > DENSE * height * width):
            words = self._buffers.take((-(-height // reduce), -(-width // reduce)), np.uint32)
            if jpeg.decode(data, header.segments, header.size, region, reduce, words):
                return words
        rows, at = (region[3] + SPARE_ROWS) // 16 * 16, header.height_at
        # A file with no end may be cut off, and only a full decode would notice.
        if at and rows < header.size[0] and header.ends_in(data):
            # The library stops early if the header claims no more rows.
            shorter = bytearray(data)
            shorter[at : at + 2] = rows.to_bytes(2, "big")
            if (top := self._turbo(shorter, header, rows, need)) is not None:
                return top
        return self._turbo(data, header, header.size[0], need)

    def _turbo(
        self, data: bytes | bytearray, header: Header, rows: int, need: Need
    ) -> np.ndarray | None:
        # In a tiny image several scales give one size, and the library might take any of them.
        reduce = need.reduce if min(header.size) >= 16 else 1
        shape = -(-rows // reduce), -(-header.size[1] // reduce)
        words = self._buffers.take(shape, np.uint32)
        words[-1, -1] = 0  # decoding sets the fourth byte, which shows that it reached the end
        height, width = shape if reduce > 1 else (0, 0)
        try:
            simplejpeg.decode_jpeg(
                data, "RGBX", min_height=height, min_width=width, buffer=words.view(np.uint8)
            )
        except ValueError as error:
            if "extraneous bytes" in str(error):
                return words if words[-1, -1] else None
            if "Corrupt" in str(error) or "Premature" in str(error):
                raise damaged(need.source.name, f"it is cut off or damaged: {error}") from None
            return None
        return words


def check_size(header: Header, source: Encoded) -> None:
    (height, width), (real_height, real_width) = source.size, header.upright_size
    if (height, width) != (real_height, real_width):
        turned = f" once upright (EXIF orientation {header.orientation})" * (header.orientation > 1)
        raise DataError(
            f"{source.name} is {real_width} x {real_height}{turned}, but its labels are for "
            f"{width} x {height}. Correct the annotation file, or if the image was only resized, "
            "scale the labels to it with read_dataset(..., rescale=True)"
        )


def _reduction(size: tuple[int, int], shape: tuple[int, ...]) -> int:
    return next(reduce for reduce in (1, 2, 4, 8) if -(-size[1] // reduce) == shape[1])


def _words(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):  # Pillow would clip 16-bit grey instead of scaling it
        image = Image.fromarray((np.asarray(image).clip(0, 65535) / 257 + 0.5).astype(np.uint8))
    image.info.pop("transparency", None)
    return np.array(image.convert("RGB").convert("RGBX")).view(np.uint32)[..., 0]
