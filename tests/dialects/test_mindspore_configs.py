"""Pipelines as `mindspore.dataset.serialize` writes them."""

import json

import numpy as np
import pytest
from dialect_checks import assert_same, saved_and_read
from hypothesis import given
from hypothesis import strategies as st
from scenery import blank, noise

import onewarp as ow

SAMPLES = [ow.Sample(noise(), boxes=[[10, 20, 40, 60]] * n, labels=[1] * n) for n in (1, 2, 1)]


def mapped(columns, *operations, **rest):
    named = [{"tensor_op_name": name, "tensor_op_params": values} for name, values in operations]
    return {"op_type": "Map", "input_columns": columns, "operations": named, **rest}


@pytest.fixture
def load(tmp_path):
    def load(*stages, source=()):
        document = {"op_type": "CocoDataset", "annotation_file": "gone.json", "children": []}
        document.update(source)
        for stage in stages:
            document = {**stage, "children": [document]}
        (tmp_path / "pipe.json").write_text(json.dumps(document))
        return ow.load_config(tmp_path / "pipe.json")

    return load


@pytest.mark.parametrize(
    ("name", "shape", "batches"),
    [
        ("detection_train", (3, 320, 320), 62),
        ("policy_train", (8, 3, 224, 224), 15),
        ("evaluation", (4, 3, 224, 224), 16),
    ],
)
@pytest.mark.parametrize("split", ["train", "eval"])
def test_shipped_configs_deliver_batches_and_can_be_saved(
    shared, tmp_path, name, shape, batches, split
):
    config = ow.load_config(shared / f"configs/mindspore/{name}.json", split=split, root=shared)
    loader, data = config.loader(native=True, workers=0), config.dataset()
    item = next(iter(loader))
    assert item["image"].shape == shape and item["image"].dtype == np.float32
    assert len(loader) == batches and (len(item) == 1) == (name != "detection_train")
    copy = saved_and_read(config.pipeline, tmp_path)
    for seed in range(6):
        assert_same(config.pipeline(data[seed], seed), copy(data[seed], seed))


def test_coco_columns_keep_the_file_s_ids(shared):
    config = ow.load_config(shared / "configs/mindspore/detection_train.json", root=shared)
    item, batch = (next(iter(config.loader(native=native, workers=0))) for native in (True, False))
    ids = np.take(config.dataset().category_ids, batch.labels[0])
    assert item["category_id"][:, 0].tolist() == ids.tolist()
    assert item["iscrowd"].shape == item["category_id"].shape and item["iscrowd"].dtype == np.uint32
    np.testing.assert_allclose(
        item["bbox"][:, :2] + item["bbox"][:, 2:], batch.boxes[0][:, 2:], 1e-6
    )


def test_the_file_has_its_own_numbers_and_order(load):
    crop = "Crop", {"coordinates": [20, 8], "size": [30, 40], "device_target": "CPU"}
    nearest = {"tensor_op_name": "Resize", "tensor_op_params": {"size": [60], "interpolation": 1}}
    config = load(mapped(["image"], crop, ("RandomApply", {"prob": 1, "transforms": [nearest]})))
    expected = noise()[8:38, 20:60].repeat(2, 0).repeat(2, 1)
    np.testing.assert_array_equal(config.pipeline(SAMPLES[0]).image, expected)


def test_maps_on_labels_leave_the_image_alone(load):
    config = load(
        mapped(["image"], ("Invert", None), output_columns=["x"]),
        mapped(
            ["category_id"], ("OneHot", {"num_classes": 3}), ("TypeCast", {"data_type": "int32"})
        ),
        mapped(["x", "bbox"], ("RandomHorizontalFlipWithBBox", {"prob": 1})),
        {"op_type": "Project", "columns": ["x", "bbox", "category_id"]},
        {"op_type": "Batch", "batch_size": 2, "drop_remainder": True},
    )
    (batch,) = config.loader(SAMPLES, native=True, workers=0)
    assert list(batch) == ["x", "bbox", "category_id"]
    np.testing.assert_array_equal(batch["x"][0], 255 - noise()[:, ::-1], strict=True)
    assert batch["bbox"][0].tolist() == [[60, 20, 30, 40], [0, 0, 0, 0]]
    assert batch["category_id"].dtype == np.int32
    assert batch["category_id"].tolist() == [[[0, 1, 0], [0, 0, 0]], [[0, 1, 0], [0, 1, 0]]]


def test_numbers_may_be_text_or_have_a_point(load):
    plain = load(mapped(["image"], ("Pad", {"padding": [1, 2], "padding_mode": 2})))
    odd = load(mapped(["image"], ("Pad", {"padding": ["1", 2.0], "padding_mode": "2"})))
    assert odd.pipeline == plain.pipeline


