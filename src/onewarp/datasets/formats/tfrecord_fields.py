"""The keys of a detection `tf.Example`: those read at once, and those read with their sample."""

import dataclasses
import functools
from typing import Any

import numpy as np

from ...codecs.pillow import opened
from ...errors import DataError
from ...geometry.outlines import Outlines
from ...geometry.size import Size, check_pixels
from ...geometry.tracing import trace
from ...io.sources import fetch
from ...picture import Filtered, Picture
from ...sample.maps import MAPS, MapPicture
from ..stores import Records
from .tfrecord_files import parse_example

CORNERS = ("object/bbox/xmin", "object/bbox/ymin", "object/bbox/xmax", "object/bbox/ymax")
# One value an object: the key, the column, and its value where a record lacks the key.
PLAIN: dict[str, tuple[str, Any]] = {
    "object/weight": ("weights", np.float32(1)),
    "object/is_crowd": ("crowd", np.False_),
    "object/difficult": ("difficult", np.False_),
    "object/group_of": ("group_of", np.False_),
    "object/area": ("area", np.float32(0)),
    "object/mask/weight": ("mask_weights", np.float32(1)),
    "object/track/label": ("track_ids", np.int64(-1)),
}
# Several values an object, zeros where a record lacks the key.
WIDE = {
    "object/keypoint/z": "keypoint_depths",
    "object/keypoint/z/weights": "keypoint_depth_weights",
    "object/class/multiclass_scores": "class_scores",
}
DENSEPOSE = tuple(f"object/densepose/{key}" for key in ("x", "y", "part_index", "u", "v"))
NONE = np.zeros(0, np.int64)


def numbers(example: dict[str, Any], key: str, count: int | None = None) -> np.ndarray:
    values = example.get(key, NONE)
    if isinstance(values, list):
        raise ValueError(f"its image/{key} holds bytes, not numbers")
    if count is not None and len(values) != count:
        raise ValueError(f"its image/{key} has {len(values):,} values, not {count:,}")
    return values


def texts(example: dict[str, Any], key: str) -> list[str]:
    values = example.get(key, [])
    return [v.decode(errors="replace") if isinstance(v, bytes) else str(v) for v in values]


def object_columns(example: dict[str, Any]) -> dict[str, Any]:
    """The boxes, and the other columns that this record has, but for its classes."""
    count = len(numbers(example, CORNERS[0]))
    columns: dict[str, Any] = {"boxes": np.stack([numbers(example, k, count) for k in CORNERS], 1)}
    if not count:
        return columns

    def rows(key: str, total: int | None = None) -> np.ndarray:
        if len(values := numbers(example, key, total)) % count:
            raise ValueError(f"its {len(values)} image/{key} do not divide among {count} objects")
        return values.reshape(count, -1).astype(np.float32)

    for key in example.keys() & PLAIN.keys():
        name, default = PLAIN[key]
        columns[name] = numbers(example, key, count).astype(default.dtype)
    columns |= {WIDE[key]: rows(key) for key in example.keys() & WIDE.keys()}
    if "object/keypoint/x" in example:
        x, given = rows("object/keypoint/x"), "object/keypoint/visibility" in example
        seen = rows("object/keypoint/visibility", x.size) if given else np.full_like(x, 2)
        columns["keypoints"] = np.stack([x, rows("object/keypoint/y", x.size), seen], 2)
    if "object/densepose/num" in example:
        counts = numbers(example, "object/densepose/num", count).astype(np.int64)
        points = np.stack([numbers(example, key, counts.sum()) for key in DENSEPOSE], 1)
        points = points + np.array([0, 0, 1, 0, 0], np.float32)  # our parts count from 1
        if counts.min() < 0 or not np.isin(points[:, 2], range(1, 25)).all():
            raise ValueError("its DensePose points have a negative count or a part past 23")
        columns["densepose"] = np.split(points, counts.cumsum()[:-1])
    return columns


def check_masks(example: dict[str, Any], count: int) -> None:
    masks = example["object/mask"]
    height, width = _declared(example)
    if len(masks) != (count if isinstance(masks, list) else count * height * width):
        raise ValueError(
            f"its image/object/mask has {len(masks):,} values, which are neither {count} PNG "
            f"files nor {count} masks of {width} x {height}"
        )


@dataclasses.dataclass(frozen=True, eq=False)
class Later:
    """Reads a record again, for what is too large to keep."""

    images: Records
    lengths: np.ndarray  # of each payload
    channels: int = 0

    def example(self, row: int) -> dict[str, Any]:
        file, offset = self.images.places[row, :2].tolist()
        payload = self.images.source(self.images.files[file], offset, 0, self.lengths.item(row))
        try:
            return parse_example(fetch(payload))
        except ValueError as error:
            raise DataError(f"{self._name(row)} has changed since it was opened: {error}") from None

    def masks(self, row: int, keys: np.ndarray, size: Size) -> Outlines:
        if not len(keys) or keys[0] < 0:
            return Outlines.empty(len(keys))
        example = self.example(row)
        stored = example["object/mask"]
        if not isinstance(stored, list):
            stored = stored.reshape(-1, *_declared(example))
        parts = []
        for key in keys.tolist():
            mask = self._plane(row, stored[key]) if isinstance(stored, list) else stored[key]
            outline, scale = trace(mask[None]), np.divide(size, mask.shape, dtype=np.float32)[::-1]
            parts.append(outline._replace(points=outline.points * scale))
        return Outlines.join(parts)

    def extra_channels(self, row: int, size: Size) -> MapPicture:
        dtype, fill, interpolation = MAPS["extra_channels"]
        load, kind = functools.partial(self._channels, row, size), np.dtype(dtype)
        source = Filtered(load, (), size, self.channels, kind)
        picture = Picture(size, (), self.channels, kind, None).showing(source)
        return MapPicture(picture, fill, interpolation, False)

    def item(self, row: int) -> np.ndarray:
        """Context R-CNN's features, as a column of `meta`."""
        example = self.example(row)
        values = example.get("context_features", NONE).astype(np.float32)
        length = int(example.get("context_feature_length", [0])[0])
        return values.reshape(-1, length) if length > 0 and not len(values) % length else values

    def _channels(self, row: int, size: Size) -> np.ndarray:
        files = self.example(row).get("additional_channels/encoded", [])
        planes = [self._plane(row, file) for file in files]
        if [plane.shape for plane in planes] != [size] * self.channels:
            raise DataError(
                f"{self._name(row)} needs {self.channels} additional channels of "
                f"{size[1]} x {size[0]}, like its image and the other records"
            )
        return np.stack(planes, 2)

    def _plane(self, row: int, file: bytes) -> np.ndarray:
        with opened(file, name := f"a mask or channel in {self._name(row)}") as image:
            check_pixels((image.height, image.width), name, DataError)
            return np.asarray(image.convert("L") if len(image.getbands()) > 1 else image)

    def _name(self, row: int) -> str:
        return self.images.encoded(row, (0, 0)).name


def _declared(example: dict[str, Any]) -> tuple[int, int]:
    height, width = (max(1, int([*numbers(example, key), 1][0])) for key in ("height", "width"))
    return height, width
