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
    ToneCurve,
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
from .filters import (
    JPEG,
    BoxBlur,
    Downscale,
    GaussianBlur,
    MedianBlur,
    MotionBlur,
    Sharpen,
    UnsharpMask,
    ZoomBlur,
)
from .geometry import (
    Affine,
    Elastic,
    GridDistortion,
    GridShuffle,
    HorizontalFlip,
    Lens,
    Perspective,
    QuarterTurn,
    Transpose,
    VerticalFlip,
)
from .groups import Animate, Best, Branch
from .histograms import CLAHE, AutoContrast, Equalize, ValueWindow
from .labels import FilterBoxes, Format
from .mixing import CopyPaste, CutMix, GridMosaic, MixUp, Mosaic
from .noise import ISONoise, MultiplicativeNoise, Noise, SaltAndPepper, ShotNoise
from .occlusion import Cutout, GridMask
from .padding import Pad, PadToAspect, PadToMultiple, PadToSize, ZoomOut
from .policies import AutoAugment, RandAugment
from .resizing import BatchResize, Letterbox, Resize, ResizeLongSide, ResizeShortSide, ScaleJitter
from .tiles import Tiles
from .views import views
from .weather import Fog, Rain, Shadow, Snow, SunFlare

__all__ = [
    "CLAHE", "JPEG", "Affine", "Animate", "AutoAugment", "AutoContrast", "BatchResize", "Best",
    "BoxBlur", "Branch", "CenterCrop", "ChannelOrder", "ColorJitter", "CopyPaste", "CoverageCrop",
    "Crop", "CutMix", "Cutout", "Downscale", "Elastic", "Equalize", "FilterBoxes", "Fog", "Format",
    "Gamma", "GaussianBlur", "Grayscale", "GridDistortion", "GridMask", "GridMosaic", "GridShuffle",
    "HSVJitter", "HSVShift", "HorizontalFlip", "ISONoise", "InsideBoxes", "Invert", "IoUCrop",
    "KeepObjectsCrop", "Lens", "Letterbox", "Lighting", "MedianBlur", "MixUp", "Mosaic",
    "MotionBlur", "MultiplicativeNoise", "Noise", "Normalize", "OneOf", "Operator", "Pad",
    "PadToAspect", "PadToMultiple", "PadToSize", "Perspective", "PhotometricDistort", "Pipeline",
    "PixelTransform", "Posterize", "QuarterTurn", "Rain", "RandAugment", "RandomCrop",
    "RandomOrder", "RandomSizeCrop", "Resize", "ResizeLongSide", "ResizeShortSide", "ResizedCrop",
    "Rng", "SaltAndPepper", "ScaleJitter", "Shadow", "Sharpen", "ShotNoise", "Snow", "Solarize",
    "SomeOf", "SquareCrop", "SunFlare", "Tiles", "ToneCurve", "Transpose", "UnsharpMask",
    "ValueWindow", "VerticalFlip", "ZoomBlur", "ZoomOut", "views",
]  # fmt: skip
