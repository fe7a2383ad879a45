"""Class maps beside their images: in folders of masks, in VOC without XML, and in Cityscapes."""

import dataclasses
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import DataError
from ...io.folders import Folder, parts_of, stem_of
from ...io.places import source_at
from ..columns import Texts
from ..dataset import Dataset
from ..draft import Draft
from ..legends import (
    COLOR,
    VOID,
    Legend,
    find_legend,
    is_two_toned,
    legend_of,
    read_levels,
    voc_colors,
)
from ..lists import read_list, split_lists
from ..masks import Group, Pictures, groups_below, holds_masks, is_grey, masks_among
from ..numbering import shared_names
from ..registry import Format
from ..request import Names, Request
from ..shapes import MapFiles
from ..splits import split_below, split_folder
from ..text import listed_classes
from . import cityscapes

SAMPLED = 32  # maps that are decoded to learn what their values mean, if no file says
TWO = ("background", "foreground")
_INSTANCES = re.compile(r"object|instance|panoptic")
_PAINTED = re.compile(r"colou?r|vis")


class Pair(NamedTuple):
    image: str
    semantic: str
    instances: str


class Layout(NamedTuple):
    pairs: list[Pair]
    everything: list[Pair]  # of all splits, which share their classes
    homes: list[Folder]  # where a list of classes may lie, the nearest first
    strays: list[tuple[str, str]]  # files that have no partner, each with the cause

    def __str__(self) -> str:
        image, *maps = self.pairs[0]
        return (
            f"{len(self.pairs):,} images such as {image}, with {' and '.join(filter(None, maps))}"
        )


def locate(request: Request) -> dict[str, Layout]:
    if not request.is_folder:
        return {}
    top, masks, pictures = _sorted_out(request)
    if not masks:
        _refuse_soft(pictures)
    if not masks or not pictures:
        return {}
    pairs, strays = _paired(masks, Pictures(pictures))
    if not pairs:
        raise DataError(
            f"{masks[0].paths[0]} looks like a class map, but no image has its name, such as "
            f"{pictures[0].paths[0]}. Pair them with ow.from_rows(semantic=), or pass "
            "format='images' for every file as a picture"
        )
    homes = _up_to(top, masks[0].folder)
    splits = _listed(list(pairs.values()), homes)
    if not splits:
        for group in pictures:
            split = split_below(request.image_folder or top, group.folder)
            if own := [pairs[path] for path in group.paths if path in pairs]:
                home = os.path.dirname(own[0].semantic or own[0].instances)
                named = next(filter(None, map(split_folder, parts_of(home)[:-3:-1])), "")
                splits.setdefault(split or named, []).extend(own)
                strays += [(p, "it has no class map") for p in group.paths if p not in pairs]
    folders, layouts = {group.folder.path: group.folder for group in masks}, {}
    for split, own in splits.items():
        nearest = _up_to(top, folders[os.path.dirname(own[0].semantic or own[0].instances)])
        others = [home for home in homes if home not in nearest]
        layouts[split] = Layout(sorted(own), list(pairs.values()), nearest + others, strays)
    return layouts


def read(
    layout: Layout,
    request: Request,
    colors: Mapping[str, int | Sequence[int]] | None = None,
    train_ids: bool = True,
) -> Dataset:
    """`colors` gives each class its grey level or (R, G, B), in place of a file that lists them.
    `train_ids=False` keeps all of Cityscapes' classes, and not only the 19 that it evaluates."""
    for path, cause in layout.strays:
        request.report("stray", path, None, cause)
    images, semantic, instances = (list(column) for column in zip(*layout.pairs, strict=True))
    if not train_ids:
        semantic = [path.replace("labelTrainIds", "labelIds") for path in semantic]
    draft, legend = Draft.unlabeled(images, request), Legend()
    draft.files = Texts.pack(pair.semantic or pair.instances for pair in layout.pairs)
    if any(semantic):
        legend = (
            legend_of(colors.items(), "colors=") if colors else _legend(semantic, layout, train_ids)
        )
        if train_ids and not colors and request.classes is None and _is_listed(layout):
            legend = _in_shared_classes(legend, request)
        legend = _in_classes(legend, request.classes)
        draft.maps["semantic"] = MapFiles("semantic", Texts.pack(semantic), request.rescale, legend)
    if any(instances):
        draft.maps["panoptic"] = MapFiles("panoptic", Texts.pack(instances), request.rescale)
    return draft.finish(request, legend.classes)


