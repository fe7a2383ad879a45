"""Labels of a user's own: points, maps, identities, ragged rows and kinds from outside."""

import pickle

import numpy as np
import pytest

import onewarp as ow
from onewarp.sample.kinds import Incidental

BLANK = np.zeros((80, 100, 3), np.uint8)
BOXES = [[10, 10, 40, 50], [50, 20, 90, 70]]
XY = np.array([[[12, 14], [30, 44]], [[55, 25], [88, 66]]], np.float32)
CLASSES = np.random.default_rng(0).integers(0, 9, (80, 100)).astype(np.uint8)
FLIP = ow.HorizontalFlip(p=1)
STEPS = [
    FLIP,
    ow.Affine(rotate=(-40, 40), scale=(0.7, 1.6)),
    ow.RandomCrop(50),
    ow.Elastic(),
    ow.Cutout(),
    ow.Mosaic(64),
    ow.MixUp(),
    ow.CutMix(),
    ow.Pad(30, mirror=True),
    ow.InsideBoxes([FLIP]),
]


def twins():
    """Each field of its own has a built-in one that must fare the same."""
    own = {"grip": ow.Points(XY), "zones": ow.Map(CLASSES, fill=255)}
    own["heat"] = ow.Map(CLASSES / np.float32(9), smooth=True)
    built_in = {"keypoints": XY, "semantic": CLASSES, "extra_channels": CLASSES / np.float32(9)}
    return ow.Sample(BLANK, boxes=BOXES, keypoint_pairs=[], **own, **built_in)


def assert_twins(sample):
    labeled = sample.keypoints[..., 2] > 0
    assert np.array_equal(~np.isnan(sample.grip).any(2), labeled)
    np.testing.assert_allclose(sample.grip[labeled], sample.keypoints[labeled, :2], atol=1e-3)
    assert np.array_equal(sample.zones, sample.semantic)
    assert np.array_equal(sample["heat"], sample.extra_channels)


@pytest.mark.parametrize("step", STEPS, ids=lambda step: type(step).__name__)
def test_own_points_and_maps_fare_as_the_built_in_ones(step):
    for seed in range(3):
        assert_twins(pickle.loads(pickle.dumps(step(twins(), seed, pool=[twins()]))))


def test_own_points_and_maps_go_back_to_the_source():
    result = ow.Pipeline([FLIP, ow.Letterbox(200), ow.Format(normalized=True)])(twins())
    assert result.grip.max() < 1
    back = result.to_source(boxes=result.boxes, grip=result.grip, zones=result.zones)
    np.testing.assert_allclose(back.grip, XY, atol=1e-3)
    assert np.array_equal(back.zones, CLASSES)


def test_own_points_have_no_pairs_and_may_differ_in_number():
    lanes = ow.Points([[(1, 2), (3, 4)], [(5, 6)]])
    sample = ow.Sample(BLANK, keypoints=XY, keypoint_pairs=[(0, 1)], keypoints2=lanes)
    wanted = [[(99, 2), (97, 4)], [(95, 6), (np.nan, np.nan)]]
    np.testing.assert_array_equal(FLIP(sample).keypoints2, wanted)
    assert np.isnan(sample.overlay(ow.Sample(BLANK, boxes=BOXES), weight=0.5).keypoints2[2:]).all()


def test_a_marked_column_does_not_mix_with_a_plain_one():
    with pytest.raises(ow.TargetError, match="`grip` is marked as Points"):
        twins().overlay(twins().replace(grip=None).replace(grip=XY), weight=0.5)


def test_a_files_incidental_column_is_left_out_of_a_mix_that_lacks_it():
    plain = ow.Sample(BLANK, boxes=BOXES)
    read = plain.replace(occluded=Incidental([True, False]))
    assert FLIP(read).overlay(read, weight=0.5).occluded.tolist() == [True, False] * 2
    assert "occluded" not in plain.overlay(read, weight=0.5)


def test_true_labels_mix_with_scored_ones_as_certain():
    plain = ow.Sample(BLANK, boxes=BOXES)
    mixed = plain.overlay(plain.replace(scores=[0.5, 0.25]), weight=0.5)
    assert mixed.scores.tolist() == [1, 1, 0.5, 0.25]


def test_replace_keeps_a_fields_kind_and_none_takes_it_away():
    sample = FLIP(twins().replace(grip=XY + 1, zones=CLASSES + 1, heat=None, keypoints=None))
    assert sample.grip[0, 0].tolist() == [87, 15] and sample.keypoints is None
    assert ow.Pad(1)(sample).zones[0, 0] == 255 and "heat" not in sample
    with pytest.raises(KeyError, match="did you mean 'grip'"):
        sample["grips"]


