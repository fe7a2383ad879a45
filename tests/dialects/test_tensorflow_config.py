import io
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import blank, noise

import onewarp as ow
from onewarp.datasets.formats.tfrecord_files import example_class, framed
from onewarp.dialects import steps
from onewarp.dialects.tensorflow import as_tf_dataset

pytest.importorskip("google.protobuf")

LABEL_MAP = """
item { id: 1 name: 'animal' }
item { id: 2 name: 'dog' ancestor_ids: 1 }
item { id: 5 name: 'kite' }
"""
MODEL = """model {{ {architecture} {{
  num_classes: 5 image_resizer {{ {resizer} }} feature_extractor {{ {extractor} }}
}} }}"""
READER = "label_map_path: 'map.pbtxt' tf_record_input_reader { input_path: 'a.record' }"
BOXES = [[0.1, 0.25, 0.4, 0.75], [0.5, 0.0, 1.0, 0.5], [0.1, 0.25, 0.4, 0.75]]


def png(image):
    file = io.BytesIO()
    Image.fromarray(image).save(file, "PNG")
    return file.getvalue()


def write_records(path, count=4, **more):
    corners = dict(zip(("xmin", "ymin", "xmax", "ymax"), zip(*BOXES, strict=True), strict=True))
    fields = {
        "encoded": [png(blank(value=255))],
        "object/class/label": [5, 1, 2],
        "object/keypoint/x": [0.2, 0.3] * 3,
        "object/keypoint/y": [0.5] * 6,
        "object/keypoint/visibility": [2, 0] * 3,
        "object/mask": [png(blank(value=1)[..., 0])] * 3,
        **{f"object/bbox/{name}": values for name, values in corners.items()},
        **more,
    }
    with open(path, "wb") as file:
        for number in range(count):
            example = example_class()()
            for key, values in {**fields, "source_id": [b"%d" % number]}.items():
                kind = {bytes: "bytes", int: "ints", float: "floats"}[type(values[0])]
                feature = example.features.entries.add(key=f"image/{key}").feature
                getattr(feature, kind).value.extend(values)
            file.write(framed(example.SerializeToString()))


@pytest.fixture
def load(tmp_path):
    (tmp_path / "map.pbtxt").write_text(LABEL_MAP)
    write_records(tmp_path / "a.record")

    def load(*options, train="batch_size: 2", reader="", split="train", rest="", **model):
        usual = {"resizer": "identity_resizer {}", "extractor": "type: 'ssd_mobilenet_v2'"}
        written = "".join(f"data_augmentation_options {{ {option} }}\n" for option in options)
        (tmp_path / "pipeline.config").write_text(
            f"{MODEL.format(**{'architecture': 'ssd', **usual, **model})}\n"
            f"train_config {{ {train}\n{written} }}\n"
            f"train_input_reader {{ {READER} {reader} }}\neval_input_reader {{ {READER} }}\n{rest}"
        )
        return ow.load_config(tmp_path / "pipeline.config", split=split)

    return load


def first(config, data=None, **options):
    return next(iter(config.loader(data, workers=0, **options)))


def translated(name, **arguments):
    return ow.translate("tensorflow", [{name: arguments}]).ops[1]


def shipped(shared):
    paths = sorted((shared / "configs/tensorflow").glob("*.config"))
    assert len(paths) >= 12
    return paths


@pytest.mark.filterwarnings("ignore::onewarp.DataWarning")
@pytest.mark.parametrize("split", ["train", "eval"])
def test_every_shipped_config_delivers_batches_and_survives_saving(shared, tmp_path, split):
    for path in shipped(shared):
        pets = "pets" in path.name
        records = shared / "data/tfrecord" / ("pets_examples.record" if pets else "coco.record-*")
        names = path.with_name("pet_label_map.pbtxt" if pets else "mscoco_label_map.pbtxt")
        text = re.sub(r'(input_path: ")[^"]*', rf"\g<1>{records}", path.read_text())
        (tmp_path / path.name).write_text(
            re.sub(r'(label_map_path: ")[^"]*', rf"\g<1>{names}", text)
        )
        config = ow.load_config(tmp_path / path.name, split=split)
        assert config.pipeline == ow.load_config(path, split=split).pipeline

        features, labels = first(config, native=True, batch_size=2)
        batch = first(config, batch_size=2)
        np.testing.assert_array_equal(np.moveaxis(features["image"], -1, 1), batch.images)
        assert labels["num_groundtruth_boxes"].tolist() == batch.counts.tolist()
        assert labels["groundtruth_boxes"].shape == (2, 100, 4)
        assert 0 <= labels["groundtruth_boxes"].min() <= labels["groundtruth_boxes"].max() <= 1.001
        assert ("groundtruth_keypoints" in labels) == ("kpts" in path.name)
        assert ("groundtruth_instance_masks" in labels) == bool(re.search("mask|mac", path.name))

        config.pipeline.save(tmp_path / "saved.yaml", overwrite=True)
        saved, sample = ow.load_config(tmp_path / "saved.yaml").pipeline, config.dataset()[1]
        for field in "image", "boxes":
            results = (getattr(pipe(sample, seed=3), field) for pipe in (saved, config.pipeline))
            np.testing.assert_array_equal(*results)


