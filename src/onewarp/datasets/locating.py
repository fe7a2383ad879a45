"""Finding the label files of a format, and sorting them into splits."""

import dataclasses
import itertools
import os
from collections.abc import Callable

from ..io.folders import Folder
from . import lists
from .layout import Layout, Part
from .pairing import is_note
from .request import Request
from .splits import split_at, split_below, split_folder, split_of

SAMPLED = 32  # of a folder's many label files, how many are looked into
# From the path of a file to whether it is in a format.
Fits = Callable[[str], bool]


def whole_files(
    request: Request, suffixes: tuple[str, ...], fits: Fits, depth: int = 4
) -> dict[str, Layout]:
    """For a format in which a file labels many images."""
    if not request.is_folder:
        mine = request.named or fits(request.path)
        return by_split(request, [(request.folder, [request.path])]) if mine else {}
    found = []
    for folder in request.walk(depth):
        paths = folder.paths(*suffixes)
        if len(paths) <= 2 * SAMPLED or any(map(fits, paths[:SAMPLED])):
            found.append((folder, list(filter(fits, paths))))
    return by_split(request, found)


def by_split(request: Request, found: list[tuple[Folder, list[str]]]) -> dict[str, Layout]:
    """Sort the files of some folders by their names, or else by the folders above them."""
    groups: dict[str, dict[Folder, list[str]]] = {}
    for folder, paths in found:
        for path in paths:
            split = split_at(path) or split_below(request.folder, folder)
            groups.setdefault(split, {}).setdefault(folder, []).append(path)
    layouts = {}
    for split, folders in groups.items():
        # Beside another folder of labels, an image that is further off may be theirs.
        top = request.folder if len(folders) == 1 else None
        parts = [Part(f, own, split, None, request.image_folder, top) for f, own in folders.items()]
        layouts[split] = Layout(parts)
    return layouts


def per_image(request: Request, suffix: str, fits: Fits, listed: bool = True) -> dict[str, Layout]:
    """For a format with one file an image. With `listed`, lists of images make its splits."""
    if not request.is_folder:
        return _of_one_file(request, suffix, fits) if listed else {}
    everything = _parts(request, request.walk(3), suffix, fits)
    if request.named and not everything:
        everything = _parts(request, request.walk(3), suffix, lambda path: True)
    if len(everything) == 1:
        everything = [dataclasses.replace(everything[0], top=request.folder)]
    found: dict[str, list[Part]] = {}
    several = len({lists.image_sets(part.root) for part in everything} - {None}) > 1
    for part in everything:
        picked = _picked(part, suffix) if listed else {}
        for name, some in picked.items():
            found.setdefault(f"{part.root.name}/{name}" if several else name, []).append(some)
        if not picked:
            found.setdefault(split_below(request.folder, part.folder), []).append(part)
    if listed and found.keys() - {""}:
        found["all"] = everything
    return {name: Layout(parts, everything) for name, parts in found.items()}


def _parts(request: Request, folders: list[Folder], suffix: str, fits: Fits) -> list[Part]:
    parts = []
    for folder in folders:
        names = folder.files(suffix)
        labels = (folder.prefix + name for name in names if suffix != ".txt" or not is_note(name))
        if any(map(fits, first := list(itertools.islice(labels, SAMPLED)))):
            parts.append(_part(request, folder, [*first, *labels]))
    return parts


def _part(request: Request, folder: Folder, paths: list[str], listing: str | None = None) -> Part:
    split = split_below(Part(folder, ()).root, folder) or split_below(request.folder, folder)
    return Part(
        folder, paths, split, listing, request.image_folder, hints=[folder.name], beside=True
    )


def _picked(part: Part, suffix: str) -> dict[str, Part]:
    """What each list of the dataset picks from a folder."""
    picked = {}
    for name, path in lists.split_lists(part.root).items():
        pairs = lists.lists_pairs(path, suffix)
        if part.folder.parent is not part.root:  # a list counts here only if its lines have folders
            nested = lists.is_nested(part) and not split_folder(part.folder.name)
            if pairs or not nested or not lists.lists_paths(path):
                continue
        home = part.root if pairs and not lists.image_sets(part.root) else part.folder
        picked[name] = dataclasses.replace(part, folder=home, listing=path)
    return picked


def _of_one_file(request: Request, suffix: str, fits: Fits) -> dict[str, Layout]:
    """A label file, a list in `ImageSets`, or a list whose lines are an image and its labels."""
    path, home, folder = request.path, request.folder, None
    if request.suffix == suffix and (request.named or fits(path)):
        return {"": Layout([_part(request, home, [path])], _parts(request, [home], suffix, fits))}
    if request.suffix == ".txt" and home.parent.name.lower() == "imagesets":
        folder = home.parent.parent.child("Annotations")
    elif request.suffix == ".txt" and lists.lists_pairs(path, suffix):
        folder = home
    if folder is None:
        return {}
    everything = _parts(request, list(folder.walk(3)), suffix, fits)
    if not everything and not request.named:
        return {}
    part = _part(request, folder, folder.paths(suffix), path)
    return {split_of(os.path.basename(path)): Layout([part], everything)}
