"""What an operator can do to a sample. Each verb returns a new one, with every label moved."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from ..errors import TargetError
from ..geometry.field import as_field
from ..geometry.matrix import IDENTITY, as_matrix, scaling, translation
from ..geometry.size import as_size
from ..geometry.window import frame
from ..picture import Fill, Interpolation, Picture
from ..picture.color import as_step
from ..render.filters.remap import remap
from . import mixing
from .fields import as_column, check_name, check_sides
from .images import Map
from .objects import BoxRule
from .occlusion import occlude
from .state import DRAWN, State, replayed


class Verbs(State):
    """The ways to change a `Sample`."""

    @replayed
    def warp(
        self,
        matrix: Any,
        size: Any = None,
        *,
        fill: Fill = 0,
        interpolation: Interpolation = "antialias",
        boxes: BoxRule = "fit",
        keypoint_order: Sequence[int] | None = None,
        semantic_fill: int | None = None,
    ) -> Self:
        """Move everything by a 2 x 3 or 3 x 3 matrix, into a frame of `size` (by default, this).

        A `fill` of None leaves the rest of the frame clear, for `overlay`. `boxes` names the rule
        for boxes. `keypoint_order` replaces the swap of pairs that a mirror brings.
        """
        matrix, old = as_matrix(matrix), self.picture.size
        new = old if size is None else as_size(size)
        if (matrix[6] or matrix[7] or matrix[8] != 1.0) and min(
            matrix[6] * x + matrix[7] * y + matrix[8] for x, y in frame(old)
        ) < 1e-6:
            raise ValueError("the perspective puts part of the picture beyond the horizon")
        moved = self._with(
            picture=self.picture.warp(matrix, new, fill, interpolation),
            objects=self.objects.warp(matrix, old, new, boxes, keypoint_order),
            _trail=self._trail and self._trail.then(matrix),
        )
        if self.maps:
            fills = {} if semantic_fill is None else {"semantic": semantic_fill}
            moved.__dict__["maps"] = {
                name: map.warp(matrix, new, None if fill is None else fills.get(name, map.fill))
                for name, map in self.maps.items()
            }
        if self.projection is not None:
            rows = np.reshape(matrix, (3, 3)) @ self.projection[:3]
            moved.__dict__["projection"] = np.concatenate([rows, self.projection[3:]])
        return moved

    def resize(self, size: Any, **options: Any) -> Self:
        """Stretch to a size. The options are those of `warp`."""
        (height, width), new = self.picture.size, as_size(size)
        return self.warp(scaling(new[1] / width, new[0] / height), new, **options)

    def crop(self, window: Sequence[float], **options: Any) -> Self:
        """Keep x1, y1, x2, y2, filled where that is outside. The options are those of `warp`."""
        left, top, right, bottom = window
        return self.warp(
            translation(-left, -top), (round(bottom - top), round(right - left)), **options
        )

    @replayed
    def distort(self, grid: np.ndarray, *, fill: float | Sequence[float] = 0) -> Self:
        """Bend everything. `grid` is rows x columns x (dx, dy), spread from edge to edge: the
        output at a point shows what was at that point plus the grid's value there."""
        self._without_camera("a distortion")
        grid = as_field(grid, self.size)
        inside = self.objects.warp(IDENTITY, self.size, self.size, "fit")

        def bent(picture: Picture, fill: Any, nearest: bool) -> Picture:
            return picture.filter(
                functools.partial(remap, grid, picture.per_channel(fill, "fill"), nearest)
            )

        return self._with(
            picture=bent(self.picture, fill, False),
            objects=inside.distort(grid, self.size).cut(self.size),
            maps=self._each_map(
                lambda map: bent(map.picture, map.fill, map.interpolation == "nearest")
            ),
            _trail=self._trail and self._trail.then_distort(grid, self.size),
        )

    @replayed
    def recolor(self, step: Any, *more: Any, clip: bool = True) -> Self:
        """Add steps: from `onewarp.color`, 3 x 3 or 3 x 4 matrices, or tables of 256 values."""
        picture = self.picture.recolor(as_step(step), *map(as_step, more), clip=clip)
        return self._with(picture=picture)

    @replayed
    def cast(self, dtype: DTypeLike, peak: float | None) -> Self:
        """Change the image's type and its value of white (None if it has none), but no value."""
        size, layers, channels, _, _, opaque = self.picture
        return self._with(picture=Picture(size, layers, channels, np.dtype(dtype), peak, opaque))

    @replayed
    def filter(
        self, function: Callable[[np.ndarray], np.ndarray], *, channels: int | None = None
    ) -> Self:
        """Pass the pixels through a function when they are drawn. It gets an HWC array of its own
        and returns one of the same size; it must not move things, nor draw random numbers."""
        return self._with(picture=self.picture.filter(function, channels=channels))

    @replayed
    def overlay(
        self,
        *others: Any,
        weight: float | None = None,
        mask: np.ndarray | None = None,
        occlude: bool = True,
        mixed: bool = True,
    ) -> Self:
        """Lay samples of this size on top, and add their objects. What they cover is cut away.

        One sample can instead be blended in with `weight`, or shown only where `mask` is set.
        `occlude=False` saves looking for covered objects; `mixed=False` keeps `to_source`.
        """
        if mixed:
            self._without_camera("mixing")
        if weight is None and mask is None:
            fields = mixing.stacked([self, *others], occlude)  # type: ignore[list-item]
        elif len(others) != 1 or (
            mask is not None and (weight is not None or mask.shape != self.size)
        ):
            raise ValueError(
                "overlay takes one sample with a weight, or one with a mask of its size"
            )
        elif mask is None:
            fields = mixing.blended(self, others[0], weight)  # type: ignore[arg-type]
        else:
            fields = mixing.pasted(self, others[0], mask > 0)  # type: ignore[arg-type]
        return self._with(_trail=None if mixed else self._trail, **fields)

    @replayed
    def paint(self, window: Sequence[float], fill: Fill = 0) -> Self:
        """Fill x1, y1, x2, y2 of the image. No label changes; `hide` does that."""
        left, top, right, bottom = window
        return self._with(picture=self.picture.paint((left, top, right, bottom), fill))

    @replayed
    def hide(self, cover: np.ndarray) -> Self:
        """Take an H x W mask out of masks and maps, hide the keypoints under it, and drop the
        objects that it covers wholly. Boxes keep their size, and `visible` falls."""
        if cover.shape != self.size:
            raise ValueError(f"hide takes a mask of shape {self.size}; got {cover.shape}")
        cover = cover > 0
        maps = self._each_map(
            lambda map: map.picture.filter(functools.partial(erase, cover, map.fill))
        )
        return self._with(objects=occlude(self.objects, cover, refit=False), maps=maps)

    def select(self, which: Any) -> Self:
        """Keep some objects: booleans, places or a slice; or a function of the sample that gives
        those, which `replay` can ask again about another frame."""
        count = len(self.objects.boxes)
        chosen = which(self) if callable(which) else which
        if type(chosen) is np.ndarray and chosen.dtype == bool and chosen.shape == (count,):
            (rows,) = chosen.nonzero()
            objects = self.objects if len(rows) == count else self.objects.take(rows)
        else:
            chosen = chosen if isinstance(chosen, slice) or np.size(chosen) else slice(0)
            objects = self.objects.take(np.atleast_1d(np.arange(count)[chosen]))
        return self._with(
            objects=objects, _history=self._noted("select", (which,), {}, callable(which))
        )

    def replace(self, **fields: Any) -> Self:
        """New values for columns (boxes as pixel xyxy) and for the fields of the whole image."""
        whole = {
            name: fields[name]
            for name in fields.keys() & {"image_labels", "image_scores", "projection"}
        }
        columns = {
            n: as_column(n, value) for n, value in fields.items() if n not in whole and n != "meta"
        }
        for name, column in columns.items():
            if name in ("masks", "polygons", *DRAWN) or len(column) != len(self.objects.boxes):
                raise ValueError(
                    f"replace takes columns of {len(self.objects.boxes)} rows; `{name}` is not one"
                )
            if name not in self.objects.columns:
                check_name(name)
        objects = self.objects.with_columns(**columns)
        if "boxes" in columns or "rotated_boxes" in columns:
            check_sides(objects.boxes)
            objects = objects._replace(outlines=objects.shapes())
            objects = objects.with_rings() if "rotated_boxes" in objects.columns else objects
        history = self._noted("replace", (), fields, False)
        return self._with(
            objects=objects,
            meta=fields.get("meta", self.meta),
            _history=history,
            **self._whole_image_fields(**whole),
        )

    @replayed
    def formatted(self, **settings: Any) -> Self:
        """Change how fields are read: any of the settings of `OutputFormat`."""
        return self._with(output_format=self.output_format._replace(**settings))

    @replayed
    def through(self, function: Callable[[Any], Any]) -> Self:
        """Apply a function of the sample as one verb. Use it to overlay a sample with parts of
        itself, so that `replay` takes those parts from the new frame."""
        return function(self)._with()

    @staticmethod
    def _whole_image_fields(**fields: Any) -> dict[str, np.ndarray | None]:
        types = {"image_labels": np.int64, "image_scores": np.float32, "projection": np.float64}
        arrays = {
            name: None if v is None else np.array(v, types[name], ndmin=1)
            for name, v in fields.items()
        }
        if (projection := arrays.get("projection")) is not None:
            if projection.shape not in ((3, 4), (4, 4)) or not np.isfinite(projection).all():
                raise ValueError(
                    f"`projection` must be a finite 4 x 4 matrix; got shape {projection.shape}"
                )
            arrays["projection"] = np.concatenate([projection, np.eye(4)[len(projection) :]])
        return arrays

    def _each_map(self, change: Callable[[Map], Picture]) -> dict[str, Map]:
        return {name: map._replace(picture=change(map)) for name, map in self.maps.items()}

    def _without_camera(self, what: str) -> None:
        if self.projection is not None:
            raise TargetError(f"no `projection` stays true after {what}; leave it out for cameras")


def erase(cover: np.ndarray, fill: Any, image: np.ndarray) -> np.ndarray:
    """A pixel filter that fills where a mask is set."""
    image[cover] = fill
    return image
