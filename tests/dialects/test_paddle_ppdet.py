"""Steps that ppdet runs, releases, and rotated boxes. A small stand-in takes ppdet's place."""

import json
import math
import os
import random
import sys
import types

import cv2
import numpy as np
import pytest
import yaml
from dialect_checks import assert_same, saved_and_read
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageEnhance
from scenery import noise

import onewarp as ow

FIELDS = ["image", "gt_bbox", "gt_class", "is_crowd", "gt_poly"]
QUAD = [20, 30, 50, 10, 60, 25, 30, 45]


class BaseOperator:
    def __call__(self, sample, context=None):
        return [*map(self.apply, sample)] if isinstance(sample, list) else self.apply(sample)


class Mirror(BaseOperator):
    def __init__(self, prob=0.5):
        assert isinstance(prob, float)  # as many of ppdet's do
        self.prob = prob

    def apply(self, record):
        if np.random.rand() < self.prob:
            width = record["image"].shape[1]
            record["image"] = record["image"][:, ::-1]
            record["gt_bbox"][:, [0, 2]] = width - record["gt_bbox"][:, [2, 0]]
        return record


class Dither(BaseOperator):
    def apply(self, record):
        record["image"] ^= np.uint8(random.randrange(256))
        return record | {"draw": np.random.rand()}


class Forgetful(BaseOperator):
    def apply(self, record):
        return record | {"gt_bbox": record["gt_bbox"][:1]}


class Weigh(BaseOperator):
    def apply(self, record):
        return record | {"gt_score": record["gt_bbox"][:, :1] / 100}


class SideBySide(BaseOperator):
    def __call__(self, sample, context=None):
        return sample[0] | {"seen": len(sample)} if isinstance(sample, list) else sample


class Gt2YoloTarget(BaseOperator):
    def __init__(self, anchors, num_classes=80):
        self.anchors, self.num_classes = anchors, num_classes

    def __call__(self, samples, context=None):
        for record in samples:
            shape = record["image"].shape[1:]
            record["target0"] = np.array([self.anchors.index(7), self.num_classes, *shape])
            record["maker"], record["draw"] = os.getpid(), np.random.rand()
            del record["gt_class"]
        return samples


class Gt2CenterNetTarget(BaseOperator):
    def apply(self, record):
        side, boxes = record["image"].shape[2], record.pop("gt_bbox")
        boxes -= np.tile(record.pop("center"), 2)
        return record | {"moved": boxes * side / record.pop("scale") + side / 2}


@pytest.fixture(autouse=True)
def ppdet(monkeypatch):
    module = types.ModuleType("ppdet.data.transform")
    vars(module).update({kind.__name__: kind for kind in BaseOperator.__subclasses__()})
    vars(module).update(BaseOperator=BaseOperator, Path=type(os.environ), system=os.system)
    for name in "ppdet", "ppdet.data":
        monkeypatch.setitem(sys.modules, name, types.ModuleType(name))
    monkeypatch.setitem(sys.modules, module.__name__, module)


@pytest.fixture
def make(tmp_path):
    """Loads a reader over two images, 80 x 100 and 90 x 100, with one turned object each."""
    images, objects = [], []
    for id, height in (1, 80), (2, 90):
        Image.fromarray(noise(height, 100, id)).save(tmp_path / f"{id}.png")
        images.append({"id": id, "file_name": f"{id}.png", "height": height, "width": 100})
        shape = {"bbox": [20, 10, 40, 35], "segmentation": [QUAD], "track_id": 6 + id}
        objects.append({"id": id, "image_id": id, "category_id": 1, **shape})

    def make(*steps, dataset=(), top=(), at="", release=None, declared=(), **reader):
        labels = {"images": [images[0] | dict(declared), images[1]], "annotations": objects}
        (tmp_path / "labels.json").write_text(json.dumps(labels))
        source = {"name": "COCODataSet", "anno_path": "labels.json", "data_fields": FIELDS[:4]}
        reader = {"sample_transforms": ["Decode", *steps], "batch_size": 2, **reader}
        document = {"TrainReader": reader, "TrainDataset": source | dict(dataset), **dict(top)}
        (file := tmp_path / at / "config.yml").parent.mkdir(parents=True, exist_ok=True)
        file.write_text(yaml.safe_dump(document))
        return ow.load_config(file, root=tmp_path, release=release)

    return make


