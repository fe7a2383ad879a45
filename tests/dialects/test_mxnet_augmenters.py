import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenery import blank, blob_sample, centroid, noise

import onewarp as ow
from onewarp.dialects import mxnet as mx

TABLE = np.float32([[3, 0.1, 0.25, 0.4, 0.75, 7], [1, 0.5, 0.0, 1.0, 0.5, 8]])
RECORDED = {
    "resize": 360, "rand_crop": 1, "rand_pad": 1, "rand_gray": 0.1, "rand_mirror": True,
    "mean": True, "std": True, "brightness": 0.125, "contrast": 0.125, "saturation": 0.125,
    "pca_noise": 0.05, "hue": 0.1, "inter_method": 10, "min_object_covered": [0.3, 0.5, 0.9],
    "area_range": (0.3, 3.0),
}  # fmt: skip


def scene():
    return ow.Sample(noise(), boxes=TABLE[:, 1:5], normalized=True, labels=[3, 1])


def test_dumps_are_mxnets_own_and_load_back(shared):
    path = shared / "configs/mxnet/create_det_augmenter.dumps.json"
    augmenters = mx.CreateDetAugmenter((3, 300, 400), **RECORDED)
    assert [augmenter.dumps() for augmenter in augmenters] == json.loads(path.read_text())
    with pytest.warns(UserWarning, match="skip_prob"):
        assert ow.load_config(path).pipeline == ow.Pipeline(augmenters)


@pytest.mark.filterwarnings("ignore")
def test_the_shipped_dump_delivers_batches(shared):
    path = shared / "configs/mxnet/create_det_augmenter.dumps.json"
    data = ow.read_dataset(shared / "data/recordio/train.rec")
    *_, last = ow.load_config(path).loader(data, native=True, batch_size=4, workers=0)
    assert (last.data[0].shape, last.label[0].shape, last.pad) == ((4, 3, 300, 400), (4, 19, 6), 1)
    evaluation = ow.load_config(path, split="eval")
    one, other = (
        next(iter(evaluation.loader(data, native=True, seed=n, workers=0))) for n in (0, 1)
    )
    np.testing.assert_array_equal(one.data[0], other.data[0])
    np.testing.assert_allclose(
        one.label[0][0, 0], [39, 0.340031, 0.563326, 0.400953, 0.698571, 0], atol=1e-5
    )


def test_a_whole_list_saves_and_pickles(tmp_path):
    pipe = ow.translate("mxnet", [{"CreateDetAugmenter": {"data_shape": [3, 30, 40], **RECORDED}}])
    pipe.save(tmp_path / "pipe.yaml")
    for copy in ow.load_config(tmp_path / "pipe.yaml").pipeline, pickle.loads(pickle.dumps(pipe)):
        assert copy == pipe and len(copy.ops) == 11
        np.testing.assert_array_equal(copy(scene(), seed=2).image, pipe(scene(), seed=2).image)


def test_defaults_as_they_are_dumped():
    def arguments(augmenter):
        return [*json.loads(augmenter.dumps())[1].values()]

    assert arguments(mx.DetRandomCropAug()) == [0.1, [0.75, 1.33], [0.05, 1], 0.3, 50]
    assert arguments(mx.DetRandomPadAug(2)) == [[2, 2], [1, 3], 50, [128] * 3]
    crop, pad, resize, cast = mx.CreateDetAugmenter(
        [3, 5, 6], rand_crop=0.25, rand_pad=1, mean=False
    )
    assert arguments(crop.aug_list[0])[2] == [0.05, 3] and crop.skip_prob == 0.75
    assert arguments(pad.aug_list[0]) == [[0.75, 1.33], [1, 3], 50, [127] * 3]
    assert (arguments(resize.augmenter), arguments(cast.augmenter)) == ([[6, 5], 2], ["float32"])


def test_a_flat_pair_is_a_range_and_the_pad_takes_the_widest():
    assert len(mx.CreateMultiRandCropAugmenter(aspect_ratio_range=[0.5, 2.0]).aug_list) == 1
    lists = {
        "aspect_ratio_range": [(0.5, 1), (1, 2)],
        "area_range": [(0.1, 2), (0.1, 4)],
        "max_attempts": [5, 9],
    }
    crops, pad, *_ = mx.CreateDetAugmenter((3, 8, 8), rand_crop=1, rand_pad=1, **lists)
    assert [crop.max_attempts for crop in crops.aug_list] == [5, 9]
    assert pad.aug_list == (mx.DetRandomPadAug((0.5, 2), (1, 4), 9, (127,) * 3),)
    with pytest.raises(ValueError, match="differ in length"):
        mx.CreateMultiRandCropAugmenter([0.1, 0.2, 0.3], max_attempts=[1, 2])


