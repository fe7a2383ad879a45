"""What the values and colours of a class map mean, and reading a map by that."""

import contextlib
import functools
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..codecs import stored_values
from ..codecs.pillow import opened
from ..errors import DataError
from ..io.folders import IMAGE_SUFFIXES, Folder
from ..io.sources import ByteSource, fetch
from ..io.text import read_text
from ..picture import Encoded

VOID = 255
COLOR = 2**24  # added to a packed colour, to tell it from a grey level
MAX_BYTES = 2**20
LOSSY = (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".avif")
_UNLABELED = ("void", "ignore", "unlabeled", "unlabelled", "undefined", "__ignore__")


@dataclass(frozen=True, eq=False)
class Legend:
    """`values` go from a level or a colour to a place in `classes`. Without any, levels stay."""

    classes: Sequence[str] = ()
    values: Mapping[int, int] = field(default_factory=dict)
    source: str = "its list of classes"
    binary: bool = False  # 0 and 255, perhaps with soft edges
    indexed: bool = False  # whether a palette's indices and grey levels always stay as they are
    fill: int = VOID
    order: Sequence[int] = ()  # a new number for each class

    def __call__(self, source: ByteSource) -> np.ndarray:
        labels = self._labels(source)
        if not self.order:
            return labels
        known = (labels >= 0) & (labels < len(self.order))
        return np.where(known, np.take(self.order, labels, mode="clip"), self.fill)

    def relabeled(self, labels: Sequence[int]) -> "Legend":
        """Class `n` becomes `labels[n]`, and -1 leaves its pixels unlabelled."""
        places = self.order or range(len(self.classes))
        fill = -1 if max(labels, default=0) >= VOID else self.fill
        order = [-1 if place == self.fill else labels[place] for place in places]
        return replace(self, order=[fill if label < 0 else label for label in order], fill=fill)

    def _labels(self, source: ByteSource) -> np.ndarray:
        (levels, palette), path = read_levels(source), source.name
        if self.indexed and levels.max() < COLOR:
            return levels
        if self.binary:
            return _two_classes(levels if palette is None else palette[levels], path)
        used, places = distinct(levels)
        keys = used.tolist()
        if palette is not None and all(key in self.values for key in palette[used].tolist()):
            keys = palette[used].tolist()
        elif keys[-1] < COLOR and (palette is not None or not self._renumbers(keys)):
            return levels
        if unknown := [key for key in keys if key not in self.values and key != VOID]:
            raise DataError(
                f"{path} has the value {_spelled(unknown[0])}, which {self.source} does not name; "
                "list every class in a labelmap.txt, as name:R,G,B"
            )
        return np.array([self.values.get(key, self.fill) for key in keys], np.int32)[places]

    def _renumbers(self, levels: list[int]) -> bool:
        """A list of colours also serves grey maps, whose levels are then places in it."""
        if all(key < COLOR for key in self.values):
            return bool(self.values)
        return all(level in self.values for level in levels)


def legend_of(entries: Iterable[tuple[str, Any]], source: str) -> Legend:
    """From names with a level or (R, G, B). What no class claims of black is the background."""
    pairs = [(str(name).strip(), key_of(value)) for name, value in entries]
    if all(key for _, key in pairs) and {key for _, key in pairs} != {*range(1, len(pairs) + 1)}:
        pairs.insert(0, ("background", 0))
    elif all(key < COLOR for _, key in pairs):
        pairs = sorted({0: ("background", 0), **{p[1]: p for p in pairs}}.values(), key=_level)
    classes = list(dict.fromkeys(n for n, key in pairs if not (key and n.lower() in _UNLABELED)))
    fill = VOID if len(classes) <= VOID else -1
    labels = {name: label for label, name in enumerate(classes)}
    return Legend(classes, {key: labels.get(n, fill) for n, key in pairs}, source, fill=fill)


def find_legend(*folders: Folder) -> Legend | None:
    """The first file in these folders that gives classes their colours or levels."""
    for folder in folders:
        for path in folder.paths(".txt", ".json", ".csv")[:16]:
            with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
                entries = list(_entries(read_text(path, MAX_BYTES).strip()))
                if _is_legend(entries, path):
                    return legend_of(entries, path)
    return None


def _is_legend(entries: list[tuple[str, Any]], path: str) -> bool:
    """Many files are names with one number each, so such a list must also be called one."""
    names, keys = {name for name, _ in entries}, {key_of(value) for _, value in entries}
    if not entries or 2 * min(len(names), len(keys)) <= len(entries):
        return False
    if any(str(name).lower().endswith(IMAGE_SUFFIXES) for name in names):
        return False
    called = re.search("class|label|colou?r|categor|map|legend", os.path.basename(path).lower())
    return max(keys) >= COLOR or bool(called)


