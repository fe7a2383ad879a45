"""Rearranging datasets, and making them from rows."""

import pickle
import shutil

import numpy as np
import pytest
from labelfiles import BOX, coco_file, kinds_of, objects_of, quietly, read, save_image
from scenery import HEIGHT, WIDTH, noise, rectangle

import onewarp as ow


def numbered_rows(count=10):
    """Image n has a cat at x = n, and if n is odd a dog with an outline."""
    return [
        {
            "image": noise(seed=n),
            "boxes": [[n, 0, n + 5, 5], BOX][: 1 + n % 2],
            "labels": ["cat", "dog"][: 1 + n % 2],
            "polygons": [[], [rectangle(*BOX)]][: 1 + n % 2],
            "track": [n, 100 + n][: 1 + n % 2],
            "meta": {"camera": f"c{n}"},
        }
        for n in range(count)
    ]


@pytest.fixture(scope="module")
def data():
    return ow.from_rows(numbered_rows())


def ids(data):
    return [sample.meta["image_id"] for sample in data]


def test_rows(data):
    sample = data[3]
    assert (data.classes, sample.track.tolist(), sample.meta["camera"]) == (
        ["cat", "dog"],
        [3, 103],
        "c3",
    )
    assert (sample.image == noise(seed=3)).all()
    assert sample.masks.sum((1, 2)).tolist() == [0, 600]


def test_rows_of_files_are_checked_like_any_dataset(tmp_path):
    path = save_image(tmp_path / "a.jpg")
    rows = [
        {"image": path, "boxes": [[0.2, 0.3125, 0.2, 0.375], [0.5, 0.5, 0, 1]], "labels": [1, 0]},
        {"image": path, "boxes": [[0.5, 0.5, 1, 1]], "labels": [0, 1]},
        {"image": path},
    ]
    data = quietly(ow.from_rows, rows, classes=["a", "b"], box_format="cxcywh", normalized=True)
    assert objects_of(data) == [[("b", *BOX)], []]
    assert kinds_of(data) == ["box", "file"]
    assert "row 0, object 1: the box [0.5, 0.5, 0, 1]" in str(data.problems[1])
    with pytest.raises(TypeError, match="did you mean `boxes`"):
        ow.from_rows([{"image": path, "bboxes": [BOX]}])


def test_indexing(data):
    assert ids(data[2:8:3]) == ids(data[[2, 5]]) == ids(data[np.arange(10) % 3 == 2][:2]) == [2, 5]
    assert (data[-1].meta["image_id"], data[np.int64(4)].meta["image_id"], len(data[[]])) == (
        9,
        4,
        0,
    )
    assert data[[3]].labels_of(0).tolist() == [0, 1]
    with pytest.raises(IndexError, match="10 images"):
        data[10]


def test_filter(data):
    dogs = data.filter(classes=["dog"], empty=False)
    assert ids(dogs) == [1, 3, 5, 7, 9]
    assert (dogs[1].labels.tolist(), dogs[1].track.tolist(), dogs[1].masks.sum()) == (
        [1],
        [103],
        600,
    )
    assert ids(data.filter(lambda sample: sample.boxes[0, 0] > 7)) == [8, 9]
    with pytest.raises(ValueError, match="did you mean 'dog'"):
        data.filter(classes=["dogs"])


def test_split(data):
    train, val = data.split(0.8, seed=1)
    assert (len(train), sorted(ids(train) + ids(val))) == (8, list(range(10)))
    assert ids(val) == ids(data.split(0.8, 0.2, seed=1)[1]) != ids(data.split(0.8, seed=2)[1])
    with pytest.raises(ValueError, match="add up to 1"):
        data.split(0.8, 0.1)


def test_remap(data):
    assert objects_of(data.remap({"cat": None, "dog": "wolf"}))[1] == [("wolf", *BOX)]
    merged = data.remap({"cat": "pet", "dog": "pet"})
    assert (merged.classes, merged.labels_of(1).tolist()) == (["pet"], [0, 0])
    ordered = data.remap(["bird", "dog", "cat"])
    assert (objects_of(ordered), ordered.category_ids) == (objects_of(data), [2, 1, 0])


