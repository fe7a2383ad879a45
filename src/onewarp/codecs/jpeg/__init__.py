"""JPEG, grey or colour: by a decoder of our own, or else by libjpeg-turbo.

Ours takes the usual file: baseline, one scan, grey or YCbCr at 4:4:4, 4:2:2 or 4:2:0. It exists
because decoding is most of every recipe's cost, and no wheel exposes libjpeg-turbo's cropping. At
full scale it gives the library's pixels bit for bit. It transforms only the blocks that are
visible, and leaves every file that is unusual or damaged to the library.
"""

from .file import JpegFile

__all__ = ["JpegFile"]
