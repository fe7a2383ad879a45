"""`ImageDetIter`, with NumPy arrays for NDArrays."""

import dataclasses
import itertools
import logging
import random
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...errors import DataError, DataWarning
from ...loading.filling import Buffers
from ...ops import Pipeline
from ...pipeline import make_key
from .base import on_arrays
from .builders import CreateDetAugmenter
from .detection import DetBorrowAug
from .drawing import outlined, show
from .image import ForceResizeAug, constants
from .sources import Item, Path, part_of, read_items
from .steps import translate
from .tables import DataBatch, to_table

LAST = ("pad", "discard", "roll_over")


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
        items = read_items(path_imgrec, path_imgidx, path_imglist, path_root, imglist)
        self._items = part_of(items, part_index, num_parts)
        self.label_shape = max(1, *(len(i.table) for i in self._items)), items[0].table.shape[1]
        self._names = data_name, label_name
        self._seed = make_key(random.getrandbits(63) if seed is None else seed, part_index)
        self._allocate = Buffers()
        self._epoch = -1
        self.hard_reset()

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
        self._held: list[Item] = []
        self.reset()

    def __iter__(self) -> Self:
        return self

    def next(self) -> DataBatch:
        if self._ended:
            raise StopIteration
        data = self._allocate("data", self.provide_data[0][1], np.dtype(np.float32))
        label = np.full(self.provide_label[0][1], -1, np.float32)
        held, self._held = self._held, []
        served = self._fill(itertools.chain(held, self._rest), data, label)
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
            if not (more := self._fill(self._order, data[filled:], label[filled:])):
                raise DataError("no image can be read any longer")
            filled += len(more)
        return DataBatch([data], [label], pad)

    __next__ = next

    def augmentation_transform(self, data: np.ndarray, label: Any) -> tuple[np.ndarray, np.ndarray]:
        return on_arrays(translate(self.auglist), data, label)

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
        while True:
            data = np.empty((1, *self.data_shape), np.float32)
            label = np.full((1, *self.label_shape), -1, np.float32)
            if not self._fill(self._rest, data, label):
                return
            image = np.rint(np.moveaxis(data[0], 0, -1) * (std or 1) + (mean or 0))
            levels = (image.clip(0, 255) if clip else image % 256).astype(np.uint8)
            picture = outlined(levels, label[0], color, thickness, id2labels or {})
            if waitKey is not None:
                show(picture, window_name, waitKey)
            yield picture

    def _fill(self, items: Iterable[Item], data: np.ndarray, label: np.ndarray) -> list[Item]:
        """Render items until the arrays are full, and return those that could be read."""
        pipeline, served = translate(self.auglist), list[Item]()
        for item in items:
            try:
                self._render(pipeline, item, data[len(served)], label[len(served)])
            except DataError as error:
                warnings.warn(f"skipped key {item.key} ({item.path}): {error}", DataWarning, 3)
                self._skipped += 1
                continue
            served.append(item)
            if len(served) == len(data):
                break
        return served

    def _render(self, pipeline: Pipeline, item: Item, image: np.ndarray, rows: np.ndarray) -> None:
        sample = pipeline(item.sample(), self._seed, self._epoch, position=next(self._positions))
        table = to_table(sample)
        if sample.size != self.data_shape[1:]:
            raise ValueError(
                f"the augmenters made key {item.key} {sample.size}, and data_shape is "
                f"{self.data_shape}; end them with a ForceResizeAug of (width, height)"
            )
        if len(table) > len(rows):
            raise ValueError(f"key {item.key} has {len(table)} objects; reshape the label to fit")
        sample.render_into(image, "CHW")
        rows[: len(table)] = table


def _resizing_to(size: tuple[int, int], pipeline: Pipeline) -> list[Any]:
    ops = list(pipeline)
    for place, op in reversed([*enumerate(ops)]):
        if isinstance(inner := getattr(op, "augmenter", op), ForceResizeAug):
            ops[place] = DetBorrowAug(dataclasses.replace(inner, size=size))
            return ops
    return [*ops, DetBorrowAug(ForceResizeAug(size))]
