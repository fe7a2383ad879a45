"""One person's DensePose points, as the lists `x`, `y`, `I`, `U` and `V` beside an image."""

import re

import numpy as np

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES
from ...io.places import is_file
from ..columns import Ragged
from ..dataset import Dataset
from ..documents import read_json
from ..draft import Draft
from ..layout import Layout, Part
from ..registry import Format
from ..request import Request
from ..stores import Files
from ..text import MAX_LABEL_BYTES


def locate(request: Request) -> dict[str, Layout]:
    if request.suffix != ".json":
        return {}
    if request.named or re.match(r'\s*\{\s*"[IUVxy]"\s*:', request.head(request.path)):
        return {"": Layout([Part(request.folder, [request.path], images=request.image_folder)])}
    return {}


def read(layout: Layout, request: Request) -> Dataset:
    (path,) = layout.files
    lists = read_json(path, limit=MAX_LABEL_BYTES)
    try:
        points = np.array([lists[key] for key in "xyIUV"], np.float32).T
        if not np.isin(points[:, 2], range(1, 25)).all() or not np.isfinite(points).all():
            raise ValueError("a part is outside 1 to 24, or a value is not finite")
        box = np.concatenate([points[:, :2].min(0) - 0.5, points[:, :2].max(0) + 0.5])
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise DataError(f"{path} needs lists x, y, I, U and V of one length: {error}") from None
    images = [request.images] if request.images and is_file(request.images) else []
    folder = request.image_folder or request.folder
    if len(images := images or folder.paths(*IMAGE_SUFFIXES)) != 1:
        raise DataError(f"{folder} holds {len(images)} images; pass the one for {path} as images=")
    first = np.zeros(1, np.int64)
    draft = Draft(
        images=Files(images, request.exif is not False),
        sizes=np.zeros((1, 2)),
        owners=first,
        boxes=box[None],
        columns={"labels": first, "densepose": Ragged.of([points], np.float32, (5,))},
        files=path,
        ids=first + 1,
        unit="object",
    )
    return draft.finish(request, ["person"], [1])


FORMAT = Format(locate, read)
