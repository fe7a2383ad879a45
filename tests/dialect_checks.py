"""Checks that every step of a dialect must pass."""

import pickle

import numpy as np
from scenery import blob_sample, centroid, noise

import onewarp as ow


def saved_and_read(pipe, folder):
    pipe.save(folder / "saved.yaml", overwrite=True)
    return ow.load_config(folder / "saved.yaml").pipeline


def assert_same(first, second):
    if isinstance(first, list):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
        return
    for name in "image", "boxes", "labels", "weights":
        one, other = np.asarray(getattr(first, name)), np.asarray(getattr(second, name))
        assert (one.shape, one.dtype) == (other.shape, other.dtype)  # NumPy 1.23 has no `strict`
        np.testing.assert_array_equal(one, other)


def check_step(pipe, folder):
    """Every field stays in step, an empty sample passes, and a saved copy does the same."""
    masks = np.zeros((3, 80, 100), bool)
    boxes = np.array([[10, 10, 40, 50], [50, 30, 90, 70], [0, 0, 12, 12]])
    for mask, (x1, y1, x2, y2) in zip(masks, boxes, strict=True):
        mask[y1:y2, x1:x2] = True
    centers = (boxes[:, None, :2] + boxes[:, None, 2:]) / 2
    full = ow.Sample(
        noise(),
        boxes=boxes,
        labels=[1, 2, 3],
        masks=masks,
        keypoints=centers,
        rotated_boxes=np.column_stack([centers[:, 0], boxes[:, 2:] - boxes[:, :2], [0] * 3]),
        semantic=masks.argmax(0).astype(np.uint8),
        track=[10, 20, 30],
        image_labels=[1],
        meta={"chip": (0, 0, 96, 72)},
    )
    empty = ow.Sample(noise(), image_labels=[1], meta=full.meta)
    copy = pickle.loads(pickle.dumps(saved_and_read(pipe, folder)))
    for seed in range(4):
        for sample in full, empty:
            results = pipe(sample, seed, pool=[sample])
            assert_same(results, copy(sample, seed, pool=[sample]))
            for result in results if isinstance(results, list) else [results]:
                if sample is full:
                    assert result.track.tolist() == (10 * result.labels).tolist()
                    assert result.masks.shape == (len(result.boxes), *result.size)
                    assert len(result.keypoints) == len(result.rotated_boxes) == len(result.boxes)
                    assert result.semantic.shape == result.size
                else:
                    assert not result.boxes.any()


def check_geometry(pipe, seeds=6):
    """A keypoint, a box and a mask stay on a disc, wherever all of it is still in the picture."""
    sample, whole = blob_sample(), 0
    for seed in range(seeds):
        result = pipe(sample, seed).formatted(normalized=False, box_format="xyxy")
        if len(result.boxes) == 0 or result.visible[0] < 0.9999:
            continue
        green, whole = result.image[..., 1].astype(float), whole + 1
        disc = centroid(green * (green > 0.02 * green.max()))
        slack = 0.4 * max(1, (result.boxes[0, 2] - result.boxes[0, 0]) / 40)
        assert np.abs(result.keypoints[0, 0, :2] - disc).max() < slack
        assert np.abs(result.boxes[0].reshape(2, 2).mean(0) - disc).max() < slack
        assert np.abs(centroid(result.masks[0]) - disc).max() < slack
    assert whole
