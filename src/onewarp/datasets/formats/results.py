"""COCO's results: a list of predictions, which name their images and classes only by id."""

import re
from typing import Any

import numpy as np

from ...errors import DataError
from ..builder import Builder
from ..dataset import Dataset
from ..documents import read_json
from ..parsing import parsed_by

OWN_KEYS = {"id", "image_id", "category_id", "bbox", "segmentation", "keypoints", "score", "area"}


def parse(path: str, out: Builder, truth: Dataset | None = None) -> None:
    """`truth` is the dataset that the predictions were made on."""
    if not isinstance(truth, Dataset):
        raise DataError(
            f"{path} holds COCO's results, which name images and classes only by id; pass the "
            "dataset that they were made on as truth=read_dataset(...)"
        )
    out.classes(truth.classes)
    for label, skeleton in truth.skeletons.items():
        out.skeleton(truth.classes[label], *skeleton)
    names = {}
    for index, size in enumerate(truth.sizes.tolist()):
        id = truth.id_of(index)
        names[id] = truth.path_of(index) or truth.name_of(index)
        out.image(names[id], size, {"image_id": id})
    classes = dict(zip(truth.category_ids, truth.classes, strict=True))
    for number, result in enumerate(read_json(path, list[dict[str, Any]]), 1):
        with out.at(number):
            image, category = result["image_id"], result["category_id"]
            if image not in names or category not in classes:
                raise ValueError(f"`truth` lacks its image {image!r} or its category {category!r}")
            out.image(names[image])
            shape, points = result.get("segmentation") or None, result.get("keypoints")
            out.object(
                classes[category],
                result.get("bbox") or None,
                "xywh",
                mask=shape if isinstance(shape, dict) else None,
                polygons=shape if isinstance(shape, list) else None,
                keypoints=np.reshape(points, (-1, 3)).tolist() if points else None,
                score=result.get("score"),
                attributes={key: value for key, value in result.items() if key not in OWN_KEYS},
            )


def _recognize(head: str) -> bool:
    keys = set(re.findall(r'"(image_id|category_id|score)"\s*:', head))
    return len(keys) == 3 and head.lstrip().startswith("[")


FORMAT = parsed_by(parse, suffix=".json", recognize=_recognize, unit="result")
