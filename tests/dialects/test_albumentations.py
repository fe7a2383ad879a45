"""The albumentations dialect, by itself: containers, targets, users' transforms and files."""

import copy
import io
import json
import pickle
import subprocess
import sys
from collections import Counter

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
from hypothesis import given, settings
from hypothesis import strategies as st

import onewarp as ow
from onewarp.dialects import albumentations as A

IMAGE = photo()
VOC = A.BboxParams("pascal_voc", ["names"])
CASES = FIXED_GEOMETRY + FIXED_PIXELS + RANDOM_GEOMETRY + RANDOM_PIXELS


def names(cases):
    return [name for name, _ in cases]


class Brighten(A.ImageOnlyTransform):
    def __init__(self, most=50, p=0.5):
        super().__init__(p=p)
        self.most = most

    def get_params(self):
        return {"add": self.py_random.randint(1, self.most)}

    def apply(self, img, add, **params):
        return np.minimum(img, 255 - add) + np.uint8(add)


class SlideRight(A.DualTransform):
    def get_params_dependent_on_data(self, params, data):
        return {"pixels": data["image"].shape[1] // 2}

    def apply(self, img, pixels, **params):
        moved = np.zeros_like(img)
        moved[:, pixels:] = img[:, :-pixels]
        return moved

    def apply_to_bboxes(self, bboxes, pixels, **params):
        bboxes = bboxes.copy()
        bboxes[:, [0, 2]] += pixels / params["shape"][1]
        return bboxes

    def apply_to_keypoints(self, keypoints, pixels, **params):
        keypoints = keypoints.copy()
        keypoints[:, 0] += pixels
        return keypoints


def test_every_transform_has_a_case():
    kinds = {name: getattr(A, name) for name in A.__all__}
    planned = {name for name, kind in kinds.items() if hasattr(kind, "draw")}
    assert planned - {*names(CASES)} == {"FromFloat"}


def centroid(weights):
    y, x = np.indices(weights.shape)
    return np.array([(x * weights).sum(), (y * weights).sum()]) / weights.sum()


# Those that neither copy nor cut the middle of the image.
WHOLE = [
    (name, arguments)
    for name, arguments in FIXED_GEOMETRY + RANDOM_GEOMETRY
    if "Crop" not in name and "Drop" not in name and "Shuffle" not in name
    if arguments.get("border_mode", 0) < 2 and not {"fill", "fill_mask"} & arguments.keys()
]


@given(st.lists(st.sampled_from(WHOLE), min_size=1, max_size=3), st.integers(0, 99))
@settings(max_examples=60)
def test_labels_stay_on_their_pixels(cases, seed):
    y, x = np.indices((96, 128))
    blob = np.exp(-((x - 62) ** 2 + (y - 47) ** 2) / 8).astype(np.float32)
    square = (abs(x - 62) < 8) & (abs(y - 47) < 8)
    steps = [getattr(A, name)(**arguments, p=1) for name, arguments in cases]
    compose = A.Compose(steps, A.BboxParams("pascal_voc"), A.KeypointParams("xy"), seed=seed)
    out = compose(image=blob, mask=square, bboxes=[[55, 40, 70, 55]], keypoints=[[62, 47]])
    edges = [*out["mask"][[0, -1]].ravel(), *out["mask"][:, [0, -1]].ravel()]
    if out["mask"].any() and not any(edges):
        bends = any(isinstance(step, A.distortions._Distortion) for step in steps)
        assert out["keypoints"][0] == pytest.approx(
            centroid(out["image"]), abs=0.9 if bends else 0.15
        )
        rows, columns = np.nonzero(out["mask"])
        shown = columns.min(), rows.min(), columns.max() + 1, rows.max() + 1
        if not any("rotate_method" in arguments for _, arguments in cases):
            assert out["bboxes"][0] == pytest.approx(shown, abs=3)


def test_a_box_turned_there_and_back_has_not_grown():
    turns = [A.Rotate((45, 45), p=1), A.Rotate((-45, -45), p=1)]
    out = A.Compose(turns, A.BboxParams("coco"))(image=IMAGE, bboxes=[[50, 35, 30, 30]])
    assert out["bboxes"][0] == pytest.approx([50, 35, 30, 30], abs=1e-3)


def test_a_box_a_hair_outside_is_clipped_and_a_wrong_one_refused():
    def run(box, **options):
        return A.Compose([], A.BboxParams("yolo", **options))(image=IMAGE, bboxes=[box])["bboxes"]

    assert run([0.8, 0.5, 0.4001, 0.5])[0] == pytest.approx([0.8, 0.5, 0.4, 0.5], abs=1e-4)
    assert run([0.9, 0.5, 0.4, 0.5], clip=True)[0] == pytest.approx([0.85, 0.5, 0.3, 0.5])
    assert run([0.5, 0.5, 0, 0.5], filter_invalid_bboxes=True) == []
    for box in [0.9, 0.5, 0.4, 0.5], [0.5, 0.5, 0, 0.5], [np.nan, 0.5, 0.1, 0.1]:
        with pytest.raises(ValueError, match="yolo box"):
            run(box)


def test_a_mirror_swaps_declared_pairs_and_speaks_of_others():
    def flip(**options):
        params = A.KeypointParams("xy", ["parts"], **options)
        compose = A.Compose([A.HorizontalFlip(p=1)], keypoint_params=params)
        points = [[12, 12, 2], [28, 12, 1], [20, 20, 2]]
        return compose(image=IMAGE, keypoints=points, parts=["left eye", "right eye", "nose"])

    out = flip(pairs=[(0, 1)])
    assert out["keypoints"] == [[99, 12, 1], [115, 12, 2], [107, 20, 2]]
    assert out["parts"] == ["left eye", "right eye", "nose"]
    with pytest.warns(UserWarning, match="pairs="):
        flip()


def test_a_shrink_loses_no_keypoint_at_the_edge():
    compose = A.Compose([A.Resize(24, 32), A.Resize(400, 400)], None, A.KeypointParams("xy"))
    assert len(compose(image=IMAGE, keypoints=[[0, 0], [127.9, 95.9]])["keypoints"]) == 2


def test_containers_choose_as_often_as_they_should():
    def counts(container):
        compose = A.Compose([container], seed=0, save_applied_params=True)
        runs = (compose(image=IMAGE[:2, :2])["applied_transforms"] for _ in range(600))
        return Counter("".join(name[0] for name, _ in run) for run in runs)

    def near(shares):
        return pytest.approx({key: 600 * share for key, share in shares.items()}, abs=40)

    flips = A.HorizontalFlip(p=0.1), A.VerticalFlip(p=0.3)
    sure = A.HorizontalFlip(p=1), A.VerticalFlip(p=1)
    assert counts(A.OneOf(flips)) == near({"": 0.5, "H": 0.125, "V": 0.375})
    assert counts(A.SomeOf(flips)) == near({"": 0.8, "H": 0.05, "V": 0.15})
    assert counts(A.SomeOf(sure, 2, True)) == near({"HH": 0.25, "HV": 0.5, "VV": 0.25})
    assert counts(A.RandomOrder(sure, 2)) == near({"HV": 0.5, "VH": 0.5})
    assert counts(A.OneOrOther(*flips, p=0.2)) == near({"H": 0.2, "V": 0.8})
    assert counts(A.OneOf([A.Sequential(sure, p=0.1)], p=1)) == {"HV": 600}


def test_a_seed_repeats_a_run_of_different_draws():
    def run(seed):
        compose = A.Compose([A.Rotate(p=1), Brighten(p=1), A.GaussNoise(p=1)], seed=seed)
        return [compose(image=IMAGE)["image"].tobytes() for _ in range(3)]

    assert run(5) == run(5) and len({*run(5), *run(6), *run(None), *run(None)}) == 12


@pytest.mark.slow
def test_seeded_workers_do_not_repeat_each_other():
    torch = pytest.importorskip("torch")

    class Data(torch.utils.data.Dataset):
        compose = A.Compose([A.Rotate(p=1), A.Normalize(), A.pytorch.ToTensorV2()], seed=1)

        def __len__(self):
            return 4

        def __getitem__(self, index):
            return self.compose(image=IMAGE, mask=mask())

    loader = torch.utils.data.DataLoader(Data(), 2, num_workers=2, multiprocessing_context="fork")
    batches = [*loader, *loader]
    assert batches[0]["image"].shape == (2, 3, 96, 128) and batches[0]["mask"].dtype == torch.uint8
    assert len({image.sum().item() for batch in batches for image in batch["image"]}) == 8


def test_additional_targets_get_the_same_draws():
    extra = {"right": "image", "depth": "mask", "faces": "bboxes", "tips": "keypoints"}
    steps = [A.RandomSizedBBoxSafeCrop(50, 60), A.Rotate(p=1), A.ColorJitter(p=1), Brighten(p=1)]
    compose = A.Compose(steps, A.BboxParams("pascal_voc"), A.KeypointParams("xy"), extra)
    given = {"image": IMAGE, "mask": mask(), "bboxes": BOXES, "keypoints": [[60, 45]]}
    out = compose(**given, **{name: given[kind] for name, kind in extra.items()}, note="kept")
    assert all(np.array_equal(out[name], out[kind]) for name, kind in extra.items())
    assert out["note"] == "kept" and out["image"].shape == (50, 60, 3)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "uint16", "int32", "int64", "float64"])
