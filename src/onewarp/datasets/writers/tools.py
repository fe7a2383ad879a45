"""What the writers for labelling tools share: each object as shapes that a person can correct."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...geometry.rings import has_holes
from ...geometry.size import Size
from ...sample.objects import Objects
from ..patches import Patch, patch_of
from .base import Writer

SAME = 0.01  # pixels; a box this near to that of its outline need not be written


class Figure(NamedTuple):
    """The shapes of one object. If there are several, they are to be written as a group."""

    label: int
    box: list[float] | None  # None if it is the one around the outline
    rotated: np.ndarray | None
    rings: list[np.ndarray]
    mask: Patch | None
    keypoints: np.ndarray | None
    attributes: dict[str, Any]

    @property
    def grouped(self) -> bool:
        others = self.box, self.rotated, self.mask, self.keypoints
        return len(self.rings) + sum(each is not None for each in others) > 1


class ToolWriter(Writer):
    holds = frozenset({"crowd", "masks", "keypoints", "rotated_boxes", "scores", "track_ids"})

    def holds_plain(self, name: str, column: np.ndarray) -> bool:
        return column.ndim == 1 and column.dtype != object

    def figures(self, objects: Objects, size: Size) -> Iterator[Figure]:
        columns, shapes = objects.columns, objects.shapes()
        fitted = shapes.boxes()
        for n, (rings, attributes) in enumerate(
            zip(shapes.to_rings(), self.extras(objects), strict=True)
        ):
            box, around, mask = objects.boxes[n], fitted[n], None
            if has_holes(rings) or _is_traced(rings):
                rings, patch = [], patch_of(shapes, n, size)
                if patch.area:
                    mask = patch.tight()
                    around = mask.box
            rotated = columns["rotated_boxes"][n] if "rotated_boxes" in columns else None
            outlined = (rings or mask) and np.abs(box - around).max() <= SAME
            points = columns["keypoints"][n] if "keypoints" in columns else None
            yield Figure(
                int(columns["labels"][n]),
                None if outlined or rotated is not None else box.tolist(),
                rotated,
                rings,
                mask,
                points if points is not None and points[:, 2].any() else None,
                attributes | ({"crowd": True} if columns["crowd"][n] else {}),
            )


def _is_traced(rings: list[np.ndarray]) -> bool:
    """Whether they follow the edges of pixels, in more steps than anyone could edit."""
    steps = [np.diff(ring, axis=0) for ring in rings]
    return sum(map(len, steps)) > 16 and all((step == 0).any(1).all() for step in steps)
