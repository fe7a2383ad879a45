"""The detection half of `mxnet.image`, under its own names."""

from .base import Augmenter, DetAugmenter
from .builders import CreateDetAugmenter, CreateMultiRandCropAugmenter
from .config import load
from .detection import (
    DetBorrowAug,
    DetHorizontalFlipAug,
    DetRandomCropAug,
    DetRandomPadAug,
    DetRandomSelectAug,
)
from .dumps import loads
from .image import (
    BrightnessJitterAug,
    CastAug,
    ColorJitterAug,
    ColorNormalizeAug,
    ContrastJitterAug,
    ForceResizeAug,
    HueJitterAug,
    LightingAug,
    RandomGrayAug,
    RandomOrderAug,
    ResizeAug,
    SaturationJitterAug,
)
from .iterator import ImageDetIter
from .labels import DataBatch
from .table import STEPS, translate

__all__ = [
    "STEPS", "Augmenter", "BrightnessJitterAug", "CastAug", "ColorJitterAug", "ColorNormalizeAug",
    "ContrastJitterAug", "CreateDetAugmenter", "CreateMultiRandCropAugmenter", "DataBatch",
    "DetAugmenter", "DetBorrowAug", "DetHorizontalFlipAug", "DetRandomCropAug", "DetRandomPadAug",
    "DetRandomSelectAug", "ForceResizeAug", "HueJitterAug", "ImageDetIter", "LightingAug",
    "RandomGrayAug", "RandomOrderAug", "ResizeAug", "SaturationJitterAug", "load", "loads",
    "translate",
]  # fmt: skip
