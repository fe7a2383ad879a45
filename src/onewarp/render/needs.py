"""How much of each file a picture shows, and how finely, so that no more is decoded."""

from collections.abc import Hashable
from typing import NamedTuple

from ..geometry import window as windows
from ..geometry.matrix import scales
from ..geometry.records import record
from ..geometry.window import Bounds
from ..picture import Blend, Encoded, Filtered, Layer, Picture
from ..picture.picture import SMOOTHING

# JPEG's own shrinking is close to a box filter, so ours is left at least this share of the work.
MOST_AFTER_REDUCING = 0.7
# A smaller file is mostly entropy coding, which a reduced decode must undo all the same.
LEAST_TO_REDUCE = 2**19
MOST_REDUCED = {False: 8, True: 2**12}  # by JPEG's own shrinking, and by overviews
REACH = 4  # the widest filter's radius, in pixels of the coarser of source and output


class Need(NamedTuple):
    source: Encoded
    reduce: int  # 1 / reduce of its scale is enough; a power of two
    layers: tuple[Layer, ...] = ()

    @property
    def bounds(self) -> Bounds:
        """What the layers read of the upright source. A kept or cached one is never asked."""
        lefts, tops, rights, bottoms = zip(*map(footprint, self.layers), strict=True)
        return min(lefts), min(tops), max(rights), max(bottoms)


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


def footprint(layer: Layer) -> Bounds:
    """The part of its source that a layer reads."""
    left, top, right, bottom = windows.bounds_before(layer.window, layer.matrix)
    reach = REACH / min(*_scales(layer), 1.0) if layer.interpolation else 0.0
    return left - reach, top - reach, right + reach, bottom + reach


def _scales(layer: Layer) -> tuple[float, float]:
    return scales(layer.matrix, *windows.center(layer.window))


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
    (height, width), key, reduce = source.size, source.key, 1
    if height * width >= LEAST_TO_REDUCE and (coarse or layer.interpolation in SMOOTHING):
        scale, reduce = 0.0 if coarse else max(_scales(layer)), MOST_REDUCED[source.in_parts]
        while reduce > 1 and scale * reduce > MOST_AFTER_REDUCING:
            reduce //= 2
    if old := needs.get(key):
        needs[key] = record(Need, (source, min(reduce, old.reduce), (*old.layers, layer)))
    else:
        needs[key] = record(Need, (source, reduce, (layer,)))
