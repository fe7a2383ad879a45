"""What every kind of config file becomes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import DataError
from ..ops import Pipeline


@dataclass(frozen=True)
class Config:
    """One split of a config file."""

    path: Path
    system: str  # "onewarp", or the framework's name
    pipeline: Pipeline
    open_dataset: Callable[[], Sequence[Any]] | None = field(default=None, repr=False)
    options: Mapping[str, Any] = field(default_factory=dict)  # keywords for `Loader`

    def dataset(self) -> Sequence[Any]:
        """Open the dataset that the config names."""
        if self.open_dataset is None:
            raise DataError(f"{self.path} names no dataset; pass one, as in .loader(data=...)")
        return self.open_dataset()

    def loader(self, data: Sequence[Any] | None = None, **overrides: Any) -> Any:
        """A `Loader` over the config's dataset, or over `data`, with the config's settings."""
        from ..loading import Loader

        options = {"batch_size": 1, **self.options, **overrides}
        return Loader(self.dataset() if data is None else data, self.pipeline, **options)
