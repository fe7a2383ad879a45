"""The tables of a joined dataset: the same fields, so that samples mix and batch, and ids apart."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from ..geometry import boxes as upright
from ..geometry import rotated
from ..geometry.outlines import Outlines
from ..sample.kinds import Incidental, Kind
from ..sample.maps import MAPS
from ..sample.symmetry import Symmetry
from .columns import Column, Ragged, Texts, identifiers
from .shapes import Drawn, MapFiles
from .table import Table

ImageId = int | str


def ids_apart(parts: Sequence[Sequence[ImageId]]) -> list[dict[int, ImageId]]:
    """For each part, a new id by place for the images whose own an earlier part has: the next
    number above all others, or for text the same with a number after it."""
    taken = {id for ids in parts for id in ids}
    numbers = itertools.count(1 + max((id for id in taken if isinstance(id, int)), default=0))

    def unused(id: ImageId) -> ImageId:
        if isinstance(id, int):
            return next(numbers)
        text = next(f"{id}-{n}" for n in itertools.count(2) if f"{id}-{n}" not in taken)
        taken.add(text)
        return text

    earlier: set[ImageId] = set()
    changes = []
    for ids in parts:
        new = {id: unused(id) for id in dict.fromkeys(ids) if id in earlier}
        changes.append({place: new[id] for place, id in enumerate(ids) if id in new})
        earlier.update(ids)
    return changes


def with_ids(table: Table, first: int, changes: Mapping[int, ImageId]) -> Table:
    """`changes` go by an image's number, which is `first` for the table's first."""
    numbers = range(first, first + len(table.sizes))
    if not any(number in changes for number in numbers):
        return table
    own = table.meta.get("image_id", np.array(numbers))
    ids = identifiers([changes.get(number, own.item(row)) for row, number in enumerate(numbers)])
    return dataclasses.replace(table, meta={**table.meta, "image_id": ids})


def with_maps_relabeled(table: Table, labels: Sequence[int]) -> Table:
    """Only a map with a legend is known to hold the dataset's classes."""
    maps = dict(table.maps)
    for name, files in table.maps.items():
        if isinstance(files, MapFiles) and files.legend and [*labels] != [*range(len(labels))]:
            maps[name] = dataclasses.replace(files, legend=files.legend.relabeled(labels))
    return dataclasses.replace(table, maps=maps)


def aligned(tables: Sequence[Table]) -> list[Table]:
    """A field that some lack is filled in where that has one right answer, and else left out."""
    examples = {name: column for table in tables for name, column in table.columns.items()}
    slots = {t.array("keypoints").shape[1] for t in tables if "keypoints" in t.columns}
    pairs = {t.symmetry.keypoint_pairs for t in tables} - {None}
    if len(slots) > 1 or len(pairs) > 1:
        raise ValueError(
            f"datasets with different keypoints cannot be joined: {sorted(slots)} of them an "
            f"object, paired as {' and as '.join(map(str, pairs)) or 'nothing says'}"
        )
    symmetry = Symmetry(
        next(iter(pairs), None),
        next(filter(None, (table.symmetry.densepose_tables for table in tables)), None),
    )
    kinds = {name: kind for table in tables for name, kind in table.kinds.items()}
    columns = [
        {
            name: table.columns[name]
            if name in table.columns
            else _absent(name, example, kinds.get(name), table)
            for name, example in examples.items()
        }
        for table in tables
    ]
    shared = [name for name in examples if all(each[name] is not None for each in columns)]
    maps = dict.fromkeys(name for table in tables for name in table.maps)
    maps = {name: None for name in maps if name in MAPS or all(name in t.maps for t in tables)}
    outlined = any(table.shapes is not None for table in tables)
    joined = []
    for table, filled in zip(tables, columns, strict=True):
        no_files = Texts(np.zeros(0, np.uint8), np.zeros(len(table.starts), np.int64))
        changes = {
            "columns": {name: filled[name] for name in shared},
            "maps": {name: table.maps.get(name, MapFiles(name, no_files, False)) for name in maps},
            "symmetry": symmetry,
            "kinds": {name: kinds[name] for name in shared if name in kinds},
        }
        if outlined and table.shapes is None:
            changes |= {"shapes": Drawn(Outlines.empty(0)), "keys": np.full_like(table.keys, -1)}
        joined.append(dataclasses.replace(table, **changes))  # type: ignore[arg-type]
    return joined


def _absent(name: str, example: Column, kind: Kind | None, table: Table) -> Column | None:
    count = len(table.keys)
    if isinstance(example, Ragged):
        return type(example)(example.values[:0], np.zeros(count + 1, np.int64))
    if name == "rotated_boxes" and count:
        return rotated.from_corners(upright.corners(table.array("boxes")))
    if name in ("weights", "scores"):
        return np.ones(count, np.float32)
    if name == "track_ids":
        return np.full(count, -1, np.int64)
    if name.startswith("keypoint") or example.dtype == bool or not count:
        return np.zeros((count, *example.shape[1:]), example.dtype)
    if isinstance(kind, Incidental) and example.dtype.kind in "iuf":
        return np.full((count, *example.shape[1:]), np.nan)
    return None
