"""Batches of clips and of views."""

from collections.abc import Iterator, Sequence
from typing import Any, overload

from ..sample.clip import Clip
from ..sample.views import Views, no_view
from .batch import NEVER_NONE, Batch
from .collating import Collation, GroupBatch, collate


class ClipBatch(GroupBatch[Clip]):
    """N clips of T frames. `images` is N x T x C x H x W, and `batch[i]` a `Clip`.

    Any other field of `Sample` is a list of N lists of T, or None if no frame has it.
    """

    @property
    def frames(self) -> Batch[Any]:
        """The same N * T frames as a plain batch, which the adapters take."""
        return self.parts[0]

    def padded(self, rows: int | None = None) -> dict[str, Any]:
        """As `Batch.padded`, with N x T in place of N."""
        shape, fields = (len(self), len(self.names)), self.frames.padded(rows)
        return {name: array.reshape(*shape, *array.shape[1:]) for name, array in fields.items()}

    def _mismatch(self, group: Clip, first: Clip) -> str:
        return f"a batch's clips need one length; got {group!r} and {first!r}"


class ViewsBatch(GroupBatch[Views]):
    """The results of a `Branch`. `batch["weak"]` is a batch, and `batch[i]` is `Views`."""

    @overload
    def __getitem__(self, key: str) -> Batch[Any]: ...
    @overload
    def __getitem__(self, key: int) -> Views: ...
    def __getitem__(self, key: int | str) -> Batch[Any] | Views:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in self.names:
            raise KeyError(no_view(key, self.names))
        view = self._batches[self.names.index(key)]
        view.data = self.data
        return view

    def items(self) -> Iterator[tuple[str, Batch[Any]]]:
        return ((name, self[name]) for name in self.names)

    def __repr__(self) -> str:
        return f"<ViewsBatch {', '.join(f'{name}={batch!r}' for name, batch in self.items())}>"

    def _render(self, groups: Sequence[Views], how: Collation) -> list[Any]:
        batches = []
        for name in self.names:
            views = [group[name] for group in groups]

            def allocate(field: str, *array: Any, view: str = name) -> Any:
                return how.allocate(f"{view}.{field}", *array)

            batches.append(collate(views[0], views, how._replace(allocate=allocate)))
        return batches

    def _group(self, place: int, batches: Sequence[Any]) -> Views:
        views = zip(self.names, batches, strict=True)
        return self._groups[place]._with(members={name: batch[place] for name, batch in views})

    def _field(self, name: str) -> Any:
        if name == "indices" or name in NEVER_NONE:
            return super()._field(name)
        raise AttributeError(f"each view has its own fields, as in batch[{self.names[0]!r}].{name}")


@collate.register
def _clips(first: Clip, items: Sequence[Clip], how: Collation) -> ClipBatch:
    return ClipBatch(items, how)


@collate.register
def _views(first: Views, items: Sequence[Views], how: Collation) -> ViewsBatch:
    return ViewsBatch(items, how)
