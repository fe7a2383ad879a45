"""No argument of Paddle's or PaddleX's steps is taken and then ignored."""

import inspect

import numpy as np
import pytest
from scenery import noise
from streets import SIZE, street

import onewarp as ow
from onewarp.dialects import paddle, paddlex

FLIP, PAD = [{"RandomFlip": {"prob": 1}}], [{"Pad": {}}]
ROW = [2, 20, 0.4, 1.0, 0.8, 1.2, 0, 0]
SIDES, LIMITS = [[40, 90], [60, 120]], [-9, -9, -9, 9, 9, 9]
# What a step needs, and what lets all or most of its other arguments act.
GIVEN = {
    "Resize": {"target_size": [40, 60], "keep_ratio": True},
    "RResize": {"target_size": [40, 60], "keep_ratio": True},
    "RandomResize": {"target_size": SIDES},
    "BatchRandomResize": {"target_size": [40, 60], "keep_ratio": True, "interp": 2},
    "MultiscaleTestResize": {"origin_target_size": [40, 60], "target_size": [50]},
    "RandomShortSideResize": {"short_side_sizes": [40, 60], "max_size": 70},
    "RandomShortSideRangeResize": {"scales": SIDES},
    "PadResize": {"target_size": 60},
    "LetterBoxResize": {"target_size": 60},
    "RandomResizeCrop": {"resizes": [70], "cropsizes": [[20, 60]], "prob": 0.9},
    "RandomSizeCrop": {"min_size": 8, "max_size": 40},
    "RandomScaledCrop": {"target_dim": 48},
    "CropWithSampling": {"batch_sampler": [[1, 20, 0.2, 0.5, 0.8, 1.2, 0.1, 0]]},
    "CropWithDataAchorSampling": {
        "batch_sampler": [[*ROW, 0.2, 0]], "anchor_sampler": [[*ROW, 0.2, 0]], "target_size": 48,
    },
    "WarpAffine": {"input_h": 48, "input_w": 48},
    "FlipWarpAffine": {"input_h": 48, "input_w": 48, "not_rand_crop": True},
    "Pad": {"size_divisor": 32},
    "PadBatch": {"pad_to_stride": 32},
    "PadMaskBatch": {"pad_to_stride": 32},
    "Lighting": {"eigval": [3, 2, 1], "eigvec": np.eye(3).tolist()},
    "RandomSelect": {"transforms1": FLIP, "transforms2": PAD},
    "Mosaic": {"input_dim": 48, "scale": [0.5, 1.0]},
    "NormalizeImage": {"std": [2, 2, 2]},
    "RandomShift": {"filter_thr": 20},
    "GridMask": {"upper_iter": 8, "rotate": 30},
    "RRotate": {"angle": 30, "fill_value": 90},
    "RandomRRotate": {"angle": 30, "scale": 0.8, "fill_value": 90},
    "Poly2RBox": {"filter_mode": "edge", "filter_threshold": 20},
    "x.LoadPointsFromFile": {"load_dim": 4},
    "x.LoadPointsFromMultiSweeps": {"load_dim": 4, "sweeps_num": 2},
    "x.LoadMultiViewImageFromFiles": {"project_pts_to_img_depth": True},
    "x.ResizeImage": {"img_scale": [[40, 60]]},
    "x.NormalizeImage": {"mean": 100, "std": 50},
    "x.PadImage": {"size_divisor": 64, "pad_val": 90},
    "x.SampleFilterByKey": {"keys": ["img", "points"]},
    "x.PointsRangeFilter": {"point_cloud_range": LIMITS},
    "x.SampleRangeFilter": {"point_cloud_range": [-16, -16, -9, 16, 16, 9]},
    "x.SampleNameFilter": {"classes": ["a"]},
}  # fmt: skip
# Where halving a number or flipping a switch will not do: the other value, and what it acts beside.
HSV = {"hgain": 20, "sgain": 20, "vgain": 20}
OTHER = {
    "Pad.size": (200, {}), "Pad.pad_mode": (1, {}),
    "Pad.offsets": ([1, 2], {"pad_mode": -1, "offsets": [0, 0]}),
    "WarpAffine.pad": (15, {"keep_res": True}), "FlipWarpAffine.pad": (15, {"keep_res": True}),
    "RandomResize.random_size": (False, {"target_size": [40, 60]}),
    "RandomResizeCrop.mode": ("long", {}), "RandomResizeCrop.ioumode": ("iof", {}),
    "RandomCrop.ioumode": ("iof", {}),
    "RandomScaledCrop.target_size": (30, {}), "RandomScaledCrop.fill_value": (9, {}),
    "RandomDistort.random_channel": (True, {"random_apply": False}),
    **{f"AugmentHSV.{name}": (5, HSV) for name in HSV},
    "AutoAugment.autoaug_type": ("v2", {}), "NormalizeImage.norm_type": ("none", {}),
    "RandomRRotate.scale_mode": ("value", {"scale_mode": "range", "scale": [0.5, 1]}),
    "RandomRRotate.angle_mode": ("value", {"angle_mode": "range", "angle": [0, 90]}),
    "Poly2RBox.filter_mode": ("area", {}), "Poly2RBox.rbox_type": ("oc", {}),
    "RandomSelect.transforms1": (PAD, {}), "RandomSelect.transforms2": (FLIP, {}),
    "StrongAugImage.transforms": (FLIP, {}),
    "x.ReadNuscenesData.modality": ("lidar", {}),
    "x.LoadPointsFromMultiSweeps.point_cloud_angle_range": ([0, 90], {}),
    "x.LoadMultiViewImageFromFiles.imread_flag": (0, {}),
    "x.ResizeImage.multiscale_mode": ("value", {"img_scale": SIDES}),
    "x.ResizeImage.ratio_range": ([0.5, 1], {}), "x.ResizeImage.backend": ("pillow", {}),
    "x.PadImage.size": ([200, 400], {"size": [190, 400], "size_divisor": None}),
    "x.SampleFilterByKey.keys": (["img"], {}), "x.SampleFilterByKey.meta_keys": (["flip"], {}),
    "x.SampleNameFilter.classes": (["b"], {}),
}  # fmt: skip
REFUSED = {
    "x.ReadNuscenesData": ("load_interval", "drop_frames", "extrinsics_noise"),
    "x.LoadPointsFromFile": ("load_dim", "use_color"),
    "x.LoadPointsFromMultiSweeps": ("load_dim",),
}
WARNED = {"WarpAffine.down_ratio": 2, "FlipWarpAffine.down_ratio": 2, "DecodeCache.cache_root": "x"}
# These act on a batch, a config, a file or other data than this, and have tests of their own.
ELSEWHERE = {
    "Poly2Mask.del_poly", "PadMaskBatch.return_pad_mask", "PadGT.return_gt_mask",
    "PadGT.minimum_gtnum", "PadRGT.return_gt_mask", "DebugVisibleImage.output_dir",
    "RandomCrop.is_mask_crop", "RandomResizeCrop.is_mask_crop", "x.ReadNuscenesData.dataset_root",
    "x.LoadPointsFromMultiSweeps.pad_empty_sweeps", "x.ResizeImage.bbox_clip_border",
    "x.ResizeImage.override", "x.LoadAnnotations3D.use_valid_flag",
}  # fmt: skip
NOTHING_TO_DO = {
    # They change no batch upstream either.
    "WarpAffine.scale", "WarpAffine.shift", "RandomResizeCrop.allow_no_crop", "AugmentHSV.is_bgr",
    # A batch's images are always padded, and a sample knows whether its boxes are fractions.
    "PadGT.pad_img", "DebugVisibleImage.is_normalized",
    # They only qualify switches that are refused.
    "x.ReadNuscenesData.noise_sensor_type", "x.ReadNuscenesData.drop_set",
    "x.ReadNuscenesData.extrinsics_noise_type",
}  # fmt: skip

