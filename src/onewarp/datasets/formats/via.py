"""VGG Image Annotator 1 and 2: a project, or its export as JSON or CSV."""

import csv
import io
import re
from typing import Any

from ...errors import DataError, nearest
from ...io.text import read_text
from ..builder import Builder
from ..documents import decode_json, read_json
from ..parsing import parsed_by
from ..regions import Region, add_regions
from ..text import MAX_LIST_BYTES

# VIA has no classes, only attributes. These are the names that people give the one that is.
CLASS_NAMES = (
    r"(class|label|categor(y|ie))(e?s|_?name)?",
    r"(object|name|type)s?|object_?(name|type|class)",
)
UNNAMED = "object"


def parse(path: str, out: Builder, class_attribute: str | None = None) -> None:
    """`class_attribute` is the attribute of a region that names its class."""
    entries = _from_csv(path) if path.lower().endswith(".csv") else _from_json(path)
    for entry in entries:
        regions = entry.get("regions") or []
        entry["regions"] = list(regions.values()) if isinstance(regions, dict) else regions
    key = _class_attribute(entries, class_attribute, path)
    for entry in entries:
        out.image(entry["filename"], meta=_attributes(entry.get("file_attributes")))
        regions = []
        for number, region in enumerate(entry["regions"], 1):
            with out.at(number):
                attributes = _attributes(region.get("region_attributes"))
                label = UNNAMED if key is None else attributes.pop(key, None)
                shape = _figure(region["shape_attributes"])
                regions.append(Region(number, label, shape, attributes))
        add_regions(out, regions)


def _from_json(path: str) -> list[dict[str, Any]]:
    document = read_json(path)
    if isinstance(document, list):
        return document
    return list(document.get("_via_img_metadata", document).values())


def _from_csv(path: str) -> list[dict[str, Any]]:
    """A row a region, with JSON in its cells."""
    entries: dict[str, dict[str, Any]] = {}
    text = read_text(path, MAX_LIST_BYTES).strip().removeprefix("#")
    try:
        rows = list(csv.DictReader(io.StringIO(text), delimiter=text[len("filename")]))
    except csv.Error as error:
        raise DataError(f"{path} cannot be read as CSV ({error}); export it as JSON") from None
    for row in filter(lambda row: row["filename"], rows):
        shape, attributes, whole = (
            decode_json((row[key] or "{}").encode(), path)
            for key in ("region_shape_attributes", "region_attributes", "file_attributes")
        )
        entry = {"filename": row["filename"], "file_attributes": whole, "regions": []}
        regions = entries.setdefault(row["filename"], entry)["regions"]
        if shape:
            regions.append({"shape_attributes": shape, "region_attributes": attributes})
    return list(entries.values())


def _class_attribute(entries: list[dict[str, Any]], wanted: str | None, path: str) -> str | None:
    """None if no region has any attribute, as in a dataset of one class."""
    regions = [region for entry in entries for region in entry["regions"] if type(region) is dict]
    given = [each for region in regions if type(each := region.get("region_attributes")) is dict]
    names = sorted({name for each in given for name, value in each.items() if _value(value) != ""})
    if wanted is not None and wanted not in names and regions:
        raise DataError(f"no region in {path} has {wanted!r}; {nearest(wanted, names)}")
    if wanted is not None or len(names) <= 1:
        return wanted or next(iter(names), None)
    for pattern in CLASS_NAMES:
        if likely := [name for name in names if re.fullmatch(pattern, name.lower())]:
            names = likely
            break
    if len(names) > 1:
        raise DataError(
            f"the regions in {path} have the attributes {names[:20]}; name the one that holds "
            "the class with class_attribute="
        )
    return names[0]


def _attributes(given: dict[str, Any] | None) -> dict[str, Any]:
    return {name: plain for name, value in (given or {}).items() if (plain := _value(value)) != ""}


def _value(value: Any) -> Any:
    """Checkboxes are the names of those that are ticked."""
    if isinstance(value, dict):
        return ", ".join(name for name, ticked in value.items() if ticked)
    return "" if value is None else value


def _figure(shape: dict[str, Any]) -> dict[str, Any]:
    match name := shape["name"].strip().lower():
        case "rect":
            box = shape["x"], shape["y"], shape["width"], shape["height"]
            return {"box": box, "box_format": "xywh"}
        case "circle":
            return {"ellipse": (shape["cx"], shape["cy"], shape["r"], shape["r"])}
        case "ellipse":
            ellipse = shape["cx"], shape["cy"], shape["rx"], shape["ry"]
            return {"ellipse": ellipse, "angle": float(shape.get("theta") or 0)}
        case "point":
            return {"points": (shape["cx"], shape["cy"])}
        case "polygon" | "polyline":
            points = list(zip(shape["all_points_x"], shape["all_points_y"], strict=True))
            return {"polygons": [points]} if name == "polygon" else {"line": points}
    raise ValueError(f"its shape {name[:40]!r} is not known")


def _recognize(head: str) -> bool:
    own = (
        r'"(_via_img_metadata|_via_settings|shape_attributes)"\s*:|^\s*#?filename.file_size.file_a'
    )
    keys = set(re.findall(r'"(filename|regions|file_attributes)"\s*:', head))
    return bool(re.search(own, head)) or len(keys) == 3


FORMAT = parsed_by(parse, suffix=(".json", ".csv"), recognize=_recognize, unit="region")