def test_masks_keep_their_type_and_their_container(dtype):
    stack = np.stack([mask(), mask()[::-1]]).astype(dtype)
    compose = A.Compose([A.Resize(48, 64), A.VerticalFlip(p=1)])
    expected = stack[:, 1::2, 1::2][:, ::-1]
    as_array, as_list = (compose(image=IMAGE, masks=each)["masks"] for each in (stack, [*stack]))
    assert as_array.dtype == dtype and np.array_equal(as_array, expected)
    assert isinstance(as_list, list) and np.array_equal(as_list, expected)
    planes = compose(image=IMAGE, mask=np.moveaxis(stack, 0, 2))["mask"]
    assert np.array_equal(planes, np.moveaxis(expected, 0, 2))
    assert compose(image=IMAGE, masks=[])["masks"] == []


@pytest.mark.parametrize("last", [A.NoOp(), A.Pad(2, fill_mask=1), A.Morphological(p=1)])
@pytest.mark.parametrize(("count", "dtype"), [(2, bool), (9, np.uint8), (16, np.uint8)])
def test_many_binary_masks_each_move_as_one_alone_does(count, dtype, last):
    masks = (np.random.default_rng(0).random((count, 96, 128)) < 0.3).astype(dtype)
    compose = A.Compose([A.Rotate((20, 20), p=1), A.Resize(50, 70), last])
    together = compose(image=IMAGE, masks=masks)["masks"]
    assert together.dtype == dtype
    assert np.array_equal(together, [compose(image=IMAGE, mask=each)["mask"] for each in masks])


