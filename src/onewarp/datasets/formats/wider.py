"""WIDER FACE's lists of boxes, and RetinaFace's, which add five landmarks."""

import os

import numpy as np

from ...errors import DataError
from ...geometry.boxes import from_format
from ..columns import Column, Growing
from ..dataset import Dataset
from ..draft import Draft
from ..finding import find_images, likely_folders
from ..folders import IMAGE_SUFFIXES, Folder
from ..request import Request, split_at
from ..stores import Files
from ..text import MAX_LIST_BYTES, first_lines, numbers, read_lines

ATTRIBUTES = ("blur", "expression", "illumination", "invalid", "occlusion", "pose")
LANDMARKS = ("left_eye", "right_eye", "nose", "left_mouth", "right_mouth")
WIDTH = 20  # a box, five landmarks and a score
MOST_FILES = 16  # a folder with more text files than this has one an image


def splits(request: Request) -> dict[str, list[str]]:
    paths = [request.path] * (request.suffix == ".txt")
    for folder in request.folder.walk(2) if request.is_folder else ():
        if len(names := folder.files(".txt")) <= MOST_FILES:
            paths += [folder.prefix + name for name in names]
    found: dict[str, list[str]] = {}
    for path in paths:
        if _is_wider(path) or (request.named and not request.is_folder):
            found.setdefault(split_at(path), []).append(path)
    return {name: paths for name, paths in found.items() if name or len(found) == 1}


def read(paths: list[str], request: Request) -> Dataset:
    if len(paths) > 1:
        raise DataError(f"there are several lists of faces; pass one of them: {', '.join(paths)}")
    path, rows = paths[0], Growing(np.float64, 3 + WIDTH)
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
    table, home, split = rows.done(), Folder(os.path.dirname(path)), split_at(path)
    folders = likely_folders(home, split, f"WIDER_{split}")
    draft = Draft(
        Files(find_images(names, request, path, folders, home), request.exif is not False),
        np.zeros((len(names), 2), np.int64),
        table[:, 0].astype(np.int64),
        from_format(table[:, 3:7], "xywh"),
        {"labels": np.zeros(len(table), np.int64), **_columns(table[:, 2], table[:, 7:])},
        path,
        table[:, 1].astype(np.int64),
        "line",
        written=table[:, 3:7],
        left_out=miscounted,
        keypoint_names=LANDMARKS,
    )
    return draft.finish(request, ["face"], [1])


def _is_wider(path: str) -> bool:
    first, second = [*first_lines(path, 2), "", ""][:2]
    return first.lower().endswith(IMAGE_SUFFIXES) and (first[0] == "#" or second.isdigit())


def _columns(lengths: np.ndarray, values: np.ndarray) -> dict[str, Column]:
    columns: dict[str, Column] = {}
    if (lengths == 10).any():
        marks = np.nan_to_num(values[:, :6] * (lengths == 10)[:, None]).clip(0, 9).astype(np.int8)
        columns |= dict(zip(ATTRIBUTES, marks.T, strict=True))
        columns |= {"invalid": marks[:, 3] > 0, "weights": marks[:, 3] == 0}
    if (lengths > 10).any():
        points = values[:, :15].reshape(-1, 5, 3).copy()
        given = (points[..., 2] >= 0) & (points[..., 0] != -1) & (lengths > 10)[:, None]
        points[..., 2] = given * np.where(points[..., 2] == 0, 2, 1)  # 0 is in plain sight
        columns["keypoints"] = points
    return columns