@pytest.mark.parametrize("dtype, fill", [(bool, 0), ("u1", -1), ("f4", np.nan), ("i8", 0.5)])
def test_a_map_holds_its_values_and_its_fill(dtype, fill):
    values = np.dstack([CLASSES, CLASSES.T.reshape(80, 100)]).astype(dtype)
    padded = ow.Pad(2)(ow.Sample(BLANK, flow=ow.Map(values, fill))).flow
    np.testing.assert_array_equal(padded[2:-2, 2:-2], values)
    np.testing.assert_array_equal(padded[0], fill)


def test_ragged_and_text_columns_follow_their_objects():
    ragged = ow.Sample(BLANK, boxes=BOXES, tokens=[[1], [2, 3]], word=["a", "bc"])
    square = ow.Sample(BLANK, boxes=BOXES, tokens=[[4, 5], [6, 7]], word=["longer", ""])
    mixed = ragged.overlay(square, weight=0.5).select([1, 2])
    mixed.tokens[0][0] = 9
    assert [row.tolist() for row in mixed.tokens] == [[2, 3], [4, 5]]
    assert mixed.word.tolist() == ["bc", "longer"]


def test_mixing_keeps_track_ids_apart_the_same_way_in_every_frame():
    pipe = ow.Pipeline([ow.GridMosaic(200), ow.MixUp()])
    first = ow.Sample(BLANK, boxes=BOXES, track_ids=[7, 0], labels=[0, 1])
    ids = [pipe(frame, 0, pool=[frame]).track_ids for frame in (first, first.select([1]))]
    assert len(set(ids[0])) == len(ids[0]) == 16 and ids[0][0] == 7
    assert ids[0][1::2].tolist() == ids[1].tolist()


def test_track_ids_may_be_names_or_missing():
    named = ow.Sample(BLANK, boxes=BOXES, track_ids=["a", "b"])
    assert named.overlay(named, weight=0.5).track_ids.tolist() == ["a", "b", "a#1", "b#1"]
    numbered = named.replace(track_ids=[3, -1])
    mixed = named.replace(track_ids=None).overlay(numbered, weight=0.5)
    assert mixed.track_ids.tolist() == [-1, -1, 2**32 + 3, -1]


@pytest.mark.parametrize("steps", [[], [ow.Mosaic(90), ow.MixUp()], [ow.CutMix(), ow.CutMix()]])
def test_each_object_says_which_image_it_came_from(steps):
    pool = [ow.Sample(BLANK, boxes=BOXES, labels=[n, n], meta={"n": n}) for n in range(9)]
    results = [ow.Pipeline([*steps, ow.CenterCrop(70)])(pool[0], n, pool=pool) for n in range(5)]
    for result in results:
        assert [result.sources[i].meta["n"] for i in result.source_index] == result.labels.tolist()
    assert any(result.source_index.any() for result in results) == bool(steps)


def test_from_source_moves_labels_as_the_results_own_were():
    source = twins().replace(labels=[1, 2])
    steps = [ow.RandomCrop(60), ow.Pad(20), ow.Affine(rotate=(-30, 30)), FLIP, ow.Elastic()]
    for seed in range(4):
        wanted = ow.Pipeline(steps)(source, seed)
        unlabeled = pickle.loads(pickle.dumps(ow.Pipeline(steps)(ow.Sample(BLANK), seed)))
        carried = unlabeled.from_source(source)
        for name in ("boxes", "labels", "keypoints", "grip", "zones", "image"):
            np.testing.assert_array_equal(carried[name], wanted[name])
    with pytest.raises(ValueError, match="on the source image"):
        wanted.from_source(ow.Resize(9)(source))


@pytest.mark.slow
def test_to_source_takes_any_tensor():
    torch = pytest.importorskip("torch")
    boxes = torch.tensor(BOXES, dtype=torch.bfloat16, requires_grad=True)
    masks = torch.ones(2, 1, 20, 25, dtype=torch.bfloat16, requires_grad=True)
    scores = list(torch.tensor([0.5, 0.25], requires_grad=True))
    found = FLIP(ow.Sample(BLANK)).to_source(
        boxes=boxes, masks=masks, scores=scores, depth=masks[0, 0], embedding=boxes
    )
    assert found.boxes[0].tolist() == [60, 10, 90, 50] and found.scores.tolist() == [0.5, 0.25]
    assert found.masks.all() and found.depth.all() and found.embedding.tolist() == BOXES
