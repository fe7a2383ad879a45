"""LabelMe and X-AnyLabeling: a JSON file an image."""

import functools
import math
import re
from typing import Any

import msgspec

from .. import figures
from ..builder import Builder
from ..documents import decode_json, read_json
from ..parsing import parsed_by
from ..regions import Region, add_regions, decode_mask

IGNORED = "__ignore__"  # LabelMe's label for a region to leave alone
NO_DATA = msgspec.Raw(b"null")
# The keys of a shape that are not attributes of its object.
OWN_KEYS = {
    "label", "points", "shape_type", "mask", "flags", "attributes", "direction", "visible",
    "line_color", "fill_color", "locked",
}  # fmt: skip


class Skeleton(msgspec.Struct):
    names: list[str]
    edges: list[tuple[int, int]] = []


class Document(msgspec.Struct, rename="camel", gc=False):
    shapes: list[Any]
    image_path: str | None = None
    image_height: Any = None
    image_width: Any = None
    image_data: msgspec.Raw = NO_DATA  # most of a file, so not decoded yet
    flags: dict[str, Any] | None = None
    skeletons: dict[str, Skeleton] | None = None  # our own, which keeps the order of keypoints


def parse(path: str, out: Builder) -> None:
    document = read_json(path, Document)
    size = document.image_height, document.image_width
    meta = {"flags": document.flags} if document.flags else None
    embedded = len(document.image_data) > len(NO_DATA)
    content = functools.partial(_embedded_image, path) if embedded else None
    out.image(document.image_path or "", size, meta, content=content)
    for label, skeleton in (document.skeletons or {}).items():
        out.skeleton(label, skeleton.names, skeleton.edges)
    regions = []
    for number, shape in enumerate(document.shapes, 1):
        with out.at(number):
            figure = _figure(shape, out) | ({"crowd": True} if shape["label"] == IGNORED else {})
            group = shape.get("group_id")
            group = None if group in (None, "") else str(group)
            regions.append(
                Region(number, str(shape["label"] or ""), figure, _attributes(shape), group)
            )
    add_regions(out, regions)


def _embedded_image(path: str) -> bytes:
    return decode_json(bytes(read_json(path, Document).image_data), path, bytes)


def _figure(shape: dict[str, Any], out: Builder) -> dict[str, Any]:
    points = figures.flat(shape["points"], 1)
    match (shape.get("shape_type") or "polygon").strip().lower():
        case "rectangle":  # two corners in any order, or X-AnyLabeling's four
            return {"box": figures.around(points)}
        case "polygon" | "quadrilateral":
            return {"polygons": [figures.flat(points, 3)]}
        case "rotation" | "oriented_rectangle":
            return {"corners": points}
        case "circle":
            radius = math.dist(points[:2], points[2:])
            return {"ellipse": (*points[:2], radius, radius)}
        case "line" | "linestrip":
            return {"line": points}
        case "point" | "points":
            return {"points": points}
        case "mask":
            return {"mask": decode_mask(shape["mask"]), "origin": (int(points[0]), int(points[1]))}
        case "cuboid":
            out.problem("its cuboid is kept only as the box around it", "outline")
            return {"box": figures.around(points)}
        case other:
            raise ValueError(f"its shape_type {other[:40]!r} is not known")


def _attributes(shape: dict[str, Any]) -> dict[str, Any]:
    given = {
        key: value
        for key, value in shape.items()
        if key not in OWN_KEYS and value not in (None, "", [], {})
    }
    return given | (shape.get("flags") or {}) | (shape.get("attributes") or {})


def _recognize(head: str) -> bool:
    keys = set(re.findall(r'"(shapes|imagePath|imageData|shape_type|points)"\s*:', head))
    return "imageData" in keys or ("shapes" in keys and len(keys) > 1)


FORMAT = parsed_by(parse, suffix=".json", recognize=_recognize, per_image=True, unit="shape")
