"""The two ends of a PaddleX pipeline: choosing sensors, and making the model's arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ...errors import TargetError, nearest
from ...lidar.ops.scenes import Names, SceneOperator
from ...lidar.scene import Scene
from ...pipeline import Rng
from .images import LOAD, ordered

META_KEYS = (
    "filename", "ori_shape", "img_shape", "lidar2img", "depth2img", "cam2img", "pad_shape",
    "scale_factor", "flip", "pcd_horizontal_flip", "pcd_vertical_flip", "box_type_3d",
    "img_norm_cfg", "pcd_trans", "sample_idx", "pcd_scale_factor", "pcd_rotation", "pts_filename",
    "transformation_3d_flow",
)  # fmt: skip
Modality = Literal["multimodal", "multiview", "image", "lidar", "radar"]


@dataclass(frozen=True)
class ReadNuscenesData(SceneOperator):
    """Keep the cameras, in PaddleX's order, only for a modality that has several views."""

    modality: Modality = "multimodal"

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        many = self.modality in ("multimodal", "multiview")
        return ordered(sample) if many else sample.with_parts(cameras={})


def read_nuscenes_data(
    dataset_root: str = "",
    load_interval: int = 1,
    noise_sensor_type: str = "camera",
    drop_frames: bool = False,
    drop_set: Sequence[int] = (0, 0),
    modality: Modality = "multimodal",
    extrinsics_noise: bool = False,
    extrinsics_noise_type: str = "single",
) -> ReadNuscenesData:
    """A scene knows its own files, so `dataset_root` matters only to a config."""
    if drop_frames or extrinsics_noise:
        raise ValueError("drop_frames and extrinsics_noise do not work in PaddleX; leave them out")
    if load_interval != 1:
        raise ValueError(f"a step cannot skip scenes; use data[::{load_interval}], or a config")
    return ReadNuscenesData(modality)


@dataclass(frozen=True)
class SampleFilterByKey(SceneOperator):
    """Drop the sensors and outputs that are not among `keys`, and gather `meta["img_metas"]`."""

    keys: Names
    meta_keys: Names = META_KEYS

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        keys, entries = self.keys or (), {**sample.meta, "sample_idx": sample.meta.get("token")}
        if sample.cameras:
            entries["lidar2img"] = ordered(sample).lidar2img
        sensors = [name for name, own in (("points", sample.cloud), ("img", sample.cameras)) if own]
        known = [*sensors, *sample.outputs, *sample.columns, *entries]
        if missing := sorted(set(keys) - set(known)):
            raise TargetError(f"the sample has no `{missing[0]}`; {nearest(missing[0], known)}")
        scene = LOAD.loaded(sample) if "img" in keys else sample.with_parts(cameras={})
        metas = {key: entries[key] for key in self.meta_keys or () if key in entries}
        meta = {**scene.meta, "img_metas": metas}
        meta["kept"] = {key: entries[key] for key in keys if key in entries}
        if "points" in keys:
            meta.setdefault("pts_filename", scene.path)
        return scene.with_parts(
            cloud=scene.cloud if "points" in keys else None,
            outputs={name: make for name, make in scene.outputs.items() if name in keys},
        ).replace(meta=meta)


@dataclass(frozen=True)
class LoadedSensors(SceneOperator):
    """Keep only the sensors that a step loaded; or all of them, if none did."""

    def apply(self, sample: Scene, rng: Rng) -> Scene:
        points, images = "pts_filename" in sample.meta, "img_fields" in sample.meta
        if points != images:
            return sample.with_parts(cameras={}) if points else sample.with_parts(cloud=None)
        return LOAD.loaded(sample)


@dataclass(frozen=True)
class GetInferInput(SceneOperator):
    """Return `([img, lidar2img, points], meta)`, without the arrays of a sensor that is absent."""

    def apply(self, sample: Scene, rng: Rng) -> Any:
        scene, arrays = LoadedSensors().apply(sample, rng), []
        if rng.in_batch:  # `collate` makes the arrays
            return scene
        if scene.cameras:
            arrays += [scene.stacked_images(), scene.lidar2img.astype(np.float32)]
        if scene.points is not None:
            arrays.append(scene.points)
        return arrays, _infer_meta(scene)


def collate(batch: Any, modality: str = "multimodal", keys: Sequence[str] = ()) -> dict[str, Any]:
    """A batch as upstream's dictionary, with the further `keys` that SampleFilterByKey names."""
    scenes = batch.samples
    fields = {
        "img": batch.images,
        "points": batch.points,
        "img_metas": [scene.meta.get("img_metas", {}) for scene in scenes],
        "modality": [modality] * len(scenes),
        "meta": [SampleMeta(_infer_meta(scene), id=scene.meta.get("token")) for scene in scenes],
        "idx": batch.indices.tolist(),
    }
    for name in ("img_depth", "gt_bboxes_3d", "gt_labels_3d", *keys):
        if name in scenes[0].meta.get("kept", ()):
            fields[name] = [scene.meta["kept"][name] for scene in scenes]
        elif name not in fields:
            fields[name] = getattr(batch, name, None)
    return {name: value for name, value in fields.items() if value is not None}


class SampleMeta(dict[str, Any]):
    """Paddle3D's models read the `id` both as a key and as an attribute."""

    @property
    def id(self) -> Any:
        return self["id"]


def _infer_meta(scene: Scene) -> dict[str, Any]:
    return {
        "input_lidar_path": scene.meta.get("pts_filename", scene.path if scene.cloud else None),
        "input_img_paths": [camera.path for camera in scene.cameras.values()],
        "sample_id": scene.meta.get("token"),
    }
