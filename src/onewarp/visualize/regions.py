"""Labels that cover pixels: masks and maps. Bands past the third are shown as maps are."""

import numpy as np
from PIL import Image, ImageDraw

from ..geometry.raster import rasterize
from ..geometry.size import Size, scaled
from ..sample import Sample
from .pixels import as_levels, bands, resized, stretched
from .style import INK, PALETTE, PAPER, WHITE, in_ascii, tag

TINT, EDGE = 52, 255  # opacities
RAMP = np.array([(253, 231, 37), (53, 183, 121), (49, 104, 142), (68, 1, 84)])  # least first
MOST_BANDS = 3  # insets of further bands
MOST_IDS = 1024  # a map of whole numbers with more values holds measurements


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
    """The other maps and bands, small, in a strip below the image."""
    names, triples = [name for name in sample.maps if name != shown], _other_bands(sample)
    if not names and not triples:
        return image
    size = scaled((image.height, image.width), 1 / max(3, len(names) + len(triples)))
    insets = {name.removesuffix("_channels"): _inset(sample, name, size) for name in names}
    if triples:
        values = bands(sample, size)
        for triple in triples:
            title = f"band {triple[0] + 1}" + (f"-{triple[-1] + 1}" if len(triple) > 1 else "")
            insets[title] = as_levels(values[..., triple])
    whole = Image.new("RGB", (image.width, image.height + size[0]), PAPER)
    whole.paste(image)
    for place, (title, inset) in enumerate(insets.items()):
        corner = place * size[1], image.height
        whole.paste(Image.fromarray(inset.astype(np.uint8)), corner)
        tag(ImageDraw.Draw(whole), *corner, in_ascii(title)[:24], WHITE, text)
    return whole


def _other_bands(sample: Sample) -> list[range]:
    """Those that the picture itself does not show, in threes, and the rest one by one."""
    count = sample.picture.channels
    first = 3 if count >= 3 else 1
    whole = count - (count - first) % 3
    triples = [range(n, n + 3) for n in range(first, whole, 3)]
    triples += [range(n, n + 1) for n in range(whole, count)]
    if len(triples) <= MOST_BANDS:
        return triples
    return [triples[n] for n in np.linspace(0, len(triples) - 1, MOST_BANDS).astype(int)]


def _inset(sample: Sample, name: str, size: Size) -> np.ndarray:
    map = sample.maps[name]
    values = resized(map.picture, size, nearest=map.interpolation == "nearest")
    whole = values.dtype.kind != "f" and map.interpolation == "nearest" and values.shape[2] == 1
    counted = whole and name != "depth" and len(np.unique(values)) <= MOST_IDS
    if name in ("semantic", "panoptic") or counted:
        _, colors, known = _id_map(sample, name, size)
        return np.where(known[..., None], colors, INK)
    values = values.astype(np.float32)
    if values.shape[2] == 2:  # such as a flow: x is red, and y green
        return as_levels(np.dstack([stretched(values), np.full(size, 0.5)]))
    if name == "extra_channels" or values.shape[2] > 2:
        return as_levels(stretched(values[..., :3]))
    known = np.isfinite(values) & (values != map.fill)
    share = np.nan_to_num(stretched(np.where(known, values, np.nan))[..., 0])
    stops = np.linspace(0, 1, len(RAMP))
    return np.where(known, np.dstack([np.interp(share, stops, c) for c in RAMP.T]), INK)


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
