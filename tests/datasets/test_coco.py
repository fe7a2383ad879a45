import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from labelfiles import (
    BOX,
    YOLO_ROW,
    coco_file,
    coco_text,
    kinds_of,
    lay_out,
    objects_of,
    read,
    run_lengths,
)
from PIL import Image
from scenery import HEIGHT, WIDTH, blank

import onewarp as ow
from onewarp.geometry import rle

SQUARE = [10, 10, 30, 10, 30, 40, 10, 40]


def test_a_box_a_hair_outside_is_clipped(tmp_path):
    coco = coco_file(tmp_path / "coco", [{"bbox": [60, 10, 40.01, 30]}])
    yolo = lay_out(tmp_path / "yolo", {"a.jpg": None, "a.txt": "0 0.8 0.3125 0.4001 0.375"})
    for path in (coco, yolo):
        (box,) = ow.read_dataset(path, strict=True)[0].boxes
        assert box[2] == 100
        np.testing.assert_allclose(box, [60, 10, 100, 40], atol=0.01)


def test_broken_boxes_are_reported_and_left_out(tmp_path):
    boxes = [[10, 10, 0, 30], [30, 10, -20, 30], [math.nan, 10, 20, 30]]
    path = coco_file(tmp_path, [*({"bbox": box} for box in boxes), {"category_id": 2}])
    with pytest.warns(ow.DataWarning, match="3 problems") as caught:
        data = ow.read_dataset(path)
    assert len(caught) == 1
    assert caught[0].filename == __file__
    (batch,) = ow.Loader(data, ow.Pipeline([]), batch_size=1, workers=0)
    assert (batch.boxes[0].tolist(), batch.labels[0].tolist()) == ([BOX], [1])
    assert [p[:2] for p in data.problems] == [(str(path), f"annotation {n}") for n in (1, 2, 3)]
    assert "[30, 10, -20, 30] has a negative" in data.problems[1].cause
    with pytest.raises(ow.DataError, match=r"labels.json, annotation 1: .*10, 10, 0, 30"):
        ow.read_dataset(path, strict=True)


def test_an_image_without_objects_has_every_field(tmp_path):
    full = {"segmentation": [SQUARE], "keypoints": [15, 15, 2] * 3}
    data = read(coco_file(tmp_path, [full], images=[{}, {}]), keypoint_pairs=[])
    for recipe in (ow.recipes.ssd(64), ow.recipes.yolo(64), ow.recipes.lsj(64)):
        empty = recipe(data[1], pool=data[1:])
        for name in ("boxes", "labels", "crowd", "weights", "keypoints"):
            mine, usual = getattr(empty, name), getattr(data[0], name)
            assert (mine.shape, mine.dtype) == ((0, *usual.shape[1:]), usual.dtype)
        assert empty.masks.shape == (0, 64, 64)
    (batch,) = ow.Loader(data[[1, 1]], ow.recipes.ssd(64), batch_size=2, workers=0)
    assert [boxes.shape for boxes in batch.boxes] == [(0, 4)] * 2


def turned_image(path):
    upright, exif = blank(), Image.Exif()
    upright[10:40, 10:30], exif[0x0112] = 255, 6
    Image.fromarray(np.rot90(upright)).save(path, exif=exif, quality=98)


@pytest.mark.parametrize("labels", [{"l.json": coco_text()}, {"a.txt": f"0 {YOLO_ROW}"}])
def test_exif_turns_the_image_upright(tmp_path, labels):
    turned_image(tmp_path / "a.jpg")
    data = ow.read_dataset(lay_out(tmp_path, labels))
    assert data.sizes.tolist() == [[HEIGHT, WIDTH]]
    assert data[0].boxes.tolist() == [BOX]
    assert data[0].image[11:39, 11:29].min() > 200


def test_labels_that_ignore_exif_are_never_stretched(tmp_path):
    path = coco_file(tmp_path, images=[{"height": WIDTH, "width": HEIGHT}])
    turned_image(tmp_path / "a.jpg")
    with pytest.raises(ow.DataError, match="exif=False"):
        ow.read_dataset(path, rescale=True, strict=True)
    assert ow.read_dataset(path, exif=False)[0].image.shape == (WIDTH, HEIGHT, 3)


def test_a_wrong_declared_size_is_an_error_or_is_rescaled(tmp_path):
    mask = np.zeros((160, 200), bool)
    mask[20:80, 20:60] = True
    shapes = [[2 * n for n in SQUARE]], run_lengths(mask)
    objects = [
        {"bbox": [20, 20, 40, 60], "segmentation": s, "keypoints": [30, 50, 2]} for s in shapes
    ]
    path = coco_file(tmp_path, objects, images=[{"width": 200, "height": 160}])
    with pytest.raises(ow.DataError, match=r"a\.jpg is 100 x 80.*200 x 160.*rescale=True"):
        _ = ow.read_dataset(path)[0].image
    sample = ow.read_dataset(path, rescale=True)[0]
    assert sample.boxes.tolist() == [BOX] * 2
    assert sample.keypoints.tolist() == [[[15, 25, 2]]] * 2
    assert (sample.masks == mask[::2, ::2]).all()
    assert sample.image.shape == (HEIGHT, WIDTH, 3)


