"""Pascal VOC: an XML file an image, with or without `ImageSets` and segmentation masks."""

import contextlib
import math
import os
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from ...errors import DataError
from ..columns import Growing, Texts
from ..dataset import Dataset
from ..draft import Draft
from ..finding import find_images, likely_folders
from ..folders import Folder, parts_of, stem_of
from ..numbering import named
from ..request import Request, other_splits, split_below, split_folder, split_of
from ..shapes import MapFiles, Painted
from ..stores import Files
from ..text import (
    CLASS_LISTS,
    MAX_LABEL_BYTES,
    MAX_LIST_BYTES,
    first_lines,
    listed_classes,
    read_limited,
    read_lines,
)

SIDES = ("xmin", "ymin", "xmax", "ymax")


class Part(NamedTuple):
    folder: Folder  # of XML files
    listing: str | None = None  # a text file that picks some of them, or one XML file

    @property
    def root(self) -> Folder:
        """The folder that holds `Annotations` and its siblings."""
        for folder in (self.folder, self.folder.parent):
            if re.match("annot|xml|labels?$", folder.name.lower()):
                return folder.parent
        return self.folder

    @property
    def nested(self) -> bool:
        """Whether it is one of the folders in `Annotations`, as for the frames of one video."""
        return self.folder.parent.parent is self.root


class Source(NamedTuple):
    parts: list[Part]
    everything: list[Part]


def splits(request: Request) -> dict[str, Source]:
    if not request.is_folder:
        return _of_file(request)
    everything = [Part(f) for f in request.folder.walk(3) if _holds_voc(f, request.named)]
    found: dict[str, list[Part]] = {}
    sets = [(part, part.root.child("ImageSets")) for part in everything]
    several = len({folder for _, folder in sets if folder}) > 1
    for part, folder in sets:
        listings = _listings(folder, part.root)
        if part.folder.parent is not part.root:  # lists count here if their lines have folders
            nested = part.nested and not split_folder(part.folder.name)
            listings = {n: path for n, path in listings.items() if nested and _lists_paths(path)}
        for name, path in listings.items():
            home = part.root if not folder and _lists_pairs(path) else part.folder
            found.setdefault(f"{part.root.name}/" * several + name, []).append(Part(home, path))
        if not listings:
            found.setdefault(split_below(request.folder, part.folder), []).append(part)
    if len(found) > 1 or "" not in found:
        found |= {"all": everything} if everything else {}
    return {name: Source(parts, everything) for name, parts in found.items()}


def read(source: Source, request: Request, one_based: bool = True) -> Dataset:
    """VOC counts pixels from 1 and includes both ends; `one_based=False` takes boxes as written."""
    files, paths, sizes, roots = list[str](), [], [], []
    rows, seen = Growing(np.float64, 9), dict[str, int]()
    for part in source.parts:
        names, others = [], []
        for file, name in _entries(part, request):
            try:
                root = _parse(file) if file else ElementTree.Element("annotation")
            except DataError as error:
                request.report("file", file, None, str(error).removeprefix(f"{file} "))
                continue
            # A renamed pair still has the old name inside, so the file's own comes first.
            inner = (parts_of(root.findtext("filename") or "") or [name])[-1]
            names.append(inner if stem_of(inner).lower() == name.lower() else name)
            others.append(inner)
            for number, element in enumerate(root.iterfind("object"), 1):
                if not (label := (element.findtext("name") or "").strip()):
                    request.report("class", file, f"object {number}", "it has no name")
                    continue
                box = [_number(element.findtext(f"bndbox/{side}")) for side in SIDES]
                flags = [_flag(element.findtext(key)) for key in ("difficult", "truncated")]
                rows.extend([len(files), number, seen.setdefault(label, len(seen)), *box, *flags])
            files.append(file or str(part.listing))
            sizes.append([_number(root.findtext(f"size/{side}")) for side in ("height", "width")])
        split = split_below(part.root, part.folder)
        beside = [part.folder, *likely_folders(part.root, split, part.folder.name)]
        paths += find_images(names, request, part.folder.path, beside, part.root, others)
        roots += [part.root] * len(names)
    table = rows.done()
    draft = Draft(
        Files(paths, request.exif is not False),
        np.nan_to_num(np.reshape(sizes, (-1, 2))).clip(0, 2**31).round(),
        table[:, 0].astype(np.int64),
        table[:, 3:7] - [one_based, one_based, 0, 0],
        {"labels": table[:, 2], "difficult": table[:, 7] > 0, "truncated": table[:, 8] > 0},
        Texts.pack(files),
        table[:, 1].astype(np.int64),
        "object",
        written=table[:, 3:7],
        keys=table[:, 1].astype(np.int64),
    )
    if request.masks:
        if semantic := _maps("semantic", "SegmentationClass", roots, paths, request):
            draft.maps["semantic"] = semantic
        if instances := _maps("panoptic", "SegmentationObject", roots, paths, request):
            draft.shapes = Painted(instances)
    siblings = [Part(f) for f in other_splits(request.folder) if _holds_voc(f, False)]
    rest = () if request.classes else _other_names(source.everything + siblings, set(files))
    listed = listed_classes(*(part.root for part in source.parts), request.folder)
    return draft.finish(request, named(draft, list(seen), listed, rest))


