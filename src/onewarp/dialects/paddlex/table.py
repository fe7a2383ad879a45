"""PaddleX's names, and what each stands for."""

from collections.abc import Sequence
from typing import Any

from ...lidar.ops.scenes import FilterRange, ShufflePoints
from ...ops import Pipeline
from ..steps import Factory, build
from . import images, lidar, outputs

STEPS: dict[str, Factory] = {
    "ReadNuscenesData": outputs.read_nuscenes_data,
    "LoadPointsFromFile": lidar.LoadPointsFromFile,
    "LoadPointsFromMultiSweeps": lidar.LoadPointsFromMultiSweeps,
    "LoadMultiViewImageFromFiles": images.LoadMultiViewImageFromFiles,
    "ResizeImage": images.ResizeImage,
    "NormalizeImage": images.NormalizeImage,
    "PadImage": images.PadImage,
    "SampleFilterByKey": outputs.SampleFilterByKey,
    "GetInferInput": outputs.GetInferInput,
    "LoadAnnotations3D": lidar.LoadAnnotations3D,
    "PointsRangeFilter": lambda point_cloud_range: FilterRange(point_cloud_range, objects=False),
    "SampleRangeFilter": lambda point_cloud_range: FilterRange(point_cloud_range, points=False),
    "SampleNameFilter": lidar.SampleNameFilter,
    "PointShuffle": lambda: ShufflePoints(),
}


def translate(steps: Sequence[Any]) -> Pipeline:
    """A step is `{name: arguments}` as in an inference config, or `{"type": name, ...}`."""
    if isinstance(steps, list | tuple):
        steps = [_named(step) for step in steps]
    ops = build("paddlex", STEPS, steps)
    if any(isinstance(op, outputs.GetInferInput) for op in ops[:-1]):
        raise ValueError("GetInferInput makes the model's arrays, so it must be the last step")
    return Pipeline(ops)


def _named(step: Any) -> Any:
    if isinstance(step, dict) and "type" in step:
        return {str(step["type"]): {key: value for key, value in step.items() if key != "type"}}
    return step