def test_the_placeholder_stands_for_the_root(shared, tmp_path):
    path = shared / "configs/tensorflow/ssd_mobilenet_v2_coco.config"
    with pytest.raises(ow.DataError, match=r"no file matches 'PATH_TO_BE_CONFIGURED.*root="):
        ow.load_config(path).dataset()
    root = tmp_path / "run [1]"
    root.mkdir()
    write_records(root / "mscoco_val.record-00000-of-00010")
    (root / "mscoco_label_map.pbtxt").write_text(LABEL_MAP)
    with pytest.warns(ow.DataWarning, match="shards"):
        assert len(ow.load_config(path, split="eval", root=root).dataset()) == 4


def test_native_batches(load):
    config = load(
        resizer="keep_aspect_ratio_resizer { min_dimension: 50 max_dimension: 50 "
        "pad_to_max_dimension: true }",
        reader="max_number_of_boxes: 2 num_keypoints: 2 keypoint_type_weight: [3, 4] "
        "load_instance_masks: true",
        train="batch_size: 2 max_number_of_boxes: 50 retain_original_images: true",
    )
    features, labels = first(config, native=True, shuffle=False)
    assert features["true_image_shape"].tolist() == [[40, 50, 3]] * 2
    assert features["original_image_spatial_shape"].tolist() == [[80, 100]] * 2
    assert features["source_id"].tolist() == ["0", "1"]
    np.testing.assert_allclose(features["image"][0, [0, -1], 0, 0], [1, -1], atol=1e-5)
    assert (
        features["original_image"][0, -1, 0, 0] == 0 < 253 < features["original_image"][0, 0, 0, 0]
    )
    assert labels["num_groundtruth_boxes"].tolist() == [2, 2]
    np.testing.assert_allclose(labels["groundtruth_boxes"][0, 0], [0.2, 0.1, 0.6, 0.4], atol=1e-6)
    assert labels["groundtruth_classes"][0].tolist() == [[0, 0, 0, 0, 1], [1, 0, 0, 0, 0]]
    np.testing.assert_allclose(labels["groundtruth_keypoints"][0, 0], [[0.4, 0.2], [np.nan] * 2])
    assert labels["groundtruth_keypoint_weights"][0, 0].tolist() == [3, 0]
    assert labels["groundtruth_instance_masks"][0].sum((1, 2)).tolist() == [2000, 2000]


def test_identical_boxes_merge_and_a_hierarchy_repeats_objects(load):
    _, labels = first(load(train="batch_size: 1 merge_multiple_label_boxes: true"), native=True)
    assert labels["groundtruth_classes"][0, :3].tolist() == [
        [0, 1, 0, 0, 1],
        [1, 0, 0, 0, 0],
        [0] * 5,
    ]
    sample = load(reader="expand_labels_hierarchy: true load_instance_masks: true").dataset()[3]
    assert sample.labels.tolist() == [4, 0, 1, 0] and len(sample.masks) == 4
    np.testing.assert_array_equal(sample.boxes[2], sample.boxes[3])


