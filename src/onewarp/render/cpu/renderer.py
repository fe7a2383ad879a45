"""Carrying out the walk's commands on arrays."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ...geometry.matrix import IDENTITY, is_separable, product, translation
from ...geometry.records import record
from ...geometry.size import Size, check_pixels
from ...picture import Encoded, Filtered, Layer, Picture, Pixels, Source
from ..buffers import new_array
from ..commands import Command, Fill, Resample, Sum
from ..decoder import Decoder
from ..filters import is_pure
from ..needs import Need, find_needs, footprint
from ..sampling import TRANSPOSE, Layout, Sampling, pixel_bounds
from ..taps import NEAREST
from ..walk import Stored, Walk, part_of
from .blending import weighted_sum
from .copying import copy, transposed, whole_pixel_grid
from .pixels import can_load, loadable, pixel_of
from .resizing import resize
from .storing import fill
from .target import Target, can_store, target
from .warping import warp


def render(picture: Picture, layout: Layout = "HWC", decoder: Decoder | None = None) -> np.ndarray:
    """The picture as a new array of its own type."""
    renderer, source = CpuRenderer(picture, decoder), _shown_as_it_is(picture)
    if layout == "HWC" and isinstance(source, Filtered) and is_pure(source.function):
        result = renderer.filtered(source)
        if result.flags.carray:  # not if the filter handed its input back
            return result
    if layout == "HWC" and isinstance(source, Encoded) and not (decoder or source.tiled):
        pixels, _, matrix = renderer._decoded(source.key)  # nobody else keeps these
        if matrix == IDENTITY and pixels.shape == (*picture.size, picture.channels):
            return pixels
    return renderer.array(picture, layout)


def render_into(picture: Picture, out: np.ndarray, layout: Layout, decoder: Decoder) -> None:
    """Write the picture into the top left of a contiguous array, and zeros into the rest."""
    render_each([picture], [out], layout, decoder)


def render_each(
    pictures: Iterable[Picture], outs: Iterable[np.ndarray], layout: Layout, decoder: Decoder
) -> None:
    """As `render_into`, for several.

    Writing pixels pushes Python out of the processor's caches. So a command whose pixels the
    decoder holds anyway waits until all the pictures have been walked.
    """
    waiting: list[tuple[Command[np.ndarray], Target]] = []
    for picture, out in zip(pictures, outs, strict=True):
        part = _cleared_around(picture, out, layout)
        if not can_store(out.dtype):
            part[...] = render(picture, "CHW", decoder)
            continue
        into = target(out, layout, streamed=True)
        for command in CpuRenderer(picture, decoder).commands(picture):
            is_held = isinstance(command, Resample) and decoder.holds(command.surface)
            if is_held or (waiting and isinstance(command, Fill)):
                waiting.append((command, into))
            else:
                _carry_out([command], into)
    for command, into in waiting:
        _carry_out([command], into)


def _cleared_around(picture: Picture, out: np.ndarray, layout: Layout) -> np.ndarray:
    """The planes of the picture's own part of an array."""
    planes = out if layout == "CHW" or out.ndim != 3 else out.transpose(2, 0, 1)
    (height, width), shape = picture.size, planes.shape
    fits = len(shape) == 3 and shape[1] >= height and shape[2] >= width
    if not (fits and shape[0] == picture.channels and out.flags.carray):
        raise ValueError(
            f"an image of {picture.size} x {picture.channels} does not fit {out.shape}"
        )
    if shape[1] == height and shape[2] == width:
        return planes
    planes[:, height:] = planes[:, :height, width:] = 0
    return planes[:, :height, :width]


