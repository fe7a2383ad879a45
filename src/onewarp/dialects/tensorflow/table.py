"""The preprocessor's functions by name. Each takes upstream's keywords and makes an operator."""

import functools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ...ops import Normalize, OneOf, Operator, Pipeline
from ...pipeline.plain import split_step
from ..common.geometry import CastImage
from ..common.tables import factory_of
from ..steps import Factory, build
from . import color, crops, geometry, labels, padding, policies

# SSD's table. A column that is left out has one value in every row: this, or else the crop's own.
COVERS = (0.0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0)
ROW = {"aspect_ratio_range": (0.5, 2.0), "random_coef": 0.15}
Column = Sequence[Any] | None


def image_to_float() -> Operator:
    return CastImage()


def normalize_image(
    original_minval: float,
    original_maxval: float,
    target_minval: float = 0,
    target_maxval: float = 1,
) -> Operator:
    if original_minval == original_maxval:
        raise ValueError("original_minval and original_maxval must differ")
    scale = (target_maxval - target_minval) / (original_maxval - original_minval)
    return Normalize(original_minval * scale - target_minval, 1, scale)


def random_distort_color(color_ordering: int = 0) -> Operator:
    if color_ordering not in (0, 1):
        raise ValueError(f"color_ordering is 0 or 1; got {color_ordering!r}")
    ops: list[Operator] = [
        color.RandomAdjustBrightness(32 / 255),
        color.RandomAdjustSaturation(0.5, 1.5),
        color.RandomAdjustHue(0.2),
    ]
    ops.insert(1 if color_ordering else 3, color.RandomAdjustContrast(0.5, 1.5))
    return Pipeline(ops)


def ssd_random_crop(
    min_object_covered: Column = COVERS,
    aspect_ratio_range: Column = None,
    area_range: Column = None,
    overlap_thresh: Column = COVERS,
    clip_boxes: Column = None,
    random_coef: Column = None,
) -> Operator:
    return _one_row(crops.RandomCropImage, locals())


def ssd_random_crop_pad(
    min_object_covered: Column = COVERS[1:],
    aspect_ratio_range: Column = None,
    area_range: Column = None,
    overlap_thresh: Column = COVERS[1:],
    clip_boxes: Column = None,
    random_coef: Column = None,
    min_padded_size_ratio: Column = None,
    max_padded_size_ratio: Column = None,
    pad_color: Column = None,
) -> Operator:
    return _one_row(crops.RandomCropPadImage, locals())


def ssd_random_crop_fixed_aspect_ratio(
    min_object_covered: Column = COVERS,
    aspect_ratio: float = 1.0,
    area_range: Column = None,
    overlap_thresh: Column = COVERS,
    clip_boxes: Column = None,
    random_coef: Column = None,
) -> Operator:
    last = crops.RandomCropToAspectRatio(aspect_ratio)
    aspects = [(aspect_ratio, aspect_ratio)] * _length("min_object_covered", min_object_covered)
    columns = min_object_covered, aspects, area_range, overlap_thresh, clip_boxes, random_coef
    return Pipeline([ssd_random_crop(*columns), last])


def ssd_random_crop_pad_fixed_aspect_ratio(
    min_object_covered: Column = COVERS,
    aspect_ratio: float = 1.0,
    aspect_ratio_range: Column = None,
    area_range: Column = None,
    overlap_thresh: Column = COVERS,
    clip_boxes: Column = None,
    random_coef: Column = None,
    min_padded_size_ratio: Sequence[float] = (1.0, 1.0),
    max_padded_size_ratio: Sequence[float] = (2.0, 2.0),
) -> Operator:
    crop = ssd_random_crop(
        min_object_covered, aspect_ratio_range, area_range, overlap_thresh, clip_boxes, random_coef
    )
    ratios = min_padded_size_ratio, max_padded_size_ratio
    return Pipeline([crop, padding.RandomPadToAspectRatio(aspect_ratio, *ratios)])


