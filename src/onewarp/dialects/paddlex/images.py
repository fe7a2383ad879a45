"""PaddleX's steps for camera images, which are BGR from loading until NormalizeImage."""

import functools
import math
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np

from ...errors import TargetError
from ...geometry.size import Size, as_size, rounded_up
from ...lidar.depth_bins import depth_targets
from ...lidar.ops.scenes import SceneOperator
from ...lidar.scene import Scene
from ...picture import Interpolation, color
from ...pipeline import Rng
from ...pipeline.arguments import (
    ABOVE_ZERO,
    Channels,
    Positive,
    number,
    one_or,
    pair,
    several,
    size,
)
from ...sample import Sample
from .lidar import Flag

CAMERAS = (
    "CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_BACK_RIGHT", "CAM_BACK", "CAM_BACK_LEFT",
)  # fmt: skip
LARGEST_FACTOR = 8  # two larger whole numbers are the sides of one scale, not two factors
REVERSED = color.channel_order((2, 1, 0))


def _bins(value: Any) -> None:
    several(3, number(0), "low, high and a step")(value)
    if not value[2] or not 1 <= (value[1] - value[0]) / value[2] <= 1024:
        raise ValueError("it takes low, high and a step that make 1 to 1,024 bins")


@dataclass(frozen=True)
class LoadMultiViewImageFromFiles(SceneOperator):
    """Put the cameras in PaddleX's order, as BGR or with `imread_flag` 0 or 2 as gray."""

    to_float32: Flag = False
    project_pts_to_img_depth: Flag = False
    cam_depth_range: Annotated[Any, _bins] = (4.0, 45.0, 1.0)
    constant_std: Positive = 0.5
    imread_flag: Literal[-1, 0, 1, 2, 3, 4] = -1

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        if not sample.cameras:
            raise TargetError("it needs `cameras`, and this scene has none")
        scene = self.loaded(sample)
        if not self.project_pts_to_img_depth:
            return scene
        cloud, views = scene.lidar().measured(sweeps=True), scene.projections @ scene.matrix
        sizes = [camera.size for camera in scene.cameras.values()]
        settings = self.cam_depth_range, self.constant_std
        return scene.with_output(
            "img_depth", functools.partial(depth_targets, cloud, views, sizes, *settings)
        )

    def loaded(self, scene: Scene) -> Scene:
        if "img_fields" in scene.meta or not scene.cameras:
            return scene
        scene = ordered(scene).each(self._camera)
        zeros = np.zeros(_shape(scene)[2], np.float32)
        return _noted(
            scene,
            filename=[camera.path for camera in scene.cameras.values()],
            img_fields=["img"],
            img_norm_cfg={"mean": zeros, "std": zeros + 1, "to_rgb": False},
            **dict.fromkeys(("img_shape", "ori_shape", "pad_shape"), _shape(scene)),
        )

    def _camera(self, camera: Sample) -> Sample:
        if camera.picture.channels == 3 and self.imread_flag not in (0, 2):
            camera = camera.recolor(REVERSED, clip=False)
        elif camera.picture.channels == 3:
            gray = camera.recolor(color.saturation(0), clip=False)
            camera = gray.filter(_first_channel, channels=1).formatted(flat=True)
        return camera.cast(np.float32, camera.picture.peak) if self.to_float32 else camera


def _scales(value: Any) -> None:
    for scale in value if isinstance(value, tuple) and value else [value]:
        one_or(2, number(ABOVE_ZERO), "a pair of sides")(scale)


