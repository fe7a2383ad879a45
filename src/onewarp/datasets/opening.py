"""`read_dataset`: finding the format and the split, and calling their reader."""

import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ..errors import DataError, DataWarning, nearest, printable
from ..io.places import Places, absolute, folder_at, is_file, is_folder, matching
from ..io.sources import Path
from .dataset import Dataset
from .numbering import Splits, spelled_alike
from .problems import Problem, shown, summary
from .registry import FORMATS, Format, Rank, formats_called
from .request import Request
from .splits import split_folder
from .unknown import refusal

MAX_WRAPPERS = 4


class Located(NamedTuple):
    """A dataset's format, and the layout of each of its splits."""

    format: str
    layouts: Mapping[str, Any]

    def __str__(self) -> str:
        lines = [f"format: {self.format}"]
        for split, layout in self.layouts.items():
            if split != "all" or len(self.layouts) == 1:
                lines.append(f"{split or 'no split'}: {layout or 'absent'}".replace("\n", "\n  "))
        return "\n".join(lines)


def read_dataset(
    path: Path | Sequence[Path],
    *,
    images: Path | None = None,
    format: str | None = None,
    split: str | None = None,
    classes: Sequence[str] | None = None,
    masks: bool = True,
    crowd: bool = True,
    rescale: bool = False,
    exif: bool | None = None,
    strict: bool = False,
    keypoint_pairs: Sequence[Sequence[int]] | None = None,
    densepose_tables: Path | None = None,
    storage_options: Mapping[str, Any] | None = None,
    **options: object,
) -> Dataset:
    """Open a dataset from its label file or its folder. Several paths are joined.

    A path may lead into a zip or tar, or be a URL, whose credentials go in `storage_options`.

    `images` is the folder of images, if it is not found. `format` and `split` are needed where
    there are several; `split="all"` joins the splits. `classes` fixes the names and their order.
    `masks=False` reads no polygons, masks or maps, and `crowd=False` no crowd regions.
    `rescale` scales the labels to images whose real size is not the declared one. `exif=False`
    is for labels drawn without regard to EXIF orientation.

    Bad labels are left out, listed in `.problems` and summed up in one warning; with `strict`,
    the first is an error. Some formats have `options` of their own, such as `label_map=`.
    """
    with Places(storage_options):
        if images is not None and not _may_exist(_absolute(images)):
            raise DataError(f"images={_absolute(images)!r} does not exist")
        parts, problems = [], []
        for each in [path] if isinstance(path, str | os.PathLike) else path:
            request = Request(
                _absolute(each),
                images=None if images is None else _absolute(images),
                classes=classes,
                masks=masks,
                crowd=crowd,
                rescale=rescale,
                exif=exif,
                strict=strict,
                keypoint_pairs=keypoint_pairs,
                densepose_tables=None if densepose_tables is None else _absolute(densepose_tables),
            )
            parts += _read_splits(request, _locate(request, format), split, options)
            problems += request.problems
    if not problems and not sum(map(len, parts)):
        raise DataError(f"{request.path} lists no images; check that its files are not empty")
    data = parts[0].join(*parts[1:]) if len(parts) > 1 else parts[0]
    if classes is None and (doubt := next(spelled_alike(data.classes), None)):
        warnings.warn(f"{printable(request.path)}: {doubt}", DataWarning, stacklevel=2)
    return announced(data, problems)


def locate(
    path: Path,
    *,
    images: Path | None = None,
    format: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
) -> Located:
    """What `read_dataset` would read, to be printed. It parses no labels."""
    with Places(storage_options):
        request = Request(_absolute(path), None if images is None else _absolute(images))
        return _locate(request, format)


def dataset_splits(
    path: Path, *, format: str | None = None, storage_options: Mapping[str, Any] | None = None
) -> list[str]:
    """The names that `read_dataset` takes as `split`; none for a dataset that has no splits."""
    layouts = locate(path, format=format, storage_options=storage_options).layouts
    return [name for name, layout in layouts.items() if name not in ("", "all") and layout]


def dataset_format(path: Path) -> str:
    """The name of the format that `read_dataset` finds at a path."""
    return locate(path).format


