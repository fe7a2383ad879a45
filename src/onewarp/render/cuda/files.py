"""Which files go to nvJPEG. The CPU decodes the others, and so judges them as it always does."""

from collections.abc import Hashable

import simplejpeg

from ...codecs import check_plan, open_image
from ...codecs.jpeg import JpegFile
from ...io.sources import fingerprint
from ...picture import Encoded
from ...picture.sources import RGB
from ..walk import Stored
from .checking import is_sound
from .packet import Packer

# nvJPEG cannot decode less than a whole file at full scale, and the trainer needs the memory.
MOST_DECODED_BYTES = 2**30
SUBSAMPLINGS = ("444", "422", "420", "Gray")


class Refused(Exception):
    """nvJPEG could not decode a file that looked plain."""


class Files:
    """The files of one batch, each read and packed once."""

    def __init__(self, packer: Packer) -> None:
        self._packer, self._room = packer, MOST_DECODED_BYTES
        self._placed: dict[Hashable, Stored[int] | None] = {}

    def place(self, source: Encoded) -> Stored[int] | None:
        """None for a file that is the CPU's."""
        key = source.key, source.size
        if key not in self._placed:
            self._placed[key] = self._place(source)
        return self._placed[key]

    def _place(self, source: Encoded) -> Stored[int] | None:
        decoded = 3 * source.size[0] * source.size[1]
        if source.tiled or source.in_parts or source.bands != RGB or decoded > self._room:
            return None
        image = open_image(source)
        header = image.header
        check_plan(header, source)
        if not (isinstance(image, JpegFile) and _is_plain(image)):
            return None
        if not is_sound(fingerprint(source.file), image.data):
            return None
        self._room -= decoded
        # The turn is part of the warp, as on the CPU. Given EXIF, TorchCodec would turn it too.
        surface = self._packer.file(source, header.size, image.without_exif())
        return Stored(surface, header.size, header.to_upright)


def _is_plain(image: JpegFile) -> bool:
    """Whether it is a baseline JPEG, grey or YCbCr.

    nvJPEG takes progressive ones too, but would undo their entropy coding on the CPU, one after
    another, in the training process.
    """
    if not image.baseline:
        return False
    try:
        _, _, colors, subsampling = simplejpeg.decode_jpeg_header(image.data)
    except (ValueError, KeyError):
        return False
    return colors in ("YCbCr", "Gray") and subsampling in SUBSAMPLINGS
