"""The operators, one module a family. A new one is a class in its family and a name here."""

from ..pipeline import Operator, Pipeline, PixelTransform, Rng
from .color import (
    ChannelOrder,
    ColorJitter,
    Gamma,
    Grayscale,
    HSVJitter,
    HSVShift,
    Invert,
    Lighting,
    Normalize,
    PhotometricDistort,
    Posterize,
    Solarize,
)
from .control import InsideBoxes, OneOf, RandomOrder, SomeOf
from .crops import (
    CenterCrop,
    CoverageCrop,
    Crop,
    IoUCrop,
    KeepObjectsCrop,
    RandomCrop,
    RandomSizeCrop,
    ResizedCrop,
    SquareCrop,
)
from .filters import JPEG, Downscale, GaussianBlur, MedianBlur, MotionBlur, Noise, Sharpen
from .geometry import (
    Affine,
    Elastic,
    HorizontalFlip,
    Lens,
    Perspective,
    QuarterTurn,
    Transpose,
    VerticalFlip,
)
from .groups import Animate, Best, Branch
from .histograms import CLAHE, AutoContrast, Equalize
from .labels import FilterBoxes, Format
from .mixing import CopyPaste, CutMix, GridMosaic, MixUp, Mosaic
from .occlusion import Cutout, GridMask
from .padding import Pad, PadToAspect, PadToMultiple, PadToSize, ZoomOut
from .policies import AutoAugment, RandAugment
from .resizing import BatchResize, Letterbox, Resize, ResizeLongSide, ResizeShortSide, ScaleJitter
from .tiles import Tiles
from .views import views

__all__ = [
    "CLAHE", "JPEG", "Affine", "AutoAugment", "AutoContrast", "BatchResize", "CenterCrop",
    "ChannelOrder", "ColorJitter", "CopyPaste", "CoverageCrop", "Crop", "CutMix", "Cutout",
    "Downscale", "Elastic", "Equalize", "FilterBoxes", "Format", "Gamma", "GaussianBlur",
    "Grayscale", "GridMask", "GridMosaic", "HSVJitter", "HSVShift", "HorizontalFlip", "InsideBoxes",
    "Invert", "IoUCrop", "KeepObjectsCrop", "Lens", "Letterbox", "Lighting", "MedianBlur", "MixUp",
    "Mosaic", "MotionBlur", "Noise", "Normalize", "OneOf", "Operator", "Pad", "PadToAspect",
    "PadToMultiple", "PadToSize", "Perspective", "PhotometricDistort", "Pipeline", "PixelTransform",
    "Posterize", "QuarterTurn", "RandAugment", "RandomCrop", "RandomOrder", "RandomSizeCrop",
    "Resize", "ResizeLongSide", "ResizeShortSide", "ResizedCrop", "Rng", "ScaleJitter", "Sharpen",
    "Solarize", "SomeOf", "SquareCrop", "Tiles", "Transpose", "VerticalFlip", "ZoomOut",
    "views",
]  # fmt: skip
__all__ += ["Animate", "Best", "Branch"]
