"""`Sample`: an image with its labels, and the verbs that make new ones of it."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, TypedDict, TypeVar, Unpack

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..errors import TargetError, nearest
from ..geometry.boxes import BoxFormat, from_format
from ..geometry.field import as_field
from ..geometry.matrix import IDENTITY, as_matrix, scaling, translation
from ..geometry.moving import RULES
from ..geometry.records import record
from ..geometry.size import Size, SizeLike, as_size
from ..geometry.window import frame
from ..picture import Encoded, Fill, Interpolation, Picture, color
from ..picture.coding import Coding
from ..render import Decoder, Layout, render, render_into
from ..render.filters.veils import erased
from . import mixing
from .arrays import Values, as_array
from .fields import (
    COLUMNS,
    WHOLE_IMAGE,
    as_columns,
    as_whole,
    check_name,
    check_sides,
    make_outlines,
    objects_of,
    with_fields,
)
from .images import ImageLike, make_picture
from .kinds import Kind, Map
from .maps import MAPS, MapPicture, is_map, make_map, remapped
from .motion import BoxRule, Motion
from .objects import NO_SYMMETRY, Objects
from .occlusion import as_cover, occlude
from .output import OutputFormat, OutputSettings
from .state import NO_HISTORY, History, SourceImage, Step, replayed
from .symmetry import Pairs, Symmetry, as_pairs
from .trail import Trail, predictions
from .unmoved import Unmoved, warp_later

if TYPE_CHECKING:
    from PIL.Image import Image

T = TypeVar("T")
Field = Values | Kind | Map | os.PathLike[str] | Callable[[], np.ndarray] | None
MARKS = Kind, Map
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


class WarpOptions(TypedDict, total=False):
    """The keywords of `warp`."""

    fill: Fill
    interpolation: Interpolation
    boxes: BoxRule
    keypoint_order: Sequence[int] | None
    semantic_fill: int | None


class State(TypedDict, total=False):
    """All that a sample holds. `Sample` says what each is."""

    picture: Picture
    objects: Objects | Unmoved
    maps: Mapping[str, MapPicture]
    output_format: OutputFormat
    image_labels: np.ndarray | None
    image_scores: np.ndarray | None
    projection: np.ndarray | None
    meta: Mapping[str, Any]
    path: str | None
    steps: tuple[Step, ...]
    _origin: Picture | None
    _trail: Trail | None
    _view: Trail | None
    _history: History | None
    _sources: tuple[SourceImage, ...]
    _dialect_states: Mapping[type, Any]
    _coding: Coding | None
    _index: int


class Sample:
    """An image and its labels. It is immutable, and renders its pixels only when they are read.

    `image` is an HWC RGB array (or H x W, or any number of channels), a path, or a file's bytes.
    Each field reads back under its own name, as an array, or as None if it was not given:

    - one row an object: `boxes`, `labels`, `weights`, `crowd`, `masks`, `polygons`, `keypoints`,
      `rotated_boxes`, `densepose`, `scores`, `class_scores`, `segment_ids`, `track_ids`.
      `visible` is the share of each object that is left.
    - one value a pixel: `semantic`, `panoptic`, `depth`, `extra_channels`.
    - for the whole image: `image_labels`, `image_scores`, `projection`, `meta`.

    Any other keyword is a field of your own, read as `sample["name"]` or `sample.name`. It is a
    column that nothing moves, unless it is marked with `Points`, `Map` or another `Kind`.

    `box_format` and `normalized` say how `boxes` are written here; they read back as pixel xyxy.
    `peak` is the value of white in a float image that is not within 0..1. With `copy=False`, you
    promise not to write to the image or the maps while the sample or its results are in use.
    """

    # What a sample holds. Nothing changes it once it is made.
    picture: Picture
    maps: Mapping[str, MapPicture] = {}
    output_format: OutputFormat = OutputFormat()
    image_labels: Integers | None = None
    image_scores: Floats | None = None
    projection: NDArray[np.float64] | None = None
    meta: Mapping[str, Any] = {}
    path: str | None = None
    steps: tuple[Step, ...] = ()
    _origin: Picture | None = None  # the source image, for `to_source`
    _trail: Trail | None = None  # None after mixing
    _view: Trail | None = None  # of the result that `to_source` made this from
    _history: History | None = None
    _sources: tuple[SourceImage, ...] = ()  # empty before mixing
    _dialect_states: Mapping[type, Any] = {}
    _coding: Coding | None = None  # for a sample from a batch, whose colour steps are behind it
    _index: int = -1  # its place in a dataset, for an adapter that cannot pass that along

    # What is made when it is read. Not properties: those would hide a filter's AttributeError,
    # and would keep a column of the user's own from having one of the newer names.
    image: NDArray[Any]
    masks: NDArray[Any] | None  # N x H x W booleans, unless `Format` asked for a stride or for ids
    boxes: Floats
    labels: Integers
    weights: Floats
    crowd: NDArray[np.bool_]
    visible: Floats
    scores: Floats | None
    class_scores: Floats | None
    segment_ids: Integers | None
    track_ids: Integers | None
    keypoints: Floats | None
    densepose: Floats | None
    rotated_boxes: Floats | None
    semantic: NDArray[Any] | None
    panoptic: NDArray[Any] | None
    depth: NDArray[Any] | None
    extra_channels: NDArray[Any] | None
    sources: tuple[SourceImage, ...]  # the images that it was made from; several after mixing
    source_index: Integers  # for each object, the place of its image in `sources`

    def __init__(
        self,
        image: ImageLike,
        *,
        boxes: Values | None = None,
        masks: Values | None = None,
        polygons: Values | None = None,
        keypoint_pairs: Sequence[Sequence[int]] | None = None,
        densepose_tables: str | os.PathLike[str] | None = None,
        semantic_fill: int | None = None,
        meta: Mapping[str, Any] | None = None,
        box_format: BoxFormat = "xyxy",
        normalized: bool = False,
        peak: float | None = None,
        copy: bool = True,
        columns: Mapping[str, Field] | None = None,
        **fields: Field,
    ) -> None:
        picture, flat = make_picture(image, peak, copy)
        state: dict[str, Any] = _source_state(picture)
        for name, value in fields.items():
            _check_spelling(name, value)
        given, maps = {"boxes": boxes}, {}
        for name, value in {**fields, **(columns or {})}.items():
            _check_free(name)
            if value is None:
                continue
            if name in WHOLE_IMAGE:
                state[name] = as_whole(name, value)
            elif is_map(name, value):
                fill = semantic_fill if name == "semantic" else None
                maps[name] = make_map(name, value, picture.size, fill, copy=copy)
            else:
                given[name] = value  # type: ignore[assignment]
        arrays, own = as_columns(given)
        if boxes is not None:
            size = picture.size if normalized else None
            arrays["boxes"] = np.ascontiguousarray(from_format(arrays["boxes"], box_format, size))
            check_sides(arrays["boxes"])
        symmetry = NO_SYMMETRY
        if keypoint_pairs is not None or densepose_tables:
            slots = arrays["keypoints"].shape[1] if "keypoints" in arrays else None
            symmetry = Symmetry(
                None if keypoint_pairs is None else as_pairs(keypoint_pairs, slots),
                os.path.abspath(densepose_tables) if densepose_tables else None,
            )
        objects = objects_of(arrays, own, make_outlines(polygons, masks, picture.size), symmetry)
        if flat:
            state["output_format"] = OutputFormat(flat=True)
        self.__dict__.update(state, objects=objects, maps=maps, meta=dict(meta or {}))

    @classmethod
    def _of(cls, picture: Picture, objects: Objects | Unmoved, **state: Any) -> Self:
        """For readers: a source sample from parts that are known to be sound."""
        sample = object.__new__(cls)
        sample.__dict__.update(_source_state(picture), objects=objects, **state)
        return sample

    def _with(self, **changes: Unpack[State]) -> Self:
        """A copy with other state, unchecked, and without what was rendered."""
        copy, state = object.__new__(type(self)), self.__dict__ | changes
        if "_rendered" in state:
            del state["_rendered"]
        _set_state(copy, state)
        return copy

    # Reading

    @property
    def objects(self) -> Objects:
        """The table of the per-object fields. Warps move it only when it is read."""
        state = self.__dict__
        objects = state["objects"]
        if type(objects) is Unmoved:
            objects = state["objects"] = objects.moved()
        return objects

    @property
    def size(self) -> Size:
        """(height, width)."""
        return self.picture.size

    @property
    def source_size(self) -> Size:
        """The size of the image that `to_source` goes back to; after mixing, this one's."""
        return self._trail.source_size if self._trail else self.size

    @property
    def polygons(self) -> list[list[Floats]] | None:
        """Each object's rings of (x, y) points."""
        return self.objects.shapes().to_rings() if "outlined" in self.objects.columns else None

    @property
    def keypoint_pairs(self) -> Pairs | None:
        """The (left, right) places of keypoints that a mirror swaps."""
        return self.objects.symmetry.keypoint_pairs

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A column, a map, the image or the masks. A column is a copy, so that writing to it
        changes no sample."""
        if name in self.objects.columns:
            return self.output_format.read(self.objects, name, self.picture.size)
        if name not in self:
            raise KeyError(self._no_field(name))
        rendered = self.__dict__.setdefault("_rendered", {})
        return rendered[name] if name in rendered else rendered.setdefault(name, self._render(name))

    def __contains__(self, name: object) -> bool:
        if name == "masks":
            return "outlined" in self.objects.columns
        return name == "image" or name in self.objects.columns or name in self.maps

    __iter__ = None  # `sample[name]` does not make it a sequence

    def _render(self, name: str) -> np.ndarray:
        if name == "masks":
            return self.output_format.masks(self.objects, self.size)
        if name in self.maps:
            values = render(self.maps[name].picture)
            return values[..., 0] if self.maps[name].flat else values
        image = render(self.picture, self.output_format.layout)
        flat = self.output_format.flat and self.picture.channels == 1
        return image.reshape(self.size) if flat else image

    def _field(self, name: str) -> Any:
        if "objects" not in self.__dict__:  # while it is unpickled
            raise AttributeError(name)
        if name in self.objects.columns:
            return self.output_format.read(self.objects, name, self.picture.size)
        if name in self:
            return self[name]
        if name in COLUMNS or name in MAPS or name == "masks":
            return None
        if name == "sources":
            return self._source_images()
        if name == "source_index":
            index = self.objects.source_index
            index = np.zeros(len(self.objects.boxes), np.int64) if index is None else index.copy()
            return self.output_format.padded(index)
        # Libraries probe for private names, and should not wait for a suggestion.
        raise AttributeError(name if name[0] == "_" else self._no_field(name))

    def _source_images(self) -> tuple[SourceImage, ...]:
        return self._sources or (record(SourceImage, (self.path, self.meta)),)

    def _no_field(self, name: object) -> str:
        return f"the sample has no field `{name}`; {nearest(name, self._field_names())}"

    def _field_names(self) -> list[str]:
        names = (*self.objects.columns, *self.maps)
        return sorted(
            "masks" if name == "outlined" else name for name in names if name != "visible"
        )

    def render_into(
        self, out: np.ndarray, layout: Layout = "HWC", decoder: Decoder | None = None
    ) -> None:
        """Write the image into the top left of a contiguous array, and zeros into the rest."""
        render_into(self.picture, out, layout, decoder or Decoder())

    def draw(self, classes: Sequence[str] | None = None, size: int | Size | None = None) -> "Image":
        """A Pillow image of the sample with its labels, fitted to `size`."""
        from ..visualize import draw

        return draw(self, classes, size)

    # Verbs. Each returns a new sample, with every label moved.

    @replayed
    def warp(
        self,
        matrix: Values,
        size: SizeLike | None = None,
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
        m, old, trail = as_matrix(matrix), self.picture.size, self._trail
        new = old if size is None else as_size(size)
        perspective = m[6] or m[7] or m[8] != 1.0
        if perspective and min(m[6] * x + m[7] * y + m[8] for x, y in frame(old)) < 1e-6:
            raise ValueError("the perspective puts part of the picture beyond the horizon")
        if boxes not in RULES:
            raise ValueError(f"the box rule is one of {tuple(RULES)}; got {boxes!r}")
        motion = record(Motion, (m, old, new, boxes, keypoint_order, None, False))
        moved = self._with(
            picture=self.picture.warp(m, new, fill, interpolation),
            objects=warp_later(self.__dict__["objects"], motion),
            _trail=trail and record(Trail, (trail.source_size, (*trail.motions, motion))),
        )
        if self.maps:
            fills = {} if semantic_fill is None else {"semantic": semantic_fill}
            maps = {
                name: map.warp(m, new, None if fill is None else fills.get(name, map.fill))
                for name, map in self.maps.items()
            }
            moved = moved._with(maps=maps)
        if self.projection is not None:
            rows = np.reshape(m, (3, 3)) @ self.projection[:3]
            moved = moved._with(projection=np.concatenate([rows, self.projection[3:]]))
        return moved

    def resize(self, size: SizeLike, **options: Unpack[WarpOptions]) -> Self:
        """Stretch to a size. The options are those of `warp`."""
        (height, width), new = self.picture.size, as_size(size)
        return self.warp(scaling(new[1] / width, new[0] / height), new, **options)

    def crop(self, window: Sequence[float] | np.ndarray, **options: Unpack[WarpOptions]) -> Self:
        """Keep x1, y1, x2, y2, filled where that is outside. The options are those of `warp`."""
        left, top, right, bottom = window
        size = round(bottom - top), round(right - left)
        return self.warp(translation(-left, -top), size, **options)

    @replayed
    def distort(self, grid: np.ndarray, *, fill: float | Sequence[float] | str = 0) -> Self:
        """Bend everything. `grid` is rows x columns x (dx, dy), spread from edge to edge: the
        output at a point shows what was at that point plus the grid's value there."""
        self._without_camera("a distortion")
        grid, trail = as_field(grid, self.size), self._trail
        motion = Motion(IDENTITY, self.size, self.size, grid=grid)
        return self._with(
            picture=remapped(self.picture, grid, fill, nearest=False),
            objects=self.objects.distort(motion),
            maps={name: map.distort(grid) for name, map in self.maps.items()},
            _trail=trail and Trail(trail.source_size, (*trail.motions, motion)),
        )

    @replayed
    def recolor(
        self, step: color.Step | Values, *more: color.Step | Values, clip: bool = True
    ) -> Self:
        """Add steps: from `onewarp.color`, 3 x 3 or 3 x 4 matrices, or tables of 256 values."""
        picture = self.picture.recolor(color.as_step(step), *map(color.as_step, more), clip=clip)
        return self._with(picture=picture)

    @replayed
    def cast(self, dtype: DTypeLike, peak: float | None) -> Self:
        """Change the image's type and its value of white (None if it has none), but no value."""
        size, layers, channels, _, _, opaque = self.picture
        picture = record(Picture, (size, layers, channels, np.dtype(dtype), peak, opaque))
        return self._with(picture=picture)

    @replayed
    def filter(
        self, function: Callable[[np.ndarray], np.ndarray], *, channels: int | None = None
    ) -> Self:
        """Pass the pixels through a function when they are rendered. It gets an HWC array of its
        own and returns one of the same size; it must not move things, nor draw random numbers."""
        return self._with(picture=self.picture.filter(function, channels=channels))

    @replayed
    def overlay(
        self,
        *others: "Sample",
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
        samples: list[Sample] = [self, *others]
        numbers = []
        sources: list[SourceImage] = []
        for sample in samples:
            first = len(sources)
            sources += sample._source_images()
            numbers.append(range(first, len(sources)))
        if weight is None and mask is None:
            state = mixing.stacked(samples, numbers, occlude)
        elif len(others) == 1 and weight is not None and mask is None:
            state = mixing.blended(samples, numbers, weight)
        elif len(others) == 1 and weight is None and mask is not None and mask.shape == self.size:
            state = mixing.pasted(samples, numbers, as_cover(mask))
        else:
            raise ValueError(
                "overlay takes one sample with a weight, or one with a mask of its size"
            )
        state["_sources"], state["_trail"] = tuple(sources), None if mixed else self._trail
        return self._with(**state)

    @replayed
    def paint(self, window: Sequence[float] | np.ndarray, fill: Fill = 0) -> Self:
        """Fill x1, y1, x2, y2 of the image. No label changes; `hide` does that."""
        left, top, right, bottom = window
        return self._with(picture=self.picture.paint((left, top, right, bottom), fill))

    @replayed
    def hide(self, cover: np.ndarray) -> Self:
        """Take an H x W mask out of masks and maps, hide the keypoints under it, and drop the
        objects that it covers wholly. Boxes keep their size, and `visible` falls."""
        if cover.shape != self.size:
            raise ValueError(f"hide takes a mask of shape {self.size}; got {cover.shape}")
        cover = as_cover(cover)
        maps = {
            name: map._replace(
                picture=map.picture.filter(functools.partial(erased, cover, map.fill))
            )
            for name, map in self.maps.items()
        }
        return self._with(objects=occlude(self.objects, cover, refit=False), maps=maps)

    def select(self, which: "Values | slice | Callable[[Sample], Values | slice]") -> Self:
        """Keep some objects: booleans, places or a slice; or a function of the sample that gives
        those, which `replay` can ask again about another frame."""
        count = len(self.objects.columns["boxes"])
        chosen: Any = which(self) if callable(which) else which
        if type(chosen) is np.ndarray and chosen.dtype == bool and chosen.shape == (count,):
            (rows,) = chosen.nonzero()
            objects = self.objects if len(rows) == count else self.objects.take(rows)
        else:
            if not isinstance(chosen, slice):
                chosen = chosen if np.size(chosen := as_array(chosen)) else slice(0)
            objects = self.objects.take(np.atleast_1d(np.arange(count)[chosen]))
        history = self._noted(Sample.select, (which,), {}, always=callable(which))
        return self._with(objects=objects, _history=history)

    def replace(self, *, meta: Mapping[str, Any] | None = None, **fields: Field) -> Self:
        """New values for columns (boxes as pixel xyxy), maps and the fields of the whole image.
        A field keeps its kind unless it is marked anew, and None takes it away."""
        state: Any = {} if meta is None else {"meta": meta}
        columns: dict[str, Field] = {}
        maps = dict(self.maps)
        for name, value in fields.items():
            if name in ("image", "masks", "polygons"):
                raise ValueError(f"replace takes columns and maps; `{name}` is not one")
            if name not in self:
                _check_spelling(name, value)
                _check_free(name)
            if name in WHOLE_IMAGE:
                state[name] = None if value is None else as_whole(name, value)
            elif name in maps or is_map(name, value):
                if name in self.objects.columns:
                    columns[name] = None
                like = maps.pop(name, None)
                if value is not None:
                    maps[name] = make_map(name, value, self.size, like=like)
            else:
                columns[name] = value
        removes = meta is None and all(value is None for value in fields.values())
        history = self._noted(Sample.replace, (), {"meta": meta, **fields}, always=removes)
        objects = with_fields(self.objects, columns)
        return self._with(objects=objects, maps=maps, _history=history, **state)

    @replayed
    def formatted(self, **settings: Unpack[OutputSettings]) -> Self:
        """Change how fields are read, as the operator `Format` does. No verb sees it."""
        return self._with(output_format=self.output_format._replace(**settings))

    @replayed
    def with_map_fill(self, name: str, fill: float) -> Self:
        """Fill a map with another value from here on, if the sample has that map."""
        maps = {n: map.with_fill(fill) if n == name else map for n, map in self.maps.items()}
        return self._with(maps=maps)

    @replayed
    def through(self, function: "Callable[[Any], Sample]") -> Self:
        """Apply a function of the sample as one verb. Use it to overlay a sample with parts of
        itself, so that `replay` takes those parts from the new frame."""
        return function(self)._with()  # type: ignore[return-value]

    def with_parts(
        self,
        *,
        picture: Picture | None = None,
        objects: Objects | None = None,
        maps: Mapping[str, MapPicture] | None = None,
    ) -> Self:
        """For what no other verb does: other parts, of the same size, taken as they are. Call
        it inside `through`, since `replay` cannot know how the parts were made."""
        return self._with(
            picture=picture or self.picture,
            objects=objects or self.objects,
            maps=self.maps if maps is None else maps,
        )

    def dialect_state(self, kind: type[T]) -> T | None:
        """What a framework's steps keep with the sample, found by its class."""
        return self._dialect_states.get(kind)

    @replayed
    def with_dialect_state(self, state: object) -> Self:
        """Keep a plain value, such as a named tuple, in place of the last one of its class. If
        it has a method `shown`, the entries that that returns are also put in `meta`."""
        meta = {**self.meta, **state.shown()} if hasattr(state, "shown") else self.meta
        return self._with(_dialect_states={**self._dialect_states, type(state): state}, meta=meta)

    def _without_camera(self, what: str) -> None:
        if self.projection is not None:
            raise TargetError(f"no `projection` stays true after {what}; leave it out for cameras")

    # Between a result and its source

    def to_source(
        self, *, box_format: BoxFormat | None = None, normalized: bool | None = None, **given: Field
    ) -> "Sample":
        """Predictions made on this result, as a sample on its source image. No row is dropped.

        It takes the fields of `Sample`, as arrays or any library's tensors. Boxes are in the
        format that `.boxes` has here, unless told otherwise; masks and maps may be at a stride,
        and soft masks are cut at 0.5. A field of your own has the kind that it has here.
        """
        trail, columns, maps, state = self._one_way("to_source"), {}, {}, {}
        for name, value in given.items():
            if name not in self:
                _check_spelling(name, value)
            if value is None:
                continue
            if name in WHOLE_IMAGE and name != "projection":
                state[name] = as_whole(name, value)
            elif name in self.maps or is_map(name, value):
                maps[name] = trail.map_back(name, value, self.size, self.maps.get(name))
            else:
                columns[name] = value
        format = OutputFormat(
            box_format=box_format or self.output_format.box_format,
            normalized=self.output_format.normalized if normalized is None else normalized,
        )
        objects = predictions(columns, self.size, format, self.objects)
        return Sample._of(
            self._origin or Picture(trail.source_size, (), opaque=False),
            trail.objects_back(objects, boxed="boxes" in columns),
            maps=maps,
            path=self.path,
            meta=self.meta,
            output_format=OutputFormat(flat=self.output_format.flat),
            _view=trail,
            **state,
        )

    def from_source(self, sample: "Sample") -> Self:
        """This result's image with other labels: those of a sample on its source image, such as
        what `to_source` returned for another view, moved and cut as this one's were."""
        trail = self._one_way("from_source")
        if sample.size != trail.source_size:
            raise ValueError(
                f"from_source takes a sample on the source image, of size {trail.source_size}; "
                f"got {sample.size}. Pass a result through its to_source first"
            )
        objects, maps = sample.objects._replace(source_index=None), sample.maps
        if objects.symmetry == NO_SYMMETRY:
            objects = objects._replace(symmetry=self.objects.symmetry)
        for motion in trail.motions:
            if motion.grid is None:
                objects = objects.warp(motion)
                maps = {n: m.warp(motion.matrix, motion.size, m.fill) for n, m in maps.items()}
            else:
                objects = objects.distort(motion)
                maps = {name: map.distort(motion.grid) for name, map in maps.items()}
        return self._with(
            objects=objects,
            maps=maps,
            image_labels=sample.image_labels,
            image_scores=sample.image_scores,
        )

    def _one_way(self, verb: str) -> Trail:
        if self._trail is None:
            raise ValueError(
                f"{verb} has no one image to go back to: this sample was mixed from several"
            )
        return self._trail

    # Doing it again

    def replay(self, sample: "Sample") -> "Sample":
        """Do to another frame, or to a paired image, exactly what was done to make this result."""
        if self._trail is None:
            raise ValueError("a sample that was mixed from several cannot be replayed on one")
        return (self._history.replay(sample) if self._history else sample)._with(steps=self.steps)

    def _begun(self) -> Self:
        """The same sample, as the point that `replay` starts from."""
        return self._with(
            _history=record(History, (None, Sample._begun_at, (self.picture.size,), {}))
        )

    def _begun_at(self, size: Size) -> Self:
        if size != self.size:
            raise ValueError(f"replay needs a sample of size {size}; got {self.size}")
        return self._begun()

    def _noted(
        self,
        verb: Callable[..., "Sample"],
        arguments: tuple[Any, ...],
        keywords: Mapping[str, Any],
        always: bool,
    ) -> History:
        if always:
            return record(History, (self._history, verb, arguments, keywords))
        boxes = self.objects.columns["boxes"]
        call = self._history, Sample._if_same_objects, (boxes, verb, *arguments), keywords
        return record(History, call)

    def _if_same_objects(
        self, boxes: np.ndarray, verb: Callable[..., Self], /, *arguments: Any, **keywords: Any
    ) -> Self:
        """Rows chosen or rewritten by place mean nothing for a frame with other objects."""
        same = np.array_equal(boxes, self.objects.boxes)
        return verb(self, *arguments, **keywords) if same else self

    def _refuse(self, name: str, value: Any) -> None:
        raise AttributeError(
            f"a Sample cannot be changed; sample.replace({name}=...) makes a new one"
        )

    if not TYPE_CHECKING:  # so that a type checker reports a misspelt field
        __getattr__, __setattr__ = _field, _refuse

    def __getstate__(self) -> dict[str, Any]:
        """What was rendered can be rendered again, and a history may hold a user's closures."""
        return self._with(objects=self.objects, _history=self._history and NO_HISTORY).__dict__

    def _repr_png_(self) -> bytes:
        from ..visualize import png

        return png(self.draw())

    def __repr__(self) -> str:
        (height, width), names = self.size, ", ".join(self._field_names())
        origin = f" from {self.path!r}" if self.path else ""
        return f"<Sample {width} x {height}{origin}, {len(self.objects.boxes)} objects: {names}>"


_set_state = vars(Sample)["__dict__"].__set__  # past `__setattr__`


def _source_state(picture: Picture) -> dict[str, Any]:
    source = picture.layers[0].source if picture.layers else None
    path = source.path if isinstance(source, Encoded) else None
    trail = record(Trail, (picture.size, ()))
    return {"picture": picture, "path": path, "_origin": picture, "_trail": trail}


def _check_spelling(name: str, value: object) -> None:
    """A marked field moves whatever its name, so it may be called like a built-in one."""
    if not isinstance(value, MARKS):
        check_name(name)


@functools.cache
def _check_free(name: str) -> None:
    taken = hasattr(Sample, name) or name in ("picture", "objects", "outlined", "image", "masks")
    if taken and name not in WHOLE_IMAGE:
        raise TypeError(f"`{name}` means something else on a Sample; rename your column")
