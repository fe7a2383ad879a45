"""The one walk from a picture to commands, which each renderer carries out in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Generic, NamedTuple

import numpy as np

from ..geometry.matrix import IDENTITY, Matrix, multiply, swaps_axes, translation
from ..geometry.records import record
from ..geometry.size import Size, check_pixels
from ..geometry.window import Bounds
from ..picture import Blend, Encoded, Filtered, Flat, Layer, Picture, Pixels
from ..picture.color import AboutMean, FromMean
from .commands import Command, Fill, Resample, Sum, Surface
from .needs import parts
from .program import NO_COLORS, compile_colors
from .runs import claim, whole_rows
from .sampling import choose, for_mean, is_8_bit_rgb, pixel_bounds


class Stored(NamedTuple, Generic[Surface]):
    """A source's pixels, or those of them that are needed."""

    surface: Surface
    size: Size
    matrix: Matrix  # from these pixels into the source


class Walk(ABC, Generic[Surface]):
    """One render, during which each file, filter and mean is worked out once.

    Results are filed under the `id` of what they were made from, and keep that alive.
    """

    def __init__(self) -> None:
        self._programs: dict[Hashable, tuple[Layer, np.ndarray]] = {}
        self._flattened: dict[int, tuple[Filtered, Stored[Surface]]] = {}
        self._means: dict[Hashable, tuple[Picture, Sequence[float] | int]] = {}

    @abstractmethod
    def scratch(
        self, commands: Iterable[Command[Surface]], size: Size, channels: int, floats: bool
    ) -> Surface:
        """Carry out commands on a new surface, of float32 or else of 8-bit RGB."""

    @abstractmethod
    def holds_floats(self, surface: Surface) -> bool:
        """Whether it is anything but 8-bit RGB, and so is not rounded between two passes."""

    @abstractmethod
    def place(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Stored[Surface]:
        """At least as much of a source as the layer reads."""

    @abstractmethod
    def transposed(self, stored: Stored[Surface], layer: Layer) -> Stored[Surface]:
        """The same with rows for columns."""

    @abstractmethod
    def average(self, picture: Picture, as_numbers: bool) -> Sequence[float] | int:
        """Each channel's mean; or, unless `as_numbers`, a surface that will hold them in time."""

    def commands(self, picture: Picture, for_a_mean: bool = False) -> Iterator[Command[Surface]]:
        """Each layer, top first, into the pixels that are still free."""
        free, layers = whole_rows(*picture.size), picture.layers
        covered = picture.opaque and bool(layers)  # then all that is left is the bottom layer's
        for layer in reversed(layers[1:] if covered else layers):
            runs, free = claim(free, np.array(layer.window, np.float64))
            if len(runs):
                yield self._command(picture, layer, runs, for_a_mean)
            if not len(free):
                return
        if covered:
            yield self._command(picture, layers[0], free, for_a_mean)
        else:
            yield Fill(free, NO_COLORS, (0.0,) * picture.channels)

    def whole(self, picture: Picture, floats: bool, for_a_mean: bool = False) -> Surface:
        """A picture on a surface of its own."""
        check_pixels(picture.size, "an image that a step needs whole")
        commands = self.commands(picture, for_a_mean)
        return self.scratch(commands, picture.size, picture.channels, floats)

    def means(self, picture: Picture, step: FromMean) -> Sequence[float] | int:
        as_numbers = not isinstance(step.function, AboutMean)  # any other is Python's to run
        key = id(picture), as_numbers
        if key not in self._means:
            self._means[key] = picture, self.average(for_mean(picture), as_numbers)
        return self._means[key][1]

    def _command(
        self, picture: Picture, layer: Layer, runs: np.ndarray, for_a_mean: bool
    ) -> Command[Surface]:
        source = layer.source
        program = self._program(picture, layer) if layer.colors else NO_COLORS
        if isinstance(source, Flat):
            return record(Fill, (runs, program, source.color))
        if isinstance(source, Blend):
            moved = parts(layer, source, picture)
            floats = not all(map(is_8_bit_rgb, moved))
            surfaces = [self.whole(part, floats, for_a_mean) for part in moved]
            return Sum(runs, program, surfaces, source.weights)

        if isinstance(source, Filtered) and source.function is None:
            stored = self._flatten(source)
        else:
            stored = self.place(source, layer)
        if swaps_axes(multiply(layer.matrix, stored.matrix)):
            stored = self.transposed(stored, layer)
        surface = stored.surface
        shrink, sampling = choose(stored.size, stored.matrix, layer)
        if shrink:
            _, _, width, height = sampling.region
            first = Resample(whole_rows(height, width), NO_COLORS, surface, shrink)
            floats = self.holds_floats(surface)
            surface = self.scratch([first], (height, width), picture.channels, floats)
        return record(Resample, (runs, program, surface, sampling))

    def _program(self, picture: Picture, layer: Layer) -> np.ndarray:
        """Layers mostly have the same colour steps."""
        key = picture.channels, *map(id, layer.colors)
        if key not in self._programs:
            self._programs[key] = layer, compile_colors(layer.colors, picture, self.means)
        return self._programs[key][1]

    def _flatten(self, source: Filtered) -> Stored[Surface]:
        if id(source) not in self._flattened:
            (picture,) = source.pictures
            surface = self.whole(picture, floats=not is_8_bit_rgb(picture))
            self._flattened[id(source)] = source, Stored(surface, picture.size, IDENTITY)
        return self._flattened[id(source)][1]


def part_of(stored: Stored[np.ndarray], bounds: Bounds) -> Stored[np.ndarray]:
    """A view of the pixels of an array that cover a part of the source."""
    left, top, right, bottom = pixel_bounds(stored.size, stored.matrix, bounds)
    matrix = multiply(stored.matrix, translation(left, top))
    return Stored(stored.surface[top:bottom, left:right], (bottom - top, right - left), matrix)
