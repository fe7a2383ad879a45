import logging

import numpy as np
import pytest
from PIL import Image
from scenery import blank

import onewarp as ow
from onewarp.dialects import mxnet as mx

SHAPE = (3, 40, 60)


@pytest.fixture
def make(tmp_path):
    """Image n is a flat grey of level n, and has n % 3 + 1 objects of class n."""

    def make(batch_size=4, count=11, labels=None, kind=mx.ImageDetIter, **options):
        for n in range(count):
            if not (tmp_path / f"{n}.png").exists():
                Image.fromarray(blank(value=n)).save(tmp_path / f"{n}.png")
        labels = labels or [[2, 5, *[n, 0.25, 0.25, 0.75, 0.5] * (n % 3 + 1)] for n in range(count)]
        items = [[label, f"{n}.png"] for n, label in enumerate(labels)]
        return kind(batch_size, SHAPE, imglist=items, path_root=tmp_path, **options)

    return make


def epoch(iterator):
    """Each batch's images and its pad, once it is seen that labels and pixels agree."""
    batches = list(iterator)
    iterator.reset()
    for batch in batches:
        np.testing.assert_allclose(batch.data[0][:, 0, 0, 0], batch.label[0][:, 0, 0], atol=1e-3)
    return [(batch.label[0][:, 0, 0].astype(int).tolist(), batch.pad) for batch in batches]


def test_the_last_batch(make):
    whole = [([0, 1, 2, 3], 0), ([4, 5, 6, 7], 0)]
    padded, discarding = make(), make(last_batch_handle="discard")
    assert epoch(padded) == epoch(padded) == [*whole, ([8, 9, 10, 0], 1)]
    assert epoch(discarding) == epoch(discarding) == whole
    rolling = make(last_batch_handle="roll_over")
    assert epoch(rolling) == whole
    assert epoch(rolling) == [([8, 9, 10, 0], 0), ([1, 2, 3, 4], 0), ([5, 6, 7, 8], 0)]
    rolling.hard_reset()
    assert epoch(rolling) == whole
    assert epoch(make(7, count=2)) == [([0, 1, 0, 1, 0, 1, 0], 5)]
    with pytest.raises(ValueError, match="last_batch_handle"):
        make(last_batch_handle="keep")


def test_every_sample_belongs_to_one_part_and_shuffles_within_it(make):
    parts = [make(1, num_parts=3, part_index=n, shuffle=True, seed=0) for n in range(3)]
    orders = [[[keys[0] for keys, _ in epoch(part)] for _ in range(4)] for part in parts]
    assert [{tuple(sorted(order)) for order in part} for part in orders] == [
        {(0, 1, 2)}, {(3, 4, 5, 9)}, {(6, 7, 8, 10)},
    ]  # fmt: skip
    assert len(set(map(tuple, orders[2]))) > 1


def test_a_seed_repeats_and_padding_is_augmented_afresh(make):
    one, other = (make(8, count=1, rand_crop=1, seed=5).next().label[0] for _ in range(2))
    np.testing.assert_array_equal(one, other)
    assert len(np.unique(one, axis=0)) > 4


def test_labels_are_as_written_less_their_empty_rows(make):
    rows = [[-1, 0, 0, 1, 1, 0], [2, 0.2, 0.5, 0.4, 0.5, 0], [1, -0.25, 0, 1.5, 1, 9]]
    iterator = make(2, labels=[[3, 6, 0, *np.ravel(rows)], [2, 6, *rows[0]]], label_name="y")
    assert iterator.provide_label == [("y", (2, 1, 6))]
    assert iterator.provide_data == [("data", (2, *SHAPE))]
    np.testing.assert_allclose(iterator.next().label[0], [[rows[2]], [[-1] * 6]], atol=1e-6)


@pytest.mark.parametrize(
    "labels, message",
    [
        ([[2, 5, 0, 0, 0, 1]], "not rows of 5"),
        ([[2, 5]], "needs a row"),
        ([[2, 5, 0, 0, 0, np.inf, 1]], "finite"),
        ([[2, 5, 0, 0, 0, 1, 1], [2, 6, 0, 0, 0, 1, 1, 0]], r"mixes labels of \[5, 6\]"),
    ],
)
def test_bad_labels_are_refused(make, labels, message):
    with pytest.raises(ow.DataError, match=message):
        make(labels=labels)


def test_an_undecodable_image_is_skipped_by_its_key(make, tmp_path):
    (tmp_path / "1.png").write_bytes(b"not an image")
    with pytest.warns(ow.DataWarning, match="key 2 .*1.png"):
        assert epoch(make(count=4)) == [([0, 2, 3, 0], 1)]
    lost = mx.ImageDetIter(
        2, SHAPE, imglist=[[2, 5, 0, 0, 0, 1, 1, "0.png"]], path_root=tmp_path / "x"
    )
    with pytest.warns(ow.DataWarning), pytest.raises(ow.DataError, match="check path_root"):
        lost.next()


def test_reshape_and_sync(make, caplog):
    small, large = make(count=1), make()
    with caplog.at_level(logging.INFO):
        assert large.sync_label_shape(small, verbose=True) is small
    assert small.label_shape == (3, 5) and "(3, 5)" in caplog.text
    small.reshape((3, 9, 7), (6, 5))
    batch = small.next()
    assert (batch.data[0].shape, batch.label[0].shape) == ((4, 3, 9, 7), (4, 6, 5))
    for shape in (2, 5), (9, 6), (9,):
        with pytest.raises(ValueError, match="label_shape"):
            large.reshape(label_shape=shape)
    with pytest.raises(ValueError, match="data_shape"):
        large.reshape((1, 9, 9))
    with pytest.raises(ValueError, match="ForceResizeAug"):
        make(aug_list=[]).next()


