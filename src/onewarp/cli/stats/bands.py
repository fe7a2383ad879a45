"""The mean and deviation of each band, from a few images as they are stored."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...errors import DataError
from ...geometry.matrix import translation
from ...picture import Encoded, Picture
from ...render import render
from ...sample import Sample

WHOLE = 2**22  # pixels; a larger image is measured in 4 x 4 windows
WINDOW = 512


def measure_bands(data: Sequence[Sample], images: int) -> list[dict[str, Any]]:
    """Images whose bands or type differ are not pooled: their values are on other scales."""
    totals: dict[tuple[str, int, float | None], list[np.ndarray]] = {}
    for index in np.linspace(0, len(data) - 1, min(images, len(data))).round().astype(int).tolist():
        with contextlib.suppress(DataError):  # `check` reports those
            picture = data[index].picture
            sums = np.sum([_sums(picture, part) for part in _parts(picture)], 0)
            totals.setdefault((picture.dtype.name, picture.channels, picture.peak), []).append(sums)
    groups = []
    for (dtype, _, peak), each in totals.items():
        count, total, squares = np.sum(each, 0)
        mean = total / np.maximum(count, 1)
        deviation = np.sqrt(np.maximum(squares / np.maximum(count, 1) - mean**2, 0))
        groups.append(
            {"images": len(each), "dtype": dtype, "white": peak}
            | {"mean": mean.tolist(), "std": deviation.tolist()}
        )
    return groups


def _parts(picture: Picture) -> Iterator[Picture]:
    if picture.size[0] * picture.size[1] <= WHOLE:
        yield picture
        return
    height, width = (min(side, WINDOW) for side in picture.size)
    tops, lefts = ([(side - min(side, WINDOW)) * n // 3 for n in range(4)] for side in picture.size)
    for top, left in itertools.product(tops, lefts):
        yield picture.warp(translation(-left, -top), (height, width))


def _sums(picture: Picture, part: Picture) -> list[np.ndarray]:
    """Of each band's values: how many there are, their sum, and that of their squares."""
    stored = render(part, "CHW").reshape(part.channels, -1)
    known, source = np.isfinite(stored), picture.layers[0].source
    if isinstance(source, Encoded) and source.bands.nodata is not None:
        known &= stored != source.bands.nodata
    values = np.where(known, stored, 0).astype(np.float64)
    return [known.sum(1), values.sum(1), np.einsum("ij,ij->i", values, values)]