def test_targets_of_different_sizes_are_refused_unless_allowed():
    steps, given = [A.HorizontalFlip(p=1), A.Resize(8, 8)], {"image": IMAGE, "mask": np.eye(8)}
    with pytest.raises(ValueError, match="is_check_shapes"):
        A.Compose(steps)(**given)
    assert np.array_equal(A.Compose(steps, is_check_shapes=False)(**given)["mask"], np.eye(8)[::-1])


@pytest.mark.parametrize(("name", "arguments"), CASES, ids=names(CASES))
def test_each_leaves_its_input_and_survives_saving_and_translation(name, arguments, tmp_path):
    compose, given = composed(A, name, arguments, seed=3), targets()
    A.save(compose, tmp_path / "saved.json")
    loaded = pickle.loads(pickle.dumps(A.load(tmp_path / "saved.json")))
    loaded.set_random_seed(3)
    out, again = compose(**given), loaded(**given)
    assert all(np.array_equal(out[key], again[key]) for key in out)
    assert all(np.array_equal(value, targets()[key]) for key, value in given.items())
    assert out["image"].flags.writeable and out["image"].shape[:2] == out["mask"].shape

    pipe = ow.translate("albumentations", compose)
    assert ow.load_config(tmp_path / "saved.json").pipeline == pipe
    pipe.save(tmp_path / "ours.yaml")
    assert ow.load_config(tmp_path / "ours.yaml").pipeline == pipe
    meta = {"cropping_bbox": given["cropping_bbox"]}
    result = pipe(ow.Sample(IMAGE, boxes=BOXES, semantic=mask(), meta=meta))
    if (name, arguments) in FIXED_GEOMETRY + FIXED_PIXELS:
        assert np.array_equal(result.image, out["image"])
        assert np.array_equal(result.semantic, out["mask"])
        assert result.boxes == pytest.approx(np.reshape(out["bboxes"], (-1, 4)), abs=1e-3)


def test_a_users_transforms_run_among_ours():
    steps = [A.Resize(48, 64), SlideRight(p=1), Brighten(1, p=1), A.VerticalFlip(p=1)]
    params = A.BboxParams("pascal_voc", ["names"], min_visibility=0.6)
    compose = A.Compose(steps, params, A.KeypointParams("xy"))
    boxes = [[10, 10, 30, 30], [40, 10, 70, 30], [60, 10, 90, 30]]
    out = compose(image=IMAGE, mask=mask(), bboxes=boxes, names="abc", keypoints=[[1, 1], [99, 1]])
    assert out["names"] == ["a", "b"] and out["keypoints"] == [[32.25, 46.75]]
    assert np.allclose(out["bboxes"], [[37, 33, 47, 43], [52, 33, 64, 43]])
    assert (out["image"][:, :32] == 1).all() and out["mask"][:, 32:].any()


