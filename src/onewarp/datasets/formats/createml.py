"""Apple's Create ML: a JSON list of images, whose boxes are a centre and a size."""

import re
from typing import Any

from ..builder import Builder
from ..documents import read_json
from ..parsing import parsed_by
from ..regions import Region, add_regions


def parse(path: str, out: Builder) -> None:
    for entry in read_json(path, list[dict[str, Any]]):
        out.image(entry.get("imagefilename") or entry.get("imageFilename") or entry["image"])
        regions = []
        for number, each in enumerate(entry.get("annotations") or entry.get("annotation") or (), 1):
            with out.at(number):
                place = each.pop("coordinates")
                box = place["x"], place["y"], place["width"], place["height"]
                shape = {"box": box, "box_format": "cxcywh"}
                regions.append(Region(number, each.pop("label"), shape, each))
        add_regions(out, regions)


def _recognize(head: str) -> bool:
    boxed = re.search(r'"coordinates"\s*:\s*\{\s*"(x|y|width|height)"', head)
    empty = re.match(r'\s*\[\s*\{[^{}]*"annotations?"\s*:\s*\[\s*\][^{}]*\}', head)
    named = re.search(r'"image([fF]ilename)?"\s*:\s*"', head)
    return bool(named and (boxed or empty)) and head.lstrip().startswith("[")


FORMAT = parsed_by(parse, suffix=".json", recognize=_recognize, unit="annotation")
