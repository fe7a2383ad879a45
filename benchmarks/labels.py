"""Labels by themselves: merging, the way back and evaluation, against the usual tools."""

import contextlib
import io
from itertools import repeat

from method import DATA, prepare_process, race, table

prepare_process()

import cv2  # noqa: E402
import numpy as np  # noqa: E402
import torch  # noqa: E402
from pycocotools.coco import COCO  # noqa: E402
from pycocotools.cocoeval import COCOeval  # noqa: E402
from torchvision.ops import batched_nms  # noqa: E402

import onewarp as ow  # noqa: E402

rng = np.random.default_rng(0)


def row(name, peer_name, ours, peer, calls):
    endless = {"ours": (ours() for _ in repeat(0)), "peer": (peer() for _ in repeat(0))}
    times = race(endless, calls, turn=max(calls // 8, 1), batch=1)
    return [
        name,
        f"{times['ours']:.3f}",
        peer_name,
        f"{times['peer']:.3f}",
        times["peer"] / times["ours"],
    ]


def scattered(count, side):
    corners = rng.uniform(0, side * 0.9, (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, side * 0.1, (count, 2))]).astype("f4")


def merging(classes):
    """Five views that each found the same thousand objects."""
    boxes, labels = scattered(1000, 2000), rng.integers(0, classes, 1000)
    image = np.zeros((2000, 2000), np.uint8)
    views = [
        ow.Sample(image, boxes=boxes + rng.normal(0, 1, (1000, 4)), labels=labels, scores=scores)
        for scores in rng.random((5, 1000))
    ]
    tensors = [
        torch.from_numpy(np.concatenate([view[name] for view in views]))
        for name in ("boxes", "scores", "labels")
    ]
    assert len(ow.merge(views).boxes) == len(batched_nms(*tensors, 0.5))
    name = f"`merge`, 5,000 boxes, {classes} class{'es' if classes > 1 else ''}"
    return row(name, "batched_nms", lambda: ow.merge(views), lambda: batched_nms(*tensors, 0.5), 32)


def going_back():
    result = ow.Letterbox(640)(ow.Sample(np.zeros((720, 1280, 3), np.uint8)))
    boxes, labels, scores = scattered(300, 640), np.arange(300), rng.random(300, "f4")
    soft = np.zeros((20, 160, 160), np.float32)
    for mask, (left, top, right, _) in zip(soft, boxes / 4, strict=False):
        cv2.circle(mask, (int(left), int(top)), int(right - left) + 8, 1, -1)

    def our_boxes():
        return result.to_source(boxes=boxes, labels=labels, scores=scores).boxes

    def by_hand():
        return ((boxes - [0, 140, 0, 140]) * 2).clip(0, [1280, 720, 1280, 720])

    def our_masks():
        return result.to_source(masks=soft).masks

    def resized():
        return np.stack([cv2.resize(mask[35:125], (1280, 720)) > 0.5 for mask in soft])

    yield row("`to_source`, 300 boxes", "NumPy by hand", our_boxes, by_hand, 800)
    yield row("`to_source`, 20 masks at stride 4", "OpenCV", our_masks, resized, 32)


def evaluating(on, kind):
    path = DATA / "coco/instances.json"
    data, found = ow.read_dataset(path), []
    for sample in data:
        many = sample.select(np.arange(len(sample.boxes)).repeat(5))
        off = rng.normal(0, 3, (len(many.boxes), 2))
        rings = [[r + o for r in own] for own, o in zip(many.polygons, off, strict=True)]
        found.append(
            sample.to_source(polygons=rings, labels=many.labels, scores=rng.random(len(off)))
        )
    results = ow.coco_results(found, data)

    def ours():
        return ow.evaluate(found, data, on=on)["AP"]

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO(path)

        def peer():
            evaluation = COCOeval(truth, truth.loadRes([dict(r) for r in results]), kind)
            evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
            return evaluation.stats[0]

        assert abs(ours() - peer()) < 1e-3
        return row(f"`evaluate`, {on} of {len(data)} images", "pycocotools", ours, peer, 2)


def main():
    torch.set_num_threads(1)
    rows = [merging(80), merging(1), *going_back()]
    rows += [evaluating("boxes", "bbox"), evaluating("masks", "segm")]
    table(["CPU ms", "onewarp", "Peer", "Its time", "Ratio"], rows)


if __name__ == "__main__":
    main()
