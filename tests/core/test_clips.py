"""Clips: one set of draws for all frames, and runs of frames from a dataset."""

import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenery import noise, rectangle

import onewarp as ow

SIZE = 96, 128
MIXING = [ow.Mosaic(96), ow.GridMosaic(64), ow.MixUp(), ow.CutMix(), ow.CopyPaste(0.7)]
RECIPES = """affine centernet copy_paste deim detr dfine letterbox lsj mask_rcnn rtdetr ssd yolo
yolo_segment yolox"""


def frame(video, time, image=None):
    """Two objects move, and the third is there in even frames only."""
    x = 10 * time
    boxes = [[4 + x, 8, 34 + x, 40], [90 - x, 50, 120 - x, 90], [50, 2 + x, 70, 22 + x]]
    boxes = boxes[: 3 - time % 2]
    return ow.Sample(
        noise(*SIZE, seed=video) if image is None else image,
        boxes=boxes,
        labels=[3 * video + n for n in range(len(boxes))],
        polygons=[[rectangle(*box)] for box in boxes],
        track_ids=[7, 8, 9][: len(boxes)],
        meta={"video": video, "frame": time},
    )


def clip(video=0, length=3):
    """All its frames show the same pixels."""
    return ow.Clip(frame(video, time) for time in range(length))


POOL = [clip(video) for video in range(1, 5)]


@dataclass(frozen=True)
class AroundFirst(ow.Operator):
    """Looks at boxes and draws nothing."""

    def apply(self, sample, rng):
        boxes = sample.boxes
        return (
            sample.crop(boxes[:, :2].min(0).tolist() + list(SIZE[::-1])) if len(boxes) else sample
        )


@dataclass(frozen=True)
class PartnerAroundFirst(ow.Operator):
    def apply(self, sample, rng):
        partner = AroundFirst().apply(rng.partner(), rng)
        return sample.overlay(partner.resize(sample.size), weight=0.5)


def assert_alike(result):
    assert all(np.array_equal(result[0].image, each.image) for each in result)


@pytest.mark.parametrize(
    "ops",
    [
        [ow.IoUCrop()],
        [ow.CoverageCrop()],
        [ow.KeepObjectsCrop()],
        [AroundFirst()],
        [ow.OneOf([ow.IoUCrop(), ow.Affine(rotate=(-30, 30))]), ow.Noise(), ow.HorizontalFlip()],
        [ow.Elastic(), ow.ColorJitter(), ow.Cutout()],
        [ow.Mosaic(96), ow.IoUCrop()],
        [ow.IoUCrop(), ow.MixUp()],
        [PartnerAroundFirst()],
    ],
    ids=lambda ops: "-".join(type(op).__name__ for op in ops),
)
def test_frames_are_treated_alike_whatever_their_objects(ops):
    for seed in range(6):
        result = ow.Pipeline(ops)(clip(), seed, pool=POOL)
        assert_alike(result)
        assert all(len(each.boxes) <= 3 * len(each.sources) for each in result)
        assert "_member" not in result[0]


@pytest.mark.parametrize("name", RECIPES.split())
def test_every_recipe_runs_on_a_clip(name):
    result = getattr(ow.recipes, name)()(clip(), seed=1, epoch=5, pool=POOL)
    assert len({each.size for each in result}) == 1 and len(result) == 3
    if name != "copy_paste":  # which pastes each frame's own masks
        assert_alike(result)


def test_each_frame_keeps_its_own_objects_and_its_way_back():
    source = clip()
    result = ow.Pipeline([ow.KeepObjectsCrop(), ow.Resize(64), ow.HorizontalFlip(p=1)])(source, 3)
    assert [step.name for step in result.steps] == ["KeepObjectsCrop", "Resize", "HorizontalFlip"]
    for before, after in zip(source, result, strict=True):
        assert_array_equal(after.track_ids, before.track_ids)
        assert_allclose(after.to_source(boxes=after.boxes).boxes, before.boxes, atol=1e-3)
    assert result.images.shape == (3, 64, 64, 3)


@pytest.mark.parametrize("first", MIXING, ids=repr)
def test_mixing_keeps_track_ids_apart_and_steady(first):
    for seed in range(4):
        result, owners = ow.Pipeline([first, ow.MixUp()])(clip(), seed, pool=POOL), {}
        for each in result:
            assert len(set(each.track_ids.tolist())) == len(each.boxes)
            assert len({source.meta["frame"] for source in each.sources}) == 1
            for id, *owner in zip(each.track_ids, each.labels, each.source_index, strict=True):
                assert owners.setdefault(id, owner) == owner


def test_a_track_is_pasted_in_all_its_frames_or_in_none():
    empty = ow.Clip([ow.Sample(noise(*SIZE))] * 3)
    backwards = ow.Clip(each.select(slice(None, None, (-1) ** n)) for n, each in enumerate(clip(1)))
    seen = set()
    for seed in range(12):
        result = ow.CopyPaste()(empty, seed, pool=[backwards])
        labels = [frozenset(each.labels.tolist()) - {5} for each in result]
        assert labels[0] == labels[1] == labels[2]
        seen.add(labels[0])
    assert len(seen) > 2


