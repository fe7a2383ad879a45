"""Which part of a picture is image, and which a padding step's fill."""

from ..geometry import window as windows
from ..geometry.search import Rect
from ..geometry.window import Bounds
from ..picture import Blend, Filtered, Flat, Picture


def unpadded(picture: Picture) -> Rect:
    """Padding leaves the image at the top left or in the middle. Any other fill, as from a random
    shift, is part of the augmentation, and so of the image."""
    height, width = picture.size
    if bounds := _shown(picture):
        left, top, right, bottom = map(round, bounds)
        centered = abs(left + right - width) <= 1 and abs(top + bottom - height) <= 1
        if left < right and top < bottom and (centered or left == top == 0):
            return left, top, right, bottom
    return 0, 0, width, height


def _shown(picture: Picture) -> Bounds | None:
    """The bounds of all that is no flat fill."""
    found = []
    for layer in picture.layers:
        if type(layer.source) is Flat:
            continue
        left, top, right, bottom = windows.bounds(layer.window)
        inner = layer.source.pictures if isinstance(layer.source, Blend | Filtered) else ()
        if within := _union([bounds for part in inner if (bounds := _shown(part))]):
            moved = windows.bounds(windows.move(windows.rectangle(*within), layer.matrix))
            left, top = map(max, (left, top), moved[:2])
            right, bottom = map(min, (right, bottom), moved[2:])
        found.append((left, top, right, bottom))
    return _union(found)


def _union(boxes: list[Bounds]) -> Bounds | None:
    if len(boxes) < 2:
        return boxes[0] if boxes else None
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
