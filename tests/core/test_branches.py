"""`Branch` and `Best`."""

import numpy as np
import pytest
from labelfiles import save_image
from numpy.testing import assert_allclose, assert_array_equal
from scenery import noise

import onewarp as ow

BOXES = [[10, 10, 40, 40], [70, 50, 110, 90]]
BRANCH = ow.Branch(
    weak=[ow.HorizontalFlip(), ow.Resize((48, 64))],
    strong=[ow.HorizontalFlip(), ow.Affine(scale=(0.7, 0.9), size=96), ow.ColorJitter()],
)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("pairs"), []
    for n in range(8):
        save_image(folder / f"{n}.jpg", 96, 128, n)
        labels = ["common", "common" if n else "rare"]
        rows.append({"image": folder / f"{n}.jpg", "boxes": BOXES, "labels": labels})
    return ow.from_rows(rows)


def test_views_have_their_own_draws_and_steps(data):
    branch = ow.Branch(a=ow.Affine(rotate=(-9, 9)), b=ow.Affine(rotate=(-9, 9)))
    views = ow.Pipeline([ow.Resize(64), branch, ow.Normalize()])(data[0], seed=0)
    assert list(views) == ["a", "b"] and not np.allclose(views["a"].boxes, views["b"].boxes)
    assert [step.name for step in views["b"].steps] == ["Resize", "Branch", "Affine"]
    assert_array_equal(views.images["b"], views["b"].image)
    assert views["a"].image.dtype == np.float32
    assert list(ow.Branch(a=ow.Resize(8), p=0)(data[0])) == ["a"]
    with pytest.raises(KeyError, match="did you mean 'weak'"):
        BRANCH(data[0])["waek"]


@pytest.mark.parametrize("workers", [0, pytest.param(1, marks=pytest.mark.slow)])
def test_a_teachers_boxes_reach_the_students_view_from_one_decode(data, workers):
    loader = ow.Loader(data, BRANCH, batch_size=4, workers=workers)
    for batch in loader:
        assert batch["weak"].images.shape == (4, 3, 48, 64)
        assert batch["strong"].images.shape == (4, 3, 96, 96)
        for weak, strong in zip(batch["weak"], batch["strong"], strict=True):
            carried = strong.from_source(weak.to_source(boxes=weak.boxes))
            assert_allclose(carried.boxes, strong.boxes, atol=1e-3)
        assert_array_equal(batch[1]["weak"].image, batch["weak"][1].image)
    assert loader.decoded == len(data)


def test_views_of_clips_and_mixing_after_a_branch(data):
    pipe = ow.Pipeline([ow.Animate(2), BRANCH, ow.MixUp()])
    batch = next(iter(ow.Loader(data, pipe, batch_size=3, workers=0)))
    assert batch["weak"].images.shape == (3, 2, 3, 48, 64) and len(batch.parts) == 2
    first, second = batch[2]["strong"]
    assert [s.path for s in first.sources] == [s.path for s in second.sources]
    assert batch.draw().height > 6 * 200


def test_a_group_of_ones_own_shares_its_draws():
    class Stereo(ow.Group):
        draws = "shared"

    pair = Stereo({side: ow.Sample(noise(), boxes=[BOXES[0]]) for side in ("left", "right")})
    pipe = ow.Pipeline([ow.ResizedCrop(32), ow.ColorJitter()])
    images = next(iter(ow.Loader([pair] * 2, pipe, batch_size=2, workers=0))).images
    assert_array_equal(images[:, 0], images[:, 1])
    assert not np.array_equal(images[0], images[1])


def test_best_keeps_the_highest_score_and_decodes_nothing_else(data):
    scores = []

    def score(sample):
        scores.append(float(sample.boxes[0, 0]))
        return scores[-1]

    best = ow.Best(ow.Affine(translate=(-0.05, 0.05)), of=5, score=score)
    result = best(data[0], seed=2)
    assert len(set(scores)) == 5 and result.boxes[0, 0] == max(scores)
    assert [step.name for step in result.steps] == ["Best", "Affine"]
    assert_array_equal(best(data[0], seed=2).image, result.replay(data[0]).image)
    loader = ow.Loader(data, best, batch_size=4, workers=0)
    assert len(list(loader)) == 2 and loader.decoded == len(data)
    with pytest.raises(ValueError, match="NaN"):
        ow.Best(ow.Resize(8), score=lambda sample: np.nan)(data[0])


def test_candidates_share_the_draws_of_their_batch(data):
    best = ow.Best([ow.RandomCrop(48), ow.BatchResize([32, 40, 56, 64])], of=4)
    for batch in ow.Loader(data, best, batch_size=4, workers=0):
        assert len(np.unique(batch.sizes, axis=0)) == 1


def test_the_ready_scores_favour_what_they_say(data):
    rare, crop = ow.scores.rare_classes(data), ow.RandomCrop(56)
    assert rare(data[0]) == pytest.approx(1 + 1 / 15) and ow.scores.visible_objects()(data[0]) == 2

    def found(op):
        results = [op(data[0], seed) for seed in range(30)]
        return sum(((each.labels == 1) & (each.visible >= 0.5)).sum() for each in results)

    assert found(ow.Best(crop, score=rare)) > 2 * found(crop) > 0


def test_branches_and_best_are_saved(data, tmp_path):
    best = ow.Best(ow.recipes.yolo(64), of=3, score=ow.scores.rare_classes(data, min_size=4))
    pipe = ow.Pipeline([best, ow.Animate(3), ow.Best([ow.Resize(8)]), BRANCH])
    pipe.save(tmp_path / "pipe.yaml")
    assert ow.load_config(tmp_path / "pipe.yaml").pipeline == pipe
    with pytest.raises(ValueError, match="cannot be saved"):
        ow.Pipeline([ow.Best(ow.Resize(8), score=len)]).save(tmp_path / "own.yaml")
