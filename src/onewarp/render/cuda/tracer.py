"""Writing the walk's commands down as records, for the device to carry out."""

import functools
from collections.abc import Callable, Hashable, Iterable, Sequence

import numpy as np

from ...geometry.matrix import is_separable, multiply, swaps_axes
from ...geometry.size import Size
from ...geometry.window import Bounds
from ...picture import Encoded, Filtered, Layer, Picture, Pixels
from ..commands import Command, Fill, Resample, Sum
from ..needs import find_needs, footprint
from ..program import NO_COLORS, mean_surfaces
from ..runs import whole_rows
from ..sampling import TRANSPOSE, Layout
from ..walk import Stored, Walk, part_of
from .files import Files
from .packet import FLAT, OUTPUT, SUM, TYPES, Packer, Packet, Surface
from .samplers import layer_record, resampler

# Makes the renderer that does, in this process, what has no form on the GPU.
Host = Callable[[Picture], Walk[np.ndarray]]


def can_render(shape: tuple[int, ...], dtype: np.dtype, layout: Layout) -> bool:
    """Whether the kernels can write a batch of this kind."""
    return shape[1 if layout == "CHW" else 3] == 3 and dtype in TYPES


def trace(
    pictures: Iterable[Picture],
    shape: tuple[int, ...],
    dtype: np.dtype,
    layout: Layout,
    host: Host,
    take: Callable[[int], np.ndarray],
    nvjpeg: bool,
) -> Packet:
    """The packet that renders each picture into the top left of one image of a batch of `shape`.

    `host` decodes what the GPU does not, which without `nvjpeg` is every file. `take` gives the
    packet so many bytes of memory.
    """
    packer = Packer()
    files = Files(packer) if nvjpeg else None
    height, width = shape[2:] if layout == "CHW" else shape[1:3]
    steps = (height * width, width, 1) if layout == "CHW" else (1, 3 * width, 3)
    for place, picture in enumerate(pictures):
        offset = place * 3 * height * width * dtype.itemsize
        surface = packer.add(Surface(OUTPUT, offset, TYPES.index(dtype), *steps))
        Tracer(picture, packer, files, host).output(surface, (height, width))
    return packer.pack(shape, dtype, take)


class Tracer(Walk[int]):
    """The records for one picture. A surface is a row of the packet's table."""

    def __init__(self, picture: Picture, packer: Packer, files: Files | None, host: Host) -> None:
        super().__init__()
        self._picture, self._packer, self._files, self._make_host = picture, packer, files, host
        self._uploaded: dict[Hashable, Stored[int]] = {}

    @functools.cached_property
    def _host(self) -> Walk[np.ndarray]:
        return self._make_host(self._picture)

    def output(self, surface: int, size: Size) -> None:
        picture, commands = self._picture, self.commands(self._picture)
        if _is_for_host(picture):
            uploaded = self.whole(picture, self.holds_floats(surface))
            commands = iter([Sum(whole_rows(*picture.size), NO_COLORS, [uploaded], (1.0,))])
        self._record(commands, surface, size)

    def whole(self, picture: Picture, floats: bool, for_a_mean: bool = False) -> int:
        if not for_a_mean and _is_for_host(picture):
            return self._packer.upload(self._host.whole(picture, floats))
        return super().whole(picture, floats, for_a_mean)

    def scratch(
        self, commands: Iterable[Command[int]], size: Size, channels: int, floats: bool
    ) -> int:
        surface = self._packer.scratch(size, floats)
        self._record(commands, surface, size)
        return surface

    def holds_floats(self, surface: int) -> bool:
        return TYPES[self._packer.surfaces[surface].type] != np.uint8

    def place(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Stored[int]:
        if not isinstance(source, Encoded):
            return self._upload(self._host.place(source, layer), footprint(layer))
        if self._files and (placed := self._files.place(source)):
            return placed
        if source.key not in self._uploaded:
            bounds = find_needs(self._picture)[source.key].bounds
            self._uploaded[source.key] = self._upload(self._host.place(source, layer), bounds)
        return self._uploaded[source.key]

    def transposed(self, stored: Stored[int], layer: Layer) -> Stored[int]:
        surface, (height, width), matrix = stored
        turned = self._packer.transposed(surface)
        return Stored(turned, (width, height), multiply(matrix, TRANSPOSE))

    def average(self, picture: Picture, as_numbers: bool) -> Sequence[float] | int:
        if as_numbers:
            return self._host.average(picture, as_numbers)
        return self._packer.mean(self.whole(picture, floats=True, for_a_mean=True))

    def _upload(self, stored: Stored[np.ndarray], bounds: Bounds) -> Stored[int]:
        pixels, size, matrix = part_of(stored, bounds)
        return Stored(self._packer.upload(pixels), size, matrix)

    def _record(self, commands: Iterable[Command[int]], surface: int, size: Size) -> None:
        packer, layers, reads = self._packer, [], list[int]()
        for command in commands:
            if isinstance(command, Fill):
                sampler = packer.record((FLAT,), command.color)
            elif isinstance(command, Resample):
                sampler = resampler(packer, command, self.holds_floats(command.surface))
                reads.append(command.surface)
            else:
                surfaces, rounded = command.surfaces, not self.holds_floats(command.surfaces[0])
                sampler = packer.record((SUM, rounded, len(surfaces), *surfaces), command.weights)
                reads += surfaces
            reads += mean_surfaces(command.program)
            layers.append(layer_record(packer, command.runs, command.program, sampler))
        packer.canvas(surface, size, layers, reads)


def _is_for_host(picture: Picture) -> bool:
    """Whether it turns a layer by nearest neighbour. There the last bit of a coordinate would
    choose another pixel, however unlike the first."""
    return any(
        layer.interpolation == "nearest"
        and not (is_separable(layer.matrix) or swaps_axes(layer.matrix))
        for layer in picture.layers
    )
