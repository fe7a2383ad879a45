"""Pascal VOC: XML files, lists of splits, and masks as palette PNGs."""

from xml.etree import ElementTree

import numpy as np
from PIL import Image

from ...geometry import rle
from ...geometry.raster import rasterize
from ...sample import Sample
from ...sample.arrays import as_flags
from ...sample.objects import Objects
from ..formats.voc import SIDES
from .base import Writer, fill_xml
from .pictures import encoded

FLAGS = ("truncated", "difficult")
MOST_MASKS = 254  # 0 is the background, and 255 is void
# VOC's colors: the bits of an index are dealt to red, green and blue, from their high ends.
PALETTE = bytes(
    sum((index >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(3))
    for index in range(256)
    for channel in range(3)
)


class VocWriter(Writer):
    holds = frozenset({*FLAGS, "masks", "semantic"})

    def begin(self, split: str) -> None:
        super().begin(split or "train")
        self.listing = self.open("ImageSets", "Main", f"{self.split}.txt")

    def write(
        self, sample: Sample, objects: Objects, stem: str, suffix: str, content: bytes
    ) -> None:
        columns, (height, width) = objects.columns, sample.size
        root = ElementTree.Element("annotation")
        size = {"width": width, "height": height, "depth": sample.picture.channels}
        fill_xml(
            root, {"filename": stem + suffix, "size": size, "segmented": int("outlined" in columns)}
        )
        marks = {key: as_flags(columns[key]) for key in FLAGS if key in columns}
        for n, box in enumerate(objects.boxes.astype(np.float64) + np.array([1, 1, 0, 0])):
            flags = {key: int(key in marks and marks[key][n]) for key in FLAGS}
            sides = {
                side: f"{value:.3f}".rstrip("0").rstrip(".")
                for side, value in zip(SIDES, box, strict=True)
            }
            name = self.classes[columns["labels"][n]]
            fill_xml(
                root, {"object": {"name": name, "pose": "Unspecified", **flags, "bndbox": sides}}
            )
        ElementTree.indent(root)
        self.save(ElementTree.tostring(root, "unicode") + "\n", "Annotations", stem + ".xml")
        self.save(content, "JPEGImages", stem + suffix)
        self.listing.write(f"{stem}\n".encode())
        if "outlined" in columns:
            shapes = objects.shapes()
            ids = rasterize(shapes, sample.size, ids=True)
            each = (rle.runs_inside(shapes, n, sample.size) for n in range(len(objects.boxes)))
            if sum(runs[1::2].sum() for runs in each) > np.count_nonzero(ids):
                self.lost["overlapping masks, of which the smaller was kept whole"] += 1
            if ids.max() > MOST_MASKS:
                self.lost[f"masks after the first {MOST_MASKS}"] += 1
            self._map(np.where(ids > MOST_MASKS, 255, ids), "SegmentationObject", stem)
        if (semantic := sample.semantic) is not None:
            if (wide := (semantic < 0) | (semantic > 255)).any():
                self.lost["semantic values outside 0 to 255, which became void"] += 1
            self._map(np.where(wide, np.uint8(255), semantic), "SegmentationClass", stem)

    def finish(self) -> None:
        self.save_classes()

    def _map(self, values: np.ndarray, folder: str, stem: str) -> None:
        image = Image.fromarray(values.astype(np.uint8))
        image.putpalette(PALETTE)
        self.save(encoded(image, "PNG"), folder, stem + ".png")
