import pickle

import numpy as np
import pytest
import simplejpeg
from loaders import arrays, files, labeled
from scenery import blank, noise, rectangle

import onewarp as ow

both = pytest.mark.parametrize("workers", [0, 1])


def first(data, pipe=None, workers=0, **options):
    return next(
        iter(ow.Loader(data, pipe, batch_size=len(data), train=False, workers=workers, **options))
    )


def rich(height, width, count):
    boxes = [[2 + n, 3, 12 + n, 14] for n in range(count)]
    return ow.Sample(
        noise(height, width, count),
        boxes=np.reshape(boxes, (-1, 4)),
        labels=range(count),
        crowd=[n == 1 for n in range(count)],
        polygons=[[rectangle(*box)] for box in boxes],
        keypoints=np.full((count, 2, 3), 2.0),
        track=np.array([f"t{n}" for n in range(count)], "U2"),
        semantic=noise(height, width)[..., 0] % 5,
        depth=noise(height, width)[..., 1] / 10,
        image_labels=[count],
        projection=np.eye(4),
        meta={"image_id": count},
    )


RICH = [rich(20, 30, 2), rich(28, 22, 0), rich(24, 24, 3)]
FIELDS = "boxes labels crowd weights keypoints track masks semantic depth image_labels projection"


@both
@pytest.mark.parametrize("masks", [False, True])
@pytest.mark.parametrize("view", [ow.Format(), ow.Format("cxcywh", True, "CHW", 2, True)])
def test_a_batch_carries_what_its_samples_have(workers, masks, view):
    pipe = ow.Pipeline([ow.Pad(3), view])
    batch = first(RICH, pipe, workers, masks=masks)
    for place, wanted in enumerate(map(pipe, RICH)):
        assert np.array_equal(batch[place].image, wanted.image)
        assert batch.meta[place] == wanted.meta
        for name in FIELDS.split():
            for got in getattr(batch, name)[place], getattr(batch[place], name):
                assert np.array_equal(got, getattr(wanted, name)), name
                assert got.dtype == getattr(wanted, name).dtype
    assert batch.rotated_boxes is None
    assert not hasattr(batch, "bboxes")


@both
def test_unequal_images_are_padded_and_labels_can_be(workers):
    batch = first(RICH, None, workers, pad_to_multiple=16, masks=True)
    assert batch.images.shape == (3, 3, 32, 32)
    assert batch.sizes.tolist() == [[20, 30], [28, 22], [24, 24]]
    assert batch.pixel_mask.sum((1, 2)).tolist() == [600, 616, 576]
    assert not (batch.images * ~batch.pixel_mask[:, None]).any()
    padded = batch.padded(4)
    assert padded["valid"].sum(1).tolist() == batch.counts.tolist() == [2, 0, 3]
    assert np.array_equal(padded["boxes"][padded["valid"]], np.concatenate(batch.boxes))
    assert padded["masks"].shape == (3, 4, 32, 32)
    assert np.array_equal(padded["masks"].any((2, 3)), padded["valid"])
    assert (padded["semantic"][~batch.pixel_mask] == 255).all()
    with pytest.raises(ValueError, match="sample 2 has 3 objects"):
        batch.padded(2)


@both
def test_a_batch_without_objects_keeps_its_shapes(workers):
    batch = first([RICH[1]] * 2, None, workers)
    assert [(b.shape, b.dtype) for b in batch.boxes] == [((0, 4), np.float32)] * 2
    assert batch.padded()["keypoints"].shape == (2, 0, 2, 3)


@both
def test_a_field_that_only_some_samples_have_is_none_for_the_others(workers):
    batch = first([RICH[0], ow.Sample(blank(20, 30))], None, workers, masks=True)
    assert (batch.semantic[1] == 255).all()
    for name in "keypoints", "masks":
        assert [value is None for value in getattr(batch, name)] == [False, True]
    assert batch.padded()["masks"].shape == (2, 2, 20, 30)


@pytest.mark.parametrize("layout", ["CHW", "HWC"])
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float32"])
def test_types_and_layouts(dtype, layout):
    images = first(RICH[:1], dtype=dtype, layout=layout).images
    assert images.dtype == dtype and images.flags.c_contiguous and images.ctypes.data % 64 == 0
    assert np.array_equal(
        images[0] if layout == "HWC" else images[0].transpose(1, 2, 0), RICH[0].image
    )


def test_a_type_that_would_destroy_the_values_is_refused():
    with pytest.raises(ValueError, match="leave out Normalize"):
        first(RICH, ow.Normalize(), dtype="uint8")
    with pytest.raises(ValueError, match="same channels"):
        first([RICH[0], ow.Sample(blank()[..., :2])])