@dataclass(frozen=True)
class ResizeImage(SceneOperator):
    """Resize every camera by one scale. Each `projection` follows; `lidar2img` does not, because
    the published model expects that of the original image."""

    img_scale: Annotated[Any, _scales] = None
    multiscale_mode: Literal["range", "value"] = "range"
    ratio_range: Annotated[Any, pair(ABOVE_ZERO)] = None
    keep_ratio: Flag = True
    bbox_clip_border: Flag = True
    backend: Literal["cv2", "pillow"] = "cv2"
    override: Flag = False

    def __post_init__(self) -> None:
        super().__post_init__()
        pairs = all(isinstance(scale, tuple) for scale in self.scales)
        if self.ratio_range and self.scales and not (len(self.scales) == 1 and pairs):
            raise ValueError("ratio_range needs img_scale to be a single pair")
        if len(self.scales) > 1 and self.multiscale_mode == "range" and not pairs:
            raise ValueError('multiscale_mode="range" needs each img_scale to be a pair')

    @property
    def scales(self) -> tuple[Any, ...]:
        given = self.img_scale
        if not isinstance(given, tuple):
            return () if given is None else (given,)
        sides = [type(side) is int and side > LARGEST_FACTOR for side in given]
        return (given,) if sides == [True, True] else given

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        scene = LOAD.loaded(sample)
        if not scene.cameras:
            return scene
        (height, width, _), (scale, index) = _shape(scene), self._scale(scene, rng)
        scene = scene.each(functools.partial(self._camera, scale))
        shape = _shape(scene)
        return _noted(
            scene,
            scale=scale,
            scale_idx=index,
            img_shape=shape,
            pad_shape=shape,
            keep_ratio=self.keep_ratio,
            scale_factor=np.array([shape[1] / width, shape[0] / height] * 2, np.float32),
        )

    def _scale(self, scene: Scene, rng: Rng) -> tuple[Any, int | None]:
        # An earlier resize leaves `keep_ratio`, and a scale that is not the sample's own.
        own = {} if self.override or "keep_ratio" in scene.meta else scene.meta
        if "scale" in own and "scale_factor" in own:
            raise TargetError("`meta` has both `scale` and `scale_factor`; give one, or override")
        if "scale" in own:
            return own["scale"], None
        if "scale_factor" in own:
            return tuple(int(side * own["scale_factor"]) for side in _shape(scene)[1::-1]), None
        if not self.scales:
            raise TargetError("it needs img_scale, or a `scale` in the scene's `meta`")
        if self.ratio_range:
            ratio = rng.uniform(*self.ratio_range)
            return tuple(int(side * ratio) for side in self.scales[0]), None
        if len(self.scales) == 1 or self.multiscale_mode == "value":
            index = rng.integers(len(self.scales))
            return self.scales[index], index
        edges = [[pick(scale) for scale in self.scales] for pick in (max, min)]
        return tuple(rng.integers(min(edge), max(edge), endpoint=True) for edge in edges), None

    def _size(self, scale: Any, old: Size) -> Size:
        if np.ndim(scale):
            if not self.keep_ratio:
                return as_size((scale[1], scale[0]))
            scale = min(max(scale) / max(old), min(scale) / min(old))
        return as_size([math.floor(side * scale + 0.5) for side in old])

    def _camera(self, scale: Any, camera: Sample) -> Sample:
        new = self._size(scale, camera.size)
        kind: Interpolation = "linear" if self.backend == "cv2" else "antialias"
        old, camera = camera.size, camera.resize(new, interpolation=kind, boxes="free")
        if kind == "linear" and camera.picture.dtype == np.uint8:
            shifted = camera.picture.recolor(color.Gain(1.0, _opencv_bias(old, new)))
            camera = camera.with_parts(picture=shifted.filter(None))  # upstream goes on from levels
        if self.bbox_clip_border and len(boxes := camera.objects.boxes):
            camera = camera.replace(boxes=boxes.clip(0, new[::-1] * 2))
        return camera


@dataclass(frozen=True)
class NormalizeImage(SceneOperator):
    """To float32, reversed if `to_rgb`, then (x - mean) / std in the output's channel order."""

    mean: Channels
    std: Annotated[Any, one_or(None, number(ABOVE_ZERO), "one for each channel")]
    to_rgb: Flag = True

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        mean, std = np.array(self.mean, np.float32), np.array(self.std, np.float32)
        settings = {"mean": mean, "std": std, "to_rgb": self.to_rgb}
        return _noted(LOAD.loaded(sample).each(self._camera), img_norm_cfg=settings)

    def _camera(self, camera: Sample) -> Sample:
        if self.to_rgb and camera.picture.channels == 3:
            camera = camera.recolor(REVERSED, clip=False)
        mean = np.array(camera.picture.per_channel(self.mean, "mean"))
        std = np.array(camera.picture.per_channel(self.std, "std"))
        gain = color.Gain((1 / std).tolist(), (-mean / std).tolist())
        return camera.recolor(gain, clip=False).cast(np.float32, None)


@dataclass(frozen=True)
class PadImage(SceneOperator):
    """Pad right and bottom, to `size` or to a multiple of `size_divisor`."""

    size: Annotated[Any, size] = None
    size_divisor: Annotated[int | None, number(1, whole=True)] = None
    pad_val: Channels = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.size is None) == (self.size_divisor is None):
            raise ValueError("PadImage takes exactly one of size and size_divisor")

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        scene = LOAD.loaded(sample).each(self._camera)
        settings = {"pad_fixed_size": self.size, "pad_size_divisor": self.size_divisor}
        return _noted(scene, pad_shape=_shape(scene), **settings) if scene.cameras else scene

    def _camera(self, camera: Sample) -> Sample:
        divisor = self.size_divisor
        height, width = rounded_up(camera.size, divisor) if divisor else as_size(self.size)
        if camera.size[0] > height or camera.size[1] > width:
            raise TargetError(f"an image of {camera.size} is larger than size={self.size}")
        return camera.crop((0, 0, width, height), fill=self.pad_val, boxes="free")


LOAD = LoadMultiViewImageFromFiles()


def ordered(scene: Scene) -> Scene:
    names = [*(name for name in CAMERAS if name in scene.cameras), *scene.cameras]
    return scene.with_parts(cameras={name: scene.cameras[name] for name in names})


def _noted(scene: Scene, **entries: Any) -> Scene:
    return scene.replace(meta={**scene.meta, **entries})


def _shape(scene: Scene) -> tuple[int, int, int]:
    picture = next(iter(scene.cameras.values())).picture
    return *picture.size, picture.channels


def _first_channel(image: np.ndarray) -> np.ndarray:
    return image[..., :1]


def _opencv_bias(old: Size, new: Size) -> float:
    """What makes our rounding go as OpenCV's does. Its integer arithmetic truncates, a tenth of a
    level on average, unless the weights are whole quarters."""
    return -0.1 if any(2 * before % after for before, after in zip(old, new, strict=True)) else 0.0
