import itertools
import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from loaders import MOSAIC, arrays, bits, labeled, served
from scenery import blank

import onewarp as ow

DATA = arrays(40, [(24, 32), (32, 24), (24, 32)])
shapes = st.tuples(st.integers(1, 40), st.integers(1, 5), st.integers(1, 5))


def loader(data=DATA, pipe=None, batch_size=4, **options):
    return ow.Loader(data, pipe, batch_size=batch_size, workers=0, **options)


def ranks(count, batch_size, world_size, **options):
    return [
        loader(DATA[:count], None, batch_size, rank=rank, world_size=world_size, **options)
        for rank in range(world_size)
    ]


@given(shapes, st.sampled_from(["keep", "pad"]), st.booleans())
def test_training_ranks_have_equal_counts_and_share_every_sample(shape, last, grouped):
    loaders = ranks(*shape, last=last, group_by_aspect=grouped)
    epochs = [list(one) for one in loaders]
    assert {len(epoch) for epoch in epochs} == {len(one) for one in loaders} == {len(epochs[0])}
    assert sorted(served(itertools.chain(*epochs))) == list(range(shape[0]))
    assert last == "keep" or {len(batch) for epoch in epochs for batch in epoch} == {shape[1]}


@given(shapes)
def test_evaluation_serves_each_sample_once_and_in_order(shape):
    loaders = ranks(*shape, train=False)
    epochs = [list(one) for one in loaders]
    assert [len(epoch) for epoch in epochs] == [len(one) for one in loaders]
    steps = [batch for step in itertools.zip_longest(*epochs) for batch in step if batch]
    assert [index for batch in steps for index in batch.indices] == list(range(shape[0]))


