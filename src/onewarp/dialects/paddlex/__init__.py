"""PaddleX's processors for BEVFusion, and its two kinds of config. docs/paddlex.md lists them."""

from collections.abc import Sequence
from typing import Any

from ...ops import Pipeline
from ..steps import Factory, build
from . import images, lidar, outputs
from .configs import load

__all__ = ["load", "translate"]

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
    "PointsRangeFilter": lidar.points_range_filter,
    "SampleRangeFilter": lidar.sample_range_filter,
    "SampleNameFilter": lidar.SampleNameFilter,
    "PointShuffle": lidar.point_shuffle,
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
