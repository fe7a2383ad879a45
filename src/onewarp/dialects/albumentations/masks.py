"""Eight masks of zeros and ones move as the bits of one map, for the price of one."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

# What a call's transforms do to masks: blend them, write or read their values, or only move them.
MaskUse = Literal["smooth", "values", "moved"]


def can_pack(masks: Sequence[np.ndarray]) -> bool:
    return len(masks) > 1 and all(
        mask.dtype in (bool, np.uint8) and mask.shape == masks[0].shape and mask.max() <= 1
        for mask in masks
    )


def pack_bits(masks: Sequence[np.ndarray]) -> list[np.ndarray]:
    maps = []
    for start in range(0, len(masks), 8):
        first, *others = reversed(masks[start : start + 8])
        bits = first.astype(np.uint8)
        for mask in others:
            bits += bits
            bits += mask.view(np.uint8)
        maps.append(bits)
    return maps


def unpack_bits(maps: Sequence[np.ndarray], count: int) -> np.ndarray:
    masks = np.empty((count, *maps[0].shape), np.uint8)
    for n, mask in enumerate(masks):
        np.bitwise_and(maps[n // 8], 1 << n % 8, out=mask)
        np.not_equal(mask, 0, out=mask.view(bool))
    return masks
