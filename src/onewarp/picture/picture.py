"""A picture and its four verbs: warp, recolor, overlay and filter. None touches a pixel."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

from ..errors import TargetError
from ..geometry import window as windows
from ..geometry.matrix import IDENTITY, Matrix, is_copy, multiply, translation
from ..geometry.records import record
from ..geometry.size import Size
from ..geometry.window import Bounds, Window
from .coding import coding_of
from .color import HSV, AboutMean, Color, FromMean, Gain, Gamma, Linear, Step, Table
from .fills import Fill, read_share
from .sources import Blend, Filtered, Flat, Source

# "antialias" is a triangle as wide as the shrink; "antialias-cubic" is Pillow's bicubic; the
# others are OpenCV's. Turned and sheared maps are bilinear unless "nearest".
Interpolation = Literal[
    "antialias", "linear", "nearest", "cubic", "area", "lanczos", "antialias-cubic"
]
INTERPOLATIONS: tuple[str, ...] = get_args(Interpolation)
SMOOTHING = ("antialias", "area", "antialias-cubic")

UINT8 = np.dtype(np.uint8)
# Enlarging this much after a shrink is taken for a wish to lose detail.
DELIBERATE_ZOOM = 2 - 1e-6
# Between two pixels, "nearest" takes the later of the source. After a flip or a quarter turn,
# this makes it the later of the picture, as for masks.
TO_LATER_PIXEL = translation(-1e-5, -1e-5)


class Layer(NamedTuple):
    source: Source
    matrix: Matrix  # from the source into the picture
    window: Window  # the part of the picture that it may show in
    colors: tuple[Color, ...] = ()
    interpolation: Interpolation | None = None  # None while its pixels are only copied
    region: Bounds | None = None  # the source pixels that survived until the first resample
    least_scale: float = 1.0

    def moved(self, matrix: Matrix, window: Window, interpolation: Interpolation | None) -> "Layer":
        source, old, shown, colors, kept, region, least = self
        if type(source) is Flat:
            return record(Layer, (source, old, window, colors, None, None, 1.0))
        if interpolation == "nearest" and min(old[0], old[1], old[3], old[4]) < 0.0:
            matrix = multiply(matrix, TO_LATER_PIXEL)
        new = multiply(matrix, old)
        if interpolation:
            if not kept:
                region = windows.bounds_before(shown, old)
            if least == 1.0 or kept not in SMOOTHING:
                kept = interpolation
            if (scale := _scale(new)) < least:
                least = scale
        return record(Layer, (source, new, window, colors, kept, region, least))

    def must_render_before(self, matrix: Matrix, interpolation: Interpolation) -> bool:
        """Whether folding this resample into the layer would change more than interpolation."""
        if type(self.source) is Flat:
            return False
        if self.interpolation:
            if (self.interpolation == "nearest") != (interpolation == "nearest"):
                return True
            limit = DELIBERATE_ZOOM * self.least_scale
            if limit < 1.0 and limit < _scale(self.matrix) * _scale(matrix):
                return True
        return bool(self.colors) and Table in [type(color.step) for color in self.colors]


class Picture(NamedTuple):
    """Layers, bottom first. What no layer covers is clear in an overlay, and renders as 0."""

    size: Size
    layers: tuple[Layer, ...]
    channels: int = 3
    dtype: np.dtype = UINT8
    peak: float | None = 255.0  # the value of white; None once values have no fixed range
    opaque: bool = True

    def showing(self, source: Source) -> "Picture":
        """A picture of the same size and kind that shows only `source`."""
        layer = Layer(source, IDENTITY, windows.frame(self.size))
        return Picture(self.size, (layer,), self.channels, self.dtype, self.peak)

    def warp(
        self, matrix: Matrix, size: Size, fill: Fill = 0, interpolation: Interpolation = "antialias"
    ) -> "Picture":
        if interpolation not in INTERPOLATIONS:
            raise ValueError(f"interpolation is one of {INTERPOLATIONS}; got {interpolation!r}")
        old, layers, channels, dtype, peak, opaque = self
        resampling = None if is_copy(matrix) else interpolation
        if resampling:
            for layer in layers:
                if layer.must_render_before(matrix, interpolation):
                    layers = self.filter(None).layers
                    break
        opaque = opaque and windows.covers(old, matrix, size)
        if type(fill) is str:
            fill = self.in_units(fill)
        if layers and _is_flat(layers[0], fill):  # one fill serves for both
            layers, opaque = layers[1:], False
        moved = [] if opaque or fill is None else [self._fill(fill, size)]
        for layer in layers:
            if window := windows.move_into(layer.window, matrix, size):
                moved.append(layer.moved(matrix, window, resampling))
        if not moved and fill is not None:  # so enlarged that a sliver seemed to cover the frame
            moved.append(self._fill(fill, size))
        opaque = opaque or fill is not None
        return record(Picture, (size, tuple(moved), channels, dtype, peak, opaque))

    def sampled(self, matrix: Matrix, size: Size) -> "Picture":
        """Moved so that each pixel is one source pixel: the cheapest way to a statistic."""
        old, layers, channels, dtype, peak, opaque = self
        moved = [
            Layer(source, own, shown, colors).moved(matrix, window, "nearest")
            for source, own, shown, colors, _, _, _ in layers
            if (window := windows.move_into(shown, matrix, size))
        ]
        opaque = opaque and windows.covers(old, matrix, size)
        return record(Picture, (size, tuple(moved), channels, dtype, peak, opaque))

    def recolor(self, *steps: Step, clip: bool = True) -> "Picture":
        picture, peak = self, self.peak
        takes_any = peak is not None and self.channels >= 3
        added: list[Color] = []
        for step in steps:
            if not takes_any or isinstance(step, Gain):
                self.check_color(step, clip)
            if measures := type(step) is FromMean:
                picture, added = picture._with_colors(added), []
            added.append(record(Color, (step, peak, clip, picture if measures else None)))
        return picture._with_colors(added)

    def _with_colors(self, added: list[Color]) -> "Picture":
        if not added:
            return self
        size, layers, channels, dtype, peak, opaque = self
        colored = []
        for source, matrix, window, colors, kept, region, least in layers:
            colors = (*colors, *added)
            colored.append(record(Layer, (source, matrix, window, colors, kept, region, least)))
        return record(Picture, (size, tuple(colored), channels, dtype, peak, opaque))

    def check_color(self, step: Step, clip: bool) -> None:
        if self.peak is None and (clip or isinstance(step, HSV | Gamma | Table)):
            raise TargetError(
                "the image's values have no known range. Put colour steps before Normalize, and "
                "give a float image outside 0..1 its white level, as in Sample(image, peak=255)"
            )
        if self.channels < 3 and isinstance(step, Linear | HSV):
            raise TargetError(f"it needs an RGB image, and this one has {self.channels} channel(s)")
        if isinstance(step, Gain):
            scale, shift = step
            if hasattr(scale, "__len__") and len(scale) != self.channels:
                self.per_channel(scale, "scale")
            if hasattr(shift, "__len__") and len(shift) != self.channels:
                self.per_channel(shift, "shift")

    def overlay(self, others: Sequence["Picture"]) -> "Picture":
        size, layers, channels, dtype, peak, opaque = self
        kind = size, channels, dtype, peak
        for other in others:
            if (other.size, other.channels, other.dtype, other.peak) != kind:
                first, *rest = alike([self, *others])
                return first.overlay(rest)
            layers += other.layers
            opaque |= other.opaque
        return record(Picture, (size, layers, channels, dtype, peak, opaque))

    def blend(self, other: "Picture", weight: float) -> "Picture":
        first, second = alike([self, other])
        return first.showing(Blend((first, second), (1 - weight, weight)))

    def filter(
        self,
        function: Callable[..., np.ndarray] | None,
        *others: "Picture",
        channels: int | None = None,
    ) -> "Picture":
        source = Filtered(
            function, (self, *others), self.size, channels or self.channels, self.dtype
        )
        shown = [windows.frame(self.size)] if self.opaque else [old.window for old in self.layers]
        layers = tuple(Layer(source, IDENTITY, window) for window in shown)
        return self._replace(layers=layers, channels=source.channels)

    def paint(self, bounds: Bounds, fill: Fill) -> "Picture":
        """Lay a flat rectangle on top."""
        (left, right), (top, bottom) = (sorted(map(float, bounds[at::2])) for at in (0, 1))
        window = windows.move_into(windows.rectangle(left, top, right, bottom), IDENTITY, self.size)
        patch = self._fill(self.in_units(fill), self.size)._replace(window=window)
        return self._replace(layers=(*self.layers, patch)) if window else self

    def without_fills(self) -> "Picture":
        layers = tuple(layer for layer in self.layers if type(layer.source) is not Flat)
        return (
            self if len(layers) == len(self.layers) else self._replace(layers=layers, opaque=False)
        )

    def per_channel(self, values: Any, what: str) -> tuple[float, ...]:
        """One number for each channel, from a number, a sequence or a share of white."""
        if type(values) is str:
            values = self._gray(values)
        if type(values) is float or not hasattr(values, "__len__"):
            return (float(values),) * self.channels
        if len(values) not in (1, self.channels):
            if len(values) == 3 and self.channels == 1 and len(set(values)) == 1:
                return (float(values[0]),)
            raise TargetError(
                f"its {what} has {len(values)} values and the image has {self.channels} "
                "channel(s); give one value, or one for each channel"
            )
        return tuple(map(float, values)) * (self.channels // len(values))

    def in_units(self, fill: Fill) -> Fill:
        """A share of white in the picture's units. Where white was never known, only the mean is
        sure to lie in the picture's range."""
        if not isinstance(fill, str) or fill == "mean":
            return fill
        if self.peak is None and coding_of(self).peak is None:
            return "mean" if read_share(fill)[0] else 0
        return self._gray(fill)

    def _gray(self, share: str) -> float | list[float]:
        part, whole = read_share(share)
        if self.peak is not None:
            return part * self.peak / whole
        coding = coding_of(self)
        if coding.peak is None:
            raise TargetError(
                f"the image has no known range for the fill {share!r}; give the fill as a number, "
                "or the image its white level, as in Sample(image, peak=255)"
            )
        return (coding.encoder(self.channels) @ [*[part / whole] * self.channels, 1.0]).tolist()

    def _fill(self, fill: Fill, size: Size) -> Layer:
        if not isinstance(fill, str):
            flat = record(Flat, (self.per_channel(fill, "fill"),))
            return record(Layer, (flat, IDENTITY, windows.frame(size), (), None, None, 1.0))
        mean = Color(FromMean(AboutMean(0.0)), self.peak, False, self)
        return self._fill(0, size)._replace(colors=(mean,))


