"""A sample under TensorFlow's field names, where coordinates are fractions and y comes first."""

import numpy as np

from ...geometry.boxes import to_format
from ...geometry.size import Size
from ...sample import Sample
from .crops import compact

BOXES, MASKS = "groundtruth_boxes", "groundtruth_instance_masks"
KEYPOINTS, VISIBILITIES = "groundtruth_keypoints", "groundtruth_keypoint_visibilities"
DENSEPOSE = "groundtruth_dp_num_points", "groundtruth_dp_part_ids", "groundtruth_dp_surface_coords"
CLASSES, IMAGE_CLASSES = "groundtruth_classes", "groundtruth_image_classes"
WEIGHTS, CONFIDENCES, SCORES = "groundtruth_weights", "groundtruth_confidences", "multiclass_scores"
# The fields with one row an object that geometry does not move, and their columns.
COLUMNS = {
    CLASSES: "labels",
    WEIGHTS: "weights",
    CONFIDENCES: "scores",
    SCORES: "class_scores",
    "groundtruth_is_crowd": "crowd",
    "groundtruth_area": "area",
    "groundtruth_difficult": "difficult",
    "groundtruth_group_of": "group_of",
    "groundtruth_track_ids": "track_ids",
    "groundtruth_instance_mask_weights": "mask_weights",
    "groundtruth_keypoint_depths": "keypoint_depths",
    "groundtruth_keypoint_depth_weights": "keypoint_depth_weights",
    "groundtruth_keypoint_weights": "keypoint_weights",
    VISIBILITIES: "keypoint_visibilities",
}


def to_fields(sample: Sample, frame: Size | None) -> dict[str, np.ndarray]:
    """All but the image and the masks, as fractions of `frame`, or without one as pixels."""
    columns, scale = sample.objects.columns, np.array(frame or (1, 1), np.float32)
    fields = {name: columns[column].copy() for name, column in COLUMNS.items() if column in columns}
    fields[BOXES] = to_format(columns["boxes"], "yxyx", frame)
    if "keypoints" in columns:
        present = columns["keypoints"][..., 2] > 0
        points = columns["keypoints"][..., 1::-1] / scale
        fields[KEYPOINTS] = np.where(present[..., None], points, np.float32(np.nan))
        fields[VISIBILITIES] = np.logical_and(present, fields.get(VISIBILITIES, True))
    if "densepose" in columns:
        points = compact(columns["densepose"])
        parts = points[..., 2].astype(np.int32)
        surface = np.concatenate([points[..., 1::-1] / scale, points[..., :2:-1]], 2)
        values = (parts > 0).sum(1, np.int32), np.maximum(parts - 1, 0), surface
        fields.update(zip(DENSEPOSE, values, strict=True))
    return fields
