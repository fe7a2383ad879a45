"""What `data=` names, as datasets of ours and as the description that their trainer keeps."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from ...datasets import Dataset, dataset_splits, read_dataset
from ...datasets.splits import split_of
from ...dialects.ultralytics.settings import Settings
from ...errors import DataError, DataWarning

HELD_OUT = 0.1


def is_theirs(data: object) -> bool:
    """Their YAML files, and names such as "coco8" that only they can find or fetch."""
    if not isinstance(data, str | os.PathLike):
        return data is None
    path = os.fspath(data)
    if path.lower().endswith((".yaml", ".yml", ".ndjson")) or path.startswith("ul://"):
        return True
    return "://" not in path and not os.path.exists(os.path.expanduser(path))


def read_described(
    described: Mapping[str, Any], split: str, settings: Settings, folder: Path
) -> Dataset:
    """A split of their description. Its paths are resolved by now, and so we read a copy of it."""
    facts = {name: described[name] for name in ("kpt_shape", "flip_idx") if described.get(name)}
    file = write_description(
        folder / f"{split}.yaml", {split: described[split], **facts}, described
    )
    return read_dataset(file, split=split, **settings.reading(file))


def write_description(file: Path, entries: Mapping[str, Any], described: Mapping[str, Any]) -> Path:
    shared = {name: described[name] for name in ("names", "channels")}
    file.write_text(yaml.safe_dump({**entries, **shared}), encoding="utf-8")
    return file


def open_splits(data: Any, held: str, settings: Settings) -> dict[str, Dataset]:
    """ "train" and the split that is `held` for validation, with one numbering of classes."""
    if isinstance(data, Mapping):
        if not {"train", held} <= data.keys():
            raise ValueError(f"data needs the keys 'train' and {held!r}; got {list(data)}")
        train, other = _open(data["train"], settings), _open(data[held], settings)
    else:
        names = [] if isinstance(data, Dataset) else dataset_splits(data)
        named = {split_of(name): name for name in reversed(names)} | {n: n for n in names}
        train = _open(data, settings, named.get("train"))
        if held in named and "train" in named:
            other = _open(data, settings, named[held])
        else:
            warnings.warn(
                f"the data has no {held!r} split, so {HELD_OUT:.0%} of it is held out; to choose, "
                f"pass data={{'train': ..., {held!r}: ...}}",
                DataWarning,
                stacklevel=2,
            )
            train, other = train.split(1 - max(HELD_OUT, 1 / len(train)))
    if other.classes != train.classes:
        classes = (train[:0] + other[:0]).classes
        train, other = train.remap(classes), other.remap(classes)
    return {"train": train, held: other}


def describe(splits: Mapping[str, Dataset], task: str) -> dict[str, Any]:
    """What their trainer reads from a YAML file."""
    train = splits["train"]
    names = ["item"] if not train.classes else train.classes
    described: dict[str, Any] = {name: name for name in splits}
    described |= {"names": dict(enumerate(names)), "nc": len(names), "path": Path()}
    described["channels"] = max(train[0].picture.channels, 3)
    if task == "pose":
        labeled = train[int(train.counts.argmax())]
        if labeled.keypoints is None:
            raise DataError("a pose model needs keypoints, and the data has none")
        described["kpt_shape"] = [labeled.keypoints.shape[1], 3]
        described["flip_idx"] = labeled.keypoint_pairs
    return described


def _open(data: Any, settings: Settings, split: str | None = None) -> Dataset:
    if isinstance(data, Dataset):
        return data
    if not isinstance(data, str | os.PathLike):
        raise TypeError(f"data is a path, a Dataset, or a mapping of those; got {data!r:.80}")
    return read_dataset(data, split=split, **settings.reading(data))
