"""A folder of images without labels."""

import os
import re

import numpy as np

from ...errors import DataError
from ..dataset import Dataset
from ..draft import Draft
from ..folders import IMAGE_SUFFIXES
from ..request import Request, split_below
from ..stores import Files
from ..text import first_lines


def splits(request: Request) -> dict[str, list[str]]:
    if not request.is_folder:
        mine = request.suffix in IMAGE_SUFFIXES and os.path.isfile(request.path)
        return {"": [request.path]} if mine else {}
    found: dict[str, list[str]] = {}
    for folder in request.folder.walk():
        if names := folder.files(*IMAGE_SUFFIXES):
            split = split_below(request.folder, folder)
            found.setdefault(split, []).extend(folder.prefix + name for name in names)
    return found


def read(paths: list[str], request: Request) -> Dataset:
    if request.is_folder and not request.named:
        _refuse_labels(request, {os.path.splitext(os.path.basename(path))[0] for path in paths})
    none = np.zeros(0, np.int64)
    store, sizes = Files(paths, request.exif is not False), np.zeros((len(paths), 2), np.int64)
    draft = Draft(store, sizes, none, np.zeros((0, 4)), {"labels": none}, request.path, none, "")
    return draft.finish(request, request.classes or [])


def _refuse_labels(request: Request, stems: set[str]) -> None:
    """Labels in a format that we do not know must not be taken for none."""
    for folder in request.folder.walk():
        for name in folder.files(".json", ".xml", ".txt", ".csv"):
            telling = re.search("annot|label|instances|_gt", f"{folder.name} {name}".lower())
            paired = os.path.splitext(name)[0] in stems
            if telling or paired or not first_lines(folder.prefix + name):
                raise DataError(
                    f"{folder.prefix}{name} looks like labels, but in no format that onewarp "
                    "finds. Pass the label file or its format=, or format='images' for the "
                    "images alone"
                )
