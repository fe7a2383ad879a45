"""Pixel transforms from albumentations and torchvision, and plain functions, as steps."""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

import numpy as np

from ..sample import Sample
from .operator import Operator
from .runner import Rng

# torchvision has no mark for a transform that leaves every pixel in its place.
TORCHVISION_PIXELS = {
    "ColorJitter", "Compose", "GaussianBlur", "GaussianNoise", "Grayscale", "Identity", "JPEG",
    "RGB", "RandomAdjustSharpness", "RandomApply", "RandomAutocontrast", "RandomChannelPermutation",
    "RandomChoice", "RandomEqualize", "RandomErasing", "RandomGrayscale", "RandomInvert",
    "RandomOrder", "RandomPhotometricDistort", "RandomPosterize", "RandomSolarize",
}  # fmt: skip


def library_of(transform: Any) -> str | None:
    """Its own, or the one that it `stands_in_for`."""
    roots = {kind.__module__.partition(".")[0] for kind in type(transform).__mro__}
    roots.add(getattr(type(transform), "stands_in_for", ""))
    return next(iter(roots & {"albumentations", "torchvision"}), None)


def _keeps_places(transform: Any) -> None:
    if not callable(transform):
        raise ValueError("it takes a function of an HWC array, or another library's transform")
    name, kinds = type(transform).__name__, {kind.__name__ for kind in type(transform).__mro__}
    moves = "DualTransform" in kinds and kinds.isdisjoint({"BaseDropout", "PixelDropout"})
    if moves or (library_of(transform) == "torchvision" and name not in TORCHVISION_PIXELS):
        raise ValueError(
            f"{name} would move pixels without labels, or change their type; use onewarp's own"
        )
    for inner in getattr(transform, "transforms", ()):
        _keeps_places(inner)


@dataclass(frozen=True)
class PixelTransform(Operator):
    """Run a function of an HWC array, or an albumentations or torchvision transform, that keeps
    the image's shape, type and range and moves nothing. The libraries' draws are seeded by ours."""

    transform: Annotated[Any, _keeps_places]

    def apply(self, sample: Sample, rng: Rng) -> Sample:
        return sample.filter(partial(self._run, rng.bits() >> 32))

    def _run(self, seed: int, image: np.ndarray) -> np.ndarray:
        library = library_of(self.transform)
        if library == "albumentations":
            transform = copy.deepcopy(self.transform)
            transform.set_random_seed(seed)
            result = np.atleast_3d(transform(image=image)["image"])
        elif library == "torchvision":
            import torch

            with torch.random.fork_rng(devices=[]):
                torch.default_generator.manual_seed(seed)
                planes = self.transform(torch.from_numpy(image).permute(2, 0, 1))
                result = planes.permute(1, 2, 0).numpy()
        else:
            return self.transform(image)
        if result.dtype != image.dtype:
            raise ValueError(
                f"{self.transform!r} made {image.dtype} into {result.dtype}; use ow.Normalize"
            )
        if result.shape == (*image.shape[:2], 1):
            return np.broadcast_to(result, image.shape)
        return result
