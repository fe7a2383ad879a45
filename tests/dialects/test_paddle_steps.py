"""What the spec says of Paddle's operators and the recorded cases do not show."""

import inspect
import math
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from dialect_checks import check_geometry, check_step
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import blank, noise, rectangle

import onewarp as ow
from onewarp.dialects import paddle

ROW = [1, 20, 0.6, 1, 0.8, 1.2, 0, 0]
REQUIRED = {
    "Resize": {"target_size": [61, 99], "keep_ratio": True},
    "RResize": {"target_size": [61, 99], "keep_ratio": True},
    "RRotate": {"angle": 30},
    "RandomRRotate": {"angle": [30, 60], "angle_mode": "value", "auto_bound": False},
    "RandomResize": {"target_size": [150, [90, 200]]},
    "BatchRandomResize": {"target_size": [200, 240], "keep_ratio": False},
    "MultiscaleTestResize": {"origin_target_size": [60, 90], "target_size": [70]},
    "RandomShortSideResize": {"short_side_sizes": [120, 150]},
    "RandomShortSideRangeResize": {"scales": [[100, 200], [150, 300]]},
    "PadResize": {"target_size": 150, "fill_value": 0},
    "LetterBoxResize": {"target_size": [90, 150]},
    "RandomResizeCrop": {"resizes": [150], "cropsizes": [[100, 140]], "thresholds": [0]},
    "RandomSizeCrop": {"min_size": 70, "max_size": 300},
    "CropWithSampling": {"batch_sampler": [ROW]},
    "CropWithDataAchorSampling": {
        "batch_sampler": [[*ROW, 1, 0]],
        "anchor_sampler": [[*ROW, 0.2, 0]],
        "target_size": 200,
    },
    "Lighting": {"eigval": [3, 2, 1], "eigvec": np.eye(3).tolist()},
    "RandomSelect": {"transforms1": [{"RandomFlip": {}}], "transforms2": [{"Pad": {}}]},
    "StrongAugImage": {"transforms": [{"RandomColorJitter": {}}, {"RandomErasingCrop": {}}]},
    "Mosaic": {"input_dim": 96, "scale": [0.5, 1]},
    "GridMask": {"upper_iter": 0, "rotate": 30, "offset": True},
}
BOXES = [[10, 10, 40, 50], [50, 30, 90, 70]]


def step(name, **arguments):
    return ow.translate("paddle", [{name: arguments}])


def scene(image=None, **fields):
    return ow.Sample(noise() if image is None else image, boxes=BOXES, labels=[1, 2], **fields)


def operators_of(shared):
    return (shared / "specs/paddle.md").read_text().replace("DataSet** (", "")


def test_the_spec_s_operators_are_all_there(shared):
    spec = operators_of(shared)
    forty = re.findall(r"^\d+\. \*\*(\w+)\*\*", spec, re.MULTILINE)
    others = re.findall(r"\*\*([A-Z]\w*[a-z][A-Z]\w*|RGBReverse)\*\* \(", spec)
    assert len(forty) == 40
    turning = {"Poly2Array", "RandomRFlip", "RRotate", "RandomRRotate", "RResize", "Poly2RBox"}
    assert {*forty, *others, *turning, "MOTRandomAffine"} == set(paddle.STEPS)


def test_the_docs_name_every_operator():
    page = (Path(__file__).parents[2] / "docs/paddle.md").read_text()
    assert [name for name in paddle.STEPS if f"`{name}`" not in page] == []


def test_defaults_are_the_spec_s(shared):
    spec = " ".join(operators_of(shared).split())
    words, checked = {"null": None, "true": True, "false": False}, 0
    for name, listed in re.findall(r"\*\*(\w+)\*\* \((.*?)\)[.:,; ]", spec):
        parameters = inspect.signature(paddle.STEPS[name]).parameters if "=" in listed else {}
        for key, text in re.findall(r"(\w+)=\**(\[.*?\]|[\w./]*\w)", listed):
            numbers = [float(n) for n in re.findall(r"-?[\d.]+", text)] if text[0] < "a" else None
            default = parameters[key].default
            if numbers is None:
                assert default == words.get(text, text), (name, key)
            else:
                assert np.ravel(default).tolist() == numbers, (name, key)
            checked += 1
    assert checked > 120


