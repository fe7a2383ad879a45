"""What each family of detectors is given, and the way back from what it predicts."""

import functools
import math
from types import SimpleNamespace

import numpy as np
import pytest
from scenery import noise, rectangle

import onewarp as ow

torch = pytest.importorskip("torch")
adapter = pytest.importorskip("onewarp.adapters.pytorch")
pytestmark = pytest.mark.slow

BOXES = [[8, 4, 24, 20], [0, 0, 40, 30], [32, 16, 48, 32], [5, 5, 5, 9]]
REAL = [BOXES[0], BOXES[2]]
DATA = [
    ow.Sample(
        noise(32, 48),
        boxes=BOXES,
        labels=[0, 1, 2, 1],
        crowd=[False, True, False, False],
        polygons=[[rectangle(*box)] for box in BOXES],
        keypoints=[[[box[0], box[1], 2]] for box in BOXES],
        meta={"image_id": 7},
    ),
    ow.Sample(noise(64, 64), polygons=[], keypoints=np.zeros((0, 1, 3))),
]
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
BGR = ow.ChannelOrder((2, 1, 0))
views = pytest.mark.parametrize(
    "view", [None, ow.Format("yxyx", True, mask_stride=4, mask_ids=True)]
)


def batch(pipe=None, data=DATA, **options):
    options = {"batch_size": 2, "train": False, "workers": 0, "masks": True, **options}
    with ow.Loader(data, pipe, **options) as loader:
        return next(iter(loader))


def each_way(function, pipe, data=DATA, **options):
    """On a finished batch, as the loader's `collate`, and as a DataLoader's collator."""
    yield function(batch(pipe, data, **options))
    yield batch(pipe, data, collate=function, **options)
    yield function([ow.Pipeline(pipe)(sample, seed=0) for sample in data])


