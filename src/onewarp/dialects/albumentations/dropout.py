"""Covering parts of the image. A box shrinks to what still shows of it."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, Literal

import numpy as np

from ...geometry.regions import components
from ...geometry.search import Rect
from ...ops.crops import anywhere
from ...ops.geometry import even_tiles
from ...picture import Picture
from ...pipeline.arguments import ABOVE_ZERO, Fraction, number, one_or, pair, several
from ...pipeline.generator import Generator
from ...sample import Sample
from ...sample.occlusion import occlude
from .arguments import (
    WHOLE,
    Amounts,
    Color,
    Counts,
    Shares,
    Side,
    Sides,
    WholeFromOne,
    WholeFromZero,
)
from .base import Params
from .frame import NOT_MASKS, Frame
from .planned import Spatial
from .targets import Targets

INPAINTING = "inpaint_telea", "inpaint_ns"
FEW = 16  # holes, up to which each is a layer of the picture and costs no pass over it


def _fill(value: Any) -> None:
    if value not in ("random", "random_uniform", *INPAINTING):
        one_or(None, number(), "one for each channel")(value)


HoleFill = Annotated[Any, _fill]


class BaseDropout(Spatial):
    fill: Any
    fill_mask: Any

    def rare_setting(self) -> str | None:
        return f"fill={self.fill!r}" if self.fill in INPAINTING else None

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        raise NotImplementedError

    def draw(self, on: Targets, rng: Generator) -> Params:
        holes = np.array(self.holes(on, rng), np.int64).reshape(-1, 4)
        return {"holes": holes[(holes[:, 2:] > holes[:, :2]).all(1)], "seed": rng.bits()}

    def plan(self, frame: Frame, params: Params) -> None:
        if not (holes := params["holes"].tolist()):
            return
        if frame.has_image:
            paint = partial(_painted, holes, self.fill, params["seed"])
            frame.sample = frame.sample.through(lambda s: s.with_parts(picture=paint(s.picture)))
        if self.fill_mask is not None:
            _paint_masks(frame, partial(_painted, holes, self.fill_mask, 0))
        if frame.points or len(frame.sample.objects.boxes):
            cover = np.zeros(frame.size, bool)
            for left, top, right, bottom in holes:
                cover[top:bottom, left:right] = True
            _cover_labels(frame, cover, self.fill_mask is not None, refit=True)


class CoarseDropout(BaseDropout):
    """Rectangles anywhere. Their sides are shares of the image's, or from 1 on pixels."""

    num_holes_range: Counts = (1, 2)
    hole_height_range: Amounts = (0.1, 0.2)
    hole_width_range: Amounts = (0.1, 0.2)
    fill: HoleFill = 0
    fill_mask: Color | None = None
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        def length(side: int, low: float, high: float) -> int:
            if self.hole_height_range[1] >= 1:
                return rng.draw_whole((int(min(low, side)), int(min(high, side))))
            return min(int(side * rng.uniform(low, high)), side)

        return [
            anywhere(
                on.sample,
                length(on.size[0], *self.hole_height_range),
                length(on.size[1], *self.hole_width_range),
                rng,
            )
            for _ in range(rng.draw_whole(self.num_holes_range))
        ]


class Erasing(BaseDropout):
    """One rectangle with a share `scale` of the area, and width over height in `ratio`."""

    scale: Amounts = (0.02, 0.33)
    ratio: Annotated[tuple[float, float], pair(ABOVE_ZERO)] = (0.3, 3.3)
    fill: HoleFill = 0
    fill_mask: Color | None = None
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        (height, width), (narrowest, widest) = on.size, self.ratio
        least, most = (share * height * width for share in self.scale)
        most = min(most, narrowest * height**2, width**2 / widest)  # so that any ratio fits
        if most < least:
            return []
        area, ratio = rng.uniform(least, most), rng.uniform(narrowest, widest)
        sides = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
        return [anywhere(on.sample, *sides, rng)]