def test_scores_context_and_extra_channels(load, tmp_path):
    more = {
        "object/class/multiclass_scores": [0.0, 0.0, 0.0, 0.0, float(np.log(4))] * 3,
        "additional_channels/encoded": [png(blank(value=51)[..., 0])],
        "context_features": [1.0] * 6,
        "context_feature_length": [2],
        "class/label": [5],
        "neg_category_ids": [1, 2],
    }
    write_records(tmp_path / "a.record", **more)
    assert load().dataset()[0].class_scores is load().dataset()[0].extra_channels is None
    config = load(
        "convert_class_logits_to_softmax {}",
        train="batch_size: 1 use_multiclass_scores: true",
        reader="load_multiclass_scores: true num_additional_channels: 1 load_context_features: 1",
    )
    features, labels = first(config, native=True)
    np.testing.assert_allclose(labels["groundtruth_classes"][0, 1], [0.125] * 4 + [0.5], atol=1e-6)
    np.testing.assert_allclose(features["image"][0, 0, 0], [1, 1, 1, -0.6], atol=1e-5)
    assert features["valid_context_size"].tolist() == [3]
    assert labels["groundtruth_image_classes"].tolist() == [[0, 0, 0, 0, 1]]
    assert labels["groundtruth_verified_neg_classes"].tolist() == [[1, 1, 0, 0, 0]]


def test_label_steps_name_classes_by_id_whatever_the_data(load, tmp_path):
    config = load(
        "drop_label_probabilistically { label: 1 }",
        "remap_labels { original_labels: 2 new_label: 5 }",
    )
    for data in config.dataset(), ow.read_dataset(tmp_path / "a.record"):
        assert [data.classes[label] for label in first(config, data).labels[0]] == ["kite"] * 2
        _, labels = first(config, data, native=True)
        assert labels["groundtruth_classes"][0].sum(0).tolist() == [0, 0, 0, 0, 2]


def test_keypoints_that_the_config_does_not_read_do_not_stop_a_flip(load, tmp_path):
    data = ow.read_dataset(tmp_path / "a.record")
    assert first(load("random_horizontal_flip {}"), data).keypoints is None
    with pytest.raises(ow.TargetError, match="keypoint_flip_permutation"):
        first(load("random_horizontal_flip {}", reader="num_keypoints: 2"))


def test_order_and_batch_sizes(load, tmp_path):
    config = load(train="batch_size: 4")
    assert len(first(config, rank=1, world_size=2)) == 2
    with pytest.raises(ow.DataError, match="cannot be shared among 3 ranks"):
        config.loader(rank=0, world_size=3)
    assert len(first(load(train=""))) == 32
    for reader, sizes in {
        "": [3],
        "num_epochs: 1": [3],
        "num_epochs: 1 drop_remainder: f": [3, 1],
    }.items():
        loader = load(train="batch_size: 3", reader=reader).loader(workers=0)
        assert [len(batch) for batch in loader] == sizes
    evaluation = load("random_vertical_flip {}", split="eval", rest="eval_config { batch_size: 3 }")
    assert [len(batch) for batch in evaluation.loader(workers=0)] == [3, 1]
    assert "Flip" not in repr(evaluation.pipeline)
    assert len(load(reader="sample_1_of_n_examples: 3").dataset()) == 2


def test_weights_share_an_epoch_among_paths(load, tmp_path):
    write_records(tmp_path / "b.record", 36)
    reader = "tf_record_input_reader { input_path: 'b.*' } sample_from_datasets_weights: [3, 1]"
    indices = np.concatenate([batch.indices for batch in load(reader=reader).loader(workers=0)])
    assert (indices < 4).mean() == pytest.approx(0.75, abs=0.12)


ROW = "min_object_covered: 0.5 min_area: 0.2 max_area: 0.9"
ASPECT = "min_aspect_ratio: 1 max_aspect_ratio: 2"
COLUMNS = {
    "min_object_covered": [0.5],
    "area_range": [(0.2, 0.9)],
    "overlap_thresh": [0],
    "random_coef": [0],
}


