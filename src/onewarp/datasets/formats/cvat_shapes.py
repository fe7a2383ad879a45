"""The labels that a CVAT file declares, and its shapes as regions."""

import math
import operator
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from ...geometry.size import check_pixels
from .. import figures
from ..builder import Builder
from ..regions import Region
from ..text import typed

Element = Any  # lxml's
CORNERS = ("xtl", "ytl", "xbr", "ybr")
_corners = operator.itemgetter(*CORNERS)


def read_labels(meta: Element, out: Builder) -> set[str]:
    """Declare the classes and their skeletons. It returns the attributes that hold free text."""
    labels = list(meta.iterfind(".//labels/label"))
    parts: dict[str, list[str]] = {}
    for label in labels:
        parts.setdefault(label.findtext("parent") or "", []).append(label.findtext("name") or "")
    out.classes(filter(None, parts.pop("", [])))
    for label in labels:
        if not label.findtext("parent") and (name := label.findtext("name")) in parts:
            out.skeleton(name, parts[name], _edges(label.findtext("svg") or "", parts[name]))
    declared = meta.iterfind(".//attributes/attribute")
    return {each.findtext("name") for each in declared if each.findtext("input_type") == "text"}


def _edges(svg: str, names: list[str]) -> Iterator[tuple[int, int]]:
    tags = [dict(re.findall(r'data-([\w-]+)="([^"]*)"', tag)) for tag in svg.split("<")]
    slots = {name: slot for slot, name in enumerate(names)}
    nodes = {tag.get("node-id"): slots.get(tag.get("label-name", "")) for tag in tags}
    for tag in tags:
        if tag.get("type") == "edge":
            first, second = nodes.get(tag.get("node-from")), nodes.get(tag.get("node-to"))
            if first is not None and second is not None:
                yield first, second


def region_of(element: Element, owner: Element, texts: set[str], out: Builder) -> Region | None:
    """None for a shape that is outside the frame. `owner` is its track, or the shape itself."""
    given = dict(element.items())
    if given.get("outside") == "1" or not (shape := _figure(element, given, out)):
        return None
    if "rotation" in given and (rotation := float(given["rotation"] or 0)):
        shape["angle"] = math.radians(rotation)
    attributes: dict[str, Any] = {"occluded": given.get("occluded") == "1"}
    if "z_order" in given:
        attributes["z_order"] = int(given["z_order"])
    if len(element):
        for child in element.iterchildren("attribute"):
            name = child.get("name")
            attributes[name] = child.text if name in texts else typed(child.text)
    of_owner = given if owner is element else owner
    label, group = of_owner.get("label"), of_owner.get("group_id", "0")
    return Region(element.sourceline, label, shape, attributes, None if group == "0" else group)


def _figure(element: Element, given: dict[str, str], out: Builder) -> dict[str, Any]:
    match element.tag:
        case "box":
            return {"box": [*map(float, _corners(given))]}
        case "polygon":
            return {"polygons": [_points(given["points"], 3)]}
        case "polyline":
            return {"line": _points(given["points"], 2)}
        case "points":
            return {"points": _points(given["points"], 1)}
        case "ellipse":
            return {"ellipse": [given[key] for key in ("cx", "cy", "rx", "ry")]}
        case "mask":
            left, top, width, height = (int(given[k]) for k in ("left", "top", "width", "height"))
            return {"mask": _mask(given["rle"], height, width), "origin": (left, top)}
        case "skeleton":
            shown = [point for point in element.iterfind("points") if point.get("outside") != "1"]
            return {"keypoints": dict(map(_keypoint, shown))} if shown else {}
        case "cuboid":
            corners = [
                given[a + c + n] for n in "12" for c in ("tl", "bl", "tr", "br") for a in "xy"
            ]
            out.problem("its cuboid is kept only as the box around it", "outline")
            return {"box": figures.around(figures.flat(corners, 8))}
    raise ValueError(f"its shape <{element.tag[:40]}> is not known")


def _points(text: str, least: int) -> list[float]:
    return figures.flat(text.replace(";", " ").replace(",", " ").split(), least)


def _keypoint(point: Element) -> tuple[str, tuple[float, float, int]]:
    x, y = _points(point.attrib["points"], 1)
    return point.attrib["label"], (x, y, 1 if point.get("occluded") == "1" else 2)


def _mask(text: str, height: int, width: int) -> np.ndarray:
    """Runs of background and object, along the rows of the mask's own box."""
    runs = [*map(int, text.replace(",", " ").split())]
    check_pixels((height, width), "its mask")
    if sum(runs) != height * width or min(runs) < 0:
        raise ValueError(f"its runs do not fill its {width} x {height} pixels")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(height, width)


def between(first: Region, last: Region, share: float) -> Region:
    """A track on its way from one frame to another. A box moves evenly; other shapes stay."""
    shape = dict(first.shape)
    if "box" in first.shape and "box" in last.shape:
        sides = zip(first.shape["box"], last.shape["box"], strict=True)
        shape["box"] = [a + share * (b - a) for a, b in sides]
        angle, goal = first.shape.get("angle", 0), last.shape.get("angle", 0)
        if angle or goal:
            shape["angle"] = angle + share * math.remainder(goal - angle, math.tau)
    return Region(0, first.label, shape, dict(first.attributes), first.group)
