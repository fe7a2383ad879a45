"""What every kind of config file becomes."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from ..errors import DataError
from ..loading import Loader
from ..pipeline import Pipeline
from ..sample import Sample

# The names of the second split, for a config that does not name its own.
EVALUATION = ("eval", "val", "validation", "test")


def is_training(split: str) -> bool:
    """For a config that has no names of its own for its two splits."""
    if split not in ("train", *EVALUATION):
        raise ValueError(f"it has no split {split!r}; the splits are train and eval")
    return split == "train"


class View(NamedTuple):
    """Which of an image's views a sample is to become."""

    number: int

    def shown(self) -> dict[str, int]:
        return {"view": self.number}


class Views(Sequence[Sample]):
    """Each sample `count` times in a row, each time with its `View`."""

    def __init__(self, data: Sequence[Sample], count: int) -> None:
        self.data, self.per_image = data, count
        self.classes = getattr(data, "classes", None)

    def __len__(self) -> int:
        return len(self.data) * self.per_image

    def __getitem__(self, index: Any) -> Any:
        place, view = divmod(range(len(self))[index], self.per_image)
        return self.data[place].with_dialect_state(View(view))


@dataclass(frozen=True)
class Config:
    """One split of a config file."""

    path: Path
    system: str  # "onewarp", or the framework's name
    pipeline: Pipeline
    open_dataset: Callable[[], Sequence[Any]] | None = field(default=None, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)  # keywords for `Loader`
    # From a `Batch` to the framework's own field names, shapes and padding.
    collate: Callable[[Any], Any] | None = field(default=None, repr=False)
    # The keywords of `Loader` in which the framework's form leaves no say.
    fixed_in_native: ClassVar[tuple[str, ...]] = ()

    @property
    def native_steps(self) -> Sequence[str]:
        """The names of the steps that run on a native batch, and so are not in `pipeline`."""
        return ()

    def dataset(self) -> Sequence[Any]:
        """Open the dataset that the config names."""
        if self.open_dataset is None:
            raise DataError(f"{self.path} names no dataset; pass one, as in .loader(data=...)")
        return self.served(self.open_dataset())

    def served(self, data: Sequence[Any]) -> Sequence[Any]:
        """The data as the pipeline takes it: once for each view, if a step makes several."""
        count = max((getattr(op, "view_count", 0) for op in self.pipeline), default=0)
        return Views(data, count) if count and not isinstance(data, Views) else data

    def loader(
        self, data: Sequence[Any] | None = None, *, native: bool = False, **overrides: Any
    ) -> Loader:
        """A `Loader` over the config's dataset, or over `data`, with the config's settings.

        With `native`, its batches have the framework's own field names, shapes and padding.
        """
        collate = {"collate": self.collate} if native and self.collate else {}
        # A framework's own reader and steps decide what becomes of crowd regions.
        crowd = None if self.system == "onewarp" else True
        options = {"batch_size": 1, "crowd": crowd, **self.options, **collate, **overrides}
        if collate and str(options.get("device", "cpu")) != "cpu":
            raise ValueError("native batches are NumPy arrays; leave out native= or device=")
        if collate and "collate" in overrides:
            raise ValueError("native= and collate= both say what a batch is; leave out one")
        if native:
            for name in sorted(overrides.keys() & self.fixed_in_native):
                warnings.warn(f"{name}= does nothing to native batches", stacklevel=2)
        data = self.dataset() if data is None else self.served(data)
        if isinstance(data, Views):  # a batch holds all the views of its images
            options["batch_size"] *= data.per_image
        return Loader(data, self.pipeline, **options)
