"""Stands in for `import albumentations as A`, version 2.0.8. docs/albumentations.md lists it."""

import sys
from typing import Any

from ...errors import nearest
from .base import VERSION, BasicTransform, DualTransform, ImageOnlyTransform, Lambda
from .color import (
    CLAHE,
    AutoContrast,
    ChannelDropout,
    ChannelShuffle,
    ColorJitter,
    Equalize,
    FancyPCA,
    FromFloat,
    HueSaturationValue,
    InvertImg,
    Normalize,
    Posterize,
    RandomBrightnessContrast,
    RandomGamma,
    RandomToneCurve,
    RGBShift,
    Solarize,
    ToFloat,
    ToGray,
    ToRGB,
    ToSepia,
)
from .compose import (
    BaseCompose,
    Compose,
    OneOf,
    OneOrOther,
    RandomOrder,
    ReplayCompose,
    SelectiveChannelTransform,
    Sequential,
    SomeOf,
)
from .crops import (
    AtLeastOneBBoxRandomCrop,
    BBoxSafeRandomCrop,
    CenterCrop,
    Crop,
    CropAndPad,
    CropNonEmptyMaskIfExists,
    CropSizeError,
    Pad,
    PadIfNeeded,
    RandomCrop,
    RandomCropFromBorders,
    RandomCropNearBBox,
    RandomResizedCrop,
    RandomSizedBBoxSafeCrop,
    RandomSizedCrop,
)
from .distortions import (
    ElasticTransform,
    GridDistortion,
    GridElasticDeform,
    OpticalDistortion,
    PiecewiseAffine,
    ThinPlateSpline,
)
from .dropout import (
    CoarseDropout,
    ConstrainedCoarseDropout,
    Erasing,
    FrequencyMasking,
    GridDropout,
    MaskDropout,
    Morphological,
    PixelDropout,
    TimeMasking,
    XYMasking,
)
from .filters import (
    AdvancedBlur,
    Blur,
    Defocus,
    Downscale,
    Emboss,
    GaussianBlur,
    ImageCompression,
    MedianBlur,
    MotionBlur,
    Sharpen,
    UnsharpMask,
    ZoomBlur,
)
from .foreign import RARE, real_class
from .geometry import (
    D4,
    Affine,
    HorizontalFlip,
    LongestMaxSize,
    NoOp,
    Perspective,
    RandomGridShuffle,
    RandomRotate90,
    RandomScale,
    Resize,
    Rotate,
    SafeRotate,
    ShiftScaleRotate,
    SmallestMaxSize,
    SquareSymmetry,
    TimeReverse,
    Transpose,
    VerticalFlip,
)
from .labels import BboxParams, KeypointParams
from .noise import (
    AdditiveNoise,
    GaussNoise,
    ISONoise,
    MultiplicativeNoise,
    RandomFog,
    RandomRain,
    RandomShadow,
    RandomSnow,
    RandomSunFlare,
    SaltAndPepper,
    ShotNoise,
)
from .pytorch import ToTensorV2
from .saving import from_dict, load, save, to_dict

__version__ = VERSION
__all__ = [
    "CLAHE", "D4", "AdditiveNoise", "AdvancedBlur", "Affine", "AtLeastOneBBoxRandomCrop",
    "AutoContrast", "BBoxSafeRandomCrop", "BaseCompose", "BasicTransform", "BboxParams", "Blur",
    "CenterCrop", "ChannelDropout", "ChannelShuffle", "CoarseDropout", "ColorJitter", "Compose",
    "ConstrainedCoarseDropout", "Crop", "CropAndPad", "CropNonEmptyMaskIfExists", "CropSizeError",
    "Defocus", "Downscale", "DualTransform", "ElasticTransform", "Emboss", "Equalize", "Erasing",
    "FancyPCA", "FrequencyMasking", "FromFloat", "GaussNoise", "GaussianBlur", "GridDistortion",
    "GridDropout", "GridElasticDeform", "HorizontalFlip", "HueSaturationValue", "ISONoise",
    "ImageCompression", "ImageOnlyTransform", "InvertImg", "KeypointParams", "Lambda",
    "LongestMaxSize", "MaskDropout", "MedianBlur", "Morphological", "MotionBlur",
    "MultiplicativeNoise", "NoOp", "Normalize", "OneOf", "OneOrOther", "OpticalDistortion", "Pad",
    "PadIfNeeded", "Perspective", "PiecewiseAffine", "PixelDropout", "Posterize", "RGBShift",
    "RandomBrightnessContrast", "RandomCrop", "RandomCropFromBorders", "RandomCropNearBBox",
    "RandomFog", "RandomGamma", "RandomGridShuffle", "RandomOrder", "RandomRain",
    "RandomResizedCrop", "RandomRotate90", "RandomScale", "RandomShadow", "RandomSizedBBoxSafeCrop",
    "RandomSizedCrop", "RandomSnow", "RandomSunFlare", "RandomToneCurve", "ReplayCompose", "Resize",
    "Rotate", "SafeRotate", "SaltAndPepper", "SelectiveChannelTransform", "Sequential", "Sharpen",
    "ShiftScaleRotate", "ShotNoise", "SmallestMaxSize", "Solarize", "SomeOf", "SquareSymmetry",
    "ThinPlateSpline", "TimeMasking", "TimeReverse", "ToFloat", "ToGray", "ToRGB", "ToSepia",
    "ToTensorV2", "Transpose", "UnsharpMask", "VerticalFlip", "XYMasking", "ZoomBlur", "from_dict",
    "load", "save", "to_dict",
]  # fmt: skip

# Programs also reach the classes by albumentations' modules, as in `A.core.composition.Compose`.
_MODULES = {
    "augmentations", "blur", "composition", "core", "geometric", "pixel", "resize", "rotate",
    "transforms", "transforms_interface",
}  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return sys.modules[__name__]
    if name in RARE:
        return real_class(name)
    raise AttributeError(f"this dialect has no {name!r}; {nearest(name, [*__all__, *RARE])}")
