"""KITTI's object labels without their calibration: a text file an image, of which the 2D boxes."""

import re

from ..builder import Builder
from ..parsing import parsed_by
from ..text import lines_of, read_lines

CLASSES = (
    "Car", "Van", "Truck", "Pedestrian", "Person_sitting", "Cyclist", "Tram", "Misc", "DontCare",
)  # fmt: skip
VALUES = 14  # after the class; a prediction adds its score
ROW = re.compile(r"[^\W\d]\S*+(?: [^\W\d]\S*+)*+(?:\s++-?[\d.]++(?:[eE][-+]?\d++)?+){14,15}$")


def parse(path: str, out: Builder) -> None:
    out.usual_classes = CLASSES
    for number, line in read_lines(path):
        with out.at(number):
            name, *values = line.split()
            while values and values[0][0].isalpha():  # as in "traffic light"
                name += f" {values.pop(0)}"
            if len(values) not in (VALUES, VALUES + 1):
                raise ValueError(f"it has {len(values)} values after its class, not 14 or 15")
            out.object(
                name,
                values[3:7],
                crowd=name.lower() == "dontcare",
                score=float(values[VALUES]) if len(values) > VALUES else None,
                attributes={"truncated": float(values[0]), "occluded": round(float(values[1]))},
            )


FORMAT = parsed_by(
    parse,
    suffix=".txt",
    recognize=lambda head: any(map(ROW.match, lines_of(head, 3))),
    per_image=True,
    unit="line",
)
