"""Recipes for images.

All give RGB images and pixel xyxy boxes. For what a model wants instead, add `Format` or
`ChannelOrder`, or ask the batch for its framework's layout.
"""

from .. import ops as ow
from ..picture import GRAY
from ..pipeline import Pipeline

_JITTER = ow.ColorJitter((0.6, 1.4), (0.6, 1.4), (0.6, 1.4), hue=(-0.015, 0.015))


def letterbox(size: int = 640) -> Pipeline:
    """For evaluation and inference: fit, pad with gray and normalise."""
    return Pipeline([ow.Letterbox(size), ow.Normalize()])


def affine(size: int = 640) -> Pipeline:
    """A plain training recipe: letterbox, a small random affine map, a flip and colour jitter."""
    warp = ow.Affine(rotate=(-10, 10), scale=(0.5, 1.5), translate=(-0.1, 0.1), fill=GRAY)
    return Pipeline([ow.Letterbox(size), warp, ow.HorizontalFlip(), _JITTER, ow.Normalize()])


def ssd(size: int = 300) -> Pipeline:
    """SSD's sampling (Liu et al., 2016), with colour jitter."""
    return Pipeline([ow.IoUCrop(), ow.Resize(size), ow.HorizontalFlip(), _JITTER, ow.Normalize()])


def yolo(size: int = 640, mosaic_epochs: range | None = None, min_visible: float = 0.1) -> Pipeline:
    """The defaults of YOLOv8 to YOLO11, which end the mosaic ten epochs early. It stays uint8."""
    return Pipeline([
        ow.Mosaic(size, epochs=mosaic_epochs),
        ow.Affine(scale=(0.5, 1.5), translate=(-0.1, 0.1), size=size, fill=GRAY),
        ow.FilterBoxes(min_size=2, min_visible=min_visible, max_aspect=100),
        ow.HSVJitter(),
        ow.HorizontalFlip(),
    ])  # fmt: skip


def yolo_segment(size: int = 640, mosaic_epochs: range | None = None) -> Pipeline:
    """`yolo` for masks, which come as one map of ids at a quarter of the size."""
    return Pipeline([*yolo(size, mosaic_epochs, 0.01), ow.Format(mask_stride=4, mask_ids=True)])


def yolo_pose(size: int = 640, mosaic_epochs: range | None = None) -> Pipeline:
    """`yolo`, whose steps all carry keypoints."""
    return yolo(size, mosaic_epochs)


def yolo_obb(size: int = 1024, mosaic_epochs: range | None = None) -> Pipeline:
    """`yolo` for rotated boxes, at the size used on DOTA."""
    return yolo(size, mosaic_epochs, 0.01)


def yolox(size: int = 640, epochs: int = 300) -> Pipeline:
    """YOLOX-S (Ge et al., 2021), with no mixing in the last 15 `epochs`. It stays uint8.

    Its affine map acts about the centre, not the corner; the size is drawn for every batch, not
    every tenth; and MixUp does not avoid images that have no objects.
    """
    partner = [
        ow.Letterbox(size, position="top-left"),
        ow.ScaleJitter(size, (0.5, 1.5)),
        ow.HorizontalFlip(),
        ow.RandomCrop(size),
    ]
    mixing = [
        ow.Mosaic(size),
        ow.Affine((-10, 10), (0.1, 2), (-0.1, 0.1), shear=(-2, 2), size=size, fill=GRAY),
        ow.MixUp(weight=0.5, weigh=False, partner=partner),
    ]
    return Pipeline([
        Pipeline(mixing, epochs=range(epochs - 15)),
        ow.HSVShift(),
        ow.HorizontalFlip(),
        ow.Letterbox(size, position="top-left"),
        ow.FilterBoxes(),
        ow.BatchResize(_sizes_around(size)),
    ])  # fmt: skip


