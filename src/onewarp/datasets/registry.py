"""The formats that `read_dataset` knows."""

import enum
import importlib
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from ..errors import nearest
from .request import Names, Request


class Format(NamedTuple):
    """A format in two stages. Most are made by `parsing.parsed_by`.

    `locate` gives the printable layout of each split, or nothing unless the path is in this
    format. A dataset without splits has one named "". One named "all" replaces the joining of
    the others, and a split that is named but absent is None. `read(layout, request, **options)`
    gives the dataset. `names` gives what a split calls its classes, if splits may differ in that.
    """

    locate: Callable[[Request], Mapping[str, Any]]
    read: Callable[..., Any]
    names: Callable[[Any, Request], Names] | None = None


class Rank(enum.IntEnum):
    """A folder is read in the first rank that fits it, so that leftovers do not hide a dataset."""

    OUTSIDE = 0  # registered by the user
    TRAINING = 1  # what datasets are converted to
    SOURCE = 2  # what they are converted from
    MAPS = 3
    UNLABELED = 4


class Entry(NamedTuple):
    format: Format | str  # or the module whose `FORMAT` it is, imported when needed
    rank: Rank

    def load(self) -> Format:
        if isinstance(self.format, str):
            return importlib.import_module(self.format).FORMAT
        return self.format


FORMATS: dict[str, Entry] = {}
ALIASES: dict[str, str] = {}


def add_format(name: str, format: Format | str, rank: Rank, *aliases: str) -> None:
    FORMATS[name] = Entry(format, rank)
    ALIASES.update(dict.fromkeys(aliases, name))


def formats_called(name: str) -> list[str]:
    """Those that `format=` may mean: "yolo-pose" is "yolo", and "kitti" may be "kitti-2d"."""
    for wanted in (name, name.lower(), name.lower().partition("-")[0]):
        wanted = wanted if wanted in FORMATS else ALIASES.get(wanted, wanted)
        if found := [known for known in FORMATS if wanted in (known, known.partition("-")[0])]:
            return found
    raise ValueError(f"there is no format {name!r}; {nearest(name, FORMATS)}")


def _built_in(rank: Rank, *lines: str) -> None:
    """Each line is a format's name and then its aliases. Its module in formats/ has its name."""
    for name, *aliases in map(str.split, lines):
        add_format(name, f"{__package__}.formats.{name.replace('-', '_')}", rank, *aliases)


_built_in(
    Rank.TRAINING,
    "coco lvis",
    "yolo darknet",
    "voc rolabelimg",
    "dota",
    "wider retinaface",
    "tfrecord",
    "recordio",
    "webdataset",
    "parquet",
    "densepose",
)
_built_in(Rank.SOURCE, "cvat", "labelme", "labelstudio label-studio", "via", "createml", "results")
_built_in(
    Rank.SOURCE,
    "csv openimages retinanet vott",
    "imagefolder hf huggingface",
    "kitti-2d",
    "visdrone",
    "crowdhuman odgt",
    "bdd100k scalabel",
    "icdar",
    "mot motchallenge",
    "youtube-vis ovis",
)
_built_in(Rank.MAPS, "maps masks class-maps cityscapes")
_built_in(Rank.UNLABELED, "images", "video")
