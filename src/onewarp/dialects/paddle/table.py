"""Paddle's names, and what each stands for."""

import dataclasses
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial, wraps
from typing import Any

from ... import ops as ours
from ...errors import nearest
from ...ops import Normalize, Operator, Pipeline
from ...ops.color import IMAGENET_STD
from ...pipeline.plain import split_step
from ..common.color import shuffled_jitter
from ..common.tables import factory_of, typed
from ..steps import Factory, build, registered
from . import (
    borrowed,
    color,
    crops,
    formats,
    geometry,
    mixing,
    occlusion,
    resizing,
    rotated,
)
from .releases import Release

Translate = Callable[[Sequence[Any]], Pipeline]
# Arguments that `typed` leaves alone: paths, and lists of steps, which are read in their turn.
AS_WRITTEN = ("output_dir", "cache_root", "transforms", "transforms1", "transforms2")
SAME_NAME = (
    formats.Decode, formats.SniperDecodeCrop, formats.PadBox, formats.Poly2Mask, formats.Rbox2Poly,
    geometry.RandomFlip, geometry.Pad, geometry.RandomExpand, geometry.RandomShift,
    geometry.WarpAffine, geometry.FlipWarpAffine, geometry.MOTRandomAffine,
    resizing.Resize, resizing.RandomShortSideResize, resizing.RandomShortSideRangeResize,
    resizing.PadResize, resizing.LetterBoxResize,
    crops.RandomResizeCrop, crops.RandomSizeCrop, crops.RandomScaledCrop,
    crops.CropWithSampling, crops.CropWithDataAchorSampling,
    color.RandomDistort, color.AugmentHSV, color.CenterRandColor, color.AutoAugment,
    color.RandomGaussianBlur,
    occlusion.RandomErasingImage, occlusion.RandomErasingCrop, occlusion.GridMask,
    mixing.Mixup, mixing.Cutmix, mixing.Mosaic,
    rotated.Poly2Array, rotated.RResize, rotated.RRotate, rotated.RandomRRotate, rotated.Poly2RBox,
)  # fmt: skip


def translate(steps: Sequence[Any]) -> Pipeline:
    return Translator().translate(steps)


@dataclass(frozen=True)
class Translator:
    """What a config says of all its steps. Bare steps have these defaults."""

    release: Release = field(default_factory=Release)
    num_classes: int | None = None
    from_file: bool = False  # where numbers and switches may be written as text

    def translate(self, steps: Sequence[Any]) -> Pipeline:
        return joined(self.operators(steps))

    def operators(self, steps: Any, epochs: Mapping[str, range] | None = None) -> list[Operator]:
        table = STEPS | _nesting(self.translate)
        if self.release.number >= (2, 5):
            table["NormalizeImage"] = partial(_normalize_image, std=IMAGENET_STD)
        if self.release.number >= (2, 7):
            table["RandomDistort"] = factory_of(self._later_distort())
        read = []
        for step in [steps] if isinstance(steps, Mapping | str) else steps:
            if not isinstance(step, Operator):
                name, arguments = split_step(step)
                if is_borrowed(step):
                    table[name] = partial(self.borrow, name)
                elif self.from_file:
                    step = {name: typed(dict(arguments), AS_WRITTEN)}
            read.append(step)
        return build("paddle", table, read, borrowed.ENCODERS, epochs)

    def borrow(self, name: str, /, **settings: Any) -> borrowed.Borrowed:
        if name not in (known := borrowed.classes()):
            remedy = (
                "One of your own must be given to ppdet's register_op before the config is loaded"
                if known
                else "A step that onewarp lacks runs as ppdet's own class, once that is installed"
            )
            raise ValueError(f"there is no such step; {nearest(name, STEPS | known)} {remedy}")
        return borrowed.Borrowed(name, settings, self.num_classes)

    def _later_distort(self) -> Callable[..., Operator]:
        @_signed_as(color.ClippedDistort)
        def make(**arguments: Any) -> Operator:
            if self.release.guessed:
                warnings.warn(
                    "RandomDistort has the meaning of PaddleDetection 2.7 and later: the config is "
                    'newer than 2.4, and lies in no checkout. Pass release="2.7", or release="2.6" '
                    "for the older meaning",
                    stacklevel=2,
                )
            return color.ClippedDistort(**arguments)

        return make


def is_borrowed(step: Any) -> bool:
    """Whether it is for ppdet to run. Without ppdet, target encoders are left out."""
    if isinstance(step, Operator):
        return False
    name, _ = split_step(step)
    if name in STEPS or name in registered("paddle"):
        return False
    return name not in borrowed.ENCODERS or borrowed.installed()


def joined(ops: Sequence[Operator]) -> Pipeline:
    """A pipeline in which the steps after MultiscaleTestResize run on each of its views."""
    for place, op in enumerate(ops):
        if isinstance(op, resizing.MultiscaleTestResize):
            return Pipeline([*ops[:place], dataclasses.replace(op, then=ops[place + 1 :])])
    return Pipeline(ops)


def _signed_as(
    kind: type[Operator],
) -> Callable[[Callable[..., Operator]], Callable[..., Operator]]:
    """For a factory that passes its keywords on to `kind`."""
    return wraps(kind, assigned=(), updated=())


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


@_signed_as(crops.RandomCrop)
def _random_crop(**arguments: Any) -> Operator:
    if arguments.get("allow_no_crop") == "Fasle":
        warnings.warn(
            "RandomCrop's `allow_no_crop: Fasle` counts as true, as it does in Paddle, and as it "
            "did when the published SSDLite models were trained. Write true to say so",
            stacklevel=2,
        )
        arguments["allow_no_crop"] = True
    return crops.RandomCrop(**arguments)


def _decode_cache(cache_root: str | None = None) -> Operator:
    if cache_root is not None:
        warnings.warn(
            f"DecodeCache keeps nothing by itself; give the loader cache={cache_root!r}",
            stacklevel=2,
        )
    return formats.Decode()


def _nesting(inner: Translate) -> dict[str, Factory]:
    """The steps that hold other steps."""

    def random_select(transforms1: Any, transforms2: Any, p: float = 0.5) -> Operator:
        return ours.OneOf([inner(transforms1), inner(transforms2)], (p, 1 - p))

    return {
        "RandomSelect": random_select,
        "StrongAugImage": lambda transforms=(): color.StrongAugImage(inner(transforms).ops),
    }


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
    **_nesting(translate),
    "DecodeCache": _decode_cache,
    "RandomCrop": factory_of(_random_crop),
    "RandomRFlip": factory_of(geometry.RandomFlip),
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
    "RandomGrayscale": lambda prob=0.2: ours.Grayscale(p=prob),
    "RandomColorJitter": _color_jitter,
}