def test_a_subclass_of_ours_may_override_one_method():
    class Swapping(A.HorizontalFlip):
        def apply_to_keypoints(self, keypoints, **params):
            return super().apply_to_keypoints(keypoints, **params)[::-1]

    compose = A.Compose([Swapping(p=1)], VOC, A.KeypointParams("xy"))
    out = compose(image=IMAGE, mask=mask(), bboxes=BOXES[:1], names=[1], keypoints=[[1, 1], [9, 2]])
    assert out["keypoints"] == [[118, 2], [126, 1]] and out["bboxes"] == [[66, 30, 88, 52]]
    assert np.array_equal(out["image"], IMAGE[:, ::-1]) and np.array_equal(
        out["mask"], mask()[:, ::-1]
    )


def test_a_users_call_is_not_passed_over():
    class Twice(Brighten):
        def __call__(self, **data):
            return super().__call__(**super().__call__(**data))

    assert (A.Compose([A.NoOp(), Twice(1, p=1)])(image=0 * IMAGE)["image"] == 2).all()


def test_a_later_step_of_ours_keeps_its_own_fill_for_maps():
    pipe = ow.Pipeline([*ow.translate("albumentations", [A.Pad(1, fill_mask=7)]), ow.Pad(1)])
    assert pipe(ow.Sample(IMAGE, semantic=mask())).semantic.diagonal()[:3].tolist() == [255, 7, 0]


def test_a_pixel_transform_can_stand_among_our_operators():
    assert np.array_equal(ow.Pipeline([A.InvertImg(p=1)])(ow.Sample(IMAGE)).image, 255 - IMAGE)
    with pytest.raises(ValueError, match="move pixels"):
        ow.Pipeline([A.Rotate()])


def test_replay_does_the_same_without_the_boxes_that_steered_it():
    steps = [A.RandomSizedBBoxSafeCrop(40, 40), A.RandomOrder([A.Rotate(p=1), A.Transpose(p=1)], 2)]
    steps += [A.OneOf([A.GaussNoise(), A.NoOp(p=0)], p=1), Brighten(p=1)]
    for _ in range(4):
        out = A.ReplayCompose(steps, VOC)(image=IMAGE, bboxes=BOXES, names=["cat", "dog"])
        again = A.ReplayCompose.replay(copy.deepcopy(out["replay"]), image=IMAGE)
        assert np.array_equal(again["image"], out["image"])
    crop, _, choice, _ = out["replay"]["transforms"]
    assert len(crop["params"]["crop_coords"]) == 4
    assert [member["applied"] for member in choice["transforms"]] == [True, False]


def test_some_channels_can_be_transformed_alone():
    step = A.SelectiveChannelTransform([A.InvertImg(p=1)], channels=[1])
    assert np.array_equal(A.Compose([step])(image=IMAGE)["image"], IMAGE ^ np.uint8([0, 255, 0]))


def test_floats_go_there_and_back():
    deep = IMAGE.astype(np.uint16) * 257
    out = A.Compose([A.ToFloat(), A.Blur(p=0), A.FromFloat("uint16")])(image=deep)["image"]
    assert out.dtype == np.uint16 and np.array_equal(out, deep)


def test_an_argument_may_be_changed_between_calls():
    blur = A.Solarize(p=1)
    first = blur(image=IMAGE)["image"]
    blur.threshold_range = 0, 0
    assert np.array_equal(blur(image=IMAGE)["image"], 255 - IMAGE) and (first != 255 - IMAGE).any()


def test_mistakes_are_named():
    with pytest.warns(UserWarning, match="'always_apply' are not valid for transform Blur"):
        old = A.Blur(always_apply=True)
    for make, message in [
        (lambda: A.Compose([old], strict=True), "always_apply"),
        (lambda: A.Compose([], strict=True)(image=IMAGE, imag=IMAGE), "imag"),
        (lambda: A.Compose([A.D4()])(image=IMAGE, bboxes=BOXES), "bbox_params"),
        (lambda: A.Compose([], VOC)(image=IMAGE, bboxes=BOXES, names=["a"]), "2 rows"),
        (lambda: A.RandomCrop(500, 5)(image=IMAGE), "pad_if_needed"),
        (lambda: A.RandomResizedCrop(64), "size"),
        (lambda: A.Rotate(p=2), "up to 1"),
        (lambda: A.BboxParams("voc"), "pascal_voc"),
        (lambda: ow.translate("albumentations", [SlideRight()]), "write it as an Operator"),
    ]:
        with pytest.raises(ValueError, match=message):
            make()
    with pytest.raises(AttributeError, match="did you mean 'HorizontalFlip'"):
        _ = A.HorizontalFlipp


