"""`ToTensorV2`."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from .base import BasicTransform, Params
from .targets import SampleTargets, Targets

transforms = sys.modules[__name__]  # albumentations has it in `pytorch.transforms` too


class ToTensorV2(BasicTransform):
    """Make images CHW tensors, and masks tensors. In a pipeline, that is left to the loader."""

    _planar = True

    def __init__(self, transpose_mask: bool = False, p: float = 1.0, **unknown: Any) -> None:
        super().__init__(p, **unknown)
        self.transpose_mask = transpose_mask

    def _carry_out(self, targets: Targets, params: Params) -> None:
        if not isinstance(targets, SampleTargets):
            super()._carry_out(targets, params)

    def apply(self, img: np.ndarray, *args: Any, **params: Any) -> Any:
        return _tensor(np.atleast_3d(img).transpose(2, 0, 1))

    def apply_to_images(self, images: np.ndarray, *args: Any, **params: Any) -> Any:
        return _tensor(images[:, None] if images.ndim == 3 else images.transpose(0, 3, 1, 2))

    def apply_to_mask(self, mask: np.ndarray, **params: Any) -> Any:
        return self.apply_to_masks(mask[None])[0]

    def apply_to_masks(self, masks: np.ndarray, **params: Any) -> Any:
        transposed = self.transpose_mask and masks.ndim == 4
        return _tensor(masks.transpose(0, 3, 1, 2) if transposed else masks)

    @property
    def targets(self) -> dict[str, Callable[..., Any]]:
        return super().targets | {"mask": self.apply_to_mask} | {"masks": self.apply_to_masks}


def _tensor(array: np.ndarray) -> Any:
    import torch

    return torch.from_numpy(np.require(array, requirements=["C", "W"]))
