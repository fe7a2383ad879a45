"""One sample with every kind of label on it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw

from ..geometry import boxes as upright
from ..geometry import rotated
from ..geometry.size import as_size, fitted, scaled
from ..sample import Points, Sample
from ..sample.kinds import Identities
from .pixels import viewable
from .regions import region_layer, with_insets
from .style import INK, WHITE, Color, color_of, in_ascii, name_of, tag, tag_size

FINE = 2  # shapes are drawn this many times larger, then reduced: Pillow does not smooth them
MOST_ALIKE = 4  # equal names on one picture; more would hide a dense scene, and colour tells
LEFT, RIGHT = (0, 235, 255), (255, 140, 0)
# COCO's person, known by its pairs: they are the same in every dataset that follows it.
PERSON_PAIRS = tuple((left, left + 1) for left in range(1, 17, 2))
PERSON_BONES = [
    (5, 6),
    (11, 12),
    (5, 11),
    (6, 12),
    *((n, n + 2) for n in (5, 6, 7, 8, 11, 12, 13, 14)),
]


def draw(
    sample: Sample,
    classes: Sequence[str] | None = None,
    size: int | tuple[int, int] | None = None,
    *,
    names: bool = True,
) -> Image.Image:
    """The sample, fitted to `size`, with its labels. `names` writes each object's class.

    By default the size is the sample's own, kept between 320 and 1280 pixels.
    """
    frame = as_size(size or min(max(*sample.size, 320), 1280))
    shown = fitted(sample.size, frame)
    fine, scale = scaled(shown, FINE), np.divide(shown[::-1], sample.size[::-1])
    line = max(3, round(max(frame) / 130))  # in fine pixels
    text = min(max(round(max(frame) / 40), 10), 18)

    layer, map_name = region_layer(sample, fine, max(2, line - 1))
    layer = layer or Image.new("RGBA", fine[::-1])
    pen, columns = ImageDraw.Draw(layer), sample.objects.columns
    turned = columns.get("rotated_boxes")
    corners = upright.corners(columns["boxes"]) if turned is None else rotated.corners(turned)
    _boxes(pen, corners * scale * FINE, sample, line)
    if "densepose" in columns:
        for x, y, part in columns["densepose"][..., :3].reshape(-1, 3) * [*scale * FINE, 1]:
            if part:
                pen.circle((x, y), line * 0.8, color_of(int(part)))
    for points in columns.get("keypoints", ()):
        _keypoints(pen, points * [*scale * FINE, 1], sample.keypoint_pairs or (), line)
    for name, kind in sample.objects.own.items():
        if isinstance(kind, Points) and name in columns:
            _own_points(pen, columns[name], scale * FINE, columns["labels"], line)

    image = Image.fromarray(viewable(sample, shown)).convert("RGBA")
    image = Image.alpha_composite(image, layer.reduce(FINE)).convert("RGB")
    if names:
        _names(image, corners * scale, sample, classes, text)
    return with_insets(image, sample, map_name, text)


def _boxes(pen: ImageDraw.ImageDraw, corners: np.ndarray, sample: Sample, line: int) -> None:
    """A dark rim keeps each line clear of its background. A crowd's box is dashed."""
    columns = sample.objects.columns
    for rim in True, False:
        for ring, label, crowd in zip(corners, columns["labels"], columns["crowd"], strict=True):
            color, width = ((*INK, 150), line + 2) if rim else (color_of(label), line)
            if not crowd:
                pen.line(ring[[0, 1, 2, 3, 0, 1]].ravel().tolist(), color, width, "curve")
                continue
            for start, end in zip(ring, np.roll(ring, -1, 0), strict=True):
                dashes = min(int(np.hypot(*(end - start)) / (7 * line)) + 1, 200)
                for dash in np.linspace(start, end, 2 * dashes).reshape(-1, 4):
                    pen.line(dash.tolist(), color, width)


