"""Finding the shards of a dataset, and sorting them into splits."""

from typing import NamedTuple

from ...errors import DataError
from ...io.places import is_file, matching
from ..request import Request
from ..splits import split_at, split_below


class Shards(NamedTuple):
    paths: list[str]

    def __str__(self) -> str:
        return f"{len(self.paths):,} shards, from {self.paths[0]}"


def find_shards(request: Request, suffix: str) -> dict[str, Shards]:
    """From a file, a pattern or a folder."""
    found: dict[str, list[str]] = {}
    for folder in request.walk(3):
        for path in folder.paths(suffix):
            found.setdefault(split_at(path) or split_below(request.folder, folder), []).append(path)
    if not found and request.path.lower().endswith(suffix):
        for path in [request.path] if is_file(request.path) else matching(request.path):
            found.setdefault(split_at(path), []).append(path)
    return {split: Shards(paths) for split, paths in found.items()}


def unknown_box_format(shards: Shards) -> DataError:
    return DataError(
        f"{shards.paths[0]} does not say what its boxes' four numbers are; pass "
        "box_format='xywh' if they are as COCO's, or 'xyxy' if they are corners"
    )
