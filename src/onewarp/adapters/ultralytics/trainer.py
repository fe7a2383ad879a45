"""`Trainer`: their trainer for the model's task, with our data."""

import functools
import os
import tempfile
import warnings
from pathlib import Path
from typing import Any

from ultralytics.cfg import DEFAULT_CFG, cfg2dict
from ultralytics.models.yolo import detect, obb, pose, segment

from ...datasets import Dataset
from ...dialects.ultralytics.settings import Settings
from ...loading.machine import default_workers
from ..yolo import to_ultralytics
from .loaders import Batches, Split
from .splits import describe, is_theirs, open_splits, read_described, write_description

TRAINERS = {
    "detect": detect.DetectionTrainer,
    "segment": segment.SegmentationTrainer,
    "pose": pose.PoseTrainer,
    "obb": obb.OBBTrainer,
}
OTHER_HEADS = ("RTDETR", "World", "YOLOE")  # their trainers feed them other things
OBJECTS = "<onewarp datasets>"  # stands for those in the arguments, which are saved as text


class Trainer(detect.DetectionTrainer):
    """For `YOLO(model).train(trainer=Trainer, data=..., ...)`: detect, segment, pose and OBB.

    `data` is what Ultralytics takes, any path that `read_dataset` takes, a `Dataset`, or a mapping
    from "train" and "val" to those.
    """

    given: Any = None  # `data`, unless it is a path. On the class, it reaches their other processes

    def __new__(
        cls, cfg: Any = DEFAULT_CFG, overrides: dict[str, Any] | None = None, _callbacks: Any = None
    ) -> "Trainer":
        arguments = {**cfg2dict(cfg), **(overrides or {})}
        task, data = arguments.get("task") or "detect", arguments.get("data")
        if task not in TRAINERS:
            raise ValueError(f"onewarp's Trainer takes the tasks {list(TRAINERS)}; got {task!r}")
        bases = (cls,) if issubclass(cls, TRAINERS[task]) else (cls, TRAINERS[task])
        given = cls.given if isinstance(data, str | os.PathLike | None) else data
        return object.__new__(type(cls.__name__, bases, {"given": given}))

    def __init__(
        self,
        cfg: Any = DEFAULT_CFG,
        overrides: dict[str, Any] | None = None,
        _callbacks: Any = None,
    ) -> None:
        overrides = dict(overrides or {})
        if self.given is not None:
            overrides["data"] = OBJECTS
        self._scratch = tempfile.TemporaryDirectory(prefix="onewarp-")
        self._splits: dict[str, Dataset] = {}
        super().__init__(cfg, overrides, _callbacks)

    def get_dataset(self) -> dict[str, Any]:
        settings = self._settings()  # which refuses now what cannot be honoured
        settings.training()
        if self.args.data == OBJECTS and self.given is None:
            raise ValueError("this run was given its datasets as objects; pass data= again")
        data = self.args.data if self.given is None else self.given
        self._theirs = is_theirs(data)
        if self._theirs:
            self.args.single_cls = False  # reading the files takes every name
            described = super().get_dataset()
            self.args.single_cls = settings.single_cls
        else:
            self._splits = open_splits(data, self.args.split, settings)
            described = describe(self._splits, self.args.task)
        flips = self.args.fliplr or self.args.flipud
        if self.args.task == "pose" and flips and not described.get("flip_idx"):
            warnings.warn(
                "the data pairs no keypoints left and right, so none is flipped", stacklevel=2
            )
            self.args.fliplr = self.args.flipud = 0.0
        self._described = described
        return described | {"names": {0: "item"}, "nc": 1} if settings.single_cls else described

    def get_model(self, cfg: Any = None, weights: Any = None, verbose: bool = True) -> Any:
        head = str(cfg.get("head") if isinstance(cfg, dict) else Path(cfg or "").name).lower()
        if others := [name for name in OTHER_HEADS if name.lower() in head]:
            raise ValueError(f"onewarp's Trainer takes plain YOLO models, and this is {others[0]}")
        return super().get_model(cfg, weights, verbose)

    def build_dataset(self, img_path: Any, mode: str = "train", batch: int | None = None) -> Split:
        settings, train = self._settings(), mode == "train"
        name = "train" if train else self.args.split
        data = settings.chosen(self._split(name, settings), name)
        samples = settings.framed(data, batch or 1, train, self.stride)
        return Split(samples, settings, train, self.data["channels"])

    def get_dataloader(
        self, dataset_path: Any, batch_size: int = 16, rank: int = 0, mode: str = "train"
    ) -> Batches:
        split = self.build_dataset(dataset_path, mode, batch_size)
        task, overlap = self.args.task, self.args.overlap_mask
        whole = self.args.compile and split.train and len(split) >= self.batch_size
        return Batches(
            split,
            lambda: getattr(self, "epoch", 0),
            batch_size=batch_size,
            seed=self.args.seed,
            last="drop" if whole else "keep",
            world_size=1 if rank == -1 else None,
            workers=min(self.args.workers, max(default_workers(), 1)),
            cache=self._cache(),
            collate=functools.partial(
                to_ultralytics, device=self.device, task=task, overlap=overlap
            ),
        )

    def get_validator(self) -> Any:
        validator = super().get_validator()
        if not self._theirs:  # the last validation reads the description again, from a file
            folder = Path(self._scratch.name)
            entries = dict.fromkeys(("train", "val", self.args.split), str(folder))
            if "kpt_shape" in self.data:
                entries["kpt_shape"] = self.data["kpt_shape"]
            validator.args.data = str(write_description(folder / "data.yaml", entries, self.data))
        return validator

    def _settings(self) -> Settings:
        return Settings.of(vars(self.args))

    def _split(self, name: str, settings: Settings) -> Dataset:
        if name not in self._splits:
            folder = Path(self._scratch.name)
            self._splits[name] = read_described(self._described, name, settings, folder)
        return self._splits[name]

    def _cache(self) -> Path | None:
        """Both kinds are memory-mapped files, and neither lies beside the images."""
        if str(self.args.cache).lower() == "disk":
            return self.save_dir.parent / "onewarp-cache"
        return Path(self._scratch.name) / "pixels" if self.args.cache else None
