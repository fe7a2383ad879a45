"""TIFF, BigTIFF and GeoTIFF. tifffile finds and unpacks the blocks; only those needed are read."""

from .file import SIGNATURES, TiffFile

__all__ = ["SIGNATURES", "TiffFile"]