def class_names(layout: Layout, request: Request) -> Names:
    paths = [pair.semantic for pair in layout.pairs]
    return Names(_legend(paths, layout, True).classes if any(paths) and _is_listed(layout) else ())


def _is_listed(layout: Layout) -> bool:
    """Whether a file names its classes. Only then can another split number them otherwise."""
    return bool(find_legend(*layout.homes) or listed_classes(*layout.homes))


def _in_shared_classes(legend: Legend, request: Request) -> Legend:
    classes = shared_names(Names(legend.classes), request).listed
    if list(classes[: len(legend.classes)]) != list(legend.classes):
        legend = legend.relabeled([classes.index(name) for name in legend.classes])
    return dataclasses.replace(legend, classes=classes)


def _up_to(top: Folder, folder: Folder) -> list[Folder]:
    homes = [folder]
    while homes[-1].path != top.path and len(homes) < 8:
        homes.append(homes[-1].parent)
    return homes


def _sorted_out(request: Request) -> tuple[Folder, list[Group], list[Group]]:
    """The dataset's folder, its masks and its pictures."""
    top, groups = request.folder, groups_below(request.folder)
    if request.image_folder:
        pictures = groups_below(request.image_folder)
        theirs = {(group.folder.path, group.ending) for group in pictures}
        masks = [g for g in groups if (g.folder.path, g.ending) not in theirs]
        masks = [g for g in masks if holds_masks(dataclasses.replace(g, where="masks"))]
        return _above(top), masks, pictures
    masks = masks_among(groups) if len(groups) > 1 else []
    if not masks and groups and _above(top) is not top:  # the path may be that of the masks
        own = {folder.path for folder in top.walk()}
        groups = groups_below(top := _above(top))
        masks = masks_among([g for g in groups if g.folder.path in own or g.hint != "masks"])
        groups = [g for g in groups if g.hint != "masks"]
        masks = [g for g in masks if g.folder.path in own]
    others = [group for group in groups if group not in masks]
    plain = [group for group in others if group.hint != "masks"]
    return top, masks, plain if masks and plain else others


def _above(folder: Folder) -> Folder:
    """For a folder such as `masks`, `masks/val` or `labels/sem_seg/masks`, the dataset's."""
    top = folder.parent if split_folder(folder.name) and not _is_named(folder) else folder
    if not _is_named(top):
        return folder
    for _ in range(4):
        if _is_named(top):
            top = top.parent
    return top


def _is_named(folder: Folder) -> bool:
    name = folder.name.lower()
    return len(re.split("[ _-]", name)) < 3 and Group(folder, "", [], name).hint == "masks"


def _paired(masks: list[Group], find: Pictures) -> tuple[dict[str, Pair], list[tuple[str, str]]]:
    found: dict[tuple[str, bool], tuple[int, str]] = {}
    strays = []
    for group in masks:
        instances = bool(_INSTANCES.search(group.where))
        rank = 2 if _PAINTED.search(group.where) else int("trainids" not in group.where)
        for name, path in zip(group.names, group.paths, strict=True):
            if not (image := find(group.folder, name)):
                strays.append((path, "no image has its name"))
                continue
            other = found.setdefault((image, instances), (rank, path))
            if other[0] == rank and other[1] != path:
                raise DataError(
                    f"both {other[1]} and {path} are maps of {image}; pass the folder of the right "
                    "ones, with images=, or format='images' for every file as a picture"
                )
            found[image, instances] = min(other, (rank, path))
    paths = {key: path for key, (_, path) in found.items()}
    return {
        image: Pair(image, paths.get((image, False), ""), paths.get((image, True), ""))
        for image, _ in paths
    }, strays


