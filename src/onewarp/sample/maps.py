"""Maps: values for every pixel, kept as pictures of their own."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..codecs import stored_values
from ..errors import DataError
from ..geometry.matrix import Matrix
from ..geometry.size import Size
from ..io.places import as_source
from ..io.sources import ByteSource
from ..picture import Encoded, Filtered, Interpolation, Picture
from ..render import remap
from .images import picture_showing, private_array
from .kinds import Map

# Each map's type when it is read from a file, its fill and its interpolation. Depth is not
# blended, because a value between two surfaces belongs to neither.
MAPS: dict[str, tuple[type, float, Interpolation]] = {
    "semantic": (np.int32, 255, "nearest"),
    "panoptic": (np.int32, 0, "nearest"),
    "depth": (np.float32, 0, "nearest"),
    "extra_channels": (np.float32, 0, "antialias"),
}
OWN_MAP: tuple[type, float, Interpolation] = np.float32, 0, "nearest"


class MapPicture(NamedTuple):
    """Values for every pixel, which geometry moves and colour leaves alone."""

    picture: Picture
    fill: float
    interpolation: Interpolation
    flat: bool  # read back as H x W

    def warp(self, matrix: Matrix, size: Size, fill: float | None) -> "MapPicture":
        picture = self.picture.warp(matrix, size, fill, self.interpolation)
        return MapPicture(picture, self.fill, self.interpolation, self.flat)

    def distort(self, grid: np.ndarray) -> "MapPicture":
        nearest = self.interpolation == "nearest"
        return self._replace(picture=remapped(self.picture, grid, self.fill, nearest))

    def with_fill(self, fill: float) -> "MapPicture":
        """A map of whole numbers is widened if it cannot hold the fill."""
        dtype = self.picture.dtype
        if dtype.kind != "f" and fill % 1:
            dtype = np.dtype(np.float32)
        elif dtype.kind != "f" and fill not in (0, 1):
            dtype = np.promote_types(dtype, np.min_scalar_type(int(fill)))
        picture = (
            self.picture if dtype == self.picture.dtype else self.picture._replace(dtype=dtype)
        )
        return MapPicture(picture, fill, self.interpolation, self.flat)


def remapped(picture: Picture, grid: np.ndarray, fill: Any, nearest: bool) -> Picture:
    color = picture.per_channel(fill, "fill")
    return picture.filter(functools.partial(remap, grid, color, nearest))


def is_map(name: str, value: object) -> bool:
    return name in MAPS or isinstance(value, Map)


def make_map(
    name: str,
    value: Any,
    size: Size | None,
    fill: float | None = None,
    like: MapPicture | None = None,
    copy: bool = True,
) -> MapPicture:
    """From an array; or from a file or a function, which are left alone until it is read.

    Its rules are its mark's, else those of the map that it is `like`, else those of its name.
    Without a `size` it is an array of any size.
    """
    dtype, usual_fill, interpolation = MAPS.get(name, OWN_MAP)
    if isinstance(value, Map):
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
        picture = Picture(size, (), 1, kind, None).showing(Filtered(load, (), size, 1, kind))
        flat = True
    else:
        array, _ = private_array(value, name, copy)
        picture, flat = picture_showing(array, None), array.ndim == 2
        if size and picture.size != size:
            raise ValueError(
                f"`{name}` must be {size[0]} x {size[1]}, like the image; got {array.shape}"
            )
    return MapPicture(picture, fill, interpolation, flat).with_fill(fill)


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