def on_one_scale(pictures: Sequence[Picture]) -> Sequence[Picture]:
    """In the type and range of the deepest of them, so that none loses a level. Among RGB
    pictures, a gray one becomes RGB."""
    if {picture.channels for picture in pictures} == {1, 3}:
        pictures = [p.filter(_as_rgb, channels=3) if p.channels == 1 else p for p in pictures]
    depths = {(picture.dtype, picture.peak) for picture in pictures}
    if len(depths) == 1:
        return pictures
    dtype = np.result_type(*(dtype for dtype, _ in depths))
    dtype = np.dtype(np.float32) if dtype == np.float64 else dtype
    unknown = [picture for picture in pictures if picture.peak is None]
    # Among floats of no fixed range, one that happens to lie within 0..1 was taken for a photo.
    measures = all(own.kind == "f" and peak in (None, 1.0) for own, peak in depths)
    if len(unknown) == len(pictures) or (
        unknown and measures and not any(coding_of(picture).peak for picture in unknown)
    ):
        return [picture._replace(dtype=dtype, peak=None) for picture in pictures]
    if unknown:
        ranges = " and ".join(
            sorted(f"{dtype} up to {peak or 'any value'}" for dtype, peak in depths)
        )
        raise TargetError(
            f"it cannot mix images of {ranges}; mix before Normalize, and give a float image "
            "outside 0..1 its white level, as in Sample(image, peak=255)"
        )
    *_, white = max((dtype.kind == "f", dtype.itemsize, peak or 1.0) for dtype, peak in depths)
    scaled = []
    for picture in pictures:
        if picture.peak and picture.peak != white:
            picture = picture.recolor(Gain(white / picture.peak), clip=False)
        scaled.append(picture._replace(dtype=dtype, peak=white))
    return scaled


def alike(pictures: Sequence[Picture]) -> Sequence[Picture]:
    """Ready to be mixed: of one size and number of channels, and on one scale."""
    pictures = on_one_scale(pictures)
    shapes = {(*picture.size, picture.channels) for picture in pictures}
    if len(shapes) > 1:
        first, second, *_ = (" x ".join(map(str, shape)) for shape in sorted(shapes))
        raise TargetError(f"it cannot mix an image of {first} with one of {second}")
    return pictures


def _as_rgb(gray: np.ndarray) -> np.ndarray:
    return gray.repeat(3, 2)


def _is_flat(layer: Layer, fill: Fill) -> bool:
    if type(layer.source) is not Flat or layer.colors or not isinstance(fill, (int, float)):
        return False
    return layer.source.color.count(fill) == len(layer.source.color)


def _scale(matrix: Matrix) -> float:
    return math.sqrt(abs(matrix[0] * matrix[4] - matrix[1] * matrix[3]))