def test_only_a_shuffle_or_a_random_sampler_shuffles(load):
    assert not load().options["shuffle"]
    assert load({"op_type": "Shuffle", "buffer_size": 4}).options["shuffle"]


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (
            {"op_type": "Map", "operations": [{"python_module": "a.b", "tensor_op_name": "mine"}]},
            "mine is a Python function",
        ),
        (
            mapped(["image"], ("Invert", None), ("Equalise", None)),
            r"step 2 \(Equalise\).*'Equalize'",
        ),
        (mapped(["image"], ("CutOut", {"lenght": 3})), "did you mean 'length'"),
        (mapped(["bbox"], ("Invert", None)), "column 'bbox'"),
        ({"op_type": "Filter"}, "no stage 'Filter'"),
        ({"op_type": "Map"}, "lacks 'operations'"),
        ({"op_type": "Repeat", "count": 10**9}, "limit"),
        ({"op_type": "Shuffle"}, r"gone\.json.*root="),
    ],
)
def test_mistakes_name_the_file(load, stage, message):
    with pytest.raises(ow.DataError, match=rf"pipe\.json.*{message}"):
        load(stage).dataset()


def test_deep_nesting_is_refused(load, tmp_path):
    with pytest.raises(ow.DataError, match="limit"):
        load(*[{"op_type": "Shuffle"}] * 100)
    (tmp_path / "deep.json").write_text('{"op_type": ' + "[" * 10**5)
    with pytest.raises(ow.DataError, match="limit"):
        ow.load_config(tmp_path / "deep.json")


