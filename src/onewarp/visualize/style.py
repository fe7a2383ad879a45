"""Colours and text."""

import colorsys
import functools
import unicodedata
from collections.abc import Sequence

import numpy as np
from PIL import ImageDraw, ImageFont

Color = tuple[int, ...]

INK, PAPER, WHITE = (22, 24, 30), (30, 32, 40), (255, 255, 255)
# All are light, so that dark text on them and a dark rim around them can be read.
_FIRST = [(255, 92, 92), (64, 208, 255), (255, 214, 51), (112, 245, 120), (255, 128, 238),
          (255, 158, 61), (167, 148, 255), (60, 240, 208), (208, 245, 70), (255, 178, 190),
          (122, 168, 255), (226, 196, 150), (240, 240, 240)]  # fmt: skip
_OTHERS = [colorsys.hsv_to_rgb(n * 0.381966 % 1, 0.35 + n % 4 * 0.13, 255) for n in range(238)]
PALETTE = np.array(_FIRST + _OTHERS).astype(np.uint8)


def color_of(label: int) -> Color:
    return tuple(PALETTE[label % len(PALETTE)].tolist())


def name_of(label: int, classes: Sequence[str] | None) -> str:
    """The class's name, or its number if the font has no letters for the name."""
    name = in_ascii(str(classes[label])) if classes and 0 <= label < len(classes) else ""
    return name[:24] if name.strip("? ") else str(label)


def in_ascii(text: str) -> str:
    """Pillow's own font, the only one on every machine, has little more than ASCII."""
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return "".join(c if " " <= c <= "~" else "?" for c in letters)


@functools.cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def tag_size(text: str, size: int) -> tuple[int, int]:
    """Width and height."""
    return round(font(size).getlength(text)) + 6, size + 3


def tag(pen: ImageDraw.ImageDraw, x: int, y: int, text: str, color: Color, size: int) -> int:
    """Write dark text on a patch of colour, and return the patch's width."""
    width, height = tag_size(text, size)
    pen.rectangle((x, y, x + width - 1, y + height - 1), color)
    pen.text((x + 3, y), text, INK, font(size))
    return width
