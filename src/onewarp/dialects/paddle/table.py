"""Paddle's names, and what each stands for."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from ... import ops as ours
from ...ops import Normalize, Operator, Pipeline
from ..common.color import shuffled_jitter
from ..common.tables import factory_of
from ..steps import Factory, build
from . import color, crops, formats, geometry, mixing, occlusion, resizing, tracking

ENCODERS = (
    "Gt2YoloTarget", "Gt2FCOSTarget", "Gt2GFLTarget", "Gt2TTFTarget", "Gt2Solov2Target",
    "Gt2SparseRCNNTarget", "Gt2SparseTarget", "Gt2CenterNetTarget", "Gt2CenterTrackTarget",
    "Gt2FairMOTTarget", "Gt2JDETargetThres", "Gt2JDETargetMax",
)  # fmt: skip
SAME_NAME = (
    formats.Decode, formats.SniperDecodeCrop, formats.PadBox, formats.Poly2Mask, formats.Rbox2Poly,
    geometry.RandomFlip, geometry.Pad, geometry.RandomExpand, geometry.RandomShift,
    geometry.WarpAffine, geometry.FlipWarpAffine,
    resizing.Resize, resizing.RandomShortSideResize, resizing.RandomShortSideRangeResize,
    resizing.PadResize, resizing.LetterBoxResize,
    crops.RandomCrop, crops.RandomResizeCrop, crops.RandomSizeCrop, crops.RandomScaledCrop,
    crops.CropWithSampling, crops.CropWithDataAchorSampling,
    color.RandomDistort, color.AugmentHSV, color.CenterRandColor, color.AutoAugment,
    color.RandomGaussianBlur,
    occlusion.RandomErasingImage, occlusion.RandomErasingCrop, occlusion.GridMask,
    mixing.Mixup, mixing.Cutmix, mixing.Mosaic, tracking.MOTRandomAffine,
)  # fmt: skip


def translate(steps: Sequence[Any]) -> Pipeline:
    return joined(build("paddle", STEPS, steps, ENCODERS))


def joined(ops: Sequence[Operator]) -> Pipeline:
    """A pipeline in which the steps after MultiscaleTestResize run on each of its views."""
    for place, op in enumerate(ops):
        if isinstance(op, resizing.MultiscaleTestResize):
            return Pipeline([*ops[:place], dataclasses.replace(op, then=ops[place + 1 :])])
    return Pipeline(ops)


def _normalize_image(
    mean: Any = (0.485, 0.456, 0.406),
    std: Any = (1, 1, 1),
    is_scale: bool = True,
    norm_type: str | None = "mean_std",
) -> Operator:
    if norm_type not in ("mean_std", "none", None):
        raise ValueError(f"norm_type is mean_std or none; got {norm_type!r}")
    scale = 1 / 255 if is_scale else 1
    return Normalize(mean, std, scale) if norm_type == "mean_std" else Normalize(0, 1, scale)


def _batch_random_resize(
    target_size: Any,
    keep_ratio: bool,
    interp: int = 0,
    random_size: bool = True,
    random_interp: bool = False,
) -> Operator:
    return resizing.RandomResize(
        target_size, keep_ratio, interp, random_size, random_interp, per_batch=True
    )


def _random_select(transforms1: Any, transforms2: Any, p: float = 0.5) -> Operator:
    return ours.OneOf([translate(transforms1), translate(transforms2)], (p, 1 - p))


def _color_jitter(
    prob: float = 0.8,
    brightness: float = 0.4,
    contrast: float = 0.4,
    saturation: float = 0.4,
    hue: float = 0.1,
) -> Operator:
    return shuffled_jitter(brightness, contrast, saturation, hue, prob)


STEPS: dict[str, Factory] = {
    **{kind.__name__: factory_of(kind) for kind in SAME_NAME},
    "DecodeCache": lambda cache_root=None: formats.Decode(),
    "Permute": lambda: ours.Format(layout="CHW", keep=True),
    "NormalizeImage": _normalize_image,
    "NormalizeBox": lambda: ours.Format(normalized=True, keep=True),
    "Norm2PixelBbox": lambda: ours.Format(normalized=False, keep=True),
    "BboxXYXY2XYWH": lambda: ours.Format(boxes="cxcywh", keep=True),
    "BboxCXCYWH2XYXY": lambda: ours.Format(boxes="xyxy", keep=True),
    "RandomResize": factory_of(resizing.RandomResize, per_batch=False),
    "MultiscaleTestResize": factory_of(resizing.MultiscaleTestResize, then=()),
    "Lighting": lambda eigval, eigvec, alphastd=0.1: ours.Lighting(
        alphastd, eigval, eigvec, clip=False
    ),
    "RandomSelect": _random_select,
    "DebugVisibleImage": lambda output_dir="output/debug", is_normalized=False: (
        formats.DebugVisibleImage(str(output_dir))
    ),
    "BatchRandomResize": _batch_random_resize,
    "PadBatch": factory_of(formats.PadBatch, return_pad_mask=False),
    "PadMaskBatch": lambda pad_to_stride=0, return_pad_mask=True: formats.PadBatch(
        pad_to_stride, return_pad_mask
    ),
    "PadGT": factory_of(formats.PadGT, rotated=False),
    "PadRGT": lambda return_gt_mask=True: formats.PadGT(return_gt_mask, rotated=True),
    "RGBReverse": lambda: ours.ChannelOrder((2, 1, 0)),
    "StrongAugImage": lambda transforms=(): color.StrongAugImage(translate(transforms).ops),
    "RandomGrayscale": lambda prob=0.2: ours.Grayscale(p=prob),
    "RandomColorJitter": _color_jitter,
}
