"""The image files that writers store, and safe names for them."""

import io
import re
from typing import Any

import numpy as np
from PIL import Image

from ...codecs.headers import read_bytes, read_header
from ...picture import Encoded, Picture
from ...render import render
from ...render.decoder import check_size
from ...sample import Sample
from ..folders import parts_of, stem_of

SUFFIXES = {b"\xff\xd8": ".jpg", b"\x89P": ".png"}


def image_file(sample: Sample, quality: int | None = 95) -> tuple[bytes, str]:
    """A sample's image as a file's bytes, and its extension.

    An untouched JPEG or PNG is copied, unless it has an EXIF turn, on which readers disagree.
    """
    picture = sample.picture
    source = picture.layers[0].source if picture.layers else None
    if isinstance(source, Encoded) and picture == Picture(source.size, ()).showing(source):
        content = read_bytes(source)
        check_size(read_header(content, source), source)
        suffix = SUFFIXES.get(content[:2])
        if suffix and read_header(content, source._replace(exif=True)).orientation == 1:
            return content, suffix
        quality = quality if suffix == ".jpg" else None
    if (picture.dtype, picture.channels) not in ((np.uint8, 3), (np.uint8, 1), (np.uint16, 1)):
        raise ValueError(
            f"an image of {picture.channels} {picture.dtype} channels cannot be written to a file; "
            "leave Normalize and other steps that make floats out of the pipeline"
        )
    pixels = render(picture)
    pixels = pixels[..., 0] if picture.channels == 1 else pixels
    if quality is None or picture.dtype != np.uint8:
        return encoded(Image.fromarray(pixels), "PNG"), ".png"
    return encoded(Image.fromarray(pixels), "JPEG", quality=quality), ".jpg"


def encoded(image: Image.Image, format: str, **options: Any) -> bytes:
    image.save(file := io.BytesIO(), format, **options)
    return file.getvalue()


class Namer:
    """Gives each image a name without an extension: plain, and unique in any letter case."""

    def __init__(self) -> None:
        self.copies: dict[str, int] = {}

    def __call__(self, name: str) -> str:
        stem = re.sub(r"[^\w.-]", "_", stem_of((parts_of(name) or [""])[-1]))
        stem = stem.encode()[:160].decode(errors="ignore").strip(".-") or "image"
        # Windows takes these for devices, and readers the others for lists and notes.
        if re.match(r"(con|prn|aux|nul|com\d|lpt\d|classes|labels)(\.|$)", stem.lower()):
            stem = f"_{stem}"
        unique = stem
        while unique.lower() in self.copies:
            self.copies[stem.lower()] += 1
            unique = f"{stem}_{self.copies[stem.lower()]}"
        self.copies[unique.lower()] = 0
        return unique