def first(config, data=None, **options):
    with config.loader(data, **{"native": True, "workers": 0, "shuffle": False, **options}) as each:
        return next(iter(each))


YOLO = {"Gt2YoloTarget": {"anchors": [3, 7]}}


def test_an_encoder_gets_the_batch_s_records_with_or_without_its_padding(make):
    batch = first(make("Permute", batch_transforms=[YOLO], top={"num_classes": 3}))
    assert batch["target0"].tolist() == [[1, 3, 80, 100], [1, 3, 90, 100]]
    assert batch["image"].shape == (2, 3, 90, 100) and not {"gt_class", "h"} & batch.keys()
    config = make("Permute", batch_transforms=[{"PadBatch": {"pad_to_stride": 32}}, YOLO])
    assert first(config)["target0"].tolist() == [[1, 80, 96, 128]] * 2
    assert first(config, native=False).images.shape == (2, 3, 96, 128)


def test_encoders_run_in_the_workers_with_the_same_draws(make):
    config = make("Dither", "Permute", batch_transforms=[YOLO])
    np.random.seed(0)
    here, there = first(config), first(config, workers=1)
    assert np.random.rand() == np.random.RandomState(0).rand()
    assert here["maker"][0] == os.getpid() != there["maker"][0]
    for name in "image", "draw":
        assert_array_equal(here[name], there[name])
    assert here["draw"][0] != here["draw"][1] != first(config, seed=1)["draw"][1]


def test_a_step_of_the_user_s_runs_among_ours(make, tmp_path):
    resize = {"Resize": {"target_size": [40, 50], "keep_ratio": False}}
    theirs, ours = (make({name: {"prob": 1.0}}, resize) for name in ("Mirror", "RandomFlip"))
    for name, values in first(ours).items():
        assert_allclose(first(theirs)[name], values, atol=1)
    sample = theirs.dataset()[0]
    assert_same(theirs.pipeline(sample, 1), saved_and_read(theirs.pipeline, tmp_path)(sample, 1))
    with pytest.raises(ValueError, match="no one image"):
        theirs.pipeline(sample).to_source(boxes=[[0, 0, 1, 1]])
    back = make("Dither", resize).pipeline(sample).to_source(boxes=[[0, 0, 5, 5]])
    assert back.boxes.tolist() == [[0, 0, 10, 10]]


def test_a_step_that_would_leave_labels_behind_is_refused():
    sample = ow.Sample(noise(), boxes=[[1, 1, 9, 9], [5, 5, 30, 30]], labels=[1, 2])
    with pytest.raises(ow.TargetError, match="1 rows in `gt_bbox`, and 2 in `gt_class`"):
        ow.translate("paddle", ["Forgetful"])(sample)
    with pytest.raises(ow.TargetError, match="no place for `depth`"):
        ow.translate("paddle", [{"Mirror": {"prob": 1.0}}])(sample.replace(depth=noise()[..., 0]))


def test_a_label_that_a_step_adds_follows_later_steps(make):
    sample = ow.Sample(noise(), boxes=[[10, 1, 10.5, 9], [50, 5, 70, 30]])
    batch = first(make("Weigh", {"PadResize": {"target_size": 100}}), [sample] * 2)
    assert [scores.tolist() for scores in batch["gt_score"]] == [[[0.5]]] * 2