def test_polygons_that_are_none(tmp_path):
    shapes = [[[10, 10, 30, 40]], [SQUARE[:-1]], [], [SQUARE], [[1, 2, 3, 4], SQUARE], "x"]
    path = coco_file(tmp_path, [{"segmentation": shape} for shape in shapes])
    data = read(path)
    assert sorted(p.annotation[-1] for p in data.problems) == list("12356")
    assert set(kinds_of(data)) == {"outline"}
    assert data[0].boxes.tolist() == [BOX] * 6
    assert data[0].masks.sum((1, 2)).tolist() == [0, 0, 0, 600, 600, 0]
    assert ow.read_dataset(path, masks=False, strict=True)[0].boxes.tolist() == [BOX] * 6
    assert (
        ow.read_dataset(coco_file(tmp_path, [{"segmentation": []}]), strict=True)[0].masks is None
    )


NUMBERS = (
    st.integers(-99, 999) | st.floats(-1e4, 1e4) | st.floats(0, 640).map(lambda x: round(x, 2))
)
# With a triangle among its points, since a ring along one line is left out.
RINGS = st.lists(st.tuples(NUMBERS, NUMBERS), max_size=6).map(
    lambda points: [*points[:1], (0, 0), (9e3, 0), (0, 9e3), *points[1:]]
)


@given(st.lists(st.lists(RINGS, min_size=1, max_size=3), min_size=1, max_size=4), st.booleans())
def test_polygons_are_read_as_json_has_them(tmp_path, shapes, indent):
    objects = [{"segmentation": [[*sum(ring, ())] for ring in rings]} for rings in shapes]
    path = coco_file(tmp_path, objects)
    path.write_text(json.dumps(json.loads(path.read_text()), indent="\t" if indent else None))
    for found, rings in zip(ow.read_dataset(path, strict=True)[0].polygons, shapes, strict=True):
        for mine, ring in zip(found, rings, strict=True):
            assert any(np.allclose(mine, ring[::step], rtol=2e-7, atol=1e-30) for step in (1, -1))


def test_parts_unite_whichever_way_they_run(tmp_path):
    inner = [15, 15, 15, 20, 20, 20, 20, 15]
    assert read(coco_file(tmp_path, [{"segmentation": [SQUARE, inner]}]))[0].masks.sum() == 600


@pytest.mark.parametrize("packed", [False, True])
def test_a_crowd_stays_marked_or_is_left_out(tmp_path, packed):
    mask = np.zeros((HEIGHT, WIDTH), bool)
    mask[50:70, 60:90], mask[55:60, 70:75] = True, False
    runs = run_lengths(mask)
    runs = runs if packed else runs | {"counts": rle.read_runs(runs)[0].tolist()}
    crowd = {"bbox": [60, 50, 30, 20], "segmentation": runs, "iscrowd": 1}
    path = coco_file(tmp_path, [crowd, {"segmentation": [SQUARE]}])
    flipped = ow.HorizontalFlip(p=1)(ow.read_dataset(path)[0])
    assert flipped.crowd.tolist() == [True, False]
    assert (flipped.masks[0] == mask[:, ::-1]).all()
    without = ow.read_dataset(path, crowd=False)[0]
    assert (without.boxes.tolist(), without.masks.sum()) == ([BOX], 600)


def test_sparse_category_ids_map_alike_and_come_back(tmp_path):
    categories = [{"id": id, "name": f"c{id}"} for id in (1, 12, 200)]
    train = read(
        coco_file(tmp_path / "t", [{"category_id": id} for id in (1, 12, 200)], categories)
    )
    val = read(
        coco_file(
            tmp_path / "v", [{"category_id": 200, "image_id": 77}], categories[::-1], [{"id": 77}]
        )
    )
    assert train.classes == val.classes == ["c1", "c12", "c200"]
    assert (train.labels_of(0).tolist(), val.labels_of(0).tolist()) == ([0, 1, 2], [2])
    result = ow.Letterbox(200)(val[0])
    found = result.to_source(boxes=result.boxes.repeat(3, 0), labels=[0, 1, 2], scores=[1, 1, 1])
    results = json.loads(json.dumps(ow.coco_results([found], val)))
    assert [r["category_id"] for r in results] == [1, 12, 200]
    assert results[0] == {"image_id": 77, "category_id": 1, "bbox": [10, 10, 20, 30], "score": 1}
    with pytest.raises(ValueError, match="to_source"):
        ow.coco_results([result], val)


def test_given_classes_fix_the_order(tmp_path):
    data = read(coco_file(tmp_path, [{}, {"category_id": 2}]), classes=["bird", "dog"])
    assert (data.classes, data.labels_of(0).tolist()) == (["bird", "dog"], [1])
    assert (data.category_ids[1], kinds_of(data)) == (2, ["class"])