KEYS = "op_type operations input_columns count columns batch_size tensor_op_name tensor_op_params"
WORDS = st.sampled_from(["Map", "Batch", "Repeat", "Project", "image", "bbox", "TypeCast", "Pad"])
VALUES = st.recursive(
    st.none() | st.integers(-2, 9) | st.floats() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@given(WORDS, st.dictionaries(st.sampled_from(KEYS.split()[1:]), VALUES))
def test_any_document_loads_or_is_refused_by_name(load, kind, rest):
    try:
        assert load({"op_type": kind, **rest}).system == "mindspore"
    except ow.DataError as error:
        assert "pipe.json" in str(error)


# Image n is a flat grey of level 50 n, of class n, with one box at x = n.
GREYS = [
    ow.Sample(blank(value=50 * n), image_labels=[n], boxes=[[n, 0, 9, 9]], labels=[n])
    for n in range(5)
]
FOLDERS = {"op_type": "ImageFolderDataset"}


def batched(size):
    return {"op_type": "Batch", "batch_size": size}


def counted(kind, count):
    return {"op_type": kind, "count": count}


def lefts(loader):
    return [int(x) for item in loader for x in item["bbox"][..., 0, 0].ravel()]


@pytest.mark.parametrize(
    "step", [("MixUpBatch", {"alpha": 1}), ("CutMixBatch", {"image_batch_format": 0})]
)
def test_the_batch_steps_mix_the_label_as_they_mix_the_pixels(load, step):
    config = load(
        mapped(["label"], ("OneHot", {"num_classes": 5})),
        batched(5),
        mapped(["image", "label"], step, output_columns=["x", "y"]),
        source=FOLDERS,
    )
    (batch,) = config.loader(GREYS, native=True, workers=0)
    assert list(batch) == ["x", "y"] and batch["y"].dtype == np.float32
    assert (batch["y"].max(1) < 1).any()
    shown = batch["x"].mean((1, 2, 3))
    np.testing.assert_allclose(batch["y"] @ (50 * np.arange(5)), shown, atol=0.6)


def test_mixed_objects_have_their_share_in_their_one_hot_rows(load):
    one_hot = mapped(["category_id"], ("OneHot", {"num_classes": 5}))
    config = load(one_hot, batched(5), mapped(["image", "category_id"], ("MixUpBatch", {})))
    (batch,) = config.loader(GREYS, native=True, workers=0)
    shares = batch["category_id"].sum(1)
    np.testing.assert_allclose(shares @ (50 * np.arange(5)), batch["image"][:, 0, 0, 0], atol=0.6)


def test_a_label_that_is_not_mixed_keeps_its_type(load):
    (plain,) = load(batched(5), source=FOLDERS).loader(GREYS, native=True, workers=0)
    np.testing.assert_array_equal(plain["label"], np.arange(5, dtype=np.int32), strict=True)
    one_hot = mapped(["label"], ("OneHot", {"num_classes": 5}))
    (hot,) = load(one_hot, batched(5), source=FOLDERS).loader(GREYS, native=True, workers=0)
    np.testing.assert_array_equal(hot["label"], np.eye(5, dtype=np.int32), strict=True)


def test_a_column_is_the_samples_own_or_an_error(load):
    config = load(mapped(["age"], ("TypeCast", {"data_type": "float32"})))
    (item,) = config.loader([GREYS[0].replace(age=[3])], native=True, workers=0)
    np.testing.assert_array_equal(item["age"], np.float32([3]), strict=True)
    with pytest.raises(ow.TargetError, match="column 'age'"):
        list(config.loader(GREYS, native=True, workers=0))


def test_rename_pad_end_and_to_tensor(load):
    tensor = {"data": [-1], "shape": [], "type": "int64"}
    config = load(
        {"op_type": "Rename", "input_columns": ["image", "bbox"], "output_columns": ["x", "b"]},
        mapped(["x"], ("ToTensor", {"output_type": "float32"})),
        mapped(["b"], ("PadEnd", {"pad_shape": [3, -1], "pad_value": tensor})),
        mapped(["iscrowd"], ("PadEnd", {"pad_shape": [1, 1]}), column_order=["iscrowd", "b", "x"]),
    )
    (item,) = config.loader(SAMPLES[1:2], native=True, workers=0)
    assert list(item) == ["iscrowd", "b", "x"] and item["iscrowd"].shape == (1, 1)
    assert item["b"].tolist() == [[10, 20, 30, 40]] * 2 + [[-1] * 4]
    np.testing.assert_allclose(item["x"], noise().transpose(2, 0, 1) / 255, 1e-6)


@pytest.fixture
def coco(tmp_path):
    samples = [sample.replace(image_labels=None) for sample in GREYS]
    ow.write_dataset(samples, tmp_path / "coco", "coco", classes=list("abcde"))
    (labels,) = (tmp_path / "coco").rglob("*.json")
    images = next((tmp_path / "coco").rglob("*.[jp][pn]g")).parent
    return {"annotation_file": str(labels), "dataset_dir": str(images)}


@pytest.mark.parametrize(
    ("stages", "expected"),
    [
        ([counted("Skip", 1), counted("Take", 3)], [1, 2, 3]),
        ([counted("Take", -1)], [0, 1, 2, 3, 4]),
        ([counted("Take", 2), counted("Repeat", 2)], [0, 1, 0, 1]),
        ([counted("Repeat", -1), counted("Take", 7)], [0, 1, 2, 3, 4, 0, 1]),
        ([batched(2), counted("Skip", 1), counted("Take", 1)], [2, 3]),
    ],
)
def test_take_and_skip_act_once_on_any_data(load, coco, stages, expected):
    config = load(*stages, source=coco)
    for data in None, GREYS, config.dataset():
        assert lefts(config.loader(data, native=True, workers=0)) == expected


def test_shards_share_the_samples_out(load, coco):
    def shard(number, **rest):
        sampler = {"sampler_name": "DistributedSampler", "num_shards": 2, "shard_id": number}
        return load(source={**coco, "sampler": sampler | rest}).loader(native=True, workers=0)

    assert [lefts(shard(n)) for n in (0, 1)] == [[0, 2, 4], [1, 3, 0]]
    shuffled = [lefts(shard(n, shuffle_mode=2, num_samples=2)) for n in (0, 1)]
    assert len({*shuffled[0], *shuffled[1]}) == 4


def test_samplers_nest_and_what_they_cannot_do_is_said(load, coco):
    subset = {"sampler_name": "SubsetSampler", "indices": [4, 1, 3]}
    sampler = {"sampler_name": "SequentialSampler", "start_index": 1, "child_sampler": [subset]}
    assert lefts(load(source={**coco, "sampler": sampler}).loader(native=True, workers=0)) == [1, 3]
    with pytest.warns(UserWarning, match="replacement"):
        load(source={"sampler": {"sampler_name": "RandomSampler", "replacement": True}})
    with pytest.raises(ow.DataError, match="has a PKSampler"):
        load(source={**coco, "sampler": {"sampler_name": "PKSampler"}}).dataset()


def test_no_override_or_column_is_passed_over_in_silence(load):
    with pytest.warns(UserWarning, match="layout= does nothing"):
        load().loader(SAMPLES, native=True, layout="CHW")
    with pytest.raises(ow.TargetError, match="column 'keypoints'"):
        list(load(source={"task": "Keypoint"}).loader(SAMPLES, native=True, workers=0))
