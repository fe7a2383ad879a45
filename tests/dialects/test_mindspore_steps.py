"""What the spec says of MindSpore's operators and the recorded cases do not show."""

import enum
import re
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from dialect_checks import assert_same, check_geometry, check_step
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenery import blank, noise

import onewarp as ow
from onewarp.dialects import mindspore

CONSTANTS = {"mean": [100], "std": [50]}
REQUIRED = {
    **{name: {"size": 130} for name in ["Resize", "RandomResize", "SoftDvppDecodeResizeJpeg"]},
    **{name: {"size": 200} for name in ["RandomResizedCrop", "RandomCropDecodeResize"]},
    **{name: {"transforms": ["Invert"]} for name in ["Compose", "RandomApply", "RandomChoice"]},
    **dict.fromkeys(["Normalize", "NormalizePad"], CONSTANTS),
    "SoftDvppDecodeRandomCropResizeJpeg": {"size": 200},
    "DvppDecodeResizeJpeg": {"resize": [128]},
    "DvppDecodeResizeCropJpeg": {"resize": 128, "crop": 96},
    "Crop": {"coordinates": [5, 9], "size": [70, 80]},
    "CenterCrop": {"size": 121},
    "Pad": {"padding": [3, 8], "padding_mode": "REFLECT"},
    "RandomCrop": {"size": 200, "pad_if_needed": True, "padding": 7},
    "Affine": {"degrees": 20, "translate": [0.1, 0], "scale": 0.9, "shear": 5},
    "RandomAffine": {"degrees": 30, "translate": [0, 0.1, 0, 0.1], "shear": [0, 9, 0, 9]},
    "Rotate": {"degrees": 33, "expand": True, "center": [120, 90]},
    "RandomRotation": {"degrees": 40, "resample": "BILINEAR"},
    "CutOut": {"length": 200},
    "Rescale": {"rescale": 0.5, "shift": 1},
    "ConvertColor": {"convert_mode": "COLOR_RGB2BGR"},
    "BoundingBoxAugment": {"transform": {"RandomHorizontalFlip": {}}, "ratio": 0.8},
    "RandomSelectSubpolicy": {"policy": [[[{"Invert": {}}, 0.5]], [[{"Equalize": {}}, 1]]]},
    "UniformAugment": {"transforms": ["Invert", "Equalize"]},
    "CutMixBatch": {"image_batch_format": "NHWC"},
    **{name: {"data_type": "float32"} for name in ["TypeCast", "ToType"]},
    "OneHot": {"num_classes": 3},
}
FOUR_CHANNELS = {"RGBA2RGB", "RGBA2BGR"}


def step(name, **arguments):
    return ow.translate("mindspore", [{name: arguments}])


def usual(name):
    return step(name, **REQUIRED.get(name.removesuffix("WithBBox"), {}))


def flat(value, **fields):
    return ow.Sample(blank(value=value), **fields)


def test_the_spec_s_operators_are_all_there(shared):
    spec = (shared / "specs/mindspore.md").read_text().partition("## 1.")[2].partition("## 7.")[0]
    names = set(re.findall(r"\*\*([A-Z]\w*[A-Za-z])\*\*(?=\(|, \*\*|: )", spec)) - {"Per"}
    general = {"Compose", "RandomApply", "RandomChoice", "TypeCast", "OneHot"}
    later = {"HorizontalFlip", "VerticalFlip", "ToTensor", "ToType"}
    assert len(names) == 47
    assert set(mindspore.STEPS) == names | general | later | {"ConvertColor", "HwcToChw"}


def test_the_docs_name_every_operator():
    page = (Path(__file__).parents[2] / "docs/mindspore.md").read_text()
    assert [name for name in mindspore.STEPS if f"`{name}`" not in page] == []


@pytest.mark.parametrize("name", sorted(mindspore.STEPS.keys() - FOUR_CHANNELS))
def test_every_step_carries_every_label_and_can_be_saved(name, tmp_path):
    check_step(usual(name), tmp_path)


@pytest.mark.parametrize(
    "name",
    [
        "Resize",
        "RandomResize",
        "CenterCrop",
        "RandomCrop",
        "RandomResizedCrop",
        "RandomHorizontalFlip",
        "Affine",
        "Pad",
        "RandomVerticalFlip",
        "RandomAffine",
        "Rotate",
        "RandomRotation",
        "DvppDecodeResizeCropJpeg",
    ],
)
def test_labels_stay_on_their_pixels(name):
    check_geometry(usual(name))


