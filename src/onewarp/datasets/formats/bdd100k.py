"""BDD100K and Scalabel: JSON with a list of frames, each with its labels."""

import re
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ..builder import Builder
from ..documents import decode_json, read_json
from ..parsing import parsed_by
from ..text import typed

CLASSES = (
    "pedestrian", "rider", "car", "truck", "bus", "train", "motorcycle", "bicycle",
    "traffic light", "traffic sign", "other person", "other vehicle", "trailer",
)  # fmt: skip
IGNORED = CLASSES[-3:]  # its evaluation takes them for crowds
SIZE = 720, 1280
_STEPS = np.linspace(0, 1, 17)[1:, None]
_BEZIER = (1 - _STEPS) ** [3, 2, 1, 0] * _STEPS ** [0, 1, 2, 3] * [1, 3, 3, 1]


class Project(msgspec.Struct):
    """Scalabel's export, or in BDD100K's first release the file of one image."""

    frames: list[msgspec.Raw] = []
    name: str | None = None
    attributes: dict[str, Any] | None = None
    config: dict[str, Any] | None = None


def parse(path: str, out: Builder) -> None:
    out.usual_classes, out.usual_size = CLASSES, SIZE
    project = read_json(path, list[msgspec.Raw] | Project)
    if isinstance(project, list):
        project = Project(project)
    config = project.config or {}
    out.classes(_leaves(config.get("categories") or ()))
    shared = {
        "name": project.name,
        "attributes": project.attributes,
        "size": config.get("imageSize"),
    }
    for number, raw in enumerate(project.frames, 1):
        with out.at(number):
            frame = shared | decode_json(raw, path)
            _add_frame(frame, out)
            for label in frame.get("labels") or frame.get("objects") or ():
                with out.at(number):
                    _add_label(label, bool(frame.get("videoName")), out)


def _add_frame(frame: dict[str, Any], out: Builder) -> None:
    name, meta, size = frame["name"], dict(frame["attributes"] or {}), frame["size"] or {}
    if video := frame.get("videoName"):
        meta |= {"video": video, "frame": frame.get("frameIndex", frame.get("index"))}
        name = name if "/" in name else f"{video}/{name}"
    out.image(name, (size.get("height"), size.get("width")), meta)


def _add_label(label: dict[str, Any], tracked: bool, out: Builder) -> None:
    attributes, name = dict(label.get("attributes") or {}), label["category"]
    flags = [attributes.pop(key, False) for key in ("crowd", "ignored", "Crowd")]
    box, shape = label.get("box2d"), dict[str, Any]()
    if paths := label.get("poly2d"):
        shape = _outline(paths)
    if label.get("rle"):
        shape = {"mask": label["rle"]}
    if graph := label.get("graph"):
        shape["keypoints"] = {
            node["category"]: (*node["location"][:2], {"N": 1}.get(node.get("visibility"), 2))
            for node in graph["nodes"]
        }
    out.object(
        name,
        (box["x1"], box["y1"], box["x2"], box["y2"]) if box else None,
        crowd=any(typed(str(flag)) for flag in flags if flag) or name in IGNORED,
        score=label.get("score"),
        track=label.get("id") if tracked else None,
        attributes=attributes,
        **shape,
    )


def _outline(paths: list[Any]) -> dict[str, Any]:
    if not isinstance(paths[0], dict):  # the first release has one path of [x, y, type]
        vertices, types = [point[:2] for point in paths], "".join(point[2] for point in paths)
        paths = [{"vertices": vertices, "types": types, "closed": vertices[0] == vertices[-1]}]
    rings = [_flattened(path) for path in paths if path.get("closed")]
    lines = [_flattened(path) for path in paths if not path.get("closed")]
    if len(lines) > 1:
        raise ValueError(f"it is {len(lines)} lines, and an object can be only one")
    return {"polygons": rings, "line": lines[0] if lines else None}


def _flattened(path: dict[str, Any]) -> list[Any]:
    """Two vertices of type C are the controls of a curve from the one before to the one after."""
    vertices, types = list(path["vertices"]), path.get("types") or ""
    if "C" not in types:
        return vertices
    if path.get("closed"):
        vertices.append(vertices[0])
    points, place = [vertices[0]], 1
    while place < len(vertices):
        if types[place : place + 2] == "CC" and place + 2 < len(vertices):
            points += (_BEZIER @ np.array(vertices[place - 1 : place + 3], np.float64)).tolist()
            place += 3
        else:
            points.append(vertices[place])
            place += 1
    return points


def _leaves(categories: Any) -> Iterator[str]:
    waiting = list(categories)[::-1]
    while waiting:
        if isinstance(category := waiting.pop(), str):
            yield category
        elif inner := category.get("subcategories"):
            waiting += inner[::-1]
        else:
            yield category["name"]


def recognize(head: str) -> bool:
    keys = set(re.findall(r'"(name|category|box2d|poly2d|rle|graph|videoName|labels)"\s*:', head))
    shaped = keys & {"box2d", "poly2d", "rle", "graph"}
    return "name" in keys and bool(("category" in keys and shaped) or "videoName" in keys)


FORMAT = parsed_by(parse, suffix=".json", recognize=recognize, unit="entry")
