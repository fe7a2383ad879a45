"""`Sample`: how one is made and read. Its verbs are in `verbs`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..geometry.boxes import BoxFormat, from_format
from ..picture import Encoded, Picture
from ..render import render
from .fields import COLUMNS, as_column, check_name, check_sides, make_objects, make_outlines
from .images import MAPS, make_map, make_picture
from .objects import Objects
from .output import OutputFormat
from .state import DRAWN, NO_HISTORY
from .symmetry import Pairs, Symmetry, as_pairs
from .trail import Trail, predictions
from .verbs import Verbs

if TYPE_CHECKING:
    from PIL.Image import Image


class Sample(Verbs):
    """An image and its labels. It is immutable, and draws its pixels only when they are read.

    `image` is an HWC RGB array (or H x W, or any number of channels), a path, or a file's bytes.
    Each field reads back under its own name, as an array, or as None if it was not given:

    - one row an object: `boxes`, `labels`, `weights`, `crowd`, `masks`, `polygons`, `keypoints`,
      `rotated_boxes`, `densepose`, `scores`, `class_scores`, `segment_ids`, and any other keyword,
      which is a column of your own. `visible` is the share of each object that is left.
    - one value a pixel: `semantic`, `panoptic`, `depth`, `extra_channels`.
    - for the whole image: `image_labels`, `image_scores`, `projection`, `meta`.

    `box_format` and `normalized` say how `boxes` are written here; they read back as pixel xyxy.
    `peak` is the value of white in a float image that is not within 0..1.
    """

    # Drawn in __getattr__: a cached property would hide a filter's AttributeError, and before
    # Python 3.12 would let only one thread draw at a time.
    image: np.ndarray
    masks: np.ndarray | None  # N x H x W booleans, unless `Format` asked for a stride or for ids

    def __init__(
        self,
        image: Any,
        *,
        boxes: Any = None,
        masks: Any = None,
        polygons: Any = None,
        keypoint_pairs: Sequence[Sequence[int]] | None = None,
        densepose_tables: str | os.PathLike[str] | None = None,
        semantic_fill: int | None = None,
        image_labels: Any = None,
        image_scores: Any = None,
        projection: Any = None,
        meta: Mapping[str, Any] | None = None,
        box_format: BoxFormat = "xyxy",
        normalized: bool = False,
        peak: float | None = None,
        columns: Mapping[str, Any] | None = None,
        **fields: Any,
    ) -> None:
        picture, flat = make_picture(image, peak)
        size = picture.size
        maps = {
            name: make_map(name, value, size, semantic_fill if name == "semantic" else None)
            for name in MAPS
            if (value := fields.pop(name, None)) is not None
        }
        for name in fields:
            check_name(name)
        if taken := [n for n in (*fields, *(columns or ())) if n not in COLUMNS and _is_taken(n)]:
            raise TypeError(f"`{taken[0]}` means something else on a Sample; rename your column")
        if boxes is not None:
            boxes = from_format(as_column("boxes", boxes), box_format, size if normalized else None)
            check_sides(boxes)
        given = {"boxes": boxes, **fields, **(columns or {})}
        objects = make_objects(given, make_outlines(polygons, masks, size), Symmetry())
        if keypoint_pairs is not None or densepose_tables:
            slots = (
                objects.columns["keypoints"].shape[1] if "keypoints" in objects.columns else None
            )
            pairs = None if keypoint_pairs is None else as_pairs(keypoint_pairs, slots)
            tables = os.path.abspath(densepose_tables) if densepose_tables else None
            objects = objects._replace(symmetry=Symmetry(pairs, tables))
        whole = self._whole_image_fields(
            image_labels=image_labels, image_scores=image_scores, projection=projection
        )
        made = self._of(
            picture,
            objects,
            maps=maps,
            output_format=OutputFormat(flat=flat),
            meta=dict(meta or {}),
            **whole,
        )
        self.__dict__.update(made.__dict__)

    @classmethod
    def _of(cls, picture: Picture, objects: Objects, **fields: Any) -> "Sample":
        """For readers: a source sample from parts that are known to be sound."""
        sample, source = object.__new__(cls), picture.layers[0].source if picture.layers else None
        path = source.path if isinstance(source, Encoded) else None
        sample.__dict__.update(
            picture=picture, objects=objects, path=path, _origin=picture, _trail=Trail(picture.size)
        )
        sample.__dict__.update(fields)
        return sample

    def _image(self) -> np.ndarray:
        image = render(self.picture, self.output_format.layout)
        flat = self.output_format.flat and self.picture.channels == 1
        return image.reshape(self.size) if flat else image

    def _masks(self) -> np.ndarray | None:
        return (
            self.output_format.masks(self.objects, self.size)
            if "outlined" in self.objects.columns
            else None
        )

    @property
    def polygons(self) -> list[list[np.ndarray]] | None:
        return self.objects.shapes().to_rings() if "outlined" in self.objects.columns else None

    @property
    def keypoint_pairs(self) -> Pairs | None:
        return self.objects.symmetry.keypoint_pairs

    def __getattr__(self, name: str) -> Any:
        """Pixels and columns. A column is a copy, so that writing to it changes no sample."""
        if name in ("image", "masks"):
            return self.__dict__.setdefault(
                name, self._image() if name == "image" else self._masks()
            )
        if name != "objects" and name in self.objects.columns:
            return self.output_format.column(self.objects, name, self.size).copy()
        if name in self.maps:
            values = render(self.maps[name].picture)
            return self.__dict__.setdefault(
                name, values[..., 0] if self.maps[name].flat else values
            )
        if name in COLUMNS or name in MAPS:
            return None
        raise AttributeError(f"the sample has no field `{name}`")

    def to_source(
        self, *, box_format: BoxFormat | None = None, normalized: bool | None = None, **given: Any
    ) -> "Sample":
        """Predictions made on this result, as a sample on its source image. No row is dropped.

        It takes the fields of `Sample`. Boxes are in the format that `.boxes` has here, unless
        told otherwise; masks and maps may be at a stride, and soft masks are cut at 0.5.
        """
        if self._trail is None:
            raise ValueError(
                "to_source has no one image to go back to: this sample was mixed from several"
            )
        for name in given.keys() - {"masks", "polygons", *MAPS}:
            check_name(name)
        view = OutputFormat(
            box_format=box_format or self.output_format.box_format,
            normalized=self.output_format.normalized if normalized is None else normalized,
        )
        maps = {
            name: self._trail.map_back(name, values, self.size, self.maps.get(name))
            for name in MAPS
            if (values := given.pop(name, None)) is not None
        }
        objects = self._trail.objects_back(
            predictions(given, self.size, view, self.objects.symmetry),
            given.get("boxes") is not None,
        )
        origin = self._origin or Picture(self._trail.source_size, (), opaque=False)
        return Sample._of(
            origin,
            objects,
            maps=maps,
            path=self.path,
            meta=self.meta,
            output_format=OutputFormat(flat=self.output_format.flat),
        )

    def draw(self, classes: Sequence[str] | None = None, size: Any = None) -> "Image":
        """A Pillow image of the sample with its labels, fitted to `size`."""
        from ..visualize import draw

        return draw(self, classes, size)

    def _repr_png_(self) -> bytes:
        from ..visualize import png

        return png(self.draw())

    def __getstate__(self) -> dict[str, Any]:
        """What was drawn can be drawn again, and a history may hold a user's closures."""
        return self._with(_history=self._history and NO_HISTORY).__dict__

    def __repr__(self) -> str:
        height, width = self.size
        fields = [name for name in (*self.objects.columns, *self.maps) if name != "visible"]
        names = ", ".join("masks" if name == "outlined" else name for name in sorted(fields))
        origin = f" from {self.path!r}" if self.path else ""
        return f"<Sample {width} x {height}{origin}, {len(self.objects.boxes)} objects: {names}>"


def _is_taken(name: str) -> bool:
    return hasattr(Sample, name) or name in ("picture", "objects", "outlined", *DRAWN)
