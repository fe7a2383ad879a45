"""Making, reading, mixing and undoing samples."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scenery import blank, blob_sample, noise, rectangle

import onewarp as ow

BOX = [[10, 10, 30, 40]]
FLIP = ow.HorizontalFlip(p=1)


def solid(value, box, **fields):
    image = blank()
    image[box[1] : box[3], box[0] : box[2]] = value
    return ow.Sample(image, labels=[value], polygons=[[rectangle(*box)]], **fields)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"boxes": [1, 2, 3, 4]}, "N x 4"),
        ({"boxes": [[30, 10, 10, 40]]}, "negative side"),
        ({"boxes": [[np.nan, 1, 2, 3]]}, "not finite"),
        ({"boxes": BOX, "labels": [1, 2]}, "one row an object"),
        ({"boxes": BOX, "labels": ["cat"]}, "whole numbers"),
        ({"labels": [1]}, "need boxes"),
        ({"masks": np.ones((1, 8, 8))}, "N x 80 x 100"),
        ({"polygons": [[[1, 2, 3, 4]]]}, "three or more"),
        ({"keypoints": np.ones((1, 2, 3)), "keypoint_pairs": [(0, 2)]}, "keypoint_pairs"),
        ({"semantic": np.ones((8, 8))}, "like the image"),
        ({"bboxes": BOX}, "did you mean `boxes`"),
        ({"mask": np.ones((1, 80, 100))}, "did you mean `masks`"),
        ({"boxes": BOX, "size": [3]}, "rename your column"),
    ],
)
def test_mistakes_are_named(fields, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ow.Sample(blank(), **fields)


def test_a_sample_cannot_be_changed_from_outside():
    image, boxes = noise(), np.array(BOX, np.float32)
    sample = ow.Sample(image, boxes=boxes)
    image[:], boxes[:], sample.boxes[:] = 0, 0, 0
    assert np.array_equal(sample.image, noise()) and sample.boxes.tolist() == BOX
    sample.image[:] = 0
    assert np.array_equal(FLIP(sample).image, noise()[:, ::-1])
    with pytest.raises(AttributeError, match="replace"):
        sample.boxes = boxes


@pytest.mark.parametrize(
    ("format", "written"),
    [("xywh", [10, 10, 20, 30]), ("cxcywh", [20, 25, 20, 30]), ("yxyx", [10, 10, 40, 30])],
)
def test_box_formats_on_the_way_in_and_out(format, written):
    assert ow.Sample(blank(), boxes=[written], box_format=format).boxes.tolist() == BOX
    assert ow.Format(format)(ow.Sample(blank(), boxes=BOX)).boxes.tolist() == [written]
    result = ow.Pipeline([ow.Format(format, normalized=True, layout="CHW"), FLIP])(
        ow.Sample(blank(), boxes=BOX)
    )
    assert result.image.shape == (3, 80, 100) and result.boxes.max() < 1
    np.testing.assert_allclose(result.to_source(boxes=result.boxes).boxes, BOX, atol=1e-4)
    np.testing.assert_allclose(
        ow.Sample(blank(), boxes=result.boxes, box_format=format, normalized=True).boxes,
        [[70, 10, 90, 40]],
        atol=1e-4,
    )


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int16, np.int32, np.float16, np.float32])
@pytest.mark.parametrize("channels", [(), (1,), (3,), (7,)])
def test_images_keep_their_values_through_geometry(dtype, channels):
    limit = 255 if dtype is np.uint8 else 30000
    image = np.random.default_rng(0).uniform(0, limit, (20, 30, *channels)).astype(dtype)
    moved = ow.Pipeline([FLIP, ow.QuarterTurn(1), ow.Pad(2), ow.Crop((2, 2, 22, 32))])(
        ow.Sample(image)
    ).image
    assert moved.dtype == dtype and np.array_equal(moved, np.rot90(image[:, ::-1]))
    flat = np.full_like(image, limit)
    np.testing.assert_allclose(ow.Affine(30, 3)(ow.Sample(flat)).image, flat, rtol=1e-6)


def test_holes_in_depth_do_not_spread():
    depth = np.full((80, 100), 2.0)
    depth[10:20, 10:20] = np.nan
    assert np.isnan(ow.Resize((160, 200))(ow.Sample(blank(), depth=depth)).depth).sum() == 400


def test_maps_from_files(tmp_path):
    Image.fromarray(np.full((80, 100), 5, np.uint8)).convert("P").save(tmp_path / "classes.png")
    Image.fromarray(blank(value=1)).save(tmp_path / "ids.png")
    sample = ow.Pad(1)(
        ow.Sample(
            blank(),
            semantic=tmp_path / "classes.png",
            panoptic=tmp_path / "ids.png",
            semantic_fill=-1,
        )
    )
    assert np.unique(sample.semantic).tolist() == [-1, 5] and np.unique(
        sample.panoptic
    ).tolist() == [0, 65793]
    with pytest.raises(ow.DataError, match=r"ids\.png"):
        ow.Sample(blank(), semantic=tmp_path / "ids.png").semantic  # noqa: B018


def test_a_float_image_needs_a_known_range_for_color():
    jitter, levels = ow.ColorJitter(brightness=(2, 2)), blank(value=200).astype(np.float32)
    with pytest.raises(ow.TargetError, match=r"ColorJitter.*peak=255"):
        jitter(ow.Sample(levels))
    with pytest.raises(ow.TargetError, match="before Normalize"):
        ow.Pipeline([ow.Normalize(), jitter])(ow.Sample(blank()))
    assert jitter(ow.Sample(levels, peak=255)).image.max() == 255


def test_densepose_in_a_mirror(tmp_path):
    v, u = np.indices((256, 256), np.uint8)
    np.savez(
        tmp_path / "t.npz",
        U_transforms=[255 - u] * 24,
        V_transforms=[v // (part + 1) for part in range(24)],
    )
    points = [[[20, 20, 3, 0.25, 1.0], [21, 20, 1, 0, 0], [0, 0, 0, 0, 0]]]
    result = FLIP(
        ow.Sample(blank(), boxes=BOX, densepose=points, densepose_tables=tmp_path / "t.npz")
    )
    np.testing.assert_allclose(
        result.densepose[0],
        [[80, 20, 4, 191 / 255, 85 / 255], [79, 20, 1, 1, 0], [0] * 5],
        atol=1e-6,
    )
    with pytest.raises(ow.TargetError, match="densepose_tables"):
        FLIP(ow.Sample(blank(), boxes=BOX, densepose=points))


def test_copy_paste_occludes():
    below = solid(50, (10, 10, 50, 40), keypoints=[[[15, 15, 2], [45, 15, 2]]])
    result = ow.CopyPaste(1)(below, pool=[solid(200, (30, 0, 70, 60))])
    assert result.boxes.tolist() == [
        [10, 10, 30, 40],
        [30, 0, 70, 60],
    ] and result.visible.tolist() == [0.5, 1]
    assert result.keypoints[..., 2].tolist() == [[2, 1], [0, 0]]
    for label, mask in zip(result.labels, result.masks, strict=True):
        assert np.array_equal(result.image[..., 0] == label, mask)
    assert ow.CopyPaste(1)(below, pool=[solid(200, (0, 0, 70, 60))]).labels.tolist() == [200]


@given(st.integers(0, 1000))
def test_cutmix_keeps_what_shows(seed):
    first, second = (
        solid(50, (10, 10, 50, 40), image_scores=[1, 0]),
        solid(200, (30, 20, 90, 70), image_scores=[0, 1]),
    )
    result = ow.CutMix()(first, seed, pool=[second])
    assert set(result.labels) == set(np.unique(result.image)) - {0}
    for label, mask, box in zip(result.labels, result.masks, result.boxes, strict=True):
        y, x = np.nonzero(result.image[..., 0] == label)
        assert mask.sum() == len(x) and box.tolist() == [x.min(), y.min(), x.max() + 1, y.max() + 1]
    assert result.image_scores.sum() == pytest.approx(1) and result.image_scores[1] > 0


def test_mixup_weighs_objects_and_scores():
    first, second = (
        solid(100, (0, 0, 9, 9), image_scores=[1, 0]),
        solid(200, (0, 0, 9, 9), image_scores=[0, 1]),
    )
    result = ow.MixUp(weight=0.25)(first, pool=[second])
    assert (
        result.weights.tolist() == result.image_scores.tolist() == [0.75, 0.25]
        and result.image[0, 0, 0] == 125
    )
    with pytest.raises(ValueError, match="mixed"):
        result.to_source(boxes=BOX)
    with pytest.raises(ow.TargetError, match=r"MixUp.*`track`"):
        ow.MixUp()(solid(1, (0, 0, 9, 9), track=[1]), pool=[solid(1, (0, 0, 9, 9))])


def test_panoptic_ids_stay_distinct_in_a_mosaic():
    sample = solid(9, (0, 0, 100, 80), panoptic=np.full((80, 100), 5, np.uint8), segment_ids=[5])
    result = ow.Mosaic(100)(sample, pool=[sample])
    assert len(set(result.segment_ids)) == 4
    for segment, mask in zip(result.segment_ids, result.masks, strict=True):
        assert np.array_equal(result.panoptic == segment, mask)


def test_covering_hides_points_and_drops_objects():
    sample = solid(50, (10, 10, 50, 40), keypoints=[[[15, 15, 2], [45, 15, 2]]])
    outcomes = set()
    for seed in range(30):
        for op in (
            ow.Cutout(1, 0.6, fill=9, max_covered=0.6),
            ow.GridMask(fill=9, ratio=(0.3, 1), max_covered=0.6),
        ):
            result = op(sample, seed)
            left = result.image[..., 0] == 50
            outcomes.add(len(result.boxes))
            assert len(result.boxes) == (left.sum() >= 0.4 * 1200)
            if len(result.boxes):
                assert np.array_equal(result.masks[0], left) and result.boxes.tolist() == [
                    [10, 10, 50, 40]
                ]
                assert result.keypoints[0, :, 2].tolist() == [1 + left[15, 15], 1 + left[15, 45]]
    assert outcomes == {0, 1}


def test_a_mirrored_border_is_numpys_and_labels_what_it_shows():
    sample = ow.Sample(
        noise(),
        boxes=[[0, 10, 30, 40]],
        keypoints=[[[5, 20, 2], [9, 20, 1]]],
        keypoint_pairs=[(0, 1)],
    )
    result = ow.Pad((20, 5, 0, 0), mirror=True)(sample)
    assert np.array_equal(result.image, np.pad(noise(), ((5, 0), (20, 0), (0, 0)), "symmetric"))
    assert result.boxes.tolist() == [[20, 15, 50, 45], [0, 15, 20, 45]]
    assert result.keypoints[1].tolist() == [[11, 25, 1], [15, 25, 2]]
    assert np.array_equal(result.replay(ow.Sample(blank(value=7))).image, blank(85, 120, 7))


def test_labels_inside_a_flipped_box_follow():
    triangle = ow.Sample(
        blank(), polygons=[[[(10, 10), (30, 10), (10, 41)]]], keypoints=[[[12, 12, 2]]]
    )
    sample = ow.Sample(
        np.dstack([triangle.masks[0]] * 3) * np.uint8(9),
        masks=triangle.masks,
        keypoints=triangle.keypoints,
    )
    result = ow.InsideBoxes([FLIP])(sample)
    assert np.array_equal(result.masks[0], result.image[..., 0] > 0) and not np.array_equal(
        result.masks, sample.masks
    )
    assert result.keypoints.tolist() == [[[28, 12, 2]]] and np.array_equal(
        result.boxes, sample.boxes
    )


@pytest.mark.parametrize(
    "op",
    [
        ow.Affine(30, 1.2),
        ow.Perspective(),
        ow.Elastic(),
        ow.Pipeline([FLIP, ow.Lens(), ow.Resize(400)]),
    ],
    ids=repr,
)
def test_to_source_undoes_any_geometry(op):
    source = blob_sample()
    result = op(source)
    back = result.to_source(keypoints=result.keypoints, masks=result.masks)
    np.testing.assert_allclose(back.keypoints, source.keypoints, atol=0.01)
    assert (
        back.size == source.size and (back.masks != source.masks).sum() < 0.05 * source.masks.sum()
    )


def test_to_source_takes_what_models_give():
    source = ow.Sample(
        blank(),
        rotated_boxes=[[50, 40, 30, 10, 0.3]],
        keypoints=[[[45, 40, 2], [55, 40, 2]]],
        keypoint_pairs=[(0, 1)],
    )
    result = ow.Pipeline([FLIP, ow.Letterbox(200)])(source)
    soft = np.zeros((2, 1, 50, 50), np.float32)
    soft[0, 0, 10:20, 10:20] = 0.9
    back = result.to_source(
        boxes=[[40, 40, 80, 80], [0, 0, 10, 5]], masks=soft, semantic=np.full((50, 50), 4)
    )
    assert back.boxes.tolist() == [[60, 10, 80, 30], [95, 0, 100, 0]] and back.masks.sum(
        (1, 2)
    ).tolist() == [400, 0]
    assert back.semantic.shape == (80, 100) and (back.semantic == 4).all()
    back = result.to_source(
        rotated_boxes=result.rotated_boxes, keypoints=result.keypoints * [1, 1, 0.3]
    )
    np.testing.assert_allclose(back.rotated_boxes, source.rotated_boxes, atol=1e-4)
    np.testing.assert_allclose(back.keypoints, source.keypoints * [1, 1, 0.3], atol=1e-4)
    assert len(result.to_source(boxes=[], labels=[], scores=[]).boxes) == 0


def test_views_merge_into_one_prediction():
    source = ow.Sample(blank(), boxes=[*BOX, *BOX, [50, 50, 70, 70]], labels=[0, 1, 0])
    seen = ow.views(source, scales=(1, 1.5))
    merged = ow.merge(
        [
            view.to_source(boxes=view.boxes, labels=view.labels, scores=[0.9, 0.8, 0.7])
            for view in seen
        ]
    )
    assert len(seen) == 4 and merged.labels.tolist() == [0, 1, 0]
    np.testing.assert_allclose(merged.boxes, source.boxes, atol=1e-3)


def test_tiles_cover_the_image_and_their_pieces_join():
    source = solid(9, (22, 30, 58, 50))
    tiles, canvas, found = ow.Tiles([source, source], 40, overlap=0.5), blank(value=1), []
    assert (len(tiles), tiles.source_index(-1)) == (24, 1)
    for tile in tiles[:12]:
        left, top, right, bottom = tile.to_source(boxes=[[0, 0, 40, 40]]).boxes[0].astype(int)
        canvas[top:bottom, left:right] = tile.image
        result = ow.Resize(80)(tile)
        found.append(result.to_source(boxes=result.boxes, masks=result.masks))
    merged = ow.merge(found, how="join")
    assert np.array_equal(canvas, source.image) and np.array_equal(merged.masks, source.masks)
    assert merged.boxes.tolist() == [[22, 30, 58, 50]]


@pytest.mark.parametrize("op", [FLIP, ow.Pad(50), ow.Resize(50), ow.Lens(0.2)], ids=repr)
@pytest.mark.parametrize("box", [(105, 10, 140, 30), (-40, 10, -5, 30), (10, 80, 30, 90)])
def test_an_object_outside_the_image_is_dropped(op, box):
    assert op(ow.Sample(blank(), boxes=[box, *BOX], labels=[1, 2])).labels.tolist() == [2]


@pytest.mark.parametrize("shift", [(20, 0), (-20, 0), (0, 20), (0, -20), (38, 38), (-38, -38)])
def test_a_distortion_cuts_objects_as_a_warp_does(shift):
    sample = ow.Sample(
        blank(),
        polygons=[
            [rectangle(2, 2, 12, 12)],
            [rectangle(88, 68, 98, 78)],
            [[(5, 5), (95, 5), (50, 75)]],
        ],
        labels=[1, 2, 3],
    )
    bent = sample.distort(np.broadcast_to(shift, (2, 2, 2)))
    moved = sample.warp([[1, 0, -shift[0]], [0, 1, -shift[1]]])
    assert bent.labels.tolist() == moved.labels.tolist()
    np.testing.assert_allclose(bent.boxes, moved.boxes, atol=1e-3)
    np.testing.assert_allclose(bent.visible, moved.visible, atol=1e-3)


@pytest.mark.parametrize(("dtype", "fill"), [("u1", -100), ("u1", 65535), ("u2", -1), ("?", 255)])
def test_a_map_makes_room_for_its_fill(dtype, fill):
    sample = ow.Sample(blank(), semantic=np.ones((80, 100), dtype), semantic_fill=fill)
    assert np.unique(ow.Pad(2)(sample).semantic).tolist() == sorted([1, fill])


def test_maps_of_two_types_mix_without_loss():
    narrow, wide = (
        ow.Sample(blank(), semantic=np.full((80, 100), value, dtype))
        for value, dtype in ((7, np.uint8), (300, np.uint16))
    )
    mixed = ow.Mosaic(100, center=0.5)(narrow, pool=[wide])
    assert np.unique(mixed.semantic).tolist() == [7, 255, 300]


@pytest.mark.parametrize(("mode", "dtype"), [("I;16", "<u2"), ("I;16B", ">u2"), ("I", "=i4")])
def test_a_deep_pillow_image_keeps_its_values(mode, dtype):
    image = Image.frombytes(mode, (5, 4), np.full(20, 1000, dtype).tobytes())
    assert np.array_equal(ow.Sample(image).image, np.full((4, 5), 1000))


def test_a_filters_whole_numbers_saturate():
    brighter = ow.Sample(noise()).filter(lambda image: image.astype(int) + 50)
    assert np.array_equal(brighter.image, (noise().astype(int) + 50).clip(0, 255))


def test_a_filters_own_error_is_shown():
    with pytest.raises(AttributeError, match="no attribute 'convert'"):
        ow.Sample(blank()).filter(lambda image: image.convert("L")).image  # noqa: B018


def test_recolor_points_a_function_to_filter():
    with pytest.raises(ValueError, match=r"sample\.filter"):
        ow.Sample(blank()).recolor(np.invert)


def test_threads_draw_at_the_same_time():
    both = threading.Barrier(2, timeout=120)

    def meet(image):
        both.wait()
        return image

    samples = [ow.Sample(noise()).filter(meet) for _ in range(2)]
    with ThreadPoolExecutor(2) as threads:
        assert all(np.array_equal(a, noise()) for a in threads.map(lambda s: s.image, samples))


def test_to_source_takes_empty_lists():
    found = FLIP(ow.Sample(blank())).to_source(boxes=[], labels=[], scores=[], masks=[])
    assert found.masks.shape == (0, 80, 100)


def test_a_bare_box_mixed_with_rotated_ones_is_cut_with_its_rotated_box():
    turned = ow.Sample(blank(), rotated_boxes=[[80, 60, 10, 6, 0.3]])
    cut = turned.overlay(ow.Sample(blank(), boxes=BOX), weight=0.5).crop((20, 0, 100, 80))
    np.testing.assert_allclose(cut.rotated_boxes[1], [5, 25, 10, 30, 0], atol=1e-3)


@pytest.mark.parametrize("size", [(40, 50), (120, 150)])
@pytest.mark.parametrize(
    "matrix", [[[-1, 0, 100], [0, 1, 0]], [[1, 0, 0], [0, -1, 80]], [[0, 1, 0], [-1, 0, 100]]]
)
def test_nearest_after_a_flip_picks_the_pixels_that_it_would_of_a_flipped_copy(matrix, size):
    turned = ow.Sample(noise()).warp(matrix, (80, 100) if matrix[0][0] else (100, 80))
    folded = turned.resize(size, interpolation="nearest").image
    assert np.array_equal(
        folded, ow.Sample(turned.image).resize(size, interpolation="nearest").image
    )


@pytest.mark.parametrize("op", [ow.Affine(10), ow.Crop((15, 0, 100, 80))], ids=repr)
def test_a_polygon_without_area_does_not_take_its_box_away(op, tmp_path):
    zeros, line, whole = [0] * 8, [10, 10, 10, 10, 30, 40, 20, 25], [10, 10, 30, 10, 30, 40, 10, 40]
    shapes = [[zeros], [line, whole, zeros], [line], [whole]]
    Image.fromarray(blank()).save(tmp_path / "a.png")
    row = {"image_id": 1, "category_id": 1, "bbox": [10, 10, 20, 30]}
    coco = {
        "images": [{"id": 1, "file_name": "a.png", "width": 100, "height": 80}],
        "categories": [{"id": 1, "name": "thing"}],
        "annotations": [{"id": n, "segmentation": s, **row} for n, s in enumerate(shapes)],
    }
    (tmp_path / "coco.json").write_text(json.dumps(coco))
    read = ow.read_dataset(tmp_path / "coco.json", images=tmp_path)[0]
    for sample in read, ow.Sample(blank(), boxes=BOX * 4, polygons=shapes):
        assert sample.masks.sum((1, 2)).tolist() == [0, 600, 0, 600]
        np.testing.assert_allclose(op(sample).boxes, op(ow.Sample(blank(), boxes=BOX * 4)).boxes)


@pytest.mark.parametrize(
    "fields", [{"polygons": [[rectangle(*BOX[0])]]}, {"rotated_boxes": [[20, 25, 20, 30, 0]]}]
)
def test_to_source_makes_tight_boxes_for_predictions_without_any(fields):
    result = ow.Affine(30, size=200)(ow.Sample(blank(), **fields))
    found = result.to_source(**{name: getattr(result, name) for name in fields})
    np.testing.assert_allclose(found.boxes, BOX, atol=1e-2)


def test_to_source_fills_a_map_as_the_sample_does():
    sample = ow.Sample(blank(), semantic=np.ones((80, 100), np.uint8), semantic_fill=-100)
    result = sample.crop(BOX[0])
    assert np.unique(result.to_source(semantic=result.semantic).semantic).tolist() == [-100, 1]


def test_a_misspelt_field_is_not_taken_for_a_new_column():
    with pytest.raises(TypeError, match="did you mean `boxes`"):
        ow.Sample(blank(), boxes=BOX).replace(bboxes=BOX)
