"""How planned items become a batch. Each kind of group registers its own way."""

import copy
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypeVar

import numpy as np

from ..errors import DataError
from ..render import Decoder
from ..sample import Sample
from ..sample.group import Group, samples_of
from .batch import NEVER_NONE, Batch
from .filling import Allocate, BatchFormat, render_images, render_labels
from .tensors import Device, tensor_maker, unchanged

if TYPE_CHECKING:
    from PIL.Image import Image

G = TypeVar("G", bound=Group)
Adapter = TypeVar("Adapter", bound=Callable[..., Any])
Preparation = Callable[[Sample], Sample]


def prepared_by(preparation: Callable[..., Sample]) -> Callable[[Adapter], Adapter]:
    """Give an adapter a last step for each planned sample, which a loader runs when the adapter is
    its `collate`. The renderer then writes what the adapter would have had to convert.

    The step also gets the keywords that `functools.partial` gave the adapter.
    """

    def mark(adapter: Adapter) -> Adapter:
        vars(adapter)["preparation"] = preparation
        return adapter

    return mark


def preparation_of(adapter: Callable[..., Any] | None) -> Preparation | None:
    keywords: dict[str, Any] = {}
    if isinstance(adapter, functools.partial):
        keywords, adapter = adapter.keywords, adapter.func
    preparation = getattr(adapter, "preparation", None)
    return preparation and functools.partial(preparation, **keywords)


class Collation(NamedTuple):
    """All that making one batch needs besides its items."""

    indices: Sequence[int]
    pad: int
    batch_format: BatchFormat
    allocate: Allocate
    decoder: Decoder
    at: Callable[[int], None]  # hears which item is in hand, so that a failure can name it


@functools.singledispatch
def collate(first: Any, items: Sequence[Any], how: Collation) -> Any:
    """Render `items` as a batch, in the way registered for the `first` of them."""
    raise TypeError(f"a batch is made of samples, or of groups of them; got {first!r:.80}")


@collate.register
def _samples(first: Sample, items: Sequence[Sample], how: Collation) -> Batch:
    items = how.batch_format.on_one_scale(items)
    images = render_images(items, how.batch_format, how.allocate, how.decoder, how.at)
    arrays = {"images": images, **render_labels(items, how.batch_format, how.allocate, how.at)}
    return Batch(items, arrays, how.indices, how.batch_format.layout, how.pad)


class GroupBatch(Generic[G]):
    """B groups of N samples each. `images` is B x N x C x H x W, and `batch[i]` a group.

    Any other field of `Sample` is a list of B lists of N, or None if no sample has it.
    """

    images: np.ndarray
    sizes: np.ndarray
    indices: np.ndarray

    def __init__(self, groups: Sequence[G], how: Collation) -> None:
        self.names, self.pad = list(groups[0].members), how.pad
        self.data: Sequence[G] | None = None
        for place, group in enumerate(groups):
            how.at(place)
            self._check(group, groups[0])
        with how.decoder.keeping(any(group.one_source for group in groups)):
            self._batches: list[Any] = self._render(groups, how)
        self._groups = [self._bare(group) for group in groups]
        self._indices = list(how.indices)
        self._convert: Callable[[Any], Any] = unchanged
        self._read: dict[str, Any] = {}

    @property
    def parts(self) -> list[Batch[Any]]:
        """The plain batches that hold all its pixels."""
        return [part for batch in self._batches for part in batch.parts]

    @property
    def samples(self) -> list[G]:
        """Each group's labels, for code that needs no pixels; `batch[i]` has those too."""
        samples = [batch.samples for batch in self._batches]
        return [self._group(place, samples) for place in range(len(self))]

    def to(self, device: Device) -> Self:
        """The same batch with PyTorch tensors for arrays. On the CPU they share its memory."""
        moved = copy.copy(self)
        moved.data, moved._convert = self.data, tensor_maker(device)
        moved._batches = [batch.to(device) for batch in self._batches]
        moved._read = {name: moved._converted(name, v) for name, v in self._read.items()}
        return moved

    def draw(self, classes: Sequence[str] | None = None, **options: Any) -> "Image":
        """A contact sheet of the groups. The options are `contact_sheet`'s."""
        from ..visualize import contact_sheet

        return contact_sheet(list(self), classes or getattr(self.data, "classes", None), **options)

    def __len__(self) -> int:
        return len(self._indices)

    def __iter__(self) -> Iterator[G]:
        return (self[place] for place in range(len(self)))

    def __getitem__(self, place: int) -> G:
        """One group, with its images and its way back to the source."""
        group = self._group(range(len(self))[place], self._batches)
        if self.data is None or all(s._origin or not s._trail for s in samples_of(group)):
            return group
        # Arrays do not travel with a batch, so the source images are taken from the data again.
        return _with_origins(group, self.data[self._indices[place]])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._read:
            self._read[name] = self._converted(name, self._field(name))
        return self._read[name]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "data": None, "_read": {}}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self)} x {len(self.names)} samples>"

    def _check(self, group: G, first: G) -> None:
        if type(group) is not type(first):
            raise TypeError(f"a batch cannot mix {first!r:.80} with {group!r:.80}")
        if set(group.members) != set(self.names):
            raise DataError(self._mismatch(group, first))

    def _mismatch(self, group: G, first: G) -> str:
        return (
            f"{group!r} has {list(group.members)}, and {first!r} has {self.names}. "
            "A batch needs the same in each"
        )

    def _render(self, groups: Sequence[G], how: Collation) -> list[Batch]:
        count = len(self.names)
        flat = [group.members[name] for group in groups for name in self.names]
        if not flat:
            return []
        indices = np.repeat(how.indices, count).tolist()
        each = how._replace(indices=indices, pad=0, at=lambda place: how.at(place // count))
        return [collate(flat[0], flat, each)]

    def _bare(self, group: G) -> G:
        """Without its samples, which are kept once, in `parts`."""
        return group._with(members={})

    def _group(self, place: int, batches: Sequence[Any]) -> G:
        rows = enumerate(self.names, place * len(self.names))
        return self._groups[place]._with(members={name: batches[0][row] for row, name in rows})

    def _field(self, name: str) -> Any:
        if name == "indices":
            return np.array(self._indices, np.int64)
        if name in NEVER_NONE:
            return [getattr(group, name) for group in self._groups]
        flat, count = getattr(self.parts[0], name) if self.parts else None, len(self.names)
        if isinstance(flat, list):
            return [flat[start : start + count] for start in range(0, len(flat), count)]
        if hasattr(flat, "reshape"):
            return flat.reshape(len(self), count, *flat.shape[1:])  # type: ignore[union-attr]
        return flat

    def _converted(self, name: str, value: Any) -> Any:
        return value if name in NEVER_NONE else self._convert(value)


@collate.register
def _groups(first: Group, items: Sequence[Group], how: Collation) -> GroupBatch[Group]:
    return GroupBatch(items, how)


def _with_origins(item: Any, source: Any) -> Any:
    """A member has the source's member of its name, or else was made from all of it."""
    if isinstance(item, Sample):
        lost = item._origin is None and item._trail
        return item._with(_origin=getattr(source, "_origin", None)) if lost else item
    own = source.members if isinstance(source, Group) else {}
    members = {
        name: _with_origins(each, own.get(name, source)) for name, each in item.members.items()
    }
    return item._with(members=members)
