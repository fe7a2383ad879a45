"""From one reader of a Paddle config, and its dataset, to a `Config`."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import nearest
from ...ops import Operator
from ...pipeline.plain import split_step
from ..common.geometry import CastImage
from ..common.tables import typed
from ..config import Config
from ..steps import build
from . import formats, mixing
from .batches import Collate
from .datasets import Source
from .documents import read_document
from .table import ENCODERS, STEPS, joined, translate

FOREVER = 2**31
# Each split's reader and dataset.
SPLITS = {
    "train": ("TrainReader", "TrainDataset"),
    **dict.fromkeys(("eval", "val", "valid", "validation"), ("EvalReader", "EvalDataset")),
    "test": ("TestReader", "TestDataset"),
    "eval_mot": ("EvalMOTReader", "EvalMOTDataset"),
    "test_mot": ("TestMOTReader", "TestMOTDataset"),
    **dict.fromkeys(("sup_weak", "sup_strong"), ("SemiTrainReader", "TrainDataset")),
    **dict.fromkeys(("unsup_weak", "unsup_strong"), ("SemiTrainReader", "UnsupTrainDataset")),
}
MIXING = {mixing.Mixup: "mixup_epoch", mixing.Cutmix: "cutmix_epoch", mixing.Mosaic: "mosaic_epoch"}


def load(path: Path, split: str, root: Path | None) -> Config:
    document = read_document(path)
    present = [name for name, keys in SPLITS.items() if keys[0] in document]
    if (split := split.lower()) not in present:
        if not present:
            raise ValueError("it has no TrainReader, EvalReader or TestReader, nor have its bases")
        raise ValueError(f"it has no reader for the split {split!r}; {nearest(split, present)}")
    reader_key, dataset_key = SPLITS[split]
    try:
        reader = _reader(document[reader_key], split)
        ops = _operators(reader)
    except ValueError as error:
        raise ValueError(f"{reader_key}: {error}") from error
    source = Source.of(document.get(dataset_key), dataset_key, (root or Path()).absolute())
    train = reader_key.endswith("TrainReader")
    collate = _collate(ops, source, reader)
    strides = [op.pad_to_stride for op in ops if type(op) is formats.PadBatch]
    options = {
        "batch_size": _setting(reader, "batch_size", 1),
        "train": train,
        "shuffle": bool(_setting(reader, "shuffle", train)),
        "last": "drop" if _setting(reader, "drop_last", train) else "keep",
        "partners": "dataset",
    }
    if max(strides, default=0) > 1:
        options["pad_to_multiple"] = max(strides)
    if "gt_segm" in collate.names:
        options["masks"] = True
    # The loader pads instead, so that boxes as fractions stay those of the image itself.
    ops = [CastImage() if type(op) is formats.PadBatch else op for op in ops]
    pipeline = joined([op for op in ops if type(op) is not formats.PadGT])
    opener = functools.partial(source.open, path) if source else None
    return Config(path, "paddle", pipeline, opener, options, collate)


def _reader(block: Any, split: str) -> dict[str, Any]:
    """The reader's keys; for one branch of a SemiTrainReader, as if that were all of it."""
    if not isinstance(block, dict):
        raise ValueError("it must be a mapping, with keys such as sample_transforms")
    reader = {
        key: value for key, value in typed(block, ["output_dir"]).items() if value is not None
    }
    if split.endswith(("weak", "strong")):
        part, strength = split.split("_")
        # As one step, so that the steps after it draw alike in both branches.
        branch = translate(_steps(reader, f"{strength}_aug"))
        reader["sample_transforms"] = [*_steps(reader, "sample_transforms"), branch]
        reader["batch_transforms"] = _steps(reader, f"{part}_batch_transforms")
        reader["batch_size"] = reader.get(f"{part}_batch_size", 1)
    return reader


def _operators(reader: Mapping[str, Any]) -> list[Operator]:
    epochs = {}
    for name, window in map(split_step, _steps(reader, "transform_schedulers")):
        if unknown := window.keys() - {"start_epoch", "stop_epoch"}:
            raise ValueError(
                f"the scheduler of {name} takes start_epoch and stop_epoch; got {unknown.pop()!r}"
            )
        stop = FOREVER if window.get("stop_epoch") == float("inf") else None
        epochs[name] = range(
            _setting(window, "start_epoch", 0), stop or _setting(window, "stop_epoch", FOREVER)
        )
    steps = [*_steps(reader, "sample_transforms"), *_steps(reader, "batch_transforms")]
    return [_switched(op, reader) for op in build("paddle", STEPS, steps, ENCODERS, epochs)]


def _switched(op: Operator, reader: Mapping[str, Any]) -> Operator:
    """Each mixing step runs until the epoch that its own key names: 0 is always, and -1 never."""
    if hasattr(op, "ops") and any(type(inner) in MIXING for inner in _within([op])):
        return dataclasses.replace(op, ops=[_switched(inner, reader) for inner in op.ops])  # type: ignore[call-arg]
    if type(op) not in MIXING or not (stop := _setting(reader, MIXING[type(op)], -1)):
        return op
    scheduled = range(FOREVER) if op.epochs is None else op.epochs
    return dataclasses.replace(op, epochs=range(scheduled.start, max(min(stop, scheduled.stop), 0)))


def _collate(ops: Sequence[Operator], source: Source | None, reader: Mapping[str, Any]) -> Collate:
    kinds: dict[type, Any] = {type(op): op for op in _within(ops)}
    names = set(source.fields if source else ("gt_bbox", "gt_class"))
    if "gt_bbox" in names and kinds.keys() & {mixing.Mixup, mixing.Cutmix}:
        names.add("gt_score")
    if formats.Rbox2Poly in kinds:
        names |= {"gt_rbox", "gt_rbox2poly"}
    if masks := kinds.get(formats.Poly2Mask):
        names = (names | {"gt_segm"}) - ({"gt_poly"} if masks.del_poly else set())
    if (pad_gt := kinds.get(formats.PadGT)) and pad_gt.rotated:
        names |= {"gt_rbox", "gt_poly"}
    pad_mask = formats.PadBatch in kinds and kinds[formats.PadBatch].return_pad_mask
    return Collate(
        frozenset(names), bool(_setting(reader, "collate_batch", True)), pad_gt, pad_mask
    )


def _within(ops: Sequence[Operator]) -> Iterator[Operator]:
    for op in ops:
        yield op
        yield from _within(getattr(op, "ops", ()))


def _steps(reader: Mapping[str, Any], key: str) -> list[Any]:
    if not isinstance(steps := reader.get(key, []), list):
        raise ValueError(f"{key} must be a list, with a dash before each step")
    return steps


def _setting(block: Mapping[str, Any], key: str, default: int) -> int:
    value = block.get(key, default)
    if not isinstance(value, int | float) or value % 1 != 0:
        kind = "true or false" if isinstance(default, bool) else "a whole number"
        raise ValueError(f"{key} must be {kind}; got {value!r}")
    return int(value)
