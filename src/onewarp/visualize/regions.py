"""Labels that cover pixels: masks, and the semantic, panoptic and depth maps."""

import numpy as np
from PIL import Image, ImageDraw

from ..geometry.raster import rasterize
from ..geometry.size import Size, scaled
from ..sample import Sample
from .pixels import resized, stretched
from .style import INK, PALETTE, PAPER, WHITE, tag

TINT, EDGE = 52, 255  # opacities
DEPTH_COLORS = np.array([(253, 231, 37), (53, 183, 121), (49, 104, 142), (68, 1, 84)])  # near first


def region_layer(sample: Sample, size: Size, edge: int) -> tuple[Image.Image | None, str | None]:
    """The masks as an RGBA layer. Without masks, a map of classes or ids, and its name."""
    objects = sample.objects
    shapes = objects.shapes()
    if len(shapes.points):
        points = shapes.points * np.divide(size[::-1], sample.size[::-1], dtype=np.float32)
        ids = rasterize(shapes._replace(points=points), size, ids=True)
        colors = PALETTE[np.append(0, objects.columns["labels"]) % len(PALETTE)][ids]
        crowd = np.append(False, objects.columns["crowd"])[ids]
        stripes = np.add(*np.ogrid[: size[0], : size[1]]) // (2 * edge) % 3 == 0
        opacity = np.where(crowd, stripes * 3 * TINT, TINT)
        return _layer(ids, colors, opacity, ids > 0, edge), None
    for name in "panoptic", "semantic":
        if name in sample.maps:
            ids, colors, known = _id_map(sample, name, size)
            return _layer(ids, colors, 2 * TINT, known, edge), name
    return None, None


def with_insets(image: Image.Image, sample: Sample, shown: str | None, text: int) -> Image.Image:
    """The other maps, small, in a strip below the image."""
    names = [name for name in sample.maps if name != shown]
    if not names:
        return image
    size = scaled((image.height, image.width), 1 / max(3, len(names)))
    whole = Image.new("RGB", (image.width, image.height + size[0]), PAPER)
    whole.paste(image)
    for place, name in enumerate(names):
        corner = place * size[1], image.height
        whole.paste(Image.fromarray(_inset(sample, name, size).astype(np.uint8)), corner)
        tag(ImageDraw.Draw(whole), *corner, name.removesuffix("_channels"), WHITE, text)
    return whole


def _inset(sample: Sample, name: str, size: Size) -> np.ndarray:
    if name in ("semantic", "panoptic"):
        _, colors, known = _id_map(sample, name, size)
        return np.where(known[..., None], colors, INK)
    values = resized(sample.maps[name].picture, size, nearest=name == "depth").astype(np.float32)
    if name == "extra_channels":
        return 255 * stretched(values[..., :3] if values.shape[2] >= 3 else values[..., [0, 0, 0]])
    known = np.isfinite(values[..., :1]) & (values[..., :1] != sample.maps[name].fill)
    share = stretched(np.where(known, values[..., :1], np.nan))[..., 0]
    stops = np.linspace(0, 1, len(DEPTH_COLORS))
    return np.where(known, np.dstack([np.interp(share, stops, c) for c in DEPTH_COLORS.T]), INK)


def _id_map(sample: Sample, name: str, size: Size) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ids, their colours, and where there is one. A segment has its object's colour."""
    ids = resized(sample.maps[name].picture, size, nearest=True)[..., 0].astype(np.int64)
    labels, columns = ids.copy(), sample.objects.columns
    if name == "panoptic" and "segment_ids" in columns:
        for segment, label in zip(columns["segment_ids"], columns["labels"], strict=True):
            labels[ids == segment] = label
    return ids, PALETTE[labels % len(PALETTE)], ids != sample.maps[name].fill


def _layer(
    ids: np.ndarray, colors: np.ndarray, opacity: np.ndarray | int, known: np.ndarray, edge: int
) -> Image.Image:
    """Regions tinted, with a solid band `edge` wide inside each one's border."""
    rim, (height, width) = np.pad(ids, edge, "edge"), ids.shape
    border = np.zeros(ids.shape, bool)
    for y, x in (0, edge), (2 * edge, edge), (edge, 0), (edge, 2 * edge):
        border |= rim[y : y + height, x : x + width] != ids
    alpha = np.where(border, EDGE, opacity) * known
    return Image.fromarray(np.dstack([colors, alpha.astype(np.uint8)]))
