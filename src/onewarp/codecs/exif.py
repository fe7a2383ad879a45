"""The one tag of EXIF that matters here."""

import contextlib
import struct

import numpy as np

ORIENTATION = 0x0112


def orientation_in(exif: bytes) -> int:
    """Pillow's parser takes a tenth of a decode to find this one tag."""
    tiff = exif.removeprefix(b"Exif\0\0")
    order = "<" if tiff[:2] == b"II" else ">"
    with contextlib.suppress(struct.error):
        (start,) = struct.unpack_from(order + "I", tiff, 4)
        for entry in range(struct.unpack_from(order + "H", tiff, start)[0]):
            tag, kind = struct.unpack_from(order + "HH", tiff, start + 2 + 12 * entry)
            if tag == ORIENTATION:
                code = order + ("I" if kind == 4 else "H")
                (value,) = struct.unpack_from(code, tiff, start + 10 + 12 * entry)
                return value if 1 <= value <= 8 else 1
    return 1


def upright(values: np.ndarray, orientation: int) -> np.ndarray:
    if orientation >= 5:
        values = values.swapaxes(0, 1)
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    return values