@pytest.mark.parametrize(
    ("name", "given", "defaults"),
    [
        ("Resize", {"size": 50}, {"interpolation": "LINEAR"}),
        ("RandomResizedCrop", {"size": 50}, {"scale": [0.08, 1], "ratio": [3 / 4, 4 / 3]}),
        ("RandomResizedCrop", {"size": 50, "scale": [0.9, 1]}, {"max_attempts": 10}),
        ("RandomAffine", {"degrees": 20}, {"resample": "NEAREST", "fill_value": 0}),
        ("RandomRotation", {"degrees": 20}, {"resample": "NEAREST", "expand": False}),
        ("RandomSharpness", {}, {"degrees": [0.1, 1.9]}),
        ("RandomPosterize", {}, {"bits": [8, 8]}),
        ("RandomSolarize", {}, {"threshold": [0, 255]}),
        ("CutOut", {"length": 50}, {"num_patches": 1}),
        ("MixUpBatch", {}, {"alpha": 1}),
        ("CutMixBatch", {"image_batch_format": 0}, {"alpha": 1, "prob": 1}),
    ],
)
def test_defaults(name, given, defaults):
    sample, pool = ow.Sample(noise(), boxes=[[9, 9, 50, 50]]), [flat(9)]
    plain, spelled = step(name, **given), step(name, **given, **defaults)
    for seed in range(10):
        assert_same(plain(sample, seed, pool=pool), spelled(sample, seed, pool=pool))


def test_the_ratio_of_resized_crops_is_log_uniform():
    pipe = step("RandomResizedCrop", size=10, scale=[0.02, 0.02], ratio=[0.1, 10])
    sample = ow.Sample(blank(400, 400))
    matrices = np.array([pipe(sample, seed)._trail.matrix for seed in range(400)])
    assert 0.42 < np.mean(matrices[:, 0] > matrices[:, 4]) < 0.58


def test_cutmix_cuts_by_the_root_and_mixes_scores_by_area():
    own, partner = (
        flat(0, image_scores=[1, 0]),
        flat(255, image_scores=[0, 1], boxes=[[0, 0, 100, 80]]),
    )
    pipe, widths = step("CutMixBatch", image_batch_format="NCHW", alpha=1e6), []
    for seed in range(60):
        result = pipe(own, seed, pool=[partner])
        rows, columns = np.nonzero(result.image[..., 0])
        assert result.image_scores[1] == pytest.approx(len(rows) / 8000)
        assert result.boxes.tolist() == [[columns[0], rows[0], columns[-1] + 1, rows[-1] + 1]]
        widths.append(np.ptp(columns) + 1)
        assert columns[-1] < 99 and rows[-1] < 79
    assert max(widths) == 70


def test_mixup_has_one_share_a_batch_and_survives_a_tiny_alpha():
    steps = [{"OneHot": {"num_classes": 2}}, {"MixUpBatch": {"alpha": 0.01}}]
    pipe, own = ow.translate("mindspore", steps), flat(0, image_labels=[0], boxes=[[1, 1, 9, 9]])
    for batch in range(50):
        pool = [flat(200, image_labels=[1])]
        one, other = (pipe(own, pool=pool, position=n, batch=batch) for n in range(2))
        assert one.image_scores.tolist() == other.image_scores.tolist()
        assert one.image[0, 0, 0] == pytest.approx(200 * one.image_scores[1], abs=0.6)
        assert one.weights[0] == pytest.approx(one.image_scores[0])
    with pytest.raises(ow.TargetError, match="one size"):
        step("MixUpBatch")(own, pool=[ow.Sample(blank(9, 9))])


def test_uniform_augment_keeps_the_order_and_each_member_s_own_chance():
    members = ["Invert", "Equalize", {"RandomVerticalFlip": {"prob": 0.5}}]
    pipe, names = step("UniformAugment", transforms=members), ["Invert", "Equalize", "VerticalFlip"]
    runs = [[s.name for s in pipe(flat(9), seed).steps if s.name in names] for seed in range(900)]
    assert all(run == sorted(run, key=names.index) and len(run) <= 2 for run in runs)
    counts = Counter(name for run in runs for name in run)
    assert 250 < counts["Invert"] < 350 and 110 < counts["VerticalFlip"] < 190


