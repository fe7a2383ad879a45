"""The shapes that labelling tools draw, and the objects that groups of them make."""

import base64
import dataclasses
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..codecs import measured, stored_values
from ..io.sources import Memory
from ..picture import Encoded
from . import figures
from .builder import Builder
from .text import typed

# An object has one shape of each part, but any number of polygons.
PARTS = {
    "box": "box",
    "corners": "box",
    "polygons": "outline",
    "mask": "outline",
    "points": "points",
    "keypoints": "points",
}
# Attributes that say what an object is, and the keyword of `Builder.object` that each is.
MEANINGS = {
    "score": "score",
    "confidence": "score",
    "crowd": "crowd",
    "iscrowd": "crowd",
    "is_crowd": "crowd",
    "track_id": "track",
}


@dataclasses.dataclass(slots=True)
class Region:
    number: int  # its place in the file, for messages
    label: str | None
    shape: dict[str, Any]  # keywords of `Builder.object`
    attributes: dict[str, Any]
    group: int | str | None = None


def add_regions(out: Builder, regions: Iterable[Region]) -> None:
    """Add the regions of one image. In a group, those of one label unite into one object, and
    single points of other labels are the keypoints of its largest."""
    objects, points = [], []
    groups: dict[int | str, dict[str | None, Region]] = {}
    for region in regions:
        if region.group is None:
            objects.append(region)
        elif _is_point(region):
            points.append(region)
        else:
            members = groups.setdefault(region.group, {})
            if not (region.label in members and _unite(members[region.label], region)):
                objects.append(region)
                members.setdefault(region.label, region)
    owners = {group: max(members.values(), key=_area) for group, members in groups.items()}
    for point in points:
        if point.group not in owners or not _attach(owners[point.group], point):
            objects.append(point)
    for region in objects:
        with out.at(region.number):
            if not MEANINGS.keys().isdisjoint(region.attributes):
                region.shape = _meanings(region.attributes) | region.shape
            out.object(region.label, attributes=region.attributes, **region.shape)


def decode_mask(text: str) -> np.ndarray:
    """A PNG in base 64, or in a `data:` address, as booleans."""
    try:
        content = base64.b64decode(text.rpartition(",")[2])
        return stored_values(measured(Encoded(Memory(content))))[..., -1] > 0
    except ValueError:
        raise ValueError("its mask is not a picture in base 64") from None


def _is_point(region: Region) -> bool:
    return len(region.shape.get("points", ())) == 2


def _unite(whole: Region, part: Region) -> bool:
    mine, theirs = ({PARTS[key] for key in each.shape if key in PARTS} for each in (whole, part))
    if "polygons" in whole.shape and "polygons" in part.shape:
        whole.shape["polygons"] += part.shape["polygons"]
    elif mine and theirs and mine.isdisjoint(theirs):
        whole.shape = part.shape | whole.shape
    else:
        return False
    whole.attributes = part.attributes | whole.attributes
    return True


def _attach(owner: Region, point: Region) -> bool:
    if not point.label or point.label in owner.shape.get("keypoints", ()):
        return False
    hidden = point.attributes.get("occluded") or point.attributes.get("difficult")
    owner.shape.setdefault("keypoints", {})[point.label] = *point.shape["points"], 2 - bool(hidden)
    return True


def _area(region: Region) -> float:
    shape = region.shape
    if "mask" in shape:
        return shape["mask"].size
    corners = shape.get("box") or shape.get("corners") or shape.get("polygons", [(0, 0)])[0]
    left, top, right, bottom = figures.around(corners)
    return (right - left) * (bottom - top)


def _meanings(attributes: dict[str, Any]) -> dict[str, Any]:
    """Take out those that have a meaning, unless they are words such as "high"."""
    found = {}
    for name in attributes.keys() & MEANINGS.keys():
        value = attributes[name]
        value = typed(value) if isinstance(value, str) else value
        if isinstance(value, int | float):
            found[MEANINGS[name]] = value
            del attributes[name]
    return found
