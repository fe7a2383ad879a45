"""`read_dataset`: finding the format and the split, and calling their reader."""

import glob
import importlib
import inspect
import os
import warnings
from collections.abc import Mapping, Sequence
from types import ModuleType
from typing import Any

from ..errors import DataError, DataWarning, nearest
from .dataset import Dataset
from .problems import shown, summary
from .request import Request, split_folder

Path = str | os.PathLike[str]

# Each format's module, imported when needed. It has two functions:
#   splits(request) -> {name: source}, empty unless the path is in this format. A dataset that
#       has no splits has one named "". One named "all" replaces the joining of the others.
#       The source of a split that is named but absent is None.
#   read(source, request, **its own options) -> a Dataset, or another sequence with `.problems`
FORMATS = {
    "coco": ".formats.coco",
    "yolo": ".formats.yolo",
    "voc": ".formats.voc",
    "dota": ".formats.dota",
    "wider": ".formats.wider",
    "tfrecord": ".formats.tfrecord",
    "recordio": ".formats.recordio",
    "densepose": ".formats.densepose",
    "nuscenes": "..lidar.datasets.tables",
    "infos": "..lidar.datasets.infos",
    "kitti": "..lidar.datasets.kitti",
    "images": ".formats.images",  # last: it is tried only when no other fits
}
MAX_WRAPPERS = 4
ALIASES = {"lvis": "coco", "darknet": "yolo", "retinaface": "wider"}
ALIASES |= {"lyft": "nuscenes", "mmdet3d": "infos", "paddlex": "infos"}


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
    **options: Any,
) -> Any:
    """Open a dataset from its label file or its folder. Several paths are joined.

    `images` is the folder of images, if it is not found. `format` and `split` are needed where
    there are several; `split="all"` joins the splits. `classes` fixes the names and their order.
    `masks=False` reads no polygons, masks or maps, and `crowd=False` no crowd regions.
    `rescale` scales the labels to images whose real size is not the declared one. `exif=False`
    is for labels drawn without regard to EXIF orientation.

    Bad labels are left out, listed in `.problems` and summed up in one warning; with `strict`,
    the first is an error. Some formats have `options` of their own, such as `label_map=`.
    """
    if images is not None and not os.path.exists(images):
        raise DataError(f"images={os.fspath(images)!r} does not exist")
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
        name, reader, sources = _recognize(request, format)
        served: set[str | None] = set()
        _check_options(name, reader, options)
        for source in (chosen := _choose(request.path, sources, split)):
            data = in_classes(reader.read(source, request, **options), request)
            if len(chosen) > 1 and isinstance(data, Dataset):  # `trainval` repeats two others
                paths = list(map(data.path_of, range(len(data))))
                if served.intersection(paths):
                    data = data[[row for row, image in enumerate(paths) if image not in served]]
                served.update(filter(None, paths))
            parts.append(data)
        problems += request.problems
    if not problems and not sum(map(len, parts)):
        raise DataError(f"{path} lists no images; check that its files are not empty")
    return announced(parts[0].join(*parts[1:]) if len(parts) > 1 else parts[0], problems)


def dataset_splits(path: Path, *, format: str | None = None) -> list[str]:
    """The names that `read_dataset` takes as `split`; none for a dataset that has no splits."""
    sources = _recognize(Request(_absolute(path)), format)[2]
    return [name for name, source in sources.items() if name not in ("", "all") and source]


def dataset_format(path: Path) -> str:
    """The name of the format that `read_dataset` finds at a path."""
    return _recognize(Request(_absolute(path)), None)[0]


def in_classes(data: Any, request: Request) -> Any:
    """Number the classes as the caller asked, and report those that the list lacks."""
    if request.classes is None or not isinstance(data, Dataset):
        return data
    unlisted = {n for n, name in enumerate(data.classes) if name not in request.classes}
    for index in range(len(data) if unlisted else 0):
        for place, label in enumerate(data.labels_of(index).tolist()):
            if label in unlisted:
                cause = f"its class {shown(data.classes[label])} is not among the given classes"
                request.report("class", *data.where(index, place), cause, data.path_of(index))
    return data.remap(request.classes)


