"""Paddle's config files, datasets and batches."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import yaml
from dialect_checks import assert_same, saved_and_read
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import noise
from typer.testing import CliRunner

import onewarp as ow
from onewarp.cli.app import app
from onewarp.dialects import steps as building
from onewarp.dialects.paddle.datasets import VOC_CLASSES

pytestmark = pytest.mark.filterwarnings(
    "ignore:left out Gt2", "ignore:RandomDistort has", "ignore::onewarp.DataWarning"
)

CONFIGS = Path(__file__).resolve().parents[3] / "shared/configs/paddle"
SHIPPED = sorted(p.relative_to(CONFIGS).as_posix() for p in CONFIGS.glob("*/*_*_*.yml"))
SHIPPED.append("face_detection/blazeface_1000e.yml")
FIELDS = ["image", "gt_bbox", "gt_class", "is_crowd"]
STRETCH = {"Resize": {"target_size": [40, 50], "keep_ratio": False}}


@pytest.fixture(scope="module")
def root(shared, tmp_path_factory):
    """The shared data, where Paddle's configs look for it."""
    root, data = tmp_path_factory.mktemp("paddle"), shared / "data"
    (root / "dataset/coco/annotations").mkdir(parents=True)
    (root / "dataset/voc").mkdir()
    links = {"wider_face": "wider_face", "voc/VOCdevkit": "voc/VOCdevkit"}
    for split in "train", "val":
        links[f"coco/{split}2017"] = "coco/images"
        links[f"coco/annotations/instances_{split}2017.json"] = "coco/instances.json"
    for name, target in links.items():
        (root / "dataset" / name).symlink_to(data / target)
    year = "VOCdevkit/VOC2012"
    stems = [path.stem for path in (data / "voc" / year / "Annotations").iterdir()]
    pairs = [f"{year}/JPEGImages/{stem}.jpg {year}/Annotations/{stem}.xml" for stem in stems]
    for name, lines in ("trainval", pairs), ("test", pairs), ("label_list", VOC_CLASSES):
        (root / f"dataset/voc/{name}.txt").write_text("\n".join(lines))
    return root


@pytest.fixture
def make(tmp_path):
    """Loads a reader over five images. 9 and 5 have objects, 7 only a crowd, and 3 no file."""
    for id in 9, 5, 7, 1:
        Image.fromarray(noise(80 + id, 100, id)).save(tmp_path / f"{id}.png")
    box = {"bbox": [10, 20, 30, 40], "segmentation": [[10, 20, 40, 20, 40, 60]]}
    objects = [(9, 2, {}), (9, 8, {}), (9, 8, {"ignore": 1}), (5, 8, {}), (7, 2, {"iscrowd": 1})]
    labels = {
        "images": [
            {"id": id, "file_name": f"{id}.png", "height": 80 + id, "width": 100}
            for id in (9, 5, 7, 3, 1)
        ],
        "categories": [{"id": 8, "name": "dog"}, {"id": 2, "name": "cat"}],
        "annotations": [
            {"id": n, "image_id": image, "category_id": category, **box, **rest}
            for n, (image, category, rest) in enumerate([*objects, (3, 2, {})])
        ],
    }
    (tmp_path / "labels.json").write_text(json.dumps(labels))

    def make(*steps, dataset=(), split="train", **reader):
        source = {"name": "COCODataSet", "anno_path": "labels.json", "data_fields": FIELDS}
        reader = {"sample_transforms": ["Decode", *steps], "batch_size": 2, **reader}
        name = split.capitalize()
        document = {f"{name}Reader": reader, f"{name}Dataset": source | dict(dataset)}
        (tmp_path / "config.yml").write_text(yaml.safe_dump(document))
        return ow.load_config(tmp_path / "config.yml", split=split, root=tmp_path)

    return make


def first(config, **options):
    return next(iter(config.loader(native=True, workers=0, shuffle=False, **options)))


def ids(data):
    return [sample.meta["image_id"] for sample in data]


def written(folder, **files):
    for name, text in files.items():
        (folder / f"{name}.yml").write_text(text)
    return folder / f"{next(iter(files))}.yml"


