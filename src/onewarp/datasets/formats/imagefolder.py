"""Hugging Face's image folders: a `metadata.jsonl` with a line an image."""

import re
from typing import Any

import numpy as np

from ...errors import DataError
from ...geometry.boxes import BoxFormat
from ..builder import Builder
from ..draft import Draft
from ..hub import NO_CLASS, rings_of, triples_of, unknown_classes, usual_fields
from ..layout import Part
from ..lines import json_lines
from ..parsing import parsed_by
from ..request import Request
from ..stores import measured

SAMPLED = 32  # boxes that are held against their images' sizes


def parse(
    path: str,
    out: Builder,
    box_format: BoxFormat = "xywh",
    fields: dict[str, str | None] | None = None,
) -> None:
    """The files do not say their `box_format`. `fields` is as in `from_huggingface`."""
    for number, entry in json_lines(path, out):
        with out.at(number):
            objects, meta = _objects(entry)
            name = meta.pop("file_name")
            out.image(name, (meta.pop("height", None), meta.pop("width", None)), meta)
            names = _names(objects, fields or {}, path)
            for values in objects:
                with out.at(number):
                    _add_object(values, names, box_format, out)
    out.fractions = out.within_one()


def _objects(entry: dict[str, Any]) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Each object's values, and the image's own. They may be nested, and by object or by field."""
    meta = dict(entry)
    key = next((key for key in ("objects", "annotations") if key in meta), None)
    found: Any
    if key is None:
        found = {name: meta.pop(name) for name in entry if isinstance(entry[name], list)}
    elif isinstance(found := meta.pop(key) or [], list):
        return found, meta
    columns = {
        name: values for name, values in found.items() if isinstance(values, list) and values
    }
    if len(lengths := set(map(len, columns.values()))) > 1:
        raise ValueError(f"its lists differ in length, {sorted(lengths)}, so its image is left out")
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ], meta


def _names(
    objects: list[dict[str, Any]], given: dict[str, str | None], path: str
) -> dict[str, str]:
    if not objects:
        return {}
    names = usual_fields(objects[0], given)
    if "labels" not in names and "labels" not in given:
        plain = [name for name, value in objects[0].items() if type(value) in (int, str)]
        if others := [name for name in plain if name not in (*names.values(), *NO_CLASS)]:
            raise unknown_classes(path, others)
    return names


def _add_object(
    values: dict[str, Any], names: dict[str, str], box_format: BoxFormat, out: Builder
) -> None:
    own = {ours: values.pop(name, None) for ours, name in names.items()}
    shape, points = own.get("polygons") or None, own.get("keypoints")
    out.object(
        own.get("labels", 0),
        own.get("boxes"),
        box_format,
        mask=shape if isinstance(shape, dict) else None,
        polygons=rings_of(shape) if isinstance(shape, list) else None,
        keypoints=triples_of(points) if points else None,
        crowd=own.get("crowd"),
        score=own.get("scores"),
        attributes={name: value for name, value in values.items() if name not in ("id", "area")},
    )


def refuse_corners(draft: Draft, parts: list[Part], images: list[str], request: Request) -> None:
    """Corners that are taken for sizes show by leaving their images."""
    written = np.asarray(draft.written)
    if "box_format" in request.options or not (written[:, 2:] > written[:, :2]).all():
        return
    outside = []
    for place in range(0, len(written), 1 + len(written) // SAMPLED):
        size = (1, 1) if draft.fractions else measured(draft.images, int(draft.owners[place]))
        if isinstance(size, tuple):
            limits = np.array(size[::-1]) * 1.02
            outside.append(
                (draft.boxes[place, 2:] > limits).any() and (written[place, 2:] <= limits).all()
            )
    if sum(outside) > len(outside) / 5:
        raise DataError(
            f"the boxes of {parts[0].files[0]} leave their images as x, y, width and height, and "
            "fit as corners; pass box_format='xyxy' or 'xywh'"
        )


def recognize(head: str) -> bool:
    first = head.lstrip().partition("\n")[0]
    boxed = re.search(r'"(bbox|bboxes|boxes)"\s*:', head)
    return first.startswith("{") and '"file_name"' in first and bool(boxed)


FORMAT = parsed_by(
    parse, suffix=(".jsonl", ".ndjson"), recognize=recognize, unit="line", complete=refuse_corners
)