FUNCTIONS: dict[str, Callable[..., Operator]] = {
    "image_to_float": image_to_float,
    "normalize_image": normalize_image,
    "subtract_channel_mean": color.SubtractChannelMean,
    "rgb_to_gray": color.RgbToGray,
    "random_rgb_to_gray": color.RandomRgbToGray,
    "adjust_gamma": color.AdjustGamma,
    "random_adjust_brightness": color.RandomAdjustBrightness,
    "random_adjust_contrast": color.RandomAdjustContrast,
    "random_adjust_saturation": color.RandomAdjustSaturation,
    "random_adjust_hue": color.RandomAdjustHue,
    "random_distort_color": random_distort_color,
    "random_pixel_value_scale": color.RandomPixelValueScale,
    "random_jpeg_quality": color.RandomJpegQuality,
    "random_patch_gaussian": color.RandomPatchGaussian,
    "random_black_patches": color.RandomBlackPatches,
    "retain_boxes_above_threshold": labels.RetainBoxesAboveThreshold,
    "drop_label_probabilistically": labels.DropLabelProbabilistically,
    "remap_labels": labels.RemapLabels,
    "one_hot_encoding": labels.OneHotEncoding,
    "convert_class_logits_to_softmax": labels.ConvertClassLogitsToSoftmax,
    "scale_boxes_to_pixel_coordinates": labels.ScaleBoxesToPixelCoordinates,
    "random_jitter_boxes": labels.RandomJitterBoxes,
    "random_horizontal_flip": geometry.RandomHorizontalFlip,
    "random_vertical_flip": geometry.RandomVerticalFlip,
    "random_rotation90": geometry.RandomRotation90,
    "random_crop_image": crops.RandomCropImage,
    "random_crop_to_aspect_ratio": crops.RandomCropToAspectRatio,
    "random_square_crop_by_scale": crops.RandomSquareCropByScale,
    "random_scale_crop_and_pad_to_square": crops.RandomScaleCropAndPadToSquare,
    "random_pad_image": padding.RandomPadImage,
    "random_absolute_pad_image": padding.RandomAbsolutePadImage,
    "random_crop_pad_image": crops.RandomCropPadImage,
    "random_pad_to_aspect_ratio": padding.RandomPadToAspectRatio,
    "resize_pad_to_multiple": geometry.ResizePadToMultiple,
    "random_self_concat_image": padding.RandomSelfConcatImage,
    "ssd_random_crop": ssd_random_crop,
    "ssd_random_crop_pad": ssd_random_crop_pad,
    "ssd_random_crop_fixed_aspect_ratio": ssd_random_crop_fixed_aspect_ratio,
    "ssd_random_crop_pad_fixed_aspect_ratio": ssd_random_crop_pad_fixed_aspect_ratio,
    "resize_image": geometry.ResizeImage,
    "resize_to_range": geometry.ResizeToRange,
    "resize_to_min_dimension": geometry.ResizeToMinDimension,
    "resize_to_max_dimension": geometry.ResizeToMaxDimension,
    "random_image_scale": geometry.RandomImageScale,
    "random_downscale_to_target_pixels": geometry.RandomDownscaleToTargetPixels,
    "random_resize_method": geometry.RandomResizeMethod,
    "autoaugment_image": policies.AutoAugmentImage,
}


def _factory(make: Callable[..., Operator]) -> Factory:
    plain = factory_of(make)

    @functools.wraps(plain)
    def with_any_spelling(**arguments: Any) -> Operator | None:
        if arguments.get("align_corners"):
            warnings.warn("align_corners does nothing: pixel centres are always kept", stacklevel=2)
        methods = arguments.keys() & {"method", "resize_method"}
        return plain(**arguments | {key: geometry.method_of(arguments[key]) for key in methods})

    return with_any_spelling


STEPS: dict[str, Factory] = {name: _factory(make) for name, make in FUNCTIONS.items()}


def translate(steps: Sequence[Any]) -> Pipeline:
    """The image becomes float32 first, so that it has one type whichever steps are drawn."""
    steps = [steps] if isinstance(steps, Mapping | str) else steps
    return Pipeline([CastImage(), *build("tensorflow", STEPS, [*map(_unseeded, steps)])])


def _unseeded(step: Any) -> Any:
    """One generator drives every step, so a step's own seed has nothing to do."""
    if isinstance(step, Operator) or (parts := split_step(step))[0] not in STEPS:
        return step
    name, arguments = parts
    if arguments.get("preprocess_vars_cache") is not None:
        raise ValueError(f"{name}: pass the cache to preprocess(), which replays every step")
    if arguments.get("seed", arguments.get("random_seed")) is not None:
        warnings.warn(f"{name}: its seed does nothing; seed the loader or the call", stacklevel=2)
    ignored = "seed", "random_seed", "preprocess_vars_cache"
    return {name: {key: value for key, value in arguments.items() if key not in ignored}}


def _one_row(kind: Callable[..., Operator], columns: Mapping[str, Column]) -> Operator:
    rows = _length("min_object_covered", columns["min_object_covered"])
    given = {name: column for name, column in columns.items() if column is not None}
    for name, column in given.items():
        if _length(name, column) < rows:
            raise ValueError(f"min_object_covered has {rows} rows and {name} only {len(column)}")
    values = [ROW | {name: column[row] for name, column in given.items()} for row in range(rows)]
    return OneOf([kind(**row) for row in values])


def _length(name: str, column: Any) -> int:
    if not hasattr(column, "__len__"):
        raise ValueError(f"{name} is a list, with one entry for each row; got {column!r}")
    return len(column)
