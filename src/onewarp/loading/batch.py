"""`Batch`: stacked images, and labels that cost nothing until they are read."""

import functools
import itertools
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ..geometry.search import Rect
from ..io.sources import File
from ..picture import Encoded, Picture, Pixels
from ..picture.coding import coding_of
from ..render import Layout
from ..sample import Sample
from ..sample.fields import COLUMNS
from ..sample.maps import MAPS
from ..sample.state import NO_HISTORY, SourceImage, Step
from .padding import unpadded
from .tensors import Device, tensor_maker, unchanged

if TYPE_CHECKING:
    import torch
    import typing_extensions
    from PIL.Image import Image

    A = typing_extensions.TypeVar("A", default=np.ndarray)  # a tensor, after `to`
else:
    A = TypeVar("A")

WHOLE = ("image_labels", "image_scores", "projection", "keypoint_pairs", "polygons", "masks")
NEVER_NONE = ("meta", "path", "steps")
OF_MIXING = ("sources", "source_index")


class Batch(Generic[A]):
    """`.images` is N x C x H x W (or as `.layout` says), zero-padded right and bottom.

    Every field of `Sample` is a list with one entry an image, equal to that of `batch[i]`; or None
    if no sample has it. `.indices` are places in the data, `.sizes` each image's real height and
    width, and `.counts` its number of objects. The last `.pad` samples only fill the batch.
    """

    # Fields are made when they are first read. Type checkers know your own by `field(name)`.
    boxes: list[A]
    labels: list[A]
    weights: list[A]
    crowd: list[A]
    visible: list[A]
    masks: list[A] | None
    polygons: list[list[list[A]]] | None
    keypoints: list[A] | None
    rotated_boxes: list[A] | None
    densepose: list[A] | None
    scores: list[A] | None
    class_scores: list[A] | None
    segment_ids: list[A] | None
    track_ids: list[A] | None
    source_index: list[A]
    sources: list[tuple[SourceImage, ...]]
    semantic: list[A] | None
    panoptic: list[A] | None
    depth: list[A] | None
    extra_channels: list[A] | None
    image_labels: list[A] | None
    image_scores: list[A] | None
    projection: list[A] | None
    keypoint_pairs: list[Sequence[tuple[int, int]]] | None
    meta: list[Mapping[str, Any]]
    path: list[str | None]
    steps: list[tuple[Step, ...]]

    def __init__(
        self,
        samples: Sequence[Sample],
        arrays: dict[str, Any],
        indices: Sequence[int],
        layout: Layout = "CHW",
        pad: int = 0,
    ) -> None:
        self.layout, self.pad = layout, pad
        self.data: Sequence[Any] | None = None  # where source images are found again
        self.arrays = arrays  # "images" and each map, stacked; "masks", if asked for
        self._planned: Sequence[Sample] | bytes = samples
        self._indices, self._sizes = list(indices), [sample.size for sample in samples]
        self._columns: dict[str, tuple[np.ndarray, list[int]]] = {}
        self._convert: Callable[[Any], Any] = unchanged
        self._coding = samples[0]._coding or coding_of(samples[0].picture)
        self._regions: list[Rect] | None = None

    @functools.cached_property
    def images(self) -> A:
        return self._convert(self.arrays["images"])

    @functools.cached_property
    def indices(self) -> A:
        return self._convert(np.array(self._indices, np.int64))

    @functools.cached_property
    def sizes(self) -> A:
        return self._convert(np.array(self._sizes, np.int64))

    @functools.cached_property
    def counts(self) -> A:
        return self._convert(np.array(self._counts(), np.int64))

    @property
    def size(self) -> tuple[int, int]:
        """The padded height and width."""
        shape = self.arrays["images"].shape
        return (shape[2], shape[3]) if self.layout == "CHW" else (shape[1], shape[2])

    @functools.cached_property
    def pixel_mask(self) -> A:
        """N x H x W booleans, false on the batch's padding."""
        mask = np.zeros((len(self), *self.size), bool)
        for plane, (height, width) in zip(mask, self._sizes, strict=True):
            plane[:height, :width] = True
        return self._convert(mask)

    @property
    def samples(self) -> Sequence[Sample]:
        """Each sample's labels, for code that needs no pixels; `batch[i]` has those too."""
        if isinstance(self._planned, bytes):
            self._planned = pickle.loads(self._planned)
        return self._planned

    @property
    def regions(self) -> list[Rect]:
        """Each image's left, top, right and bottom, without the fill of a padding step."""
        if self._regions is None:
            self._regions = [unpadded(sample.picture) for sample in self.samples]
        return self._regions

    @property
    def parts(self) -> "list[Batch[A]]":
        """The plain batches that hold the pixels, as a batch of groups has them."""
        return [self]

    def field(self, name: str) -> Any:
        """A field by name, also a column of your own that is called like one of the batch's."""
        values = self._field(name)
        return values if values is None or name in NEVER_NONE else self._convert(values)

    def padded(self, rows: int | None = None) -> dict[str, A]:
        """Every column as N x `rows` x ..., zero-padded, with `valid` marking the real rows; the
        maps as N x H x W; and `masks`, if the loader has them. `rows` is by default the most."""
        counts = self._counts()
        rows = max(counts) if rows is None else rows
        if rows < max(counts):
            index = self._indices[counts.index(max(counts))]
            raise ValueError(f"sample {index} has {max(counts)} objects, more than rows={rows}")
        fields = {"valid": np.arange(rows) < np.array(counts)[:, None]}
        for name in self._column_names():
            fields[name] = _stack(self._field(name), (rows,))
        if self.arrays.get("masks"):
            view = self.samples[0].output_format
            frame = tuple(-(-side // view.mask_stride) for side in self.size)
            fields["masks"] = _stack(
                self.arrays["masks"], frame if view.mask_ids else (rows, *frame)
            )
        fields.update({name: self.arrays[name] for name in self._map_names()})
        return {name: self._convert(array) for name, array in fields.items()}

    def to(self, device: Device) -> "Batch[torch.Tensor]":
        """The same batch with PyTorch tensors for arrays. On the CPU they share its memory; to a
        GPU they go through pinned memory, without blocking."""
        moved: Batch[Any] = object.__new__(type(self))
        moved.__dict__.update(self._state(), data=self.data, _convert=tensor_maker(device))
        for name in self.__dict__.keys() - moved.__dict__.keys():  # read, so perhaps edited
            value = self.__dict__[name]
            moved.__dict__[name] = value if name in NEVER_NONE else moved._convert(value)
        moved.images  # noqa: B018 (start the one large copy now)
        return moved

    def draw(self, classes: Sequence[str] | None = None, **options: Any) -> "Image":
        """A contact sheet of the images with their labels. The options are `contact_sheet`'s."""
        from ..visualize import contact_sheet

        return contact_sheet(list(self), classes or getattr(self.data, "classes", None), **options)

    def _repr_png_(self) -> bytes:
        from ..visualize import png

        return png(self.draw(cell=256))

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[Sample]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, place: int) -> Sample:
        """One image without the batch's padding, with its labels and its way back to the source."""
        sample, (height, width) = self._with_origin(place), self._sizes[place]
        image = self.arrays["images"][place]
        image = np.asarray(image if isinstance(image, np.ndarray) else image.cpu())
        image = np.moveaxis(image, 0, -1) if self.layout == "CHW" else image
        maps = {
            name: map._replace(
                picture=_showing(map.picture, self.arrays[name][place, :height, :width])
            )
            for name, map in sample.maps.items()
        }
        picture = _showing(sample.picture, image[:height, :width])
        # A history cannot leave a worker, so no sample of a batch has one.
        return sample._with(picture=picture, maps=maps, _coding=self._coding, _history=NO_HISTORY)

    if not TYPE_CHECKING:  # or a misspelt field would pass as Any

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_"):
                values = self.field(name)
                if values is not None or name in COLUMNS or name in MAPS or name in WHOLE:
                    return self.__dict__.setdefault(name, values)
            raise AttributeError(f"the batch has no field `{name}`")

    def __getstate__(self) -> dict[str, Any]:
        """A few arrays, and the samples as bytes that the receiver opens only if it needs them."""
        state = {**self.__dict__, "data": None, "_regions": self.regions}
        if not isinstance(self._planned, bytes):
            state["_planned"] = pickle.dumps([_bare(sample) for sample in self._planned], 5)
            fields = {name: self._field(name) for name in self._column_names()}
            state["_columns"] = {
                name: (np.concatenate(arrays), [0, *itertools.accumulate(map(len, arrays))])
                for name, arrays in fields.items()
                if _alike(arrays)
            }
        return state

    def __repr__(self) -> str:
        images = self.arrays["images"]
        shape = " x ".join(map(str, images.shape))
        return f"<Batch of {shape} {images.dtype}, {sum(self._counts())} objects>"

    def _with_origin(self, place: int) -> Sample:
        """A sample's labels, with the source image that `to_source` leads back to."""
        sample = self.samples[place]
        if sample._origin is None and sample._trail and self.data is not None:
            return sample._with(_origin=getattr(self.data[self._indices[place]], "_origin", None))
        return sample

    def _map_names(self) -> list[str]:
        return [name for name in self.arrays if name not in ("images", "masks")]

    def _state(self) -> dict[str, Any]:
        names = "layout", "pad", "arrays", "_planned", "_indices", "_sizes", "_columns", "_convert"
        return {name: self.__dict__[name] for name in (*names, "_coding", "_regions")}

    def _counts(self) -> list[int]:
        return [len(s.objects.boxes[: s.output_format.rows]) for s in self.samples]

    def _column_names(self) -> list[str]:
        names = dict.fromkeys(name for sample in self.samples for name in sample.objects.columns)
        return [name for name in names if name != "outlined"]

    def _field(self, name: str) -> Any:
        if name in self._columns:
            joined, ends = self._columns[name]
            joined = joined.copy()
            return [joined[start:end] for start, end in itertools.pairwise(ends)]
        if name in self._map_names():
            pairs = zip(self.arrays[name], self._sizes, strict=True)
            return [plane[:height, :width] for plane, (height, width) in pairs]
        if name in self.arrays:
            return self.arrays[name]
        if name in WHOLE or name in NEVER_NONE or name in OF_MIXING:
            values = [getattr(sample, name) for sample in self.samples]
        else:
            values = [s[name] if name in s.objects.columns else None for s in self.samples]
        return values if name in NEVER_NONE or any(v is not None for v in values) else None


def _alike(arrays: list[Any]) -> bool:
    kinds = {None if array is None else (array.shape[1:], array.dtype) for array in arrays}
    return len(kinds) == 1 and not arrays[0].dtype.hasobject


def _stack(arrays: list[Any], least: tuple[int, ...]) -> np.ndarray:
    """Zero-padded to `least` on the first axes, and to the largest on the others."""
    given = [array for array in arrays if array is not None]
    if len({array.ndim for array in given}) > 1:  # rows of one length in only some samples
        arrays = [None if array is None else _ragged(array) for array in arrays]
        given = [array for array in arrays if array is not None]
    shape = (*least, *np.max([array.shape for array in given], 0)[len(least) :])
    stacked = np.zeros((len(arrays), *shape), np.result_type(*given))
    for place, array in enumerate(arrays):
        if array is not None:
            part = array[: shape[0]]
            stacked[place][tuple(map(slice, part.shape))] = part
    return stacked


def _ragged(column: np.ndarray) -> np.ndarray:
    return np.fromiter(column, object, len(column))


def _showing(picture: Picture, pixels: np.ndarray) -> Picture:
    # A copy, because a sample never changes and the caller may write to the batch.
    pixels = np.atleast_3d(pixels).copy()
    return picture._replace(dtype=pixels.dtype).showing(Pixels(pixels))


def _bare(sample: Sample) -> Sample:
    """Without what may be large or cannot be pickled: layers, and a source that is not a file."""
    origin = sample._origin
    sources = [layer.source for layer in origin.layers] if origin else []
    small = all(isinstance(source, Encoded) and type(source.file) is File for source in sources)
    return sample._with(
        picture=sample.picture._replace(layers=()),
        maps={n: m._replace(picture=m.picture._replace(layers=())) for n, m in sample.maps.items()},
        _origin=origin if small else None,
    )
