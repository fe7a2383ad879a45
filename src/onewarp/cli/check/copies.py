"""The same pixels under two names, or in two splits."""

import collections
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...errors import DataError
from ...picture import Encoded
from .findings import Finding


class Seen(NamedTuple):
    name: str
    digest: bytes  # of the decoded pixels, so that a file's metadata does not count


def encoded_of(sample: Any) -> Encoded | None:
    source = sample.picture.layers[0].source
    return source if isinstance(source, Encoded) else None


def split_members(splits: Mapping[str, Any]) -> dict[str, list[str]]:
    """The splits that each image is in."""
    members = collections.defaultdict(list)
    for split, data in splits.items():
        for index in range(len(data)):
            try:
                source = encoded_of(data[index])
            except DataError:
                continue
            if source:
                members[source.name].append(split)
    return members


def find_copies(seen: list[Seen], members: Mapping[str, list[str]]) -> Iterator[Finding]:
    groups = collections.defaultdict(list)
    for name, digest in seen:
        groups[digest].append(name)
    for names in groups.values():
        firsts: dict[str, str] = {}  # each split's first file with these pixels
        for name in names:
            for split in members.get(name, ()):
                firsts.setdefault(split, name)
        leaked = set()
        for (split, name), (other, twin) in itertools.combinations(firsts.items(), 2):
            if _apart(split, other):
                same = "it" if twin == name else f"the same image, {name},"
                yield Finding(
                    "leak", twin, None, f"it is in {other}, and {same} is in {split}", twin
                )
                leaked.add(twin)
        for name in names[1:]:
            if name not in leaked:
                twice = "it is listed twice, each time with labels of its own"
                cause = twice if name == names[0] else f"it has the same pixels as {names[0]}"
                yield Finding("copy", name, None, cause, name)


def _apart(split: str, other: str) -> bool:
    """Whether two splits should share nothing, unlike `train` and `trainval`."""
    return split not in other and other not in split