def detr(size: int = 800) -> Pipeline:
    """DETR (Carion et al., 2020). `size` is the largest short side; images keep their shape."""
    unit = size / 800
    resize = ow.ResizeShortSide((round(480 * unit), size), round(1333 * unit), max(size // 25, 1))
    crop = [
        ow.ResizeShortSide((round(400 * unit), round(600 * unit)), step=max(size // 8, 1)),
        ow.RandomSizeCrop((round(384 * unit), round(600 * unit))),
    ]
    return Pipeline([ow.HorizontalFlip(), Pipeline(crop, p=0.5), resize, ow.Normalize()])


def rtdetr(size: int = 640, multiscale: bool = True) -> Pipeline:
    """RT-DETR (Zhao et al., 2024). With `multiscale` each batch draws a size around `size`.
    Values end in 0..1."""
    scales = [ow.BatchResize(_sizes_around(size, repeat=3))] if multiscale else []
    return Pipeline([*_DETR_CROP, *_flip_and_resize(size), *scales, ow.Normalize(0, 1)])


def dfine(size: int = 640, stop_epoch: int = 72) -> Pipeline:
    """D-FINE (Peng et al., 2024): `rtdetr` until `stop_epoch`, and then only flips."""
    strong = range(stop_epoch)
    return Pipeline([
        Pipeline(_DETR_CROP, epochs=strong),
        *_flip_and_resize(size),
        ow.BatchResize(_sizes_around(size, repeat=3), epochs=strong),
        ow.Normalize(0, 1),
    ])  # fmt: skip


def deim(size: int = 640, epochs: tuple[int, int, int] = (4, 29, 50)) -> Pipeline:
    """DEIM (Huang et al., 2025). From the first of `epochs` to the second it mixes, then to the
    third it is `dfine`; outside those it only flips.

    MixUp is drawn for each image, not for each batch.
    """
    mixing, cropping = range(*epochs[:2]), range(*epochs[1:])
    mosaic = [
        ow.GridMosaic(size // 2),
        ow.Affine((-10, 10), (0.5, 1.5), (-0.1, 0.1)),
        _DETR_CROP[0],
    ]
    return Pipeline([
        ow.OneOf([Pipeline(mosaic), Pipeline(_DETR_CROP)], epochs=mixing),
        Pipeline(_DETR_CROP, epochs=cropping),
        *_flip_and_resize(size),
        ow.MixUp(weight=(0.45, 0.55), weigh=False, p=0.5, epochs=mixing),
        ow.BatchResize(_sizes_around(size, repeat=3), epochs=range(epochs[2])),
        ow.Normalize(0, 1),
    ])  # fmt: skip


def mask_rcnn(size: int = 800) -> Pipeline:
    """Mask R-CNN as Detectron2 trains it, with a short side of 640 to 800. Padded to 32."""
    resize = ow.ResizeShortSide((size * 4 // 5, size), round(size * 1333 / 800), max(size // 25, 1))
    return Pipeline([resize, ow.HorizontalFlip(), ow.Normalize(), ow.PadToMultiple(32)])


def lsj(size: int = 1024) -> Pipeline:
    """Large-scale jitter (Ghiasi et al., 2021)."""
    return Pipeline(
        [
            ow.ScaleJitter(size),
            ow.RandomCrop(size, fill="128/255"),
            ow.HorizontalFlip(),
            ow.Normalize(),
        ]
    )


def copy_paste(size: int = 1024) -> Pipeline:
    """Simple copy-paste, from the same paper: both images are jittered first. It needs masks."""
    *jitter, normalize = lsj(size)
    return Pipeline([*jitter, ow.CopyPaste(), ow.FilterBoxes(), normalize])


def centernet(size: int = 512) -> Pipeline:
    """CenterNet (Zhou et al., 2019), with its COCO constants in RGB order."""
    return Pipeline([
        ow.SquareCrop(size),
        ow.HorizontalFlip(),
        ow.ColorJitter((0.6, 1.4), (0.6, 1.4), (0.6, 1.4), shuffle=True),
        ow.Lighting(),
        ow.Normalize((0.470, 0.447, 0.408), (0.278, 0.274, 0.289)),
    ])  # fmt: skip


_DETR_CROP = ow.PhotometricDistort(), ow.ZoomOut(p=0.5), ow.IoUCrop(p=0.8)


def _flip_and_resize(size: int) -> list[ow.Operator]:
    return [ow.FilterBoxes(), ow.HorizontalFlip(), ow.Resize(size), ow.FilterBoxes()]


def _sizes_around(size: int, repeat: int = 1) -> list[int]:
    """Multiples of 32 from three quarters to five quarters of `size`, itself `repeat` times."""
    others = range(max(size * 3 // 4 // 32, 1) * 32, size * 5 // 4 + 1, 32)
    return sorted([other for other in others if other != size] + [size] * repeat)