@pytest.mark.parametrize(
    "kind, arguments",
    [
        (mx.DetRandomPadAug, {"area_range": (0.3, 1.0)}),
        (mx.DetRandomPadAug, {"aspect_ratio_range": (2, 1)}),
        (mx.DetRandomCropAug, {"area_range": 0}),
        (mx.DetRandomCropAug, {"aspect_ratio_range": (0, 1)}),
    ],
)
def test_an_impossible_range_warns_and_does_nothing(kind, arguments):
    with pytest.warns(UserWarning, match="will do nothing"):
        assert kind(**arguments)(scene()).size == (80, 100)


@given(st.floats(0, 0.9), st.floats(0, 0.9), st.integers(0, 999))
def test_a_crop_keeps_only_what_it_covers_enough(covered, eject, seed):
    result = mx.DetRandomCropAug(covered, min_eject_coverage=eject)(scene(), seed=seed)
    assert len(result.boxes) and result.visible.min() > max(covered, eject) - 1e-5


def test_full_coverage_never_crops():
    assert {mx.DetRandomCropAug(1)(scene(), seed=seed).size for seed in range(50)} == {(80, 100)}


def test_every_label_follows_its_pixels():
    augmenters = mx.CreateDetAugmenter(
        (3, 150, 200), 100, 1, 1, 0, True, min_object_covered=0.999, pad_val=0
    )
    for seed in range(20):
        result = ow.Pipeline(augmenters)(blob_sample(), seed=seed)
        for weights in result.image[..., 0], result.masks[0]:
            np.testing.assert_allclose(centroid(weights), result.keypoints[0, 0, :2], atol=0.35)


def test_a_pad_value_fills_all_channels_and_saturates_on_uint8():
    def corner(value):
        pipe = ow.Pipeline([mx.DetRandomPadAug(1.25, 9, pad_val=value), mx.CastAug()])
        return pipe(scene()).image[0, 0].tolist()

    assert corner(9) == [9, 9, 9] and corner((300, 1.6, -4)) == [255, 2, 0]


def test_colour_is_never_clipped_but_a_uint8_resize_is():
    jittered = [mx.BrightnessJitterAug(3)(scene(), seed=seed).image for seed in range(20)]
    assert np.min(jittered) < 0 and np.max(jittered) > 255
    resized = ow.Pipeline(mx.CreateDetAugmenter((3, 200, 200)))(scene()).image
    assert (resized.min(), resized.max()) == (0, 255)


@pytest.mark.parametrize(
    "size, interp", [((150, 120), 2), ((30, 20), 3), ((150, 20), 1), ((100, 120), 1)]
)
def test_filter_9_depends_on_the_sizes(size, interp):
    np.testing.assert_array_equal(*(mx.ForceResizeAug(size, n)(noise()) for n in (9, interp)))


def test_filter_10_draws_among_five():
    assert (
        len({mx.ResizeAug(50, 10)(scene(), seed=seed).image.tobytes() for seed in range(40)}) == 5
    )


def test_augmenters_take_an_image_and_its_table():
    table = TABLE.copy()
    image, flipped = mx.DetHorizontalFlipAug(1)(noise(), table)
    np.testing.assert_array_equal(image, noise()[:, ::-1])
    np.testing.assert_allclose(
        flipped, [[3, 0.6, 0.25, 0.9, 0.75, 7], [1, 0, 0, 0.5, 0.5, 8]], atol=1e-6
    )
    np.testing.assert_array_equal(table, TABLE)