def test_a_lambda_and_a_users_class_are_saved_by_name():
    own = A.Lambda(image=lambda image, **params: 255 - image, name="negative")
    file = io.StringIO()
    A.save(A.Compose([own, Brighten(1, p=1)]), file, data_format="yaml")
    loaded = A.load(io.StringIO(file.getvalue()), "yaml", {"negative": own})
    assert np.array_equal(loaded(image=IMAGE)["image"], np.minimum(255 - IMAGE, 254) + 1)
    assert np.array_equal(
        ow.translate(loaded)(ow.Sample(IMAGE)).image, loaded(image=IMAGE)["image"]
    )
    with pytest.raises(ow.DataError, match="nonserializable"):
        A.load(io.StringIO(file.getvalue()))


def test_a_file_as_people_type_it_and_one_that_names_other_code(tmp_path):
    saved = A.to_dict(A.Compose([A.GaussNoise((1e-5, 0.1), per_channel=False)]))
    text = json.dumps(saved, indent="\t").replace("false", '"False"').replace("\n", "\r\n")
    (tmp_path / "a.JSON").write_text(text, "utf-16")
    assert ow.load_config(tmp_path / "a.JSON").pipeline == ow.translate("albumentations", saved)
    (tmp_path / "b.json").write_text(text.replace("GaussNoise", "os.system"))
    with pytest.raises(ow.DataError, match=r"b\.json: no transform is named 'os\.system'"):
        ow.load_config(tmp_path / "b.json")


@pytest.mark.parametrize("each", [True, False])
def test_a_translated_pipeline_filters_as_the_compose_does(each):
    params = A.BboxParams("coco", min_visibility=0.5, min_area=30, check_each_transform=each)
    compose = A.Compose([A.Crop(0, 0, 57, 96), A.Crop(0, 0, 57, 44), A.Resize(22, 57)], params)
    boxes = [[40, 30, 25, 20], [5, 5, 7, 7], [10, 10, 20, 20]]
    kept = len(compose(image=IMAGE, bboxes=boxes)["bboxes"])
    data = [ow.Sample(IMAGE, boxes=boxes, box_format="xywh")] * 2
    (batch,) = ow.Loader(data, ow.translate(compose), batch_size=2, workers=0)
    assert list(batch.counts) == [kept] * 2 == [2 if each else 1] * 2
    assert "visible_when_checked" not in ow.translate(compose)(data[0])


@pytest.mark.slow
def test_it_needs_neither_albumentations_nor_opencv():
    program = """if True:
        import sys, numpy
        sys.modules.update(albumentations=None, cv2=None, scipy=None)
        from onewarp.dialects import albumentations as A
        from onewarp.dialects.albumentations.pytorch import ToTensorV2
        A.Compose([A.Rotate(p=1), A.CLAHE(p=1)])(image=numpy.zeros((40, 40, 3), "u1"))
        for make in lambda: A.Superpixels(), lambda: A.Erasing(fill="inpaint_ns"):
            try: make()
            except ImportError as error: print(error)
    """
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout.count("pip install albumentations") == 2, run.stderr


def test_labels_that_nothing_moves_come_back_as_they_were():
    masks = np.stack([mask() == value for value in range(3)])
    boxes = np.array([[1.1, 2.2, 30.3, 40.4], [5, 5, 7, 7]])
    for each in (True, False):
        params = A.BboxParams("pascal_voc", min_area=10, check_each_transform=each)
        result = A.Compose([A.InvertImg(p=1)], params)(image=IMAGE, masks=masks, bboxes=boxes)
        assert result["masks"] is masks
        np.testing.assert_allclose(result["bboxes"], boxes[:1], rtol=1e-6)
    result = A.Compose([A.InvertImg(p=1), A.VerticalFlip(p=1)])(image=IMAGE, masks=masks)
    assert (result["image"] == 255 - IMAGE[::-1]).all()
    assert result["masks"].dtype == bool
    assert (result["masks"] == masks[:, ::-1]).all()
