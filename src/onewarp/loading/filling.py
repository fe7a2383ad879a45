"""Rendering planned samples into a batch's arrays."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..geometry.size import Size, check_pixels, rounded_up
from ..picture import Picture
from ..picture.color import Gain
from ..picture.picture import on_one_scale
from ..render import CpuRenderer, Decoder, Layout, render, render_each
from ..render.buffers import Recycler
from ..render.cuda import Packet, can_render, trace
from ..sample import Sample

# Gives an uninitialized array for a name, a shape and a type. In a worker it is shared memory.
Allocate = Callable[[str, tuple[int, ...], np.dtype], np.ndarray]


class Buffers:
    """An `Allocate` for this process. Each name has few buffers, so that they stay in the cache."""

    def __init__(self) -> None:
        self._recyclers: defaultdict[str, Recycler] = defaultdict(lambda: Recycler(keep=2))

    def __call__(self, name: str, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
        return self._recyclers[name].take(shape, dtype)


class BatchFormat(NamedTuple):
    """What a batch's arrays look like."""

    dtype: np.dtype | None = None  # by default, that of the images
    layout: Layout = "CHW"
    multiple: int = 1
    masks: bool = False
    packed: bool = False  # images come as a packet, for a GPU to render
    nvjpeg: bool = False  # and it may decode their files too

    def size(self, samples: Sequence[Sample]) -> Size:
        height, width = map(max, zip(*[sample.picture.size for sample in samples], strict=True))
        size = rounded_up((height, width), self.multiple)
        check_pixels(size, "the padded image of a batch")
        return size

    def for_adapter(self) -> "BatchFormat":
        """An adapter chooses the layout and the type; the user may ask for narrower floats."""
        half = self.dtype if self.dtype == np.float16 else None
        return self._replace(dtype=half, layout="CHW")

    def on_one_scale(self, samples: Sequence[Sample]) -> Sequence[Sample]:
        """At the depth of the deepest; or as bytes, if the batch is to hold those."""
        pictures = [sample.picture for sample in samples]
        scaled = on_one_scale(pictures)
        deepest = scaled[0]
        if (
            self.dtype == np.uint8
            and deepest.dtype.kind in "iu"
            and deepest.peak not in (255, None)
        ):
            scaled = [_as_bytes(picture) for picture in pictures]
        if scaled is pictures:
            return samples
        return [s._with(picture=picture) for s, picture in zip(samples, scaled, strict=True)]

    def images(self, samples: Sequence[Sample]) -> tuple[tuple[int, ...], np.dtype]:
        """The shape and type of the stacked images, which are on one scale."""
        by_channels = {sample.picture.channels: sample for sample in samples}
        if len(by_channels) > 1:
            found = "; ".join(f"{sample!r} has {count}" for count, sample in by_channels.items())
            raise ValueError(f"a batch's images need the same channels: {found}")
        first = samples[0].picture
        dtype = self.dtype or first.dtype
        fits = dtype.kind not in "iu" or np.can_cast(first.dtype, dtype)
        if not fits and first.peak != np.iinfo(dtype).max:
            raise ValueError(
                f"dtype={dtype} cannot hold the pipeline's {first.dtype} values; "
                "leave out Normalize, or ask for a float type"
            )
        size = self.size(samples)
        shape = (first.channels, *size) if self.layout == "CHW" else (*size, first.channels)
        return (len(samples), *shape), dtype


def _as_bytes(picture: Picture) -> Picture:
    if picture.peak and picture.peak != 255:
        picture = picture.recolor(Gain(255 / picture.peak), clip=False)
    return picture._replace(dtype=np.dtype(np.uint8), peak=255.0)


def render_images(
    samples: Sequence[Sample],
    batch_format: BatchFormat,
    allocate: Allocate,
    decoder: Decoder,
    at: Callable[[int], None],
) -> np.ndarray | Packet:
    """`at` hears which sample is next, so that a failure can name it."""

    def pictures() -> Iterator[Picture]:
        for place, sample in enumerate(samples):
            at(place)
            yield sample.picture

    def take_bytes(count: int) -> np.ndarray:
        return allocate("packet", (count,), np.dtype(np.uint8))

    shape, dtype = batch_format.images(samples)
    if batch_format.packed and can_render(shape, dtype, batch_format.layout):
        on_cpu = functools.partial(CpuRenderer, decoder=decoder)
        return trace(
            pictures(), shape, dtype, batch_format.layout, on_cpu, take_bytes, batch_format.nvjpeg
        )
    images = allocate("images", shape, dtype)
    render_each(pictures(), images, batch_format.layout, decoder)
    return images


def render_labels(
    samples: Sequence[Sample],
    batch_format: BatchFormat,
    allocate: Allocate,
    at: Callable[[int], None],
) -> dict[str, Any]:
    """The maps, each padded with its fill, and the masks if they are wanted now."""
    arrays: dict[str, Any] = {}
    for name, example in {n: map for sample in samples for n, map in sample.maps.items()}.items():
        dtype = np.result_type(*(s.maps[name].picture.dtype for s in samples if name in s.maps))
        tail = () if example.flat else (example.picture.channels,)
        arrays[name] = allocate(name, (len(samples), *batch_format.size(samples), *tail), dtype)
        for place, (sample, out) in enumerate(zip(samples, arrays[name], strict=True)):
            at(place)
            out[...] = sample.maps.get(name, example).fill
            if name in sample.maps:
                height, width = sample.size
                out[:height, :width] = render(sample.maps[name].picture).reshape(
                    height, width, *tail
                )
    if batch_format.masks or any(
        s.output_format.mask_ids or s.output_format.mask_stride > 1 for s in samples
    ):
        masks = [sample.masks for sample in samples]
        arrays["masks"] = masks if any(mask is not None for mask in masks) else None
    return arrays
