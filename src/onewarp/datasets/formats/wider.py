"""WIDER FACE's lists of boxes, and RetinaFace's, which add five landmarks."""

import dataclasses

import numpy as np

from ...geometry.boxes import from_format
from ...io.folders import IMAGE_SUFFIXES
from ..attributes import incidental
from ..columns import Column, Growing
from ..dataset import Dataset
from ..draft import Draft
from ..layout import Layout
from ..locating import whole_files
from ..registry import Format
from ..request import Request
from ..stores import Files
from ..text import MAX_LIST_BYTES, first_lines, numbers, read_lines

ATTRIBUTES = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
WIDTH = 20  # a box, five landmarks and a score


def locate(request: Request) -> dict[str, Layout]:
    found = whole_files(request, (".txt",), _is_wider, depth=2)
    return {name: layout for name, layout in found.items() if name or len(found) == 1}


def read(layout: Layout, request: Request) -> Dataset:
    part, path = layout.only_file("lists of faces")
    rows = Growing(np.float64, 3 + WIDTH)
    names: list[str] = []
    promised: dict[int, tuple[int, float]] = {}  # by image: the line with its count, and the count
    counts: list[int] = []
    for number, line in read_lines(path, MAX_LIST_BYTES):
        if line.lower().endswith(IMAGE_SUFFIXES):
            names.append(line.lstrip("# \t"))
            counts.append(0)
            continue
        try:
            values = numbers(line)
            if values and not names:
                raise ValueError("no image is named before it")
            if len(values) == 1 and not counts[-1]:
                promised[len(names) - 1] = number, values[0]
            elif any(values) or (values and promised.get(len(names) - 1, (0, 1))[1]):
                if len(values) not in (4, 5, 10, 19, 20):
                    raise ValueError(f"it has {len(values)} values, and a face has 4, 10 or 20")
                rows.extend([len(names) - 1, number, len(values), *values])
                rows.extend([0] * (WIDTH - len(values)))
                counts[-1] += 1
        except ValueError as error:
            request.report("row", path, f"line {number}", str(error))
            counts[-1:] = [count + 1 for count in counts[-1:]]
    # Faces after a damaged name would go to the image before it.
    miscounted = [row for row, (_, count) in promised.items() if counts[row] != count]
    for row in miscounted:
        cause = f"it announces {promised[row][1]:g} faces, and {counts[row]} rows follow"
        request.report("file", path, f"line {promised[row][0]}", cause)
    table = rows.done()
    paths = dataclasses.replace(part, hints=[f"WIDER_{part.split}"]).find(names, request)
    draft = Draft(
        images=Files(paths, request.exif is not False),
        sizes=np.zeros((len(names), 2), np.int64),
        owners=table[:, 0].astype(np.int64),
        boxes=from_format(table[:, 3:7], "xywh"),
        columns={"labels": np.zeros(len(table), np.int64), **_columns(table[:, 2], table[:, 7:])},
        files=path,
        ids=table[:, 1].astype(np.int64),
        unit="line",
        written=table[:, 3:7],
        left_out=miscounted,
        keypoint_names=LANDMARKS,
    )
    draft.kinds = incidental(draft.columns)
    return draft.finish(request, ["face"], [1])


def _is_wider(path: str) -> bool:
    first, second = [*first_lines(path, 2), "", ""][:2]
    return first.lower().endswith(IMAGE_SUFFIXES) and (first[0] == "#" or second.isdigit())


def _columns(lengths: np.ndarray, values: np.ndarray) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    if (lengths == 10).any():
        marks = np.nan_to_num(values[:, :6] * (lengths == 10)[:, None]).clip(0, 9).astype(np.int8)
        columns |= dict(zip(ATTRIBUTES, marks.T, strict=True))
        invalid = marks[:, 3] > 0
        columns |= {"invalid": invalid, "crowd": invalid, "weights": ~invalid}
    if (lengths > 10).any():
        points = values[:, :15].reshape(-1, 5, 3).copy()
        given = (points[..., 2] >= 0) & (points[..., 0] != -1) & (lengths > 10)[:, None]
        points[..., 2] = given * np.where(points[..., 2] == 0, 2, 1)  # 0 is in plain sight
        columns["keypoints"] = points
    return columns


FORMAT = Format(locate, read)
