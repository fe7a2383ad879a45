"""The operators, one module a family. A new one is a class in its family and a name here."""

from ..lidar.ops.cameras import CameraCrop, CameraJitter, Rescale
from ..lidar.ops.grids import DepthMaps, Voxelize
from ..lidar.ops.pasting import PasteObjects
from ..lidar.ops.scenes import (
    Affine3D,
    FillVelocities,
    FilterClasses,
    FilterRange,
    FilterUnseen,
    FilterView,
    Flip3D,
    KeepSensors,
    MergeSweeps,
    PointColumns,
    SceneOperator,
    ShufflePoints,
)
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
from .histograms import CLAHE, AutoContrast, Equalize
from .labels import FilterBoxes, Format
from .mixing import CopyPaste, CutMix, GridMosaic, MixUp, Mosaic
from .occlusion import Cutout, GridMask
from .padding import Pad, PadToAspect, PadToMultiple, PadToSize, ZoomOut
from .policies import AutoAugment, RandAugment
from .resizing import BatchResize, Letterbox, Resize, ResizeLongSide, ResizeShortSide, ScaleJitter
from .views import Tiles, merge, views

__all__ = [
    "CLAHE", "JPEG", "Affine", "Affine3D", "AutoAugment", "AutoContrast", "BatchResize",
    "CameraCrop", "CameraJitter", "CenterCrop", "ChannelOrder", "ColorJitter", "CopyPaste",
    "CoverageCrop", "Crop", "CutMix", "Cutout", "DepthMaps", "Downscale", "Elastic", "Equalize",
    "FillVelocities", "FilterBoxes", "FilterClasses", "FilterRange", "FilterUnseen", "FilterView",
    "Flip3D", "Format", "Gamma", "GaussianBlur", "Grayscale", "GridMask", "GridMosaic", "HSVJitter",
    "HSVShift", "HorizontalFlip", "InsideBoxes", "Invert", "IoUCrop", "KeepObjectsCrop",
    "KeepSensors", "Lens", "Letterbox", "Lighting", "MedianBlur", "MergeSweeps", "MixUp", "Mosaic",
    "MotionBlur", "Noise", "Normalize", "OneOf", "Operator", "Pad", "PadToAspect", "PadToMultiple",
    "PadToSize", "PasteObjects", "Perspective", "PhotometricDistort", "Pipeline", "PixelTransform",
    "PointColumns", "Posterize", "QuarterTurn", "RandAugment", "RandomCrop", "RandomOrder",
    "RandomSizeCrop", "Rescale", "Resize", "ResizeLongSide", "ResizeShortSide", "ResizedCrop",
    "Rng", "ScaleJitter", "SceneOperator", "Sharpen", "ShufflePoints", "Solarize", "SomeOf",
    "SquareCrop", "Tiles", "Transpose", "VerticalFlip", "Voxelize", "ZoomOut", "merge", "views",
]  # fmt: skip