def test_masks_and_keypoints_come_back_from_a_step_that_moved_boxes():
    sample = ow.Sample(
        noise(), polygons=[[QUAD]], keypoints=[[(30, 30, 2), (0, 0, 0)]], plate=["A"]
    )
    steps = ["Poly2Mask", "NormalizeBox", "Permute", "Weigh"]
    result = ow.translate("paddle", steps)(sample).formatted(normalized=False, layout="HWC")
    for name in "image", "boxes", "masks", "keypoints":
        assert_allclose(result[name], sample[name], atol=1e-4)
    assert result["plate"].tolist() == ["A"]


def test_centernet_s_encoder_does_not_move_boxes_twice(make):
    warp = {"FlipWarpAffine": {"input_h": 64, "input_w": 64, "not_rand_crop": True}}
    batch = first(make(warp, "Permute", "Gt2CenterNetTarget"))
    assert_allclose(batch["moved"], first(make(warp, "Permute"))["gt_bbox"], atol=1e-4)
    assert not {"gt_bbox", "center", "scale"} & batch.keys()


def test_partners_and_schedules_reach_ppdet_s_steps(make):
    config = make("Dither", "SideBySide", mosaic_epoch=2)
    data = config.dataset()
    assert [config.pipeline(data[0], 0, n, data).meta.get("seen") for n in (1, 2)] == [5, None]
    later = [{"Gt2YoloTarget": {"start_epoch": 1}}]
    assert "target0" not in first(make(batch_transforms=[YOLO], transform_schedulers=later))


def test_ordinary_batches_never_skip_a_batch_step(make):
    with pytest.raises(ValueError, match=r"Dither works on .* native=True"):
        make(batch_transforms=["Dither"]).loader()


@pytest.mark.parametrize("name", ["system", "Path", "os.system", "__class__", "Miror"])
def test_a_config_reaches_only_ppdet_s_steps(make, name):
    with pytest.raises(ow.DataError, match="no such step"):
        make(name)


def test_without_ppdet_the_message_names_it(make, monkeypatch):
    monkeypatch.setitem(sys.modules, "ppdet", None)
    with pytest.raises(ow.DataError, match="once that is installed"):
        make("Mirror")


def is_later(config):
    return "ClippedDistort" in repr(config.pipeline)


OLD_SOURCE = "class RandomDistort(Base):\n    pass\nclass Other:\n    ImageEnhance\n"


@pytest.mark.parametrize(
    ("file", "text", "later"),
    [
        ("ppdet/data/transform/operators.py", OLD_SOURCE, False),
        ("ppdet/data/transform/operators.py", OLD_SOURCE.replace("pass", "ImageEnhance"), True),
        ("ppdet/version.py", "raise SystemExit\nfull_version    = '2.6.0'", False),
        ("setup.py", 'PADDLEDET_VERSION = "2.10.1"', True),
        ("setup.py", 'PADDLEDET_VERSION = "0.0.0"', True),
    ],
)
def test_the_checkout_tells_the_release(make, tmp_path, file, text, later):
    (tmp_path / "clone" / file).parent.mkdir(parents=True)
    (tmp_path / "clone" / file).write_text(text)
    inside = {"at": "clone/configs/yolo", "top": {"use_mlu": False}}
    assert is_later(make("RandomDistort", **inside)) == later
    assert is_later(make("RandomDistort", release="2.4" if later else "2.8", **inside)) != later
    (tmp_path / "own.yml").write_text("_BASE_: clone/configs/yolo/config.yml")
    assert is_later(ow.load_config(tmp_path / "own.yml")) == later


def test_without_a_checkout_the_config_tells_it(make):
    assert not is_later(make("RandomDistort")) and is_later(make({"RandomDistort": {"prob": 0.8}}))
    nested = {"RandomSelect": {"transforms1": ["RandomDistort"], "transforms2": []}}
    with pytest.warns(UserWarning, match='release="2.6"'):
        assert is_later(make(nested, {"NormalizeImage": {"norm_type": "none"}}))
    spreads = [first(make("NormalizeImage", release=n))["image"][0].std() for n in ("2.4", "2.5")]
    assert spreads[1] > 4 * spreads[0]
    with pytest.raises(ow.DataError, match="release is such as"):
        make(release="new")


