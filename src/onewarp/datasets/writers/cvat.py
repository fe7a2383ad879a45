"""CVAT for images 1.1: for each split, a folder with `annotations.xml` and `images`."""

import math
import re
import shutil
import tempfile
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from ...sample import Sample
from ...sample.objects import Objects
from ..formats.cvat_shapes import CORNERS
from ..table import Skeleton
from .base import fill_xml, rounded
from .tools import Figure, ToolWriter

# How CVAT declares an attribute of each type: its input, its default and its values.
INPUTS = {
    bool: ("checkbox", "false", "false"),
    int: ("number", "0", "-1000000000000\n1000000000000\n1"),
    float: ("number", "0", "-1000000000000\n1000000000000\n0.001"),
    str: ("text", "", ""),
}
NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CvatWriter(ToolWriter):
    """The images wait in a temporary file, since the labels are declared ahead of them."""

    def begin(self, split: str) -> None:
        super().begin(split)
        self.body = self.enter_context(tempfile.TemporaryFile(dir=self.folder))  # noqa: SIM115
        self.count = self.groups = 0
        self.types: dict[str, type] = {}
        self.posed: set[int] = set()

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        height, width = map(str, sample.size)
        image = Element("image", id=str(self.count), name=stem + suffix, width=width, height=height)
        for figure in self.figures(objects, sample.size):
            attributes = dict(figure.attributes)
            attributes.pop("group_id", None)
            common = {
                "label": self.classes[figure.label],
                "source": "auto" if "score" in attributes else "manual",
                "occluded": "1" if attributes.pop("occluded", "") in (True, "yes") else "0",
                "z_order": str(order if type(order := attributes.pop("z_order", 0)) is int else 0),
            }
            if figure.grouped:
                self.groups += 1
                common["group_id"] = str(self.groups)
            self.types |= {name: type(value) for name, value in attributes.items()}
            for shape in self._shapes(figure):
                shape.attrib = common | shape.attrib
                for name, value in attributes.items():
                    text = str(value).lower() if isinstance(value, bool) else str(value)
                    SubElement(shape, "attribute", name=name).text = text
                image.append(shape)
        self.body.write(_text(image))
        self.save(content, self.split, "images", stem + suffix)
        self.count += 1

    def end(self) -> None:
        meta = Element("meta")
        frames = {"start_frame": 0, "stop_frame": self.count - 1}
        task = {"name": self.split or "default", "size": self.count, "mode": "annotation"}
        fill_xml(meta, {"task": task | frames})
        labels = SubElement(meta[0], "labels")
        for label, name in enumerate(self.classes):
            skeleton = self.skeleton_of(label) if label in self.posed else None
            own = {"type": "skeleton", "svg": _svg(skeleton)} if skeleton else {"type": "any"}
            fill_xml(labels, {"label": {"name": name, **own, "attributes": {}}})
            for attribute, kind in self.types.items():
                declared = dict(
                    zip(("input_type", "default_value", "values"), INPUTS[kind], strict=True)
                )
                fill_xml(
                    labels[-1][-1], {"attribute": {"name": attribute, "mutable": False, **declared}}
                )
            if skeleton:
                for point in skeleton.names:
                    part = {"name": point, "type": "points", "attributes": {}, "parent": name}
                    fill_xml(labels, {"label": part})
        file = self.open(self.split, "annotations.xml")
        file.write(b'<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n')
        file.write(b"  <version>1.1</version>\n" + _text(meta))
        self.body.seek(0)
        shutil.copyfileobj(self.body, file)
        file.write(b"</annotations>\n")
        super().end()

    def _shapes(self, figure: Figure) -> Iterator[Element]:
        if figure.box is not None:
            yield _box(figure.box)
        if figure.rotated is not None:
            center, sides, angle = np.split(figure.rotated.astype(np.float64), [2, 4])
            box = _box([*(center - sides / 2), *(center + sides / 2)])
            box.set("rotation", str(round(math.degrees(angle[0]) % 360, 3)))
            yield box
        for ring in figure.rings:
            yield Element("polygon", points=";".join(f"{x},{y}" for x, y in rounded(ring)))
        if figure.mask:
            yield _mask(*figure.mask)
        if figure.keypoints is not None:
            self.posed.add(figure.label)
            skeleton, names = Element("skeleton"), self.skeleton_of(figure.label).names
            for name, (x, y, seen) in zip(names, rounded(figure.keypoints), strict=False):
                flags = {"outside": str(int(seen == 0)), "occluded": str(int(seen == 1))}
                SubElement(skeleton, "points", flags, label=name, points=f"{x},{y}")
            yield skeleton


def _box(sides: list[Any]) -> Element:
    return Element("box", dict(zip(CORNERS, map(str, rounded(np.array(sides))), strict=True)))


def _mask(mask: np.ndarray, left: int, top: int) -> Element:
    changes = np.flatnonzero(np.diff(mask.ravel(), prepend=False))
    runs = np.diff(changes, prepend=0, append=mask.size).tolist()
    place = {"left": left, "top": top, "width": mask.shape[1], "height": mask.shape[0]}
    return Element("mask", {k: str(v) for k, v in place.items()}, rle=", ".join(map(str, runs)))


def _svg(skeleton: Skeleton) -> str:
    """CVAT's template of a skeleton. We know no pose for it, so its points lie on a circle."""
    turns = np.exp(2j * np.pi * np.arange(len(skeleton.names)) / len(skeleton.names))
    places = [(f"{50 + 40 * turn.real:.1f}", f"{50 + 40 * turn.imag:.1f}") for turn in turns]
    parts = []
    for a, b in skeleton.edges:
        ends = dict(zip(("x1", "y1", "x2", "y2"), places[a] + places[b], strict=True))
        nodes = {"data-node-from": str(a + 1), "data-node-to": str(b + 1)}
        parts.append(Element("line", {**ends, "data-type": "edge", **nodes}))
    for slot, (name, (x, y)) in enumerate(zip(skeleton.names, places, strict=True), 1):
        ids = {"data-element-id": str(slot), "data-node-id": str(slot), "data-label-name": name}
        parts.append(Element("circle", {"data-type": "element node", **ids}, r="1.5", cx=x, cy=y))
    return "\n".join(ElementTree.tostring(p, "unicode", short_empty_elements=False) for p in parts)


def _text(element: Element) -> bytes:
    ElementTree.indent(element, level=1)
    return NOT_XML.sub(" ", f"  {ElementTree.tostring(element, 'unicode')}\n").encode()
