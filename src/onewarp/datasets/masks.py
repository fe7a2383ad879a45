"""Telling class maps from pictures by what they hold, and pairing the two by name."""

import collections
import functools
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ..codecs import read_size
from ..errors import DataError
from ..io.folders import IMAGE_SUFFIXES, Folder, ambiguous, parts_of, stem_of
from ..io.places import source_at
from ..picture import Encoded
from .legends import COLOR, LOSSY, is_two_toned, read_levels
from .splits import split_folder

MANY = 8  # more folders than this side by side are of one kind, as the videos of a dataset are
MAX_PIXELS = 2**25  # a larger file is judged by its path, since decoding it takes seconds
_MASKS = re.compile(
    r"(?<!un)(?:mask|label|annot)|segm|ground.?truth|trimap|gtfine|gtcoarse|colormap|"
    r"(?<![a-z])(?:gt|seg|ann|manual)s?(?![a-z])"
)
_PICTURES = re.compile(r"image|img|photo|frame|source|rgb$")
_WORD = r"[_\-. ][a-z][a-z0-9]{0,15}$"


@dataclass(frozen=True, eq=False)
class Group:
    """The images of one folder that end alike, as all `*_mask.png` do."""

    folder: Folder
    ending: str
    names: list[str]
    where: str  # its path from the dataset's folder and its ending, in lower case

    @property
    def paths(self) -> list[str]:
        return [self.folder.prefix + name for name in self.names]

    @functools.cached_property
    def hint(self) -> str:
        """What the last telling word of its path says that it holds."""
        for part in reversed(self.where.split("/")):
            if _MASKS.search(part):
                return "masks"
            if _PICTURES.search(part):
                return "pictures"
        return ""

    @property
    def kind(self) -> tuple[str, str, str]:
        home = self.folder.parent if len(self.folder.parent.folders) > MANY else self.folder
        return home.path, self.ending, self.hint


def groups_below(top: Folder) -> list[Group]:
    groups = []
    for folder in top.walk():
        path = os.path.relpath(folder.path, top.path).lower().replace(os.sep, "/")
        for suffix in set(folder.suffixes).intersection(IMAGE_SUFFIXES):
            for word, names in _by_last_word(folder.files(suffix), len(suffix)).items():
                groups.append(Group(folder, word + suffix, names, f"{path}/{word}"))
    return sorted(groups, key=lambda group: (group.folder.path, group.ending))


def _by_last_word(names: list[str], cut: int) -> dict[str, list[str]]:
    """Only a word that many share sets files apart."""
    some = names[:: 1 + len(names) // 997]
    found = (re.search(_WORD, name[:-cut].lower()) for name in some)
    counts = collections.Counter(word[0] for word in found if word)
    common = tuple(word for word, count in counts.items() if count * MANY >= len(some))
    if not common:
        return {"": names}
    groups: dict[str, list[str]] = {}
    for name in names:
        word = next(filter(name[:-cut].lower().endswith, common), "")
        groups.setdefault(word, []).append(name)
    return groups


def masks_among(groups: list[Group]) -> list[Group]:
    """Where flat pictures could be either, as drawings can, their paths decide."""
    verdicts: dict[tuple[str, str, str], bool] = {}
    for group in groups:
        if group.kind not in verdicts:
            verdicts[group.kind] = holds_masks(group)
    flat = [group for group in groups if verdicts[group.kind]]
    named = [group for group in flat if group.hint == "masks"]
    if named or len(flat) == len(groups):
        return named
    # Nothing calls them masks, so they are only if there is one for most pictures.
    unnamed = [group for group in flat if not group.hint]
    counts = [sum(len(group.names) for group in some) for some in (unnamed, groups)]
    pictures = [group for group in groups if group not in unnamed]
    if 3 * counts[0] < counts[1] or not _are_paired(unnamed, pictures):
        return []
    return unnamed


def _are_paired(masks: list[Group], pictures: list[Group]) -> bool:
    stems = {_unprefixed(stem_of(name).lower()) for group in pictures for name in group.names}
    names = [stem_of(name).lower() for group in masks for name in group.names]
    return 2 * sum(not stems.isdisjoint(_stems(name)) for name in names) > len(names)


def holds_masks(group: Group) -> bool:
    lossy = group.ending.endswith(LOSSY)
    if group.hint == "pictures" or (lossy and not group.hint):
        return False
    paths = group.paths
    for path in dict.fromkeys([paths[0], paths[len(paths) // 2], paths[-1]]):
        try:
            if np.prod(read_size(Encoded(source_at(path)))) > MAX_PIXELS:
                return group.hint == "masks"
            levels = read_levels(source_at(path))[0]
        except DataError:
            return False
        if not (is_two_toned(levels, path) if lossy else _is_flat(levels)):
            return False
    return True


def is_grey(path: str) -> bool:
    try:
        return bool(read_levels(source_at(path))[0].max() < COLOR)
    except DataError:
        return True


def _is_flat(levels: np.ndarray) -> bool:
    rows = levels[:: 1 + len(levels) // 64]
    count = len(np.unique(rows))
    return count <= 32 or (count <= 1024 and (rows[:, 1:] == rows[:, :-1]).mean() > 0.8)


class Pictures:
    """Finds the picture that a mask is named after."""

    def __init__(self, groups: Iterable[Group]) -> None:
        self.paths: dict[tuple[str, str], list[str]] = {}
        for group in groups:
            word = group.ending[: group.ending.rfind(".")]
            for name in group.names:
                stem = stem_of(name).lower()
                for key in {stem, stem.removesuffix(word), _unprefixed(stem)}:
                    for home in ("", group.folder.name):
                        self.paths.setdefault((home, key), []).append(group.folder.prefix + name)

    def __call__(self, folder: Folder, name: str) -> str | None:
        for key in _stems(stem_of(name).lower()):
            if paths := self.paths.get((folder.name, key)) or self.paths.get(("", key)):
                return _nearest(paths, folder, name)
        return None


def _stems(stem: str) -> Iterator[str]:
    """Its own, and then without up to two last words, or without its first."""
    yield stem
    yield (shorter := re.sub(_WORD, "", stem))
    yield re.sub(_WORD, "", shorter)
    yield _unprefixed(stem)


def _unprefixed(stem: str) -> str:
    return re.sub(r"^(?:mask|label|gt|seg|image|img)[_\-]?(?=\d)", "", stem)


def _nearest(paths: list[str], folder: Folder, name: str) -> str | None:
    """Of several with one name, that whose path has most in common with the mask's."""
    own = _words(folder.path)
    splits = {split_folder(part) for part in own} - {""}
    scores = {}
    for path in paths:
        words = _words(os.path.dirname(path))
        if not splits or {split_folder(part) for part in words} - {""} <= splits:
            scores[path] = len(own & words)
    best = [path for path, score in scores.items() if score == max(scores.values())]
    if len(best) > 1:
        raise ambiguous(folder.prefix + name, best, "pass the right folder as images=")
    return best[0] if best else None


@functools.lru_cache(1024)
def _words(path: str) -> set[str]:
    return {split_folder(part) or part for part in parts_of(path.lower())}
