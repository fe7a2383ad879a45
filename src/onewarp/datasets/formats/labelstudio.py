"""Label Studio's JSON export, whole or as JSON-MIN. Positions are percentages of the image."""

import cmath
import math
import re
from typing import Any, Literal, get_args

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES, parts_of
from .. import figures
from ..builder import Builder
from ..documents import read_json
from ..parsing import parsed_by
from ..regions import Region, add_regions, decode_mask
from .labelstudio_brush import decode_brush

Which = Literal["first", "last", "all", "predictions"]
Result = dict[str, Any]
PLACES = ("x", "y", "points", "vertices", "rle", "imageDataURL", "sequence")  # any makes a region
ANSWERS = ("choices", "text", "number", "rating", "taxonomy", "datetime")


def parse(path: str, out: Builder, annotation: Which | None = None) -> None:
    """`annotation` chooses among those of one task. By default it is the one that is marked as
    ground truth, or else the first, and the others are listed as a problem."""
    if annotation not in (None, *get_args(Which)):
        raise DataError(f"annotation is one of {get_args(Which)}; got {annotation!r}")
    for number, task in enumerate(_tasks(read_json(path)), 1):
        given, chosen = _choose(task, annotation)
        name = _image_name(task["data"])
        if not chosen or not name:
            cause = "no annotation; for a model's, pass annotation='predictions'"
            out.problem(f"task {task.get('id', number)} has {cause if name else 'no one image'}")
            continue
        results = [result for each in chosen for result in each.get("result") or ()]
        sized: Result = next((result for result in results if "original_width" in result), {})
        # An upload is stored under eight letters of a hash and its own name.
        uploaded = re.sub(r"^[0-9a-f]{8}-", "", parts_of(name)[-1])
        out.image(name, (sized.get("original_height"), sized.get("original_width")), also=uploaded)
        if len(given) > len(chosen) and annotation is None:
            out.problem(
                f"one of the {len(given)} annotations of {uploaded} is read; pass annotation="
            )
        for each in chosen:
            _add(each.get("result") or [], name, out)


def _tasks(document: Any) -> list[dict[str, Any]]:
    """Each as the whole export has it."""
    tasks, by_id = [], dict[Any, dict[str, Any]]()
    for record in document if isinstance(document, list) else [document]:
        if isinstance(record.get("task"), dict):  # one annotation, as it is saved to a bucket
            record = {**record["task"], "annotations": [record]}
        elif "data" not in record:  # JSON-MIN has a record for each annotation
            task = by_id.setdefault(record.get("id"), {"id": record.get("id"), "data": record})
            task.setdefault("annotations", []).append({"result": _from_minimal(record)})
            if task["data"] is not record and record.get("id") is not None:
                continue
            record = by_id.pop(None) if record.get("id") is None else task
        tasks.append(record)
    return tasks


def _from_minimal(record: dict[str, Any]) -> list[Result]:
    """A region that two controls describe is there twice, in the same place."""
    return [
        {**value, "value": value, "from_name": name, "id": repr([*map(value.get, PLACES)])}
        for name, values in record.items()
        if isinstance(values, list)
        for value in values
        if isinstance(value, dict)
    ]


def _choose(task: dict[str, Any], which: Which | None) -> tuple[list[Any], list[Any]]:
    """A task's annotations, and those that are read."""
    if which == "predictions":
        given = [each for each in task.get("predictions") or () if isinstance(each, dict)]
        return given, given[-1:]
    given = task.get("annotations") or task.get("completions") or []
    given = [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]
    if which is None and (true := [each for each in given if each.get("ground_truth")]):
        return true, true[:1]
    return given, {"all": given, "last": given[-1:]}.get(which or "first", given[:1])


def _image_name(data: dict[str, Any]) -> str | None:
    texts = {
        key: value for key, value in data.items() if isinstance(value, str) and parts_of(value)
    }
    usual = [texts[key] for key in ("image", "img", "ocr", "image_url") if key in texts]
    named = [text for text in texts.values() if text.lower().endswith(tuple(IMAGE_SUFFIXES))]
    found = usual or named or list(texts.values())
    return found[0] if usual or len(found) == 1 else None


def _add(results: list[Result], image: str, out: Builder) -> None:
    """Results with one id describe one region, and those with no place the whole image."""
    regions: dict[Any, Region] = {}
    parents = {result.get("parentID") for result in results} - {None}
    for number, result in enumerate(results, 1):
        with out.at(number):
            if "value" not in result:
                raise ValueError(f"a {str(result.get('type'))[:40]!r} between regions is not read")
            value, id = result["value"], result.get("id") or number
            control = result.get("from_name") or "object"
            answer = next((value[key] for key in ANSWERS if key in value), None)
            answers = {} if answer is None else {control: _one(answer)}
            if not any(key in value for key in PLACES):
                out.image(image, meta=answers)
                continue
            if id not in regions:
                group = (
                    id if id in parents else result.get("parentID") if _is_point(value) else None
                )
                regions[id] = Region(number, control, _figure(value, result), {}, group)
            region = regions[id]
            region.attributes |= answers | {"score": result.get("score", value.get("score"))}
            for key in value:
                if key.endswith("labels"):
                    region.label, *others = value[key] or [None]
                    region.attributes |= {"other_labels": ", ".join(others)} if others else {}
    add_regions(out, regions.values())


def _one(answer: Any) -> Any:
    return answer[0] if isinstance(answer, list) and len(answer) == 1 else answer


def _is_point(value: dict[str, Any]) -> bool:
    return "x" in value and "height" not in value and "radiusX" not in value


def _figure(value: dict[str, Any], result: Result) -> dict[str, Any]:
    if "sequence" in value:
        raise ValueError("a track in a video is not read; export the frames as images")
    height, width = float(result["original_height"]), float(result["original_width"])
    if "rle" in value:
        return {"mask": decode_brush(value["rle"], (round(height), round(width)))}
    if "imageDataURL" in value:
        return {"mask": decode_mask(value["imageDataURL"])}

    def pixels(*pairs: Any) -> list[float]:
        sides = [width / 100, height / 100] * len(pairs)
        return [share * side for share, side in zip(figures.flat(pairs, 1), sides, strict=True)]

    if "points" in value:
        return {"polygons": [pixels(*value["points"])]}
    if "vertices" in value:
        points = pixels(*((each["x"], each["y"]) for each in value["vertices"]))
        return {"polygons": [points]} if value.get("closed") else {"line": points}
    place, angle = (value["x"], value["y"]), math.radians(float(value.get("rotation") or 0))
    if _is_point(value):
        return {"points": pixels(place)}
    if "radiusX" in value:
        return {"ellipse": pixels(place, (value["radiusX"], value["radiusY"])), "angle": angle}
    x, y, across, down = pixels(place, (value["width"], value["height"]))
    if not angle:
        return {"box": (x, y, x + across, y + down)}
    half = complex(across, down) / 2  # it turns about its first corner
    center = complex(x, y) + half * cmath.exp(1j * angle)
    first, last = center - half, center + half
    return {"box": (first.real, first.imag, last.real, last.imag), "angle": angle}


FORMAT = parsed_by(
    parse,
    suffix=".json",
    recognize=re.compile(
        r'"(from_name|original_width|was_cancelled|annotation_id|drafts)"\s*:'
    ).search,
    unit="result",
)
