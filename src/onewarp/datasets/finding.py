"""Finding the images that a label file names, wherever it was written."""

import os
from collections.abc import Container, Iterable, Sequence
from urllib.parse import unquote

from ..errors import DataError
from ..io.folders import Folder, ambiguous, parts_of, stem_of
from ..io.places import folder_at, is_file
from .request import Request
from .splits import split_at, split_below, split_folder

IMAGE_FOLDERS = ("images", "JPEGImages", "data", "img", "imgs", "image", "image_2")
PROBES = 32


class Finder:
    """Looks below one folder. Of a path from elsewhere it uses as much of the end as exists."""

    def __init__(self, root: Folder) -> None:
        self.root = root
        self.heads: dict[str, Folder] = {"": root}

    def __call__(self, name: str) -> str | None:
        if "%" in name or "?" in name:
            return self._find(name) or self._find(_unescaped(name))
        return self._find(name)

    def _find(self, name: str) -> str | None:
        head, _, base = name.strip().replace("\\", "/").rpartition("/")
        if head not in self.heads:
            parts = parts_of(head)[-64:]
            tails = (self.root.child(*parts[start:]) for start in range(len(parts) + 1))
            self.heads[head] = next(filter(None, tails))
        return self.heads[head].image(base)


def _unescaped(name: str) -> str:
    """The path in a web address, which Label Studio puts after `?d=`."""
    path, _, query = name.partition("?")
    return unquote(query[2:] if query.startswith("d=") else path)


def likely_folders(home: Folder, split: str, *names: str) -> list[Folder]:
    """Where the images of a label file in `home` usually are, the likeliest first."""
    found: list[Folder | None] = []
    for top in (home, home.parent):
        inner = [top, *filter(None, map(top.child, IMAGE_FOLDERS))]
        own = [folder.child(name) for folder in inner for name in names if name]
        if split:
            own += [f for folder in inner for f in folder.folders if split_folder(f.name) == split]
        found += [f.child(name) for f in own if f for name in ("", *IMAGE_FOLDERS)] + [*inner]
    return list(dict.fromkeys(filter(None, found)))


def find_images(
    names: Sequence[str],
    request: Request,
    file: str,
    folders: Iterable[Folder],
    top: Folder,
    others: Sequence[str] | None = None,
    spare: Container[int] = (),
) -> list[str]:
    """A path for each name: below `images=`, else one of `folders`, else anywhere below `top`.

    `others` are second names to try. The images at the places in `spare` may be absent.
    """
    if request.image_folder:
        top = request.image_folder
        folders = [top]
    if names and not top.listed:
        return _unlisted(names, request, file, top)
    pairs = list(zip(names, others or names, strict=True))
    probes = pairs[:: max(1, len(names) // PROBES)]
    finder, most = Finder(top), 0
    for candidate in map(Finder, folders):
        count = sum(bool(candidate(name) or candidate(other)) for name, other in probes)
        # The likeliest folder that has half of them wins: another split may have the same names.
        if count > most:
            finder, most = candidate, count
        if most and 2 * most >= len(probes):
            break
    found = list(map(finder, names))
    taken = set(found)
    for place, (name, other) in enumerate(pairs):
        if not found[place] and other != name and (path := finder(other)) not in taken:
            found[place] = path
    if not request.images:
        found = [
            name if name != path and os.path.isabs(name) and is_file(name) else path
            for name, path in zip(names, found, strict=True)
        ]
    if 2 * found.count(None) > len(names):
        found = _search(names, found, top, split_at(file))
    if others and not any(found):
        found = _search(others, found, top, split_at(file))
    _check_distinct(names, found, file)
    paths = [
        path or os.path.join(finder.root.path, *parts_of(name))
        for name, path in zip(names, found, strict=True)
    ]
    missing = [path for n, path in enumerate(paths) if not found[n] and n not in spare]
    if missing and len(missing) == len(names):
        cause = f"none of its images, such as {names[0]!r}, is below {top.path}; pass images="
        request.report("image", file, None, cause)
    else:
        for path in missing:
            request.report("image", path, None, f"it does not exist, but {file} lists it", path)
    return paths


def _unlisted(names: Sequence[str], request: Request, file: str, top: Folder) -> list[str]:
    """On a server that lists nothing, the first names are asked for in the usual folders."""
    homes = [top.prefix]
    if not request.images:
        own = os.path.splitext(os.path.basename(file))[0].rpartition("_")[2]  # such as train2017
        below = "", "images/", f"{own}/", f"images/{own}/"
        homes = [home.prefix + name for home in (top, top.parent) for name in below]
    whole = ["/".join(part for part in parts_of(name) if part != "..") for name in names]
    for home in dict.fromkeys(homes):
        for tails in whole, [tail.rpartition("/")[2] for tail in whole]:
            if any(folder_at(home[:-1]).file(tail) for tail in tails[:3]):
                return [home + tail for tail in tails]
    cause = f"none of its first images, such as {names[0]!r}, is in {top.path}; pass images="
    request.report("image", file, None, cause)
    return [top.prefix + tail for tail in whole]


def _search(
    names: Sequence[str], found: list[str | None], top: Folder, split: str
) -> list[str | None]:
    """By name alone, and where several files have it, by how much of the path agrees."""
    homes: dict[str, list[Folder]] = {}
    splits = {folder: split_below(top, folder) for folder in top.walk(4)}
    own = split and split in splits.values()  # then another split's image is not the one
    for folder in (f for f, its in splits.items() if not own or its in (split, "")):
        for stem in folder.stems:
            homes.setdefault(stem, []).append(folder)

    def search(name: str) -> str | None:
        *head, base = parts_of(name) or [""]
        stem = stem_of(base).lower()
        # This far from the usual places, a file with another extension may be a mask.
        folders = [
            f for f in homes.get(stem, []) if base.lower() in (stem, *map(str.lower, f.stems[stem]))
        ]
        for depth, part in enumerate(reversed(head), 1):
            fitting = [f for f in folders if parts_of(f.path.lower())[-depth:][0] == part.lower()]
            folders = fitting or folders
        if len(folders) > 1:
            paths = [str(folder.image(base)) for folder in folders]
            raise ambiguous(name, paths, "pass the right folder as images=")
        return folders[0].image(base) if folders else None

    return [
        path or search(name) or search(_unescaped(name))
        for name, path in zip(names, found, strict=True)
    ]


def _check_distinct(names: Sequence[str], found: Sequence[str | None], file: str) -> None:
    if len(set(found)) == len(found):
        return
    owners: dict[str, str] = {}
    for name, path in zip(names, found, strict=True):
        if path and parts_of(owners.setdefault(path, name)) != parts_of(name):
            raise DataError(
                f"{file} lists both {owners[path]!r} and {name!r}, but only {path} fits either; "
                "restore the other image, or pass the folder that holds both as images="
            )
