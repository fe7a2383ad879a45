"""`ImageDetIter`, with NumPy arrays for NDArrays."""

import contextlib
import dataclasses
import itertools
import logging
import os
import random
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ...datasets.formats.recordio import RecordImage
from ...errors import DataError, DataWarning
from ...io.places import source_at
from ...loading.filling import Buffers
from ...ops import Pipeline
from ...pipeline import make_key
from ...sample import Sample
from ..common.color import as_decoded
from .builders import CreateDetAugmenter
from .calling import as_numpy
from .detection import DetBorrowAug
from .drawing import outlined, show
from .image import ForceResizeAug, constants
from .labels import DataBatch, from_table, to_table
from .sources import Item, Path, parse_label, part_of, read_items
from .table import translate

LAST = ("pad", "discard", "roll_over")
# The methods that a sample passes through in MXNet. Unless one is overridden they are not called,
# and the image is decoded only as far as it shows, straight into the batch.
HOOKS = (
    "next_sample", "read_image", "imdecode", "check_valid_image", "_parse_label",
    "augmentation_transform", "_check_valid_label", "postprocess_data",
)  # fmt: skip


class Record(NamedTuple):
    """What `next_sample` gave, and where from."""

    label: Any
    image: Any
    item: Item | None


class ImageDetIter:
    """Batches from a `.rec`, a `.lst` or an `imglist`, made in the calling process.

    Without an `aug_list`, further keywords go to `CreateDetAugmenter`. Without a `seed`, one is
    drawn from Python's `random`.
    """

    def __init__(
        self,
        batch_size: int,
        data_shape: Sequence[int],
        path_imgrec: Path | None = None,
        path_imglist: Path | None = None,
        path_root: Path | None = None,
        path_imgidx: Path | None = None,
        shuffle: bool = False,
        part_index: int = 0,
        num_parts: int = 1,
        aug_list: Sequence[Any] | None = None,
        imglist: Sequence[Any] | None = None,
        data_name: str = "data",
        label_name: str = "label",
        last_batch_handle: str = "pad",
        *,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        if last_batch_handle not in LAST:
            raise ValueError(f"last_batch_handle is one of {LAST}; got {last_batch_handle!r}")
        if batch_size < 1:
            raise ValueError(f"batch_size is at least 1; got {batch_size}")
        self.check_data_shape(data_shape)
        self.batch_size, self.data_shape = batch_size, tuple(data_shape)
        self.shuffle, self.last_batch_handle = shuffle, last_batch_handle
        self.auglist = CreateDetAugmenter(data_shape, **kwargs) if aug_list is None else [*aug_list]
        if aug_list is not None and kwargs:
            warnings.warn(f"with an aug_list, these do nothing: {', '.join(kwargs)}", stacklevel=2)
        if path_root is None and path_imglist:
            path_root = os.path.dirname(path_imglist)
        self.path_root = path_root
        items = read_items(path_imgrec, path_imgidx, path_imglist, path_root, imglist)
        self._items = part_of(items, part_index, num_parts)
        self.label_shape = tuple(self._estimate_label_shape())
        self._names = data_name, label_name
        self._seed = make_key(random.getrandbits(63) if seed is None else seed, part_index)
        self._allocate = Buffers()
        self._epoch = -1
        self._current: Item | None = None  # what `next_sample` gave last
        self.hard_reset()

    def __init_subclass__(cls) -> None:
        if "_batchify" in vars(cls):
            raise TypeError(f"{cls.__name__}._batchify would never run; override next instead")

    @property
    def provide_data(self) -> list[tuple[str, tuple[int, ...]]]:
        return [(self._names[0], (self.batch_size, *self.data_shape))]

    @property
    def provide_label(self) -> list[tuple[str, tuple[int, ...]]]:
        return [(self._names[1], (self.batch_size, *self.label_shape))]

    def reset(self) -> None:
        """Start the next epoch."""
        self._epoch += 1
        self._order, self._skipped = list(self._items), 0
        if self.shuffle:
            random.Random(make_key(self._seed, self._epoch)).shuffle(self._order)
        self._rest, self._positions, self._ended = iter(self._order), itertools.count(), False

    def hard_reset(self) -> None:
        """Start the next epoch, and forget a batch that was held back."""
        self._held: list[Item | Record] = []
        self.reset()

    def __iter__(self) -> Self:
        return self

    def next(self) -> DataBatch:
        if self._ended:
            raise StopIteration
        data = self._allocate("data", self.provide_data[0][1], np.dtype(np.float32))
        label = np.full(self.provide_label[0][1], -1, np.float32)
        held, self._held = self._held, []
        served = self._fill(itertools.chain(held, self._remaining()), data, label)
        pad = self.batch_size - len(served)
        self._ended = pad > 0
        if self._skipped == len(self._items) and not served:
            raise DataError("none of the images can be read; see the warnings, and check path_root")
        if pad and self.last_batch_handle == "roll_over":
            self._held = served
        if pad and (not served or self.last_batch_handle != "pad"):
            raise StopIteration
        filled = len(served)
        while filled < self.batch_size:
            self._rest = iter(self._order)
            more = self._fill(self._remaining(), data[filled:], label[filled:])
            self._rest = iter(())
            if not more:
                raise DataError("no image can be read any longer")
            filled += len(more)
        return DataBatch([data], [label], pad)

    def __next__(self) -> DataBatch:
        return self.next()

    def next_sample(self) -> tuple[np.ndarray, bytes]:
        """The next sample's label as it is stored, and its image file's bytes."""
        self._current = item = next(self._rest)
        if item.offset is None:
            return item.vector.copy(), self.read_image(item.name)
        return item.vector.copy(), RecordImage(item.path, item.offset).read()

    def read_image(self, fname: str) -> bytes:
        path = os.path.join(self.path_root or "", fname)
        try:
            return source_at(path).read()
        except OSError as error:
            raise DataError(f"{path} cannot be read: {error}") from None

    def imdecode(self, s: bytes) -> np.ndarray:
        return np.array(as_decoded(Sample(s)).image)

    def check_valid_image(self, data: Sequence[np.ndarray]) -> None:
        """Raise RuntimeError here to skip a sample. `data` is a list of its one image."""

    def augmentation_transform(self, data: np.ndarray, label: Any) -> tuple[np.ndarray, np.ndarray]:
        sample = self._planned(translate(self.auglist), from_table(as_numpy(data), label))
        return np.array(sample.image), to_table(sample)

    def postprocess_data(self, datum: np.ndarray) -> np.ndarray:
        """From an augmented image to its place in the batch, channels first."""
        return as_numpy(datum).transpose(2, 0, 1)

    def _parse_label(self, label: Any) -> np.ndarray:
        return parse_label(as_numpy(label))

    def _check_valid_label(self, label: np.ndarray) -> None:
        """Raise RuntimeError here to skip a sample, after it was augmented."""

    def _estimate_label_shape(self) -> tuple[int, ...]:
        if self._overrides("_parse_label"):
            tables = [self._parse_label(item.vector.copy()) for item in self._items]
        else:
            tables = [item.table for item in self._items]
        return max(1, *map(len, tables)), tables[0].shape[1]

    def check_data_shape(self, data_shape: Sequence[int]) -> None:
        if len(data_shape) != 3 or data_shape[0] != 3:
            raise ValueError(f"data_shape is (3, height, width); got {data_shape}")

    def check_label_shape(self, label_shape: Sequence[int]) -> None:
        rows, width = self.label_shape
        if len(label_shape) != 2 or label_shape[0] < rows or label_shape[1] != width:
            raise ValueError(f"label_shape is (at least {rows}, {width}); got {label_shape}")

    def reshape(
        self, data_shape: Sequence[int] | None = None, label_shape: Sequence[int] | None = None
    ) -> None:
        """The last ForceResizeAug follows a new `data_shape`."""
        if data_shape is not None:
            self.check_data_shape(data_shape)
            self.auglist = _resizing_to((data_shape[2], data_shape[1]), translate(self.auglist))
            self.data_shape = tuple(data_shape)
        if label_shape is not None:
            self.check_label_shape(label_shape)
            self.label_shape = label_shape[0], label_shape[1]

    def sync_label_shape(self, it: "ImageDetIter", verbose: bool = False) -> "ImageDetIter":
        """Give both iterators the larger number of rows, and return `it`."""
        shape = max(self.label_shape, it.label_shape)
        if self.label_shape[1] != it.label_shape[1]:
            raise ValueError(f"the labels differ in width: {self.label_shape}, {it.label_shape}")
        if verbose and self.label_shape != it.label_shape:
            logging.getLogger(__name__).info("label_shape is now %s", shape)
        self.label_shape = it.label_shape = shape
        return it

    def draw_next(
        self,
        color: Sequence[int] | None = None,
        thickness: int = 2,
        mean: Any = None,
        std: Any = None,
        clip: bool = True,
        waitKey: int | None = None,
        window_name: str = "draw_next",
        id2labels: Mapping[int, str] | None = None,
    ) -> Iterator[np.ndarray]:
        """The rest of the epoch as uint8 BGR pictures with their boxes. It uses the epoch up."""
        mean, std = constants("mean", mean), constants("std", std)
        pipeline = translate(self.auglist)
        for source in self._remaining():
            picture = None
            with self._skipping(source):
                image, table = self._augmented(pipeline, source)
                pixels = image.image if isinstance(image, Sample) else as_numpy(image)
                pixels = np.rint(pixels.astype(np.float32) * (std or 1) + (mean or 0))
                levels = (pixels.clip(0, 255) if clip else pixels % 256).astype(np.uint8)
                picture = outlined(levels, table, color, thickness, id2labels or {})
            if picture is None:
                continue
            if waitKey is not None:
                show(picture, window_name, waitKey)
            yield picture

    def _overrides(self, *names: str) -> bool:
        return any(
            getattr(getattr(self, name), "__func__", None) is not vars(ImageDetIter)[name]
            for name in names
        )

    def _remaining(self) -> Iterator[Item | Record]:
        """The rest of the epoch."""
        return self._records() if self._overrides(*HOOKS) else self._rest

    def _records(self) -> Iterator[Record]:
        while True:
            self._current = None
            try:
                label, image = self.next_sample()
            except StopIteration:
                return
            except DataError as error:
                if self._current is None:
                    raise
                self._skip(self._current, error)
            else:
                yield Record(label, image, self._current)

    def _fill(
        self, sources: Iterable[Item | Record], data: np.ndarray, label: np.ndarray
    ) -> list[Item | Record]:
        """Render samples until the arrays are full, and return those that could be read."""
        pipeline, served = translate(self.auglist), list[Item | Record]()
        for source in sources:
            with self._skipping(source):
                image, table = self._augmented(pipeline, source)
                self._store(image, data[len(served)])
                if len(table) > label.shape[1]:
                    raise ValueError(f"a sample has {len(table)} objects; reshape the label to fit")
                label[len(served), : len(table)] = table
                served.append(source)
            if len(served) == len(data):
                break
        return served

    def _augmented(
        self, pipeline: Pipeline, source: Item | Record
    ) -> tuple[Sample | np.ndarray, np.ndarray]:
        if isinstance(source, Item):
            sample = self._planned(pipeline, source.sample())
            return sample, to_table(sample)
        image = self.imdecode(source.image)
        with _refusing():
            self.check_valid_image([image])
            table = self._parse_label(source.label)
        image, table = self.augmentation_transform(image, table)
        with _refusing():
            self._check_valid_label(table)
        return image, as_numpy(table)

    def _planned(self, pipeline: Pipeline, sample: Sample) -> Sample:
        return pipeline(sample, self._seed, self._epoch, position=next(self._positions))

    def _store(self, image: Sample | np.ndarray, out: np.ndarray) -> None:
        if isinstance(image, Sample):
            self._check_size(image.size)
            image.render_into(out, "CHW")
        else:
            planes = as_numpy(self.postprocess_data(image))
            self._check_size(planes.shape[1:])
            out[...] = planes

    def _check_size(self, size: tuple[int, ...]) -> None:
        if size != self.data_shape[1:]:
            raise ValueError(
                f"the augmenters made an image of {size}, and data_shape is {self.data_shape}; "
                "end them with a ForceResizeAug of (width, height)"
            )

    @contextlib.contextmanager
    def _skipping(self, source: Item | Record) -> Iterator[None]:
        try:
            yield
        except DataError as error:
            self._skip(source.item if isinstance(source, Record) else source, error)

    def _skip(self, item: Item | None, error: DataError) -> None:
        which = f"key {item.key} ({item.path})" if item else "a sample"
        warnings.warn(f"skipped {which}: {error}", DataWarning, stacklevel=2)
        self._skipped += 1


@contextlib.contextmanager
def _refusing() -> Iterator[None]:
    """In MXNet, a check has a sample skipped by raising RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        raise DataError(str(error)) from error


def _resizing_to(size: tuple[int, int], pipeline: Pipeline) -> list[Any]:
    ops = list(pipeline)
    for place, op in reversed([*enumerate(ops)]):
        if isinstance(inner := getattr(op, "augmenter", op), ForceResizeAug):
            ops[place] = DetBorrowAug(dataclasses.replace(inner, size=size))
            return ops
    return [*ops, DetBorrowAug(ForceResizeAug(size))]
