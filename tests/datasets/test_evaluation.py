"""`evaluate` against pycocotools, on a generated file with crowds, polygons and keypoints."""

import json

import numpy as np
import pytest
from labelfiles import run_lengths
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import onewarp as ow

KEYS = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()  # noqa: SIM905
SIZE = 200, 240


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("coco"), np.random.default_rng(0)
    images, objects = [], []
    for id in rng.permutation(12).tolist():
        Image.new("RGB", SIZE[::-1]).save(folder / f"{id}.jpg")
        images.append({"id": id, "file_name": f"{id}.jpg", "height": SIZE[0], "width": SIZE[1]})
        for _ in range(id % 6):
            corner, sides = rng.uniform(0, 50, 2).round(2), rng.uniform(10, 150, 2).round(2)
            ring = (corner + sides * [[0, 0.3], [0.7, 0], [1, 1], [0.2, 0.9]]).round(2)
            shown = rng.integers(0, 3, (17, 1)) * (rng.random() < 0.9)
            points = np.hstack([(corner + sides * rng.random((17, 2))) * (shown > 0), shown])
            entry = {"id": len(objects) + 1, "image_id": id, "bbox": [*corner, *sides]}
            entry |= {"category_id": int(rng.choice([3, 7])), "iscrowd": int(rng.random() < 0.15)}
            entry |= {"area": sides.prod() * 0.5, "segmentation": [ring.ravel().tolist()]}
            entry |= {"keypoints": points.ravel().tolist(), "num_keypoints": int((shown > 0).sum())}
            if entry["iscrowd"]:
                mask = ow.Sample(np.zeros(SIZE), polygons=[[ring]]).masks[0]
                entry["segmentation"] = run_lengths(mask)
            objects.append(entry)
    categories = [{"id": id, "name": name} for id, name in [(3, "cat"), (7, "dog"), (9, "elk")]]
    file = {"info": {}, "images": images, "annotations": objects, "categories": categories}
    (folder / "instances.json").write_text(json.dumps(file))
    return folder / "instances.json"


def detect(data):
    """Each object twice, a little off, with scores that tie."""
    rng = np.random.default_rng(1)
    for sample in data:
        twice = sample.select(np.arange(len(sample.boxes)).repeat(2))
        off = rng.normal(0, 3, (len(twice.boxes), 2)).astype("f4")
        yield sample.to_source(
            boxes=twice.boxes + np.tile(off, 2),
            polygons=[[r + o for r in rings] for rings, o in zip(twice.polygons, off, strict=True)],
            keypoints=twice.keypoints[..., :2] + off[:, None],
            labels=np.where(rng.random(len(off)) < 0.8, twice.labels, 2),
            scores=rng.integers(1, 5, len(off)) / 4,
        )


def oracle(path, found, data, kind):
    truth = COCO(path)
    evaluation = COCOeval(truth, truth.loadRes(ow.coco_results(found, data)), kind)
    evaluation.params.imgIds = [sample.meta["image_id"] for sample in data]
    evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    return evaluation


@pytest.mark.parametrize("part", [slice(None), slice(3, 10)], ids=["whole", "part"])
@pytest.mark.parametrize("on, kind", [("boxes", "bbox"), ("masks", "segm"), ("keypoints",) * 2])
def test_the_metrics_are_those_of_pycocotools(path, on, kind, part):
    data = ow.read_dataset(path)
    found = list(detect(data))
    metrics, wanted = ow.evaluate(found, data[part], on=on), oracle(path, found, data[part], kind)
    keys, stats = KEYS, wanted.stats
    if on == "keypoints":
        keys, stats = (
            ["AP", "AP50", "AP75", "APm", "APl", "AR20", "ARm", "ARl"],
            np.delete(stats, [6, 7]),
        )
    assert 0.05 < metrics["AP"] < 0.95
    np.testing.assert_allclose([metrics[key] for key in keys], stats, atol=1e-9)
    assert metrics["AP/dog"] == pytest.approx(wanted.eval["precision"][:, :, 1, 0, -1].mean())
    assert "AP/elk" not in metrics
    prefix = "" if on == "boxes" else f"{on}/"
    assert ow.evaluate(iter(found), data[part])[prefix + "AP"] == metrics["AP"]


def test_an_image_without_a_prediction_counts_as_missed(path):
    data = ow.read_dataset(path)
    found = [s.to_source(boxes=s.boxes, labels=s.labels, scores=s.visible) for s in data]
    assert ow.evaluate(found, data)["AP"] == pytest.approx(1)
    assert 0 < ow.evaluate(found[:6], data)["AP"] < 0.9
    assert ow.evaluate([], data)["AP"] == 0


def test_rotated_boxes_own_keypoints_and_many_objects():
    turned = np.array([[10 + 4 * n, 50, 60, 2, 0.7] for n in range(150)])
    points = np.stack([turned[:, :2], turned[:, :2] + 5], 1)
    row = {"image": np.zeros((99, 700)), "rotated_boxes": turned, "keypoints": points}
    data = ow.from_rows([{**row, "labels": ["boat"] * 150}])
    scores = np.linspace(1, 0, 150)
    crossed = data[0].to_source(rotated_boxes=turned * [1, 1, 1, 1, -1], scores=scores)
    metrics = ow.evaluate(crossed, data, max_detections=300)
    assert metrics["AP/boat"] == pytest.approx(1) and metrics["rotated_boxes/AP"] == 0
    right = data[0].to_source(rotated_boxes=turned, keypoints=points, scores=scores)
    metrics = ow.evaluate(right, data, max_detections=300)
    assert metrics["rotated_boxes/AR300"] == 1 == metrics["keypoints/AR300"]


def test_predictions_that_cannot_be_right_are_refused(path):
    data = ow.read_dataset(path)
    sample = next(s for s in data if len(s.boxes))
    found = sample.to_source(boxes=sample.boxes, scores=sample.visible)
    other = next(s for s in data if s.path != sample.path)
    for predictions, message in [
        ([found, found.select([0])], "several predictions"),
        ([sample], "scores="),
        ([ow.Resize(9)(found)], "result of to_source"),
        ([found.replace(labels=found.labels + 3)], "labels run from 0 to 2"),
        ([found.replace(meta=other.meta)], "id of another image"),
        ([found.replace(meta={"image_id": 99})], "none of the predictions"),
    ]:
        with pytest.raises(ValueError, match=message):
            ow.evaluate(predictions, data)
    with pytest.raises(ValueError, match="has no `masks`"):
        ow.evaluate([found], data, on="masks")
