"""The albumentations dialect against the real package: by result, or else by distribution."""

import inspect
import os

import numpy as np
import pytest
from albumentations_cases import (
    BOXES,
    FIXED_GEOMETRY,
    FIXED_PIXELS,
    RANDOM_GEOMETRY,
    RANDOM_PIXELS,
    composed,
    mask,
    photo,
    targets,
)

import onewarp as ow
from onewarp.dialects import albumentations as A
from onewarp.dialects.albumentations.foreign import RARE

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]
DRAWS = 60
OWN_WAY = "PiecewiseAffine", "RandomGridShuffle"  # the page says how they differ


@pytest.fixture(scope="module")
def real():
    os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"
    return pytest.importorskip("albumentations")


def each(cases):
    return pytest.mark.parametrize(("name", "arguments"), cases, ids=[name for name, _ in cases])


def test_every_2d_transform_is_here_with_its_arguments_and_defaults(real):
    def signature(kind):
        parameters = inspect.signature(kind).parameters.values()
        return {p.name: p.default for p in parameters if p.kind is not p.VAR_KEYWORD}

    for name, kind in vars(real).items():
        if not isinstance(kind, type) or name in RARE or "3D" in name or "Base" in name:
            continue
        if kind.__module__.startswith("albumentations") and name not in (
            "CubicSymmetry",
            "Downscale",
        ):
            ours = signature(getattr(A, name))
            ours.pop("pairs", None)
            assert [*ours.items()] == [*signature(kind).items()], name


@each(FIXED_GEOMETRY)
def test_fixed_geometry_gives_the_same(real, name, arguments):
    ours, theirs = (composed(package, name, arguments)(**targets()) for package in (A, real))
    assert ours["image"].shape == theirs["image"].shape
    assert np.abs(ours["image"] - theirs["image"].astype(float)).mean() < (
        3.5 if name == "SafeRotate" else 1.5
    )
    assert (ours["mask"] != theirs["mask"]).mean() < 0.03
    if arguments.get("border_mode", 0) < 2:  # albumentations misplaces the copies' labels
        assert ours["names"] == theirs["names"]
        assert np.array(ours["bboxes"]) == pytest.approx(np.array(theirs["bboxes"]), abs=1.1)
        assert np.array(ours["keypoints"]) == pytest.approx(np.array(theirs["keypoints"]), abs=1.5)


@pytest.mark.parametrize("form", ["bytes", "floats", "gray"])
@each(FIXED_PIXELS)
def test_fixed_pixels_give_the_same(real, name, arguments, form):
    image = {"bytes": photo(), "floats": photo() / np.float32(255), "gray": photo()[..., 1]}[form]
    if arguments.get("method") == "gaussian":  # on bytes, their subtraction wraps around
        image = photo() / np.float32(255)
    try:
        theirs = getattr(real, name)(**arguments, p=1)(image=image.copy())["image"]
    except (ValueError, TypeError, real.augmentations.utils.cv2.error):
        return
    ours = getattr(A, name)(**arguments, p=1)(image=image)["image"]
    share = 0.02 if arguments == {"mode": "pil"} else 0.01  # theirs is a level ahead of Pillow's
    assert (ours.shape, ours.dtype) == (
        theirs.shape,
        "f4" if theirs.dtype == "f8" else theirs.dtype,
    )
    assert np.abs(ours - theirs.astype(float)).mean() < share * max(np.ptp(theirs), 1)


def geometry_of(out):
    counts = len(out["bboxes"]), len(out["keypoints"])
    return [*out["image"].shape[:2], *counts, *(out["bboxes"] or [[np.nan] * 4])[0]]


def change_of(out, image=photo()):  # noqa: B008
    change = out["image"] - image.astype(np.float32)
    return [np.abs(change).mean(), change.mean(), out["mask"].mean(), len(out["keypoints"])]


@each([case for case in RANDOM_GEOMETRY + RANDOM_PIXELS if case[0] not in OWN_WAY])
def test_random_settings_give_the_same_distribution(real, name, arguments):
    measure = geometry_of if (name, arguments) in RANDOM_GEOMETRY else change_of
    given = targets()
    ours, theirs = (
        np.array([measure(compose(**given)) for _ in range(DRAWS)], float)
        for compose in (composed(package, name, arguments, seed=1) for package in (A, real))
    )
    spreads = np.nanstd(ours, 0), np.nanstd(theirs, 0)
    slack = 1.0 if measure is geometry_of else 0.6  # their whole pixels, and their truncation
    error = np.abs(np.nanmean(ours, 0) - np.nanmean(theirs, 0))
    assert (error <= 3.5 * np.hypot(*spreads) / DRAWS**0.5 + slack).all()
    assert (np.abs(spreads[0] - spreads[1]) <= 0.4 * np.maximum(*spreads) + slack / 2).all()


def described(value):
    if isinstance(value, np.ndarray) or hasattr(value, "numpy"):
        return type(value), str(value.dtype), tuple(value.shape)
    return [described(item) for item in value] if isinstance(value, list) else type(value)