def test_rotation_ranges():
    sample = ow.Sample(noise())
    assert_same(step("RandomRotation", degrees=360)(sample), sample)
    assert step("RandomRotation", degrees=[-10, 350]) == step("RandomRotation", degrees=180)
    assert_same(*(step("RandomRotation", degrees=d)(sample, 0) for d in ([-10, 20], [350, 380])))


def test_mirrored_borders_add_no_boxes_and_have_no_limit():
    result = step("Pad", padding=[400, 0], padding_mode="SYMMETRIC")(flat(9, boxes=[[-3, 5, 9, 9]]))
    assert result.boxes.tolist() == [[400, 5, 409, 9]] and (result.image == 9).all()


@given(st.integers(1, 300), st.integers(1, 300), st.integers(1, 300))
def test_the_long_side_is_floored_except_by_soft_dvpp(height, width, side):
    sample, (short, long) = ow.Sample(blank(height, width)[..., 0]), sorted((height, width))
    assert sorted(step("Resize", size=[side])(sample).size) == [side, long * side // short]
    rounded = (2 * long * side + short) // (2 * short)
    assert max(step("SoftDvppDecodeResizeJpeg", size=side)(sample).size) == rounded


def test_equalize_is_opencv_s():
    cv2 = pytest.importorskip("cv2")
    image = np.dstack([noise()[..., 0] // 3 + 20, noise()[..., 1] // 40, blank(value=7)[..., 0]])
    expected = np.dstack([cv2.equalizeHist(image[..., c].copy()) for c in range(3)])
    np.testing.assert_array_equal(step("Equalize")(ow.Sample(image)).image, expected)


def test_alpha_is_dropped_without_blending():
    rgba = np.dstack([noise(), noise(seed=1)[..., 0]])
    for mode, channels in (1, [0, 1, 2]), ("ConvertMode.COLOR_RGBA2BGR", [2, 1, 0]):
        result = step("ConvertColor", convert_mode=mode)(ow.Sample(rgba))
        np.testing.assert_array_equal(result.image, rgba[..., channels])
    with pytest.raises(ow.TargetError, match="4 channels"):
        step("RGBA2RGB")(flat(1))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_decode_ignores_exif_and_rotate_applies_it(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "turned.jpg"
    exif[0x0112] = orientation
    Image.fromarray(noise()).save(path, exif=exif, subsampling=0)
    stored, upright = (
        np.asarray(f(Image.open(path))) for f in (lambda i: i, ImageOps.exif_transpose)
    )
    sample = ow.Sample(path, boxes=[[4, 8, 30, 20]])
    decoded = step("Decode")(sample)
    np.testing.assert_allclose(decoded.image, stored, atol=3)
    x1, y1, x2, y2 = decoded.boxes[0].astype(int)
    assert decoded.image[y1:y2, x1:x2].sum() == sample.image[8:20, 4:30].sum()
    np.testing.assert_allclose(
        ow.translate("mindspore", ["Decode", "Rotate"])(sample).image, upright, atol=3
    )
    np.testing.assert_array_equal(
        step("Rotate", orientation=orientation)(ow.Sample(stored)).image, upright
    )


def test_other_spellings_mean_the_same():
    inter = enum.IntEnum("Inter", {"CUBIC": 3})
    for filter in inter.CUBIC, 3, "bicubic", "Inter.CUBIC":
        chosen = step("Resize", size=9, interpolation=filter, device_target="Ascend")
        assert chosen == step("Resize", size=9, interpolation="CUBIC")
    in_cpp = step("RandomAffine", degrees=5, scale_range=[1, 2], interpolation="LINEAR")
    assert in_cpp == step("RandomAffine", degrees=5, scale=[1, 2], resample="BILINEAR")
    assert step("RandomColor", t_lb=0.5, t_ub=1) == step("RandomColor", degrees=[0.5, 1])


def test_a_replay_takes_each_patch_from_the_new_frame():
    first, second = (ow.Sample(noise(seed=n), boxes=[[5, 8, 30, 40]]) for n in (1, 2))
    pipe = step("BoundingBoxAugment", transform="Invert", ratio=1)
    expected = second.image.copy()
    expected[8:40, 5:30] = 255 - expected[8:40, 5:30]
    assert np.array_equal(pipe(first).replay(second).image, expected)


def test_a_box_too_thin_to_cut_out_is_skipped():
    sample = ow.Sample(noise(), boxes=[[5.2, 5, 5.9, 30]])
    assert_same(step("BoundingBoxAugment", transform="Invert", ratio=1)(sample), sample)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("Resise", {"size": 9}, "did you mean 'Resize'"),
        ("Resize", {}, "needs the argument 'size'"),
        ("Resize", {"size": 9, "interpolation": "ANTIALIAS"}, "one of"),
        ("Rotate", {"degrees": 9, "resample": "PILCUBIC"}, "one of"),
        ("Pad", {"padding": [1, 2, 3]}, "one, two or four"),
        ("Pad", {"padding": 1, "fill_value": 300}, "up to 255"),
        ("Normalize", {"mean": [0], "std": [300]}, "std"),
        ("RandomColorAdjust", {"hue": 0.6}, "0.5"),
        ("AutoContrast", {"cutoff": 50}, "cutoff"),
        ("UniformAugment", {"transforms": ["Invert"]}, "only 1"),
        ("Decode", {"to_pil": True}, "to_pil"),
        ("DvppDecodeResizeCropJpeg", {"crop": 99, "resize": 64}, "crop is from 32"),
    ],
)
def test_mistakes_are_named(name, arguments, message):
    with pytest.raises(ValueError, match=f"{name}.*{message}"):
        step(name, **arguments)


@pytest.mark.parametrize("name", ["Crop", "RandomCrop"])
def test_a_window_that_leaves_the_image_is_an_error(name):
    with pytest.raises(ow.TargetError, match=name):
        step(name, size=90, **({"coordinates": [0, 0]} if name == "Crop" else {}))(flat(1))


@pytest.mark.parametrize(
    ("name", "cpp", "python"),
    [
        ("RandomRotation", {"degrees": [30], "center": [-1, -1]}, {"degrees": 30}),
        ("Rotate", {"degrees": 9, "fill_value": [7]}, {"degrees": 9, "fill_value": 7}),
        ("Rotate", {"angle_id": "k90Degree"}, {"orientation": 6}),
        ("RandomColorAdjust", {"brightness": [0.5]}, {"brightness": (0.5, 0.5)}),
        ("RandomPosterize", {"bit_range": [3]}, {"bits": 3}),
        ("Resize", {"size": [9], "interpolation": "InterpolationMode::kLinear"}, {"size": 9}),
        ("Resize", {"size": 9, "interpolation": "kCubicPil"}, {"size": 9, "interpolation": 5}),
        ("Pad", {"padding": [2], "padding_mode": "kEdge"}, {"padding": 2, "padding_mode": 1}),
        ("RandomAffine", {"degrees": 9, "interpolation": 0}, {"degrees": 9, "resample": "LINEAR"}),
        (
            "Affine",
            {"degrees": 9, "translation": [25, -10], "interpolation": "kNearestNeighbour"},
            {"degrees": 9, "translate": [0.25, -0.125], "scale": 1, "shear": 0},
        ),
        ("Affine", {"degrees": 0, "translation": [0.5, 0]}, {"degrees": 0, "translate": [0.5, 0]}),
    ],
)
def test_cpp_s_defaults_and_values(name, cpp, python):
    sample = ow.Sample(noise(), boxes=[[9, 9, 50, 50]])
    assert_same(step(name, **cpp)(sample, 1), step(name, **python)(sample, 1))


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("Rotate", {"expand": True}),
        ("Rotate", {"degrees": 9, "orientation": 3}),
        ("RandomColor", {"t_ub": 1}),
        ("RandomColor", {"degrees": (0, 1), "t_lb": 0, "t_ub": 2}),
        ("RandomPosterize", {"bits": 3, "bit_range": 4}),
        ("Affine", {"degrees": 0, "translate": (0, 0), "translation": (3, 3)}),
    ],
)
def test_an_argument_that_would_do_nothing_is_refused(name, arguments):
    with pytest.raises(ValueError, match=r"degrees|twice|once"):
        step(name, **arguments)
