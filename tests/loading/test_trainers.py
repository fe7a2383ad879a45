"""What a loader must do inside other people's training loops."""

import itertools

import numpy as np
import pytest
from loaders import MOSAIC, arrays, bits, served
from scenery import noise

import onewarp as ow

DATA = arrays(16)
BOXES = [[2, 2, 10, 10], [0, 0, 32, 24], [4, 4, 20, 20], [8, 8, 30, 20]]
CROWDED = ow.Sample(
    noise(24, 32),
    boxes=BOXES,
    labels=[0, 1, 2, 3],
    crowd=[False, True, False, False],
    ignore=[False, False, True, False],
    weights=[0.5, 1, 1, 0],
)


def loader(data=DATA, pipe=None, **options):
    return ow.Loader(data, pipe, **{"batch_size": 2, "workers": 0, **options})


def launch(monkeypatch, **variables):
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))


def test_ranks_are_found_when_they_are_needed(monkeypatch):
    early = [loader(), loader()]
    for rank, one in enumerate(early):
        launch(monkeypatch, LOCAL_RANK=rank, NODE_RANK=0, WORLD_SIZE=2)
        assert (one.rank, one.world_size, len(one)) == (rank, 2, 4)
        assert served(one) == served(loader(rank=rank, world_size=2))
        assert one.state_dict()["world_size"] == 2


def test_a_rank_that_the_variables_do_not_tell_is_not_guessed(monkeypatch):
    launch(monkeypatch, LOCAL_RANK=1, NODE_RANK=1, WORLD_SIZE=4)
    assert len(loader()) == 2
    with pytest.raises(ValueError, match="start the process group"):
        list(loader())
    launch(monkeypatch, LOCAL_WORLD_SIZE=2)
    assert served(loader()) == served(loader(rank=3, world_size=4))


def test_a_state_loaded_before_the_ranks_are_known_resumes_exactly(monkeypatch):
    unbroken = loader(DATA, MOSAIC, rank=1, world_size=2)
    batches = iter(unbroken)
    next(batches)
    resumed = loader(DATA, MOSAIC)
    resumed.load_state_dict(unbroken.state_dict())
    resumed.set_epoch(resumed.epoch)
    assert resumed.state_dict() == unbroken.state_dict()
    launch(monkeypatch, RANK=1, WORLD_SIZE=2)
    assert bits(resumed) == bits(batches)


def test_a_state_of_the_first_release_resumes():
    resumed = loader([ow.Sample(np.zeros((4, 4, 3), np.uint8))] * 8)
    state = {
        "version": 1,
        "dataset": "cdd7ee4be555755c7732d50f77f03130",
        "order": "shuffle=True, group_by_aspect=False",
        "seed": 3,
        "batch_size": 2,
        "world_size": 1,
        "epoch": 2,
        "start": 0,
        "step": 1,
        "run": 0,
    }
    resumed.load_state_dict(state)
    assert served(resumed) == [4, 2, 5, 3, 0, 6]


def test_the_epoch_is_that_of_the_loop_or_else_of_the_next():
    one = loader()
    next(iter(one))
    assert one.epoch == 1
    assert {one.epoch for _ in itertools.islice(one, 3)} == {1}
    assert one.epoch == 2 and one.state_dict()["step"] == 3


def test_the_sampler_names_the_epoch_even_after_iter():
    whole, rebuilt = loader(), loader()
    epochs = [served(whole) for _ in range(3)]
    batches = iter(rebuilt)
    rebuilt.sampler.set_epoch(2)
    assert list(rebuilt.sampler) == epochs[2] == served(batches)


def test_a_loader_has_the_attributes_of_a_dataloader():
    mixture = ow.Mixture([DATA])
    one = loader(mixture, batch_size=3, last="drop", workers=1)
    assert (one.num_workers, one.drop_last, len(one.batch_sampler), len(one.sampler)) == (
        1,
        1,
        5,
        15,
    )
    assert one.dataset == mixture and len(one.dataset) == 16 and one.dataset.locate(3) == (0, 3)