@pytest.mark.parametrize("name", paddle.STEPS)
def test_every_step_carries_every_label_and_can_be_saved(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check_step(step(name, **REQUIRED.get(name, {})), tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "RandomFlip",
        "Resize",
        "RandomResize",
        "BatchRandomResize",
        "RandomShortSideResize",
        "PadResize",
        "RandomShift",
        "RandomShortSideRangeResize",
        "RandomCrop",
        "RandomResizeCrop",
        "RandomSizeCrop",
        "CropWithSampling",
        "CropWithDataAchorSampling",
        "RandomScaledCrop",
        "WarpAffine",
        "FlipWarpAffine",
        "PadBatch",
    ],
)
def test_labels_stay_on_their_pixels(name):
    check_geometry(step(name, **REQUIRED.get(name, {})))


@given(st.integers(3, 90), st.integers(3, 90), st.integers(8, 200), st.integers(0, 4))
def test_keeping_the_ratio_shows_no_fill_even_when_enlarged(height, width, target, interp):
    resize = {"Resize": {"target_size": target, "keep_ratio": True, "interp": interp}}
    result = ow.translate("paddle", [resize])(ow.Sample(blank(height, width, 200)))
    scale = target / max(height, width)
    assert result.size == (max(round(height * scale), 1), max(round(width * scale), 1))
    assert result.meta["im_shape"] == pytest.approx((height * scale, width * scale))
    assert result.meta["scale_factor"] == pytest.approx((scale, scale))
    assert result.resize((150, 150), interpolation="linear").image.min() >= 199


def test_im_shape_and_scale_factor_stay_true():
    def after(*steps):
        meta = ow.translate("paddle", ["Decode", *steps])(scene(), pool=[scene(noise(90, 95))]).meta
        return meta["im_shape"], meta["scale_factor"]

    half = {"Resize": {"target_size": [40, 25], "keep_ratio": False}}
    assert after(half, {"Pad": {}}) == ((40, 25), (0.5, 0.25))
    assert after(half, {"PadResize": {"target_size": 80}}) == ((80, 50), (1, 0.5))
    assert after({"RandomSizeCrop": {"min_size": 30, "max_size": 30}}) == ((30, 30), (1, 1))
    assert after("Mixup") == ((90, 100), (1, 1))
    assert after("WarpAffine") == ((80, 100), (1, 1))
    jitter = {"RandomScaledCrop": {"target_dim": 100, "scale_range": [2, 2]}}
    assert after(jitter) == ((160, 200), (2, 2))
    expanded = step("RandomExpand", prob=0)(scene(), 1)
    assert expanded.meta["im_shape"] == expanded.size != (80, 100)


def test_rotated_corners_start_nearest_the_top_left():
    sample = ow.Sample(noise(), rotated_boxes=[[50, 40, 40, 20, math.pi / 6]], boxes=[[0, 0, 1, 1]])
    result = step("Rbox2Poly")(sample)
    corners = [[37.68, 21.34], [72.32, 41.34], [62.32, 58.66], [27.68, 38.66]]
    np.testing.assert_allclose(result.polygons[0][0], corners, atol=0.01)
    np.testing.assert_allclose(result.boxes, [[27.68, 21.34, 72.32, 58.66]], atol=0.01)


def test_a_flip_keeps_keypoint_slots_and_says_so():
    points = [[[12, 12, 2], [28, 12, 1]]] * 2
    result = step("RandomFlip", prob=1)(scene(keypoints=points))
    assert result.keypoints[0].tolist() == [[88, 12, 2], [72, 12, 1]] and result.meta["flipped"]


def test_a_chip_is_cut_and_its_labels_stay():
    result = step("SniperDecodeCrop")(scene(meta={"chip": [5.7, 8.2, 300, 79]}))
    np.testing.assert_array_equal(result.image, noise()[8:79, 5:])
    assert result.boxes.tolist() == BOXES and result.meta["im_shape"] == (71, 95)
    with pytest.raises(ow.TargetError, match="chip"):
        step("SniperDecodeCrop")(scene())


def test_decode_keeps_the_original_on_request():
    result = step("Decode")(scene(meta={"keep_ori_im": True}))
    np.testing.assert_array_equal(result.meta["ori_image"], noise()[..., ::-1])


