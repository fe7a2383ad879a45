"""Pascal VOC and its relatives: an XML file an image, with or without segmentation masks."""

import dataclasses
import math
import os
import re
from typing import Any

from ...errors import DataError
from ...io.folders import stem_of
from ..builder import Builder
from ..columns import Texts
from ..documents import read_xml
from ..draft import Draft
from ..layout import Part
from ..legends import COLOR, Legend, find_legend, voc_colors
from ..numerals import number
from ..parsing import parsed_by
from ..request import Request
from ..shapes import MapFiles, Painted
from ..text import typed

SIDES = ("xmin", "ymin", "xmax", "ymax")
TURNED = ("cx", "cy", "w", "h")
CORNERS = [
    f"{axis}_{corner}"
    for corner in ("left_top", "right_top", "right_bottom", "left_bottom")
    for axis in "xy"
]


def parse(path: str, out: Builder, one_based: bool = True) -> None:
    """VOC counts pixels from 1 and includes both ends; `one_based=False` takes boxes as written."""
    root = read_xml(path)
    if root.tag != "annotation":
        raise DataError(f"{path} is not a VOC file, whose outer element is <annotation>")
    name, size, objects = "", None, []
    for element in root:
        if element.tag == "object":
            objects.append(element)
        elif element.tag == "filename":
            name = (element.text or "").strip().replace("\\", "/").rpartition("/")[2]
        elif element.tag == "size":
            sides = _texts(element)
            size = number(sides.get("height")), number(sides.get("width"))
        elif element.tag == "outputs":  # Colabeler's
            objects += element.iterfind("object/item")
    out.image(name, size)
    for place, element in enumerate(objects, 1):
        with out.at(place):
            _add_object({child.tag: child for child in element}, out, one_based)


def _add_object(fields: dict[str, Any], out: Builder, one_based: bool) -> None:
    attributes: dict[str, Any] = {key: _flag(fields.get(key)) for key in ("difficult", "truncated")}
    shape: dict[str, Any] = {}
    if "attributes" in fields:  # CVAT's
        given = {
            each.findtext("name"): typed(each.findtext("value")) for each in fields["attributes"]
        }
        if turn := given.pop("rotation", None):
            shape["angle"] = math.radians(float(turn))
        shape["track"] = given.pop("track_id", None)
        attributes = {str(name): value for name, value in given.items()} | attributes
    if "robndbox" in fields:
        shape |= _rotated(_texts(fields["robndbox"]))
    elif "bndbox" in fields:
        shape |= _box(_texts(fields["bndbox"]), one_based)
    for key in ("polygon", "segment_polygons", "points"):
        if key in fields:
            shape["polygons"] = _rings(fields[key])
    for key in ("score", "confidence"):
        if key in fields:
            shape["score"] = number(fields[key].text)
    name = fields["name"].text if "name" in fields else None
    if "deleted" not in fields or not _flag(fields["deleted"]):  # MIT's LabelMe keeps them
        out.object(name, attributes=attributes, **shape)


def _box(sides: dict[str, Any], one_based: bool) -> dict[str, Any]:
    if "xmin" not in sides and "x1" in sides:
        return {"corners": _numbered_points(sides)}
    if typed(sides.get("angle") or sides.get("rotation")):
        raise ValueError("its <bndbox> is turned, in no known unit; write it as a <robndbox>")
    box = [number(sides.get(side)) for side in SIDES]
    return {"box": box, "box_format": "voc" if one_based else "xyxy"}


def _rotated(sides: dict[str, Any]) -> dict[str, Any]:
    """roLabelImg's centre, sides and clockwise radians, or four corners."""
    if "cx" in sides:
        box = [number(sides[side]) for side in TURNED]
        return {"box": box, "box_format": "cxcywh", "angle": number(sides["angle"])}
    if CORNERS[0] in sides:
        return {"corners": [number(sides[side]) for side in CORNERS]}
    return {"corners": _numbered_points(sides)}


def _rings(element: Any) -> list[list[float]]:
    """Points as <pt><x/><y/></pt>, as <x1/><y1/>..., or as <point>x,y</point>."""
    if inner := element.findall("polygon"):
        return [ring for each in inner for ring in _rings(each)]
    if points := [point for point in element if len(point)]:
        return [[number(point.findtext(axis)) for point in points for axis in "xy"]]
    if points := element.findall("point"):
        return [[float(value) for point in points for value in point.text.split(",")]]
    return [ring] if (ring := _numbered_points(_texts(element))) else []


def _numbered_points(texts: dict[str, Any]) -> list[float]:
    places = sorted(int(key[1:]) for key in texts if re.fullmatch(r"x[0-9]{1,6}", key))
    return [number(texts[f"{axis}{place}"]) for place in places for axis in "xy"]


def _texts(element: Any) -> dict[str, Any]:
    return {child.tag: child.text for child in element}


def _flag(element: Any) -> bool:
    if element is None or element.text == "0":
        return False
    return number(element.text) > 0 or (element.text or "").strip().lower() in ("true", "yes")


def add_maps(draft: Draft, parts: list[Part], images: list[str], request: Request) -> None:
    """`parts` has the part of each image."""
    for name in ("difficult", "truncated"):
        draft.columns.setdefault(name, draft.columns["crowd"])  # when there is no object at all
    if not request.masks:
        return
    if semantic := _maps("semantic", "SegmentationClass", parts, images, request):
        # Numbers stay as they are; only maps in colours need the list.
        listed = find_legend(parts[0].root)
        colors = listed.values if listed and max(listed.values) >= COLOR else voc_colors()
        legend = Legend(
            values=colors, source=listed.source if listed else "VOC's palette", indexed=True
        )
        draft.maps["semantic"] = dataclasses.replace(semantic, legend=legend)
    if instances := _maps("panoptic", "SegmentationObject", parts, images, request):
        draft.shapes, draft.keys = Painted(instances), draft.ids  # type: ignore[assignment]


def _maps(
    kind: str, name: str, parts: list[Part], images: list[str], request: Request
) -> MapFiles | None:
    folders = {part: part.root.child(name) for part in set(parts)}
    paths = [
        (folder := folders[part]) and folder.image(stem_of(os.path.basename(image)) + ".png")
        for part, image in zip(parts, images, strict=True)
    ]
    if not any(paths):
        return None
    return MapFiles(kind, Texts.pack(path or "" for path in paths), request.rescale)


FORMAT = parsed_by(
    parse,
    suffix=".xml",
    recognize=re.compile(r"<annotation[\s>]").search,
    per_image=True,
    complete=add_maps,
)
