"""Image files: one `ImageFile` for each format, chosen by a file's first bytes."""

from .base import Decoded, Header, ImageFile, Request, Shelf
from .opening import (
    as_planned,
    check_plan,
    measured,
    open_image,
    peek,
    picture_of,
    read_size,
    stored_values,
)
from .writing import lossless

__all__ = [
    "Decoded", "Header", "ImageFile", "Request", "Shelf", "as_planned", "check_plan", "lossless",
    "measured", "open_image", "peek", "picture_of", "read_size", "stored_values",
]  # fmt: skip
