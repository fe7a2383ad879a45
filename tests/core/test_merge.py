"""Merging what several views of one image found."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import onewarp as ow

BLANK = np.zeros((200, 300, 3), np.uint8)


def found(view, *names):
    return view.to_source(scores=view.visible, **{n: view[n] for n in ("labels", *names)})


def plain_suppression(shapes, labels, scores, threshold):
    kept = []
    for n in np.argsort(-scores, kind="stable"):
        rivals = [shapes[k] for k in kept if labels[k] == labels[n]]
        if all((shapes[n] & s).sum() <= threshold * (shapes[n] | s).sum() for s in rivals):
            kept.append(n)
    return kept


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.booleans(), st.sampled_from([0.0, 0.1013, 0.3007]))
def test_suppression_agrees_with_counting_pixels(seed, masked, threshold):
    rng = np.random.default_rng(seed)
    corners = rng.integers(0, 30, (25, 2))
    boxes = np.hstack([corners, corners + rng.integers(1, 30, (25, 2))])
    shapes = np.zeros((25, 60, 60), bool)
    for shape, (left, top, right, bottom) in zip(shapes, boxes, strict=True):
        shape[top:bottom, left:right] = rng.random((bottom - top, right - left)) < 0.8 + (
            not masked
        )
        shape[top, left] = True
    labels, scores = rng.integers(0, 2, 25), rng.random(25).astype("f4")
    fields = {"masks": shapes} if masked else {"boxes": boxes}
    sample = ow.Sample(BLANK[:60, :60], labels=labels, scores=scores, row=np.arange(25), **fields)
    wanted = plain_suppression(shapes, labels, scores, threshold)
    assert ow.merge([sample], threshold).row.tolist() == wanted


@pytest.mark.parametrize("how", ["suppress", "join"])
def test_slanted_neighbours_stay_apart(how):
    boats = [[60 + 9 * n, 100, 90, 5, 0.8] for n in range(20)]
    sample = ow.Sample(BLANK, rotated_boxes=boats)
    views = ow.views(sample, (1, 0.5)) if how == "suppress" else ow.Tiles(sample, 100)
    merged = ow.merge([found(view, "rotated_boxes") for view in views], how=how)
    order = np.argsort(merged.rotated_boxes[:, 0])
    np.testing.assert_allclose(merged.rotated_boxes[order], boats, atol=0.02)


def test_a_slanted_object_joins_across_a_narrow_overlap():
    pier = [[150, 100, 240, 18, 0.6]]
    tiles = ow.Tiles(ow.Sample(BLANK, rotated_boxes=pier), 80, overlap=0.05)
    merged = ow.merge([found(tile, "rotated_boxes") for tile in tiles], how="join")
    np.testing.assert_allclose(merged.rotated_boxes, pier, atol=0.02)


def test_an_object_inside_another_is_no_piece_of_it():
    boxes = [[20, 20, 280, 180], [85, 85, 95, 95], [150, 30, 170, 120]]
    tiles = ow.Tiles(ow.Sample(BLANK, boxes=boxes), 100, overlap=0.2)
    merged = ow.merge([found(tile, "boxes") for tile in tiles], how="join")
    assert sorted(merged.boxes.tolist()) == boxes


def test_nothing_found_merges_to_nothing():
    views = [found(view, "boxes") for view in ow.views(ow.Sample(BLANK))]
    assert [len(ow.merge(views, how=how).boxes) for how in ("suppress", "join")] == [0, 0]


def test_the_maps_of_tiles_make_the_whole_map():
    rng = np.random.default_rng(0)
    classes, depth = rng.integers(0, 9, (200, 300)), rng.random((200, 300), "f4")
    sample = ow.Sample(BLANK, semantic=classes, depth=depth)
    tiles = [ow.PadToSize(140, position="center")(tile) for tile in ow.Tiles(sample, 128)]
    merged = ow.merge([found(tile, "semantic", "depth") for tile in tiles], how="join")
    assert np.array_equal(merged.semantic, classes)
    np.testing.assert_allclose(merged.depth, depth, atol=1e-6)


def test_views_vote_on_classes_and_average_measures():
    sample = ow.Sample(BLANK)
    maps = [np.full((200, 300), value) for value in (1, 4, 4)]
    merged = ow.merge([sample.to_source(semantic=m, depth=m.astype("f4")) for m in maps])
    assert (merged.semantic == 4).all() and (merged.depth == 3).all()