def test_an_aug_list_overrides_the_keywords_and_may_hold_our_operators(make):
    with pytest.warns(UserWarning, match="do nothing: mean"):
        iterator = make(aug_list=[ow.VerticalFlip(p=1), ow.Resize(SHAPE[1:])], mean=True)
    image, table = iterator.augmentation_transform(blank(value=5), [[0, 0, 0, 1, 0.25]])
    assert (image == 5).all() and table.tolist() == [[0, 0, 0.75, 1, 1]]
    assert epoch(iterator)[0] == ([0, 1, 2, 3], 0)


def test_draw_next_gives_bgr_pictures_and_uses_the_epoch_up(make):
    iterator = make(count=7, mean=True, std=True)
    iterator.next()
    pictures = list(iterator.draw_next((255, 0, 9), 1, True, True, id2labels={6: "six"}))
    assert [picture[0, 0].tolist() for picture in pictures] == [[n] * 3 for n in (4, 5, 6)]
    assert all(picture[10, 15:46].tolist() == [[9, 0, 255]] * 31 for picture in pictures)
    assert [picture[..., 1].max() > 100 for picture in pictures] == [False, False, True]
    assert list(iterator) == []


def test_every_source_gives_the_same_batches(shared, tmp_path):
    folder = shared / "data/recordio"
    rec, idx, lst = (folder / f"train.{suffix}" for suffix in ("rec", "idx", "lst"))
    sources = [
        {"path_imgrec": rec},
        {"path_imgrec": rec, "path_imgidx": idx},
        {"path_imglist": lst},
        {"path_imgrec": rec, "path_imgidx": idx, "path_imglist": lst},
    ]
    first, *others = (mx.ImageDetIter(11, SHAPE, **source).next() for source in sources)
    assert first.label[0].shape == (11, 19, 6) and (first.label[0][..., 0] >= 0).sum() == 74
    for batch in others:
        np.testing.assert_array_equal(batch.data[0], first.data[0])
        np.testing.assert_allclose(batch.label[0], first.label[0], atol=1e-6)
    (tmp_path / "back.idx").write_text("\n".join(idx.read_text().splitlines()[::-1]))
    backwards = mx.ImageDetIter(11, SHAPE, rec, path_imgidx=tmp_path / "back.idx").next()
    np.testing.assert_array_equal(backwards.label[0], first.label[0][::-1])
    assert mx.ImageDetIter(4, SHAPE, rec, part_index=1, num_parts=2).label_shape == (14, 6)


HOOKS = (
    "next next_sample read_image imdecode check_valid_image _parse_label augmentation_transform "
    "_check_valid_label postprocess_data _estimate_label_shape"
)


@pytest.mark.parametrize("last", ["pad", "roll_over"])
@pytest.mark.parametrize("name", HOOKS.split())
def test_an_override_that_calls_its_parent_runs_and_changes_nothing(make, name, last):
    calls = []

    def method(self, *arguments):
        calls.append(name)
        return getattr(mx.ImageDetIter, name)(self, *arguments)

    options = {"count": 6, "rand_crop": 1, "shuffle": True, "seed": 3, "last_batch_handle": last}
    own, plain = (
        make(kind=type("Own", (mx.ImageDetIter,), {name: method}), **options),
        make(**options),
    )
    for _ in range(2):
        for one, other in zip(own, plain, strict=True):
            np.testing.assert_allclose(one.data[0], other.data[0], atol=1e-3)
            np.testing.assert_allclose(one.label[0], other.label[0], atol=1e-6)
            assert one.pad == other.pad and one.provide_data is None
        own.reset()
        plain.reset()
    assert calls


def test_what_overrides_return_is_served_and_their_checks_skip(make):
    class Own(mx.ImageDetIter):
        def check_valid_image(self, data):
            if data[0][0, 0, 0] == 1:
                raise RuntimeError("too dark")

        def augmentation_transform(self, data, label):
            data, label = super().augmentation_transform(data, label)
            label[:, 0] += 100
            return data, label

    iterator = make(3, count=4, kind=Own)
    iterator.postprocess_data = lambda image: image.transpose(2, 0, 1) / 2
    with pytest.warns(ow.DataWarning, match="key 2 .*too dark"):
        batch = iterator.next()
    assert batch.label[0][:, 0, 0].tolist() == [100, 102, 103]
    np.testing.assert_allclose(batch.data[0][:, 0, 0, 0], [0, 1, 1.5], atol=1e-3)
    with pytest.raises(TypeError, match="never run"):
        type("Other", (mx.ImageDetIter,), {"_batchify": None})


def test_a_class_may_have_a_fraction(make):
    iterator = make(1, labels=[[2, 5, 1.25, 0, 0, 1, 1]], rand_mirror=True)
    assert iterator.next().label[0].tolist() == [[[1.25, 0, 0, 1, 1]]]


def test_draw_next_needs_no_resize_and_can_fill_the_boxes(make):
    (picture,) = make(count=1, aug_list=[]).draw_next((255, 0, 9), thickness=-1)
    assert picture.shape == blank().shape and picture[30, 50].tolist() == [9, 0, 255]


def test_a_source_that_would_not_be_read_gets_a_warning(make):
    with pytest.warns(UserWarning, match="path_imgidx does nothing"):
        make(path_imgidx="data.idx")
