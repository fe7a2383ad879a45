"""What pipeline files may name of this package: its operators, and those that it once had."""

from typing import Literal

from ...geometry.boxes import BoxFormat
from ...ops import Format, HorizontalFlip, Lighting, Normalize, Resize, VerticalFlip
from ...ops.color import Eigenvalues, Eigenvectors
from ...ops.geometry import KeypointOrder
from ...picture import Interpolation
from ...pipeline import Epochs, Operator
from ...pipeline.arguments import Channels, Size
from ...pipeline.registry import former
from ...sample.objects import BoxRule
from . import autoaugment, geometry  # noqa: F401


@former("common.Mirror")
def _mirror(
    vertical: bool = False,
    keypoint_order: KeypointOrder = None,
    boxes: BoxRule = "free",
    p: float = 0.5,
    epochs: Epochs = None,
) -> Operator:
    flip = VerticalFlip if vertical else HorizontalFlip
    return flip(keypoint_order=keypoint_order or "same", boxes=boxes, p=p, epochs=epochs)


@former("common.Stretch")
def _stretch(
    size: Size,
    interpolation: Interpolation = "linear",
    boxes: BoxRule = "free",
    p: float = 1.0,
    epochs: Epochs = None,
) -> Operator:
    return Resize(size, interpolation, boxes, p=p, epochs=epochs)


@former("common.Standardize")
def _standardize(
    mean: Channels = 0, std: Channels = 1, scale: float = 1, p: float = 1.0, epochs: Epochs = None
) -> Operator:
    return Normalize(mean, std, scale, p=p, epochs=epochs)


@former("common.EigenLighting")
def _eigen_lighting(
    eigval: Eigenvalues,
    eigvec: Eigenvectors,
    alphastd: float = 0.1,
    p: float = 1.0,
    epochs: Epochs = None,
) -> Operator:
    return Lighting(alphastd, eigval, eigvec, clip=False, p=p, epochs=epochs)


@former("common.ReadAs")
def _read_as(
    layout: Literal["HWC", "CHW", None] = None,
    box_format: BoxFormat | None = None,
    normalized: bool | None = None,
    p: float = 1.0,
    epochs: Epochs = None,
) -> Operator:
    return Format(box_format, normalized, layout, keep=True, p=p, epochs=epochs)