def test_each_view_has_its_own_labels_and_runs_the_later_steps():
    views = {"MultiscaleTestResize": {"origin_target_size": [160, 400], "target_size": [50]}}
    large, mirrored, small = ow.translate("paddle", [views, "Permute"])(scene())
    assert [view.image.shape for view in (large, mirrored, small)] == [
        (3, 160, 200),
        (3, 80, 100),
        (3, 40, 50),
    ]
    assert [view.boxes[0, 0] for view in (large, mirrored, small)] == [20, 60, 5]


def test_a_batch_shares_one_size():
    pipe = step("BatchRandomResize", target_size=list(range(20, 90)), keep_ratio=False)
    sizes = [{pipe(scene(), position=n, batch=b).size for n in range(4)} for b in range(6)]
    assert {len(each) for each in sizes} == {1} and len(set.union(*sizes)) > 2


def test_a_mask_crop_drops_objects_whose_polygons_vanish():
    sample = ow.Sample(
        noise(),
        boxes=[[0, 0, 100, 80]] * 2,
        polygons=[[rectangle(0, 0, 100, 80)], [rectangle(97, 78, 100, 80)]],
    )
    crop = {
        "scaling": [0.7, 0.7],
        "aspect_ratio": [1, 1],
        "thresholds": [0],
        "allow_no_crop": False,
    }
    assert len(step("RandomCrop", **crop)(sample).boxes) == 2
    assert len(step("RandomCrop", **crop, is_mask_crop=True)(sample).boxes) == 1


def test_grid_mask_ramps_up_with_the_samples_fetched():
    pipe, white = step("GridMask", prob=1, upper_iter=1000), scene(blank(value=255))

    def share(epoch):
        masked = [pipe(white, seed, epoch, [white] * 100).image.min() == 0 for seed in range(200)]
        return np.mean(masked)

    assert share(0) == 0 and 0.35 < share(5) < 0.65 and share(10) > 0.95


def test_mixing_multiplies_weights_and_keeps_every_mask():
    sample = scene(weights=[0.5, 0.5], polygons=[[rectangle(*box)] for box in BOXES])
    result = step("Mixup")(sample, pool=[sample])
    assert result.weights.sum() == pytest.approx(1) and result.masks.any((1, 2)).all()
    assert result.image.dtype == np.uint8


def test_cutmix_masks_show_only_their_own_image():
    def flat(value):
        return ow.Sample(blank(value=value), polygons=[[rectangle(0, 0, 100, 80)]], labels=[value])

    for seed in range(5):
        result = step("Cutmix")(flat(10), seed, pool=[flat(200)])
        for mask, label in zip(result.masks, result.labels, strict=True):
            np.testing.assert_array_equal(mask, result.image[..., 0] == label)


def test_mosaic_labels_lie_on_their_own_tiles():
    pool = [
        ow.Sample(blank(60 + n, 90, n), polygons=[[rectangle(9, 9, 70, 50)]], labels=[n])
        for n in (10, 20, 30)
    ]
    for options in {}, {"remove_outside_box": True}:
        pipe = step("Mosaic", input_dim=96, scale=[0.5, 1], enable_mixup=False, **options)
        for seed in range(6):
            result = pipe(pool[0], seed, pool=pool)
            assert (result.boxes >= 0).all() and (result.boxes <= 96).all()
            for mask, label in zip(result.masks, result.labels, strict=True):
                assert (result.image[mask] == label).all()


def test_floats_are_clipped_and_never_wrapped():
    bright = {"RandomDistort": {"brightness": [300, 300, 0], "count": 4, "hue": [0, 0, 1]}}
    bright["RandomDistort"] |= {"contrast": [1, 1, 1], "saturation": [1, 1, 1]}
    assert ow.translate("paddle", [bright])(scene()).image.min() >= 300
    for name in "Mixup", "AugmentHSV":
        later = {name: {"fraction": 0} if name == "AugmentHSV" else {}}
        assert (ow.translate("paddle", [bright, later])(scene(), pool=[scene()]).image == 255).all()


def test_the_semantic_map_is_padded_with_zero():
    result = step("Pad")(scene(semantic=np.full((80, 100), 7, np.uint8)))
    assert Counter(result.semantic.ravel().tolist()) == {7: 8000, 0: 96 * 128 - 8000}


