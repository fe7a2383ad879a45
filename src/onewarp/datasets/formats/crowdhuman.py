"""CrowdHuman's .odgt: a line of JSON an image, with three boxes a person."""

import contextlib
from typing import Any, Literal

from ...errors import DataError
from ...io.folders import Folder
from ..builder import Builder
from ..documents import read_json
from ..lines import json_lines
from ..parsing import parsed_by

BOXES = {"full": "fbox", "visible": "vbox", "head": "hbox"}


def parse(path: str, out: Builder, boxes: Literal["full", "visible", "head"] = "full") -> None:
    """`boxes` says which of a person's three is the object."""
    if boxes not in BOXES:
        raise DataError(f"boxes is one of {', '.join(BOXES)}; got {boxes!r}")
    out.classes(["person", "mask"])
    sizes = _sizes(out.part.folder)
    for number, entry in json_lines(path, out):
        with out.at(number):
            name, people = str(entry["ID"]), entry.get("gtboxes") or ()
            size = sizes.get(name) or (entry.get("height"), entry.get("width"))
            out.image(name if name.lower().endswith(".jpg") else f"{name}.jpg", size)
            for person in people:
                with out.at(number):
                    _add_person(person, boxes, out)


def _add_person(person: dict[str, Any], boxes: str, out: Builder) -> None:
    extra, head = person.get("extra") or {}, person.get("head_attr") or {}
    marks = head if boxes == "head" else extra
    out.object(
        person["tag"],
        person[BOXES[boxes]],
        "xywh",
        crowd=person["tag"] == "mask" or _flag(extra, "ignore") or _flag(marks, "ignore"),
        score=person.get("score"),
        attributes={"occluded": _flag(marks, "occ"), "unsure": _flag(marks, "unsure")},
    )


def _flag(marks: dict[str, Any], key: str) -> bool:
    return float(marks.get(key) or 0) > 0


def _sizes(folder: Folder) -> dict[str, tuple[int, int]]:
    """As mmdetection keeps them beside the labels."""
    sizes: dict[str, tuple[int, int]] = {}
    for name in folder.files(".json"):
        if name.startswith("id_hw"):
            with contextlib.suppress(DataError):
                sizes |= read_json(folder.prefix + name, dict[str, tuple[int, int]])
    return sizes


FORMAT = parsed_by(
    parse, suffix=(".odgt", ".jsonl"), recognize=lambda head: '"gtboxes"' in head, unit="line"
)