@pytest.mark.parametrize(
    "name, fields, arguments",
    [
        ("normalize_image", "original_maxval: 255", {"original_minval": 0, "original_maxval": 255}),
        ("subtract_channel_mean", "means: [1, 2] means: 3", {"means": [1, 2, 3]}),
        ("random_rotation90", "probability: 0", {"probability": 0}),
        ("random_downscale_to_target_pixels", "", {"max_target_pixels": 800000}),
        ("random_crop_to_aspect_ratio", "clip_boxes: False", {"clip_boxes": False}),
        (
            "random_jitter_boxes",
            "jitter_mode: SHRINK_SYMMETRIC",
            {"jitter_mode": "shrink_symmetric"},
        ),
        ("random_crop_image", "min_area: .04 min_area: 5e-1", {"area_range": (0.5, 1)}),
        ("random_pad_image", "max_image_height: 9 max_image_width: 7", {"max_image_size": (9, 7)}),
        ("random_crop_pad_image", "pad_color: [0.5, 0, 1]", {"pad_color": (0.5, 0, 1)}),
        ("random_resize_method", "target_height: 9.0 target_width: 7", {"target_size": (9, 7)}),
        (
            "resize_image",
            "new_height: 9 new_width: 7 method: NEAREST_NEIGHBOR",
            {"new_height": 9, "new_width": 7, "method": "nearest"},
        ),
        ("ssd_random_crop_pad", "", {}),
        (
            "ssd_random_crop_pad",
            f"operations {{ {ROW} {ASPECT} pad_color_g: 9 }}",
            {**COLUMNS, "aspect_ratio_range": [(1, 2)], "pad_color": [(0, 9, 0)]},
        ),
        ("ssd_random_crop_fixed_aspect_ratio", "aspect_ratio: 2", {"aspect_ratio": 2}),
        ("ssd_random_crop_fixed_aspect_ratio", f"operations {{ {ROW} }}", COLUMNS),
        (
            "ssd_random_crop_pad_fixed_aspect_ratio",
            f"operations {{ {ROW} {ASPECT} }} aspect_ratio: 0 max_padded_size_ratio: [3, 3]",
            {**COLUMNS, "aspect_ratio_range": [(1, 2)], "max_padded_size_ratio": (3, 3)},
        ),
    ],
)
def test_messages_map_to_functions(load, name, fields, arguments):
    assert load(f"{name} {{ {fields} }}").pipeline.ops[1] == translated(name, **arguments)


@pytest.mark.parametrize(
    "resizer, shape",
    {
        "fixed_shape_resizer {}": (300, 300, 3),
        "fixed_shape_resizer < height: 9, resize_method: AREA; convert_to_grayscale: t >": (
            9,
            300,
            1,
        ),
        "keep_aspect_ratio_resizer {}": (600, 750, 3),
        "conditional_shape_resizer { size_threshold: 50 }": (40, 50, 3),
        "conditional_shape_resizer { condition: SMALLER }": (300, 375, 3),
        "pad_to_multiple_resizer { multiple: 32 }": (96, 128, 3),
    }.items(),
)
def test_resizers(load, resizer, shape):
    assert load(resizer=resizer).pipeline(ow.Sample(noise())).image.shape == shape


@pytest.mark.parametrize(
    "architecture, extractor, expected",
    [
        ("faster_rcnn", "type: 'faster_rcnn_inception_resnet_v2'", (-1, -0.6, 1)),
        ("ssd", "type: 'ssd_resnet50_v1_fpn_keras'", (-123.68, -65.779, 151.061)),
        ("ssd", "type: 'ssd_efficientnet-b0_bifpn_keras'", (-2.1179, -1.1429, 2.64)),
        ("center_net", "type: 'mobilenet_v2'", (0, 51, 255)),
        (
            "center_net",
            "bgr_ordering: true channel_means: [5, 1, 0] channel_stds: [5, 5, 5]",
            (50, 10, 0),
        ),
    ],
)
def test_the_models_normalisation(load, architecture, extractor, expected):
    config = load(architecture=architecture, extractor=extractor)
    pixel = config.pipeline(ow.Sample(np.uint8([[[0, 51, 255]]]))).image[0, 0]
    np.testing.assert_allclose(pixel, expected, atol=1e-3)


@pytest.mark.parametrize(
    "options, keywords, message",
    [
        (["rgb_to_gray {}", "ssd_random_crp {}"], {}, "step 2 .*did you mean 'ssd_random_crop'"),
        (["random_crop_image { min_are: 1 }"], {}, "random_crop_image.*did you mean 'min_area'"),
        (["random_crop_to_aspect_ratio { center_crop: true }"], {}, "no field 'center_crop'"),
        (["random_crop_image { min_area: 0 }"], {}, "step 1 .random_crop_image.*area_range"),
        (["rgb_to_gray {} adjust_gamma {}"], {}, "exactly one"),
        (["random_pad_image { min_image_height: 5 }"], {}, "both min_image_height and"),
        (["resize_image {}"], {}, "new_height"),
        ([], {"resizer": "keep_aspect_ratio_resizer { max_dimension: 9 }"}, "below min_dimension"),
        ([], {"extractor": "type: 'mine'"}, "'mine' is not known"),
        ([], {"train": "batchsize: 3"}, "did you mean 'batch_size'"),
        ([], {"reader": "shuffle: maybe"}, "true or false"),
        ([], {"reader": "max_number_of_boxes: 1e9"}, "from 1 to 100,000"),
        ([], {"split": "tain"}, "no split 'tain'"),
    ],
)
def test_mistakes_name_the_file_and_the_step(load, options, keywords, message):
    with pytest.raises(ow.DataError, match=f"pipeline.config.*{message}"):
        load(*options, **keywords)


