"""Finding damage that nvJPEG might turn into wrong pixels: it promises no error for any."""

import functools
import mmap
from collections.abc import Hashable

import simplejpeg

SLOTS = 2**22  # a file that loses its slot to another is only checked again


@functools.cache
def sound_files() -> memoryview:
    """Marks of the files that passed. Processes that are forked after the first call share them."""
    return memoryview(mmap.mmap(-1, 8 * SLOTS)).cast("q")


def is_sound(key: Hashable, data: bytes) -> bool:
    """Whether libjpeg-turbo reads it to the end without complaint. That is tried once a file."""
    marks, mark = sound_files(), hash((key, len(data), data[-64:])) or 1
    if marks[mark % SLOTS] != mark:
        try:
            # The smallest picture that still needs all of the entropy coding undone.
            simplejpeg.decode_jpeg(data, "GRAY", min_height=1, min_width=1)
        except ValueError:
            return False
        marks[mark % SLOTS] = mark
    return True
