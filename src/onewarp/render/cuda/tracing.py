"""Walking pictures as the CPU renderer does, but writing down what it would draw."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from ...geometry.matrix import IDENTITY, is_separable, swaps_axes
from ...geometry.size import Size, check_pixels
from ...picture import Blend, Encoded, Filtered, Flat, Layer, Picture, Pixels
from ...picture.color import AboutMean, Color, FromMean
from ..cpu.renderer import Drawing, Layout
from ..cpu.resample import Stored
from ..cpu.runs import claim, unclaimed
from ..decoder import Decoder
from ..needs import parts
from ..program import NO_COLORS, ROW, compile_colors
from ..sampling import fits_words, for_mean
from .files import Files, Placed
from .packet import FLAT, MEAN, OUTPUT, SUM, TYPES, Packer, Packet, Surface
from .samplers import layer_record, resampler


def can_draw(shape: tuple[int, ...], dtype: np.dtype, layout: Layout) -> bool:
    """Whether the kernels can write a batch of this kind."""
    return shape[1 if layout == "CHW" else 3] == 3 and dtype in TYPES


def trace(
    pictures: Iterable[Picture],
    shape: tuple[int, ...],
    dtype: np.dtype,
    layout: Layout,
    decoder: Decoder,
    take: Callable[[int], np.ndarray],
    nvjpeg: bool,
) -> Packet:
    """The packet that draws each picture into the top left of one image of a batch of `shape`.

    `decoder` serves what the GPU does not decode, which without `nvjpeg` is every file. `take`
    gives the packet so many bytes of memory.
    """
    packer = Packer()
    files = Files(packer) if nvjpeg else None
    height, width = shape[2:] if layout == "CHW" else shape[1:3]
    steps = (height * width, width, 1) if layout == "CHW" else (1, 3 * width, 3)
    for place, picture in enumerate(pictures):
        offset = place * 3 * height * width * dtype.itemsize
        surface = packer.add(Surface(OUTPUT, offset, TYPES.index(dtype), *steps))
        Tracing(picture, packer, files, decoder).draw(picture, surface, (height, width))
    return packer.pack(shape, dtype, take)


class Tracing:
    """The records for one picture. What has no form on the GPU is drawn here, and uploaded."""

    def __init__(
        self, picture: Picture, packer: Packer, files: Files | None, decoder: Decoder
    ) -> None:
        self.picture, self.packer, self.files, self.decoder = picture, packer, files, decoder
        self.done: dict[Hashable, Any] = {}

    @functools.cached_property
    def cpu(self) -> Drawing:
        return Drawing(self.picture, self.decoder)

    def draw(self, picture: Picture, surface: int, size: Size, measuring: bool = False) -> None:
        free, layers, reads = unclaimed(*picture.size), [], list[int]()
        if not measuring and any(map(_turns_nearest, picture.layers)):
            # A last bit of a coordinate would choose another pixel, however unlike the first.
            words = self.packer.surfaces[surface].type == 0
            pixels = self.packer.upload(self.cpu.stored(picture, words))
            sampler = self.packer.record((SUM, False, 1, pixels), (1.0,))
            layers.append(layer_record(self.packer, free, NO_COLORS, sampler))
        else:
            for layer in reversed(picture.layers):
                runs, free = claim(free, np.array(layer.window, np.float64))
                if len(runs):
                    program = self._program(layer.colors, picture, reads)
                    sampler = self._sampler(layer, picture, runs, reads, measuring)
                    layers.append(layer_record(self.packer, runs, program, sampler))
                if not len(free):
                    break
        self.packer.canvas(surface, size, layers, reads)

    def _scratch(self, picture: Picture, floats: bool, measuring: bool = False) -> int:
        check_pixels(picture.size, "an image that a step needs whole")
        surface = self.packer.scratch(picture.size, floats)
        self.draw(picture, surface, picture.size, measuring)
        return surface

    def _sampler(
        self, layer: Layer, picture: Picture, runs: np.ndarray, reads: list[int], measuring: bool
    ) -> int:
        source = layer.source
        if isinstance(source, Flat):
            return self.packer.record((FLAT,), source.color)
        if isinstance(source, Blend):
            moved = parts(layer, source, picture)
            words = all(map(fits_words, moved))
            surfaces = [self._scratch(part, not words, measuring) for part in moved]
            reads += surfaces
            return self.packer.record((SUM, words, len(surfaces), *surfaces), source.weights)
        sampler, surface = resampler(self.packer, self._place(source, layer), layer, runs)
        reads.append(surface)
        return sampler

    def _place(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Placed:
        if isinstance(source, Encoded):
            if self.files and (placed := self.files.place(source)):
                return placed
            if source.key not in self.done:
                whole = self.cpu.pixels(source, layer)
                self.done[source.key] = self._upload(whole.part(self.cpu.needs[source.key].bounds))
            return self.done[source.key]
        if isinstance(source, Pixels) or source.function:
            return self._upload(self.cpu.pixels(source, layer))
        if id(source) not in self.done:
            surface = self._scratch(source.pictures[0], not fits_words(source.pictures[0]))
            self.done[id(source)] = source, Placed(surface, source.pictures[0].size, IDENTITY)
        return self.done[id(source)][1]

    def _upload(self, stored: Stored) -> Placed:
        return Placed(self.packer.upload(stored.pixels), stored.pixels.shape[:2], stored.matrix)

    def _program(self, colors: Sequence[Color], picture: Picture, reads: list[int]) -> np.ndarray:
        pieces = [NO_COLORS]
        for about_mean, group in itertools.groupby(colors, _is_about_mean):
            if about_mean:
                pieces += [self._mean_row(color, reads) for color in group]
            else:
                # Any other function of a mean is Python, so the CPU has to measure it.
                pieces.append(compile_colors(list(group), picture, lambda p: self.cpu.means(p)))
        return np.concatenate(pieces)

    def _mean_row(self, color: Any, reads: list[int]) -> np.ndarray:
        step, peak, clip, measured = color
        if id(measured) not in self.done:
            surface = self._scratch(for_mean(measured), floats=True, measuring=True)
            self.done[id(measured)] = measured, self.packer.mean(surface)
        reads.append(self.done[id(measured)][1])
        factor, weights = step.function.factor, step.function.weights
        row = np.zeros((1, ROW), np.float32)
        limits = (0.0, peak or 1.0) if clip else (-math.inf, math.inf)
        row[0, :5] = MEAN, reads[-1], *limits, factor
        row[0, 5:14] = (np.eye(3) if weights is None else np.tile(weights, 3)).ravel() * (
            1 - factor
        )
        return row


def _is_about_mean(color: Color) -> bool:
    return isinstance(color.step, FromMean) and isinstance(color.step.function, AboutMean)


def _turns_nearest(layer: Layer) -> bool:
    keeps_axes = is_separable(layer.matrix) or swaps_axes(layer.matrix)
    return layer.interpolation == "nearest" and not keeps_axes