def test_a_still_image_becomes_a_clip():
    still = frame(0, 0).replace(track_ids=None)
    result = ow.Animate(3, translate=0.1, scale=1)(still)
    assert_allclose([each.boxes[0, 0] for each in result], [4, 10.4, 16.8], atol=1e-4)
    assert all(each.track_ids.tolist() == [0, 1, 2] for each in result)
    assert_allclose(result[1].to_source(boxes=result[1].boxes[:1]).boxes, still.boxes[:1], 0, 1e-4)
    pipe = ow.Pipeline([ow.Animate(2, p=0.5), ow.Mosaic(64)])
    assert all(len(pipe(still, seed, pool=[still])) == 2 for seed in range(6))
    assert len(ow.Animate(2)(clip())) == 3


def test_clips_refuse_what_does_not_fit():
    with pytest.raises(ValueError, match="one size"):
        ow.Clip([frame(0, 0), ow.Sample(noise(8, 8))])
    for pool in [frame(0, 0)], [clip(length=2)]:
        with pytest.raises(ow.TargetError, match="3 samples too"):
            ow.MixUp()(clip(), pool=pool)
    with pytest.raises(ow.DataError, match="Animate"):
        ow.Clips([ow.Sample(noise())], 2)
    with pytest.raises(ow.DataError, match="both frame 0"):
        ow.Clips([frame(0, 0)] * 2, 2)
    with pytest.raises(ow.DataError, match="the longest has 3"):
        ow.Clips(clip().frames, 4)
    with pytest.raises(ValueError, match="stride=0"):
        ow.Clips(clip().frames, 2, 0)


def videos(**numbers):
    return ow.from_rows(
        {"image": noise(16, 16, seed=n), "meta": {"video": name, "frame": n}}
        for name, own in numbers.items()
        for n in own
    )


def runs(clips):
    return [" ".join(f"{s.meta['video']}{s.meta['frame']}" for s in each) for each in clips]


def test_runs_stay_within_a_video_and_cross_no_hole():
    data = videos(a=[2, 0, 1, 3, 5], b=[6, 7])
    assert runs(ow.Clips(data, 2)) == ["a0 a1", "a1 a2", "a2 a3", "b6 b7"]
    assert runs(ow.Clips(data, 3, 2)) == ["a1 a3 a5"]
    assert runs(ow.Clips(data, 3, (1, 2))) == ["a0 a1 a2", "a1 a2 a3", "a1 a3 a5"]
    assert runs(ow.Clips(videos(a=[0, 5, 10, 20]), 2)) == ["a0 a5", "a5 a10"]
    other = videos(b=[8, 9])
    assert len(ow.Clips(data + other, 2)) == len(ow.Clips(ow.Mixture([data, other]), 2)) == 5


def test_batches_of_clips():
    data = [frame(video, time, noise(*SIZE, seed=time)) for video in range(3) for time in range(4)]
    pipe = ow.Pipeline([ow.IoUCrop(), ow.Resize((32, 48)), ow.HorizontalFlip()])
    loader = ow.Loader(ow.Clips(data, 3), pipe, batch_size=2, workers=0, masks=True)
    batch = next(iter(loader))
    assert batch.images.shape == (2, 3, 3, 32, 48) and len(batch.frames) == 6
    last, source = batch[1][2], loader.data[batch.indices[1]][2]
    assert isinstance(batch[1], ow.Clip) and len(pickle.loads(pickle.dumps(batch[1]))) == 3
    assert_array_equal(last.image, batch.images[1, 2].transpose(1, 2, 0))
    assert_array_equal(last.track_ids, batch.track_ids[1][2])
    assert_array_equal(last.masks, batch.masks[1][2])
    assert_array_equal(last.to_source().image, source.image)
    assert batch.padded(5)["boxes"].shape == (2, 3, 5, 4)
    assert batch.draw().width > 3 * 300


@pytest.mark.slow
def test_workers_and_resuming_give_the_same_clips():
    clips = ow.Clips([frame(video, time) for video in range(3) for time in range(4)], 2, (1, 2))

    def loader(workers):
        return ow.Loader(clips, ow.recipes.yolo(64), batch_size=4, workers=workers)

    alone, first, second = list(loader(0)), loader(2), loader(1)
    batches = [next(iter(first))]
    second.load_state_dict(first.state_dict())
    for batch, expected in zip([*batches, *second], alone, strict=True):
        assert_array_equal(batch.images, expected.images)
        assert_array_equal(batch.track_ids[0][1], expected.track_ids[0][1])
        assert_array_equal(batch[0][1].source_index, expected[0][1].source_index)
