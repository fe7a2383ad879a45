"""A serialized pipeline's source, and which of its samples the pipeline takes."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...datasets import Dataset, read_dataset
from ...errors import DataError
from ...sample import Sample

MAX_REPEATS, MAX_SAMPLES = 10_000, 10**8
DETECTION = ("image", "bbox", "category_id", "iscrowd")
COCO_TASKS = {
    "Stuff": ("image", "segmentation", "iscrowd"),
    "Panoptic": (*DETECTION, "area"),
    "Keypoint": ("image", "keypoints", "num_keypoints"),
    "Captioning": ("image", "captions"),
}
CLASSIFYING = (
    "ImageFolderDataset", "ManifestDataset", "Cifar10Dataset", "MnistDataset",
    "FashionMnistDataset", "Food101Dataset", "Caltech256Dataset", "Places365Dataset",
)  # fmt: skip
SAMPLERS = (
    None, "SequentialSampler", "RandomSampler", "DistributedSampler", "SubsetSampler",
    "SubsetRandomSampler",
)  # fmt: skip


class Cut(NamedTuple):
    """One change to the list of samples."""

    kind: str  # "Take", "Skip", "Repeat" or "Subset"
    amount: Any  # a count; or places, for a subset
    random: bool = False  # whether the list was shuffled by then
    endless: bool = False  # whether it repeated without end by then

    def applied(self, rows: np.ndarray) -> np.ndarray:
        if self.kind == "Subset":
            if not all(0 <= place < len(rows) for place in self.amount):
                raise DataError(f"a sampler's indices lie outside the {len(rows)} samples")
            return rows[self.amount]
        if self.kind == "Repeat":
            return np.tile(rows, self.amount)
        if self.random:  # the same for each, so that Take and Skip of one count split the data
            rows = np.random.RandomState(0).permutation(rows)
        if self.kind == "Skip":
            return np.roll(rows, -self.amount) if self.endless else rows[self.amount :]
        return np.resize(rows, self.amount) if self.endless else rows[: self.amount]


@dataclass
class Choice:
    """What the samplers and the stages `Shuffle`, `Repeat`, `Take` and `Skip` add up to."""

    sampled: list[Cut] = field(default_factory=list)
    staged: list[Cut] = field(default_factory=list)
    shard: dict[str, int] = field(default_factory=dict)  # as the loader's keywords
    unit: int = 1  # how many samples of all shards a count of 1 stands for
    shuffled: bool = False
    endless: bool = False
    repeats: int = 1
    unknown: str | None = None  # a sampler that we do not have

    def add_sampler(self, sampler: Mapping[str, Any]) -> None:
        for child in sampler.get("child_sampler") or ():
            self.add_sampler(child)
        name = sampler.get("sampler_name")
        if name not in SAMPLERS:
            self.unknown = name
        if name == "DistributedSampler":
            rank, count = int(sampler["shard_id"]), int(sampler["num_shards"])
            if self.shard or not 0 <= rank < count or sampler.get("offset", -1) > 0:
                raise ValueError("it takes one DistributedSampler, of a valid shard and no offset")
            self.shard, self.unit = {"rank": rank, "world_size": count}, count
            self.shuffled |= bool(sampler.get("shuffle_mode", sampler.get("shuffle")))
        elif "Subset" in str(name):
            self.sampled.append(Cut("Subset", [int(place) for place in sampler["indices"]]))
        self.shuffled |= "Random" in str(name)
        if sampler.get("replacement") or sampler.get("reshuffle_each_epoch") is False:
            _warn_of_shuffle(f"its {name}")
        if start := int(sampler.get("start_index", 0)):
            self.sampled.append(self._counted("Skip", start))
        if count := int(sampler.get("num_samples", 0)):
            self.sampled.append(self._counted("Take", count))

    def add_stage(self, stage: Mapping[str, Any]) -> None:
        kind = stage["op_type"]
        if kind == "Shuffle":
            self.shuffled = True
            if stage.get("reset_each_epoch") is False:
                _warn_of_shuffle("its Shuffle")
            return
        count = int(stage["count"])
        if kind == "Repeat" and count < 0:  # as a loader's epochs are
            self.endless = True
        elif kind == "Repeat":
            self.repeats *= max(count, 1)
            if self.repeats > MAX_REPEATS:
                raise ValueError(f"it repeats the data past the limit of {MAX_REPEATS:,} times")
            self.staged.append(Cut(kind, max(count, 1)))
        elif count >= 0:  # a Take of -1 takes all
            self.staged.append(self._counted(kind, count))
            if kind == "Take":
                self.endless = False

    def _counted(self, kind: str, count: int) -> Cut:
        if not 0 <= count * self.unit <= MAX_SAMPLES:
            raise ValueError(f"a count of samples is from 0 up to the limit of {MAX_SAMPLES:,}")
        return Cut(kind, count * self.unit, self.shuffled, self.endless)

    def of_source(self, data: Dataset) -> Dataset:
        chosen = data[_rows(len(data), [*self.sampled, *self.staged])]
        vars(chosen)["chosen_by"] = self
        return chosen

    def of_other(self, data: Sequence[Sample]) -> Sequence[Sample]:
        """The caller's data stands for the source with its sampler."""
        cuts = any(cut.kind != "Repeat" for cut in self.staged)
        if not cuts or getattr(data, "chosen_by", None) == self:
            return data
        rows = _rows(len(data), self.staged)
        return data[rows] if isinstance(data, Dataset) else [data[row] for row in rows.tolist()]


def columns_of(source: Mapping[str, Any]) -> Sequence[str]:
    if source["op_type"] in CLASSIFYING:
        return "image", "label"
    return source.get("columns_list") or COCO_TASKS.get(source.get("task", ""), DETECTION)


def open_source(path: Path, source: Mapping[str, Any], choice: Choice, folder: Path) -> Dataset:
    if source["op_type"] != "CocoDataset" or source.get("task", "Detection") != "Detection":
        raise DataError(
            f"{path} does not start from a CocoDataset with the task Detection; read the data "
            "yourself, and pass it as .loader(data)"
        )
    if choice.unknown:
        raise DataError(
            f"{path} has a {choice.unknown}; choose the samples yourself, and pass them "
            "as .loader(data)"
        )
    labels, images = (folder / source.get(key, "") for key in ("annotation_file", "dataset_dir"))
    if not labels.is_file():
        raise DataError(f"{path} names {labels}, which is not there; pass its folder as root=")
    data = read_dataset(labels, images=images, format="coco", masks=False).filter(empty=False)
    return choice.of_source(data)


def _rows(count: int, cuts: Sequence[Cut]) -> np.ndarray:
    rows = np.arange(count)
    for cut in cuts:
        rows = cut.applied(rows)
    return rows


def _warn_of_shuffle(what: str) -> None:
    warnings.warn(
        f"{what} draws with replacement or keeps one order. The loader does neither: it shuffles "
        "the samples anew for each epoch",
        stacklevel=2,
    )
