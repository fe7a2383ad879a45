"""Arrays as files that read back with the same values."""

import io

import numpy as np


def lossless(array: np.ndarray, pages: bool = False) -> tuple[bytes, str]:
    """An H x W or H x W x C array of any type as a file's bytes, and its extension.

    It is a PNG where that can hold it, and else a TIFF. `pages` gives each band of a TIFF its
    own page, which is the only way that OpenCV reads more than four.
    """
    import imagecodecs
    import tifffile

    array = np.ascontiguousarray(np.atleast_3d(array))
    if array.dtype in (np.uint8, np.uint16) and array.shape[2] in (1, 3):
        return bytes(imagecodecs.png_encode(array)), ".png"
    with tifffile.TiffWriter(file := io.BytesIO()) as tiff:
        for page in np.split(array, array.shape[2] if pages else 1, 2):
            tiff.write(
                page[..., 0] if page.shape[2] == 1 else page,
                photometric="minisblack",
                planarconfig=None if page.shape[2] == 1 else "contig",
                compression="zlib",
                metadata=None,
                maxworkers=1,
            )
    return file.getvalue(), ".tif"
