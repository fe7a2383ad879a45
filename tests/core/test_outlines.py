"""Masks and polygons, as properties and against pycocotools."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from pycocotools import mask as coco
from scenery import blank, rectangle

import onewarp as ow
from onewarp.geometry import rle

masks = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=14), fill=st.nothing())
windows = st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(7, 16), st.integers(7, 16))
points = st.tuples(st.floats(-20, 60, width=32), st.floats(-20, 60, width=32))


def box_of(mask):
    y, x = np.nonzero(mask)
    return [x.min(), y.min(), x.max() + 1, y.max() + 1]


@given(masks)
def test_a_mask_comes_back_exactly_also_by_way_of_its_polygons(mask):
    sample = ow.Sample(blank(*mask.shape), masks=[mask])
    assert np.array_equal(sample.masks[0], mask)
    assert np.array_equal(ow.Sample(sample.image, polygons=sample.polygons).masks[0], mask)


@given(masks, windows)
def test_a_cut_mask_is_the_slice_and_its_box_is_tight(mask, window):
    left, top, right, bottom = window
    expected = np.pad(mask, ((0, 16), (0, 16)))[top:bottom, left:right][:, ::-1]
    result = ow.Pipeline([ow.Crop(window), ow.HorizontalFlip(p=1)])(
        ow.Sample(blank(*mask.shape), masks=[mask])
    )
    if expected.any():
        assert np.array_equal(result.masks[0], expected)
        assert result.boxes[0].tolist() == box_of(expected)
        assert result.visible[0] == pytest.approx(expected.sum() / mask.sum())
    elif mask.any():
        assert len(result.boxes) == 0


@given(st.lists(st.lists(points, min_size=3, max_size=9), min_size=1, max_size=3), windows)
def test_cutting_any_polygon_commutes_with_drawing_it(rings, window):
    sample = ow.Sample(blank(40, 40), polygons=[rings])
    cut = sample.crop(window, boxes="free").masks[0]
    expected = sample.masks[0, window[1] : window[3], window[0] : window[2]]
    assert (cut != expected).sum() <= 2  # a centre that lies on an edge may fall either way


def test_a_cut_may_leave_many_more_points_than_there_were():
    angles = np.arange(2000) * 2 * np.pi / 2000
    spikes = np.where(np.arange(2000) % 2, 45, 15)[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    star = ow.Sample(blank(100, 100), polygons=[[spikes + 50]] * 2)
    cut = star.crop((30, 30, 70, 70))
    assert len(cut.polygons[0][0]) >= 3000 and cut.boxes.tolist() == [[0, 0, 40, 40]] * 2
    assert (cut.masks != star.masks[:, 30:70, 30:70]).mean() < 0.01
    alone = ow.Sample(blank(100, 100), polygons=[[spikes + 50]]).crop((30, 30, 70, 70))
    assert np.array_equal(alone.polygons[0][0], cut.polygons[1][0])


@given(masks)
def test_run_lengths_agree_with_pycocotools(mask):
    theirs = coco.encode(np.asfortranarray(mask, np.uint8))
    sample = ow.Sample(blank(*mask.shape), masks=[theirs])
    assert np.array_equal(sample.masks[0], mask)
    runs = rle.runs_inside(sample.objects.shapes(), 0, sample.size)
    assert rle.encode(runs, sample.size)["counts"] == theirs["counts"].decode()


@given(st.text(max_size=12) | st.lists(st.integers(-5, 2**70), max_size=5))
def test_bad_run_lengths_are_refused(counts):
    try:
        sample = ow.Sample(blank(4, 5), masks=[{"size": [4, 5], "counts": counts}])
    except ValueError as error:
        assert "run" in str(error)
    else:
        assert sample.masks.shape == (1, 4, 5)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_ring_inside_another_is_a_hole_and_overlapping_ones_unite(direction):
    outer, inner, beside = (
        rectangle(10, 10, 50, 50),
        rectangle(20, 20, 30, 30),
        rectangle(40, 10, 60, 50),
    )
    sample = ow.Sample(blank(), polygons=[[outer, inner[::direction], beside[::direction]]])
    assert sample.masks.sum() == 50 * 40 - 100
    assert len(sample.crop((21, 21, 29, 29)).boxes) == 0


def test_masks_at_a_stride_and_as_ids():
    sample = ow.Sample(
        blank(81, 100),
        polygons=[[rectangle(20, 20, 28, 28)], [rectangle(0, 0, 40, 40)], []],
        boxes=[[20, 20, 28, 28], [0, 0, 40, 40], [1, 1, 9, 9]],
    )
    assert ow.Format(mask_stride=4)(sample).masks.sum((1, 2)).tolist() == [4, 100, 0]
    ids = ow.Format(mask_stride=4, mask_ids=True)(sample).masks
    assert ids.shape == (21, 25) and np.bincount(ids.ravel()).tolist() == [425, 4, 96]
    assert not ow.Affine(rotate=10)(sample).masks[2].any()


def test_coco_masks_agree_with_pycocotools(shared):
    file = json.loads((shared / "data/coco/instances.json").read_text())
    images, scores = {image["id"]: image for image in file["images"]}, []
    for annotation in file["annotations"]:
        size, shape = (
            [images[annotation["image_id"]][side] for side in ("height", "width")],
            annotation["segmentation"],
        )
        packed = coco.frPyObjects(shape, *size)
        theirs = coco.decode(packed if annotation["iscrowd"] else coco.merge(packed)) > 0
        given = {"masks" if annotation["iscrowd"] else "polygons": [shape]}
        ours = ow.Sample(np.zeros(size, np.uint8), **given).masks[0]
        scores.append((ours & theirs).sum() / (ours | theirs).sum())
    assert np.mean(scores) >= 0.97


@given(arrays(bool, (12, 16), fill=st.nothing()))
def test_a_dialects_halved_mask_is_flipped_as_it_was_drawn(mask):
    halved = ow.Sample(blank(12, 16), masks=[mask]).resize((6, 8), boxes="free")
    flipped = halved.warp([[-1, 0, 8], [0, -1, 6]], boxes="free")
    assert np.array_equal(flipped.masks[0], mask[1::2, 1::2][::-1, ::-1])


@pytest.mark.parametrize("turn", [False, True])
def test_rings_inside_rings_are_holes_and_islands_by_turns(turn):
    def square(x, half):
        ring = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * half + (x, 5)
        return ring[:, ::-1] if turn else ring

    frame = np.array([(0, 0), (400, 0), (400, 10), (0, 10)])
    rings = [square(x, half) for x in range(5, 400, 10) for half in (3, 1)]
    sample = ow.Sample(np.zeros((400, 400)), polygons=[[*rings, frame[:, ::-1] if turn else frame]])
    assert sample.masks.sum() == 4000 - 40 * (36 - 4)


@given(st.lists(st.lists(points, min_size=3, max_size=9), min_size=1, max_size=4), st.integers(0))
def test_labels_are_the_same_whenever_they_are_read(rings, seed):
    """Warps wait until then, through a mosaic too."""
    polygons = [[ring] if place % 3 else [] for place, ring in enumerate(rings, 1)]
    boxes = [[*np.min(ring, 0), *np.max(ring, 0)] for ring in rings]
    sample = ow.Sample(blank(40, 50), boxes=boxes, polygons=polygons, labels=range(len(rings)))
    rule = ["fit", "enclose", "free"][seed % 3]
    steps = [
        ow.Affine((-40, 40), (0.5, 2), boxes=rule),
        ow.HorizontalFlip(),
        ow.Mosaic(40),
        ow.Perspective(),
        ow.RandomCrop(50),
    ]
    reading, idle = ow.FilterBoxes(0), ow.Pipeline([])
    early, late = (
        ow.Pipeline([op for step in steps for op in (step, between)])(sample, seed, pool=[sample])
        for between in (reading, idle)
    )
    for name in "boxes", "labels", "visible", "source_index":
        assert np.array_equal(getattr(early, name), getattr(late, name))
    assert all(map(np.array_equal, early.objects.outlines, late.objects.outlines))


@given(arrays(bool, array_shapes(min_dims=3, max_dims=3, max_side=9), fill=st.booleans()))
def test_the_masks_of_a_stack_stay_apart(stack):
    sample = ow.Sample(blank(*stack.shape[1:]), masks=stack * np.uint8(200))
    assert np.array_equal(sample.masks, stack)


def test_a_long_mask_of_noise_comes_back():
    stack = np.random.default_rng(0).random((2, 90, 131)) < 0.5
    assert np.array_equal(ow.Sample(blank(90, 131), masks=stack).masks, stack)


def test_rows_of_a_dataset_move_as_samples_of_their_own_do(tmp_path):
    """The file lists objects in another order than their images, and some have no polygon."""
    Image.fromarray(blank(40, 50)).save(tmp_path / "a.png")
    images = [{"id": n, "file_name": "a.png", "height": 40, "width": 50} for n in range(4)]
    annotations = [
        {
            "id": n,
            "image_id": n % 3,
            "category_id": n % 2,
            "bbox": [n, 5, 30, 20],
            "segmentation": [[n, 5, n + 30, 9, n + 7, 25]] if n % 4 else [],
        }
        for n in range(10)
    ]
    classes = [{"id": n, "name": str(n)} for n in range(2)]
    content = {"images": images, "annotations": annotations, "categories": classes}
    (tmp_path / "labels.json").write_text(json.dumps(content))
    with pytest.warns(ow.DataWarning, match="no outline"):
        data = ow.read_dataset(tmp_path / "labels.json")
    copies = [sample.select(slice(None)) for sample in data]
    pipe = ow.Pipeline([ow.Mosaic(32), ow.Affine((-30, 30), size=40), ow.MixUp(weigh=False)])
    for seed in range(12):
        ours, theirs = (pipe(pool[seed % 4], seed, pool=pool) for pool in (data, copies))
        for name in "boxes", "labels", "visible", "source_index", "masks":
            assert np.array_equal(getattr(ours, name), getattr(theirs, name))