def test_letterbox_centres_with_the_odd_pixel_last_and_returns_pixels():
    steps = ["NormalizeBox", "BboxXYXY2XYWH", {"LetterBoxResize": {"target_size": [40, 61]}}]
    result = ow.translate("paddle", steps)(scene(blank()))
    assert np.flatnonzero(result.image[0, :, 0] == 0)[[0, -1]].tolist() == [5, 54]
    assert result.boxes[0].tolist() == [10, 5, 25, 25]


def test_a_shift_never_loses_every_box():
    sample, pipe = ow.Sample(noise(), boxes=[[0, 0, 9, 9]]), step("RandomShift", prob=1)
    results = [pipe(sample, seed) for seed in range(100)]
    assert {len(result.boxes) for result in results} == {1}
    assert 28 <= max(result.boxes[0, 0] for result in results) <= 32


def test_the_previous_frame_gets_the_same_warp():
    result = step("FlipWarpAffine", add_pre_img=True)(scene(meta={"pre_image": scene()}), 3)
    np.testing.assert_array_equal(result.meta["pre_image"].image, result.image)


def test_debug_images_are_named_by_id_and_change_nothing(tmp_path):
    pipe = step("DebugVisibleImage", output_dir=str(tmp_path / "debug"), is_normalized=True)
    result = pipe(scene(blank(), meta={"image_id": 42}))
    assert result.boxes.tolist() == BOXES and not result.image.any()
    drawn = np.asarray(Image.open(tmp_path / "debug/000000000042.jpg"))
    assert drawn[30, 10].argmax() == 1 and drawn[30, 10, 1] > 70


def test_the_anchor_branch_uses_no_scale_or_aspect():
    zeros, ones = (
        step("CropWithDataAchorSampling", batch_sampler=[], anchor_sampler=[row], target_size=48,
             sampling_prob=0, min_size=1)(scene(), 0)
        for row in ([1, 10, n, n, n, n, 0, 0, 0.2, 0] for n in (0, 1))
    )  # fmt: skip
    assert zeros.size == (48, 48) and np.array_equal(zeros.boxes, ones.boxes)


def test_it_mixes_with_our_operators_and_goes_back_to_the_source():
    normalize = {"NormalizeImage": {"norm_type": "none"}}
    steps = [{"RandomFlip": {"prob": 1}}, ow.Letterbox(64), normalize, ow.Invert()]
    result = ow.translate("paddle", steps)(scene())
    assert result.image[0, 0, 0] == pytest.approx(1 - 114 / 255)
    np.testing.assert_allclose(result.to_source(boxes=result.boxes).boxes, BOXES, atol=0.01)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("RandomFlipp", {}, "did you mean 'RandomFlip'"),
        ("RandomFlip", {"p": 1}, "no argument 'p'"),
        ("RandomCrop", {"treshold": [0]}, "did you mean 'thresholds'"),
        ("Resize", {"target_size": 64}, "keep_ratio"),
        ("Resize", {"target_size": 64, "keep_ratio": True, "interp": 7}, "interpolation"),
        ("RandomResize", {"target_size": 64}, "a list as target_size"),
        ("NormalizeImage", {"std": [1, 0, 1]}, "divide by 0"),
        ("RandomExpand", {"ratio": 1.01}, "ratio"),
        ("Mixup", {"alpha": 0}, "above 0"),
        ("AutoAugment", {"autoaug_type": "v9"}, "one of"),
        ("Pad", {"pad_mode": -1}, "offsets"),
        ("CropWithDataAchorSampling", {"batch_sampler": []}, "target_size"),
        ("CropWithDataAchorSampling", {"batch_sampler": [], "target_size": 9}, "anchor_sampler"),
        ("RandomSelect", {"transforms1": ["Flip"], "transforms2": []}, r"step 1 \(Flip\)"),
    ],
)
def test_mistakes_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=f"(?s){name}.*{message}"):
        step(name, **arguments)


def test_a_canvas_that_is_too_small_is_an_error():
    with pytest.raises(ow.TargetError, match=r"Pad.*does not fit"):
        step("Pad", size=90)(scene())
