"""What datasets on Hugging Face's Hub call their fields, and how they write shapes."""

from collections.abc import Container, Mapping, Sequence
from typing import Any

from ..errors import DataError

NAMES = {
    "boxes": ("bbox", "bboxes", "boxes"),
    "labels": (
        "category", "categories", "category_id", "label", "labels", "class_id", "classes",
        "category_ids", "class", "class_name", "category_name", "class_label", "class_labels",
    ),
    "crowd": ("iscrowd", "is_crowd"),
    "polygons": ("segmentation", "polygons"),
    "keypoints": ("keypoints",),
    "scores": ("score", "scores"),
}  # fmt: skip
TURNS = ("angle", "angles", "rotation", "theta")
# Other values of an object that cannot be its class.
NO_CLASS = (
    "id", "ids", "area", "areas", "bbox_id", "image_id", "num_keypoints", "difficult", *TURNS,
)  # fmt: skip


def usual_fields(
    present: Container[str], given: Mapping[str, str | None] | None = None
) -> dict[str, str]:
    """From our fields to a dataset's: those that are `given`, and else the usual names."""
    remedy = "" if given is None else ", or fields={'angle': None} for upright boxes"
    given = given or {}
    if "angle" not in given and (turn := next(filter(present.__contains__, TURNS), None)):
        raise DataError(
            f"the dataset gives its boxes `{turn}`, and does not say in which unit or about which "
            f"point; pass its rows to ow.from_rows{remedy}"
        )
    usual = {ours: name for ours, names in NAMES.items() for name in names[::-1] if name in present}
    return {ours: name for ours, name in {**usual, **given}.items() if name}


def unknown_classes(dataset: str, columns: Sequence[str]) -> DataError:
    return DataError(
        f"the classes of {dataset} may be in {' or '.join(map(repr, columns))}; pass "
        f"fields={{'labels': {columns[0]!r}}}, or fields={{'labels': None}} for one class"
    )


def rings_of(shape: list[Any] | None) -> list[Any]:
    """An object has a list of rings, or one ring of numbers."""
    rings = [shape] if shape and not isinstance(shape[0], list) else shape or []
    return [ring for ring in rings if len(ring) > 2]


def triples_of(points: list[Any]) -> list[Any]:
    """COCO's flat x, y, v, x, y, v, ... as points."""
    if not points or isinstance(points[0], list):
        return points
    return [points[n : n + 3] for n in range(0, len(points), 3)]
