"""The arguments of Ultralytics' `train` that concern data, and what each means here."""

import dataclasses
import functools
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self, get_args

from ... import ops
from ...datasets import Dataset, dataset_format
from ...datasets.formats.yolo_tasks import Task
from ...io.sources import Path
from ...picture import GRAY
from ...pipeline import Operator, Pipeline
from ...pipeline.values import as_declared
from ...sample import Sample
from .frames import Framed, LetterboxToBatch
from .steps import PasteClear, Projective, SwapRedAndBlue

SPLITS = ("train", "val", "test")  # the order of a list of fractions
SHARES = (
    "hsv_h", "hsv_s", "hsv_v", "translate", "flipud", "fliplr", "bgr", "mosaic", "mixup", "cutmix",
    "copy_paste",
)  # fmt: skip


@dataclass(frozen=True)
class Settings:
    """The names and defaults are theirs."""

    task: Task = "detect"
    epochs: int = 100
    batch: float = 16
    imgsz: int | tuple[int, ...] = 640
    seed: int = 0
    rect: bool = False
    fraction: float | tuple[float, ...] = 1.0
    classes: int | tuple[int, ...] | None = None
    single_cls: bool = False
    overlap_mask: bool = True
    mask_ratio: int = 4
    close_mosaic: int = 10
    hsv_h: float = 0.015
    hsv_s: float = 0.7
    hsv_v: float = 0.4
    degrees: float = 0.0
    translate: float = 0.1
    scale: float | tuple[float, float] = 0.5
    shear: float = 0.0
    perspective: float = 0.0
    flipud: float = 0.0
    fliplr: float = 0.5
    bgr: float = 0.0
    mosaic: float = 1.0
    mixup: float = 0.0
    cutmix: float = 0.0
    copy_paste: float = 0.0
    copy_paste_mode: Literal["flip", "mixup"] = "flip"
    augmentations: Any = None

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """The others, such as the optimizer's, are left to the trainer."""
        names = {field.name for field in dataclasses.fields(cls)}
        given = {n: value for n, value in arguments.items() if n in names and value is not None}
        return cls(**as_declared(cls, given))

    def __post_init__(self) -> None:
        if self.task not in get_args(Task):
            raise ValueError(f"onewarp loads the tasks {get_args(Task)}; got {self.task!r}")
        if self.copy_paste_mode not in ("flip", "mixup"):
            raise ValueError(f"copy_paste_mode is flip or mixup; got {self.copy_paste_mode!r}")
        for name, value in vars(self).items():
            default = getattr(Settings, name)
            if type(default) in (int, float) and not isinstance(value, int | float | tuple):
                raise ValueError(f"{name} is a number; got {value!r}")
            if name in SHARES and (isinstance(value, tuple) or not 0 <= value <= 1):
                raise ValueError(f"{name} is a number from 0 to 1; got {value!r}")

    @property
    def size(self) -> int:
        return max(self.imgsz) if isinstance(self.imgsz, tuple) else self.imgsz

    @property
    def batch_size(self) -> int:
        """Under 1, `batch` is a share of the GPU's memory, which only their trainer can measure."""
        return int(self.batch) if self.batch >= 1 else 16

    def without_mixing(self) -> Self:
        """What `close_mosaic` leaves."""
        return dataclasses.replace(self, mosaic=0.0, mixup=0.0, cutmix=0.0, copy_paste=0.0)

    def training(self) -> Pipeline:
        mixing = range(max(self.epochs - self.close_mosaic, 0)) if self.close_mosaic else None
        mixes = not self.rect  # images of one batch then share a shape, and partners would not
        kept = ops.FilterBoxes(2, 0.01 if self.task in ("segment", "obb") else 0.1, 100)
        steps: list[Operator] = []
        if self.rect:
            steps.append(LetterboxToBatch(self.size))
        elif self.mosaic:
            steps.append(ops.Mosaic(self.size, p=self.mosaic, epochs=mixing))
        else:
            steps.append(ops.Letterbox(self.size))
        steps += [self._warp(), kept]
        if self.copy_paste:  # after the warp, where a quarter of the mosaic's pixels are left
            mirror = self.copy_paste_mode == "flip"
            chance = 1.0 if mirror else self.copy_paste
            steps += [PasteClear(self.copy_paste, mirror, p=chance, epochs=mixing), kept]
        if mixes and self.mixup:
            steps.append(ops.MixUp(weigh=False, p=self.mixup, epochs=mixing))
        if mixes and self.cutmix:
            steps += [ops.CutMix(p=self.cutmix, epochs=mixing), kept]
        if self.augmentations:
            steps.append(_albumentations(self.augmentations))
        if self.hsv_h or self.hsv_s or self.hsv_v:
            gains = _around(0, self.hsv_h), _around(1, self.hsv_s), _around(1, self.hsv_v)
            steps.append(ops.HSVJitter(*gains))
        chances = [
            ops.VerticalFlip(p=self.flipud),
            ops.HorizontalFlip(p=self.fliplr),
            SwapRedAndBlue(p=self.bgr),
        ]
        return Pipeline([*steps, *(step for step in chances if step.p), *self._format()])

    def validation(self) -> Pipeline:
        return Pipeline([LetterboxToBatch(self.size), *self._format()])

    def reading(self, path: Path) -> dict[str, Any]:
        """Keywords for `read_dataset`. Boxes need their outlines only to be turned or pasted."""
        shaped = self.copy_paste or self.degrees or self.shear or self.perspective
        options: dict[str, Any] = {"crowd": False, "masks": self.task != "detect" or bool(shaped)}
        if dataset_format(path) == "yolo":
            options["unique"] = True
            if self.task != "detect":  # which takes the boxes of any rows
                options["task"] = self.task
        return options

    def choices(self) -> list[str]:
        """Those of the arguments for `chosen` that are set."""
        names = "fraction", "classes", "single_cls"
        return [name for name in names if getattr(self, name) != getattr(Settings, name)]

    def chosen(self, data: Dataset, split: str) -> Dataset:
        """What `fraction`, `classes` and `single_cls` leave of a split."""
        fractions = self.fraction if isinstance(self.fraction, tuple) else (self.fraction,)
        fraction = dict(zip(SPLITS, fractions, strict=False)).get(split, 1)
        # Above 1, it is a number of images.
        count = int(fraction) if fraction > 1 else max(round(fraction * len(data)), 1)
        data = data[:count]
        if self.classes is not None:
            labels = self.classes if isinstance(self.classes, tuple) else (self.classes,)
            data = data.filter(classes=[c for n, c in enumerate(data.classes) if n in labels])
        return data.remap(dict.fromkeys(data.classes, "item")) if self.single_cls else data

    def framed(
        self, data: Dataset, batch_size: int, train: bool, stride: int = 32
    ) -> Sequence[Sample]:
        """Validation, and training with `rect`, give each batch a shape of its own."""
        if train and not self.rect:
            return data
        return Framed(data, batch_size, self.size, stride, margin=0 if train else 0.5)

    def _warp(self) -> Operator:
        # A scale of 1 would allow a factor of 0.
        low, high = self.scale if isinstance(self.scale, tuple) else _around(1, self.scale)
        kind = (
            functools.partial(Projective, lean=self.perspective) if self.perspective else ops.Affine
        )
        return kind(
            rotate=_around(0, self.degrees) if self.degrees else 0,
            scale=(max(low, 0.01), high),
            translate=_around(0, self.translate),
            shear=_around(0, self.shear) if self.shear else 0,
            size=None if self.rect else self.size,
            fill=GRAY,
        )

    def _format(self) -> list[Operator]:
        if self.task != "segment":
            return []
        return [ops.Format(mask_stride=self.mask_ratio, mask_ids=self.overlap_mask)]


def translate(steps: Mapping[str, Any] | Sequence[Mapping[str, Any]]) -> Pipeline:
    """The training pipeline for arguments of `train`, such as `{"imgsz": 320, "mixup": 0.1}`."""
    parts = [steps] if isinstance(steps, Mapping) else steps
    settings = Settings.of({name: value for part in parts for name, value in part.items()})
    for name in settings.choices():
        warnings.warn(f"{name} does nothing in a pipeline; it takes load_config", stacklevel=3)
    return settings.training()


def _around(center: float, reach: float) -> tuple[float, float]:
    return center - abs(reach), center + abs(reach)


def _albumentations(transforms: Sequence[Any]) -> Pipeline:
    """Their arguments hold each transform live, or as albumentations' `to_dict` gives it."""
    from ..albumentations.config import translate  # late, since few runs have any

    return Pipeline([step for each in transforms for step in translate(each)])
