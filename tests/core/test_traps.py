"""Small inputs that detection pipelines get wrong. The image is 100 wide and 80 high."""

import math

import numpy as np
import pytest
from pycocotools import mask as coco
from scenery import CROP, blank, blob_sample, centroid, circle, distances, rectangle

import onewarp as ow

FLIP, FLIP_DOWN = ow.HorizontalFlip(p=1), ow.VerticalFlip(p=1)


def test_left_and_right():
    eyes = ow.Sample(
        blank(),
        boxes=[[5, 5, 35, 25]],
        keypoints=[[[12, 12, 2], [28, 12, 1]]],
        keypoint_pairs=[(0, 1)],
    )
    assert FLIP(eyes).keypoints[0].tolist() == [[72, 12, 1], [88, 12, 2]]
    assert FLIP_DOWN(eyes).keypoints[0].tolist() == [[28, 68, 1], [12, 68, 2]]
    assert FLIP(FLIP_DOWN(eyes)).keypoints[0, 0].tolist() == [88, 68, 2]


def test_mirroring_undeclared_pairs_is_refused():
    fields = {"boxes": [[5, 5, 35, 25]], "keypoints": [[[12, 12, 2], [28, 12, 1]]]}
    with pytest.raises(ow.TargetError, match=r"HorizontalFlip.*keypoint_pairs"):
        FLIP(ow.Sample(blank(), **fields))
    assert FLIP(ow.Sample(blank(), **fields, keypoint_pairs=[])).keypoints[0, 0, 0] == 88


@pytest.mark.parametrize(
    "outline",
    [{"polygons": [[circle((50, 40), 15)]]}, {"masks": [distances((80, 100), (50, 40)) < 15]}],
)
def test_a_turned_box_fits_its_outline(outline):
    turned = ow.Affine(rotate=45)(ow.Sample(blank(), boxes=[[35, 25, 65, 55]], **outline))
    np.testing.assert_allclose(turned.boxes, [[35, 25, 65, 55]], atol=1)


def test_a_bare_box_turned_back_is_as_it_was():
    pipe = ow.Pipeline([ow.Affine(rotate=45), ow.Affine(rotate=-45)])
    np.testing.assert_allclose(
        pipe(ow.Sample(blank(), boxes=[[35, 25, 65, 55]])).boxes, [[35, 25, 65, 55]], atol=1e-3
    )


def test_a_box_that_is_not_turned_or_cut_stays_the_annotators():
    loose = ow.Sample(blank(), boxes=[[0, 0, 100, 80]], polygons=[[rectangle(20, 20, 40, 40)]])
    pipe = ow.Pipeline([ow.Resize((217, 333)), FLIP, ow.QuarterTurn(1), ow.Pad(5)])
    np.testing.assert_allclose(pipe(loose).boxes, [[5, 5, 222, 338]], atol=1e-3)


DRIFTS = [
    ow.Resize((500, 777)), ow.Resize((120, 170)), FLIP, FLIP_DOWN, ow.Affine(rotate=30),
    ow.Affine(rotate=90), ow.Affine(rotate=180), ow.Letterbox(640, fill=0),
]  # fmt: skip


@pytest.mark.parametrize("op", [*DRIFTS, ow.Pipeline(DRIFTS)], ids=lambda op: repr(op)[:30])
def test_no_sub_pixel_drift(op):
    source = blob_sample(center=(150.5, 101))
    result = op(source)
    blob, disc = centroid(result.image[..., 0]), centroid(result.image[..., 1])
    assert np.abs(result.keypoints[0, 0, :2] - blob).max() < 0.1
    assert np.abs(result.boxes[0].reshape(2, 2).mean(0) - blob).max() < 0.1
    assert np.abs(centroid(result.masks[0]) - disc).max() < 0.35


def test_a_rectangle_fills_its_own_pixels():
    mask = ow.Sample(blank(), polygons=[[rectangle(10, 10, 30, 40)]]).masks[0]
    assert mask.sum() == 600 == mask[10:40, 10:30].sum()


def test_fields_stay_in_step():
    boxes = [[0, 0, 12, 12], [40, 30, 60, 50]]
    masks = ow.Sample(blank(), polygons=[[rectangle(*box)] for box in boxes]).masks
    sample = ow.Sample(
        blank(),
        boxes=boxes,
        labels=[1, 2],
        masks=masks,
        keypoints=[[[5, 5, 2]], [[45, 35, 2]]],
        track_id=["a", "b"],
    )
    result = ow.Crop(CROP)(sample)
    assert result.boxes.tolist() == [[20, 10, 40, 30]]
    assert (result.labels.tolist(), result.track_id.tolist(), result.masks.sum()) == (
        [2],
        ["b"],
        400,
    )
    assert result.keypoints.tolist() == [[[25, 15, 2]]]


