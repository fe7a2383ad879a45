"""Many samples on one picture."""

import io
import math
from collections.abc import Iterable, Sequence
from typing import Any

from PIL import Image, ImageDraw

from ..sample.group import Group, Item, samples_of
from .style import PAPER, color_of, font, in_ascii, name_of, tag, tag_size

GAP, TEXT, LINE = 8, 13, 20
GRAY = (206, 210, 220)


def contact_sheet(
    samples: Iterable[Item],
    classes: Sequence[str] | None = None,
    *,
    captions: Sequence[str] | None = None,
    columns: int | None = None,
    cell: int = 384,
) -> Image.Image:
    """A grid of samples, each fitted to `cell` pixels, over a key to their classes' colours."""
    tiles, labels = [], set()
    for item in samples:
        tiles.append(item.draw(classes, cell))
        for sample in samples_of(item):
            labels.update(sample.objects.columns["labels"].tolist())
        if isinstance(item, Group) and item.members:  # a row of its own
            columns = columns or 1
    return arrange(tiles, captions, columns, {label: name_of(label, classes) for label in labels})


def draw_group(group: Group, classes: Sequence[str] | None, size: Any) -> Image.Image:
    """Its samples side by side, each over its name."""
    tiles = [member.draw(classes, size or 384) for member in group.members.values()]
    nested = len(samples_of(group)) > len(tiles)
    return arrange(tiles, list(group.members), 1 if nested else 8)


def arrange(
    tiles: Sequence[Image.Image],
    captions: Sequence[str] | None = None,
    columns: int | None = None,
    key: dict[int, str] | None = None,
) -> Image.Image:
    """Lay out pictures that are already drawn. `key` names the labels that they show."""
    if not tiles:
        raise ValueError("a contact sheet needs at least one sample")
    columns = min(columns or max(math.ceil(math.sqrt(len(tiles))), 3), len(tiles))
    pitch = max(tile.width for tile in tiles) + GAP
    width, y, places = columns * pitch + GAP, GAP, []
    for start in range(0, len(tiles), columns):
        row = tiles[start : start + columns]
        y += max(tile.height for tile in row)
        places += [(GAP + n * pitch, y) for n in range(len(row))]
        y += GAP + LINE if captions else GAP
    x, entries = GAP, []
    for label, name in sorted((key or {}).items()):
        length = tag_size(name, TEXT)[0]
        if x > GAP and x + length > width - GAP:
            x, y = GAP, y + LINE
        entries.append((x, y, name, color_of(label)))
        x += length + 4

    sheet = Image.new("RGB", (width, y + LINE + 4 if entries else y), PAPER)
    pen = ImageDraw.Draw(sheet)
    for tile, (x, y) in zip(tiles, places, strict=True):
        sheet.paste(tile, (x, y - tile.height))
    for caption, (x, y) in zip(captions or (), places, strict=False):
        pen.text((x, y + 3), _shortened(in_ascii(caption), pitch - GAP), GRAY, font(TEXT))
    for entry in entries:
        tag(pen, *entry, TEXT)
    return sheet


def png(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=3)
    return file.getvalue()


def _shortened(text: str, width: int) -> str:
    """Cut the middle, since both ends of a file's name tell it from others."""
    short, kept = text, min(len(text), width) // 2
    while kept > 1 and font(TEXT).getlength(short) > width:
        kept -= 1
        short = f"{text[:kept]}...{text[-kept:]}"
    return short