def test_the_later_distortion_is_pillow_s(make):
    image = noise()
    off = dict.fromkeys(("hue", "saturation", "contrast", "brightness"), (0, 0, 1))

    def distorted(name, low, high):
        arguments = {key: list(value) for key, value in (off | {name: (low, high, 0)}).items()}
        return make({"RandomDistort": arguments}, release="2.7").pipeline(ow.Sample(image)).image

    kinds = ImageEnhance.Color, ImageEnhance.Contrast, ImageEnhance.Brightness
    for name, kind in zip(list(off)[1:], kinds, strict=True):
        wanted = kind(Image.fromarray(image)).enhance(1.4)
        assert_allclose(distorted(name, 1.4, 1.4), wanted, atol=1.5)
    hue, *rest = Image.fromarray(image).convert("HSV").split()
    turned = Image.merge("HSV", [hue.point(lambda h: (h + 18) % 256), *rest]).convert("RGB")
    assert np.abs(distorted("hue", 18, 18) - np.array(turned)).mean() < 1.5
    assert_allclose(distorted("brightness", -20, -20), (image - 20.0).clip(0))


def test_fasle_is_true_as_in_paddle(make):
    with pytest.warns(UserWarning, match="Fasle"):
        _, crop = make({"RandomCrop": {"allow_no_crop": "Fasle"}}).pipeline
    assert crop.allow_no_crop is True
    with pytest.raises(ow.DataError, match="true or false"):
        make({"RandomCrop": {"allow_no_crop": "Ture"}})


@pytest.mark.parametrize("declared", [{"height": 81}, {"height": 30, "width": 24}])
def test_a_declared_size_that_is_off_leaves_the_labels_as_written(make, declared):
    with pytest.warns(ow.DataWarning, match=r"1\.png is 100 x 80, not"):
        batch = first(make(declared=declared))
    assert batch["im_shape"][0].tolist() == [80, 100]
    assert batch["gt_bbox"][0].tolist() == [[20, 10, 60, 45]]


def test_labels_from_before_an_exif_turn_stay_an_error(make, tmp_path):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(noise(80, 100)).save(tmp_path / "1.jpg", exif=exif)
    with pytest.raises(ow.DataError, match="EXIF"):
        first(make(declared={"file_name": "1.jpg"}))


def corners(box):
    x, y, width, height, angle = map(float, box)
    return cv2.boxPoints(((x, y), (width, height), math.degrees(angle)))


@pytest.mark.parametrize("rbox_type", ["oc", "le135"])
@pytest.mark.parametrize("auto_bound", [True, False])
def test_rotated_boxes_stay_on_their_pixels(make, rbox_type, auto_bound):
    image = cv2.fillPoly(np.zeros((80, 100, 3), np.uint8), [np.reshape(QUAD, (4, 2))], (255,) * 3)
    sample = ow.Sample(image, polygons=[[np.add(QUAD, 0.5)], [[1, 1, 9, 1, 9, 1.5, 1, 1.5]]])
    turn = {"angle_mode": "range", "angle": [-180, 180], "auto_bound": auto_bound}
    config = make(
        "Poly2Array",
        "RandomRFlip",
        {"RandomRRotate": turn},
        {"RResize": {"target_size": [200, 200], "keep_ratio": True, "interp": 2}},
        {"Poly2RBox": {"filter_threshold": 2, "filter_mode": "edge", "rbox_type": rbox_type}},
        batch_transforms=["PadRGT", {"PadBatch": {"pad_to_stride": 32}}],
        batch_size=8,
    )
    batch = first(config, [sample] * 8)
    assert batch["gt_rbox"].shape == (8, 1, 5) and batch["gt_poly"].shape == (8, 1, 8)
    low, high = (0, 90) if rbox_type == "oc" else (-45, 135)
    for pixels, (box,), (quad,) in zip(
        *map(batch.get, ("image", "gt_rbox", "gt_poly")), strict=True
    ):
        lit = np.argwhere(pixels[..., 0] > 127)[:, ::-1] + 0.5
        assert_allclose(lit.mean(0), box[:2], atol=0.5)
        assert (
            cv2.intersectConvexConvex(corners(box), quad.reshape(4, 2))[0] > 0.99 * box[2] * box[3]
        )
        assert all(cv2.pointPolygonTest(corners(box), point, True) > -2.5 for point in lit[::7])
        assert low <= math.degrees(box[4]) < high and (rbox_type == "oc" or box[2] > box[3])


