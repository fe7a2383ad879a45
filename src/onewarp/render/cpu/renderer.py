"""Drawing a picture: each layer, top first, into the pixels that are still free."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...geometry.matrix import IDENTITY
from ...geometry.size import check_pixels
from ...picture import Blend, Encoded, Filtered, Flat, Layer, Picture, Pixels
from ..decoder import Decoder
from ..needs import find_needs, footprint, parts
from ..program import NO_COLORS, compile_colors
from ..sampling import fits_words, for_mean
from .resample import Stored, resample
from .runs import claim, unclaimed
from .storing import draw_flat
from .target import KINDS, Layout, Target, target
from .words import blend_words, to_words


def render(picture: Picture, layout: Layout = "HWC", decoder: Decoder | None = None) -> np.ndarray:
    """The picture as a new array of its own type."""
    return Drawing(picture, decoder or Decoder()).array(picture, layout)


def render_into(picture: Picture, out: np.ndarray, layout: Layout, decoder: Decoder) -> None:
    """Write the picture into the top left of a contiguous array, and zeros into the rest."""
    planes = out if layout == "CHW" or out.ndim != 3 else out.transpose(2, 0, 1)
    height, width = picture.size
    fits = out.ndim == 3 and planes.shape[1] >= height and planes.shape[2] >= width
    if not (fits and len(planes) == picture.channels and out.flags.carray):
        raise ValueError(
            f"an image of {picture.size} x {picture.channels} does not fit {out.shape}"
        )
    if out.dtype in KINDS:
        Drawing(picture, decoder).draw(picture, target(out, layout, streamed=True))
    else:
        planes[:, :height, :width] = render(picture, "CHW", decoder)
    if planes.shape[1:] != picture.size:
        planes[:, height:] = planes[:, :height, width:] = 0


class Drawing:
    """One render, during which each file, filter and mean is worked out once."""

    def __init__(self, picture: Picture, decoder: Decoder) -> None:
        self.decoder, self.needs = decoder, find_needs(picture)
        self.done: dict[Any, Any] = {}

    def draw(self, picture: Picture, out: Target) -> None:
        free, layers = unclaimed(*picture.size), picture.layers
        for layer in reversed(layers[picture.opaque :]):
            runs, free = claim(free, np.array(layer.window, np.float64))
            if len(runs):
                self._layer(picture, layer, runs, out)
            if not len(free):
                return
        if layers and picture.opaque:  # all that is left is the bottom layer's
            self._layer(picture, layers[0], free, out)
        else:
            draw_flat(np.zeros(picture.channels, np.float32), free, NO_COLORS, *out)

    def array(self, picture: Picture, layout: Layout = "HWC") -> np.ndarray:
        check_pixels(picture.size, "the output")
        shape = (
            (picture.channels, *picture.size)
            if layout == "CHW"
            else (*picture.size, picture.channels)
        )
        out = np.empty(shape, picture.dtype if picture.dtype in KINDS else np.float32)
        self.draw(picture, target(out, layout))
        return as_type(out, picture.dtype)

    def means(self, picture: Picture) -> Sequence[float]:
        if id(picture) not in self.done:
            small = for_mean(picture)
            out = np.empty((picture.channels, *small.size), np.float32)
            self.draw(small, target(out, "CHW"))
            sums, (height, width) = np.add.reduce(out, (1, 2)).tolist(), small.size
            self.done[id(picture)] = picture, [total / (height * width) for total in sums]
        return self.done[id(picture)][1]

    def _layer(self, picture: Picture, layer: Layer, runs: np.ndarray, out: Target) -> None:
        source, program = layer.source, self._program(picture, layer)
        if isinstance(source, Flat):
            draw_flat(np.array(source.color, np.float32), runs, program, *out)
            return
        if isinstance(source, Blend):
            stored = Stored(self._blend(parts(layer, source, picture), source.weights), IDENTITY)
            layer = Layer(source, IDENTITY, layer.window)
        else:
            stored = self.pixels(source, layer)
        resample(stored, layer, runs, program, out)

    def _program(self, picture: Picture, layer: Layer) -> np.ndarray:
        """Layers mostly have the same colour steps."""
        key = picture.channels, *map(id, layer.colors)
        if key not in self.done:
            self.done[key] = layer, compile_colors(layer.colors, picture, self.means)
        return self.done[key][1]

    def pixels(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Stored:
        """At least as much of a source as the layer reads."""
        if isinstance(source, Encoded):
            if (key := source.key) not in self.done:
                self.done[key] = Stored(*self.decoder.load(self.needs[key]))
            return self.done[key]
        if isinstance(source, Pixels):
            return _visible_part(source.array, layer)
        if source.function:
            return _visible_part(self._filtered(source), layer)
        return Stored(self._filtered(source), IDENTITY)

    def stored(self, picture: Picture, words: bool) -> np.ndarray:
        check_pixels(picture.size, "an image that a step needs whole")
        shape = picture.size if words else (*picture.size, picture.channels)
        pixels = np.empty(shape, np.uint32 if words else np.float32)
        self.draw(picture, target(pixels))
        return pixels

    def _blend(self, pictures: list[Picture], weights: Sequence[float]) -> np.ndarray:
        words = all(fits_words(picture) for picture in pictures)
        total, share = self.stored(pictures[0], words), weights[0]
        for picture, weight in zip(pictures[1:], weights[1:], strict=True):
            pixels = self.stored(picture, words)
            if words:
                blend_words(total, pixels, float(share), float(weight))
            else:
                total = total * np.float32(share) + pixels * np.float32(weight)
            share = 1.0
        return total

    def _filtered(self, source: Filtered) -> np.ndarray:
        if id(source) not in self.done:
            if source.function:
                pixels = _checked(source.function(*map(self.array, source.pictures)), source)
            else:
                pixels = self.stored(source.pictures[0], fits_words(source.pictures[0]))
            self.done[id(source)] = source, pixels
        return self.done[id(source)][1]


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert, rounding and saturating where NumPy would truncate and wrap."""
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def _checked(result: Any, source: Filtered) -> np.ndarray:
    pixels = np.atleast_3d(result)
    if pixels.shape != (*source.size, source.channels):
        raise ValueError(
            f"the pixel filter {source.function!r} returned shape {np.shape(result)}, not "
            f"{(*source.size, source.channels)}; only a warp may change an image's size"
        )
    return as_type(pixels, source.dtype)


def _visible_part(array: np.ndarray, layer: Layer) -> Stored:
    """Convert no more of an array than the layer reads."""
    part, matrix = Stored(array, IDENTITY).part(footprint(layer))
    if part.dtype == np.uint8 and part.shape[2] == 3:
        part = np.ascontiguousarray(part)
        part.flags.writeable = False
        return Stored(to_words(part), matrix)
    return Stored(np.require(part, np.float32, ["C", "A"]), matrix)
