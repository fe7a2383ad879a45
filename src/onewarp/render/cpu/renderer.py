"""Carrying out the walk's commands on arrays."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np

from ...geometry.matrix import IDENTITY, is_separable, multiply
from ...geometry.size import Size, check_pixels
from ...kernels.simd import LANES
from ...picture import Encoded, Filtered, Layer, Picture, Pixels, Source
from ..buffers import new_array
from ..commands import Command, Fill, Resample, Sum
from ..decoder import Decoder
from ..filters import is_pure
from ..needs import find_needs, footprint
from ..sampling import TRANSPOSE, Layout, Sampling
from ..taps import NEAREST
from ..walk import Stored, Walk, part_of
from .floats import resize_floats, warp_floats
from .resizing import resize_words
from .storing import fill
from .target import KINDS, Target, target
from .warping import warp_words
from .words import blend_words, to_words


def render(picture: Picture, layout: Layout = "HWC", decoder: Decoder | None = None) -> np.ndarray:
    """The picture as a new array of its own type."""
    renderer, source = CpuRenderer(picture, decoder or Decoder()), _shown_as_it_is(picture)
    if layout == "HWC" and isinstance(source, Filtered) and is_pure(source.function):
        result = renderer.filtered(source)
        if result.flags.carray:  # not if the filter handed its input back
            return result
    return renderer.array(picture, layout)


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
        renderer = CpuRenderer(picture, decoder)
        _carry_out(renderer.commands(picture), target(out, layout, streamed=True))
    else:
        planes[:, :height, :width] = render(picture, "CHW", decoder)
    if planes.shape[1:] != picture.size:
        planes[:, height:] = planes[:, :height, width:] = 0


class CpuRenderer(Walk[np.ndarray]):
    """For one picture and those inside it. A surface is H x W words, or H x W x C float32."""

    def __init__(self, picture: Picture, decoder: Decoder) -> None:
        super().__init__()
        self._decoder, self._needs = decoder, find_needs(picture)
        self._files: dict[Hashable, Stored[np.ndarray]] = {}
        self._filtered: dict[int, tuple[Filtered, np.ndarray]] = {}

    def array(self, picture: Picture, layout: Layout = "HWC") -> np.ndarray:
        check_pixels(picture.size, "the output")
        size, channels = picture.size, picture.channels
        shape = (channels, *size) if layout == "CHW" else (*size, channels)
        out = new_array(shape, picture.dtype if picture.dtype in KINDS else np.float32)
        _carry_out(self.commands(picture), target(out, layout))
        return as_type(out, picture.dtype)

    def scratch(
        self, commands: Iterable[Command[np.ndarray]], size: Size, channels: int, floats: bool
    ) -> np.ndarray:
        pixels = new_array((*size, channels), np.float32) if floats else new_array(size, np.uint32)
        _carry_out(commands, target(pixels))
        return pixels

    def holds_floats(self, surface: np.ndarray) -> bool:
        return surface.ndim == 3

    def place(self, source: Encoded | Pixels | Filtered, layer: Layer) -> Stored[np.ndarray]:
        if isinstance(source, Encoded):
            if (key := source.key) not in self._files:
                pixels, matrix = self._decoder.load(self._needs[key])
                self._files[key] = Stored(pixels, pixels.shape[:2], matrix)
            stored = self._files[key]
        else:
            pixels = source.array if isinstance(source, Pixels) else self.filtered(source)
            stored = Stored(pixels, pixels.shape[:2], IDENTITY)
        return stored if stored.surface.ndim == 2 else _converted(part_of(stored, footprint(layer)))

    def transposed(self, stored: Stored[np.ndarray], layer: Layer) -> Stored[np.ndarray]:
        pixels, (height, width), matrix = part_of(stored, footprint(layer))
        turned = np.ascontiguousarray(pixels.swapaxes(0, 1))
        return Stored(turned, (width, height), multiply(matrix, TRANSPOSE))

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

    def _read_only(self, picture: Picture) -> np.ndarray:
        """A picture's pixels, with no copy where they exist already."""
        source = _shown_as_it_is(picture)
        if source is None:
            pixels = self.array(picture)
        else:
            pixels = source.array if isinstance(source, Pixels) else self.filtered(source)
        pixels = np.ascontiguousarray(pixels).view()
        pixels.setflags(write=False)
        return pixels


def _shown_as_it_is(picture: Picture) -> Pixels | Filtered | None:
    """The array or the filter's result that is all there is to a picture."""
    if len(picture.layers) != 1 or not picture.opaque:
        return None
    layer = picture.layers[0]
    source: Source = layer.source
    if layer.colors or layer.interpolation or layer.matrix != IDENTITY:
        return None
    if isinstance(source, Pixels):
        dtype = source.array.dtype
    elif isinstance(source, Filtered) and source.function:
        dtype = source.dtype
    else:
        return None
    return source if source.size == picture.size and dtype == picture.dtype else None


def _carry_out(commands: Iterable[Command[np.ndarray]], out: Target) -> None:
    for command in commands:
        if isinstance(command, Resample):
            _resample(command, out)
        elif isinstance(command, Fill):
            fill(np.array(command.color, np.float32), command.runs, command.program, *out)
        else:
            total = _sum(command)
            copy = Sampling(IDENTITY, (0, 0, total.shape[1], total.shape[0]), NEAREST)
            _resample(Resample(command.runs, command.program, total, copy), out)


def _resample(command: Resample[np.ndarray], out: Target) -> None:
    runs, program, pixels, (back, region, kind) = command
    if pixels.ndim == 3:
        sampler = resize_floats if is_separable(back) else warp_floats
    else:
        sampler = resize_words if is_separable(back) else warp_words
        if pixels.shape[0] < 2 or pixels.shape[1] < LANES:
            pixels = np.pad(pixels, ((0, 1), (0, LANES)), "edge")
    pixels = pixels.view()
    pixels.setflags(write=False)  # one type of argument, so one compilation
    sampler(pixels, np.array(back), np.array(region), kind, runs, program, *out)


def _sum(command: Sum[np.ndarray]) -> np.ndarray:
    (total, *others), (share, *weights) = command.surfaces, command.weights
    for pixels, weight in zip(others, weights, strict=True):
        if total.ndim == 2:
            blend_words(total, pixels, float(share), float(weight))
        else:
            total = total * np.float32(share) + pixels * np.float32(weight)
        share = 1.0
    return total


def as_type(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Convert, rounding and saturating where NumPy would truncate and wrap."""
    if dtype.kind in "iu" and not np.can_cast(values.dtype, dtype):
        values = np.rint(values).clip(np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype, copy=False)


def _checked(result: np.ndarray, source: Filtered) -> np.ndarray:
    pixels = np.atleast_3d(result)
    if pixels.shape != (*source.size, source.channels):
        raise ValueError(
            f"the pixel filter {source.function!r} returned shape {np.shape(result)}, not "
            f"{(*source.size, source.channels)}; only a warp may change an image's size"
        )
    return as_type(pixels, source.dtype)


def _converted(stored: Stored[np.ndarray]) -> Stored[np.ndarray]:
    pixels = stored.surface
    if pixels.dtype == np.uint8 and pixels.shape[2] == 3:
        pixels = np.ascontiguousarray(pixels)
        pixels.flags.writeable = False
        return stored._replace(surface=to_words(pixels))
    return stored._replace(surface=np.require(pixels, np.float32, ["C", "A"]))
