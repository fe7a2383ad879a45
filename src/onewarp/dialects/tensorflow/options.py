"""From the messages of a `pipeline.config` to the preprocessor's steps."""

import inspect
from collections.abc import Callable, Collection
from typing import Any

from .geometry import method_of
from .message import Message
from .table import STEPS

Step = dict[str, Any]

CROP = {
    "min_object_covered": 1.0, "min_aspect_ratio": 0.75, "max_aspect_ratio": 1.33,
    "min_area": 0.1, "max_area": 1.0, "overlap_thresh": 0.3, "clip_boxes": True, "random_coef": 0.0,
}  # fmt: skip
ROW = {**dict.fromkeys(CROP, 0.0), "clip_boxes": True}
RATIOS = {"min_padded_size_ratio": (1.0, 1.0), "max_padded_size_ratio": (2.0, 2.0)}
ROW_COLOR = dict.fromkeys(("pad_color_r", "pad_color_g", "pad_color_b"), 0.0)
# Their fields are the function's keywords, and the function's defaults apply.
PLAIN = (
    "adjust_gamma", "autoaugment_image", "convert_class_logits_to_softmax",
    "random_adjust_brightness", "random_adjust_contrast", "random_adjust_hue",
    "random_adjust_saturation", "random_black_patches", "random_crop_to_aspect_ratio",
    "random_distort_color", "random_downscale_to_target_pixels", "random_image_scale",
    "random_jpeg_quality", "random_patch_gaussian", "random_pixel_value_scale",
    "random_rgb_to_gray", "random_scale_crop_and_pad_to_square", "random_self_concat_image",
    "random_square_crop_by_scale", "rgb_to_gray", "scale_boxes_to_pixel_coordinates",
)  # fmt: skip
NOT_FIELDS = ("center_crop", "resize_method")


def augmentation(option: Message, registered: Collection[str]) -> Step:
    """The step of one `data_augmentation_options`. A registered step gets its fields as written."""
    name, message = option.only([*PLAIN, *OPTIONS, *registered])
    try:
        if name in registered:
            return {name: message.written()}
        return {name: _plain(name, message) if name in PLAIN else OPTIONS[name](message)}
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def resizer_steps(holder: Message) -> list[Step]:
    """Even the identity is a step, since a resizer also records the true shape."""
    name, message = holder.only(RESIZERS)
    common = {"resize_method": "BILINEAR", "convert_to_grayscale": False}
    try:
        values = message.read({**common, **RESIZERS[name]})
        gray, method = values.pop("convert_to_grayscale"), method_of(values.pop("resize_method"))
        resize = _resizer(name, values, method)
        return [resize, {"rgb_to_gray": {}}] if gray else [resize]
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _resizer(name: str, values: dict[str, Any], method: str) -> Step:
    if name == "fixed_shape_resizer":
        size = {"new_height": values["height"], "new_width": values["width"]}
        return {"resize_image": {**size, "method": method}}
    if name == "keep_aspect_ratio_resizer":
        if values["max_dimension"] < values["min_dimension"]:
            raise ValueError("max_dimension is below min_dimension")
        return {"resize_to_range": {**values, "method": method}}
    if name == "conditional_shape_resizer":
        if (end := {"GREATER": "max", "SMALLER": "min"}.get(values["condition"].upper())) is None:
            raise ValueError(f"condition is GREATER or SMALLER; got {values['condition']}")
        size = {f"{end}_dimension": values["size_threshold"]}
        return {f"resize_to_{end}_dimension": {**size, "method": method}}
    return {"resize_pad_to_multiple": values}


def _plain(name: str, message: Message) -> Step:
    parameters = inspect.signature(STEPS[name]).parameters
    return message.read({n: p.default for n, p in parameters.items() if n not in NOT_FIELDS})


def _fields(**defaults: Any) -> Callable[[Message], Step]:
    """An empty repeated field is None."""
    return lambda message: {
        name: None if value == () else value for name, value in message.read(defaults).items()
    }


def _ranges(values: Step) -> Step:
    for name in "aspect_ratio", "area":
        if f"min_{name}" in values:
            values[f"{name}_range"] = values.pop(f"min_{name}"), values.pop(f"max_{name}")
    if "pad_color_r" in values:
        values["pad_color"] = [values.pop(name) for name in ROW_COLOR]
    return values