def _keypoints(
    pen: ImageDraw.ImageDraw, points: np.ndarray, pairs: Sequence[tuple[int, int]], line: int
) -> None:
    """Left points are blue and right ones orange. A hidden point is hollow."""
    given = points[:, 2] > 0
    if not given.any():
        return
    colors: dict[int, Color] = {}
    for left, right in pairs:
        colors[left], colors[right] = LEFT, RIGHT
    if len(points) == 17 and set(map(frozenset, pairs)) == set(map(frozenset, PERSON_PAIRS)):
        colors = {place: LEFT if place % 2 else RIGHT for place in range(1, 17)}
        for a, b in PERSON_BONES:
            if given[a] and given[b]:
                color = colors[a] if colors[a] == colors[b] else WHITE
                pen.line(points[[a, b], :2].ravel().tolist(), color, max(2, line - 1))
    # Dots shrink with their object, or a face would be one blot.
    spacing = np.ptp(points[given, :2], axis=0).max() / given.sum() if given.sum() > 1 else np.inf
    radius = float(np.clip(spacing / 2.6, 1.5, 2 * line))
    for place in np.flatnonzero(given).tolist():
        x, y, visibility = points[place].tolist()
        color = colors.get(place, WHITE)
        if visibility >= 2:
            pen.circle((x, y), radius + 1, color, INK)
        else:
            pen.circle((x, y), radius + 1, INK, color, 2)


def _own_points(
    pen: ImageDraw.ImageDraw, column: np.ndarray, scale: np.ndarray, labels: np.ndarray, line: int
) -> None:
    """Diamonds in their object's colour. A hidden point is hollow."""
    for points, label in zip(column.tolist(), labels, strict=True):
        for x, y, *rest in points:
            visibility = rest[0] if rest else 2
            if np.isfinite(x + y) and visibility > 0:
                fill, rim = (color_of(label), INK) if visibility >= 2 else (INK, color_of(label))
                circle = x * scale[0], y * scale[1], 2 * line + 2
                pen.regular_polygon(circle, 4, 45, fill, rim, 2)


def _names(
    image: Image.Image,
    corners: np.ndarray,
    sample: Sample,
    classes: Sequence[str] | None,
    size: int,
) -> None:
    """Larger objects first. A name that would cover another, or dwarf its object, is left out."""
    pen, columns = ImageDraw.Draw(image), sample.objects.columns
    taken, x = np.zeros((image.height, image.width), bool), 0
    if sample.image_labels is not None:
        for label in sample.image_labels:
            x += tag(pen, x, 0, name_of(label, classes), WHITE, size) + 2
    taken[: size + 3, :x] = True
    sides = np.ptp(corners, axis=1).max(1, initial=0)
    written: Counter[str] = Counter()
    for row in np.argsort(-sides, kind="stable"):
        if sides[row] < 1.5 * size:
            break
        text = _caption(columns, row, classes)
        if written[text] == MOST_ALIKE:
            continue
        width, height = tag_size(text, size)
        ring = corners[row]
        left, top = ring[np.argmin(ring[:, 1] + 0.2 * ring[:, 0])]
        x = int(np.clip(left - 1, 0, max(image.width - width, 0)))
        for y in int(top) - height, int(top):
            y = min(y, image.height - height)
            if y >= 0 and not taken[y : y + height, x : x + width].any():
                tag(pen, x, y, text, color_of(columns["labels"][row]), size)
                taken[y : y + height, x : x + width] = True
                written[text] += 1
                break


def _caption(columns: dict[str, np.ndarray], row: int, classes: Sequence[str] | None) -> str:
    words = [name_of(columns["labels"][row], classes)]
    if columns["crowd"][row]:
        words.append("crowd")
    if "track_ids" in columns:
        words.append(_track(columns["track_ids"][row].item()))
    if "scores" in columns:
        words.append(f"{columns['scores'][row]:.2f}")
    if columns["weights"][row] != 1:
        words.append(f"x{columns['weights'][row]:.2f}")
    return " ".join(filter(None, words))


def _track(id: int | str) -> str:
    """After mixing, 2:7 is track 7 of the third image."""
    if isinstance(id, str):
        return in_ascii(f"#{id[-12:]}") if id else ""
    source, own = divmod(id, Identities.STRIDE)
    if id < 0:
        return ""
    return f"#{source}:{own}" if source else f"#{own}"