@pytest.mark.parametrize("split", ["train", pytest.param("eval", marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_configs_deliver_batches_and_can_be_saved(root, tmp_path, name, split):
    config = ow.load_config(CONFIGS / name, split=split, root=root)
    data = config.dataset()
    for batch in views if isinstance(views := first(config, batch_size=2), list) else [views]:
        assert batch["image"].shape[:2] == (2, 3) and batch["image"].dtype == np.float32
        assert batch["image"].std() > 0.05
        assert batch["im_shape"].shape == batch["scale_factor"].shape == (2, 2)
        if split == "train":
            assert [len(b) for b in batch["gt_bbox"]] == [len(c) for c in batch["gt_class"]]
    copy = saved_and_read(config.pipeline, tmp_path)
    for epoch in 0, 400:
        assert_same(config.pipeline(data[1], 1, epoch, data), copy(data[1], 1, epoch, data))
    assert ow.load_config(CONFIGS / name, split="test").pipeline.ops


def test_evaluation_boxes_go_back_by_scale_factor(root):
    config = ow.load_config(CONFIGS / "yolox/yolox_s_300e_coco.yml", split="eval", root=root)
    batch, native = next(iter(config.loader(workers=0))), first(config)
    assert set(native) == {"im_id", "curr_iter", "image", "im_shape", "scale_factor"}
    for boxes, (y, x), source in zip(
        batch.boxes, native["scale_factor"], config.dataset()[:4], strict=True
    ):
        np.testing.assert_allclose(boxes / [x, y, x, y], source.boxes, atol=0.6)


def test_coco_follows_paddle_s_rules(make):
    with pytest.warns(ow.DataWarning, match="missing"):
        data = make().dataset()
    assert ids(data) == [5, 9] and data.classes == ["dog", "cat"] and data.category_ids == [8, 2]
    assert data[1].labels.tolist() == [1, 0] and data[1].polygons is None
    assert ids(make(dataset={"load_crowd": True}).dataset()) == [5, 7, 9]
    assert ids(make(dataset={"allow_empty": True}).dataset()) == [5, 9, 1, 7]
    assert len(make(dataset={"allow_empty": True, "empty_ratio": 0.34}).dataset()) == 3
    assert ids(make(dataset={"sample_num": 1, "repeat": 3}).dataset()) == [5, 5, 5]


def amend(folder, *changes):
    """Change the first annotations of the file that `make` wrote."""
    labels = json.loads((folder / "labels.json").read_text())
    for annotation, change in zip(labels["annotations"], changes, strict=False):
        annotation.update(change)
    (folder / "labels.json").write_text(json.dumps(labels))


def test_annotations_without_area_are_left_out_but_never_all(make, tmp_path):
    amend(tmp_path, {"area": 0}, {"area": "unknown"}, {}, {"area": "-1.5"})
    with pytest.warns(ow.DataWarning, match="2 objects have an `area`"):
        data = make().dataset()
    assert ids(data) == [9] and data[0].labels.tolist() == [0]
    assert ow.read_dataset(tmp_path / "labels.json", images=tmp_path).counts.sum() == 6
    amend(tmp_path, *[{"area": 0}] * 6)
    with pytest.raises(ow.DataError, match="no object is left"):
        make().dataset()


@pytest.mark.parametrize(("angle", "corner"), [(np.pi / 6, [37.68, 21.34]), (0, [30, 30])])
def test_five_numbers_are_a_rotated_box(make, tmp_path, angle, corner):
    amend(tmp_path, {}, {}, {}, {"bbox": [50, 40, 40, 20, angle]})
    batch = first(make("Rbox2Poly"))
    np.testing.assert_allclose(batch["gt_rbox"][0], [[50, 40, 40, 20, angle]], atol=1e-3)
    np.testing.assert_allclose(batch["gt_rbox2poly"][0][0, :2], corner, atol=0.01)


def test_the_original_boxes_come_on_request(make):
    config = make(STRETCH, "NormalizeBox", dataset={"data_fields": [*FIELDS, "ori_gt_bbox"]})
    box = [10, 20, 40, 60]
    assert [each.tolist() for each in first(config)["ori_gt_bbox"]] == [[box], [box, box]]
    assert first(config, batch_size=1)["ori_gt_bbox"].shape == (1, 1, 4)


def test_only_a_batch_of_masks_needs_polygons(make):
    config = make("Poly2Mask")
    assert config.pipeline(config.dataset()[0]).boxes.tolist() == [[10, 20, 40, 60]]
    with pytest.raises(ow.TargetError, match="add gt_poly"):
        first(config)


def test_voc_boxes_are_taken_as_written(make, tmp_path):
    def thing(name, *box):
        sides = "".join(
            f"<{k}>{v}</{k}>" for k, v in zip(["xmin", "ymin", "xmax", "ymax"], box, strict=True)
        )
        return (
            f"<object><name>{name}</name><difficult>1</difficult><bndbox>{sides}</bndbox></object>"
        )

    size = "<size><width>100</width><height>81</height></size>"
    objects = thing("cat", 0, 5, 100, 81) + thing("dog", 99, 5, 100, 9)
    (tmp_path / "1.xml").write_text(f"<annotation>{size}{objects}</annotation>")
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/a.txt").write_text("1.png 1.xml\n")
    (tmp_path / "names.txt").write_text("dog\r\ncat\r\n")
    source = {
        "name": "VOCDataSet",
        "anno_path": "lists/a.txt",
        "data_fields": [*FIELDS, "difficult"],
    }
    batch = first(make(dataset=source, batch_size=1))
    assert batch["gt_bbox"].tolist() == [[[0, 5, 99, 80]]] and batch["difficult"].tolist() == [
        [[1]]
    ]
    assert batch["gt_class"].item() == 7 and batch["is_crowd"].item() == 0
    assert make(dataset=source | {"label_list": "names.txt"}).dataset()[0].labels.tolist() == [1]


def test_an_image_folder_takes_only_names_from_its_labels(make):
    data = make(split="test", dataset={"name": "ImageFolder", "image_dir": "."}).dataset()
    assert len(data) == 4 and data.classes == ["dog", "cat"] and not data.counts.any()


def test_pad_gt(make):
    batch = first(make(STRETCH, "Permute", batch_transforms=[{"PadGT": {"minimum_gtnum": 3}}]))
    assert {name: value.shape for name, value in batch.items()} == {
        "im_id": (2, 1), "image": (2, 3, 40, 50), "im_shape": (2, 2), "scale_factor": (2, 2),
        "gt_bbox": (2, 3, 4), "gt_class": (2, 3, 1), "is_crowd": (2, 3, 1),
        "pad_gt_mask": (2, 3, 1), "curr_iter": (2,),
    }  # fmt: skip
    assert batch["pad_gt_mask"][..., 0].tolist() == [[1, 0, 0], [1, 1, 0]]
    assert batch["im_id"].ravel().tolist() == [5, 9] and not batch["gt_bbox"][0, 1:].any()


def test_pad_box_flattens_and_scores_come_with_mixup(make):
    batch = first(make("Mixup", STRETCH, {"PadBox": {"num_max_boxes": 6}}, mixup_epoch=0))
    assert batch["image"].shape == (2, 40, 50, 3)
    assert batch["gt_class"].shape == batch["gt_score"].shape == (2, 6)
    np.testing.assert_array_equal(batch["gt_score"] > 0, batch["gt_bbox"].any(2))


def test_padding_a_batch_leaves_fractions_those_of_each_image(make):
    pad = [{"PadMaskBatch": {"pad_to_stride": 32}}]
    dataset = {"data_fields": [*FIELDS, "gt_poly"]}
    config = make("Poly2Mask", "NormalizeBox", "Permute", batch_transforms=pad, dataset=dataset)
    batch = first(config)
    assert batch["image"].shape == (2, 3, 96, 128) and batch["image"].dtype == np.float32
    assert batch["pad_mask"].sum((1, 2)).tolist() == [8500, 8900]
    assert not (batch["image"] * (1 - batch["pad_mask"][:, None])).any()
    np.testing.assert_allclose(batch["gt_bbox"][0], [[0.1, 20 / 85, 0.4, 60 / 85]], 1e-6)
    assert batch["gt_segm"][1].shape == (2, 96, 128) and batch["gt_segm"][1].dtype == np.uint8
    assert batch["gt_poly"][0] == [[[10, 20, 40, 20, 40, 60]]]
    assert "gt_poly" not in first(make({"Poly2Mask": {"del_poly": True}}, dataset=dataset))


def test_rotated_boxes_and_keypoints_have_paddle_s_form(make):
    data = [ow.Sample(noise(), rotated_boxes=[[50, 40, 10, 30, 0.9]], keypoints=[[[1, 2], [3, 4]]])]
    fields = {"data_fields": ["image", "gt_keypoint"]}
    batch = first(make("Rbox2Poly", "PadRGT", dataset=fields, batch_size=1), data=data)
    np.testing.assert_allclose(batch["gt_rbox"], [[[50, 40, 30, 10, 0.9 - np.pi / 2]]], 1e-5)
    assert batch["gt_poly"].shape == batch["gt_rbox2poly"].shape == (1, 1, 8)
    assert batch["gt_keypoint"].tolist() == [[[1, 2, 3, 4]]]


def test_multiscale_batches_hold_a_dictionary_a_view(make, tmp_path):
    views = {"MultiscaleTestResize": {"origin_target_size": 50, "target_size": [200]}}
    config = make(views, "Permute", split="eval", batch_size=1)
    config.pipeline.save(tmp_path / "ours.yaml")
    ours = ow.load_config(tmp_path / "ours.yaml").loader([ow.Sample(noise())], workers=0)
    assert [len(batch) for batch in ours] == [3]
    batches = list(config.loader(native=True, workers=0))
    assert [[view["im_id"].item() for view in batch] for batch in batches] == [[5] * 3, [9] * 3]
    assert [view["scale_factor"][0, 0] for view in batches[0]] == [0.5, 1, 2]
    assert len(first(config, data=[ow.Sample(noise())])) == 3


def test_export_writes_each_view(make, tmp_path):
    make({"MultiscaleTestResize": {"origin_target_size": 50}}, split="eval")
    command = ["export", "--config", tmp_path / "config.yml", "--split", "eval", "--root", tmp_path]
    result = CliRunner().invoke(app, [*map(str, command), "-o", str(tmp_path / "out")])
    assert result.exit_code == 0, result.output
    names = sorted(path.stem for path in (tmp_path / "out").rglob("*.jpg"))
    assert names == ["5_view0", "5_view1", "9_view0", "9_view1"]


@pytest.mark.parametrize(("value", "mixed"), [(None, []), (-1, []), (0, [0, 1, 2]), (2, [0, 1])])
def test_each_mixing_step_obeys_its_own_key(make, value, mixed):
    nested = {"RandomSelect": {"transforms1": ["Cutmix"], "transforms2": [], "p": 1}}
    config = make("Mixup", nested, cutmix_epoch=value, mosaic_epoch=0)
    data = config.dataset()
    ran = [{step.name for step in config.pipeline(data[0], 0, n, data).steps} for n in range(3)]
    assert [epoch for epoch, names in enumerate(ran) if "Cutmix" in names] == mixed
    assert not any("Mixup" in names for names in ran)


def test_schedulers_switch_steps_in_both_lists(make):
    schedulers = [{"Resize": {"start_epoch": 1, "stop_epoch": 3}}, {"Pad": {"start_epoch": 2}}]
    config = make(STRETCH, batch_transforms=["Pad"], transform_schedulers=schedulers)
    sizes = [config.pipeline(ow.Sample(noise()), epoch=epoch).size for epoch in range(4)]
    assert sizes == [(80, 100), (40, 50), (64, 64), (96, 128)]


def test_only_training_shuffles_and_drops(make):
    assert len(make(batch_size=3, dataset={"allow_empty": True}).loader()) == 1
    config = make(batch_size=3, dataset={"allow_empty": True}, split="eval")
    assert [batch.indices.tolist() for batch in config.loader(workers=0)] == [[0, 1, 2], [3]]


def test_the_branches_of_a_semi_supervised_reader_line_up(tmp_path):
    path = written(
        tmp_path,
        semi="""SemiTrainReader:
          sample_transforms: [RandomCrop: {}]
          weak_aug: []
          strong_aug: [StrongAugImage: {transforms: [RandomGrayscale: {prob: 1}]}, RGBReverse: {}]
          unsup_batch_transforms: [RandomFlip: {}]
          unsup_batch_size: 3""",
    )
    weak, strong = (ow.load_config(path, split=f"unsup_{kind}") for kind in ("weak", "strong"))
    sample = ow.Sample(noise(), boxes=[[10, 10, 70, 60]])
    for seed in range(8):
        one, other = weak.pipeline(sample, seed), strong.pipeline(sample, seed)
        assert one.boxes.tolist() == other.boxes.tolist() and np.ptp(other.image, 2).max() == 0
    assert weak.options["batch_size"] == 3


def test_encoders_are_left_out_with_one_warning_unless_registered(make, monkeypatch):
    with pytest.warns(UserWarning, match="Gt2CenterNetTarget, Gt2YoloTarget") as seen:
        make("Gt2CenterNetTarget", batch_transforms=[{"Gt2YoloTarget": {"anchors": 2}}])
    assert len(seen) == 1

    @dataclass(frozen=True)
    class Encoder(ow.Operator):
        anchors: int

        def apply(self, sample, rng):
            target = np.full(self.anchors, len(sample.boxes))
            return sample.replace(meta={**sample.meta, "target0": target})

    monkeypatch.setitem(building._registered, "paddle", {})
    ow.register("paddle", "Gt2YoloTarget", Encoder)
    batch = first(make(batch_transforms=[{"Gt2YoloTarget": {"anchors": 2}}]))
    assert batch["target0"].tolist() == [[1, 1], [2, 2]]


def test_bases_merge_mappings_and_replace_lists_and_tags(tmp_path):
    path = written(
        tmp_path,
        top="_BASE_: [one.yml, two.yml]\nTrainReader: {sample_transforms: [Pad: {size: '1.28e2'}]}",
        one="TrainReader: {batch_size: 4, shuffle: True, sample_transforms: [Permute: {}]}\n"
        "TrainDataset: !COCODataSet {anno_path: a.json}",
        two="TrainReader: {shuffle: 'false'}\nTrainDataset: !VOCDataSet {image_dir: x}",
    )
    config = ow.load_config(path)
    assert config.options["batch_size"] == 4 and not config.options["shuffle"]
    assert config.pipeline(ow.Sample(noise())).image.shape == (128, 128, 3)
    with pytest.raises(ow.DataError, match="TrainDataset: it has no anno_path"):
        config.loader()


def test_tags_run_nothing(tmp_path):
    text = f"TrainReader: {{}}\nx: !!python/object/apply:os.mkdir ['{tmp_path}/made']\ny: !Warmup 3"
    assert ow.load_config(written(tmp_path, config=text)).pipeline.ops == ()
    assert os.listdir(tmp_path) == ["config.yml"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("_BASE_: [bad.yml]", "leads back"),
        ("_BASE_: [gone.yml]", "no file .*gone.yml"),
        ("EvalReader: {}", "no reader for the split 'train'"),
        ("TrainReader: {sample_transforms: [Decod: {}]}", r"step 1 \(Decod\).*'Decode'"),
        ("TrainReader: {batch_transforms: [PadBatch: {stride: 2}]}", "PadBatch.*'pad_to_stride'"),
        ("TrainReader: {sample_transforms: {Decode: {}}}", "must be a list"),
        ("TrainReader: {batch_size: many}", "batch_size must be a whole number"),
        ("TrainReader: {}\nTrainDataset: {anno_path: a}", "needs a class"),
        ("TrainReader: {}\nTrainDataset: {name: KeypointTopDownCocoDataset}", r"\.loader\(data\)"),
        ("TrainReader: {}\nTrainDataset: !COCODataSet [a, b, c.json]", r"a/c\.json.*root="),
    ],
)
def test_mistakes_name_the_file(tmp_path, text, message):
    with pytest.raises(ow.DataError, match=rf"bad\.yml.*{message}"):
        ow.load_config(written(tmp_path, bad=text)).dataset()


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 99)
    | st.floats()
    | st.sampled_from(["Decode", "x"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["Pad", "Mixup", "size", "stop_epoch", "name"]), inner, max_size=2
        )
    ),
    max_leaves=6,
)
KEYS = "sample_transforms", "transform_schedulers", "batch_size", "mixup_epoch", "collate_batch"


@given(st.dictionaries(st.sampled_from(KEYS), VALUES), VALUES)
def test_any_document_loads_or_is_refused_by_name(tmp_path, reader, dataset):
    path = written(tmp_path, odd=yaml.safe_dump({"TrainReader": reader, "TrainDataset": dataset}))
    try:
        assert ow.load_config(path).system == "paddle"
    except ow.DataError as error:
        assert "odd.yml" in str(error)