def _ssd(row: Step, **others: Any) -> Callable[[Message], Step]:
    def read(message: Message) -> Step:
        values = message.read(others, ignore=["operations"])
        rows = [_ranges(operation.read(row)) for operation in message.all("operations")]
        if "aspect_ratio" in values:
            values["aspect_ratio"] = values["aspect_ratio"] or 1.0
        return values | {name: [each[name] for each in rows] for name in (rows or [{}])[0]}

    return read


def _pad(message: Message) -> Step:
    sides = [f"{end}_image_{side}" for end in ("min", "max") for side in ("height", "width")]
    values = message.read({**dict.fromkeys(sides, 0), "pad_color": ()})
    step = {"pad_color": values["pad_color"] or None}
    for end, pair in ("min", sides[:2]), ("max", sides[2:]):
        if (pair[0] in message) != (pair[1] in message):
            raise ValueError(f"set both {pair[0]} and {pair[1]}, or neither")
        step[f"{end}_image_size"] = [values[name] for name in pair] if pair[0] in message else None
    return step


def _jitter(message: Message) -> Step:
    values = message.read({"ratio": 0.05, "jitter_mode": "DEFAULT"})
    return {**values, "jitter_mode": values["jitter_mode"].lower()}


def _resize(message: Message) -> Step:
    values = message.read({"new_height": 0, "new_width": 0, "method": "BILINEAR"})
    return {**values, "method": method_of(values["method"])}


def _resize_method(message: Message) -> Step:
    return {"target_size": [*message.read({"target_height": 0, "target_width": 0}).values()]}


# A config names classes by their ids, and a label is its id less one.
def _drop(message: Message) -> Step:
    values = message.read({"label": 0, "drop_probability": 1.0})
    return {"dropped_label": values.pop("label") - 1, **values}


def _remap(message: Message) -> Step:
    values = message.read({"original_labels": (), "new_label": 0})
    labels = [id - 1 for id in values["original_labels"]]
    return {"original_labels": labels, "new_label": values["new_label"] - 1}


OPTIONS: dict[str, Callable[[Message], Step]] = {
    "normalize_image": _fields(
        original_minval=0.0, original_maxval=0.0, target_minval=0.0, target_maxval=1.0
    ),
    "subtract_channel_mean": _fields(means=()),
    "random_horizontal_flip": _fields(keypoint_flip_permutation=(), probability=0.5),
    "random_vertical_flip": _fields(keypoint_flip_permutation=(), probability=0.5),
    "random_rotation90": _fields(keypoint_rot_permutation=(), probability=0.5),
    "random_jitter_boxes": _jitter,
    "random_crop_image": lambda message: _ranges(message.read(CROP)),
    "random_pad_image": _pad,
    "random_absolute_pad_image": _fields(max_height_padding=0, max_width_padding=0, pad_color=()),
    "random_crop_pad_image": lambda message: _ranges(
        _fields(**CROP, **RATIOS, pad_color=())(message)
    ),
    "ssd_random_crop": _ssd(ROW),
    "ssd_random_crop_pad": _ssd({**ROW, **RATIOS, **ROW_COLOR}),
    "ssd_random_crop_fixed_aspect_ratio": _ssd(
        {name: value for name, value in ROW.items() if "aspect" not in name}, aspect_ratio=1.0
    ),
    "ssd_random_crop_pad_fixed_aspect_ratio": _ssd(ROW, aspect_ratio=1.0, **RATIOS),
    "resize_image": _resize,
    "random_resize_method": _resize_method,
    "drop_label_probabilistically": _drop,
    "remap_labels": _remap,
}
RESIZERS: dict[str, Step] = {
    "fixed_shape_resizer": {"height": 300, "width": 300},
    "keep_aspect_ratio_resizer": {
        "min_dimension": 600,
        "max_dimension": 1024,
        "pad_to_max_dimension": False,
        "per_channel_pad_value": (0, 0, 0),
    },
    "conditional_shape_resizer": {"condition": "GREATER", "size_threshold": 300},
    "pad_to_multiple_resizer": {"multiple": 1},
    "identity_resizer": {},
}