@given(shapes)
def test_rolling_loses_and_repeats_nothing(shape):
    count, batch_size, world_size = shape
    loaders, stream = ranks(*shape, last="roll", shuffle=False), []
    for _ in range(6):
        length = len(loaders[0])
        steps = list(zip(*loaders, strict=True))
        assert len(steps) == length
        stream += served(itertools.chain(*steps))
    stride = batch_size * world_size
    assert stream == (list(range(count)) * 6)[: 6 * count // stride * stride]


def test_dropping():
    assert [len(batch) for batch in loader(DATA[:10], last="drop")] == [4, 4]
    with pytest.raises(ValueError, match="leaves no batch"):
        loader(DATA[:3], last="drop")


def test_each_loop_is_the_next_epoch_also_after_a_break():
    whole, broken = loader(), loader()
    epochs = [served(whole) for _ in range(3)]
    assert len({tuple(epoch) for epoch in epochs}) == 3
    for _ in broken:
        break
    assert served(broken) == epochs[1]
    assert broken.epoch == 2
    for _ in range(2):
        broken.set_epoch(0)
        assert served(broken) == epochs[0]
    assert served(loader(seed=1)) != epochs[0]


def test_a_loop_that_a_newer_one_ended_says_so():
    one = loader()
    older = iter(one)
    next(older)
    next(iter(one))
    with pytest.raises(RuntimeError, match="two loaders"):
        next(older)


@pytest.mark.parametrize("options", [{}, {"last": "roll"}, {"weights": np.arange(22)}])
def test_a_state_resumes_exactly_from_every_step(options):
    unbroken, stream, states = loader(DATA[:22], MOSAIC, seed=5, **options), [], []
    for _ in range(3):
        for batch in unbroken:
            stream += bits([batch])
            states.append(json.dumps(unbroken.state_dict()))
    for step, state in enumerate(states[:-1]):
        resumed = loader(DATA[:22], MOSAIC, **options)
        resumed.load_state_dict(json.loads(state))
        rest = [bits(resumed) for _ in range(resumed.epoch, 3)]
        assert all(rest) and list(itertools.chain(*rest)) == stream[step + 1 :]


@pytest.mark.parametrize("stop", [3, 10])
@pytest.mark.parametrize("named_first", [False, True])
def test_set_epoch_keeps_a_restored_place(stop, named_first):
    unbroken, stopped, resumed = loader(), loader(), loader()
    epochs = [bits(unbroken) for _ in range(2)]
    list(itertools.islice(stopped, stop))
    if named_first:
        resumed.set_epoch(0)
    resumed.load_state_dict(stopped.state_dict())
    if not named_first:
        resumed.set_epoch(0)
    assert bits(resumed) == epochs[0][stop:]
    resumed.set_epoch(1)
    assert bits(resumed) == epochs[1]


@given(
    st.lists(st.tuples(st.integers(1, 3), st.integers(1, 3)), min_size=2, max_size=3), st.booleans()
)
def test_other_ranks_and_batch_sizes_lose_no_sample(layouts, grouped):
    seen, state = [], None
    for number, layout in enumerate(layouts, 1):
        loaders = ranks(40, *layout, group_by_aspect=grouped)
        for one in loaders:
            if state:
                one.load_state_dict(state)
            seen += served(itertools.islice(one, 2 if number < len(layouts) else None))
        state = loaders[0].state_dict()
        assert all(one.state_dict() == state for one in loaders)
    assert sorted(seen) == list(range(40))


def test_a_foreign_or_damaged_state_is_refused():
    state = loader().state_dict()
    for other, cause in [
        (loader(DATA[::-1]), "another dataset"),
        (loader(DATA[:39]), "another dataset"),
        (loader(shuffle=False), "shuffle=True"),
        (loader(weights=range(40)), "weights"),
    ]:
        with pytest.raises(ValueError, match=cause):
            other.load_state_dict(state)
    for change, cause in [({"version": 2}, "version 1"), ({"step": -1}, "step is -1")]:
        with pytest.raises(ValueError, match=cause):
            loader().load_state_dict(state | change)


def test_ranks_come_from_the_environment_and_draw_differently(monkeypatch):
    turn, images = ow.Affine(rotate=(-90, 90)), []
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        monkeypatch.setenv("WORLD_SIZE", "2")
        images += [
            image.tobytes() for batch in loader(DATA[:1] * 8, turn) for image in batch.images
        ]
    assert len(set(images)) == len(images) == 8
    assert len(loader(world_size=1)) == 10


def test_grouping_by_aspect_leaves_at_most_two_mixed_batches():
    mixed = [
        len({tuple(size) for size in batch.sizes}) > 1 for batch in loader(group_by_aspect=True)
    ]
    assert not any(mixed[:-2])


def test_weights_share_out_an_epoch():
    one, counts = loader(DATA[:4], weights=[0, 1, 2, 7]), Counter()
    for _ in range(200):
        epoch = served(one)
        assert len(epoch) == 4
        counts.update(epoch)
    assert np.allclose([counts[n] / 800 for n in range(4)], [0, 0.1, 0.2, 0.7], atol=0.03)


def test_repeat_factors_repeat_images_of_rare_classes():
    data = [labeled(blank(), 1), *[labeled(blank(), 0)] * 35, ow.Sample(blank())]
    counts = Counter(served(loader(data, repeat_threshold=9 / 37)))
    assert counts == {0: 3} | dict.fromkeys(range(1, 37), 1)


class Named(list):
    def __init__(self, samples, classes):
        super().__init__(samples)
        self.classes = classes


def test_a_mixture_matches_classes_by_name_and_keeps_its_shares():
    pets = Named([labeled(blank(), 1)] * 36, ["cat", "dog"])
    others = Named([labeled(blank(), 0), labeled(blank(), 1)] * 2, ["dog", "kite"])
    data = ow.Mixture([pets, others], shares=[1, 1])
    assert data.classes == ["cat", "dog", "kite"]
    labels = Counter(int(own[0]) for batch in loader(data) for own in batch.labels)
    assert labels == {1: 30, 2: 10}
    assert served(loader(data, train=False)) == list(range(40))
    with pytest.raises(ValueError, match="names no classes"):
        ow.Mixture([pets, others, DATA])


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"last": "discard"},
        {"layout": "NCHW"},
        {"dtype": "int64"},
        {"rank": 2, "world_size": 2},
        {"world_size": 2},
        {"weights": [1, 2]},
        {"repeat_threshold": 5},
        {"timeout": 0},
    ],
)
def test_arguments_are_checked_at_once(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        loader(**options)
