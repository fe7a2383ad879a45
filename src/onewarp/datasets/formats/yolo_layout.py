"""Where a YOLO dataset keeps things: as data.yaml or Darknet's .data says, or by custom."""

import os
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

import yaml

from ...errors import DataError
from ...io.folders import IMAGE_SUFFIXES, Folder, parts_of
from ...io.places import folder_at
from ...io.yamlfile import read_yaml
from ..finding import find_images
from ..lists import read_list
from ..pairing import is_note, label_files, paired
from ..problems import shown
from ..request import Request
from ..splits import split_below, split_folder, split_of, training_first
from ..text import MAX_CLASSES, first_lines, listed_classes, read_classes, read_lines
from .yolo_paths import find_base, find_entry, has_labels, is_yolo, labels_for, labels_of


class Picked(NamedTuple):
    """Of a folder with the images of all splits, those that have labels in another."""

    images: Folder
    labels: Folder


Place = Folder | str | Picked  # a str is an image, or a text file that lists images


class _Literal(yaml.SafeLoader):
    """Keeps as text the class names `no`, `on` and `010`, which YAML takes for other things."""

    yaml_implicit_resolvers = {
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith(("null", "merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


class Description(NamedTuple):
    file: str  # what describes the dataset
    root: Folder
    settings: dict[str, Any]
    places: dict[str, list[Place]]  # by split; none for one that is named but absent
    deep: bool = False  # whether the folders below those count too

    def classes(self) -> list[str]:
        names = self.settings.get("names")
        if isinstance(names, str):
            if isinstance(path := find_entry(names, [self.root]), str):
                return read_classes(path)
            if re.search(r"\.\w+$|/", names) and not re.search("[,:] ?[^\\\\/]", names):
                return listed_classes(self.root)  # the path of a list that has moved
            names = self._typed_as_text(names)
        if isinstance(names, dict):
            if not all(re.fullmatch(r"[0-9]{1,6}", str(key)) for key in names):
                raise DataError(
                    f"{self.file}: `names` maps numbers from 0 to names; got {shown(names)}"
                )
            given = {int(key): name for key, name in names.items()}
            names = [given.get(n, n) for n in range(max(given, default=-1) + 1)]
        if isinstance(names, list) and names:
            return [str(n if name is None else name) for n, name in enumerate(names)]
        count = str(self.settings.get("nc", self.settings.get("classes")))
        numbers = range(min(int(count), MAX_CLASSES) if re.fullmatch("[0-9]{1,9}", count) else 0)
        return listed_classes(self.root) or [*map(str, numbers)]

    def _typed_as_text(self, text: str) -> list[str] | dict[str, str]:
        """`names: cat, dog`, or `0:cat 1:dog` without the spaces that YAML needs."""
        if re.match(r"[0-9]+\s*:", text):
            _, *parts = re.split(r"(?:^|[\s,]+)([0-9]+)\s*:\s*", text)
            return dict(zip(parts[::2], parts[1::2], strict=True))
        if "," not in text and len(text.split()) > 1 and self.settings.get("nc") != "1":
            raise DataError(f"{self.file}: `names` is a list, as [cat, dog]; got {shown(text)}")
        return [name.strip("\"' ") for name in text.split(",") if name.strip()]

    def class_lists(self, files: list[str]) -> dict[str, list[str]]:
        """Unless the names are declared, the list of classes nearest to each folder of labels."""
        if self.settings.get("names"):
            return {}
        places = chain(*map(self.places.__getitem__, sorted(self.places, key=training_first)))
        pairs = [(labels_of(each) or each, each) for each in places if isinstance(each, Folder)]
        homes = dict.fromkeys(file.rpartition(os.sep)[0] for file in files)
        pairs += [(folder_at(home),) * 2 for home in homes]
        lists: dict[str, list[str]] = {}
        for labels, images in pairs:
            if labels.path not in lists:
                near = labels, images, *_up_to(self.root, labels), self.root
                lists[labels.path] = listed_classes(*near)
        return {path: names for path, names in lists.items() if names}


def _up_to(top: Folder, folder: Folder) -> Iterator[Folder]:
    """A folder and those above it, as far as they are below `top`."""
    while folder.path.startswith(top.prefix) and folder.path != top.path:
        yield folder
        folder = folder.parent


def describe(request: Request) -> Description | None:
    described = _describe(request)
    if not request.images or (described and str in map(type, chain(*described.places.values()))):
        return described
    if not described and not (request.is_folder and any(map(is_yolo, request.folder.walk(2)))):
        return None
    top, places = folder_at(request.images), dict[str, list[Place]]()
    if described and described.deep:  # its splits hold, where they are among these images
        for split, folders in described.places.items():
            if inside := [
                f for f in folders if isinstance(f, Folder) and f.prefix.startswith(top.prefix)
            ]:
                places[split] = [*inside]
        if places:
            return described._replace(places=places)
    for folder in top.walk():
        if folder.has(*IMAGE_SUFFIXES):
            places.setdefault(split_below(top, folder), []).append(folder)
    if places == {"": [top]}:
        places = _by_labels(top, request.folder) or places
    if described:
        return described._replace(places=places, deep=False)
    return _inherited(request.folder, places)


def _by_labels(images: Folder, top: Folder) -> dict[str, list[Place]]:
    """The splits of one folder of images, if their folders of labels share no name."""
    folders = [folder for folder in top.walk(3) if has_labels(folder, images)]
    splits = [split_below(top, folder) for folder in folders]
    names = [name.lower() for f in folders for name in f.files(".txt") if not is_note(name)]
    if not all(splits) or len(set(splits)) < len(splits) or len(set(names)) < len(names):
        return {}
    return {
        split: [Picked(images, labels) if len(folders) > 1 else images]
        for split, labels in zip(splits, folders, strict=True)
    }


def _describe(request: Request) -> Description | None:
    folder = request.folder
    if request.suffix in (".yaml", ".yml", ".data"):
        return _described(request.path, folder)
    if request.suffix == ".txt":
        lines = first_lines(request.path, 2)
        if not lines or not all(s.lower().endswith(IMAGE_SUFFIXES) and s[0] != "#" for s in lines):
            return None
        split = split_of(os.path.basename(request.path))
        return _inherited(folder, {split: [request.path]})
    if not request.is_folder:
        return None
    wrapped = folder.folders if len(folder.folders) == 1 else []  # unzipped in a folder
    for top in (folder, *wrapped):
        if descriptions := _descriptions(top):
            if len(descriptions) > 1:
                files = ", ".join(described.file for described in descriptions)
                raise DataError(f"several files describe a dataset; pass one of them: {files}")
            if any(descriptions[0].places.values()):
                return descriptions[0]
    return _customary(request)


def pairs_at(
    places: list[Place], described: Description, request: Request
) -> Iterator[tuple[str, str]]:
    """Each image, and its label file or ""."""
    for place in places:
        if isinstance(place, Picked):
            files = label_files(place.labels)
            names = [n for stem, own in place.images.stems.items() if stem in files for n in own]
            yield from paired(place.images, place.labels, request, names)
        elif isinstance(place, Folder):
            for folder in place.walk() if described.deep else [place]:
                if folder.has(*IMAGE_SUFFIXES):
                    yield from paired(folder, labels_for(folder, request), request)
        elif not place.lower().endswith(IMAGE_SUFFIXES):
            names = [name for _, name in read_list(place)]
            homes = [folder_at(os.path.dirname(place)), described.root]
            paths = find_images(names, request, place, homes, described.root)
            yield from _pairs_of(paths, described.root, request)
    named = [p for p in places if isinstance(p, str) and p.lower().endswith(IMAGE_SUFFIXES)]
    yield from _pairs_of(named, described.root, request)


def _pairs_of(paths: list[str], root: Folder, request: Request) -> Iterator[tuple[str, str]]:
    groups: dict[str, list[str]] = {}
    for head, name in map(os.path.split, paths):
        groups.setdefault(head, []).append(name)
    found: dict[str, str] = {}
    for head, group in groups.items():
        inside = root.child(*os.path.relpath(head, root.path).split(os.sep))
        folder = inside if inside and inside.path == head else folder_at(head)
        found.update(paired(folder, labels_for(folder, request), request, group))
    return ((path, found[path]) for path in paths if path in found)


def _descriptions(folder: Folder) -> list[Description]:
    names = folder.files(".yaml", ".yml", ".data")
    usual = [name for name in names if name.lower() in ("data.yaml", "data.yml", "dataset.yaml")]
    descriptions = []
    for name in usual or names:
        try:
            descriptions.append(_described(folder.prefix + name, folder))
        except DataError:
            if usual:
                raise
    return [described for described in descriptions if described]


def _described(path: str, home: Folder) -> Description | None:
    if path.lower().endswith(".data"):
        pairs = (line.partition("=") for _, line in read_lines(path))
        settings = {key.strip(): value.strip() for key, _, value in pairs}
    else:
        settings = read_yaml(path, _Literal)
    if not isinstance(settings, dict):
        return None
    settings = {str(key).lower(): value for key, value in settings.items()}
    if not settings.keys() & {"names", "nc", "classes"}:
        return None
    base = settings.get("path") and find_base(str(settings["path"]), home)
    bases = [base, home] if isinstance(base, Folder) else [home]
    places: dict[str, list[Place]] = {}
    for key, value in settings.items():
        if key.isalnum() and split_folder(key) and value:
            entries = value if isinstance(value, list) else [value]
            found = [find_entry(str(entry), bases) for entry in entries]
            if any(found) and not all(found):
                raise DataError(
                    f"{path}: {entries[found.index(None)]!r}, of `{key}`, does not exist"
                )
            places.setdefault(split_folder(key), []).extend(filter(None, found))
    if not any(places.values()):  # its paths are no help, so look where things usually are
        usual = _by_custom(home)
        return Description(path, bases[0], settings, usual if "" in usual else places | usual)
    return Description(path, bases[0], settings, places, deep=True)


def _customary(request: Request) -> Description | None:
    top = request.folder
    for labels, tail in ((top, []), (top.parent, [top.name])):
        if labels.name.lower() == "labels":
            top = labels.parent.child("images", *tail) or top
    if not (places := _by_custom(top)):
        return None
    folders = (place for place in chain(*places.values()) if isinstance(place, Folder))
    below = dict.fromkeys(folder for place in folders for folder in _up_to(top, place))
    descriptions = [described for folder in below for described in _descriptions(folder)]
    if len({tuple(described.classes()) for described in descriptions}) > 1:
        files = ", ".join(described.file for described in descriptions)
        raise DataError(f"several files describe a dataset; pass one of them: {files}")
    if len(descriptions) == 1 and descriptions[0].deep:
        return descriptions[0]
    if descriptions:
        return descriptions[0]._replace(places=places, deep=False)
    return _inherited(top, places)


def _by_custom(top: Folder) -> dict[str, list[Place]]:
    folders = [folder for folder in top.walk(3) if folder.has(*IMAGE_SUFFIXES)]
    labeled = [f for f in folders if (labels := labels_of(f)) and is_yolo(labels)]
    if not labeled:
        return {}
    if places := {split: list[Place]([path]) for split, path in _lists(top)}:
        return places
    for folder in folders:
        split = split_below(top, folder)
        if folder in labeled or (split and "images" in parts_of(folder.path.lower())[-2:]):
            places.setdefault(split, []).append(folder)
    return places


def _lists(top: Folder) -> Iterator[tuple[str, str]]:
    for name in top.files(".txt"):
        if split := split_folder(name[:-4]):
            head = first_lines(top.prefix + name, 1)
            if head and head[0].lower().endswith(IMAGE_SUFFIXES):
                yield split, top.prefix + name


def _inherited(top: Folder, places: dict[str, list[Place]]) -> Description:
    """Part of a dataset, whose names and keypoints may be declared a little further up."""
    folder = top
    while True:
        if len(descriptions := _descriptions(folder)) == 1:
            return descriptions[0]._replace(places=places, deep=False)
        inside = split_folder(folder.name) or folder.name.lower() in ("images", "labels")
        if not inside or listed_classes(folder):
            return Description(top.path, folder, {}, places)
        folder = folder.parent
