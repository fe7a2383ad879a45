"""MindSpore's names, and what each stands for. Arguments are those of its Python classes."""

import inspect
from collections.abc import Sequence
from typing import Any

import numpy as np

from ... import ops as ours
from ...ops import Normalize, Operator, Pipeline
from ...pipeline.arguments import ABOVE_ZERO, number, one_or
from ..common.color import shuffled_jitter
from ..common.geometry import CastImage
from ..common.tables import factory_of
from ..steps import Factory, build
from . import decoding, frames, mixing, values, warps
from .arguments import member_name, respelled, unwrapped

WITH_BOXES = (
    "Resize", "RandomResize", "RandomHorizontalFlip", "RandomVerticalFlip", "RandomCrop",
    "RandomResizedCrop",
)  # fmt: skip
# C++'s names for the EXIF orientations, from 1.
ORIENTATIONS = (
    "0DEGREE", "0DEGREEANDMIRROR", "180DEGREE", "180DEGREEANDMIRROR", "90DEGREEANDMIRROR",
    "90DEGREE", "270DEGREEANDMIRROR", "270DEGREE",
)  # fmt: skip
CONVERSIONS = {
    **dict.fromkeys((4, "COLOR_RGB2BGR", "COLOR_BGR2RGB"), "SwapRedBlue"),
    **dict.fromkeys((1, "COLOR_RGBA2RGB", "COLOR_BGRA2BGR"), "RGBA2RGB"),
    **dict.fromkeys((3, "COLOR_RGBA2BGR", "COLOR_BGRA2RGB"), "RGBA2BGR"),
}


def translate(steps: Sequence[Any]) -> Pipeline:
    return Pipeline(build("mindspore", STEPS, steps))


def _members(steps: Any) -> list[Operator]:
    return build("mindspore", STEPS, [steps] if isinstance(steps, Operator) else steps)


def _spread(value: Any) -> Any:
    """One number d is the range from -d to d."""
    value = unwrapped(value)
    return tuple(value) if isinstance(value, Sequence) else (-value, value)


def _fixed(value: Any) -> Any:
    """Where Python has a range, C++'s vector of one number is always that number."""
    return [*value, *value] if isinstance(value, list | tuple) and len(value) == 1 else value


def _x_and_y(ranges: Sequence[float], name: str) -> tuple[Any, Any]:
    """A pair is a range for x alone."""
    if len(ranges) not in (2, 4):
        raise ValueError(f"{name} takes a range for x, or four numbers; got {ranges!r}")
    return ranges[:2], ranges[2:] or 0


def _affine(
    degrees: Any,
    translate: Any = None,
    scale: Any = 0,
    shear: Any = 0,
    resample: Any = "NEAREST",
    fill_value: Any = 0,
    translation: Any = None,
) -> Operator:
    """The defaults are C++'s, where a scale of 0 is none."""
    kind = warps.Affine
    if translation is not None:
        if translate is not None:
            raise ValueError("translate and translation are one argument; give it once")
        translate = translation
        # Later releases take fractions here, and one of 1 or more would leave nothing to see.
        if np.abs(translation).max() >= 1:
            kind = warps.AffineInPixels
    shear = shear if isinstance(shear, Sequence) else (shear, 0)
    return kind(degrees, translate or (0, 0), scale or 1, shear, resample, fill_value)


def _random_affine(
    degrees: Any,
    translate: Any = None,
    scale: Any = None,
    shear: Any = None,
    resample: Any = "NEAREST",
    fill_value: Any = 0,
) -> Operator:
    shifts = _x_and_y(translate or (0, 0), "translate")
    shears = _x_and_y(_spread(shear or 0), "shear")
    return warps.Affine(_spread(degrees), shifts, scale or 1, shears, resample, fill_value)


