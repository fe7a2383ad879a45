"""Ground-truth pasting."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import TargetError
from ...pipeline import Rng
from ...pipeline.arguments import Amount, Count, number
from .. import boxes3d
from ..cloud import Part
from ..database import Database, open_database
from ..scene import Scene
from ..space import similarity
from .scenes import SceneOperator, label_of

# What a pasted object has in those of the readers' columns that a database does not hold.
USUAL = {"num_radar_pts": 0, "truncated": 0, "occluded": 0}


def _quotas(value: Any) -> None:
    if not isinstance(value, Mapping):
        raise ValueError('it takes a count for each class, such as {"car": 2}')
    for count in value.values():
        number(0, 1000, whole=True)(count)


def _path(value: Any) -> None:
    if not isinstance(value, str | os.PathLike):
        raise ValueError("it takes the path of a database")


@dataclass(frozen=True)
class PasteObjects(SceneOperator):
    """Add objects from a `database`, where they were recorded, towards each class's quota. One
    that would overlap another object is left out. Points inside the new boxes go. Images stay.

    The database is a folder from `build_object_database`, or MMDetection3D's `dbinfos` pickle,
    whose `convention` must be given if it has no cars to show it.
    """

    database: Annotated[str, _path]
    quotas: Annotated[Mapping[str, int], _quotas]
    min_points: Count = 5
    rate: Amount = 1.0
    convention: Literal["standard", "legacy", None] = None

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        found, usable = open_database(self.database, self.convention)
        cloud, rows, labels = sample.lidar(), [], []
        if len(found.names) and found.width != cloud.width:
            raise TargetError(
                f"the scene's `points` have {cloud.width} columns and the database's "
                f"{found.width}; build it from scenes that went through the same earlier steps"
            )
        for name, quota in self.quotas.items():
            label, key = label_of(name, sample), (name, self.min_points)
            if key not in usable:
                sound = (found.counts >= self.min_points) & (found.difficulties != -1)
                usable[key] = np.flatnonzero(sound & (found.names == name))
            wanted = round(self.rate * (quota - int((sample.columns["labels"] == label).sum())))
            if (count := min(wanted, len(usable[key]))) > 0:
                rows += rng.choice(usable[key], count, replace=False).tolist()
                labels += [label] * count
        kept = _apart(found.boxes[rows], sample.columns["boxes"])
        if not kept:
            return sample
        return _pasted(sample, found, np.array(rows)[kept], np.array(labels)[kept])


def _apart(candidates: np.ndarray, present: np.ndarray) -> list[int]:
    blocked: Any = boxes3d.overlapping(candidates, present).any(1)
    clashes, kept = boxes3d.overlapping(candidates, candidates), []
    for place in range(len(candidates)):
        if not blocked[place]:
            kept.append(place)
            blocked |= clashes[place]
    return kept


def _pasted(scene: Scene, found: Database, rows: np.ndarray, labels: np.ndarray) -> Scene:
    boxes, back = found.boxes[rows], np.linalg.inv(scene.matrix)
    known = {
        **USUAL,
        "boxes": boxes,
        "labels": labels,
        "velocities": found.velocities[rows],
        "num_lidar_pts": found.counts[rows],
        "difficulty": found.difficulties[rows],
    }
    columns = {}
    for name, column in scene.columns.items():
        if name not in known or (name == "velocities" and column.shape[1] != 2):
            raise TargetError(f"the database has no `{name}` like the scene's; leave it out")
        added = np.broadcast_to(known[name], (len(rows), *column.shape[1:]))
        columns[name] = np.concatenate([column, added.astype(column.dtype)])
    own = tuple(range(found.width))
    parts = [
        Part(found.scan(row), own, back @ similarity(shift=bottom[:3]), pasted=True)
        for row, bottom in zip(rows, boxes3d.convert(boxes, "standard", "bottom"), strict=True)
    ]
    cloud = scene.lidar().emptied(back @ boxes3d.frames(boxes))
    return scene._with(columns=columns, cloud=cloud._replace(parts=(*parts, *cloud.parts)))
