"""From one reader of a Paddle config, and its dataset, to a `Config`."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...errors import DataError, nearest
from ...loading import Loader
from ...ops import Operator
from ...pipeline.plain import split_step
from ..common.geometry import CastImage
from ..common.tables import typed, warn_of_unknown
from ..config import Config
from ..steps import registered
from . import formats, mixing, rotated
from .batches import Collate
from .borrowed import Borrowed, HandOver
from .datasets import Source
from .documents import read_document
from .releases import Release, release_of
from .table import Translator, is_borrowed, joined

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
PARTNERS = {"mixup_epoch": 1, "cutmix_epoch": 1, "mosaic_epoch": 4}
STEP_LISTS = (
    "sample_transforms", "batch_transforms", "weak_aug", "strong_aug", "sup_batch_transforms",
    "unsup_batch_transforms",
)  # fmt: skip
READER_KEYS = (
    *STEP_LISTS, *PARTNERS, "batch_size", "sup_batch_size", "unsup_batch_size", "shuffle",
    "drop_last", "collate_batch", "num_classes", "transform_schedulers", "pre_img_epoch",
)  # fmt: skip
# These are for Paddle's processes and for exporting a model, and change no batch there either.
NOT_FOR_DATA = ("use_shared_memory", "inputs_def", "fuse_normalize", "worker_num")
PADDING = ("PadBatch", "PadMaskBatch", "PadGT", "PadRGT")


class PaddleConfig(Config):
    collate: Collate

    @property
    def native_steps(self) -> Sequence[str]:
        return [op.name for op in self.collate.then]

    def loader(
        self, data: Sequence[Any] | None = None, *, native: bool = False, **overrides: Any
    ) -> Loader:
        # Ordinary batches have padding of their own, and no place for a model's targets.
        needed = [name for name in self.native_steps if not name.startswith(("Gt2", *PADDING))]
        if needed and not native:
            raise ValueError(f"{needed[0]} works on a batch of Paddle's records; pass native=True")
        collate = dataclasses.replace(self.collate, own_layout="layout" in overrides)
        config = dataclasses.replace(self, collate=collate)
        return Config.loader(config, data, native=native, **overrides)


def load(path: Path, split: str, root: Path | None, release: str | None = None) -> Config:
    document, files = read_document(path)
    present = [name for name, keys in SPLITS.items() if keys[0] in document]
    if (split := split.lower()) not in present:
        if not present:
            raise ValueError("it has no TrainReader, EvalReader or TestReader, nor have its bases")
        raise ValueError(f"it has no reader for the split {split!r}; {nearest(split, present)}")
    reader_key, dataset_key = SPLITS[split]
    translator = Translator(
        release_of(files, document) if release is None else Release.named(release),
        _setting(typed({"num_classes": document.get("num_classes") or 80}), "num_classes", 80),
        from_file=True,
    )
    try:
        reader = _reader(document[reader_key])
        keys = [key for key in document[reader_key] if key not in NOT_FOR_DATA]
        warn_of_unknown(keys, READER_KEYS, f"{path}: {reader_key}")
        if "num_classes" in reader:
            classes = _setting(reader, "num_classes", 80)
            translator = dataclasses.replace(translator, num_classes=classes)
        if split.endswith(("weak", "strong")):
            reader |= _branch(reader, split, translator)
        cache = _take_cache_root(reader)
        ops, then = _operators(reader, translator)
    except ValueError as error:
        raise ValueError(f"{reader_key}: {error}") from error
    root = (root or Path()).absolute()
    source = Source.of(document.get(dataset_key), dataset_key, root)
    train = reader_key.endswith("TrainReader")
    collate = _collate(ops, then, source, reader)
    strides = [op.pad_to_stride for op in ops if type(op) is formats.PadBatch]
    strides += [op.settings.get("pad_to_stride", 0) for op in then if op.name in PADDING]
    options: dict[str, Any] = {
        "batch_size": _setting(reader, "batch_size", 1),
        "train": train,
        "shuffle": bool(_setting(reader, "shuffle", train)),
        "last": "drop" if _setting(reader, "drop_last", train) else "keep",
        "partners": "dataset",
    }
    if max(strides, default=0) > 1:
        options["pad_to_multiple"] = max(strides)
    if cache:
        options["cache"] = root / Path(cache).expanduser()
    if "gt_segm" in collate.names:
        options["masks"] = True
    # The loader pads instead, so that boxes as fractions stay those of the image itself.
    ops = [CastImage() if type(op) is formats.PadBatch else op for op in ops]
    pipeline = joined([op for op in ops if type(op) is not formats.PadGT])
    opener: Any = functools.partial(source.open, path) if source else None
    if source and _setting(reader, "pre_img_epoch", -1) >= 0:
        opener = functools.partial(_without_previous_frames, path)
    return PaddleConfig(path, "paddle", pipeline, opener, options, collate)


def _without_previous_frames(path: Path) -> Sequence[Any]:
    raise DataError(
        f"{path}: pre_img_epoch asks for each frame with the one before it, which onewarp's "
        'readers do not give. Pass .loader(data), with that frame as meta["pre_image"]'
    )


def _reader(block: Any) -> dict[str, Any]:
    if not isinstance(block, dict):
        raise ValueError("it must be a mapping, with keys such as sample_transforms")
    return {key: value for key, value in typed(block, STEP_LISTS).items() if value is not None}


def _branch(reader: Mapping[str, Any], split: str, translator: Translator) -> dict[str, Any]:
    """The keys for one branch of a SemiTrainReader, as if that were all of it."""
    part, strength = split.split("_")
    # As one step, so that the steps after it draw alike in both branches.
    branch = translator.translate(_steps(reader, f"{strength}_aug"))
    return {
        "sample_transforms": [*_steps(reader, "sample_transforms"), branch],
        "batch_transforms": _steps(reader, f"{part}_batch_transforms"),
        "batch_size": reader.get(f"{part}_batch_size", 1),
    }


def _take_cache_root(reader: dict[str, Any]) -> str | None:
    """DecodeCache's folder, which goes to the loader."""
    steps = _steps(reader, "sample_transforms")
    if steps and isinstance(steps[0], dict) and (step := split_step(steps[0]))[0] == "DecodeCache":
        arguments = dict(step[1])
        folder = arguments.pop("cache_root", None)
        reader["sample_transforms"] = [{"DecodeCache": arguments}, *steps[1:]]
        return None if folder is None else str(folder)
    return None