def _rotate(
    degrees: Any = None,
    resample: Any = "NEAREST",
    expand: bool = False,
    center: Any = None,
    fill_value: Any = 0,
    orientation: Any = None,
) -> Operator:
    if degrees is None:
        if resample != "NEAREST" or expand or center or fill_value:
            raise ValueError("resample, expand, center and fill_value need degrees")
        name = member_name(orientation)
        return decoding.Upright(
            ORIENTATIONS.index(name) + 1 if name in ORIENTATIONS else orientation
        )
    if orientation is not None:
        raise ValueError("it takes degrees or an orientation, not both")
    if not center or tuple(center) == (-1, -1):  # C++'s two ways to say the middle
        center = None
    return warps.Rotate(degrees, resample, expand, center, fill_value)


def _random_rotation(
    degrees: Any,
    resample: Any = "NEAREST",
    expand: bool = False,
    center: Any = None,
    fill_value: Any = 0,
) -> Operator:
    degrees = unwrapped(degrees)
    if not isinstance(degrees, Sequence):
        number(0)(degrees)
        degrees = _spread(degrees % 360)
    elif len(degrees) == 2 and degrees[1] - degrees[0] >= 360:
        degrees = -180, 180
    return _rotate(degrees, resample, expand, center, fill_value)


def _color_adjust(
    brightness: Any = (1, 1), contrast: Any = (1, 1), saturation: Any = (1, 1), hue: Any = (0, 0)
) -> Operator:
    return shuffled_jitter(*map(_fixed, (brightness, contrast, saturation, hue)))


def _random_color(degrees: Any = None, t_lb: Any = None, t_ub: Any = None) -> Operator:
    if t_lb is None and t_ub is None:
        return ours.ColorJitter(saturation=(0.1, 1.9) if degrees is None else degrees)
    if degrees is not None or None in (t_lb, t_ub):
        raise ValueError("it takes degrees, or else both t_lb and t_ub")
    return ours.ColorJitter(saturation=(t_lb, t_ub))


def _cast(data_type: Any) -> Operator:
    name: Any = str(getattr(data_type, "__name__", data_type)).lower()
    return CastImage(name)


def _to_tensor(output_type: Any = "float32") -> Operator:
    chw = ours.Format(layout="CHW", keep=True)
    return Pipeline([Normalize(0, 1, scale=1 / 255), chw, _cast(output_type)])


def _normalize(mean: Any, std: Any, is_hwc: bool = True) -> Operator:
    normalize = Normalize(mean, std, scale=1)
    for name, least in ("mean", 0), ("std", ABOVE_ZERO):
        try:
            one_or(None, number(least, 255), "one for each channel")(getattr(normalize, name))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None
    return normalize


def _normalize_pad(mean: Any, std: Any, dtype: Any = "float32", is_hwc: bool = True) -> Operator:
    if dtype not in ("float32", "float16"):
        raise ValueError(f"dtype is float32 or float16; got {dtype!r}")
    return Pipeline([_normalize(mean, std), values.ZeroChannel(), CastImage(dtype)])


def _convert_color(convert_mode: Any) -> Operator | None:
    mode = getattr(convert_mode, "name", convert_mode)
    mode = mode.upper().rpartition(".")[2] if isinstance(mode, str) else mode
    if mode not in CONVERSIONS:
        raise ValueError(f"convert_mode is one of {list(CONVERSIONS)}; got {convert_mode!r}")
    return STEPS[CONVERSIONS[mode]]()


def _decode(to_pil: bool = False, rgb: bool = True) -> Operator:
    if to_pil or not rgb:
        raise ValueError("it gives RGB arrays; remove to_pil=True or rgb=False")
    return decoding.Decode()


def _decoded(factory: Factory) -> Factory:
    """The same step, with a Decode before it."""

    def make(**arguments: Any) -> Operator:
        return Pipeline([decoding.Decode(), *filter(None, [factory(**arguments)])])

    make.__signature__ = inspect.signature(factory)  # type: ignore[attr-defined]
    return make


def _dvpp_resize(resize: Any) -> Operator:
    for side in np.ravel(resize).tolist():
        number(32, 2048, whole=True)(side)
    return frames.Resize(resize)


def _dvpp_resize_crop(crop: Any, resize: Any) -> Operator:
    steps = _dvpp_resize(resize), frames.CenterCrop(crop)
    if np.greater(np.ravel(crop), np.ravel(resize)).any() or np.min(crop) < 32:
        raise ValueError(f"crop is from 32 up to resize, which is {resize}; got {crop}")
    return Pipeline(steps)


