"""The image files that writers store, and safe names for them."""

import io
import re
from typing import Any

import numpy as np
from PIL import Image

from ...codecs import check_plan, lossless, open_image, peek, picture_of
from ...io.folders import parts_of, stem_of
from ...io.sources import Memory
from ...picture import Encoded
from ...picture.coding import coding_of
from ...render import render
from ...sample import Sample

SUFFIXES = {b"\xff\xd8": ".jpg", b"\x89P": ".png"}


def image_file(sample: Sample, quality: int | None = 95, pages: bool = False) -> tuple[bytes, str]:
    """A sample's image as a file's bytes, and its extension.

    An untouched JPEG or PNG is copied, unless it is turned or transparent, where readers disagree.
    `pages` gives each band of a TIFF its own page.
    """
    picture = sample.picture
    source = picture.layers[0].source if picture.layers else None
    if isinstance(source, Encoded) and picture == picture_of(source):
        image = open_image(source)
        check_plan(image.header, source)
        suffix = SUFFIXES.get(image.data[:2])
        turned = peek(Encoded(Memory(image.data, source.name))).orientation != 1 if suffix else True
        if suffix and not (turned or image.header.transparent):
            return image.data, suffix
        quality = quality if suffix == ".jpg" else None
    if picture.dtype.kind == "f" and coding_of(picture).steps:
        raise ValueError(
            f"an image of {picture.channels} {picture.dtype} channels cannot be written to a file; "
            "leave Normalize and other steps that make floats out of the pipeline"
        )
    pixels = render(picture)
    if quality is None or picture.dtype != np.uint8 or picture.channels not in (1, 3):
        return lossless(pixels, pages)
    pixels = pixels[..., 0] if picture.channels == 1 else pixels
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