def test_joined_datasets_mix_and_batch(data, tmp_path):
    categories = [{"id": 1, "name": "bird"}, {"id": 2, "name": "cat"}]
    objects = [{"keypoints": [15, 15, 2]}, {"category_id": 2}]
    other = read(coco_file(tmp_path, objects, categories))
    joined = data[:3] + other
    assert joined.classes == ["cat", "dog", "bird"]
    assert len(set(joined.category_ids)) == 3
    assert objects_of(joined) == objects_of(data[:3]) + objects_of(other)
    (batch,) = ow.Loader(joined, ow.recipes.yolo(64), batch_size=4, workers=0)
    assert all(points.shape[1:] == (1, 3) for points in batch.keypoints)


def test_the_fingerprint_follows_the_content_and_not_the_folder(tmp_path):
    here = read(coco_file(tmp_path / "here", images=[{}, {}]))
    shutil.copytree(tmp_path / "here", tmp_path / "there")
    assert read(tmp_path / "there").fingerprint == here.fingerprint
    others = here[::-1], here[:1], here.remap({"cat": "kitten"}), here.filter(classes=["dog"])
    assert len({each.fingerprint for each in (here, *others)}) == 5


def test_a_dataset_is_a_few_arrays_however_long(tmp_path):
    def pickled(count):
        objects = [{"image_id": n + 1, "segmentation": [[1, 1, 9, 1, 9, 9]]} for n in range(count)]
        data = read(coco_file(tmp_path, [*objects, *[{"bbox": [1]}] * count], images=[{}] * count))
        assert len(data.problems) == count
        buffers = []
        return pickle.dumps(data, 5, buffer_callback=buffers.append), buffers, data

    (short, *_), (long, buffers, data) = pickled(10), pickled(5000)
    assert len(long) < len(short) + 100
    shared = pickle.loads(long, buffers=[bytes(buffer.raw()) for buffer in buffers])
    assert (shared[4999].masks == data[4999].masks).all()
    assert all(column.flags.writeable for column in shared[0].objects.columns.values())


@pytest.mark.parametrize("nested", ["lists", "dicts", "flat"])
def test_hugging_face(tmp_path, nested):
    pytest.importorskip("datasets.features")  # without the library, `datasets` is this folder
    datasets = pytest.importorskip("datasets")
    path = save_image(tmp_path / "a.png")
    box, label = datasets.List(datasets.Value("float32")), datasets.ClassLabel(names=["cat", "dog"])
    features = {"bbox": datasets.List(box), "category": datasets.List(label)}
    rows = [{"bbox": [[10, 10, 20, 30]], "category": [1]}, {"bbox": [], "category": []}]
    if nested == "lists":
        features, rows = {"objects": features}, [{"objects": row} for row in rows]
    elif nested == "dicts":
        features = {"objects": datasets.List({"bbox": box, "category": label})}
        rows = [{"objects": [{"bbox": [10, 10, 20, 30], "category": 1}]}, {"objects": []}]
    images = [{"bytes": path.read_bytes(), "path": None}, str(path)]
    source = datasets.Dataset.from_list(
        [row | {"image": image} for row, image in zip(rows, images, strict=True)],
        datasets.Features(features | {"image": datasets.Image()}),
    )
    data = pickle.loads(pickle.dumps(ow.from_huggingface(source, box_format="xywh")))
    assert objects_of(data) == [[("dog", *BOX)], []]
    assert data.sizes.tolist() == [[HEIGHT, WIDTH]] * 2
    assert all((sample.image == np.asarray(source[0]["image"])).all() for sample in data)
    with pytest.raises(ow.DataError, match="image="):
        ow.from_huggingface(source, box_format="xywh", image="photo")
