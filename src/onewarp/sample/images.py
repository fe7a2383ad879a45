"""Making pictures of what a user hands to `Sample`: the image, and the maps that lie on it."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from PIL import Image

from ..codecs import measured, picture_of, stored_values
from ..codecs.showing import over_white
from ..errors import DataError
from ..geometry.matrix import Matrix
from ..geometry.size import Size, check_pixels
from ..io.sources import ByteSource, as_source
from ..picture import Encoded, Filtered, Interpolation, Picture, Pixels
from ..picture.sources import EXACT
from ..render import remap
from ..render.buffers import new_array
from . import kinds
from .arrays import Values, as_array

ImageLike: TypeAlias = Values | os.PathLike[str] | ByteSource | Image.Image | Encoded | Picture

# Each map's type when it is read from a file, its fill and its interpolation. Depth is not
# blended, because a value between two surfaces belongs to neither.
MAPS: dict[str, tuple[type, float, Interpolation]] = {
    "semantic": (np.int32, 255, "nearest"),
    "panoptic": (np.int32, 0, "nearest"),
    "depth": (np.float32, 0, "nearest"),
    "extra_channels": (np.float32, 0, "antialias"),
}
OWN_MAP: tuple[type, float, Interpolation] = np.float32, 0, "nearest"


class Map(NamedTuple):
    """Values for every pixel, which geometry moves and colour leaves alone."""

    picture: Picture
    fill: float
    interpolation: Interpolation
    flat: bool  # read back as H x W

    def warp(self, matrix: Matrix, size: Size, fill: float | None) -> "Map":
        return self._replace(picture=self.picture.warp(matrix, size, fill, self.interpolation))

    def distort(self, grid: np.ndarray) -> "Map":
        nearest = self.interpolation == "nearest"
        return self._replace(picture=remapped(self.picture, grid, self.fill, nearest))

    def with_fill(self, fill: float) -> "Map":
        """A map of whole numbers is widened if it cannot hold the fill."""
        dtype = self.picture.dtype
        if dtype.kind != "f" and fill % 1:
            dtype = np.dtype(np.float32)
        elif dtype.kind != "f" and fill not in (0, 1):
            dtype = np.promote_types(dtype, np.min_scalar_type(int(fill)))
        return self._replace(picture=self.picture._replace(dtype=dtype), fill=fill)


def remapped(picture: Picture, grid: np.ndarray, fill: Any, nearest: bool) -> Picture:
    color = picture.per_channel(fill, "fill")
    return picture.filter(functools.partial(remap, grid, color, nearest))


def is_map(name: str, value: object) -> bool:
    return name in MAPS or isinstance(value, kinds.Map)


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
    picture, array = _array_picture(image, "image", copy)
    if peak is None and array.dtype.kind == "f":
        peak = 1.0 if _within_unit(array) else None
    elif peak is None and array.dtype in (np.uint8, np.uint16):
        peak = np.iinfo(array.dtype).max
    return picture._replace(peak=float(peak) if peak else None), array.ndim == 2


def _from_pillow(image: Image.Image) -> Image.Image | np.ndarray:
    if image.mode in ("L", "F") or image.mode[0] == "I":
        return image
    if image.has_transparency_data:
        return over_white(np.array(image.convert("RGBA")))
    return image.convert("RGB")


def _within_unit(array: np.ndarray) -> bool:
    """In one pass as a rule: read as unsigned integers, the floats from 0 to 1 come first."""
    bits = np.dtype(f"u{array.itemsize}")
    if array.view(bits).max() <= np.array(1, array.dtype).view(bits):
        return True
    return bool(array.max() <= 1 and array.min() >= 0)


def make_map(
    name: str,
    value: Any,
    size: Size | None,
    fill: float | None = None,
    like: Map | None = None,
    copy: bool = True,
) -> Map:
    """From an array; or from a file or a function, which are left alone until it is read.

    Its rules are its mark's, else those of the map that it is `like`, else those of its name.
    Without a `size` it is an array of any size.
    """
    dtype, usual_fill, interpolation = MAPS.get(name, OWN_MAP)
    if isinstance(value, kinds.Map):
        value, usual_fill, smooth = value
        interpolation = "antialias" if smooth else "nearest"
    elif like:
        usual_fill, interpolation = like.fill, like.interpolation
    fill = usual_fill if fill is None else fill
    if size and isinstance(value, str | os.PathLike | bytes | ByteSource):
        value = functools.partial(_read_map, Encoded(as_source(value)), name, size)
    if size and callable(value):
        load: Callable[[], np.ndarray] = value
        kind = np.dtype(dtype)
        picture, flat = (
            Picture(size, (), 1, kind, None).showing(Filtered(load, (), size, 1, kind)),
            True,
        )
    else:
        picture, array = _array_picture(value, name, copy)
        flat = array.ndim == 2
        if size and picture.size != size:
            raise ValueError(
                f"`{name}` must be {size[0]} x {size[1]}, like the image; got {array.shape}"
            )
    return Map(picture, fill, interpolation, flat).with_fill(fill)


def _array_picture(value: Any, name: str, copy: bool) -> tuple[Picture, np.ndarray]:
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
    if (
        array.dtype.kind in "iu"
        and array.itemsize > 2
        and max(int(array.max()), -int(array.min())) > EXACT
    ):
        raise ValueError(f"`{name}` has values past the limit of {EXACT:,}; number them from 0")
    dtype = np.dtype(np.float32) if array.dtype == np.float64 else array.dtype.newbyteorder("=")
    if (copy and array.flags.writeable) or dtype != array.dtype:
        # It is rendered later, by when the caller may have reused theirs.
        given, array = array, new_array(array.shape, dtype)
        np.copyto(array, given)
    elif array.flags.writeable:
        array = array.view()
        array.flags.writeable = False
    pixels = np.atleast_3d(array)
    return Picture(size, (), pixels.shape[2], dtype, None).showing(Pixels(pixels)), array


def _read_map(source: Encoded, name: str, size: Size) -> np.ndarray:
    """The stored values: a palette's indices, or for a colour panoptic map COCO's ids."""
    values = stored_values(source)
    if values.shape[2] == 1:
        values = values[..., 0]
    elif name == "panoptic":
        values = values[..., :3].astype(np.int32) @ np.array([1, 256, 65536], np.int32)
    if values.shape != size:
        raise DataError(
            f"{source.name} has shape {values.shape}; as the `{name}` map of its image it must "
            f"be {size}, with one channel or a palette"
        )
    return values
