"""Formats that are only a parser: locating their files, running it, and finding their images."""

import functools
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..codecs.video import VideoFrame
from ..errors import DataError
from ..io.places import is_file
from ..io.sources import ByteSource
from . import locating
from .builder import FAULTS, Builder, cause_of
from .dataset import Dataset
from .draft import Draft
from .layout import Layout, Part
from .lists import entries
from .numbering import numbered, renumber, shared_names
from .pairing import paired_folder
from .registry import FORMATS, Format, Rank, add_format
from .request import Names, Request
from .stores import Files, FilesOrInside, Inside
from .videos import find_frames

# Adds to a draft what lies beside the label files, from the part and the path of each image.
Complete = Callable[[Draft, list[Part], list[str], Request], None]


def register_format(
    name: str,
    parse: Callable[..., None],
    *,
    suffix: str | Sequence[str],
    recognize: Callable[[str], object],
    per_image: bool = False,
    unit: str = "object",
) -> None:
    """Teach `read_dataset` a format, which is then tried before those that it knows.

    `recognize(text)` says from the first 64 KiB of a file that ends in `suffix` whether it is in
    this format. `parse(path, out)` tells `out`, a `Builder`, what one file holds; its further
    arguments become options of `read_dataset`. With `per_image`, each image has a file of its
    own name. `unit` is what `out.at` counts, for messages.
    """
    if name in FORMATS and FORMATS[name].rank != Rank.OUTSIDE:
        raise ValueError(f"onewarp has a format {name!r} of its own; choose another name")
    format = parsed_by(parse, suffix=suffix, recognize=recognize, per_image=per_image, unit=unit)
    add_format(name, format, Rank.OUTSIDE)


def parsed_by(
    parse: Callable[..., None],
    *,
    suffix: str | Sequence[str],
    recognize: Callable[[str], object],
    per_image: bool = False,
    unit: str = "object",
    backgrounds: bool = False,
    complete: Complete | None = None,
) -> Format:
    """As `register_format`. With `backgrounds`, an image without a label file has no objects."""
    suffixes = (suffix,) if isinstance(suffix, str) else suffix
    suffixes = tuple(f".{each.lower().lstrip('.')}" for each in suffixes)
    if per_image and len(suffixes) != 1:
        raise ValueError(f"a format with one file an image has one suffix; got {suffix!r}")
    parser = Parser(parse, suffixes, recognize, per_image, unit, backgrounds, complete)

    @functools.wraps(parse)  # so that its signature names the options
    def read(layout: Layout, request: Request, **options: Any) -> Dataset:
        return parser.read(layout, request, **options)

    return Format(parser.locate, read, parser.names)


@dataclass(frozen=True)
class Parser:
    parse: Callable[..., None]
    suffixes: tuple[str, ...]
    recognize: Callable[[str], object]
    per_image: bool
    unit: str
    backgrounds: bool
    complete: Complete | None

    def locate(self, request: Request) -> dict[str, Layout]:
        def fits(path: str) -> bool:
            return bool((head := request.head(path)).strip() and self.recognize(head))

        if self.per_image:
            return locating.per_image(request, self.suffixes[0], fits, not self.backgrounds)
        return locating.whole_files(request, self.suffixes, fits)

    def read(self, layout: Layout, request: Request, **options: Any) -> Dataset:
        out, paths, parts = Builder(self.unit), list[str](), list[Part]()
        owners: dict[str, Part] = {}
        filmed: dict[int, VideoFrame] = {}
        request.options = options
        for part in layout.parts:
            out.part = part
            out.classes(part.classes())
            if self.backgrounds:
                found = self._parse_pairs(part, out, request)
            else:
                self._parse(self._entries(part, request), out, request)
                first = len(paths)
                own = find_frames(out.frames, part, request)
                filmed, out.frames = filmed | own, {}
                spare = {row - first for row in (*out.contents, *own)}
                found = part.find(out.names[first:], request, out.others[first:], spare)
            if len(layout.parts) > 1:
                _check_apart(owners, part, found)
            paths += found
            parts += [part] * len(found)
        draft, classes = self._numbered(out, _store(paths, out, filmed, request), layout, request)
        for problem, row in out.problems:
            image = paths[row] if row >= 0 else None
            request.report(problem.kind, problem.file, problem.annotation, problem.cause, image)
        if self.complete:
            self.complete(draft, parts, paths, request)
        return draft.finish(request, classes, out.category_ids(classes))

    def _numbered(
        self, out: Builder, images: Files, layout: Layout, request: Request
    ) -> tuple[Draft, Sequence[str]]:
        listed, met, keypoints = out.own_names()
        if request.classes is None:
            met = {*met, *self.names(Layout(layout.rest), request).met}
        elif not out.has_numbers(request.classes):
            met = {*met, *request.classes} if out.has_numbers(None) else met
        classes, _, keypoints = shared_names(Names(listed, met, keypoints), request)
        if out.has_numbers(request.classes):
            draft = out.draft(images, None, keypoints)
            own = numbered(draft, request, listed)
            if not listed:
                return draft, own
            renumber(draft, own, classes)
            return draft, classes
        if out.usual_classes and not listed and {*classes} <= {*out.usual_classes}:
            classes = out.usual_classes
        return out.draft(images, classes, keypoints), classes

    def names(self, layout: Layout, request: Request) -> Names:
        """Of the files that were not read before, whose names are known already."""
        out = Builder()
        for part in layout.parts:
            out.part = part
            out.classes(part.classes())
            unread = [file for file in part.files if file not in request.parsed]
            self._parse(((file, file if self.per_image else "") for file in unread), out, request)
        return out.own_names()

    def _entries(self, part: Part, request: Request) -> Iterator[tuple[str, str]]:
        if self.per_image:
            return entries(part, self.suffixes[0], request)
        return ((file, "") for file in part.files)

    def _parse(self, files: Iterator[tuple[str, str]], out: Builder, request: Request) -> None:
        """`files` are each a label file, and the name of its image if it has only one."""
        for place, (file, stem) in enumerate(files):
            out.begin_file(file or stem, stem, fresh=self.per_image or not place)
            request.parsed.add(file)
            try:
                if file:
                    self.parse(file, out, **request.options)
            except FAULTS as error:
                if self.per_image:
                    out.end_file(error)
                elif isinstance(error, DataError):
                    raise
                else:
                    raise DataError(f"{file} cannot be read: {cause_of(error)}") from error
            else:
                out.end_file()

    def _parse_pairs(self, part: Part, out: Builder, request: Request) -> list[str]:
        first, pairs = len(out.names), paired_folder(part, request)
        self._parse(((file, image) for image, file in pairs), out, request)
        return out.names[first:]


def _store(
    paths: list[str], out: Builder, filmed: dict[int, VideoFrame], request: Request
) -> Files:
    exif = request.exif is not False
    inside: dict[int, ByteSource] = {
        row: Inside(out.files[row], content)
        for row, content in out.contents.items()
        if not is_file(paths[row])
    }
    inside |= {row: frame for row, frame in filmed.items() if not is_file(paths[row])}
    return FilesOrInside(paths, exif, inside) if inside else Files(paths, exif)


def _check_apart(owners: dict[str, Part], part: Part, paths: list[str]) -> None:
    for path in paths:
        if (other := owners.setdefault(path, part)).folder is not part.folder:
            raise DataError(
                f"both {other.folder.path} and {part.folder.path} have labels for "
                f"{os.path.basename(path)}; pass one of them"
            )
