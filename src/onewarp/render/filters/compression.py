"""The losses of JPEG."""

import numpy as np
import simplejpeg

from .levels import Span


def compressed(quality: int, white: float | None, image: np.ndarray) -> np.ndarray:
    span = Span.of(image, white)
    levels = span.levels(image, np.uint8)
    if image.shape[2] == 3:
        return span.values(_recoded(levels, quality, "RGB", "420"), 255)
    planes = np.split(levels, image.shape[2], 2)
    return span.values(
        np.dstack([_recoded(p.copy(), quality, "GRAY", "Gray") for p in planes]), 255
    )


def _recoded(levels: np.ndarray, quality: int, space: str, sampling: str) -> np.ndarray:
    file = simplejpeg.encode_jpeg(levels, quality, space, sampling, fastdct=False)
    return simplejpeg.decode_jpeg(file, space)
