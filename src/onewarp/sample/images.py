"""Making a picture of the image that a user hands to `Sample`."""

import os
from typing import Any, TypeAlias

import numpy as np
from PIL import Image

from ..codecs import measured, picture_of
from ..codecs.showing import over_white
from ..geometry.size import check_pixels
from ..io.places import as_source
from ..io.sources import ByteSource
from ..kernels.jit import kernel
from ..picture import Encoded, Picture, Pixels
from ..picture.sources import EXACT
from ..render.buffers import new_array
from .arrays import Values, as_array

ImageLike: TypeAlias = Values | os.PathLike[str] | ByteSource | Image.Image | Encoded | Picture

WHITES = {"B": 255, "H": 65535}  # by the code of the type


def make_picture(image: Any, peak: float | None, copy: bool = True) -> tuple[Picture, bool]:
    """The picture, and whether it came without a channel axis."""
    if isinstance(image, Picture):
        return image, False
    if isinstance(image, str | os.PathLike | bytes | bytearray | memoryview | ByteSource):
        image = measured(Encoded(as_source(image)))
    if isinstance(image, Encoded):
        picture = picture_of(image)
        return picture._replace(peak=float(peak)) if peak else picture, False
    if isinstance(image, Image.Image):
        image = _from_pillow(image)
    array, top = private_array(image, "image", copy)
    if peak is None and array.dtype.kind == "f":
        peak = 1.0 if _within(array, top, 0, 1) else None
    elif peak is None:
        peak = WHITES.get(array.dtype.char)
    return picture_showing(array, float(peak) if peak else None), array.ndim == 2


def picture_showing(array: np.ndarray, peak: float | None) -> Picture:
    pixels = array if array.ndim == 3 else array[..., None]
    height, width, channels = pixels.shape
    return Picture((height, width), (), channels, array.dtype, peak).showing(Pixels(pixels))


def _from_pillow(image: Image.Image) -> Image.Image | np.ndarray:
    if image.mode in ("L", "F") or image.mode[0] == "I":
        return image
    if image.has_transparency_data:
        return over_white(np.array(image.convert("RGBA")))
    return image.convert("RGB")


def _within(array: np.ndarray, top: int | None, low: int, high: int) -> bool:
    """In one pass at most, as a rule: read as unsigned integers, the values from 0 to `high` come
    first. `top` is the largest of those, if it is known."""
    top = _bits(array).max() if top is None else top
    if top <= _bits(np.array(high, array.dtype)):
        return True
    return bool(array.max().item() <= high and array.min().item() >= low)


def private_array(value: Any, name: str, copy: bool) -> tuple[np.ndarray, int | None]:
    """Checked pixels that nobody will write to; and for `_within`, their top if it came free."""
    array = as_array(value)
    if array.ndim not in (2, 3) or array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(
            f"`{name}` is an H x W or H x W x C array of numbers, a path or a file's bytes; "
            f"got {type(value).__name__} of shape {array.shape} and type {array.dtype}"
        )
    size = array.shape[0], array.shape[1]
    check_pixels(size, f"`{name}`")
    if (
        array.ndim == 3
        and size[0] in (1, 3)
        and array.shape[2] > max(16, size[1] // 8)
        and size[1] > 16
    ):
        raise ValueError(f"`{name}` has shape {array.shape}; move its channels last, to H x W x C")
    dtype = np.dtype(np.float32) if array.dtype == np.float64 else array.dtype.newbyteorder("=")
    top = None
    if (copy and array.flags.writeable) or dtype != array.dtype:
        # It is rendered later, by when the caller may have reused theirs.
        given, array = array, new_array(array.shape, dtype)
        if dtype.itemsize in (4, 8) and dtype == given.dtype and given.flags.carray:
            top = _copy_with_top(_bits(given).ravel(), _bits(array).ravel())
        else:
            np.copyto(array, given)
    elif array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    if dtype.kind in "iu" and dtype.itemsize > 2 and not _within(array, top, -EXACT, EXACT):
        raise ValueError(f"`{name}` has values past the limit of {EXACT:,}; number them from 0")
    return array, top


def _bits(array: np.ndarray) -> np.ndarray:
    return array.view(f"u{array.itemsize}")


@kernel
def _copy_with_top(values: np.ndarray, out: np.ndarray) -> int:
    top = values[0]
    for i in range(np.uint64(len(values))):
        out[i] = values[i]
        top = max(top, values[i])
    return top