class TopHalf(mx.DetAugmenter):
    def __init__(self, p):
        super().__init__(p=p)
        self.p = p

    def __call__(self, src, label):
        return src[: len(src) // 2], (label * [1, 1, 2, 1, 2]).clip(None, [9, 1, 1, 1, 1])


def test_a_users_own_augmenter_runs_on_arrays():
    select = mx.DetRandomSelectAug(TopHalf(1))
    assert select.dumps() == ["detrandomselectaug", ['["tophalf", {"p": 1}]']]
    assert select(scene()).boxes.tolist() == [[10, 20, 40, 40], [50, 0, 100, 40]]
    with pytest.raises(ow.TargetError, match="would leave `keypoints` behind"):
        select(blob_sample())


def test_a_users_subclass_of_a_built_in_augmenter_runs_its_own_call():
    class DarkFlip(mx.DetHorizontalFlipAug):
        def __call__(self, src, label):
            return super().__call__(src // 2, label)

    result = ow.translate("mxnet", [DarkFlip(1)])(scene())
    np.testing.assert_array_equal(result.image, noise()[:, ::-1] // 2)


def test_members_are_checked():
    assert mx.DetRandomSelectAug([])(scene()).size == (80, 100)
    assert mx.DetRandomSelectAug([ow.Resize(9)])(scene()).size == (9, 9)
    with pytest.raises(TypeError, match="image augmenter"):
        mx.DetBorrowAug(mx.DetHorizontalFlipAug(1))
    with pytest.raises(ValueError, match="detection augmenters"):
        mx.DetRandomSelectAug([mx.CastAug()])
    with pytest.raises(ValueError, match="interp"):
        mx.ResizeAug(9, 5)
    with pytest.raises(ValueError, match=r"step 1 \(DetBorrowAug\).*did you mean 'size'"):
        ow.translate("mxnet", [{"DetBorrowAug": {"augmenter": {"ResizeAug": {"sise": 9}}}}])


@pytest.mark.parametrize(
    "text, message",
    [
        ('[["detborrowaug", ["resizaug", {}]]]', "step 1.*did you mean 'resizeaug'"),
        ('[["castaug", {}], ["castaug", {"kind": 1}]]', "step 2 .CastAug.*no argument 'kind'"),
        ('[["castaug", {}]', "not JSON"),
        ('["detborrowaug", ' * 40 + '["castaug", {}]' + "]" * 40, "limit of 32 levels"),
        ("[" * 10**5 + '"castaug"', "limit of 32 levels"),
    ],
    ids=range(5),
)
def test_a_bad_dump_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "list.json").write_text(text)
    with pytest.raises(ow.DataError, match=f"list.json.*{message}"):
        ow.load_config(tmp_path / "list.json")


def test_one_dump_is_a_config_too(tmp_path):
    (tmp_path / "one.json").write_text(json.dumps(mx.ResizeAug(40).dumps()), "utf-16")
    assert ow.load_config(tmp_path / "one.json").pipeline(ow.Sample(blank())).size == (40, 50)


NAMES = st.sampled_from(
    ["detborrowaug", "colorjitteraug", "randomorderaug", "castaug", "resizeaug"]
)
LEAVES = st.sampled_from(
    [{}, {"size": 9}, {"type": "x"}, {"brightness": "a"}, {"ts": 1}, 1, None, "aug"]
)


@given(
    st.recursive(
        LEAVES,
        lambda inner: st.tuples(NAMES, inner | st.lists(inner, max_size=2)) | inner.map(json.dumps),
        max_leaves=5,
    )
)
def test_any_dump_loads_or_is_a_value_error(dump):
    try:
        pipe = mx.loads(json.dumps([dump]))
    except ValueError as error:
        assert "step 1" in str(error)
    else:
        assert mx.loads([op.dumps() for op in pipe]) == pipe


def test_every_augmenter_is_exported_and_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/mxnet.md").read_text()
    assert len(mx.STEPS) == 19 and mx.STEPS.keys() <= set(mx.__all__)
    assert [name for name in mx.STEPS if f"`{name}`" not in page] == []


def test_normalising_takes_true_and_false_as_the_builder_does():
    expected = noise() - np.float32([123.68, 116.28, 103.53])
    assert np.allclose(mx.ColorNormalizeAug(True, False)(noise()), expected, atol=1e-3)


class Halve(mx.Augmenter):
    def __call__(self, src):
        return src[::2, ::2]


def test_a_users_image_augmenter_is_borrowed_and_every_label_follows_its_resize():
    class DarkCast(mx.CastAug):
        def __call__(self, src):
            return super().__call__(src) / 2

    borrowed = mx.DetBorrowAug(mx.RandomOrderAug([Halve(), DarkCast()]))
    result = borrowed(blob_sample())
    np.testing.assert_array_equal(result.image, blob_sample().image[::2, ::2] / 2)
    np.testing.assert_allclose(
        result.keypoints[0, 0, :2], blob_sample().keypoints[0, 0, :2] / 2, 0.01
    )
    assert mx.DetBorrowAug(Halve(by=2)).dumps() == ["detborrowaug", '["halve", {"by": 2}]']


def test_a_plain_function_is_a_step_whose_draws_follow_the_seed():
    def shifted(src, label):
        label[:, 0] += random.randrange(1000) + np.random.randint(1000)
        return src, label

    pipe, state = (
        ow.translate("mxnet", [mx.DetRandomSelectAug([shifted]), shifted]),
        random.getstate(),
    )
    first, again, other = (pipe(scene(), seed).labels.tolist() for seed in (1, 1, 2))
    assert first == again != other and random.getstate() == state


def test_an_argument_can_be_set_later_and_is_checked():
    flip, normalize = mx.DetHorizontalFlipAug(0), mx.ColorNormalizeAug(mean=1)
    flip.p, normalize.mean = 1, 10
    np.testing.assert_array_equal(flip(scene()).image, noise()[:, ::-1])
    np.testing.assert_array_equal(normalize(noise()), noise() - 10.0)
    with pytest.raises(ValueError, match="p=2"):
        flip.p = 2
    assert flip.p == 1


def test_mxnets_own_augmenters_run_among_ours():
    theirs = pytest.importorskip("mxnet").image
    steps = [theirs.DetHorizontalFlipAug(1), mx.DetBorrowAug(theirs.CastAug())]
    result = ow.translate("mxnet", steps)(scene())
    np.testing.assert_array_equal(result.image, noise()[:, ::-1])
    assert result.image.dtype == np.float32
    np.testing.assert_allclose(result.boxes, mx.DetHorizontalFlipAug(1)(scene()).boxes, atol=1e-4)