@both
@pytest.mark.parametrize("source", ["files", "arrays"])
def test_predictions_go_back_to_the_source_from_a_batch(workers, source, tmp_path):
    data = files(tmp_path, 2, (217, 333)) if source == "files" else arrays(2, [(217, 333)])
    batch = first(data, [ow.HorizontalFlip(p=1), ow.Letterbox(640)], workers)
    back = batch[1].to_source(boxes=batch.boxes[1], masks=batch.masks[1])
    assert np.allclose(back.boxes, data[1].boxes, atol=0.01)
    assert back.masks.shape == (1, 217, 333)
    assert np.array_equal(back.image, data[1].image)


@pytest.mark.parametrize("workers", [0, 2])
@pytest.mark.parametrize("hold", ["batch", "view", "tensor", "sample"])
def test_what_the_caller_keeps_is_never_overwritten(workers, hold):
    data = [labeled(blank(160, 160, n), n) for n in range(30)]
    keep, read = {
        "batch": (lambda batch: batch, lambda batch: batch.images),
        "view": (lambda batch: batch.images[0, 1, ::2], np.asarray),
        "tensor": (lambda batch: batch.to("cpu").images[0], np.asarray),
        "sample": (lambda batch: batch[0], lambda sample: sample.image),
    }[hold]
    if hold == "tensor":
        pytest.importorskip("torch")
    loader = ow.Loader(data, batch_size=1, train=False, workers=workers)
    kept = [keep(batch) for batch in loader]
    for batch in loader:
        batch.images[:] = 99
    loader.close()
    assert [np.unique(read(one)).tolist() for one in kept] == [[n] for n in range(30)]


@pytest.mark.parametrize("workers", [0, 1])
def test_buffers_are_reused(workers):
    loader = ow.Loader(arrays(1, [(200, 200)]) * 60, batch_size=1, workers=workers)
    assert len({batch.images.ctypes.data for batch in loader}) <= (6 if workers else 2)


def test_remote_data_elsewhere_does_not_make_workers_run_further_ahead():
    class Far(ow.ByteSource):
        name = key = "far"
        remote = True

        def read(self, start=0, stop=None):
            return simplejpeg.encode_jpeg(blank())[start:stop]

        def version(self):
            return 1

    first([ow.Sample(Far())])
    test_buffers_are_reused(workers=1)


def test_writing_to_a_batch_leaves_the_data_alone():
    data = arrays(2)
    first(data).boxes[0][:] = 0
    assert data[0].boxes.all()


@both
def test_tensors_share_memory_on_the_cpu(workers):
    torch = pytest.importorskip("torch")
    batch = first(RICH, None, workers)
    batch.labels[0] += 10
    moved = batch.to("cpu")
    assert moved.images.data_ptr() == batch.images.ctypes.data
    assert moved.labels[0].tolist() == [10, 11] and moved.masks[0].dtype == torch.bool
    assert moved.padded()["valid"].dtype == torch.bool and moved.track[0].tolist() == ["t0", "t1"]
    assert batch.to("meta").boxes[0].device.type == "meta"
    assert np.array_equal(moved[0].image, RICH[0].image)


def test_a_batch_pickles_with_its_edits_and_collate_replaces_it():
    batch = first(RICH)
    batch.boxes[0][0, 0] = 7
    assert pickle.loads(pickle.dumps(batch)).boxes[0][0, 0] == 7
    assert first(RICH, collate=lambda batch: batch.images.shape) == (3, 3, 28, 30)


def test_a_draw_can_be_shared_by_a_batch():
    loader = ow.Loader(arrays(24), ow.BatchResize([16, 24, 32]), batch_size=4, workers=0)
    sides = [set(batch.sizes.ravel().tolist()) for batch in loader]
    assert all(len(own) == 1 for own in sides) and len(set.union(*sides)) > 1


@pytest.mark.parametrize("framework", ["jax.numpy", "tensorflow"])
def test_jax_and_tensorflow_take_the_arrays_as_they_are(framework):
    module = pytest.importorskip(framework)
    convert = module.constant if framework == "tensorflow" else module.asarray
    data = [labeled(blank(160, 160, n), n) for n in range(8)]
    loader = ow.Loader(data, batch_size=1, train=False, workers=0, layout="HWC", dtype="float32")
    kept = [(convert(batch.images), convert(batch.padded(3)["labels"])) for batch in loader]
    for n, (images, labels) in enumerate(kept):
        assert (np.asarray(images) == n).all() and np.asarray(labels).tolist() == [[n, 0, 0]]