@pytest.mark.parametrize("format", ["pascal_voc", "coco", "yolo", "albumentations"])
@pytest.mark.parametrize("points", ["xy", "yx", "xya", "xys", "xysa", "xyz"])
@pytest.mark.parametrize("rows", [list, np.array])
def test_formats_labels_and_returned_types(real, format, points, rows):
    def run(package, window):
        steps = [package.Crop(*window), package.HorizontalFlip(p=1), package.ToTensorV2()]
        boxes = package.BboxParams(format, ["ids", "names", "flags"], min_width=2)
        given = [[0.3, 0.4, 0.5, 0.6, 7], [0.2, 0.2, 0.4, 0.3, 8]]
        if format in ("pascal_voc", "coco"):
            given = [[30, 40, 50, 50, 7], [2, 2, 9, 9, 8]]
        return package.Compose(steps, boxes, package.KeypointParams(points, ["parts"]))(
            image=photo(), mask=mask(), masks=rows([mask(), mask()]), bboxes=rows(given),
            ids=(4, 5), names=["a", "b"], flags=np.array([1, 0]), parts=[np.int64(3), np.int64(4)],
            keypoints=rows([[40.5, 30, 10, 2][: len(points)], [2, 2, 10, 2][: len(points)]]),
        )  # fmt: skip

    for window in (10, 10, 100, 80), (120, 90, 128, 96):
        ours, theirs = run(A, window), run(real, window)
        assert ours.keys() == theirs.keys()
        for key in ours.keys() - {"keypoints"}:
            assert described(ours[key]) == described(theirs[key]), key
        for key in "bboxes", "keypoints", "ids", "flags", "parts":
            assert np.ravel(ours[key]) == pytest.approx(np.ravel(theirs[key]), abs=1e-3)
        assert ours["names"] == theirs["names"]


@pytest.mark.parametrize(
    "limits",
    [{"min_area": 150}, {"min_visibility": 0.5}, {"min_height": 12}, {"max_accept_ratio": 1.5},
     {"min_visibility": 0.4, "check_each_transform": False}],
)  # fmt: skip
def test_filters_keep_the_same_boxes(real, limits):
    corners = np.random.default_rng(0).uniform(0, 60, (60, 2))
    boxes = np.hstack([corners, np.random.default_rng(1).uniform(3, 35, (60, 2))])

    def kept(package):
        steps = [package.Crop(20, 0, 128, 96), package.Crop(0, 25, 50, 80), package.Resize(40, 60)]
        compose = package.Compose(steps, package.BboxParams("coco", ["ids"], **limits))
        return compose(image=photo(), bboxes=boxes, ids=[*range(60)])["ids"]

    assert kept(A) == kept(real) and 2 < len(kept(A)) < 50


@each(FIXED_GEOMETRY + FIXED_PIXELS + RANDOM_GEOMETRY + RANDOM_PIXELS)
def test_each_reads_the_others_files_and_objects(real, name, arguments, tmp_path, recwarn):
    theirs, ours = composed(real, name, arguments), composed(A, name, arguments, seed=0)
    real.save(theirs, tmp_path / "theirs.yaml", "yaml")
    A.save(ours, tmp_path / "ours.json")
    assert type(real.load(tmp_path / "ours.json")[0]) is type(theirs[0])
    recwarn.clear()
    sample = ow.Sample(photo(), boxes=BOXES, semantic=mask(), meta=targets())
    expected = ow.translate("albumentations", ours)(sample, 0).image
    for pipe in ow.load_config(tmp_path / "theirs.yaml").pipeline, ow.translate(theirs):
        assert np.allclose(pipe(sample, 0).image, expected, atol=1)
    assert not [warning for warning in recwarn if "not valid" in str(warning.message)]


def test_rare_transforms_and_settings_run_through_it(real):
    class Theirs(real.ImageOnlyTransform):
        def apply(self, img, **params):
            return img // 2

    steps = [
        A.Resize(48, 64),
        A.PlanckianJitter(p=1),
        Theirs(p=1),
        A.Erasing(fill="inpaint_ns", p=1),
    ]
    steps += [A.Mosaic((1, 2), (48, 128), (48, 64), (0.5, 0.5), p=1), real.ToTensorV2()]
    partner = {"image": photo(48, 64), "bboxes": [[20, 20, 40, 40]], "names": ["fox"]}

    def run():
        compose = A.Compose(steps, A.BboxParams("pascal_voc", ["names"]), seed=0)
        return compose(image=photo(), bboxes=BOXES, names=["cat", "dog"], mosaic_metadata=[partner])

    out = run()
    assert out["image"].shape == (3, 48, 128) and (out["image"] == run()["image"]).all()
    assert "fox" in out["names"] and len(out["names"]) == len(out["bboxes"]) > 1
    pipe = ow.translate(real.Compose([real.OneOf([real.Spatter()], p=1), Theirs(p=1)]))
    assert pipe(ow.Sample(photo()), 0).image.max() < 128