def test_a_registered_step_can_stand_in_a_config(load, monkeypatch):
    monkeypatch.setitem(steps._registered, "tensorflow", {})
    ow.register("tensorflow", "border", ow.Pad)
    assert first(load("border { border: [1, 2, 3, 4] mirror: false }")).size == (86, 104)


def test_any_fields_load_or_are_refused_clearly(load):
    names = st.sampled_from(
        ["ssd_random_crop", "random_pad_image", "remap_labels", "autoaugment_image"]
    )
    keys = st.sampled_from(
        ["operations", "pad_color", "new_label", "original_labels", "policy_name"]
    )
    values = st.sampled_from(
        ["1", "-2.5", "nan", "inf", "'v1'", "word", "{}", "[1, 2]", "[]", "{ a: 1 }"]
    )

    @given(names, st.lists(st.tuples(keys, values), max_size=3))
    def check(name, fields):
        try:
            config = load(f"{name} {{ {' '.join(f'{key}: {value}' for key, value in fields)} }}")
        except ow.DataError as error:
            assert "pipeline.config" in str(error) and name in str(error)
        else:
            assert len(config.pipeline.ops) == 4

    check()


@pytest.mark.parametrize(
    "field", ["load_context_image_ids: true", "frame_index: 0", "external_input_reader {}"]
)
def test_a_field_that_does_nothing_says_so(load, field):
    with pytest.warns(UserWarning, match=re.match(r"\w+", field)[0]):
        load(reader=field)


def test_a_hierarchy_needs_its_label_map(load):
    with pytest.raises(ow.DataError, match="needs a label_map_path"):
        load(reader="expand_labels_hierarchy: true label_map_path: ''")


def test_force_no_resize_keeps_the_size_in_evaluation(load):
    given = {"resizer": "fixed_shape_resizer { height: 20 width: 30 }"}
    given["rest"] = "eval_config { force_no_resize: true }"
    sample = ow.Sample(blank())
    assert load(**given).pipeline(sample).size == (20, 30)
    assert load(**given, split="eval").pipeline(sample).size == sample.size


def test_only_native_batches_become_a_tf_dataset(load):
    with pytest.raises(ValueError, match="native=True"):
        as_tf_dataset(load().loader())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("resizer", "side"), [("fixed_shape_resizer {}", 300), ("identity_resizer {}", None)]
)
def test_a_tf_dataset_gives_the_loaders_batches_epoch_by_epoch(load, resizer, side):
    pytest.importorskip("tensorflow")
    config = load("ssd_random_crop {}", resizer=resizer, reader="load_instance_masks: true")
    dataset = as_tf_dataset(config.loader(native=True, workers=1))
    assert dataset.element_spec[0]["image"].shape.as_list() == [2, side, side, 3]
    plain = config.loader(native=True, workers=0)
    for ours, theirs in zip([*plain, *plain], dataset.repeat(2), strict=True):
        np.testing.assert_array_equal(theirs[0]["image"], ours[0]["image"])
        assert theirs[0]["source_id"].numpy().astype(str).tolist() == ours[0]["source_id"].tolist()
        for name, values in ours[1].items():
            np.testing.assert_array_equal(theirs[1][name], values)


def test_the_loaders_masks_override_the_readers(load):
    data = [ow.Sample(noise(), boxes=[[0, 0, 100, 80]], masks=np.ones((1, 80, 100)))] * 2
    assert "groundtruth_instance_masks" not in first(load(), data, native=True)[1]
    assert first(load(), data, native=True, masks=True)[1]["groundtruth_instance_masks"][0, 0].all()
    config = load(reader="load_instance_masks: true")
    assert "groundtruth_instance_masks" not in first(config, native=True, masks=False)[1]
