"""The rarer transforms, which run through albumentations itself."""

import dataclasses
import importlib
import os
from typing import Any

from ...pipeline.generator import Generator
from .base import BasicTransform, Params
from .targets import SampleTargets, Targets

RARE = (
    "ChromaticAberration", "FDA", "GlassBlur", "HEStain", "HistogramMatching", "Illumination",
    "Mosaic", "OverlayElements", "PixelDistributionAdaptation", "PlanckianJitter",
    "PlasmaBrightnessContrast", "PlasmaShadow", "RandomGravel", "RingingOvershoot", "Spatter",
    "Superpixels", "TextImage",
)  # fmt: skip


def real_package(what: str) -> Any:
    os.environ.setdefault("NO_ALBUMENTATIONS_UPDATE", "1")  # or importing it goes online
    try:
        return importlib.import_module("albumentations")
    except ImportError:
        raise ImportError(
            f"onewarp runs {what} through albumentations, which is not installed; "
            "run pip install albumentations==2.0.8"
        ) from None


def real_class(name: str, what: str | None = None) -> Any:
    return getattr(real_package(what or name), name)


def is_real(value: Any) -> bool:
    """Whether it is an instance of one of albumentations' classes, or of a subclass."""
    return any(kind.__module__.startswith("albumentations.") for kind in type(value).__mro__)


class Foreign(BasicTransform):
    """One of albumentations' own transforms, seeded by us."""

    def __init__(self, transform: Any) -> None:
        super().__init__(transform.p)
        self.transform = transform

    @property
    def _moves_labels(self) -> bool:
        return not isinstance(self.transform, real_class("ImageOnlyTransform"))

    @property
    def targets_as_params(self) -> list[str]:
        return getattr(self.transform, "targets_as_params", [])

    def _draw(self, targets: Targets, rng: Generator) -> Params:
        return {"seed": rng.bits()}

    def _carry_out(self, targets: Targets, params: Params) -> None:
        if isinstance(targets, SampleTargets):
            super()._carry_out(targets, params)
            return
        transform = self.transform
        if not (self._moves_labels and targets.tables):
            transform.add_targets(dict(targets.additional))
            transform.set_random_seed(params["seed"])
            targets.update(transform(**targets.arrays(), force_apply=True), self._moves_labels)
            return
        # Those that bring labels of their own read them in the user's formats.
        keypoints = targets.keypoints and dataclasses.replace(targets.keypoints, pairs=None)
        formats = [each and each.to_dict_private() for each in (targets.boxes, keypoints)]
        forced = real_class("OneOf")([transform], p=1)
        compose = real_class("Compose")(
            [forced], *formats, dict(targets.additional), seed=params["seed"]
        )
        targets.update(compose(**targets.unpack()), moved=True)
        targets.pack()

    def to_dict_private(self) -> dict[str, Any]:
        return self.transform.to_dict_private()

    def __repr__(self) -> str:
        return repr(self.transform)
