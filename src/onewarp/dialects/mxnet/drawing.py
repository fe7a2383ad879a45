"""The pictures of `ImageDetIter.draw_next`."""

import random
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw


def outlined(
    rgb: np.ndarray,
    table: np.ndarray,
    color: Sequence[int] | None,
    thickness: int,
    names: Mapping[int, str],
) -> np.ndarray:
    """The image as BGR, with each box and its name. A negative `thickness` fills the boxes."""
    image, reach = Image.fromarray(rgb), max(thickness, 0) // 2
    pen = ImageDraw.Draw(image)
    for label, *corners in table[table[:, 1] >= 0, :5].tolist():
        x0, y0, x1, y1 = np.multiply(corners, image.size * 2).astype(int).tolist()
        ink = tuple(random.randbytes(3) if color is None else map(int, color))
        fill = ink if thickness < 0 else None
        pen.rectangle(
            (x0 - reach, y0 - reach, x1 + reach, y1 + reach), fill, ink, max(thickness, 1)
        )
        if label in names:
            pen.text((x0 + 5, y0 + 5), str(names[int(label)]), "white")
    return np.asarray(image)[..., ::-1].copy()


def show(bgr: np.ndarray, window: str, milliseconds: int) -> None:
    """The one use of OpenCV, which the caller must have installed to ask for a window."""
    import cv2

    cv2.imshow(window, bgr)
    cv2.waitKey(milliseconds)
