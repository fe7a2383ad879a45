"""Published recipes. Each returns a `Pipeline`; copy one to change it."""

from .ops.base import Pipeline
from .ops.color import ColorJitter, HSVJitter, Normalize, PhotometricDistort
from .ops.crops import IoUCrop, RandomCrop
from .ops.geometry import Affine, HorizontalFlip
from .ops.labels import FilterBoxes
from .ops.mixing import Mosaic
from .ops.padding import ZoomOut
from .ops.resizing import Letterbox, Resize, ScaleJitter

_JITTER = ColorJitter((0.6, 1.4), (0.6, 1.4), (0.6, 1.4), hue=(-0.015, 0.015))


def letterbox(size: int = 640) -> Pipeline:
    """For evaluation and inference: fit, pad with 114 and normalise."""
    return Pipeline([Letterbox(size), Normalize()])


def affine(size: int = 640) -> Pipeline:
    """A plain training recipe: letterbox, a small random affine map, a flip and colour jitter."""
    warp = Affine(rotate=(-10, 10), scale=(0.5, 1.5), translate=(-0.1, 0.1), fill=114)
    return Pipeline([Letterbox(size), warp, HorizontalFlip(), _JITTER, Normalize()])


def ssd(size: int = 300) -> Pipeline:
    """SSD's sampling (Liu et al., 2016), with colour jitter."""
    return Pipeline([IoUCrop(), Resize(size), HorizontalFlip(), _JITTER, Normalize()])


def rtdetr(size: int = 640) -> Pipeline:
    """RT-DETR (Zhao et al., 2024). Values end in 0..1."""
    return Pipeline(
        [
            PhotometricDistort(),
            ZoomOut(p=0.5),
            IoUCrop(p=0.8),
            FilterBoxes(),
            HorizontalFlip(),
            Resize(size),
            Normalize(0, 1),
        ]
    )


def yolo(size: int = 640) -> Pipeline:
    """The defaults of YOLOv5 to YOLO11. The image stays uint8."""
    return Pipeline(
        [
            Mosaic(size),
            Affine(scale=(0.5, 1.5), translate=(-0.1, 0.1), size=size, fill=114),
            FilterBoxes(min_size=2, min_visible=0.1, max_aspect=100),
            HSVJitter(),
            HorizontalFlip(),
        ]
    )


def lsj(size: int = 1024) -> Pipeline:
    """Large-scale jitter (Ghiasi et al., 2021)."""
    return Pipeline([ScaleJitter(size), RandomCrop(size, fill=128), HorizontalFlip(), Normalize()])