def _of_file(request: Request) -> dict[str, Source]:
    """One XML file, a list in `ImageSets`, or a list whose lines are an image and its XML file."""
    home, folder = request.folder, None
    if request.suffix == ".xml":
        return {"": Source([Part(home, request.path)], [Part(home)])}
    if request.suffix == ".txt" and home.parent.name.lower() == "imagesets":
        folder = home.parent.parent.child("Annotations")
    elif request.suffix == ".txt" and _lists_pairs(request.path):
        folder = home
    if not folder:
        return {}
    everything = [Part(f) for f in folder.walk(3) if _holds_voc(f, False)]
    return {
        split_of(os.path.basename(request.path)): Source([Part(folder, request.path)], everything)
    }


def _holds_voc(folder: Folder, sure: bool) -> bool:
    heads = ("".join(first_lines(folder.prefix + name, 8)) for name in folder.files(".xml")[:8])
    return any(sure or re.search(r"<annotation[\s>]", head) for head in heads)


def _lists_pairs(path: str) -> bool:
    return "".join(first_lines(path, 1)).lower().endswith(".xml")


def _lists_paths(path: str) -> bool:
    return not _lists_pairs(path) and any(len(parts_of(s)) > 1 for s in first_lines(path, 64))


def _listings(sets: Folder | None, root: Folder) -> dict[str, str]:
    """The list of each split: in `ImageSets`, or else beside the folder of XML files."""
    if not sets:
        return {name: path for name, path in _lists(root) if split_folder(name)}
    main, masked = (
        dict(_lists(sets.child("Main") or sets)),
        dict(_lists(sets.child("Segmentation"))),
    )
    if not main or (len(main) == 1 and main.keys() == masked.keys()):  # CVAT repeats its one list
        return main or masked
    return main | {f"segmentation/{name}": path for name, path in masked.items()}


def _lists(folder: Folder | None) -> Iterator[tuple[str, str]]:
    """Without the lists of classes, and those that mark one class's images with 1 and -1."""
    for name in folder.files(".txt") if folder else ():
        assert folder
        head = name.lower() not in CLASS_LISTS and first_lines(folder.prefix + name, 1)
        if head and not ("_" in name and re.search(r"\s(-?1|0)$", head[0])):
            yield name[:-4], folder.prefix + name


def _entries(part: Part, request: Request) -> Iterator[tuple[str, str]]:
    """Each XML file, or "" for an image without one, and what its image is called."""
    files = {name[:-4]: part.folder.prefix + name for name in part.folder.files(".xml")}
    if part.listing is None or part.listing.lower().endswith(".xml"):
        yield from ((file, stem) for stem, file in files.items() if part.listing in (None, file))
        return
    files = {stem.lower(): file for stem, file in files.items()} | files
    for number, line in read_lines(part.listing, MAX_LIST_BYTES):
        if pair := re.fullmatch(r"(.+?\.\w{3,4})\s+(.+\.xml)", line[:8192], re.IGNORECASE):
            yield os.path.join(part.folder.path, *pair[2].replace("\\", "/").split("/")), pair[1]
            continue
        inner = parts_of(line)[-2:-1]
        if inner != [part.folder.name] if part.nested else inner and part.folder.child(*inner):
            continue  # another folder's
        stems = [stem_of((parts_of(each) or [""])[-1]) for each in (line, line.split()[0])]
        stem = next((s for s in stems if s.lower() in files), stems[0])
        if not (file := files.get(stem) or files.get(stem.lower(), "")):
            cause = f"{stem[:200]!r} has no XML file, so its image has no objects"
            request.report("stray", part.listing, f"line {number}", cause)
        yield file, stem


def _parse(path: str) -> ElementTree.Element:
    data = read_limited(path, MAX_LABEL_BYTES)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise DataError(f"{path} declares XML entities, which are refused; write them out")
    try:
        root = ElementTree.fromstring(data.lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise DataError(f"{path} cannot be read as XML: {error}") from None
    if root.tag != "annotation":
        raise DataError(f"{path} is not a VOC file, whose outer element is <annotation>")
    return root


def _number(text: str | None) -> float:
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        return math.nan


def _flag(text: str | None) -> bool:
    return _number(text) > 0 or (text or "").strip().lower() in ("true", "yes")


def _maps(
    kind: str, name: str, roots: list[Folder], images: list[str], request: Request
) -> MapFiles | None:
    folders = {root: root.child(name) for root in set(roots)}
    paths = [
        (folder := folders[root]) and folder.image(stem_of(os.path.basename(image)) + ".png")
        for root, image in zip(roots, images, strict=True)
    ]
    return (
        MapFiles(kind, Texts.pack(p or "" for p in paths), request.rescale) if any(paths) else None
    )


def _other_names(parts: list[Part], done: set[str]) -> Iterator[str]:
    for file in (part.folder.prefix + name for part in parts for name in part.folder.files(".xml")):
        with contextlib.suppress(DataError):
            elements = () if file in done else _parse(file).iterfind("object/name")
            yield from filter(None, ((element.text or "").strip() for element in elements))
