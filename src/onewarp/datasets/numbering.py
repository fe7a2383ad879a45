"""Numbering classes, so that a label means one class in every split of a dataset."""

import collections
import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ..errors import DataError
from .draft import Draft
from .problems import shown
from .registry import Format
from .request import Names, Request
from .splits import other_splits, training_first
from .text import MAX_CLASSES


class Splits:
    """The splits of one dataset, also those beside a path that leads to only one of them."""

    def __init__(self, format: Format, layouts: Mapping[str, Any], request: Request) -> None:
        self.format, self.request = format, request
        self.located = {name: layout for name, layout in layouts.items() if layout}
        self.names: dict[str, Names] = {}

    def sharing(self, split: str) -> Callable[[Names], Names]:
        return functools.partial(self._share, split)

    def _share(self, split: str, own: Names) -> Names:
        self.names[split] = own
        order = sorted(self._layouts, key=training_first)
        if not own.met and not own.keypoints:  # then later splits have no say
            if split == min(self.located, key=training_first) == "train":
                return own
            order = order[: order.index(split) + 1]
        return merged([self._names(name) for name in order if name != "all" or name == split])

    @functools.cached_property
    def _layouts(self) -> dict[str, Any]:
        layouts, request = dict(self.located), self.request
        if request.classes is not None:
            return layouts
        nearby = [Request(folder.path) for folder in other_splits(request.folder)]
        if not request.is_folder and "" not in layouts:
            nearby.insert(0, Request(request.folder.path, depth=0))
        for each in nearby:
            with contextlib.suppress(DataError):
                found = self.format.locate(each)
                layouts = {name: it for name, it in found.items() if name and it} | layouts
        return layouts

    def _names(self, split: str) -> Names:
        if split not in self.names:
            self.names[split] = Names()
            if self.format.names and self.request.classes is None:
                quiet = dataclasses.replace(self.request, masks=False, strict=False, problems=[])
                with contextlib.suppress(DataError):  # what cannot be read is trained on by nobody
                    self.names[split] = self.format.names(self._layouts[split], quiet)
        return self.names[split]


def merged(splits: Sequence[Names]) -> Names:
    """The first split's list; then the classes that no list has, sorted; then the other lists."""
    met = {name for names in splits for name in names.met}
    unlisted = sorted(met.difference(*(names.listed for names in splits)))
    lists = [splits[0].listed, unlisted, *(names.listed for names in splits[1:])]
    classes = [name for name, _ in dict.fromkeys(key for each in lists for key in _keys(each))]
    keypoints = [name for names in splits for name in names.keypoints]
    return Names(classes, (), list(dict.fromkeys(keypoints)))


def shared_names(own: Names, request: Request) -> Names:
    """The classes and keypoints of the whole dataset, of which one split has these."""
    return request.share(own) if request.share else merged([own])


def renumber(draft: Draft, own: Sequence[str], classes: Sequence[str]) -> list[int]:
    """Labels that are places in `own` become places in `classes`. Returns the new places."""
    labels = {key: label for label, key in enumerate(_keys(classes))}
    places = [labels[key] for key in _keys(own)]
    lookup = np.array([*places, 0], np.int64)  # an object that is left out may have -1
    draft.columns["labels"] = lookup[np.asarray(draft.columns["labels"], np.int64)]
    draft.skeletons = {places[n]: each for n, each in draft.skeletons.items() if n < len(places)}
    return places


def in_shared_classes(draft: Draft, request: Request, listed: Sequence[str]) -> Sequence[str]:
    """Renumber a split that lists its own classes, and give those of the dataset."""
    classes = shared_names(Names(listed), request).listed
    renumber(draft, listed, classes)
    return classes


def numbered(draft: Draft, request: Request, names: Sequence[str]) -> list[str]:
    """The dataset's own `names`, else the caller's, else the numbers themselves.

    Objects whose number is none of these are reported and left out.
    """
    names = names or request.classes or ()
    labels = np.asarray(draft.columns["labels"])
    known = (labels >= 0) & (labels < (len(names) or MAX_CLASSES)) & (np.floor(labels) == labels)
    for place in np.flatnonzero(~known & (draft.owners >= 0)).tolist():
        cause = f"its class {labels[place]:g} is not one of 0 to {(len(names) or MAX_CLASSES) - 1}"
        draft.report(request, "class", place, cause)
    draft.owners = np.where(known, draft.owners, -1)
    draft.columns["labels"] = labels = np.where(known, labels, 0).astype(np.int64)
    return list(names or map(str, range(labels.max(initial=-1) + 1)))


def spelled_alike(classes: Sequence[str]) -> Iterator[str]:
    """A message for each class that may be a slip for another. Single letters are meant so."""
    firsts: dict[str, str] = {}
    for name in dict.fromkeys(classes):
        if len(name) > 1 and (first := firsts.setdefault(name.casefold(), name)) != name:
            one, other = shown(first), shown(name)
            yield (
                f"the classes {one} and {other} differ only in letter case; join them with "
                f"data.remap({{{one}: {other}}}), or keep both by listing them in classes="
            )


def _keys(names: Iterable[str]) -> list[tuple[str, int]]:
    """Each name, and how often it came before: Roboflow's placeholder class repeats a real one."""
    seen, keys = collections.Counter[str](), []
    for name in names:
        keys.append((name, seen[name]))
        seen[name] += 1
    return keys
