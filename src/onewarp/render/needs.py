"""How much of each file a picture shows, and how finely, so that no more is decoded."""

from collections.abc import Hashable
from typing import NamedTuple

from ..geometry import window as windows
from ..geometry.matrix import inverse, scales
from ..geometry.window import Bounds
from ..picture import Blend, Encoded, Filtered, Layer, Picture
from ..picture.picture import SMOOTHING

# JPEG's own shrinking is close to a box filter, so ours is left at least this share of the work.
MOST_AFTER_REDUCING = 0.7
# A smaller file is mostly entropy coding, which a reduced decode must undo all the same.
LEAST_TO_REDUCE = 2**19
REACH = 4  # the widest filter's radius, in pixels of the coarser of source and output


class Need(NamedTuple):
    source: Encoded
    reduce: int  # decode at 1 / reduce: 1, 2, 4 or 8
    bounds: Bounds  # in the upright source


def find_needs(picture: Picture) -> dict[Hashable, Need]:
    """One need for each file, enough for every layer and statistic that uses it."""
    needs: dict[Hashable, Need] = {}
    _gather(picture, needs, {}, False)
    return needs


def parts(layer: Layer, blend: Blend, picture: Picture) -> list[Picture]:
    """A blend's pictures in the frame of the picture that shows it, so each is resampled once."""
    if layer.interpolation == "nearest":
        return [part.sampled(layer.matrix, picture.size) for part in blend.pictures]
    interpolation = layer.interpolation or "antialias"
    return [part.warp(layer.matrix, picture.size, None, interpolation) for part in blend.pictures]


def footprint(layer: Layer) -> tuple[Bounds, float]:
    """The part of its source that a layer reads, and its larger scale."""
    left, top, right, bottom = windows.bounds(windows.move(layer.window, inverse(layer.matrix)))
    if not layer.interpolation:
        return (left, top, right, bottom), 1.0
    x_scale, y_scale = scales(layer.matrix, *windows.center(layer.window))
    reach = REACH / min(x_scale, y_scale, 1)
    return (left - reach, top - reach, right + reach, bottom + reach), max(x_scale, y_scale)


def _gather(
    picture: Picture, needs: dict[Hashable, Need], seen: dict[Hashable, Picture], coarse: bool
) -> None:
    if (id(picture), coarse) in seen:
        return
    seen[id(picture), coarse] = picture
    for layer in picture.layers:
        source = layer.source
        if type(source) is Encoded:
            _add(needs, source, layer, coarse)
        elif type(source) is Filtered:
            for inner in source.pictures:
                _gather(inner, needs, seen, False)
        elif type(source) is Blend:
            for inner in parts(layer, source, picture):
                _gather(inner, needs, seen, coarse)
        for color in layer.colors:
            if color.measured:
                _gather(color.measured, needs, seen, True)


def _add(needs: dict[Hashable, Need], source: Encoded, layer: Layer, coarse: bool) -> None:
    bounds, scale = footprint(layer)
    large = source.size[0] * source.size[1] >= LEAST_TO_REDUCE
    reduce = 8 if large and (coarse or layer.interpolation in SMOOTHING) else 1
    while not coarse and reduce > 1 and scale * reduce > MOST_AFTER_REDUCING:
        reduce //= 2
    if old := needs.get(source.key):
        reduce = min(reduce, old.reduce)
        (a, b, c, d), (e, f, g, h) = bounds, old.bounds
        bounds = min(a, e), min(b, f), max(c, g), max(d, h)
    needs[source.key] = Need(source, reduce, bounds)
