"""Published recipes. Each returns a `Pipeline`; copy one to change it."""

from ..lidar.recipes import bevdet, bevformer, bevfusion, centerpoint, pointpillars
from .images import (
    affine,
    centernet,
    copy_paste,
    deim,
    detr,
    dfine,
    letterbox,
    lsj,
    mask_rcnn,
    rtdetr,
    ssd,
    yolo,
    yolo_obb,
    yolo_pose,
    yolo_segment,
    yolox,
)

__all__ = [
    "affine", "bevdet", "bevformer", "bevfusion", "centernet", "centerpoint", "copy_paste", "deim",
    "detr", "dfine", "letterbox", "lsj", "mask_rcnn", "pointpillars", "rtdetr", "ssd", "yolo",
    "yolo_obb", "yolo_pose", "yolo_segment", "yolox",
]  # fmt: skip
