"""Decoding, formats, and the steps that belong to a batch."""

import os
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Annotated, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from ...errors import TargetError
from ...geometry import boxes as upright
from ...geometry import rotated
from ...geometry.outlines import Outlines
from ...geometry.size import rounded_up
from ...ops import Operator, Rng
from ...ops.color import as_float
from ...pipeline.arguments import Count, number
from ...sample import Sample
from ..common.color import as_decoded
from ..common.geometry import on_canvas
from .arguments import Switch, Whole
from .state import curr_iter, im_shape, recorded, reframed, zero_filled


@dataclass(frozen=True)
class Decode(Operator):
    """Start `im_shape` and `scale_factor`. The pixels wait for the renderer."""

    rtn_im_file: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        sample = as_decoded(sample)
        if self.rtn_im_file:
            sample = recorded(sample, im_file=sample.path)
        sample = _with_original(sample)
        state = {"im_shape": sample.size, "scale_factor": (1.0, 1.0)}
        return recorded(zero_filled(sample), curr_iter=curr_iter(sample, rng), **state)


@dataclass(frozen=True)
class SniperDecodeCrop(Operator):
    """Cut out `meta["chip"]`. The objects are already relative to it, and stay."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if "chip" not in sample.meta:
            raise TargetError('it needs the window to cut out, as meta={"chip": (x1, y1, x2, y2)}')
        limits = sample.size[::-1] * 2
        window = np.clip(np.asarray(sample.meta["chip"], float).astype(int), 0, limits).tolist()
        if window[2] <= window[0] or window[3] <= window[1]:
            raise TargetError(f"the chip {sample.meta['chip']} holds no pixel of the image")
        chip = _with_original(as_decoded(sample)).through(partial(_chip, window))
        return recorded(reframed(chip), scale_factor=(1.0, 1.0))


@dataclass(frozen=True)
class PadBox(Operator):
    """Keep the first objects, and read every column with rows of zeros up to that count."""

    num_max_boxes: Count = 50

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.select(self.first).formatted(rows=self.num_max_boxes)

    def first(self, sample: Sample) -> np.ndarray:
        return np.arange(len(sample.objects.boxes)) < self.num_max_boxes


class Masked(NamedTuple):
    """Marks a sample whose record has `gt_segm`."""

    del_poly: bool


@dataclass(frozen=True)
class Poly2Mask(Operator):
    """Asks for `gt_segm` in batches. A sample renders its masks by itself, when they are read."""

    del_poly: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.with_dialect_state(Masked(self.del_poly))


@dataclass(frozen=True)
class Rbox2Poly(Operator):
    """Boxes enclose the rotated boxes, whose corners become the polygons if there are none."""

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        if "rotated_boxes" in sample.objects.columns:
            return sample.through(_with_corners)
        if len(sample.objects.boxes):
            raise TargetError("it needs `rotated_boxes`")
        return sample


@dataclass(frozen=True)
class PadBatch(Operator):
    """Pad right and bottom with 0 to a multiple of the stride; a `Loader` evens out the rest."""

    pad_to_stride: Annotated[int, number(whole=True)] = 0
    return_pad_mask: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        size = rounded_up(sample.size, max(self.pad_to_stride, 1))
        return recorded(on_canvas(as_float(zero_filled(sample)), size), im_shape=im_shape(sample))


@dataclass(frozen=True)
class PadGT(Operator):
    """Asks for padded labels in batches, and leaves each sample as it is."""

    return_gt_mask: Switch = True
    pad_img: Switch = False
    minimum_gtnum: Whole = 0
    rotated: Switch = False

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample


@dataclass(frozen=True)
class DebugVisibleImage(Operator):
    """Draw the sample as it is now, with its labels, into a JPEG."""

    output_dir: str = "output/debug"

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        plain = sample.formatted(layout="HWC", box_format="xyxy", normalized=False, rows=None)
        image = Image.fromarray(plain.image.clip(0, 255).astype(np.uint8)).convert("RGB")
        pen = ImageDraw.Draw(image)
        for box, label in zip(plain.boxes.tolist(), plain.labels.tolist(), strict=True):
            pen.rectangle(box, outline="green", width=2)
            pen.text((box[0] + 3, box[1] + 2), str(label), "green")
        if plain.keypoints is not None:
            for x, y, _ in plain.keypoints[plain.keypoints[..., 2] > 0]:
                pen.ellipse((x - 2, y - 2, x + 2, y + 2), "green")
        name = sample.meta.get("image_id")
        os.makedirs(self.output_dir, exist_ok=True)
        file = f"{name if isinstance(name, Integral) else rng.position:012}.jpg"
        image.save(os.path.join(self.output_dir, file), quality=95)
        return sample


def ordered_corners(boxes: np.ndarray) -> np.ndarray:
    """N x 4 x 2, clockwise, starting where they lie nearest to the enclosing box's corners."""
    corners = rotated.corners(boxes).astype(np.float32)
    turns = corners[:, (np.arange(4)[:, None] + np.arange(4)) % 4]
    frame = upright.corners(upright.enclosing(corners))
    best = np.linalg.norm(turns - frame[:, None], axis=-1).sum(-1).argmin(1)
    return turns[np.arange(len(boxes)), best]


def _with_corners(sample: Sample) -> Sample:
    objects = sample.objects
    corners = ordered_corners(objects.columns["rotated_boxes"])
    objects = objects.with_columns(boxes=upright.enclosing(corners))
    if "outlined" not in objects.columns:
        objects = objects.with_columns(outlined=np.ones(len(corners), bool))
        objects = objects._replace(outlines=Outlines.from_rings([[ring] for ring in corners]))
    return sample.with_parts(objects=objects)


def _with_original(sample: Sample) -> Sample:
    if not sample.meta.get("keep_ori_im"):
        return sample
    return recorded(sample, ori_image=sample.formatted(layout="HWC").image[..., ::-1].copy())


def _chip(window: list[int], sample: Sample) -> Sample:
    return sample.crop(window).with_parts(objects=sample.objects)
