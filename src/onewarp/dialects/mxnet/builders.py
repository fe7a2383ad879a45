"""The two functions that put augmenters together."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...ops import Operator
from ...ops.color import IMAGENET_AXES
from . import image
from .detection import (
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)

EIGVAL = (55.46, 4.794, 1.148)


def CreateMultiRandCropAugmenter(
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 1.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    skip_prob: float = 0,
) -> DetRandomSelectAug:
    """A choice among crops. Each of the first five is one value, or a list with one a crop."""
    columns = [
        _values(min_object_covered),
        _ranges(aspect_ratio_range),
        _ranges(area_range),
        _values(min_eject_coverage),
        _values(max_attempts),
    ]
    count = max(map(len, columns))
    if lengths := {len(column) for column in columns} - {1, count}:
        raise ValueError(f"lists of one value a crop differ in length: {min(lengths)} and {count}")
    rows = zip(*(column * (count // len(column)) for column in columns), strict=True)
    return DetRandomSelectAug([DetRandomCropAug(*row) for row in rows], skip_prob)


def CreateDetAugmenter(
    data_shape: Sequence[int],
    resize: int = 0,
    rand_crop: float = 0,
    rand_pad: float = 0,
    rand_gray: float = 0,
    rand_mirror: bool = False,
    mean: Any = None,
    std: Any = None,
    brightness: float = 0,
    contrast: float = 0,
    saturation: float = 0,
    pca_noise: float = 0,
    hue: float = 0,
    inter_method: image.Interp = 2,
    min_object_covered: Any = 0.1,
    aspect_ratio_range: Any = (0.75, 1.33),
    area_range: Any = (0.05, 3.0),
    min_eject_coverage: Any = 0.3,
    max_attempts: Any = 50,
    pad_val: Any = (127, 127, 127),
) -> list[Operator]:
    """The usual list of augmenters. `data_shape` is (channels, height, width)."""
    if np.shape(data_shape) != (3,):
        raise ValueError(f"data_shape is (channels, height, width); got {data_shape!r}")
    ops: list[Operator] = []
    if resize > 0:
        ops.append(DetBorrowAug(image.ResizeAug(resize, inter_method)))
    if rand_crop > 0:
        crop = min_object_covered, aspect_ratio_range, area_range, min_eject_coverage, max_attempts
        ops.append(CreateMultiRandCropAugmenter(*crop, skip_prob=max(1 - rand_crop, 0)))
    if rand_mirror > 0:
        ops.append(DetHorizontalFlipAug(0.5))
    if rand_pad > 0:
        aspects, area = _ranges(aspect_ratio_range), max(high for _, high in _ranges(area_range))
        widest = min(low for low, _ in aspects), max(high for _, high in aspects)
        pad = DetRandomPadAug(widest, (1.0, area), max(_values(max_attempts)), pad_val)
        ops.append(DetRandomSelectAug([pad], max(1 - rand_pad, 0)))

    size = data_shape[2], data_shape[1]
    borrowed = [image.ForceResizeAug(size, inter_method), image.CastAug()]
    if brightness or contrast or saturation:
        borrowed.append(image.ColorJitterAug(brightness, contrast, saturation))
    if hue:
        borrowed.append(image.HueJitterAug(hue))
    if pca_noise > 0:
        borrowed.append(image.LightingAug(pca_noise, EIGVAL, IMAGENET_AXES))
    if rand_gray > 0:
        borrowed.append(image.RandomGrayAug(min(rand_gray, 1)))
    mean, std = image.constants("mean", mean), image.constants("std", std)
    if mean or std:
        borrowed.append(image.ColorNormalizeAug(mean, std))
    return [*ops, *map(DetBorrowAug, borrowed)]


def _values(value: Any) -> list[Any]:
    values = list(value) if isinstance(value, list | tuple | np.ndarray) else [value]
    if not values:
        raise ValueError("a list of one value a crop cannot be empty")
    return values


def _ranges(value: Any) -> list[Any]:
    """A flat pair is one range, since a config file cannot tell a list from a tuple."""
    values = _values(value)
    if len(values) == 2 and all(map(np.isscalar, values)):
        return [values]
    return [(entry, entry) if np.isscalar(entry) else entry for entry in values]