def _refuse_soft(groups: list[Group]) -> None:
    """Grey files that are called masks and are named after the pictures, such as mattes."""
    if called := [group for group in groups if group.hint == "masks"]:
        find = Pictures(group for group in groups if group.hint != "masks")
        for group in called:
            if find(group.folder, group.names[0]) and is_grey(group.paths[0]):
                raise DataError(
                    f"{group.paths[0]} is named as a mask, but has too many values for a class "
                    "map. Pair such files with ow.from_rows, or pass the folder of the pictures"
                )


def _listed(pairs: list[Pair], homes: list[Folder]) -> dict[str, list[Pair]]:
    """The splits that VOC's lists make."""
    by_stem = {stem_of(os.path.basename(pair.image)).lower(): pair for pair in pairs}
    lists = next(filter(None, map(split_lists, homes[1:])), dict[str, str]())
    own = {name.partition("/")[2]: path for name, path in lists.items() if "/" in name}
    splits = {}
    for name, path in (own or lists).items():
        lines = (line.lower() for _, line in read_list(path))
        names = (os.path.basename(line if line in by_stem else line.split()[0]) for line in lines)
        found = [by_stem.get(name) or by_stem.get(stem_of(name)) for name in names]
        if any(found) and len(by_stem) == len(pairs):
            splits[name] = list(filter(None, found))
    return splits


def _legend(paths: list[str], layout: Layout, train_ids: bool) -> Legend:
    if known := cityscapes.legend_for(next(filter(None, paths)), train_ids):
        return known
    if listed := find_legend(*layout.homes):
        return listed
    every = [pair.semantic for pair in layout.everything if pair.semantic]
    sampled = every[:: 1 + (len(every) - 1) // SAMPLED]
    legend = _implied(sampled, whole=len(sampled) == len(every))
    names = listed_classes(*layout.homes)
    names = [name for name in names if name != "__ignore__"]
    if legend.classes == TWO and len(names) == 1:
        names.insert(0, "background")
    return dataclasses.replace(legend, classes=names or legend.classes)


def _implied(paths: list[str], whole: bool) -> Legend:
    """From the values that some maps have. `whole` says that there are no other maps."""
    keys, two_toned = set[int](), True
    for path in paths:
        levels, palette = read_levels(source_at(path))
        keys.update(np.unique(levels[:, 1:][levels[:, 1:] != levels[:, :-1]]).tolist())
        keys.update(levels[:, 0].tolist())
        two_toned = two_toned and is_two_toned(levels if palette is None else palette[levels], path)
    if two_toned and keys != {0}:
        return Legend(TWO, binary=True)
    if len(keys - {0}) == 1 and max(keys) >= COLOR and max(keys) not in voc_colors():
        return Legend(TWO, {0: 0, max(keys): 1}, "any map that was sampled")
    values: Mapping[int, int] = {}
    if max(keys) >= COLOR:
        if keys <= cityscapes.COLORS.values.keys():
            return cityscapes.COLORS
        values = voc_colors()
        if not keys <= values.keys():
            raise DataError(
                f"{paths[0]} is in colours, and no file says which class each is; put a "
                "labelmap.txt beside the masks, with lines such as kite:40,90,220, or pass "
                "colors={'kite': (40, 90, 220), ...}"
            )
        keys = {values[key] for key in keys}
    # Among a few small numbers 255 is "no class", and among levels such as 0 and 128 it is one.
    spread = VOID in keys and np.diff(sorted(keys)).min() >= 32 and len(keys) > 2
    fill = -1 if spread or max(keys) > VOID else VOID
    count = max(keys - {fill}, default=0) + 1 if whole else 0
    return Legend([*map(str, range(count))], values, "VOC's palette", fill=fill)


def _in_classes(legend: Legend, wanted: Sequence[str] | None) -> Legend:
    """The caller's classes name a map's numbers, or renumber its names."""
    if wanted is None:
        return legend
    if not set(wanted) & set(legend.classes) or legend.binary:
        return dataclasses.replace(legend, classes=wanted)
    places = {name: place for place, name in enumerate(wanted)}
    legend = legend.relabeled([places.get(name, -1) for name in legend.classes])
    return dataclasses.replace(legend, classes=wanted)


FORMAT = Format(locate, read, class_names)