class CpuRenderer(Walk[np.ndarray]):
    """For one picture and those inside it. A surface is H x W words, or H x W x C values."""

    def __init__(self, picture: Picture, decoder: Decoder | None) -> None:
        super().__init__()
        self._picture, self._decoder = picture, decoder
        self._needs: dict[Hashable, Need] = {}
        self._files: dict[Hashable, Stored[np.ndarray]] = {}
        self._filtered: dict[int, tuple[Filtered, np.ndarray]] = {}

    def array(self, picture: Picture, layout: Layout = "HWC") -> np.ndarray:
        check_pixels(picture.size, "the output")
        size, channels = picture.size, picture.channels
        shape = (channels, *size) if layout == "CHW" else (*size, channels)
        out = new_array(shape, picture.dtype if can_store(picture.dtype) else np.float32)
        _carry_out(self.commands(picture), target(out, layout))
        return as_type(out, picture.dtype)

    def scratch(
        self, commands: Iterable[Command[np.ndarray]], size: Size, channels: int, floats: bool
    ) -> np.ndarray:
        pixels = new_array((*size, channels), np.float32) if floats else new_array(size, np.uint32)
        _carry_out(commands, target(pixels))
        return pixels

    def holds_floats(self, surface: np.ndarray) -> bool:
        return not pixel_of(surface).is_8_bit_rgb

    def place(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Stored[np.ndarray]:
        if isinstance(source, Encoded):
            return self._decoded(source.key)
        pixels = source.array if isinstance(source, Pixels) else self.filtered(source)
        stored = record(Stored, (pixels, pixels.shape[:2], IDENTITY))
        # A turn finds its places in float32, and so finds them best near the corner of a part.
        is_turned = layer.interpolation and not is_separable(layer.matrix)
        if can_load(pixels) and not is_turned:
            return stored
        part, size, matrix = part_of(stored, footprint(layer))
        return Stored(loadable(part), size, matrix)

    def transposed(self, stored: Stored[np.ndarray], layer: Layer) -> Stored[np.ndarray]:
        region = left, top, _, _ = pixel_bounds(stored.size, stored.matrix, footprint(layer))
        turned = transposed(stored.surface, region)
        matrix = product(stored.matrix, translation(left, top), TRANSPOSE)
        return Stored(turned, turned.shape[:2], matrix)

    def average(self, picture: Picture, as_numbers: bool) -> Sequence[float]:
        height, width = picture.size
        planes = np.empty((picture.channels, height, width), np.float32)
        _carry_out(self.commands(picture, for_a_mean=True), target(planes, "CHW"))
        return [total / (height * width) for total in np.add.reduce(planes, (1, 2)).tolist()]

    def filtered(self, source: Filtered) -> np.ndarray:
        if id(source) not in self._filtered:
            assert source.function
            given = self._read_only if is_pure(source.function) else self.array
            result = source.function(*map(given, source.pictures))
            self._filtered[id(source)] = source, _checked(result, source)
        return self._filtered[id(source)][1]

    def _decoded(self, key: Hashable) -> Stored[np.ndarray]:
        if key not in self._files:
            self._needs = self._needs or find_needs(self._picture)
            self._decoder = self._decoder or Decoder()
            pixels, matrix = self._decoder.load(self._needs[key])
            self._files[key] = record(Stored, (loadable(pixels), pixels.shape[:2], matrix))
        return self._files[key]

    def _read_only(self, picture: Picture) -> np.ndarray:
        """A picture's pixels, with no copy where they exist already."""
        source = _shown_as_it_is(picture)
        if source is None or isinstance(source, Encoded):
            pixels = self.array(picture)
        else:
            pixels = source.array if isinstance(source, Pixels) else self.filtered(source)
        pixels = np.ascontiguousarray(pixels).view()
        pixels.setflags(write=False)
        return pixels


def _shown_as_it_is(picture: Picture) -> Encoded | Pixels | Filtered | None:
    """The file, the array or the filter's result that is all there is to a picture."""
    if len(picture.layers) != 1 or not picture.opaque:
        return None
    layer = picture.layers[0]
    source: Source = layer.source
    if layer.colors or layer.interpolation or layer.matrix != IDENTITY:
        return None
    if isinstance(source, Pixels):
        dtype = source.array.dtype
    elif isinstance(source, Encoded):
        dtype = source.bands.dtype
    elif isinstance(source, Filtered) and source.function:
        dtype = source.dtype
    else:
        return None
    return source if source.size == picture.size and dtype == picture.dtype else None


def _carry_out(commands: Iterable[Command[np.ndarray]], out: Target) -> None:
    for command in commands:
        if isinstance(command, Fill):
            fill(np.array(command.color, np.float32), command.runs, out.ending(command.program))
            continue
        if isinstance(command, Sum):
            total = weighted_sum(command.surfaces, command.weights)
            as_it_is = Sampling(IDENTITY, (0, 0, total.shape[1], total.shape[0]), NEAREST)
            command = Resample(command.runs, command.program, total, as_it_is)
        if not is_separable(command.sampling.back):
            warp(command, out)
        elif grid := whole_pixel_grid(command):
            copy(command, grid, out)
        else:
            resize(command, out)


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert, rounding and saturating where NumPy would truncate and wrap."""
    if values.dtype == dtype:
        return values
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype)


def _checked(result: np.ndarray, source: Filtered) -> np.ndarray:
    pixels = np.atleast_3d(result)
    if pixels.shape != (*source.size, source.channels):
        raise ValueError(
            f"the pixel filter {source.function!r} returned shape {np.shape(result)}, not "
            f"{(*source.size, source.channels)}; only a warp may change an image's size"
        )
    return as_type(pixels, source.dtype)