def test_a_positive_angle_turns_clockwise_and_evaluation_gets_the_corners(make):
    config = make("Poly2Array", {"RRotate": {"angle": 90}}, dataset={"data_fields": FIELDS})
    x, y = (np.reshape(QUAD, (4, 2)) - (50, 40)).T * 0.8
    assert_allclose(first(config)["gt_poly"][0], [np.ravel([50 - y, 40 + x], "F")], atol=1e-4)


@given(st.lists(st.integers(0, 70), min_size=8, max_size=8))
def test_oc_is_the_least_rectangle(numbers):
    points = cv2.convexHull(np.reshape(numbers, (4, 2)).astype(np.float32))[:, 0]
    if cv2.contourArea(points) > 1:
        step = ow.translate("paddle", [{"Poly2RBox": {"rbox_type": "oc"}}])
        (box,) = step(ow.Sample(noise(), polygons=[[points]])).rotated_boxes
        assert box[2] * box[3] == pytest.approx(np.prod(cv2.minAreaRect(points)[1]), rel=1e-3)
        assert all(cv2.pointPolygonTest(corners(box), point, True) > -0.01 for point in points)


@pytest.mark.parametrize(
    ("step", "switch", "field"),
    [
        ("PadMaskBatch", "return_pad_mask", "pad_mask"),
        ("PadGT", "return_gt_mask", "pad_gt_mask"),
        ("PadRGT", "return_gt_mask", "pad_gt_mask"),
    ],
)
def test_a_batch_step_gives_its_mask_on_request(make, step, switch, field):
    for wanted in True, False:
        assert (field in first(make(batch_transforms=[{step: {switch: wanted}}]))) == wanted


def test_no_key_column_or_override_is_ignored(make, tmp_path):
    with pytest.warns(UserWarning, match="'bach_size', which has no effect; did you mean"):
        make(bach_size=3)
    with pytest.warns(ow.DataWarning, match="'label_list' has no effect on a COCODataSet"):
        make(dataset={"label_list": "names.txt"}).dataset()
    with pytest.warns(ow.DataWarning, match="no 'gt_boxes' for data_fields"):
        make(dataset={"data_fields": ["gt_boxes"]}).dataset()
    with pytest.raises(ow.DataError, match="pre_img_epoch"):
        make(pre_img_epoch=70).dataset()
    with pytest.warns(UserWarning, match="cache='kept'"):
        ow.translate("paddle", [{"DecodeCache": {"cache_root": "kept"}}])
    first(make(sample_transforms=[{"DecodeCache": {"cache_root": "kept"}}]))
    assert any((tmp_path / "kept").iterdir())

    config = make("Permute", dataset={"data_fields": ["gt_track_id"]})
    assert np.ravel(first(config)["gt_track_id"]).tolist() == [7, 8]
    assert first(config, layout="HWC")["image"].shape == (2, 90, 100, 3)
    with pytest.raises(ValueError, match="native= and collate="):
        config.loader(native=True, collate=list)
    own = [ow.Sample(noise(), boxes=[[1, 1, 9, 9]], gt_area=[64])] * 2
    assert np.ravel(first(make(dataset={"data_fields": ["gt_area"]}), own)["gt_area"])[0] == 64
    (tmp_path / "ours.yml").write_text("onewarp: 2")
    with pytest.raises(ValueError, match="release= is for PaddleDetection"):
        ow.load_config(tmp_path / "ours.yml", release="2.6")