@pytest.mark.parametrize(
    ("annotation", "image"),
    [
        ({"image_id": "1", "category_id": "1", "id": "first"}, {}),
        ({"image_id": 1.0, "iscrowd": "0"}, {"id": "1"}),
        ({"iscrowd": 0.0, "ignore": False}, {}),
        ({"image_id": "x/y"}, {"id": "x/y"}),
        ({"bbox": ["10", "10.0", 20, 30]}, {"width": "100", "height": 80.0}),
        (dict.fromkeys(["segmentation", "keypoints", "iscrowd", "area", "attributes"]), {}),
        ({"bbox": None, "segmentation": [SQUARE]}, {"width": None, "height": 0}),
        ({"bbox": [], "segmentation": SQUARE}, {"file_name": "C:\\Users\\me\\set\\A.JPG"}),
        ({"attributes": "none"}, {"file_name": "/mnt/elsewhere/a.jpg"}),
        ({}, {"file_name": None, "coco_url": "scheme://host/val2017/a.jpg"}),
    ],
)
@pytest.mark.parametrize("masks", [True, False])
def test_loose_spellings(tmp_path, annotation, image, masks):
    data = ow.read_dataset(
        coco_file(tmp_path, [annotation], images=[image]), strict=True, masks=masks
    )
    assert objects_of(data) == [[("cat", *BOX)]]
    assert data[0].path == str(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("annotation", "kind"),
    [
        ({"image_id": 9}, "stray"),
        ({"category_id": 9}, "class"),
        ({"category_id": None}, "class"),
        ({"bbox": [1, 2, 3]}, "box"),
        ({"bbox": None}, "box"),
        ({"bbox": [200, 10, 5, 5]}, "box"),
        ({"bbox": [1, 1, 1e300, 5]}, "box"),
        ({"bbox": "wide"}, "row"),
        ({"iscrowd": "perhaps"}, "row"),
    ],
)
def test_a_bad_annotation_costs_only_itself(tmp_path, annotation, kind):
    data = read(coco_file(tmp_path, [annotation, {"category_id": 2}]))
    assert objects_of(data) == [[("dog", *BOX)]]
    assert [(p.kind, p.annotation) for p in data.problems] == [(kind, "annotation 1")]


def test_two_images_with_one_id_are_left_out(tmp_path):
    images = [{"file_name": "b.jpg"}, {"id": 1, "file_name": "c.jpg"}, {}]
    lay_out(tmp_path, {"b.jpg": None, "c.jpg": None})
    data = read(coco_file(tmp_path, [{}, {"image_id": 3}], images=images))
    assert (len(data), data.name_of(0), kinds_of(data)) == (1, "a.jpg", ["file"])


def test_a_missing_image_stays_and_raises_when_drawn(tmp_path):
    data = read(coco_file(tmp_path, images=[{}, {"file_name": "gone.jpg"}]))
    assert (len(data), kinds_of(data)) == (2, ["image"])
    with pytest.raises(ow.DataError, match=r"gone\.jpg does not exist"):
        _ = data[1].image


def test_keypoints(tmp_path):
    objects = [{}, {"keypoints": [12, 12, 2, 28, 12, 1]}, {"keypoints": [1, 1, 2]}]
    named = [{"id": 1, "name": "face", "keypoints": ["left_eye", "right_eye"]}]
    data = read(coco_file(tmp_path, objects, named))
    flipped = ow.HorizontalFlip(p=1)(data[0])
    assert flipped.keypoints[1].tolist() == [[72, 12, 1], [88, 12, 2]]
    assert (flipped.keypoints[::2, :, 2].any(), kinds_of(data)) == (False, ["keypoints"])
    path = coco_file(tmp_path, objects[:2])
    with pytest.raises(ow.TargetError, match="keypoint_pairs"):
        ow.HorizontalFlip(p=1)(read(path)[0])
    assert read(path, keypoint_pairs=[(0, 1)])[0].keypoint_pairs == ((0, 1),)


def test_a_box_turned_in_cvat(tmp_path):
    sample = read(coco_file(tmp_path, [{"attributes": {"rotation": 30}}, {}]))[0]
    expected = [[20, 25, 20, 30, math.radians(30)], [20, 25, 20, 30, 0]]
    np.testing.assert_allclose(sample.rotated_boxes, expected, atol=1e-4)


def test_lvis(tmp_path):
    image = {"file_name": None, "coco_url": "x/val2017/a.jpg", "neg_category_ids": [2]}
    files = {"annotations/lvis_v1_val.json": coco_text(images=[image])}
    lay_out(tmp_path, files | {"train2017/a.jpg": None, "val2017/a.jpg": None})
    sample = ow.read_dataset(tmp_path)[0]
    assert (sample.path, sample.meta["neg_category_ids"]) == (str(tmp_path / "val2017/a.jpg"), [2])


def test_a_file_without_categories(tmp_path):
    labels = json.loads(coco_text([{"category_id": 9}, {"category_id": "4"}, {"category_id": 9}]))
    data = read(
        lay_out(tmp_path, {"a.jpg": None, "l.json": json.dumps(labels | {"categories": None})})
    )
    assert (data.category_ids, data.labels_of(0).tolist()) == ([4, 9], [1, 0, 1])