@pytest.mark.parametrize(
    ("depth", "pipe", "options"),
    [
        (np.uint8, [], {}),
        (np.uint8, [], {"dtype": "float32", "layout": "HWC"}),
        (np.uint8, [ow.Normalize()], {}),
        (np.uint8, [ow.Normalize(0, 1)], {"workers": 1}),
        (np.uint8, [BGR, ow.Normalize((0.1, 0.2, 0.3), (0.4, 0.5, 0.6))], {}),
        (np.uint8, [ow.Normalize(), BGR], {}),
        (np.uint16, [BGR], {}),
    ],
)
def test_each_model_gets_its_range_whatever_the_pipeline_ends_with(depth, pipe, options):
    image = noise(8, 12)
    data = [ow.Sample(image.astype(depth) * (np.iinfo(depth).max // 255)), DATA[0]]
    for function, read, expected in [
        (adapter.to_torchvision, lambda result: result[0], image / 255),
        (adapter.to_ultralytics, lambda result: result["img"], image),
        (functools.partial(adapter.to_detr, model="d_fine"), pixel_values, image / 255),
        (
            functools.partial(adapter.to_detr, model="yolos"),
            pixel_values,
            (image / 255 - MEAN) / STD,
        ),
    ]:
        for result in each_way(function, pipe, data, **options):
            got = read(result)[0][:, :8, :12].permute(1, 2, 0).numpy()
            assert got.dtype == (np.uint8 if expected is image else np.float32)
            assert np.allclose(got, expected, atol=1e-4)


def pixel_values(inputs):
    return inputs["pixel_values"]


def test_an_image_of_unknown_range_is_refused():
    with pytest.raises(ow.TargetError, match="peak=255"):
        adapter.to_torchvision([ow.Sample(np.full((4, 4, 3), 300, np.float32))])


def test_an_adapter_as_collate_has_nothing_left_to_convert():
    loader = ow.Loader(
        DATA, ow.Normalize(), batch_size=2, workers=0, collate=adapter.to_torchvision
    )
    rendered = loader.builder.build(next(iter(loader.batch_sampler)).job).batch
    images, _ = adapter.to_torchvision(rendered)
    assert np.shares_memory(images[0].numpy(), rendered.images)


@views
def test_torchvision_targets(view):
    _, (target, empty) = adapter.to_torchvision(batch(view, masks=False))
    assert target["boxes"].tolist() == REAL and target["area"].tolist() == [256, 256]
    assert target["labels"].tolist() == [1, 3] and target["image_id"] == 7
    assert np.array_equal(target["masks"], DATA[0].masks[[0, 2]])
    assert empty["boxes"].shape == (0, 4) and empty["masks"].shape == (0, 64, 64)
    _, (target, _) = adapter.to_torchvision(batch(view), masks=False, crowd=True)
    assert target["iscrowd"].tolist() == [0, 1, 0] and "masks" not in target


def test_torchvision_gets_weights_and_no_ignored_object():
    data = [ow.Sample(noise(32, 48), boxes=BOXES[:3], weights=[0.25, 0, 1])]
    _, targets = adapter.to_torchvision(batch(None, data, last="pad"))
    assert targets[0]["boxes"].tolist() == REAL and targets[0]["weights"].tolist() == [0.25, 1]
    assert [bool(target["repeat"]) for target in targets] == [False, True]


def test_a_torchvision_detector_trains_and_its_predictions_go_back():
    detection = pytest.importorskip("torchvision.models.detection")
    backbone = torch.nn.Conv2d(3, 4, 4, 4)
    backbone.out_channels = 4
    model = detection.MaskRCNN(
        backbone,
        num_classes=4,
        min_size=64,
        max_size=64,
        rpn_anchor_generator=detection.anchor_utils.AnchorGenerator(((16,),), ((1.0,),)),
        box_batch_size_per_image=8,
        box_detections_per_img=3,
    )
    one = batch(ow.Letterbox(96), masks=False)
    images, targets = adapter.to_torchvision(one)
    losses = model(images, targets)
    assert "loss_mask" in losses and sum(losses.values()).isfinite()
    assert adapter.from_torchvision(model.eval()(images), one)[0].masks.shape == (3, 32, 48)


def test_perfect_torchvision_predictions_are_the_sources_labels():
    one = batch([ow.Letterbox(96), ow.Format("xywh", True)], DATA[:1], last="pad")
    _, targets = adapter.to_torchvision(one)
    outputs = [target | {"scores": torch.ones(2, dtype=torch.bfloat16)} for target in targets]
    (found,) = adapter.from_torchvision(outputs, one)
    assert found.boxes.tolist() == REAL and found.labels.tolist() == [0, 2]
    assert np.array_equal(found.masks, DATA[0].masks[[0, 2]]) and found.meta["image_id"] == 7


@views
def test_detr_targets(view):
    inputs = adapter.to_detr(batch(view), class_ids=[5, 6, 9])
    label = inputs["labels"][0]
    assert inputs["pixel_mask"].sum((1, 2)).tolist() == [32 * 48, 64 * 64]
    assert label["class_labels"].tolist() == [5, 9] and label["orig_size"].tolist() == [32, 48]
    assert np.allclose(label["boxes"][0], [16 / 48, 12 / 32, 16 / 48, 16 / 32])
    assert label["masks"].shape == (2, 64, 64) and label["masks"].sum() == 2 * 256


def corners(label):
    (height, width), (x, y, w, h) = label["orig_size"].tolist(), label["boxes"].numpy().T
    return np.stack([x - w / 2, y - h / 2, x + w / 2, y + h / 2], 1) * ([width, height] * 2)


@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize(
    "pipe", [[ow.Letterbox(48)], [ow.PadToMultiple(64)], [ow.Letterbox(48), ow.GaussianBlur(0.01)]]
)
def test_detr_sees_a_padding_step_as_masked_padding(pipe, workers):
    function = functools.partial(adapter.to_detr, masks=True)
    for inputs in each_way(function, pipe, DATA[:1], workers=workers):
        (label,), mask = inputs["labels"], inputs["pixel_mask"][0]
        assert mask[:32, :48].all() and mask.sum() == 32 * 48 and label["size"].tolist() == [32, 48]
        image = inputs["pixel_values"][0, :, :32, :48].permute(1, 2, 0)
        assert np.allclose(image.numpy() * STD + MEAN, DATA[0].image / 255, atol=1e-4)
        assert np.allclose(corners(label), REAL, atol=1e-4)
        assert np.array_equal(label["masks"][:, :32, :48], DATA[0].masks[[0, 2]])


@pytest.mark.parametrize(("model", "pipe"), [("yolos", []), (None, [ow.Normalize(0, 1)])])
def test_models_that_read_no_mask_get_fractions_of_the_padded_image(model, pipe):
    for inputs in each_way(functools.partial(adapter.to_detr, model=model), pipe):
        label = inputs["labels"][0]
        assert (label["boxes"][0] * 64).tolist() == [16, 12, 16, 16]
        assert np.allclose(corners(label), REAL)
    assert "orig_size" not in adapter.to_detr(batch(ow.Letterbox(48)), model="rt_detr")["labels"][0]


@pytest.mark.parametrize("model", ["detr", "deformable_detr", "rt_detr", "yolos"])
def test_perfect_detr_predictions_are_the_sources_labels(model):
    one = batch([ow.Letterbox(96)], DATA[:1], last="pad", pad_to_multiple=64)
    label = adapter.to_detr(one, model=model, class_ids=[5, 6, 9])["labels"][0]
    logits = torch.nn.functional.one_hot(label["class_labels"], 11) * torch.tensor([[20], [12]]) - 9
    outputs = {"logits": torch.stack([logits] * 2), "pred_boxes": torch.stack([label["boxes"]] * 2)}
    (found,) = adapter.from_detr(outputs, one, model, top=2, class_ids=[5, 6, 9])
    assert np.allclose(found.boxes, REAL, atol=1e-3) and found.labels.tolist() == [0, 2]


def test_transformers_models_train_and_agree_with_their_post_processing():
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("scipy")
    backbone = transformers.ResNetConfig(embedding_size=8, hidden_sizes=[8], depths=[1])
    sides = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "num_queries": 4}
    detr = transformers.DetrConfig(backbone_config=backbone, num_labels=3, **sides)
    sides = {"hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1}
    yolos = transformers.YolosConfig(num_labels=3, num_detection_tokens=4, **sides)
    for config in detr, yolos:
        model, one = (
            transformers.AutoModelForObjectDetection.from_config(config),
            batch(masks=False),
        )
        inputs = adapter.to_detr(one, model=model)
        outputs = model(**inputs)
        assert outputs.loss.isfinite()
        sizes = [label["orig_size"].tolist() for label in inputs["labels"]]
        theirs = transformers.DetrImageProcessor().post_process_object_detection(outputs, 0, sizes)[
            0
        ]
        order = theirs["scores"].argsort(descending=True)
        ours = adapter.from_detr(outputs, one, model)[0]
        assert np.allclose(
            ours.boxes, theirs["boxes"][order].detach().numpy().clip(0, [48, 32] * 2), atol=1e-3
        )
        assert ours.labels.tolist() == theirs["labels"][order].tolist()


@views
def test_ultralytics_targets(view):
    inputs, stride = adapter.to_ultralytics(batch(view)), 4 if view else 1
    assert inputs["cls"].tolist() == [[0], [2]] and inputs["batch_idx"].tolist() == [0, 0]
    assert (inputs["bboxes"] * 64).tolist() == [[16, 12, 16, 16], [40, 24, 16, 16]]
    assert inputs["keypoints"].tolist() == [[[8 / 64, 4 / 64, 2]], [[32 / 64, 16 / 64, 2]]]
    assert inputs["masks"].shape == (2, 64 // stride, 64 // stride)
    assert inputs["masks"].ravel().bincount()[1:].tolist() == [256 // stride**2] * 2
    assert torch.equal(inputs["sem_masks"], (inputs["masks"] == 2) * 2.0)
    apart = adapter.to_ultralytics(batch(view), task="segment", overlap=False)
    assert (
        apart["masks"].sum((1, 2)).tolist() == [256 // stride**2] * 2 and "keypoints" not in apart
    )


def test_ultralytics_rotated_boxes_have_their_long_side_first():
    turned = [[30, 20, 8, 16, 0.2], [30, 20, 16, 8, -1.0], [30, 20, 16, 8, 0.5]]
    inputs = adapter.to_ultralytics([ow.Sample(noise(40, 60), rotated_boxes=turned)])
    angles = [0.2 + math.pi / 2, math.pi - 1, 0.5]
    assert np.allclose(inputs["bboxes"], [[0.5, 0.5, 16 / 60, 8 / 40, angle] for angle in angles])


def test_ultralytics_has_two_ways_back_that_agree():
    one = batch(ow.Letterbox(96))
    inputs = adapter.to_ultralytics(one)
    assert inputs["ori_shape"][0] == (32, 48) and inputs["ratio_pad"][0] == ((2, 2), (0, 16))
    rows = torch.tensor([[16, 24, 48, 56, 0.5, 2]])
    result = SimpleNamespace(boxes=rows, obb=None, keypoints=None, masks=None)
    for found in (
        adapter.from_ultralytics([rows, rows[:0]], one),
        adapter.from_ultralytics([result] * 2, one),
    ):
        assert found[0].boxes.tolist() == BOXES[:1] and found[0].labels.tolist() == [2]