def test_a_keypoint_that_leaves_keeps_its_slot_and_never_returns():
    sample = ow.Sample(
        blank(), boxes=[[10, 30, 50, 50]], keypoints=[[[12, 35, 2], [45, 35, 2], [0, 0, 0]]]
    )
    assert ow.Crop(CROP)(sample).keypoints[0].tolist() == [[0, 0, 0], [25, 15, 2], [0, 0, 0]]
    assert ow.Pad(20)(ow.Crop(CROP)(sample)).keypoints[0, :, 2].tolist() == [0, 2, 0]


def test_a_concave_polygon_is_cut_in_two():
    u = [(30, 25), (40, 25), (40, 65), (60, 65), (60, 25), (70, 25), (70, 75), (30, 75)]
    result = ow.Crop(CROP)(ow.Sample(blank(), polygons=[[u]]))
    assert (len(result.polygons), len(result.polygons[0]), result.masks.sum()) == (1, 2, 700)
    assert not result.masks[0, :, 20:40].any()
    assert result.boxes.tolist() == [[10, 5, 50, 40]]


@pytest.mark.parametrize("form", ["list", "string"])
def test_a_crowd_region_moves_and_stays_marked(form):
    region = {"size": [80, 100], "counts": [810, 30, 50, 30, 7080]}
    packed = coco.frPyObjects(region, 80, 100)
    if form == "string":
        region["counts"] = packed["counts"].decode()
    sample = ow.Sample(blank(), masks=[np.eye(80, 100), region], crowd=[0, 1])
    assert FLIP(sample).crowd.tolist() == [False, True]
    assert np.array_equal(FLIP(sample).masks[1], coco.decode(packed)[:, ::-1])
    assert ow.FilterBoxes(crowd=False)(sample).crowd.tolist() == [False]


def test_a_rotated_box_at_the_border():
    sample = ow.Sample(blank(80, 200), rotated_boxes=[[90, 40, 60, 10, math.radians(20)]])
    _, _, width, height, angle = ow.Crop((0, 0, 100, 80))(sample).rotated_boxes[0]
    assert (math.degrees(angle), height) == pytest.approx((20, 10), abs=0.01)
    assert 40 < width < 45
    np.testing.assert_allclose(
        FLIP(sample).rotated_boxes, [[110, 40, 60, 10, math.radians(-20)]], atol=1e-4
    )


@pytest.mark.parametrize("seed", range(8))
def test_mosaic_with_everything(seed):
    def colored(level, height, width, count):
        points = np.random.default_rng(level).uniform(10, (width - 10, height - 10), (count, 17, 2))
        masks = np.zeros((count, height, width), bool)
        masks[:, 2:-2, 2:-2] = True
        return ow.Sample(
            blank(height, width, level),
            labels=[level] * count,
            masks=masks,
            keypoints=points,
            keypoint_pairs=[],
        )

    pool = [
        colored(30, 80, 100, 1),
        colored(70, 120, 60, 1),
        colored(160, 50, 50, 0),
        colored(220, 90, 200, 1),
    ]
    result = ow.Pipeline([ow.Mosaic(128), ow.Affine(rotate=30)])(pool[0], seed, pool=pool)
    assert result.keypoints.shape == (len(result.labels), 17, 3) and len(result.labels) > 0
    for label, mask, points in zip(result.labels, result.masks, result.keypoints, strict=True):
        x, y = points[points[:, 2] > 0, :2].astype(int).T
        assert (result.image[mask] == label).all() and (result.image[y, x] == label).all()


def test_back_to_the_original():
    source = blob_sample()
    result = ow.Pipeline([FLIP, ow.Letterbox(640)])(source)
    back = result.to_source(
        boxes=result.boxes, keypoints=result.keypoints, masks=result.masks, labels=[7], scores=[0.5]
    )
    np.testing.assert_allclose(back.boxes, source.boxes, atol=0.01)
    np.testing.assert_allclose(back.keypoints, source.keypoints, atol=0.01)
    assert np.array_equal(back.masks, source.masks) and np.array_equal(back.image, source.image)
    assert (back.labels.tolist(), back.scores.tolist()) == ([7], [0.5])