STEPS = {**paddle.STEPS, **{f"x.{name}": make for name, make in paddlex.STEPS.items()}}
QUADS = [[[10, 10, 40, 14, 42, 50, 8, 44]], [[50, 30, 62, 30, 62, 70]]]
SAMPLE = ow.Sample(noise(), polygons=QUADS, labels=[1, 2])
SAMPLE = SAMPLE.replace(meta={"pre_image": SAMPLE, "curr_iter": 5})
SCENE = street(image=noise(*SIZE))
SCENE = ow.Scene(
    np.vstack([SCENE.points, np.zeros(4)]),
    cameras=SCENE.cameras,
    sweeps=[(np.full((2, 4), 0.1 * lag), np.eye(4), lag) for lag in (1, 2, 3)],
    boxes=SCENE.boxes,
    labels=np.arange(len(SCENE.boxes)) % 2,
    classes=["a", "b"],
)


def halved(value):
    if isinstance(value, list | tuple):
        return [halved(each) for each in value]
    if isinstance(value, bool):
        return not value
    return value // 2 if isinstance(value, int) else value / 2


def seen(result):
    """All that a user can read of a result."""
    if isinstance(result, list):
        return [seen(each) for each in result]
    if isinstance(result, ow.Scene):
        arrays = [result.points, result.boxes, *(result[name] for name in result.outputs)]
        parts = seen(list(result.cameras.values()))
    else:
        arrays, parts = [result.image, result.boxes, result.weights, result.rotated_boxes], []
    return [repr(result.meta), parts, [None if a is None else a.tobytes() for a in arrays]]


def differ(name, one, other):
    system, item = ("paddlex", SCENE) if name.startswith("x.") else ("paddle", SAMPLE)
    pipes = [ow.translate(system, [{name.removeprefix("x."): given}]) for given in (one, other)]
    runs = ([seen(pipe(item, seed, pool=[item])) for pipe in pipes] for seed in range(40))
    return any(first != second for first, second in runs)


@pytest.mark.parametrize("name", STEPS)
def test_every_argument_changes_some_result(name):
    for key, parameter in inspect.signature(STEPS[name]).parameters.items():
        given, whole = GIVEN.get(name, {}), f"{name}.{key}"
        if parameter.kind is parameter.KEYWORD_ONLY:  # onewarp's own
            continue
        if whole in WARNED:
            with pytest.warns(UserWarning, match="down_ratio|cache="):
                ow.translate("paddle", [{name: {key: WARNED[whole]}}])
        elif whole not in ELSEWHERE | NOTHING_TO_DO:
            value, beside = OTHER.get(whole) or (halved(given.get(key, parameter.default)), {})
            one, other = given | beside, given | beside | {key: value}
            if key in REFUSED.get(name, ()):
                with pytest.raises(ValueError, match=f"{key}|skip"):
                    differ(name, one, other)
            else:
                assert differ(name, one, other), whole
