"""What a mirror does to keypoints and DensePose points, besides moving them."""

import functools
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import DataError, TargetError

Pairs = tuple[tuple[int, int], ...]

# Part 0 is an empty slot and 1 and 2 are the torso; the others come in pairs.
MIRRORED_PARTS = np.array([0, 1, 2, *(part + 1 if part % 2 else part - 1 for part in range(3, 25))])


class Symmetry(NamedTuple):
    keypoint_pairs: Pairs | None = None  # None: never declared
    densepose_tables: str | None = None  # DensePose's UV_symmetry_transforms.mat, or an .npz of it

    def order(self, slots: int) -> list[int]:
        """Which slot each slot takes its point from, in a mirror."""
        if self.keypoint_pairs is None and slots > 1:
            raise TargetError(
                "it mirrors keypoints whose left and right were never declared. Pass "
                "keypoint_pairs=[(left, right), ...] to Sample or read_dataset, or [] for none"
            )
        order = list(range(slots))
        for left, right in self.keypoint_pairs or ():
            order[left], order[right] = right, left
        return order

    def mirror_surface(self, points: np.ndarray) -> np.ndarray:
        if self.densepose_tables is None:
            raise TargetError(
                "it mirrors densepose points, which takes DensePose's symmetry tables. "
                'Pass densepose_tables="UV_symmetry_transforms.mat" to Sample'
            )
        parts = points[..., 2].astype(np.int64)
        u, v = np.moveaxis((points[..., 3:] * 256).clip(0, 255).astype(np.int64), -1, 0)
        mirrored = points.copy()
        mirrored[..., 2] = MIRRORED_PARTS[parts]
        mirrored[..., 3:] = _tables(self.densepose_tables)[parts - 1, v, u] * (parts > 0)[..., None]
        return mirrored


def as_pairs(pairs: Sequence[Sequence[int]], slots: int | None) -> Pairs:
    array = np.array(pairs, np.int64).reshape(len(pairs), 2 if not len(pairs) else -1)
    known = (array >= 0).all() and (not slots or (array < slots).all())
    if array.shape[1] != 2 or not known or len(np.unique(array)) != array.size:
        raise ValueError(
            f"keypoint_pairs are (left, right) places among the {slots} keypoints, "
            f"each named once; got {pairs!r}"
        )
    return tuple((left, right) for left, right in array.tolist())


def pairs_from_names(names: Sequence[str]) -> Pairs | None:
    """Pair `left_eye` with `right_eye`, `LShoulder` with `RShoulder`, `eye.l` with `eye.r`.

    None unless some name has a side and every such name has its twin.
    """
    sides: dict[tuple[str, ...], dict[str, int]] = {}
    for place, name in enumerate(names):
        words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)]
        words = [{"l": "left", "r": "right"}.get(word, word) for word in words]
        if found := re.search("left|right", joined := " ".join(words)):
            sides.setdefault((joined[: found.start()], joined[found.end() :]), {})[found[0]] = place
    if not sides or any(len(twins) != 2 for twins in sides.values()):
        return None
    return tuple((twins["left"], twins["right"]) for twins in sides.values())


@functools.lru_cache(2)
def _tables(path: str) -> np.ndarray:
    """24 x 256 x 256 x (u, v), indexed by part, v and u."""
    try:
        if path.lower().endswith(".mat"):
            from scipy.io import loadmat

            stored = {
                name: list(cells.ravel()) for name, cells in loadmat(path).items() if name[0] != "_"
            }
        else:
            stored = dict(np.load(path))
        tables = np.stack([stored["U_transforms"], stored["V_transforms"]], -1).reshape(
            24, 256, 256, 2
        )
    except ImportError:
        raise DataError(f"reading {path} takes SciPy: pip install scipy") from None
    except (OSError, KeyError, ValueError) as error:
        raise DataError(
            f"{path} lacks U_transforms and V_transforms, 24 tables of 256 x 256 each ({error})"
        ) from error
    return (tables / 255 if tables.dtype.kind in "iu" else tables).astype(np.float32)
