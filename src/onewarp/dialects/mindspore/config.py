"""The JSON of `mindspore.dataset.serialize`."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ...datasets import read_dataset
from ...errors import DataError, nearest
from ...ops import Operator, Pipeline
from ..common.tables import typed
from ..config import Config
from ..steps import build
from .batches import COLUMNS, Collate
from .table import STEPS

MAX_DEPTH, MAX_REPEATS = 64, 10_000
# Filters have other numbers in this file than in Python.
FILTERS = ("LINEAR", "NEAREST", "CUBIC", "AREA", "PILCUBIC")
TEXT = ("annotation_file", "dataset_dir", "columns", "input_columns", "output_columns")
STAGES = ("Map", "Batch", "Shuffle", "Repeat", "Project")


@dataclass
class Stages:
    """What the stages of a pipeline add up to, from the source onwards."""

    steps: list[Any] = field(default_factory=list)
    # Each column's present name, and the source's name for it.
    columns: dict[str, str] = field(default_factory=lambda: {name: name for name in COLUMNS})
    label_steps: dict[str, list[Any]] = field(default_factory=dict)
    batch: Mapping[str, Any] | None = None
    shuffled: bool = False
    repeats: int = 1

    def add(self, stage: Mapping[str, Any]) -> None:
        kind = stage["op_type"]
        if kind not in STAGES:
            raise ValueError(f"there is no stage {kind!r}; {nearest(kind, STAGES)}")
        if kind == "Map":
            self.map(stage)
        elif kind == "Batch":
            if self.batch or stage.get("input_columns") or stage.get("per_batch_map"):
                raise ValueError("only one plain Batch can be rebuilt, without per_batch_map")
            self.batch = stage
        elif kind == "Shuffle":
            self.shuffled = True
        elif kind == "Repeat":
            self.repeats *= max(int(stage["count"]), 1)  # -1 is endless, as a loader's epochs are
            if self.repeats > MAX_REPEATS:
                raise ValueError(f"it repeats the data past the limit of {MAX_REPEATS:,} times")
        else:
            self.columns = {name: self.columns.get(name, name) for name in stage["columns"]}

    def map(self, stage: Mapping[str, Any]) -> None:
        names = stage.get("input_columns") or list(self.columns)[:1]
        steps, source = [_step(each) for each in stage["operations"]], self.columns.get(names[0])
        if source == "image":
            self.steps += steps
        else:
            self.label_steps.setdefault(source or names[0], []).extend(steps)
        renamed = dict(zip(names, stage.get("output_columns") or names, strict=False))
        self.columns = {renamed.get(name, name): own for name, own in self.columns.items()}


def load(path: Path, split: str, root: Path | None) -> Config:
    try:
        source, *later = _chain(typed(json.loads(path.read_bytes()), TEXT))
        stages = Stages(["Decode"] if source.get("decode") else [])
        for stage in later:
            stages.add(stage)
        sampler, batch = source.get("sampler") or {}, stages.batch or {}
        options = {
            "batch_size": int(batch.get("batch_size", 1)),
            "train": split == "train",
            "shuffle": stages.shuffled or sampler.get("sampler_name") == "RandomSampler",
            "last": "drop" if batch.get("drop_remainder") else "keep",
            "partners": "dataset",
        }
    except RecursionError:
        raise ValueError(f"it is nested past the limit of {MAX_DEPTH} stages") from None
    except KeyError as error:
        raise ValueError(f"a stage or operation lacks {error}; serialize it again") from None
    except (TypeError, AttributeError, OverflowError) as error:
        raise ValueError(f"it is not as mindspore.dataset.serialize writes it: {error}") from None
    pipeline = Pipeline(build("mindspore", STEPS, stages.steps))
    columns = tuple(
        (name, own, _label_ops(own, stages.label_steps.pop(own, [])))
        for name, own in stages.columns.items()
    )
    opener = functools.partial(_open, path, source, stages.repeats, (root or Path()).absolute())
    collate = Collate(columns, bool(batch))
    return Config(path, "mindspore", pipeline, opener, options, collate)


def _chain(stage: Any) -> list[Mapping[str, Any]]:
    """The stages in the order that they run; the outermost is the last."""
    stages = [stage]
    while children := stages[-1].get("children"):
        if len(children) > 1:
            raise ValueError(f"{stages[-1]['op_type']} joins several pipelines; serialize one")
        if len(stages) == MAX_DEPTH:
            raise RecursionError
        stages.append(children[0])
    # A pipeline that was cut from its source still has all its steps.
    if stages[-1]["op_type"] in STAGES:
        stages.append({"op_type": None})
    return stages[::-1]


def _step(operation: Mapping[str, Any]) -> dict[str, Any]:
    """An operation as `{name: arguments}`, the way Python spells it."""
    name, arguments = operation.get("tensor_op_name"), dict(operation.get("tensor_op_params") or {})
    if "python_module" in operation:
        raise ValueError(
            f"the step {name} is a Python function, which cannot be rebuilt from its name. "
            "Serialize the pipeline without it, and add it afterwards as an operator"
        )
    for key, value in arguments.items():
        if key in ("interpolation", "resample") and value in range(len(FILTERS)):
            arguments[key] = FILTERS[int(value)]
        elif key == "coordinates":
            arguments[key] = value[::-1]
        elif key == "transform":
            arguments[key] = _step(value)
        elif key == "transforms":
            arguments[key] = [_step(member) for member in value]
        elif key == "policy":
            arguments[key] = [[(_step(e["tensor_op"]), e["prob"]) for e in line] for line in value]
    return {operation["tensor_op_name"]: arguments}


def _label_ops(column: str, steps: Sequence[Any]) -> tuple[Any, ...]:
    """What the maps on a column other than the image do: a type for TypeCast, or OneHot."""
    ops: list[Operator | np.dtype] = []
    for step in steps:
        if "TypeCast" in step:
            ops.append(np.dtype(str(step["TypeCast"].get("data_type")).lower()))
        elif "OneHot" in step:
            ops += build("mindspore", STEPS, [step])
        else:
            raise ValueError(
                f"the step {min(step)} is mapped over the column {column!r}; only TypeCast and "
                "OneHot can be, and the others need the image as their first column"
            )
    return tuple(ops)


def _open(path: Path, source: Mapping[str, Any], repeats: int, folder: Path) -> Any:
    sampler = source.get("sampler") or {}
    if source["op_type"] != "CocoDataset" or source.get("task", "Detection") != "Detection":
        raise DataError(
            f"{path} does not start from a CocoDataset with the task Detection; read the data "
            "yourself, and pass it as .loader(data)"
        )
    if sampler.get("sampler_name") not in (None, "SequentialSampler", "RandomSampler"):
        raise DataError(
            f"{path} has a {sampler['sampler_name']}; choose the samples yourself, and pass them "
            "as .loader(data)"
        )
    labels, images = (folder / source.get(key, "") for key in ("annotation_file", "dataset_dir"))
    if not labels.is_file():
        raise DataError(f"{path} names {labels}, which is not there; pass its folder as root=")
    data = read_dataset(labels, images=images, format="coco", masks=False).filter(empty=False)
    rows = np.arange(len(data))[sampler.get("start_index", 0) :]
    if count := sampler.get("num_samples"):
        random = sampler.get("sampler_name") == "RandomSampler"
        rows = (np.random.RandomState(0).permutation(rows) if random else rows)[:count]
    return data[np.tile(rows, repeats)]