def _operators(
    reader: Mapping[str, Any], translator: Translator
) -> tuple[list[Operator], list[Borrowed]]:
    """The pipeline's steps; and those for the batch's records, from the first that is ppdet's."""
    epochs, steps = _schedules(reader), _steps(reader, "sample_transforms")
    for_batch = _steps(reader, "batch_transforms")
    first = next((n for n, step in enumerate(for_batch) if is_borrowed(step)), len(for_batch))
    steps = [*steps, *for_batch[:first]]
    ops = [_switched(op, reader) for op in translator.operators(steps, epochs)]
    then = []
    for place, (name, settings) in enumerate(map(split_step, for_batch[first:]), len(steps) + 1):
        try:
            if name in registered("paddle"):
                raise ValueError("an Operator cannot follow a batch step that ppdet runs")
            op = translator.borrow(name, **settings)
            then.append(dataclasses.replace(op, epochs=epochs[name]) if name in epochs else op)
        except (TypeError, ValueError) as error:
            raise ValueError(f"step {place} ({name}): {error}") from error
    return [*_with_partners(ops, reader), *([HandOver()] if then else [])], then


def _with_partners(ops: list[Operator], reader: Mapping[str, Any]) -> list[Operator]:
    """A mixing key that no step of ours obeys is for the first of ppdet's that takes a list."""
    obeyed = {MIXING.get(type(op)) for op in _within(ops)}
    keys = [key for key in PARTNERS if key not in obeyed and _setting(reader, key, -1) >= 0]
    for place, op in enumerate(ops):
        if keys and isinstance(op, Borrowed) and op.sees_partners():
            until = _setting(reader, keys[0], -1) or FOREVER
            mixer = dataclasses.replace(op, partners=PARTNERS[keys[0]], partners_until=until)
            return [*ops[:place], mixer, *ops[place + 1 :]]
    return ops


def _schedules(reader: Mapping[str, Any]) -> dict[str, range]:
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
    return epochs


def _switched(op: Operator, reader: Mapping[str, Any]) -> Operator:
    """Each mixing step runs until the epoch that its own key names: 0 is always, and -1 never."""
    if hasattr(op, "ops") and any(type(inner) in MIXING for inner in _within([op])):
        return dataclasses.replace(op, ops=[_switched(inner, reader) for inner in op.ops])  # type: ignore[call-arg]
    if type(op) not in MIXING or not (stop := _setting(reader, MIXING[type(op)], -1)):
        return op
    scheduled = range(FOREVER) if op.epochs is None else op.epochs
    return dataclasses.replace(op, epochs=range(scheduled.start, max(min(stop, scheduled.stop), 0)))


def _collate(
    ops: Sequence[Operator],
    then: Sequence[Borrowed],
    source: Source | None,
    reader: Mapping[str, Any],
) -> Collate:
    kinds: dict[type, Any] = {type(op): op for op in _within(ops)}
    names = set(source.fields if source else ("gt_bbox", "gt_class"))
    if "gt_bbox" in names and kinds.keys() & {mixing.Mixup, mixing.Cutmix}:
        names.add("gt_score")
    if formats.Rbox2Poly in kinds:
        names |= {"gt_rbox", "gt_rbox2poly"}
    if rotated.Poly2RBox in kinds:
        names.add("gt_rbox")
    if masks := kinds.get(formats.Poly2Mask):
        names = (names | {"gt_segm"}) - ({"gt_poly"} if masks.del_poly else set())
    if (pad_gt := kinds.get(formats.PadGT)) and pad_gt.rotated:
        names |= {"gt_rbox", "gt_poly"}
    padded = formats.PadBatch in kinds
    pad_mask = padded and kinds[formats.PadBatch].return_pad_mask
    stack = bool(_setting(reader, "collate_batch", True))
    return Collate(frozenset(names), stack, pad_gt, pad_mask, padded, tuple(then))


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
