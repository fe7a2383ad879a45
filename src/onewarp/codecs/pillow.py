"""Every format that has no decoder of its own here, and every file that one found unusual."""

import contextlib
import io
import warnings
from collections.abc import Iterator

import numpy as np
from PIL import Image

from ..errors import DataError
from ..geometry.size import check_pixels
from ..io.sources import ByteSource
from .base import Decoded, Header, ImageFile, Request, damaged, judged
from .exif import orientation_in
from .showing import shown, shown_bands

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "WEBP", "GIF", "PPM", "AVIF", "JPEG2000")


class PillowFile(ImageFile):
    def __init__(self, file: ByteSource, data: bytes) -> None:
        super().__init__(file, data)
        with opened(data, file.name) as image:
            # Asking a PNG for EXIF that it has not yet shown would decode it. Pillow turns TIFF.
            turnable = "exif" in image.info and image.format != "TIFF"
            orientation = orientation_in(image.info["exif"]) if turnable else 1
            bands = shown_bands(1, _stored_type(image), self.values)
            transparent = image.has_transparency_data and bands.channels == 3
            self.header = Header((image.height, image.width), orientation, bands, transparent)

    def decode(self, request: Request) -> Decoded:
        return Decoded(pillow_pixels(self.data, self.file.name))

    def values(self) -> np.ndarray:
        return pillow_values(self.data, self.file.name)


def pillow_pixels(data: bytes, name: str) -> np.ndarray:
    with opened(data, name) as image:
        if (dtype := _stored_type(image)) != np.uint8:
            return np.array(image, dtype)[..., None]
        if image.has_transparency_data:
            return shown(np.array(image.convert("RGBA")), alpha=True)
        colored = image if image.mode == "RGB" else image.convert("RGB")
        words = bytearray(colored.tobytes("raw", "RGBX"))
        return np.frombuffer(words, np.uint32).reshape(colored.height, colored.width)


def pillow_values(data: bytes, name: str) -> np.ndarray:
    with opened(data, name) as image:
        return np.atleast_3d(np.asarray(image))


@contextlib.contextmanager
def opened(data: bytes, name: str) -> Iterator[Image.Image]:
    """A Pillow image whose failures, also while it loads, name the file."""
    with judged(name), warnings.catch_warnings():
        warnings.simplefilter("ignore", Image.DecompressionBombWarning)
        image = _by_plugin(data, name)
        check_pixels((image.height, image.width), name, DataError)
        try:
            yield image
        except Image.DecompressionBombError as error:
            cause = f"{name} is past the pixel limit; cut it into tiles ({error})"
            raise DataError(cause) from None


def _by_plugin(data: bytes, name: str) -> Image.Image:
    """Not by `Image.open`: Ultralytics replaces that with one that installs packages."""
    for load_plugins in Image.preinit, Image.init:
        load_plugins()
        for factory, accepts in (Image.OPEN[format] for format in FORMATS if format in Image.OPEN):
            if accepts and accepts(data[:16]) is True:
                return factory(io.BytesIO(data), "")
    raise damaged(name, "no known format")


def _stored_type(image: Image.Image) -> np.dtype:
    if image.mode == "F":
        return np.dtype(np.float32)
    return np.dtype(np.uint16 if image.mode.startswith("I") else np.uint8)
