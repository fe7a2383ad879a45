"""VisDrone's detection labels: a text file an image, with x, y, w, h and four codes a row."""

from collections.abc import Sequence

from ..builder import Builder
from ..lines import has_rows
from ..parsing import parsed_by
from ..text import numbers, read_lines

# The ten that are evaluated come first, so that they are labels 0 to 9.
CLASSES = {
    1: "pedestrian", 2: "people", 3: "bicycle", 4: "car", 5: "van", 6: "truck", 7: "tricycle",
    8: "awning-tricycle", 9: "bus", 10: "motor", 11: "others", 0: "ignored regions",
}  # fmt: skip


def parse(path: str, out: Builder) -> None:
    out.classes(CLASSES.values(), ids=CLASSES)
    for number, line in read_lines(path):
        with out.at(number):
            if values := numbers(line):
                add_object(values, out)


def add_object(values: Sequence[float], out: Builder, track: int | None = None) -> None:
    if len(values) != 8:
        raise ValueError(f"it has {len(values)} values where a box and four codes should be")
    score, category, truncation, occlusion = values[4:]
    if category not in CLASSES:
        return out.problem(f"its class {category:g} is not one of 0 to 11", "class")
    out.object(
        CLASSES[int(category)],
        values[:4],
        "xywh",
        crowd=score == 0 or category in (0, 11),
        score=None if score in (0, 1) else score,
        track=track,
        attributes={"truncation": int(truncation), "occlusion": int(occlusion)},
    )


def is_row(values: Sequence[float]) -> bool:
    return (
        len(values) == 8
        and 0 <= values[4] <= 1
        and values[5] in CLASSES
        and {*values[6:]} <= {-1, 0, 1, 2}
    )


def recognize(head: str) -> bool:
    return has_rows(head, is_row)


FORMAT = parsed_by(parse, suffix=".txt", recognize=recognize, per_image=True, unit="line")