@pytest.mark.parametrize("partners", ["group", "dataset"])
def test_training_leaves_out_crowds_and_ignored_regions_of_partners_too(partners):
    def labels(**options):
        batches = loader([CROWDED] * 4, ow.Mosaic(32), partners=partners, **options)
        return {label for batch in batches for own in batch.labels for label in own.tolist()}

    assert labels() == labels(train=False, crowd=False) == {0}
    assert labels(crowd=True) == labels(train=False) == {0, 1, 2, 3}


def test_a_dataset_loses_its_crowds_as_a_list_of_its_samples_does(shared):
    data = ow.read_dataset(shared / "data/coco/instances.json")
    data = data[[place for place, sample in enumerate(data) if sample.crowd.any()][:2]]
    assert len(data) == 2
    whole, listed = (loader(each, ow.IoUCrop(), masks=True) for each in (data, list(data)))
    assert bits(whole) == bits(listed)
    assert all(sample.crowd.any() for sample in data)


def test_a_crowd_steers_no_crop():
    without = [CROWDED.select([0])] * 8
    assert bits(loader([CROWDED] * 8, ow.IoUCrop())) == bits(loader(without, ow.IoUCrop()))


@pytest.mark.parametrize("workers", [0, 1])
def test_a_sample_of_a_batch_is_never_replayed(workers):
    with loader(DATA, ow.HorizontalFlip(), workers=workers) as one:
        sample = next(iter(one))[0]
    with pytest.raises(ValueError, match="call the pipeline"):
        sample.replay(DATA[0])


@pytest.mark.parametrize(("dtype", "white"), [(None, 65535), ("float32", 65535), ("uint8", 255)])
def test_a_batch_of_mixed_depths_is_on_one_scale(dtype, white):
    fifths = [np.full((4, 4, 3), np.iinfo(kind).max // 5, kind) for kind in (np.uint8, np.uint16)]
    (batch,) = loader([ow.Sample(image) for image in fifths], dtype=dtype)
    assert (batch.images == white // 5).all()
    assert [sample.picture.peak for sample in batch] == [white] * 2


@pytest.mark.parametrize("workers", [0, 1])
def test_own_points_maps_and_text_reach_a_batch(workers):
    flow = np.arange(24 * 32, dtype=np.float32).reshape(24, 32)
    own = {"grip": ow.Points([[[3, 4]]]), "flow": ow.Map(flow, fill=-1), "word": ["kite"]}
    ragged = ow.Sample(noise(8, 8), boxes=BOXES[:1] * 2, parts=[[1], [2, 3]])
    data = [ow.Sample(noise(24, 32), boxes=BOXES[:1], parts=[[4, 5]], **own), ragged]
    with loader(data, ow.HorizontalFlip(p=1), train=False, workers=workers) as one:
        (batch,) = one
    assert batch.grip[0].tolist() == [[[29, 4]]] and batch.word[0].tolist() == ["kite"]
    assert np.array_equal(batch.flow[0], flow[:, ::-1]) and batch.source_index[1].tolist() == [0, 0]
    padded = batch.padded()
    assert padded["flow"].shape == (2, 24, 32) and (padded["flow"][1] == -1).all()
    assert padded["parts"][0, 0].tolist() == [4, 5] and padded["parts"][1, 1].tolist() == [2, 3]


def test_a_mixture_keeps_image_ids_apart():
    part = [sample.replace(meta={"image_id": n + 1}) for n, sample in enumerate(DATA[:2])]
    assert [s.meta["image_id"] for s in ow.Mixture([part, part])] == [1, 2, 3, 4]
    nested = ow.Mixture([ow.Mixture([part]), part])
    assert len({s.meta["image_id"] for s in nested}) == 4