def announced(data: Any, problems: Sequence[Any]) -> Any:
    """The dataset with its problems, after the one warning about them."""
    if problems and not len(data):
        raise DataError(
            f"no image is left, of {len(problems):,} problems; the first: {problems[0]}"
        )
    if problems := list(dict.fromkeys(problems)):
        warnings.warn(summary(problems), DataWarning, stacklevel=3)
    return data.changed(problems=problems) if isinstance(data, Dataset) else data


def _absolute(path: Path) -> str:
    return os.path.abspath(os.path.expanduser(path))


def _recognize(request: Request, format: str | None) -> tuple[str, ModuleType, Mapping[str, Any]]:
    if not os.path.exists(request.path) and not glob.glob(request.path):
        raise DataError(f"{request.path} does not exist")
    names = list(FORMATS)
    if format is not None:
        family = format.lower().partition("-")[0]  # as in "yolo-pose"
        family = format if format in FORMATS else ALIASES.get(family, family)
        names, request.named = [family], True
        if names[0] not in FORMATS:
            raise ValueError(f"there is no format {format!r}; {nearest(format, FORMATS)}")
    labeled = [name for name in names if name != "images"]
    found, outer = _fitting(request, labeled), request.folder
    for _ in range(MAX_WRAPPERS if request.is_folder else 0):
        if found or len(request.folder.folders) != 1:
            break
        request.folder = request.folder.folders[0]  # an archive, unpacked into a folder
        found = _fitting(request, labeled)
    if not found and "images" in names:
        request.folder = outer
        found = _fitting(request, ["images"])
    if len(found) > 1:
        choices = " or ".join(f"format={name!r}" for name, _, _ in found)
        raise DataError(f"{request.path} holds labels in several formats; pass {choices}")
    if not found:
        raise DataError(
            f"{request.path} holds no dataset in the format {' or '.join(names)}; pass its label "
            "file, or the folder just above its labels and images"
        )
    return found[0]


def _fitting(request: Request, names: list[str]) -> list[tuple[str, ModuleType, Mapping[str, Any]]]:
    readers = ((name, importlib.import_module(FORMATS[name], __package__)) for name in names)
    return [(name, reader, found) for name, reader in readers if (found := reader.splits(request))]


def _check_options(name: str, reader: ModuleType, options: Mapping[str, Any]) -> None:
    own = list(inspect.signature(reader.read).parameters.values())[2:]
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
        known = [*inspect.signature(read_dataset).parameters][1:-1] + [each.name for each in own]
        for option in options.keys() - known:
            raise TypeError(f"the {name} reader has no option `{option}`; {nearest(option, known)}")


def _choose(path: str, sources: Mapping[str, Any], split: str | None) -> list[Any]:
    absent = [name for name, source in sources.items() if source is None]
    names = [name for name in sources if name not in ("all", *absent)] or ["all"]
    if split is None and len(names) == 1 and "train" not in absent:
        return [sources[names[0]]]
    if split is not None:
        if split.lower() == "all":
            return [sources[name] for name in (["all"] if "all" in sources else names)]
        for fold in (str, str.lower, lambda name: split_folder(name) or name):
            if len(fitting := [name for name in names if fold(name) == fold(split)]) == 1:
                return [sources[fitting[0]]]
    if names in ([""], ["all"]):
        raise DataError(f"{path} has no splits; leave out split=, and divide it with .split()")
    wrong = "has several splits" if split is None else f"has no split {split!r}"
    wrong += f" (the files of {' and '.join(absent)} are not where it says)" * bool(absent)
    choices = ", ".join(repr(name) for name in [*names, "all"] if name)
    raise DataError(f"{path} {wrong}; pass one of these as split=: {choices}")
