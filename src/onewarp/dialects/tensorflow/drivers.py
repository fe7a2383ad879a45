"""`preprocess`, its table of fields, and the cache that gives the frames of a clip one draw."""

import os
import random
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ...errors import nearest
from ...ops import Operator, Pipeline
from ...sample import Sample
from .fields import (
    BOXES,
    CLASSES,
    CONFIDENCES,
    DENSEPOSE,
    IMAGE_CLASSES,
    KEYPOINTS,
    MASKS,
    SCORES,
    VISIBILITIES,
    WEIGHTS,
    from_fields,
    to_fields,
)
from .functions import TABLE, translate
from .labels import ScaleBoxesToPixelCoordinates

RESIZERS_ONLY = ("resize_pad_to_multiple", "resize_to_max_dimension")
PIXELS_ONLY = (
    "image_to_float", "normalize_image", "subtract_channel_mean", "rgb_to_gray", "adjust_gamma",
    "random_rgb_to_gray", "random_adjust_brightness", "random_adjust_contrast",
    "random_adjust_saturation", "random_adjust_hue", "random_distort_color",
    "random_pixel_value_scale", "random_jpeg_quality", "random_patch_gaussian",
    "random_black_patches",
)  # fmt: skip


class PreprocessorCache:
    """Calls that share one, and equal steps, reuse the first call's draws."""

    def __init__(self) -> None:
        self._first: list[tuple[Operator, Sample]] = []

    def run(self, steps: Operator, sample: Sample, seed: int = 0) -> Sample:
        for earlier, result in self._first:
            if earlier == steps:
                return result.replay(sample)
        self._first.append((steps, steps(sample, seed)))
        return self._first[-1][1]

    def clear(self) -> None:
        self._first.clear()


def get_default_func_arg_map(
    include_label_weights: bool = True,
    include_label_confidences: bool = False,
    include_multiclass_scores: bool = False,
    include_instance_masks: bool = False,
    include_instance_mask_weights: bool = False,
    include_keypoints: bool = False,
    include_keypoint_visibilities: bool = False,
    include_dense_pose: bool = False,
    include_keypoint_depths: bool = False,
) -> dict[str, tuple[str, ...]]:
    """The fields that each function, by name, must be given. Any others follow all the same."""
    switches = {
        (WEIGHTS,): include_label_weights,
        (CONFIDENCES,): include_label_confidences,
        (SCORES,): include_multiclass_scores,
        (MASKS,): include_instance_masks,
        ("groundtruth_instance_mask_weights",): include_instance_mask_weights,
        (KEYPOINTS,): include_keypoints,
        (VISIBILITIES,): include_keypoint_visibilities,
        DENSEPOSE: include_dense_pose,
        (
            "groundtruth_keypoint_depths",
            "groundtruth_keypoint_depth_weights",
        ): include_keypoint_depths,
    }
    included = [name for names, on in switches.items() if on for name in names]
    moved = [name for name in included if name == MASKS or name in DENSEPOSE or "keypoint" in name]
    rows = BOXES, CLASSES, *included
    special = {
        **dict.fromkeys(PIXELS_ONLY, ("image",)),
        **dict.fromkeys(
            ("resize_image", "resize_to_range", "resize_to_min_dimension", "random_resize_method"),
            ("image", MASKS) if include_instance_masks else ("image",),
        ),
        "retain_boxes_above_threshold": tuple(dict.fromkeys((*rows, WEIGHTS))),
        "drop_label_probabilistically": rows,
        "remap_labels": (CLASSES,),
        "one_hot_encoding": (IMAGE_CLASSES,),
        "convert_class_logits_to_softmax": (SCORES,),
        "random_jitter_boxes": (BOXES,),
    }

    def fields(name: str) -> tuple[str, ...]:
        changes_rows = "crop" in name or "concat" in name
        return special.get(name, ("image", *rows) if changes_rows else ("image", BOXES, *moved))

    return {name: fields(name) for name in TABLE if name not in RESIZERS_ONLY}


def preprocess(
    tensor_dict: Mapping[str, Any],
    preprocess_options: Sequence[tuple[Any, Mapping[str, Any]]],
    func_arg_map: Mapping[Any, Sequence[str | None]] | None = None,
    preprocess_vars_cache: PreprocessorCache | None = None,
    *,
    seed: int | None = None,
    densepose_tables: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Run (function, keywords) pairs on one sample of NumPy arrays under TensorFlow's names.

    A function is its name, or anything with that `__name__`. Without a `seed`, the draws come
    from Python's `random`.
    """
    listed = get_default_func_arg_map() if func_arg_map is None else func_arg_map
    needs = {_name(function): fields for function, fields in listed.items()}
    steps = [(_name(function), keywords) for function, keywords in preprocess_options]
    for name, _ in steps:
        if name not in needs:
            raise ValueError(f"{name} is not in func_arg_map; {nearest(name, needs)}")
        for field in filter(None, needs[name]):
            if field not in tensor_dict:
                raise ValueError(f"{name} needs `{field}`, which tensor_dict lacks")
    pipeline = translate([{name: keywords} for name, keywords in steps])
    # Steps on labels alone come without an image, and fractions mean the same on any.
    sample = from_fields({"image": np.zeros((1, 1, 1, 3)), **tensor_dict}, densepose_tables)
    cache = preprocess_vars_cache or PreprocessorCache()
    result = cache.run(pipeline, sample, random.getrandbits(63) if seed is None else seed)
    made: dict[str, Any] = {
        "image": result.image[None].copy(),
        MASKS: result.masks,
        IMAGE_CLASSES: result.image_labels,
        **to_fields(result, None if in_pixels(pipeline) else result.size),
    }
    return {
        name: made[name].astype(_kind(name, value), copy=False) if name in made else value
        for name, value in tensor_dict.items()
    }


def in_pixels(pipeline: Pipeline) -> bool:
    return any(isinstance(op, ScaleBoxesToPixelCoordinates) for op in pipeline)


def _name(function: Any) -> str:
    return getattr(function, "__name__", function)


def _kind(name: str, given: Any) -> Any:
    """Coordinates and pixels are float32; other fields keep their type."""
    computed = name in ("image", BOXES, KEYPOINTS, SCORES, DENSEPOSE[2])
    return np.float32 if computed else np.asarray(given).dtype
