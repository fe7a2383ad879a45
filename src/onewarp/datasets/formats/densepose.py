"""One person's DensePose points, as the lists `x`, `y`, `I`, `U` and `V` beside an image."""

import json
import os

import numpy as np

from ...errors import DataError
from ..columns import Ragged
from ..dataset import Dataset
from ..draft import Draft
from ..folders import IMAGE_SUFFIXES, Folder
from ..request import Request
from ..stores import Files
from ..text import read_text
from .coco import is_points


def splits(request: Request) -> dict[str, str]:
    mine = request.suffix == ".json" and (request.named or is_points(request.path))
    return {"": request.path} if mine else {}


def read(path: str, request: Request) -> Dataset:
    text = read_text(path)
    try:
        lists = json.loads(text)
        points = np.array([lists[key] for key in "xyIUV"], np.float32).T
        if not np.isin(points[:, 2], range(1, 25)).all() or not np.isfinite(points).all():
            raise ValueError("a part is outside 1 to 24, or a value is not finite")
        box = np.concatenate([points[:, :2].min(0) - 0.5, points[:, :2].max(0) + 0.5])
    except (KeyError, IndexError, TypeError, ValueError, RecursionError) as error:
        raise DataError(f"{path} needs lists x, y, I, U and V of one length: {error}") from None
    image = request.images or request.folder.path
    if os.path.isdir(image):
        if len(names := Folder(image).files(*IMAGE_SUFFIXES)) != 1:
            raise DataError(
                f"{image} holds {len(names)} images; pass the one for {path} as images="
            )
        image = os.path.join(image, names[0])
    first, store = np.zeros(1, np.int64), Files([image], request.exif is not False)
    columns = {"labels": first, "densepose": Ragged.of([points], np.float32, (5,))}
    draft = Draft(store, np.zeros((1, 2)), first, box[None], columns, path, first + 1, "object")  # type: ignore[arg-type]
    return draft.finish(request, ["person"], [1])
