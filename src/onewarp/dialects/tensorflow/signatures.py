"""The arrays that each of the preprocessor's functions takes, and what it does to them."""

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
)
from .table import STEPS

MASK_WEIGHTS = "groundtruth_instance_mask_weights"
DEPTHS = "groundtruth_keypoint_depths", "groundtruth_keypoint_depth_weights"
# Each field's name as a parameter.
PARAMETERS = {
    "image": "image",
    BOXES: "boxes",
    CLASSES: "labels",
    IMAGE_CLASSES: "labels",
    WEIGHTS: "label_weights",
    CONFIDENCES: "label_confidences",
    SCORES: "multiclass_scores",
    MASKS: "masks",
    MASK_WEIGHTS: "mask_weights",
    KEYPOINTS: "keypoints",
    VISIBILITIES: "keypoint_visibilities",
    **{name: name.replace("groundtruth_dp", "densepose") for name in DENSEPOSE},
    **{name: name.removeprefix("groundtruth_") for name in DEPTHS},
}

PIXELS_ONLY = (
    "image_to_float", "normalize_image", "subtract_channel_mean", "rgb_to_gray", "adjust_gamma",
    "random_rgb_to_gray", "random_adjust_brightness", "random_adjust_contrast",
    "random_adjust_saturation", "random_adjust_hue", "random_distort_color",
    "random_pixel_value_scale", "random_jpeg_quality", "random_patch_gaussian",
    "random_black_patches",
)  # fmt: skip
LABELS_ONLY = (
    "retain_boxes_above_threshold", "drop_label_probabilistically", "remap_labels",
    "one_hot_encoding", "convert_class_logits_to_softmax", "scale_boxes_to_pixel_coordinates",
    "random_jitter_boxes",
)  # fmt: skip
# These compute no value, so the image keeps its type.
COPYING = (
    "random_horizontal_flip", "random_vertical_flip", "random_rotation90", "random_crop_image",
    "random_crop_to_aspect_ratio", "random_square_crop_by_scale", "random_self_concat_image",
    "ssd_random_crop", "ssd_random_crop_fixed_aspect_ratio", "resize_pad_to_multiple",
)  # fmt: skip
# These also return the image's true shape, and give masks the image's size.
RESIZERS = (
    "resize_image", "resize_to_range", "resize_to_min_dimension", "resize_to_max_dimension",
    "resize_pad_to_multiple",
)  # fmt: skip

_ROWS = BOXES, CLASSES, WEIGHTS, CONFIDENCES, SCORES
_SHAPES = MASKS, KEYPOINTS
_MOVED = "image", BOXES, *_SHAPES
# Each function's first parameters, in upstream's order.
FIELDS: dict[str, tuple[str, ...]] = {
    **dict.fromkeys(STEPS, ("image", *_ROWS, *_SHAPES)),
    **dict.fromkeys([*PIXELS_ONLY, "random_resize_method"], ("image",)),
    **dict.fromkeys(
        [*RESIZERS, "random_image_scale", "random_downscale_to_target_pixels"], ("image", MASKS)
    ),
    **dict.fromkeys(
        ["random_vertical_flip", "random_rotation90", "random_pad_to_aspect_ratio"], _MOVED
    ),
    **dict.fromkeys(["random_pad_image", "random_absolute_pad_image"], (*_MOVED, DENSEPOSE[2])),
    **dict.fromkeys(
        ["random_crop_pad_image", "ssd_random_crop_pad", "random_self_concat_image"],
        ("image", *_ROWS),
    ),
    **dict.fromkeys(
        ["retain_boxes_above_threshold", "drop_label_probabilistically"], (*_ROWS, *_SHAPES)
    ),
    "random_horizontal_flip": (*_MOVED, VISIBILITIES, *DENSEPOSE[1:], *DEPTHS),
    "random_crop_image": (
        "image", *_ROWS, MASKS, MASK_WEIGHTS, KEYPOINTS, VISIBILITIES, *DENSEPOSE,
    ),
    "random_square_crop_by_scale": ("image", BOXES, CLASSES, WEIGHTS, CONFIDENCES, *_SHAPES),
    "random_scale_crop_and_pad_to_square": (
        "image", BOXES, CLASSES, WEIGHTS, *_SHAPES, CONFIDENCES,
    ),
    "autoaugment_image": ("image", BOXES),
    "scale_boxes_to_pixel_coordinates": ("image", BOXES, KEYPOINTS),
    "random_jitter_boxes": (BOXES,),
    "remap_labels": (CLASSES,),
    "one_hot_encoding": (IMAGE_CLASSES,),
    "convert_class_logits_to_softmax": (SCORES,),
}  # fmt: skip
