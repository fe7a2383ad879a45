"""One movement of a picture, as its labels see it."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from ..geometry import field
from ..geometry.clipping import SLACK
from ..geometry.matrix import Matrix, determinant, transform
from ..geometry.moving import RULES, pack_motion
from ..geometry.size import Size

# "fit": a box that is turned or cut is fitted to what is left of its outline.
# "enclose": it is the box around its moved corners, clipped. "free": the same, never clipped.
BoxRule = Literal["fit", "enclose", "free"]


class Motion(NamedTuple):
    """A warp or a distortion, or the way back from one. A kind of label needs only `points`,
    `keeps`, `mirrors` and `size`."""

    matrix: Matrix  # the identity in a distortion
    old_size: Size
    size: Size  # of the new frame
    rule: BoxRule = "fit"
    keypoint_order: Sequence[int] | None = None
    grid: np.ndarray | None = None  # a distortion's
    back: bool = False  # towards the source image

    @property
    def mirrors(self) -> bool:
        """Whether left and right change places."""
        return determinant(self.matrix) < 0

    # As the kernels take a warp.
    def packed(self) -> bytes:
        matrix, (old_height, old_width), (height, width), rule, _, _, _ = self
        return pack_motion(*matrix, old_height, old_width, height, width, RULES[rule])

    def points(self, xy: np.ndarray) -> np.ndarray:
        """Where an array of (x, y) goes."""
        if self.grid is not None:
            return field.displace(self.grid, self.size, xy, self.back)
        return transform(self.matrix, xy).astype(np.float32)

    def keeps(self, xy: np.ndarray) -> np.ndarray:
        """Which points, already moved, stay labeled: those in the frame, or all where the motion
        cuts nothing."""
        if self.rule == "free":
            return np.ones(xy.shape[:-1], bool)
        within = (xy >= -SLACK) & (xy <= np.add(self.size[::-1], SLACK))
        return within[..., 0] & within[..., 1]