def _subpolicies(policy: Any) -> Operator:
    lines = [[Pipeline(_members(step), p=p) for step, p in line] for line in policy]
    return ours.OneOf([Pipeline(line) for line in lines])


def _uniform_augment(transforms: Any, num_ops: int = 2) -> Operator:
    return ours.SomeOf([Pipeline([op], p=0.5) for op in _members(transforms)], num_ops)


_FACTORIES: dict[str, Factory] = {
    **{
        kind.__name__: factory_of(kind)
        for kind in (
            frames.RandomResize, frames.Crop, frames.CenterCrop, frames.Pad, frames.RandomCrop,
            frames.RandomResizedCrop, values.RandomSharpness, values.RandomSolarize,
            values.AutoContrast, values.Equalize, values.OneHot, mixing.MixUpBatch, ours.Invert,
        )
    },
    "Resize": factory_of(frames.Resize, rounded=False),
    "RandomHorizontalFlip": lambda prob=0.5: ours.HorizontalFlip(p=prob),
    "RandomVerticalFlip": lambda prob=0.5: ours.VerticalFlip(p=prob),
    "HorizontalFlip": lambda: ours.HorizontalFlip(p=1),
    "VerticalFlip": lambda: ours.VerticalFlip(p=1),
    "Affine": _affine,
    "RandomAffine": _random_affine,
    "Rotate": _rotate,
    "RandomRotation": _random_rotation,
    "RandomColorAdjust": _color_adjust,
    "RandomColor": _random_color,
    "RandomPosterize": lambda bits=(8, 8): ours.Posterize(unwrapped(bits)),
    "CutOut": lambda length, num_patches=1, is_hwc=True: values.CutOut(length, num_patches),
    "Rescale": lambda rescale, shift: Normalize(-shift, 1, scale=rescale),
    "Normalize": _normalize,
    "NormalizePad": _normalize_pad,
    "HWC2CHW": lambda: ours.Format(layout="CHW", keep=True),
    "HwcToChw": lambda: ours.Format(layout="CHW", keep=True),
    "SwapRedBlue": lambda: ours.ChannelOrder((2, 1, 0)),
    "RGBA2RGB": factory_of(values.DropAlpha),
    "RGBA2BGR": lambda: Pipeline([values.DropAlpha(), ours.ChannelOrder((2, 1, 0))]),
    "ConvertColor": _convert_color,
    "BoundingBoxAugment": lambda transform, ratio=0.3: mixing.BoundingBoxAugment(
        _members(transform), ratio
    ),
    "RandomSelectSubpolicy": _subpolicies,
    "UniformAugment": _uniform_augment,
    "CutMixBatch": lambda image_batch_format, alpha=1.0, prob=1.0: mixing.CutMixBatch(alpha, prob),
    "Decode": _decode,
    "RandomCropDecodeResize": _decoded(factory_of(frames.RandomResizedCrop)),
    "SoftDvppDecodeResizeJpeg": _decoded(lambda size: frames.Resize(size, rounded=True)),
    "SoftDvppDecodeRandomCropResizeJpeg": _decoded(
        factory_of(frames.RandomResizedCrop, interpolation="LINEAR")
    ),
    "DvppDecodeResizeJpeg": _decoded(_dvpp_resize),
    "DvppDecodeResizeCropJpeg": _decoded(_dvpp_resize_crop),
    "DvppDecodePng": factory_of(decoding.Decode),
    "Compose": lambda transforms: Pipeline(_members(transforms)),
    "RandomApply": lambda transforms, prob=0.5: Pipeline(_members(transforms), p=prob),
    "RandomChoice": lambda transforms: ours.OneOf(_members(transforms)),
    "TypeCast": _cast,
    "ToType": _cast,
    "ToTensor": _to_tensor,
}  # fmt: skip
_FACTORIES |= {f"{name}WithBBox": _FACTORIES[name] for name in WITH_BOXES}
STEPS = {name: respelled(factory) for name, factory in _FACTORIES.items()}
