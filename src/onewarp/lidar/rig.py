"""What models take from a scene's cameras: matrices and images, in the order of `cameras`."""

from collections.abc import Mapping

import numpy as np

from ..errors import TargetError
from ..render import Decoder
from ..render.buffers import Recycler
from ..sample.group import Group
from ..sample.sample import Sample
from .space import IDENTITY, split_projections

MATRICES = (
    "projections", "lidar2img", "intrinsics", "camera2lidar", "img_aug_matrix", "lidar_aug_matrix",
)  # fmt: skip

_IMAGES, _DECODER = Recycler(keep=2), Decoder()


class Rig(Group):
    calibration: Mapping[str, np.ndarray]  # each camera's projection as it was read
    matrix: np.ndarray = IDENTITY  # from the frame that the scene was read in

    @property
    def cameras(self) -> Mapping[str, Sample]:
        return self.members

    def stacked_images(self) -> np.ndarray:
        """N x C x H x W float32, zero-padded right and bottom."""
        cameras = list(self.cameras.values())
        size = np.max([camera.size for camera in cameras], 0).tolist()
        images = _IMAGES.take((len(cameras), cameras[0].picture.channels, *size), np.float32)
        for camera, image in zip(cameras, images, strict=True):
            camera.render_into(image, "CHW", _DECODER)
        return images

    @property
    def projections(self) -> np.ndarray:
        """N x 4 x 4, from the points as they are now to the pixels as they are now."""
        return np.array([camera.projection for camera in self.cameras.values()]).reshape(-1, 4, 4)

    @property
    def lidar2img(self) -> np.ndarray:
        """N x 4 x 4: the calibration, untouched by any step."""
        return np.array([self.calibration[name] for name in self.cameras]).reshape(-1, 4, 4)

    @property
    def intrinsics(self) -> np.ndarray:
        """N x 4 x 4, untouched, with each 3 x 3 matrix at the top left."""
        return split_projections(self.lidar2img)[0]

    @property
    def camera2lidar(self) -> np.ndarray:
        """N x 4 x 4, untouched."""
        return split_projections(self.lidar2img)[1]

    @property
    def lidar_aug_matrix(self) -> np.ndarray:
        """4 x 4: all that was done to the points."""
        return self.matrix.copy()

    @property
    def img_aug_matrix(self) -> np.ndarray:
        """N x 4 x 4: all that was done to each image, as a map of (u, v, depth, 1)."""
        now = (self.projections @ self.matrix)[:, :3, :3]
        maps = now @ np.linalg.inv(self.lidar2img[:, :3, :3])
        if (np.abs(maps[:, 2] - (0, 0, 1)) > 1e-8).any():
            raise TargetError("`img_aug_matrix` cannot express a perspective; use `projections`")
        matrices = np.tile(IDENTITY, (len(maps), 1, 1))
        matrices[:, :2, [0, 1, 3]] = maps[:, :2].round(12)
        return matrices


def checked_camera(name: str, camera: Sample) -> np.ndarray:
    """A user's camera's projection."""
    if not isinstance(camera, Sample) or camera.projection is None:
        raise ValueError(
            f"camera {name!r} must be a Sample with a projection, as in "
            "Sample(image, projection=intrinsics @ lidar2camera[:3])"
        )
    if np.linalg.matrix_rank(camera.projection[:3, :3]) < 3 or any(
        np.abs(camera.projection[3] - IDENTITY[3]) > 1e-6
    ):
        raise ValueError(
            f"the projection of camera {name!r} must be invertible, and end in the row 0, 0, 0, 1"
        )
    return camera.projection