class GridDropout(BaseDropout):
    """A rectangle in each cell of a grid, with a share `ratio` of its sides."""

    ratio: Annotated[float, number(ABOVE_ZERO, 1)] = 0.5
    random_offset: bool = True
    unit_size_range: Annotated[tuple[int, int] | None, pair(2), WHOLE] = None
    holes_number_xy: Sides | None = None
    shift_xy: Annotated[tuple[int, int], several(2, number(0), "(x, y)"), WHOLE] = (0, 0)
    fill: HoleFill = 0
    fill_mask: Color | None = None
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        height, width = on.size
        units = max(height // 10, 2), max(width // 10, 2)
        if self.unit_size_range and not self.holes_number_xy:
            low, high = self.unit_size_range
            if high > min(on.size):
                raise ValueError(f"GridDropout's units of {high} do not fit an image of {on.size}")
            units = (rng.integers(low, max(high, low + 1)),) * 2
        grid = self.holes_number_xy or (max(height // units[0], 1), max(width // units[1], 1))
        cells = np.array(even_tiles(on.size, grid, rng))
        room = cells[:, 2:] - cells[:, :2]
        sides = np.clip(room * self.ratio, 1, room - 1).astype(int)
        shifts = rng.numpy().integers(room - sides + 1) if self.random_offset else self.shift_xy
        starts = np.minimum(cells[:, :2] + shifts, (width, height) - sides)
        return np.concatenate([starts, starts + sides], 1).tolist()


class XYMasking(BaseDropout):
    """Whole columns and whole rows."""

    num_masks_x: WholeFromZero = 0
    num_masks_y: WholeFromZero = 0
    mask_x_length: WholeFromZero = 0
    mask_y_length: WholeFromZero = 0
    fill: HoleFill = 0
    fill_mask: Color | None = None
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        return [
            *_stripes(on, 1, self.num_masks_x, self.mask_x_length, rng),
            *_stripes(on, 0, self.num_masks_y, self.mask_y_length, rng),
        ]


class _Masking(BaseDropout):
    fill = fill_mask = 0
    _saves_too = (
        "fill", "fill_mask", "num_masks_x", "num_masks_y", "mask_x_length", "mask_y_length",
    )  # fmt: skip


class TimeMasking(_Masking):
    """At most one band of columns, for spectrograms."""

    time_mask_param: Side = 40
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        return _stripes(on, 1, (0, 1), (0, self.time_mask_param), rng)


class FrequencyMasking(_Masking):
    """At most one band of rows, for spectrograms."""

    freq_mask_param: Side = 30
    p: float = 0.5

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        return _stripes(on, 0, (0, 1), (0, self.freq_mask_param), rng)


class ConstrainedCoarseDropout(BaseDropout):
    """Rectangles on the mask's objects of `mask_indices`, or in the boxes of `bbox_labels`."""

    num_holes_range: Counts = (1, 1)
    hole_height_range: Shares = (0.1, 0.1)
    hole_width_range: Shares = (0.1, 0.1)
    fill: HoleFill = 0
    fill_mask: Color | None = None
    p: float = 0.5
    mask_indices: Sequence[int] | None = None
    bbox_labels: Sequence[str | float] | None = None

    def holes(self, on: Targets, rng: Generator) -> list[Rect]:
        count, holes = rng.draw_whole(self.num_holes_range), []
        if self.mask_indices is not None and (mask := on.mask()) is not None:
            ids, objects = components(np.atleast_3d(np.isin(mask, self.mask_indices)).max(2))
            for id in range(1, objects + 1):
                places = np.flatnonzero(ids == id)
                holes += [self._on_object(places, on, rng) for _ in range(count)]
        elif self.bbox_labels is not None:
            for box, label in zip(on.sample.objects.boxes.tolist(), on.box_labels(), strict=False):
                if label in self.bbox_labels:
                    holes += [self._in_box(box, rng) for _ in range(count)]
        return holes

    def _on_object(self, places: np.ndarray, on: Targets, rng: Generator) -> Rect:
        y, x = divmod(int(places[rng.integers(len(places))]), on.size[1])
        down = int(rng.uniform(*self.hole_height_range) * math.sqrt(len(places)) / 2)
        across = int(rng.uniform(*self.hole_width_range) * math.sqrt(len(places)) / 2)
        return max(x - across, 0), max(y - down, 0), x + across, y + down

    def _in_box(self, box: list[float], rng: Generator) -> Rect:
        x1, y1, x2, y2 = box
        height = int(rng.uniform(*self.hole_height_range) * (y2 - y1))
        width = int(rng.uniform(*self.hole_width_range) * (x2 - x1))
        left, top = int(rng.uniform(x1, x2 - width)), int(rng.uniform(y1, y2 - height))
        return left, top, left + width, top + height


class MaskDropout(Spatial):
    """Cover some of the mask's connected objects."""

    max_objects: WholeFromOne = (1, 1)
    fill: HoleFill = 0
    fill_mask: float | None = 0
    p: float = 0.5

    def rare_setting(self) -> str | None:
        return f"fill={self.fill!r}" if self.fill in INPAINTING else None

    @property
    def targets_as_params(self) -> list[str]:
        return ["mask"]

    def draw(self, on: Targets, rng: Generator) -> Params:
        if (mask := on.mask()) is None:
            raise ValueError("MaskDropout needs the argument `mask`")
        ids, count = components(np.atleast_3d(mask).max(2))
        dropped = np.zeros(count + 1, bool)
        dropped[1:][rng.permutation(count)[: rng.draw_whole(self.max_objects)]] = True
        return {"dropout_mask": dropped[ids] if count else None}

    def plan(self, frame: Frame, params: Params) -> None:
        if (cover := params["dropout_mask"]) is None:
            return
        frame.sample = frame.sample.filter(partial(_erased, cover, self.fill))
        if self.fill_mask is not None:
            _paint_masks(frame, lambda mask: mask.filter(partial(_erased, cover, self.fill_mask)))
        _cover_labels(frame, cover, self.fill_mask is not None, refit=False)


class PixelDropout(Spatial):
    """Set single pixels to `drop_value`, or with None to one random colour."""

    dropout_prob: Fraction = 0.01
    per_channel: bool = False
    drop_value: Color | None = 0
    mask_drop_value: Color | None = None
    p: float = 0.5

    def draw(self, on: Targets, rng: Generator) -> Params:
        picture, value = on.picture, self.drop_value
        if value is None:
            value = tuple(rng.uniform(0, picture.peak or 1, picture.channels).tolist())
        return {"seed": rng.bits(), "drop_values": value}

    def plan(self, frame: Frame, params: Params) -> None:
        drop = partial(_speckled, self.dropout_prob, self.per_channel, params["seed"])
        frame.sample = frame.sample.filter(partial(drop, params["drop_values"]))
        if self.mask_drop_value is not None:
            _paint_masks(frame, lambda mask: mask.filter(partial(drop, self.mask_drop_value)))


class Morphological(Spatial):
    """Grow or shrink the bright parts of the image and of its masks, by an ellipse of `scale`."""

    scale: WholeFromOne = (2, 3)
    operation: Literal["erosion", "dilation"] = "dilation"
    p: float = 0.5

    def plan(self, frame: Frame, params: Params) -> None:
        extreme = np.maximum if self.operation == "dilation" else np.minimum
        change = partial(_extremes, _ellipse(*self.scale), extreme)
        frame.sample = frame.sample.filter(change)
        _paint_masks(frame, lambda mask: mask.filter(change))


def _stripes(
    on: Targets, axis: int, count: tuple[int, int], lengths: tuple[int, int], rng: Generator
) -> list[Rect]:
    if lengths[1] > on.size[axis]:
        raise ValueError(f"a band of up to {lengths[1]} pixels does not fit an image of {on.size}")
    size, stripes = list(on.size), []
    for _ in range(rng.draw_whole(count)):
        size[axis] = rng.draw_whole(lengths)
        stripes.append(anywhere(on.sample, size[0], size[1], rng))
    return stripes


def _painted(holes: list[Rect], fill: Any, seed: int, picture: Picture) -> Picture:
    if isinstance(fill, str) or len(holes) > FEW:
        return picture.filter(partial(_filled, holes, fill, picture.peak or 1, seed))
    for hole in holes:
        picture = picture.paint(hole, fill)
    return picture


def _filled(holes: list[Rect], fill: Any, white: float, seed: int, image: np.ndarray) -> np.ndarray:
    random = np.random.default_rng(seed)
    limit = white if image.dtype.kind == "f" else white + 1
    for left, top, right, bottom in holes:
        hole = image[top:bottom, left:right]
        if isinstance(fill, str):
            hole[:] = random.random(hole.shape if fill == "random" else hole.shape[2]) * limit
        else:
            hole[:] = fill
    return image


def _erased(cover: np.ndarray, fill: float, image: np.ndarray) -> np.ndarray:
    image[cover] = fill
    return image


def _paint_masks(frame: Frame, change: Any) -> None:
    def painted(sample: Sample) -> Sample:
        maps = {
            name: map if name in NOT_MASKS else map._replace(picture=change(map.picture))
            for name, map in sample.maps.items()
        }
        return sample.with_parts(maps=maps)

    frame.sample = frame.sample.through(painted)


def _cover_labels(frame: Frame, cover: np.ndarray, masks_too: bool, refit: bool) -> None:
    """Objects whose masks stay whole keep their boxes too."""
    frame.drop_points_under(cover)
    if masks_too or "masks" not in frame.sample:
        frame.sample = frame.sample.through(partial(_occluded, cover, refit))
        frame.unchecked = True


def _occluded(cover: np.ndarray, refit: bool, sample: Sample) -> Sample:
    return sample.with_parts(objects=occlude(sample.objects, cover, refit))


def _speckled(
    share: float, per_channel: bool, seed: int, fill: Any, image: np.ndarray
) -> np.ndarray:
    random, channels = np.random.default_rng(seed), image.shape[2]
    image = np.ascontiguousarray(image)
    values = image.reshape(-1) if per_channel else image.reshape(-1, channels)
    places = random.choice(len(values), random.binomial(len(values), share), False, shuffle=False)
    values[places] = np.resize(fill, channels)[places % channels] if per_channel else fill
    return image


def _ellipse(width: int, height: int) -> np.ndarray:
    """OpenCV's, which is about the pixel at (width // 2, height // 2)."""
    y, x = np.ogrid[-(height // 2) : height - height // 2, -(width // 2) : width - width // 2]
    if height == 1:
        return np.ones((1, 1), bool)
    return abs(x) <= np.rint(width // 2 * np.sqrt(1 - (y / (height // 2)) ** 2))


def _extremes(kernel: np.ndarray, extreme: np.ufunc, image: np.ndarray) -> np.ndarray:
    (height, width), result = image.shape[:2], image.copy()
    for y, x in np.argwhere(kernel) - np.array(kernel.shape) // 2:
        here = result[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
        there = image[max(y, 0) : max(height + y, 0), max(x, 0) : max(width + x, 0)]
        extreme(here, there, out=here)
    return result
