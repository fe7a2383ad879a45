"""`Views`: what `Branch` makes of one sample."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..errors import nearest
from .group import Group, samples_of
from .sample import Sample


class Views(Group):
    """Named results of one sample: `views["weak"]`. A later step runs on each, with its own draws.

    The views of a clip are clips.
    """

    one_source = True

    @property
    def images(self) -> dict[str, np.ndarray]:
        """Each view's image, from one decode of the file."""
        images = iter(self._images())
        return {
            name: np.stack([next(images) for _ in samples_of(view)])
            if isinstance(view, Group)
            else next(images)
            for name, view in self.members.items()
        }

    def __getitem__(self, name: str) -> Sample:
        if name not in self.members:
            raise KeyError(no_view(name, self))
        return self.members[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)


def no_view(name: object, names: Any) -> str:
    return f"there is no view {name!r}; {nearest(name, list(names))}"