@functools.cache
def voc_colors() -> dict[int, int]:
    """VOC's palette, which LabelMe and CVAT use too: a number's bits are dealt to R, G and B."""
    bits = np.arange(256)[:, None] >> np.arange(9) & 1
    colors = (bits.reshape(256, 3, 3) << np.array([7, 6, 5])[:, None]).sum(1)
    return {key_of(color): number for number, color in enumerate(colors.tolist())}


def key_of(value: Any) -> int:
    """One number for a level, (R, G, B) or "#rrggbb". A grey is its level."""
    if isinstance(value, str) and value.startswith("#"):
        value = list(bytes.fromhex(value[1:]))
    if not isinstance(value, Sequence) or isinstance(value, str):
        return int(value)
    red, green, blue = bytes(map(int, value[:3]))
    return red if red == green == blue else COLOR + red + (green << 8) + (blue << 16)


def read_levels(source: ByteSource) -> tuple[np.ndarray, np.ndarray | None]:
    """Each pixel as `key_of` has it, or its index; and then the same for each index."""
    values, path = stored_values(Encoded(source)), source.name
    if values.dtype.kind == "f" and not (values % 1 == 0).all():
        raise DataError(f"{path} has fractions, and a class map has whole numbers")
    if values.shape[2] > 2:
        return _keys(values), None
    palette = None
    if path.lower().endswith((".png", ".gif", ".bmp")):
        with opened(fetch(source), path) as image:
            if image.mode == "P":
                colors = np.array(image.getpalette() or [0], np.uint8)
                palette = _keys(np.resize(colors, (256, 3)))
    return values[..., 0].astype(np.int32), palette


def distinct(levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique` with its inverse, but sorting only one pixel of each run."""
    flat = levels.ravel()
    starts = np.flatnonzero(np.concatenate([[True], flat[1:] != flat[:-1]]))
    used, places = np.unique(flat[starts], return_inverse=True)
    return used, np.repeat(places, np.diff(starts, append=len(flat))).reshape(levels.shape)


def is_two_toned(levels: np.ndarray, path: str) -> bool:
    """Black and white, apart from the rare greys that JPEG or a soft brush leaves."""
    between = levels[(levels != 0) & (levels != 255)]
    if not len(between):
        return True
    if between.max() > 255 or between.min() < 0:
        return False
    soft = between.max() >= 128 and len(np.unique(between)) > 8
    middling = np.count_nonzero((between > 24) & (between < 231))
    return bool((soft or path.lower().endswith(LOSSY)) and middling < 0.1 * levels.size)


def _two_classes(levels: np.ndarray, path: str) -> np.ndarray:
    if not is_two_toned(levels, path):
        raise DataError(
            f"{path} is not black and white, as the maps that were sampled are; list every class "
            "in a labelmap.txt, as name:R,G,B"
        )
    return (levels >= 128).astype(np.int32)


def _keys(colors: np.ndarray) -> np.ndarray:
    red, green, blue = (colors[..., n].astype(np.int32) for n in range(3))
    grey = (red == green) & (green == blue)
    return np.where(grey, red, COLOR + red + (green << 8) + (blue << 16))


def _spelled(key: int) -> str:
    return str(key) if key < COLOR else ",".join(map(str, (key - COLOR).to_bytes(3, "little")))


def _level(pair: tuple[str, int]) -> int:
    return pair[1]


def _entries(text: str) -> Iterator[tuple[str, Any]]:
    """Raises unless the whole text is a legend."""
    if text.startswith(("{", "[")):
        found = json.loads(text)
        if isinstance(found, dict):
            found = next(
                (found[key] for key in ("colors", "classes", "labels") if key in found), found
            )
        if isinstance(found, list):
            yield from (
                (each.get("name") or each["title"], each["color"]) for each in map(dict, found)
            )
        elif all(key.isdecimal() for key in dict(found)):
            yield from ((name, level) for level, name in found.items())
        else:
            yield from found.items()
        return
    for line in text.splitlines():
        line = line[:1000].replace('"', "").strip(" \t,;")
        if re.search(r"(^|[\s,;:])\d+($|[\s,;:])", line) and not line.startswith("#"):
            yield _entry(line)


def _entry(line: str) -> tuple[str, Any]:
    """`kite:40,90,220::`, `kite,40,90,220`, `40 90 220 kite`, `1, kite` or `kite,1`."""
    name, gap = r"(?P<name>[^\W\d].*?)", r"[\s,;:]++"
    for value in (rf"(?P<value>\d{{1,3}}(?:{gap}\d{{1,3}}){{2}})", r"(?P<value>\d{1,5})"):
        for pattern in (rf"(?:\d++{gap})?{name}{gap}{value}(?:[,;:\t].*)?", f"{value}{gap}{name}"):
            if found := re.fullmatch(pattern, line):
                parts = re.findall(r"\d+", found["value"])
                return found["name"], parts if len(parts) == 3 else parts[0]
    raise ValueError(line)
