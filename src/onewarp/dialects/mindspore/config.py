"""The JSON of `mindspore.dataset.serialize`."""

import functools
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...errors import nearest
from ...io.text import read_text
from ...io.yamlfile import MAX_BYTES
from ...sample import Sample
from ..common.tables import typed
from ..config import Config, is_training
from .arguments import cpp_filter
from .batches import Collate, Column
from .sources import Choice, columns_of, open_source
from .table import translate

MAX_DEPTH = 64
TEXT = (
    "annotation_file", "dataset_dir", "columns", "columns_list", "column_order", "input_columns",
    "output_columns",
)  # fmt: skip
STAGES = ("Map", "Batch", "Shuffle", "Repeat", "Take", "Skip", "Rename", "Project")
MIXING = {"MixUpBatch", "CutMixBatch"}


@dataclass(frozen=True)
class SerializedConfig(Config):
    choice: Choice = field(default_factory=Choice, repr=False)
    fixed_in_native = ("layout", "masks")

    def served(self, data: Sequence[Sample]) -> Sequence[Sample]:
        """`Take` and `Skip` act on the caller's data too."""
        return self.choice.of_other(data)


@dataclass
class Stages:
    """What the stages of a pipeline add up to, from the source onwards."""

    steps: list[Any]
    columns: dict[str, Column]  # by their present names
    choice: Choice
    batch: Mapping[str, Any] | None = None

    def add(self, stage: Mapping[str, Any]) -> None:
        kind = stage["op_type"]
        if kind not in STAGES:
            raise ValueError(f"there is no stage {kind!r}; {nearest(kind, STAGES)}")
        if kind == "Map":
            self.map(stage)
        elif kind == "Rename":
            self.rename(stage["input_columns"], stage["output_columns"])
        elif kind == "Project":
            self.project(stage["columns"])
        elif kind == "Batch":
            if self.batch or stage.get("input_columns") or stage.get("per_batch_map"):
                raise ValueError("only one plain Batch can be rebuilt, without per_batch_map")
            self.batch = stage
            self.choice.unit *= int(stage.get("batch_size", 1))
        else:
            self.choice.add_stage(stage)

    def column(self, name: str) -> Column:
        """A name that is new is a column of a source that we do not read ourselves."""
        return self.columns.setdefault(name, Column(name))

    def map(self, stage: Mapping[str, Any]) -> None:
        names = stage.get("input_columns") or list(self.columns)[:1]
        first, *others = map(self.column, names)
        for step in map(_step, stage["operations"]):
            if first.field == "image":
                self.steps.append(step)
                if MIXING & step.keys() and others:
                    others[0].mix()
            else:
                self.steps += first.add(step)
        self.rename(names, stage.get("output_columns") or names)
        if stage.get("column_order"):
            self.project(stage["column_order"])

    def rename(self, old: Sequence[str], new: Sequence[str]) -> None:
        if len(old) != len(new):
            raise ValueError(f"no stage of ours turns the columns {old} into {new}")
        for name in old:
            self.column(name)
        renamed = dict(zip(old, new, strict=True))
        self.columns = {renamed.get(name, name): own for name, own in self.columns.items()}

    def project(self, names: Sequence[str]) -> None:
        self.columns = {name: self.column(name) for name in names}


def load(path: Path, split: str, root: Path | None) -> Config:
    train = is_training(split)
    try:
        source, *later = _chain(typed(json.loads(read_text(path, MAX_BYTES)), TEXT))
        choice = Choice()
        choice.add_sampler(source.get("sampler") or {})
        columns = {name: Column(name) for name in columns_of(source)}
        stages = Stages(["Decode"] if source.get("decode") else [], columns, choice)
        for stage in later:
            stages.add(stage)
        batch = stages.batch or {}
        options = {
            "batch_size": int(batch.get("batch_size", 1)),
            "train": train,
            "shuffle": choice.shuffled,
            "last": "drop" if batch.get("drop_remainder") else "keep",
            "partners": "dataset",
            **choice.shard,
        }
    except RecursionError:
        raise ValueError(f"it is nested past the limit of {MAX_DEPTH} stages") from None
    except KeyError as error:
        raise ValueError(f"a stage or operation lacks {error}; serialize it again") from None
    except (TypeError, AttributeError, OverflowError, IndexError) as error:
        raise ValueError(f"it is not as mindspore.dataset.serialize writes it: {error}") from None
    pipeline = translate(stages.steps)
    opener = functools.partial(open_source, path, source, choice, (root or Path()).absolute())
    collate = Collate(stages.columns, bool(batch))
    return SerializedConfig(path, "mindspore", pipeline, opener, options, collate, choice)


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
        if key in ("interpolation", "resample"):
            arguments[key] = cpp_filter(value)
        elif key == "coordinates":
            arguments[key] = value[::-1]
        elif key == "transform":
            arguments[key] = _step(value)
        elif key == "transforms":
            arguments[key] = [_step(member) for member in value]
        elif key == "policy":
            arguments[key] = [[(_step(e["tensor_op"]), e["prob"]) for e in line] for line in value]
    return {operation["tensor_op_name"]: arguments}
