"""LabelMe, which X-AnyLabeling also opens: a JSON file beside each image."""

import base64
import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

from ...geometry import rotated
from ...sample import Sample
from ...sample.objects import Objects
from ..formats.labelme import OWN_KEYS
from .base import rounded
from .pictures import encoded
from .tools import Figure, ToolWriter

VERSION = "5.4.0"  # the first with masks


class LabelMeWriter(ToolWriter):
    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        figures, shapes = list(self.figures(objects, sample.size)), []
        for number, figure in enumerate(figures):
            common = {"group_id": number if figure.grouped else None, "description": ""}
            label = self.classes[figure.label]
            shapes += [
                {"label": label, **common, **shape, **_attributes(figure.attributes)}
                for shape in _shapes(figure)
            ]
            if figure.keypoints is not None:
                names = self.skeleton_of(figure.label).names
                for name, (x, y, seen) in zip(names, rounded(figure.keypoints), strict=False):
                    point = {"shape_type": "point", "points": [[x, y]]}
                    if seen:
                        shapes.append(
                            {"label": name, **common, **point, "flags": {"occluded": seen == 1}}
                        )
        document: dict[str, Any] = {
            "version": VERSION,
            "flags": {},
            "shapes": shapes,
            "imagePath": stem + suffix,
            "imageData": None,
            "imageHeight": sample.size[0],
            "imageWidth": sample.size[1],
        }
        if posed := sorted({figure.label for figure in figures if figure.keypoints is not None}):
            document["skeletons"] = {self.classes[n]: self.skeleton_of(n)._asdict() for n in posed}
        self.save(json.dumps(document) + "\n", self.split, stem + ".json")
        self.save(content, self.split, stem + suffix)

    def holds_plain(self, name: str, column: np.ndarray) -> bool:
        return name not in OWN_KEYS and super().holds_plain(name, column)

    def extras(self, objects: Objects) -> list[dict[str, Any]]:
        """Groups are numbered anew, since they now say which shapes make an object."""
        return [
            {k: v for k, v in row.items() if k != "group_id"} for row in super().extras(objects)
        ]

    def end(self) -> None:
        self.save_classes(self.split)
        super().end()


def _shapes(figure: Figure) -> Iterator[dict[str, Any]]:
    if figure.box is not None:
        yield {"shape_type": "rectangle", "points": rounded(np.reshape(figure.box, (2, 2)))}
    if figure.rotated is not None:
        corners = rotated.corners(figure.rotated[None])[0]
        yield {"shape_type": "oriented_rectangle", "points": rounded(corners)}
    for ring in figure.rings:
        yield {"shape_type": "polygon", "points": rounded(ring)}
    if figure.mask:
        mask, left, top = figure.mask
        png = encoded(Image.fromarray(mask.astype(np.uint8)), "PNG")
        last = [left + mask.shape[1] - 1, top + mask.shape[0] - 1]  # both ends are included
        yield {
            "shape_type": "mask",
            "points": [[left, top], last],
            "mask": base64.b64encode(png).decode(),
        }


def _attributes(given: dict[str, Any]) -> dict[str, Any]:
    """LabelMe shows flags, and keeps any other key as it is."""
    flags = {name: value for name, value in given.items() if isinstance(value, bool)}
    others = {name: value for name, value in given.items() if name not in flags}
    if "description" in others:
        others["description"] = str(others["description"])
    return {"flags": flags, **others}