def in_classes(data: Dataset, request: Request) -> Dataset:
    """Number the classes as the caller asked, and report those that the list lacks."""
    if request.classes is None or not isinstance(data, Dataset):
        return data
    unlisted = {n for n, name in enumerate(data.classes) if name not in request.classes}
    if unlisted:
        for index in range(len(data)):
            for place, label in enumerate(data.labels_of(index).tolist()):
                if label in unlisted:
                    cause = f"its class {shown(data.classes[label])} is not among the given classes"
                    request.report("class", *data.where(index, place), cause, data.path_of(index))
    return data.remap(request.classes)


def announced(data: Dataset, problems: Sequence[Problem]) -> Dataset:
    """The dataset with its problems, after the one warning about them."""
    if problems and not len(data):
        raise DataError(
            f"no image is left, of {len(problems):,} problems; the first: {problems[0]}"
        )
    if problems := list(dict.fromkeys(problems)):
        warnings.warn(summary(problems), DataWarning, stacklevel=3)
    return data.changed(problems=problems)


def _absolute(path: Path) -> str:
    return absolute(os.path.expanduser(path))


def _exists(path: str) -> bool:
    return is_folder(path) or is_file(path)


def _may_exist(folder: str) -> bool:
    return not folder_at(folder).listed or _exists(folder)


def _locate(request: Request, format: str | None) -> Located:
    if not _exists(request.path) and not matching(request.path):
        if folder_at(request.path).listed:
            raise DataError(f"{request.path} does not exist")
        raise DataError(f"{request.path} is no file, and cannot be listed; pass its label file")
    request.named = format is not None
    names = list(FORMATS) if format is None else formats_called(format)
    outer = request.folder
    homes = [outer]  # an archive is often unpacked into a folder of its own
    while request.is_folder and len(homes) <= MAX_WRAPPERS and len(homes[-1].folders) == 1:
        homes.append(homes[-1].folders[0])
    for rank in Rank:
        formats = {name: FORMATS[name].load() for name in names if FORMATS[name].rank == rank}
        for request.folder in homes:
            found = [Located(name, each.locate(request)) for name, each in formats.items()]
            found = [each for each in found if each.layouts]
            if len(found) > 1:
                choices = " or ".join(f"format={each.format!r}" for each in found)
                raise DataError(f"{request.path} holds labels in several formats; pass {choices}")
            if found:
                return found[0]
    request.folder = outer
    raise refusal(request, format)


def _read_splits(
    request: Request, located: Located, split: str | None, options: Mapping[str, object]
) -> list[Dataset]:
    format = FORMATS[located.format].load()
    _check_options(located.format, format, options)
    splits, parts = Splits(format, located.layouts, request), []
    chosen, served = _choose(request.path, located.layouts, split), set[str | None]()
    for name in chosen:
        request.share = splits.sharing(name)
        data = in_classes(format.read(located.layouts[name], request, **options), request)
        if len(chosen) > 1 and isinstance(data, Dataset):  # `trainval` repeats two others
            paths = list(map(data.path_of, range(len(data))))
            if served.intersection(paths):
                data = data[[row for row, image in enumerate(paths) if image not in served]]
            served.update(filter(None, paths))
        parts.append(data)
    return parts


def _check_options(name: str, format: Format, options: Mapping[str, object]) -> None:
    own = list(inspect.signature(format.read).parameters.values())[2:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
        return
    known = [*inspect.signature(read_dataset).parameters][1:-1] + [each.name for each in own]
    if unknown := sorted(options.keys() - known):
        option = unknown[0]
        raise TypeError(f"the {name} reader has no option `{option}`; {nearest(option, known)}")


def _choose(path: str, layouts: Mapping[str, Any], split: str | None) -> list[str]:
    absent = [name for name, layout in layouts.items() if layout is None]
    names = [name for name in layouts if name not in ("all", *absent)] or ["all"]
    if split is None and len(names) == 1 and "train" not in absent:
        return names
    if split is not None:
        if split.lower() == "all":
            return ["all"] if "all" in layouts else names
        for fold in (str, str.lower, lambda name: split_folder(name) or name):
            if len(fitting := [name for name in names if fold(name) == fold(split)]) == 1:
                return fitting
    if names in ([""], ["all"]):
        raise DataError(f"{path} has no splits; leave out split=, and divide it with .split()")
    wrong = "has several splits" if split is None else f"has no split {split!r}"
    if absent:
        wrong += f" (the files of {' and '.join(absent)} are not where it says)"
    choices = ", ".join(repr(name) for name in [*names, "all"] if name)
    raise DataError(f"{path} {wrong}; pass one of these as split=: {choices}")
